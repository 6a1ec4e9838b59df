"""Pages of HTML from templates, in which the user's text stays text.

Templates escape all that is not `Markup`, and spell out its control characters. The functions here
make `Markup` from the user's text, and are filters in the templates too. Those named `bidi_` use
HTML's <bdi> element, so that a name in a right-to-left script cannot reorder the text around it.

This module imports Jinja, which is slow, so it is imported only for an export to HTML.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib import metadata

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dtcore import text
from dtcore.explain import BEST_MARK, NO_FIGURE, ROOT_NAME, CellParts, as_class
from dtcore.export.cards import rounded, rounded_count, shown
from dtcore.export.handout import Handout
from dtcore.export.svg import svg
from dtcore.tree import Node, Path, Schema, rule_of

_NAME_WIDTH = 240
"""A name is cut off at this width, in character cells."""
SHORT_NAME_WIDTH = 60
"""The width for a name that is repeated in many sentences, such as the target's."""
_MOST_NAMES = 40
"""The most names or categories in one list."""

_RIGHT_TO_LEFT_LETTERS = (
    r"\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
)
_RIGHT_TO_LEFT = re.compile(
    rf"([{_RIGHT_TO_LEFT_LETTERS}]+(?:[ _'\"-]+[{_RIGHT_TO_LEFT_LETTERS}]+)*)"
)
"""A run of words in right-to-left letters."""


def render(template: str, **values: object) -> str:
    """A file of `templates/`, rendered with these values."""
    return (
        _environment().get_template(template).render(name_and_version=name_and_version(), **values)
    )


def handout_page(handout: Handout) -> str:
    """The worked solution or the exercise sheet, as a page to print."""
    drawn = "" if handout.is_exercise else svg(handout.schema, handout.root, handout.drawn_depth)
    return render(
        "handout.html",
        handout=handout,
        blocks=[(type(block).__name__, block) for block in handout.blocks()],
        drawn=Markup(drawn),
        best=BEST_MARK,
    )


def name_and_version() -> str:
    try:
        return f"dtree-tui {metadata.version('dtree-tui')}"
    except metadata.PackageNotFoundError:  # it is run from a source folder
        return "dtree-tui"


def bidi_name(name: str, width: int = _NAME_WIDTH) -> Markup:
    """A name from the user as HTML: escaped, cut to a width, and in a <bdi> element."""
    return Markup("<bdi>{}</bdi>").format(shown(name, width))


def bidi_phrase(words: str) -> Markup:
    """Text that has the user's names somewhere in it, such as a condition, as left-to-right HTML.

    Left alone, a right-to-left name would turn `1 < name ≤ 2` into `1 < 2 ≥ name`.
    """
    pieces = _RIGHT_TO_LEFT.split(text.visible(words))
    # Every second piece is a match. A width of two for each letter leaves it uncut.
    pieces[1::2] = [bidi_name(run, width=2 * len(run)) for run in pieces[1::2]]
    return Markup('<bdi dir="ltr">{}</bdi>').format(Markup().join(pieces))


def format_html(pattern: str, *values: object) -> Markup:
    """Our own HTML with a value for each {}. Values that are not `Markup` are escaped."""
    return Markup(pattern).format(*map(_visible, values))


def name_list(names: Sequence[str], between: str = ", ") -> Markup:
    """A list of names as HTML. A very long list ends with `and 12 more`."""
    first = Markup.escape(between).join(map(bidi_name, names[:_MOST_NAMES]))
    if len(names) <= _MOST_NAMES:
        return first
    return format_html("{} and {} more", first, f"{len(names) - _MOST_NAMES:,}")


def rule_markup(schema: Schema, root: Node, path: Path) -> Markup:
    """The rule of a node. Each condition is an element, so that it can have a line to itself."""
    rule = rule_of(root, path)
    if not rule:
        return Markup.escape(ROOT_NAME)
    conditions: list[Markup] = []
    for column, region in rule.items():
        field = schema.fields[column]
        field = replace(field, name=shown(field.name, _NAME_WIDTH))
        words = region.describe(field, column in schema.has_missing, _MOST_NAMES, len(rule) > 1)
        pattern = "<span><i>and</i> {}</span>" if conditions else "<span>{}</span>"
        conditions.append(format_html(pattern, bidi_phrase(words)))
    return Markup(" ").join(conditions)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dtcore.export", "templates"),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        bidi_name=bidi_name,
        bidi_phrase=bidi_phrase,
        name_list=name_list,
        grid_cell=_grid_cell,
        as_class=as_class,
        amount=rounded_count,
        counted=_counted,
        thousands="{:,}".format,
        percent=_percent,
        exact_percent=text.exact_percent,
        times=_times,
        one_line=_one_line,
    )
    environment.tests["finite"] = math.isfinite
    return environment


def _visible(value: object) -> object:
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return text.visible(str(value)) if is_plain_text else value


def _grid_cell(words: str) -> Markup:
    """A cell of a handout's table, with a line for each of its parts."""
    lines = words.parts if isinstance(words, CellParts) else [words]
    return Markup("<br>").join(map(bidi_phrase, lines))


def _counted(count: float, noun: str) -> str:
    return text.plural(rounded(count), noun)


def _percent(share: float) -> str:
    return text.percent(share) if math.isfinite(share) else NO_FIGURE


def _times(lift: float) -> str:
    return f"×{text.figure(lift, 2)}" if math.isfinite(lift) else NO_FIGURE


def _one_line(block: Markup) -> Markup:
    """A block of a template with its lines joined, so that a sentence can be written on several."""
    return Markup(re.sub(r" *\n[ \n]*", " ", block).strip(" "))
