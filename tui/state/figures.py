"""The figures that the explorer shows, and their names.

This is the only module of `tui` that knows one criterion or algorithm from another.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from dtcore.algorithm.algorithm import ALGORITHMS, Algorithm
from dtcore.analysis.metrics import ClassScore, Score
from dtcore.errors import DtreeError, Progress
from dtcore.explain.listing import CHARGED, figure_headings
from dtcore.explain.reasons import FIGURE_NAMES, ranking_figure
from dtcore.exploration.rows import has_holdout
from dtcore.induction.ranking import Ranking
from dtcore.model import Model
from dtcore.prune import methods
from dtcore.prune.plan import Plan
from dtcore.training.candidate import DROPS, Candidate
from dtcore.training.schema import Schema
from dtcore.util import text


class Figure(NamedTuple):
    """A number that every candidate has."""

    name: str
    of: Callable[[Candidate], float]
    ranks: bool = False
    """Whether the algorithm ranks the columns by it."""


def _reader(key: str) -> Callable[[Candidate], float]:
    return lambda candidate: candidate.figures[key]


def gain(schema: Schema) -> Figure:
    """The drop in the criterion's impurity."""
    key = DROPS[schema.algorithm.impurity]
    return Figure(FIGURE_NAMES[key], _reader(key))


def table_figures(schema: Schema, ranking: Ranking, brief: bool, narrow: bool) -> list[Figure]:
    """The figures in the table of candidates. A brief table has only the criterion's own."""
    own, is_charged = ranking_figure(schema), schema.algorithm.j48
    headings = figure_headings(schema)
    keys = [own] if brief else list(headings)
    if is_charged and narrow:  # J48's extra figure needs the room
        keys = [key for key in keys if key != "gini"]
    figures = [Figure(headings[key], _reader(key), key == own and not is_charged) for key in keys]
    if is_charged:
        figures.append(Figure(CHARGED, ranking.score, ranks=True))
    return figures


def algorithm_name(schema: Schema) -> str:
    """The algorithm that made the tree, without its criterion."""
    if schema.imported and schema.imported.criterion:
        return "scikit-learn"
    return ALGORITHMS[schema.algorithm.algorithm][0]


def score_value(score: Score) -> str:
    """The accuracy or R², without its name."""
    if isinstance(score, ClassScore):
        return text.percent(score.figures["accuracy"])
    return f"{score.figures['r2']:z.3f}"


def pruning_work(model: Model, method: str) -> Callable[[Progress], Plan | None]:
    """The work of planning a pruning. A method that does not fit the model is refused at once."""
    dataset = model.data
    alpha = dataset.options.ccp_alpha if method == "cost-complexity" else None
    options = replace(dataset.options, prune=method, ccp_alpha=alpha)
    pruned = replace(dataset, options=options, algorithm=Algorithm.of(options, dataset.regression))
    if method in methods.NEED_A_HOLDOUT and not has_holdout(model):
        raise DtreeError(f"{method} needs a holdout. Close this, and press o to set one.")
    return lambda progress: methods.plan(pruned, model.with_own_figures(progress).root, progress)
