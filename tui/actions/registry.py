"""The one list of actions. Keys, footer, help, command palette and docs/keys.md come from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tui.actions import commands as do
from tui.dialogs import axes, editing, find, predict, pruning, saving, settings

if TYPE_CHECKING:
    from tui.screens.explorer import Explorer

FAR = 10**9
_SHOWN = {
    "up": "↑", "down": "↓", "left": "←", "right": "→", "enter": "⏎", "escape": "Esc",
    "question_mark": "?", "slash": "/", "plus": "+", "minus": "-", "pageup": "PgUp",
    "pagedown": "PgDn", "left_square_bracket": "[", "right_square_bracket": "]",
}  # fmt: skip


@dataclass(frozen=True)
class Action:
    name: str
    keys: str
    """Textual's names for them, between commas."""
    about: str
    run: Callable[["Explorer"], object]
    changes: bool = False
    """Whether it must wait for a change in progress, and for pruning to be taken or left."""

    @property
    def shown_keys(self) -> list[str]:
        def shown(key: str) -> str:
            return _SHOWN.get(key, key if len(key) == 1 else key.capitalize())

        combined = (key.split("+") for key in self.keys.split(","))
        return ["+".join(map(shown, parts)) for parts in combined]


GROUPS: dict[str, list[Action]] = {
    "Move": [
        Action("up", "up,k", "Previous column, node or line", lambda e: e.view.move(-1)),
        Action("down", "down,j", "Next column, node or line", lambda e: e.view.move(1)),
        Action(
            "left",
            "left,h",
            "Previous threshold or grouping; in the tree, fold",
            lambda e: e.view.sideways(-1),
        ),
        Action(
            "right",
            "right,l",
            "Next threshold or grouping; in the tree, unfold",
            lambda e: e.view.sideways(1),
        ),
        Action(
            "far_left",
            "shift+left,H",
            "A tenth of the thresholds back",
            lambda e: e.view.sideways(-1, True),
        ),
        Action(
            "far_right",
            "shift+right,L",
            "A tenth of the thresholds on",
            lambda e: e.view.sideways(1, True),
        ),
        Action("best", "b", "The column's best split; again, the best of all", do.best),
        Action("page_up", "pageup", "A page up", lambda e: e.view.move(-e.view.height)),
        Action("page_down", "pagedown", "A page down", lambda e: e.view.move(e.view.height)),
        Action("first", "home", "The first line", lambda e: e.view.move(-FAR)),
        Action("last", "end", "The last line", lambda e: e.view.move(FAR)),
        Action(
            "previous_node",
            "left_square_bracket",
            "Previous node, from any panel",
            lambda e: e.views.tree.move(-1),
        ),
        Action(
            "next_node",
            "right_square_bracket",
            "Next node, from any panel",
            lambda e: e.views.tree.move(1),
        ),
        Action(
            "parent",
            "backspace",
            "The node's parent",
            lambda e: e.session.select(e.session.path[:-1]),
        ),
        Action("find", "slash", "Find a node by column or category", find.find),
    ],
    "Grow": [
        Action("split", "enter", "Apply the split under the cursor", do.enter),
        Action("next", "n", "Take the algorithm's next step, and say why", do.next_step, True),
        Action("grow", "g", "Grow everything below the node", do.grow, True),
        Action("cut", "x", "Cut the node back to a leaf", do.cut, True),
        Action("undo", "u,ctrl+z", "Undo", do.undo, True),
        Action("redo", "r,ctrl+r,ctrl+y", "Redo", do.redo, True),
        Action(
            "edit",
            "e",
            "Type thresholds or regroup categories, and see the price",
            editing.edit,
            True,
        ),
        Action("prune", "p", "Prune, step by step", pruning.prune, True),
        Action(
            "options",
            "o",
            "Algorithm, criterion, limits, holdout and weights",
            settings.options,
            True,
        ),
        Action("include", "i", "Bring the column in, or leave it out", do.toggle_column, True),
        Action(
            "columns", "T", "The table: target, kinds of columns, how it was read", do.set_up, True
        ),
    ],
    "Look": [
        Action("panel", "tab", "Next panel", lambda e: e.cycle_focus(1)),
        Action("panel_back", "shift+tab", "Previous panel", lambda e: e.cycle_focus(-1)),
        Action("view", "v", "Next view: plots, scores, rows, leaves", lambda e: e.cycle_view(1)),
        Action("view_back", "V", "Previous view", lambda e: e.cycle_view(-1)),
        Action(
            "zoom", "z", "Zoom the panel or view to the whole screen, and back", lambda e: e.zoom()
        ),
        Action("axes", "a", "Choose the axes of the predictions", axes.axes),
        Action("fold", "space", "Fold or unfold the node", do.fold),
        Action("fold_below", "minus", "Fold the node's branches", do.fold_below),
        Action("unfold_below", "plus", "Unfold everything below the node", do.unfold_below),
        Action("class", "c", "Show a class's rate and lift; again, the next class", do.next_class),
        Action("wrong", "w", "The node's wrongly predicted rows, or all its rows", do.wrong_rows),
        Action("predict", "t", "Try a row: its path and prediction", predict.predict),
        Action("stability", "f", "How firm is the split? Resample the node's rows", do.stability),
        Action("lookahead", "d", "What does greed miss? Look two splits deep", do.lookahead),
    ],
    "Keep": [
        Action("save", "s,ctrl+s", "Save the tree", saving.save, True),
        Action(
            "export",
            "E",
            "Export rules, a picture, SQL, Python or the worked solution",
            saving.export,
            True,
        ),
        Action("open", "O,ctrl+o", "Open another table or tree", lambda e: e.app.choose()),
        Action(
            "recover",
            "R",
            "Restore or discard work that was never saved",
            lambda e: e.app.offer_recovery(),
        ),
        Action("cancel", "escape", "Cancel long work; leave pruning or zoom", do.cancel),
        Action("help", "question_mark,f1", "Help", lambda e: e.help()),
        Action(
            "palette",
            "ctrl+p",
            "Search the actions, or change the theme",
            lambda e: e.app.action_command_palette(),
        ),
        Action("quit", "q,ctrl+c", "Quit", lambda e: e.app.leave()),
    ],
}
ACTIONS = {action.name: action for group in GROUPS.values() for action in group}

# The footer's actions, with the width from which each is shown.
FOOTER = {
    "split": 0, "next": 0, "grow": 0, "cut": 0, "undo": 0, "best": 115, "edit": 135, "prune": 155,
    "options": 125, "panel": 100, "view": 0, "zoom": 108, "save": 145, "help": 0, "quit": 0,
}  # fmt: skip
