"""The line across the list of leaves, where the prediction turns from one class to the other."""

import numpy as np
from rich.text import Text

from dtcore import text
from dtcore.session import decision_figures
from dtcore.text import clipped
from tui.views.leaf_figures import Listing
from tui.widgets.dividers import ruled
from tui.widgets.marks import class_name
from tui.widgets.theme import BOLD, DIM, Theme

_DOT = Text.assemble((" · ", DIM))


class CutoffLine:
    """For two classes, in a list that is in order of one class's rate."""

    def __init__(self, listing: Listing, highest_first: bool) -> None:
        table, self._scores = listing.table, listing.scores
        target = table.schema.target
        assert target.positive is not None
        self._target, self._positive = target, target.positive
        self._is_above = highest_first == (table.label == target.positive)
        first = target.positive if self._is_above else 1 - target.positive
        self.place = int(np.count_nonzero((table.predicted == first) & (table.training.rows > 0)))
        """The number of leaves above it."""

    def lines(self, shown: range, width: int, most: int, theme: Theme) -> list[Text]:
        """The holdout's figures stand beside the training rows', or under them if `most` is 2.

        Where its place is not among those `shown`, it is dashed, and counts the leaves above it.
        """
        side, stroke = "↑" if self._is_above else "↓", "─"
        if not shown.start <= self.place <= shown.stop:
            side, stroke = f"{'first' if self._is_above else 'after'} {self.place:,}", "┄"
        positive, cutoff = self._positive, self._target.cutoff
        name = class_name(positive, clipped(self._target.names[positive], max(width // 8, 6)))
        figures = {} if cutoff is None else {"cut-off": text.exact_percent(cutoff)}
        said = _joined(figures | self._figures("training"))
        firsts = [Text.assemble(side, verb, name, _DOT, said) for verb in (" predict ", " ")]
        ways = [[first] for first in firsts]
        if "holdout" in self._scores:
            second = Text("holdout: ") + _joined(self._figures("holdout"))
            between = f" {stroke * 2} ", theme.key
            beside = [[Text.assemble(first, between, second)] for first in firsts]
            values = Text("holdout: " + " · ".join(self._figures("holdout").values()))
            beside += [[Text.assemble(firsts[-1], between, values)]]
            ways = beside + [[first, second][:most] for first in firsts]
        lines = next((way for way in ways if way[0].cell_len + 2 <= width), ways[-1])
        return [ruled(line, width, theme.key, stroke) for line in lines]

    def _figures(self, part: str) -> dict[str, str]:
        score = self._scores[part]
        figures = {"cost": score.value("cost")} if self._target.costs else {}
        return figures | {name: decision_figures(score)[name] for name in ("precision", "recall")}


def _joined(figures: dict[str, str]) -> Text:
    return _DOT.join(Text.assemble(f"{name} ", (words, BOLD)) for name, words in figures.items())
