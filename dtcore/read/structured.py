"""Tables that say for themselves what their columns are: Parquet, JSON and Python's objects."""

import io
import json
import re
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtcore.errors import DtreeError, missing_extra
from dtcore.read.raw import Raw, check_bytes, check_size

PARQUET_MARK = b"PAR1"
"""A Parquet file begins and ends with this."""
_JSON_START = re.compile(rb'\s*(?:\[\s*[\[{\]]|\{\s*["}])')
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_NOT_SPACE = re.compile(r"\S")


# Parquet


def starts_as_parquet(head: bytes) -> bool:
    """Whether a file's first bytes are Parquet's, and not text with a column called PAR1."""
    return head.startswith(PARQUET_MARK) and b"\0" in head[:200]


def is_parquet(data: bytes) -> bool:
    """Whether a whole file is Parquet, even if its end has been cut off."""
    return starts_as_parquet(data) or (
        data.startswith(PARQUET_MARK) and data.endswith(PARQUET_MARK)
    )


def read_parquet(data: bytes) -> Raw:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise missing_extra("Parquet", "parquet") from None
    try:
        # Spark's timestamps overflow as nanoseconds, from the year 2262.
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data), coerce_int96_timestamp_unit="us")
        metadata = file.metadata
        check_size(metadata.num_rows, metadata.num_columns)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups))
        frame = _from_arrow(file.read())
    except (pyarrow.ArrowException, OSError) as error:
        raise DtreeError(f"It is a damaged Parquet file ({error}).") from None
    # pandas saves its index too. One that has a name is a column like any other.
    has_named_index = any(name is not None for name in frame.index.names)
    return Raw.of(frame.reset_index(drop=not has_named_index), {"format": "Parquet"})


def _from_arrow(table: Any) -> pd.DataFrame:
    import pyarrow

    # With missing values, whole numbers would otherwise become floats, and large ones be rounded.
    whole = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}
    frame: pd.DataFrame = pyarrow.table(table).to_pandas(types_mapper=whole.get)
    return frame


# JSON


def is_json(data: bytes, path: Path | None) -> bool:
    """Whether text is meant to be JSON, by how it begins or by the name of its file."""
    has_suffix = path is not None and path.suffix.lower() in _JSON_SUFFIXES
    return has_suffix or _JSON_START.match(data) is not None


def read_json(content: str) -> Raw:
    """Read JSON that holds a list of records, or JSON Lines with a record on each line."""
    documents = _documents(content)
    if len(documents) == 1:
        records, format_name = _records_in(documents[0]), "JSON"
    else:
        records, format_name = documents, "JSON Lines"
    if not all(isinstance(record, dict) for record in records):
        raise _no_records()
    check_size(len(records), len({key for record in records for key in record}))
    return Raw.of(pd.json_normalize(records), {"format": format_name})


def _documents(content: str) -> list[Any]:
    # As decimals, numbers keep every digit.
    decoder = json.JSONDecoder(
        parse_int=Decimal, parse_float=Decimal, parse_constant=str, strict=False
    )
    documents = []
    position = 0
    try:
        while start := _NOT_SPACE.search(content, position):
            document, position = decoder.raw_decode(content, start.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise DtreeError(f"Line {error.lineno:,} is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise DtreeError("Its JSON is nested too deeply to be a table.") from None
    return documents


def _records_in(document: Any) -> list[Any]:
    """A document's records: the list that it is, the one list of objects in it, or just itself."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        raise _no_records()
    if document.get("format") == "dtree":
        raise DtreeError("It is a saved tree, not a table. Open it with dtree-tui.")
    wrapped: list[list[Any]] = [value for value in document.values() if _is_list_of_objects(value)]
    if len(wrapped) == 1:
        return wrapped[0]
    # An object with no plain value is not a record.
    if all(isinstance(value, (list, dict)) for value in document.values()):
        raise _no_records()
    return [document]


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict)


def _no_records() -> DtreeError:
    return DtreeError('It is JSON, but no list of records such as [{"age": 3}, {"age": 4}].')


# Python's objects


def as_frame(table: Any) -> pd.DataFrame:
    """A DataFrame from another library's table, an array, records, or a dict."""
    is_one_row = isinstance(table, dict) and all(map(pd.api.types.is_scalar, table.values()))
    try:
        if is_one_row:
            return pd.DataFrame([table])
        if isinstance(table, pd.DataFrame | pd.Series) or not hasattr(table, "__arrow_c_stream__"):
            return pd.DataFrame(table)
        if find_spec("pyarrow"):
            return _from_arrow(table)
        return pd.DataFrame(table.to_dict(as_series=False))  # polars does not need pyarrow
    except (ValueError, TypeError, AttributeError) as error:
        raise DtreeError(f"A table is a DataFrame or a path. This is neither: {error}") from None


def as_one_row(row: Any) -> Any:
    """A Series or a flat sequence as a table of one row. Anything else is a table already."""
    if isinstance(row, pd.Series):
        return pd.DataFrame([row.to_dict()])
    if isinstance(row, (int, np.integer)):
        raise DtreeError(f"Give the row itself, such as X.iloc[{row}], and not its number.")
    is_flat = isinstance(row, (list, tuple, np.ndarray)) and all(map(pd.api.types.is_scalar, row))
    return pd.DataFrame([list(row)]) if is_flat else row
