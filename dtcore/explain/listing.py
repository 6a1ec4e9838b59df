"""A node's candidates in a table: with their figures side by side, or as a textbook has them."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from dtcore import text
from dtcore.analysis import Stability
from dtcore.arrays import Array
from dtcore.explain.arithmetic import SplitWorking, classes_in, sum_of_squares
from dtcore.explain.blocks import CellParts, Grid
from dtcore.explain.labels import NO_FIGURE, edge_test, split_title
from dtcore.explain.reasons import remarks
from dtcore.explain.vocabulary import (
    CHARGED_FIGURE,
    DF_FIGURE,
    P_FIGURE,
    PLACES,
    Vocabulary,
    figure,
    shown_degrees,
    shown_score,
    shown_test_figure,
    tested_statistic,
)
from dtcore.fit import Candidate, Candidates, FigureTable, RankedColumn, Ranking
from dtcore.lazy import lazy
from dtcore.tree import RATIO_FIGURE, ROWS, Classification, Field, Figure, Schema, Split, Splits

# Figures side by side. There may be a million lines, so they are written a column at a time.


def figure_grid(schema: Schema, table: FigureTable, figures: Sequence[Figure]) -> Grid:
    """Each split's title, and some of its figures."""
    titles = split_titles(schema, table.splits, most=6)
    columns = [_figure_column(table, wanted) for wanted in figures]
    header = ["split", *(wanted.heading for wanted in figures)]
    return Grid(header, list(zip(titles, *columns, strict=True)))


def _figure_column(table: FigureTable, wanted: Figure) -> Sequence[str]:
    if wanted in (DF_FIGURE, P_FIGURE):
        return [shown_test_figure(test, wanted, PLACES + 1) or "" for test in table.tests]
    return figure_cells(
        table.scores if wanted is CHARGED_FIGURE else table.figures[wanted.key], PLACES
    )


def split_titles(schema: Schema, splits: Splits, most: int | None = None) -> list[str]:
    """Each split's title. For speed, a single threshold's is written straight from the arrays."""
    is_threshold = (splits.branches == 2) & (splits.known_branches == 2) & ~splits.is_grouping
    takes_missing = splits.placed & (splits.missing[splits.start] > 0)
    titles = np.empty(len(splits), object)
    for column in np.unique(splits.column[is_threshold]).tolist():
        field = schema.fields[column]
        indexes = np.flatnonzero(is_threshold & (splits.column == column))
        thresholds = splits.cut[splits.start[indexes]].tolist()
        titles[indexes] = [f"{field.name} ≤ {field.show(threshold)}" for threshold in thresholds]
    titles[is_threshold & takes_missing] += " or missing"
    others = np.flatnonzero(~is_threshold)
    titles[others] = [split_title(schema, split, most) for split in splits.take(others).present()]
    return list(titles.tolist())


def figure_cells(values: Array, places: int) -> list[str]:
    """The same as `text.figure` of each value, but quick for very many.

    Most values need only a fixed number of decimals. `text.figure` is called for the others, which
    are very small, very large, or almost halfway between two last digits.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        in_last_digits = np.abs(values) * 10.0**places
        has_usual_size = (in_last_digits > 1.001) & (in_last_digits < 999 * 10**places)
        is_usual = has_usual_size & (np.abs(in_last_digits % 1 - 0.5) > 0.001)
    decimals = f".{places}f"
    return [
        format(value, decimals) if usual else text.figure(value, places)
        for value, usual in zip(values.tolist(), is_usual.tolist(), strict=True)
    ]


def stability_cells(field: Field, stability: Stability) -> list[str]:
    """Two cells: how often a column wins among the resamples, and the range of its threshold."""
    ends = [field.show(end) for end in (stability.low, stability.high) if end is not None]
    different_ends = dict.fromkeys(ends)
    return [text.percent(stability.win_rate, 0), " to ".join(different_ends)]


# The textbook's table


BEST_MARK = "best"
MOST_BRANCHES_LISTED = 8
"""At most this many of a split's branches are written out."""

_MOST_COLUMNS = 20
_MOST_LINES = 60
_FEW_CANDIDATES = 16
"""A column with at most this many candidates has them all listed, if there is room."""
_MANY_VALUES = 200
"""A column with more values is taken to have too many candidates, without scoring them."""
_FEW_CLASSES = 10
_LONGEST_TEST = 32


class CandidateTable:
    """A line for each candidate, with its branches' counts and the working of its figures.

    The columns stand in the data's order, so that the order gives no answer away.
    """

    def __init__(self, ranking: Ranking) -> None:
        self.ranking = ranking
        self.schema = ranking.schema
        self._strongest = ranking.ranked[:_MOST_COLUMNS]
        position = self.schema.features.index
        self.columns = sorted(self._strongest, key=lambda ranked: position(ranked.column))
        # CHAID's other candidates are steps of merging, which have a working of their own.
        self._only_best = self.schema.algorithm.significance is not None

    def grid(self) -> Grid:
        """The table filled in, with the algorithm's choice marked in its last column."""
        choice = self.ranking.choice
        rows = []
        for name, candidate in self._lines():
            figures = self._figures(candidate).values()
            mark = BEST_MARK if choice and candidate is choice.candidate else ""
            rows.append([name, self._branches(candidate), *figures, mark])
        return Grid([*self._header(), ""], rows, labels=2)

    def blank_grid(self, blank_count: str | None) -> Grid:
        """The table as an exercise, with no figures. Any `blank_count` replaces each count too."""
        header = [*self._header(), f"{BEST_MARK}?"]
        empty_cells = [""] * (len(header) - 2)
        rows = [
            [name, self._branches(candidate, blank_count), *empty_cells]
            for name, candidate in self._lines()
        ]
        return Grid(header, rows, labels=2)

    def notes(self) -> list[str]:
        """Paragraphs on what the table leaves out, and on what its figures do not show."""
        omissions = []
        shortened = [ranked for ranked in self.columns if ranked not in self._listed_in_full]
        if shortened and not self._only_best:
            names = text.listed([self._name(ranked) for ranked in shortened], 8)
            omissions.append(f"Only the best split is listed for {names}.")
        if weaker := len(self.ranking.ranked) - len(self.columns):
            subject = text.plural(weaker, "weaker column is", "weaker columns are")
            omissions.append(f"{subject} left out.")
        notes = [" ".join(omissions)] if omissions else []
        return notes if self._only_best else notes + self._remarks()

    @property
    def line_count(self) -> int:
        return sum(1 for _ in self._lines())

    # The counts, which practice also shows

    @lazy
    def labels(self) -> list[int]:
        """The indexes of the classes that are counted in each branch: the node's, if few."""
        if not isinstance(self.schema.target, Classification):
            return []
        present = classes_in(self.ranking.stats)
        return present if len(present) <= _FEW_CLASSES else []

    @property
    def count_names(self) -> list[str]:
        """The heading of each of the `counts`."""
        target = self.schema.target
        if self.labels:
            return [target.names[label] for label in self.labels]
        size = "weight" if self.schema.grows_by_weight else "rows"
        return [size] if isinstance(target, Classification) else [size, "mean", "sum of squares"]

    def counts(self, stats: Array) -> list[str]:
        """The numbers from which a learner works out the impurity of a node or a branch."""
        target = self.schema.target
        if self.labels:
            return [text.count(stats[1 + label]) for label in self.labels]
        size = text.count(float(target.weight(stats)))
        if isinstance(target, Classification):
            return [size]
        mean = target.describe(stats) if stats[ROWS] else NO_FIGURE
        return [size, mean, figure(sum_of_squares(target, stats))]

    def branch_counts(self, candidate: Candidate) -> Iterator[tuple[str, list[str]]]:
        """Each branch's test, and its `counts`."""
        field = self.schema.fields[candidate.split.column]
        for branch, stats in enumerate(candidate.branches):
            yield edge_test(candidate.split, field, branch, _LONGEST_TEST), self.counts(stats)

    # Which candidates are listed

    def _lines(self) -> Iterator[tuple[str, Candidate]]:
        """Each line's name and candidate. Only a column's first line has the column's name."""
        for ranked in self.columns:
            first, *others = self._listed_in_full.get(ranked, [ranked.candidate])
            yield self._name(ranked), first
            for candidate in others:
                yield "", candidate

    @lazy
    def _listed_in_full(self) -> dict[RankedColumn, list[Candidate]]:
        """All candidates of the columns that have the fewest, for as many columns as fit."""
        if self._only_best:
            return {}
        candidates_of = {
            ranked: self.ranking.candidates(ranked)
            for ranked in self.columns
            if not self._plainly_has_many(ranked.candidate.split)
        }
        spare_lines = _MOST_LINES - len(self.columns)
        listed = {}
        for ranked in sorted(candidates_of, key=lambda ranked: candidates_of[ranked].count):
            candidates = candidates_of[ranked]
            more_lines = candidates.count - 1
            if candidates.count <= _FEW_CANDIDATES and more_lines <= spare_lines:
                listed[ranked] = _in_reading_order(candidates, ranked.candidate)
                spare_lines -= more_lines
        return listed

    def _plainly_has_many(self, best: Split) -> bool:
        """Whether the column of this split has too many candidates, judged without scoring them."""
        if not best.groups:
            values, _ = self.ranking.batch.rows_by_value(best.column)
            return len(values) > _MANY_VALUES
        if self.schema.algorithm.multiway or self.schema.fields[best.column].ordered:
            return False
        categories = sum(map(len, best.groups))
        groupings: int = 2 ** (categories - 1) - 1
        return groupings > _FEW_CANDIDATES

    # The cells

    def _header(self) -> list[str]:
        figures = self._figures(self.columns[0].candidate)
        return ["column", f"branches ({', '.join(self.count_names)})", *figures]

    def _branches(self, candidate: Candidate, blank_count: str | None = None) -> CellParts:
        parts = []
        for test, counts in islice(self.branch_counts(candidate), MOST_BRANCHES_LISTED):
            shown = [blank_count] * len(counts) if blank_count else counts
            parts.append(f"{test} ({', '.join(shown)})")
        if others := len(candidate.branches) - len(parts):
            parts.append(f"and {others:,} more")
        return CellParts(parts)

    def _figures(self, candidate: Candidate) -> dict[str, str]:
        """A candidate's cells of figures, by heading."""
        schema, criterion = self.schema, self.schema.algorithm.criterion
        if test := candidate.test:
            return {
                tested_statistic(schema).heading: figure(test.statistic),
                DF_FIGURE.heading: shown_degrees(test.df, test.df_within),
                P_FIGURE.heading: shown_score(candidate),
            }
        working = SplitWorking(schema, self.ranking.stats, candidate, criterion)
        after, gain = working.after(), working.gain()
        cells = {after.name: after.result, gain.name: gain.result}
        if len(candidate.branches) <= MOST_BRANCHES_LISTED:
            cells[after.name] = " = ".join(after.right_sides)
        if candidate.shared_out[ROWS]:  # otherwise the gain is a subtraction, and needs no working
            cells[gain.name] = " = ".join(gain.right_sides)
        if criterion.ranked_by is RATIO_FIGURE:
            cells |= {step.name: step.result for step in working.ratio()}
        if Vocabulary.of(schema).charged_for:
            cells[CHARGED_FIGURE.heading] = shown_score(candidate)
        return cells

    def _remarks(self) -> list[str]:
        """Each remark once, with the columns that it is about."""
        names_by_remark: dict[str, list[str]] = {}
        for ranked in self._strongest:
            for remark in remarks(self.ranking, ranked):
                names_by_remark.setdefault(remark, []).append(self._name(ranked))
        return [
            f"{remark.removesuffix('.')} ({text.listed(names)})."
            for remark, names in names_by_remark.items()
        ]

    def _name(self, ranked: RankedColumn) -> str:
        return self.schema.fields[ranked.column].name


def _in_reading_order(candidates: Candidates, best: Candidate) -> list[Candidate]:
    """Sort thresholds from low to high, and groupings by category, so as not to reveal the best."""
    listed = list(candidates)
    listed[candidates.best] = best  # `grid` finds the choice by this object's identity
    if candidates.cuts is None:
        listed.sort(key=lambda candidate: candidate.split.groups)
    return listed
