"""Giving a model its data: a new table, or other settings."""

from dataclasses import replace

import numpy as np

from dtcore import edit, text
from dtcore.errors import DtreeError, Progress, silent
from dtcore.exploration.history import Change
from dtcore.exploration.operations import OWN_FIGURES
from dtcore.model import Model
from dtcore.options import CHECKING, GROWING, OPTIONS, READING, Options
from dtcore.rules import Stop
from dtcore.split import Split
from dtcore.table.column import Field, look_up
from dtcore.table.sheet import Sheet
from dtcore.table.table import IS_TARGET, IS_WEIGHT, Table, prepare
from dtcore.tree import Draft, Node, Outline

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
    before = model.data
    same_draw = (options.holdout, options.seed) == (before.options.holdout, before.options.seed)
    table = prepare(sheet or before.sheet, options, before.by_position and same_draw)
    kept = bool(model.root.children)
    if table.target.name != before.target.name:
        message = f"Now predicting {table.target.name}." + " u brings the old tree back." * kept
        return Change(start(table), "the new target", message, drops_tree=kept)
    message, had_splits = _what_changed(before, table), kept
    if lost := [i for i in model.columns_used if _place(model.schema.fields[i], table) is None]:
        draft = Draft.of(model.root)
        draft.splits = {n: own for n, own in draft.splits.items() if own[0].column not in lost}
        model, kept = model.with_root(draft.build()), 0 in draft.splits
        names = text.listed([model.schema.fields[index].name for index in lost], 3)
        message += f" The splits on {names} no longer fit and were cut; u brings them back."
    moved = recompute(model, table, progress)
    moved = replace(moved, dataset=moved.data.reusing(before))
    message += OWN_FIGURES * bool(kept and model.schema.imported)
    if kept and _may_have_trained(before, table):
        root = _regrown(model.root, moved, progress)
        schema = replace(moved.schema, holdout_seen=("editing",) * root.has_hand)
        moved = Model(schema, root, moved.dataset)
        message += " The tree had seen those rows, so it was grown again without them."
        message += " Hand-made splits were kept." * moved.root.has_hand
    elif kept and not lost:
        message += " The splits were kept; g grows the tree again under the new settings."
    return Change(moved, "the change of settings", message, drops_tree=had_splits and not kept)


def _what_changed(before: Table, table: Table) -> str:
    said = [table.rules.title] * (table.rules.title != before.rules.title)
    if table.features != before.features:
        said.append(f"{text.plural(len(table.features), 'column')} in use")
    said += [
        f"{name.replace('_', ' ')} {'unset' if value is None else value}"
        for name, value in vars(table.options).items()
        if OPTIONS[name].metadata["group"] in (GROWING, CHECKING)
        and name not in ("algorithm", "criterion")
        and value != getattr(before.options, name)
    ]
    return f"Now {'; '.join(said)}." if said else "The table was read again."


def _may_have_trained(before: Table, table: Table) -> bool:
    """Whether some of the new holdout's rows were training rows before."""
    if table.sheet.rows != before.sheet.rows:
        return bool(len(table.holdout))
    return bool(np.isin(table.holdout, before.train).any())


def _regrown(old: Node, model: Model, progress: Progress) -> Node:
    """The tree as its new training rows would have it: whole if it was whole, or else as large."""
    table = model.data
    if all(node.children or node.stop not in (None, Stop.PRUNED) for node in Outline(old).nodes):
        return edit.grow_below(model.data, model.root, (), progress)
    limited = replace(table, rules=replace(table.rules, max_leaves=old.leaves))
    draft = Draft.of(edit.grow_below(limited.reusing(table), model.root, (), progress))
    draft.stop = [None if stop is Stop.LEAVES else stop for stop in draft.stop]
    return draft.build()


def toggled(table: Table, column: int) -> Options:
    """The options that bring a column in, or leave it out."""
    if (reason := table.left_out.get(column)) in (IS_TARGET, IS_WEIGHT):
        raise DtreeError(f"{table.fields[column].name} is {reason}.")
    features = [*table.features, column] if reason else [f for f in table.features if f != column]
    if not features:
        raise DtreeError("That is the last column in use. Bring another in first.")
    if not (reason or table.options.features):
        return replace(table.options, ignore=(*table.options.ignore, table.fields[column].name))
    if list(table.features) == sorted(table.features):
        features.sort()
    return replace(table.options, features=tuple(table.fields[f].name for f in features), ignore=())


def _place(field: Field, table: Table) -> int | None:
    """The table's column of this name and kind."""
    at = look_up(field.name, table.sheet.names)
    return at if at is not None and table.fields[at].kind == field.kind else None


def moved_to(model: Model, table: Table) -> tuple[Node, Table]:
    """The model's tree in this table's terms. Columns and categories go by name."""
    old, columns = model.schema.fields, list(table.sheet.columns)
    places: dict[int, tuple[int, list[int]]] = {}
    for index in model.columns_used:
        field = old[index]
        if (at := _place(field, table)) is None:
            raise DtreeError(
                f"The tree splits on {field.name}, and there is no such {field.kind} column."
            )
        new = columns[at].field
        codes = [new.codes[n] if n in new.codes else new.code_of(n) for n in field.categories]
        # A category that the new rows lack stays in its group.
        if lost := [name for name, code in zip(field.categories, codes, strict=True) if code < 0]:
            new = replace(new, categories=(*new.categories, *lost))
            codes = [
                new.codes[n] if c < 0 else c for n, c in zip(field.categories, codes, strict=True)
            ]
            columns[at] = replace(columns[at], field=new)
            table = replace(table, sheet=replace(table.sheet, columns=tuple(columns)))
        places[index] = at, codes
    if all(own == (index, [*range(len(own[1]))]) for index, own in places.items()):
        return model.root, table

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
    return draft.build(), table


def recompute(model: Model, table: Table, progress: Progress = silent) -> Model:
    """The model's splits, with figures from this table."""
    shape, table = moved_to(model, table)
    seen = model.schema.holdout_seen if len(table.holdout) else ()
    root = edit.refit_all(table, shape, progress)
    return Model(replace(table.schema, holdout_seen=seen), root, table)
