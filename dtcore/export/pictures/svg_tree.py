"""The cards and edges of an SVG picture.

An edge drops clear of its parent's level, curves over to its child, and then runs straight down
through its condition. The layout keeps that column free, so nothing can collide.
"""

from collections.abc import Iterator

from dtcore.diagram.bars import apportioned
from dtcore.diagram.layout import Spot
from dtcore.diagram.palette import colour
from dtcore.export.pictures.colours import BORDER, EDGE, MIST, SLATE, WHITE, fill, outline
from dtcore.export.pictures.elements import Run, element, group, mark, px, rect
from dtcore.export.pictures.faces import (
    COLUMN,
    CONDITION,
    FOLD_ROW,
    LEAF,
    PADDING,
    PLAIN,
    RIM,
    STEM,
    Row,
)
from dtcore.export.pictures.picture import Picture
from dtcore.export.pictures.wording import Words, left_out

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
