"""A node's candidates in one table, as a textbook sets them out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from dtcore.explain import arithmetic
from dtcore.explain.arithmetic import PLACES, figure
from dtcore.explain.blocks import Grid, Parts
from dtcore.explain.labels import edge_test
from dtcore.explain.listing import CHARGED, has_charges, table_figures, value_of, written_apart
from dtcore.induction.ranking import Ranking
from dtcore.training.candidate import Candidate
from dtcore.training.column_candidates import ColumnCandidates
from dtcore.training.schema import Schema
from dtcore.tree.split import Split
from dtcore.tree.target import ROWS, Classification
from dtcore.util import text
from dtcore.util.arrays import Array, where
from dtcore.util.lazy import lazy
from dtcore.util.terms import Sum, written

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
