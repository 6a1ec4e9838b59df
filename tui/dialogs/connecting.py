"""The dialogs that ask for a database's address and password, and for leave to connect."""

from collections.abc import Callable
from functools import partial

from dtcore.errors import DtreeError
from dtcore.passwords import with_password, without_passwords
from dtcore.read import is_address
from dtcore.session import ResumedTree
from tui.dialogs.dialog import Answer, Question
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import WorkingForm
from tui.dialogs.host import Asker
from tui.runtime.jobs import Jobs, T, Work
from tui.state.loading import Loaded, with_data


def connection_form(
    address: str, work: Callable[[str], Work[T]], then: Callable[[T], object]
) -> WorkingForm:
    """`work` gets the address with its password.

    If a server's address is filled in, the cursor starts in Password: that is what is typed next.
    """

    def start(values: Values) -> Work[T]:
        if not (typed := values["address"].strip()):
            raise DtreeError("Type an address or a path, or press Esc.")
        has_password = values["password"] and is_address(typed)
        return work(with_password(typed, values["password"]) if has_password else typed)

    entries = [
        Entry(
            "address",
            "Address",
            without_passwords(address),
            hint="Such as postgresql://user@host/shop, sc://host, or the path of a file.",
        ),
        Entry(
            "password",
            "Password",
            hint="Only if the database asks for one. It is never saved.",
            is_secret=True,
        ),
    ]
    form = WorkingForm("Open a database", entries, start, then, "connect")
    if is_address(address):
        form.fields.go_to("password")
    return form


def ask_before_connecting(
    loaded: Loaded, opened: ResumedTree, screen: Asker, jobs: Jobs, show: Callable[[Loaded], None]
) -> None:
    """For a saved tree whose rows need a connection or a query. A failure asks again."""
    place = loaded.data or opened.model.schema.origin.location

    def ask(failure: str = "") -> None:
        said = "\n\n".join(filter(None, [failure, opened.question]))
        screen.open_dialog(Question("Read the tree's rows?", said, answers))

    def connect() -> None:
        jobs.start("open", "Reading", partial(with_data, loaded), show, ask)

    def at(address: str) -> Work[Loaded]:
        return partial(with_data, loaded._replace(data=address))

    def with_a_password() -> None:
        screen.open_dialog(connection_form(str(place), at, show))

    without = loaded._replace(content=opened._replace(question=""))
    verb = "run it" if opened.model.schema.options.query else "connect"
    answers: list[Answer] = [("y", verb, connect)]
    if is_address(place):
        answers.append(("p", "with a password", with_a_password))
    answers.append(("n", "open without them", partial(show, without)))
    ask()
