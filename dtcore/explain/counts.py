"""The impurity of some class counts, with no table behind them."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from dtcore.algorithm.criteria import ENTROPY, GINI, MISCLASSIFICATION, ClassCriterion
from dtcore.errors import DtreeError
from dtcore.explain.arithmetic import figure
from dtcore.explain.blocks import Formula, formula
from dtcore.util import text
from dtcore.util.arrays import Array
from dtcore.util.terms import MINUS, PLUS, Sum, Term, written

CRITERIA: tuple[ClassCriterion, ...] = GINI, ENTROPY, MISCLASSIFICATION
_COUNT = re.compile(r"(?:\d{1,15}(?:\.\d{0,20})?|\.\d{1,20})")


def typed_counts(words: Sequence[str]) -> Array:
    """Counts between spaces. They may also be written as a book does, as in [9, 5] or 9:5."""
    typed = " ".join(words)
    if grouped := re.search(r"\d+,\d{3}\b" if len(words) == 1 else r"\d+,\d+", typed):
        raise DtreeError(f"{grouped[0]} could be one count or two. Write counts as in 8 2.")
    pieces = [piece for piece in re.split(r"[\s,;:()\[\]]+", typed) if piece]
    if wrong := [piece for piece in pieces if not _COUNT.fullmatch(piece)]:
        raise DtreeError(f"A count is a number of rows, as in 8 2, and not '{wrong[0]}'.")
    counts = np.array(pieces, float)
    if not counts.any():
        raise DtreeError("With no rows there is no impurity. Give a count above 0.")
    return counts


def impurities(counts: Array) -> dict[str, float]:
    return {one.impurity_name: float(one.of_counts(counts)) for one in CRITERIA}


def impurity_curves(counts: Array, label: int) -> tuple[Array, dict[str, Array]]:
    """One class's share from 0 to 1, and the impurities if the others keep their proportions."""
    others, shares = np.delete(counts, label), np.linspace(0, 1, 201)
    others = others / others.sum() if others.any() else np.ones(1)
    mixes = np.column_stack((shares, np.outer(1 - shares, others)))
    return shares, {one.impurity_name: one.of_counts(mixes) for one in CRITERIA}


def counts_working(counts: Array, has_terms: bool = True) -> list[Formula]:
    """Each criterion's formula with the counts put in, its terms' values, and its result."""
    weights = {label: count for label, count in enumerate(counts.tolist()) if count}
    total, results = float(counts.sum()), impurities(counts)
    shares = {label: weight / total for label, weight in weights.items()}
    return [
        formula(
            one.impurity_name,
            one.working(weights, total),
            *_term_values(one, shares if has_terms else {}),
            figure(results[one.impurity_name]),
        )
        for one in CRITERIA
    ]


def _term_values(criterion: ClassCriterion, shares: dict[int, float]) -> list[Sum]:
    """The step between a formula and its result, for one that has several terms."""
    if len(shares) < 2 or criterion is MISCLASSIFICATION:
        return []
    if criterion is GINI:
        return [[Term("1"), *(Term(figure(p * p), MINUS, label) for label, p in shares.items())]]
    return [[Term(figure(-p * math.log2(p)), PLUS, label) for label, p in shares.items()]]


def working_lines(counts: Array) -> Iterator[str]:
    total = float(counts.sum())
    shares = ", ".join(text.fraction(count, total) for count in counts.tolist())
    yield f"{text.plural(total, 'row')} · p = {shares}"
    for own in counts_working(counts):
        yield ""
        for at, step in enumerate([*map(written, own.steps), own.result]):
            yield f"{'' if at else own.name:7} = {step}"
