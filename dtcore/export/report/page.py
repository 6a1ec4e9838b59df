"""The report's parts, put into its template."""

import re
from typing import NamedTuple

from markupsafe import Markup

from dtcore.analysis.importance import importance
from dtcore.analysis.segment_table import SegmentTable
from dtcore.database.dataset import Data
from dtcore.diagram.layout import Room
from dtcore.export.pictures.svg import svg
from dtcore.export.pictures.wording import shown
from dtcore.export.report import gains
from dtcore.export.report.markup import template
from dtcore.export.report.method import method, product
from dtcore.export.report.scores import scores
from dtcore.export.report.segments import listing
from dtcore.export.report.subject import Subject
from dtcore.export.report.summary import summary
from dtcore.util import text

SHEET = Room(63, 2_800, 1_900)
"""A larger diagram could not be read on one sheet of paper, and is folded."""
SMALL = 1_000
"""A smaller diagram is printed at less than its size, to share a sheet with the summary."""
UPRIGHT, SIDEWAYS = (695, 830), (1_020, 665)
"""The width and the height that a sheet has for the diagram, in pixels."""
LEGIBLE = 0.75
"""A diagram that must shrink further is printed sideways, if it is then larger."""


class Diagram(NamedTuple):
    """The picture of the tree."""

    svg: Markup
    width: int
    layout: str
    """How it is printed: `small`, `upright` or `sideways`."""


def report(table: SegmentTable, dataset: Data | None, max_depth: int | None) -> str:
    """The page. `max_depth` shortens only the diagram."""
    subject, schema = Subject(table, dataset), table.schema
    by_column = importance(schema, table.root.tree)
    return template("page.html").render(
        title=f"{shown(schema.target.name)} in {shown(schema.origin.name)}",
        subject=subject,
        summary=summary(subject, by_column),
        diagram=_diagram(subject, max_depth),
        listing=listing(subject),
        gains=gains.gains(subject),
        plot={"width": gains.WIDTH, "height": gains.HEIGHT},
        steps=[*map(text.exact_percent, gains.STEPS)],
        scores=scores(subject, by_column),
        method=method(subject),
        product=product(),
    )


def _diagram(subject: Subject, max_depth: int | None) -> Diagram:
    """Unless the tree is small, its cards are brief, so that their text can still be read."""
    for is_brief in (False, True):
        drawn = svg(subject.schema, subject.root, max_depth, SHEET, is_brief)
        width, height = map(int, re.findall(r'viewBox="0 0 (\d+) (\d+)"', drawn)[0])
        if not is_brief and max(width, height) < SMALL:
            return Diagram(Markup(drawn), width, "small")
    upright, sideways = (min(across / width, down / height) for across, down in (UPRIGHT, SIDEWAYS))
    layout = "sideways" if upright < min(LEGIBLE, sideways) else "upright"
    return Diagram(Markup(drawn), width, layout)
