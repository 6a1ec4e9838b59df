"""The dialog that chooses a pruning method."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from dtcore.errors import DtreeError
from dtcore.prune.cost_complexity import CostComplexity
from dtcore.prune.plan import Plan
from tui.dialogs.form import Entry, Form, Values
from tui.runtime.jobs import Job
from tui.state.figures import pruning_work

if TYPE_CHECKING:
    from tui.screens.explorer import Explorer

PRUNING = {
    "cost-complexity": "weakest links, chosen by cross-validation",
    "pessimistic": "C4.5's bound on the errors",
    "reduced-error": "cut where the holdout is no worse",
    "early-stop": "split only where the holdout improves",
}


def prune(explorer: "Explorer") -> None:
    session, model = explorer.session, explorer.session.model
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
        explorer.active, explorer.zoomed = explorer.splits, None
        explorer.side.view = (
            explorer.views.path if isinstance(plan, CostComplexity) else explorer.views.working
        )

    def take(values: Values) -> Callable[[], None]:
        method = values["method"].partition(":")[0]
        work = pruning_work(model, method)
        return lambda: explorer.attempt(
            lambda: session.jobs.start("change", "Pruning", work, begin)
        )

    choices = {method: f"{method}: {about}" for method, about in PRUNING.items()}
    entry = Entry(
        "method", "Method", choices.get(dataset.algorithm.prune, ""), choices=[*choices.values()]
    )
    explorer.app.push_screen(Form("Prune", [entry], take, "show the steps"))
