"""Finding columns and categories by the names that a user types.

A name need not have its exact letter case or surrounding spaces, as long as it is unambiguous.
A list is typed with commas, but a name may hold a comma too, so pieces of a name are joined again.
"""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Sequence

from dtcore.errors import unknown
from dtcore.lazy import lazy


def find_name(name: str, names: Sequence[str], what: str = "column") -> int:
    """The index of a typed name, or of a column typed as its number from 1.

    An unknown name is refused, in a message that calls it a `what`.
    """
    return NameIndex(names).find(name, what)


def find_names(pieces: Sequence[str], names: Sequence[str], what: str = "column") -> list[int]:
    """The indexes, without repeats, of the names in a typed list that was cut at its commas."""
    if not pieces:
        return []
    known = NameIndex(names)
    typed = rejoined_names(pieces, names, lambda name: known.look_up(name) is not None)
    return list(dict.fromkeys(known.find(name, what) for name in typed))


def look_up_name(name: str, names: Sequence[str]) -> int | None:
    """The index of a typed name, or None if it matches none of the names, or several."""
    return NameIndex(names).look_up(name)


class NameIndex:
    """A list of names in which each look-up takes constant time."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names

    def exact(self, name: str) -> int | None:
        """The first position of the name in exactly this spelling."""
        return self._exact[name][0] if name in self._exact else None

    def look_up(self, name: str) -> int | None:
        """The position of a typed name, matched exactly or else loosely, or None."""
        if name in self._exact:
            return self.exact(name)
        for matches in (
            self._stripped.get(name.strip(), []),
            self._loose.get(loose_name(name), []),
        ):
            if len(matches) == 1:
                return matches[0]
        return None

    def find(self, name: str, what: str) -> int:
        """As `look_up`, but it also takes a column's number from 1, and refuses anything else."""
        position = self.look_up(name)
        if position is not None:
            return position
        if what == "column" and name.isdecimal() and 0 < int(name) <= len(self.names):
            return int(name) - 1
        raise unknown(what, name.strip(), self.names)

    @lazy
    def _exact(self) -> dict[str, list[int]]:
        return self._positions_by(str)

    @lazy
    def _stripped(self) -> dict[str, list[int]]:
        return self._positions_by(str.strip)

    @lazy
    def _loose(self) -> dict[str, list[int]]:
        return self._positions_by(loose_name)

    def _positions_by(self, key: Callable[[str], str]) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names):
            positions[key(name)].append(position)
        return positions


def loose_name(name: str) -> str:
    """A name without its letter case and surrounding spaces."""
    return name.strip().casefold()


def rejoined_names(
    pieces: Sequence[str], names: Sequence[str], is_name: Callable[[str], bool]
) -> list[str]:
    """Join the pieces of names that were cut at their commas, such as `Paris` and ` Texas`.

    From the left, the longest run of pieces that is a name is taken, or else a single piece.
    """
    most_pieces = 1 + max((name.count(",") for name in names), default=0)
    joined = []
    start = 0
    while start < len(pieces):
        end = min(start + most_pieces, len(pieces))
        while end > start + 1 and not is_name(",".join(pieces[start:end])):
            end -= 1
        joined.append(",".join(pieces[start:end]))
        start = end
    return joined


def comma_line(names: Sequence[str]) -> str:
    """Names as a line of CSV: in quotes where they hold a comma."""
    line = io.StringIO()
    csv.writer(line).writerow(names)
    return line.getvalue().removesuffix("\r\n")


def comma_separated(line: str) -> list[str]:
    """The names in a line of CSV."""
    return next(csv.reader([line], skipinitialspace=True), [])
