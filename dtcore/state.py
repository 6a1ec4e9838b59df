"""All that a model holds: the value that the explorer, the commands and `Model` work on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtcore import tree_file
from dtcore.analysis import (
    Comparison,
    LeafMedians,
    Score,
    SegmentTable,
    compare_with_new_rows,
    leaf_medians,
    leaves_give_scores,
    scores_of_leaves,
    tree_scores,
)
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.files import check_destination, expanded, writing
from dtcore.fit import (
    MemoryDataset,
    PruningPlan,
    TableDataset,
    check_pruning,
    grow_below,
    plan_pruning,
    plant,
    refit_all,
)
from dtcore.loading import NewReader
from dtcore.options import OF_CLASSES, Options
from dtcore.read import Source, look_up_name, path_of
from dtcore.table import Meanings, NewRows
from dtcore.tree import (
    Field,
    Label,
    Node,
    Schema,
    Split,
    Splits,
    leaf_numbers,
    leaf_values,
    names_carried_over,
    predictions,
    with_leaves_renamed,
    with_new_decision_rule,
    with_positive_pinned,
)


@dataclass(frozen=True, eq=False)
class ModelState:
    """A tree, its schema and, if it is loaded, its training data. It never changes."""

    schema: Schema
    root: Node
    dataset: TableDataset | None = None
    """The training data, or None for a tree that was loaded without it."""
    pruning: PruningPlan | None = None
    """The pruning that gave exactly this tree, or None if it is unpruned or was changed since."""
    saved_medians: LeafMedians | None = None
    """The leaves' medians from a regression tree's file, for use without the data."""

    @classmethod
    def planted(cls, dataset: TableDataset) -> "ModelState":
        """The model that is only a root."""
        return cls(dataset.schema, plant(dataset), dataset)

    @classmethod
    def opened(cls, path: str | Path) -> "ModelState":
        """The model in a saved file, without its data."""
        schema, root, medians = tree_file.read(path)
        return cls(schema, root, saved_medians=medians)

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
    def columns_used(self) -> list[int]:
        return self.root.tree.columns_used

    @property
    def has_holdout(self) -> bool:
        return self.root.holdout_stats is not None

    @property
    def data(self) -> TableDataset:
        """The training data, for work that must be refused without it."""
        if self.dataset is None:
            raise DtreeError(
                "That needs the tree's data. Start with: dtree-tui TREE.json --data FILE"
            )
        return self.dataset

    @property
    def fingerprint(self) -> str | None:
        """A digest of the training data. Without the data, it is the digest from the saved file."""
        return self.dataset.fingerprint if self.dataset else self.schema.fingerprint

    # Changed copies

    def with_root(self, root: Node) -> "ModelState":
        """Another tree on the same data, without the old tree's pruning and medians."""
        return ModelState(self.schema, root, self.dataset)

    def with_schema(self, **changes: Any) -> "ModelState":
        return replace(self, schema=replace(self.schema, **changes))

    def with_holdout_seen(self, seen: bool) -> "ModelState":
        if seen == self.schema.holdout_seen:
            return self
        return self.with_schema(holdout_seen=seen)

    def with_names_of(self, other: "ModelState") -> "ModelState":
        """This model with another's names for leaves, on the nodes that both trees have."""
        if not other.schema.segment_names:
            return self
        names = names_carried_over(other.schema, other.root, self.schema, self.root)
        return self.with_schema(segment_names=names)

    def with_figures_from_data(self) -> "ModelState":
        """The model ready to be edited: an imported tree gets every figure anew from its data."""
        if self.schema.imported is None:
            return self
        schema = replace(self.data.schema, segment_names=self.schema.segment_names)
        return ModelState(schema, refit_all(self.data, self.root), self.dataset)

    def pruned(self, plan: PruningPlan, step: int) -> "ModelState":
        """The model at one step of a pruning. Only the step that the plan chose keeps the plan."""
        seen = self.schema.holdout_seen or plan.uses_holdout
        schema = replace(self.schema, holdout_seen=seen, imported=None)
        pruning = plan if step == plan.chosen else None
        return ModelState(schema, plan.tree(step), self.dataset, pruning).with_names_of(self)

    def relabel(self, name: Mapping[int, str] | None = None, **deciding: Any) -> "ModelState":
        """The same splits, with names for leaves by their numbers, or with another decision rule.

        `deciding` may hold `positive`, `cost` and `cutoff`. A new `positive` or `cost` takes an
        earlier cut-off away. No row is read.
        """
        model = self
        if name:
            names = with_leaves_renamed(self.schema, self.root, name)
            model = self.with_schema(segment_names=names)
        return model._with_decision_rule(deciding) if deciding else model

    def _with_decision_rule(self, changes: dict[str, Any]) -> "ModelState":
        old = self.schema.options
        options = old.changed(changes)
        for name in changes:
            if name not in OF_CLASSES:
                raise DtreeError(f"Relabelling takes name, positive, cost and cutoff, not {name}.")
        if "cutoff" not in changes and options != old:
            options = replace(options, cutoff=None)

        imported = self.schema.imported
        root = self.root
        decides_anew = options.cost != old.cost or options.cutoff != old.cutoff
        if decides_anew and self.schema.keeps_probabilities:
            # Costs and a cut-off go by the real rates, and not by scikit-learn's probabilities.
            imported = None
            root = Node.of(replace(root.tree, fitted=None))
        target, root = with_new_decision_rule(self.schema.target, root, options)
        options = with_positive_pinned(options, target)
        return replace(
            self,
            schema=replace(self.schema, options=options, target=target, imported=imported),
            root=root,
            dataset=self.dataset.with_decision_rule(options, target) if self.dataset else None,
            pruning=self.pruning if root is self.root else None,  # a plan has the old weights
        )

    # The tree on a table that has been read anew. Columns and categories are matched by name.

    def with_data(self, dataset: TableDataset) -> "ModelState":
        """A saved tree with the very data that it was grown on. Its figures stay as they are."""
        root, dataset = _renumbered(self, dataset)
        schema = replace(
            dataset.schema,
            target=self.schema.target if self.schema.imported else dataset.target,
            holdout_seen=self.schema.holdout_seen,
            imported=self.schema.imported,
            segment_names=self.schema.segment_names,
            charged=self.schema.charged,
        )
        return ModelState(schema, root, dataset)

    def refitted(self, dataset: TableDataset) -> "ModelState":
        """The same splits, with every figure from another data set."""
        shape, dataset = _renumbered(self, dataset)
        seen = self.schema.holdout_seen and dataset.has_holdout
        schema = replace(dataset.schema, holdout_seen=seen)
        return ModelState(schema, refit_all(dataset, shape), dataset)

    def columns_missing_from(self, dataset: TableDataset) -> list[int]:
        """The columns that the tree splits on, and that a data set lacks or has as another kind."""
        fields = self.schema.fields
        return [used for used in self.columns_used if _same_column(fields[used], dataset) is None]

    # Figures

    def scores(self) -> dict[str, Score]:
        """The tree's scores in `training` and in any `holdout`."""
        return tree_scores(self.schema, self.root, self.dataset)

    def quick_scores(self) -> dict[str, Score]:
        """The scores, from the leaves' statistics wherever those are enough."""
        if leaves_give_scores(self.schema, self.root):
            return scores_of_leaves(self.schema, self.root)
        return self.scores()

    def medians(self) -> LeafMedians | None:
        """The medians of a regression tree's leaves, from its rows or else from its file."""
        has_rows = isinstance(self.dataset, MemoryDataset) and not self.schema.other_rows
        if self.classes is None and has_rows:
            return leaf_medians(self.data.local_rows, self.root)
        return self.saved_medians

    def segment_table(self, label: int | None = None) -> SegmentTable:
        return SegmentTable(self.schema, self.root, label, self.medians())

    # New rows

    @cached_property
    def reader(self) -> NewReader:
        return NewReader(self.schema, self.root.tree)

    def predict(self, rows: NewRows) -> Array:
        """Each row's class, as the data had it, or its number."""
        target = self.schema.target
        return target.as_labels(predictions(self.root, target, rows.values, np.arange(rows.rows)))

    def probabilities(self, rows: NewRows) -> pd.DataFrame:
        """Each row's probabilities, with a column for each class."""
        self.require_classes()
        every_row = np.arange(rows.rows)
        rates = leaf_values(self.root, self.schema.probabilities, rows.values, every_row)
        return pd.DataFrame(rates, columns=list(self.schema.target.labels))

    def require_classes(self) -> None:
        if self.classes is None:
            raise DtreeError("Class shares need classes, and this tree predicts a number.")

    def leaf_numbers(self, rows: NewRows) -> Array:
        """Each row's leaf, from 1. A shared-out row gets the leaf with its largest share."""
        return leaf_numbers(self.root, rows.values, np.arange(rows.rows))

    def compare(self, source: Source, options: Options, label: Meanings = ()) -> Comparison:
        """Send another table's rows down the tree, and compare their figures with training's."""
        origin, new_data = self.reader.evaluation_set(source, options, label)
        return compare_with_new_rows(self.schema, self.root, self.dataset, origin.name, new_data)

    # Saving

    def saved(self) -> tree_file.Saved:
        """What a file holds of the model: no rows, but the fingerprint of its data."""
        schema = replace(self.schema, origin=self.schema.origin.bare, fingerprint=self.fingerprint)
        return tree_file.Saved(schema, self.root, self.medians())

    def save(self, path: str | Path) -> None:
        """Write the tree's file. A pasted table is written beside it, so that it can be resumed."""
        path = expanded(path)
        saved = self.saved()
        pasted = self.schema.origin.pasted
        if pasted:
            table_path = pasted.path_beside(check_destination(path))
            if not (table_path.is_file() and table_path.read_bytes() == pasted):
                self.write(table_path, [pasted.decode()])
            origin = replace(saved.schema.origin, location=str(table_path.absolute()))
            saved = saved._replace(schema=replace(saved.schema, origin=origin))
        self.write(path, tree_file.lines(saved, path.parent))

    def write(self, path: str | Path, lines: Iterable[str]) -> None:
        """Write any file atomically, but refuse to replace this tree's data."""
        with writing(path, [path_of(self.schema.origin)]) as stream:
            stream.writelines(lines)


def fit(dataset: TableDataset) -> ModelState:
    """Grow and prune as the data set's algorithm says."""
    check_pruning(dataset)
    for_one_tree = dataset
    if isinstance(dataset, MemoryDataset):  # let growing free a large table's index
        for_one_tree = replace(dataset, keeps_index=False)
    root = grow_below(for_one_tree, plant(for_one_tree), ())
    model = ModelState(dataset.schema, root, dataset)
    plan = plan_pruning(for_one_tree, root)
    return model if plan is None else model.pruned(plan, plan.chosen)


def _renumbered(model: ModelState, dataset: TableDataset) -> tuple[Node, TableDataset]:
    """The tree with a data set's numbers for its columns and categories.

    The data set is returned too, since its fields gain any categories that only the tree has.
    """
    new_column: dict[int, int] = {}
    new_codes: dict[int, list[int]] = {}
    for column in model.columns_used:
        old = model.schema.fields[column]
        position = _same_column(old, dataset)
        if position is None:
            raise DtreeError(
                f"The tree splits on {old.name}, and there is no such {old.kind} column."
            )
        new_column[column] = position
        field, new_codes[column] = _extended(dataset.table.columns[position].field, old)
        dataset = _with_field(dataset, position, field)

    keeps_columns = all(column == position for column, position in new_column.items())
    keeps_codes = all(codes == list(range(len(codes))) for codes in new_codes.values())
    if keeps_columns and keeps_codes:
        return model.root, dataset

    def renumbered(split: Split | None) -> Split | None:
        if split is None:
            return None
        groups = _recoded(split.groups, new_codes[split.column])
        return split._replace(column=new_column[split.column], groups=groups)

    tree = model.root.tree
    splits = Splits.of([renumbered(tree.splits[node]) for node in range(len(tree))])
    return Node.of(replace(tree, splits=splits)), dataset


def _same_column(field: Field, dataset: TableDataset) -> int | None:
    """The data set's column of this name and kind, if it has one."""
    column = look_up_name(field.name, dataset.table.names)
    if column is None or dataset.fields[column].kind != field.kind:
        return None
    return column


def _extended(new: Field, old: Field) -> tuple[Field, list[int]]:
    """The new field with the old categories and thresholds, and each old category's new code.

    A category that the new rows lack is added, so that it stays in its split's group. An ordered
    field has no place to add it, so there its new code is −1.
    """
    codes = {
        name: new.codes[name] if name in new.codes else new.code_of(name) for name in old.categories
    }
    lacking = [name for name, code in codes.items() if code < 0]
    if lacking and not new.ordered:
        new = replace(new, categories=(*new.categories, *lacking))
        codes |= {name: new.codes[name] for name in lacking}
    if not old.shown_thresholds.items() <= new.shown_thresholds.items():
        new = replace(new, shown_thresholds=old.shown_thresholds)
    return new, [codes[name] for name in old.categories]


def _with_field(dataset: TableDataset, position: int, field: Field) -> TableDataset:
    columns = list(dataset.table.columns)
    if field is columns[position].field:
        return dataset
    columns[position] = replace(columns[position], field=field)
    return dataset.with_table(replace(dataset.table, columns=tuple(columns)))


def _recoded(groups: Iterable[Iterable[int]], new_codes: list[int]) -> tuple[tuple[int, ...], ...]:
    """A split's groups in new codes. If two categories have merged, the earlier group wins."""
    taken = {-1}  # so a category with no new code is dropped
    recoded = []
    for group in groups:
        codes = {new_codes[code] for code in group} - taken
        recoded.append(tuple(sorted(codes)))
        taken |= codes
    return tuple(recoded)
