"""All that a model holds: the value that the explorer, the commands and `Model` work on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtcore import tree_file
from dtcore.analysis.evaluation import Comparison, compare
from dtcore.analysis.scores import Score, tree_scores
from dtcore.analysis.segments import Medians, SegmentTable, leaf_medians
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.files import check_destination, expanded, writing
from dtcore.fit import edit
from dtcore.fit.memory import MemoryDataset, TableDataset
from dtcore.fit.plan import PruningPlan
from dtcore.fit.pruning import check_pruning, plan_pruning
from dtcore.loading import NewReader
from dtcore.options import OF_CLASSES, Options
from dtcore.read.source import Source, path_of
from dtcore.table.labels import Meanings
from dtcore.table.new_rows import NewRows
from dtcore.tree.costs import with_new_decision_rule, with_positive_pinned
from dtcore.tree.leaves import paths_in_new_tree, with_leaves_renamed
from dtcore.tree.node import Node
from dtcore.tree.predict import leaf_numbers, leaf_values, predictions
from dtcore.tree.schema import Schema
from dtcore.tree.target import Label


@dataclass(frozen=True, eq=False)
class ModelState:
    """A tree, its schema and, where there is one, its data. It never changes."""

    schema: Schema
    root: Node
    dataset: TableDataset | None = None
    """The training data, or None for a tree that was loaded without it."""
    pruning: PruningPlan | None = None
    """How this very tree came from a larger one, if it did."""
    saved_medians: Medians | None = None
    """What a regression tree's file says of its leaves, for use without the data."""

    @classmethod
    def opened(cls, path: str | Path) -> "ModelState":
        schema, root, medians = tree_file.read(path)
        return cls(schema, root, saved_medians=medians)

    @classmethod
    def on(cls, dataset: TableDataset, root: Node) -> "ModelState":
        return cls(dataset.schema, root, dataset)

    @property
    def nodes(self) -> int:
        return self.root.size

    @property
    def leaves(self) -> int:
        return self.root.leaves

    @property
    def depth(self) -> int:
        return self.root.height

    @property
    def classes(self) -> tuple[Label, ...] | None:
        return self.schema.target.labels or None

    @property
    def data(self) -> TableDataset:
        if self.dataset is None:
            raise DtreeError(
                "That needs the tree's data. Start with: dtree-tui TREE.json --data FILE"
            )
        return self.dataset

    @property
    def columns_used(self) -> list[int]:
        return self.root.tree.columns_used

    @property
    def has_holdout(self) -> bool:
        return self.root.holdout_stats is not None

    def with_holdout_seen(self, seen: bool) -> "ModelState":
        if seen == self.schema.holdout_seen:
            return self
        return replace(self, schema=replace(self.schema, holdout_seen=seen))

    def with_root(self, root: Node) -> "ModelState":
        return ModelState(self.schema, root, self.dataset)

    def with_own_figures(self) -> "ModelState":
        """An imported tree with every figure from the rows at hand, as a change to it needs."""
        if self.schema.imported is None:
            return self
        dataset = self.data
        schema = replace(dataset.schema, segment_names=self.schema.segment_names)
        return ModelState(schema, edit.refit_all(dataset, self.root), self.dataset)

    def pruned(self, plan: PruningPlan, step: int) -> "ModelState":
        seen = self.schema.holdout_seen or plan.uses_holdout
        schema = replace(self.schema, holdout_seen=seen, imported=None)
        model = ModelState(
            schema, plan.tree(step), self.dataset, plan if step == plan.chosen else None
        )
        return model.with_names_of(self)

    def with_names_of(self, other: "ModelState") -> "ModelState":
        """With the other's names, on the nodes that both trees have."""
        if not (names := other.schema.segment_names):
            return self
        moved = paths_in_new_tree(
            names, (other.root, other.schema.fields), (self.root, self.schema.fields)
        )
        kept = {new: names[old] for old, new in moved.items()}
        return replace(self, schema=replace(self.schema, segment_names=kept))

    def relabel(self, name: Mapping[int, str] | None = None, **deciding: Any) -> "ModelState":
        """The same splits, with names for leaves by their numbers, or with another `positive`,
        `cost` or `cutoff`. Either of the first two takes an earlier cut-off away. No row is read.
        """
        model = self
        if name:
            names = with_leaves_renamed(self.schema.segment_names, self.root, name)
            model = replace(self, schema=replace(self.schema, segment_names=names))
        return model._deciding(deciding) if deciding else model

    def _deciding(self, changes: dict[str, Any]) -> "ModelState":
        options = self.schema.options.changed(changes)
        if other := [name for name in changes if name not in OF_CLASSES]:
            raise DtreeError(f"Relabelling takes name, positive, cost and cutoff, not {other[0]}.")
        if "cutoff" not in changes and options != self.schema.options:
            options = replace(options, cutoff=None)
        imported, root = self.schema.imported, self.root
        old = self.schema.options
        decides_anew = (options.cost, options.cutoff) != (old.cost, old.cutoff)
        if decides_anew and self.schema.keeps_probabilities:  # those go by the real rates
            imported, root = None, Node.of(replace(root.tree, fitted=None))
        target, root = with_new_decision_rule(self.schema.target, root, options)
        options = with_positive_pinned(options, target)
        dataset = self.dataset and self.dataset.with_deciding(options, target)
        schema = replace(self.schema, options=options, target=target, imported=imported)
        pruning = self.pruning if root is self.root else None  # its steps had other weights
        return replace(self, schema=schema, root=root, dataset=dataset, pruning=pruning)

    def scores(self) -> dict[str, Score]:
        """In `training` and in any `holdout`."""
        return tree_scores(self.schema, self.root, self.dataset)

    def medians(self) -> Medians | None:
        has_rows = isinstance(self.dataset, MemoryDataset) and not self.schema.other_rows
        if self.classes is not None or not has_rows:
            return self.saved_medians
        return leaf_medians(self.data.local_rows, self.root)

    def segment_table(self, label: int | None = None) -> SegmentTable:
        return SegmentTable(self.schema, self.root, label, self.medians())

    @cached_property
    def reader(self) -> NewReader:
        return NewReader(self.schema, self.root.tree)

    def predict(self, rows: NewRows) -> Array:
        """Each row's class, as the data had it, or its number."""
        target = self.schema.target
        return target.as_labels(predictions(self.root, target, rows.values, np.arange(rows.rows)))

    def probabilities(self, rows: NewRows) -> pd.DataFrame:
        """A row for each row, and a column for each class."""
        self.require_classes()
        every_row = np.arange(rows.rows)
        rates = leaf_values(self.root, self.schema.probabilities, rows.values, every_row)
        return pd.DataFrame(rates, columns=list(self.schema.target.labels))

    def require_classes(self) -> None:
        if self.classes is None:
            raise DtreeError("Class shares need classes, and this tree predicts a number.")

    def leaf_numbers(self, rows: NewRows) -> Array:
        """Each row's leaf, counted from 1 in reading order; the one it is most in, if several."""
        return leaf_numbers(self.root, rows.values, np.arange(rows.rows))

    def compare(self, source: Source, options: Options, label: Meanings = ()) -> Comparison:
        origin, sample = self.reader.sample(source, options, label)
        return compare(self.schema, self.root, self.dataset, origin.name, sample)

    def saved(self) -> tree_file.Saved:
        """What a file holds of it: no rows, but a fingerprint that tells its data apart."""
        fingerprint = self.dataset.fingerprint if self.dataset else self.schema.fingerprint
        schema = replace(self.schema, origin=self.schema.origin.bare, fingerprint=fingerprint)
        return tree_file.Saved(schema, self.root, self.medians())

    def save(self, path: str | Path) -> None:
        """A pasted table is written beside the tree, which so holds no rows and can be resumed."""
        path = expanded(path)
        saved = self.saved()
        if pasted := self.schema.origin.pasted:
            table = pasted.path_beside(check_destination(path))
            if not (table.is_file() and table.read_bytes() == pasted):
                self.write(table, [pasted.decode()])
            origin = replace(saved.schema.origin, location=str(table.absolute()))
            saved = saved._replace(schema=replace(saved.schema, origin=origin))
        self.write(path, tree_file.lines(saved, path.parent))

    def write(self, path: str | Path, lines: Iterable[str]) -> None:
        """Write a file atomically, unless it is this tree's data."""
        with writing(path, [path_of(self.schema.origin)]) as stream:
            stream.writelines(lines)


def fit(dataset: TableDataset) -> ModelState:
    """Grow and prune as the data set's algorithm says."""
    check_pruning(dataset)
    once = replace(dataset, keeps_index=False) if isinstance(dataset, MemoryDataset) else dataset
    model = ModelState.on(dataset, edit.grow_below(once, edit.plant(once), ()))
    plan = plan_pruning(once, model.root)
    return model if plan is None else model.pruned(plan, plan.chosen)
