"""A tree that scikit-learn has fitted, as a model that predicts exactly as it does."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dtcore.api import prepared
from dtcore.arrays import Array, shares
from dtcore.errors import DtreeError
from dtcore.fit.edit import refit_all
from dtcore.fit.memory import MemoryDataset
from dtcore.interop.fitted import APPROXIMATE, FittedTree, unwrapped
from dtcore.interop.preprocessing import Preprocessing
from dtcore.interop.probing import Undone
from dtcore.loading import joined_table, target_cells
from dtcore.model import Model
from dtcore.options import Options
from dtcore.read.raw import Cells
from dtcore.state import ModelState
from dtcore.tree.costs import WIDEST_COST_RATIO, with_decision_rule
from dtcore.tree.node import Node
from dtcore.tree.schema import Imported
from dtcore.tree.target import MEAN, ROWS, WEIGHT, Classification
from dtcore.tree.tree import STOP_CODES, Stop, Tree

TIE_BREAK = 1e-9
"""The share by which a class's weight is raised, to win a tie that it won in scikit-learn."""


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
    dataset = _with_class_weights(dataset, own, target.to_numpy()[~held_out])
    shape, order = undone.shape()
    given = _placing_only_missing_rows(dataset, refit_all(dataset, shape).tree)
    if own.classes is None:
        nodes, differences = _with_number_values(dataset, given, own.estimator, order)
    else:
        nodes, differences = _with_class_values(dataset, given, own.estimator.tree_, order)
    imported = ModelState(replace(dataset.schema, imported=differences), Node.of(nodes), dataset)
    _check(imported, undone.table, own, steps.transform(inputs))
    return Model(imported)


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
    return prepared(table, Options().changed(options)).local_rows


def _options(tree: FittedTree, rows: int) -> dict[str, Any]:
    """The estimator's settings, by our names."""
    own = tree.estimator
    options = {"task": "regression", "max_depth": own.max_depth, "max_leaves": own.max_leaf_nodes}
    options["category_charge"] = "off"
    if tree.classes is not None:
        options["task"] = "classification"
        options["criterion"] = "gini" if own.criterion == "gini" else "entropy"
    options["min_weight_fraction_leaf"] = own.min_weight_fraction_leaf or None
    for name in ("min_samples_leaf", "min_samples_split"):
        limit = getattr(own, name)
        limit = int(np.ceil(limit * rows)) if isinstance(limit, float) else limit
        options[name] = max(limit, 2) if name.endswith("split") else limit
    return options


def _check(imported: ModelState, table: pd.DataFrame, tree: FittedTree, inputs: Any) -> None:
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
        differs |= (np.abs(imported.probabilities(rows).to_numpy() - theirs) > 1e-8).any(axis=1)
    if differs.any():
        raise DtreeError(
            f"This tree cannot be imported: the copy would predict {differs.sum():,} of the "
            f"{len(table):,} rows differently, first row {differs.argmax() + 1:,}. {APPROXIMATE}"
        )


def _with_class_weights(dataset: MemoryDataset, tree: FittedTree, y: Array) -> MemoryDataset:
    """Class weights steer the candidates as they did the fit, and enter no rate or score.

    Any that our own balancing would not give are costs, which weight the classes in the same way.
    """
    target = dataset.target
    if not isinstance(target, Classification) or tree.class_weight is None:
        return dataset
    weights = tree.class_weights(y)
    if tree.class_weight == "balanced" and dataset.row_weight is None:
        options = dataset.options.changed({"class_weight": "balanced"})
    elif weights.min() < weights.max() <= weights.min() * WIDEST_COST_RATIO:
        costs = dict(zip(target.names, weights.tolist(), strict=True))
        options = dataset.options.changed({"cost": costs})
    else:  # they are all equal, or a class counts for nothing
        return dataset
    totals = dataset.batch([[]]).stats[0, 1:]
    return dataset.with_deciding(options, with_decision_rule(target, options, totals))


def _with_class_values(
    dataset: MemoryDataset, given: Tree, fitted: Any, order: Array
) -> tuple[Tree, Imported | None]:
    """The nodes count the given rows, and predict from the fitted tree's class weights."""
    target, values = dataset.target, fitted.value[order, 0]
    weights = shares(values) * fitted.weighted_n_node_samples[order, None]
    bases = np.column_stack((fitted.n_node_samples[order], weights))
    label = values.argmax(axis=1)
    tied = target.decide(target.value(bases)) != label  # it breaks ties by the last digit
    bases[tied, 1 + label[tied]] *= 1 + TIE_BREAK

    same_rows = np.array_equal(given.stats[:, ROWS], bases[:, ROWS])
    gap = np.abs(shares(given.stats[:, 1:]) - shares(values)).max()
    other_rows = not same_rows or gap > 1e-7
    same_labels = np.array_equal(target.decide(target.value(given.stats)), label)
    if same_rows and same_labels and gap < 1e-12 and not dataset.schema.weighs_classes:
        return given, None
    imported = Imported(
        other_rows=bool(other_rows),
        weighted=dataset.row_weight is not None,
        keeps_probabilities=True,
    )
    return replace(given, fitted=bases), imported


def _with_number_values(
    dataset: MemoryDataset, given: Tree, estimator: Any, order: Array
) -> tuple[Tree, Imported | None]:
    """The nodes hold the fitted tree's rows and values, whatever rows were given beside it."""
    fitted, stats = estimator.tree_, given.stats.copy()
    stats[:, ROWS] = fitted.n_node_samples[order]
    stats[:, WEIGHT] = fitted.weighted_n_node_samples[order]
    stats[:, MEAN] = fitted.value[order, 0, 0]
    is_pure = given.is_leaf & dataset.target.is_pure(stats)
    tree = replace(
        given, stats=stats, stop=np.where(is_pure, STOP_CODES[Stop.PURE], 0).astype(np.int8)
    )

    compared = slice(MEAN if estimator.criterion == "absolute_error" else None)
    room = 1e-7 * np.abs(stats[:, compared]) + 1e-12 * np.abs(stats[0, compared])
    other_rows = bool((np.abs(given.stats - stats)[:, compared] > room).any())
    criterion = None if estimator.criterion == "squared_error" else str(estimator.criterion)
    if not (criterion or other_rows):
        return tree, None
    weighted = (fitted.weighted_n_node_samples != fitted.n_node_samples).any()
    return tree, Imported(criterion, other_rows, bool(weighted))


def _placing_only_missing_rows(dataset: MemoryDataset, tree: Tree) -> Tree:
    """A split has chosen a branch for missing values only if its column has some."""
    splits = tree.splits
    has_missing = np.isin(splits.column, list(dataset.schema.has_missing))
    placed = splits.placed & (has_missing | (splits.known_branches == 1))
    return replace(tree, splits=replace(splits, placed=placed))
