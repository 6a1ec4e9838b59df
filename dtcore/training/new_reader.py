"""Getting the rows that a tree is to predict, from any source."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dtcore.columns.as_trained import position_of, read_as_trained, with_needed_text
from dtcore.options import DEFAULTS, Options
from dtcore.read.raw import Origin, Raw
from dtcore.read.source import Source
from dtcore.training.new_rows import NewRows, conform
from dtcore.training.query import as_in_training, check_query_was_run
from dtcore.training.schema import Schema
from dtcore.tree.tree import Tree
from dtcore.util.arrays import Array
from dtcore.util.lazy import lazy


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
