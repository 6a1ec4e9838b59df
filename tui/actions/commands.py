"""What the keys do, where no dialog is needed."""

from dataclasses import replace
from typing import TYPE_CHECKING

from dtcore.analysis.segments import rarest
from dtcore.errors import DtreeError
from dtcore.exploration import opening, operations
from dtcore.exploration.history import Change
from dtcore.tree.target import Classification
from tui.dialogs import predict
from tui.state.session import RESAMPLES, Analysis, Cursor, same_branches

if TYPE_CHECKING:
    from tui.screens.explorer import Explorer


def enter(explorer: "Explorer") -> None:
    session, views = explorer.session, explorer.views
    if session.pruning:
        _take_pruning(explorer)
    elif explorer.view is views.rows:
        predict.predict(explorer)
    elif explorer.view is views.leaves:
        session.select(session.path if (path := views.leaves.path) is None else path)
    else:
        explorer.check_free()
        _split(explorer)


def _split(explorer: "Explorer") -> None:
    session = explorer.session
    ranking, candidate, model, path = (
        session.require_ranking(),
        session.candidate,
        session.model,
        session.path,
    )
    if candidate is None:
        left_out = session.column in ranking.dataset.left_out
        raise DtreeError(
            "This column is left out; i brings it in."
            if left_out
            else "This column has no split here."
        )
    if same_branches(candidate.split, session.node.split):
        raise DtreeError(
            "The node has this split already. The arrows choose another; ] goes below."
        )
    session.split(
        "Splitting", lambda p: operations.split_node(model, path, candidate.split, ranking, p)
    )


def _take_pruning(explorer: "Explorer") -> None:
    session = explorer.session
    assert session.pruning is not None
    (plan, step), model = session.pruning, session.exploration.model
    message = f"Pruned from {model.leaves:,} leaves to {plan.leaves(step):,}."
    message += operations.OWN_FIGURES * bool(model.schema.imported)
    session.change("Pruning", lambda _: Change(model.pruned(plan, step), "the pruning", message))


def best(explorer: "Explorer") -> None:
    session = explorer.session
    if session.pruning:
        session.show_pruning(session.pruning.plan, session.pruning.plan.chosen)
    else:
        session.go_to_best()


def next_step(explorer: "Explorer") -> None:
    model, path = explorer.session.model, explorer.session.path
    explorer.session.split("Scoring", lambda progress: operations.next_step(model, path, progress))


def grow(explorer: "Explorer") -> None:
    model, path = explorer.session.model, explorer.session.path
    explorer.session.change(
        "Growing", lambda p: operations.grow(model, path, p), explorer.suggest_predictions
    )


def cut(explorer: "Explorer") -> None:
    session = explorer.session
    session.commit(session.model, operations.cut(session.model, session.path))


def undo(explorer: "Explorer") -> None:
    change = explorer.session.exploration.undo()
    explorer.session.moved(change.changed, f"Undid {change.name}. r redoes it.")


def redo(explorer: "Explorer") -> None:
    change = explorer.session.exploration.redo()
    explorer.session.moved(change.changed, f"Redid {change.name}.")


def toggle_column(explorer: "Explorer") -> None:
    session, model = explorer.session, explorer.session.model
    dataset, column, path = session.require_ranking().dataset, session.column, session.path
    assert column is not None
    options, name = opening.toggled(dataset, column), dataset.fields[column].name
    message = f"{name} is {'in use' if column in dataset.left_out else 'left out'} now."

    def stay() -> None:
        session.cursor = Cursor(column=column)

    session.change(
        "Recomputing",
        lambda p: opening.configure(model, options, None, p)._replace(message=message, select=path),
        stay,
    )


def set_up(explorer: "Explorer") -> None:
    explorer.app.set_up_again(explorer.session)


def fold(explorer: "Explorer") -> None:
    if not explorer.session.node.children:
        raise DtreeError("A leaf has nothing to fold.")
    explorer.session.folding.folded ^= {explorer.session.path}


def fold_below(explorer: "Explorer") -> None:
    session = explorer.session
    session.folding.unfold_below(session.path)
    session.folding.folded |= {
        (*session.path, branch) for branch in range(len(session.node.children))
    }


def unfold_below(explorer: "Explorer") -> None:
    explorer.session.folding.unfold_below(explorer.session.path)


def next_class(explorer: "Explorer") -> None:
    session, target = explorer.session, explorer.session.model.schema.target
    if not isinstance(target, Classification):
        raise DtreeError("This tree predicts a number, so it has no classes.")
    order = [None, *rarest(target, session.model.root), None]
    session.label = order[order.index(session.label) + 1] if session.label in order else None
    if session.label is None:
        session.say("Each node shows the rate of the class that it predicts.")
    else:
        session.say(f"Each node shows the rate of {target.names[session.label]}, and its lift.")


def wrong_rows(explorer: "Explorer") -> None:
    rows = explorer.views.rows
    rows.only_wrong = explorer.side.view is not rows or not rows.only_wrong
    explorer.show_view(rows, focus=True)


def stability(explorer: "Explorer") -> None:
    _toggle_analysis(
        explorer,
        Analysis.STABILITY,
        f"How often each column wins in {RESAMPLES} resamples of the node's rows. f goes back.",
    )


def lookahead(explorer: "Explorer") -> None:
    _toggle_analysis(
        explorer,
        Analysis.LOOKAHEAD,
        "Ranked by the drop from a split and one more on each side. d goes back.",
    )


def _toggle_analysis(explorer: "Explorer", analysis: Analysis, about: str) -> None:
    session = explorer.session
    session.require_ranking()
    if session.cursor.analysis == analysis:
        session.cursor = replace(session.cursor, analysis=None)
    else:
        session.cursor = Cursor(analysis=analysis)
        session.say(about)


def cancel(explorer: "Explorer") -> None:
    session = explorer.session
    if session.jobs.cancel():
        session.cursor = replace(session.cursor, analysis=None)
        session.say("Cancelled. The tree is as it was.")
    elif explorer.zoomed:
        explorer.zoomed = None
    elif session.pruning:
        session.moved(session.path, "Left the tree unpruned.")
    else:
        explorer.active = explorer.splits
