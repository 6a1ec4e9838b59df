"""A classification's *decision rule*: its class weights, costs, positive class and cut-off.

These come from the options. Class weights and costs change how rows are weighed in growing, and
costs and a cut-off change which class a leaf predicts. `Target.value` applies the rule.
To *miss* a class is to predict another class for one of its rows.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import Array, ratio
from dtcore.errors import DtreeError
from dtcore.options import OF_CLASSES, Options, checked_number, flag
from dtcore.read import find_name, look_up_name
from dtcore.tree.node import Node
from dtcore.tree.target import ROWS, Classification, Target

WIDEST_COST_RATIO = 1e9
"""The limit on the largest cost over the smallest. Beyond it, rounding loses the smallest."""


def with_decision_rule(target: Target, options: Options, totals: Array) -> Target:
    """The target with the options' decision rule. `totals` has each class's training rows."""
    if isinstance(target, Classification):
        return _with_class_rule(target, options, totals)
    for name in options.given():
        if name in OF_CLASSES:
            raise DtreeError(
                f"{flag(name)} needs classes. Leave it out, or give --task classification."
            )
    return target


def _with_class_rule(target: Classification, options: Options, totals: Array) -> Classification:
    if options.cutoff is not None and len(target.labels) != 2:
        raise DtreeError(
            f"--cutoff needs two classes, and {target.name} has {len(target.labels):,}. "
            "Give --cost instead."
        )
    positive = _positive_class(target, options, totals)
    weights = np.ones(len(totals))
    if options.class_weight:  # every class that has rows gets the same total weight
        weights = np.where(totals, ratio(totals.sum() / np.count_nonzero(totals), totals), 1)
    costs = None
    if options.cost:
        matrix = _cost_matrix(options.cost, target)
        costs = tuple(tuple(row) for row in matrix.tolist())
        # The class that is cheapest to miss weighs 1, so the unit of cost changes no tree.
        cost_of_missing = matrix.sum(axis=1)
        weights *= cost_of_missing / cost_of_missing.min()
    return replace(
        target,
        class_weights=tuple(weights.tolist()) if options.class_weight or options.cost else None,
        costs=costs,
        positive=positive,
        cutoff=options.cutoff,
    )


def _positive_class(target: Classification, options: Options, totals: Array) -> int | None:
    """The class named by `--positive`, or else the rarer of two classes (the second in a tie)."""
    if options.positive is not None:
        return class_named(options.positive, target)
    if len(totals) != 2:
        return None
    return 1 if totals[1] <= totals[0] * (1 + 1e-9) else 0


def class_named(typed: str, target: Classification) -> int:
    """The class that a user means, by its name or by any spelling that its cells could have."""
    code = target.field.code_of(typed)
    if typed in target.names or code < 0:
        return find_name(typed, target.names, f"class of {target.name} called")
    return code


# Keeping a decision rule when the rows or the options change


def with_positive_pinned(options: Options, target: Target) -> Options:
    """The options, with the positive class named in them if the target has a cut-off.

    A cut-off is meant for one class, even if the other becomes the rarer on later rows.
    """
    if target.cutoff is not None and not options.positive:
        assert target.positive is not None
        return replace(options, positive=target.names[target.positive])
    return options


def decision_options(
    target: Classification, options: Options, names: Mapping[str, str]
) -> dict[str, Any]:
    """The `positive`, `cost` and `cutoff` that carry a target's decision rule over to new data.

    `names` maps the target's class names to the new data's, for the classes that occur there.
    """
    positive = None if target.positive is None else names.get(target.names[target.positive])
    cost: Any = options.cost
    has_same_classes = names == {name: name for name in target.names}
    if target.costs and not has_same_classes:
        new_names = {code: names[name] for code, name in enumerate(target.names) if name in names}
        cost = {
            (new_names[true], new_names[predicted]): target.costs[true][predicted]
            for true, predicted in permutations(new_names, 2)
        }
    return {"positive": positive, "cost": cost, "cutoff": target.cutoff if positive else None}


def with_new_decision_rule(old: Target, root: Node, options: Options) -> tuple[Target, Node]:
    """The target under other options, and the tree with its statistics weighted accordingly."""
    if not isinstance(old, Classification):
        return with_decision_rule(old, options, root.stats), root
    new = _with_class_rule(old, options, old.counts(root.stats))
    if new.class_weights == old.class_weights:
        return new, root

    def reweighted(stats: Array) -> Array:
        return np.column_stack((stats[:, ROWS], old.counts(stats) * (new.class_weights or 1.0)))

    tree = root.tree
    holdout_stats = None if tree.holdout_stats is None else reweighted(tree.holdout_stats)
    return new, Node.of(replace(tree, stats=reweighted(tree.stats), holdout_stats=holdout_stats))


# Reading `--cost`


class _TypedCost(NamedTuple):
    """One value of `--cost`."""

    entries: tuple[int, ...]
    """An index into the cost matrix: (true class,) for a whole row, or (true, predicted)."""
    amount: float


def _cost_matrix(typed: Sequence[str], target: Classification) -> Array:
    """The cost of each (true, predicted) pair of classes. An error that is not named costs 1."""
    classes = len(target.labels)
    if classes < 2:
        raise DtreeError(f"--cost needs two classes or more, and {target.name} has one.")
    costs = np.ones((classes, classes))
    given = [_read_cost(cost, target) for cost in typed]
    # A whole class's cost is set first, so that a single entry can overrule it.
    for entries, amount in sorted(given, key=lambda cost: len(cost.entries)):
        costs[entries] = amount
    np.fill_diagonal(costs, 0)

    is_free_to_miss = ~costs.any(axis=1)
    if is_free_to_miss.any():
        raise DtreeError(
            f"Missing {target.names[is_free_to_miss.argmax()]} must cost more than 0, or its rows "
            "would count for nothing. Give --cost a small number."
        )
    largest_allowed = costs[costs > 0].min() * WIDEST_COST_RATIO
    if not costs.max() <= largest_allowed < 1e100:
        raise DtreeError(f"No --cost may be over {WIDEST_COST_RATIO:,.0f} times another.")
    return costs


def _read_cost(typed: str, target: Classification) -> _TypedCost:
    """Read `CLASS=5` or `TRUE:PREDICTED=5`. The classes' own names may hold `:` and `=`."""
    classes, equals, typed_amount = typed.rpartition("=")
    if not equals or not classes.strip():
        raise DtreeError(f"Write --cost as CLASS=5 or TRUE:PREDICTED=5, not '{typed}'.")
    is_one_class = look_up_name(classes, target.names) is not None
    if not is_one_class and re.search(r"=[\d.]+\s*[,; ]", classes):
        raise DtreeError(f"'{typed}' has several costs. Give --cost once for each.")
    amount = checked_number("--cost", typed_amount.strip(), float, 0)
    if is_one_class or ":" not in classes:
        return _TypedCost((class_named(classes, target),), amount)

    true_name, predicted_name = _split_at_colon(classes, target)
    true = class_named(true_name, target)
    predicted = class_named(predicted_name, target)
    if true == predicted and amount:
        raise DtreeError(
            f"A right prediction costs nothing. Take {text.exact(amount)} off what missing "
            f"{target.names[true]} costs instead."
        )
    return _TypedCost((true, predicted), amount)


def _split_at_colon(classes: str, target: Classification) -> tuple[str, str]:
    """Split TRUE:PREDICTED in two, at the first colon that leaves the fewest unknown names."""

    def unknown_names(pair: tuple[str, str]) -> int:
        return sum(look_up_name(name, target.names) is None for name in pair)

    colons = [place for place, character in enumerate(classes) if character == ":"]
    return min(((classes[:colon], classes[colon + 1 :]) for colon in colons), key=unknown_names)


# In words


def decision_rule(target: Target) -> str:
    """The costs and the cut-off in words. It is blank if there are neither."""
    phrases = _cost_phrases(target)
    words = f"{text.listed(phrases, 8)}. " if phrases else ""
    if target.cutoff is not None and target.positive is not None:
        rate = text.exact_percent(target.cutoff)
        words += f"A leaf predicts {target.names[target.positive]} from a rate of {rate}."
    elif phrases:
        words += "A leaf predicts the class of least expected cost."
    return words[:1].upper() + words[1:]


def _cost_phrases(target: Target) -> list[str]:
    """The costs, as `missing a costs 5` for a whole class or `taking a for b costs 2`."""
    if target.costs is None:
        return []
    names = target.names
    phrases = []
    for true, row in enumerate(target.costs):
        errors = {predicted: cost for predicted, cost in enumerate(row) if predicted != true}
        cost_the_same = len(set(errors.values())) == 1
        if len(names) == 2 or (cost_the_same and max(row) != 1):
            phrases.append(f"missing {names[true]} costs {text.exact(max(row))}")
        else:
            phrases += [
                f"taking {names[true]} for {names[predicted]} costs {text.exact(cost)}"
                for predicted, cost in errors.items()
                if cost != 1
            ]
    if len(names) > 2 and any(1 in row for row in target.costs):
        phrases.append("other errors cost 1")
    return phrases
