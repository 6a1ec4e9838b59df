"""Pictures in ASCII, for terminals that draw ●▲─ two cells wide or cannot encode them."""

import re
import unicodedata
from functools import cache
from itertools import groupby

from rich.cells import cell_len

GLYPHS = "●▲─╭⏎⠒₂"
"""A sample of the glyphs that are drawn. An encoding that holds these holds the rest."""

_TWO_CELL_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "∉": "!=", "→": "->", "←": "<-"}
# Signs that need more cells take them from the spaces beside them. Each rule keeps the length, and
# none lets two numbers run together. They apply in order, so the best spelling of a sign is first.
_RESPELLINGS = [
    (r" Σ\((\w+) − (\w+)\)²", r"sum(\1-\2)^2"),
    (r"\((\w+) − (\w+)\)²", r"(\1 -\2)^2"),
    (r"R²", "R2"),
    (r"χ²", "X2"),
    (r"² ([−+]) ", r"^2 \1"),  # "a² + b" becomes "a^2 +b"
    (r"² (?![\w.])", "^2"),  # "a²  =" becomes "a^2 ="
    (r"(?<=[−+=]) (\S+)²", r"\1^2"),  # "+ b²" becomes "+b^2"
    (r"\)²", ")^"),  # no space is left for the exponent, and ")2" would read as a product
    (r"←→", "<>"),
    *((f"{sign} ", pair) for sign, pair in _TWO_CELL_SIGNS.items()),  # "≤ 5" becomes "<=5"
    *((f" {sign}", pair) for sign, pair in _TWO_CELL_SIGNS.items()),
    (r"⏎    (?= )", "Enter"),
    (r"…  (?= )", "..."),
    (r"(?<=[^\s·]) · (?=[^\s·])", " | "),  # a separator, as in "iris · 150 rows"
    (r"(?<=[0-9a-z)])·(?=[0-9a-z(])", "*"),  # a product, as in "6/12·0.28"
    (r"(?<![\u0370-\u03ff])Σ(?![\u0370-\u03ff])", "S"),  # not in a Greek word
    ("🔎", "> "),
]
_RULES = [(re.compile(pattern), spelling) for pattern, spelling in _RESPELLINGS]

_SMALL_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉"
_STAND_INS = {
    # The symbols of the target's classes. Their stand-ins differ from each other, from the capitals
    # that later classes have, and from the letters that could be read as digits.
    "●": "@", "▲": "^", "■": "x", "◆": "*", "▼": "v", "★": "&", "○": "c", "△": "a", "□": "n",
    "◇": "d", "▽": "y", "☆": "k", "♠": "p", "♣": "f", "♥": "h", "♦": "m", "◐": "r", "◑": "t",
    "◒": "u", "◓": "w",
    # Punctuation, operators and marks
    "−": "-", "–": "-", "—": "-", "‘": "'", "’": "'", "“": '"', "”": '"', "·": ".", "•": "*",
    "…": "~", "⋮": ":", "⋯": "~", "×": "x", "÷": "/", "∈": "=", "≈": "~", "≤": "?", "≥": "?",
    "≠": "?", "∞": "?", "‹": "<", "›": ">", "«": "<", "»": ">", "✓": "+", "✔": "+", "✗": "X",
    "✘": "X", "✎": "e", "⏎": "<", "◉": "Q",
    # Blocks
    "█": "#", "░": ":", "▒": "+", "▓": "%", "▏": "|", "▎": "|", "▍": "|", "▁": "_", "▂": "_",
    "▃": "-", "▄": "-", "▅": "=", "▀": '"', "▔": "-", "▕": "|",
    **{digit: str(unicodedata.digit(digit)) for digit in _SMALL_DIGITS},
}  # fmt: skip
_DIRECTIONS = {"LEFT": "<", "RIGHT": ">", "UP": "^", "DOWN": "v"}

_DRAWN = re.compile(
    f"(?!(?<=[0-9⁻{_SMALL_DIGITS}])[{_SMALL_DIGITS}])"  # not the ³ of 10³, which would read as 103
    f"[\u2190-\u23ff\u2500-\u2bff{''.join(_STAND_INS)}]"  # arrows, operators, keys, boxes, shapes
    "(?!\ufe0f)"  # not an emoji
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def to_ascii(text: str, encoding: str = "utf-8") -> str:
    """The text with every drawn glyph replaced by ASCII. Each line keeps its width in cells.

    Other characters, such as the letters of a table's own words, stay if the encoding holds them.
    """
    if text.isascii():
        return text
    for rule, spelling in _RULES:
        text = rule.sub(spelling, text)
    text = _DRAWN.sub(lambda match: _stand_in(match[0]), text)
    return _NOT_ASCII.sub(lambda match: _encodable(match[0], encoding), text)


def can_encode(text: str, encoding: str) -> bool:
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return False
    return True


def _encodable(word: str, encoding: str) -> str:
    """The word, with a ? in each cell of the characters that the encoding lacks."""
    if can_encode(word, encoding):
        return word
    parts = []
    for is_held, run in groupby(word, lambda character: can_encode(character, encoding)):
        part = "".join(run)
        parts.append(part if is_held else "?" * cell_len(part))
    return "".join(parts)


@cache
def _stand_in(glyph: str) -> str:
    """The ASCII character for a glyph. An unlisted glyph is judged by its name in Unicode."""
    if glyph in _STAND_INS:
        return _STAND_INS[glyph]
    if cell_len(glyph) != 1:
        return glyph
    name = unicodedata.name(glyph, "")
    if name.startswith("BOX DRAWINGS"):
        return _line(set(name.split()))
    if name.startswith("BRAILLE"):
        return _dots(set(name.partition("-")[2]))
    if "\u2580" <= glyph <= "\u259f":  # a block
        return "#"
    return next((sign for word, sign in _DIRECTIONS.items() if word in name), "*")


def _line(words: set[str]) -> str:
    """The stand-in for a piece of a box, given the words of its name in Unicode.

    Light lines are - | +, heavy ones = #, dashed ones . : and round corners . '
    """
    across = words & {"LEFT", "RIGHT", "HORIZONTAL"}
    upright = words & {"UP", "DOWN", "VERTICAL"}
    if "DASH" in words:
        return "." if across else ":"
    if "ARC" in words:
        return "." if "DOWN" in words else "'"
    if "DIAGONAL" in words:
        return "/"
    if words & {"HEAVY", "DOUBLE"}:
        return "#" if upright else "="
    if across and upright:
        return "+"
    return "|" if upright else "-"


def _dots(dots: set[str]) -> str:
    """The stand-in for a braille cell. Its height is kept, so that a curve keeps some shape."""
    dots_by_row = "14", "25", "36", "78"
    rows = [row for row, numbers in enumerate(dots_by_row) if dots & set(numbers)]
    if not rows:
        return " "
    return ":" if len(rows) > 1 else "'--."[rows[0]]
