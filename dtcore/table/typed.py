"""Reading new values the way a known column was read."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError, Progress
from dtcore.options import Options
from dtcore.read import dates, numbers
from dtcore.read.raw import Cells, Origin, Raw
from dtcore.read.source import Source, read
from dtcore.table.column import Column, Field, Kind, is_gap, look_up
from dtcore.table.kinds import Reader
from dtcore.table.words import Words


def typed_value(typed: str, field: Field) -> float:
    """One number or date as a user types it. The way it is shown always works."""
    typed = typed.strip()
    if field.kind == "date":
        orders = [field.spelling.date_order] if field.spelling.date_order else dates.ORDERS[:2]
        readings = {float(dates.dates([typed], order)[0]) for order in orders}
        values = [value for value in readings if not np.isnan(value)]
        if len(values) != 1:
            raise DtreeError(f"{field.name} needs a date such as 2024-01-31, not '{typed}'.")
        return values[0]
    marks = [field.spelling.decimal or "point", "point", "comma"]
    for decimal in ["point"] if numbers.PLAIN.fullmatch(typed) else marks:
        if not np.isnan(value := numbers.number(typed, decimal)):
            return value
    raise DtreeError(f"{field.name} needs a number, not '{typed}'.")


@dataclass(frozen=True, eq=False)
class NewRows:
    values: list[Array]
    """In the order of the fields. Those that were not asked for are empty."""
    rows: int
    notes: tuple[str, ...]


def read_new(
    source: Source,
    options: Options,
    trained: Mapping[str, str],
    needed: Sequence[str],
    progress: Progress,
) -> tuple[Origin, Raw]:
    """If the layout that the rows seem to have lacks a needed column, try that of training."""
    header = {"header": int(trained.get("header") != "none")}
    attempts: list[tuple[Origin, Raw] | DtreeError] = []
    layouts: list[dict[str, Any]] = [{}, header, {**header, "separator": trained.get("separator")}]
    once_only = isinstance(source, (str, Path)) and Path(source).expanduser().is_fifo()
    for more in layouts[:1] if once_only else layouts:
        try:
            origin, raw = read(source, options.changed(more | options.given()), True, progress)
        except DtreeError as error:
            attempts.append(error)
            continue
        if all(look_up(name, raw.names) is not None for name in needed):
            return origin, raw
        attempts.append((origin, raw))
    if isinstance(attempts[0], DtreeError):
        raise attempts[0]
    return attempts[0]


def conform(
    raw: Raw, fields: Sequence[Field], needed: Collection[int], options: Options
) -> NewRows:
    """Find the needed columns by name, and read them as they were read in training."""
    place = {index: look_up(fields[index].name, raw.names) for index in sorted(needed)}
    if absent := [fields[index].name for index, at in place.items() if at is None]:
        raise DtreeError(
            f"The tree needs {'a column' if len(absent) == 1 else 'columns'} that the data lacks: "
            f"{text.listed(absent)}. The data has {text.listed(raw.names, 12)}."
        )
    found = {index: at for index, at in place.items() if at is not None}
    asked: dict[int, Kind] = {at: fields[index].kind for index, at in found.items()}
    gaps = [word for i in found if fields[i].kind != "category" for word in fields[i].spelling.gaps]
    reader = Reader(raw, replace(options, gaps=(*options.gaps, *gaps)), asked)

    values, notes = [np.empty(0)] * len(fields), []
    for index, at in found.items():
        field, unseen = fields[index], 0
        if field.kind == "category":
            values[index], unseen = _codes(raw.columns[at], field)
        elif raw.columns[at].dtype.kind == "b" and field.kind == "number":
            values[index] = raw.columns[at].to_numpy(float, na_value=np.nan)
        else:
            column = reader.column(at, field.spelling)
            if column.problem and field.kind == "date":
                raise DtreeError(f"{field.name} cannot be read: {column.problem}.")
            if column.field.spelling.lenient and not field.spelling.lenient:
                found_there = column.notes[-1].partition(f", which is no {field.kind}. ")[0]
                raise DtreeError(
                    f"{found_there}, which is no {field.kind}. Correct it, or give it to --gaps."
                )
            values[index] = column.values
            notes += [*column.notes, *_differences(field, column)]
        blank = int(np.count_nonzero(is_gap(values[index]))) - unseen
        said = [text.plural(blank, "gap")] * bool(blank)
        said += [text.plural(unseen, "unseen category", "unseen categories")] * bool(unseen)
        if said:
            notes.append(f"{field.name}: {' and '.join(said)}, treated as missing.")
    return NewRows(values, len(raw.columns[0]), tuple(notes))


def _differences(field: Field, column: Column) -> Iterator[str]:
    """Signs that the new column may not mean what it meant in training."""
    old, new = field.spelling, column.field.spelling
    if old.percent != new.percent and column.missing < len(column.values):
        had = (
            "had percent signs, so 5% has to be 0.05 here"
            if old.percent
            else "had no percent signs"
        )
        yield f"Check {field.name}: in training it {had}."
    if old.date_order and new.date_order not in (None, old.date_order):
        yield f"{field.name} is read as {new.date_order}, but was {old.date_order} in training."


def _codes(cells: Cells, field: Field) -> tuple[Array, int]:
    """The field's code for each cell, and how many cells hold a category that it does not have."""
    words, gaps = Words.of(cells), numbers.ALWAYS_GAPS | set(field.spelling.gaps)
    spelled = zip(map(str, [*words.originals, ""]), words.words, strict=True)
    codes = np.array(
        [field.codes.get(cell, field.code_of(word)) for cell, word in spelled], np.int32
    )
    unseen = (codes < 0) & ~words.among(gaps | words.gap_words)
    return codes[words.codes], int(words.counts[unseen].sum())
