"""Nodes, choices and stops in sentences."""

from collections.abc import Sequence

from dtcore.induction.ranking import Ranked, Ranking
from dtcore.training.candidate import DROPS, Candidate
from dtcore.training.schema import Schema
from dtcore.tree.node import Node, Path
from dtcore.tree.target import Classification
from dtcore.util import text
from dtcore.util.text import figure

ROOT = "all rows"
FIGURE_NAMES = {
    "gini_drop": "drop in gini",
    "gain": "gain",
    "gain_ratio": "gain ratio",
    "variance_drop": "drop in variance",
}


def condition(schema: Schema, parent: Node, path: Path, most: int | None = None) -> str:
    """What sets the node at the end of a path apart from its siblings."""
    if not path or parent.split is None:
        return ROOT
    return parent.split.condition(schema.fields[parent.split.column], path[-1], most)


def node_name(schema: Schema, root: Node, path: Path, most: int | None = 3) -> str:
    return condition(schema, root.at(path[:-1]), path, most)


def prediction(schema: Schema, node: Node) -> str:
    """What a node predicts and, for a class, the share of its rows that have it."""
    target = schema.target
    said = target.describe(node.basis)
    if isinstance(target, Classification) and node.rows:
        share = target.rates(node.stats)[target.decide(target.value(node.basis))]
        return f"{said} ({rate(schema, float(share))})"
    plain = isinstance(target, Classification) or (
        schema.statistic == "mean" and not schema.weighted
    )
    return said if plain else f"{said} ({statistic(schema)})"


def rate(schema: Schema, share: float) -> str:
    return text.percent(share) + " by weight" * schema.weighted


def statistic(schema: Schema) -> str:
    """What a regression tree's leaves predict."""
    return "weighted " * schema.weighted + schema.statistic


def rows(schema: Schema, count: float) -> str:
    """The rows of a node of the tree."""
    return text.plural(count, "fitted row" if schema.other_rows else "row")


def import_notes(schema: Schema) -> list[str]:
    """What an imported tree's figures are, where its candidates' figures are something else."""
    notes = []
    if schema.other_rows:
        notes.append("The tree counts the rows it was fitted on. All else counts the rows given.")
    if schema.imported and schema.imported.criterion:
        notes.append(
            f"It was fitted by {schema.imported.criterion.replace('_', ' ')}, and predicts "
            f"{schema.statistic}s. The candidates are scored by {schema.algorithm.impurity}."
        )
    return notes


def ranking_figure(schema: Schema) -> str:
    """The figure that the criterion ranks columns by."""
    return (
        "gain_ratio"
        if schema.algorithm.criterion == "gain-ratio"
        else DROPS[schema.algorithm.impurity]
    )


def why_chosen(ranking: Ranking) -> str:
    """Why the algorithm takes the first candidate, or leaves the node a leaf."""
    schema, algorithm = ranking.dataset.schema, ranking.dataset.algorithm
    if ranking.stop:
        return f"It stays a leaf because {algorithm.why(ranking.stop)}."
    assert ranking.found is not None
    best, key = ranking.ranked[0], ranking_figure(schema)
    split, value = best.candidate.split, ranking.score(best.candidate)
    said = f"{split.title(schema.fields[split.column], 3)} has the best {FIGURE_NAMES[key]}, "
    said += figure(value)
    if key == "gain_ratio":
        said += (
            f", among those with at least the average gain, {figure(ranking.found.average_gain[0])}"
        )
    if best.tied_with:
        said += f". It ties with {_names(schema, best.tied_with)}, and the earlier column wins"
    elif runner_up := next((other for other in ranking.ranked[1:2] if other.eligible), None):
        second = figure(ranking.score(runner_up.candidate))
        said += f"; next is {_names(schema, [runner_up.column])} with {second}"
    if any(ranked.charged_gain is not None for ranked in ranking.ranked[:2]):
        said += ", after J48's charge for a threshold"
    if not value:
        said += ". That gains nothing yet, but may let a later split gain"
    return said + "."


def standing(ranking: Ranking, taken: Candidate, by_hand: bool) -> str:
    """How the split that a node has compares with its rivals."""
    schema, who = ranking.dataset.schema, "Made by hand" if by_hand else "The split taken"
    value, own = ranking.score(taken), ranking.of(taken.split.column)
    rivals = [ranked for ranked in ranking.ranked if ranked.eligible]
    if own and ranking.score(own.candidate) <= value + 1e-9 * abs(value):
        rivals = [ranked for ranked in rivals if ranked is not own]
    if not rivals:
        return f"{who}. It has no rival."
    rival = rivals[0].candidate
    margin, name = (
        value - ranking.score(rival),
        rival.split.title(schema.fields[rival.split.column], 3),
    )
    if abs(margin) <= 1e-9 * abs(value):
        return f"{who}. It ties with {name}."
    measure = FIGURE_NAMES[ranking_figure(schema)] + ", after J48's charge" * schema.algorithm.j48
    verb = "leads" if margin > 0 else "trails"
    return f"{who}. It {verb} {name} by {figure(abs(margin))} in {measure}."


def remarks(ranking: Ranking, ranked: Ranked) -> list[str]:
    """What the figures alone do not show about a column's best split."""
    schema, algorithm, said = ranking.dataset.schema, ranking.dataset.algorithm, []
    if ranked.tied_with:
        said.append(f"Tied with {_names(schema, ranked.tied_with)}; the earlier column goes first.")
    if ranked.charged_gain is not None:
        said.append(
            "J48 takes log2(number of thresholds)/weight off the gain, which leaves "
            f"{figure(ranked.charged_gain)}, and a {FIGURE_NAMES[ranking_figure(schema)]} of "
            f"{figure(ranking.score(ranked.candidate))}."
        )
    if not ranked.eligible and ranking.found is not None:
        feature = ranking.dataset.features.index(ranked.column)
        if not ranking.found.gains_enough[feature, 0]:
            said.append(f"Passed over: it gains less than the minimum, {algorithm.min_gain:g}.")
        elif ranking.found.futile[feature, 0] or not ranked.candidate.figures.get("gain"):
            said.append("Passed over: it gains nothing.")
        else:
            average = float(ranking.found.average_gain[0])
            below = f"its gain is below the average, {figure(average)}"
            said.append(f"Passed over: {below if average < 1e9 else 'it has too many categories'}.")
    if ranked.heuristic:
        said.append("This grouping is a heuristic's: there are too many to try them all.")
    return said


def _names(schema: Schema, columns: Sequence[int]) -> str:
    return text.listed([schema.fields[column].name for column in columns], 3)
