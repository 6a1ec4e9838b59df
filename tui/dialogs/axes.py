"""The dialog that chooses the axes of the predictions."""

from collections.abc import Callable

from dtcore.errors import DtreeError
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import Form
from tui.dialogs.host import Host
from tui.state.session import Session

TARGET = "target"


def axes(session: Session, screen: Host) -> None:
    dataset, view = session.model.data, screen.predictions
    across = {str(column): dataset.fields[column].name for column in dataset.features}
    upwards = {TARGET: dataset.target.name, **across}
    session.request_candidates()
    x, y = view.axes()

    def take(values: Values) -> Callable[[], None]:
        if values["x"] == values["y"]:
            raise DtreeError("Choose two different columns.")
        chosen = int(values["x"]), None if values["y"] == TARGET else int(values["y"])
        view.chosen = None if values["follow"] == "on" else chosen
        view.wants_actual = False
        return lambda: screen.show_view(view)

    follow = "follow the tree and the cursor instead"
    entries = [
        Entry("x", "Across", str(x), choices=across),
        Entry("y", "Up", TARGET if y is None else str(y), choices=upwards),
        Entry("follow", "Automatic", hint=follow, choices={"off": "no", "on": "yes"}),
    ]
    screen.open_dialog(Form("Axes", entries, take))
