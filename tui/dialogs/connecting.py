"""The dialog that asks for a database's address and password."""

from collections.abc import Callable

from dtcore.errors import DtreeError
from dtcore.read.database import is_address
from dtcore.util.passwords import with_password, without_passwords
from tui.dialogs.form import Entry, T, Values, WorkingForm
from tui.runtime.jobs import Work


def connection_form(
    address: str, work: Callable[[str], Work[T]], then: Callable[[T], object]
) -> WorkingForm:
    """`work` gets the address with its password."""

    def start(values: Values) -> Work[T]:
        if not (typed := values["address"].strip()):
            raise DtreeError("Type an address or a path, or press Esc.")
        has_password = values["password"] and is_address(typed)
        return work(with_password(typed, values["password"]) if has_password else typed)

    entries = [
        Entry("address", "Address", without_passwords(address), "postgresql://…, sc://… or a path"),
        Entry("password", "Password", "", "if it needs one; it is never saved", is_secret=True),
    ]
    return WorkingForm("Open a database", entries, start, then, "connect")
