"""Nodes, choices, stops and the rules of growing, in sentences."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from dtcore import text
from dtcore.analysis.stability import Lookahead
from dtcore.explain.arithmetic import figure
from dtcore.explain.labels import as_class as as_class
from dtcore.fit.candidates import Candidate, Ranked, Ranking
from dtcore.fit.choosing import Excluded
from dtcore.tree.algorithms import Algorithm, Missing
from dtcore.tree.criteria import FREE_CATEGORIES
from dtcore.tree.schema import Schema
from dtcore.tree.significance import from_log
from dtcore.tree.tree import Stop


def import_notes(schema: Schema) -> list[str]:
    """What an imported tree's figures are, where its candidates' figures are something else."""
    notes = []
    if schema.counts_fitted_rows:
        notes.append("The tree counts the rows it was fitted on. All else counts the rows given.")
    elif schema.other_rows:
        notes.append("The tree predicts as it was fitted. Its figures count the rows given.")
    if schema.imported and schema.imported.criterion:
        notes.append(
            f"It was fitted by {schema.imported.criterion.replace('_', ' ')}, and predicts "
            f"{schema.statistic}s. The candidates are scored by "
            f"{schema.algorithm.criterion.impurity_name}."
        )
    return notes


def why_chosen(ranking: Ranking) -> str:
    """Why the algorithm takes the first candidate, or leaves the node a leaf."""
    schema, algorithm = ranking.dataset.schema, ranking.dataset.algorithm
    if ranking.stop:
        said = f"It stays a leaf because {algorithm.why(ranking.stop)}"
        if ranking.stop is Stop.NOT_SIGNIFICANT:
            best = ranking.ranked[0]
            said += (
                f"; {_names(schema, [best.column])} comes nearest, with {score_of(best.candidate)}"
            )
        return said + "."
    best = ranking.ranked[0]
    name = (
        "smallest adjusted p"
        if algorithm.significance
        else f"best {algorithm.criterion.ranked_by.name}"
    )
    split, score = best.candidate.split, best.candidate.score
    said = (
        f"{split.title(schema.fields[split.column], 3)} has the {name}, {score_of(best.candidate)}"
    )
    if ranking.average_gain is not None:
        average = figure(ranking.average_gain)
        said += f", among those with at least the average information gain, {average}"
    if best.tied_with:
        said += f". It ties with {_names(schema, best.tied_with)}, and the earlier column wins"
    elif second := next((other for other in ranking.ranked[1:2] if other.eligible), None):
        said += f"; next is {_names(schema, [second.column])} with {score_of(second.candidate)}"
    # The plain gains would tell another story if a charged column is named, or would have won.
    leaders = [*ranking.ranked[:2], max(ranking.ranked, key=lambda ranked: ranked.candidate.drop)]
    if any(ranked.candidate.charge for ranked in leaders):
        what = "many categories" if algorithm.charges_chance else "a threshold"
        said += f", after {algorithm.name}'s charge for {what}"
    if not score and not algorithm.significance:
        said += ". That gains nothing yet, but may let a later split gain"
    return said + "."


def why_first_ahead(ranking: Ranking, lookahead: Mapping[int, Lookahead]) -> str:
    """Why the lookahead puts its first column first, and whether growing would find that split."""
    schema = ranking.dataset.schema
    first, *others = lookahead.values()
    if not first.total:
        return "No column gains anything, even two splits deep."
    split = first.candidate.split
    sentence = (
        f"Two splits deep, {split.title(schema.fields[split.column], 3)} has the best "
        f"{schema.algorithm.criterion.drop.name}, {figure(first.total)}"
    )
    tied = [one.candidate.split.column for one in others if math.isclose(one.total, first.total)]
    if tied:
        sentence += f". It ties with {_names(schema, tied)}"
    elif others:
        second = _names(schema, [others[0].candidate.split.column])
        sentence += f"; next is {second} with {figure(others[0].total)}"
    if ranking.is_choice(split):
        return f"{sentence}. Growing takes it too."
    return f"{sentence}. Growing looks one split deep, and does not take it."


def comparison_ahead(schema: Schema, lookahead: Mapping[int, Lookahead]) -> str:
    """The few words that stand in for `comparison` while the lookahead ranks the columns."""
    first = next(iter(lookahead.values()))
    split = first.candidate.split
    title = split.title(schema.fields[split.column], 3)
    return f"two splits deep, {title} gains {figure(first.total)}"


def comparison(ranking: Ranking, candidate: Candidate) -> str:
    """How a candidate's score compares with the best of the others, in a few words."""
    fields, own = ranking.dataset.schema.fields, ranking.of(candidate.split.column)
    eligible = [ranked for ranked in ranking.ranked if ranked.eligible]
    significance = ranking.dataset.algorithm.significance
    if significance and candidate.figures["p_value"] > significance.split:
        return f"above {significance.split:g}, so not significant"
    if not eligible:
        return "passed over"
    best = eligible[0].candidate
    margin = candidate.score - best.score
    if abs(margin) <= _noise(candidate) and own and own.eligible:
        if own.tied_with or not divide_alike(candidate, best):
            return "tied for the best"
        if second := next(iter(eligible[1:]), None):
            return f"the best; {fields[second.column].name} has {score_of(second.candidate)}"
        return "the best"
    field = fields[best.split.column]
    rival = best.split.title(field, 3) if own is eligible[0] else field.name
    if own and not own.eligible:
        return f"passed over; {rival} has {score_of(best)}"
    if margin > 0:
        return f"ahead; {rival} has {score_of(best)}"
    return f"{rival} is best, with {score_of(best)}"


def divide_alike(one: Candidate, other: Candidate) -> bool:
    """Whether they make the same branches of a node's rows.

    An imported split may do so with a threshold that differs in its last digits, or with its groups
    in another order.
    """
    if (one.split.column, one.branches.shape) != (other.split.column, other.branches.shape):
        return False
    ordered = sorted if one.split.groups else list
    return np.allclose(ordered(one.branches.tolist()), ordered(other.branches.tolist()), 1e-12, 0)


def standing(ranking: Ranking, taken: Candidate, by_hand: bool) -> str:
    """How the split that a node has compares with its rivals."""
    schema, who = ranking.dataset.schema, "Made by hand" if by_hand else "The split taken"
    own, noise = ranking.of(taken.split.column), _noise(taken)
    rivals = [ranked for ranked in ranking.ranked if ranked.eligible]
    if own and own.candidate.score <= taken.score + noise:
        rivals = [ranked for ranked in rivals if ranked is not own]
    if not rivals:
        return f"{who}. It has no rival."
    rival, algorithm = rivals[0].candidate, schema.algorithm
    margin = taken.score - rival.score
    name = rival.split.title(schema.fields[rival.split.column], 3)
    if abs(margin) <= noise:
        return f"{who}. It ties with {name}."
    if taken.test:
        return f"{who}. Its adjusted p is {score_of(taken)}, against {score_of(rival)} for {name}."
    measure = algorithm.criterion.ranked_by.name
    if taken.charge or rival.charge:
        measure += f", after {algorithm.name}'s charge"
    verb = "leads" if margin > 0 else "trails"
    return f"{who}. It {verb} {name} by {figure(abs(margin))} in {measure}."


def remarks(ranking: Ranking, ranked: Ranked) -> list[str]:
    """What the figures alone do not show about a column's best split."""
    schema, candidate, said = ranking.dataset.schema, ranked.candidate, []
    if ranked.tied_with:
        said.append(f"Tied with {_names(schema, ranked.tied_with)}; the earlier column goes first.")
    if candidate.charge and candidate.charge.categories is not None:
        said.append(
            f"The {candidate.charge.categories:,} categories here would gain "
            f"{figure(candidate.charge.amount)} by chance alone, so that is taken off."
        )
        if schema.grows_by_weight:
            effective = text.plural(candidate.charge.effective_rows, "row")
            said.append(f"Under these weights, the rows are worth {effective} of equal weight.")
    elif candidate.charge:
        said.append(
            f"{schema.algorithm.name} takes log₂(number of thresholds)/weight off the gain, which "
            f"leaves {figure(candidate.drop - candidate.charge.amount)}, and a "
            f"{schema.algorithm.criterion.ranked_by.name} of {figure(candidate.score)}."
        )
    if candidate.excluded:
        said.append(f"Passed over: {_excluded(ranking, ranked)}.")
    if ranked.heuristic and candidate.test:
        said.append("This grouping is a heuristic's: the categories were pooled before merging.")
    elif ranked.heuristic:
        said.append("This grouping is a heuristic's: there are too many to try them all.")
    if ranked.on_grid:
        said.append(
            "The column has over 1,000 values here, so a grid of thresholds was tried. "
            "The figures are exact."
        )
    return said


def _excluded(ranking: Ranking, ranked: Ranked) -> str:
    match ranked.candidate.excluded:
        case Excluded.LOW_GAIN:
            return f"it gains less than the minimum, {ranking.dataset.algorithm.limits.min_gain:g}"
        case Excluded.BELOW_AVERAGE:
            return f"its information gain is below the average, {figure(ranking.average_gain or 0)}"
        case Excluded.CHANCE:
            return "it gains no more than chance would"
        case Excluded.MANY_CATEGORIES:
            return "it has too many categories"
        case Excluded.NOT_SIGNIFICANT if significance := ranking.dataset.algorithm.significance:
            return f"its adjusted p is above {significance.split:g}"
    return "it gains nothing"


def score_of(candidate: Candidate) -> str:
    """The figure that ranks it."""
    return from_log(candidate.test.log_adjusted) if candidate.test else figure(candidate.score)


def _noise(candidate: Candidate) -> float:
    """How far rounding may have moved its score."""
    return 1e-9 * abs(candidate.score)


def _names(schema: Schema, columns: Sequence[int]) -> str:
    return text.listed([schema.fields[column].name for column in columns], 3)


# The rules that a tree is grown by, in words, for one who is to follow or check them.


MISSING = {
    Missing.FRACTIONAL: "A column is scored on its known rows, and its gain is scaled by their "
    "share. A row with a missing value goes down every branch, in proportion.",
    Missing.LEARN: "Rows with a missing value are tried in each branch, and go where they do best.",
    Missing.FILL: "A missing value is filled with the column's mean, or its commonest category.",
}
CHARGE = (
    f"A column of over {FREE_CATEGORIES} categories is first charged what they would gain by "
    "chance, and is not taken if nothing is left."
)


def ranking_name(algorithm: Algorithm) -> str:
    return "adjusted p" if algorithm.significance else algorithm.criterion.ranked_by.name


def choosing(schema: Schema) -> Iterator[str]:
    """What decides between splits, besides the figure that ranks them."""
    algorithm = schema.algorithm
    if schema.may_charge_chance:
        yield CHARGE
    if algorithm.charges_thresholds:
        yield "A threshold's gain is first charged log₂(number of thresholds)/rows."
    if algorithm.criterion.needs_average_gain:
        yield "Only a column with at least the average information gain can be chosen."


def merging(algorithm: Algorithm) -> Iterator[str]:
    if significance := algorithm.significance:
        yield (
            f"Categories are merged while their p is above {significance.merge:g}, and a split "
            f"needs an adjusted p of at most {significance.split:g}."
        )


def limiting(algorithm: Algorithm) -> Iterator[str]:
    """The limits that the algorithm has of itself or was given."""
    limits = algorithm.limits
    if limits.min_split > 2:
        yield f"A node needs {limits.min_split:,} rows to be split."
    if limits.min_leaf > 1:
        which = "Every branch needs" if limits.in_every_branch else "Two branches need"
        yield f"{which} {limits.min_leaf:,} rows."
    if limits.min_weight_fraction:
        yield f"A branch needs {text.exact_percent(limits.min_weight_fraction)} of all the weight."
    if limits.min_gain:
        yield f"A split needs a gain of {limits.min_gain:g}."
    if limits.max_depth is not None:
        yield f"The tree stops at depth {limits.max_depth:,}."
    if limits.max_leaves is not None:
        leaves = text.leaves(limits.max_leaves)
        yield f"The tree stops at {leaves}, with the most rewarding splits first."


def growing(schema: Schema) -> Iterator[str]:
    """All of the rules."""
    algorithm = schema.algorithm
    yield from choosing(schema)
    if algorithm.charges_thresholds:
        yield "A column with as many categories as 0.3 times the rows stays out of that average."
    yield from merging(algorithm)
    yield "A tie goes to the earlier column, and then to the lower threshold."
    if schema.has_missing.intersection(schema.features):
        yield MISSING[algorithm.missing]
    yield from limiting(algorithm)
