"""Lines that name keys: a dialog's hints, the footer, and the progress that takes its place."""

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual.binding import ActiveBinding

from tui.runtime.jobs import Job
from tui.widgets.theme import DIM, Theme

Hint = tuple[str, str, str]
"""A key, what it does, and the action that a click on it runs, if any."""
MOST_KEYS = 8
PROGRESS_CELLS = 20
_KEY_NAMES = {
    "up": "↑", "down": "↓", "left": "←", "right": "→", "enter": "⏎", "escape": "Esc",
    "question_mark": "?", "slash": "/", "colon": ":", "pageup": "PgUp", "pagedown": "PgDn",
    "left_square_bracket": "[", "right_square_bracket": "]",
    "less_than_sign": "<", "greater_than_sign": ">",
}  # fmt: skip


def key_label(key: str) -> str:
    """A key as the user sees it, from Textual's name for it."""
    if len(key) == 1:
        return key
    return "+".join(_KEY_NAMES.get(part, part.capitalize()) for part in key.split("+"))


def clickable(action: str) -> Style:
    return Style(meta={"@click": action})


def are_crowded(hints: Sequence[Hint], width: int) -> bool:
    """Whether a line of these keys would lack the room to keep them well apart."""
    return sum(len(key + label) + 3 for key, label, _ in hints) > width


def key_hints(hints: Sequence[Hint], width: int, theme: Theme) -> Text:
    """A line of keys, closer together if they would not fit."""
    pieces = []
    for key, label, action in hints:
        style = clickable(action) if action else ""
        pieces.append(Text.assemble((theme.key_name(key), theme.key), f" {label}", style=style))
    is_roomy = sum(piece.cell_len + 2 for piece in pieces) <= width
    return Text(" ") + Text("  " if is_roomy else " ").join(pieces)


def footer(keys: Sequence[ActiveBinding], width: int, theme: Theme) -> Text:
    """As many of the first keys as have room. A click presses a key that is not one of a pair."""
    hints: list[Hint] = []
    for active in keys[:MOST_KEYS]:
        binding = active.binding
        press = "" if binding.key_display else f"app.simulate_key('{binding.key}')"
        key = theme.key_name(binding.key_display or key_label(binding.key))
        hints.append((key, binding.description, press))
    while len(hints) > 1 and are_crowded(hints, width):
        hints.pop()
    return key_hints(hints, width, theme)


def progress_line(job: Job[object], holds_keys: bool, theme: Theme) -> Text:
    filled = round(min(max(job.done, 0), 1) * PROGRESS_CELLS)
    bar = Text.assemble(("━" * filled, theme.key), ("─" * (PROGRESS_CELLS - filled), DIM))
    line = Text.assemble(f" {job.doing} ", bar, f" {job.done:.0%}  ", ("Esc", theme.key), " cancel")
    if holds_keys:
        line.append("  Your keys are waiting.", DIM)
    return line
