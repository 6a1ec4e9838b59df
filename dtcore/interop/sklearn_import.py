"""A tree that scikit-learn has fitted, as a model that predicts exactly as it does."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dtcore.api import dataset_of
from dtcore.errors import DtreeError
from dtcore.induction.edit import refit_all
from dtcore.memory.dataset import MemoryDataset
from dtcore.model import Model
from dtcore.read.raw import unique_names
from dtcore.read.structured import as_frame
from dtcore.training.new_rows import NewRows
from dtcore.training.schema import Imported
from dtcore.tree.node import Node
from dtcore.tree.split import Split, one_hot
from dtcore.tree.splits import Splits
from dtcore.tree.stop import CODE, Stop
from dtcore.tree.target import MEAN, ROWS, WEIGHT, Classification
from dtcore.tree.tree import Tree
from dtcore.util.arrays import Array
from dtcore.util.numeric import shares

OUR_CRITERIA = ("gini", "entropy", "log_loss", "squared_error")


def from_sklearn(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Model:
    """`X`, `y` and `sample_weight` are what the model was fitted on, or other rows to study."""
    fitted = getattr(model, "tree_", None)
    if fitted is None or fitted.n_outputs != 1:
        raise DtreeError(
            "from_sklearn needs one fitted scikit-learn decision tree with one target."
        )
    frame = _features(model, X, len(y))
    dataset = _table(model, frame, y, sample_weight)
    shape, order = _shape(model, dataset)
    given = refit_all(dataset, shape)
    root = _with_own_values(dataset, given, fitted, order)
    schema = replace(dataset.schema, imported=_differences(model, given, root))
    imported = Model(schema, root, dataset)
    _check(imported, model, frame)
    return imported


def with_class_weights(class_weight: Any, y: Array, weight: Any) -> Array | None:
    """Row weights as scikit-learn makes them. It balances by counts of rows."""
    if class_weight is None:
        return None if weight is None else np.asarray(weight, float)
    labels, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if isinstance(class_weight, dict):
        known = labels.tolist()
        strange = [label for label in class_weight if label not in known]
        if strange and any(label not in class_weight for label in known):
            raise DtreeError(f"class_weight names {strange[0]!r}, but the classes are {known}.")
        by_class = np.array([class_weight.get(label, 1.0) for label in known])
    elif class_weight == "balanced":
        by_class = len(y) / len(labels) / counts
    else:
        raise DtreeError(f"class_weight is 'balanced' or a dict, not {class_weight!r}.")
    return np.asarray(by_class[codes] * (1 if weight is None else np.asarray(weight)), float)


def _features(model: Any, X: Any, rows: int) -> pd.DataFrame:
    frame = as_frame(X.toarray() if hasattr(X, "toarray") else X)
    known = list(getattr(model, "feature_names_in_", ()))
    if known and set(known) <= set(frame.columns):
        frame = frame[known]
    elif known and any(isinstance(name, str) for name in frame.columns):
        raise DtreeError(f"X lacks the column '{min(set(known) - set(frame.columns))}'.")
    if frame.shape != (rows, model.n_features_in_):
        raise DtreeError(f"X must have {model.n_features_in_} columns, and as many rows as y.")
    return frame.set_axis(known or frame.columns, axis=1).reset_index(drop=True)


def _categories(model: Any) -> dict[int, list[Any]]:
    """The categories of each of its `categorical_features`, in the order of their codes."""
    if (mask := getattr(model, "is_categorical_", None)) is None:
        return {}
    if (encoder := getattr(model, "_categorical_encoder", None)) is None:
        raise DtreeError("This tree does not know its categories' names, so it cannot be imported.")
    lists = ([one for one in own.tolist() if not pd.isna(one)] for own in encoder.categories_)
    return dict(zip(np.flatnonzero(mask).tolist(), lists, strict=True))


def _table(model: Any, features: pd.DataFrame, y: Any, sample_weight: Any) -> MemoryDataset:
    categories, columns = _categories(model), list[Any]()
    for index, (name, cells) in enumerate(features.items()):
        if own := categories.get(index, [False, True] if cells.dtype.kind == "b" else []):
            columns.append(cells.astype("category").cat.set_categories(own, ordered=False))
        else:
            try:
                columns.append(cells.astype(float))
            except (TypeError, ValueError):
                raise DtreeError(f"The model needs numbers in '{name}', and X has text.") from None
    header = [*map(str, features.columns), str(getattr(y, "name", None) or "y"), "sample_weight"]
    *names, target, weight = unique_names(header)
    frame, y = pd.concat(columns, axis=1).set_axis(header[:-2], axis=1), np.ravel(y)
    frame[target] = y
    options = {"task": "regression", "max_depth": model.max_depth}
    options["max_leaves"] = model.max_leaf_nodes
    if hasattr(model, "classes_"):
        if not np.isin(y, model.classes_).all():
            raise DtreeError("y has a class that the model was not fitted on.")
        frame[target] = pd.Categorical(y, model.classes_)
        options["task"] = "classification"
        options["criterion"] = "gini" if model.criterion == "gini" else "entropy"
        by_class = model.class_weight
        if isinstance(by_class, dict):  # the rows given may lack a class
            by_class = {label: by_class.get(label, 1.0) for label in model.classes_.tolist()}
        sample_weight = with_class_weights(by_class, y, sample_weight)
    if sample_weight is not None:
        frame[weight], options["weight"] = np.asarray(sample_weight, float), weight
    options["min_weight_fraction_leaf"] = model.min_weight_fraction_leaf or None
    for name in ("min_samples_leaf", "min_samples_split"):
        limit = getattr(model, name)
        limit = int(np.ceil(limit * len(frame))) if isinstance(limit, float) else limit
        options[name] = max(limit, 2) if name.endswith("split") else limit
    return dataset_of(frame, target=target, features=names, **options)


def _shape(model: Any, dataset: MemoryDataset) -> tuple[Node, Array]:
    """The splits, and the fitted tree's number for each node in preorder."""
    fitted, categories = model.tree_, _categories(model)
    column, threshold, missing_left = fitted.feature, fitted.threshold, fitted.missing_go_to_left
    left, right = fitted.children_left, fitted.children_right
    splits: list[Split | None] = []
    visits, stack = [], [(0, 0)]
    while stack:
        visits.append(stack.pop())
        node, depth = visits[-1]
        if left[node] < 0:
            splits.append(None)
            continue
        children, missing = [left[node], right[node]], one_hot(int(not missing_left[node]), 2)
        split = Split(int(column[node]), missing=missing, placed=True)
        if split.column in categories:
            goes_left = _goes_left(fitted, node, len(categories[split.column]))
            groups = [tuple(np.flatnonzero(side).tolist()) for side in (goes_left, ~goes_left)]
            if not groups[0]:  # A branch for the missing rows alone comes last.
                children, missing = children[::-1], missing[::-1]
            split = split._replace(groups=tuple(filter(None, groups)), missing=missing)
        elif dataset.fields[split.column].categories:  # False and True
            split = split._replace(groups=((0,), (1,)) if threshold[node] < 1 else ((0, 1),))
        elif np.isfinite(threshold[node]):
            split = split._replace(cuts=(_cut(threshold[node]),))
        splits.append(split)
        stack += [(child, depth + 1) for child in reversed(children)]
    order, depths = np.array(visits).T
    unset = np.zeros(len(order), np.int8), np.zeros(len(order), bool)
    return Node.of(Tree(depths, np.ones((len(order), 1)), None, Splits.of(splits), *unset)), order


def _goes_left(fitted: Any, node: int, categories: int) -> Array:
    """Each category's side, which is asked of a copy of the tree that has only this split."""
    make, arguments, state = fitted.__reduce__()
    nodes = state["nodes"][[node] * 3]
    nodes["left_child"], nodes["right_child"] = (1, -1, -1), (2, -1, -1)
    stump = make(*arguments)
    stump.__setstate__(state | {"node_count": 3, "nodes": nodes, "values": state["values"][:3]})
    rows = np.repeat(np.arange(categories, dtype=np.float32)[:, None], fitted.n_features, axis=1)
    return np.asarray(stump.apply(rows) == 1)


def _cut(threshold: float) -> float:
    """scikit-learn rounds a value to 32 bits and then compares. This is the largest that passes."""
    below = np.float32(threshold)
    below = below if float(below) <= threshold else np.nextafter(below, np.float32(-np.inf))
    edge = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
    return edge if np.float32(edge) == below else float(np.nextafter(edge, -np.inf))


def _differences(model: Any, given: Node, fitted: Node) -> Imported | None:
    """Whether the fitted tree's figures are those that the rows given would make."""
    ours, theirs = given.tree.stats, fitted.tree.stats
    compared = slice(MEAN if model.criterion == "absolute_error" else None)
    room = 1e-7 * np.abs(theirs[:, compared]) + 1e-12 * np.abs(theirs[0, compared])
    other_rows = bool((np.abs(ours - theirs)[:, compared] > room).any())
    criterion = None if model.criterion in OUR_CRITERIA else str(model.criterion)
    weighted = (model.tree_.weighted_n_node_samples != model.tree_.n_node_samples).any()
    return Imported(criterion, other_rows, bool(weighted)) if criterion or other_rows else None


def _check(imported: Model, model: Any, frame: pd.DataFrame) -> None:
    """Refuse a tree that works in some way that is not known here."""
    X = frame if hasattr(model, "feature_names_in_") else frame.to_numpy()
    table = imported.data.table
    rows = NewRows(table.values, table.rows, ())
    try:
        differs = imported.predict(rows) != model.predict(X)
    except ValueError as error:
        raise DtreeError(f"The model cannot predict these rows: {error}") from None
    if imported.classes:
        rates = imported.predict_proba(rows).to_numpy()
        differs |= (np.abs(rates - model.predict_proba(X)) > 1e-8).any(axis=1)
    if differs.any():
        raise DtreeError(
            f"This tree cannot be imported: the copy would predict {differs.sum():,} of the "
            f"{table.rows:,} rows differently, first row {differs.argmax() + 1:,}."
        )


def _with_own_values(dataset: MemoryDataset, root: Node, fitted: Any, order: Array) -> Node:
    """Leaves predict what the fitted tree's do, whatever rows were given beside it."""
    tree, target = root.tree, dataset.target
    values, weights = fitted.value[order, 0], fitted.weighted_n_node_samples[order]
    stats = tree.stats.copy()
    stats[:, ROWS] = fitted.n_node_samples[order]
    if isinstance(target, Classification):
        own, label = shares(values) * weights[:, None], values.argmax(axis=1)
        stats[:, 1:] = np.where(
            np.isclose(own, stats[:, 1:], rtol=1e-12, atol=0), stats[:, 1:], own
        )
        differs = target.decide(target.value(stats)) != label
        stats[differs, 1 + label[differs]] *= 1 + 1e-9  # it breaks ties by the last digit
    else:
        stats[:, WEIGHT], stats[:, MEAN] = weights, values[:, 0]
    stop = np.where(tree.is_leaf & target.is_pure(stats), CODE[Stop.PURE], 0).astype(np.int8)
    has_missing = np.isin(tree.splits.column, list(dataset.schema.has_missing))
    splits = replace(tree.splits, placed=has_missing | (tree.splits.known_branches == 1))
    return Node.of(replace(tree, stats=stats, stop=stop, splits=splits))
