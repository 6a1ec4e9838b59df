"""What every reader produces, and the limits that all of them keep to.

A `Raw` is named columns of cells whose kinds are not yet decided, and an `Origin` says where they
came from. Nothing after this point knows the format of the source.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import pandas as pd

from dtcore.arrays import Array
from dtcore.errors import DtreeError, TooLarge
from dtcore.lazy import lazy
from dtcore.read.names import NameIndex

Cells: TypeAlias = "pd.Series[Any]"

MAX_BYTES = 2 * 2**30
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000

GIVEN_NAMES = "names"
"""The key in `Raw.layout` for the names of `--names`, as a line of CSV."""
REPLACED_NAMES = "replaced_names"
"""The key for the header that those names replaced, as a line of CSV."""
COUNTED_IN = "counted in"
"""The key for the name of the database, if the rows stay there and are only counted."""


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


@dataclass(frozen=True, eq=False)
class Raw:
    """A table as a reader gives it: named columns of cells whose kinds are not yet decided."""

    header: list[str]
    """The columns' names as the source has them, which may be blank, padded or repeated."""
    columns: list[Cells]
    """The cells are text, unless the format gives a column a type of its own."""
    layout: dict[str, str]
    """The format, and what was decided in reading it, such as the encoding and the separator."""
    place: Callable[[int], str] = row_name
    """Says where a row is in the source, such as `line 12`, for a message."""
    notes: tuple[str, ...] = ()
    text_columns: frozenset[int] = frozenset()
    """The columns that the file declares to be text, whatever their cells look like."""
    row_counts: Sequence[Array | None] = ()
    """For cells that were counted in a database: by column, the rows that each cell stands for."""
    before_query: Mapping[str, Any] = field(default_factory=dict)
    """If this is the result of a query on a file: the `Field` of each file column, by name."""
    parsed: "Parsed | None" = None
    """How the text was written, in any columns that the reader has already made numbers of."""
    stored: Sequence["Stored"] = ()
    """How a database holds each column. It is empty for any other source."""
    is_padded: bool = False
    """Whether the reader dropped spaces before some cells, which another program would keep."""
    index: "pd.Index[Any] | None" = None
    """The rows' labels, if the source is a DataFrame."""

    @classmethod
    def of(cls, frame: pd.DataFrame, layout: dict[str, str]) -> "Raw":
        check_size(*frame.shape)
        header = [str(name) for name in frame.columns]
        columns = [_without_arrow_types(cells) for _, cells in frame.items()]
        return cls(header, columns, layout)

    @property
    def is_frame(self) -> bool:
        """Whether the cells are a DataFrame's own objects."""
        return self.layout["format"] == "DataFrame"

    def row_counts_of(self, column: int) -> Array | None:
        """How many rows each of a column's cells stands for, or None if each is one row."""
        return self.row_counts[column] if self.row_counts else None

    def with_text(self, columns: Iterable[int]) -> "Raw":
        """The table with these columns as text again, if the reader made numbers of them."""
        parsed = self.parsed
        if parsed is None:
            return self
        wanted = parsed.missing_words.keys() & columns
        if not wanted:
            return self
        text = parsed.text(wanted)
        still_parsed = {i: words for i, words in parsed.missing_words.items() if i not in wanted}
        return replace(
            self,
            columns=[text.get(index, cells) for index, cells in enumerate(self.columns)],
            parsed=parsed._replace(missing_words=still_parsed),
        )

    @lazy
    def names(self) -> list[str]:
        """Our names for the columns, which are trimmed and all differ."""
        return unique_names(self.header)

    @lazy
    def source_names(self) -> list[str]:
        """Each column's name exactly as the header has it, or our name if blank or repeated."""
        times = Counter(self.header)
        return [
            heading if heading.strip() and times[heading] == 1 else name
            for heading, name in zip(self.header, self.names, strict=True)
        ]

    def position(self, name: str, source_name: str) -> int | None:
        """Find another table's column here, given our name for it and its name in that header.

        The header's name must match exactly. Failing that, our name is matched loosely, and then
        with pandas' renaming undone. The result is None if there is no such column.
        """
        position = self._by_source_name.exact(source_name)
        if position is None:
            position = self._by_name.look_up(name)
        if position is None:
            position = self._by_name_before_pandas.look_up(name)
        return position

    @lazy
    def _by_source_name(self) -> NameIndex:
        return NameIndex(self.source_names)

    @lazy
    def _by_name(self) -> NameIndex:
        return NameIndex(self.names)

    @lazy
    def _by_name_before_pandas(self) -> NameIndex:
        return NameIndex([_name_before_pandas(name) for name in self.names])


class Parsed(NamedTuple):
    """How the columns that a reader made numbers of were written. Columns go by their indexes.

    They are a text table's plain numbers, or the codes of an SPSS or Stata column with a few
    labels.
    """

    decimal: str
    missing_words: Mapping[int, frozenset[str]]
    """The words, such as NA, that meant missing. There is a key for every such column."""
    text: Callable[[Collection[int]], Mapping[int, Cells]]
    """A function that reads the given columns again, as text."""


def _without_arrow_types(cells: Cells) -> Cells:
    """The column with any of Arrow's dates, lists and the like turned into Python's objects."""
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind not in "iuf":
        return pd.Series(cells.tolist(), cells.index, object)
    return cells


# The columns' names.


def unique_names(names: Sequence[str]) -> list[str]:
    """Names that all differ: an empty one becomes column_3, and a repeated `age` age_2."""
    wanted = [" ".join(name.strip().splitlines()) for name in names]
    if any(wanted) and not wanted[0]:  # as pandas and R write their row labels
        wanted[0] = "row" if "index" in wanted else "index"
    taken = set(wanted)  # a new name must avoid those of later columns too
    given: set[str] = set()
    unique = []
    for index, name in enumerate(wanted):
        if not name:
            name = _numbered("column", index + 1, taken)
        elif name in given:
            name = _numbered(name, 2, taken)
        taken.add(name)
        given.add(name)
        unique.append(name)
    return unique


def _numbered(stem: str, number: int, taken: Collection[str]) -> str:
    """The first of `stem_2`, `stem_3` and so on, counting from `number`, that is not taken."""
    while f"{stem}_{number}" in taken:
        number += 1
    return f"{stem}_{number}"


def _name_before_pandas(name: str) -> str:
    """What we would have called a column that pandas named `Unnamed: 2`, `2` or `age.1`."""
    if name == "Unnamed: 0":
        return "index"
    if nameless := re.fullmatch(r"(?:Unnamed: )?([0-9]{1,5})", name):
        return f"column_{int(nameless[1]) + 1}"
    return re.sub(r"\.([0-9]{1,5})$", lambda repeat: f"_{int(repeat[1]) + 1}", name)


# How the source holds a column.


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
    "plain",  # SQL can compare the cells as they are, or after a cast
    "untidy",  # categories with several spellings, or ISO dates with a T or a Z
    "formatted",  # numbers or dates that no cast reads, such as $1,200 or 13/01/2024
]


class Stored(NamedTuple):
    """How a table holds a column, which is what SQL that reads the column must know."""

    type: StoredType = "unknown"
    form: TextForm = "plain"
    missing: tuple[str, ...] = ()
    """The cells besides NULL that a database holds for a missing value, such as NaN."""
    conversion: str = ""
    """For formatted text, SQL that makes each cell fit for a cast, or a blank. {} is the cell."""

    @property
    def is_text(self) -> bool:
        """Whether we read the cells as text."""
        return self.type in ("text", "bytes", "other")


# Where the table came from.


class Pasted(bytes):
    """A table that was pasted, as UTF-8. It has no file until its tree is saved."""

    @classmethod
    def of(cls, pasted: str) -> "Pasted":
        # A terminal sends line ends as it would the Enter key.
        return cls(re.sub(r"\r\n?", "\n", pasted).encode(errors="replace"))

    def path_beside(self, tree: Path) -> Path:
        """The file to save the table in, beside its tree. A digest in the name keeps it unique."""
        digest = hashlib.sha256(self).hexdigest()[:8]
        return tree.with_name(f"{tree.stem}-{digest}.txt")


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
    """For an imported pipeline: adds to new rows the outputs of steps that could not be undone."""
    connection: Any = field(default=None, repr=False)
    """A server's address with its password, by which the table can be read again."""

    @property
    def bare(self) -> "Origin":
        """The origin with only the attributes that a saved tree keeps."""
        return Origin(self.name, location=self.location, layout=self.layout, target=self.target)

    @property
    def described(self) -> str:
        """The layout on one line, as in `text · encoding utf-8 · separator comma`."""
        parts = []
        for key, value in self.layout.items():
            if key == "format":
                parts.append(value)
            elif key == GIVEN_NAMES:
                parts.append(f"{key} given")
            elif key not in (REPLACED_NAMES, COUNTED_IN):
                parts.append(f"{key} {value}")
        return " · ".join(parts)


# The limits.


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
