"""Sentences as HTML, in which the user's text stays text."""

from collections.abc import Sequence

from markupsafe import Markup

from dtcore.export.pictures.wording import shown
from dtcore.util import text

LONGEST = 240
"""Of a name, in character cells."""
MOST_NAMES = 40


def own(words: str) -> Markup:
    """The user's text, set apart so that right-to-left letters cannot reorder what is around it."""
    return Markup("<bdi>{}</bdi>").format(shown(words, LONGEST))


def said(sentence: str, *parts: object) -> Markup:
    """`sentence` is our own markup, with a {} for each part. Parts of plain text are escaped."""
    visible = (part if isinstance(part, Markup) else text.visible(str(part)) for part in parts)
    return Markup(sentence).format(*visible)


def listed(names: Sequence[str], between: str = ", ") -> Markup:
    """The user's names, or the first of them if there are very many."""
    more = len(names) - MOST_NAMES
    first = Markup.escape(between).join(map(own, names[:MOST_NAMES]))
    return said("{} and {} more", first, f"{more:,}") if more > 0 else first
