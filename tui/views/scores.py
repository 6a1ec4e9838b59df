"""The whole tree's scores, as tables."""

import numpy as np
from rich.style import Style
from rich.text import Text

from dtcore import text
from dtcore.analysis import MEASURES, ClassScore, Score, column_importance, measure_of
from dtcore.arrays import Array, shares
from dtcore.export import class_symbol
from dtcore.text import clipped
from dtcore.tree import SEEN_CAVEAT, Classification, Regression, decision_rule
from tui.runtime.jobs import Task
from tui.views.view import Document
from tui.widgets.marks import class_name, level_bar
from tui.widgets.sections import Section, side_by_side
from tui.widgets.tabular import Column, counts, measures, table_lines, table_width
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM, foreground

FEW_CLASSES, MOST_CLASSES_IN_MATRIX = 8, 50
NOTE_WIDTH = 31
TWO_COLUMNS_FROM = 70
BARS_FROM = 110
"""The width from which the classes' rates have bars."""


class ScoresView(Document):
    """The scores, the columns' importance and the confusion matrices."""

    name = "Scores"

    @property
    def _importance(self) -> Task[dict[int, float]]:
        model = self.session.model
        return Task(
            "importance", model, "Scoring", lambda: column_importance(model.schema, model.root.tree)
        )

    def request(self, width: int, height: int) -> None:
        self.session.jobs.request(self.session.scores_task)
        self.session.jobs.request(self._importance)

    def lines(self, width: int, height: int) -> list[Text]:
        model, scores = self.session.model, self.session.scores
        gains = self.session.jobs.result(self._importance)
        if scores is None and model.dataset:
            return self.waiting(width, self.session.scores_task)
        lines = self.remembered(
            (model, gains, width), lambda: side_by_side(self._sections(scores, gains, width), width)
        )
        return self.page(lines, width, height)

    def _sections(
        self, scores: dict[str, Score] | None, gains: dict[int, float] | None, width: int
    ) -> list[Section]:
        schema = self.session.model.schema
        if not scores:
            scores, sections = {}, [wrapped("Scores need the tree's data.", width)]
        else:
            sections = [self._overall(scores, width)]
        by_class = [
            self._by_class(schema.part_name(name), score, width)
            for name, score in reversed(scores.items())
            if isinstance(score, ClassScore)
        ]
        importance = [[self._gains(gains, width)]] if gains else []
        # In one column, a long list of importances would push the confusion matrix out of sight.
        at = 0 if width >= TWO_COLUMNS_FROM else 1
        return sections + [
            one for own in (*by_class[:at], *importance, *by_class[at:]) for one in own
        ]

    def _by_class(self, part: str, score: ClassScore, width: int) -> list[Section]:
        target, most = self.session.model.schema.target, max(width // 4, 8)
        assert isinstance(target, Classification)
        names = [class_name(label, clipped(name, most)) for label, name in enumerate(target.names)]
        part += ", by weight" if score.weighted else ""
        rates = _titled(f"By class, {part}", _rates(score, names, width), width)
        if len(names) > MOST_CLASSES_IN_MATRIX:
            return [rates]
        matrix = _titled(f"Confusion, {part}", self._matrix(score, names), width)
        return [[*matrix, Text(), *rates]] if len(names) <= FEW_CLASSES else [matrix, rates]

    def _overall(self, scores: dict[str, Score], width: int) -> Section:
        schema, keys = self.session.model.schema, scores["training"].figures
        cells = [[text.count(score.rows) for score in scores.values()]]
        for key in keys:
            if isinstance(schema.target, Regression) and key != "r2":
                values = [score.figures[key] for score in scores.values()]
                cells.append(measures(values, schema.target.spread))
            else:
                cells.append([score.value(key) for score in scores.values()])
        columns = [Column("", ["rows", *(MEASURES[key] for key in keys)], right=False)]
        leading = 1 + [*keys].index(measure_of(scores["training"]))
        for name, own in zip(scores, zip(*cells, strict=True), strict=True):
            styled = [Text(cell, BOLD if at == leading else "") for at, cell in enumerate(own)]
            columns.append(Column(schema.part_name(name), styled))
        notes = [said] if (said := decision_rule(schema.target)) else []
        if scores["training"].weighted:
            notes.append(f"The scores count each row by its {schema.options.weight}.")
        if "holdout" not in scores:
            notes.append("No holdout. Press o to set one.")
        elif schema.holdout_seen:
            notes.append(SEEN_CAVEAT)
        room = min(max(table_width(columns), NOTE_WIDTH), width)
        lines = _titled("Overall", columns, width)
        for note in notes:
            lines += wrapped(note, room)
        return lines

    def _matrix(self, score: ClassScore, names: list[Text]) -> list[Column]:
        """A cell's tint is its share of the actual class, in the predicted class's colour."""
        size, parts = len(names), shares(score.confusion)
        written = np.reshape(counts(score.confusion.ravel().tolist()), (size, size))
        before = "as " if size <= FEW_CLASSES else ""
        widest = max(len(before) + 1, *map(len, written.ravel()))
        columns = [Column("actual", names, right=False)]
        for label in range(size):
            cells = [
                Text(words.rjust(widest), self._cell_style(label, share, actual == label))
                for actual, (words, share) in enumerate(
                    zip(written[:, label].tolist(), parts[:, label].tolist(), strict=True)
                )
            ]
            heading = Text.assemble((before, DIM), (class_symbol(label), foreground(label)))
            columns.append(Column(heading, cells))
        return columns

    def _cell_style(self, label: int, share: float, is_right: bool) -> Style:
        if not share:
            return DIM
        tint = self.theme.tint(label, round(0.1 + 0.35 * share, 2))
        return Style(bold=is_right) + (tint if self.theme.colourful else None)

    def _gains(self, gains: dict[int, float], width: int) -> Section:
        schema, top = self.session.model.schema, max(gains.values()) or 1
        names = [clipped(schema.fields[column].name, max(width // 2, 8)) for column in gains]
        first = Column("column", names, right=False)
        has_room = isinstance(schema.target, Regression) or width < TWO_COLUMNS_FROM
        wanted = width // (3 if has_room else 6)
        cells = max(min(max(wanted, 10), width - first.width - 10), 0)
        bars = [
            Text(f"{text.percent(share):>6} ") + level_bar(share / top, cells, self.theme.bar)
            for share in gains.values()
        ]
        whose = ", fitted rows" if schema.counts_fitted_rows else ""
        columns = [first, Column("share of the gain", bars, right=False)]
        return _titled("Importance" + whose, columns, width)


def _rates(score: ClassScore, names: list[Text], width: int) -> list[Column]:
    def cells(rates: Array) -> list[Text]:
        written = [Text("–" if np.isnan(rate) else text.percent(rate)) for rate in rates]
        if width < BARS_FROM:
            return written
        return [
            Text.assemble(
                words, " ", level_bar(np.nan_to_num(rate), width // 20, foreground(label))
            )
            for label, (words, rate) in enumerate(zip(written, rates, strict=True))
        ]

    rates = {"precision": score.precision, "recall": score.recall}
    after = " " * (width // 20 + 1) * (width >= BARS_FROM)
    return [Column("", names, False), *(Column(n + after, cells(own)) for n, own in rates.items())]


def _titled(title: str, columns: list[Column], width: int) -> Section:
    return [plain(title, BOLD), *table_lines(columns, 2 if table_width(columns) <= width else 1)]
