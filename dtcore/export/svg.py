"""The tree as an SVG picture that needs nothing else."""

import math
from collections.abc import Iterable, Iterator
from html import escape
from itertools import pairwise

from dtcore.export.cards import colour
from dtcore.export.faces import apportioned
from dtcore.export.layout import Room, Spot
from dtcore.export.picture import (
    BORDER,
    COLUMN,
    CONDITION,
    EDGE,
    FOLD_ROW,
    LEAF,
    LIMIT,
    MIST,
    PADDING,
    PLAIN,
    QUIET,
    READABLE,
    RIM,
    SLATE,
    STEM,
    SYMBOL_ROOM,
    WHITE,
    Font,
    Legend,
    Picture,
    Row,
    Run,
    Swatch,
    Words,
    element,
    fill,
    group,
    left_out,
    mark,
    outline,
    px,
    rect,
)
from dtcore.tree.node import Node
from dtcore.tree.schema import Schema

# The cards and edges of an SVG picture.
#
# An edge drops clear of its parent's level, curves over to its child, and then runs straight down
# through its condition. The layout keeps that column free, so nothing can collide.


CORNER, BAR_HEIGHT, DASHES = 7, 10, "4 3"
THINNEST, THICKEST = 1.4, 9
"""An edge is as thick as its share of the rows."""


def tree(picture: Picture) -> Iterator[str]:
    spots = picture.layout.spots
    floors: dict[int, int] = {}
    for spot in spots:
        floors[spot.y] = max(floors.get(spot.y, 0), spot.y + spot.box.height)
    for spot in spots:
        yield from _edges(picture, spot, floors[spot.y])
    for spot in spots:
        yield _siblings(spot) if spot.item.siblings else _card(picture, spot)


def _edges(picture: Picture, parent: Spot, floor: int) -> Iterator[str]:
    """`floor` is the bottom of the tallest card on the parent's level."""
    tags = [picture.faces.tag(child.item) for child in parent.children]
    tallest, all_rows = (
        max((tag.height for tag in tags), default=0),
        picture.wording.cards.root.rows,
    )
    for child, tag in zip(parent.children, tags, strict=True):
        start, x, turned = parent.centre, child.centre, child.y - STEM - tallest
        bend = px((floor + turned) / 2)
        path = f"M{start} {parent.y + parent.box.height}V{floor}"
        path += f"C{start} {bend} {x} {bend} {x} {turned}V{child.y}"
        share = 0 if child.item.siblings else child.item.node.rows / (all_rows or 1)
        parts = [
            element(
                "path",
                d=path,
                fill="none",
                stroke=EDGE,
                stroke_width=THINNEST + (THICKEST - THINNEST) * share,
                stroke_dasharray=DASHES if child.item.siblings else None,
            )
        ]
        if tag.lines:
            left, top = x - tag.width // 2, child.y - STEM - tag.height
            parts.append(rect(left, top, tag.width, tag.height, rx=12, fill=MIST, stroke=EDGE))
            parts += _centred([Run(line, CONDITION) for line in tag.lines], x, top + RIM / 2)
        yield group("edge", parts)


def _centred(runs: list[Run], x: float, top: float) -> Iterator[str]:
    for at, run in enumerate(runs):
        yield run.drawn(x, top + (at + 0.5) * run.font.line_height, "middle")


def _siblings(spot: Spot) -> str:
    width, height = spot.box.width, spot.box.height
    frame = rect(
        spot.x, spot.y, width, height, rx=CORNER, fill=WHITE, stroke=BORDER, stroke_dasharray=DASHES
    )
    words = Run(left_out(spot.item), PLAIN).drawn(spot.centre, spot.y + height / 2, "middle")
    return group("siblings", [frame, words])


def _card(picture: Picture, spot: Spot) -> str:
    face, words = picture.faces.of(spot.item), picture.wording.of(spot.item.node)
    label, is_leaf = words.card.label, not face.column
    line = outline(label) if is_leaf else BORDER
    frame = spot.x, spot.y, face.width, spot.box.height
    parts = [rect(*frame, rx=CORNER, fill=fill(label, words.card.strength), stroke=line)]
    y = spot.y + RIM
    for row in face.rows:
        place = spot.x + PADDING, y + row.height / 2, face.width - 2 * PADDING
        parts += _row(row, *place) if row.runs else _bar(words, *place)
        y += row.height
    if is_leaf:
        parts.append(_band(spot, y + RIM, WHITE, line))
        parts += _centred([Run(own, LEAF) for own in face.leaf], spot.centre, y + 1.5 * RIM)
    else:
        parts += _foot(spot, face.column, y + RIM)
    return group("node", parts)


def _row(row: Row, x: float, middle: float, width: int) -> Iterator[str]:
    for at, run in enumerate(row.runs):
        if row.columns:
            pitch = (width - row.cell) / max(row.columns - 1, 1)
            yield run.drawn(x + at * pitch, middle)
        else:
            yield run.drawn(x + width, middle, "end") if at else run.drawn(x, middle)


def _bar(words: Words, x: float, middle: float, width: int) -> Iterator[str]:
    """The classes in the order of their counts, and in grey those that are summed up."""
    labels: list[int | None] = [count.label for count in words.counts]
    shares = [words.card.shares[count.label] for count in words.counts]
    if words.others:
        labels, shares = [*labels, None], [*shares, 1 - sum(shares)]
    if not any(shares):
        return
    top = middle - BAR_HEIGHT / 2
    for label, length in zip(labels, apportioned(shares, width), strict=True):
        if length:
            paint = EDGE if label is None else colour(label)
            yield rect(x, top, length, BAR_HEIGHT, fill=paint, stroke=WHITE, stroke_width=0.6)
        if label is not None and length > BAR_HEIGHT:
            yield mark(label, x + length / 2, middle, on_bar=True)
        x += length


def _foot(spot: Spot, column: list[str], top: float) -> Iterator[str]:
    """A dark band with the column that the node is split on, and what is folded below it."""
    yield _band(spot, top, SLATE, SLATE)
    yield from _centred([Run(line, COLUMN) for line in column], spot.centre, top + RIM / 2)
    if spot.item.is_folded:
        top = spot.y + spot.box.height - FOLD_ROW
        yield _band(spot, top, MIST, BORDER)
        yield Run(left_out(spot.item), PLAIN).drawn(spot.centre, top + FOLD_ROW / 2, "middle")


def _band(spot: Spot, top: float, paint: str, line: str) -> str:
    """The part of a card below `top`."""
    side, inner = px(spot.y + spot.box.height - top - CORNER), spot.box.width - 2 * CORNER
    arc = f"a{CORNER} {CORNER} 0 0 0 {CORNER}"
    path = f"M{spot.x} {px(top)}v{side}{arc} {CORNER}h{inner}{arc} {-CORNER}v-{side}Z"
    return element("path", d=path, fill=paint, stroke=line)


# The tree as an SVG picture that needs nothing else: title, legend, tree and notes.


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
