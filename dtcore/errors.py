"""Errors and warnings for the user."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches

from dtcore import text
from dtcore.passwords import with_addresses_cleared


class DtreeError(ValueError):
    """Bad input or an impossible request. The message names the cause and the way out.

    A message may quote what was typed, so passwords are taken out of any address in it.
    """

    def __init__(self, message: str) -> None:
        super().__init__(with_addresses_cleared(message))


class TooLarge(DtreeError):
    """A table is past a limit of what is read into memory."""


class NoTableChosen(DtreeError):
    """A database has several tables, and the options name none."""

    def __init__(self, name: str, tables: list[str]) -> None:
        super().__init__(
            f"{name} has {text.plural(len(tables), 'table')}: {text.listed(tables, 12)}. "
            "Choose one with --table, or give --query."
        )
        self.name = name
        self.tables = tables


class QueryFailed(DtreeError):
    """A database gave no answer that can be used. Asking again may help."""


class DataWarning(UserWarning):
    """A decision made in reading the data, which the caller should know of."""


def warn(notes: Iterable[str], stacklevel: int) -> None:
    """Issue each note as a `DataWarning`. `stacklevel` is counted from the caller."""
    for note in notes:
        warnings.warn(text.visible(note), DataWarning, stacklevel=stacklevel + 1)


def unknown(what: str, name: str, known: Iterable[str]) -> DtreeError:
    """The error for an unknown name. It suggests the nearest known name, or else lists them."""
    names = list(known)
    folded = {other.casefold(): other for other in names}
    if nearest := get_close_matches(name.casefold(), folded, n=1, cutoff=0.5):
        return DtreeError(f"There is no {what} '{name}'. Did you mean '{folded[nearest[0]]}'?")
    listed = ", ".join(names[:12]) + (", …" if len(names) > 12 else "")
    return DtreeError(f"There is no {what} '{name}'. Choose from: {listed}.")


def missing_extra(what: str, extra: str) -> DtreeError:
    """The error for a feature whose optional package is not installed."""
    packages = {
        "parquet": "pyarrow",
        "spss": "pyreadstat",
        "postgres": "'psycopg[binary]'",
        "spark": "'pyspark[connect]'",
    }
    return DtreeError(f"{what} needs the {extra} extra. Run: pip install {packages[extra]}")
