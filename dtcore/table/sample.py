"""The typed sample of a table that stays in its database."""

from dataclasses import replace

import numpy as np

from dtcore.database.engine import Type
from dtcore.database.table import TableSummary, most_listed
from dtcore.read.numbers import EXACT_BELOW
from dtcore.table.table import Remote, Table
from dtcore.tree.field import is_missing


def as_sample(table: Table, survey: TableSummary) -> Table:
    """Take the listed cells off the end of a table that was typed from `TableSummary.cells`."""
    rows, columns, listed, missing = len(survey.sample), [], {}, []
    for at, column in enumerate(table.columns):
        own = replace(column, values=column.values[:rows])
        if at in survey.listed:
            listed[at] = column.values[rows:]
            missing.append(int(survey.listed[at].rows[is_missing(listed[at])].sum()))
        else:
            # How often a number such as -999 stands for a missing value is judged by the sample.
            coded = own.missing - int(survey.sample[at].isna().sum())
            missing.append(survey.missing[at] + round(coded * survey.size / max(rows, 1)))
        columns.append(
            replace(own, problem=own.problem or cannot_count(own.field.kind, survey, at))
        )
    return replace(table, columns=tuple(columns), remote=Remote(survey, listed, missing))


def is_native(kind: str, survey: TableSummary, at: int) -> bool:
    """Whether the database's own values are those of a column of this kind."""
    own = survey.table.columns[at].type
    if own is Type.FLOAT_32 and at in survey.listed:  # its 1.70000005 is our 1.7
        return False
    numbers = Type.WHOLE, Type.FLOAT, Type.FLOAT_32
    return (kind == "date" and own is Type.MOMENT) or (kind == "number" and own in numbers)


def cannot_count(kind: str, survey: TableSummary, at: int) -> str | None:
    """The problem of a column of this kind whose cells would have to be looked up, and cannot."""
    if is_native(kind, survey, at):
        return None
    if at in survey.listed:
        is_whole = survey.table.columns[at].type is Type.WHOLE
        is_long = is_whole and (np.abs(survey.listed[at].keys) >= EXACT_BELOW).any()
        return "it has whole numbers beyond 2^53; cast it to text in --query" if is_long else None
    most = most_listed(survey.table.columns[at].type)
    problem = f"it has over {most:,} different values, too many to count in a database"
    return problem if kind == "category" else f"{problem} as text; cast it in --query"


def with_every_value(table: Table) -> Table:
    """The sample with some made-up rows, so that a listed value is in it once only if it is in
    the table once, and none is absent. Classes and identifiers are judged by that.
    """
    assert table.remote is not None
    added = {}
    for at, values in table.remote.listed.items():
        known, sampled = ~is_missing(values), np.sort(table.values[at])
        different, place = np.unique(values[known], return_inverse=True)
        wanted = np.minimum(np.bincount(place, table.remote.survey.listed[at].rows[known]), 2)
        found = sampled.searchsorted(different, "right") - sampled.searchsorted(different)
        added[at] = different.repeat(np.maximum(wanted - found, 0).astype(np.intp))
    more, columns = max(map(len, added.values()), default=0), []
    for at, column in enumerate(table.columns):
        own = added.get(at, column.values[:0])
        blank = np.full(more - len(own), -1 if column.is_category else np.nan, own.dtype)
        columns.append(replace(column, values=np.concatenate((column.values, own, blank))))
    return replace(table, columns=tuple(columns))
