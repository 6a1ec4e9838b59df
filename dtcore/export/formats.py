"""The export formats by name."""

from pathlib import Path

from dtcore.errors import DtreeError, unknown
from dtcore.export.diagram import Page, diagram
from dtcore.export.pictures.dot import dot
from dtcore.export.pictures.mermaid import mermaid
from dtcore.export.pictures.svg import svg
from dtcore.export.python import python
from dtcore.export.rules import rules
from dtcore.export.sql import SqlTable, sql
from dtcore.options import FORMATS
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.util.files import check_ending

_READABLE = {"rules": rules, "svg": svg, "dot": dot, "mermaid": mermaid}


def export(
    schema: Schema,
    root: Node,
    form: str,
    max_depth: int | None,
    table: SqlTable,
    page: Page,
) -> str:
    if str(form) not in FORMATS:
        raise unknown("format", str(form), FORMATS)
    if form == "diagram":
        return diagram(schema, root, max_depth, page)
    if page != Page():
        raise DtreeError(
            f"--width and --ascii are for --format diagram. {form} has no use for them."
        )
    if form in _READABLE:
        return _READABLE[form](schema, root, max_depth)
    if max_depth is not None:
        raise DtreeError(
            f"With --max-depth, {form} would not predict as the tree does. "
            "Leave it out, or grow the tree with that depth."
        )
    return sql(schema, root, table) if form == "sql" else python(schema, root)


def format_for(path: str | None, asked: str | None) -> str:
    """The format asked for, or else the one that the file's ending stands for."""
    ending = Path(path or "").suffix.lower()
    form = asked or next((name for name, own in FORMATS.items() if ending in own), None)
    if form is None and ending:
        known = ", ".join(own[0] for own in FORMATS.values())
        raise DtreeError(f"No format ends in {ending}. End the name in {known}, or give --format.")
    check_ending(path or "", FORMATS[form or "rules"], form or "rules")
    return form or "rules"
