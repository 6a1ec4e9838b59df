"""A drawing of the tree, in colour."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual.geometry import Region, Size

from dtcore.export import Drawing, Piece, PieceRole, Spot, line_width
from tui.widgets.marks import bar_cell, ink
from tui.widgets.text import shifted
from tui.widgets.theme import BOLD, DIM, Theme, foreground

PALEST, STRONGEST = 0.08, 0.26
"""The share of a class's colour in a small card's fill. A box has less."""


def sight_of(drawing: Drawing, size: Size) -> Region:
    """The part of a drawing to show in a panel. Its corner is negative if there is room to spare.

    A drawing that is too large is cropped around the cursor.
    """
    layout = drawing.layout
    cursor = layout.spot(drawing.cursor or ()) or layout.top
    x = -((size.width - layout.width) // 2)
    if layout.width > size.width:
        x = min(max(cursor.centre - size.width // 2, 0), layout.width - size.width)
    y = -((size.height - layout.height) // 3)
    if layout.height > size.height:
        y = max(min(cursor.bottom - size.height, cursor.y), 0)
    return Region(x, y, *size)


def painted(drawing: Drawing, sight: Region, theme: Theme) -> list[Text]:
    """The lines of a drawing that are in sight."""
    looks = {spot: _look(drawing, spot, theme) for spot in drawing.layout.spots}
    drawn = drawing.lines()
    lines = []
    for y in sight.line_range:
        runs = drawn[y] if 0 <= y < len(drawn) else []
        styled_runs = tuple(
            _Run(run.x, tuple(run.pieces), looks[run.card] if run.card else _NO_LOOK)
            for run in runs
        )
        lines.append(_line(styled_runs, sight.column_range, theme))
    return lines


def styled_line(pieces: Iterable[Piece], theme: Theme) -> Text:
    """Some of a card's words, for use outside the card."""
    return Text.assemble(*(_styled(piece, _NO_LOOK, theme) for piece in pieces))


class _Look(NamedTuple):
    """The styles of one card."""

    fill: Style
    border: Style


_NO_LOOK = _Look(fill=Style.null(), border=DIM)


class _Run(NamedTuple):
    x: int
    pieces: tuple[Piece, ...]
    look: _Look


def _look(drawing: Drawing, spot: Spot, theme: Theme) -> _Look:
    """A card has the colour of its prediction: a class's, or a level of a regression's."""
    style = drawing.faces.style
    if spot.item.hidden_siblings or not theme.colourful:
        return _NO_LOOK
    card = drawing.faces.cards.of(spot.item.node)
    if card.has_classes:
        strength = round(card.strength, 1)
        tint = PALEST + (STRONGEST - PALEST) * strength
        fill = theme.tint(card.label, 0.6 * tint if style.is_boxed else tint)
        border = theme.ink(card.label, 0.6 + 0.4 * strength)
    else:
        fill = theme.level_tint(card.level)
        border = theme.level
    if drawing.is_previewed(spot):
        fill = Style.null()
    elif drawing.is_cursor(spot) and not style.is_boxed:
        fill = theme.cursor(focused=True)
    return _Look(fill, border)


@lru_cache(256)
def _line(runs: tuple[_Run, ...], xs: range, theme: Theme) -> Text:
    """One line. It is cached, since most lines stay as they are when the cursor moves."""
    left = min(runs[0].x, xs.start) if runs else xs.start
    end = left
    parts: list[str | tuple[str, Style]] = []
    for run in runs:
        parts.append(" " * (run.x - end))
        parts += (_styled(piece, run.look, theme) for piece in run.pieces)
        end = run.x + line_width(run.pieces)
    line = shifted(Text.assemble(*parts), xs.start - left)
    line.truncate(len(xs), overflow="crop")
    return line


@lru_cache(4096)
def _styled(piece: Piece, look: _Look, theme: Theme) -> tuple[str, Style]:
    if piece.cell:
        glyph, style = bar_cell(piece.cell, theme.colourful)
        return glyph * len(piece.text), style
    styles = {
        PieceRole.QUIET: DIM,
        PieceRole.TITLE: BOLD,
        PieceRole.CLASS: foreground(piece.label),
        PieceRole.PREDICTED_CLASS: ink(theme, piece.label) + BOLD,
        PieceRole.BORDER: look.border,
        PieceRole.EDGE: DIM,
        PieceRole.HAND_MADE: theme.key,
        PieceRole.WARNING: theme.warning,
    }
    style = theme.key if piece.on_path else styles.get(piece.role, Style.null())
    return piece.text, look.fill + style
