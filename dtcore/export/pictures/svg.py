"""The tree as an SVG picture that needs nothing else: title, legend, tree and notes."""

import math
from collections.abc import Iterable, Iterator
from html import escape
from itertools import pairwise

from dtcore.diagram.layout import Room
from dtcore.export.pictures.colours import BORDER, QUIET, WHITE, fill
from dtcore.export.pictures.elements import SYMBOL_ROOM, Run, element, group, px, rect
from dtcore.export.pictures.legend import Legend, Swatch
from dtcore.export.pictures.picture import LIMIT, READABLE, Picture
from dtcore.export.pictures.svg_tree import tree
from dtcore.export.pictures.typeset import Font
from dtcore.training.schema import Schema
from dtcore.tree.node import Node

FONTS = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"
TITLE, SUBTITLE = Font(22, is_bold=True), Font(14, QUIET)
KEY, KEY_HEADING, REMARK = Font(14), Font(14, is_bold=True), Font(12, QUIET)
MARGIN, NARROWEST, SLIDE = 28, 520, 1200
"""The words around a tree that is wider than a slide grow with it."""
SPACE, SCALE_HEIGHT = 16, 14
SHADES = 24
"""A gradient would need an id, so each half of the scale of means is so many bands."""


def svg(
    schema: Schema,
    root: Node,
    max_depth: int | None = None,
    room: Room = READABLE,
    is_brief: bool = False,
) -> str:
    """A brief one is for a page that has its own title and gives the other figures."""
    picture = Picture.of(schema, root, max_depth, room if max_depth is None else LIMIT, is_brief)
    layout, legend = picture.layout, picture.legend
    inner = max(layout.width, NARROWEST)
    zoom = round(min(max(inner / SLIDE, 1), 4), 2)
    margin, head, foot = round(MARGIN * zoom), _Block(inner / zoom), _Block(inner / zoom)
    head.paragraph("" if is_brief else picture.title, TITLE)
    head.paragraph(picture.subtitle, SUBTITLE)
    head.height += 10
    head.legend(legend)
    foot.paragraph(picture.note, KEY)
    for remark in [" ".join(legend.remarks)] if is_brief else legend.remarks:
        foot.paragraph(remark, REMARK)

    tree_top = margin + round((head.height + 20) * zoom)
    foot_top = tree_top + layout.height + (margin if foot.height else 0)
    width, height = inner + 2 * margin, foot_top + math.ceil(foot.height * zoom) + margin
    tree_left = (width - layout.width) // 2
    parts = [
        element("title", escape(picture.title, quote=False)),
        element("desc", escape(f"{picture.subtitle}. {picture.note}".strip(), quote=False)),
        rect(0, 0, width, height, fill=WHITE),
        group("head", head.parts, transform=f"translate({margin} {margin}) scale({zoom})"),
        group("tree", tree(picture), transform=f"translate({tree_left} {tree_top})"),
        group("notes", foot.parts, transform=f"translate({margin} {foot_top}) scale({zoom})"),
    ]
    drawn = element(
        "svg",
        "\n".join(["", *parts, ""]),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        role="img",
        direction="ltr",
        font_family=FONTS,
    )
    return drawn + "\n"


class _Block:
    """Lines of text, one below another."""

    def __init__(self, width: float) -> None:
        self.width, self.height = width, 0.0
        self.parts: list[str] = []

    def paragraph(self, words: str, font: Font) -> None:
        if words:
            self.flow([Run(words, font)])

    def flow(self, runs: Iterable[Run]) -> None:
        """Side by side, in as many lines as they need."""
        x = math.inf
        for words, font, label in runs:
            for at, line in enumerate(font.wrapped(words, self.width - SYMBOL_ROOM, overhang=1)):
                run = Run(line, font, None if at else label)
                if at or x + run.width > self.width:
                    x, self.height = 0, self.height + font.line_height + 2
                self.parts.append(run.drawn(x, self.height - font.line_height / 2))
                x += run.width + SPACE

    def legend(self, legend: Legend) -> None:
        if legend.is_scale:
            self.paragraph(legend.heading, KEY_HEADING)
            self._scale(legend.swatches)
        else:
            classes = [Run(swatch.words, KEY, swatch.label) for swatch in legend.swatches]
            more = [Run(legend.more, SUBTITLE)] * bool(legend.more)
            self.flow([Run(legend.heading, KEY_HEADING), *classes, *more])

    def _scale(self, swatches: list[Swatch]) -> None:
        """Its ends are labelled from within, and the root's mean under the middle."""
        runs = [Run(swatch.words, REMARK) for swatch in swatches]
        band = math.ceil(max(130, 1.5 * max(run.width for run in runs) + 10) / SHADES)
        paints, top = list(_shades(swatches)), self.height + 4
        self.parts += [
            rect(at * band, top, band * (len(paints) - at), SCALE_HEIGHT, fill=paint)
            for at, paint in enumerate(paints)
        ]
        self.parts.append(
            rect(0, top, band * len(paints), SCALE_HEIGHT, fill="none", stroke=BORDER)
        )
        self.height = top + SCALE_HEIGHT + 4 + REMARK.line_height
        for at, run in enumerate(runs):
            anchor = "start" if at == 0 else "end" if at == len(runs) - 1 else "middle"
            x = at * band * SHADES
            self.parts.append(element("path", d=f"M{x} {px(top + SCALE_HEIGHT)}v4", stroke=BORDER))
            self.parts.append(run.drawn(x, self.height - REMARK.line_height / 2, anchor))


def _shades(swatches: list[Swatch]) -> Iterator[str]:
    for left, right in pairwise(swatches if len(swatches) > 1 else swatches * 2):
        label = (left if left.strength else right).label
        for step in range(SHADES):
            yield fill(
                label, left.strength + (right.strength - left.strength) * step / (SHADES - 1)
            )
