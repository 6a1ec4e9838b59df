"""What lies between a table and a fitted tree, and the columns in which its splits can be read."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtcore.columns.features import features_frame
from dtcore.errors import DtreeError
from dtcore.interop.fitted import FittedTree, Step
from dtcore.interop.lineage import Irreversible, Lineage, Outputs, traced
from dtcore.read.raw import unique_names
from dtcore.util.arrays import Array

MOST_UNUSED_OUTPUTS = 200
"""Beyond so many outputs that cannot be traced, only those that the tree splits on are kept."""


class Preprocessing:
    """A pipeline's steps, in two parts.

    The `head` ends with the last step that cannot be undone at all, and its outputs are the table.
    The `tail` is undone, except for any outputs of a part of it that cannot be: those are `added`.
    """

    def __init__(self, steps: Sequence[Step], tree: FittedTree, X: Any) -> None:
        self.tree, self.head, self.tail = tree, list[Step](), list(steps)
        self._first = steps[0].transformer if steps else tree.outer
        self._names: list[Any] = []
        self.inputs = self.inputs_of(X)
        """The rows that the tail, or else the tree, is given."""
        while (stuck := self._trace()) is not None:
            self.head, self.tail = self.head + self.tail[: stuck + 1], self.tail[stuck + 1 :]
            self._names = self._output_names(X)
            self.inputs = self.inputs_of(X)
        if len(self.lineage) != tree.outer.n_features_in_:
            raise DtreeError(f"X must have {tree.outer.n_features_in_} columns.")
        for feature, categories in tree.categories().items():
            one = self.lineage[feature]
            self.lineage[feature] = one._replace(categories=one.categories or (*categories,))
        self.used = np.unique(tree.features[tree.estimator.tree_.feature.clip(0)]).tolist()
        self._untangle()
        self.added = self._added()
        """By feature, the names of the outputs that are used as they are."""

    def _trace(self) -> int | None:
        """Follow the table's columns through the tail, or give the step that stops that."""
        self.lineage: Outputs = [Lineage(at) for at in range(self.inputs.shape[1])]
        for at, step in enumerate(self.tail):
            try:
                self.lineage = traced(step, self.lineage)
            except Irreversible:
                return at
            if all(one.source is None for one in self.lineage):
                return at
        return None

    def _untangle(self) -> None:
        """A column cannot be both numbers and categories. Its encoded outputs give way."""
        used = [self.lineage[feature] for feature in self.used]
        numbers = {one.source for one in used if one.categories is None and not one.is_indicator}
        for feature, one in enumerate(self.lineage):
            if one.categories is not None and one.source is not None and one.source in numbers:
                name = self.inputs.columns[one.source]
                self.lineage[feature] = Lineage(None, f"that encodes {name} beside its numbers")

    def _added(self) -> dict[int, str]:
        features = [at for at, one in enumerate(self.lineage) if one.source is None]
        if len(features) > MOST_UNUSED_OUTPUTS:
            features = sorted({*features} & {*self.used})
        names = _names_out([*self.head, *self.tail], len(self.lineage)) if features else []
        taken = [*map(str, self.inputs.columns)]
        own = unique_names([*taken, *(names[at] for at in features)])[len(taken) :]
        return dict(zip(features, own, strict=True))

    @property
    def notes(self) -> list[str]:
        titles = [step.title for step in self.head[-1:]]
        titles += dict.fromkeys(self.lineage[at].step for at in self.added)
        return [f"The step {one} cannot be undone, so its outputs are used." for one in titles]

    # From the rows that the pipeline is given to the table

    def _as_fitted(self, X: Any) -> pd.DataFrame:
        """With the columns that the first step was fitted on, in that order."""
        frame, known = features_frame(X), list(getattr(self._first, "feature_names_in_", ()))
        if known and set(known) <= set(frame.columns):
            frame = frame[known]
        elif known and any(isinstance(name, str) for name in frame.columns):
            raise DtreeError(f"X lacks the column '{min(set(known) - set(frame.columns))}'.")
        if frame.shape[1] != (width := getattr(self._first, "n_features_in_", frame.shape[1])):
            raise DtreeError(f"X must have {width} columns, and has {frame.shape[1]}.")
        return frame.set_axis(known or frame.columns, axis=1).reset_index(drop=True)

    def _through_head(self, X: Any) -> pd.DataFrame:
        is_table = isinstance(X, (pd.DataFrame, dict))
        rows = _fed(self._first, self._as_fitted(X)) if is_table else X
        return features_frame(_transformed(self.head, rows)).reset_index(drop=True)

    def _output_names(self, X: Any) -> list[Any]:
        """An output keeps the name of a column only if it has that column's values."""
        outputs, given = self._through_head(X), self._as_fitted(X)
        names = [*outputs.columns]
        if not all(isinstance(name, str) for name in names):
            names = _names_out(self.head, len(names))
        return [
            f"{name} after {self.head[-1].name}"
            if name in given
            and given[name].tolist() != outputs.iloc[:, at].tolist()
            and not given[name].equals(outputs.iloc[:, at])
            else name
            for at, name in enumerate(names)
        ]

    def inputs_of(self, X: Any) -> pd.DataFrame:
        if not self.head:
            return self._as_fitted(X)
        return self._through_head(X).set_axis(self._names, axis=1)

    def table_of(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """The inputs, and the added outputs."""
        if not self.added:
            return inputs
        outputs = self._columns(self.transform(inputs), self.added)
        added = pd.DataFrame({name: outputs[at] for at, name in self.added.items()})
        return pd.concat([inputs, added], axis=1)

    def derive(self, source: Any) -> Any:
        """Other rows, with the outputs that the tree splits on, if they lack those."""
        if isinstance(source, (str, bytes, Path)):
            return source
        frame, made = features_frame(source), [*self._names, *self.added.values()]
        if all(name in frame for name in made):
            return source
        table = self.table_of(self.inputs_of(source))[made].set_axis(frame.index)
        return pd.concat([frame.drop(columns=made, errors="ignore"), table], axis=1)

    # From the table to the tree's features

    def transform(self, inputs: pd.DataFrame) -> Any:
        first = self.tail[0].transformer if self.tail else self.tree.outer
        return _transformed(self.tail, _fed(first, inputs))

    def outputs(self, values: Mapping[int, Array]) -> dict[int, Array]:
        """The used features that come from some columns, for made-up values of those columns.

        Each feature depends on its own column alone, so the columns' values share the rows.
        """
        features = {at: own for at in self.used if (own := self.lineage[at].source) in values}
        if not self.tail:
            return {at: values[source] for at, source in features.items()}
        rows = max(map(len, values.values()))
        first = np.zeros(rows, int)
        columns = {
            at: np.resize(values[at], rows) if at in values else cells.array.take(first)
            for at, (_, cells) in enumerate(self.inputs.items())
        }
        made_up = pd.DataFrame(columns).set_axis(self.inputs.columns, axis=1)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            outputs = self._columns(self.transform(made_up), features)
        return {at: outputs[at][: len(values[source])] for at, source in features.items()}

    @staticmethod
    def _columns(outputs: Any, features: Collection[int]) -> dict[int, Array]:
        if hasattr(outputs, "tocsr"):
            chosen = outputs.tocsr()[:, [*features]].toarray()
            return dict(zip(features, chosen.T, strict=True))
        frame = features_frame(outputs)
        return {at: frame.iloc[:, at].to_numpy() for at in features}


def _fed(first: Any, frame: pd.DataFrame) -> Any:
    """The rows in the form that a step was fitted on."""
    names = getattr(first, "feature_names_in_", None)
    return frame.to_numpy() if names is None else frame.set_axis(names, axis=1)


def _transformed(steps: Sequence[Step], rows: Any) -> Any:
    for step in steps:
        try:
            rows = step.transformer.transform(rows)
        except (ValueError, TypeError, KeyError) as error:
            raise DtreeError(f"The step {step.title} cannot take these rows: {error}") from None
    return rows


def _names_out(steps: Sequence[Step], width: int) -> list[str]:
    """The outputs' names as the steps give them, or else the last one's name with numbers."""
    for start in range(len(steps)):
        with suppress(AttributeError, ValueError):
            names = None
            for step in steps[start:]:
                names = step.transformer.get_feature_names_out(names)
            if names is not None and len(names) == width:
                return [*map(str, names)]
    return [f"{steps[-1].name}{at}" for at in range(width)]
