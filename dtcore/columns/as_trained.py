"""Finding a tree's columns in other data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dtcore.columns.column import Field
from dtcore.errors import DtreeError, Progress
from dtcore.options import Options
from dtcore.read.raw import Origin, Raw
from dtcore.read.source import Source, read
from dtcore.util.files import expanded


def read_as_trained(
    source: Source,
    options: Options,
    trained: Mapping[str, str],
    needed: Sequence[Field],
    as_text: bool,
    progress: Progress,
) -> tuple[Origin, Raw]:
    """Read a source. If the layout found lacks a needed column, try the layout of training."""
    header = {"header": 0 if trained.get("header") == "none" else 1}
    layouts: list[dict[str, Any]] = [{}, header, {**header, "separator": trained.get("separator")}]
    if "sheet" in trained:
        layouts.append({"sheet": trained["sheet"]})
    is_file = isinstance(source, (str, Path)) and not expanded(source).is_fifo()
    attempts: list[tuple[Origin, Raw] | DtreeError] = []
    for more in layouts if is_file or isinstance(source, bytes) else layouts[:1]:
        try:
            changed = options.changed(more | options.given()) if more else options
            origin, raw = read(source, changed, as_text, progress, trained.get("encoding"))
        except DtreeError as error:
            attempts.append(error)
            continue
        if all(position_of(field, raw) is not None for field in needed):
            return origin, raw
        attempts.append((origin, raw))
    if isinstance(attempts[0], DtreeError):
        raise attempts[0]
    return attempts[0]


def position_of(field: Field, raw: Raw) -> int | None:
    """The position of a training column among the new rows' columns, if they have it."""
    return raw.position(field.name, field.source_name)
