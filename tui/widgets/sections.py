"""Blocks of lines, set side by side where there is room."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise, zip_longest

from rich.text import Text

from tui.widgets.text import padded

GAP, WIDEST_GAP = 4, 12
Section = list[Text]


def side_by_side(sections: Sequence[Section], width: int) -> list[Text]:
    """The sections in their order, in the columns that need the fewest lines."""
    ways = [way for count in range(len(sections)) for way in in_columns(sections, count + 1)]
    fitting = [way for way in ways[1:] if sum(_width(one) + GAP for one in way) - GAP <= width]
    *before, last = min([ways[0], *fitting], key=lambda way: (max(map(len, way)), -len(way)))
    gap = min((width - sum(map(_width, [*before, last]))) // max(len(before), 1), WIDEST_GAP)
    widths = [_width(column) + gap for column in before]
    return [
        Text.assemble(*map(padded, (cell.copy() for cell in cells), widths), end)
        for *cells, end in zip_longest(*before, last, fillvalue=Text())
    ]


def in_columns(sections: Sequence[Section], columns: int) -> Iterator[list[Section]]:
    """Every way to fill so many columns with whole sections, in their order."""
    for cuts in combinations(range(1, len(sections)), columns - 1):
        runs = pairwise((0, *cuts, len(sections)))
        yield [_stacked(sections[start:stop]) for start, stop in runs]


def _stacked(sections: Sequence[Section]) -> Section:
    return [line for section in sections for line in (Text(), *section)][1:]


def _width(section: Section) -> int:
    return max(line.cell_len for line in section)
