"""Changing how the leaves decide: their costs, and the cut-off that slides along them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dtcore.analysis.metrics import ClassScore, Score, leaves_give_scores, scores_of_leaves
from dtcore.errors import DtreeError
from dtcore.exploration.history import Change
from dtcore.exploration.rounding import multiples_around
from dtcore.model import Model
from dtcore.tree.target import ROWS, Classification
from dtcore.util import text
from dtcore.util.arrays import Array


def quick_scores(model: Model) -> dict[str, Score]:
    """The scores, from the leaves' statistics wherever those are enough."""
    if leaves_give_scores(model.schema, model.root):
        return scores_of_leaves(model.schema, model.root)
    return model.scores()


def consequences(score: Score) -> dict[str, str]:
    """What a way of deciding comes to on some rows: each figure's name, and its value."""
    assert isinstance(score, ClassScore)
    key = "cost" if score.target.costs else "accuracy"
    figures = {score.name(key): score.value(key)}
    if (label := score.target.positive) is not None:
        for name, rates in (("precision", score.precision), ("recall", score.recall)):
            figures[name] = "–" if np.isnan(rates[label]) else text.percent(rates[label])
    return figures


def relabelled_leaves(before: Model, after: Model) -> int:
    return int(np.count_nonzero(_predicted(before) != _predicted(after)))


def decide(model: Model, changes: Mapping[str, Any]) -> Change:
    """Other costs, another positive class or another cut-off."""
    after = model.relabel(**changes)
    count = relabelled_leaves(model, after)
    message = f"Relabelled {text.leaves(count)}." if count else "No leaf changes its class."
    if after.schema.options.cost != model.schema.options.cost and after.dataset:
        message += " The splits were kept; g grows the tree under the new costs."
    old, new = model.schema.options, after.schema.options
    is_choice = (old.cost, old.cutoff) != (new.cost, new.cutoff) or count > 0
    return Change(after, "the change of costs", message, stays=True, is_choice=is_choice)


def slide_cutoff(model: Model, steps: int) -> Change:
    """Raise the cut-off past the rates of so many leaves, or lower it."""
    target, tree = model.schema.target, model.root.tree
    if not isinstance(target, Classification) or len(target.labels) != 2:
        raise DtreeError("A cut-off needs a target of two classes.")
    assert target.positive is not None
    name, stats = target.names[target.positive], tree.stats[tree.is_leaf]
    rates = target.rates(stats)[:, target.positive].round(9)
    has_rows = stats[:, ROWS] > 0
    rungs = np.unique(rates[has_rows])

    def below(own: Model) -> int:
        """How many of the different rates are below its cut-off."""
        is_positive = has_rows & (_predicted(own) == target.positive)
        return int(rungs.searchsorted(rates[is_positive].min(initial=2)))

    wanted = min(max(below(model) + steps, 0), len(rungs) - int(rungs[-1] == 1))
    if (wanted - below(model)) * steps <= 0:
        which = "Every" if steps < 0 else "No" if rungs[-1] < 1 else "Only a pure"
        raise DtreeError(f"{which} leaf predicts {name} already.")
    after = model.relabel(cutoff=None)
    if below(after) == wanted:
        start = "At the least expected cost" if target.costs else "With no cut-off"
    else:
        cutoff = _roundest_between(*np.concatenate(([0], rungs, [1]))[wanted : wanted + 2].tolist())
        after, start = model.relabel(cutoff=cutoff), f"From a rate of {text.exact_percent(cutoff)}"
    count = int(np.count_nonzero(_predicted(after) == target.positive))
    said = [f"{start}, {count:,} of {text.leaves(len(rates))} predict{'s' * (count == 1)} {name}."]
    for part, score in quick_scores(after).items():
        figures = ", ".join(map(" ".join, consequences(score).items()))
        said.append(f"{after.schema.part_name(part).capitalize()}: {figures}.")
    message = " ".join(said)
    return Change(after, "the move of the cut-off", message, continues=True, stays=True)


def _predicted(model: Model) -> Array:
    target, tree = model.schema.target, model.root.tree
    return target.decide(target.value(tree.bases[tree.is_leaf]))


def _roundest_between(low: float, high: float) -> float:
    middle = (low + high) / 2
    ladder = (sorted(pair, key=lambda x: abs(x - middle)) for pair in multiples_around(middle, 1))
    return next((x for pair in ladder for x in pair if low < x < high), high)
