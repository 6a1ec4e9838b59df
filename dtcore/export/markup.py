"""Pages of HTML from templates, in which the user's text stays text.

Templates escape all that is not `Markup`, and spell out its control characters. The functions here
make `Markup` from the user's text, and are filters in the templates too. Importing this module
imports Jinja, so only an export to HTML does.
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

_NAME_CELLS = 240
"""The character cells after which a name is cut off."""
REPEATED_CELLS = 60
"""The same for a name that stands in many sentences."""
_MOST_NAMES = 40
"""The most names or categories in one list."""

_LETTER = r"\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_RIGHT_TO_LEFT = re.compile(rf"([{_LETTER}]+(?:[ _'\"-]+[{_LETTER}]+)*)")
"""A run of words in right-to-left letters."""


def render(template: str, **values: object) -> str:
    """The page that a file of `templates/` makes of some values."""
    return _environment().get_template(template).render(product=product(), **values)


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


def product() -> str:
    """This program's name and version."""
    try:
        return f"dtree-tui {metadata.version('dtree-tui')}"
    except metadata.PackageNotFoundError:  # it is run from a source folder
        return "dtree-tui"


def isolated(name: str, cells: int = _NAME_CELLS) -> Markup:
    """The user's text, set apart so that right-to-left letters cannot reorder what is around it."""
    return Markup("<bdi>{}</bdi>").format(shown(name, cells))


def phrase(words: str) -> Markup:
    """Words with the user's text somewhere in them, such as a condition.

    Left alone, a right-to-left name would turn `1 < name ≤ 2` into `1 < 2 ≥ name`.
    """
    pieces = _RIGHT_TO_LEFT.split(text.visible(words))
    # Every second piece is a match. Two cells for each letter leave it uncut.
    pieces[1::2] = [isolated(run, cells=2 * len(run)) for run in pieces[1::2]]
    return Markup('<bdi dir="ltr">{}</bdi>').format(Markup().join(pieces))


def filled(pattern: str, *values: object) -> Markup:
    """Our own markup with a value for each {}. Values that are not `Markup` are escaped."""
    return Markup(pattern).format(*map(_visible, values))


def name_list(names: Sequence[str], between: str = ", ") -> Markup:
    """The user's names, or the first of them if there are very many."""
    first = Markup.escape(between).join(map(isolated, names[:_MOST_NAMES]))
    if len(names) <= _MOST_NAMES:
        return first
    return filled("{} and {} more", first, f"{len(names) - _MOST_NAMES:,}")


def rule_markup(schema: Schema, root: Node, path: Path) -> Markup:
    """The rule of a node. Each condition is an element, so that it can have a line to itself."""
    rule = rule_of(root, path)
    if not rule:
        return Markup.escape(ROOT_NAME)
    conditions: list[Markup] = []
    for column, region in rule.items():
        field = schema.fields[column]
        field = replace(field, name=shown(field.name, _NAME_CELLS))
        words = region.describe(field, column in schema.has_missing, _MOST_NAMES, len(rule) > 1)
        pattern = "<span><i>and</i> {}</span>" if conditions else "<span>{}</span>"
        conditions.append(filled(pattern, phrase(words)))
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
        isolated=isolated,
        phrase=phrase,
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
    return Markup("<br>").join(map(phrase, lines))


def _counted(count: float, noun: str) -> str:
    return text.plural(rounded(count), noun)


def _percent(share: float) -> str:
    return text.percent(share) if math.isfinite(share) else NO_FIGURE


def _times(lift: float) -> str:
    return f"×{text.figure(lift, 2)}" if math.isfinite(lift) else NO_FIGURE


def _one_line(block: Markup) -> Markup:
    """A block of a template with its lines joined, so that a sentence can be written on several."""
    return Markup(re.sub(r" *\n[ \n]*", " ", block).strip(" "))
