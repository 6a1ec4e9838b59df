"""Dialogs that write files."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from dtcore.errors import DtreeError, Progress
from dtcore.files import check_destination
from dtcore.options import FORMATS, Options
from dtcore.read.source import path_of
from tui.dialogs.form import Entry, Form, Question, Values
from tui.jobs import Job

if TYPE_CHECKING:
    from tui.screens.explorer import Explorer

SOLUTION = "worked solution"
SUFFIXES = dict(
    zip((*FORMATS, SOLUTION), ("txt", "dot", "svg", "mmd", "sql", "py", "md"), strict=True)
)


def _default_name(explorer: "Explorer", suffix: str) -> str:
    origin = explorer.session.model.schema.origin
    stem = origin.name.partition(".")[0] + "_tree" if origin.location else "tree"
    return f"{stem}.{suffix}"


def _once_allowed(
    explorer: "Explorer", typed: str, write: Callable[[Path], None]
) -> Callable[[], object]:
    """Check a destination now, and ask before a file is replaced."""
    path = check_destination(typed, [path_of(explorer.session.model.schema.origin)])

    def go() -> None:
        explorer.attempt(lambda: write(path))

    if not path.exists():
        return go
    question = Question("Replace the file?", f"{path} exists already.", [("y", "replace it", go)])
    return lambda: explorer.app.push_screen(question)


def save(explorer: "Explorer", then: Callable[[], object] | None = None) -> None:
    session, model = explorer.session, explorer.session.exploration.model

    def write(path: Path) -> None:
        def done(job: Job[None]) -> None:
            session.say(job.error or f"Saved as {path}.", is_error=bool(job.error))
            if not job.error:
                session.exploration.mark_saved(model)
                explorer.saved_as = str(path)
                if then:
                    then()

        session.jobs.start("save", "Saving", lambda progress: model.save(path, progress), done)

    def take(values: Values) -> Callable[[], object]:
        return _once_allowed(explorer, values["path"].strip() or name, write)

    name = explorer.saved_as or _default_name(explorer, "json")
    explorer.app.push_screen(Form("Save the tree", [Entry("path", "File", name)], take, "save"))


def export(explorer: "Explorer") -> None:
    session, model = explorer.session, explorer.session.model

    def take(values: Values) -> Callable[[], object]:
        form, depth = (
            values["format"],
            Options().changed({"max_depth": values["depth"].strip()}).max_depth,
        )
        if depth is not None and form in ("sql", "python", SOLUTION):
            raise DtreeError("A depth is for rules and pictures. Leave it blank.")

        def make(progress: Progress) -> str:
            if form == SOLUTION:
                return model.explain(progress)
            return model.export(form, depth, values["table"].strip() or "data")

        def copied(job: Job[str]) -> None:
            if job.value is not None:
                explorer.app.copy_to_clipboard(job.value)
            session.say(job.error or "Sent to the terminal's clipboard.", is_error=bool(job.error))

        def write(path: Path) -> None:
            def done(job: Job[None]) -> None:
                session.say(job.error or f"Wrote {path}.", is_error=bool(job.error))

            session.jobs.start("export", "Exporting", lambda p: model.write(path, [make(p)]), done)

        if values["to"] == "the clipboard":
            return lambda: explorer.attempt(
                lambda: session.jobs.start("export", "Exporting", make, copied)
            )
        return _once_allowed(
            explorer, values["path"].strip() or _default_name(explorer, SUFFIXES[form]), write
        )

    entries = [
        Entry("format", "Format", choices=[*SUFFIXES]),
        Entry("to", "To", choices=["a file", "the clipboard"]),
        Entry("path", "File", hint="blank for " + _default_name(explorer, "sql or the like")),
        Entry("depth", "Max depth", hint="for rules and pictures; blank for all"),
        Entry("table", "SQL table", hint="data"),
    ]
    explorer.app.push_screen(Form("Export", entries, take, "export"))
