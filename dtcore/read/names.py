"""Finding columns and categories by name."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property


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
