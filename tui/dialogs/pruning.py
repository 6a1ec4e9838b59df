"""The dialog that chooses a pruning method."""

from collections.abc import Callable

from dtcore.errors import DtreeError
from dtcore.prune.plan import Plan
from tui.dialogs.form import Entry, Form, Values
from tui.dialogs.host import Host
from tui.runtime.jobs import Job
from tui.state.figures import pruning_work
from tui.state.session import Session

PRUNING = {
    "cost-complexity": "weakest links, chosen by cross-validation",
    "pessimistic": "C4.5's bound on the errors",
    "reduced-error": "cut where the holdout is no worse",
    "early-stop": "split only where the holdout improves",
}


def prune(session: Session, screen: Host) -> None:
    model = session.model
    dataset = model.data
    if not model.root.children:
        raise DtreeError("There is nothing to prune yet. g grows the tree.")

    def begin(job: Job[Plan | None]) -> None:
        plan = job.value
        if plan is None or not plan.steps:
            session.say(job.error or "There is nothing to prune.", is_error=True)
            return
        session.show_pruning(plan, plan.chosen)
        session.say(plan.verdict)
        screen.workspace.show_pruning()

    def take(values: Values) -> Callable[[], None]:
        method = values["method"].partition(":")[0]
        work = pruning_work(model, method)
        return lambda: screen.attempt(lambda: session.jobs.start("change", "Pruning", work, begin))

    choices = {method: f"{method}: {about}" for method, about in PRUNING.items()}
    entry = Entry(
        "method", "Method", choices.get(dataset.algorithm.prune, ""), choices=[*choices.values()]
    )
    screen.open_dialog(Form("Prune", [entry], take, "show the steps"))
