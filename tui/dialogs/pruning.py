"""The dialog that chooses a pruning method."""

from collections.abc import Callable

from dtcore.errors import DtreeError
from dtcore.exploration.operations import pruning_work
from dtcore.prune import methods
from dtcore.prune.plan import Plan
from tui.dialogs.form import Entry, Form, Values
from tui.dialogs.host import Host
from tui.runtime.jobs import Job
from tui.state.session import Session

PRUNING = {
    "cost-complexity": "weakest links, chosen by cross-validation",
    "pessimistic": "C4.5's bound on the errors",
    "reduced-error": "cut where the holdout is no worse",
    "early-stop": "split only where the holdout improves",
}


def prune(session: Session, screen: Host) -> None:
    model = session.model
    algorithm = model.data.algorithm
    if not model.root.children:
        raise DtreeError("There is nothing to prune yet. Press g to grow the tree.")

    def begin(job: Job[Plan | None]) -> None:
        plan = job.value
        if plan is None or not plan.steps:
            session.say(job.error or "There is nothing to prune.", is_error=True)
            return
        session.show_pruning(plan, plan.chosen)
        session.say(plan.verdict)
        screen.workspace.show_pruning()

    def take(values: Values) -> Callable[[], None]:
        work = pruning_work(model, values["method"])
        return lambda: screen.attempt(lambda: session.jobs.start("change", "Pruning", work, begin))

    choices = {method: f"{method}: {about}" for method, about in PRUNING.items()}
    is_remote = model.data.table.remote and methods.needs_rows(
        "cost-complexity", model.data.options
    )
    usual = "reduced-error" if is_remote and algorithm.prune == "none" else algorithm.prune
    entry = Entry("method", "Method", usual, choices=choices)
    screen.open_dialog(Form("Prune", [entry], take, "show the steps"))
