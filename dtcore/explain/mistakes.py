"""What the usual mistakes give for an impurity or a gain, so that a wrong answer can be traced."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtcore.algorithm.criteria import ENTROPY, GINI, MISCLASSIFICATION, RATIO, Criterion
from dtcore.training.candidate import Candidate
from dtcore.tree.target import ROWS, Target
from dtcore.util.arrays import Array

LOGARITHMS = {
    "natural logarithms": math.log(2),
    "logarithms to base 10": math.log10(2),
}
"""What each makes of one bit."""
IN_BITS = "Entropy is in bits: log₂ x = ln x / ln 2."


class Mistake(NamedTuple):
    result: float
    words: str


def of_impurity(target: Target, criterion: Criterion, stats: Array) -> Iterator[Mistake]:
    name, right = criterion.impurity_name, float(criterion.impurity(stats))
    if criterion.for_regression:
        weight = float(target.weight(stats))
        if weight > 1:
            yield Mistake(
                right * weight / (weight - 1), "You divided by n − 1. A tree divides by n."
            )
        yield Mistake(
            right * weight, "That is the sum of squares. Divide it by the number of rows."
        )
        yield Mistake(
            math.sqrt(right), "That is the standard deviation. The variance is its square."
        )
        return
    if name == ENTROPY.impurity_name:
        for logarithms, bit in LOGARITHMS.items():
            yield Mistake(right * bit, f"You used {logarithms}. {IN_BITS}")
        yield Mistake(-right, "The sign is wrong. Entropy is −Σ p·log₂ p, which is never negative.")
    elif name == GINI.impurity_name:
        yield Mistake(1 - right, "That is Σ p². The gini is 1 minus that.")
    else:
        yield Mistake(1 - right, "That is the largest share. The error is 1 minus that.")
    for other in (GINI, ENTROPY, MISCLASSIFICATION):
        if other.impurity_name != name:
            said = f"That is the {other.impurity_name}, and the {name} is asked for."
            yield Mistake(float(other.impurity(stats)), said)


def of_gain(target: Target, criterion: Criterion, candidate: Candidate) -> Iterator[Mistake]:
    name, gain = criterion.impurity_name, criterion.drop
    right, branches = candidate.figures[gain.key], candidate.branches
    before, after = float(criterion.impurity(target.merge(branches))), candidate.figures[name]
    each = criterion.impurity(branches[branches[:, ROWS] > 0])
    weigh = f"Weight each branch's {name} by its share of the rows."
    subtract = f"The {gain.name} is the node's {name} minus that."
    plain = [
        Mistake(after, f"That is the {name} after the split. {subtract}"),
        Mistake(before - float(np.mean(each)), f"The branches are not weighted. {weigh}"),
        Mistake(before - float(each.sum()), f"The branches are added, but not weighted. {weigh}"),
        Mistake(float(np.mean(each)), f"That is the branches' plain average. {weigh} {subtract}"),
        Mistake(
            -right, f"You subtracted the wrong way round. It is the node's {name} that comes first."
        ),
    ]
    if candidate.shared_out[ROWS]:
        said = "That is the gain among the known rows. Multiply it by their share of all rows."
        plain.append(Mistake(before - after, said))
    yield from plain
    if name == ENTROPY.impurity_name:
        for logarithms, bit in LOGARITHMS.items():
            yield Mistake(right * bit, f"You used {logarithms}. {IN_BITS}")
            said = f"You used {logarithms} for the branches. {IN_BITS}"
            yield Mistake(before - after * bit, said)
        bit = LOGARITHMS["natural logarithms"]
        for one in plain[:2]:
            yield Mistake(one.result * bit, f"{one.words} You also used natural logarithms.")
        said = "That is the gain ratio. The information gain is not divided by the split's entropy."
        yield Mistake(candidate.figures[RATIO.key], said)
    for other in criterion.tabulated:
        if other.impurity_name != name:
            said = f"That is the {other.drop.name}, and the {gain.name} is asked for."
            yield Mistake(candidate.figures[other.drop.key], said)
    yield Mistake(before, f"That is the node's own {name}. Take off what is left after the split.")
