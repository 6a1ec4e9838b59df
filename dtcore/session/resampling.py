"""The tree grown again on another sample of its rows, to show how much of it is chance."""

from dataclasses import replace

import numpy as np

from dtcore.arrays import Array
from dtcore.fit import MemoryDataset, grow_below, plant
from dtcore.state import ModelState
from dtcore.table import Selection, sorted_by_value


def grown_on_resample(model: ModelState, sample: int) -> ModelState:
    """The algorithm's own tree on a bootstrap sample of the training rows, for a preview.

    `sample` numbers the samples, which the model's seed fixes. The tree is comparable in size to
    the model's: a single split if that has at most one, grown in full if that is, and else with no
    more leaves. Hand-made splits are not kept, and the holdout stays as it is.
    """
    dataset = model.data.require_all_rows("Another sample")
    resample = _with_training_rows(dataset, bootstrap_rows(dataset, sample))
    if model.root.children and model.root.tree.is_grown_out:
        return _grown(resample)
    if model.depth > 1:
        # The user's own limit may be lower than the leaves of a tree that was made by hand.
        limit = resample.algorithm.limits.max_leaves or model.leaves
        grown = _grown(resample.with_max_leaves(min(model.leaves, limit)))
        if grown.root.children:  # else the best split alone may have too many branches
            return grown
    limits = replace(resample.algorithm.limits, max_depth=1)
    return _grown(resample.with_algorithm(limits=limits))


def bootstrap_rows(dataset: MemoryDataset, sample: int) -> Array:
    """As many rows as training has, drawn from it with replacement, in rising order."""
    random = np.random.default_rng([dataset.options.seed, sample])
    # Drawing from the rows in the order of their values makes the table's own order irrelevant.
    in_order = sorted_by_value(dataset.table, dataset.train)
    return np.sort(random.choice(in_order, size=len(in_order)))


def _with_training_rows(dataset: MemoryDataset, drawn: Array) -> MemoryDataset:
    """The data set of a table that has each drawn row as often as it was drawn, and the holdout."""
    rows = np.concatenate((drawn, dataset.holdout))
    table = dataset.table
    # A deferred column is never split on, and finishing it would bring the old rows back.
    columns = [
        replace(column, values=column.values[rows], deferred=None) for column in table.columns
    ]
    source_rows = table.source_rows(rows)
    kept = np.flatnonzero(np.bincount(source_rows))  # np.unique would hold up the other threads
    selection = Selection(whole=table.whole, kept=kept, rows=source_rows, frequency=table.frequency)
    resample = replace(
        dataset,
        table=replace(table, columns=tuple(columns), selection=selection),
        y=dataset.y[rows],
        row_weight=dataset.weights_of(rows),
    )
    train, holdout = np.split(np.arange(len(rows)), [len(drawn)])
    # The positive class and the classes' weights stay, so that the two trees can be compared.
    return resample.trained_on(train, holdout).with_decision_rule(dataset.options, dataset.target)


def _grown(dataset: MemoryDataset) -> ModelState:
    return ModelState(dataset.schema, grow_below(dataset, plant(dataset), ()), dataset)
