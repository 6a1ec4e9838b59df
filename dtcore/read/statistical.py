"""The files of SAS, SPSS and Stata."""

import io
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from dtcore import text
from dtcore.errors import DtreeError, missing_extra
from dtcore.read.raw import Cells, Parsed, Raw, check_size

FEW_CODES = 10
XPORT_ZERO = 16.0**-65
"""What pandas makes of a 0 in a SAS transport file."""
_NO_ANSWER = re.compile(
    r"(?i)refus|declin|know|unsure|not sure|missing|applicable|no (?:answer|response|opinion)"
    r"|not (?:asked|stated|answered|available)|skip|^(?:dk|na|n/a|iap|nap)\b"
)
_NINES = re.compile(r"9+[5-9]?")


def _sas(data: bytes, with_labels: bool, format: Any, encoding: str) -> Any:
    file: Any = pd.read_sas(io.BytesIO(data), format=format, encoding=encoding, iterator=True)
    with file:
        check_size(file.nobs if format == "xport" else file.row_count, len(file.columns))
        return file.read()


def _spss(data: bytes, with_labels: bool) -> Any:
    import pyreadstat

    header = pyreadstat.read_sav(io.BytesIO(data), metadataonly=True)[1]
    check_size(header.number_rows or 0, header.number_columns or 0)
    return pyreadstat.read_sav(io.BytesIO(data), apply_value_formats=with_labels)[0]


def _stata(data: bytes, with_labels: bool) -> Any:
    file: Any = pd.read_stata(io.BytesIO(data), convert_categoricals=with_labels, iterator=True)
    with file:
        columns = len(file.variable_labels())
        check_size(file._nobs, columns)  # pandas has no public name for the rows
        return file.read()


# Each format's name, first bytes and reader. A reader refuses a large table by its header.
_FORMATS: list[tuple[str, bytes, Callable[[bytes, bool], Any]]] = [
    ("SAS", rb"\x00{12}\xc2\xea\x81\x60", partial(_sas, format="sas7bdat", encoding="infer")),
    ("SAS", rb"HEADER RECORD\*{7}", partial(_sas, format="xport", encoding="latin-1")),
    ("SPSS", rb"\$FL[23]", _spss),
    ("Stata", rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01[\x00\x01]", _stata),
]


def is_statistical(data: bytes) -> bool:
    return any(re.match(magic, data) for _, magic, _ in _FORMATS)


def read_statistical(data: bytes) -> Raw | None:
    """The table in a SAS, SPSS or Stata file, or None if the data is in another format."""
    for name, magic, reader in _FORMATS:
        if re.match(magic, data):
            try:
                return _table(name, partial(reader, data))
            except DtreeError:
                raise
            except ImportError:
                raise missing_extra("SPSS", "spss") from None
            except Exception as error:  # these readers raise all kinds
                cause = str(error).strip().partition("\n")[0].rstrip(".")
                raise DtreeError(f"It cannot be opened as a {name} file ({cause}).") from None
    return None


def _table(name: str, read: Callable[[bool], pd.DataFrame]) -> Raw:
    """Value labels are categories, unless they only name a few points of a column of numbers."""
    frame = read(True)
    check_size(*frame.shape)
    labelled = [cells for _, cells in frame.items()]
    raw = Raw([*frame.columns], [*map(_column, labelled)], {"format": name})
    if not (partly := [at for at, cells in enumerate(labelled) if _unlabelled(cells)]):
        return raw
    codes, columns, measured, notes = read(False), raw.columns.copy(), [], []
    for at in partly:
        if (numbers := _as_numbers(_column(codes.iloc[:, at]), labelled[at])) is not None:
            columns[at] = numbers
            measured.append(at)
            lost_labels = labelled[at][numbers.isna()].dropna().unique()
            no_answers = [f"'{label}'" for label in lost_labels]
            if no_answers:
                notes.append(
                    f"{raw.names[at]} is read as numbers, with {text.listed(no_answers, 3)} as "
                    "missing; --categorical reads the column as text."
                )

    def with_labels(places: Collection[int]) -> dict[int, Cells]:
        return {at: raw.columns[at] for at in places}

    parsed = Parsed("point", dict.fromkeys(measured, frozenset[str]()), with_labels)
    return replace(raw, columns=columns, notes=(*notes,), parsed=parsed)


def _unlabelled(cells: Cells) -> list[float]:
    """The values that have no label, in a column where some have one."""
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        return []
    return [value for value in cells.cat.categories if not isinstance(value, str)]


def _as_numbers(codes: Cells, labelled: Cells) -> "Cells | None":
    """The codes of a count or a scale, with NaN for those that mean no answer.

    It is None for a column of categories, of which a few lack their label.
    """
    plain = _unlabelled(labelled)
    pairs = pd.DataFrame({"code": codes, "label": labelled}).drop_duplicates("code")
    labels = {code: label for code, label in pairs.values if isinstance(label, str)}
    no_answers = [code for code, label in labels.items() if _is_no_answer(code, label, plain)]
    named = [code for code in labels if code not in no_answers]
    has_named_ends = bool(named) and min(named) < min(plain) and max(plain) < max(named)
    if len(plain) <= len(named) and not (has_named_ends and len(plain) >= len(named) - 1):
        return None
    return codes.mask(codes.isin(no_answers))


def _is_no_answer(code: float, label: str, plain: list[float]) -> bool:
    """By its label, or by being a code such as −9 or 99 that lies apart from the other values."""
    is_below = code < 0 <= min(plain)
    is_above = code > 1.25 * max(plain) + 1 and _NINES.fullmatch(f"{code:.0f}")
    return bool(
        _NO_ANSWER.search(label) or ((is_below or is_above) and not re.search(r"\d", label))
    )


def _column(cells: Cells) -> Cells:
    if cells.dtype == "float32":  # Stata's usual type. 1.7 is meant, not 1.70000005.
        # Unlike `as_written`, this shortens values of over seven digits too. The fingerprints of
        # saved trees rest on that.
        return cells.astype(str).astype(float)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        if len(_unlabelled(cells)) > FEW_CODES:
            return cells.astype(object).replace(r"^(\d+)\s.*", r"\1", regex=True)  # 89 or older
        return cells.cat.as_unordered()  # pandas orders all of Stata's labels, even regions
    return cells.mask(cells == XPORT_ZERO, 0) if cells.dtype.kind == "f" else cells
