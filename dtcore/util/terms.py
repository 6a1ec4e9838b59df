"""Written arithmetic, in pieces that can be coloured and broken between lines."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

PLUS, MINUS = "+", "−"


class Term(NamedTuple):
    """What a sum adds or takes away."""

    text: str
    sign: str = PLUS
    label: int | None = None
    """The class that it stands for, if any."""

    @property
    def leading(self) -> str:
        """As the first of a sum."""
        return self.text if self.sign == PLUS else self.sign + self.text


Sum = Sequence[Term]


def added(parts: Iterable[str]) -> Sum:
    return [Term(part) for part in parts]


def difference(first: str, second: str) -> Sum:
    return [Term(first), Term(second, MINUS)]


def written(terms: Sum) -> str:
    return " ".join([terms[0].leading, *(f"{term.sign} {term.text}" for term in terms[1:])])
