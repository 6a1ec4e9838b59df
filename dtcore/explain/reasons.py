"""Which of a node's splits is better, and why, in sentences.

The explorer, the commands, the handouts and practice all take their verdicts from here. What a
score is called, and whether a larger one is better, comes from the algorithm's `Vocabulary`. The
*lookahead* scores each column by the gain of two levels of splits, and lists the best first.
"""

import math
from collections.abc import Mapping, Sequence

from dtcore import text
from dtcore.analysis import Lookahead
from dtcore.explain.labels import split_title
from dtcore.explain.vocabulary import Vocabulary, figure, shown_score
from dtcore.fit import Candidate, Excluded, RankedColumn, Ranking
from dtcore.tree import ENTROPY, GINI, Figure, Schema, Stop

_MOST_NAMES = 3
"""A sentence names at most this many columns, or categories of a split."""


# The split that comes first


def why_chosen(ranking: Ranking) -> str:
    """Why the algorithm takes the first candidate, or leaves the node a leaf."""
    if ranking.stop:
        return _why_leaf(ranking, ranking.stop)
    schema, words = ranking.schema, Vocabulary.of(ranking.schema)
    first, *others = ranking.ranked
    best = first.candidate
    title = _title(schema, best)
    sentence = f"{title} has the {words.superlative} {words.score_name}, {shown_score(best)}"
    if ranking.average_gain is not None:
        average = figure(ranking.average_gain)
        sentence += f", among those with at least the average information gain, {average}"
    if first.tied_with:
        sentence += f"{_ties_with(schema, first.tied_with)}, and the earlier column wins"
    elif others and others[0].eligible:
        sentence += _next_is(schema, others[0].column, shown_score(others[0].candidate))

    # Mention the charge if one of the first two columns pays it, or the one with the largest drop.
    largest_drop = max(ranking.ranked, key=lambda ranked: ranked.candidate.drop)
    if any(ranked.candidate.charge for ranked in [*ranking.ranked[:2], largest_drop]):
        sentence += f", after {schema.algorithm.name}'s charge for {words.charged_for}"
    if not best.score and not best.test:
        sentence += ". That gains nothing yet, but may let a later split gain"
    return f"{sentence}."


def _why_leaf(ranking: Ranking, stop: Stop) -> str:
    sentence = f"It stays a leaf because {ranking.schema.algorithm.why(stop)}"
    if stop is Stop.NOT_SIGNIFICANT:
        nearest = ranking.ranked[0]
        name = ranking.schema.fields[nearest.column].name
        sentence += f"; {name} comes nearest, with {shown_score(nearest.candidate)}"
    return f"{sentence}."


def why_first_ahead(ranking: Ranking, lookahead: Mapping[int, Lookahead]) -> str:
    """Why the lookahead puts its first column first, and whether growing would find that split."""
    schema = ranking.schema
    first, *others = lookahead.values()
    if not first.total:
        return "No column gains anything, even two splits deep."
    sentence = (
        f"Two splits deep, {_title(schema, first.candidate)} has the best "
        f"{schema.algorithm.criterion.drop.name}, {figure(first.total)}"
    )
    tied = [other.column for other in others if math.isclose(other.total, first.total)]
    if tied:
        sentence += _ties_with(schema, tied)
    elif others:
        sentence += _next_is(schema, others[0].column, figure(others[0].total))
    if ranking.is_choice(first.candidate.split):
        return f"{sentence}. Growing takes it too."
    return f"{sentence}. Growing looks one split deep, and does not take it."


def _ties_with(schema: Schema, columns: Sequence[int]) -> str:
    return f". It ties with {_column_names(schema, columns)}"


def _next_is(schema: Schema, column: int, score: str) -> str:
    return f"; next is {schema.fields[column].name} with {score}"


# Any split against its rivals


def against_rivals(ranking: Ranking, candidate: Candidate) -> str:
    """How a candidate's score compares with the best of the others, in a few words."""
    schema = ranking.schema
    levels = schema.algorithm.significance
    if levels and candidate.figures["p_value"] > levels.split:
        return f"above {levels.split:g}, so not significant"
    eligible = [ranked for ranked in ranking.ranked if ranked.eligible]
    if not eligible:
        return "passed over"
    first, *others = eligible
    best = first.candidate
    own_column = ranking.for_column(candidate.split.column)
    lead = _lead(candidate, best)

    if own_column and own_column.eligible and not lead:
        if own_column.tied_with or not candidate.divides_rows_like(best):
            return "tied for the best"
        if not others:
            return "the best"
        second = others[0]
        return f"the best; {schema.fields[second.column].name} has {shown_score(second.candidate)}"

    # A rival of the same column is told apart by its threshold or its groups.
    rival = _title(schema, best) if own_column is first else schema.fields[first.column].name
    if own_column and not own_column.eligible:
        return f"passed over; {rival} has {shown_score(best)}"
    if lead > 0:
        return f"ahead; {rival} has {shown_score(best)}"
    return f"{rival} is best, with {shown_score(best)}"


def against_rivals_ahead(schema: Schema, lookahead: Mapping[int, Lookahead]) -> str:
    """The lookahead's winner in a few words, shown in place of `against_rivals`."""
    first = next(iter(lookahead.values()))
    return f"two splits deep, {_title(schema, first.candidate)} gains {figure(first.total)}"


def standing(ranking: Ranking, taken: Candidate, by_hand: bool) -> str:
    """Two sentences: who made a node's split, and how it compares with its strongest rival."""
    schema = ranking.schema
    origin = "Made by hand." if by_hand else "The split taken."
    rival = _strongest_rival(ranking, taken)
    if rival is None:
        return f"{origin} It has no rival."
    lead, name = _lead(taken, rival), _title(schema, rival)
    if not lead:
        return f"{origin} It ties with {name}."
    score_name = Vocabulary.of(schema).score_name
    if taken.test:  # a difference between two p-values would say little
        against = f"against {shown_score(rival)} for {name}"
        return f"{origin} Its {score_name} is {shown_score(taken)}, {against}."
    if taken.charge or rival.charge:
        score_name += f", after {schema.algorithm.name}'s charge"
    verb = "leads" if lead > 0 else "trails"
    return f"{origin} It {verb} {name} by {figure(abs(lead))} in {score_name}."


def _strongest_rival(ranking: Ranking, candidate: Candidate) -> Candidate | None:
    """The best eligible split of another column, or a better split of the candidate's column."""
    for ranked in ranking.ranked:
        is_other_column = ranked.column != candidate.split.column
        if ranked.eligible and (is_other_column or _lead(candidate, ranked.candidate) < 0):
            return ranked.candidate
    return None


def _lead(candidate: Candidate, rival: Candidate) -> float:
    """How far a candidate's score is above a rival's. A difference within rounding error is 0."""
    lead = candidate.score - rival.score
    return 0.0 if abs(lead) <= 1e-9 * abs(candidate.score) else lead


def why_not_best(ranking: Ranking, picked: RankedColumn, offered: Sequence[Candidate]) -> str:
    """The reply to a learner who wrongly picked this column: what may have misled them."""
    algorithm, candidate = ranking.schema.algorithm, picked.candidate
    criterion = algorithm.criterion
    gain, score_name = criterion.drop, Vocabulary.of(ranking.schema).score_name

    def stands_out(by: Figure, sign: int = 1) -> bool:
        """Whether the pick has the highest value of a figure or, with sign −1, the lowest."""
        values = [sign * other.figures.get(by.key, 0) for other in offered]
        return sign * candidate.figures.get(by.key, 0) >= max(values) > min(values)

    is_held_back = picked.excluded or candidate.charge
    if is_held_back and (stands_out(gain) or stands_out(criterion.ranked_by)):
        return " ".join(remarks(ranking, picked))
    if stands_out(gain):
        return f"It has the highest {gain.name}, but {algorithm.name} ranks by the {score_name}."
    if stands_out(gain, sign=-1):
        return f"That has the lowest {gain.name}. The best split has the highest."
    for other in (GINI, ENTROPY):
        if other.drop != gain and stands_out(other.drop):
            return f"That is the best by {other.impurity_name}, not by {criterion.impurity_name}."
    if candidate.charge:
        score_name += ", once charged,"
    return f"Its {score_name} is {shown_score(candidate)}, and another split does better."


# What the figures alone do not show


def tie_remark(schema: Schema, ranked: RankedColumn) -> str:
    """The sentence for a column that scores the same as others."""
    return f"Tied with {_column_names(schema, ranked.tied_with)}; the earlier column goes first."


def remarks(ranking: Ranking, ranked: RankedColumn) -> list[str]:
    """Sentences on a column's best split: its charge, why it is passed over, how it was found."""
    sentences = _about_charge(ranking.schema, ranked.candidate)
    if ranked.excluded:
        sentences.append(f"Passed over: {_why_excluded(ranking, ranked.excluded)}.")
    if ranked.heuristic:
        why = "there are too many to try them all"
        if ranked.candidate.test:
            why = "the categories were pooled before merging"
        sentences.append(f"This grouping is a heuristic's: {why}.")
    if ranked.on_grid:
        sentences.append(
            "The column has over 1,000 values here, so a grid of thresholds was tried. "
            "The figures are exact."
        )
    return sentences


def _about_charge(schema: Schema, candidate: Candidate) -> list[str]:
    charge = candidate.charge
    if charge is None:
        return []
    if not charge.is_for_chance:
        return [
            f"{schema.algorithm.name} takes log₂(number of thresholds)/weight off the gain, which "
            f"leaves {figure(candidate.drop - charge.amount)}, and a "
            f"{Vocabulary.of(schema).score_name} of {shown_score(candidate)}."
        ]
    sentences = [
        f"The {charge.categories:,} categories here would gain {figure(charge.amount)} by chance "
        "alone, so that is taken off."
    ]
    if schema.grows_by_weight:
        effective = text.plural(charge.effective_rows, "row")
        sentences.append(f"Under these weights, the rows are worth {effective} of equal weight.")
    return sentences


def _why_excluded(ranking: Ranking, reason: Excluded) -> str:
    algorithm = ranking.schema.algorithm
    match reason:
        case Excluded.LOW_GAIN:
            return f"it gains less than the minimum, {algorithm.limits.min_gain:g}"
        case Excluded.BELOW_AVERAGE:
            return f"its information gain is below the average, {figure(ranking.average_gain or 0)}"
        case Excluded.CHANCE:
            return "it gains no more than chance would"
        case Excluded.MANY_CATEGORIES:
            return "it has too many categories"
        case Excluded.NOT_SIGNIFICANT if algorithm.significance:
            return f"its adjusted p is above {algorithm.significance.split:g}"
    return "it gains nothing"


def import_notes(schema: Schema) -> list[str]:
    """Sentences on how an imported tree's figures differ from those of its candidates."""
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


def _title(schema: Schema, candidate: Candidate) -> str:
    return split_title(schema, candidate.split, _MOST_NAMES)


def _column_names(schema: Schema, columns: Sequence[int]) -> str:
    return text.listed([schema.fields[column].name for column in columns], _MOST_NAMES)
