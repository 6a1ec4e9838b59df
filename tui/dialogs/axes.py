"""The dialog that chooses the axes of the predictions."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from dtcore.errors import DtreeError
from tui.dialogs.form import Entry, Form, Values

if TYPE_CHECKING:
    from tui.screens.explorer import Explorer


def axes(explorer: "Explorer") -> None:
    dataset, view = explorer.session.model.data, explorer.views.predictions
    columns: dict[str, int | None] = {
        dataset.fields[column].name: column for column in dataset.features
    }
    upwards = {dataset.target.name: None} | columns
    named = {column: name for name, column in upwards.items()}
    explorer.session.request_candidates()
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
