"""The one list of actions. Keys, footer, help, command palette and docs/keys.md come from it."""

from tui.actions import commands as do
from tui.actions.action import Action, Handler, Waits
from tui.dialogs import axes, costs, editing, find, naming, predict, pruning, saving, settings
from tui.dialogs.help import Help
from tui.dialogs.host import Host
from tui.state.session import Session
from tui.views.arrangements import Space
from tui.widgets.lines import FAR

WORKSPACES = {
    Space.SPLIT: "Split: the candidates, their rows and their working",
    Space.TREE: "Tree: the diagram on the whole screen",
    Space.PREDICTIONS: "Predictions: decision regions, or a regression's steps",
    Space.SEGMENTS: "Segments: the leaves' figures and rules, gains, profile and rows",
    Space.SCORES: "Scores: accuracy, importance, ROC, lift and overfitting",
}


def _help(session: Session, screen: Host) -> None:
    keys = {
        name: {" ".join(action.shown_keys[:2]): action.about for action in group}
        for name, group in GROUPS.items()
    }
    screen.open_dialog(Help(keys))


def _arrow(name: str, keys: str, about: str, run: Handler, waits: Waits) -> Action:
    return Action(name, keys, about, run, waits=waits, is_arrow=True)


GROUPS: dict[str, list[Action]] = {
    "Move": [
        _arrow(
            "up",
            "up,k",
            "Previous column or line; in the diagram, the parent",
            do.move(-1),
            Waits.FOR_RANKING,
        ),
        _arrow(
            "down",
            "down,j",
            "Next column or line; in the diagram, a child",
            do.move(1),
            Waits.FOR_RANKING,
        ),
        _arrow(
            "left",
            "left,h",
            "Previous threshold, grouping or card; in the outline, fold",
            do.sideways(-1),
            Waits.FOR_CANDIDATES,
        ),
        _arrow(
            "right",
            "right,l",
            "Next threshold, grouping or card; in the outline, unfold",
            do.sideways(1),
            Waits.FOR_CANDIDATES,
        ),
        _arrow(
            "far_left",
            "shift+left,H",
            "A tenth of the thresholds back",
            do.sideways(-1, far=True),
            Waits.FOR_CANDIDATES,
        ),
        _arrow(
            "far_right",
            "shift+right,L",
            "A tenth of the thresholds on",
            do.sideways(1, far=True),
            Waits.FOR_CANDIDATES,
        ),
        Action(
            "best",
            "b",
            "The column's best split; again, the best of all",
            do.best,
            waits=Waits.FOR_CANDIDATES,
        ),
        _arrow("page_up", "pageup", "A page up", do.page(-1), Waits.FOR_RANKING),
        _arrow("page_down", "pagedown", "A page down", do.page(1), Waits.FOR_RANKING),
        _arrow(
            "first",
            "home",
            "The first line; in the tree, the root",
            do.move(-FAR),
            Waits.FOR_RANKING,
        ),
        _arrow("last", "end", "The last line, or the last leaf", do.move(FAR), Waits.FOR_RANKING),
        Action(
            "previous_node",
            "left_square_bracket",
            "Previous node, from any panel",
            do.move_in_tree(-1),
        ),
        Action(
            "next_node", "right_square_bracket", "Next node, from any panel", do.move_in_tree(1)
        ),
        Action("parent", "backspace", "The node's parent", do.parent),
        Action("find", "slash", "Find a node by column or category", find.find),
        Action(
            "filter",
            "F",
            "Filter the candidates by typing a column's name",
            do.filter_columns,
            waits=Waits.FOR_RANKING,
        ),
    ],
    "Grow": [
        Action(
            "split",
            "enter",
            "Apply the split under the cursor",
            do.enter,
            waits=Waits.FOR_CANDIDATES,
        ),
        Action(
            "next", "n", "Take the algorithm's next step, and say why", do.next_step, changes=True
        ),
        Action("grow", "g", "Grow everything below the node", do.grow, changes=True),
        Action("cut", "x", "Cut the node back to a leaf", do.cut, changes=True),
        Action("undo", "u,ctrl+z", "Undo", do.undo, changes=True),
        Action("redo", "r,ctrl+r,ctrl+y", "Redo", do.redo, changes=True),
        Action(
            "edit",
            "e",
            "Type thresholds or regroup categories, and see the price",
            editing.edit,
            changes=True,
            waits=Waits.FOR_CANDIDATES,
        ),
        Action(
            "round",
            "m",
            "Move the threshold to a round number, and see the price; again, rounder",
            do.round_threshold,
            changes=True,
            waits=Waits.FOR_CANDIDATES,
        ),
        Action("name", "N", "Name the selected leaf", naming.name_leaf, changes=True),
        Action("prune", "p", "Prune, step by step", pruning.prune, changes=True),
        Action(
            "options",
            "o",
            "Algorithm, criterion, limits, holdout, weights and filter",
            settings.options,
            changes=True,
        ),
        Action(
            "include",
            "i",
            "Bring the column in, or leave it out",
            do.toggle_column,
            changes=True,
            waits=Waits.FOR_RANKING,
        ),
        Action(
            "columns",
            "T",
            "The table: target, kinds of columns, how it was read",
            lambda _, screen: screen.navigator.set_up_again(),
            changes=True,
        ),
    ],
    "Decide": [
        Action(
            "costs", "C", "Costs, the positive class and the cut-off", costs.costs, changes=True
        ),
        Action(
            "lower_cutoff",
            "less_than_sign",
            "Lower the cut-off: one more leaf predicts the positive class",
            do.slide_cutoff(-1),
            changes=True,
        ),
        Action(
            "raise_cutoff",
            "greater_than_sign",
            "Raise the cut-off",
            do.slide_cutoff(1),
            changes=True,
        ),
    ],
    "Look": [
        *(
            Action(f"{space.name.lower()}_workspace", space.value, about, do.open_workspace(space))
            for space, about in WORKSPACES.items()
        ),
        Action("panel", "tab", "Next panel", lambda _, screen: screen.workspace.cycle_focus(1)),
        Action(
            "panel_back",
            "shift+tab",
            "Previous panel",
            lambda _, screen: screen.workspace.cycle_focus(-1),
        ),
        Action(
            "view",
            "v",
            "Next view, and on into the next workspace",
            lambda _, screen: screen.workspace.cycle_view(1),
        ),
        Action(
            "view_back", "V", "Previous view", lambda _, screen: screen.workspace.cycle_view(-1)
        ),
        Action(
            "zoom",
            "z",
            "Zoom the panel or view to the whole screen, and back",
            lambda _, screen: screen.workspace.zoom(),
        ),
        Action(
            "outline",
            "D",
            "The tree as an outline, or as a diagram",
            lambda _, screen: screen.workspace.switch_tree(),
        ),
        Action("axes", "a", "Choose the axes of the predictions", axes.axes),
        Action(
            "depth",
            "S",
            "Slide the depth, and watch the predictions overfit",
            do.slide_depth,
            changes=True,
        ),
        Action(
            "practice",
            "P",
            "Practice: hide the figures, and ask for them",
            do.practise,
            changes=True,
        ),
        Action("fold", "space", "Fold or unfold the node", do.fold),
        Action("fold_below", "minus", "Fold the node's branches", do.fold_below),
        Action("unfold_below", "plus", "Unfold everything below the node", do.unfold_below),
        Action("class", "c", "Show a class's rate and lift; again, the next class", do.next_class),
        Action("wrong", "w", "The node's wrongly predicted rows, or all its rows", do.wrong_rows),
        Action(
            "predict",
            "t",
            "Try a row: its path, its prediction, and what would change it",
            predict.predict,
        ),
        Action(
            "evaluate",
            "A",
            "Evaluate the tree, unchanged, on another file",
            lambda _, screen: screen.navigator.evaluate(),
            changes=True,
        ),
        Action(
            "stability",
            "f",
            "The split's stability: resample the node's rows",
            do.stability,
            waits=Waits.FOR_RANKING,
        ),
        Action(
            "lookahead",
            "d",
            "Lookahead: rank the columns two splits deep",
            do.lookahead,
            waits=Waits.FOR_RANKING,
        ),
    ],
    "Keep": [
        Action("save", "s,ctrl+s", "Save the tree", saving.save, changes=True),
        Action(
            "export",
            "E",
            "Export rules, a picture, SQL, Python, the worked solution or an exercise",
            saving.export,
            changes=True,
        ),
        Action(
            "open",
            "O,ctrl+o",
            "Open another table or tree",
            lambda _, screen: screen.navigator.choose_table(),
        ),
        Action(
            "recover",
            "R",
            "Restore or discard work that was never saved",
            lambda _, screen: screen.navigator.offer_recovery(),
        ),
        Action(
            "cancel",
            "escape",
            "Cancel long work; leave pruning or zoom; back to Splits",
            do.cancel,
            waits=Waits.NEVER,
        ),
        Action("help", "question_mark,f1", "Help", _help, waits=Waits.NEVER),
        Action(
            "palette",
            "ctrl+p",
            "Search the actions, or change the theme",
            lambda _, screen: screen.navigator.open_palette(),
        ),
        Action(
            "quit",
            "q,ctrl+c",
            "Quit",
            lambda _, screen: screen.navigator.leave(),
            waits=Waits.NEVER,
        ),
    ],
}
ACTIONS = {action.name: action for group in GROUPS.values() for action in group}
ACTION_OF_KEY = {key: action for action in ACTIONS.values() for key in action.keys.split(",")}
