"""Getting rows from any source, be it a file, a DataFrame or a database.

Rows to grow a tree on come through `load_table` and then `prepare`. Rows for a tree to predict, or
to be evaluated on, come through a `NewReader`. Each step has one implementation for rows in memory
and one for rows that stay in their database, and this module chooses between the two.

A file's *layout* is what was found out in reading it, such as its encoding, separator and header.
An *engine* is the connection to a database, or to DuckDB where a file is queried.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.database import (
    DatabaseEvaluationReader,
    RemoteRaw,
    RemoteTable,
    TrainedReading,
    check_query_was_run,
    connect,
    is_database,
    is_parquet,
    is_server_or_database_file,
    prepare_in_database,
    read_from_engine,
    read_through_duckdb,
    typed_remote_table,
    with_training_options,
)
from dtcore.errors import DtreeError, TooLarge
from dtcore.files import expanded
from dtcore.fit import TableDataset, prepare_in_memory
from dtcore.lazy import lazy
from dtcore.options import DEFAULTS, Options
from dtcore.read import (
    GIVEN_NAMES,
    REPLACED_NAMES,
    Cells,
    NameIndex,
    Origin,
    Raw,
    Source,
    as_frame,
    as_text,
    check_size,
    comma_line,
    comma_separated,
    is_address,
    origin_of,
    read_source,
    read_stream,
    read_unnamed,
    unique_names,
    while_reading,
    with_names,
    without_empty_last_columns,
)
from dtcore.table import (
    EvaluationReader,
    EvaluationSet,
    Meanings,
    MemoryEvaluationReader,
    NewRows,
    Table,
    position_of,
    read_evaluation_set,
    read_new_rows,
    typed_table,
    with_needed_text,
)
from dtcore.tree import Field, Schema, Tree

# Rows to grow a tree on


def load_table(source: Source, options: Options) -> Table:
    """Read a source into typed columns."""
    origin, raw = _read_any(source, options)
    return _typed(origin, raw, options, trained={})


def load_as_trained(
    source: Source, options: Options, schema: Schema
) -> tuple[Table, dict[int, Field]]:
    """Read a source into columns that have the kinds and spellings of a saved tree's.

    Return the table, and the tree's fields by their positions in that table.
    """
    needed = [schema.fields[index] for index in (*schema.features, schema.target_column)]
    origin, raw = _read_as_trained(source, options, schema.origin.layout, needed=needed)
    positions = [(position_of(field, raw), field) for field in schema.fields]
    trained = {position: field for position, field in positions if position is not None}
    return _typed(origin, raw, options, trained), trained


def prepare(table: Table, options: Options, by_position: bool = False) -> TableDataset:
    """Give a table's columns and rows their roles. Filters always start from the whole table."""
    if isinstance(table, RemoteTable):
        return prepare_in_database(table, options)
    return prepare_in_memory(table, options, by_position)


def _typed(origin: Origin, raw: Raw, options: Options, trained: Mapping[int, Field]) -> Table:
    if isinstance(raw, RemoteRaw):
        return typed_remote_table(origin, raw, options, trained)
    return typed_table(origin, raw, options, trained)


# Rows for a tree that has been grown


@dataclass(frozen=True, eq=False)
class NewReader:
    """Reads rows for one tree, in the way that its training data was read."""

    schema: Schema
    tree: Tree
    _array_positions: dict[int, list[int]] = field(default_factory=dict, init=False)
    """A cache of the positions of the tree's columns in a plain array, by the array's width."""

    def rows(self, source: Any, options: Options) -> tuple[NewRows, list[str]]:
        """Read rows to predict. Return them with the notes on them."""
        width = source.shape[1] if self.is_plain_array(source) and options is DEFAULTS else None
        if width in self._array_positions:
            return self.of_array(source, self._array_positions[width]), []
        _, raw = self.read(source, options)
        rows = self.conform(raw, options)
        # Finding the columns takes far longer than predicting a row, so it is done only once.
        # An array with a target is always read in full, since its labels are checked.
        if width and position_of(self._target_field, raw) is None:
            self._array_positions[width] = [*rows.positions.values()]
        return rows, [*raw.notes, *rows.notes]

    def evaluation_set(
        self, source: Source, options: Options, meanings: Meanings
    ) -> tuple[Origin, EvaluationSet]:
        """Read rows to evaluate the tree on. They may stay in their database."""
        schema = self.schema
        origin, raw = self.read(source, options, to_predict=False)
        if schema.options.query and not options.query:
            check_query_was_run(schema, [self._target_field], raw.names)
            note = f"These rows did not come through the tree's query: {schema.options.query}"
            raw = replace(raw, notes=(*raw.notes, note))
        reader: EvaluationReader
        if isinstance(raw, RemoteRaw):
            reader = DatabaseEvaluationReader(raw, schema, options)
        else:
            reader = MemoryEvaluationReader(raw, schema, options)
        return origin, read_evaluation_set(reader, self.tree.columns_used, meanings)

    def read(self, source: Source, options: Options, to_predict: bool = True) -> tuple[Origin, Raw]:
        """Read a source's cells. With `to_predict`, every row is fetched into memory and kept."""
        schema = self.schema
        options = with_training_options(schema, options)
        if schema.origin.derive:  # an imported pipeline's steps add columns
            source = schema.origin.derive(source)
        origin, raw = _read_as_trained(
            source,
            options,
            schema.origin.layout,
            needed=self._used_fields,
            to_predict=to_predict,
            optional_target=schema.target.name,
        )
        if not options.query:
            check_query_was_run(schema, self._used_fields, raw.names)
        return origin, with_needed_text(raw, schema.fields, options)

    def conform(self, raw: Raw, options: Options) -> NewRows:
        """Turn the cells that `read` gave into values as the tree knows them."""
        return read_new_rows(raw, self.schema, self.tree.columns_used, options)

    def is_plain_array(self, source: object) -> bool:
        """Whether a source can skip reading: a 2-D array of numbers with none missing."""
        if not (type(source) is np.ndarray and source.ndim == 2 and self._takes_plain_numbers):
            return False
        return source.dtype.kind == "i" or (source.dtype == float and not np.isnan(source).any())

    def of_array(self, array: Array, positions: list[int]) -> NewRows:
        """The rows of a plain array, which has the tree's columns at these positions."""
        columns = array.astype(float, copy=False).T
        values = [np.empty(0)] * len(self.schema.fields)
        for index, position in zip(self.tree.columns_used, positions, strict=True):
            values[index] = columns[position]
        return NewRows(values, len(array))

    @lazy
    def _used_fields(self) -> list[Field]:
        return [self.schema.fields[index] for index in self.tree.columns_used]

    @property
    def _target_field(self) -> Field:
        return self.schema.fields[self.schema.target_column]

    @lazy
    def _takes_plain_numbers(self) -> bool:
        """Whether the tree's columns are numbers that are compared just as they are given."""
        if self.schema.origin.derive:
            return False
        return all(
            field.kind == "number"
            and not field.cell_format.missing_words
            and field.stored.type != "float32"
            for field in self._used_fields
        )


# Reading a source's cells: a file by ourselves, or a table through its database


def repeatable(source: Source) -> Source:
    """The source in a form that can be read twice. A pipe becomes its bytes; the rest stay."""
    if is_address(source) or not (isinstance(source, (str, Path)) and expanded(source).is_fifo()):
        return source
    with expanded(source).open("rb") as stream:
        return read_stream(stream)


def _needs_engine(source: Source, options: Options) -> bool:
    if options.table or options.query or options.in_database:
        return True
    return is_database(source)


def _read_any(
    source: Source, options: Options, to_predict: bool = False, usual_encoding: str | None = None
) -> tuple[Origin, Raw]:
    """Read any source. A Parquet file that is too large for memory is left to DuckDB."""
    if not _needs_engine(source, options):
        try:
            return read_source(source, options, to_predict, usual_encoding)
        except TooLarge:
            if to_predict or not is_parquet(source):
                raise
    return _read_by_engine(source, options, to_predict, trained=None)


def _read_by_engine(
    source: Source, options: Options, to_predict: bool, trained: TrainedReading | None
) -> tuple[Origin, Raw]:
    """Read a database or Parquet by its engine. Any other file is read here and given to DuckDB."""
    if options.table and not is_server_or_database_file(source):
        name = origin_of(source).name if isinstance(source, Source) else "This"
        raise DtreeError(f"{name} is no database, so it has no --table. A --query calls it data.")
    if is_database(source) or is_parquet(source):
        origin, engine = connect(source)
        return read_from_engine(origin, engine, options, to_predict)
    return read_through_duckdb(source, options, to_predict, trained)


def _read_as_trained(
    source: Source,
    options: Options,
    layout: Mapping[str, str],
    *,
    needed: Sequence[Field],
    to_predict: bool = False,
    optional_target: str | None = None,
) -> tuple[Origin, Raw]:
    """Read a source for a tree whose data had this layout.

    The source is first read with its own layout. If a `needed` column is then absent, training's
    header, separator and sheet are tried. If nothing helps, the first result or error stands.
    Columns get training's `--names`. The last may be absent if it is the `optional_target`.
    """
    if _needs_engine(source, options):
        file_options = replace(options, query=None, in_database=False)
        read_file = partial(
            _read_as_trained,
            source,
            file_options,
            layout,
            needed=(),
            optional_target=optional_target,
        )
        trained = TrainedReading(needed, layout, read_file)
        return _read_by_engine(source, options, to_predict, trained)

    names = _TrainedNames.of(layout, options, optional_target)
    read_once = names.read if names else _read_any
    attempts: list[dict[str, Any]] = [{}]
    if _can_read_twice(source):
        attempts += _other_layouts(layout, has_names=names is not None)

    results: list[tuple[Origin, Raw] | DtreeError] = []
    for changes in attempts:
        try:
            changed = options.changed(changes | options.given()) if changes else options
            origin, raw = read_once(source, changed, to_predict, layout.get("encoding"))
        except DtreeError as error:
            results.append(error)
            continue
        if all(position_of(field, raw) is not None for field in needed):
            return origin, raw
        results.append((origin, raw))
        if names and not changes and raw.layout.get("header", "none") != "none":
            break  # the file has a header, which a retry must not read as a row
    if isinstance(results[0], DtreeError):
        raise results[0]
    return results[0]


def _can_read_twice(source: Source) -> bool:
    if isinstance(source, (str, Path)):
        return not expanded(source).is_fifo()
    return isinstance(source, bytes)


def _other_layouts(layout: Mapping[str, str], has_names: bool) -> list[dict[str, Any]]:
    """The options to try in turn, each of which imposes a part of training's layout on a file."""
    header = 0 if layout.get("header") == "none" else 1
    layouts: list[dict[str, Any]] = [{"header": header}]
    if has_names:
        layouts.append({"header": 0})
    layouts.append({"header": header, "separator": layout.get("separator")})
    if "sheet" in layout:
        layouts.append({"sheet": layout["sheet"]})
    return layouts


@dataclass(frozen=True)
class _TrainedNames:
    """The `--names` that a tree was grown with, and the header that they `replaced`, if any.

    New data may have either list as its header, in any order. With no header, its columns must be
    in training's order.
    """

    names: list[str]
    replaced: list[str]
    optional_target: str | None

    @classmethod
    def of(
        cls, layout: Mapping[str, str], options: Options, optional_target: str | None
    ) -> "_TrainedNames | None":
        """The names that a layout records, or None if it has none or the options give others."""
        names = comma_separated(layout.get(GIVEN_NAMES, ""))
        given_now = [name.strip() for name in options.names]
        if not names or (given_now and given_now != names):
            return None
        return cls(names, comma_separated(layout.get(REPLACED_NAMES, "")), optional_target)

    def read(
        self, source: Source, options: Options, to_predict: bool, usual_encoding: str | None
    ) -> tuple[Origin, Raw]:
        """Read a source that needs no engine, and give its columns the names."""
        hinted = replace(options, names=(*self.names, *self.replaced))  # to recognise a header
        origin, raw = read_unnamed(source, hinted, to_predict, usual_encoding)
        # A saved tree's --header was given for the file that it was grown on, and may not fit.
        has_saved_header = options.names and options.header is not None
        if has_saved_header and _can_read_twice(source) and not self._has_its_header_right(raw):
            hinted = replace(hinted, header=None)
            origin, raw = read_unnamed(source, hinted, to_predict, usual_encoding)
        with while_reading(origin):
            raw = self._named(raw, names_in_options=bool(options.names))
        return replace(origin, layout=raw.layout), raw

    def _has_its_header_right(self, raw: Raw) -> bool:
        """Whether the header holds known names or, if there is none, the first row does not."""
        if any(raw.header):
            return self._are_known_names(raw.names)
        first_row = [as_text(cell) for cells in raw.columns for cell in cells.iloc[:1]]
        return not self._are_known_names(first_row)

    def _are_known_names(self, words: Sequence[str]) -> bool:
        return any(
            _count_among(words, known) == len(words) for known in (self.names, self.replaced)
        )

    def _named(self, raw: Raw, names_in_options: bool) -> Raw:
        """Give the columns training's names, by position or by translating the replaced header.

        A header of unknown names stays, unless the options hold `--names` (`names_in_options`).
        """
        is_numbered = raw.header == [str(number) for number in range(len(raw.header))]
        if is_numbered or not any(raw.header):
            return self._by_position(raw)
        among_names = _count_among(raw.names, self.names)
        among_replaced = _count_among(raw.names, self.replaced)
        is_unknown = not among_names and not among_replaced
        if raw.names == self.replaced or (names_in_options and is_unknown):
            return with_names(raw, self.names)

        header = [*raw.header]
        if among_replaced > among_names or raw.names == self.replaced[:-1]:
            old_names = NameIndex(self.replaced)
            for position, name in enumerate(raw.names):
                if (index := old_names.look_up(name)) is not None:
                    header[position] = self.names[index]
        return self._with_header(raw, header)

    def _by_position(self, raw: Raw) -> Raw:
        names = self.names
        raw = without_empty_last_columns(raw, len(names))
        if len(raw.columns) == len(names) - 1 and names[-1] == self.optional_target:
            names = names[:-1]
        if len(raw.columns) != len(names):
            raise DtreeError(
                f"It has no header, and {text.plural(len(raw.columns), 'column')} where training "
                f"had {len(names):,}: {text.listed(names, 20)}. Give it those, or give --names."
            )
        return self._with_header(raw, names)

    def _with_header(self, raw: Raw, header: list[str]) -> Raw:
        """Set the header, and record the names in the layout in case the tree is saved again."""
        record = {GIVEN_NAMES: comma_line(self.names), REPLACED_NAMES: comma_line(self.replaced)}
        return replace(raw, header=header, layout=raw.layout | record)


def _count_among(names: Sequence[str], known: Sequence[str]) -> int:
    index = NameIndex(known)
    return sum(index.look_up(name) is not None for name in names)


# Features and a target that are given separately, as `X` and `y` are in scikit-learn


def features_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, (str, bytes, Path)):
        raise DtreeError("X is a DataFrame or an array. For a file, give its target by name.")
    if hasattr(X, "toarray"):  # a sparse matrix
        check_size(*X.shape)
        X = X.toarray()
    return as_frame(X)


def target_cells(y: Any, features: pd.DataFrame) -> Cells:
    """The target as one column as long as the features. It keeps its name, or is called `y`."""
    if hasattr(y, "columns"):
        frame = as_frame(y)
    elif hasattr(y, "to_frame"):
        frame = as_frame(y.to_frame())
    else:
        frame = as_frame(pd.DataFrame(np.asarray(y, dtype=object)))
    rows, columns = frame.shape
    if (rows, columns) != (len(features), 1):
        shape = f"{rows:,}" if columns == 1 else f"{rows:,} × {columns:,}"
        raise DtreeError(
            f"y must have one value for each of the {len(features):,} rows of X, and has {shape}."
        )
    name = frame.columns[0]
    cells: Cells = frame.iloc[:, 0].infer_objects().reset_index(drop=True)
    return cells.rename(name if isinstance(name, str) and name else "y")


def check_row_order(X: Any, y: Any) -> None:
    """Refuse an `X` and a `y` whose indexes hold the same labels in different orders."""
    x_labels = getattr(X, "index", None)
    y_labels = getattr(y, "index", None)
    if not (isinstance(x_labels, pd.Index) and isinstance(y_labels, pd.Index)):
        return
    if x_labels.equals(y_labels) or len(x_labels) != len(y_labels):
        return
    if x_labels.is_unique and x_labels.isin(y_labels).all():
        raise DtreeError(
            "X and y have the same row labels in different orders. "
            "Give y.loc[X.index] to pair them by label, or y.to_numpy() to pair them by place."
        )


def joined_table(features: pd.DataFrame, added: Sequence[Cells], options: Options) -> Table:
    """One table of the features and then the `added` columns, which are renamed if names clash.

    An array's columns are called x0, x1 and so on. Each keeps its number as its `Field.source`,
    so that it is found again in an array of new rows.
    """
    width = features.shape[1]
    is_numbered = features.columns.equals(pd.RangeIndex(width)) and not options.names
    header = [f"x{name}" if is_numbered else str(name) for name in features.columns]
    added_names = unique_names([*header, *(str(cells.name) for cells in added)])[width:]
    frame = pd.concat([features.reset_index(drop=True), *added], axis=1)
    frame = frame.set_axis(features.index).set_axis([*header, *added_names], axis=1)
    if len(options.names) == width:
        options = replace(options, names=(*options.names, *added_names))
    table = load_table(frame, options).finished
    if not is_numbered:
        return table
    numbered = [
        replace(column, field=replace(column.field, source=str(number)))
        for number, column in enumerate(table.columns[:width])
    ]
    return replace(table, columns=(*numbered, *table.columns[width:]))
