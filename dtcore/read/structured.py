"""Formats that say for themselves what their columns are: Parquet, Arrow and JSON."""

import io
import json
import re
from decimal import Decimal
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from dtcore.errors import DtreeError, missing_extra
from dtcore.read.raw import Raw, check_bytes, check_size


def read_parquet(data: bytes) -> Raw:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise missing_extra("Parquet", "parquet") from None
    try:
        # Spark's timestamps overflow as nanoseconds, from the year 2262.
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data), coerce_int96_timestamp_unit="us")
        about = file.metadata
        check_size(about.num_rows, about.num_columns)
        check_bytes(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
        frame = _from_arrow(file.read())
    except (pyarrow.ArrowException, OSError) as error:
        raise DtreeError(f"It is a damaged Parquet file ({error}).") from None
    named_index = any(name is not None for name in frame.index.names)
    return Raw.of(frame.reset_index(drop=not named_index), {"format": "Parquet"})


def _from_arrow(table: Any) -> pd.DataFrame:
    import pyarrow

    # Whole numbers with missing values would otherwise be rounded to floats.
    whole = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}
    frame: pd.DataFrame = pyarrow.table(table).to_pandas(types_mapper=whole.get)
    return frame


def as_frame(table: Any) -> pd.DataFrame:
    """A DataFrame from another library's table, an array, records, or a dict."""
    one_row = isinstance(table, dict) and all(map(pd.api.types.is_scalar, table.values()))
    try:
        if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pd.DataFrame | pd.Series):
            if find_spec("pyarrow"):
                return _from_arrow(table)
            table = table.to_dict(as_series=False)  # polars does not need pyarrow
        return pd.DataFrame([table] if one_row else table)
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


def read_json(content: str) -> Raw:
    # As decimals, numbers keep every digit.
    decoder = json.JSONDecoder(
        parse_int=Decimal, parse_float=Decimal, parse_constant=str, strict=False
    )
    documents: list[Any] = []
    blank, position = re.compile(r"\s*"), 0
    try:
        while (space := blank.match(content, position)) and space.end() < len(content):
            document, position = decoder.raw_decode(content, space.end())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise DtreeError(f"Line {error.lineno:,} is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise DtreeError("Its JSON is nested too deeply to be a table.") from None
    records = _records(documents[0]) if len(documents) == 1 else documents
    if not all(isinstance(record, dict) for record in records):
        raise DtreeError('It is JSON, but no list of records such as [{"age": 3}, {"age": 4}].')
    check_size(len(records), len({key for record in records for key in record}))
    form = "JSON" if len(documents) == 1 else "JSON Lines"
    return Raw.of(pd.json_normalize(records), {"format": form})


def _records(document: Any) -> list[Any]:
    """The document's list of records, which may be wrapped in an object."""
    if isinstance(document, dict):
        if document.get("format") == "dtree":
            raise DtreeError("It is a saved tree, not a table. Open it with dtree-tui.")
        lists = [
            v for v in document.values() if isinstance(v, list) and v and isinstance(v[0], dict)
        ]
        if len(lists) == 1:
            return lists[0]
        return [None] if all(isinstance(v, (list, dict)) for v in document.values()) else [document]
    return document if isinstance(document, list) else [document]
