"""The one query behind every statistic: it counts rows by node, by some key and by the target.

A *task* is to count one node's rows by one key, such as a column. One pass over the table does any
number of tasks. A CASE sends each row down the tree, the row is joined to the tasks of the node
that it reaches, and the joined rows are grouped by task, key and class.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from dtcore.arrays import Array, ratio, run_starts
from dtcore.database.columns import SqlColumn, SqlColumns
from dtcore.database.counted_rows import COUNTED, CountedRows, sql_product, sql_sum
from dtcore.database.grid import EDGE_IN_WINDOW, EVERY_VALUE, IN_WINDOW, Window
from dtcore.database.summary import MOST_NUMBERS
from dtcore.database.table import Key, KeyStack, floats, with_limited_values
from dtcore.lazy import lazy
from dtcore.tree import ALWAYS, NESTED_DEPTH, Branch, case, chained, rule_along


class Grouping(NamedTuple):
    """What a node's rows are counted by."""

    key: Key
    column: SqlColumn | None = None
    """The column whose cells the key gives, if those have to be looked up."""
    window: Window | None = None
    """With a window, only the values inside it are counted, in the window's bins."""


class Counts(NamedTuple):
    """A key's different values at a node, in order and with NaN last, and their statistics."""

    values: Array
    stats: Array
    is_on_grid: bool = False
    """Whether the values are the upper edges of bins, and not a column's own."""


class Centre(NamedTuple):
    """A guess at a regression's mean and deviation at a node.

    The database sums (y − mean) / deviation, which neither overflows nor cancels digits.
    """

    mean: float
    deviation: float


@dataclass(frozen=True, eq=False)
class Scan:
    """One pass over some rows, to count them at some nodes."""

    rows: CountedRows
    routes: Sequence[Sequence[Branch]]
    """The way to each node. The nodes are of one tree, and none is above another."""
    centres: Sequence[Centre]
    """One for each node, which only a regression uses."""
    tasks: Sequence[tuple[int, Grouping]]
    """Each task is a node's index and a grouping. Either all have a window, or none has."""

    def run(self) -> list[Counts]:
        """Ask the database, and give the counts of each task."""
        routing = _Routing(self.rows.columns, self.routes, self._window_tests())
        measures = self._measures(routing)
        clauses = self._stacking_clauses(routing, measures)
        groups = self.rows.run(self._grouping_query(measures), *clauses)
        return self._counts(groups)

    @lazy
    def _groupings(self) -> list[Grouping]:
        return [grouping for _, grouping in self.tasks]

    @lazy
    def _stack(self) -> KeyStack:
        return KeyStack([grouping.key for grouping in self._groupings])

    @property
    def _has_windows(self) -> bool:
        return self._groupings[0].window is not None

    # Writing the query

    def _stacking_clauses(self, routing: "_Routing", measures: Mapping[str, str]) -> list[str]:
        """The clauses of a WITH from COUNTED to `dtree_stacked`.

        `dtree_stacked` has a row for each pair of a row and a task at its node, with the task's
        columns, the value of its key, and the measures.
        """
        table = self.rows.table
        join = table.engine.join
        clauses = [
            self._tasks_clause(),
            f"dtree_routed AS (SELECT *, {routing.destination} AS destination FROM {COUNTED} "
            f"WHERE {routing.common_condition})",
        ]
        if routing.shared:  # a row is repeated for each node of its destination, with its share
            clauses += [
                table.values_clause("dtree_links", "link, node", routing.links()),
                f"dtree_linked AS (SELECT *, {table.engine.as_double(routing.share())} AS share "
                f"FROM dtree_routed {join} dtree_links ON link = destination)",
            ]
            shared = "(SELECT * FROM dtree_linked WHERE share > 0) AS dtree_shared"
            joined = f"{shared} {join} dtree_tasks ON task_node = node"
        else:
            joined = f"dtree_routed {join} dtree_tasks ON task_node = destination"
        named_measures = ", ".join(f"{sql} AS {name}" for name, sql in measures.items())
        selected = f"dtree_tasks.*, {self._stack.selected}, {named_measures}"
        return [*clauses, f"dtree_stacked AS (SELECT {selected} FROM {joined})"]

    def _measures(self, routing: "_Routing") -> dict[str, str]:
        """What is read from each row, as SQL by name. A measure that is always 1 is left out.

        `y` is the target, `amount` is how many rows the row counts as, and `row_weight` is its
        weight.
        """
        rows = self.rows
        measures = {
            "y": rows.y.sql,
            "amount": sql_product(rows.times, "share") if routing.shared else rows.times,
            "row_weight": rows.weight,
        }
        return {name: sql for name, sql in measures.items() if sql}

    def _grouping_query(self, measures: Collection[str]) -> str:
        """The query that groups `dtree_stacked`. Its columns are task, keys, any class, `_sums`."""
        source = "dtree_stacked"
        if self._has_windows:
            kept = ", ".join([*self._task_columns, *measures])
            fine = f"SELECT {kept}, {EDGE_IN_WINDOW} AS number FROM {source} WHERE {IN_WINDOW}"
            source = f"({fine}) AS dtree_fine"
        keys = ", ".join(["task", *self._stack.names])
        if not self.rows.is_regression:
            keys += ", y"
        sums = ", ".join(f"{sql} AS f{index}" for index, sql in enumerate(self._sums(measures)))
        query = f"SELECT {keys}, {sums} FROM {source} GROUP BY {keys}"
        if any(grouping.window == EVERY_VALUE for grouping in self._groupings):
            # The 2 leave room for NULL, and for one value that shows an excess.
            return with_limited_values(query, self._stack.names, MOST_NUMBERS + 2)
        return query

    def _window_tests(self) -> list[str] | None:
        """For each node, the condition that a row is inside one of its windows, or None if unused.

        Few rows are inside, and on most engines it pays not to join the others to the tasks.
        """
        if not (self._has_windows and self.rows.table.engine.filters_before_join):
            return None
        tests: list[list[str]] = [[] for _ in self.routes]
        for node, (key, _, window) in self.tasks:
            assert window is not None
            tests[node].append(window.may_hold(key.sql))
        return [chained(" OR ", node_tests) for node_tests in tests]

    @property
    def _task_columns(self) -> list[str]:
        """The columns of the table of tasks, other than those of the windows."""
        names = ["task", "task_node", "slot"]
        return [*names, "centre", "unit"] if self.rows.is_regression else names

    def _tasks_clause(self) -> str:
        """The tasks as a small table."""
        names = self._task_columns
        if self._has_windows:
            names += Window._fields
        records = []
        for task, (node, grouping) in enumerate(self.tasks):
            record: list[float] = [task, node, self._stack.slot[grouping.key]]
            if self.rows.is_regression:
                record += self.centres[node]
            if grouping.window:
                record += grouping.window
            records.append(record)
        return self.rows.table.values_clause("dtree_tasks", ", ".join(names), records)

    def _sums(self, measures: Collection[str]) -> list[str]:
        """The aggregates for a group: rows, weight and, in a regression, Σwz, Σwz², min and max.

        z is the target standardised by the node's `Centre`. For classes, the weight is left out if
        it is the same as the rows.
        """
        amount = "amount" if "amount" in measures else None
        weight = sql_product(amount, "row_weight") if "row_weight" in measures else amount
        if not self.rows.is_regression:
            return [sql_sum(amount)] if weight == amount else [sql_sum(amount), sql_sum(weight)]
        z = "((y - centre) / unit)"
        moments = [sql_sum(sql_product(weight, z)), sql_sum(sql_product(weight, z, z))]
        return [sql_sum(amount), sql_sum(weight), *moments, "MIN(y)", "MAX(y)"]

    # Reading the query's result

    def _counts(self, groups: pd.DataFrame) -> list[Counts]:
        """Gather the query's groups into a bin for each task and value.

        A bin may have several groups: one for each class, and for each spelling of its value.
        """
        task = floats(groups[0]).astype(np.intp)
        values = self._values(groups, task)
        order = np.lexsort((values, task))
        task, values = task[order], values[order]

        starts_bin = np.ones(len(task), bool)
        is_same_value = (values[1:] == values[:-1]) | np.isnan(values[:-1])  # NaN is last
        starts_bin[1:] = (task[1:] != task[:-1]) | ~is_same_value
        task_of_bin = task[starts_bin]
        stats = self._stats(groups, order, starts_bin.cumsum() - 1, task_of_bin)

        task_starts = task_of_bin.searchsorted(np.arange(1, len(self.tasks)))
        values_by_task = np.split(values[starts_bin], task_starts)
        return [*map(Counts, values_by_task, np.split(stats, task_starts))]

    def _values(self, groups: pd.DataFrame, task: Array) -> Array:
        """Each group's value, as a float. The tasks that share a key are read together."""
        readings = [(grouping.key, grouping.column) for grouping in self._groupings]
        number_of = {reading: number for number, reading in enumerate(dict.fromkeys(readings))}
        reading_of_group = np.array([number_of[reading] for reading in readings])[task]
        values = np.empty(len(groups))
        for (key, column), number in number_of.items():
            chosen = np.flatnonzero(reading_of_group == number)
            cells = groups[1 + self._stack.place(key)].iloc[chosen]
            # Adding 0 turns −0 into 0.
            values[chosen] = column.values_of(cells) if column else floats(cells) + 0.0
        if self._has_windows:
            last_edges = [window.last_edge for _, _, window in self._groupings if window]
            values = np.minimum(values, np.array(last_edges)[task])
        return values

    def _stats(self, groups: pd.DataFrame, order: Array, bins: Array, task_of_bin: Array) -> Array:
        """Each bin's statistics. `order` sorts the groups, and `bins` then gives their bins."""
        y = self.rows.y
        results = [cells for _, cells in groups.items()][1 + len(self._stack.names) :]
        if y.classes_of is None:
            centres = np.array([self.centres[node] for node, _ in self.tasks])[task_of_bin]
            return _regression_stats([floats(cells)[order] for cells in results[:6]], bins, centres)
        classes = y.classes_of(results[0])[order]
        rows = floats(results[1])[order]
        weight = floats(results[2])[order] if self.rows.weight else rows
        return y.target.stats(classes, rows, weight, bins, len(task_of_bin))


def _regression_stats(sums: Sequence[Array], bins: Array, centres: Array) -> Array:
    """Turn the groups' `Scan._sums` into each bin's statistics. `centres` is (bins, 2)."""
    if not len(bins):
        return np.zeros((0, 4))
    starts = run_starts(bins)
    rows, weight, z_sum, z_squares = (np.add.reduceat(column, starts) for column in sums[:4])
    low = np.minimum.reduceat(sums[4], starts)
    high = np.maximum.reduceat(sums[5], starts)
    centre, unit = centres.T
    shift = ratio(z_sum, weight)
    # Sums that overflow give the least deviation, and the node is then counted about its own mean.
    with np.errstate(over="ignore", invalid="ignore"):
        variance = np.nan_to_num(ratio(z_squares, weight) - shift * shift, posinf=0)
        deviation = np.sqrt(np.maximum(variance, 0)) * unit
        mean = np.clip(centre + shift * unit, low, high)
    half_range = high / 2 - low / 2
    return np.column_stack((rows, weight, mean, np.clip(deviation, half_range * 1e-12, half_range)))


class _Routing:
    """The SQL that tells which of the scanned nodes a row reaches.

    Each row gets a *destination*: the index of its node, if the row gets there whole. A row that is
    shared out at a split counts, with some share, at each of the nodes below that split. Such a set
    of nodes is a destination too, numbered after the nodes.
    """

    def __init__(
        self,
        columns: SqlColumns,
        routes: Sequence[Sequence[Branch]],
        node_tests: Sequence[str] | None,
    ) -> None:
        """`node_tests` has a condition for each node. A whole row that fails it is dropped."""
        self._columns = columns
        self._routes = routes
        self._node_tests = node_tests
        self.shared: list[list[int]] = []
        """The nodes of each destination for shared-out rows."""
        depth = self._common_depth()
        self.common_condition = self._reaches(routes[0][:depth]) or ALWAYS
        """The condition that the rows of all the nodes meet. An index may speed it up."""
        self.destination = self._destination([*range(len(routes))], depth, NESTED_DEPTH)
        """The SQL for the destination of a row that meets the common condition."""

    def links(self) -> list[tuple[int, int]]:
        """Each destination, paired with each of its nodes."""
        links = [(node, node) for node in range(len(self._routes))]
        for destination, nodes in enumerate(self.shared, start=len(self._routes)):
            links += [(destination, node) for node in nodes]
        return links

    def share(self) -> str:
        """The SQL for a row's share at a node, given the columns `destination` and `node`."""
        whens = []
        for node in sorted({node for nodes in self.shared for node in nodes}):
            factors = self._columns.share_factors(rule_along(self._routes[node]))
            whens.append((node, chained(" * ", factors)))
        return case([("destination = node", "1e0")], case(whens, of="node"))

    def _common_depth(self) -> int:
        """How many steps all the routes have in common, before any that shares rows out."""
        depth = 0
        for steps in zip(*self._routes, strict=False):
            if any(step != steps[0] for step in steps) or self._columns.shares_out(steps[0].split):
                break
            depth += 1
        return depth

    def _destination(self, nodes: list[int], depth: int, nesting: int) -> str:
        """The SQL for the destination of a row that is whole at the nodes' ancestor at `depth`.

        CASEs nest as the splits do, at most `nesting` deep. Below that, one flat CASE tests the
        rest of each node's route.
        """
        routes_below = {node: self._routes[node][depth:] for node in nodes}
        if not routes_below[nodes[0]]:
            return self._destination_at_node(nodes[0])
        if len(nodes) == 1 or not nesting:
            whens = [
                (self._reaches(rest), self._destination_at_node(node))
                for node, rest in routes_below.items()
            ]
            splits = {step.split for rest in routes_below.values() for step in rest}
            shares_out = any(map(self._columns.shares_out, splits))
        else:
            nodes_by_branch: dict[Branch, list[int]] = defaultdict(list)
            for node, rest in routes_below.items():
                nodes_by_branch[rest[0]].append(node)
            whens = [
                (self._reaches([branch]), self._destination(below, depth + 1, nesting - 1))
                for branch, below in nodes_by_branch.items()
            ]
            split = routes_below[nodes[0]][0].split
            shares_out = self._columns.shares_out(split)
            if len(whens) == split.branches and not shares_out:  # the last branch needs no test
                return case(whens[:-1], otherwise=whens[-1][1])
        if not shares_out:
            return case(whens)
        self.shared.append(nodes)
        return case(whens, otherwise=len(self._routes) + len(self.shared) - 1)

    def _destination_at_node(self, node: int) -> str:
        """The SQL for the destination of a row that has reached a node whole."""
        return case([(self._node_tests[node], node)]) if self._node_tests else str(node)

    def _reaches(self, route: Sequence[Branch]) -> str:
        return self._columns.meets(rule_along(route))
