"""Giving a model its data: a new table, or other settings."""

from dataclasses import replace

import numpy as np

from dtcore.columns.column import Field, look_up
from dtcore.columns.table import Table
from dtcore.database.dataset import Data
from dtcore.database.prepare import prepare
from dtcore.errors import DtreeError
from dtcore.exploration.history import Change
from dtcore.exploration.operations import emptied_note, own_figures_note
from dtcore.induction import edit
from dtcore.memory.dataset import MemoryDataset
from dtcore.model import Model
from dtcore.options import CHECKING, GROWING, OF_CLASSES, OPTIONS, READING, Options, in_words
from dtcore.training.dataset import ROLES, Dataset
from dtcore.tree.node import Node
from dtcore.tree.split import Split
from dtcore.tree.splits import Splits
from dtcore.tree.stop import CODE, Stop
from dtcore.util import text

TABLE_OPTIONS = [name for name, option in OPTIONS.items() if option.metadata["group"] == READING]
TABLE_OPTIONS += ["categorical", "numeric", "dates", "ordinal"]
SETTINGS = [name for name, one in OPTIONS.items() if one.metadata["group"] in (GROWING, CHECKING)]
SETTINGS += ["where", "frequency"]
"""The options that can be changed without reading the table again, or choosing its columns."""


def reads_alike(one: Options, other: Options) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in TABLE_OPTIONS)


def keeping_target(options: Options, target: str, table: Table) -> Options:
    """The options for a table that was read another way, and had this target before.

    The target stays, wherever its column is now. If that is gone, so is all that was said of it.
    """
    name = options.target or target
    if look_up(name, table.names) is None:
        return options.changed(dict.fromkeys(("target", "task", "criterion", *OF_CLASSES)))
    return replace(options, target=name)


def start(dataset: Data) -> Model:
    return Model.on(dataset, edit.plant(dataset))


def configure(model: Model, options: Options, table: Table | None = None) -> Change:
    """Other settings, and perhaps the data read another way. The splits stay if they can."""
    before = model.data
    same_draw = (options.holdout, options.seed) == (before.options.holdout, before.options.seed)
    dataset = prepare(table or before.table, options, before.schema.by_position and same_draw)
    kept = bool(model.root.children)
    if dataset.target.name != before.target.name:
        message = f"Now predicting {dataset.target.name}."
        if kept:
            message += " Press u to restore the old tree."
        return Change(start(dataset), "the new target", message, drops_tree=kept)
    message, had_splits = _what_changed(before, dataset), kept
    if lost := [i for i in model.columns_used if _place(model.schema.fields[i], dataset) is None]:
        tree = model.root.tree
        model = model.with_root(Node.of(tree.cut(np.isin(tree.splits.column, lost), None)))
        kept = bool(model.root.children)
        names = text.listed([model.schema.fields[index].name for index in lost], 3)
        message += f" The splits on {names} no longer fit and were cut. Press u to restore them."
    moved = recompute(model, dataset)
    moved = replace(moved, dataset=moved.data.reusing(before))
    message += own_figures_note(model) if kept else ""
    if kept and _may_have_trained(before, dataset):
        root = _regrown(model.root, moved)
        moved = moved.with_root(root).with_holdout_seen(root.has_hand_made)
        message += " The tree had seen those rows, so it was grown again without them."
        if root.has_hand_made:
            message += " Hand-made splits were kept."
    elif kept and not lost:
        message += " The splits were kept; g grows the tree again under the new settings."
    message += emptied_note(model, moved)
    classes, label = moved.classes or (), moved.schema.positive
    if classes == model.classes and label is not None and label != model.schema.positive:
        message += f" The positive class is now {classes[label]}, the rarer; C chooses another."
    return Change(moved, "the change of settings", message, drops_tree=had_splits and not kept)


def _what_changed(before: Data, dataset: Data) -> str:
    said = [] if dataset.algorithm.title == before.algorithm.title else [dataset.algorithm.title]
    if dataset.features != before.features:
        said.append(f"{text.plural(len(dataset.features), 'column')} in use")
    if not dataset.table.has_rows_of(before.table):
        said.append(dataset.schema.unused.beside(dataset.used_rows))
    said += [
        in_words(name, value)
        for name, value in vars(dataset.options).items()
        if name in SETTINGS
        and name not in ("algorithm", "criterion")
        and value != getattr(before.options, name)
    ]
    return f"Now {'; '.join(said)}." if said else "The table was read again."


def _may_have_trained(before: Data, dataset: Data) -> bool:
    """Whether the new holdout has rows that were not held out before."""
    if not (isinstance(before, MemoryDataset) and isinstance(dataset, MemoryDataset)):
        held_before, held = (own.fingerprint.partition("/")[2] for own in (before, dataset))
        return dataset.has_holdout and held != held_before
    new, old = dataset.table, before.table
    if new.has_rows_of(old):
        return not np.isin(dataset.holdout, before.holdout).all()
    if new.whole is old.whole and new.frequency is None and old.frequency is None:
        return not np.isin(new.source_rows(dataset.holdout), old.source_rows(before.holdout)).all()
    return dataset.has_holdout


def _regrown(old: Node, model: Model) -> Node:
    """The tree as its new training rows would have it: whole if it was whole, or else as large."""
    dataset = model.data
    if old.tree.is_grown_out:
        return edit.grow_below(dataset, model.root, ())
    tree = edit.grow_below(dataset.with_max_leaves(old.leaves), model.root, ()).tree
    return Node.of(replace(tree, stop=np.where(tree.stop == CODE[Stop.LEAVES], 0, tree.stop)))


def toggled(dataset: Dataset, column: int) -> Options:
    """The options that bring a column in, or leave it out."""
    if (reason := dataset.left_out.get(column)) in ROLES:
        raise DtreeError(f"{dataset.fields[column].name} is {reason}.")
    features = (
        [*dataset.features, column] if reason else [f for f in dataset.features if f != column]
    )
    if not features:
        raise DtreeError("That is the last column in use. Bring another in first.")
    if not (reason or dataset.options.features):
        return replace(
            dataset.options, ignore=(*dataset.options.ignore, dataset.fields[column].name)
        )
    if list(dataset.features) == sorted(dataset.features):
        features.sort()
    return replace(
        dataset.options, features=tuple(dataset.fields[f].name for f in features), ignore=()
    )


def _place(field: Field, dataset: Data) -> int | None:
    """The table's column of this name and kind."""
    at = look_up(field.name, dataset.table.names)
    return at if at is not None and dataset.fields[at].kind == field.kind else None


def moved_to(model: Model, dataset: Data) -> tuple[Node, Data]:
    """The model's tree in this table's terms. Columns and categories go by name."""
    old, columns = model.schema.fields, list(dataset.table.columns)
    places: dict[int, tuple[int, list[int]]] = {}
    for index in model.columns_used:
        field = old[index]
        if (at := _place(field, dataset)) is None:
            raise DtreeError(
                f"The tree splits on {field.name}, and there is no such {field.kind} column."
            )
        new = columns[at].field
        codes = [new.codes[n] if n in new.codes else new.code_of(n) for n in field.categories]
        # A category that the new rows lack stays in its group, unless an order has no place for it.
        lost = [name for name, code in zip(field.categories, codes, strict=True) if code < 0]
        if lost and not new.ordered:
            new = replace(new, categories=(*new.categories, *lost))
            codes = [
                new.codes[n] if c < 0 else c for n, c in zip(field.categories, codes, strict=True)
            ]
        if not field.short_cuts.items() <= new.short_cuts.items():
            new = replace(new, short_cuts=field.short_cuts)
        if new is not columns[at].field:
            columns[at] = replace(columns[at], field=new)
            dataset = dataset.with_table(replace(dataset.table, columns=tuple(columns)))
        places[index] = at, codes
    if all(own == (index, [*range(len(own[1]))]) for index, own in places.items()):
        return model.root, dataset

    def moved(split: Split) -> Split:
        at, codes = places[split.column]
        taken = {-1}  # two old categories may now be one
        groups = []
        for group in split.groups:
            groups.append(tuple(sorted({codes[code] for code in group} - taken)))
            taken.update(groups[-1])
        return split._replace(column=at, groups=tuple(groups))

    tree = model.root.tree
    splits = [(split := tree.splits[node]) and moved(split) for node in range(len(tree))]
    return Node.of(replace(tree, splits=Splits.of(splits))), dataset


def recompute(model: Model, dataset: Data) -> Model:
    """The model's splits, with figures from this table."""
    shape, dataset = moved_to(model, dataset)
    seen = model.schema.holdout_seen and dataset.has_holdout
    root = edit.refit_all(dataset, shape)
    return Model(replace(dataset.schema, holdout_seen=seen), root, dataset)
