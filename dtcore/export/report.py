"""The report and the handouts, each as one HTML page that needs nothing else."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from dtcore import text
from dtcore.analysis.scores import (
    MEASURES,
    ClassScore,
    Score,
    importance,
    measure_of,
    scores,
    scores_of_leaves,
    shares_rows,
)
from dtcore.analysis.segments import SegmentFigures, SegmentTable, rarest
from dtcore.arrays import Array, where
from dtcore.explain.blocks import Parts
from dtcore.explain.labels import NOTHING, ROOT, as_class, share_or_mean, statistic_label
from dtcore.explain.listing import BEST
from dtcore.explain.reasons import CHARGE, MISSING, limiting, merging
from dtcore.export.cards import amount, rounded
from dtcore.export.handout import Handout
from dtcore.export.layout import Room
from dtcore.export.picture import shown
from dtcore.export.svg import svg
from dtcore.fit.cost_complexity import score_name
from dtcore.fit.memory import TableDataset
from dtcore.lazy import lazy
from dtcore.read.names import find, find_all
from dtcore.read.raw import COUNTED_IN
from dtcore.tree.costs import decision_rule
from dtcore.tree.node import Node
from dtcore.tree.region import region_of
from dtcore.tree.schema import SEEN_CAVEAT, Schema
from dtcore.tree.target import Classification
from dtcore.tree.tree import CODE, Path, Stop

# Sentences and templates of HTML, in which the user's text stays text.


LONGEST, REPEATED = 240, 60
"""The character cells of a name, and of one that stands in many sentences."""
MOST_NAMES = 40
_LETTER = r"\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_RIGHT_TO_LEFT = re.compile(rf"([{_LETTER}]+(?:[ _'\"-]+[{_LETTER}]+)*)")


def own(words: str, cells: int = LONGEST) -> Markup:
    """The user's text, set apart so that right-to-left letters cannot reorder what is around it."""
    return Markup("<bdi>{}</bdi>").format(shown(words, cells))


def mixed(words: str) -> Markup:
    """A phrase with the user's text somewhere in it, such as a condition.

    Left alone, a right-to-left name would turn `1 < name ≤ 2` into `1 < 2 ≥ name`.
    """
    pieces = enumerate(_RIGHT_TO_LEFT.split(text.visible(words)))
    joined = Markup().join(own(piece, 2 * len(piece)) if at % 2 else piece for at, piece in pieces)
    return Markup('<bdi dir="ltr">{}</bdi>').format(joined)


def said(sentence: str, *parts: object) -> Markup:
    """`sentence` is our own markup, with a {} for each part. Parts of plain text are escaped."""
    visible = (part if isinstance(part, Markup) else text.visible(str(part)) for part in parts)
    return Markup(sentence).format(*visible)


def listed(names: Sequence[str], between: str = ", ") -> Markup:
    """The user's names, or the first of them if there are very many."""
    more = len(names) - MOST_NAMES
    first = Markup.escape(between).join(map(own, names[:MOST_NAMES]))
    return said("{} and {} more", first, f"{more:,}") if more > 0 else first


@cache
def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("dtcore.export", "templates"),
        autoescape=True,
        finalize=lambda value: text.visible(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["own"] = own
    return environment.get_template(name)


# The tree that a report is about, and which of its figures hold.


@dataclass(frozen=True, eq=False)
class Subject:
    """A report needs only what a saved tree holds, so it is the same with and without the data.

    The exception is the scores of a tree whose leaves cannot give them exactly.
    """

    table: SegmentTable
    dataset: TableDataset | None

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @property
    def root(self) -> Node:
        return self.table.root

    @property
    def classes(self) -> tuple[str, ...]:
        target = self.schema.target
        return target.names

    @property
    def target(self) -> Markup:
        return own(self.schema.target.name, REPEATED)

    def outcome(self, label: int) -> Markup:
        """A class with its column, since Yes or 1 alone says little."""
        return said("{} = {}", self.target, own(self.classes[label], REPEATED))

    def class_name(self, label: int, cells: int = LONGEST) -> Markup:
        return own(as_class(self.classes[label]), cells)

    @property
    def root_prediction(self) -> Markup:
        """What would be predicted for every row, without any split."""
        words = self.schema.target.describe(self.root.basis)
        return own(as_class(words) if self.classes else words, REPEATED)

    @property
    def rate_name(self) -> Markup:
        if not self.classes:
            return said("{} {}", statistic_label(self.schema), self.target)
        name = "weighted rate" if self.schema.weighted else "rate"
        label = self.table.label
        return said(
            "{} of {}", name, "the predicted class" if label is None else self.outcome(label)
        )

    @property
    def population(self) -> str:
        """What a segment's share is a share of."""
        return "the weight" if self.schema.weighted else "the rows"

    def events_name(self, label: int | None) -> Markup:
        """What capture is a share of."""
        if label is None:
            return said("the total {}", self.target)
        return said("{} with {}", self.population, self.outcome(label))

    def part_name(self, part: str) -> str:
        """What to call the rows that the leaves count."""
        if self.schema.counts_fitted_rows:
            return "fitted"
        return "given" if self.schema.other_rows and part == "training" else part

    def rate(self, value: float) -> str:
        return share_or_mean(self.schema.target, value)

    def rule(self, path: Path) -> Markup:
        """Its conditions are elements of their own, so that each can have a line."""
        schema, region, parts = self.schema, region_of(self.root, path), list[Markup]()
        for column, one in region.items():
            field = replace(schema.fields[column], name=shown(schema.fields[column].name, LONGEST))
            words = one.describe(field, column in schema.has_missing, MOST_NAMES, len(region) > 1)
            joint = Markup("<i>and</i> ") if parts else ""
            parts.append(said("<span>{}{}</span>", joint, mixed(words)))
        return Markup(" ").join(parts) or said("{}", ROOT)

    @property
    def has_means(self) -> bool:
        """An imported tree may hold medians, which do not add up to a total."""
        return self.schema.statistic == "mean"

    @property
    def has_spread(self) -> bool:
        return self.schema.has_spread

    def has_lift(self, part: SegmentFigures) -> bool:
        """A ratio says nothing of numbers that may be negative."""
        return bool(np.isfinite(part.lift).any() and not (part.rate < 0).any())

    def has_capture(self, part: SegmentFigures) -> bool:
        return bool(np.isfinite(part.capture).all())

    @property
    def is_ranked(self) -> bool:
        """Whether the segments' rates are of one thing, so that they can be compared."""
        return not self.classes or self.table.label is not None

    @lazy
    def shares_rows(self) -> bool:
        return shares_rows(self.schema, self.root)

    @property
    def scores_rows(self) -> bool:
        """Whether the scores come from the rows, and not from the leaves."""
        return self.dataset is not None and (self.shares_rows or not self.has_spread)

    @lazy
    def scores(self) -> dict[str, Score]:
        """None at all, if they need the data and it is not at hand."""
        if self.dataset is not None and self.scores_rows:
            return scores(self.dataset, self.root)
        return scores_of_leaves(self.schema, self.root) if self.has_spread else {}

    def scored_name(self, part: str) -> str:
        """What to call the rows that a score counts."""
        return (
            "given" if self.scores_rows and self.schema.counts_fitted_rows else self.part_name(part)
        )

    def rows(self, part: str) -> float:
        return self.table.parts[part].total_rows


def share(value: float) -> str:
    return text.percent(value) if np.isfinite(value) else NOTHING


def times(lift: float) -> str:
    return f"×{text.figure(lift, 2)}" if np.isfinite(lift) else NOTHING


# The finding, in a few plain sentences and figures.


ENOUGH_ROWS = 30
"""A smaller segment is not singled out where there are larger ones."""
MOST_COLUMNS_NAMED, MOST_CLASSES = 3, 4


class Tile(NamedTuple):
    """A figure that is set large."""

    figure: str
    about: Markup


class Highlight(NamedTuple):
    """A segment that is singled out."""

    title: Markup
    number: int
    name: str
    rule: Markup
    rate: str
    figures: str


class Summary(NamedTuple):
    """What a reader learns who reads no further."""

    tiles: list[Tile]
    sentences: list[Markup]
    highlights: list[Highlight]
    cautions: list[str]


def summary(subject: Subject, gains: dict[int, float]) -> Summary:
    """`gains` is the columns' importance."""
    sentences = [*_division(subject, gains), *_concentration(subject), *_verdict(subject)]
    chosen = _extremes(subject) if subject.is_ranked else _largest_by_class(subject)
    highlights = [_highlight(subject, leaf, title) for leaf, title in chosen]
    return Summary([*_tiles(subject)], sentences, highlights, [*_cautions(subject)])


def _tiles(subject: Subject) -> Iterator[Tile]:
    table = subject.table
    yield Tile(f"{len(table):,}", said("segment" if len(table) == 1 else "segments"))
    rows = amount(sum(map(subject.rows, table.parts)))
    held = f", {amount(subject.rows('holdout'))} of them held out" if table.holdout else ""
    unused = subject.schema.unused.total
    more = f"; {unused:,} more left out" if unused and not subject.schema.other_rows else ""
    yield Tile(rows, said("{}{}{}", "row" if rows == "1" else "rows", held, more))
    if subject.is_ranked:
        about = said("{}{}", subject.rate_name, " in training" if table.holdout else "")
        yield Tile(subject.rate(table.training.overall[0]), about)
    else:
        yield Tile(f"{len(subject.classes):,}", said("classes of {}", subject.target))
    for part, score in [*subject.scores.items()][-1:]:
        key = measure_of(score)
        about = said("{} on the {} rows", score.name(key), subject.scored_name(part))
        yield Tile(score.value(key), about)


def _division(subject: Subject, gains: dict[int, float]) -> Iterator[Markup]:
    schema, count = subject.schema, len(subject.table)
    if count == 1:
        yield said(
            "The tree has no split, so it predicts {} for every row.", subject.root_prediction
        )
        return
    sentence = said("The tree divides the rows into {} segments", f"{count:,}")
    names = [schema.fields[column].name for column, gain in gains.items() if gain > 1e-9]
    if not names:
        yield said("{}.", sentence)
    elif len(gains) == 1:
        yield said("{}, by <b>{}</b> alone.", sentence, own(names[0]))
    else:
        first = said("{}. <b>{}</b> does most to tell them apart", sentence, own(names[0]))
        others = listed(names[1:MOST_COLUMNS_NAMED], " and ")
        yield said("{}, followed by {}.", first, others) if others else said("{}.", first)


def _concentration(subject: Subject) -> Iterator[Markup]:
    """How much of the outcome the segments above the overall rate hold."""
    table = subject.table
    if not (subject.is_ranked and subject.has_capture(table.training)):
        return
    if not (count := int(np.count_nonzero(table.training.lift > 1 + 1e-9))):
        return
    last, part, held = table.order[count - 1], table.training, table.holdout
    yield said(
        "The {} above the overall {} {} <b>{}</b> of {} and <b>{}</b> of {}{}.",
        "one segment" if count == 1 else f"{count:,} segments",
        "rate" if subject.classes else "mean",
        "holds" if count == 1 else "hold",
        share(part.cumulative_share[last]),
        subject.population,
        share(part.capture[last]),
        subject.events_name(table.label),
        f" (in the holdout, {share(held.cumulative_share[last])} and {share(held.capture[last])})"
        if held and subject.has_capture(held)
        else "",
    )


def _verdict(subject: Subject) -> Iterator[Markup]:
    """How well it predicts: in the holdout, if there is one."""
    if not subject.scores or len(subject.table) == 1:
        return
    part, score = [*subject.scores.items()][-1]
    start = f"On the {amount(score.rows)} {subject.scored_name(part)} rows"
    start += ", by weight," if score.weighted else ""
    if not isinstance(score, ClassScore):
        if (r2 := score.figures["r2"]) > 0:
            found = said("explains <b>{}</b> of the variance of {}", share(r2), subject.target)
        else:
            found = said("predicts {} no better than their mean does", subject.target)
        yield said("{} the tree {}.", start, found)
        return
    if "cost" in score.figures:
        yield said(
            "{} the tree’s errors cost <b>{}</b>, against {} for always predicting {}.",
            *(start, score.value("cost"), score.value("baseline_cost")),
            subject.class_name(score.cheapest, REPEATED),
        )
    else:
        yield said(
            "{} the tree is right <b>{}</b> of the time, against {} for always predicting {}.",
            *(start, score.value("accuracy"), score.value("baseline")),
            subject.class_name(score.majority, REPEATED),
        )
    if (label := subject.table.label) is None or np.isnan(score.recall[label]):
        return
    if np.isnan(score.precision[label]):
        yield said("It predicts {} for none of them.", subject.outcome(label))
    else:
        yield said(
            "It finds {} of those with {}, and {} of its predictions of {} are right.",
            *(share(score.recall[label]), subject.outcome(label)),
            *(share(score.precision[label]), subject.class_name(label, REPEATED)),
        )


def _extremes(subject: Subject) -> Iterator[tuple[int, Markup]]:
    """The leaves with the highest rate and the lowest. Of equals, the largest."""
    table, part = subject.table, subject.table.training
    filled = table.order[part.rows[table.order] > 0]
    large = filled[part.rows[filled] >= ENOUGH_ROWS]
    order = large if len(large) > 1 else filled
    if len(order) < 2 or part.rate[order[0]] == part.rate[order[-1]]:
        return
    for word, at in (("Highest", 0), ("Lowest", -1)):
        tied = order[part.rate[order] == part.rate[order[at]]]
        leaf = int(tied[part.rows[tied].argmax()])
        is_outdone = part.rate[leaf] != part.rate[filled[at]]
        among = f", of segments with {ENOUGH_ROWS} rows or more" if is_outdone else ""
        yield leaf, said("{} {}{}", word, subject.rate_name, among)


def _largest_by_class(subject: Subject) -> Iterator[tuple[int, Markup]]:
    """For some classes, the largest leaf that predicts each."""
    table = subject.table
    by_size = np.argsort(-table.training.rows, kind="stable")
    firsts = np.sort(np.unique(table.predicted[by_size], return_index=True)[1])
    for leaf in by_size[firsts[:MOST_CLASSES]].tolist() if len(table) > 1 else ():
        name = subject.class_name(table.predicted[leaf], REPEATED)
        yield leaf, said("Rate of {} in the largest segment that predicts it", name)


def _highlight(subject: Subject, leaf: int, title: Markup) -> Highlight:
    table, part = subject.table, subject.table.training
    figures = [text.plural(rounded(part.rows[leaf]), "row")]
    if subject.has_lift(part):
        figures.append(f"lift {times(part.lift[leaf])}")
    if table.holdout and table.holdout.rows[leaf]:
        figures.append(f"{subject.rate(table.holdout.rate[leaf])} in the holdout")
    name, rule = table.names.get(leaf + 1, ""), subject.rule(table.path(leaf))
    return Highlight(
        title, leaf + 1, name, rule, subject.rate(part.rate[leaf]), " · ".join(figures)
    )


def _cautions(subject: Subject) -> Iterator[str]:
    table, schema = subject.table, subject.schema
    if table.disagrees is None and not schema.other_rows:
        yield (
            "No rows were held out. Every figure comes from the rows that the tree was made on, "
            "so expect it to do less well on new ones."
        )
    if table.disagrees is not None and schema.holdout_seen:
        yield SEEN_CAVEAT
    if table.disagrees is not None and (count := int(table.disagrees.sum())):
        yield (
            f"In {count:,} of the {text.plural(len(table), 'segment')}, training and holdout "
            "differ by more than chance usually gives. About 1 in 20 may do so by luck."
        )
    if small := int(np.count_nonzero(table.training.rows < ENOUGH_ROWS)):
        has, their = ("has", "its") if small == 1 else ("have", "their")
        yield (
            f"{text.plural(small, 'segment')} {has} fewer than {ENOUGH_ROWS} "
            f"{subject.part_name('training')} rows, so {their} figures are uncertain."
        )


# The report's table of segments.


MOST_SEGMENTS, FEWEST_SEGMENTS, MOST_CATEGORIES = 100, 10, 1_000_000
"""A rule takes time for each category of its columns, so with very many, fewer are listed."""
HEADING = 20
"""The character cells of a class's name at the head of a column."""


class Bar(NamedTuple):
    """A rate, its interval and the overall rate, as percentages of the bar's room."""

    zero: float
    rate: float
    low: float
    high: float
    overall: float


class Cell(NamedTuple):
    """A figure, with a lesser one below it."""

    figure: str
    below: str = ""
    bar: Bar | None = None
    differs: bool = False


class Column(NamedTuple):
    """One figure of each listed segment."""

    title: str
    below: str
    cells: list[Cell]
    total: Cell = Cell("")


class Segment(NamedTuple):
    """What stands at the start of a segment's line."""

    number: int
    name: str
    rule: Markup
    prediction: Markup | None


class Listing(NamedTuple):
    """The segments that are listed, and their columns in training and in any holdout."""

    segments: list[Segment]
    parts: dict[str, list[Column]]
    notes: list[str]


def listing(subject: Subject) -> Listing:
    table, leaves = subject.table, _listed(subject)
    segments = [
        Segment(
            leaf + 1,
            table.names.get(leaf + 1, ""),
            subject.rule(table.path(leaf)),
            subject.class_name(table.predicted[leaf]) if subject.classes else None,
        )
        for leaf in leaves.tolist()
    ]
    parts = {
        subject.part_name(name): [*_columns(subject, part, leaves)]
        for name, part in table.parts.items()
    }
    return Listing(segments, parts, [*_segment_notes(subject, leaves)])


def _listed(subject: Subject) -> Array:
    """Of too many segments, the named ones and then the largest. They keep the table's order."""
    table = subject.table
    is_named = np.isin(np.arange(len(table)) + 1, [*table.names])
    fields, used = subject.schema.fields, subject.root.tree.columns_used
    affordable = MOST_CATEGORIES // max(sum(len(fields[at].categories) for at in used), 1)
    most = min(max(affordable, FEWEST_SEGMENTS), MOST_SEGMENTS)
    places = np.lexsort((-table.training.rows[table.order], ~is_named[table.order]))[:most]
    return np.asarray(table.order[np.sort(places)])


def _columns(subject: Subject, part: SegmentFigures, leaves: Array) -> Iterator[Column]:
    is_training, rate = part is subject.table.training, subject.rate
    unit = "weight" if subject.schema.weighted else "rows"
    sizes = [Cell(amount(part.rows[at]), share(part.share[at])) for at in leaves]
    yield Column(
        "Rows",
        "of weight" if subject.schema.weighted else "of all",
        sizes,
        Cell(amount(part.rows.sum())),
    )
    if is_training and (label := subject.table.label) is not None:
        events = [Cell(amount(part.events[at])) for at in leaves]
        yield Column(
            subject.class_name(label, HEADING), unit, events, Cell(amount(part.events.sum()))
        )
    yield _rates(subject, part, leaves)
    if is_training and part.median is not None and subject.has_means:
        yield Column("Median", "", [Cell(rate(part.median[at])) for at in leaves])
    if subject.has_lift(part):
        yield Column("Lift", "", [Cell(times(part.lift[at])) for at in leaves])
    if is_training and subject.is_ranked and subject.has_capture(part):
        so_far = [Cell(share(part.capture[at]), share(part.cumulative_share[at])) for at in leaves]
        yield Column("Capture", f"{unit} so far", so_far)


def _rates(subject: Subject, part: SegmentFigures, leaves: Array) -> Column:
    table, rate = subject.table, subject.rate
    low, high = part.interval
    figures = np.column_stack((part.rate, low, high, part.overall))[leaves]
    is_training = part is table.training
    bars = _bars(figures, bool(subject.classes)) if is_training else [None] * len(leaves)
    cells = [
        Cell(
            rate(part.rate[at]),
            f"{rate(low[at])} to {rate(high[at])}"
            if np.isfinite([low[at], high[at]]).all()
            else "",
            bar,
            not is_training and table.disagrees is not None and bool(table.disagrees[at]),
        )
        for at, bar in zip(leaves, bars, strict=True)
    ]
    title = "Rate" if subject.classes else subject.schema.statistic.capitalize()
    total = Cell(rate(part.overall[0]) if subject.is_ranked else "")
    return Column(title, "95% interval" * subject.has_spread, cells, total)


def _bars(figures: Array, are_shares: bool) -> list[Bar | None]:
    """`figures` has each segment's rate, its two bounds and the overall rate.

    The scale takes in 0 and every interval, unless one reaches far beyond all of the rates.
    """
    scaled = figures / (np.nanmax(np.abs(figures[:, [0, 3]])) or 1)
    scaled = np.column_stack((np.zeros(len(scaled)), scaled if are_shares else scaled.clip(-2, 2)))
    scaled = np.where(np.isnan(scaled), scaled[:, [1]], scaled)
    least, most = np.nanmin(scaled), np.nanmax(scaled)
    placed = (100 * (scaled - least) / (most - least or 1)).round(1)
    return [None if np.isnan(row[1]) else Bar(*row) for row in placed.tolist()]


def _segment_notes(subject: Subject, leaves: Array) -> Iterator[str]:
    table = subject.table
    if rest := len(table) - len(leaves):
        which = "the named ones and the largest" if table.names else "the largest"
        yield said(
            "The table lists {} of the {} segments: {}. It leaves out {} with {} of {}, which "
            "still count in the totals and in capture. The segments’ CSV export lists them all.",
            *(len(leaves), f"{len(table):,}", which, text.plural(rest, "segment")),
            *(share(np.delete(table.training.share, leaves).sum()), subject.population),
        )
    if subject.shares_rows:
        yield "A row with a missing value is shared out between segments, so counts have fractions."
    if subject.schema.weighted:
        yield "Rows are counted plainly, and all else by weight." + (
            " An interval takes the rows as equal, so it is too narrow where weights differ much."
            * subject.has_spread
        )


# The cumulative gains charts, and the same in figures.


WIDTH, HEIGHT = 400, 280
"""Of the plot, without its axes."""
STEPS = (0.1, 0.2, 0.3, 0.5, 0.75)
"""The shares of the rows at which the curves are read off."""
MOST_CHARTS, MOST_POINTS, MOST_MARKS = 6, 400, 30
MARK_ROOM = 19
"""A segment's number is drawn only this far from the one before it."""


class Curve(NamedTuple):
    """The capture in training or in the holdout."""

    part: str
    points: str
    readings: list[str]
    """At each of `STEPS`."""


class Mark(NamedTuple):
    """Where a segment ends on the training curve."""

    number: int
    x: float
    y: float


class Chart(NamedTuple):
    """The gains of one class, or of a regression's total."""

    events: Markup
    curves: list[Curve]
    marks: list[Mark]
    alternative: str


class Gains(NamedTuple):
    """The charts, and why any are missing."""

    charts: list[Chart]
    note: str


def gains(subject: Subject) -> Gains:
    """With several classes and no positive one, each of the commonest has a chart."""
    schema, tables, note = subject.schema, [subject.table], ""
    if len(subject.table) == 1:
        return Gains([], "One segment ranks no row above another, so there is no chart.")
    if isinstance(schema.target, Classification) and not subject.is_ranked:
        present = rarest(schema.target, subject.root)
        labels = sorted(present[-MOST_CHARTS:])
        tables = [SegmentTable(schema, subject.root, label) for label in labels]
        if len(present) > len(labels):
            note = f"Only the {len(labels)} commonest of the {len(present):,} classes are charted."
    charts = [_chart(subject, table) for table in tables if subject.has_capture(table.training)]
    if not charts and subject.classes:
        note = "No training row has the positive class, so there is no chart."
    elif not charts:
        why = "means are negative, or all are 0" if subject.has_means else "figures are medians"
        note = f"There is no chart. A share of the total has no meaning where {why}."
    return Gains(charts, note)


def _chart(subject: Subject, table: SegmentTable) -> Chart:
    curves = [
        _curve(subject.part_name(name), part)
        for name, part in table.parts.items()
        if subject.has_capture(part)
    ]
    events = subject.events_name(table.label)
    readings = [f"{curve.readings[1]} in the {curve.part} rows" for curve in curves]
    alternative = (
        f"Cumulative gains. The top {text.exact_percent(STEPS[1])} of {subject.population} "
        f"capture, of {events.striptags()}, {' and '.join(readings)}."
    )
    return Chart(events, curves, _marks(table) if len(table) <= MOST_MARKS else [], alternative)


def _curve(name: str, part: SegmentFigures) -> Curve:
    taken, captured = part.gains
    kept = np.arange(len(taken))
    if len(kept) > MOST_POINTS:  # evenly along the curve, with the point before each long step
        along = taken + captured
        at = along.searchsorted(np.linspace(0, along[-1], MOST_POINTS))
        kept = np.unique([at, np.maximum(at - 1, 0)])
    points = zip(taken[kept] * WIDTH, (1 - captured[kept]) * HEIGHT, strict=True)
    readings = [*map(share, np.interp(STEPS, taken, captured))]
    return Curve(name, " ".join(f"{x:.1f},{y:.1f}" for x, y in points), readings)


def _marks(table: SegmentTable) -> list[Mark]:
    part, marks = table.training, list[Mark]()
    for leaf in table.order[part.rows[table.order] > 0].tolist():
        x, y = part.cumulative_share[leaf] * WIDTH, (1 - part.capture[leaf]) * HEIGHT
        if not marks or np.hypot(x - marks[-1].x, y - marks[-1].y) >= MARK_ROOM:
            marks.append(Mark(leaf + 1, round(float(x), 1), round(float(y), 1)))
    return marks


# The report's scores, confusion matrices and importance.


FEW_CLASSES, MOST_COLUMNS = 8, 15
MEANINGS = {
    "accuracy": "The share of rows that are predicted rightly",
    "baseline": "The accuracy of always predicting the commonest class",
    "auc": "How well rows are ranked: 0.5 is chance, 1 is perfect",
    "cost": "The total cost of the errors; more rows cost more",
    "baseline_cost": "The cost of always predicting the class that is cheapest in training",
    "r2": "The share of the variance that is explained: 1 is perfect",
    "rmse": "The typical error, with large errors counting most",
    "mae": "The mean size of the errors",
}


class Measure(NamedTuple):
    """A score in training and in any holdout."""

    name: str
    meaning: str
    values: list[str]


class Confusion(NamedTuple):
    """Actual classes down, and predicted ones across."""

    part: str
    counts: list[list[str]]
    recall: list[str]
    precision: list[str]


class Importance(NamedTuple):
    """A column's share of the gain."""

    name: str
    share: str
    length: float
    """Of its bar, as a percentage of the longest."""


class Scores(NamedTuple):
    """How well the tree predicts, and by which columns."""

    parts: list[str]
    measures: list[Measure]
    matrices: list[Confusion]
    importance: list[Importance]
    unlisted: str
    """The columns that `importance` leaves out."""
    notes: list[str]


def scores_section(subject: Subject, gains: dict[int, float]) -> Scores:
    """`gains` is the columns' importance."""
    found = {subject.scored_name(part): score for part, score in subject.scores.items()}
    measures = [Measure("Rows", "", [amount(score.rows) for score in found.values()])]
    for key, name in MEASURES.items():
        if any(key in score.figures for score in found.values()):
            values = [score.value(key) for score in found.values()]
            measures.append(Measure(name[0].upper() + name[1:], MEANINGS[key], values))
    matrices = [
        _confusion(part, score)
        for part, score in found.items()
        if isinstance(score, ClassScore) and len(subject.classes) <= FEW_CLASSES
    ]
    top, rest = max(gains.values(), default=0) or 1, [*gains.values()][MOST_COLUMNS:]
    importance = [
        Importance(subject.schema.fields[column].name, share(gain), round(100 * gain / top, 1))
        for column, gain in [*gains.items()][:MOST_COLUMNS]
    ]
    unlisted = f"{text.plural(len(rest), 'more column')}: {share(sum(rest))}" if rest else ""
    return Scores([*found], measures, matrices, importance, unlisted, [*_notes(subject)])


def _confusion(part: str, score: ClassScore) -> Confusion:
    counts = [[*map(amount, row)] for row in score.confusion.tolist()]
    return Confusion(part, counts, [*map(share, score.recall)], [*map(share, score.precision)])


def _notes(subject: Subject) -> Iterator[str]:
    if not subject.scores:
        yield "The scores of this imported tree need its data, which was not at hand."
        return
    if subject.shares_rows and not subject.scores_rows:
        yield (
            "These scores come from the segments’ counts, in which a row with a missing value is "
            "shared out. Predicting row by row gives slightly different ones."
        )
    if decision_rule(subject.schema.target):
        yield "Predictions follow the costs or the cut-off, and so do not aim at accuracy."
    if any(score.weighted for score in subject.scores.values()):
        yield "The scores count each row by its weight."
    if len(subject.classes) > FEW_CLASSES:
        yield f"With more than {FEW_CLASSES} classes, the confusion matrix is left out."


# How the tree was made, for a reader who is to check it or make it again.


MOST_LINES = 20
PRUNING = {
    "cost-complexity": "cost-complexity, chosen by cross-validation on the training rows.",
    "reduced-error": "reduced-error, on the holdout.",
    "early-stop": "early stopping, on the holdout.",
    "pessimistic": "pessimistic, as in C4.5.",
}
PRUNE_RULES = {
    "lowest": "It takes the tree with the lowest {}.",
    "one-se": "It takes the smallest tree within one standard error of the lowest {}.",
}


def method(subject: Subject) -> dict[str, list[str]]:
    """Some lines under each heading. A heading that does not apply is left out."""
    schema, options = subject.schema, subject.schema.options
    facts: dict[str, Iterable[str]] = {
        "Data": _data(subject),
        "Filter": [said("Only rows with {}", mixed(condition)) for condition in options.where],
        "Target": _target(subject),
        "Frequency": _role(
            "Each row of the data stands for as many as {} says.", options.frequency
        ),
        "Weights": _weights(schema),
        "Ordered columns": _first([*_orders(subject)], "column"),
        "Algorithm": _algorithm(subject),
        "Limits": _limits(schema, subject.root),
        "Missing values": _missing(subject),
        "Costs and cut-off": _costs(schema),
        "Holdout": _holdout(subject),
        "Pruning": _pruning(subject),
        "Splits made by hand": _by_hand(subject),
        "Columns": _method_columns(subject),
        "Columns left out": _left_out(schema),
        "Made with": [product()],
    }
    return {heading: lines for heading, fact in facts.items() if (lines := [*fact])}


def product() -> str:
    try:
        return f"dtree-tui {metadata.version('dtree-tui')}"
    except metadata.PackageNotFoundError:  # run from a source folder
        return "dtree-tui"


def _role(sentence: str, column: str | None) -> list[str]:
    return [said(sentence, own(column))] if column else []


def _first(lines: list[str], noun: str, count: int = 0) -> list[str]:
    """The first lines, and how many more there are of `count`, or else of the lines."""
    more = (count or len(lines)) - MOST_LINES
    return lines[:MOST_LINES] + [f"and {text.plural(more, f'more {noun}')}"] * (more > 0)


def _data(subject: Subject) -> Iterator[str]:
    schema, rows = (
        subject.schema,
        text.plural(round(sum(map(subject.rows, subject.table.parts))), "row"),
    )
    sheet = schema.origin.layout.get("sheet")
    name = said("{}, sheet {}", own(schema.origin.name), own(sheet)) if sheet else None
    if schema.counts_fitted_rows:
        yield f"The tree was fitted on {rows}, which are not the rows given with it."
    elif schema.other_rows:
        yield f"The figures count the {rows} given with the tree, which was fitted on others."
    else:
        yield said("{}: {} used", name or own(schema.origin.name), rows)
    if database := schema.origin.layout.get(COUNTED_IN):
        yield said(
            "They were counted in {}. A column with over 1,000 values was searched on a grid.",
            own(database),
        )
    if schema.options.query:
        yield said("The rows are those of the query {}", own(schema.options.query))
    yield from map(mixed, schema.unused.notes(schema.target.name))
    if schema.target_column in schema.has_missing and not schema.unused.no_target:  # an older file
        yield said("Rows with no {} were left out.", subject.target)


def _target(subject: Subject) -> Iterator[str]:
    name = own(subject.schema.target.name)
    if not subject.classes:
        yield said(
            "{}, a number. A segment predicts its {}.", name, statistic_label(subject.schema)
        )
        return
    count = text.plural(len(subject.classes), "class", "classes")
    yield said("{}, with {}: {}", name, count, listed(subject.classes))
    if (positive := subject.schema.positive) is not None:
        yield said("The positive class is {}.", own(subject.classes[positive]))


def _weights(schema: Schema) -> Iterator[str]:
    if schema.imported:
        yield from ["Rows count by the weights that they were fitted with."] * schema.weighted
    else:
        yield from _role("Each row counts by its {}.", schema.options.weight)
    if schema.options.class_weight:
        yield "The classes were balanced in growing and predicting. Rates are the rows’ own."


def _orders(subject: Subject) -> Iterator[str]:
    """A saved tree keeps only the categories of the columns that it splits on."""
    schema, used = subject.schema, subject.root.tree.columns_used
    ordered = [at for at in schema.features if schema.fields[at].ordered]
    for field in (schema.fields[at] for at in ordered if at in used):
        yield said("{}: {}", own(field.name), listed(field.categories, " < "))
    if unused := [schema.fields[at].name for at in ordered if at not in used]:
        yield said("Not split on: {}", listed(unused))


def _algorithm(subject: Subject) -> Iterator[str]:
    schema, root = subject.schema, subject.root
    yield f"{schema.title}: {text.leaves(root.leaves)}, depth {root.height:,}"
    if schema.imported:
        yield "The tree was imported from scikit-learn."
    yield from merging(schema.algorithm)
    if names := [schema.fields[at].name for at in schema.charged]:
        yield said("{} Charged: {}", CHARGE, listed(names))


def _limits(schema: Schema, root: Node) -> list[str]:
    lines = [*limiting(schema.algorithm)]
    if lines and root.has_hand_made:
        lines.append("These bound the growing, and not the splits made by hand.")
    return lines or ["None"]


def _costs(schema: Schema) -> Iterator[str]:
    if rule := decision_rule(schema.target):
        yield mixed(rule)
    if schema.options.cost and schema.weighs_classes:
        yield "The costs also weight the classes in every impurity and gain, and so steer growing."


def _missing(subject: Subject) -> Iterator[str]:
    schema = subject.schema
    columns = [at for at in subject.root.tree.columns_used if at in schema.has_missing]
    if names := [schema.fields[at].name for at in columns]:
        yield said("In {}. {}", listed(names), MISSING[schema.algorithm.missing])


def _holdout(subject: Subject) -> Iterator[str]:
    schema, options = subject.schema, subject.schema.options
    if subject.table.holdout is None:
        yield "None"
        return
    held, trained = (amount(subject.rows(part)) for part in ("holdout", "training"))
    if options.holdout_where:
        how = said("those with {}", mixed(options.holdout_where))
    elif COUNTED_IN in schema.origin.layout:
        how = said("drawn by the database’s hash of each row, with seed {}", options.seed)
    else:
        how = said("drawn at random with seed {}", options.seed)
    yield said("{} rows, {}. The tree was trained on the other {}.", held, how, trained)
    if schema.holdout_seen:
        yield SEEN_CAVEAT


def _pruning(subject: Subject) -> Iterator[str]:
    """The options name the method, and each leaf knows whether it was pruned."""
    schema, tree = subject.schema, subject.root.tree
    stops, alpha = tree.stop[tree.is_leaf], schema.options.ccp_alpha
    pruned, untried = (int(np.count_nonzero(stops == CODE[stop])) for stop in (Stop.PRUNED, None))
    if alpha is not None:
        yield f"Set to cost-complexity, at alpha {alpha:g}."
    elif words := PRUNING.get(schema.algorithm.prune):
        yield f"Set to {words}"
        if schema.algorithm.prune == "cost-complexity":
            yield PRUNE_RULES[schema.options.prune_rule].format(score_name(schema))
    elif not pruned:
        yield "None recorded" if untried else "None"
    else:
        yield "Done after growing, by a method that the tree does not record."
    if pruned:
        yield f"{pruned:,} of the {text.leaves(len(stops))} had branches that were pruned away."


def _by_hand(subject: Subject) -> list[str]:
    tree, lines = subject.root.tree, list[str]()
    nodes = where(tree.by_hand)
    for node in nodes[:MOST_LINES].tolist():
        split = tree.splits[node]
        assert split is not None
        title = mixed(split.title(subject.schema.fields[split.column], 6))
        among = said("where {}", subject.rule(tree.path(node))) if node else "the first split"
        lines.append(said("<b>{}</b>, {}", title, among))
    return _first(lines, "split", len(nodes)) or ["None"]


def _method_columns(subject: Subject) -> Iterator[str]:
    schema, used = subject.schema, set(subject.root.tree.columns_used)
    for heading, is_used in (("Split on", True), ("Offered, but not split on", False)):
        if names := [schema.fields[at].name for at in schema.features if (at in used) == is_used]:
            yield said("{}: {}", heading, listed(names))


def _left_out(schema: Schema) -> list[str]:
    options, names = schema.options, [field.name for field in schema.fields]
    roles = [find(name, names) for name in (options.weight, options.frequency) if name]
    rest = sorted({*range(len(names))} - {*schema.features, schema.target_column, *roles})
    asked = set(rest if options.features else find_all(options.ignore, names))
    reasons = {
        "By choice": [names[at] for at in rest if at in asked],
        "As identifiers, empty or unreadable": [names[at] for at in rest if at not in asked],
    }
    lines: list[str] = [said("{}: {}", why, listed(some)) for why, some in reasons.items() if some]
    return lines or ["None"]


# The report's parts, put into its template.


SHEET = Room(63, 2_800, 1_900)
"""A larger diagram could not be read on one sheet of paper, and is folded."""
SMALL = 1_000
"""A smaller diagram is printed at less than its size, to share a sheet with the summary."""
UPRIGHT, SIDEWAYS = (695, 830), (1_020, 665)
"""The width and the height that a sheet has for the diagram, in pixels."""
LEGIBLE = 0.75
"""A diagram that must shrink further is printed sideways, if it is then larger."""


class Diagram(NamedTuple):
    """The picture of the tree."""

    svg: Markup
    width: int
    layout: str
    """How it is printed: `small`, `upright` or `sideways`."""


def report(table: SegmentTable, dataset: TableDataset | None, max_depth: int | None) -> str:
    """The page. `max_depth` shortens only the diagram."""
    subject, schema = Subject(table, dataset), table.schema
    by_column = importance(schema, table.root.tree)
    return template("page.html").render(
        title=f"{shown(schema.target.name)} in {shown(schema.origin.name)}",
        subject=subject,
        summary=summary(subject, by_column),
        diagram=_diagram(subject, max_depth),
        listing=listing(subject),
        gains=gains(subject),
        plot={"width": WIDTH, "height": HEIGHT},
        steps=[*map(text.exact_percent, STEPS)],
        scores=scores_section(subject, by_column),
        method=method(subject),
        product=product(),
    )


def _diagram(subject: Subject, max_depth: int | None) -> Diagram:
    """Unless the tree is small, its cards are brief, so that their text can still be read."""
    for is_brief in (False, True):
        drawn = svg(subject.schema, subject.root, max_depth, SHEET, is_brief)
        width, height = map(int, re.findall(r'viewBox="0 0 (\d+) (\d+)"', drawn)[0])
        if not is_brief and max(width, height) < SMALL:
            return Diagram(Markup(drawn), width, "small")
    upright, sideways = (min(across / width, down / height) for across, down in (UPRIGHT, SIDEWAYS))
    layout = "sideways" if upright < min(LEGIBLE, sideways) else "upright"
    return Diagram(Markup(drawn), width, layout)


# The worked solution and the exercise sheet, as pages to print.


def handout_page(handout: Handout) -> str:
    drawn = "" if handout.is_exercise else svg(handout.schema, handout.root, handout.drawn_depth)
    return template("handout.html").render(
        handout=handout,
        blocks=[(type(block).__name__, block) for block in handout.blocks()],
        drawn=Markup(drawn),
        cell=_cell,
        mixed=mixed,
        best=BEST,
        product=product(),
    )


def _cell(words: str) -> Markup:
    return Markup("<br>").join(map(mixed, words.parts if isinstance(words, Parts) else [words]))
