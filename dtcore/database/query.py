"""The one query behind every statistic: rows by node, by some key and by the target."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dtcore.database.columns import SqlColumns
from dtcore.database.grid import EDGE_IN_WINDOW, EVERY_VALUE, IN_WINDOW
from dtcore.database.places import CountRequest, Counts
from dtcore.database.population import COUNTED, Population
from dtcore.database.routing import Routing
from dtcore.engines.survey import MOST_NUMBERS, TableSummary
from dtcore.engines.table import Stack, first_values, floats
from dtcore.tree.target import Target
from dtcore.util.arrays import Array, run_starts, where
from dtcore.util.numeric import ratio
from dtcore.util.sql import ALWAYS, chained, float_literal


@dataclass(frozen=True, eq=False)
class Outcome:
    """The target in SQL: a key and each value's class or, for regression, the number."""

    target: Target
    sql: str
    classes_of: Callable[["pd.Series[Any]"], Array] | None = None


class CountedRows:
    """The rows of one population, with their target."""

    def __init__(
        self, survey: TableSummary, columns: SqlColumns, population: Population, outcome: Outcome
    ) -> None:
        self.survey, self.columns, self.population = survey, columns, population
        self.outcome, self.is_regression = outcome, outcome.classes_of is None

    @property
    def amounts(self) -> tuple[str | None, str | None]:
        """How many rows a row of COUNTED stands for, and its own weight, unless those are 1."""
        return "times" if self.population.is_repeated(self.survey) else None, self.population.weight

    def run(self, sql: str, *clauses: str) -> pd.DataFrame:
        """A query of COUNTED."""
        return self.survey.table.run(sql, *self.population.clauses(self.survey), *clauses)

    def scan(self, asks: Sequence[CountRequest]) -> list[Counts]:
        """Each row is joined to its node's asks, which are the *tasks*, and grouped by those."""
        stack, table = Stack([ask.key for ask in asks]), self.survey.table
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
