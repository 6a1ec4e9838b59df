"""Importing a tree that scikit-learn has fitted, as a model that predicts exactly as it does.

The import finds the tree (`fitted.py`), traces which column each of its features comes from
(`preprocessing.py`), and restates its splits in those columns and their units (`probing.py`, which
explains the method). This file puts the results together as a data set and a tree. Last, both trees
predict the rows, and the import is refused if they disagree on any.

The *fitted* rows are those that scikit-learn grew the tree on. The *given* rows are those that the
user hands over with it. Usually they are the same, but they need not be.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore.api import prepare_and_warn
from dtcore.arrays import Array, shares
from dtcore.errors import DtreeError
from dtcore.fit import MemoryDataset, refit_all
from dtcore.interop.fitted import APPROXIMATE_HINT, FittedTree, unwrap
from dtcore.interop.preprocessing import Preprocessing
from dtcore.interop.probing import ProbedColumn, probe
from dtcore.loading import joined_table, target_cells
from dtcore.model import Model
from dtcore.options import Options
from dtcore.read import Cells
from dtcore.state import ModelState
from dtcore.table import Table
from dtcore.tree import (
    MEAN,
    ROWS,
    STOP_CODES,
    WEIGHT,
    WIDEST_COST_RATIO,
    Imported,
    Node,
    Split,
    Splits,
    Stop,
    Tree,
    with_decision_rule,
)

_TIE_BREAK = 1e-9
"""The share by which a class's weight is raised, to win a tie that it won in scikit-learn."""
_OTHER_ROWS_GAP = 1e-7
"""If the given and the fitted rows' figures differ by more than this, the rows differ too."""
_ROUNDING_GAP = 1e-12
"""Figures that differ by less than this differ only by rounding."""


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
    steps, final = unwrap(fitted)
    fitted_tree = FittedTree.of(final, tree)
    preprocessing = Preprocessing(steps, fitted_tree, X)

    rows = _training_rows(preprocessing, X, y, sample_weight)
    if holdout is not None:
        rows = _with_test_rows(rows, preprocessing, holdout)
    elif fitted_tree.forest is not None:
        rows = _with_undrawn_rows_held_out(rows, sample_weight)

    table = preprocessing.table_of(rows.inputs)
    probed = probe(preprocessing, table)
    dataset = _make_dataset(preprocessing, table, probed, rows)
    state = _copy_tree(preprocessing, probed, dataset)
    _check_predictions(state, table, fitted_tree, preprocessing.features_of(rows.inputs))
    return Model(state)


# The given rows


@dataclass(frozen=True)
class _GivenRows:
    """The training rows and any test rows. Each member has an element for each row."""

    inputs: pd.DataFrame
    target: Cells
    weight: Array | None
    is_held_out: Array
    index: "pd.Index[Any]"
    """The labels that the rows had in the user's frames."""


def _training_rows(preprocessing: Preprocessing, X: Any, y: Any, sample_weight: Any) -> _GivenRows:
    inputs = preprocessing.inputs
    target = target_cells(y, inputs)
    if sample_weight is not None:
        if np.shape(sample_weight) != target.shape:
            raise DtreeError(
                f"sample_weight must have one value for each of the {len(target):,} rows."
            )
        sample_weight = np.asarray(sample_weight, float)
    return _GivenRows(
        inputs=inputs,
        target=target,
        weight=preprocessing.tree.weight_of_each_row(target.to_numpy(), sample_weight),
        is_held_out=np.zeros(len(inputs), bool),
        index=_index_of(X, len(inputs)),
    )


def _with_test_rows(rows: _GivenRows, preprocessing: Preprocessing, holdout: Any) -> _GivenRows:
    """Append the user's test rows as the holdout."""
    if not isinstance(holdout, (tuple, list)) or len(holdout) != 2:
        raise DtreeError("holdout is the test rows and their target: (X_test, y_test).")
    X_test, y_test = holdout
    inputs = preprocessing.inputs_of(X_test).set_axis(rows.inputs.columns, axis=1)
    target = target_cells(y_test, inputs).rename(str(rows.target.name))
    count = len(inputs)
    return _GivenRows(
        inputs=pd.concat([rows.inputs, inputs], ignore_index=True),
        target=pd.concat([rows.target, target], ignore_index=True),
        weight=None if rows.weight is None else np.append(rows.weight, np.ones(count)),
        is_held_out=np.append(rows.is_held_out, np.ones(count, bool)),
        index=rows.index.append(_index_of(X_test, count)),
    )


def _with_undrawn_rows_held_out(rows: _GivenRows, sample_weight: Any) -> _GivenRows:
    """Make a holdout of the rows that a forest did not draw for this tree."""
    if rows.weight is None:
        return rows
    is_undrawn = rows.weight == 0
    if sample_weight is not None:  # a row that the user gave no weight is not for testing either
        is_undrawn &= np.asarray(sample_weight) > 0
    return replace(rows, weight=np.where(is_undrawn, 1.0, rows.weight), is_held_out=is_undrawn)


def _index_of(X: Any, row_count: int) -> "pd.Index[Any]":
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(row_count)


# The data set


def _make_dataset(
    preprocessing: Preprocessing,
    frame: pd.DataFrame,
    probed: Mapping[int, ProbedColumn],
    rows: _GivenRows,
) -> MemoryDataset:
    """Prepare the given rows, with options that mean what the estimator's settings did."""
    fitted = preprocessing.tree
    is_training = ~rows.is_held_out
    role_columns = _role_columns(rows, fitted)
    table = _make_table(preprocessing, frame, probed, list(role_columns.values()))

    options = _estimator_options(fitted, int(is_training.sum()))
    options["features"] = [table.names[column] for column in sorted(probed)]
    # The table may have renamed these columns, if their names were taken.
    options.update(zip(role_columns, table.names[-len(role_columns) :], strict=True))
    if "holdout_where" in options:
        options["holdout_where"] += " = 1"

    dataset = prepare_and_warn(table, Options().changed(options)).local_rows
    dataset = replace(dataset, table=replace(dataset.table, index=rows.index))
    return _with_class_weights(dataset, fitted, rows.target.to_numpy()[is_training])


def _role_columns(rows: _GivenRows, fitted: FittedTree) -> dict[str, Cells]:
    """The target, and any columns for weight and holdout, keyed by the options that name them."""
    target = rows.target
    if fitted.classes is not None:
        if not np.isin(target.to_numpy(), fitted.classes).all():
            raise DtreeError("y has a class that the model was not fitted on.")
        target = pd.Series(pd.Categorical(target.to_numpy(), fitted.classes), name=target.name)
    columns = {"target": target}
    if rows.weight is not None:
        columns["weight"] = pd.Series(rows.weight, name="sample_weight")
    if rows.is_held_out.any():
        columns["holdout_where"] = pd.Series(rows.is_held_out.astype(int), name="holdout")
    return columns


def _make_table(
    preprocessing: Preprocessing,
    frame: pd.DataFrame,
    probed: Mapping[int, ProbedColumn],
    role_columns: list[Cells],
) -> Table:
    """A `Table` that reads each probed column just as the pipeline does."""
    cells = [column_cells for _, column_cells in frame.items()]
    for column, probed_column in probed.items():
        cells[column] = probed_column.typed_cells()
    typed_frame = pd.concat(cells, axis=1).set_axis(frame.columns, axis=1)
    table = joined_table(typed_frame, role_columns, Options())

    columns = list(table.columns)
    for column, probed_column in probed.items():
        columns[column] = probed_column.annotate(columns[column])
    notes = preprocessing.notes
    origin = table.origin
    if notes:  # some columns are made by steps, and new rows will need them too
        origin = replace(origin, derive=preprocessing.derive)
    return replace(table, origin=origin, columns=tuple(columns), notes=(*notes, *table.notes))


def _estimator_options(fitted: FittedTree, row_count: int) -> dict[str, Any]:
    """The estimator's settings, as dtcore's options."""
    estimator = fitted.estimator

    def in_rows(limit: float) -> float:
        """scikit-learn takes a float for a share of the rows."""
        return int(np.ceil(limit * row_count)) if isinstance(limit, float) else limit

    options = {
        "task": "regression" if fitted.classes is None else "classification",
        "max_depth": estimator.max_depth,
        "max_leaves": estimator.max_leaf_nodes,
        "category_charge": "off",  # scikit-learn charges nothing for many categories
        "min_weight_fraction_leaf": estimator.min_weight_fraction_leaf or None,
        "min_samples_leaf": in_rows(estimator.min_samples_leaf),
        "min_samples_split": max(in_rows(estimator.min_samples_split), 2),
    }
    if fitted.classes is not None:
        options["criterion"] = "gini" if estimator.criterion == "gini" else "entropy"
    return options


def _with_class_weights(dataset: MemoryDataset, fitted: FittedTree, y: Array) -> MemoryDataset:
    """Give the data set the fit's class weights, which affect splits but no rate or score.

    If our own `class_weight="balanced"` would not give those weights, they are set as costs.
    """
    if fitted.classes is None or fitted.class_weight is None:
        return dataset
    weights = fitted.weight_of_each_class(y)
    if fitted.class_weight == "balanced" and dataset.row_weight is None:
        options = dataset.options.changed({"class_weight": "balanced"})
    elif weights.min() < weights.max() <= weights.min() * WIDEST_COST_RATIO:
        costs = dict(zip(dataset.target.names, weights.tolist(), strict=True))
        options = dataset.options.changed({"cost": costs})
    else:  # they are all equal, or a class counts for nothing
        return dataset
    root_stats = dataset.batch([[]]).stats[0]  # the empty route leads to the root
    class_totals = root_stats[1:]
    target = with_decision_rule(dataset.target, options, class_totals)
    return dataset.with_decision_rule(options, target)


# The tree


def _copy_tree(
    preprocessing: Preprocessing, probed: Mapping[int, ProbedColumn], dataset: MemoryDataset
) -> ModelState:
    """Copy the splits, count the given rows at each node, and take over the fitted predictions."""
    fitted = preprocessing.tree
    skeleton, fitted_nodes = _copy_splits(preprocessing, probed)
    tree = refit_all(dataset, Node.of(skeleton)).tree
    tree = _without_needless_or_missing(tree, dataset)
    if fitted.classes is None:
        tree, imported = _with_fitted_regression(tree, dataset, fitted, fitted_nodes)
    else:
        tree, imported = _with_fitted_classes(tree, dataset, fitted, fitted_nodes)
    return ModelState(replace(dataset.schema, imported=imported), Node.of(tree), dataset)


class _Arrival(NamedTuple):
    """A node of the fitted tree, with the categories and missing values that can reach it."""

    node: int
    depth: int
    categories: dict[int, tuple[int, ...]]
    """The codes that can arrive, for each column of categories that was split on above."""
    complete_columns: frozenset[int]
    """The columns whose missing values cannot arrive."""

    def child(self, node: int, split: Split, branch: int) -> "_Arrival":
        """The arrival at the node that one branch of this node's split leads to."""
        categories = self.categories
        if split.groups:
            group = split.groups[branch] if branch < split.known_branches else ()
            categories = categories | {split.column: group}
        complete_columns = self.complete_columns
        if not split.missing[branch]:
            complete_columns = complete_columns | {split.column}
        return _Arrival(node, self.depth + 1, categories, complete_columns)


def _copy_splits(
    preprocessing: Preprocessing, probed: Mapping[int, ProbedColumn]
) -> tuple[Tree, Array]:
    """A tree with the probed splits and no statistics, and each node's index in the fitted tree.

    The indexes differ from ours, since a split's first branch need not be the left child.
    """
    left_children = preprocessing.tree.arrays.children_left.tolist()
    right_children = preprocessing.tree.arrays.children_right.tolist()
    node_columns = preprocessing.node_columns.tolist()
    fitted_nodes: list[int] = []
    depths: list[int] = []
    splits: list[Split | None] = []
    stack = [_Arrival(node=0, depth=0, categories={}, complete_columns=frozenset())]
    while stack:
        arrival = stack.pop()
        node = arrival.node
        fitted_nodes.append(node)
        depths.append(arrival.depth)
        if left_children[node] < 0:
            splits.append(None)
            continue
        column = node_columns[node]
        split, first_is_left = probed[column].split_at(node, arrival.categories.get(column, ()))
        # A condition says "or missing" only where a missing value can arrive.
        is_placed = column not in arrival.complete_columns or split.known_branches == 1
        splits.append(split._replace(placed=is_placed))
        first, second = left_children[node], right_children[node]
        if not first_is_left:
            first, second = second, first
        stack.append(arrival.child(second, split, branch=1))
        stack.append(arrival.child(first, split, branch=0))

    count = len(splits)
    skeleton = Tree(
        depth=np.array(depths),
        stats=np.ones((count, 1)),
        holdout_stats=None,
        splits=Splits.of(splits),
        stop=np.zeros(count, np.int8),
        by_hand=np.zeros(count, bool),
    )
    return skeleton, np.array(fitted_nodes)


def _without_needless_or_missing(tree: Tree, dataset: MemoryDataset) -> Tree:
    """Let a condition say "or missing" only if its column has missing values in the given rows."""
    splits = tree.splits
    has_missing = np.isin(splits.column, list(dataset.schema.has_missing))
    only_asks_if_missing = splits.known_branches == 1
    placed = splits.placed & (has_missing | only_asks_if_missing)
    return replace(tree, splits=replace(splits, placed=placed))


def _with_fitted_classes(
    tree: Tree, dataset: MemoryDataset, fitted: FittedTree, fitted_nodes: Array
) -> tuple[Tree, Imported | None]:
    """Make a classification tree predict from the class totals in the fitted tree's nodes.

    Its nodes still count the given rows. If those give the same predictions anyway, it stays an
    ordinary tree, and the `Imported` that would say how it differs is None.
    """
    target = dataset.target

    def decide(stats: Array) -> Array:
        return target.decide(target.value(stats))

    values = fitted.arrays.value[fitted_nodes, 0]
    fitted_shares = shares(values)
    fitted_labels = values.argmax(axis=1)
    class_totals = fitted_shares * fitted.arrays.weighted_n_node_samples[fitted_nodes, None]
    fitted_stats = np.column_stack((fitted.arrays.n_node_samples[fitted_nodes], class_totals))
    # What is a tie to us may be decided by the last digit in scikit-learn, so tip it the same way.
    is_tied = decide(fitted_stats) != fitted_labels
    fitted_stats[is_tied, 1 + fitted_labels[is_tied]] *= 1 + _TIE_BREAK

    same_counts = np.array_equal(tree.stats[:, ROWS], fitted_stats[:, ROWS])
    same_labels = np.array_equal(decide(tree.stats), fitted_labels)
    gap = np.abs(shares(tree.stats[:, 1:]) - fitted_shares).max()
    if same_counts and same_labels and gap < _ROUNDING_GAP and not dataset.schema.weighs_classes:
        return tree, None
    imported = Imported(
        other_rows=bool(not same_counts or gap > _OTHER_ROWS_GAP),
        weighted=dataset.row_weight is not None,
        keeps_probabilities=True,
    )
    return replace(tree, fitted=fitted_stats), imported


def _with_fitted_regression(
    tree: Tree, dataset: MemoryDataset, fitted: FittedTree, fitted_nodes: Array
) -> tuple[Tree, Imported | None]:
    """Give a regression's nodes the fitted tree's sizes and values, whatever rows were given.

    The `Imported` is None if the given rows would have led to the same figures.
    """
    arrays = fitted.arrays
    stats = tree.stats.copy()
    stats[:, ROWS] = arrays.n_node_samples[fitted_nodes]
    stats[:, WEIGHT] = arrays.weighted_n_node_samples[fitted_nodes]
    stats[:, MEAN] = arrays.value[fitted_nodes, 0, 0]

    tolerance = _OTHER_ROWS_GAP * np.abs(stats) + _ROUNDING_GAP * np.abs(stats[0])
    differs = np.abs(tree.stats - stats) > tolerance
    if fitted.has_medians:  # medians cannot be compared with the given rows' means
        differs = differs[:, [ROWS, WEIGHT]]
    other_rows = bool(differs.any())

    is_pure = tree.is_leaf & dataset.target.is_pure(stats)
    stop = np.where(is_pure, STOP_CODES[Stop.PURE], STOP_CODES[None]).astype(np.int8)
    tree = replace(tree, stats=stats, stop=stop)
    criterion = str(fitted.estimator.criterion)
    if criterion == "squared_error" and not other_rows:
        return tree, None
    return tree, Imported(
        criterion=None if criterion == "squared_error" else criterion,
        other_rows=other_rows,
        weighted=bool((arrays.weighted_n_node_samples != arrays.n_node_samples).any()),
    )


def _check_predictions(
    copy: ModelState, table: pd.DataFrame, fitted: FittedTree, features: Any
) -> None:
    """Refuse the import if the copy predicts any row differently from the fitted tree.

    The `table` and the `features` are the same rows, as the copy and the fitted tree take them.
    """
    _, raw = copy.reader.read(table, Options())
    rows = copy.reader.conform(raw, Options())
    try:
        expected = fitted.predict_values(features)
    except ValueError as error:
        raise DtreeError(f"The model cannot predict these rows: {error}") from None
    if fitted.classes is None:
        differs = copy.predict(rows) != expected[:, 0]
    else:
        differs = copy.predict(rows) != fitted.classes[expected.argmax(axis=1)]
        gaps = np.abs(copy.probabilities(rows).to_numpy() - expected)
        differs |= (gaps > 1e-8).any(axis=1)
    if differs.any():
        raise DtreeError(
            f"This tree cannot be imported: the copy would predict {differs.sum():,} of the "
            f"{len(table):,} rows differently, first row {differs.argmax() + 1:,}. "
            + APPROXIMATE_HINT
        )
