"""Cells grouped by how they are written, so that a pattern is matched once for each group."""

from collections.abc import Callable, Sequence

import numpy as np

from dtcore.util.arrays import Array
from dtcore.util.lazy import lazy

_NOT_DIGITS = bytes(set(range(1, 256)).difference(b"0123456789"))


class Shapes:
    """A cell's shape has 1 for each digit but a leading 0: $2,040.05 has the shape $1,111.01.

    However many numbers or dates a column has, they have few shapes.
    """

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells
        self._joined = "\0".join(["", *cells]).encode(errors="replace")
        if self._joined.count(0) > len(cells):  # a cell holds the character that parts them
            self._joined = Shapes([cell.replace("\0", "?") for cell in cells])._joined
        letters = np.frombuffer(self._joined, np.uint8).copy()
        is_digit = letters - np.uint8(ord("0")) < 10
        is_digit[1:] &= is_digit[:-1] | (letters[1:] != ord("0"))
        np.putmask(letters, is_digit, ord("1"))
        shapes = letters.tobytes().decode().split("\0")[1:]
        place = {shape: at for at, shape in enumerate(dict.fromkeys(shapes))}
        self.different = list(place)
        self.codes = np.fromiter(map(place.__getitem__, shapes), np.intp, len(shapes))

    def where(self, test: Callable[[str], object]) -> Array:
        """Which cells have a shape that passes a test."""
        return np.array([bool(test(shape)) for shape in self.different], bool).take(self.codes)

    @lazy
    def digits(self) -> Array:
        """Each cell's digits as one whole number, which is exact up to 15 of them."""
        spaced = self._joined.translate(None, _NOT_DIGITS).replace(b"\0", b" 0")
        return np.fromstring(spaced, np.int64, sep=" ")
