"""The formulas of a node's impurity and of a candidate's figures, with the real counts put in."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from dtcore import text
from dtcore.arrays import Array, where
from dtcore.errors import DtreeError
from dtcore.explain.blocks import Block, ClassCount, Formula, Prose, Tally, formula
from dtcore.fit.candidates import Candidate
from dtcore.text import MINUS, PLUS, Sum, Term, added, count, difference, fraction, written
from dtcore.tree.criteria import (
    ENTROPY,
    GINI,
    MISCLASSIFICATION,
    RATIO,
    VARIANCE,
    ClassCriterion,
    Criterion,
)
from dtcore.tree.schema import Schema
from dtcore.tree.target import DEVIATION, MEAN, ROWS, Classification, Target

# The formulas of a node's impurity and of a candidate's figures, with the real counts put in.


PLACES = 4
NAMES_IN_BRANCH = 3
FEW_CLASSES = 6
"""Up to so many, a branch also counts the classes that it lacks, so that the counts line up."""


def figure(value: float) -> str:
    """An impurity or a gain, with the decimals that every explanation gives it."""
    return text.figure(value, PLACES)


def branch_names(
    schema: Schema, candidate: Candidate, most: int | None = NAMES_IN_BRANCH
) -> list[str]:
    split, field = candidate.split, schema.fields[candidate.split.column]
    return [split.test(field, branch, most) for branch in range(split.branches)]


# A node, or a branch


def tally(schema: Schema, title: str, stats: Array, node: Array) -> Tally:
    """What some of a node's rows hold."""
    target, total = schema.target, float(schema.target.weight(stats))
    size = f"weight {count(total)}" if schema.grows_by_weight else text.plural(total, "row")
    if not total:
        return Tally(title, (), "no rows, so it adds nothing")
    if not isinstance(target, Classification):
        return Tally(title, (), f"{size}, mean {_mean(stats)}")
    weights = _class_weights(stats, node if np.count_nonzero(node[1:]) <= FEW_CLASSES else stats)
    counts = [ClassCount(label, target.names[label], count(w)) for label, w in weights.items()]
    return Tally(title, counts, size)


def mean_working(target: Target, stats: Array) -> Formula:
    return formula("mean", f"Σy/{count(float(target.weight(stats)))}", _mean(stats))


def impurity_working(schema: Schema, stats: Array, criterion: Criterion) -> list[Formula]:
    """How the impurity comes about. With no rows there is nothing to work out."""
    if not (total := float(schema.target.weight(stats))):
        return []
    name, result = criterion.impurity_name, figure(float(criterion.impurity(stats)))
    if isinstance(criterion, ClassCriterion):
        return [formula(name, criterion.working(_class_weights(stats, stats), total), result)]
    squares = "Σw·(y − mean)²" if schema.grows_by_weight else "Σ(y − mean)²"
    summed = figure(squares_of(schema.target, stats))
    return [formula(name, f"{squares}/{count(total)}", f"{summed}/{count(total)}", result)]


# A split


def branch_workings(
    schema: Schema,
    node: Array,
    candidate: Candidate,
    criterion: Criterion,
    most_names: int | None = None,
    branches: int | None = None,
) -> list[Block]:
    """The rows and the impurity of each branch, or of the first so many."""
    split, field = candidate.split, schema.fields[candidate.split.column]
    named = [
        (split.condition(field, branch, most_names), stats)
        for branch, stats in enumerate(candidate.branches[:branches])
    ]
    if candidate.shared_out[ROWS]:
        named.insert(0, (f"{field.name} is known", schema.target.merge(candidate.branches)))
    blocks: list[Block] = []
    for title, stats in named:
        blocks += [tally(schema, title, stats, node), *impurity_working(schema, stats, criterion)]
    return blocks


def gain_working(schema: Schema, candidate: Candidate, criterion: Criterion) -> list[Formula]:
    """The weighted impurity after the split, and what that takes off."""
    target, after = schema.target, figure(candidate.figures[criterion.impurity_name])
    known, filled = target.merge(candidate.branches), _filled(candidate)
    total, missing = float(target.weight(known)), float(target.weight(candidate.shared_out))
    parts = zip(target.weight(filled).tolist(), criterion.impurity(filled).tolist(), strict=True)
    terms = added(f"{fraction(weight, total)}·{figure(impurity)}" for weight, impurity in parts)
    drop = difference(figure(float(criterion.impurity(known))), after)
    scaled = f"{fraction(total, total + missing)}·({written(drop)})" if missing else drop
    gain, label = criterion.drop, "Reduction" if criterion.for_regression else "Gain"
    return [
        formula(f"{criterion.impurity_name} after", terms, after, label="After"),
        formula(gain.heading, scaled, figure(candidate.figures[gain.key]), label=label),
    ]


def ratio_working(schema: Schema, candidate: Candidate) -> list[Formula]:
    weights = schema.target.weight(np.vstack((candidate.branches, candidate.shared_out))).tolist()
    sizes = ENTROPY.working(
        {at: weight for at, weight in enumerate(weights) if weight}, sum(weights)
    )
    terms, figures = [term._replace(label=None) for term in sizes], candidate.figures
    gain, information = figure(figures[ENTROPY.drop.key]), figure(figures["split_info"])
    ratio = figure(figures[RATIO.key])
    return [
        formula("split info", terms, information, label="Split info"),
        formula(RATIO.name, f"{gain}/{information}", ratio, label="Gain ratio"),
    ]


def score_working(schema: Schema, candidate: Candidate) -> list[Formula]:
    """The gain under the criterion in use and, if that ranks by it, the gain ratio."""
    criterion = schema.algorithm.criterion
    ratio = ratio_working(schema, candidate) if criterion.ranked_by is RATIO else []
    return gain_working(schema, candidate, criterion) + ratio


def charge_working(schema: Schema, candidate: Candidate) -> list[Formula]:
    """The score that is left when a threshold, or chance, has been paid for, if it must be."""
    charge, criterion = candidate.charge, schema.algorithm.criterion
    if charge is None:
        return []
    formulas = []
    if charge.categories is not None:
        node = schema.target.merge(np.vstack((candidate.branches, candidate.shared_out)))
        chance = criterion.chance_working(node, charge.categories, count(charge.effective_rows))
        formulas.append(formula("by chance", chance, figure(charge.amount), label="By chance"))
    left = written(difference(figure(candidate.drop), figure(charge.amount)))
    if criterion.ranked_by is RATIO:
        left = f"({left})/{figure(candidate.figures['split_info'])}"
    return [*formulas, formula("charged", left, figure(candidate.score), label="Charged")]


def explained_working(schema: Schema, node: Array, candidate: Candidate) -> list[Formula]:
    """The summed squares that the branches leave, and the share of the node's that they explain."""
    target = schema.target
    whole, known = squares_of(target, node), squares_of(target, target.merge(candidate.branches))
    if not 0 < whole < np.inf:
        return []
    parts = [squares_of(target, stats) for stats in _filled(candidate)]
    left, share = figure(sum(parts)), text.percent(max(known - sum(parts), 0) / whole)
    explained = f"({written(difference(figure(known), left))})/{figure(whole)}"
    return [
        formula("squares after", added(map(figure, parts)), left, label="Squares"),
        formula("explained", explained, share, label="Explained"),
    ]


def missing_note(schema: Schema, candidate: Candidate) -> list[Block]:
    """How missing values entered the figures, if they did."""
    column = candidate.split.column
    field = schema.fields[column]
    if missing := candidate.shared_out[ROWS]:
        return [
            Prose(
                f"{field.name} is missing in {text.plural(missing, 'row')}. The known rows are "
                "scored, and the result is scaled by their share. The others go down every branch "
                "in proportion, and count as one more branch in the split information."
                + " The test is of the known rows alone."
                * bool(candidate.test)
            )
        ]
    if column in schema.fills and column in schema.has_missing:
        fill = schema.fills[column]
        value = text.figure(fill) if field.kind == "number" else field.show(fill)
        return [Prose(f"Missing values of {field.name} are filled with {value}.")]
    return []


def _class_weights(stats: Array, having: Array) -> dict[int, float]:
    """By label, of the classes that some rows have."""
    labels = where(having[1:] > 0)
    return dict(zip(labels.tolist(), stats[1:][labels].tolist(), strict=True))


def _filled(candidate: Candidate) -> Array:
    """The statistics of the branches that have rows."""
    return np.asarray(candidate.branches[candidate.branches[:, ROWS] > 0])


def _mean(stats: Array) -> str:
    return text.measure(stats[MEAN], stats[DEVIATION] or abs(stats[MEAN]) / 1e12)


def squares_of(target: Target, stats: Array) -> float:
    return float(VARIANCE.impurity(stats)) * float(target.weight(stats))


# The impurity of some class counts, with no table behind them.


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
