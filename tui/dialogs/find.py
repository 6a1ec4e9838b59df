"""The dialog that finds a node by a column or a category."""

from collections.abc import Callable

from dtcore.exploration.find import find_node
from dtcore.tree.tree import Path
from tui.dialogs.form import Entry, Form, Values
from tui.dialogs.host import Host
from tui.runtime.jobs import Job
from tui.state.session import Session


def find(session: Session, screen: Host) -> None:
    model, path = session.model, session.path

    def show(job: Job[tuple[Path, int, int]]) -> None:
        if job.value is None:
            session.say(job.error or "", is_error=True)
        elif session.model is model:
            session.select(job.value[0])
            session.say(
                f"Match {job.value[1]:,} of {job.value[2]:,}. Press / and Enter for the next."
            )

    def take(values: Values) -> Callable[[], None]:
        wanted = session.last_search = values["wanted"]
        return lambda: screen.attempt(
            lambda: session.jobs.start(
                "find", "Searching", lambda _: find_node(model, wanted, path), show
            )
        )

    entry = Entry("wanted", "Column or category", session.last_search)
    screen.open_dialog(Form("Find a node", [entry], take, "find"))
