"""Dialogs that write files."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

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

EXPORTS = {
    "html": ("Report", "a web page: tree, segments and scores"),
    "sql": ("SQL", "a query that predicts for every row"),
    "svg": ("Picture", "the tree as SVG, for a slide or a paper"),
    "solution-html": ("Worked solution, to print", "a web page with every calculation"),
    "solution": ("Worked solution, in Markdown", "the same, to edit"),
    "segments": ("Segments", "a row for each leaf, as CSV"),
    "rules": ("Rules", "an if-then rule for each leaf, as text"),
    "diagram": ("Diagram", "the tree drawn in characters, as text"),
    "python": ("Python", "a function that predicts"),
    "dot": ("Graphviz", "the tree in the DOT language"),
    "mermaid": ("Mermaid", "the tree for a page of Markdown"),
    "exercise-html": ("Exercise sheet, to print", "questions on this tree, for a class"),
    "exercise": ("Exercise sheet, in Markdown", "the same, to edit"),
}
"""Each of the `FORMATS` with its name and a few words, the most wanted first."""
FIRST_EXPORT = next(iter(EXPORTS))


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

    is_its_file = session.saved_as and expanded(session.saved_as).resolve() == path.resolve()
    go = partial(write, path)
    if not path.exists() or (is_saving and is_its_file and stamp_of(path) == session.saved_stamp):
        return go
    title, said = "Replace the file?", f"{path} exists already."
    if is_its_file and stamp_of(path) != session.saved_stamp:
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
    screen.open_dialog(Form(title, [Entry("path", "File", name, blank=name)], take, "save"))


def _is_to_file(values: Values) -> bool:
    return values["to"] == "file"


def _has_depth(values: Values) -> bool:
    return values["format"] in FORMATS_WITH_DEPTH


def _is_sql(values: Values) -> bool:
    return values["format"] == "sql"


def _export_entries(model: ModelState) -> list[Entry]:
    return [
        Entry(
            "format",
            "",
            hint="Enter exports it. Tab goes to its settings.",
            choices={name: label for name, (label, _) in EXPORTS.items()},
            notes={name: note for name, (_, note) in EXPORTS.items()},
            is_list=True,
        ),
        Entry("path", "File", hint="Type another name, or a path.", applies=_is_to_file),
        Entry(
            "to",
            "Send to",
            hint="Not every terminal lets a program use the clipboard.",
            choices={"file": "a file", "clipboard": "the clipboard"},
        ),
        Entry(
            "depth",
            "Max depth",
            hint="Show only this many levels of splits.",
            blank="the whole tree",
            applies=_has_depth,
        ),
        *_sql_entries(model),
    ]


def _sql_entries(model: ModelState) -> list[Entry]:
    schema, yes_or_no = model.schema, {"yes": "yes", "": "no"}
    has_query = bool(schema.options.query)
    usual = "as the tree's query" if has_query else usual_dialect(schema).title
    field = partial(Entry, applies=_is_sql)
    return [
        field(
            "table",
            "From the table",
            hint="The table whose rows get a prediction, such as sales.orders.",
            blank="the query that the tree was grown on" if has_query else usual_table(schema),
        ),
        field(
            "dialect",
            "Dialect",
            hint="The database that will run the query.",
            choices={"": usual} | {dialect: dialect for dialect in DIALECTS},
        ),
        field(
            "names",
            "Column names",
            hint="How that table spells the names of its columns.",
            choices={"same": "as in the data", "lower": "in lower case"},
        ),
        field(
            "leaf",
            "Add the leaf",
            "yes",
            hint="A column with the number of each row's leaf, and its name if it has one.",
            choices=yes_or_no,
        ),
        field(
            "proba",
            "Add the rates",
            "" if model.classes is None else "yes",
            hint="A column for each class, with its probability.",
            choices=yes_or_no,
            applies=lambda values: model.classes is not None and _is_sql(values),
        ),
    ]


def export(session: Session, screen: Host) -> None:
    screen.open_dialog(_Export(session, screen))


class _Export(Form):
    """The list of formats, over the fields of the one that is chosen."""

    def __init__(self, session: Session, screen: Host) -> None:
        self.session, self.host, self.model = session, screen, session.model
        super().__init__("Export", _export_entries(self.model), verb="export")
        self._follows_ending = True
        """Until a format is chosen, the ending of the file's name chooses it."""

    def values_changed(self) -> None:
        fields = self.fields
        if fields.current.name == "format":
            self._follows_ending = fields.values["format"] == FIRST_EXPORT
        elif self._follows_ending:
            typed = fields.values["path"].strip().lower()
            fitting = (name for name, endings in FORMATS.items() if typed.endswith(endings))
            fields.put("format", next(fitting, FIRST_EXPORT))
        fields.revise(replace(fields.entries["path"], blank=self._usual_name))
        super().values_changed()

    @property
    def _usual_name(self) -> str:
        format_name = self.fields.values["format"]
        ending = FORMATS[format_name][0]
        if format_name in HANDOUTS and format_name != "solution":
            ending = f"_{format_name.removesuffix('-html')}{ending}"
        return _default_name(self.session, ending)

    def _maker(self, values: Values) -> Work[str]:
        export_as = partial(Model(self.model).export, values["format"])
        if _has_depth(values):
            depth = Options().changed({"max_depth": values["depth"].strip()}).max_depth
            return partial(export_as, max_depth=depth)
        if _is_sql(values):
            return partial(
                export_as,
                table=values["table"].strip() or None,
                lower_case=values["names"] == "lower",
                leaf=bool(values["leaf"]),
                proba=bool(values["proba"]),
                dialect=values["dialect"] or None,
            )
        return export_as

    def submit(self, values: Values) -> None:
        session, model, make = self.session, self.model, self._maker(values)

        def copy(words: str) -> None:
            self.host.copy_to_clipboard(words)
            session.say("Sent to the terminal's clipboard.")

        def work(path: Path) -> str:
            model.write(path, [make()])
            source = SqlOptions(values["table"].strip() or None, dialect=values["dialect"] or None)
            if _is_sql(values) and Query(model.schema, model.root, source).notes:
                return f"Wrote {path}. Its first lines say which types the table needs."
            return f"Wrote {path}."

        def write(path: Path) -> None:
            session.jobs.start(lane_of(path), "Exporting", partial(work, path), session.say)

        if _is_to_file(values):
            typed = values["path"].strip() or self._usual_name
            check_ending(typed, FORMATS[values["format"]], values["format"])
            self.close(_once_allowed(session, self.host, typed, write))
        else:
            self.close(lambda: session.jobs.start("clipboard", "Exporting", make, copy))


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

    hint = "End it in .txt for the whole evaluation, or in .csv for its leaves."
    entry = Entry("path", "File", name, hint, blank=name)
    screen.open_dialog(Form("Export the evaluation", [entry], take, "export"))
