"""Dialogs that write files."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rich.text import Text

from dtcore.export import (
    DATABASES,
    FORMATS_WITH_DEPTH,
    Evaluation,
    Query,
    SqlOptions,
    csv_of,
    usual_dialect,
    usual_table,
)
from dtcore.files import Input, check_destination, check_ending, expanded, stamp_of
from dtcore.model import Model
from dtcore.options import DIALECTS, FORMATS, HANDOUTS, Options
from dtcore.read import path_of
from dtcore.session import EvaluatedTree
from dtcore.state import ModelState
from dtcore.text import visible
from tui.dialogs.dialog import Question
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import Form
from tui.dialogs.host import Asker, Host
from tui.runtime.jobs import Work
from tui.state.session import Session
from tui.widgets.theme import DIM

FORMAT_LABELS = {name: name for name in FORMATS} | {
    "html": "html report",
    "segments": "segments, as CSV",
    "solution": "worked solution, in Markdown",
    "solution-html": "worked solution, to print",
    "exercise": "exercise sheet, in Markdown",
    "exercise-html": "exercise sheet, to print",
}


def lane_of(path: Path) -> str:
    """Each file has a lane of its own, so that writing one never cancels the writing of another."""
    return f"write {path.resolve()}"


def _default_name(session: Session, suffix: str) -> str:
    origin = session.model.schema.origin
    name = (
        origin.name if origin.layout.get("format") in DATABASES else origin.name.partition(".")[0]
    )
    return (re.sub(r"[/\\.]", "_", name) + "_tree" if origin.location else "tree") + suffix


def _once_allowed(
    session: Session,
    screen: Asker,
    typed: str,
    write: Callable[[Path], None],
    *inputs: Input,
    is_saving: bool = False,
) -> Callable[[], object]:
    """Check a destination now, and ask before a file is replaced, unless by its own tree."""
    origin = session.model.schema.origin
    path = check_destination(typed, [path_of(origin), session.piped, *inputs])

    is_own = session.saved_as and expanded(session.saved_as).resolve() == path.resolve()
    go = partial(write, path)
    if not path.exists() or (is_saving and is_own and stamp_of(path) == session.saved_stamp):
        return go
    title, said = "Replace the file?", f"{path} exists already."
    if is_own and stamp_of(path) != session.saved_stamp:
        title = "The file has changed"
        said = f"{path} has been changed elsewhere since you had it. Replacing it loses that."
    return lambda: screen.open_dialog(Question(title, said, [("y", "replace it", go)]))


def save(
    session: Session,
    screen: Asker,
    model: ModelState | None = None,
    then: Callable[[], object] | None = None,
) -> None:
    """Ask for a file and save the present tree, unless an earlier one is given."""
    tree = model or session.exploration.model
    is_present = tree is session.exploration.model

    def write(path: Path) -> None:
        def done(_: None) -> None:
            pasted = tree.schema.origin.pasted
            also = f", and its table as {pasted.path_beside(path).name}" if pasted else ""
            session.say(f"Saved as {path}{also}.")
            session.exploration.mark_saved(tree)
            if is_present:
                session.saved_as, session.saved_stamp = str(path), stamp_of(path)
            if then:
                then()

        session.jobs.start(lane_of(path), "Saving", lambda: tree.save(path), done)

    def take(values: Values) -> Callable[[], object]:
        typed = values["path"].strip() or name
        allowed = _once_allowed(session, screen, typed, write, is_saving=is_present)
        check_ending(typed, [".json"], "a saved tree")
        return allowed

    name, title = session.saved_as or _default_name(session, ".json"), "Save the tree"
    if not is_present:
        target = re.sub(r"\W+", "_", tree.schema.target.name)[:30]
        name = _default_name(session, f"_{target}.json")
        title = f"Save the earlier tree for {tree.schema.target.name}"
    screen.open_dialog(Form(title, [Entry("path", "File", name)], take, "save"))


def _typed_path(values: Values) -> str:
    return values["path"].strip() if values["to"] == "file" else ""


def _format(values: Values) -> str:
    """Rules come first and were perhaps never chosen, so a file's ending overrules them."""
    if values["format"] != "rules":
        return values["format"]
    typed = _typed_path(values).lower()
    return next((name for name, own in FORMATS.items() if typed.endswith(own)), "rules")


def _has_depth(values: Values) -> bool:
    return _format(values) in FORMATS_WITH_DEPTH


def _is_sql(values: Values) -> bool:
    return _format(values) == "sql"


def _export_entries(session: Session) -> list[Entry]:
    yes_or_no, has_classes = {"": "no", "yes": "yes"}, session.model.classes is not None
    blank = "blank for " + _default_name(session, "") + " and the format's ending"
    named = "yes" if session.model.schema.segment_names else ""
    schema = session.model.schema
    usual = usual_dialect(schema).title
    dialects = {"": "as its query" if schema.options.query else usual} | {d: d for d in DIALECTS}
    source = "blank for its query" if schema.options.query else usual_table(schema)
    cases = {"same": "as in the data", "lower": "in lower case"}
    return [
        Entry("format", "Format", choices=FORMAT_LABELS),
        Entry("to", "To", choices={"file": "a file", "clipboard": "the clipboard"}),
        Entry("path", "File", hint=blank, applies=lambda values: values["to"] == "file"),
        Entry("depth", "Max depth", hint="blank for the whole tree", applies=_has_depth),
        Entry("table", "Table", hint=source, applies=_is_sql),
        Entry("dialect", "Dialect", choices=dialects, applies=_is_sql),
        Entry("names", "Its columns", choices=cases, applies=_is_sql),
        Entry("leaf", "Add leaf", named, "its number, and its name", yes_or_no, applies=_is_sql),
        Entry(
            "proba",
            "Add rates",
            hint="each class's probability",
            choices=yes_or_no,
            applies=lambda values: has_classes and _is_sql(values),
        ),
    ]


def export(session: Session, screen: Host) -> None:
    model = session.model

    def take(values: Values) -> Callable[[], object]:
        form, typed, to_file = _format(values), _typed_path(values), values["to"] == "file"
        check_ending(typed, FORMATS[form], FORMAT_LABELS[form])
        typed_depth = values["depth"].strip() if _has_depth(values) else ""
        depth = Options().changed({"max_depth": typed_depth}).max_depth

        table, dialect = values["table"].strip() or None, values["dialect"] or None

        def make() -> str:
            if form in HANDOUTS:
                return Model(model).export(form)
            if form != "sql":
                return Model(model).export(form, depth)
            return Model(model).export(
                form,
                table=table,
                lower_case=values["names"] == "lower",
                leaf=bool(values["leaf"]),
                proba=bool(values["proba"]),
                dialect=dialect,
            )

        def copy(words: str) -> None:
            screen.copy_to_clipboard(words)
            session.say("Sent to the terminal's clipboard.")

        def write(path: Path) -> None:
            def work() -> str:
                model.write(path, [make()])
                source = SqlOptions(table, dialect=dialect)
                if form == "sql" and Query(model.schema, model.root, source).notes:
                    return f"Wrote {path}. Its first lines say which types the table needs."
                return f"Wrote {path}."

            session.jobs.start(lane_of(path), "Exporting", work, session.say)

        if not to_file:
            return lambda: session.jobs.start("clipboard", "Exporting", make, copy)
        kind = "" if form == "solution" or form not in HANDOUTS else "_" + form.split("-")[0]
        name = typed or _default_name(session, kind + FORMATS[form][0])
        return _once_allowed(session, screen, name, write)

    formats = Text(" · ".join(FORMAT_LABELS.values()), DIM)
    about = [Text("In Format, type the first letter of one of these:"), formats]
    screen.open_dialog(Form("Export", _export_entries(session), take, "export", about))


def export_evaluation(
    session: Session, screen: Asker, result: EvaluatedTree, start: Callable[[Path, Work[str]], None]
) -> None:
    """`start` runs the work of writing a file, which gives a message."""
    evaluation, name = Evaluation(result.comparison), _default_name(session, "_evaluation.txt")
    source = expanded(result.source) if isinstance(result.source, (str, Path)) else None

    def write(path: Path) -> None:
        def work() -> str:
            if path.suffix.lower() == ".csv":
                result.model.write(path, [csv_of(evaluation.leaves)])
            else:
                lines = *str(evaluation).splitlines(), *evaluation["notes"]
                result.model.write(path, (f"{visible(line)}\n" for line in lines))
            return f"Wrote {path}."

        start(path, work)

    def take(values: Values) -> Callable[[], object]:
        typed = values["path"].strip() or name
        check_ending(typed, [".txt", ".csv"], "an evaluation")
        return _once_allowed(session, screen, typed, write, source)

    title = "Export the evaluation as .txt, or its leaves as .csv"
    screen.open_dialog(Form(title, [Entry("path", "File", name)], take, "export"))
