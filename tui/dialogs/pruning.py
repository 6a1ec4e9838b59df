"""The dialog that chooses a pruning method, and the slider of depths."""

from collections.abc import Callable
from functools import partial

from dtcore.errors import DtreeError
from dtcore.explain import pruning_verdict
from dtcore.fit import PruningPlan, needs_rows
from dtcore.session import Depths, pruning_planner
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import Form
from tui.dialogs.host import Host
from tui.state.session import Session

PRUNING = {
    "cost-complexity": "cut the splits that add least; the usual choice",
    "pessimistic": "cut by C4.5's cautious estimate of the errors",
    "reduced-error": "cut where the holdout is no worse for it",
    "early-stop": "split only where the holdout improves",
}
BY_DEPTH = "depth"


def prune(session: Session, screen: Host) -> None:
    model = session.model
    algorithm = model.data.algorithm
    if not model.root.children:
        raise DtreeError("There is nothing to prune yet. Press g to grow the tree.")

    def begin(plan: PruningPlan | None) -> None:
        if plan is None or not plan.steps:
            session.say("There is nothing to prune.", is_error=True)
            return
        session.show_pruning(plan, plan.chosen)
        session.say(pruning_verdict(plan))
        screen.show_view(screen.steps)

    def take(values: Values) -> Callable[[], None]:
        if values["method"] == BY_DEPTH:
            return partial(slide_depth, session, screen)
        work = pruning_planner(model, values["method"])
        return lambda: session.jobs.start("change", "Pruning", work, begin)

    notes = {
        method: about
        for method, about in PRUNING.items()
        if session.has_every_row or not needs_rows(method, model.data.options)
    }
    notes[BY_DEPTH] = "try each depth, and watch the predictions overfit"
    methods = {method: method for method in notes}
    entry = Entry("method", "Method", algorithm.prune, choices=methods, notes=notes)
    screen.open_dialog(Form("Prune", [entry], take, "show the steps"))


def slide_depth(session: Session, screen: Host) -> None:
    def begin(plan: Depths) -> None:
        session.show_pruning(plan, plan.start)
        session.say(plan.verdict)
        screen.show_view(screen.predictions)

    session.say("Growing the tree for every depth…")
    session.jobs.start("change", "Growing", partial(Depths, session.model), begin, waits=False)
    session.hold_keys()
