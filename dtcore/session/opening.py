"""Giving a saved tree its rows: those that it was grown on, or others.

A saved tree holds no rows, but only where they were and their fingerprint. `attach_data` reads them
again, and gives them to the tree if the fingerprint still fits. On any other rows the tree stays
frozen, and is only evaluated. Refitting its figures to those is a step of its own.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from dtcore import text
from dtcore.analysis import Comparison, leaves_give_scores
from dtcore.database import is_server_or_database_file
from dtcore.errors import DtreeError, QueryFailed
from dtcore.fit import TableDataset
from dtcore.loading import load_as_trained, prepare
from dtcore.options import OF_CLASSES, Options
from dtcore.passwords import without_passwords
from dtcore.read import Source, path_of
from dtcore.session.history import Change
from dtcore.state import ModelState, fit
from dtcore.table import VERSION_1_PREFIX, version_1_digest
from dtcore.tree import Classification, Schema, decision_options

# The rows that the tree was grown on

_STILL_POSSIBLE = "It can be read, exported and asked for predictions."


class ResumedTree(NamedTuple):
    """A saved tree that has been opened, with its data if that was found unchanged."""

    model: ModelState
    message: str
    changed_data: TableDataset | None = None
    """The data as it is now, if that is not what the tree was grown on."""
    other_source: Source | None = None
    """The source, if it exists but does not hold the tree's data. It may lack the target."""
    question: str = ""
    """What the user would have to agree to, for the data to be read."""
    has_failed: bool = False
    """Whether a query failed. The message is then its error."""


def resume_tree(path: str | Path, data: Source | None = None) -> ResumedTree:
    """Open a saved tree, and look for its data."""
    return attach_data(ModelState.opened(path), data)


def attach_data(
    model: ModelState, data: Source | None = None, is_agreed: bool = False
) -> ResumedTree:
    """Find a saved tree's data, where it was or where the user says it is.

    A saved tree may come from anyone. So its query is not run, and no database that it names is
    opened, until the user has agreed to the result's `question` and `is_agreed` is passed.
    """
    schema = model.schema
    is_given_by_user = data is not None
    source = data if is_given_by_user else schema.origin.location
    if source is None:
        message = f"The tree's data was not in a file; --data names it. {_STILL_POSSIBLE}"
        return ResumedTree(model, message)
    old_path = path_of(schema.origin)
    if not is_given_by_user and old_path and not old_path.exists():
        return ResumedTree(model, _without_data(f"{old_path} is gone; --data names its new place."))
    question = ""
    if not is_agreed:
        question = _question_before_reading(schema.options, source, is_given_by_user)
    if question:
        why = "its query was not run." if schema.options.query else "its database was not opened."
        return ResumedTree(model, _without_data(why), question=question)

    try:
        dataset = _dataset_as_trained(schema, source, needs_holdout=True)
    except QueryFailed as error:
        return ResumedTree(model, str(error), has_failed=True)
    except DtreeError as error:
        return ResumedTree(model, _without_data(str(error)), other_source=source)
    dataset = _without_extra_columns(schema, dataset)
    if not _is_its_data(schema, dataset):
        message = f"{why_not_its_data(schema)}, so the tree is open without it. {_STILL_POSSIBLE}"
        return ResumedTree(model, message, changed_data=dataset, other_source=source)
    return ResumedTree(model.with_data(dataset), "Opened the tree with its data.")


def _without_data(why: str) -> str:
    return f"The tree is open without its data: {why} {_STILL_POSSIBLE}"


def _question_before_reading(options: Options, source: Source, is_given_by_user: bool) -> str:
    """What the user must be shown before a source is read. It is blank for a plain file."""
    place = without_passwords(str(source)) if isinstance(source, (str, Path)) else "the data"
    if options.query:
        # Runs of blanks are collapsed, since they could push a part of the query out of sight.
        lines = [" ".join(line.split()) for line in options.query.split("\n")]
        query = "\n".join(line for line in lines if line)
        return f"The tree's rows come from this query, on {place}:\n\n{query}"
    if is_given_by_user or not is_server_or_database_file(source):
        return ""
    if options.table:
        return f"The tree's rows are in the table {options.table} of {place}."
    return f"The tree's rows are in {place}."


def _dataset_as_trained(schema: Schema, source: Source, needs_holdout: bool) -> TableDataset:
    """Read a source into columns with the kinds, spellings and roles that they had in training.

    Without `needs_holdout`, the holdout is dropped if these rows cannot give one.
    """
    options = schema.options
    if not is_server_or_database_file(source):
        options = replace(options, table=None)
    table, trained_fields = load_as_trained(source, options, schema)
    options = replace(options, target=options.target or schema.target.name)
    try:
        dataset = prepare(table, options, schema.by_position)
    except DtreeError:
        if needs_holdout or not (options.holdout or options.holdout_where):
            raise
        options = _without_holdout(options)  # these rows may have none
        dataset = prepare(table, options, schema.by_position)

    # Columns are features or not as in training, even if these rows make one look like an ID.
    names_in_use = {schema.fields[column].name for column in schema.features}
    features = set(dataset.features)
    unusable = dataset.unusable
    for column, field in trained_fields.items():
        if field.name not in names_in_use:
            features.discard(column)
        elif column in unusable and not table.columns[column].problem:
            features.add(column)
    if features == set(dataset.features):
        return dataset
    names = tuple(table.names[column] for column in sorted(features))
    return prepare(table, replace(options, features=names), schema.by_position)


def _without_holdout(options: Options) -> Options:
    return replace(options, holdout=None, holdout_where=None)


def _without_extra_columns(schema: Schema, dataset: TableDataset) -> TableDataset:
    """Drop the columns that the tree never saw, if it is then the tree's own data.

    A tree may have been grown on a DataFrame that had only some of a file's columns.
    """
    table = dataset.table.whole
    names = {field.name for field in schema.fields}
    was_frame = schema.origin.layout.get("format") == "DataFrame"
    has_extra_columns = names < set(table.names)
    if table.is_remote or not (was_frame and has_extra_columns):
        return dataset
    columns = tuple(column for column in table.columns if column.name in names)
    features = tuple(schema.fields[column].name for column in schema.features)
    try:
        options = replace(dataset.options, features=features)
        narrowed = prepare(replace(table, columns=columns), options, schema.by_position)
        return narrowed if _is_its_data(schema, narrowed) else dataset
    except DtreeError:
        return dataset


def _is_its_data(schema: Schema, dataset: TableDataset) -> bool:
    if schema.target.names != dataset.target.names:
        return False
    if schema.fingerprint and schema.fingerprint.startswith(VERSION_1_PREFIX):
        return schema.fingerprint == version_1_digest(dataset.table, dataset.local_rows.holdout)
    return schema.fingerprint == dataset.fingerprint


def why_not_its_data(schema: Schema) -> str:
    """The start of a sentence on why data that was found is not taken for the tree's."""
    if schema.fingerprint is None:
        return "The tree has no record of its data"
    if schema.fingerprint.startswith(VERSION_1_PREFIX):
        return "The data has changed, or this release reads its rows differently"
    return "The data has changed"


def ready_to_score(model: ModelState) -> ModelState:
    """Attach a saved tree's data, if its scores need the rows and the data can be found."""
    if leaves_give_scores(model.schema, model.root):
        return model
    return attach_data(model).model


def ready_for_handout(model: ModelState) -> ModelState:
    """A saved tree with its data, and with its pruning worked out again if that can be done."""
    resumed = attach_data(model)
    if resumed.question:
        raise DtreeError(
            "A handout needs the tree's rows, which a command reads from no database or query. "
            "Open the tree with dtree-tui, and press Ctrl+E."
        )
    model = resumed.model
    if model.dataset is None:
        raise DtreeError(
            f"A handout needs the table that the tree was grown on, {model.schema.origin.name}, "
            "which is gone or has changed. Open the tree with dtree-tui --data, and press Ctrl+E."
        )
    if model.dataset.algorithm.prune == "none" or model.root.has_hand_made:
        return model
    regrown = fit(model.dataset)
    if list(regrown.root.tree.splits.present()) != list(model.root.tree.splits.present()):
        return model
    return replace(model, pruning=regrown.pruning)


# Other rows

_LAYOUT_OPTIONS = (
    "encoding",
    "separator",
    "header",
    "skip",
    "sheet",
    "table",
    "query",
    "in_database",
)
"""The options that say how one source is laid out, and so may not suit another."""


class EvaluatedTree(NamedTuple):
    """A tree's comparison with other rows, and the inputs from which it was made."""

    model: ModelState
    source: Source
    reading: Mapping[str, Any]
    """The options with which the source was read."""
    meanings: Mapping[str, str]
    """The tree's class for each label that the source spells differently."""
    comparison: Comparison

    @property
    def has_target(self) -> bool:
        return self.comparison.new_data.has_target


def evaluate_tree(
    model: ModelState, source: Source, reading: Mapping[str, Any], meanings: Mapping[str, str]
) -> EvaluatedTree:
    comparison = model.compare(source, Options().changed(reading), meanings)
    return EvaluatedTree(
        model=model, source=source, reading=reading, meanings=meanings, comparison=comparison
    )


def evaluate_on_opening(model: ModelState, source: Source) -> EvaluatedTree:
    """Evaluate on a source given in place of the tree's data. Training's layout is tried first."""
    given = model.schema.options.given()
    layout = {name: given[name] for name in _LAYOUT_OPTIONS if name in given}
    try:
        return evaluate_tree(model, source, reading=layout, meanings={})
    except DtreeError:
        if not layout:
            raise
        return evaluate_tree(model, source, reading={}, meanings={})


def refit_to_evaluated(evaluated: EvaluatedTree) -> Change:
    """Keep the tree's splits, and take every figure from the rows that it was evaluated on."""
    model, new_data = evaluated.model, evaluated.comparison.new_data
    # The options that name classes are set again below, once these rows' classes are known.
    changes: dict[str, Any] = dict.fromkeys((*_LAYOUT_OPTIONS, *OF_CLASSES))
    changes.update(evaluated.reading)
    if not new_data.is_weighted:
        changes["weight"] = None
    if not new_data.has_frequencies:
        changes["frequency"] = None
    schema = replace(model.schema, options=model.schema.options.changed(changes))
    dataset = _dataset_as_trained(schema, evaluated.source, needs_holdout=False)
    dataset = _with_decision_options(model.schema, dataset, evaluated.meanings)
    return refit_to_new_rows(model, dataset)


def _with_decision_options(
    schema: Schema, dataset: TableDataset, meanings: Mapping[str, str]
) -> TableDataset:
    """Give a data set the tree's costs, positive class and cut-off, under its own class names."""
    old, new = schema.target, dataset.target
    if not (isinstance(old, Classification) and isinstance(new, Classification)):
        return dataset
    new_name_of = {}
    for name in new.names:
        code = old.field.code_of(meanings.get(name, name))
        if code >= 0:
            new_name_of[old.names[code]] = name
    deciding = decision_options(old, schema.options, new_name_of)
    if len(new.names) != 2:
        deciding["cutoff"] = None
    return prepare(dataset.table, dataset.options.changed(deciding), dataset.schema.by_position)


def refit_to_new_rows(model: ModelState, dataset: TableDataset) -> Change:
    """Keep the tree's splits, and take every figure from data that has changed.

    The tree keeps a holdout only if the training rows are the same as before. Otherwise it may have
    been grown on any of the rows.
    """
    rows = text.plural(dataset.used_rows, "row")
    name = dataset.table.origin.name
    message = f"Refitted the same splits to the {rows} of {name}. Press u to undo it."
    if dataset.has_holdout and model.root.children and not _has_training_rows_of(model, dataset):
        dataset = prepare(dataset.table, _without_holdout(dataset.options))
        message += " There is no holdout, since the tree may have seen any row. Press o to set one."
    return Change(model.refitted(dataset), "the refit", message, is_choice=False)


def _has_training_rows_of(model: ModelState, dataset: TableDataset) -> bool:
    """Whether the two fingerprints agree before the slash, which is the training rows' digest."""
    training_digest, _, _ = (model.fingerprint or "").partition("/")
    return dataset.fingerprint.startswith(f"{training_digest}/")
