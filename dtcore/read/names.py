"""Finding columns and categories by name."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from dtcore.errors import unknown


def loose(name: str) -> str:
    """A name without its letter case and surrounding spaces."""
    return name.strip().casefold()


def from_pandas(name: str) -> str:
    """Our name for a column that pandas found nameless or repeated."""
    if nameless := re.fullmatch(r"(?:Unnamed: )?([0-9]{1,5})", name):
        return "index" if name == "Unnamed: 0" else f"column_{int(nameless[1]) + 1}"
    return re.sub(r"\.([0-9]{1,5})$", lambda repeat: f"_{int(repeat[1]) + 1}", name)


def comma_line(names: Sequence[str]) -> str:
    """Names as a line of CSV: in quotes where they hold a comma."""
    csv.writer(line := io.StringIO()).writerow(names)
    return line.getvalue().removesuffix("\r\n")


def comma_separated(line: str) -> list[str]:
    """The names in a line of CSV."""
    return next(csv.reader([line], skipinitialspace=True), [])


class NameIndex:
    """A list of names in which each look-up takes constant time."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names

    def exact(self, name: str) -> int | None:
        """The first position of this very name."""
        return self._exact[name][0] if name in self._exact else None

    def look_up(self, name: str) -> int | None:
        """The position of a name as typed: exactly, or loosely where that is unambiguous."""
        if (position := self.exact(name)) is not None:
            return position
        for matches in (self._stripped.get(name.strip(), []), self._loose.get(loose(name), [])):
            if len(matches) == 1:
                return matches[0]
        return None

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        return self._positions(str)

    @cached_property
    def _stripped(self) -> dict[str, list[int]]:
        return self._positions(str.strip)

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        return self._positions(loose)

    def _positions(self, key: Callable[[str], str]) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names):
            positions[key(name)].append(position)
        return positions


def look_up(name: str, names: Sequence[str]) -> int | None:
    """The index of a name as typed: exactly, or loosely where that is unambiguous."""
    return NameIndex(names).look_up(name)


def find(name: str, names: Sequence[str], what: str = "column") -> int:
    """The index of a name as typed, or of a column given by its number. Others are refused."""
    return _find(name, NameIndex(names), what)


def find_all(pieces: Sequence[str], names: Sequence[str], what: str = "column") -> list[int]:
    """The indexes of names that were typed between commas. A name may hold commas itself."""
    if not pieces:
        return []
    known = NameIndex(names)
    typed = rejoined(pieces, names, lambda name: known.look_up(name) is not None)
    return list(dict.fromkeys(_find(name, known, what) for name in typed))


def rejoined(
    pieces: Sequence[str], names: Sequence[str], is_name: Callable[[str], bool]
) -> list[str]:
    """Text that was cut at its commas, with the pieces of each name put together again."""
    found, start = [], 0
    longest = 1 + max((name.count(",") for name in names), default=0)
    while start < len(pieces):
        ends = range(min(len(pieces), start + longest), start + 1, -1)
        end = next((end for end in ends if is_name(",".join(pieces[start:end]))), start + 1)
        found.append(",".join(pieces[start:end]))
        start = end
    return found


def _find(name: str, known: NameIndex, what: str) -> int:
    if (index := known.look_up(name)) is not None:
        return index
    if what == "column" and name.isdecimal() and 0 < int(name) <= len(known.names):
        return int(name) - 1
    raise unknown(what, name.strip(), known.names)
