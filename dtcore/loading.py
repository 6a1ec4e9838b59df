"""Getting rows from any source, be it a file, a DataFrame or a database: to grow a tree on, or for
a tree to predict.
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
from dtcore.database import connect
from dtcore.database.prepare import CountedReader, prepare_in_database
from dtcore.database.queries import (
    Connected,
    Trained,
    as_in_training,
    check_query_was_run,
    in_duckdb,
)
from dtcore.database.sample import RemoteRaw, RemoteTable, typed_sample
from dtcore.errors import DtreeError, TooLarge
from dtcore.files import expanded
from dtcore.fit.memory import TableDataset, prepare_in_memory
from dtcore.lazy import lazy
from dtcore.options import DEFAULTS, Options
from dtcore.read.cells import as_text
from dtcore.read.names import NameIndex, comma_line, comma_separated
from dtcore.read.raw import (
    GIVEN_NAMES,
    REPLACED_NAMES,
    Cells,
    Origin,
    Raw,
    check_size,
    unique_names,
)
from dtcore.read.source import (
    Source,
    named,
    origin_of,
    read,
    read_unnamed,
    reading,
    without_padding,
)
from dtcore.read.structured import as_frame
from dtcore.table.kinds import typed_table
from dtcore.table.new_rows import NewRows, conform, position_of, with_needed_text
from dtcore.table.new_sample import Meanings, NewSample, SampleReader
from dtcore.table.table import Table
from dtcore.tree.field import Field
from dtcore.tree.schema import Schema
from dtcore.tree.tree import Tree

# Reading any source: a file as it is, or a table through its database.


def load_table(source: Source, options: Options) -> Table:
    """Read a source into typed columns."""
    origin, raw = read_any(source, options)
    return table_of(origin, raw, options, trained={})


def table_of(origin: Origin, raw: Raw, options: Options, trained: Mapping[int, Field]) -> Table:
    """Type the raw columns, wherever their rows are. Those in `trained` are read as then."""
    if isinstance(raw, RemoteRaw):
        return typed_sample(origin, raw, options, trained)
    return typed_table(origin, raw, options, trained)


def prepare(table: Table, options: Options, by_position: bool = False) -> TableDataset:
    """Give the table's columns and rows their roles. Rows are chosen from the whole table."""
    if isinstance(table, RemoteTable):
        return prepare_in_database(table, options)
    return prepare_in_memory(table, options, by_position)


def needs_engine(source: Source, options: Options) -> bool:
    return bool(options.query or options.in_database) or connect.is_database(source)


def read_any(
    source: Source,
    options: Options,
    needs_all_rows: bool = False,
    usual_encoding: str | None = None,
) -> tuple[Origin, Raw]:
    """As `read`. With `needs_all_rows`, none may stay in a database."""
    if not (options.table or needs_engine(source, options)):
        try:
            return read(source, options, needs_all_rows, usual_encoding)
        except TooLarge:
            if needs_all_rows or connect.format_of(source) != "Parquet":
                raise
    return read_by_engine(source, options, not needs_all_rows)


def read_by_engine(
    source: Source, options: Options, may_stay: bool, trained: Trained | None = None
) -> tuple[Origin, Raw]:
    """Any other file than Parquet is read by us first, as a tree's data was if that is given."""
    if options.table and not connect.has_tables(source):
        name = origin_of(source).name if isinstance(source, Source) else "This"
        raise DtreeError(f"{name} is no database, so it has no --table. A --query calls it data.")
    if connect.is_database(source) or connect.format_of(source) == "Parquet":
        rows, names = Connected(*connect.connect(source)), options.names
    else:
        rows, names = in_duckdb(source, options, trained), ()
    with reading(rows.origin):
        origin, table = connect.chosen_table(rows.origin, rows.engine, options)
    with reading(origin):
        raw = named(connect.raw_of(origin, table, may_stay, options.in_database), names)
    notes = rows.notes
    if isinstance(raw, RemoteRaw) and not options.in_database:
        notes += (
            f"The {table.size:,} rows are too many to fetch, so {table.engine.name} counts them.",
        )
    target = origin.target if origin.target in raw.names else None
    return replace(origin, layout=raw.layout, target=target), replace(
        raw, notes=notes, read_as=rows.fields
    )


# Features and their target that are given apart, as `X` and `y` are in scikit-learn.


def features_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, (str, bytes, Path)):
        raise DtreeError("X is a DataFrame or an array. For a file, give its target by name.")
    if hasattr(X, "toarray"):
        check_size(*X.shape)
        X = X.toarray()
    return as_frame(X)


def target_cells(y: Any, features: pd.DataFrame) -> Cells:
    """The target, row by row in the features' order, and named if it had a name."""
    frame = y.to_frame() if hasattr(y, "to_frame") else pd.DataFrame(np.asarray(y, dtype=object))
    frame = as_frame(y if hasattr(y, "columns") else frame)
    if frame.shape != (len(features), 1):
        rows, columns = frame.shape
        raise DtreeError(
            f"y must have one value for each of the {len(features):,} rows of X, "
            f"and has {rows:,}{f' × {columns:,}' * (columns != 1)}."
        )
    name = frame.columns[0]
    cells: Cells = frame.iloc[:, 0].infer_objects().reset_index(drop=True)
    return cells.rename(name if isinstance(name, str) and name else "y")


def check_row_order(X: Any, y: Any) -> None:
    """Refuse rows that pair up in one way by their places, and in another by their labels."""
    one, other = (getattr(own, "index", None) for own in (X, y))
    if not (isinstance(one, pd.Index) and isinstance(other, pd.Index)) or one.equals(other):
        return
    if len(one) == len(other) and one.is_unique and one.isin(other).all():
        raise DtreeError(
            "X and y have the same row labels in different orders. "
            "Give y.loc[X.index] to pair them by label, or y.to_numpy() to pair them by place."
        )


def joined_table(features: pd.DataFrame, added: Sequence[Cells], options: Options) -> Table:
    """The features, and then the added columns, which give way if their names are taken.

    An array's columns are called x0, x1 and so on. Other arrays still find them by their numbers.
    """
    width = features.shape[1]
    is_numbered = features.columns.equals(pd.RangeIndex(width)) and not options.names
    header = [f"x{name}" if is_numbered else str(name) for name in features.columns]
    more = unique_names([*header, *(str(cells.name) for cells in added)])[width:]
    frame = pd.concat([features.reset_index(drop=True), *added], axis=1).set_axis(features.index)
    if len(options.names) == width:
        options = replace(options, names=(*options.names, *more))
    table = load_table(frame.set_axis([*header, *more], axis=1), options).finished
    if not is_numbered:
        return table
    numbered = (
        replace(column, field=replace(column.field, source=str(at)))
        for at, column in enumerate(table.columns[:width])
    )
    return replace(table, columns=(*numbered, *table.columns[width:]))


def read_as_trained(
    source: Source,
    options: Options,
    trained: Mapping[str, str],
    needed: Sequence[Field],
    needs_all_rows: bool,
    target: str | None = None,
) -> tuple[Origin, Raw]:
    """Read a source. If the layout found lacks a needed column, try the layout of training.

    Columns get the `--names` of training. A final column called `target` may be absent.
    """
    if options.table or needs_engine(source, options):
        plain = replace(options, query=None, in_database=False)
        file = partial(read_as_trained, source, plain, trained, (), False, target)
        return read_by_engine(source, options, not needs_all_rows, Trained(needed, trained, file))
    header = {"header": 0 if trained.get("header") == "none" else 1}
    layouts: list[dict[str, Any]] = [{}, header, {**header, "separator": trained.get("separator")}]
    if "sheet" in trained:
        layouts.append({"sheet": trained["sheet"]})
    is_file = isinstance(source, (str, Path)) and not expanded(source).is_fifo()
    may_repeat, reader = is_file or isinstance(source, bytes), read_any
    names, replaced = (
        comma_separated(trained.get(key, "")) for key in (GIVEN_NAMES, REPLACED_NAMES)
    )
    if names and [name.strip() for name in options.names] in ([], names):
        reader = _TrainedNames(names, replaced, target, may_repeat).read
        layouts.insert(2, {"header": 0})
    attempts: list[tuple[Origin, Raw] | DtreeError] = []
    for more in layouts if may_repeat else layouts[:1]:
        try:
            changed = options.changed(more | options.given()) if more else options
            origin, raw = reader(source, changed, needs_all_rows, trained.get("encoding"))
        except DtreeError as error:
            attempts.append(error)
            continue
        if all(position_of(field, raw) is not None for field in needed):
            return origin, raw
        attempts.append((origin, raw))
        if reader is not read_any and raw.layout.get("header", "none") != "none" and not more:
            break  # its header is not to become a row
    if isinstance(attempts[0], DtreeError):
        raise attempts[0]
    return attempts[0]


@dataclass(frozen=True)
class _TrainedNames:
    """The names that a tree's columns were given, and the header that they replaced, if any.

    Other data may have either as its header, in any order, or have its columns in training's order.
    """

    names: list[str]
    replaced: list[str]
    target: str | None
    may_repeat: bool
    """Whether the source can be read twice."""

    def read(
        self,
        source: Source,
        options: Options,
        needs_all_rows: bool = False,
        usual_encoding: str | None = None,
    ) -> tuple[Origin, Raw]:
        reader = partial(read_unnamed, needs_all_rows=needs_all_rows, usual_encoding=usual_encoding)
        hinted = replace(options, names=(*self.names, *self.replaced))
        origin, raw = reader(source, hinted)
        # A saved tree's --header was given for the file that it was grown on.
        inherited = options.names and options.header is not None and self.may_repeat
        if inherited and not self._has_its_header_right(raw):
            origin, raw = reader(source, replace(hinted, header=None))
        with reading(origin):
            raw = self._named(raw, is_asked=bool(options.names))
        return replace(origin, layout=raw.layout), raw

    def _has_its_header_right(self, raw: Raw) -> bool:
        """Whether known names are the header or, with no header, are not the first row."""
        first = [as_text(cell) for cells in raw.columns for cell in cells.iloc[:1]]
        top = raw.names if any(raw.header) else first
        are_names = len(top) == max(_found(top, self.names), _found(top, self.replaced))
        return are_names == any(raw.header)

    def _named(self, raw: Raw, is_asked: bool) -> Raw:
        if not any(raw.header) or (raw.header == [*map(str, range(len(raw.header)))]):
            return self._by_position(raw)
        given, replaced = _found(raw.names, self.names), _found(raw.names, self.replaced)
        if raw.names == self.replaced or (is_asked and not given and not replaced):
            return named(raw, self.names)
        header = raw.header
        if replaced > given or raw.names == self.replaced[:-1]:
            places = map(NameIndex(self.replaced).look_up, raw.names)
            pairs = zip(places, header, strict=True)
            header = [own if at is None else self.names[at] for at, own in pairs]
        return self._with_header(raw, header)

    def _by_position(self, raw: Raw) -> Raw:
        raw, names = without_padding(raw, len(self.names)), self.names
        if len(raw.columns) == len(names) - 1 and names[-1] == self.target:
            names = names[:-1]
        if len(raw.columns) != len(names):
            raise DtreeError(
                f"It has no header, and {text.plural(len(raw.columns), 'column')} where training "
                f"had {len(names):,}: {text.listed(names, 20)}. Give it those, or give --names."
            )
        return self._with_header(raw, names)

    def _with_header(self, raw: Raw, header: list[str]) -> Raw:
        """The layout keeps the names, for a tree that is saved again with this data."""
        record = {GIVEN_NAMES: comma_line(self.names), REPLACED_NAMES: comma_line(self.replaced)}
        return replace(raw, header=header, layout=raw.layout | record)


def _found(names: Sequence[str], among: Sequence[str]) -> int:
    known = NameIndex(among)
    return sum(known.look_up(name) is not None for name in names)


# Getting the rows that a tree is to predict, from any source.


@dataclass(frozen=True, eq=False)
class NewReader:
    schema: Schema
    tree: Tree
    _places: dict[int, list[int]] = field(default_factory=dict, init=False)
    """Where the tree's columns are in an array, by its width."""

    def read(
        self, source: Source, options: Options, needs_all_rows: bool = True
    ) -> tuple[Origin, Raw]:
        schema = self.schema
        needed = [schema.fields[column] for column in self.tree.columns_used]
        layout, target = schema.origin.layout, schema.target.name
        options = as_in_training(schema, options)
        if derive := schema.origin.derive:
            source = derive(source)
        origin, raw = read_as_trained(source, options, layout, needed, needs_all_rows, target)
        if not options.query:
            check_query_was_run(schema, needed, raw.names)
        return origin, with_needed_text(raw, schema.fields, options)

    def conform(self, raw: Raw, options: Options) -> NewRows:
        """The rows' values as the tree knows them."""
        return conform(raw, self.schema, self.tree.columns_used, options)

    def rows(self, source: Any, options: Options) -> tuple[NewRows, list[str]]:
        """With the notes on them."""
        width = source.shape[1] if self.is_ready(source) and options is DEFAULTS else None
        if width in self._places:
            return self.of_array(source, self._places[width]), []
        raw = self.read(source, options)[1]
        rows = self.conform(raw, options)
        # Finding the columns takes far longer than predicting a row. A target is checked too.
        if width and position_of(self.schema.fields[self.schema.target_column], raw) is None:
            self._places[width] = [*rows.places.values()]
        return rows, [*raw.notes, *rows.notes]

    def sample(
        self, source: Source, options: Options, meanings: Meanings
    ) -> tuple[Origin, NewSample]:
        """Read the rows that the tree is to be evaluated on. They may stay in their database."""
        schema = self.schema
        origin, raw = self.read(source, options, needs_all_rows=False)
        if schema.options.query and not options.query:
            check_query_was_run(schema, [schema.fields[schema.target_column]], raw.names)
            note = f"These rows did not come through the tree's query: {schema.options.query}"
            raw = replace(raw, notes=(*raw.notes, note))
        if isinstance(raw, RemoteRaw):
            return origin, CountedReader(raw, schema, options).sample(self.conform, meanings)
        return origin, SampleReader(raw, schema, options).sample(self.conform, meanings)

    def is_ready(self, source: object) -> bool:
        """Whether it is an array with nothing to read or to note: numbers, none of them missing."""
        if not (type(source) is np.ndarray and source.ndim == 2 and self._takes_plain_numbers):
            return False
        return source.dtype.kind == "i" or (source.dtype == float and not np.isnan(source).any())

    def of_array(self, array: Array, places: list[int]) -> NewRows:
        """The rows of an array that `is_ready`, which has the tree's columns at these places."""
        values, columns = [np.empty(0)] * len(self.schema.fields), array.astype(float, copy=False).T
        for column, at in zip(self.tree.columns_used, places, strict=True):
            values[column] = columns[at]
        return NewRows(values, len(array))

    @lazy
    def _takes_plain_numbers(self) -> bool:
        used = (self.schema.fields[column] for column in self.tree.columns_used)
        are_plain = all(
            one.kind == "number"
            and not one.cell_format.missing_words
            and one.stored.type != "float32"
            for one in used
        )
        return are_plain and not self.schema.origin.derive
