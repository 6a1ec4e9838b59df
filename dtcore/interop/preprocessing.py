"""The steps between the user's rows and a fitted tree, and which column each feature comes from.

A step *can be undone* if each of its outputs depends on one column alone, and keeps or reverses the
order of its numbers. A scaler or an encoder can be, and PCA cannot. How a step changes the values
need not be known, since `probing.py` finds that out. Only each output's `Lineage` is traced.

    X ──head──▶ inputs ──tail──▶ features ──▶ the fitted tree

The *head* ends with the last step that cannot be undone at all. It is simply run, and usually it is
empty. The *tail* is undone. One part of a `ColumnTransformer` or a `FeatureUnion` in the tail may
still be beyond undoing. Its outputs are then *added* to the inputs, as columns of their own.
The inputs and the added outputs together are the *table*, whose columns the imported tree splits.
"""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.interop.fitted import FittedTree, PipelineStep, encoder_categories
from dtcore.loading import features_frame
from dtcore.read import Cells, holds_32_bits, unique_names

_MOST_ADDED_OUTPUTS = 200
"""If more outputs than this cannot be undone, only the ones that the tree uses are added."""


class Lineage(NamedTuple):
    """Where one output of a step comes from, and what has been done to it on the way."""

    column: int | None
    """Its column among the inputs, or None if a step that cannot be undone lies between."""
    name: str
    """The name of that column, or else a name for the output itself."""
    obstacle: str = ""
    """The title of the step that cannot be undone, if there is one."""
    is_changed: bool = False
    """Whether values that are not missing have been changed."""
    is_indicator: bool = False
    """Whether the output is only a flag for a missing value."""
    categories: tuple[Any, ...] | None = None
    """The categories that an encoder knows, if one has read the column."""
    is_ordered: bool = False
    """Whether that encoder was given the categories' order."""
    fill: Any = None
    """What an imputer puts in for a missing value."""


class Preprocessing:
    """A pipeline's steps, divided into a head that is run and a tail that is undone."""

    inputs: pd.DataFrame
    """The rows of `X`, as the tail is given them."""
    node_columns: Array
    """The table's column that each inner node of the fitted tree splits on."""
    lineages_by_column: dict[int, list[Lineage]]
    """The features that are made of each column, for the table's columns that reach the tree."""

    def __init__(self, steps: Sequence[PipelineStep], tree: FittedTree, X: Any) -> None:
        self.tree = tree
        self._head = _PipelineHead(steps[0].transformer if steps else tree.final, X)
        self._tail = list(steps)
        self.inputs = self._head.run(X)
        while True:
            lineages, steps_to_move = _trace_tail(self._tail, self.inputs)
            if steps_to_move == 0:
                break
            self.inputs = self._head.extend(self._tail[:steps_to_move], X, lineages)
            self._tail = self._tail[steps_to_move:]
        if len(lineages) != tree.final.n_features_in_:
            raise DtreeError(f"X must have {tree.final.n_features_in_} columns.")

        self._used_features: list[int] = np.unique(tree.node_features).tolist()
        for feature, categories in tree.native_categories.items():
            if not lineages[feature].categories:
                lineages[feature] = lineages[feature]._replace(categories=tuple(categories))
        self._lineages = _with_one_kind_per_column(lineages, self._used_features)
        self._added = self._outputs_to_add()
        self._columns_of_features, self.lineages_by_column = self._link_features_and_columns()
        self.node_columns = self._columns_of_features[tree.node_features]

    def _outputs_to_add(self) -> dict[int, str]:
        """Choose the features that become columns of their own, and give their names by feature."""
        lineages = self._lineages
        features = [feature for feature, lineage in enumerate(lineages) if lineage.column is None]
        if len(features) > _MOST_ADDED_OUTPUTS:
            features = sorted(set(features) & set(self._used_features))
        if not features:
            return {}
        names = _names_from_steps([*self._head.steps, *self._tail], len(lineages))
        if not names:
            names = [lineage.name for lineage in lineages]
        input_names = [str(name) for name in self.inputs.columns]
        table_names = unique_names(input_names + [names[feature] for feature in features])
        return dict(zip(features, table_names[len(input_names) :], strict=True))

    def _link_features_and_columns(self) -> tuple[Array, dict[int, list[Lineage]]]:
        """Each feature's column in the table, or -1 if it has none; and each column's features."""
        columns = np.full(len(self._lineages), -1)
        lineages_by_column: dict[int, list[Lineage]] = {}
        for feature, lineage in enumerate(self._lineages):
            if lineage.column is not None:
                columns[feature] = lineage.column
                lineages_by_column.setdefault(lineage.column, []).append(lineage)
        for column, feature in enumerate(self._added, start=self.inputs.shape[1]):
            columns[feature] = column
            lineages_by_column[column] = []  # no step lies between it and the tree
        return columns, lineages_by_column

    @property
    def notes(self) -> list[str]:
        """A note for each step whose outputs are used as columns."""
        obstacles = [step.title for step in self._head.steps[-1:]]
        obstacles += dict.fromkeys(self._lineages[feature].obstacle for feature in self._added)
        return [f"The step {step} cannot be undone, so its outputs are used." for step in obstacles]

    # Real rows

    def inputs_of(self, X: Any) -> pd.DataFrame:
        """Run other rows through the head."""
        return self._head.run(X)

    def features_of(self, inputs: pd.DataFrame) -> Any:
        """Run inputs through the tail. The result may be an array, a frame or a sparse matrix."""
        receiver = self._tail[0].transformer if self._tail else self.tree.final
        return _run_steps(self._tail, _in_fitted_form(inputs, receiver))

    def table_of(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """The inputs, followed by the added outputs."""
        if not self._added:
            return inputs
        values = _take_features(self.features_of(inputs), self._added)
        added = pd.DataFrame({name: values[feature] for feature, name in self._added.items()})
        return pd.concat([inputs, added], axis=1)

    def derive(self, source: Any) -> Any:
        """Give new rows the table's columns that steps make, unless the rows have them already.

        The imported model calls this before it predicts. A file is passed on as it is.
        """
        if isinstance(source, (str, bytes, Path)):
            return source
        frame = features_frame(source)
        made_by_steps = [*self._head.output_names, *self._added.values()]
        lacking = [name for name in made_by_steps if name not in frame]
        if not lacking:
            return source
        table = self.table_of(self.inputs_of(source))
        return pd.concat([frame, table[lacking].set_axis(frame.index)], axis=1)

    # Made-up values

    def features_for(self, values: Mapping[int, Array]) -> dict[int, Array]:
        """Turn made-up values of some of the table's columns into the features made of them.

        Only the features that the tree uses are returned. Each is as long as its column's values.
        """
        features: dict[int, Array] = {}
        through_tail: dict[int, int] = {}  # the column of each feature that the tail must make
        for feature in self._used_features:
            column = self._columns_of_features.item(feature)
            if column not in values:
                continue
            if self._tail and feature not in self._added:
                through_tail[feature] = column
            else:
                features[feature] = values[column]
        if through_tail:
            inputs = self._made_up_inputs(
                {column: values[column] for column in through_tail.values()}
            )
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                outputs = _take_features(self.features_of(inputs), through_tail)
            for feature, column in through_tail.items():
                features[feature] = outputs[feature][: len(values[column])]
        return features

    def _made_up_inputs(self, values: Mapping[int, Array]) -> pd.DataFrame:
        """Inputs with these values in some columns, and the first real row's in the others.

        A feature depends on its own column alone, so the columns' values can share rows. A column
        with fewer values than another repeats them.
        """
        row_count = max(len(column_values) for column_values in values.values())
        first_row = np.zeros(row_count, int)
        columns: dict[int, Any] = {}
        # scikit-learn computes in 32 bits for NumPy's float32, and in 64 for the nullable kinds.
        # So a 32-bit column has to keep its exact type.
        kept_types = {}
        for column, (_, cells) in enumerate(self.inputs.items()):
            if column in values:
                columns[column] = np.resize(values[column], row_count)
            else:
                columns[column] = cells.array.take(first_row)
            if holds_32_bits(cells):
                kept_types[column] = cells.dtype
        return pd.DataFrame(columns).astype(kept_types).set_axis(self.inputs.columns, axis=1)


def _with_one_kind_per_column(lineages: list[Lineage], used_features: list[int]) -> list[Lineage]:
    """If a column is used both as numbers and encoded, mark the encoded outputs as not undoable.

    A column of the imported tree cannot be both numbers and categories.
    """
    number_columns = set()
    for feature in used_features:
        lineage = lineages[feature]
        if lineage.column is not None and lineage.categories is None and not lineage.is_indicator:
            number_columns.add(lineage.column)
    lineages = list(lineages)
    for feature, lineage in enumerate(lineages):
        if lineage.categories is not None and lineage.column in number_columns:
            obstacle = f"that encodes {lineage.name} beside its numbers"
            lineages[feature] = Lineage(None, f"{lineage.name} encoded", obstacle)
    return lineages


# Running steps


class _PipelineHead:
    """The steps that are run and not undone. With no steps, it still checks and orders columns."""

    def __init__(self, first_estimator: Any, X: Any) -> None:
        self.steps: list[PipelineStep] = []
        self.output_names: list[str] = []
        self._first = first_estimator
        self._was_given_frame = isinstance(X, pd.DataFrame)
        given_columns = getattr(X, "columns", ())
        self._fitted_columns = list(getattr(first_estimator, "feature_names_in_", given_columns))

    def run(self, X: Any) -> pd.DataFrame:
        """The inputs that the head makes of some rows."""
        if not self.steps:
            return self._with_fitted_columns(X)
        return self._raw_outputs(X).set_axis(self.output_names, axis=1)

    def extend(self, steps: list[PipelineStep], X: Any, lineages: list[Lineage]) -> pd.DataFrame:
        """Move more steps into the head, and return the inputs that it then makes of `X`.

        The `lineages`, as far as tracing got, help to name outputs that have no names of their own.
        """
        self.steps += steps
        outputs = self._raw_outputs(X)
        names = list(outputs.columns)
        if not all(isinstance(name, str) for name in names):
            names = self._invent_names(outputs.shape[1], lineages)
        # An output keeps the name of a given column only if it has that column's values.
        given = self._with_fitted_columns(X)
        for column, name in enumerate(names):
            if name in given and _values_differ(given[name], outputs.iloc[:, column]):
                names[column] = f"{name} after {self.steps[-1].name}"
        self.output_names = unique_names(names)
        return outputs.set_axis(self.output_names, axis=1)

    def _invent_names(self, width: int, lineages: list[Lineage]) -> list[str]:
        """Name outputs that have no header: as the steps do, by their lineage, or by number."""
        if names := _names_from_steps(self.steps, width):
            return names
        last_step = self.steps[-1].name
        if len(lineages) == width:
            names = [lineage.name for lineage in lineages]
        if any(lineage.column is not None for lineage in lineages):
            # Tracing stopped before the last step, so these are the lineages of what it is given.
            names_before = _names_from_steps(self.steps[:-1], width) or names
            names = [f"{name} after {last_step}" for name in names_before]
        return names or [f"{last_step}{column}" for column in range(width)]

    def _raw_outputs(self, X: Any) -> pd.DataFrame:
        """What the steps make of some rows, under whatever header the last step gives them."""
        # A user's own step may not record the form that it was fitted on, so it gets a frame if
        # the first `X` was one.
        if self._was_given_frame and not hasattr(self._first, "n_features_in_"):
            X = self._with_fitted_columns(X)
        elif isinstance(X, (pd.DataFrame, dict)):
            X = _in_fitted_form(self._with_fitted_columns(X), self._first)
        return features_frame(_run_steps(self.steps, X)).reset_index(drop=True)

    def _with_fitted_columns(self, X: Any) -> pd.DataFrame:
        """The rows with the columns that the first step was fitted on, in that order.

        Columns are found by name if they have names, and otherwise by their places.
        """
        frame = features_frame(X)
        names = self._fitted_columns
        lacking = set(names) - set(frame.columns)
        has_names = any(isinstance(name, str) for name in frame.columns)
        if names and not lacking:
            frame = frame[names]
        elif has_names and hasattr(self._first, "feature_names_in_"):
            raise DtreeError(f"X lacks the column '{min(lacking)}'.")
        width = getattr(self._first, "n_features_in_", len(names) or frame.shape[1])
        if frame.shape[1] != width:
            raise DtreeError(f"X must have {width} columns, and has {frame.shape[1]}.")
        return frame.set_axis(names or frame.columns, axis=1).reset_index(drop=True)


def _run_steps(steps: Sequence[PipelineStep], rows: Any) -> Any:
    for step in steps:
        try:
            rows = step.transformer.transform(rows)
        except Exception as error:  # a step may be anyone's code
            raise DtreeError(f"The step {step.title} cannot take these rows: {error}") from error
    return rows


def _in_fitted_form(frame: pd.DataFrame, estimator: Any) -> Any:
    """The rows as the estimator had them in the fit: a frame with its names, or an array."""
    names = getattr(estimator, "feature_names_in_", None)
    return frame.to_numpy() if names is None else frame.set_axis(names, axis=1)


def _take_features(outputs: Any, features: Collection[int]) -> dict[int, Array]:
    """Some columns of a step's outputs. Of a sparse matrix, only those are made dense."""
    if hasattr(outputs, "tocsr"):
        dense = outputs.tocsr()[:, list(features)].toarray()
        return dict(zip(features, dense.T, strict=True))
    frame = features_frame(outputs)
    return {feature: frame.iloc[:, feature].to_numpy() for feature in features}


def _names_from_steps(steps: Sequence[PipelineStep], width: int) -> list[str]:
    """The names that the steps give their `width` outputs, or an empty list if they give none.

    A step may be unable to pass names on. Then only the steps after it are asked.
    """
    for start in range(len(steps)):
        names = None
        try:
            for step in steps[start:]:
                names = step.transformer.get_feature_names_out(names)
        except (AttributeError, ValueError):
            continue
        if names is not None and len(names) == width:
            return [str(name) for name in names]
    return []


def _values_differ(cells: Cells, other: Cells) -> bool:
    """Whether two columns' values differ. Lists ignore the dtype, and `equals` matches NaN."""
    return cells.tolist() != other.tolist() and not cells.equals(other)


# Tracing. Each tracer takes a step and the lineages of its inputs, and gives those of its outputs.

_MONOTONIC_FUNCTIONS = (
    np.log, np.log1p, np.log2, np.log10, np.sqrt, np.cbrt, np.exp, np.expm1, np.arcsinh, np.tanh,
    np.negative,
)  # fmt: skip


class _Irreversible(Exception):
    """A tracer raises this for a step that cannot be undone."""

    def __init__(self, step: PipelineStep) -> None:
        self.step = step


def _trace_tail(steps: list[PipelineStep], inputs: pd.DataFrame) -> tuple[list[Lineage], int]:
    """Follow the inputs through the steps, for as long as any of them can be followed.

    Returns the last lineages, and how many steps must move to the head: 0 if all were followed.
    """
    lineages = [Lineage(column, str(name)) for column, name in enumerate(inputs.columns)]
    for place, step in enumerate(steps):
        try:
            lineages = _trace(step, lineages)
        except _Irreversible:
            if not _only_densifies(step, steps[:place], inputs):
                return lineages, place + 1
        if all(lineage.column is None for lineage in lineages):
            return lineages, place + 1
    return lineages, 0


def _only_densifies(step: PipelineStep, before: list[PipelineStep], inputs: pd.DataFrame) -> bool:
    """Whether a step is given a sparse matrix, and gives the same numbers back as an array."""
    if not before:
        return False
    given = _run_steps(before, _in_fitted_form(inputs, before[0].transformer))
    if not hasattr(given, "toarray"):
        return False
    result = _run_steps([step], given)
    if not isinstance(result, np.ndarray):
        return False
    return np.array_equal(result, given.toarray(), equal_nan=True)


def _trace(step: PipelineStep, inputs: list[Lineage]) -> list[Lineage]:
    """Trace any step, by the tracer for its class."""
    transformer = step.transformer
    if transformer is None or isinstance(transformer, str):
        return [] if transformer == "drop" else inputs
    step_class = type(transformer)
    if not step_class.__module__.startswith("sklearn."):  # even a subclass may do anything
        raise _Irreversible(step)
    if hasattr(transformer, "get_support"):  # a selection of features
        return [inputs[place] for place in transformer.get_support(indices=True)]
    if step_class.__name__ not in _TRACERS:
        raise _Irreversible(step)
    return _TRACERS[step_class.__name__](step, inputs)


def _trace_monotonic(step: PipelineStep, inputs: list[Lineage]) -> list[Lineage]:
    return [lineage._replace(is_changed=True) for lineage in inputs]


def _trace_bins(step: PipelineStep, inputs: list[Lineage]) -> list[Lineage]:
    if step.transformer.encode != "ordinal":
        raise _Irreversible(step)
    return _trace_monotonic(step, inputs)


def _trace_function(step: PipelineStep, inputs: list[Lineage]) -> list[Lineage]:
    function = step.transformer.func
    if function is None:
        return inputs
    if not any(function is known for known in _MONOTONIC_FUNCTIONS):
        raise _Irreversible(step)
    return _trace_monotonic(step, inputs)


def _trace_imputer(step: PipelineStep, inputs: list[Lineage]) -> list[Lineage]:
    """An imputer may drop columns and add indicators, so its outputs are traced by their names."""
    imputer = step.transformer
    if not (pd.isna(imputer.missing_values) or isinstance(imputer.missing_values, str)):
        raise _Irreversible(step)  # a number that means missing breaks the order
    default_names = [f"x{place}" for place in range(len(inputs))]
    names = list(getattr(imputer, "feature_names_in_", default_names))
    fills = getattr(imputer, "statistics_", [None] * len(inputs))
    by_name = {}
    for name, lineage in zip(names, inputs, strict=True):
        by_name[f"missingindicator_{name}"] = Lineage(
            lineage.column, lineage.name, lineage.obstacle, is_changed=True, is_indicator=True
        )
    for name, lineage, fill in zip(names, inputs, fills, strict=True):
        # The fill of a column that has been changed is no value of the column itself.
        by_name[name] = lineage if lineage.is_changed else lineage._replace(fill=fill)
    return [by_name[name] for name in imputer.get_feature_names_out(names)]


def _trace_encoder(step: PipelineStep, inputs: list[Lineage]) -> list[Lineage]:
    encoder = step.transformer
    is_ordinal = type(encoder).__name__ == "OrdinalEncoder"
    is_ordered = is_ordinal and not isinstance(encoder.categories, str)  # the only string is "auto"
    outputs = []
    for lineage, categories, width in zip(
        inputs, encoder_categories(encoder), _encoded_widths(encoder), strict=True
    ):
        if not lineage.is_changed:
            lineage = lineage._replace(
                is_changed=True, categories=tuple(categories), is_ordered=is_ordered
            )
        elif lineage.column is not None and lineage.categories is None and not lineage.is_indicator:
            # Encoding breaks the order of bins or scaled numbers.
            lineage = Lineage(None, f"{lineage.name} after {step.name}", step.title)
        outputs += [lineage] * width
    return outputs


def _encoded_widths(encoder: Any) -> list[int]:
    """The number of outputs that an encoder makes of each input."""
    input_count = len(encoder.categories_)
    kind = type(encoder).__name__
    if kind == "OrdinalEncoder":
        return [1] * input_count
    if kind == "TargetEncoder":  # one output, or one for each class
        return [len(encoder.encodings_) // input_count] * input_count
    infrequent = getattr(encoder, "infrequent_categories_", [None] * input_count)
    widths = []
    for place, categories in enumerate(encoder.categories_):
        width = len(categories)
        if infrequent[place] is not None:  # these share one output
            width -= len(infrequent[place]) - 1
        if encoder.drop_idx_ is not None and encoder.drop_idx_[place] is not None:
            width -= 1
        widths.append(width)
    return widths


def _trace_pipeline(step: PipelineStep, inputs: list[Lineage]) -> list[Lineage]:
    lineages = inputs
    for name, transformer in step.transformer.steps:
        lineages = _trace(PipelineStep(name, transformer), lineages)
    return lineages


def _trace_column_transformer(step: PipelineStep, inputs: list[Lineage]) -> list[Lineage]:
    whole = step.transformer
    places = pd.Series(range(len(inputs)), index=getattr(whole, "feature_names_in_", None))
    outputs = []
    for name, transformer, selection in whole.transformers_:
        span = whole.output_indices_[name]
        width = span.stop - span.start
        if width > 0:
            chosen = [inputs[place] for place in _selected_places(places, selection)]
            outputs += _trace_part(PipelineStep(name, transformer), chosen, width)
    return outputs


def _selected_places(places: "pd.Series[int]", selection: Any) -> Array:
    """The places that a `ColumnTransformer` selects: by names, numbers, a mask or a slice."""
    is_slice = isinstance(selection, slice)
    keys = (selection.start, selection.stop) if is_slice else np.ravel(selection)
    if any(isinstance(key, str) for key in keys):
        return np.ravel(places.loc[selection])
    return np.ravel(places.iloc[selection])


def _trace_feature_union(step: PipelineStep, inputs: list[Lineage]) -> list[Lineage]:
    outputs = []
    for name, transformer in step.transformer.transformer_list:
        try:
            outputs += _trace_part(PipelineStep(name, transformer), inputs, width=None)
        except AttributeError:  # it does not name its outputs, so there is no telling how many
            raise _Irreversible(step) from None
    return outputs


def _trace_part(part: PipelineStep, inputs: list[Lineage], width: int | None) -> list[Lineage]:
    """Trace one part of a `ColumnTransformer` or a `FeatureUnion`, which has `width` outputs.

    If the part cannot be undone, its outputs get no column, and the other parts are still traced.
    """
    try:
        return _trace(part, inputs)
    except _Irreversible as error:
        obstacle = error.step.title
    if width is None:
        width = len(part.transformer.get_feature_names_out())
    if width == len(inputs):
        names = [f"{lineage.name} after {part.name}" for lineage in inputs]
    else:
        names = [f"{part.name}{place}" for place in range(width)]
    return [Lineage(None, name, obstacle) for name in names]


_TRACERS: dict[str, Callable[[PipelineStep, list[Lineage]], list[Lineage]]] = {
    "StandardScaler": _trace_monotonic,
    "MinMaxScaler": _trace_monotonic,
    "MaxAbsScaler": _trace_monotonic,
    "RobustScaler": _trace_monotonic,
    "PowerTransformer": _trace_monotonic,
    "QuantileTransformer": _trace_monotonic,
    "Binarizer": _trace_monotonic,
    "KBinsDiscretizer": _trace_bins,
    "FunctionTransformer": _trace_function,
    "SimpleImputer": _trace_imputer,
    "MissingIndicator": _trace_imputer,
    "OneHotEncoder": _trace_encoder,
    "OrdinalEncoder": _trace_encoder,
    "TargetEncoder": _trace_encoder,
    "Pipeline": _trace_pipeline,
    "ColumnTransformer": _trace_column_transformer,
    "FeatureUnion": _trace_feature_union,
}
