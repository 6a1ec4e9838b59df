"""Giving a model its data: a new table, other settings, a saved tree's table, or rows to evaluate
it on.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dtcore import text
from dtcore.analysis.evaluation import Comparison
from dtcore.analysis.scores import leaves_give_scores
from dtcore.database.sources import has_tables
from dtcore.errors import DtreeError, QueryFailed
from dtcore.fit import edit
from dtcore.fit.dataset import Dataset
from dtcore.fit.memory import MemoryDataset, TableDataset
from dtcore.loading import load_as_trained, prepare
from dtcore.options import CHECKING, GROWING, OF_CLASSES, OPTIONS, READING, Options, in_words
from dtcore.passwords import without_passwords
from dtcore.read.names import look_up
from dtcore.read.source import Source, path_of
from dtcore.session.history import Change
from dtcore.session.operations import emptied_note, own_figures_note
from dtcore.state import ModelState, fit
from dtcore.table.roles import ROLES
from dtcore.table.sampling import VERSION_1, version_1_digest
from dtcore.table.table import Table
from dtcore.tree.costs import decision_options
from dtcore.tree.field import Field
from dtcore.tree.node import Node
from dtcore.tree.schema import Schema
from dtcore.tree.split import Split, Splits
from dtcore.tree.target import Classification
from dtcore.tree.tree import STOP_CODES, Stop

# Giving a model its data: a new table, or other settings.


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


def start(dataset: TableDataset) -> ModelState:
    return ModelState.on(dataset, edit.plant(dataset))


def configure(model: ModelState, options: Options, table: Table | None = None) -> Change:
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


def _what_changed(before: TableDataset, dataset: TableDataset) -> str:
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


def _may_have_trained(before: TableDataset, dataset: TableDataset) -> bool:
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


def _regrown(old: Node, model: ModelState) -> Node:
    """The tree as its new training rows would have it: whole if it was whole, or else as large."""
    dataset = model.data
    if old.tree.is_grown_out:
        return edit.grow_below(dataset, model.root, ())
    tree = edit.grow_below(dataset.with_max_leaves(old.leaves), model.root, ()).tree
    return Node.of(replace(tree, stop=np.where(tree.stop == STOP_CODES[Stop.LEAVES], 0, tree.stop)))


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


def _place(field: Field, dataset: TableDataset) -> int | None:
    """The table's column of this name and kind."""
    at = look_up(field.name, dataset.table.names)
    return at if at is not None and dataset.fields[at].kind == field.kind else None


def moved_to(model: ModelState, dataset: TableDataset) -> tuple[Node, TableDataset]:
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


def recompute(model: ModelState, dataset: TableDataset) -> ModelState:
    """The model's splits, with figures from this table."""
    shape, dataset = moved_to(model, dataset)
    seen = model.schema.holdout_seen and dataset.has_holdout
    root = edit.refit_all(dataset, shape)
    return ModelState(replace(dataset.schema, holdout_seen=seen), root, dataset)


# Finding the data of a saved tree, and what to do if it has changed.


class Resumed(NamedTuple):
    """A saved tree that has been opened, with its data if that was found unchanged."""

    model: ModelState
    message: str
    changed: TableDataset | None = None
    """The data as it is now, if that is not what the tree was grown on."""
    other: Source | None = None
    """The source, if it is there and does not hold the tree's data. It may lack the target."""
    question: str = ""
    """What the user would have to agree to, for the data to be read."""
    has_failed: bool = False
    """Whether a query failed. The message is then its error."""


def resume(path: str | Path, data: Source | None = None) -> Resumed:
    return attach_data(ModelState.opened(path), data)


def attach_data(model: ModelState, data: Source | None = None, is_agreed: bool = False) -> Resumed:
    """Find a saved tree's data, where it was or where the user says it is.

    A tree may come from anyone. So until that `is_agreed`, its query is not run, and no database
    that it names is opened.
    """
    schema, limits = model.schema, "It can be read, exported and asked for predictions."
    source, place = schema.origin.location if data is None else data, path_of(schema.origin)
    if source is None:
        return Resumed(model, f"The tree's data was not in a file; --data names it. {limits}")
    without = "The tree is open without its data:"
    if data is None and place and not place.exists():
        return Resumed(model, f"{without} {place} is gone; --data names its new place. {limits}")
    if not is_agreed and (question := _question(schema, source, is_named=data is not None)):
        why = "its query was not run" if schema.options.query else "its database was not opened"
        return Resumed(model, f"{without} {why}. {limits}", question=question)
    try:
        dataset = dataset_as_trained(schema, source)
    except QueryFailed as error:
        return Resumed(model, str(error), has_failed=True)
    except DtreeError as error:
        return Resumed(model, f"{without} {error} {limits}", other=source)
    dataset = _without_further_columns(schema, dataset)
    if not _is_unchanged(schema, dataset):
        said = f"{why_not_its_data(schema)}, so the tree is open without it. {limits}"
        return Resumed(model, said, dataset, source)
    root, dataset = moved_to(model, dataset)
    whole = replace(dataset.schema, holdout_seen=schema.holdout_seen, imported=schema.imported)
    whole = replace(whole, segment_names=schema.segment_names, charged=schema.charged)
    whole = replace(whole, target=schema.target) if schema.imported else whole
    return Resumed(ModelState(whole, root, dataset), "Opened the tree with its data.")


def _question(schema: Schema, source: Source, is_named: bool) -> str:
    options = schema.options
    place = without_passwords(str(source)) if isinstance(source, (str, Path)) else "the data"
    if options.query:  # with no run of blanks that could push a part of it out of sight
        lines = (" ".join(line.split()) for line in options.query.split("\n"))
        query = "\n".join(filter(None, lines))
        return f"The tree's rows come from this query, on {place}:\n\n{query}"
    if is_named or not has_tables(source):
        return ""
    return (
        f"The tree's rows are in {f'the table {options.table} of ' * bool(options.table)}{place}."
    )


def ready_to_score(model: ModelState) -> ModelState:
    """A saved tree with its data, if its leaves cannot give its scores and that is found."""
    if leaves_give_scores(model.schema, model.root):
        return model
    return attach_data(model, None).model


def with_its_data(model: ModelState) -> ModelState:
    """A saved tree with its data, for a handout. Its pruning is worked out again if it can be."""
    opened = attach_data(model, None)
    if opened.question:
        raise DtreeError(
            "A handout needs the tree's rows, which a command reads from no database or query. "
            "Open the tree with dtree-tui, and press E."
        )
    if (dataset := opened.model.dataset) is None:
        raise DtreeError(
            f"A handout needs the table that the tree was grown on, {model.schema.origin.name}, "
            "which is gone or has changed. Open the tree with dtree-tui --data, and press E."
        )
    if dataset.algorithm.prune == "none" or model.root.has_hand_made:
        return opened.model
    again = fit(dataset)
    is_same = [*again.root.tree.splits.present()] == [*opened.model.root.tree.splits.present()]
    return replace(opened.model, pruning=again.pruning) if is_same else opened.model


def why_not_its_data(schema: Schema) -> str:
    if schema.fingerprint is None:
        return "The tree has no record of its data"
    if schema.fingerprint.startswith(VERSION_1):
        return "The data has changed, or this release reads its rows differently"
    return "The data has changed"


def dataset_as_trained(schema: Schema, source: Source, needs_holdout: bool = True) -> TableDataset:
    """Columns keep the kinds, spellings and roles that they had, whatever today's rules say."""
    options, fields = schema.options, schema.fields
    options = options if has_tables(source) else replace(options, table=None)
    table, trained = load_as_trained(source, options, schema)
    options = replace(options, target=options.target or schema.target.name)
    try:
        dataset = prepare(table, options, schema.by_position)
    except DtreeError:
        if needs_holdout or not (options.holdout or options.holdout_where):
            raise
        options = replace(options, holdout=None, holdout_where=None)  # these rows may have none
        dataset = prepare(table, options, schema.by_position)
    # Whether a column passes for an identifier may have changed, and its use is not to.
    in_use = {fields[index].name for index in schema.features}
    features = {at for at in dataset.features if at not in trained or trained[at].name in in_use}
    for at in dataset.unusable.keys() & trained.keys():
        if trained[at].name in in_use and not table.columns[at].problem:
            features.add(at)
    if features != set(dataset.features):
        names = tuple(table.names[at] for at in sorted(features))
        dataset = prepare(table, replace(options, features=names), schema.by_position)
    return dataset


def _without_further_columns(schema: Schema, dataset: TableDataset) -> TableDataset:
    """The tree's own data, if that was a DataFrame of only some of these columns."""
    table, names = dataset.table.whole, {field.name for field in schema.fields}
    was_frame = schema.origin.layout.get("format") == "DataFrame"
    if table.is_remote or not (was_frame and names < {*table.names}):
        return dataset
    table = replace(table, columns=tuple(one for one in table.columns if one.name in names))
    features = tuple(schema.fields[index].name for index in schema.features)
    with suppress(DtreeError):
        narrow = prepare(table, replace(dataset.options, features=features), schema.by_position)
        return narrow if _is_unchanged(schema, narrow) else dataset
    return dataset


def _is_unchanged(schema: Schema, dataset: TableDataset) -> bool:
    if getattr(schema.target, "names", None) != getattr(dataset.target, "names", None):
        return False
    if (schema.fingerprint or "").startswith(VERSION_1):
        return schema.fingerprint == version_1_digest(dataset.table, dataset.local_rows.holdout)
    return schema.fingerprint == dataset.fingerprint


def on_new_rows(model: ModelState, dataset: TableDataset) -> Change:
    """A saved tree's splits on data that has changed.

    It keeps a holdout only if the training rows are the same as before. Otherwise it may have been
    grown on any of the rows.
    """
    rows, name = text.plural(dataset.used_rows, "row"), dataset.table.origin.name
    said = [f"Refitted the same splits to the {rows} of {name}. Press u to undo it."]
    fingerprint = model.dataset.fingerprint if model.dataset else model.schema.fingerprint
    trained = (fingerprint or "").partition("/")[0]
    if (
        dataset.has_holdout
        and model.root.children
        and not dataset.fingerprint.startswith(f"{trained}/")
    ):
        dataset = prepare(dataset.table, replace(dataset.options, holdout=None, holdout_where=None))
        said.append(
            "There is no holdout, since the tree may have seen any row. Press o to set one."
        )
    return Change(recompute(model, dataset), "the refit", " ".join(said), is_choice=False)


# Evaluating a frozen tree in the explorer, and the separate step of refitting it.


LAYOUT_OPTIONS = "encoding", "separator", "header", "skip", "sheet", "table", "query", "in_database"
"""Those that belong to one file. How its cells are spelled is kept with the tree's columns."""


class Evaluated(NamedTuple):
    """A comparison, with all that it was made from."""

    model: ModelState
    source: Source
    reading: Mapping[str, Any]
    meanings: Mapping[str, str]
    comparison: Comparison

    @property
    def has_target(self) -> bool:
        return self.comparison.sample.has_target


def evaluated(
    model: ModelState, source: Source, reading: Mapping[str, Any], meanings: Mapping[str, str]
) -> Evaluated:
    comparison = model.compare(source, Options().changed(reading), meanings)
    return Evaluated(model, source, reading, meanings, comparison)


def evaluated_on_opening(model: ModelState, source: Source) -> Evaluated:
    """The source stands in for the tree's data, and so is first read as that was."""
    given = model.schema.options.given()
    reading = {name: given[name] for name in LAYOUT_OPTIONS if name in given}
    try:
        return evaluated(model, source, reading, {})
    except DtreeError:
        if not reading:
            raise
        return evaluated(model, source, {}, {})


def refitted(result: Evaluated) -> Change:
    """The tree's splits, with every figure from the rows that it was evaluated on."""
    model, sample = result.model, result.comparison.sample
    unset = dict.fromkeys((*LAYOUT_OPTIONS, *OF_CLASSES))
    options = model.schema.options.changed(unset | dict(result.reading))
    options = replace(
        options,
        weight=options.weight if sample.is_weighted else None,
        frequency=options.frequency if sample.has_frequencies else None,
    )
    schema = replace(model.schema, options=options)
    dataset = dataset_as_trained(schema, result.source, needs_holdout=False)
    old, new = model.schema.target, dataset.target
    if isinstance(old, Classification) and isinstance(new, Classification):
        codes = {name: old.field.code_of(result.meanings.get(name, name)) for name in new.names}
        names = {old.names[code]: name for name, code in codes.items() if code >= 0}
        own = decision_options(old, model.schema.options, names)
        own["cutoff"] = own["cutoff"] if len(new.names) == 2 else None
        dataset = prepare(dataset.table, dataset.options.changed(own), dataset.schema.by_position)
    return on_new_rows(model, dataset)
