"""The dialog that finds a node by a column or a category."""

from collections.abc import Callable

from dtcore.session import find_node
from dtcore.tree import Path
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import Form
from tui.dialogs.host import Host
from tui.state.session import Session


def find(session: Session, screen: Host) -> None:
    model, path = session.model, session.path

    def show(match: tuple[Path, int, int]) -> None:
        found, number, count = match
        if session.model is model:
            session.select(found)
            session.say(f"Match {number:,} of {count:,}. Press / and Enter for the next.")

    def take(values: Values) -> Callable[[], None]:
        wanted = session.last_search = values["wanted"]
        return lambda: session.jobs.start(
            "find", "Searching", lambda: find_node(model, wanted, path), show
        )

    hint = "Type part of the name of a column, or of a category."
    entry = Entry("wanted", "Find", session.last_search, hint)
    screen.open_dialog(Form("Find a node", [entry], take, "find"))
