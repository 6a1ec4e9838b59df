"""The finding, in a few plain sentences and figures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from dtcore.analysis.metrics import ClassScore, measure_of
from dtcore.diagram.cards import amount, rounded
from dtcore.export.report.markup import REPEATED, listed, own, said
from dtcore.export.report.subject import Subject, share, times
from dtcore.training.schema import SEEN_CAVEAT
from dtcore.util import text

ENOUGH_ROWS = 30
"""A smaller segment is not singled out where there are larger ones."""
MOST_COLUMNS, MOST_CLASSES = 3, 4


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
        others = listed(names[1:MOST_COLUMNS], " and ")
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
