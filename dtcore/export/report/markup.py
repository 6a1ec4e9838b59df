"""Sentences and templates of HTML, in which the user's text stays text."""

import re
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from dtcore.export.pictures.wording import shown
from dtcore.util import text

LONGEST, REPEATED = 240, 60
"""The character cells of a name, and of one that stands in many sentences."""
MOST_NAMES = 40
_LETTER = r"\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_RIGHT_TO_LEFT = re.compile(rf"([{_LETTER}]+(?:[ _'\"-]+[{_LETTER}]+)*)")


def own(words: str, cells: int = LONGEST) -> Markup:
    """The user's text, set apart so that right-to-left letters cannot reorder what is around it."""
    return Markup("<bdi>{}</bdi>").format(shown(words, cells))


def mixed(words: str) -> Markup:
    """A phrase with the user's text somewhere in it, such as a condition.

    Left alone, a right-to-left name would turn `1 < name ≤ 2` into `1 < 2 ≥ name`.
    """
    pieces = enumerate(_RIGHT_TO_LEFT.split(text.visible(words)))
    joined = Markup().join(own(piece, 2 * len(piece)) if at % 2 else piece for at, piece in pieces)
    return Markup('<bdi dir="ltr">{}</bdi>').format(joined)


def said(sentence: str, *parts: object) -> Markup:
    """`sentence` is our own markup, with a {} for each part. Parts of plain text are escaped."""
    visible = (part if isinstance(part, Markup) else text.visible(str(part)) for part in parts)
    return Markup(sentence).format(*visible)


def listed(names: Sequence[str], between: str = ", ") -> Markup:
    """The user's names, or the first of them if there are very many."""
    more = len(names) - MOST_NAMES
    first = Markup.escape(between).join(map(own, names[:MOST_NAMES]))
    return said("{} and {} more", first, f"{more:,}") if more > 0 else first


@cache
def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("dtcore.export.report", "templates"),
        autoescape=True,
        finalize=lambda value: text.visible(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["own"] = own
    return environment.get_template(name)
