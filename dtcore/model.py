"""The model that Python users hold. It has the names that the manual documents, and no others."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from dtcore import text, tree_file
from dtcore.arrays import Array
from dtcore.errors import DtreeError, warn
from dtcore.explain import RowValues, tree_lines
from dtcore.export import (
    DiagramOptions,
    Evaluation,
    Explanation,
    SqlOptions,
    explanation,
    export_tree,
    plain_value,
    segments_frame,
)
from dtcore.options import DEFAULTS, OF_READING, Options
from dtcore.read import Source, as_frame, as_one_row
from dtcore.state import ModelState
from dtcore.table import Meanings, NewRows
from dtcore.tree import Label


class Model:
    """A decision tree. `dtcore.grow`, `dtcore.load` and `dtcore.from_sklearn` make one."""

    def __init__(self, state: ModelState) -> None:
        self._state = state

    @property
    def nodes(self) -> int:
        """The number of nodes, including the leaves."""
        return self._state.nodes

    @property
    def leaves(self) -> int:
        """The number of leaves."""
        return self._state.leaves

    @property
    def depth(self) -> int:
        """The number of splits on the longest way from the root to a leaf."""
        return self._state.depth

    @property
    def classes(self) -> tuple[Label, ...] | None:
        """The classes in order, or None for a tree that predicts a number."""
        return self._state.classes

    def predict(self, frame: Source, **reading: Any) -> Array:
        """Each row's class or number. Columns are found by name."""
        return self._state.predict(self._rows(frame, reading))

    def predict_proba(self, frame: Source, **reading: Any) -> pd.DataFrame:
        """Each row's probabilities, with a column for each class."""
        self._state.require_classes()
        probabilities = self._state.probabilities(self._rows(frame, reading))
        if isinstance(frame, pd.DataFrame):
            probabilities.index = frame.index
        return probabilities

    def apply(self, frame: Source, **reading: Any) -> Array:
        """Each row's leaf, counted from 1 in reading order.

        A row that is shared out between leaves gets the leaf with its largest share.
        """
        return self._state.leaf_numbers(self._rows(frame, reading))

    def _rows(self, frame: Source, reading: dict[str, Any]) -> NewRows:
        rows, notes = self._state.reader.rows(frame, _reading_options(reading, "Predicting"))
        warn(notes, stacklevel=3)
        return rows

    def why(self, row: Any, **reading: Any) -> Explanation:
        """One row's path and prediction, and the nearest changes that would alter it.

        The row is a dict, a Series, or a table or an array of one row.
        """
        state = self._state
        options = _reading_options(reading, "Explaining")
        row = as_one_row(row)
        _, raw = state.reader.read(row, options)
        count = len(raw.columns[0])
        if count != 1:
            raise DtreeError(f"why takes one row, such as X.iloc[0], and this has {count:,}.")
        rows = state.reader.conform(raw, options)
        warn([*raw.notes, *rows.cautions], stacklevel=2)
        derived = None
        if state.schema.origin.derive:
            derived = partial(_through_pipeline, state, as_frame(row), options)
        return explanation(state, raw, rows, row=0, name="The row", derived=derived)

    def evaluate(self, table: Source, /, label: Meanings = (), **reading: Any) -> Evaluation:
        """Check the tree, unchanged, on other rows.

        The result has the scores, each node's old and new figures, and the population stability
        index. `label` maps a label of these rows to its class, as in {'yes.': 'yes'}.
        """
        options = _reading_options(reading, "Evaluating")
        evaluation = Evaluation(self._state.compare(table, options, label))
        warn(evaluation["notes"], stacklevel=2)
        return evaluation

    def segments(self) -> pd.DataFrame:
        """A row for each leaf, with its number, name, rule and figures, the highest rate first."""
        return segments_frame(self._state.segment_table())

    def relabel(self, name: Mapping[int, str] | None = None, **deciding: Any) -> Self:
        """The same splits, with other names for leaves, or another way to choose their classes.

        `name` has the names by the leaves' numbers. The other arguments are `positive`, `cost` and
        `cutoff`. A new `positive` or `cost` takes an earlier cut-off away. No row is read.
        """
        return type(self)(self._state.relabel(name, **deciding))

    def export(
        self,
        format: str,
        max_depth: int | None = None,
        table: str | None = None,
        columns: Sequence[str] = (),
        lower_case: bool = False,
        width: int | None = None,
        ascii: bool = False,
        leaf: bool = False,
        proba: bool = False,
        dialect: str | None = None,
    ) -> str:
        """The tree as rules, diagram, svg, dot, mermaid, sql, python, segments, html or a handout.

        `table`, `columns`, `lower_case`, `leaf`, `proba` and `dialect` are for SQL. `width` and
        `ascii` are for the diagram.
        """
        # `columns` is checked as `features` is, so it may be a list or text with commas.
        checked = Options().changed({"max_depth": max_depth, "features": columns})
        sql_table = SqlOptions(
            name=table and str(table),
            columns=checked.features,
            lower_case=lower_case,
            leaf=leaf,
            proba=proba,
            dialect=dialect,
        )
        return export_tree(
            self._state, format, checked.max_depth, sql_table, DiagramOptions(width, ascii)
        )

    def explain(self) -> str:
        """The worked solution, in Markdown."""
        return export_tree(self._state, "solution")

    def save(self, path: str | Path) -> None:
        """Write the tree to a JSON file, which `dtcore.load` and the explorer open."""
        self._state.save(path)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the saved file's JSON, and no data, so that later versions can load it."""
        return {"saved_tree": "".join(tree_file.lines(self._state.saved(), folder=None))}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        schema, root, medians = tree_file.parse(pickled["saved_tree"], path=None)
        self._state = ModelState(schema, root, saved_medians=medians)

    def __str__(self) -> str:
        return "\n".join(tree_lines(self._state.schema, self._state.root))

    def __repr__(self) -> str:
        size = f"{text.leaves(self.leaves)}, depth {self.depth}"
        return f"<Model of {self._state.schema.target.name!r}: {size}>"

    def _repr_svg_(self) -> str:
        """A notebook shows the diagram."""
        return self.export("svg")


def state_of(model: Model) -> ModelState:
    """What a model holds, for the rest of the package and for the explorer."""
    return model._state


def _reading_options(reading: dict[str, Any], doing: str) -> Options:
    options = DEFAULTS.changed(reading)
    if other := [name for name in reading if name not in OF_READING]:
        raise DtreeError(f"{doing} takes only options for reading, and not {other[0]}.")
    return options


def _through_pipeline(
    state: ModelState, row: pd.DataFrame, options: Options, values: RowValues
) -> RowValues:
    """The values that the tree sees after some of a row's are changed and its pipeline is run."""
    row = row.copy()
    labels = {str(label): label for label in row.columns}
    for column, value in values.items():
        field = state.schema.fields[column]
        if field.source_name in labels:
            trained = state.dataset.table.columns[column] if state.dataset else None
            cell = plain_value(field, value, trained)
            row[labels[field.source_name]] = [np.nan if cell is None else cell]
    _, raw = state.reader.read(row, options)
    rows = state.reader.conform(raw, options)
    return {column: rows.values[column].item(0) for column in state.columns_used}
