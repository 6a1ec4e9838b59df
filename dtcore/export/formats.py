"""The export formats by name."""

from dtcore.errors import DtreeError, unknown
from dtcore.export import readable
from dtcore.export.python import python
from dtcore.export.sql import sql
from dtcore.options import FORMATS
from dtcore.table.schema import Schema
from dtcore.tree import Node

_READABLE = {
    "rules": readable.rules,
    "dot": readable.dot,
    "svg": readable.svg,
    "mermaid": readable.mermaid,
}


def export(
    schema: Schema, root: Node, form: str, max_depth: int | None = None, table: str = "data"
) -> str:
    if form not in FORMATS:
        raise unknown("format", form, FORMATS)
    if form in _READABLE:
        return _READABLE[form](schema, root, max_depth)
    if max_depth is not None:
        raise DtreeError(
            f"With --max-depth, {form} would not predict as the tree does. "
            "Leave it out, or grow the tree with that depth."
        )
    return sql(schema, root, table) if form == "sql" else python(schema, root)
