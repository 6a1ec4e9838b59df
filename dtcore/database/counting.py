"""Counting rows by node, by some key and by target, and asking the database nothing twice."""

import hashlib
import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore.arrays import Array, ratio, run_starts, where
from dtcore.database.columns import SqlColumn, SqlColumns
from dtcore.database.engine import HASHES, wait_for
from dtcore.database.grid import EDGE_IN_WINDOW, EVERY_VALUE, IN_WINDOW, Window
from dtcore.database.table import (
    CHOSEN_ROWS,
    MOST_NUMBERS,
    Key,
    Stack,
    TableSummary,
    first_values,
    floats,
)
from dtcore.lazy import lazy
from dtcore.table.sampling import stable_random
from dtcore.tree.region import region_along
from dtcore.tree.split import Branch
from dtcore.tree.sql import ALWAYS, NESTED_DEPTH, case, chained, float_literal
from dtcore.tree.target import DEVIATION, MEAN, ROWS, Target

# Which of a table's rows count, how often, and with what weight.


COUNTED = "dtree_counted"
"""The rows of a population. It has the table's columns and, if they are repeated, `times`."""
_GOLDEN = 0.6180339887498949


@dataclass(frozen=True)
class Draw:
    """A holdout. Each row's hash and the seed give it a number, and the least are held out."""

    fraction: float
    seed: int

    @property
    def _mixing(self) -> tuple[int, int]:
        factor, term = stable_random(self.seed).randint(1, HASHES, 2)
        return int(factor), int(term)

    def number(self, hash: str) -> str:
        factor, term = self._mixing
        return f"({hash} * {factor} + {term}) % {HASHES}"

    def holds_out(self, summary: TableSummary) -> Array:
        """For the rows of the sample. If equal ones are divided, they are so evenly there."""
        (factor, term), hashes = self._mixing, summary.hashes
        copy = (np.arange(len(hashes)) - hashes.searchsorted(hashes)) * summary.repeats
        share = (hashes * factor + term) % HASHES / HASHES
        return np.asarray((share + copy * _GOLDEN) % 1 < self.fraction)

    @property
    def of_copies(self) -> str:
        """How many of a row's `copies` are held out, before that is kept within them.

        It has the mean and about the spread that drawing them one by one would give.
        """
        share, spread = self.fraction, 12 * self.fraction * (1 - self.fraction)
        even = f"(1 - (draw + 1) / {HASHES}e0)"
        luck = f"({even} - 5e-1) * SQRT({float_literal(spread)} * ABS(copies - 1))"
        return f"FLOOR(copies * {float_literal(share)} + {even} + {luck})"


@dataclass(frozen=True)
class Population:
    """Some rows, in SQL."""

    conditions: tuple[str, ...] = ()
    frequency: str | None = None
    weight: str | None = None
    draw: Draw | None = None
    is_holdout: bool = False
    """Whether they are those that the `draw` holds out, and not the others."""

    def meeting(self, *conditions: str) -> "Population":
        return replace(self, conditions=(*self.conditions, *conditions))

    def is_repeated(self, summary: TableSummary) -> bool:
        return bool(self.frequency or (self.draw and summary.repeats))

    def clauses(self, summary: TableSummary) -> list[str]:
        """For a WITH. They end in COUNTED."""
        table, draw, clauses = summary.table, self.draw, []
        rows, condition = CHOSEN_ROWS, " AND ".join(self.conditions or ["1 = 1"])
        if draw is None:
            times = f", {self.frequency} AS times" if self.frequency else ""
            return [f"{COUNTED} AS (SELECT *{times} FROM {rows} WHERE {condition})"]
        number = draw.number(table.hash)
        if not self.is_repeated(summary):
            side = f"{number} {'<' if self.is_holdout else '>='} {int(draw.fraction * HASHES)}"
            return [f"{COUNTED} AS (SELECT * FROM {rows} WHERE {condition} AND {side})"]
        copies = " * ".join(filter(None, ["copies" * summary.repeats, self.frequency]))
        rows = table.distinct_rows if summary.repeats else rows
        held = case([("held < 0", 0), ("held > copies", "copies")], "held")
        times = held if self.is_holdout else f"copies - {held}"
        clauses += [
            f"dtree_drawn AS (SELECT {', '.join(table.cells)}, {copies} AS copies, "
            f"{number} AS draw FROM {rows} WHERE {condition})",
            f"dtree_held AS (SELECT *, {draw.of_copies} AS held FROM dtree_drawn)",
            f"dtree_times AS (SELECT *, {table.engine.as_double(times)} AS times FROM dtree_held)",
        ]
        return [*clauses, f"{COUNTED} AS (SELECT * FROM dtree_times WHERE times > 0)"]


# The nodes that a database has been asked about, and what it is asked there.


# A deviation is worked out from sums about a centre, and loses digits if it is far smaller than
# the distance to that.
LEAST_DEVIATION = 1e-3


class CountedNode:
    """A node, wherever it stands in a tree, with all that has been counted there."""

    def __init__(self, parent: "CountedNode | None" = None, branch: Branch | None = None) -> None:
        self.parent = parent
        self.route: tuple[Branch, ...] = (*parent.route, branch) if parent and branch else ()
        self.stats: Array | None = None
        """Without class weights."""
        self.guess: tuple[float, float] | None = None
        """Of a regression's mean and deviation here."""
        self.counts: dict[object, Counts] = {}
        self.children: dict[Branch, CountedNode] = {}

    def child(self, branch: Branch) -> "CountedNode":
        return self.children.get(branch) or self.children.setdefault(
            branch, CountedNode(self, branch)
        )

    def below(self, route: Sequence[Branch]) -> "CountedNode":
        place = self
        for branch in route:
            place = place.child(branch)
        return place

    @lazy
    def smaller_siblings(self) -> list["CountedNode"]:
        """The other branches that have rows, if this is the largest and all rows are whole."""
        if self.parent is None:
            return []
        split = self.route[-1].split
        places = [self.parent.child(Branch(split, branch)) for branch in range(split.branches)]
        rows = [math.inf if own.stats is None else own.stats.item(ROWS) for own in places]
        is_whole = all(branch.split.missing_branch is not None for branch in self.route)
        if not is_whole or max(rows) == math.inf or places[rows.index(max(rows))] is not self:
            return []
        return [own for own, size in zip(places, rows, strict=True) if size and own is not self]

    @property
    def centre(self) -> tuple[float, float]:
        """The nearest guess, for the sums to be taken about."""
        place: CountedNode | None = self
        while place and place.guess is None:
            place = place.parent
        mean, deviation = place.guess if place and place.guess else (0.0, 1.0)
        return mean, deviation or 1.0

    def settle(self, stats: Array, centre: float | None = None) -> None:
        """Take these statistics, unless they are a regression's about too distant a `centre`."""
        if centre is not None and stats[ROWS]:
            self.guess = stats.item(MEAN), stats.item(DEVIATION)
            if 0 < stats[DEVIATION] < LEAST_DEVIATION * abs(stats[MEAN] - centre):
                return
        self.stats = stats


class Counts(NamedTuple):
    """A key's different values at a node, in order and with NaN last, and their statistics."""

    values: Array
    stats: Array


class CountRequest(NamedTuple):
    """To count a node's rows by a key."""

    place: CountedNode
    key: Key
    column: SqlColumn | None = None
    """The one whose cells the key gives, if those are looked up."""
    window: Window | None = None

    @property
    def name(self) -> object:
        return self.key, self.window


# The SQL that tells at which of some nodes a row is.


class Routing:
    """Gives each row a *place*: the number of its node, or a later one if it is shared out.

    A row is shared out from a split at which it has no branch. It then counts, with some share, at
    each of the nodes below. The nodes are of one tree, and none is above another.
    """

    def __init__(
        self, columns: SqlColumns, routes: Sequence[Sequence[Branch]], wanted: Sequence[str] = ()
    ) -> None:
        """A row that is at a node whole has no place if it fails that node's `wanted` condition."""
        self._numbers = [case([(own, node)]) for node, own in enumerate(wanted)] or [
            *map(str, range(len(routes)))
        ]
        self.columns, self.routes = columns, routes
        self.shared: list[list[int]] = []
        """The nodes of each later place."""
        first, whole = routes[0], 0
        while all(own[whole : whole + 1] == first[whole : whole + 1] != () for own in routes):
            if self.columns.shares_out(first[whole].split):
                break
            whole += 1
        self.condition = self._reaches(first[:whole]) or ALWAYS
        """What all the nodes' rows have in common, which a database may have an index for."""
        self.place = self._place([*range(len(routes))], whole, NESTED_DEPTH)

    def _reaches(self, route: Sequence[Branch]) -> str:
        return self.columns.all_of(region_along(route))

    def _place(self, nodes: list[int], depth: int, nesting: int) -> str:
        """For the rows that have come whole to the nodes' common ancestor at this depth."""
        rest = [self.routes[node][depth:] for node in nodes]
        if not rest[0]:
            return self._numbers[nodes[0]]
        if len(nodes) == 1 or not nesting:
            whens = [
                (self._reaches(own), self._numbers[node])
                for own, node in zip(rest, nodes, strict=True)
            ]
            splits = {split for own in rest for split, _ in own}
        else:
            below = defaultdict(list)
            for own, node in zip(rest, nodes, strict=True):
                below[own[0]].append(node)
            whens = [
                (self._reaches([branch]), self._place(own, depth + 1, nesting - 1))
                for branch, own in below.items()
            ]
            splits = {split := rest[0][0].split}
            if len(below) == split.branches and not self.columns.shares_out(split):
                return case(whens[:-1], whens[-1][1])
        if not any(map(self.columns.shares_out, splits)):
            return case(whens)
        self.shared.append(nodes)
        return case(whens, len(self.routes) + len(self.shared) - 1)

    @property
    def links(self) -> list[tuple[int, int]]:
        """Each place with each of its nodes."""
        later = enumerate(self.shared, len(self.routes))
        own = [(node, node) for node in range(len(self.routes))]
        return own + [(place, node) for place, nodes in later for node in nodes]

    @property
    def share(self) -> str:
        """How much of a row with some `place` is at a `node`."""
        fields, whens = self.columns.fields, []
        for node in sorted({node for nodes in self.shared for node in nodes}):
            regions = region_along(self.routes[node]).items()
            factors = [self.columns.share(fields[column], own) for column, own in regions]
            whens.append((node, chained(" * ", factors)))
        return case([("place = node", "1e0")], case(whens, of="node"))


# The one query behind every statistic: rows by node, by some key and by the target.


@dataclass(frozen=True, eq=False)
class Outcome:
    """The target in SQL: a key and each value's class or, for regression, the number."""

    target: Target
    sql: str
    classes_of: Callable[["pd.Series[Any]"], Array] | None = None


class CountedRows:
    """The rows of one population, with their target."""

    def __init__(
        self, summary: TableSummary, columns: SqlColumns, population: Population, outcome: Outcome
    ) -> None:
        self.summary, self.columns, self.population = summary, columns, population
        self.outcome, self.is_regression = outcome, outcome.classes_of is None

    @property
    def amounts(self) -> tuple[str | None, str | None]:
        """How many rows a row of COUNTED stands for, and its own weight, unless those are 1."""
        return "times" if self.population.is_repeated(
            self.summary
        ) else None, self.population.weight

    def run(self, sql: str, *clauses: str) -> pd.DataFrame:
        """A query of COUNTED."""
        return self.summary.table.run(sql, *self.population.clauses(self.summary), *clauses)

    def scan(self, asks: Sequence[CountRequest]) -> list[Counts]:
        """Each row is joined to its node's asks, which are the *tasks*, and grouped by those."""
        stack, table = Stack([ask.key for ask in asks]), self.summary.table
        node = {place: at for at, place in enumerate(dict.fromkeys(ask.place for ask in asks))}
        has_windows, join = asks[0].window is not None, table.engine.join
        wanted = _in_some_window(asks) if has_windows and table.engine.sifts else ()
        routing = Routing(self.columns, [place.route for place in node], wanted)
        names = "task, task_node, slot" + ", centre, unit" * self.is_regression
        tasks = [
            (task, node[ask.place], stack.slot[ask.key])
            + (ask.place.centre if self.is_regression else ())
            + (ask.window or ())
            for task, ask in enumerate(asks)
        ]
        clauses = [
            table.values_clause(
                "dtree_tasks", names + ", low, high, step, scale" * has_windows, tasks
            ),
            f"dtree_placed AS (SELECT *, {routing.place} AS place FROM {COUNTED} "
            f"WHERE {routing.condition})",
        ]
        (times, weight), rows, at = self.amounts, "dtree_placed", "place"
        if routing.shared:
            clauses += [
                table.values_clause("dtree_links", "link, node", routing.links),
                f"dtree_linked AS (SELECT *, {table.engine.as_double(routing.share)} AS share "
                f"FROM dtree_placed {join} dtree_links ON link = place)",
            ]
            rows, at = "(SELECT * FROM dtree_linked WHERE share > 0) AS dtree_shared", "node"
            times = product(times, "share")
        added = {"y": self.outcome.sql, "amount": times, "own_weight": weight}
        selected = ", ".join(f"{sql} AS {name}" for name, sql in added.items() if sql)
        clauses.append(
            f"dtree_stacked AS (SELECT dtree_tasks.*, {stack.selected}, {selected} "
            f"FROM {rows} {join} dtree_tasks ON task_node = {at})"
        )
        source = "dtree_stacked"
        if has_windows:
            kept = ", ".join([*names.split(", "), *(name for name, sql in added.items() if sql)])
            fine = f"SELECT {kept}, {EDGE_IN_WINDOW} AS number FROM {source} WHERE {IN_WINDOW}"
            source = f"({fine}) AS dtree_fine"
        keys = ", ".join(["task", *stack.names, *["y"] * (not self.is_regression)])
        figures = self._figures(times and "amount", weight and "own_weight")
        named = ", ".join(f"{sql} AS f{at}" for at, sql in enumerate(figures))
        sql = f"SELECT {keys}, {named} FROM {source} GROUP BY {keys}"
        if any(ask.window == EVERY_VALUE for ask in asks):
            sql = first_values(sql, stack.names, MOST_NUMBERS + 2)
        return self._answers(asks, stack, self.run(sql, *clauses), len(figures))

    def _figures(self, times: str | None, weight: str | None) -> list[str]:
        """Rows and weight and, for regression, two moments and the range."""
        weight = product(times, weight)
        figures = [total(times), total(weight)]
        if not self.is_regression:
            return figures[: 1 + (weight != times)]
        z = "((y - centre) / unit)"
        moments = total(product(weight, z)), total(product(weight, z, z))
        return [*figures, *moments, "MIN(y)", "MAX(y)"]

    def _answers(
        self, asks: Sequence[CountRequest], stack: Stack, groups: pd.DataFrame, figures: int
    ) -> list[Counts]:
        task, values = floats(groups[0]).astype(np.intp), np.empty(len(groups))
        readers = {(ask.key, ask.column): at for at, ask in enumerate(asks)}
        reader = np.array([readers[ask.key, ask.column] for ask in asks])[task]
        for (key, column), at in readers.items():
            cells = groups[1 + stack.place(key)].iloc[own := where(reader == at)]
            values[own] = column.values_of(cells) if column else floats(cells) + 0.0
        if asks[0].window is not None:  # a window ends at an edge of its own
            highs = [a.window.high if a.window and a.window.step else np.inf for a in asks]
            values = np.minimum(values, np.array(highs)[task])

        order = np.lexsort((values, task))
        task, values, first = task[order], values[order], 1 + len(stack.names)
        is_same = (values[1:] == values[:-1]) | np.isnan(values[:-1])
        is_new = np.append(True, (task[1:] != task[:-1]) | ~is_same)[: len(task)]
        bins, count = is_new.cumsum() - 1, int(is_new.sum())
        sums = [
            floats(groups[first + (not self.is_regression) + at])[order] for at in range(figures)
        ]
        if self.outcome.classes_of is None:
            centres = np.array([ask.place.centre for ask in asks])[task[is_new]]
            stats = _regression_stats(sums, bins, centres)
        else:
            y = self.outcome.classes_of(groups[first])[order]
            stats = self.outcome.target.stats(y, sums[0], sums[-1], bins, count)
        edges = task[is_new].searchsorted(np.arange(1, len(asks)))
        return [*map(Counts, np.split(values[is_new], edges), np.split(stats, edges))]


def _in_some_window(asks: Sequence[CountRequest]) -> list[str]:
    """For each node. Few of its rows are, and the others need not be joined to its windows."""
    tests = defaultdict(list)
    for place, (value, _), _, window in asks:
        assert window is not None
        low, high = map(float_literal, window[:2])
        tests[place].append(f"{value} BETWEEN {low} AND {high}" if window.step else ALWAYS)
    return [chained(" OR ", own) for own in tests.values()]


def product(*factors: str | None) -> str | None:
    return " * ".join(filter(None, factors)) or None


def total(amount: str | None) -> str:
    return f"SUM({amount})" if amount else "COUNT(*)"


def _regression_stats(sums: Sequence[Array], bins: Array, centres: Array) -> Array:
    if not len(bins):
        return np.zeros((0, 4))
    starts, (centre, unit) = run_starts(bins), centres.T
    rows, weight, first, second = (np.add.reduceat(own, starts) for own in sums[:4])
    low, high = np.minimum.reduceat(sums[4], starts), np.maximum.reduceat(sums[5], starts)
    shift, extent = ratio(first, weight), high / 2 - low / 2
    # Sums that overflow give the least deviation, and the node is then counted about its own mean.
    with np.errstate(over="ignore", invalid="ignore"):
        variance = np.nan_to_num(ratio(second, weight) - shift * shift, posinf=0)
        deviation = np.sqrt(np.maximum(variance, 0)) * unit
        mean = np.clip(centre + shift * unit, low, high)
    return np.column_stack((rows, weight, mean, np.clip(deviation, extent * 1e-12, extent)))


# Counting a population's rows, and asking the database nothing twice.


KEPT_BYTES, ANSWER_BYTES = 400_000_000, 600
ALL_ROWS = Key("0")


class CountCache(CountedRows):
    """What it has counted it keeps, in the places below its `root`."""

    def __init__(
        self, summary: TableSummary, columns: SqlColumns, population: Population, outcome: Outcome
    ) -> None:
        super().__init__(summary, columns, population, outcome)
        self.root, target = CountedNode(), outcome.target
        self.nothing = np.zeros(target.width)
        self._sums: dict[bytes, pd.DataFrame] = {}
        self._asking, self._kept, self._bytes = threading.Lock(), set[CountedNode](), 0

    def stats(self, places: Sequence[CountedNode]) -> Array:
        """(nodes, statistics)."""
        for is_last in (False, True):
            unknown = [place for place in dict.fromkeys(places) if place.stats is None]
            centres = [place.centre[0] for place in unknown]
            counted = (
                self.scan([CountRequest(place, ALL_ROWS) for place in unknown]) if unknown else []
            )
            for place, centre, (_, own) in zip(unknown, centres, counted, strict=True):
                stats = own[0] if len(own) else self.nothing
                place.settle(stats, centre if self.is_regression else None)
                place.stats = stats if is_last else place.stats
        return np.array([place.stats for place in places]).reshape(len(places), len(self.nothing))

    def counts(self, asks: Sequence[CountRequest]) -> list[Counts]:
        """Whatever is not known takes one scan. Either all have a window, or none has."""
        found = [ask.place.counts.get(ask.name) for ask in asks]
        if None not in found:
            return [own for own in found if own is not None]
        with self._turn():
            found = [ask.place.counts.get(ask.name) for ask in asks]
            unknown = [*dict.fromkeys(a for a, own in zip(asks, found, strict=True) if own is None)]
            new = self._answered(unknown)
            for ask, counts in new.items():
                if ask.window is None:
                    self.check(counts.stats, self.stats([ask.place])[0])
            for ask, counts in new.items():
                self.keep(ask.place, ask.name, counts)
        return [new[ask] if own is None else own for ask, own in zip(asks, found, strict=True)]

    def _answered(self, asks: Sequence[CountRequest]) -> dict[CountRequest, Counts]:
        """A split's largest branch is not counted if it is its parent less its other branches."""
        wanted, found = set(asks), dict[CountRequest, Counts]()
        subtracted: dict[CountRequest, tuple[Counts, list[CountRequest]]] = {}
        for ask in asks if self._is_subtracted else ():
            whole = ask.place.parent and not ask.window and ask.place.parent.counts.get(ask.name)
            others = (
                [ask._replace(place=own) for own in ask.place.smaller_siblings] if whole else []
            )
            known = {one: counts for one in others if (counts := one.place.counts.get(ask.name))}
            if whole and others and all(one in wanted or one in known for one in others):
                subtracted[ask] = whole, others
                found |= known
        counted = [ask for ask in asks if ask not in subtracted]
        found |= zip(counted, self.scan(counted) if counted else [], strict=True)
        for ask, (whole, others) in subtracted.items():
            found[ask] = self._less(whole, [found[one] for one in others])
        return {ask: found[ask] for ask in asks}

    @property
    def _is_subtracted(self) -> bool:
        """Only whole counts are subtracted, since those leave no rounding error."""
        return not (self.is_regression or self.population.weight)

    def _less(self, whole: Counts, parts: Sequence[Counts]) -> Counts:
        stats = whole.stats.copy()
        for values, own in parts:
            places = whole.values.searchsorted(values).clip(max=len(stats) - 1)
            stats[places] -= own
            if (stats < 0).any() or not np.array_equal(whole.values[places], values, True):
                raise self.summary.table.changed()
        return Counts(whole.values[stats[:, ROWS] > 0], stats[stats[:, ROWS] > 0])

    def sums(self, sql: str, *clauses: str) -> pd.DataFrame:
        """Any other query of COUNTED, with a small result."""
        name = hashlib.sha256("".join([sql, *clauses]).encode(errors="replace")).digest()
        if name not in self._sums:
            self._sums[name] = self.run(sql, *clauses)
        return self._sums[name]

    def check(self, parts: Array, whole: Array) -> None:
        if abs(parts[:, ROWS].sum() - whole[ROWS]) > 1e-10 * whole[ROWS] + 1e-9:
            raise self.summary.table.changed()

    def keep(self, place: CountedNode, name: object, counts: Counts) -> None:
        if self._bytes > KEPT_BYTES:
            kept, self._kept, self._bytes = self._kept, set(), 0
            for own in [*kept]:
                own.counts = {}
        if name not in place.counts:
            self._kept.add(place)
            self._bytes += counts.values.nbytes + counts.stats.nbytes + ANSWER_BYTES
        place.counts[name] = counts

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Another thread may be asking the very same."""
        wait_for(self._asking)
        try:
            yield
        finally:
            self._asking.release()
