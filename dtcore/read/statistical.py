"""The files of SAS, SPSS and Stata.

SPSS and Stata store a column as codes, which may have labels. A column whose codes all have one is
read as categories. The hard case is a column where only some have: it may be categories of which a
few lack their label, or numbers such as an age, where 99 is labelled "Refused".
"""

import io
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from dtcore import text
from dtcore.errors import DtreeError, missing_extra
from dtcore.read.raw import Cells, Parsed, Raw, check_size

_FEW_CODES = 10
"""With more unlabelled codes than this, `_tidied` drops a column's categorical type."""
_XPORT_ZERO = 16.0**-65
"""What pandas makes of a 0 in a SAS transport file."""
_NO_ANSWER = re.compile(
    r"""
      refus(?:ed|al) | skipped | unknown | missing | ^(?:dk|na|n/a|iap|nap)\b
    | (?:refus|declin)\w*\ to\ (?:answer|respond|say|state)
    | (?:do(?:es)?\ ?n.?t|\bnot)\ known?\b
    | (?:in|no[nt].?)applicable
    | no\ (?:answer|response|opinion)
    | not\ (?:asked|stated|answered|available)
    | (?:valid|legitimate|logical)\ skip
    # These must stand alone, or between marks as in Other/Declined.
    | (?:^|[^\w\s]|\bor\b) \s* (?:refuse|declined?|skip|unsure|not\ sure) \s* (?:$|[^\w\s]|or\b)
    """,
    re.IGNORECASE | re.VERBOSE,
)
"""Labels such as Don't know, but not the ends of a scale, such as Know a lot or Very unsure."""
_NINES = re.compile(r"9+[5-9]?")
"""The codes that surveys use for no answer, such as 9, 98 and 997."""


def is_statistical(data: bytes) -> bool:
    return _format_of(data) is not None


def read_statistical(data: bytes) -> Raw:
    """Read data that `is_statistical`."""
    file_format = _format_of(data)
    assert file_format is not None
    try:
        return _read_with_labels(data, file_format)
    except DtreeError:
        raise
    except ImportError:
        raise missing_extra("SPSS", "spss") from None
    except Exception as error:  # these readers raise all kinds
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise DtreeError(f"It cannot be opened as a {file_format.name} file ({cause}).") from None


# The formats. Each reader refuses a large table by its header, before it reads any rows.


def _read_sas(data: bytes, with_labels: bool, format: Any, encoding: str) -> Any:
    """SAS keeps its labels in another file, so there are none to apply."""
    file: Any = pd.read_sas(io.BytesIO(data), format=format, encoding=encoding, iterator=True)
    with file:
        check_size(file.nobs if format == "xport" else file.row_count, len(file.columns))
        return file.read()


def _read_spss(data: bytes, with_labels: bool) -> Any:
    import pyreadstat

    _, header = pyreadstat.read_sav(io.BytesIO(data), metadataonly=True)
    check_size(header.number_rows or 0, header.number_columns or 0)
    frame, _ = pyreadstat.read_sav(io.BytesIO(data), apply_value_formats=with_labels)
    return frame


def _read_stata(data: bytes, with_labels: bool) -> Any:
    file: Any = pd.read_stata(io.BytesIO(data), convert_categoricals=with_labels, iterator=True)
    with file:
        columns = len(file.variable_labels())
        check_size(file._nobs, columns)  # pandas has no public name for the rows
        return file.read()


class _StatisticalFormat(NamedTuple):
    name: str
    signature: bytes
    """A pattern for the first bytes of a file."""
    read: Callable[..., pd.DataFrame]
    """Takes the bytes, and `with_labels`."""


_read_sas7bdat = partial(_read_sas, format="sas7bdat", encoding="infer")
_read_xport = partial(_read_sas, format="xport", encoding="latin-1")
_FORMATS = (
    _StatisticalFormat("SAS", rb"\x00{12}\xc2\xea\x81\x60", _read_sas7bdat),
    _StatisticalFormat("SAS", rb"HEADER RECORD\*{7}", _read_xport),
    _StatisticalFormat("SPSS", rb"\$FL[23]", _read_spss),
    _StatisticalFormat("Stata", rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01[\x00\x01]", _read_stata),
)


def _format_of(data: bytes) -> _StatisticalFormat | None:
    return next((known for known in _FORMATS if re.match(known.signature, data)), None)


# Codes and their labels


def _read_with_labels(data: bytes, file_format: _StatisticalFormat) -> Raw:
    """Read a file. A labelled column is categories, unless it is numbers with a few labels."""
    frame = file_format.read(data, with_labels=True)
    check_size(*frame.shape)
    labelled = [cells for _, cells in frame.items()]
    raw = Raw(list(frame.columns), list(map(_tidied, labelled)), {"format": file_format.name})
    partly_labelled = [index for index, cells in enumerate(labelled) if _unlabelled_codes(cells)]
    if not partly_labelled:
        return raw

    codes = file_format.read(data, with_labels=False)
    as_numbers: dict[int, Cells] = {}
    notes = []
    for index in partly_labelled:
        numbers = _as_numbers(_tidied(codes.iloc[:, index]), labelled[index])
        if numbers is None:
            continue
        as_numbers[index] = numbers
        no_answers = [f"'{label}'" for label in labelled[index][numbers.isna()].dropna().unique()]
        if no_answers:
            notes.append(
                f"{raw.names[index]} is read as numbers, with {text.listed(no_answers, 3)} as "
                "missing; --categorical reads the column as text."
            )

    def as_text(indexes: Collection[int]) -> dict[int, Cells]:
        return {index: raw.columns[index] for index in indexes}

    return replace(
        raw,
        columns=[as_numbers.get(index, cells) for index, cells in enumerate(raw.columns)],
        notes=tuple(notes),
        parsed=Parsed("point", dict.fromkeys(as_numbers, frozenset[str]()), as_text),
    )


def _tidied(cells: Cells) -> Cells:
    """A column without the oddities that the formats and their readers give it."""
    if cells.dtype == "float32":  # Stata's usual type. 1.7 is meant, not 1.70000005.
        # `as_written` in cells.py would leave values of over seven digits unshortened. Using it
        # would change them, and saved trees would no longer know their data by its fingerprint.
        return cells.astype(str).astype(float)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        if len(_unlabelled_codes(cells)) > _FEW_CODES:
            # A label such as "89 or older" becomes 89, so that the column reads as numbers.
            return cells.astype(object).replace(r"^(\d+)\s.*", r"\1", regex=True)
        return cells.cat.as_unordered()  # pandas orders all of Stata's labels, even regions
    if cells.dtype.kind == "f":
        return cells.mask(cells == _XPORT_ZERO, 0)
    return cells


def _unlabelled_codes(cells: Cells) -> list[float]:
    """The codes that have no label. It is empty for a column that has no labels at all."""
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        return []
    return [value for value in cells.cat.categories if not isinstance(value, str)]


def _as_numbers(codes: Cells, labelled: Cells) -> "Cells | None":
    """A partly labelled column's codes, if it is a count or a scale, with NaN for no answer.

    The result is None if the column is categories, of which a few lack their label.
    """
    unlabelled = _unlabelled_codes(labelled)
    pairs = pd.DataFrame({"code": codes, "label": labelled}).drop_duplicates("code")
    labels = {code: label for code, label in pairs.to_numpy() if isinstance(label, str)}
    no_answers = [code for code, label in labels.items() if _is_no_answer(code, label, unlabelled)]
    answers = [code for code in labels if code not in no_answers]

    is_mostly_numbers = len(unlabelled) > len(answers)
    # A scale has labels at its ends, such as Never and Always, and may have one in the middle.
    is_scale = (
        len(answers) > 0
        and min(answers) < min(unlabelled)
        and max(unlabelled) < max(answers)
        and len(unlabelled) >= len(answers) - 1
    )
    if is_mostly_numbers or is_scale:
        return codes.mask(codes.isin(no_answers))
    return None


def _is_no_answer(code: float, label: str, unlabelled: list[float]) -> bool:
    """Whether a code means no answer: by its label, or as a −9 or 99 far from the other codes."""
    if _NO_ANSWER.search(label):
        return True
    if re.search(r"\d", label):  # It is an amount, such as "99 or more".
        return False
    is_below = code < 0 <= min(unlabelled)
    is_above = code > 1.25 * max(unlabelled) + 1 and _NINES.fullmatch(f"{code:.0f}") is not None
    return is_below or is_above
