"""A tree that scikit-learn has fitted, as a model that predicts exactly as it does."""

from typing import Any

import numpy as np
import pandas as pd

from dtcore.api import table_of
from dtcore.arrays import Array
from dtcore.edit import refit_all
from dtcore.errors import DtreeError
from dtcore.model import Model
from dtcore.read.raw import unique_names
from dtcore.rules import Stop
from dtcore.split import Split, one_hot
from dtcore.table.table import Table
from dtcore.target import MEAN, Classes
from dtcore.tree import Draft, Node


def from_sklearn(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Model:
    """`X`, `y` and `sample_weight` are what the model was fitted on."""
    fitted = getattr(model, "tree_", None)
    if fitted is None or fitted.n_outputs != 1:
        raise DtreeError(
            "from_sklearn needs one fitted scikit-learn decision tree with one target."
        )
    table = _table(model, X, y, sample_weight)
    draft, order = Draft(), [0]
    column, threshold, gaps_left = fitted.feature, fitted.threshold, fitted.missing_go_to_left
    left, right = fitted.children_left, fitted.children_right
    for number, node in enumerate(order):
        draft.tally[number] = np.ones(1)
        if left[node] >= 0:
            cuts = (_cut(threshold[node]),) if np.isfinite(threshold[node]) else ()
            missing = one_hot(int(not gaps_left[node]), 2)
            split = Split(int(column[node]), cuts, (), missing, placed=True)
            if table.fields[split.column].categories:  # False and True
                split = split._replace(cuts=(), groups=((0,), (1,)) if cuts else ((0, 1),))
            draft.divide(number, split)
            order += [left[node], right[node]]
    return Model.on(table, _with_own_values(table, refit_all(table, draft.build()), fitted, order))


def with_class_weights(class_weight: Any, y: Array, weight: Any) -> Array | None:
    """Row weights as scikit-learn makes them. Beside others, it balances by counts of rows."""
    if weight is None and not isinstance(class_weight, dict):
        return None
    labels, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    by_class = len(y) / len(labels) / counts if class_weight == "balanced" else np.ones(len(labels))
    if isinstance(class_weight, dict):
        by_class = np.array([class_weight.get(label, 1.0) for label in labels])
    return np.asarray(by_class[codes] * (1 if weight is None else np.asarray(weight)))


def _cut(threshold: float) -> float:
    """scikit-learn rounds a value to 32 bits and then compares. This is the largest that passes."""
    below = np.float32(threshold)
    below = below if float(below) <= threshold else np.nextafter(below, np.float32(-np.inf))
    edge = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
    return edge if np.float32(edge) == below else float(np.nextafter(edge, -np.inf))


def _table(model: Any, X: Any, y: Any, sample_weight: Any) -> Table:
    frame = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X)
    known = list(getattr(model, "feature_names_in_", ()))
    if known and set(known) <= set(frame.columns):
        frame = frame[known]
    elif known and isinstance(X, pd.DataFrame):
        raise DtreeError(f"X lacks the column '{min(set(known) - set(frame.columns))}'.")
    if frame.shape != (len(y), model.n_features_in_):
        raise DtreeError(f"X must have {model.n_features_in_} columns, and as many rows as y.")
    names = [*map(str, known or frame.columns), str(getattr(y, "name", None) or "y"), "weight"]
    *features, target, weight = unique_names(names)
    frame = frame.set_axis(features, axis=1).reset_index(drop=True)
    truth = pd.CategoricalDtype([False, True])
    frame = frame.astype({n: truth if c.dtype.kind == "b" else float for n, c in frame.items()})
    y = np.ravel(y)
    options = {
        "task": "regression",
        "max_depth": model.max_depth,
        "max_leaves": model.max_leaf_nodes,
    }
    frame[target] = y
    if hasattr(model, "classes_"):
        if not np.isin(y, model.classes_).all():
            raise DtreeError("y has a class that the model was not fitted on.")
        frame[target] = pd.Categorical(y, model.classes_)
        options |= {
            "task": "classification",
            "criterion": "gini" if model.criterion == "gini" else "entropy",
        }
        sample_weight = with_class_weights(model.class_weight, y, sample_weight)
        options["class_weight"] = model.class_weight if sample_weight is None else None
    if sample_weight is not None:
        frame[weight], options["weight"] = np.asarray(sample_weight, float), weight
    options["min_weight_fraction_leaf"] = model.min_weight_fraction_leaf or None
    for name in ("min_samples_leaf", "min_samples_split"):
        limit = getattr(model, name)
        limit = int(np.ceil(limit * len(frame))) if isinstance(limit, float) else limit
        options[name] = max(limit, 2) if name.endswith("split") else limit
    return table_of(frame, target=target, features=features, **options)


def _with_own_values(table: Table, root: Node, fitted: Any, order: list[int]) -> Node:
    """Leaves predict what the fitted tree's do, whatever rows were given beside it."""
    draft, target = Draft.of(root), table.target
    values, weights, rows = (
        fitted.value[:, 0],
        fitted.weighted_n_node_samples,
        fitted.n_node_samples,
    )
    for number, node in enumerate(order):
        tally: Array = draft.tally[number].copy()
        tally[0] = rows[node]
        if isinstance(target, Classes):
            own = values[node] / values[node].sum() * weights[node]
            tally[1:] = np.where(np.isclose(own, tally[1:], rtol=1e-12, atol=0), tally[1:], own)
            if target.decide(target.value(tally)) != values[node].argmax():
                tally[1 + values[node].argmax()] *= 1 + 1e-9  # it breaks ties by the last digit
        else:
            tally[1], tally[MEAN] = weights[node], values[node, 0]
        draft.tally[number] = tally
        draft.stop[number] = Stop.PURE if target.is_pure(tally) else None
        if number in draft.splits:
            split, first, _ = draft.splits[number]
            placed = bool(table.sheet.columns[split.column].missing)
            draft.splits[number] = (
                split._replace(placed=placed or split.known_branches == 1),
                first,
                False,
            )
    return draft.build()
