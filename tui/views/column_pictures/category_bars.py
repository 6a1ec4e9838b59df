"""The bars of categories: their classes side by side, or their means."""

from rich.style import Style
from rich.text import Text

from dtcore.export import GREY_LABEL, BarCell, class_symbol, plain_bar, stacked_bar
from dtcore.fit import Candidate
from dtcore.session import CategoryBar
from dtcore.tree import MEAN
from tui.views.column_pictures.scatter import mean_colour
from tui.views.column_pictures.stacks import Stack, filling
from tui.widgets.theme import DIM, Theme, foreground

FADED = 0.22


def symbols_bar(stack: Stack, gap: str) -> Text:
    """A symbol for each row."""
    runs = (
        ((class_symbol(label) + gap) * round(n), foreground(label)) for label, n in stack.items()
    )
    return Text.assemble(*runs)


def rate_bar(stack: Stack, rated: int | None, width: int, theme: Theme) -> Text:
    """The classes' shares, in the stack's order. If one is rated, the others are grey."""
    order = list(stack)

    def drawn(cell: BarCell) -> tuple[str, Style]:
        sides = order[cell.left], order[cell.right]
        if not theme.colourful:
            label = sides[cell.eighths < 4]
            return filling(label, order), foreground(label)
        left, right = ((one, 1) if rated in (one, None) else (GREY_LABEL, FADED) for one in sides)
        return cell.glyph, theme.ink(*left) + theme.tint(*right)

    return Text.assemble(*map(drawn, stacked_bar(list(stack.values()), width)))


def mean_bars(bars: list[CategoryBar], candidate: Candidate, width: int) -> list[Text]:
    """From zero, each in the colour of its branch's mean."""
    halves = [float(bar.stats[MEAN]) / 2 for bar in bars]
    low, high = min(*halves, 0), max(*halves, 0)
    zero = round(-low / (high - low or 1) * width)
    lines = []
    for bar, half in zip(bars, halves, strict=True):
        if half < 0:
            drawn = ("█" * max(round(half / low * zero), 1)).rjust(zero)
        else:
            drawn = " " * zero + plain_bar(half / (high or 1), width - zero)
        branch, *others = bar.branches
        style = DIM if branch is None or others else foreground(mean_colour(candidate, branch))
        lines.append(Text.assemble((drawn[:width], style)))
    return lines


def size_bar(share: float, width: int) -> Text:
    """A thin bar, to half a cell."""
    halves = max(round(share * width * 2), 1)
    return Text.assemble((("━" * (halves // 2) + "╸" * (halves % 2)).ljust(width), DIM))
