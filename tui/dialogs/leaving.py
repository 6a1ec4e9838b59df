"""The question before unsaved work is left."""

from functools import partial

from dtcore import text
from tui.dialogs.dialog import Act, Answer, Question
from tui.dialogs.host import Asker
from tui.dialogs.saving import save
from tui.state.session import Session


class UnsavedQuestion(Question):
    """Quitting does not ask it a second time."""


def ask_before_leaving(
    session: Session, screen: Asker, verb: str, go: Act, remark: str = ""
) -> None:
    """Offer to save each unsaved tree in turn, and then go. The question ends with the `remark`."""
    present, unsaved = session.exploration.model, session.exploration.unsaved
    if not unsaved:
        go()
        return
    said = ["The tree has changes that are not saved."] if unsaved[-1] is present else []
    if earlier := [one.schema.target.name for one in unsaved if one is not present]:
        trees = "tree for {} is" if len(earlier) == 1 else "trees for {} are"
        said.append(f"The earlier {trees.format(text.listed(earlier, 3))} not saved.")
    said.append("An export cannot be opened again, and a saved tree can.")
    if remark:
        said.append(remark)
    again = partial(ask_before_leaving, session, screen, verb, go, remark)
    answers: list[Answer] = [
        ("s", f"save, then {verb}", partial(save, session, screen, unsaved[-1], again)),
        ("y", f"{verb} without saving", go),
    ]
    screen.open_dialog(UnsavedQuestion("Unsaved work", " ".join(said), answers))
