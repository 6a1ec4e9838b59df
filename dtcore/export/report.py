"""The report on a tree, as one HTML page that needs nothing else.

The page's words are in `templates/`, which read the table of segments and the scores as they are.
This module makes the choices that are too much for a template: which segments to single out, to
list and to chart, and where the bars and curves go.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from dtcore.analysis import (
    MEASURES,
    Score,
    SegmentFigures,
    SegmentTable,
    column_importance,
    dataset_scores,
    has_shared_out_rows,
    measure_of,
    rarest_classes,
    scores_of_leaves,
)
from dtcore.arrays import Array
from dtcore.explain import as_class, share_or_mean, statistic_label
from dtcore.export.cards import shown
from dtcore.export.layout import Room
from dtcore.export.markup import SHORT_NAME_WIDTH, bidi_name, format_html, render, rule_markup
from dtcore.export.report_method import method_lines
from dtcore.export.svg import svg
from dtcore.fit import TableDataset
from dtcore.lazy import lazy
from dtcore.tree import SEEN_CAVEAT, Classification, Schema, decision_rule

_ENOUGH_ROWS = 30
"""A segment with fewer rows counts as small. The summary highlights larger ones if it can."""
_MOST_HIGHLIGHTS = 4
_MOST_CHARTS = 6


def report_page(table: SegmentTable, dataset: TableDataset | None, max_depth: int | None) -> str:
    """The page. `max_depth` shortens only the diagram."""
    schema = table.schema
    return render(
        "page.html",
        title=f"{shown(schema.target.name)} in {shown(schema.origin.name)}",
        report=_Report(table, dataset),
        schema=schema,
        classes=schema.target.names,
        table=table,
        diagram=_diagram(table, max_depth),
        listed=_listed_leaves(table),
        rate_bars=_rate_bars,
        plot=_GainsPlot(),
        method=method_lines(table),
        measure_of=measure_of,
        decision_rule=decision_rule,
        ENOUGH_ROWS=_ENOUGH_ROWS,
        SEEN_CAVEAT=SEEN_CAVEAT,
    )


@dataclass(frozen=True, eq=False)
class _Report:
    """What the templates ask about a tree, beyond its table of segments.

    A report needs only what a saved tree holds, so it is the same with and without the data. The
    exception is the scores, where the leaves cannot give them exactly (`scores_come_from_rows`).

    A *segment* is a leaf, and is known here by its index, which is its number less 1. A *part* is
    the training rows or the holdout.
    """

    table: SegmentTable
    dataset: TableDataset | None

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @property
    def is_ranked(self) -> bool:
        """Whether the segments can be ranked: their rates are all means, or all of one class."""
        return not self.schema.target.labels or self.table.label is not None

    # What things are called

    @property
    def target(self) -> Markup:
        return bidi_name(self.schema.target.name, SHORT_NAME_WIDTH)

    def outcome(self, label: int) -> Markup:
        """A class with the target's name, as in `Survived = 1`, since 1 alone says little."""
        name = bidi_name(self.schema.target.names[label], SHORT_NAME_WIDTH)
        return format_html("{} = {}", self.target, name)

    def class_name(self, label: int, width: int = SHORT_NAME_WIDTH) -> Markup:
        return bidi_name(as_class(self.schema.target.names[label]), width)

    @property
    def root_prediction(self) -> Markup:
        """What would be predicted for every row, without any split."""
        target = self.schema.target
        words = target.describe(self.table.root.basis)
        return bidi_name(as_class(words) if target.labels else words, SHORT_NAME_WIDTH)

    @property
    def rate_name(self) -> Markup:
        if not self.schema.target.labels:
            return format_html("{} {}", statistic_label(self.schema), self.target)
        rate = "weighted rate" if self.schema.weighted else "rate"
        if self.table.label is None:
            return format_html("{} of the predicted class", rate)
        return format_html("{} of {}", rate, self.outcome(self.table.label))

    @property
    def population(self) -> str:
        """What a segment's share is a share of."""
        return "the weight" if self.schema.weighted else "the rows"

    def events_name(self, label: int | None) -> Markup:
        """What the segments capture a share of, such as `the rows with Survived = 1`."""
        if label is None:
            return format_html("the total {}", self.target)
        return format_html("{} with {}", self.population, self.outcome(label))

    def part_name(self, part: str) -> str:
        """The name of a part, which is `training` or `holdout`.

        An imported tree's leaves may count the rows that scikit-learn *fitted* it on, or other rows
        that were *given* with it. Its training part is then named so.
        """
        if part == "holdout" or not self.schema.other_rows:
            return part
        return "fitted" if self.schema.counts_fitted_rows else "given"

    def rate(self, value: float) -> str:
        return share_or_mean(self.schema.target, value)

    def rule(self, leaf: int) -> Markup:
        return rule_markup(self.schema, self.table.root, self.table.path(leaf))

    # The scores

    @lazy
    def has_shared_out_rows(self) -> bool:
        return has_shared_out_rows(self.schema, self.table.root)

    @property
    def scores_come_from_rows(self) -> bool:
        """Whether the data is at hand and the leaves' statistics would not give exact scores."""
        return self.dataset is not None and (self.has_shared_out_rows or not self.schema.has_spread)

    @lazy
    def scores(self) -> dict[str, Score]:
        """Each part's score by the part's name. It is empty if that needs data which we lack."""
        if self.dataset is not None and self.scores_come_from_rows:
            by_part = dataset_scores(self.dataset, self.table.root)
        elif self.schema.has_spread:
            by_part = scores_of_leaves(self.schema, self.table.root)
        else:
            by_part = {}
        return {self._scored_name(part): score for part, score in by_part.items()}

    def _scored_name(self, part: str) -> str:
        if part == "training" and self.scores_come_from_rows and self.schema.counts_fitted_rows:
            return "given"
        return self.part_name(part)

    @property
    def measures(self) -> dict[str, str]:
        """The names of the measures that some score has, by their keys."""
        keys = {key for score in self.scores.values() for key in score.figures}
        return {key: name for key, name in MEASURES.items() if key in keys}

    @lazy
    def importance(self) -> dict[str, float]:
        """Each used column's share of the gain, by its name, the largest first."""
        by_column = column_importance(self.schema, self.table.root.tree)
        return {self.schema.fields[column].name: share for column, share in by_column.items()}

    @property
    def columns_with_gain(self) -> list[str]:
        """The names of the columns that gain anything, the most important first."""
        return [name for name, share in self.importance.items() if share > 1e-9]

    # The segments

    @property
    def parts(self) -> dict[str, SegmentFigures]:
        """The segments' figures in each part, by the part's name."""
        return {self.part_name(part): figures for part, figures in self.table.parts.items()}

    def columns(self, part: SegmentFigures) -> list[str]:
        """The figures that the table of segments gives for training, or for the holdout."""
        is_training = part is self.table.training
        applies = {
            "rows": True,
            "events": is_training and self.table.label is not None,
            "rate": True,
            "median": is_training and part.median is not None and self.schema.statistic == "mean",
            "lift": part.has_lift,
            "capture": is_training and self.is_ranked and part.has_capture,
        }
        return [column for column in applies if applies[column]]

    @property
    def segments_above_overall(self) -> int:
        """The number of segments whose rate is above that of all rows."""
        return int(np.count_nonzero(self.table.training.lift > 1 + 1e-9))

    @property
    def small_segment_count(self) -> int:
        return int(np.count_nonzero(self.table.training.rows < _ENOUGH_ROWS))

    def share_outside(self, leaves: list[int]) -> float:
        """The share of the training rows that is in none of these leaves."""
        return float(np.delete(self.table.training.share, leaves).sum())

    def extremes(self) -> list[tuple[str, int, bool]]:
        """The leaves with the highest and the lowest rate. A tie goes to the larger leaf.

        An item is (title, leaf, is_outdone). A leaf is outdone if one that is too small to be
        singled out has a still higher, or lower, rate.
        """
        order = self.table.order
        rows, rate = self.table.training.rows, self.table.training.rate
        with_rows = order[rows[order] > 0]
        large = order[rows[order] >= _ENOUGH_ROWS]
        eligible = large if len(large) > 1 else with_rows
        if len(eligible) < 2 or rate[eligible[0]] == rate[eligible[-1]]:
            return []
        extremes = []
        for title, end in (("Highest", 0), ("Lowest", -1)):
            tied = eligible[rate[eligible] == rate[eligible[end]]]
            leaf = int(tied[rows[tied].argmax()])
            extremes.append((title, leaf, bool(rate[leaf] != rate[with_rows[end]])))
        return extremes

    def largest_by_class(self) -> list[int]:
        """The largest leaf that predicts each class: a few of those leaves, the largest first."""
        if len(self.table) == 1:
            return []
        by_size = np.argsort(-self.table.training.rows, kind="stable")
        _, first_of_class = np.unique(self.table.predicted[by_size], return_index=True)
        return list(by_size[np.sort(first_of_class)[:_MOST_HIGHLIGHTS]].tolist())

    # The gains

    @lazy
    def present_classes(self) -> list[int]:
        """The classes that training has, the rarest first."""
        assert isinstance(self.schema.target, Classification)
        return rarest_classes(self.schema.target, self.table.root)

    def charted_tables(self) -> list[SegmentTable]:
        """A table for each chart of gains.

        With several classes and no positive one, each of the commonest classes has a chart.
        """
        if len(self.table) == 1:
            return []
        if self.is_ranked:
            tables = [self.table]
        else:
            labels = sorted(self.present_classes[-_MOST_CHARTS:])
            tables = [SegmentTable(self.schema, self.table.root, label) for label in labels]
        return [table for table in tables if table.training.has_capture]

    def curves(self, table: SegmentTable) -> list[tuple[str, SegmentFigures]]:
        """The name and the figures of each part that has a curve in a table's chart."""
        parts = table.parts.items()
        return [(self.part_name(part), figures) for part, figures in parts if figures.has_capture]


_MOST_LISTED = 100
_FEWEST_LISTED = 10
_MOST_CATEGORIES = 1_000_000
"""A limit on the listed rules times their columns' categories, since each category takes time."""


def _listed_leaves(table: SegmentTable) -> list[int]:
    """The leaves to list, in the table's order.

    If there are too many, named leaves are chosen first, and then the largest.
    """
    fields = table.schema.fields
    categories = sum(len(fields[column].categories) for column in table.root.tree.columns_used)
    affordable = _MOST_CATEGORIES // max(categories, 1)
    most = min(max(affordable, _FEWEST_LISTED), _MOST_LISTED)

    is_named = np.isin(table.order + 1, list(table.names))
    rows = table.training.rows[table.order]
    places = np.lexsort((-rows, ~is_named))[:most]
    return list(table.order[np.sort(places)].tolist())


class _RateBar(NamedTuple):
    """Where a rate, its interval and the overall rate stand, as percentages of the bar's room."""

    zero: float
    rate: float
    low: float
    high: float
    overall: float


def _rate_bars(part: SegmentFigures, leaves: list[int]) -> dict[int, _RateBar]:
    """A bar for each of the leaves that has a rate, all on one scale.

    The scale includes 0 and every interval. A mean's interval is cut at twice the largest mean.
    """
    rate, overall = part.rate[leaves], part.overall[leaves]
    low, high = (ends[leaves] for ends in part.interval)
    largest = np.nanmax(np.abs([rate, overall])) or 1
    # A row for each leaf, with the fields of a `_RateBar`.
    bars = np.column_stack((np.zeros(len(leaves)), rate, low, high, overall)) / largest
    if part.classes is None:
        bars = bars.clip(-2, 2)
    bars = np.where(np.isnan(bars), bars[:, [1]], bars)  # with no interval, both ends are the rate

    left, right = np.nanmin(bars), np.nanmax(bars)
    placed = (100 * (bars - left) / (right - left or 1)).round(1)
    by_leaf = dict(zip(leaves, map(_RateBar._make, placed.tolist()), strict=True))
    return {leaf: bar for leaf, bar in by_leaf.items() if not np.isnan(bar.rate)}


class _GainsPlot:
    """The pixel coordinates of the curves of cumulative gains. As in SVG, y runs downwards."""

    width = 400
    height = 280
    _MOST_POINTS = 400
    _MOST_MARKS = 30
    _MARK_ROOM = 19
    """A segment's number is drawn only if it is at least this far from the previous number."""

    def points(self, part: SegmentFigures) -> str:
        """A curve's points, as SVG lists them."""
        taken, captured = part.gains
        if len(taken) > self._MOST_POINTS:
            # Keep evenly spaced points, and the point before each, so a long step keeps both ends.
            distance = taken + captured
            even = distance.searchsorted(np.linspace(0, distance[-1], self._MOST_POINTS))
            kept = np.unique([even, np.maximum(even - 1, 0)])
            taken, captured = taken[kept], captured[kept]
        xs, ys = self._pixels(taken, captured)
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))

    def marks(self, part: SegmentFigures) -> list[tuple[int, float, float]]:
        """The leaves whose numbers are drawn, each with the point where its stretch ends."""
        if len(part.order) > self._MOST_MARKS:
            return []
        xs, ys = self._pixels(part.cumulative_share, part.capture)
        marks: list[tuple[int, float, float]] = []
        for leaf in part.order[part.rows[part.order] > 0].tolist():
            x, y = xs.item(leaf), ys.item(leaf)
            if marks:
                _, last_x, last_y = marks[-1]
                if np.hypot(x - last_x, y - last_y) < self._MARK_ROOM:
                    continue
            marks.append((leaf, round(x, 1), round(y, 1)))
        return marks

    def _pixels(self, taken: Array, captured: Array) -> tuple[Array, Array]:
        return taken * self.width, (1 - captured) * self.height


_ROOM_ON_SHEET = Room(63, 2_800, 1_900)
"""A larger diagram could not be read on one sheet of paper, and is folded."""
_SMALL_PIXELS = 1_000
"""A diagram below this width and height is printed smaller, to share the summary's sheet."""
_UPRIGHT_SHEET = (695, 830)
"""The width and the height that a sheet has for the diagram, in pixels."""
_SIDEWAYS_SHEET = (1_020, 665)
_LEGIBLE_SCALE = 0.75
"""A diagram that must shrink further is printed sideways, if it is then larger."""


class _Diagram(NamedTuple):
    """The picture of the tree."""

    svg: Markup
    width: int
    layout: str
    """How it is printed: `small`, `upright` or `sideways`."""


def _diagram(table: SegmentTable, max_depth: int | None) -> _Diagram:
    """The tree with full cards if it is small, or else with brief cards, which stay legible."""
    drawn = svg(table.schema, table.root, max_depth, _ROOM_ON_SHEET)
    width, height = _size_of(drawn)
    if max(width, height) < _SMALL_PIXELS:
        return _Diagram(Markup(drawn), width, "small")

    drawn = svg(table.schema, table.root, max_depth, _ROOM_ON_SHEET, is_brief=True)
    width, height = _size_of(drawn)

    def scale_on(sheet: tuple[int, int]) -> float:
        return min(sheet[0] / width, sheet[1] / height)

    is_turned = scale_on(_UPRIGHT_SHEET) < min(_LEGIBLE_SCALE, scale_on(_SIDEWAYS_SHEET))
    return _Diagram(Markup(drawn), width, "sideways" if is_turned else "upright")


def _size_of(drawn: str) -> tuple[int, int]:
    width, height = re.findall(r'viewBox="0 0 (\d+) (\d+)"', drawn)[0]
    return int(width), int(height)
