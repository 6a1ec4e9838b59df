"""Giving a model its data: a new table, other settings, or the data of a saved tree."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dtcore import edit, store
from dtcore.errors import DtreeError, Progress, silent
from dtcore.exploration.history import Change
from dtcore.model import Model
from dtcore.options import OPTIONS, READING, Options
from dtcore.read.source import Source, path_of
from dtcore.split import Split
from dtcore.survey import Study
from dtcore.table.column import look_up
from dtcore.table.kinds import load_sheet
from dtcore.table.sheet import Sheet
from dtcore.table.table import IS_TARGET, IS_WEIGHT, Table, prepare
from dtcore.tree import Draft

SHEET_OPTIONS = [name for name, option in OPTIONS.items() if option.metadata["group"] == READING]
SHEET_OPTIONS += ["categorical", "numeric", "dates"]


def reads_alike(one: Options, other: Options) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in SHEET_OPTIONS)


def start(table: Table) -> Model:
    return Model.on(table, edit.plant(table))


def configure(
    model: Model, options: Options, sheet: Sheet | None = None, progress: Progress = silent
) -> Change:
    """Other settings, and perhaps the data read another way. The splits stay if they can."""
    before = model.data.table
    table = prepare(sheet or before.sheet, options)
    message = f"Now {table.rules.title}."
    if table.target.name != before.target.name:
        return Change(start(table), "the new target", f"Now predicting {table.target.name}.")
    if model.root.children:
        message += " The splits were kept; g grows the tree again under the new settings."
    try:
        moved = recompute(model, table, progress)
    except DtreeError as error:
        moved, message = start(table), f"{error} The tree starts again; u brings the old one back."
    moved = replace(moved, study=Study(moved.data.table, model.study))
    return Change(moved, "the change of settings", message)


def toggled(table: Table, column: int) -> Options:
    """The options that bring a column in, or leave it out."""
    if (reason := table.left_out.get(column)) in (IS_TARGET, IS_WEIGHT):
        raise DtreeError(f"{table.fields[column].name} is {reason}.")
    features = [*table.features, column] if reason else [f for f in table.features if f != column]
    if not features:
        raise DtreeError("That is the last column in use. Bring another in first.")
    if list(table.features) == sorted(table.features):
        features.sort()
    return replace(table.options, features=tuple(table.fields[f].name for f in features), ignore=())


def recompute(model: Model, table: Table, progress: Progress = silent) -> Model:
    """The model's splits, with figures from this table. Columns and categories go by name."""
    old, columns = model.schema.fields, list(table.sheet.columns)
    places: dict[int, tuple[int, list[int]]] = {}
    for index in model.columns_used:
        field, at = old[index], look_up(old[index].name, table.sheet.names)
        if at is None or columns[at].field.kind != field.kind:
            raise DtreeError(
                f"The tree splits on {field.name}, and there is no such {field.kind} column."
            )
        new = columns[at].field
        codes = [new.code_of(category) for category in field.categories]
        # A category that the new rows lack stays in its group.
        lost = [name for name, code in zip(field.categories, codes, strict=True) if code < 0]
        if lost:
            new = replace(new, categories=(*new.categories, *lost))
            columns[at] = replace(columns[at], field=new)
            table = replace(table, sheet=replace(table.sheet, columns=tuple(columns)))
        places[index] = at, [new.code_of(category) for category in field.categories]

    def moved(split: Split) -> Split:
        at, codes = places[split.column]
        taken: set[int] = set()  # two old categories may now be one
        groups = []
        for group in split.groups:
            groups.append(tuple(sorted({codes[code] for code in group} - taken)))
            taken.update(groups[-1])
        return split._replace(column=at, groups=tuple(groups))

    draft = Draft.of(model.root)
    draft.splits = {n: (moved(split), *rest) for n, (split, *rest) in draft.splits.items()}  # type: ignore[misc]
    fitted = Model.on(table, edit.refit_all(table, draft.build(), progress))
    on_holdout = model.schema.pruned_on_holdout
    return replace(fitted, schema=replace(table.schema, pruned_on_holdout=on_holdout))


class Resumed(NamedTuple):
    model: Model
    message: str
    changed: Table | None = None
    """The data as it is now, if that is not what the tree was grown on."""


def resume(path: str | Path, data: Source | None = None, progress: Progress = silent) -> Resumed:
    return reunite(Model(*store.read(path, progress)), data, progress)


def reunite(model: Model, data: Source | None = None, progress: Progress = silent) -> Resumed:
    """Find a saved tree's data, where it was or where the user says it is."""
    schema, limits = model.schema, "It can be read, exported and asked for predictions."
    source, place = schema.origin.location if data is None else data, path_of(schema.origin)
    if source is None:
        return Resumed(model, f"The tree's data was not in a file; --data names it. {limits}")
    try:
        if data is None and place and not place.is_file():
            raise DtreeError(f"{place} is gone; --data names its new place.")
        table = prepare(load_sheet(source, schema.options, progress), schema.options)
    except DtreeError as error:
        if data is not None:
            raise
        return Resumed(model, f"The tree is open without its data: {error} {limits}")
    if table.fingerprint == schema.fingerprint:
        whole = replace(table.schema, pruned_on_holdout=schema.pruned_on_holdout)
        return Resumed(Model(whole, model.root, Study(table)), "Opened the tree with its data.")
    return Resumed(model, f"The data has changed, so the tree is open without it. {limits}", table)
