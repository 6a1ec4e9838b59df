"""A drawing of the tree, in colour."""

from rich.style import Style
from rich.text import Text

from dtcore.diagram.drawing import Drawing, Run
from dtcore.diagram.faces import Piece, Role
from tui.widgets.marks import bar_cell
from tui.widgets.text import shifted
from tui.widgets.theme import BOLD, DIM, Theme, foreground

PALEST, STRONGEST = 0.07, 0.3


def painted(drawing: Drawing, xs: range, ys: range, theme: Theme) -> list[Text]:
    """The part of a drawing that is in sight."""
    lines = []
    for runs in drawing.lines(xs, ys):
        left = min(runs[0].x, xs.start) if runs else xs.start
        line, at = Text(), left
        for run in runs:
            own = _run(drawing, run, theme)
            line.append(" " * (run.x - at)).append_text(own)
            at = run.x + own.cell_len
        line = shifted(line, xs.start - left)
        line.truncate(len(xs), overflow="crop")
        lines.append(line)
    return lines


def _run(drawing: Drawing, run: Run, theme: Theme) -> Text:
    fill, border = Style.null(), DIM
    if run.card and not (item := run.card.item).siblings and theme.colourful:
        card = drawing.faces.cards.of(item.node)
        is_tried = drawing.faces.is_previewed(item)
        strength = PALEST + (STRONGEST - PALEST) * round(card.strength, 1)
        if drawing.faces.of(item).is_boxed:
            border = theme.ink(card.label, 0.55 + 0.45 * round(card.strength, 1))
            strength *= 0.6
        fill = Style.null() if is_tried and border != DIM else theme.tint(card.label, strength)
        if item.path == drawing.cursor and not drawing.faces.of(item).is_boxed:
            fill = theme.cursor(True)
    return Text.assemble(*(_piece(piece, border, theme) for piece in run.pieces), style=fill)


def _piece(piece: Piece, border: Style, theme: Theme) -> tuple[str, Style]:
    if piece.cell:
        return bar_cell(piece.cell, theme.colourful)
    styles = {
        Role.QUIET: DIM,
        Role.TITLE: BOLD,
        Role.CLASS: foreground(piece.label),
        Role.BORDER: border,
        Role.EDGE: DIM,
        Role.HAND_MADE: theme.key,
        Role.WARNING: theme.warning,
    }
    if piece.on_path:
        return piece.text, BOLD if piece.role is Role.CONDITION else theme.key
    return piece.text, styles.get(piece.role, Style.null())
