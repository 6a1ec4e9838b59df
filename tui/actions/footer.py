"""The choice of actions that the footer shows."""

from tui.actions.registry import ACTIONS
from tui.views.workspace import Workspace
from tui.widgets.panel import Hint

# The usual actions, with the width from which each is shown.
_USUAL = {
    "split": 0, "next": 0, "grow": 0, "cut": 0, "undo": 0, "best": 115, "edit": 135, "prune": 155,
    "options": 125, "panel": 100, "view": 0, "zoom": 108, "save": 145, "help": 0, "quit": 0,
}  # fmt: skip
# The actions of other situations, with their labels.
_PRUNING = {
    "split": "take it", "best": "its pick", "cancel": "leave", "view": "view", "help": "help",
}  # fmt: skip
_ROWS = {
    "split": "path", "wrong": "wrong/all", "panel": "panel", "view": "view", "zoom": "zoom",
    "help": "help", "quit": "quit",
}  # fmt: skip


def footer_hints(workspace: Workspace, width: int) -> list[Hint]:
    labels = {name: name for name, least in _USUAL.items() if width >= least}
    if workspace.session.pruning:
        labels = _PRUNING
    elif workspace.view is workspace.views.rows:
        labels = _ROWS
    elif workspace.view is workspace.views.leaves:
        labels["split"] = "go to"
    vertical, horizontal = workspace.view.arrows
    actions = [
        (ACTIONS[name].shown_keys[0], label, f"screen.run('{name}')")
        for name, label in labels.items()
    ]
    return [("↑↓", vertical, ""), ("←→", horizontal, ""), *actions]
