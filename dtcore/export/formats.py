"""The export formats by name."""

from pathlib import Path

from dtcore.errors import DtreeError, unknown
from dtcore.export.diagram import Page, diagram
from dtcore.export.frames import csv_of, segments_frame
from dtcore.export.graphs import dot, mermaid
from dtcore.export.handout import Exercise, Solution, printed_table
from dtcore.export.python import python
from dtcore.export.rules import rules
from dtcore.export.sql import Query, SqlTable
from dtcore.export.svg import svg
from dtcore.files import check_ending
from dtcore.options import FORMATS, HANDOUTS
from dtcore.state import ModelState

_READABLE = {"rules": rules, "svg": svg, "dot": dot, "mermaid": mermaid}
WITH_DEPTH = (*_READABLE, "diagram", "html")
"""The formats that can stop at a depth."""
_SQL_FLAGS = "--table, --columns, --lower-case, --leaf, --proba and --dialect"


def _check_options(form: str, max_depth: int | None, table: SqlTable, page: Page) -> None:
    """Refuse an unknown format, and options that a format has no use for."""
    if str(form) not in FORMATS:
        raise unknown("format", str(form), FORMATS)
    for flags, own, are_given in (
        ("--width and --ascii", "diagram", page != Page()),
        (_SQL_FLAGS, "sql", any(table)),
    ):
        if are_given and form != own:
            raise DtreeError(f"{flags} are for --format {own}. {form} has no use for them.")
    if max_depth is not None and form not in WITH_DEPTH:
        wrong = "list the tree's leaves" if form == "segments" else "predict as the tree does"
        wrong = "be about this tree" if form in HANDOUTS else wrong
        raise DtreeError(
            f"With --max-depth, {form} would not {wrong}. "
            "Leave it out, or grow the tree with that depth."
        )


def export(
    model: ModelState,
    form: str,
    max_depth: int | None = None,
    table: SqlTable = SqlTable(),  # noqa: B008
    page: Page = Page(),  # noqa: B008
) -> str:
    """The tree in one of the `FORMATS`. `table` is for SQL, and `page` for the diagram."""
    _check_options(form, max_depth, table, page)
    schema, root = model.schema, model.root
    if form in _READABLE:
        return _READABLE[form](schema, root, max_depth)
    if form == "diagram":
        return diagram(schema, root, max_depth, page)
    if form == "sql":
        return Query(schema, root, table).sql()
    if form == "python":
        return python(schema, root)
    if form == "segments":
        return csv_of(segments_frame(model.segment_table()))
    if form == "html":
        from dtcore.export.report import report_page  # only HTML needs Jinja

        return report_page(model.segment_table(), model.dataset, max_depth)
    return _handout(model, form)


def _handout(model: ModelState, form: str) -> str:
    """The worked solution or the exercise sheet, in Markdown or as a page to print."""
    dataset = model.data.require_all_rows("A handout")
    kind = Exercise if form.startswith("exercise") else Solution
    handout = kind(
        schema=model.schema,
        dataset=dataset,
        root=model.root,
        pruning=model.pruning,
        table=printed_table(dataset),
    )
    if not form.endswith("html"):
        return handout.markdown()
    from dtcore.export.markup import handout_page  # only HTML needs Jinja

    return handout_page(handout)


def format_for(path: str | None, asked: str | None) -> str:
    """The format asked for, or else the one that the file's ending stands for."""
    ending = Path(path or "").suffix.lower()
    form = asked or next((name for name, own in FORMATS.items() if ending in own), None)
    if ending in FORMATS.get(page := f"{form}-html", ()):
        form = page
    if form is None and ending:
        known = ", ".join(dict.fromkeys(own[0] for own in FORMATS.values()))
        raise DtreeError(f"No format ends in {ending}. End the name in {known}, or give --format.")
    check_ending(path or "", FORMATS[form or "rules"], form or "rules")
    return form or "rules"
