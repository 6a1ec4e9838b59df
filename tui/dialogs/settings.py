"""Dialogs for the options, the pruning method and the plot's axes."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from dtcore.algorithm.algorithm import Algorithm
from dtcore.columns.column import find
from dtcore.columns.condition import meets
from dtcore.errors import DtreeError
from dtcore.exploration.opening import configure
from dtcore.options import CHECKING, GROWING, OPTIONS, Options
from dtcore.prune import methods
from dtcore.prune.cost_complexity import CostComplexity
from dtcore.prune.plan import Plan
from tui.dialogs.form import Entry, Form, Values
from tui.jobs import Job

if TYPE_CHECKING:
    from tui.screens.explorer import Explorer

AUTOMATIC, OFF = "automatic", "off"
PRUNING = {
    "cost-complexity": "weakest links, chosen by cross-validation",
    "pessimistic": "C4.5's bound on the errors",
    "reduced-error": "cut where the holdout is no worse",
    "early-stop": "split only where the holdout improves",
}


def option_entry(options: Options, name: str) -> Entry:
    about, value = OPTIONS[name].metadata, getattr(options, name)
    shown = ",".join(value) if isinstance(value, tuple) else "" if value is None else str(value)
    choices = about.get("choices", ())
    unset = OFF if name == "class_weight" else AUTOMATIC
    choices = (unset, *choices) if choices and OPTIONS[name].default is None else choices
    hint = about["help"].partition(" (default")[0]
    return Entry(name, name.replace("_", " ").replace(" fraction leaf", ""), shown, hint, choices)


def option_values(values: Values) -> dict[str, str | None]:
    def unset(name: str) -> bool:
        return "choices" in OPTIONS[name].metadata and values[name] in (AUTOMATIC, OFF)

    return {name: None if unset(name) else value.strip() for name, value in values.items()}


def options(explorer: "Explorer") -> None:
    session, model = explorer.session, explorer.session.model
    dataset = model.data
    names = [name for name, one in OPTIONS.items() if one.metadata["group"] in (GROWING, CHECKING)]
    names.insert(names.index("max_depth"), names.pop(names.index("holdout")))

    def take(values: Values) -> Callable[[], None]:
        changed = dataset.options.changed(option_values(values))
        # What can be checked at once is, so that nothing typed is lost.
        Algorithm.of(changed, dataset.regression)
        if changed.weight:
            find(changed.weight, dataset.table.names)
        if changed.holdout_where:
            meets(changed.holdout_where, dataset.table)
        if changed == dataset.options:
            return explorer.redraw
        return lambda: explorer.attempt(
            lambda: session.change("Recomputing", lambda p: configure(model, changed, None, p))
        )

    explorer.app.push_screen(
        Form("Options", [option_entry(dataset.options, name) for name in names], take)
    )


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


def axes(explorer: "Explorer") -> None:
    dataset, view = explorer.session.model.data, explorer.views.predictions
    columns: dict[str, int | None] = {
        dataset.fields[column].name: column for column in dataset.features
    }
    upwards = {dataset.target.name: None} | columns
    named = {column: name for name, column in upwards.items()}
    x, y = view.axes()

    def take(values: Values) -> Callable[[], None]:
        across, up = columns[values["x"]], upwards[values["y"]]
        if across == up:
            raise DtreeError("Choose two different columns.")
        view.chosen = None if across is None or values["follow"] == "yes" else (across, up)
        return lambda: explorer.attempt(lambda: explorer.show_view(view))

    entries = [
        Entry("x", "Across", named.get(x, ""), choices=[*columns]),
        Entry("y", "Up", named.get(y, ""), choices=[*upwards]),
        Entry(
            "follow",
            "Automatic",
            hint="follow the tree and the cursor instead",
            choices=["no", "yes"],
        ),
    ]
    explorer.app.push_screen(Form("Axes", entries, take))
