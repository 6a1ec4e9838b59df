"""How a table holds a column, which is what SQL that reads the column must know."""

from typing import Literal, NamedTuple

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
