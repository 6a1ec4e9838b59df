"""The one list of actions. The keys, the palette, the help and docs/keys.md come from it."""

from tui.actions import commands as do
from tui.actions.action import Action
from tui.dialogs import axes, costs, editing, find, naming, predict, pruning, saving, settings
from tui.dialogs.help import Help
from tui.dialogs.host import Host
from tui.state.session import Session

WORKSPACES = {
    "Split": "compare the splits of a node",
    "Tree": "the diagram on the whole screen",
    "Predictions": "decision regions, or a regression's steps",
    "Segments": "the leaves with their rules, profiles and rows",
    "Scores": "accuracy, importance, ROC, gains, lift and overfitting",
}
PANEL_KEYS = {
    "↑ ↓ ← →": "Move, as the footer says",
    "Shift+← Shift+→": "Move further",
    "PgUp PgDn Home End": "Move by a page, or to an end",
    "Space": "Switch what the panel shows, as the footer says",
}
"""The keys that the focused panel takes. The palette leaves them out."""


def keys_by_group() -> dict[str, dict[str, str]]:
    """For the help: each group's keys, with what they do."""
    sections = {"In a panel": PANEL_KEYS}
    for name, group in GROUPS.items():
        sections[name] = {action.shown_keys: action.title for action in group if action.keys}
    return sections


def _help(session: Session, screen: Host) -> None:
    screen.open_dialog(Help(keys_by_group()))


GROUPS: dict[str, list[Action]] = {
    "Change the tree": [
        Action("split", "enter", "Make the split under the cursor", do.split, changes=True),
        Action("best", "b", "Go to the column's best split, then the best of all", do.best),
        Action("next", "n", "Take the algorithm's next step, and say why", do.step, changes=True),
        Action("grow", "g", "Grow all below the node", do.grow, changes=True),
        Action("cut", "x", "Cut the node back to a leaf", do.cut, changes=True),
        Action(
            "edit", "e", "Edit the split: type thresholds or groups", editing.edit, changes=True
        ),
        Action("round", "m", "Move the threshold to a round number", do.round_off, changes=True),
        Action("prune", "p", "Prune the tree", pruning.prune, changes=True),
        Action("undo", "u", "Undo", do.undo, changes=True),
        Action("redo", "r", "Redo", do.redo, changes=True),
        Action("name", "", "Name the leaf", naming.name_leaf, changes=True),
        Action("include", "", "Use or leave out the column", do.toggle_column, changes=True),
        Action("costs", "", "Costs and the cut-off", costs.costs, changes=True),
        Action(
            "lower_cutoff", "less_than_sign", "Lower the cut-off", do.slide_cutoff(-1), changes=True
        ),
        Action(
            "raise_cutoff",
            "greater_than_sign",
            "Raise the cut-off",
            do.slide_cutoff(1),
            changes=True,
        ),
    ],
    "Ask": [
        Action(
            "options", "o", "Options: algorithm, limits, holdout", settings.options, changes=True
        ),
        Action("working", "w", "Show the working, or put it away", do.toggle_working),
        Action("class", "c", "Show a class's rate and lift, then the next", do.next_class),
        Action("predict", "t", "Try a row, and see why it is predicted so", predict.predict),
        Action("sample", "s", "See the tree that another sample gives", do.another_sample),
        Action("stability", "", "Stability of the split", do.stability),
        Action("lookahead", "", "Look two splits ahead", do.lookahead),
        Action("depth", "", "Slide the depth", pruning.slide_depth, changes=True),
        Action("axes", "", "Choose the axes", axes.axes),
        Action("evaluate", "", "Evaluate on other rows", do.evaluate, changes=True),
        Action("practice", "", "Practise", do.practise, changes=True),
    ],
    "Move": [
        *(
            Action(name.lower() + "_workspace", str(key), f"{name}: {about}", do.workspace(name))
            for key, (name, about) in enumerate(WORKSPACES.items(), 1)
        ),
        Action("panel", "tab", "Next panel", do.next_panel(1)),
        Action("panel_back", "shift+tab", "Previous panel", do.next_panel(-1)),
        Action("zoom", "z", "Zoom the panel, and back", do.zoom),
        Action("next_node", "right_square_bracket", "Next node", do.move_in_tree(1)),
        Action("previous_node", "left_square_bracket", "Previous node", do.move_in_tree(-1)),
        Action("parent", "backspace", "The node's parent", do.parent),
        Action("unfold", "", "Unfold all below the node", do.unfold),
        Action("find", "slash", "Find a node or, in Splits, a column", find.find),
    ],
    "The program": [
        Action("export", "ctrl+e", "Export a report, SQL, a picture", saving.export, changes=True),
        Action("save", "ctrl+s", "Save the tree", saving.save, changes=True),
        Action("open", "ctrl+o", "Open another table or tree", do.open_another),
        Action("columns", "", "Set up the table", do.set_up, changes=True),
        Action("recover", "", "Restore unsaved work", do.recover),
        Action("palette", "ctrl+p,colon", "List every command", do.palette),
        Action("help", "question_mark", "Help: concepts, keys and marks", _help),
        Action("cancel", "escape", "Cancel, or go back", do.cancel),
        Action("quit", "q,ctrl+c", "Quit", do.leave),
    ],
}
ACTIONS = {action.name: action for group in GROUPS.values() for action in group}
