"""From what a reader gave to a `Table`, whose columns are typed: each has a kind and its values.

`kinds.py` decides each column's kind. `values.py` then makes the columns of numbers and dates, and
`categories.py` those of categories. Last, `ordinal.py` gives categories their order, if any.
"""

from collections.abc import Mapping
from dataclasses import replace

from dtcore import progress
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read import BUNDLED, Origin, Raw
from dtcore.table.categories import category_column
from dtcore.table.kinds import RawColumn, raw_columns
from dtcore.table.ordinal import in_requested_order, in_trained_order, without_order
from dtcore.table.table import Column, Table
from dtcore.table.values import Conventions, date_column, native_column, number_column
from dtcore.tree import Field


def typed_table(origin: Origin, raw: Raw, options: Options, trained: Mapping[int, Field]) -> Table:
    """Give each raw column its kind and its values.

    `trained` has a saved tree's fields by column index, and those columns are read as they were in
    training. A column of free text that nothing asks for may be `deferred`: see `Column`.
    """
    if not len(raw.columns[0]):
        raise DtreeError(f"Cannot read {origin.name}. It has no rows.")
    untyped = raw_columns(raw, options, trained)
    # A column with cells such as 1,234 is read by what the others show, so all are looked at first.
    conventions = Conventions.of(untyped, options)

    columns = []
    is_bundled = origin.location in BUNDLED
    for raw_column in untyped:
        progress.report("Reading columns", raw_column.index / len(untyped))
        if raw_column.native_kind:
            column = native_column(raw_column, conventions)
        elif raw_column.kind == "number":
            column = number_column(raw_column, conventions)
        elif raw_column.kind == "date":
            column = date_column(raw_column, conventions)
        else:
            column = category_column(raw_column, conventions.missing_words, is_bundled)
        column = _as_before_query(column, raw_column.before_query)
        columns.append(_in_asked_order(column, raw_column))

    notes = [note for column in columns for note in column.notes]
    return Table(
        origin,
        tuple(columns),
        notes=(*raw.notes, *notes),
        saved_conditions=options.where if trained else (),
        index=raw.index,
    )


def _as_before_query(column: Column, earlier: Field | None) -> Column:
    """A column of a query's result, with the format that it had in the file that was queried."""
    if earlier is None or earlier.kind != column.field.kind:
        return column
    aliases = {name: words for name, words in earlier.aliases.items() if name in column.field.codes}
    field = replace(
        column.field,
        cell_format=earlier.cell_format,
        aliases=aliases,
        source=earlier.source,
        stored=earlier.stored,
    )
    column = replace(column, field=field, notes=())
    return in_trained_order(column, earlier) if earlier.ordered else column


def _in_asked_order(column: Column, raw_column: RawColumn) -> Column:
    """The column with the order of `--ordinal` or of a saved tree. `--categorical` removes one."""
    if raw_column.asked_order is not None:
        refuse_others = raw_column.trained is None
        return in_requested_order(column, raw_column.asked_order, refuse_others)
    if raw_column.trained:
        return in_trained_order(column, raw_column.trained)
    if raw_column.asked_kind == "category":
        return without_order(column)
    return column
