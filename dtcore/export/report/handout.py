"""The worked solution and the exercise sheet, as pages to print."""

from markupsafe import Markup

from dtcore.explain.blocks import Parts
from dtcore.explain.candidate_table import BEST
from dtcore.export.handout import Handout
from dtcore.export.pictures.svg import svg
from dtcore.export.report.markup import mixed, template
from dtcore.export.report.method import product


def handout_page(handout: Handout) -> str:
    drawn = "" if handout.is_exercise else svg(handout.schema, handout.root, handout.drawn_depth)
    return template("handout.html").render(
        handout=handout,
        blocks=[(type(block).__name__, block) for block in handout.blocks()],
        drawn=Markup(drawn),
        cell=_cell,
        mixed=mixed,
        best=BEST,
        product=product(),
    )


def _cell(words: str) -> Markup:
    return Markup("<br>").join(map(mixed, words.parts if isinstance(words, Parts) else [words]))
