"""The dialog of costs, the positive class and the cut-off."""

from collections import Counter
from typing import Any

from rich.text import Text

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.session import change_costs, decision_figures, relabelled_leaves
from dtcore.tree import Classification, with_decision_rule
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import PreviewForm
from tui.dialogs.host import Host
from tui.dialogs.settings import between_semicolons
from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.widgets.tabular import Column, table_lines
from tui.widgets.theme import DIM

LONGEST_NAME = 12
MOST_LISTED = 12
"""With more classes, all costs are typed in one field."""


def costs(session: Session, screen: Host) -> None:
    if not isinstance(target := session.model.schema.target, Classification):
        raise DtreeError("This tree predicts a number, and costs need classes.")
    screen.open_dialog(_Costs(session, target))


def _cost_entries(target: Classification, typed: tuple[str, ...]) -> list[Entry]:
    """One for each class, the positive first, and one for errors that cost another amount."""
    names = target.names
    if len(names) > MOST_LISTED:
        hint = "Write CLASS=5 or TRUE:PREDICTED=10, with ; between several."
        return [Entry("singles", "Costs", "; ".join(typed), hint, blank="1 for every error")]
    entries, singles = [], []
    for true in sorted(range(len(names)), key=lambda label: label != target.positive):
        shown = ""
        if target.costs:
            errors = {label: cost for label, cost in enumerate(target.costs[true]) if label != true}
            usual = Counter(errors.values()).most_common(1)[0][0] if errors else 1
            shown = text.exact(usual)
            singles += [
                f"{names[true]}:{names[predicted]}={text.exact(cost)}"
                for predicted, cost in errors.items()
                if cost != usual
            ]
        name = text.clipped(names[true], LONGEST_NAME)
        hint = f"The cost when a row is really {name}, and the tree says otherwise."
        entries.append(Entry(f"cost_{true}", f"Cost of missing {name}", shown, hint, blank="1"))
    if len(names) > 2:
        hint = "Errors that cost another amount: TRUE:PREDICTED=10, with ; between them."
        entries.append(Entry("singles", "Single errors", "; ".join(singles), hint, blank="none"))
    return entries


def _decision_entries(target: Classification) -> list[Entry]:
    """The positive class and, if there are just two classes, the cut-off."""
    classes = {str(label): name for label, name in enumerate(target.names)}
    positive = Entry(
        "positive",
        "Positive class",
        "" if target.positive is None else str(target.positive),
        hint="The class that you look for. Rates, precision and recall are about it.",
        choices=classes if len(classes) == 2 else {"": "none", **classes},
    )
    if len(classes) != 2:
        return [positive]
    cutoff = Entry(
        "cutoff",
        "Cut-off",
        "" if target.cutoff is None else text.exact_percent(target.cutoff),
        hint="A leaf predicts the positive class from this rate up, such as 30%.",
        blank="wherever the cost is least",
    )
    return [positive, cutoff]


class _Costs(PreviewForm):
    """A form that shows what its costs would do to the leaves, before it applies them."""

    RESULT_LINES = 4

    def __init__(self, session: Session, target: Classification) -> None:
        self.session, self.model, self.target = session, session.model, target
        entries = _cost_entries(target, self.model.schema.options.cost) + _decision_entries(target)
        super().__init__("Costs and the cut-off", entries)
        self.jobs.patience = session.jobs.patience

    def _changes(self) -> dict[str, Any]:
        """The options whose fields were edited."""
        values = {name: value.strip() for name, value in self.fields.values.items()}
        edited = {
            name for name, entry in self.fields.entries.items() if values[name] != entry.value
        }
        names = self.target.names
        changes: dict[str, Any] = {}
        if edited - {"positive", "cutoff"}:
            typed = ((name, values.get(f"cost_{label}")) for label, name in enumerate(names))
            changes["cost"] = [f"{name}={cost}" for name, cost in typed if cost]
            changes["cost"] += between_semicolons(values.get("singles", ""))
        if "positive" in edited:
            changes["positive"] = values["positive"] and names[int(values["positive"])]
        if "cutoff" in edited:
            changes["cutoff"] = values["cutoff"]
        options = self.model.schema.options.changed(changes)
        with_decision_rule(self.target, options, self.target.counts(self.model.root.stats))
        return changes

    def preview(self) -> list[Text]:
        changes, model = self._changes(), self.model

        def work() -> list[Text]:
            after = model.relabel(**changes)
            scores = after.quick_scores()
            figures = [decision_figures(score) for score in scores.values()]
            columns = [Column("", [*map(after.schema.part_name, scores)], right=False)]
            columns += [
                Column(name, [part[name] for part in figures]) for name in next(iter(figures), ())
            ]
            count = relabelled_leaves(model, after)
            said = f"{text.leaves(count)} of {model.leaves:,} would change class."
            return [*table_lines(columns), Text(said)]

        lines = self.request(Task("costs", self.fields.values, "Scoring", work))
        return lines or [Text("Working out the cost…", DIM)]

    def submit(self, values: Values) -> None:
        changes = self._changes()

        def apply() -> None:
            self.session.change("Relabelling", lambda: change_costs(self.model, changes))

        self.close(apply if changes else None)
