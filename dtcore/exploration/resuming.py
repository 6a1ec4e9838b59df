"""Finding the data of a saved tree, and what to do if it has changed."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dtcore.analysis.metrics import leaves_give_scores
from dtcore.columns.as_trained import position_of, read_as_trained
from dtcore.columns.fingerprint import VERSION_1, version_1_digest
from dtcore.columns.kinds import typed_table
from dtcore.database.dataset import Data
from dtcore.database.prepare import prepare
from dtcore.errors import DtreeError, QueryFailed
from dtcore.exploration.history import Change
from dtcore.exploration.opening import moved_to, recompute
from dtcore.model import Model, fit
from dtcore.read.database import has_tables
from dtcore.read.source import Source, path_of
from dtcore.training.schema import Schema
from dtcore.util import text
from dtcore.util.passwords import without_passwords


class Resumed(NamedTuple):
    """A saved tree that has been opened, with its data if that was found unchanged."""

    model: Model
    message: str
    changed: Data | None = None
    """The data as it is now, if that is not what the tree was grown on."""
    other: Source | None = None
    """The source, if it is there and does not hold the tree's data. It may lack the target."""
    question: str = ""
    """What the user would have to agree to, for the data to be read."""
    has_failed: bool = False
    """Whether a query failed. The message is then its error."""


def resume(path: str | Path, data: Source | None = None) -> Resumed:
    return attach_data(Model.opened(path), data)


def attach_data(model: Model, data: Source | None = None, is_agreed: bool = False) -> Resumed:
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
    return Resumed(Model(whole, root, dataset), "Opened the tree with its data.")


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


def ready_to_score(model: Model) -> Model:
    """A saved tree with its data, if its leaves cannot give its scores and that is found."""
    if leaves_give_scores(model.schema, model.root):
        return model
    return attach_data(model, None).model


def with_its_data(model: Model) -> Model:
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
    is_same = [*again.root.tree.splits.made()] == [*opened.model.root.tree.splits.made()]
    return replace(opened.model, pruning=again.pruning) if is_same else opened.model


def why_not_its_data(schema: Schema) -> str:
    if schema.fingerprint is None:
        return "The tree has no record of its data"
    if schema.fingerprint.startswith(VERSION_1):
        return "The data has changed, or this release reads its rows differently"
    return "The data has changed"


def dataset_as_trained(schema: Schema, source: Source, needs_holdout: bool = True) -> Data:
    """Columns keep the kinds, spellings and roles that they had, whatever today's rules say."""
    options, fields = schema.options, schema.fields
    options = options if has_tables(source) else replace(options, table=None)
    needed = [fields[index] for index in (*schema.features, schema.target_column)]
    origin, raw = read_as_trained(source, options, schema.origin.layout, needed, False)
    trained = {at: field for field in fields if (at := position_of(field, raw)) is not None}
    table = typed_table(origin, raw, options, trained)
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


def _without_further_columns(schema: Schema, dataset: Data) -> Data:
    """The tree's own data, if that was a DataFrame of only some of these columns."""
    table, names = dataset.table.whole, {field.name for field in schema.fields}
    was_frame = schema.origin.layout.get("format") == "DataFrame"
    if table.remote or not (was_frame and names < {*table.names}):
        return dataset
    table = replace(table, columns=tuple(one for one in table.columns if one.name in names))
    features = tuple(schema.fields[index].name for index in schema.features)
    with suppress(DtreeError):
        narrow = prepare(table, replace(dataset.options, features=features), schema.by_position)
        return narrow if _is_unchanged(schema, narrow) else dataset
    return dataset


def _is_unchanged(schema: Schema, dataset: Data) -> bool:
    if getattr(schema.target, "names", None) != getattr(dataset.target, "names", None):
        return False
    if (schema.fingerprint or "").startswith(VERSION_1):
        return schema.fingerprint == version_1_digest(dataset.table, dataset.local_rows.holdout)
    return schema.fingerprint == dataset.fingerprint


def on_new_rows(model: Model, dataset: Data) -> Change:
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
