"""The handlers of the actions that need no dialog."""

from dataclasses import replace
from functools import partial

from dtcore.analysis import rarest_classes
from dtcore.errors import DtreeError
from dtcore.fit import Candidate
from dtcore.session import (
    Depths,
    PracticeRound,
    PricedSplit,
    apply_pruning,
    change_settings,
    cut_subtree,
    grow_one_step,
    grow_subtree,
    move_cutoff,
    options_toggling,
    price_split,
    rounded_split,
    split_node,
)
from dtcore.tree import Classification
from tui.actions.action import ActionHost, Handler
from tui.dialogs import predict
from tui.dialogs.host import Host
from tui.state.session import RESAMPLES, Analysis, Cursor, Session
from tui.views.arrangements import Space


def move(lines: int) -> Handler:
    return lambda session, screen: screen.workspace.view.move(lines)


def page(pages: int) -> Handler:
    return lambda session, screen: screen.workspace.view.move(pages * screen.workspace.view.height)


def sideways(steps: int, far: bool = False) -> Handler:
    return lambda session, screen: screen.workspace.view.sideways(steps, far)


def move_in_tree(lines: int) -> Handler:
    return lambda session, screen: session.move_node(lines)


def parent(session: Session, screen: Host) -> None:
    session.select(session.path[:-1])


def enter(session: Session, screen: Host) -> None:
    views = screen.workspace.views
    if session.cursor.filter is not None:
        session.stop_filtering()
    elif session.pruning:
        _take_pruning(session)
    elif screen.workspace.view is views.rows:
        predict.predict(session, screen)
    elif screen.workspace.view in views.of_leaves:
        if (path := views.leaves.path) is not None:
            session.select(path)
            screen.workspace.show(views.tree, focus=True)
    else:
        session.check_free()
        _split(session)


def _split(session: Session) -> None:
    ranking = session.require_ranking()
    candidate, model, path = session.candidate, session.model, session.path
    if candidate is None:
        left_out = session.column in ranking.dataset.left_out
        raise DtreeError(
            "This column is left out. Press i to use it."
            if left_out
            else "This column has no split here."
        )
    if session.has_split(candidate):
        raise DtreeError(
            "The node has this split already. Choose another, or press ] for the next node."
        )
    session.split("Splitting", lambda: split_node(model, path, candidate.split, ranking))


def _take_pruning(session: Session) -> None:
    assert session.pruning is not None
    (plan, step), model = session.pruning, session.exploration.model
    if depths := session.depths:
        session.change("Pruning", lambda: depths.taken(step))
        return
    session.change("Pruning", lambda: apply_pruning(model, plan, step))


def slide_depth(session: Session, screen: Host) -> None:
    model = session.model

    def begin(plan: Depths) -> None:
        session.show_pruning(plan, plan.start)
        session.say(plan.verdict)
        screen.workspace.open_at(Space.PREDICTIONS, screen.workspace.views.predictions)

    session.say("Growing the tree for every depth…")
    session.jobs.start("change", "Growing", partial(Depths, model), begin, waits=False)
    session.hold_keys()


def practise(session: Session, screen: ActionHost) -> None:
    """At the selected node or, if the algorithm would not split that, at the root."""
    dataset, route = (
        session.model.data.require_all_rows("Practice"),
        session.model.root.route(session.path),
    )
    asked = None if session.cursor.column is None else session.candidate

    def work() -> PracticeRound:
        first = PracticeRound.at(dataset, route, asked) or PracticeRound.at(dataset, [], None)
        if first is None:
            raise DtreeError("No split can be made here, so there is nothing to ask.")
        return first

    session.jobs.start("change", "Scoring", work, screen.navigator.practise)
    session.hold_keys()


def best(session: Session, screen: Host) -> None:
    if session.pruning:
        session.show_pruning(session.pruning.plan, session.pruning.plan.chosen)
    else:
        session.go_to_best()


def round_threshold(session: Session, screen: Host) -> None:
    ranking, old = session.require_ranking(), session.candidate
    if old is None:
        raise DtreeError("This column has no split here to round.")
    model, path, applied = session.model, session.path, session.node.split

    def price(own: Candidate) -> None:
        def work() -> PricedSplit:
            """Against the split that the node has or, at a leaf, the column's best."""
            best = ranking.for_column(own.split.column)
            rival = ranking.measure(applied) if applied else best.candidate if best else old
            return price_split(model, path, ranking, own.split, [rival])

        def arrived(found: PricedSplit) -> None:
            if session.candidate is own:
                (price,), gain = found.prices, model.schema.algorithm.criterion.drop.name
                rival = "the node's split" if applied else "the column's best"
                title = own.split.title(model.schema.fields[own.split.column], 9)
                said = f"{title}, against {rival}: in {gain} {price.words}."
                session.say(" ".join(filter(None, [said, found.emptied, "Enter applies it."])))

        session.jobs.start("price", "Pricing", work, arrived)

    session.move_to(lambda: ranking.measure(rounded_split(ranking, old.split)), price)


def next_step(session: Session, screen: Host) -> None:
    model, path = session.model, session.path
    session.split("Scoring", lambda: grow_one_step(model, path))


def grow(session: Session, screen: Host) -> None:
    model, path = session.model, session.path
    session.change("Growing", lambda: grow_subtree(model, path))


def cut(session: Session, screen: Host) -> None:
    session.commit(session.model, cut_subtree(session.model, session.path))


def undo(session: Session, screen: Host) -> None:
    change = session.exploration.undo()
    session.moved(
        session.path if change.keeps_shape else change.changed,
        f"Undid {change.name}. Press r to redo it.",
    )


def redo(session: Session, screen: Host) -> None:
    change = session.exploration.redo()
    session.moved(session.path if change.keeps_shape else change.changed, f"Redid {change.name}.")


def toggle_column(session: Session, screen: Host) -> None:
    model = session.model
    dataset, column, path = session.require_ranking().dataset, session.column, session.path
    assert column is not None
    options, name = options_toggling(dataset, column), dataset.fields[column].name
    message = f"{name} is {'in use' if column in dataset.left_out else 'left out'} now."

    def stay() -> None:
        session.cursor = Cursor(column=column)

    session.change(
        "Recomputing",
        lambda: change_settings(model, options)._replace(message=message, select=path),
        stay,
    )
    session.hold_keys()


def fold(session: Session, screen: Host) -> None:
    if not session.node.children:
        raise DtreeError("A leaf has nothing to fold.")
    screen.workspace.views.tree.fold()


def fold_below(session: Session, screen: Host) -> None:
    screen.workspace.views.tree.fold_below()


def unfold_below(session: Session, screen: Host) -> None:
    screen.workspace.views.tree.unfold_below()


def open_workspace(space: Space) -> Handler:
    return lambda session, screen: screen.workspace.open(space)


def filter_columns(session: Session, screen: Host) -> None:
    session.check_free()
    session.require_ranking()
    screen.workspace.show(screen.workspace.views.candidates, focus=True)
    session.cursor = replace(session.cursor, filter="")
    session.say("Type a part of a column's name.")


def next_class(session: Session, screen: Host) -> None:
    target = session.model.schema.target
    if not isinstance(target, Classification):
        raise DtreeError("This tree predicts a number, so it has no classes.")
    order = [None, *rarest_classes(target, session.model.root), None]
    session.label = order[order.index(session.label) + 1] if session.label in order else None
    if session.label is not None:
        session.say(f"Each node shows the rate of {target.names[session.label]}, and its lift.")
    elif session.rated is not None:
        session.say(f"Rates are those of {target.names[session.rated]}, the positive class.")
    else:
        session.say("Each node shows the rate of the class that it predicts.")


def slide_cutoff(steps: int) -> Handler:
    def slide(session: Session, screen: Host) -> None:
        model = session.model
        session.split("Relabelling", lambda: move_cutoff(model, steps))

    return slide


def wrong_rows(session: Session, screen: Host) -> None:
    rows = screen.workspace.views.rows
    rows.only_wrong = not screen.workspace.shows(rows) or not rows.only_wrong
    screen.workspace.show(rows, focus=True)


def stability(session: Session, screen: Host) -> None:
    _toggle_analysis(
        session,
        screen,
        Analysis.STABILITY,
        f"How often each column wins in {RESAMPLES} resamples of these rows. Press f to go back.",
    )


def lookahead(session: Session, screen: Host) -> None:
    _toggle_analysis(
        session,
        screen,
        Analysis.LOOKAHEAD,
        "Ranked by the gain from a split and one more on each side. Press d to go back.",
    )


def _toggle_analysis(session: Session, screen: Host, analysis: Analysis, about: str) -> None:
    session.model.data.require_all_rows(analysis.name.capitalize())
    session.require_ranking()
    if session.cursor.analysis == analysis:
        session.cursor = replace(session.cursor, analysis=None)
    else:
        session.cursor = Cursor(analysis=analysis)
        screen.workspace.show(screen.workspace.views.candidates)
        session.say(about)


def cancel(session: Session, screen: Host) -> None:
    is_previewing = session.pruning and not session.jobs.busy("change")
    if not is_previewing and session.jobs.cancel():
        session.cursor = replace(session.cursor, analysis=None)
        session.say("Cancelled. The tree is as it was.")
    elif session.cursor.filter is not None:
        session.stop_filtering()
    elif screen.workspace.is_zoomed:
        screen.workspace.zoom()
    elif session.pruning:
        session.leave_pruning()
    elif session.cursor.analysis and screen.workspace.view is screen.workspace.views.candidates:
        session.cursor = replace(session.cursor, analysis=None)
    else:
        screen.workspace.show(screen.workspace.views.candidates, focus=True)
