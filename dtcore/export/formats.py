"""Choosing an export format, and handing a tree to the module that writes it."""

from pathlib import Path

from dtcore.errors import DtreeError, unknown
from dtcore.export.diagram import DiagramOptions, diagram
from dtcore.export.frames import csv_of, segments_frame
from dtcore.export.graphs import dot, mermaid
from dtcore.export.handout import Exercise, Solution, printed_table
from dtcore.export.python import python
from dtcore.export.rules import rules
from dtcore.export.sql import Query, SqlOptions
from dtcore.export.svg import svg
from dtcore.files import check_ending
from dtcore.options import FORMATS, HANDOUTS
from dtcore.state import ModelState

_WRITERS_WITH_DEPTH = {"rules": rules, "svg": svg, "dot": dot, "mermaid": mermaid}
FORMATS_WITH_DEPTH = (*_WRITERS_WITH_DEPTH, "diagram", "html")
"""The formats that can stop at a depth."""


def export_tree(
    model: ModelState,
    format_name: str,
    max_depth: int | None = None,
    table: SqlOptions = SqlOptions(),  # noqa: B008
    page: DiagramOptions = DiagramOptions(),  # noqa: B008
) -> str:
    """The tree in one of the `FORMATS`. `table` is for SQL, and `page` for the diagram."""
    _check_options(format_name, max_depth=max_depth, table=table, page=page)
    schema, root = model.schema, model.root
    if format_name in _WRITERS_WITH_DEPTH:
        return _WRITERS_WITH_DEPTH[format_name](schema, root, max_depth)
    if format_name == "diagram":
        return diagram(schema, root, max_depth, page)
    if format_name == "sql":
        return Query(schema, root, table).sql()
    if format_name == "python":
        return python(schema, root)
    if format_name == "segments":
        return csv_of(segments_frame(model.segment_table()))
    if format_name == "html":
        from dtcore.export.report import report_page  # only HTML needs Jinja

        return report_page(model.segment_table(), model.dataset, max_depth)
    return _handout(model, format_name)


def _check_options(
    format_name: str, max_depth: int | None, table: SqlOptions, page: DiagramOptions
) -> None:
    """Refuse an unknown format, and options that a format has no use for."""
    if str(format_name) not in FORMATS:
        raise unknown("format", str(format_name), FORMATS)
    no_use = f"{format_name} has no use for them."
    if page != DiagramOptions() and format_name != "diagram":
        raise DtreeError(f"--width and --ascii are for --format diagram. {no_use}")
    if any(table) and format_name != "sql":
        flags = "--table, --columns, --lower-case, --leaf, --proba and --dialect"
        raise DtreeError(f"{flags} are for --format sql. {no_use}")
    if max_depth is None or format_name in FORMATS_WITH_DEPTH:
        return
    if format_name in HANDOUTS:
        purpose = "be about this tree"
    elif format_name == "segments":
        purpose = "list the tree's leaves"
    else:
        purpose = "predict as the tree does"
    raise DtreeError(
        f"With --max-depth, {format_name} would not {purpose}. "
        "Leave it out, or grow the tree with that depth."
    )


def _handout(model: ModelState, format_name: str) -> str:
    """The worked solution or the exercise sheet, in Markdown or as a page to print."""
    dataset = model.data.require_all_rows("A handout")
    handout_class = Exercise if format_name.startswith("exercise") else Solution
    handout = handout_class(
        schema=model.schema,
        dataset=dataset,
        root=model.root,
        pruning=model.pruning,
        table=printed_table(dataset),
    )
    if not format_name.endswith("html"):
        return handout.markdown()
    from dtcore.export.markup import handout_page  # only HTML needs Jinja

    return handout_page(handout)


def choose_export_format(path: str | None, requested: str | None) -> str:
    """The requested format, or else the first format with the path's file ending, or else rules.

    If the path is an HTML file, `solution` becomes `solution-html`, and `exercise` likewise.
    """
    ending = Path(path or "").suffix.lower()
    fitting = [name for name, endings in FORMATS.items() if ending in endings]
    if requested:
        as_page = f"{requested}-html"
        format_name = as_page if as_page in fitting else requested
    elif fitting:
        format_name = fitting[0]
    elif not ending:
        format_name = "rules"
    else:
        usual = ", ".join(dict.fromkeys(endings[0] for endings in FORMATS.values()))
        raise DtreeError(f"No format ends in {ending}. End the name in {usual}, or give --format.")
    check_ending(path or "", FORMATS[format_name], format_name)
    return format_name
