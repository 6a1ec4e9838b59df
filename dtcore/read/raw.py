"""The raw table that every reader produces, and the limits that all of them keep to."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import pandas as pd

from dtcore.arrays import Array
from dtcore.errors import DtreeError, TooLarge
from dtcore.read.names import NameIndex, from_pandas

# How a table holds a column, which is what SQL that reads the column must know.


StoredType = Literal[
    "unknown",  # in a tree that was saved before format version 6
    "number",
    "float32",
    "money",
    "boolean",
    "timestamp",  # or a date
    "nanoseconds",  # a timestamp that is finer than our microseconds
    "zoned",  # a timestamp with a time zone
    "text",
    "bytes",  # read as hexadecimal digits
    "other",  # read as the text that it is cast to
]
TextForm = Literal[
    "plain",
    "untidy",  # categories with several spellings, or ISO dates with a T or a Z
    "formatted",  # numbers or dates that no cast reads, such as $1,200 or 13/01/2024
]


class Stored(NamedTuple):
    type: StoredType = "unknown"
    form: TextForm = "plain"
    missing: tuple[str, ...] = ()
    """The cells besides NULL that a database holds for a missing value, such as NaN."""
    conversion: str = ""
    """For formatted text, SQL that gives every one of its values, if we found any. {} is a cell."""

    @property
    def is_text(self) -> bool:
        """Whether we read the cells as text."""
        return self.type in ("text", "bytes", "other")


# The raw table that every reader produces, and the limits that all of them keep.


Cells: TypeAlias = "pd.Series[Any]"

MAX_BYTES = 2 * 2**30
PIECE = 1 << 24
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000
GIVEN_NAMES, REPLACED_NAMES = "names", "replaced_names"
"""A layout's keys for the names of `--names`, and for those of the header, as lines of CSV."""
COUNTED_IN = "counted in"
"""A layout's key for the database that the rows stayed in."""


class Pasted(bytes):
    """A table that was pasted, as UTF-8. It has no file until its tree is saved."""

    @classmethod
    def of(cls, pasted: str) -> "Pasted":
        """A terminal sends line ends as it would the Enter key."""
        return cls(re.sub(r"\r\n?", "\n", pasted).encode(errors="replace"))

    def path_beside(self, tree: Path) -> Path:
        """Named after its content too, so that it never replaces another table."""
        return tree.with_name(f"{tree.stem}-{hashlib.sha256(self).hexdigest()[:8]}.txt")


@dataclass(frozen=True)
class Origin:
    """Where data came from, and what was decided in reading it."""

    name: str
    location: str | None = None
    """An absolute path, a bundled table's name, or a server's address without its password."""
    layout: dict[str, str] = field(default_factory=dict)
    """The format, encoding, separator and so on, for the user to check."""
    target: str | None = None
    """The target that the data itself names."""
    pasted: Pasted | None = field(default=None, repr=False)
    derive: Callable[[Any], Any] | None = None
    """Adds to other rows the outputs of an imported pipeline's steps that could not be undone."""
    connection: Any = field(default=None, repr=False)
    """A server's address with its password, by which the table can be read again."""

    @property
    def bare(self) -> "Origin":
        """With only what a saved tree holds."""
        return Origin(self.name, self.location, self.layout, self.target)

    @property
    def described(self) -> str:
        """The layout on one line, as in `text · encoding utf-8 · separator comma`."""
        short = self.layout | ({GIVEN_NAMES: "given"} if GIVEN_NAMES in self.layout else {})
        items = (item for item in short.items() if item[0] not in (REPLACED_NAMES, COUNTED_IN))
        return " · ".join(value if key == "format" else f"{key} {value}" for key, value in items)


def row_label(row: int, index: "pd.Index[Any] | None" = None) -> str:
    """What the user knows a row by: its label in a DataFrame's index, or its number from 1."""
    if index is None:
        return f"{row + 1:,}"
    label = index[row]
    levels = label if isinstance(label, tuple) else (label,)
    written = [str(level).removesuffix(" 00:00:00") for level in levels]
    return f"({', '.join(written)})" if len(written) > 1 else written[0]


def row_name(row: int, index: "pd.Index[Any] | None" = None) -> str:
    return f"row {row_label(row, index)}"


class Parsed(NamedTuple):
    """How the columns that a reader made numbers of were written. They are known by their places.

    They are a text table's plain numbers, or the codes behind a few value labels.
    """

    decimal: str
    missing_words: Mapping[int, frozenset[str]]
    """For each such column, the words like NA that it had for its missing values."""
    text: Callable[[Collection[int]], Mapping[int, Cells]]
    """Reads some of them again, as text."""


@dataclass(frozen=True, eq=False)
class Raw:
    """A table as a reader gives it: named columns of cells whose kinds are not yet decided."""

    header: list[str]
    """The columns' names as the source has them, which may be blank, padded or repeated."""
    columns: list[Cells]
    """Text, unless the format gives a column a type of its own."""
    layout: dict[str, str]
    place: Callable[[int], str] = row_name
    """Names the line of the file that holds a row."""
    notes: tuple[str, ...] = ()
    text_columns: frozenset[int] = frozenset()
    """The columns that the file declares to be text, whatever their cells look like."""
    rows: Sequence[Array | None] = ()
    """If the cells only summarise a table: by column, the rows that each stands for, if known."""
    read_as: Mapping[str, Any] = field(default_factory=dict)
    """By name, the fields of a file's columns, where these are the result of a query on it."""
    parsed: Parsed | None = None
    stored: Sequence[Stored] = ()
    """How a database holds each column."""
    is_padded: bool = False
    """Whether the reader dropped spaces before some cells, which another program would keep."""
    index: "pd.Index[Any] | None" = None
    """The rows' labels, if the source is a DataFrame."""

    @classmethod
    def of(cls, frame: pd.DataFrame, layout: dict[str, str]) -> "Raw":
        check_size(*frame.shape)
        return cls([*map(str, frame.columns)], [_plain(c) for _, c in frame.items()], layout)

    def with_text(self, columns: Iterable[int]) -> "Raw":
        """With these columns as they were written, where the reader made numbers of them."""
        if not self.parsed or not (wanted := self.parsed.missing_words.keys() & columns):
            return self
        text = self.parsed.text(wanted)
        others = {at: own for at, own in self.parsed.missing_words.items() if at not in wanted}
        return replace(
            self,
            columns=[text.get(at, cells) for at, cells in enumerate(self.columns)],
            parsed=self.parsed._replace(missing_words=others),
        )

    @property
    def is_frame(self) -> bool:
        """Whether the cells are a DataFrame's own objects."""
        return self.layout["format"] == "DataFrame"

    def rows_of(self, column: int) -> Array | None:
        return self.rows[column] if self.rows else None

    @cached_property
    def names(self) -> list[str]:
        return unique_names(self.header)

    @cached_property
    def source_names(self) -> list[str]:
        """The header's own name for each column, where it has one to itself."""
        times = Counter(self.header)
        pairs = zip(self.header, self.names, strict=True)
        return [own if own.strip() and times[own] == 1 else name for own, name in pairs]

    def position(self, name: str, source_name: str) -> int | None:
        """Where a column of another table is: by its header there, or else by our name for it."""
        found = self._by_source_name.exact(source_name)
        if found is None:
            found = self._by_name.look_up(name)
        return self._by_pandas_name.look_up(name) if found is None else found

    @cached_property
    def _by_source_name(self) -> NameIndex:
        return NameIndex(self.source_names)

    @cached_property
    def _by_name(self) -> NameIndex:
        return NameIndex(self.names)

    @cached_property
    def _by_pandas_name(self) -> NameIndex:
        return NameIndex([*map(from_pandas, self.names)])


def _plain(cells: Cells) -> Cells:
    """A column with Arrow's dates, lists and the like as Python's own objects."""
    foreign = isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind not in "iuf"
    return pd.Series(cells.tolist(), cells.index, object) if foreign else cells


def unique_names(names: Sequence[str]) -> list[str]:
    """Names that all differ: an empty one becomes column_3, and a repeated `age` age_2."""
    wanted = [" ".join(name.strip().splitlines()) for name in names]
    if any(wanted) and not wanted[0]:  # as pandas and R write their row labels
        wanted[0] = "row" if "index" in wanted else "index"
    taken, result = set(wanted), {}
    for index, name in enumerate(wanted):
        if not name or name in result:
            stem, number = (name, 2) if name else ("column", index + 1)
            while (name := f"{stem}_{number}") in taken:
                number += 1
            taken.add(name)
        result[name] = index
    return list(result)


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise DtreeError(
            f"It has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Keep the ones you need."
        )
    if rows * columns > MAX_CELLS:
        raise TooLarge(
            f"It has {rows * columns:,} cells, and the limit is {MAX_CELLS:,}. Take a sample, or "
            "give --in-database."
        )


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(
            f"It holds more than the limit of {MAX_BYTES >> 30} GiB. Take a sample, or give "
            "--in-database."
        )
