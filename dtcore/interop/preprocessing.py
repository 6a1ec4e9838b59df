"""What lies between a table and a fitted tree, and which column each of its features comes from."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.interop.fitted import FittedTree, Step
from dtcore.loading import features_frame
from dtcore.read.cells import holds_32_bits
from dtcore.read.raw import Cells, unique_names

# Which column each output of a pipeline's step comes from.
#
# A step can be undone if each of its outputs depends on one column alone, and keeps or reverses
# the order of its numbers. How it does so need not be known: `probing` finds that out.


MONOTONIC = (
    "StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "PowerTransformer",
    "QuantileTransformer", "Binarizer",
)  # fmt: skip
MONOTONIC_FUNCTIONS = (
    np.log, np.log1p, np.log2, np.log10, np.sqrt, np.cbrt, np.exp, np.expm1, np.arcsinh, np.tanh,
    np.negative,
)  # fmt: skip
INDICATOR = "missingindicator_"


class Lineage(NamedTuple):
    """Where one output comes from."""

    source: int | None
    """The table's column, unless a step that cannot be undone lies between."""
    name: str
    """That column's, or else one for the output."""
    step: str = ""
    """The step that cannot be undone."""
    is_changed: bool = False
    """Whether the known values are no longer the column's own."""
    is_indicator: bool = False
    """Whether it only tells if the value is missing."""
    categories: tuple[Any, ...] | None = None
    """Those that an encoder knows, if one has read the column."""
    is_ordered: bool = False
    fill: Any = None
    """What an imputer puts in for a missing value."""


Outputs = list[Lineage]


class Irreversible(Exception):
    """A step cannot be undone. Its argument is the step's title."""


def traced(step: Step, inputs: Outputs) -> Outputs:
    """The lineage of a step's outputs. Subclasses are not undone, since they may do anything."""
    own = step.transformer
    if isinstance(own, str) or own is None:
        return [] if own == "drop" else inputs
    kind = type(own).__name__ if type(own).__module__.startswith("sklearn.") else ""
    if kind and hasattr(own, "get_support"):
        return [inputs[at] for at in own.get_support(indices=True)]
    if kind in MONOTONIC or (kind == "KBinsDiscretizer" and own.encode == "ordinal"):
        return [one._replace(is_changed=True) for one in inputs]
    if kind in _TRACERS and (outputs := _TRACERS[kind](step, inputs)) is not None:
        return outputs
    raise Irreversible(step.title)


def _pipeline(step: Step, inputs: Outputs) -> Outputs:
    for own in step.transformer.steps:
        inputs = traced(Step(*own), inputs)
    return inputs


def _column_transformer(step: Step, inputs: Outputs) -> Outputs:
    whole, outputs = step.transformer, Outputs()
    places = pd.Series(range(len(inputs)), getattr(whole, "feature_names_in_", None))
    for name, own, columns in whole.transformers_:
        span = whole.output_indices_[name]
        if span.stop > span.start:
            keys = (
                (columns.start, columns.stop) if isinstance(columns, slice) else np.ravel(columns)
            )
            by = places.loc if any(isinstance(key, str) for key in keys) else places.iloc
            chosen = [inputs[at] for at in np.ravel(by[columns])]
            outputs += _part(Step(name, own), chosen, span.stop - span.start)
    return outputs


def _feature_union(step: Step, inputs: Outputs) -> Outputs | None:
    outputs = Outputs()
    for name, own in step.transformer.transformer_list:
        try:
            outputs += _part(Step(name, own), inputs)
        except AttributeError:  # there is no telling which outputs are that part's
            return None
    return outputs


def _part(step: Step, inputs: Outputs, width: int | None = None) -> Outputs:
    """One of several side by side, which does not keep the others from being undone."""
    try:
        return traced(step, inputs)
    except Irreversible as error:
        width = width or len(step.transformer.get_feature_names_out())
        names = [f"{one.name} after {step.name}" for one in inputs] * (len(inputs) == width)
        names = names or [f"{step.name}{at}" for at in range(width)]
        return [Lineage(None, name, str(error)) for name in names]


def _function(step: Step, inputs: Outputs) -> Outputs | None:
    function = step.transformer.func
    if function is None:
        return inputs
    is_monotonic = any(function is known for known in MONOTONIC_FUNCTIONS)
    return [one._replace(is_changed=True) for one in inputs] if is_monotonic else None


def _imputer(step: Step, inputs: Outputs) -> Outputs | None:
    """It may drop columns and add indicators, which the names of its outputs tell."""
    own = step.transformer
    if not (pd.isna(own.missing_values) or isinstance(own.missing_values, str)):
        return None  # a number that means missing breaks the order
    names = [*getattr(own, "feature_names_in_", (f"x{at}" for at in range(len(inputs))))]
    fills = getattr(own, "statistics_", [None] * len(inputs))
    by_name = {
        INDICATOR + name: Lineage(one.source, one.name, one.step, True, is_indicator=True)
        for name, one in zip(names, inputs, strict=True)
    }
    for name, one, fill in zip(names, inputs, fills, strict=True):
        by_name[name] = one if one.is_changed else one._replace(fill=fill)
    return [by_name[name] for name in own.get_feature_names_out(names)]


def _encoder(step: Step, inputs: Outputs) -> Outputs:
    own, outputs = step.transformer, Outputs()
    is_ordered = type(own).__name__ == "OrdinalEncoder" and not isinstance(own.categories, str)
    for one, known, width in zip(inputs, own.categories_, _widths(own), strict=True):
        if not one.is_changed:
            categories = tuple(value for value in known.tolist() if not pd.isna(value))
            one = one._replace(is_changed=True, categories=categories, is_ordered=is_ordered)
        elif one.categories is None and not one.is_indicator and one.source is not None:
            # It breaks the order of bins or scaled numbers.
            one = Lineage(None, f"{one.name} after {step.name}", step.title)
        outputs += [one] * width
    return outputs


def _widths(encoder: Any) -> Sequence[int]:
    """The number of outputs that an encoder makes of each input."""
    count, kind = len(encoder.categories_), type(encoder).__name__
    if kind == "TargetEncoder":
        return [len(encoder.encodings_) // count] * count
    if kind == "OrdinalEncoder":
        return [1] * count
    pooled = getattr(encoder, "infrequent_categories_", [None] * count)
    dropped = [None] * count if encoder.drop_idx_ is None else encoder.drop_idx_
    return [
        len(known) - (0 if rare is None else len(rare) - 1) - (drop is not None)
        for known, rare, drop in zip(encoder.categories_, pooled, dropped, strict=True)
    ]


_TRACERS: dict[str, Callable[[Step, Outputs], Outputs | None]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _column_transformer,
    "FeatureUnion": _feature_union,
    "FunctionTransformer": _function,
    "SimpleImputer": _imputer,
    "MissingIndicator": _imputer,
    "OneHotEncoder": _encoder,
    "OrdinalEncoder": _encoder,
    "TargetEncoder": _encoder,
}


# What lies between a table and a fitted tree, and the columns in which its splits can be read.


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
        self._is_frame = isinstance(X, pd.DataFrame)
        self._columns = list(getattr(self._first, "feature_names_in_", getattr(X, "columns", ())))
        """Those that the first step was fitted on."""
        self._names: list[Any] = []
        self.inputs = given = self._as_fitted(X)
        """The rows that the tail, or else the tree, is given."""
        while (stuck := self._trace()) is not None:
            self.head, self.tail = self.head + self.tail[: stuck + 1], self.tail[stuck + 1 :]
            outputs = self._through_head(X)
            self._names = self._output_names(outputs, given)
            self.inputs = outputs.set_axis(self._names, axis=1)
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
        self.lineage: Outputs = [
            Lineage(at, str(name)) for at, name in enumerate(self.inputs.columns)
        ]
        for at, step in enumerate(self.tail):
            try:
                self.lineage = traced(step, self.lineage)
            except Irreversible:
                if not self._only_densifies(at):
                    return at
            if all(one.source is None for one in self.lineage):
                return at
        return None

    def _only_densifies(self, at: int) -> bool:
        """Whether a step of the tail gives the numbers of a sparse matrix back as they are."""
        rows = (
            _transformed(self.tail[:at], _fed(self.tail[0].transformer, self.inputs)) if at else 0
        )
        if not hasattr(rows, "toarray"):
            return False
        dense = _transformed([self.tail[at]], rows)
        return isinstance(dense, np.ndarray) and np.array_equal(dense, rows.toarray(), True)

    def _untangle(self) -> None:
        """A column cannot be both numbers and categories. Its encoded outputs give way."""
        used = [self.lineage[feature] for feature in self.used]
        numbers = {one.source for one in used if one.categories is None and not one.is_indicator}
        for feature, one in enumerate(self.lineage):
            if one.categories is not None and one.source is not None and one.source in numbers:
                step = f"that encodes {one.name} beside its numbers"
                self.lineage[feature] = Lineage(None, f"{one.name} encoded", step)

    def _added(self) -> dict[int, str]:
        features = [at for at, one in enumerate(self.lineage) if one.source is None]
        if len(features) > MOST_UNUSED_OUTPUTS:
            features = sorted({*features} & {*self.used})
        names = _names_out([*self.head, *self.tail] if features else [], len(self.lineage))
        names = names or [one.name for one in self.lineage]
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
        frame, known = features_frame(X), self._columns
        if known and set(known) <= set(frame.columns):
            frame = frame[known]
        elif hasattr(self._first, "feature_names_in_") and any(
            isinstance(name, str) for name in frame.columns
        ):
            raise DtreeError(f"X lacks the column '{min(set(known) - set(frame.columns))}'.")
        if frame.shape[1] != (
            width := getattr(self._first, "n_features_in_", len(known) or frame.shape[1])
        ):
            raise DtreeError(f"X must have {width} columns, and has {frame.shape[1]}.")
        return frame.set_axis(known or frame.columns, axis=1).reset_index(drop=True)

    def _through_head(self, X: Any) -> pd.DataFrame:
        if self._is_frame and not hasattr(self._first, "n_features_in_"):  # a user's own step
            X = self._as_fitted(X)
        elif isinstance(X, (pd.DataFrame, dict)):
            X = _fed(self._first, self._as_fitted(X))
        return features_frame(_transformed(self.head, X)).reset_index(drop=True)

    def _output_names(self, outputs: pd.DataFrame, given: pd.DataFrame) -> list[str]:
        """An output keeps the name of a column only if it has that column's values."""
        names, width, last = [*outputs.columns], outputs.shape[1], self.head[-1].name
        if not all(isinstance(name, str) for name in names):
            traced_names = [one.name for one in self.lineage] * (len(self.lineage) == width)
            if not all(one.source is None for one in self.lineage):  # those of the step's inputs
                before = _names_out(self.head[:-1], width) or traced_names
                traced_names = [f"{name} after {last}" for name in before]
            names = _names_out(self.head, width) or traced_names
        names = names or [f"{last}{at}" for at in range(width)]

        def differs(name: str, cells: Cells) -> bool:
            return given[name].tolist() != cells.tolist() and not given[name].equals(cells)

        return unique_names(
            [
                f"{name} after {last}" if name in given and differs(name, cells) else name
                for name, (_, cells) in zip(names, outputs.items(), strict=True)
            ]
        )

    def inputs_of(self, X: Any) -> pd.DataFrame:
        if not self.head:
            return self._as_fitted(X)
        return self._through_head(X).set_axis(self._names, axis=1)

    def table_of(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """The inputs, and the added outputs."""
        if not self.added:
            return inputs
        outputs = _chosen(self.transform(inputs), self.added)
        added = pd.DataFrame({name: outputs[at] for at, name in self.added.items()})
        return pd.concat([inputs, added], axis=1)

    def derive(self, source: Any) -> Any:
        """Other rows, with the outputs that the tree splits on, if they lack those."""
        if isinstance(source, (str, bytes, Path)):
            return source
        frame, made = features_frame(source), [*self._names, *self.added.values()]
        if not (lacking := [name for name in made if name not in frame]):
            return source
        table = self.table_of(self.inputs_of(source))[lacking].set_axis(frame.index)
        return pd.concat([frame, table], axis=1)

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
        first, inputs = np.zeros(rows, int), [*enumerate(self.inputs.items())]
        columns = {
            at: np.resize(values[at], rows) if at in values else cells.array.take(first)
            for at, (_, cells) in inputs
        }
        # scikit-learn computes in 32 bits for NumPy's float32, and in 64 for the nullable kinds.
        short = {at: cells.dtype for at, (_, cells) in inputs if holds_32_bits(cells)}
        made_up = pd.DataFrame(columns).astype(short).set_axis(self.inputs.columns, axis=1)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            outputs = _chosen(self.transform(made_up), features)
        return {at: outputs[at][: len(values[source])] for at, source in features.items()}


def _chosen(outputs: Any, features: Collection[int]) -> dict[int, Array]:
    if hasattr(outputs, "tocsr"):
        return dict(zip(features, outputs.tocsr()[:, [*features]].toarray().T, strict=True))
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
        except Exception as error:  # a step may be anyone's code
            raise DtreeError(f"The step {step.title} cannot take these rows: {error}") from error
    return rows


def _names_out(steps: Sequence[Step], width: int) -> list[str]:
    """The outputs' names if the steps give any."""
    for start in range(len(steps)):
        with suppress(AttributeError, ValueError):
            names = None
            for step in steps[start:]:
                names = step.transformer.get_feature_names_out(names)
            if names is not None and len(names) == width:
                return [*map(str, names)]
    return []
