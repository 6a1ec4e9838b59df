"""A drawing of the tree, in colour."""

from functools import lru_cache
from typing import NamedTuple

from rich.style import Style
from rich.text import Text

from dtcore.export import Drawing, Piece, PieceRole, Spot, line_width
from tui.widgets.marks import bar_cell
from tui.widgets.text import shifted
from tui.widgets.theme import BOLD, DIM, Theme, foreground

PALEST, STRONGEST = 0.07, 0.3


def painted(drawing: Drawing, xs: range, ys: range, theme: Theme) -> list[Text]:
    """The part of a drawing that is in sight."""
    looks: dict[Spot | None, _Look] = {
        spot: _look(drawing, spot, theme) for spot in drawing.layout.spots
    }
    return [
        _line(tuple((run.x, tuple(run.pieces), looks.get(run.card)) for run in runs), xs, theme)
        for runs in drawing.lines(xs, ys)
    ]


class _Look(NamedTuple):
    fill: Style
    border: Style


def _look(drawing: Drawing, spot: Spot, theme: Theme) -> _Look:
    """A card has its prediction's colour, the stronger the purer it is."""
    item, faces = spot.item, drawing.faces
    is_boxed, is_cursor = faces.of(item).is_boxed, item.path == drawing.cursor
    if item.hidden_siblings or not theme.colourful:
        is_marked = is_cursor and not (is_boxed or item.hidden_siblings)
        return _Look(theme.cursor(True) if is_marked else Style.null(), DIM)
    card = faces.cards.of(item.node)
    strength = round(card.strength, 1)
    tint = PALEST + (STRONGEST - PALEST) * strength
    if not is_boxed:
        return _Look(theme.cursor(True) if is_cursor else theme.tint(card.label, tint), DIM)
    fill = Style.null() if faces.is_previewed(item) else theme.tint(card.label, 0.6 * tint)
    return _Look(fill, theme.ink(card.label, 0.55 + 0.45 * strength))


@lru_cache(256)
def _line(
    runs: tuple[tuple[int, tuple[Piece, ...], _Look | None], ...], xs: range, theme: Theme
) -> Text:
    """Most lines stay as they are when the cursor moves."""
    left = at = min(runs[0][0], xs.start) if runs else xs.start
    parts: list[str | tuple[str, Style]] = []
    for x, pieces, look in runs:
        parts.append(" " * (x - at))
        parts += (_styled(piece, look or _Look(Style.null(), DIM), theme) for piece in pieces)
        at = x + line_width(pieces)
    line = shifted(Text.assemble(*parts), xs.start - left)
    line.truncate(len(xs), overflow="crop")
    return line


@lru_cache(4096)
def _styled(piece: Piece, look: _Look, theme: Theme) -> tuple[str, Style]:
    if piece.cell:
        return bar_cell(piece.cell, theme.colourful)
    if piece.on_path:
        return piece.text, look.fill + (BOLD if piece.role is PieceRole.CONDITION else theme.key)
    styles = {
        PieceRole.QUIET: DIM,
        PieceRole.TITLE: BOLD,
        PieceRole.CLASS: foreground(piece.label),
        PieceRole.BORDER: look.border,
        PieceRole.EDGE: DIM,
        PieceRole.HAND_MADE: theme.key,
        PieceRole.WARNING: theme.warning,
    }
    return piece.text, look.fill + styles.get(piece.role)
