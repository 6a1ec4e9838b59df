"""The whole tree's scores, as tables side by side."""

import math
from itertools import zip_longest

import numpy as np
from rich.style import Style
from rich.text import Text

from dtcore import text
from dtcore.analysis import MEASURES, ClassScore, Score, column_importance, measure_of
from dtcore.arrays import Array, shares
from dtcore.export import class_symbol
from dtcore.text import clipped
from dtcore.tree import SEEN_CAVEAT, Classification, Regression, Schema, decision_rule
from tui.runtime.jobs import Task
from tui.views.view import Document
from tui.widgets.marks import class_name
from tui.widgets.tabular import (
    Column,
    Stretch,
    counts,
    fitted_table,
    measures,
    table_lines,
    thin_bar,
    words_column,
)
from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import BOLD, DIM, foreground

FEW_CLASSES, MOST_CLASSES_IN_MATRIX = 8, 50
LEAST_HEIGHT, MOST_HEIGHT = 7, 10
HEADING_LINES = 2
"""A table's title and its headings."""
GAP = 4
NOTE_WIDTH, LONGEST_NAME = 28, 20
SHORTEST_BAR, LONGEST_BAR = 4, 30

Block = list[Text]


class ScoresView(Document):
    """The scores, the confusion matrix and the columns' importance, in a band that scrolls."""

    name = "Scores and importance"

    @property
    def wanted_height(self) -> int:
        """It is known before the scores are, so that the charts below keep still."""
        model = self.session.model
        schema = model.schema
        has_holdout = model.root.holdout_stats is not None
        if schema.options.cost:
            return MOST_HEIGHT
        least = LEAST_HEIGHT + 1 if schema.options.weight or schema.holdout_seen else LEAST_HEIGHT
        classes = len(schema.target.labels or ())
        confusion = HEADING_LINES + classes * (2 if has_holdout else 1)
        return min(max(confusion, least), MOST_HEIGHT)

    @property
    def _importance_task(self) -> Task[dict[int, float]]:
        model = self.session.model
        return Task(
            "importance", model, "Scoring", lambda: column_importance(model.schema, model.root.tree)
        )

    def request(self, width: int, height: int) -> None:
        self.session.jobs.request(self.session.scores_task)
        self.session.jobs.request(self._importance_task)

    def lines(self, width: int, height: int) -> list[Text]:
        model, scores = self.session.model, self.session.scores
        importance = self.session.jobs.result(self._importance_task)
        if scores is None and model.dataset:
            return self.waiting(width, self.session.scores_task)
        lines = self.remembered(
            (model, importance, width, height),
            lambda: self._band(scores or {}, importance or {}, width, height),
        )
        return self.page(lines, width, height)

    def _band(
        self, scores: dict[str, Score], importance: dict[int, float], width: int, height: int
    ) -> Block:
        """The tables from left to right. One that has no room there goes below the others."""
        schema = self.session.model.schema
        band = self._overall(scores) if scores else []
        by_class = {part: score for part, score in scores.items() if isinstance(score, ClassScore)}
        confusion = self._confusion(by_class) if by_class else []
        if confusion and len(confusion) <= len(band) and _fits_beside(band, confusion, width):
            band, confusion = _side_by_side([band, confusion]), []  # the notes go under both
        for note in _notes(schema, scores):
            band += wrapped(note, min(max(_width(band), NOTE_WIDTH), width))

        below: list[Block] = []
        if confusion and _fits_beside(band, confusion, width):
            band = _side_by_side([band, confusion])
        elif confusion:
            below.append(confusion)
        if importance:
            room = width - _width(band) - GAP
            if room >= _list_width(schema, importance) - SHORTEST_BAR:
                band = _side_by_side([band, self._importance(importance, room, height)])
            else:
                below.append(self._importance(importance, width, height - len(band) - 1))
        for block in below:
            band += [Text(), *block]
        return band

    def _overall(self, scores: dict[str, Score]) -> Block:
        schema, training = self.session.model.schema, scores["training"]
        figures = {"rows": [text.count(score.rows) for score in scores.values()]}
        for key in training.figures:
            if isinstance(schema.target, Regression) and key != "r2":
                values = [score.figures[key] for score in scores.values()]
                figures[MEASURES[key]] = measures(values, schema.target.spread)
            else:
                figures[MEASURES[key]] = [score.value(key) for score in scores.values()]
        leading = MEASURES[measure_of(training)]
        columns = [Column("", list(figures), right=False)]
        for at, part in enumerate(scores):
            cells = [
                Text(row[at], BOLD if name == leading else "") for name, row in figures.items()
            ]
            columns.append(Column(self._part_name(part), cells))
        return [plain("Overall", BOLD), *table_lines(columns)]

    def _part_name(self, part: str) -> Text:
        style = self.theme.holdout if part == "holdout" else DIM
        return plain(self.session.model.schema.part_name(part), style)

    def _confusion(self, scores: dict[str, ClassScore]) -> Block:
        """A line for each actual class in each part. The holdout, which tells more, comes first."""
        schema = self.session.model.schema
        assert isinstance(schema.target, Classification)
        names = [
            class_name(label, clipped(name, LONGEST_NAME))
            for label, name in enumerate(schema.target.names)
        ]
        scores = dict(reversed(scores.items()))
        title = "Confusion"
        columns = []
        if len(scores) > 1:
            blanks = [Text()] * (len(names) - 1)
            parts = [cell for part in scores for cell in (self._part_name(part), *blanks)]
            columns.append(Column("", parts, right=False))
        else:
            title += f", {schema.part_name('training')}"
        if scores["training"].weighted:
            title += ", by weight"

        columns.append(Column("actual", names * len(scores), right=False))
        if len(names) <= MOST_CLASSES_IN_MATRIX:
            matrix = self._matrix(np.vstack([score.confusion for score in scores.values()]))
        else:
            title, matrix = title.replace("Confusion", "By class"), []
        rates = [
            _rates("precision", np.concatenate([score.precision for score in scores.values()])),
            _rates("recall", np.concatenate([score.recall for score in scores.values()])),
        ]
        # A wide matrix would push the rates out of sight.
        columns += matrix + rates if len(names) <= FEW_CLASSES else rates + matrix
        return [plain(title, BOLD), *table_lines(columns)]

    def _matrix(self, confusion: Array) -> list[Column]:
        """A cell's tint is its share of the actual class, in the predicted class's colour.

        `confusion` is (parts × actual classes, predicted classes).
        """
        classes, row_shares = confusion.shape[1], shares(confusion)
        written = np.reshape(counts(confusion.ravel().tolist()), confusion.shape)
        cell_width = max(len("→ ●"), *map(len, written.ravel()))
        columns = []
        for label in range(classes):
            cells = []
            for row, share in enumerate(row_shares[:, label].tolist()):
                style = self._cell_style(label, share, is_right=row % classes == label)
                cells.append(Text(str(written[row, label]).rjust(cell_width), style))
            heading = Text.assemble(("→ ", DIM), (class_symbol(label), foreground(label)))
            columns.append(Column(heading, cells))
        return columns

    def _cell_style(self, label: int, share: float, is_right: bool) -> Style:
        if not share:
            return DIM
        tint = self.theme.tint(label, round(0.1 + 0.35 * share, 2))
        return Style(bold=is_right) + (tint if self.theme.colourful else None)

    def _importance(self, importance: dict[int, float], width: int, height: int) -> Block:
        """The list goes on beside itself while there is room, and then below."""
        schema = self.session.model.schema
        per_list = max(height - HEADING_LINES, 1)
        most_lists = max((width + GAP) // (_list_width(schema, importance) + GAP), 1)
        lists = min(math.ceil(len(importance) / per_list), most_lists)
        per_list = min(per_list, math.ceil(len(importance) / lists))
        list_width = (width + GAP) // lists - GAP

        names = [schema.fields[column].name for column in importance]
        percents = [text.percent(share) for share in importance.values()]
        levels = np.array([*importance.values()]) / (max(importance.values()) or 1)

        def bars(cells: int) -> list[Text]:
            return [thin_bar(level, cells, self.theme.bar, self.theme) for level in levels.tolist()]

        bar_heading = "of the gain"
        if list_width - _list_width(schema, importance) + SHORTEST_BAR < len(bar_heading):
            bar_heading = ""
        columns: list[Column | Stretch] = [
            words_column("column", names, least=LONGEST_NAME),
            Column("share", percents),
            Stretch(bar_heading, bars, least=SHORTEST_BAR, most=LONGEST_BAR, priority=1),
        ]
        heading, *lines = fitted_table(columns, list_width, gap=1)
        blocks = [[heading] for _ in range(lists)]
        for rank, line in enumerate(lines):
            blocks[rank // per_list % lists].append(line)
        title = "Importance, fitted rows" if schema.counts_fitted_rows else "Importance"
        return [plain(title, BOLD), *_side_by_side(blocks)]


def _notes(schema: Schema, scores: dict[str, Score]) -> list[str]:
    if not scores:
        return ["Scores need the tree's data."]
    notes = []
    if "holdout" not in scores:
        notes.append("No holdout. Press o to keep some rows for testing.")
    elif schema.holdout_seen:
        notes.append(SEEN_CAVEAT)
    if rule := decision_rule(schema.target):
        notes.append(rule)
    if scores["training"].weighted:
        notes.append(f"The scores count each row by its {schema.options.weight}.")
    return notes


def _rates(heading: str, rates: Array) -> Column:
    return Column(heading, ["–" if np.isnan(rate) else text.percent(rate) for rate in rates])


def _list_width(schema: Schema, importance: dict[int, float]) -> int:
    """The cells for a list of importances with its shortest bars."""
    names = words_column("column", [schema.fields[column].name for column in importance])
    return min(names.most, LONGEST_NAME) + len(" 100.0% ") + SHORTEST_BAR


def _fits_beside(left: Block, right: Block, width: int) -> bool:
    return _width(left) + GAP + _width(right) <= width


def _side_by_side(blocks: list[Block]) -> Block:
    *before, last = blocks
    widths = [_width(block) + GAP for block in before]
    lines = []
    for *cells, end in zip_longest(*before, last, fillvalue=Text()):
        starts = [padded(cell.copy(), width) for cell, width in zip(cells, widths, strict=True)]
        lines.append(Text.assemble(*starts, end))
    return lines


def _width(block: Block) -> int:
    return max((line.cell_len for line in block), default=0)
