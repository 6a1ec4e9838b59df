"""Names and values as SQL that SQLite, DuckDB and PostgreSQL all read alike."""

from collections.abc import Iterable

from dtcore.errors import DtreeError
from dtcore.util import text

# SQLite's parser overflows at about 24 nested CASEs, and at expressions 1,000 operators deep.
# Below this depth a subtree becomes one flat CASE, and long chains are bracketed in groups.
NESTED_DEPTH = 8
CHAIN = 40
ALWAYS, NEVER = "1 = 1", "1 = 0"


def chained(operator: str, terms: list[str]) -> str:
    while len(terms) > CHAIN:
        terms = [f"({operator.join(terms[at : at + CHAIN])})" for at in range(0, len(terms), CHAIN)]
    return operator.join(terms)


def case(whens: Iterable[tuple[object, object]], otherwise: object = None, of: str = "") -> str:
    """A CASE of conditions or, with `of`, of that expression's values."""
    listed = "".join(f" WHEN {when} THEN {then}" for when, then in whens)
    if not listed:
        return "NULL" if otherwise is None else str(otherwise)
    return f"CASE{of and ' ' + of}{listed}{'' if otherwise is None else f' ELSE {otherwise}'} END"


def _quoted(words: str, quote: str) -> str:
    if "\0" in words:
        raise DtreeError(f"SQL cannot hold the NUL character in '{text.visible(words)}'.")
    return quote + words.replace(quote, quote * 2) + quote


def quoted_name(name: str) -> str:
    return _quoted(name, '"')


def string_literal(words: str) -> str:
    return _quoted(words, "'")


def float_literal(value: float) -> str:
    """A float literal. It has an exponent, or DuckDB reads a decimal and converts it inexactly."""
    digits = text.exact(value)
    return digits if "e" in digits else digits + "e0"
