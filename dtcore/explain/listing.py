"""A tree, and a node's candidates, as plain text and as a textbook's table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from dtcore import text
from dtcore.analysis.stability import Lookahead, Stability
from dtcore.arrays import Array, where
from dtcore.explain import arithmetic
from dtcore.explain.arithmetic import PLACES, figure
from dtcore.explain.blocks import Grid, Parts
from dtcore.explain.chaid import degrees
from dtcore.explain.labels import edge_test
from dtcore.fit.candidates import Candidate, ColumnCandidates, Ranking
from dtcore.lazy import lazy
from dtcore.text import Sum, written
from dtcore.tree.criteria import ENTROPY, GINI, RATIO, Entropy, Figure, Gini
from dtcore.tree.field import Field
from dtcore.tree.schema import Schema
from dtcore.tree.significance import from_log
from dtcore.tree.split import Split
from dtcore.tree.target import ROWS, Classification

# A tree, and a node's candidates, as plain text.


CHARGED = Figure("charged", "charged", "score after the charge")
CHI2, F = Figure("chi2", "χ²", "χ²"), Figure("f", "F", "F")
DF, P_VALUE = Figure("df", "df", "degrees of freedom"), Figure("p_value", "adj. p", "adjusted p")


def has_charges(schema: Schema) -> bool:
    """Whether some candidates may rank by less than their gain."""
    return schema.algorithm.charges_thresholds or schema.may_charge_chance


def table_figures(schema: Schema) -> list[Figure]:
    """The figures that stand side by side in a table of candidates."""
    criterion = schema.algorithm.criterion
    own = [criterion.after, criterion.drop]
    if schema.algorithm.significance:
        usual = own if criterion.for_regression else [GINI.after, ENTROPY.after, ENTROPY.drop]
        figures = [F if criterion.for_regression else CHI2, DF, P_VALUE, *usual]
    elif criterion.for_regression:
        figures = own
    elif isinstance(criterion, (Gini, Entropy)):
        figures = [GINI.after, GINI.drop, ENTROPY.after, ENTROPY.drop, RATIO]
    else:
        figures = [*own, GINI.after, ENTROPY.after, ENTROPY.drop]
    return [*figures, CHARGED] if has_charges(schema) else figures


def leading_figure(schema: Schema) -> Figure:
    """The one among them that the candidates are ranked by."""
    if schema.algorithm.significance:
        return P_VALUE
    return CHARGED if has_charges(schema) else schema.algorithm.criterion.ranked_by


def value_of(candidate: Candidate, figure: Figure) -> float:
    """For a p-value it is the logworth, which is larger for a better split, as a gain is."""
    return candidate.score if figure in (CHARGED, P_VALUE) else candidate.figures[figure.key]


def written_apart(candidate: Candidate, figure: Figure, digits: int) -> str | None:
    """A figure that has a form of its own, and not a number of decimals."""
    if (test := candidate.test) is None or figure not in (DF, P_VALUE):
        return None
    return degrees(test.df, test.df_within) if figure is DF else from_log(test.log_adjusted, digits)


def candidate_grid(schema: Schema, candidates: Sequence[Candidate], places: int) -> Grid:
    def cells(figure: Figure) -> list[str]:
        return [
            written_apart(one, figure, places + 1) or text.figure(value_of(one, figure), places)
            for one in candidates
        ]

    titles = [one.split.title(schema.fields[one.split.column], 6) for one in candidates]
    return figure_grid(schema, titles, cells)


def figure_grid(
    schema: Schema, titles: Sequence[str], cells: Callable[[Figure], Sequence[str]]
) -> Grid:
    figures = table_figures(schema)
    rows = zip(titles, *map(cells, figures), strict=True)
    return Grid(["split", *(figure.heading for figure in figures)], [*rows])


def figure_cells(values: Array, places: int) -> list[str]:
    """`text.figure` of very many values."""
    # For most, it comes to a fixed number of decimals, which is far quicker.
    # It differs for those that are small, large, or within rounding of halfway between two.
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.abs(values) * 10.0**places
        is_usual = (steps > 1.001) & (steps < 999 * 10**places) & (np.abs(steps % 1 - 0.5) > 0.001)
    usual = f".{places}f"
    return [
        format(value, usual) if plain else text.figure(value, places)
        for value, plain in zip(values.tolist(), is_usual.tolist(), strict=True)
    ]


def stability_cells(field: Field, stability: Stability) -> list[str]:
    ends = [field.show(end) for end in (stability.low, stability.high) if end is not None]
    return [text.percent(stability.win_rate, 0), " to ".join(dict.fromkeys(ends))]


def lookahead_cells(field: Field, lookahead: Lookahead, places: int) -> list[str]:
    grid = " (grid)" if lookahead.tried < lookahead.count else ""
    return [
        text.figure(lookahead.total, places),
        lookahead.candidate.split.summary(field, 3) + grid,
    ]


# A node's candidates in one table, as a textbook sets them out.


MOST_COLUMNS, FEW_THRESHOLDS, MOST_LINES = 20, 16, 60
MOST_BRANCHES, FEW_CLASSES, LONGEST_TEST = 8, 10, 32
MANY_VALUES = 200
BEST = "best"


@dataclass(frozen=True, eq=False)
class CandidateTable:
    """In the table's order of columns, so that the order gives no answer away."""

    ranking: Ranking

    @property
    def schema(self) -> Schema:
        return self.ranking.dataset.schema

    @lazy
    def best(self) -> list[Candidate]:
        """Each column's best split."""
        order, ranked = self.schema.features.index, self.ranking.ranked[:MOST_COLUMNS]
        return [one.candidate for one in sorted(ranked, key=lambda one: order(one.column))]

    @lazy
    def _choices(self) -> dict[int, ColumnCandidates]:
        """By their place in `best`, those of the columns that may have few enough to list."""
        if self.schema.algorithm.significance:  # its candidates are steps of merging
            return {}
        may_be_few = (at for at, best in enumerate(self.best) if not self._has_many(best.split))
        ranked = ((at, self.ranking.of(self.columns[at])) for at in may_be_few)
        return {at: self.ranking.choices(one) for at, one in ranked if one}

    def _has_many(self, split: Split) -> bool:
        """Whether that is plain without scoring the column's candidates."""
        if not split.groups:
            return len(self.ranking.batch.rows_by_value(split.column)[0]) > MANY_VALUES
        is_free = not (self.schema.algorithm.multiway or self.schema.fields[split.column].ordered)
        return is_free and 2 ** (sum(map(len, split.groups)) - 1) - 1 > FEW_THRESHOLDS

    @lazy
    def by_column(self) -> list[list[Candidate]]:
        """Every candidate of the columns that have fewest, as far as there is room."""
        listed, room = [[best] for best in self.best], MOST_LINES - len(self.best)
        for at, own in sorted(self._choices.items(), key=lambda pair: pair[1].count):
            if own.count <= min(FEW_THRESHOLDS, room + 1):
                listed[at], room = [*own.between(0, own.count)], room + 1 - own.count
                listed[at][own.best] = self.best[at]
                if not own.are_cuts:
                    listed[at].sort(key=lambda candidate: candidate.split.groups)
        return listed

    @property
    def columns(self) -> list[int]:
        return [candidate.split.column for candidate in self.best]

    @property
    def note(self) -> str:
        """What the table leaves out."""
        counts, said = {at: own.count for at, own in self._choices.items()}, []
        shortened = (at for at, own in enumerate(self.by_column) if counts.get(at) != len(own))
        names = [self.schema.fields[self.columns[at]].name for at in shortened]
        if names and not self.schema.algorithm.significance:
            said.append(f"Only the best split is listed for {text.listed(names, 8)}.")
        if (others := len(self.ranking.ranked) - len(self.best)) > 0:
            said.append(
                f"{text.plural(others, 'weaker column is', 'weaker columns are')} left out."
            )
        return " ".join(said)

    @lazy
    def labels(self) -> list[int]:
        """The classes that are counted for each branch: the node's, if they are few."""
        present = where(self.ranking.stats[1:] > 0).tolist()
        is_class = isinstance(self.schema.target, Classification)
        return [*present] if is_class and len(present) <= FEW_CLASSES else []

    @property
    def counted(self) -> list[str]:
        """What a branch's `counts` are of."""
        target, size = self.schema.target, "weight" if self.schema.grows_by_weight else "rows"
        if not isinstance(target, Classification):
            return [size, "mean", "sum of squares"]
        return [target.names[label] for label in self.labels] or [size]

    def counts(self, stats: Array) -> list[str]:
        target = self.schema.target
        size = text.count(float(target.weight(stats)))
        if isinstance(target, Classification):
            return [text.count(stats[1 + label]) for label in self.labels] or [size]
        squares = figure(arithmetic.squares_of(target, stats))
        return [size, target.describe(stats) if stats[ROWS] else "–", squares]

    def tested(self, candidate: Candidate) -> Iterator[tuple[str, Array]]:
        """Each branch's test, and its statistics."""
        split, field = candidate.split, self.schema.fields[candidate.split.column]
        for branch, stats in enumerate(candidate.branches):
            yield edge_test(split, field, branch, LONGEST_TEST), stats

    def branches(self, candidate: Candidate, blank: str | None = None) -> Parts:
        """Each branch's test, and its counts or a `blank` for each."""
        parts = [
            f"{test} ({', '.join(blank or count for count in self.counts(stats))})"
            for test, stats in islice(self.tested(candidate), MOST_BRANCHES)
        ]
        more = len(candidate.branches) - len(parts)
        return Parts([*parts, f"and {more:,} more"] if more else parts)

    def _figures(self, candidate: Candidate) -> dict[str, str]:
        """By heading."""
        schema = self.schema
        if candidate.test:
            return {
                own.heading: written_apart(candidate, own, PLACES + 1)
                or figure(value_of(candidate, own))
                for own in table_figures(schema)[:3]
            }
        after, gain, *ratio = arithmetic.score_working(schema, candidate)
        figures = {
            after.name: _worked(
                after.steps[: len(candidate.branches) <= MOST_BRANCHES], after.result
            ),
            gain.name: _worked(gain.steps[: bool(candidate.shared_out[ROWS])], gain.result),
        }
        figures |= {one.name: one.result for one in ratio}
        if has_charges(schema):
            figures[CHARGED.heading] = figure(candidate.score)
        return figures

    @property
    def header(self) -> list[str]:
        return ["column", f"branches ({', '.join(self.counted)})", *self._figures(self.best[0]), ""]

    def _named(self) -> Iterator[tuple[str, Candidate]]:
        """Each candidate, after its column's name if it is that column's first."""
        for own in self.by_column:
            for at, candidate in enumerate(own):
                yield "" if at else self.schema.fields[candidate.split.column].name, candidate

    def grid(self) -> Grid:
        choice, rows = self.ranking.choice, []
        for name, candidate in self._named():
            mark = BEST if choice and candidate is choice.candidate else ""
            rows.append([name, self.branches(candidate), *self._figures(candidate).values(), mark])
        return Grid(self.header, rows, labels=2)

    def blank_grid(self, blank: str | None) -> Grid:
        """Without its figures and, given a `blank`, without its counts."""
        header = [*self.header[:-1], f"{BEST}?"]
        empty = [""] * (len(header) - 2)
        rows = [[name, self.branches(own, blank), *empty] for name, own in self._named()]
        return Grid(header, rows, labels=2)


def _worked(steps: Sequence[Sum], result: str) -> str:
    return " = ".join([*map(written, steps), result])
