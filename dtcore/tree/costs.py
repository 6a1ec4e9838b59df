"""Giving a target of classes its costs, its positive class and its cut-off."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from dtcore import text
from dtcore.arrays import Array, ratio
from dtcore.errors import DtreeError
from dtcore.options import OF_CLASSES, Options, checked_number, flag
from dtcore.read.names import find, look_up
from dtcore.tree.node import Node
from dtcore.tree.target import ROWS, Classification, Target

WIDEST_RATIO = 1e9
"""Between the largest cost and the smallest. Beyond it, the smallest would be lost in rounding."""


def deciding(target: Target, options: Options, totals: Array) -> Target:
    """The target as the options would have it decide. `totals` has each class's training rows."""
    if not isinstance(target, Classification):
        if given := [name for name in options.given() if name in OF_CLASSES]:
            raise DtreeError(
                f"{flag(given[0])} needs classes. Leave it out, or give --task classification."
            )
        return target
    if options.cutoff is not None and len(target.labels) != 2:
        raise DtreeError(
            f"--cutoff needs two classes, and {target.name} has {len(target.labels):,}. "
            "Give --cost instead."
        )
    positive = int(totals[1] <= totals[0] * (1 + 1e-9)) if len(totals) == 2 else None
    if options.positive is not None:
        positive = class_named(options.positive, target)
    costs, weights = _matrix(options.cost, target), np.ones(len(totals))
    if options.class_weight:
        weights = np.where(totals, ratio(totals.sum() / np.count_nonzero(totals), totals), 1)
    if costs is not None:  # The cheapest class weighs 1, so the unit of cost changes no tree.
        weights *= costs.sum(axis=1) / costs.sum(axis=1).min()
    return replace(
        target,
        class_weights=tuple(weights.tolist()) if options.class_weight or options.cost else None,
        costs=None if costs is None else tuple(map(tuple, costs.tolist())),
        positive=positive,
        cutoff=options.cutoff,
    )


def pinned(options: Options, target: Target) -> Options:
    """A cut-off is for one class, so the options name that, whichever is the rarer later on."""
    if target.cutoff is not None and not options.positive:
        return replace(options, positive=target.names[target.positive or 0])
    return options


def for_classes(
    target: Classification, options: Options, names: Mapping[str, str]
) -> dict[str, Any]:
    """The options by which other rows decide as this target does.

    `names` has their name for each of its classes that they have.
    """
    positive = None if target.positive is None else names.get(target.names[target.positive])
    own: dict[str, Any] = {"positive": positive, "cost": options.cost}
    own["cutoff"] = target.cutoff if positive else None
    if target.costs and names != {name: name for name in target.names}:
        kept = [(at, names[name]) for at, name in enumerate(target.names) if name in names]
        pairs = permutations(kept, 2)
        own["cost"] = {(a, b): target.costs[true][other] for (true, a), (other, b) in pairs}
    return own


def redecided(old: Target, root: Node, options: Options) -> tuple[Target, Node]:
    """The target under other options, and the tree with its statistics weighted accordingly."""
    if not isinstance(old, Classification):
        return deciding(old, options, root.stats), root
    new = deciding(old, options, old.counts(root.stats))
    assert isinstance(new, Classification)
    if new.class_weights == old.class_weights:
        return new, root

    def weighted(stats: Array) -> Array:
        return np.column_stack((stats[:, ROWS], old.counts(stats) * (new.class_weights or 1.0)))

    tree = root.tree
    held = None if tree.holdout_stats is None else weighted(tree.holdout_stats)
    return new, Node.of(replace(tree, stats=weighted(tree.stats), holdout_stats=held))


def class_named(typed: str, target: Classification) -> int:
    code = target.field.code_of(typed)
    if typed in target.names or code < 0:
        return find(typed, target.names, f"class of {target.name} called")
    return code


def _matrix(typed: Sequence[str], target: Classification) -> Array | None:
    """A whole class's cost is set first, so that a single cell can overrule it."""
    if not typed:
        return None
    if len(target.labels) < 2:
        raise DtreeError(f"--cost needs two classes or more, and {target.name} has one.")
    costs = np.ones((len(target.labels),) * 2)
    for cells, cost in sorted((_cells(one, target) for one in typed), key=lambda one: len(one[0])):
        costs[cells] = cost
    np.fill_diagonal(costs, 0)
    if not (dear := costs.any(axis=1)).all():
        raise DtreeError(
            f"Missing {target.names[dear.argmin()]} must cost more than 0, or its rows would "
            "count for nothing. Give --cost a small number."
        )
    if not costs.max() <= costs[costs > 0].min() * WIDEST_RATIO < 1e100:
        raise DtreeError(f"No --cost may be over {WIDEST_RATIO:,.0f} times another.")
    return costs


def _cells(typed: str, target: Classification) -> tuple[tuple[int, ...], float]:
    """The true class, or that and the predicted one, and the cost. Names may hold : and =."""
    classes, sign, cost = typed.rpartition("=")
    if not sign or not classes.strip():
        raise DtreeError(f"Write --cost as CLASS=5 or TRUE:PREDICTED=5, not '{typed}'.")
    if look_up(classes, target.names) is None and re.search(r"=[\d.]+\s*[,; ]", classes):
        raise DtreeError(f"'{typed}' has several costs. Give --cost once for each.")
    amount = checked_number("--cost", cost.strip(), float, 0)
    colons = [match.start() for match in re.finditer(":", classes)]
    if not colons or look_up(classes, target.names) is not None:
        return (class_named(classes, target),), amount
    pairs = [(classes[:at], classes[at + 1 :]) for at in colons]
    pair = min(pairs, key=lambda pair: [look_up(name, target.names) for name in pair].count(None))
    true, predicted = (class_named(name, target) for name in pair)
    if true == predicted and amount:
        raise DtreeError(
            f"A right prediction costs nothing. Take {text.exact(amount)} off what missing "
            f"{target.names[true]} costs instead."
        )
    return (true, predicted), amount


def decision_rule(target: Target) -> str:
    """The costs and the cut-off in words, if there are any."""
    if not isinstance(target, Classification):
        return ""
    said = f"{text.listed(costs, 8)}. " if (costs := _cost_words(target)) else ""
    if target.cutoff is not None and target.positive is not None:
        name, rate = target.names[target.positive], text.exact_percent(target.cutoff)
        said += f"A leaf predicts {name} from a rate of {rate}."
    elif costs:
        said += "A leaf predicts the class of least expected cost."
    return said[:1].upper() + said[1:]


def _cost_words(target: Classification) -> list[str]:
    if target.costs is None:
        return []
    said, names, costs = [], target.names, np.array(target.costs)
    for true, row in enumerate(costs):
        wrong = {at: cost for at, cost in enumerate(row.tolist()) if at != true}
        if len(names) == 2 or (len({*wrong.values()}) == 1 and row.max() != 1):
            said.append(f"missing {names[true]} costs {text.exact(row.max())}")
        else:
            said += [
                f"taking {names[true]} for {names[at]} costs {text.exact(cost)}"
                for at, cost in wrong.items()
                if cost != 1
            ]
    return said + ["other errors cost 1"] * bool(len(names) > 2 and (costs == 1).any())
