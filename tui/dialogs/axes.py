"""The dialog that chooses the axes of the predictions."""

from collections.abc import Callable

from dtcore.errors import DtreeError
from tui.dialogs.form import Entry, Form, Values
from tui.dialogs.host import Host
from tui.state.session import Session


def axes(session: Session, screen: Host) -> None:
    dataset, view = session.model.data, screen.workspace.views.predictions
    columns: dict[str, int | None] = {
        dataset.fields[column].name: column for column in dataset.features
    }
    upwards = {dataset.target.name: None} | columns
    named = {column: name for name, column in upwards.items()}
    session.request_candidates()
    x, y = view.axes()

    def take(values: Values) -> Callable[[], None]:
        across, up = columns[values["x"]], upwards[values["y"]]
        if across == up:
            raise DtreeError("Choose two different columns.")
        view.chosen = None if across is None or values["follow"] == "yes" else (across, up)
        return lambda: screen.attempt(lambda: screen.workspace.show_view(view))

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
    screen.open_dialog(Form("Axes", entries, take))
