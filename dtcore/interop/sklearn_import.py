"""A tree that scikit-learn has fitted, as a model that predicts exactly as it does."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dtcore.api import prepared
from dtcore.columns.features import joined_table, target_cells
from dtcore.errors import DtreeError
from dtcore.induction.edit import refit_all
from dtcore.interop.fitted import APPROXIMATE, FittedTree, unwrapped
from dtcore.interop.preprocessing import Preprocessing
from dtcore.interop.undoing import Undone
from dtcore.memory.dataset import MemoryDataset
from dtcore.model import Model
from dtcore.options import Options
from dtcore.read.raw import Cells
from dtcore.training.schema import Imported
from dtcore.tree.node import Node
from dtcore.tree.stop import CODE, Stop
from dtcore.tree.target import MEAN, ROWS, WEIGHT, Classification
from dtcore.util.arrays import Array
from dtcore.util.numeric import shares

OUR_CRITERIA = ("gini", "entropy", "log_loss", "squared_error")


def from_sklearn(
    fitted: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    tree: int | None = None,
    holdout: tuple[Any, Any] | None = None,
) -> Model:
    """Open a fitted tree, also at the end of a pipeline or a search, or a forest's `tree`.

    `X`, `y` and `sample_weight` are what it was fitted on, or other rows to study. `holdout` is
    `(X_test, y_test)`.
    """
    before, final = unwrapped(fitted)
    own = FittedTree.of(final, tree)
    steps = Preprocessing(before, own, X)
    inputs, target = steps.inputs, target_cells(y, steps.inputs)
    if sample_weight is not None and np.shape(sample_weight) != target.shape:
        raise DtreeError(f"sample_weight must have one value for each of the {len(target):,} rows.")
    weight = own.row_weights(target.to_numpy(), sample_weight)
    held_out, index = np.zeros(len(inputs), bool), _index_of(X, len(inputs))
    if holdout is not None:
        if not isinstance(holdout, (tuple, list)) or len(holdout) != 2:
            raise DtreeError("holdout is the test rows and their target: (X_test, y_test).")
        tests = steps.inputs_of(holdout[0]).set_axis(inputs.columns, axis=1)
        inputs = pd.concat([inputs, tests], ignore_index=True)
        index = index.append(_index_of(holdout[0], len(tests)))
        more = target_cells(holdout[1], tests).rename(str(target.name))
        target = pd.concat([target, more], ignore_index=True)
        held_out = np.arange(len(inputs)) >= len(held_out)
        weight = None if weight is None else np.append(weight, np.ones(len(tests)))
    elif own.forest is not None and weight is not None:  # the rows that were not drawn
        held_out = (weight == 0) & (True if sample_weight is None else np.array(sample_weight) > 0)
        weight = np.where(held_out, 1.0, weight)

    undone = Undone(steps, steps.table_of(inputs))
    dataset = _dataset(own, steps, undone, target, weight, held_out)
    dataset = replace(dataset, table=replace(dataset.table, index=index))
    shape, order = undone.shape()
    given = refit_all(dataset, shape)
    root = _with_own_values(dataset, given, own.estimator.tree_, order)
    schema = replace(dataset.schema, imported=_differences(own.estimator, given, root), charged=())
    imported = Model(schema, root, dataset)
    _check(imported, undone.table, own, steps.transform(inputs))
    return imported


def _index_of(X: Any, rows: int) -> "pd.Index[Any]":
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(rows)


def _dataset(
    tree: FittedTree,
    steps: Preprocessing,
    undone: Undone,
    target: Cells,
    weight: Array | None,
    held_out: Array,
) -> MemoryDataset:
    options = _options(tree, int(np.count_nonzero(~held_out)))
    if (classes := tree.classes) is not None:
        if not np.isin(target.to_numpy(), classes).all():
            raise DtreeError("y has a class that the model was not fitted on.")
        target = pd.Series(pd.Categorical(target.to_numpy(), classes), name=target.name)
    added = {"target": target}
    if weight is not None:
        added["weight"] = pd.Series(weight, name="sample_weight")
    if held_out.any():
        added["holdout_where"] = pd.Series(held_out.astype(int), name="holdout")
    table = joined_table(undone.frame(), [*added.values()], Options())
    options |= dict(zip(added, table.names[-len(added) :], strict=True))
    if held_out.any():
        options["holdout_where"] += " = 1"
    options["features"] = [table.names[at] for at in undone.features]
    columns = tuple(undone.described(at, column) for at, column in enumerate(table.columns))
    origin = replace(table.origin, derive=steps.derive if steps.notes else None)
    table = replace(table, origin=origin, columns=columns, notes=(*steps.notes, *table.notes))
    return prepared(table, Options().changed(options)).at_hand


def _options(tree: FittedTree, rows: int) -> dict[str, Any]:
    """The estimator's settings, by our names."""
    own = tree.estimator
    options = {"task": "regression", "max_depth": own.max_depth, "max_leaves": own.max_leaf_nodes}
    if tree.classes is not None:
        options["task"] = "classification"
        options["criterion"] = "gini" if own.criterion == "gini" else "entropy"
    options["min_weight_fraction_leaf"] = own.min_weight_fraction_leaf or None
    for name in ("min_samples_leaf", "min_samples_split"):
        limit = getattr(own, name)
        limit = int(np.ceil(limit * rows)) if isinstance(limit, float) else limit
        options[name] = max(limit, 2) if name.endswith("split") else limit
    return options


def _differences(model: Any, given: Node, fitted: Node) -> Imported | None:
    """Whether the fitted tree's figures are those that the rows given would make."""
    ours, theirs = given.tree.stats, fitted.tree.stats
    compared = slice(MEAN if model.criterion == "absolute_error" else None)
    room = 1e-7 * np.abs(theirs[:, compared]) + 1e-12 * np.abs(theirs[0, compared])
    other_rows = bool((np.abs(ours - theirs)[:, compared] > room).any())
    criterion = None if model.criterion in OUR_CRITERIA else str(model.criterion)
    weighted = (model.tree_.weighted_n_node_samples != model.tree_.n_node_samples).any()
    return Imported(criterion, other_rows, bool(weighted)) if criterion or other_rows else None


def _check(imported: Model, table: pd.DataFrame, tree: FittedTree, inputs: Any) -> None:
    """Refuse a tree that works in some way that is not known here."""
    rows = imported.reader.conform(imported.reader.read(table, Options())[1], Options())
    try:
        theirs = tree.values(inputs)
    except ValueError as error:
        raise DtreeError(f"The model cannot predict these rows: {error}") from None
    if (classes := tree.classes) is None:
        differs = imported.predict(rows) != theirs[:, 0]
    else:
        differs = imported.predict(rows) != classes[theirs.argmax(axis=1)]
        differs |= (np.abs(imported.predict_proba(rows).to_numpy() - theirs) > 1e-8).any(axis=1)
    if differs.any():
        raise DtreeError(
            f"This tree cannot be imported: the copy would predict {differs.sum():,} of the "
            f"{len(table):,} rows differently, first row {differs.argmax() + 1:,}. {APPROXIMATE}"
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
    splits = replace(
        tree.splits, placed=tree.splits.placed & (has_missing | (tree.splits.known_branches == 1))
    )
    return Node.of(replace(tree, stats=stats, stop=stop, splits=splits))
