"""The two lines at the foot of the explorer: the workspaces, and the keys that matter most."""

import sys

from rich.style import Style
from rich.text import Text

from tui.actions.registry import ACTIONS
from tui.state.session import Session
from tui.views.arrangements import Space
from tui.views.workspace import Workspace
from tui.widgets.panel import Hint, clickable, key_hints
from tui.widgets.text import apart
from tui.widgets.theme import BOLD, DIM, Theme

# Actions in the order in which they are shown. Those with the highest numbers give way first.
_SPLITTING = {
    "split": 0, "next": 1, "grow": 0, "cut": 2, "edit": 3, "undo": 1, "best": 8, "class": 6,
    "options": 4, "export": 5, "round": 7, "stability": 9, "lookahead": 9, "help": 0, "quit": 0,
}  # fmt: skip
_WALKING = {
    "fold": 1, "next": 3, "grow": 0, "cut": 2, "edit": 6, "undo": 1, "class": 4, "options": 5,
    "export": 3, "find": 7, "predict": 8, "help": 0, "quit": 0,
}  # fmt: skip
_READING = {
    "grow": 0, "undo": 1, "class": 3, "costs": 3, "options": 3, "export": 2, "evaluate": 2,
    "predict": 4, "help": 0, "quit": 0,
}  # fmt: skip
_SEGMENTS = {
    "name": 0, "lower_cutoff": 1, "costs": 1, "split": 4, "grow": 5, "undo": 4, "class": 6,
    "options": 7, "export": 2, "evaluate": 3, "help": 0, "quit": 0,
}  # fmt: skip
_STEPPING = _SPLITTING | {"round": 1, "edit": 1, "next": 3, "cut": 3, "undo": 2}
_BESIDE_WORKSPACES = {
    "panel": 0,
    "view": 0,
    "zoom": 1,
    "prune": 2,
    "save": 3,
    "columns": 4,
    "practice": 5,
}
_NEED_EVERY_ROW = {"practice", "stability", "lookahead"}
_SPARE = 2
"""From this number on, an action is not worth crowding the others for."""
_LABELS = {"predict": "try a row"}


def workspace_bar(workspace: Workspace, width: int, theme: Theme) -> Text:
    bar = Text()
    for space in Space:
        is_open = space is workspace.space
        tab = Text.assemble(
            (f" {space.value}", theme.key), (f" {space.name.title()} ", BOLD if is_open else DIM)
        )
        tab.stylize(theme.cursor(True) if is_open else Style.null())
        tab.stylize(clickable(f"screen.run('{space.name.lower()}_workspace')"))
        bar.append_text(tab)
    offered = _possible(_BESIDE_WORKSPACES, workspace.session)
    if len(workspace.places) == 1 and not workspace.is_zoomed:
        del offered["panel"], offered["zoom"]
    keys = _fitted([], offered, {}, width - bar.cell_len - 1, theme)
    return apart(bar, keys, width - 1)


def footer(workspace: Workspace, width: int, theme: Theme) -> Text:
    session, views, view = workspace.session, workspace.views, workspace.view
    offered, labels = _SPLITTING, _LABELS
    if session.cursor.filter is not None:
        offered, labels = {"split": 0, "cancel": 0}, {"split": "choose", "cancel": "show all"}
    elif session.pruning:
        offered = {"split": 0, "best": 1, "cancel": 0, "help": 2}
        labels = {
            "split": "take it",
            "best": "the best" if session.depths else "its pick",
            "cancel": "leave",
        }
    elif view is views.rows:
        offered = {"split": 0, "wrong": 0, **_READING}
        labels = _LABELS | {"split": "path", "wrong": "wrong/all"}
    elif view in views.of_leaves:
        offered, labels = _SEGMENTS, _LABELS | {"split": "go to"}
    elif view is views.tree and session.node.children:
        offered = _WALKING
    elif view is views.predictions:
        offered = {"split": 0, "axes": 1, "depth": 1} | _SPLITTING | {"next": 2}
    elif workspace.space is Space.SCORES:
        offered = _READING
    elif session.cursor.index is not None and (own := session.candidate) and own.split.cuts:
        offered = _STEPPING
    arrows = [(keys, label, "") for keys, label in zip(("↑↓", "←→"), view.arrows, strict=True)]
    if session.depths and view is views.predictions:
        arrows = [("←→", "depth", "")]
    elif len({*view.arrows}) == 1:
        arrows = [("↑↓", view.arrows[0], "")]
    return _fitted(arrows, _possible(offered, session), labels, width, theme)


def _possible(offered: dict[str, int], session: Session) -> dict[str, int]:
    """Without the actions that this tree and its table would always refuse."""
    classes = len(session.model.classes or ())
    hidden = {*["lower_cutoff"] * (classes != 2), *["costs", "class"] * (not classes)}
    hidden |= set() if session.has_every_row else _NEED_EVERY_ROW
    return {name: rank for name, rank in offered.items() if name not in hidden}


def _hint(name: str, labels: dict[str, str]) -> Hint:
    if name == "lower_cutoff":  # one hint for both ways
        return " ".join(ACTIONS[way].shown_keys[0] for way in (name, "raise_cutoff")), "cut-off", ""
    return ACTIONS[name].shown_keys[0], labels.get(name, name), f"screen.run('{name}')"


def _fitted(
    first: list[Hint], offered: dict[str, int], labels: dict[str, str], width: int, theme: Theme
) -> Text:
    line = Text()
    for most in sorted({*offered.values()}, reverse=True):
        hints = [_hint(name, labels) for name, rank in offered.items() if rank <= most]
        line = key_hints([*first, *hints], width if most < _SPARE else sys.maxsize, theme)
        if line.cell_len <= width:
            break
    return line
