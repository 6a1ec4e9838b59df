"""The dialog that predicts for a typed row, and shows its path."""

from collections.abc import Callable

import numpy as np
from rich.text import Text
from textual.suggester import SuggestFromList

from dtcore.errors import DtreeError
from dtcore.explain.reasons import condition
from dtcore.exploration.find import Answer, ask
from dtcore.exploration.rows import cells
from dtcore.tree.target import Classification, Regression
from dtcore.util import text
from tui.dialogs.form import Entry, PreviewForm, Values
from tui.dialogs.host import Host
from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.widgets.marks import class_name
from tui.widgets.text import plain
from tui.widgets.theme import BOLD, DIM

MOST_STEPS, MOST_CLASSES = 10, 6


def predict(session: Session, screen: Host) -> None:
    if not session.model.root.children:
        raise DtreeError("A single leaf predicts the same for every row. Split it first.")
    rows = screen.workspace.views.rows
    row = None
    if screen.workspace.shows(rows):
        rows.request()
        row = rows.row
    screen.open_dialog(_Predictor(session, screen, row))


class _Predictor(PreviewForm):
    """A form with a field for each column that the tree uses, and the prediction under it."""

    def __init__(self, session: Session, screen: Host, row: int | None) -> None:
        self.session, self.host, self.model = session, screen, session.model
        entries = []
        for column in self.model.columns_used:
            field = self.model.schema.fields[column]
            value = "" if row is None else cells(self.model, column, [row])[0]
            names = [text.visible(name) for name in field.categories[:1000]]
            hint = f"{text.listed(names, 4) or 'a ' + field.kind}; blank if missing"
            entries.append(
                Entry(
                    str(column),
                    field.name,
                    value,
                    hint,
                    suggester=SuggestFromList(names, case_sensitive=False),
                )
            )
        super().__init__(
            "Try a row" if row is None else self.model.data.table.row_name(row).capitalize(),
            entries,
            self._take,
            "go to its leaf",
            session.jobs.patience,
        )

    def _request_answer(self) -> Answer | None:
        typed = {int(column): value for column, value in self.values.items()}
        return self.request(Task("ask", typed, "Predicting", lambda _: ask(self.model, typed)))

    def preview(self) -> list[Text]:
        if (answer := self._request_answer()) is None:
            return [Text("Working…", DIM)]
        schema, (path, share) = self.model.schema, answer.ends[0]
        lineage, first = self.model.root.lineage(path), max(len(path) - MOST_STEPS, 0)
        steps = [
            condition(schema, lineage[at], path[: at + 1], 3) for at in range(first, len(path))
        ]
        lines = [self._verdict(answer), plain(" → ".join(["…", *steps] if first else steps))]
        if len(answer.ends) > 1:
            said = f"Missing values share the row out over {text.leaves(len(answer.ends))}"
            lines.append(Text(f"{said}; this one has {text.percent(share)}.", DIM))
        if answer.unseen:
            lines.append(
                plain(f"An unseen category counts as missing: {text.listed(answer.unseen)}.", DIM)
            )
        return lines

    def _verdict(self, answer: Answer) -> Text:
        target = self.model.schema.target
        if isinstance(target, Regression):
            return plain(f"Predicts {text.measure(answer.value[0], target.spread)}", BOLD)
        assert isinstance(target, Classification)
        likeliest = np.argsort(-answer.value, kind="stable")[:MOST_CLASSES].tolist()
        shares = [
            class_name(label, f"{target.names[label]}: {text.percent(answer.value[label])}")
            for label in likeliest
            if answer.value[label]
        ]
        return Text("   ").join(
            [plain(f"Predicts {target.names[int(answer.predicted)]}", BOLD), *shares]
        )

    def _take(self, values: Values) -> Callable[[], None]:
        if (answer := self._request_answer()) is None:
            raise DtreeError("The prediction is still being worked out.")

        def go() -> None:
            self.session.select(answer.ends[0][0])
            self.session.say(self._verdict(answer).plain)

        return lambda: self.host.attempt(go)
