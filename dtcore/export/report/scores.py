"""The report's scores, confusion matrices and importance."""

from collections.abc import Iterator
from typing import NamedTuple

from dtcore.analysis.metrics import MEASURES, ClassScore
from dtcore.diagram.cards import amount
from dtcore.export.report.subject import Subject, share
from dtcore.tree.costs import decision_rule
from dtcore.util import text

FEW_CLASSES, MOST_COLUMNS = 8, 15
MEANINGS = {
    "accuracy": "The share of rows that are predicted rightly",
    "baseline": "The accuracy of always predicting the commonest class",
    "auc": "How well rows are ranked: 0.5 is chance, 1 is perfect",
    "cost": "The total cost of the errors; more rows cost more",
    "baseline_cost": "The cost of always predicting the class that is cheapest in training",
    "r2": "The share of the variance that is explained: 1 is perfect",
    "rmse": "The typical error, with large errors counting most",
    "mae": "The mean size of the errors",
}


class Measure(NamedTuple):
    """A score in training and in any holdout."""

    name: str
    meaning: str
    values: list[str]


class Confusion(NamedTuple):
    """Actual classes down, and predicted ones across."""

    part: str
    counts: list[list[str]]
    recall: list[str]
    precision: list[str]


class Importance(NamedTuple):
    """A column's share of the gain."""

    name: str
    share: str
    length: float
    """Of its bar, as a percentage of the longest."""


class Scores(NamedTuple):
    """How well the tree predicts, and by which columns."""

    parts: list[str]
    measures: list[Measure]
    matrices: list[Confusion]
    importance: list[Importance]
    unlisted: str
    """The columns that `importance` leaves out."""
    notes: list[str]


def scores(subject: Subject, gains: dict[int, float]) -> Scores:
    """`gains` is the columns' importance."""
    found = {subject.scored_name(part): score for part, score in subject.scores.items()}
    measures = [Measure("Rows", "", [amount(score.rows) for score in found.values()])]
    for key, name in MEASURES.items():
        if any(key in score.figures for score in found.values()):
            values = [score.value(key) for score in found.values()]
            measures.append(Measure(name[0].upper() + name[1:], MEANINGS[key], values))
    matrices = [
        _confusion(part, score)
        for part, score in found.items()
        if isinstance(score, ClassScore) and len(subject.classes) <= FEW_CLASSES
    ]
    top, rest = max(gains.values(), default=0) or 1, [*gains.values()][MOST_COLUMNS:]
    importance = [
        Importance(subject.schema.fields[column].name, share(gain), round(100 * gain / top, 1))
        for column, gain in [*gains.items()][:MOST_COLUMNS]
    ]
    unlisted = f"{text.plural(len(rest), 'more column')}: {share(sum(rest))}" if rest else ""
    return Scores([*found], measures, matrices, importance, unlisted, [*_notes(subject)])


def _confusion(part: str, score: ClassScore) -> Confusion:
    counts = [[*map(amount, row)] for row in score.confusion.tolist()]
    return Confusion(part, counts, [*map(share, score.recall)], [*map(share, score.precision)])


def _notes(subject: Subject) -> Iterator[str]:
    if not subject.scores:
        yield "The scores of this imported tree need its data, which was not at hand."
        return
    if subject.shares_rows and not subject.scores_rows:
        yield (
            "These scores come from the segments’ counts, in which a row with a missing value is "
            "shared out. Predicting row by row gives slightly different ones."
        )
    if decision_rule(subject.schema.target):
        yield "Predictions follow the costs or the cut-off, and so do not aim at accuracy."
    if any(score.weighted for score in subject.scores.values()):
        yield "The scores count each row by its weight."
    if len(subject.classes) > FEW_CLASSES:
        yield f"With more than {FEW_CLASSES} classes, the confusion matrix is left out."
