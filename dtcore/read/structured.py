"""Formats that say for themselves what their columns are: Parquet, ARFF and JSON."""

import io
import json
import re
from decimal import Decimal
from typing import Any

import arff
import pandas as pd

from dtcore.errors import DtreeError
from dtcore.read.raw import Raw, check_bytes, check_size

_ATTRIBUTE = r"""(?im)^(\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)"""
_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_COMMENT = re.compile(rf"""(?m)^((?:[^'"%\n]|{_QUOTED})*?)[ \t]+%.*""")


def read_parquet(data: bytes) -> Raw:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise DtreeError("Parquet needs the parquet extra. Run: pip install pyarrow") from None
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        about = file.metadata
        check_size(about.num_rows, about.num_columns)
        check_bytes(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
        # Whole numbers with gaps would otherwise be rounded to floats.
        whole = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}
        frame = file.read().to_pandas(types_mapper=whole.get)
    except (pyarrow.ArrowException, OSError) as error:
        raise DtreeError(f"It is a damaged Parquet file ({error}).") from None
    named_index = any(name is not None for name in frame.index.names)
    return Raw.of(frame.reset_index(drop=not named_index), {"format": "Parquet"})


def read_arff(content: str) -> Raw:
    declared: dict[str, tuple[str, str | None]] = {}

    def as_string(match: re.Match[str]) -> str:
        letters = dict.fromkeys(re.findall("[dMy]", match[3]))
        order = "".join(letters).lower()
        declared[match[2].strip("'\"")] = "date", order if order in ("dmy", "mdy") else "ymd"
        return f"{match[1]}string"

    # The library knows no dates, and cuts the decimals off what is declared an integer.
    content = re.sub(r"\r\n?", "\n", content)
    content = re.sub(_ATTRIBUTE + r"date\b(.*)$", as_string, content)
    content = re.sub(_ATTRIBUTE + r"(?:integer|real|numeric)\b.*$", r"\1numeric", content)
    content = re.sub(r"(?im)^\s*(@relation|@attribute)\s+", r"\1 ", content)
    if "%" in content:  # It knows comments only as whole lines.
        content = _COMMENT.sub(r"\1", content)
    if weighted := re.search(r"(?m),\s*\{[\d.]+\}\s*$", content):
        line = content.count("\n", 0, weighted.start()) + 1
        raise DtreeError(f"Line {line:,} has a weight. Make it an attribute, and give --weight.")
    try:
        parsed = arff.loads(content)
    except (arff.ArffException, ValueError) as error:
        raise DtreeError(f"It is not valid ARFF: {error}") from None
    frame = pd.DataFrame(parsed["data"], columns=[n for n, _ in parsed["attributes"]], dtype=object)
    for name, kind in parsed["attributes"]:
        if isinstance(kind, list):
            frame[name] = pd.Categorical(frame[name], list(dict.fromkeys(kind)))
        elif kind == "STRING":
            declared.setdefault(name, ("category", None))
        else:
            frame[name] = frame[name].astype(float)
    return Raw.of(frame, {"format": "ARFF"}, declared=declared)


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
