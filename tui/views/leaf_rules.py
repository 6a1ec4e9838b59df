"""The leaves' rules as lines of a given width: whole, or shortened so that no two read the same."""

from functools import lru_cache
from itertools import count

from rich.cells import cell_len
from rich.text import Text

from dtcore.analysis import SegmentTable
from dtcore.explain import ROOT_NAME
from dtcore.export import condition_lines
from dtcore.text import visible
from dtcore.tree import Region, rule_of
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import DIM

CATEGORIES_NAMED = 1, 3, None
_MORE = "…"


class LeafRules:
    """Rules are worked out when they are first shown, and keep their wording from then on."""

    def __init__(self, table: SegmentTable, width: int) -> None:
        self._table, self.width = table, width
        self._routes: dict[int, tuple[dict[int, Region], list[int]]] = {}
        self._whole: dict[tuple[int, int], list[Text]] = {}
        self._short: dict[int, list[Text]] = {}
        self._taken: set[tuple[str, ...]] = set()

    def in_lines(self, leaf: int) -> list[Text]:
        return self.across(leaf, self.width)

    def across(self, leaf: int, width: int) -> list[Text]:
        if (leaf, width) not in self._whole:
            self._whole[leaf, width] = _flowed([*self._conditions(leaf).values()], width)
        return self._whole[leaf, width].copy()

    def length(self, leaf: int) -> int:
        return _length([*self._conditions(leaf).values()])

    def short(self, leaf: int, least: int) -> list[Text]:
        """In `least` lines, or as many more as tell it from the other leaves' rules."""
        if leaf not in self._short:
            whole = [*self._conditions(leaf).values()]
            for lines in count(least):
                said = whole if self._fits(whole, lines) else self._within(leaf, lines)
                if said is whole or (said and tuple(said) not in self._taken):
                    break
            flowed = _flowed(said, self.width)
            self._short[leaf] = flowed if len(flowed) <= lines else _filled(said, self.width)
            self._taken.add(tuple(said))
        return self._short[leaf]

    def _fits(self, conditions: list[str], lines: int) -> bool:
        if (cells := _length(conditions)) > lines * self.width:
            return False
        return cells <= self.width or len(_filled(conditions, self.width)) <= lines

    def _within(self, leaf: int, lines: int) -> list[str]:
        """Long lists give way first, and then conditions near the root, which many rules share.

        The last condition stays. If even that does not fit, there is none.
        """
        _, latest = self._route(leaf)
        wordings = [self._conditions(leaf, most) for most in CATEGORIES_NAMED]
        kept: dict[int, str] = {}

        def said(own: dict[int, str]) -> list[str]:
            return [_MORE] * (len(own) < len(latest)) + [own[c] for c in wordings[0] if c in own]

        for wording in wordings:
            for column in latest if wording is wordings[0] else [*kept]:
                tried = kept | {column: wording[column]}
                if self._fits(said(tried), lines):
                    kept = tried
        return said(kept) if latest and latest[0] in kept else []

    def _route(self, leaf: int) -> tuple[dict[int, Region], list[int]]:
        """The leaf's region, and its columns from the last that was split on to the first."""
        if leaf not in self._routes:
            root, path = self._table.root, self._table.path(leaf)
            columns = (node.split.column for node in root.lineage(path)[::-1] if node.split)
            self._routes[leaf] = rule_of(root, path), [*dict.fromkeys(columns)]
        return self._routes[leaf]

    def _conditions(self, leaf: int, most: int | None = None) -> dict[int, str]:
        schema, (region, _) = self._table.schema, self._route(leaf)
        return {
            c: own.describe(schema.fields[c], c in schema.has_missing, most, len(region) > 1)
            for c, own in region.items()
        }


def _flowed(conditions: list[str], width: int) -> list[Text]:
    """Lines break between conditions, and inside one only if it is longer than a line."""
    lines: list[Text] = []
    for piece in _pieces(conditions):
        if lines and lines[-1].cell_len + 1 + piece.cell_len <= width:
            lines[-1] = Text.assemble(lines[-1], " ", piece)
        else:
            lines += [piece] if piece.cell_len <= width else wrapped(piece, width)
    return lines


def _filled(conditions: list[str], width: int) -> list[Text]:
    """Lines break inside conditions too."""
    rule, start, lines = Text(" ").join(_pieces(conditions)), 0, list[Text]()
    for words in condition_lines(rule.plain, width):
        line, start = rule[start : start + len(words)], start + len(words) + 1
        lines += [line] if line.cell_len <= width else wrapped(line, width)
    return lines


def _length(conditions: list[str]) -> int:
    return sum(map(_cells, conditions)) + len(" and ") * (len(conditions) - 1)


@lru_cache(maxsize=1024)
def _cells(words: str) -> int:
    return cell_len(visible(words))


def _pieces(conditions: list[str]) -> list[Text]:
    first, *others = conditions or [ROOT_NAME]
    start = Text.assemble(plain(first, DIM if first == _MORE else ""))
    return [start, *(Text.assemble(("and ", DIM), plain(words)) for words in others)]
