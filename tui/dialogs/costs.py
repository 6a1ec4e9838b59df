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

MOST_LISTED = 12
"""With more classes, all costs are typed in one field."""


def costs(session: Session, screen: Host) -> None:
    if not isinstance(target := session.model.schema.target, Classification):
        raise DtreeError("This tree predicts a number, and costs need classes.")
    screen.open_dialog(_Costs(session, target))


def _cost_entries(target: Classification, typed: tuple[str, ...]) -> list[Entry]:
    """One for each class, the positive first, and one for errors that cost another amount."""
    names, entries, singles = target.names, [], []
    if len(names) > MOST_LISTED:
        return [Entry("singles", "Costs", "; ".join(typed), "CLASS=5; TRUE:PREDICTED=10")]
    for true, name in sorted(enumerate(names), key=lambda own: own[0] != target.positive):
        row = {
            at: x for at, x in enumerate(target.costs[true] if target.costs else ()) if at != true
        }
        usual = [cost for cost, _ in Counter(row.values()).most_common(1)]
        shown, hint = "".join(map(text.exact, usual)), "blank counts as 1"
        entries.append(
            Entry(f"cost_{true}", f"Missing {text.clipped(name, 14)} costs", shown, hint)
        )
        singles += [
            f"{name}:{names[at]}={text.exact(x)}" for at, x in row.items() if x not in usual
        ]
    if len(names) > 2:
        entries.append(
            Entry("singles", "Single errors", "; ".join(singles), "TRUE:PREDICTED=10; …")
        )
    return entries


class _Costs(PreviewForm):
    """A form that shows what its costs would do to the leaves, before it applies them."""

    def __init__(self, session: Session, target: Classification) -> None:
        self.session, self.model, self.target = session, session.model, target
        entries = _cost_entries(target, self.model.schema.options.cost)
        is_two = len(target.names) == 2
        classes = {} if is_two else {"": "none"}
        classes |= {str(label): name for label, name in enumerate(target.names)}
        positive = "" if target.positive is None else str(target.positive)
        entries.append(
            Entry("positive", "Positive class", positive, "its rate is exported", classes)
        )
        if is_two:
            cutoff = "" if target.cutoff is None else text.exact_percent(target.cutoff)
            entries.append(Entry("cutoff", "Cut-off", cutoff, "blank for the least expected cost"))
        super().__init__("Costs", entries, "apply")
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
                Column(name, [own[name] for own in figures]) for name in next(iter(figures), ())
            ]
            count = relabelled_leaves(model, after)
            said = f"{count:,} of {text.leaves(model.leaves)} would change class."
            return [*table_lines(columns), Text(said)]

        lines = self.request(Task("costs", self.fields.values, "Pricing", work))
        return lines or [Text("Working out the cost…", DIM)]

    def submit(self, values: Values) -> None:
        changes = self._changes()

        def apply() -> None:
            self.session.change("Relabelling", lambda: change_costs(self.model, changes))

        self.close(apply if changes else None)
