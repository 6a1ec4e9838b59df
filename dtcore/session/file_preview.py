"""What a table or a saved tree holds, in short, before it is opened."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from dtcore import progress, text, tree_file
from dtcore.database.sources import connect, has_tables
from dtcore.database.table import DatabaseTable
from dtcore.errors import DtreeError
from dtcore.explain.labels import tree_lines
from dtcore.fit.prepare import prepare_in_memory
from dtcore.loading import load_table
from dtcore.options import Options
from dtcore.read.bundled import BUNDLED, lesson_options
from dtcore.read.head import TOO_LARGE, WHOLE_BYTES, Head, read_head, regular_size
from dtcore.read.raw import Origin, Raw
from dtcore.read.source import Source, named, origin_of
from dtcore.session.rows import Distribution, Shares, distribution
from dtcore.table.kinds import typed_table
from dtcore.table.table import Table
from dtcore.tree.target import Classification

ROWS, COLUMNS, OUTLINE_DEPTH, TABLE_ROWS = 60, 40, 3, 1000


class Sample(NamedTuple):
    """A column's first cells, with its distribution."""

    name: str
    cells: list[str]
    is_number: bool
    in_use: bool
    distribution: Distribution


@dataclass(frozen=True, eq=False)
class TablePreview:
    """A table's size, its settings, and the top of its first columns."""

    size: str
    layout: str
    algorithm: str
    """Blank if there is nothing to grow on as the options stand."""
    target: Sample | None
    others: list[Sample]
    columns: int
    sampled: int | None
    """The rows that were read, if they are not all."""


@dataclass(frozen=True, eq=False)
class TreePreview:
    """A saved tree's size, its settings, and its top levels."""

    size: str
    data: str
    algorithm: str
    target: str
    classes: Shares | None
    outline: list[str]


def preview(source: str, given: Mapping[str, Any]) -> TablePreview | TreePreview | str:
    """Of a bundled table or a file. It reads only the top of a large file, and writes nothing.

    The rows are shown as the file has them, neither filtered nor repeated.
    """
    origin = origin_of(source)
    options = replace(lesson_options(origin.location, given), where=(), frequency=None)
    if origin.location in BUNDLED:
        return _of_table(load_table(source, options), None, options)
    if has_tables(source):
        return _of_database(source)
    try:
        return _of_file(origin, options)
    except (progress.Cancelled, DtreeError):
        raise
    except Exception as error:  # any file at all may come under the cursor
        cause = getattr(error, "strerror", None)
        raise DtreeError(f"{cause}." if cause else "It does not read as a table.") from None


def table_preview(source: Source, name: str) -> TablePreview:
    """Of a database's table, from its first rows. They are not counted, which may take long."""
    origin, engine = connect(source)
    with closing(engine):
        first = f"{engine.tables()[name]} LIMIT {TABLE_ROWS + 1}"
        table = DatabaseTable(engine, first, engine.described(first))
        raw = Raw([column.name for column in table.columns], table.fetched(), origin.layout)
    head = Head(replace(raw, columns=[cells[:TABLE_ROWS] for cells in raw.columns]), False)
    typed = typed_table(origin, head.raw, Options(), {})
    return _of_table(typed, head if len(raw.columns[0]) > TABLE_ROWS else None, Options())


def _of_database(source: str) -> str:
    with closing(engine := connect(source)[1]):
        names = [*map(text.visible, engine.tables())]
    return "\n".join([f"{engine.name}, with {text.plural(len(names), 'table')}", "", *names[:ROWS]])


def _of_file(origin: Origin, options: Options) -> TablePreview | TreePreview:
    path = Path(origin.location or "")
    if regular_size(path) and tree_file.is_saved_tree(path):
        return _of_tree(path)
    head = read_head(path, options)
    if not (head.raw.columns and len(head.raw.columns[0])):
        raise DtreeError("It has no rows.")
    raw = named(head.raw, options.names)
    table = typed_table(replace(origin, layout=raw.layout), raw, options, {})
    return _of_table(table, None if head.is_whole else head, options)


def _of_table(table: Table, head: Head | None, options: Options) -> TablePreview:
    try:
        dataset = prepare_in_memory(table, options)
    except DtreeError:
        dataset = None

    def sample(index: int) -> Sample:
        column = table.columns[index]
        cells = [column.field.show(value) for value in column.values[:ROWS]]
        in_use = dataset is None or index in dataset.features
        spread = distribution(column, dataset, False)
        return Sample(column.name, cells, column.field.kind == "number", in_use, spread)

    target = dataset.schema.target_column if dataset else None
    others = [index for index in range(len(table.columns)) if index != target]
    return TablePreview(
        f"{_rows(table, head)} × {text.plural(len(table.columns), 'column')}",
        table.origin.described,
        dataset.algorithm.title if dataset else "",
        None if target is None else sample(target),
        [sample(index) for index in others[:COLUMNS]],
        len(table.columns),
        table.rows if head else None,
    )


def _rows(table: Table, head: Head | None) -> str:
    if head is None:
        return text.plural(table.rows, "row")
    if head.rows is None:
        return f"over {text.plural(table.rows, 'row')}"
    return f"{'about ' if head.is_estimate else ''}{text.plural(head.rows, 'row')}"


def _of_tree(path: Path) -> TreePreview:
    if regular_size(path) > WHOLE_BYTES:
        raise DtreeError(f"A saved tree. {TOO_LARGE}")
    schema, root, _ = tree_file.read(path)
    target, classes = schema.target, None
    if isinstance(target, Classification):
        classes = Shares.of_classes(target, target.counts(root.stats))
    return TreePreview(
        f"{text.leaves(root.leaves)}, depth {root.height}",
        schema.origin.name,
        schema.title,
        target.name,
        classes,
        list(islice(tree_lines(schema, root, OUTLINE_DEPTH), ROWS)),
    )
