"""How a node's training rows differ from all the others: in the target, and column by column.

A column's *gap* is the largest difference between the two sides' shares of rows that meet one
condition: being in a category, being on one side of a threshold, or being missing. For numbers
with none missing, that is the Kolmogorov–Smirnov statistic.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore import progress, text
from dtcore.analysis.segments import weighted_medians
from dtcore.arrays import TOLERANCE, Array, first_best, ratio, shares
from dtcore.fit.memory import MemoryDataset
from dtcore.table.identifiers import identifier
from dtcore.table.prepare import IGNORED, NOT_CHOSEN
from dtcore.table.sampling import sample
from dtcore.tree.field import Field, is_missing
from dtcore.tree.node import Node
from dtcore.tree.target import Classification
from dtcore.tree.tree import Path

SAMPLE_ROWS = 20_000
"""The most that are taken from each side."""
BINS, TAIL = 120, 0.01


class Difference(NamedTuple):
    """One column, at the node against everywhere else."""

    column: int
    gap: float
    phrase: str
    in_rule: bool
    """Whether a split above the node is on this column, so that it is bound to differ."""


class Spread(NamedTuple):
    """A regression's target. Each array has the node's figures, and then the others'."""

    low: float
    high: float
    shares: Array
    """In equal bins from `low` to `high`. The outer bins take the tails too."""
    medians: Array


@dataclass(frozen=True, eq=False)
class Profile:
    """A node's rows against everyone else's."""

    differences: list[Difference]
    """The widest gap first. There are none if either side has no rows."""
    spread: Spread | None
    is_sampled: bool


class _Sides(NamedTuple):
    """The rows that are compared. One that is shared out between branches is on both sides."""

    rows: Array
    side: Array
    """0 at the node, and 1 elsewhere."""
    weight: Array

    def shares(self, bins: Array, count: int) -> Array:
        """Each side's share in each bin, as (2, count)."""
        return shares(np.bincount(self.side * count + bins, self.weight, 2 * count).reshape(2, -1))

    def medians(self, values: Array) -> Array:
        known = np.isfinite(values)
        return weighted_medians(values[known], self.weight[known], self.side[known], 2)


def class_shares(target: Classification, root: Node, node: Node) -> Array:
    """At the node and elsewhere, as (2, classes). This needs no rows."""
    own, whole = target.counts(node.stats), target.counts(root.stats)
    return shares(np.array([own, np.where(whole - own > whole * TOLERANCE, whole - own, 0)]))


def profile(dataset: MemoryDataset, root: Node, path: Path) -> Profile:
    route = root.route(path)
    here, share = dataset.entries(route), np.zeros(dataset.table.rows)
    share[here.rows] = here.shares
    both = np.sort(here.rows), dataset.train[share[dataset.train] < 1]
    drawn = [sample(rows, SAMPLE_ROWS) for rows in both]
    rows, side = np.concatenate(drawn), np.arange(2).repeat([*map(len, drawn)])
    weight = np.where(side, 1 - share[rows], share[rows])
    if (own := dataset.weights_of(rows)) is not None:
        weight *= own
    sides, ruled, found = _Sides(rows, side, weight), {split.column for split, _ in route}, []
    columns = sorted(ruled | _described(dataset)) if all(map(len, drawn)) else []
    for done, column in enumerate(columns):
        progress.report("Profiling", done / len(columns))
        field, values = dataset.fields[column], dataset.table.values[column][rows]
        compared = _by_category if field.kind == "category" else _by_threshold
        gap, phrase = compared(field, values, sides)
        found.append(Difference(column, gap, phrase, column in ruled))
    found.sort(key=lambda one: -round(one.gap, 12))
    spread = _spread(dataset.y[rows], sides) if dataset.regression else None
    return Profile(found, spread, len(rows) < sum(map(len, both)))


def _described(dataset: MemoryDataset) -> set[int]:
    """The features, and the columns that the user left out, which may still describe a segment."""
    aside = (at for at, why in dataset.left_out.items() if why in (IGNORED, NOT_CHOSEN))
    columns, once = dataset.table.columns, dataset.table.without_repeats(dataset.train)
    return {*dataset.features} | {
        at for at in aside if not (columns[at].problem or identifier(columns[at], once))
    }


def _widest(held: Array) -> tuple[int, float]:
    """The condition with the largest gap. Of equals, it is one that is commoner at the node."""
    more = held[0] - held[1]
    at = int(first_best(np.concatenate((more, -more)))) % len(more)
    return at, abs(float(more[at]))


def _against(condition: str, held: Array) -> str:
    here, elsewhere = (text.percent(share, 0) for share in held.tolist())
    return f"{condition} {here} against {elsewhere}"


def _by_category(field: Field, codes: Array, sides: _Sides) -> tuple[float, str]:
    if field.ordered:
        return _by_threshold(field, codes, sides)
    count = len(field.categories)
    held = sides.shares(np.where(codes < 0, count, codes), count + 1)
    at, gap = _widest(held)
    name = field.categories[at] if at < count else "missing"
    return gap, _against(f"{name}:" if name[-1:].isdigit() else name, held[:, at])


def _by_threshold(field: Field, values: Array, sides: _Sides) -> tuple[float, str]:
    known = ~is_missing(values)
    levels = np.unique(values[known])
    count = len(levels)
    held = sides.shares(np.where(known, levels.searchsorted(values), count), count + 1)
    missing, up_to = held[:, count], held[:, :count].cumsum(axis=1)
    above = up_to[:, -1:] - up_to
    at, gap = _widest(np.column_stack((missing, up_to, above)))
    said = []
    if not at or abs(missing[0] - missing[1]) >= gap / 2:
        said.append(_against("missing", missing))
    medians = _medians(field, values, sides) if count > 2 else []
    if len({*medians}) == 2:
        said.append("median {} against {}".format(*medians))
    elif not said:
        is_above, level = divmod(at - 1, count)
        condition = f"{'>' if is_above else '≤'} {field.show(levels[level])}:"
        if count == 2 and not level:  # either side is a single value
            condition = f"= {field.show(levels[is_above])}:"
        said.append(_against(condition, (above if is_above else up_to)[:, level]))
    return gap, ", ".join(said)


def _medians(field: Field, values: Array, sides: _Sides) -> list[str]:
    """Both sides', in words, if both have one."""
    if field.kind == "category" or np.isnan(medians := sides.medians(values)).any():
        return []
    here, elsewhere = medians.tolist()
    if field.kind == "number":
        return [text.measure(one, abs(here - elsewhere)) for one in (here, elsewhere)]
    are_days_apart = abs(here - elsewhere) >= 2 * text.DAY
    return [text.moment(one)[: 10 if are_days_apart else None] for one in (here, elsewhere)]


def _spread(y: Array, sides: _Sides) -> Spread:
    parts = (y[sides.side == side] for side in range(2))
    ends = [np.quantile(own, (TAIL, 1 - TAIL), method="nearest") for own in parts if len(own)]
    low, high = float(np.min(ends)), float(np.max(ends))
    place = ratio(y.clip(low, high) / 2 - low / 2, high / 2 - low / 2)
    bins = np.minimum(place * BINS, BINS - 1).astype(np.intp)
    return Spread(low, high, sides.shares(bins, BINS), sides.medians(y))
