"""The dialog that chooses a pruning method."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from dtcore.algorithm.algorithm import Algorithm
from dtcore.errors import DtreeError
from dtcore.prune import methods
from dtcore.prune.cost_complexity import CostComplexity
from dtcore.prune.plan import Plan
from tui.dialogs.form import Entry, Form, Values
from tui.runtime.jobs import Job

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
        alpha = dataset.options.ccp_alpha if method == "cost-complexity" else None
        wanted = replace(dataset.options, prune=method, ccp_alpha=alpha)
        chosen = replace(
            dataset, options=wanted, algorithm=Algorithm.of(wanted, dataset.regression)
        )
        if method in methods.NEED_A_HOLDOUT and not len(dataset.holdout):
            raise DtreeError(f"{method} needs a holdout. Close this, and set one with o.")
        return lambda: explorer.attempt(
            lambda: session.jobs.start(
                "change",
                "Pruning",
                lambda p: methods.plan(chosen, model.with_own_figures(p).root, p),
                begin,
            )
        )

    choices = {method: f"{method}: {about}" for method, about in PRUNING.items()}
    entry = Entry(
        "method", "Method", choices.get(dataset.algorithm.prune, ""), choices=[*choices.values()]
    )
    explorer.app.push_screen(Form("Prune", [entry], take, "show the steps"))
