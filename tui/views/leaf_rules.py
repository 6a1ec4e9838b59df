"""The leaves' rules as lines of a given width: whole, or shortened so that no two read the same."""

from itertools import count

from rich.text import Text

from dtcore.explain.reasons import ROOT
from dtcore.explain.region import region_of
from dtcore.exploration.rows import Leaves
from dtcore.model import Model
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import DIM

FEW_CATEGORIES = 3
_MORE = "…"


class LeafRules:
    """Rules are worked out when they are first shown, and keep their wording from then on."""

    def __init__(self, model: Model, leaves: Leaves, width: int) -> None:
        self._model, self._leaves, self.width = model, leaves, width
        self._short: dict[int, list[Text]] = {}
        self._taken: set[str] = set()

    def whole(self, leaf: int) -> Text:
        return Text(" ").join(_pieces([*self._conditions(leaf).values()]))

    def in_lines(self, leaf: int) -> list[Text]:
        return self._flowed([*self._conditions(leaf).values()])

    def short(self, leaf: int) -> list[Text]:
        """In as few lines as tell it from the other leaves' rules."""
        if leaf not in self._short:
            whole = self.in_lines(leaf)
            for room in count(1):
                lines = whole if len(whole) <= room else self._within(leaf, room)
                words = " ".join(line.plain for line in lines)
                if lines is whole or (lines and words not in self._taken):
                    break
            self._short[leaf] = lines
            self._taken.add(words)
        return self._short[leaf]

    def _within(self, leaf: int, room: int) -> list[Text]:
        """Rules begin alike, so the conditions nearest to the root give way. None may fit."""
        conditions = self._conditions(leaf, FEW_CATEGORIES)
        lineage = self._model.root.lineage(self._leaves.path(leaf))
        latest = [*dict.fromkeys(node.split.column for node in lineage[::-1] if node.split)]
        best: list[Text] = []
        for size in range(1, len(latest) + 1):
            kept = [words for column, words in conditions.items() if column in latest[:size]]
            if len(lines := self._flowed([_MORE] * (size < len(latest)) + kept)) > room:
                break
            best = lines
        return best

    def _conditions(self, leaf: int, most: int | None = None) -> dict[int, str]:
        schema, region = self._model.schema, region_of(self._model.root, self._leaves.path(leaf))
        return {
            c: own.describe(schema.fields[c], c in schema.has_missing, most, len(region) > 1)
            for c, own in region.items()
        }

    def _flowed(self, conditions: list[str]) -> list[Text]:
        """Lines break between conditions, and inside one only if it is longer than a line."""
        lines: list[Text] = []
        for piece in _pieces(conditions):
            if lines and lines[-1].cell_len + 1 + piece.cell_len <= self.width:
                lines[-1] = Text.assemble(lines[-1], " ", piece)
            else:
                lines += [piece] if piece.cell_len <= self.width else wrapped(piece, self.width)
        return lines


def _pieces(conditions: list[str]) -> list[Text]:
    first, *others = conditions or [ROOT]
    start = Text.assemble(plain(first, DIM if first == _MORE else ""))
    return [start, *(Text.assemble(("and ", DIM), plain(words)) for words in others)]
