"""Giving raw columns the names that the user typed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dtcore.errors import DtreeError
from dtcore.read.footer import is_blank
from dtcore.read.names import comma_line
from dtcore.read.raw import GIVEN_NAMES, REPLACED_NAMES, Raw
from dtcore.util import text


def named(raw: Raw, names: Sequence[str]) -> Raw:
    """The columns under these names, if there are any. The layout records them."""
    if not (names and raw.columns):
        return raw
    names = checked_names(names)
    raw = without_padding(raw, len(names))
    if len(names) != len(raw.columns):
        first = [str(cell).removesuffix(".0") for cells in raw.columns for cell in cells.iloc[:1]]
        raise DtreeError(
            f"It has {text.plural(len(raw.columns), 'column')}, and --names has "
            f"{text.plural(len(names), 'name')}. Give one for each of: "
            f"{text.listed(raw.names if any(raw.header) else first, 20)}."
        )
    layout, notes = raw.layout | {GIVEN_NAMES: comma_line(names)}, raw.notes
    if any(raw.header):
        layout[REPLACED_NAMES] = comma_line(raw.names)
    if raw.names != names and sorted(raw.names) == sorted(names):
        notes += ("The header has the names of --names in another order. They go by position.",)
    return replace(raw, header=names, layout=layout, notes=notes)


def checked_names(typed: Sequence[str]) -> list[str]:
    """Names without surrounding spaces. A blank or a repeated one is refused."""
    names = [name.strip() for name in typed]
    if "" in names:
        raise DtreeError(f"Name {names.index('') + 1} of --names is blank. Name every column.")
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise DtreeError(f"--names has '{twice[0]}' twice. Give each column a name of its own.")
    return names


def without_padding(raw: Raw, fewest: int) -> Raw:
    """Without the empty, nameless columns that separators at the ends of the lines make."""
    width = len(raw.columns)
    while width > fewest and not raw.header[width - 1] and is_blank(raw.columns[width - 1]).all():
        width -= 1
    return replace(raw, header=raw.header[:width], columns=raw.columns[:width])
