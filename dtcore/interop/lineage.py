"""Which column each output of a pipeline's step comes from.

A step can be undone if each of its outputs depends on one column alone, and keeps or reverses the
order of its numbers. How it does so need not be known: `probing` finds that out.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore.interop.fitted import Step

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
