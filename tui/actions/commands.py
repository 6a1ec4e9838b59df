"""The handlers of the actions that need no dialog."""

from dataclasses import replace
from functools import partial

from dtcore.analysis import rarest_classes
from dtcore.errors import DtreeError
from dtcore.fit import Candidate
from dtcore.session import (
    Change,
    PracticeRound,
    PricedSplit,
    apply_pruning,
    change_settings,
    cut_subtree,
    grow_one_step,
    grow_subtree,
    grown_on_resample,
    has_open_leaves,
    move_cutoff,
    options_toggling,
    price_split,
    rounded_split,
    split_node,
    with_row_numbers_as_asked,
)
from dtcore.state import ModelState
from dtcore.tree import Classification
from tui.actions.action import ActionHost, Handler
from tui.dialogs.host import Host
from tui.state.session import RESAMPLES, Analysis, Cursor, Session

FINISHED = "The tree is finished: t tries a row on it."


def move_in_tree(lines: int) -> Handler:
    return lambda session, screen: session.move_node(lines)


def parent(session: Session, screen: Host) -> None:
    session.select(session.path[:-1])


def unfold(session: Session, screen: Host) -> None:
    session.folding.unfold_below(session.path)


def split(session: Session, screen: Host) -> None:
    ranking = session.require_ranking()
    candidate, model, path = session.candidate, session.model, session.path
    if session.column in ranking.dataset.left_out:
        toggle_column(session, screen)
    elif candidate is None:
        raise DtreeError("This column has no split here.")
    elif session.has_split(candidate):
        rest = "Press ] for the next node." if has_open_leaves(model.root) else FINISHED
        raise DtreeError(f"The node has this split already. {rest}")
    else:
        session.split("Splitting", lambda: split_node(model, path, candidate.split, ranking))


def take_pruning(session: Session) -> None:
    if session.pruning is None:
        return
    (plan, step), model = session.pruning, session.exploration.model
    if depths := session.depths:
        session.split("Pruning", lambda: depths.taken(step))
    else:
        session.split("Pruning", lambda: apply_pruning(model, plan, step))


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


def round_off(session: Session, screen: Host) -> None:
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


def step(session: Session, screen: Host) -> None:
    model, path = session.model, session.path
    session.split("Scoring", lambda: grow_one_step(model, path))


def grow(session: Session, screen: Host) -> None:
    """Below the selected node or, straight after that, everywhere else too."""
    model = session.model
    is_again = session.partly_grown == (model, session.path)
    path = () if is_again else session.path

    def remember() -> None:
        if path and has_open_leaves(session.model.root):
            session.partly_grown = session.model, session.path

    session.change("Growing", lambda: grow_subtree(model, path), remember)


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
    options, name = options_toggling(model.data, column), dataset.fields[column].name
    message = f"{name} is {'in use' if column in dataset.left_out else 'left out'} now."

    def stay() -> None:
        session.cursor = Cursor(column=column)

    def work() -> Change:
        table = with_row_numbers_as_asked(model.data, options)
        return change_settings(model, options, table)._replace(message=message, select=path)

    session.change("Recomputing", work, stay)
    session.hold_keys()


def filter_columns(session: Session) -> None:
    session.check_free()
    session.require_ranking()
    session.filter_columns("")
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


def stability(session: Session, screen: Host) -> None:
    _toggle_analysis(
        session,
        screen,
        Analysis.STABILITY,
        f"How often each column wins in {RESAMPLES} resamples of these rows. Esc goes back.",
    )


def lookahead(session: Session, screen: Host) -> None:
    _toggle_analysis(
        session,
        screen,
        Analysis.LOOKAHEAD,
        "Ranked by the gain from a split and one more on each side. Esc goes back.",
    )


def _toggle_analysis(session: Session, screen: Host, analysis: Analysis, about: str) -> None:
    session.model.data.require_all_rows(analysis.name.capitalize())
    session.require_ranking()
    if session.cursor.analysis == analysis:
        session.cursor = replace(session.cursor, analysis=None)
    else:
        session.cursor = Cursor(analysis=analysis)
        screen.show_view(screen.candidates)
        session.say(about)


def another_sample(session: Session, screen: Host) -> None:
    if not session.sample:
        session.check_free()
    model, sample = session.exploration.model, session.sample + 1
    model.data.require_all_rows("Another sample")

    def show(grown: ModelState) -> None:
        session.show_sample(grown, sample)
        session.say(f"Sample {sample} of the rows, drawn with replacement, gives this tree.")
        if not (screen.is_shown(screen.diagram) or screen.is_shown(screen.predictions)):
            screen.show_view(screen.diagram)

    session.jobs.start("change", "Growing", partial(grown_on_resample, model, sample), show)
    session.hold_keys()


def cancel(session: Session, screen: ActionHost) -> None:
    """Take back the latest thing that is still in effect."""
    is_previewing = session.mode and not session.jobs.busy("change")
    if not is_previewing and session.jobs.cancel():
        session.cursor = replace(session.cursor, analysis=None)
        session.say("Cancelled. The tree is as it was.")
    elif screen.is_zoomed:
        screen.is_zoomed = False
    elif session.mode:
        session.leave_preview()
    elif session.cursor.analysis:
        session.cursor = replace(session.cursor, analysis=None)
    else:
        screen.open_workspace("Split")
        session.say("Press Ctrl+O to open another table, or q to quit.")


# The screen and the program


def workspace(name: str) -> Handler:
    return lambda session, screen: screen.open_workspace(name)


def next_panel(steps: int) -> Handler:
    return lambda session, screen: screen.focus_next_panel(steps)


def zoom(session: Session, screen: ActionHost) -> None:
    screen.is_zoomed = not screen.is_zoomed
    if screen.is_zoomed:
        session.say("Press z again to see the other panels.")


def toggle_working(session: Session, screen: ActionHost) -> None:
    screen.toggle_working()


def palette(session: Session, screen: ActionHost) -> None:
    screen.action_palette()


def evaluate(session: Session, screen: ActionHost) -> None:
    screen.navigator.evaluate()


def set_up(session: Session, screen: ActionHost) -> None:
    screen.navigator.set_up_again()


def open_another(session: Session, screen: ActionHost) -> None:
    screen.navigator.choose_table()


def recover(session: Session, screen: ActionHost) -> None:
    screen.navigator.offer_recovery()


def leave(session: Session, screen: ActionHost) -> None:
    screen.navigator.leave()
