"""The line across the list of leaves, where the prediction turns from one class to the other."""

import numpy as np
from rich.text import Text

from dtcore.analysis.metrics import ClassScore, Score
from dtcore.analysis.segment_table import SegmentTable
from dtcore.tree.target import Classification
from dtcore.util import text
from dtcore.util.text import clipped
from tui.widgets.dividers import ruled
from tui.widgets.marks import class_name
from tui.widgets.theme import BOLD, DIM, Theme

_DOT = Text.assemble((" · ", DIM))


class CutoffLine:
    """For two classes, in a list that is in order of one class's rate."""

    def __init__(self, table: SegmentTable, highest_first: bool) -> None:
        target = table.schema.target
        assert isinstance(target, Classification) and target.positive is not None
        self._target, self._positive = target, target.positive
        self._is_above = highest_first == (table.label == target.positive)
        first = target.positive if self._is_above else 1 - target.positive
        self.place = int(np.count_nonzero((table.predicted == first) & (table.training.rows > 0)))
        """The number of leaves above it."""

    def lines(
        self, scores: dict[str, Score], shown: range, width: int, most: int, theme: Theme
    ) -> list[Text]:
        """The holdout's figures stand beside the training rows', or under them if `most` is 2.

        Where its place is not among those `shown`, it is dashed, and counts the positive leaves.
        """
        is_in_place = shown.start <= self.place <= shown.stop
        side = "↑" if self._is_above else "↓"
        if not is_in_place:
            side = f"first {self.place:,}" if self._is_above else f"after {self.place:,}"
        name = clipped(self._target.names[self._positive], max(width // 8, 6))
        cutoffs = [] if self._target.cutoff is None else [text.exact_percent(self._target.cutoff)]
        for verb, places in ((" predict ", 1), (" ", 1), (" ", 0)):
            line = _DOT.join(
                [
                    Text(side + verb) + class_name(self._positive, name),
                    *(Text.assemble("cut-off ", (words, BOLD)) for words in cutoffs),
                    *self._figures(scores.get("training"), places),
                ]
            )
            if line.cell_len + 4 <= width:
                break
        lines, stroke = [line], "─" if is_in_place else "┄"
        if held := self._figures(scores.get("holdout"), places):
            second = Text("holdout: ") + _DOT.join(held)
            both = Text.assemble(line, (f" {stroke * 2} ", theme.key), second)
            lines = [both] if both.cell_len + 4 <= width else [line, second][:most]
        return [ruled(line, width, theme.key, stroke) for line in lines]

    def _figures(self, score: Score | None, places: int) -> list[Text]:
        if not isinstance(score, ClassScore):
            return []
        said = {"cost": score.value("cost")} if self._target.costs else {}
        for name, shares in (("precision", score.precision), ("recall", score.recall)):
            share = shares[self._positive]
            said[name] = "–" if np.isnan(share) else text.percent(share, places)
        return [Text.assemble(f"{name} ", (words, BOLD)) for name, words in said.items()]
