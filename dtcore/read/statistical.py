"""The files of SAS, SPSS and Stata."""

import io
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from dtcore.errors import DtreeError, missing_extra
from dtcore.read.raw import Cells, Raw, check_size

# Each format's name, first bytes and reader.
_FORMATS: list[tuple[str, bytes, Callable[[Any], Any]]] = [
    (
        "SAS",
        rb"\x00{12}\xc2\xea\x81\x60",
        partial(pd.read_sas, format="sas7bdat", encoding="infer"),
    ),
    ("SAS", rb"HEADER RECORD\*{7}", partial(pd.read_sas, format="xport", encoding="latin-1")),
    ("SPSS", rb"\$FL[23]", pd.read_spss),
    ("Stata", rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01[\x00\x01]", pd.read_stata),
]
FEW_CODES = 10
XPORT_ZERO = 16.0**-65
"""What pandas makes of a 0 in a SAS transport file."""


def is_statistical(data: bytes) -> bool:
    return any(re.match(magic, data) for _, magic, _ in _FORMATS)


def read_statistical(data: bytes) -> Raw | None:
    """The table in a SAS, SPSS or Stata file, or None if the data is in another format."""
    for name, magic, reader in _FORMATS:
        if re.match(magic, data):
            try:
                frame = reader(io.BytesIO(data))
            except ImportError:
                raise missing_extra("SPSS", "spss") from None
            except Exception as error:  # these readers raise all kinds
                cause = str(error).strip().partition("\n")[0].rstrip(".")
                raise DtreeError(f"It cannot be opened as a {name} file ({cause}).") from None
            check_size(*frame.shape)
            return Raw([*frame], [_column(cells) for _, cells in frame.items()], {"format": name})
    return None


def _column(cells: Cells) -> Cells:
    if cells.dtype == "float32":  # Stata's usual type. 1.7 is meant, not 1.70000005.
        return cells.astype(str).astype(float)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        unlabelled = sum(not isinstance(value, str) for value in cells.cat.categories)
        if unlabelled > FEW_CODES:  # numbers, with labels for a few codes such as "refused"
            return cells.astype(object).replace(r"^(\d+)\s.*", r"\1", regex=True)  # 89 or older
        return cells.cat.as_unordered()  # pandas orders all of Stata's labels, even regions
    return cells.mask(cells == XPORT_ZERO, 0) if cells.dtype.kind == "f" else cells
