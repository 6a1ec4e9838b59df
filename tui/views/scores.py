"""The whole tree's scores, as tables."""

import numpy as np
from rich.text import Text

from dtcore.analysis.importance import importance
from dtcore.analysis.metrics import ClassScore, Score
from dtcore.diagram.palette import symbol
from dtcore.explain.blocks import Block, Grid, Heading, Prose
from dtcore.tree.target import Classification
from dtcore.util import text
from tui.runtime.jobs import Task
from tui.views.view import Document
from tui.widgets.blocks import rendered

MOST_CLASSES_IN_MATRIX = 50
_NAMES = {"baseline": "majority", "r2": "R²", "rmse": "RMSE", "mae": "MAE"}


class ScoresView(Document):
    """The scores, the confusion matrices and the columns' importance."""

    name = "Scores"

    @property
    def _importance(self) -> Task[dict[int, float]]:
        model = self.session.model
        return Task(
            "importance", model, "Scoring", lambda _: importance(model.schema, model.root.tree)
        )

    def request(self, width: int, height: int) -> None:
        self.session.jobs.request(self.session.scores_task)
        self.session.jobs.request(self._importance)

    def lines(self, width: int, height: int) -> list[Text]:
        model, scores = self.session.model, self.session.scores
        shares = self.session.jobs.result(self._importance)
        if scores is None and model.dataset:
            return self.waiting(width, self.session.scores_task)
        lines = self.remembered(
            (model, shares, width), lambda: rendered(self._blocks(scores, shares), width)
        )
        return self.page(lines, width, height)

    def _blocks(
        self, scores: dict[str, Score] | None, shares: dict[int, float] | None
    ) -> list[Block]:
        fields = self.session.model.schema.fields
        blocks: list[Block] = (
            self._scores(scores) if scores else [Prose("Scores need the tree's data.")]
        )
        if shares:
            whose = ", fitted rows" if self.session.model.schema.other_rows else ""
            rows = [[fields[column].name, text.percent(share)] for column, share in shares.items()]
            blocks += [Heading("Importance" + whose), Grid(["column", "of the drop"], rows)]
        return blocks

    def _scores(self, scores: dict[str, Score]) -> list[Block]:
        schema = self.session.model.schema
        rows = [["rows", *(text.count(score.rows) for score in scores.values())]]
        for key in scores["training"].figures:
            spell = text.percent if key in ("accuracy", "baseline") else text.measure
            rows.append([_NAMES.get(key, key), *(spell(s.figures[key]) for s in scores.values())])
        blocks: list[Block] = [Grid(["", *map(schema.part_name, scores)], rows)]
        if weighted := scores["training"].weighted:
            blocks.append(Prose(f"The scores count each row by its {schema.options.weight}."))
        if "holdout" not in scores:
            blocks.append(Prose("No holdout. Press o to set one."))
        elif schema.holdout_seen:
            blocks.append(Prose(f"The holdout {schema.holdout_caveat}, which flatters its score."))
        for name, score in reversed(scores.items()):
            part = schema.part_name(name) + (", by weight" if weighted else "")
            if isinstance(score, ClassScore) and isinstance(schema.target, Classification):
                blocks += _by_class(part, score, schema.target.names)
        return blocks


def _by_class(part: str, score: ClassScore, names: tuple[str, ...]) -> list[Block]:
    labelled = [f"{symbol(label)} {name}" for label, name in enumerate(names)]
    rates = [
        [name, *("–" if np.isnan(rate) else text.percent(rate) for rate in pair)]
        for name, *pair in zip(labelled, score.precision, score.recall, strict=True)
    ]
    blocks: list[Block] = [Heading(f"By class, {part}"), Grid(["", "precision", "recall"], rates)]
    if len(names) <= MOST_CLASSES_IN_MATRIX:
        rows = [
            [name, *map(text.count, row)]
            for name, row in zip(labelled, score.confusion, strict=True)
        ]
        header = ["actual", *(f"as {symbol(label)}" for label in range(len(names)))]
        blocks += [Heading(f"Confusion, {part}"), Grid(header, rows)]
    return blocks
