"""The tree as an SVG picture that needs nothing else: title, legend, tree and notes.

Its elements carry their own styles and no ids, so that several pictures can share a page.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import pairwise

from dtcore.export.layout import Room, Spot
from dtcore.export.palette import (
    BORDER,
    EDGE,
    MIST,
    QUIET,
    SLATE,
    WHITE,
    apportioned,
    class_colour,
    class_symbol,
    fill,
    outline,
)
from dtcore.export.picture import LARGEST_ROOM, PictureLegend, PixelPicture, Swatch
from dtcore.export.pixel_faces import (
    COLUMN_FONT,
    CONDITION_FONT,
    FOLD_HEIGHT,
    LEAF_FONT,
    PADDING,
    PLAIN_FONT,
    RIM,
    STEM,
    SYMBOL_ROOM,
    Font,
    PixelBar,
    PixelFace,
    PixelRow,
    PixelText,
    Tag,
)
from dtcore.tree import Node, Schema

_FONTS = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"
_TITLE = Font(22, is_bold=True)
_SUBTITLE = Font(14, QUIET)
_LEGEND = Font(14)
_LEGEND_HEADING = Font(14, is_bold=True)
_REMARK = Font(12, QUIET)
_MARGIN = 28
_NARROWEST = 520
_SLIDE_WIDTH = 1200
"""The words around a tree that is wider than a slide grow with it, up to `_MOST_ZOOM` times."""
_MOST_ZOOM = 4
_READABLE = Room(cards=127, width=12_000, height=6_000)
"""The largest tree that can be read whole, with some zooming."""


def svg(
    schema: Schema,
    root: Node,
    max_depth: int | None = None,
    room: Room = _READABLE,
    is_brief: bool = False,
) -> str:
    """The tree down to `max_depth` or, without one, as much of it as fits the room.

    A brief picture has no title and fewer figures. It is for the report, which gives those itself.
    """
    if max_depth is not None:
        room = LARGEST_ROOM
    picture = PixelPicture(schema, root, max_depth, room=room, is_brief=is_brief)
    layout = picture.layout
    inner_width = max(layout.width, _NARROWEST)
    zoom = round(min(max(inner_width / _SLIDE_WIDTH, 1), _MOST_ZOOM), 2)
    margin = round(_MARGIN * zoom)
    head = _head(picture, inner_width / zoom)
    notes = _notes(picture, inner_width / zoom)

    width = inner_width + 2 * margin
    tree_left = (width - layout.width) // 2
    tree_top = margin + round((head.height + 20) * zoom)
    notes_top = tree_top + layout.height + (margin if notes.height else 0)
    height = notes_top + math.ceil(notes.height * zoom) + margin
    parts = [
        _element("title", escape(picture.title, quote=False)),
        _element("desc", escape(f"{picture.subtitle}. {picture.fold_note}".strip(), quote=False)),
        _element("rect", x=0, y=0, width=width, height=height, fill=WHITE),
        _group("head", head.parts, transform=f"translate({margin} {margin}) scale({zoom})"),
        _group("tree", _tree(picture), transform=f"translate({tree_left} {tree_top})"),
        _group("notes", notes.parts, transform=f"translate({margin} {notes_top}) scale({zoom})"),
    ]
    document = _element(
        "svg",
        _on_lines(parts),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        role="img",
        direction="ltr",
        font_family=_FONTS,
    )
    return document + "\n"


# The words above and below the tree


_LEGEND_SPACE = 16
_SCALE_HEIGHT = 14
_BANDS = 24
"""Each half of the scale of means is this many bands of colour, since a gradient needs an id."""


class _TextBlock:
    """Lines of text that are added one below another, within a width."""

    def __init__(self, width: float) -> None:
        self.width = width
        self.height = 0.0
        self.parts: list[str] = []

    def add_paragraph(self, words: str, font: Font) -> None:
        if words:
            self._add_side_by_side([PixelText(words, font)])

    def add_legend(self, legend: PictureLegend) -> None:
        if legend.is_scale:
            self.add_paragraph(legend.heading, _LEGEND_HEADING)
            self._add_scale(legend.swatches)
            return
        texts = [PixelText(legend.heading, _LEGEND_HEADING)]
        texts += [PixelText(swatch.words, _LEGEND, swatch.label) for swatch in legend.swatches]
        if legend.more:
            texts.append(PixelText(legend.more, _SUBTITLE))
        self._add_side_by_side(texts)

    def _add_side_by_side(self, texts: Iterable[PixelText]) -> None:
        """Add texts from left to right, in as many lines as they need."""
        x = math.inf  # so that the first starts a line
        for words, font, label in texts:
            lines = font.wrapped(words, self.width - SYMBOL_ROOM, overhang=1)
            for number, line in enumerate(lines):
                is_continued = number > 0
                part = PixelText(line, font, None if is_continued else label)
                if is_continued or x + part.width > self.width:
                    x = 0
                    self.height += font.line_height + 2
                self.parts.append(_text(part, x, self.height - font.line_height / 2))
                x += part.width + _LEGEND_SPACE

    def _add_scale(self, swatches: list[Swatch]) -> None:
        """Add a strip that shades from each swatch to the next, with each one's mean under it."""
        means = [PixelText(swatch.words, _REMARK) for swatch in swatches]
        half_width = max(130, 1.5 * max(mean.width for mean in means) + 10)
        band_width = math.ceil(half_width / _BANDS)
        paints = _band_paints(swatches)
        width = band_width * len(paints)
        top = self.height + 4

        def add_strip(left: int, **look: str) -> None:
            strip = _element(
                "rect", x=left, y=top, width=width - left, height=_SCALE_HEIGHT, **look
            )
            self.parts.append(strip)

        # Each band reaches to the right end and is covered by the later bands, to leave no seam.
        for band, paint in enumerate(paints):
            add_strip(band * band_width, fill=paint)
        add_strip(0, fill="none", stroke=BORDER)

        bottom = top + _SCALE_HEIGHT
        self.height = bottom + 4 + _REMARK.line_height
        anchors = {len(means) - 1: "end", 0: "start"}  # the end labels stay within the strip
        for number, mean in enumerate(means):
            x = number * band_width * _BANDS
            middle = self.height - _REMARK.line_height / 2
            self.parts.append(_element("path", d=f"M{x} {_px(bottom)}v4", stroke=BORDER))
            self.parts.append(_text(mean, x, middle, anchor=anchors.get(number, "middle")))


def _head(picture: PixelPicture, width: float) -> _TextBlock:
    head = _TextBlock(width)
    if not picture.faces.is_brief:
        head.add_paragraph(picture.title, _TITLE)
    head.add_paragraph(picture.subtitle, _SUBTITLE)
    head.height += 10
    head.add_legend(picture.legend)
    return head


def _notes(picture: PixelPicture, width: float) -> _TextBlock:
    notes = _TextBlock(width)
    notes.add_paragraph(picture.fold_note, _LEGEND)
    paragraphs = [" ".join(picture.remarks)] if picture.faces.is_brief else picture.remarks
    for paragraph in paragraphs:
        notes.add_paragraph(paragraph, _REMARK)
    return notes


def _band_paints(swatches: list[Swatch]) -> list[str]:
    """The colour of each band of the scale. Each half fades from its end to the root's mean."""
    stops = swatches if len(swatches) > 1 else [swatches[0], swatches[0]]
    paints = []
    for left, right in pairwise(stops):
        label = left.label if left.strength else right.label
        for band in range(_BANDS):
            strength = left.strength + (right.strength - left.strength) * band / (_BANDS - 1)
            paints.append(fill(label, strength))
    return paints


# The tree


_CORNER = 7
_BAR_HEIGHT = 10
_DASHES = "4 3"
_THINNEST, _THICKEST = 1.4, 9
"""An edge is as thick as its share of the rows."""


def _tree(picture: PixelPicture) -> Iterator[str]:
    """All the edges, and then the cards over them."""
    spots = picture.layout.spots
    floors: dict[int, int] = {}
    for spot in spots:
        floors[spot.depth] = max(floors.get(spot.depth, 0), spot.bottom)
    for spot in spots:
        if spot.children:
            yield from _edges(picture, spot, floors[spot.depth])
    for spot in spots:
        face = picture.faces.of(spot.item)
        yield _hidden_siblings_card(spot, face) if spot.item.hidden_siblings else _card(spot, face)


def _edges(picture: PixelPicture, parent: Spot, floor: int) -> Iterator[str]:
    """The edges below a card. `floor` is the bottom of the tallest card on its level.

    An edge drops to the floor, curves over to its child, and then runs straight down through its
    condition. The layout keeps that column free, so nothing can collide.
    """
    tags = [picture.faces.of(child.item).condition for child in parent.children]
    curve_end = parent.children[0].y - STEM - max(tag.height for tag in tags)
    bend = _px((floor + curve_end) / 2)
    all_rows = picture.faces.cards.root.rows or 1
    for child, tag in zip(parent.children, tags, strict=True):
        drop = f"M{parent.centre} {parent.bottom}V{floor}"
        curve = f"C{parent.centre} {bend} {child.centre} {bend} {child.centre} {curve_end}"
        share = 0 if child.item.hidden_siblings else child.item.node.rows / all_rows
        line = _element(
            "path",
            d=f"{drop}{curve}V{child.y}",
            fill="none",
            stroke=EDGE,
            stroke_width=_THINNEST + (_THICKEST - _THINNEST) * share,
            stroke_dasharray=_DASHES if child.item.hidden_siblings else None,
        )
        yield _group("edge", [line, *_condition(child, tag)])


def _condition(spot: Spot, tag: Tag) -> list[str]:
    if not tag.lines:
        return []
    top = spot.y - STEM - tag.height
    frame = _element(
        "rect",
        x=spot.centre - tag.width // 2,
        y=top,
        width=tag.width,
        height=tag.height,
        rx=12,
        fill=MIST,
        stroke=EDGE,
    )
    return [frame, *_centred(tag.lines, CONDITION_FONT, x=spot.centre, top=top + RIM / 2)]


def _hidden_siblings_card(spot: Spot, face: PixelFace) -> str:
    middle = spot.y + spot.box.height / 2
    words = _text(PixelText(face.left_out, PLAIN_FONT), spot.centre, middle, anchor="middle")
    return _group("siblings", [_frame(spot, face, dashes=_DASHES), words])


def _card(spot: Spot, face: PixelFace) -> str:
    parts = [_frame(spot, face)]
    left = spot.x + PADDING
    width = spot.box.width - 2 * PADDING
    y = spot.y + RIM
    for row in face.rows:
        middle = y + row.height / 2
        if isinstance(row, PixelBar):
            parts += _bar(row, left=left, middle=middle, width=width)
        else:
            parts += _row(row, left=left, middle=middle, width=width)
        y += row.height
    parts += _foot(spot, face, top=y + RIM)
    return _group("node", parts)


def _frame(spot: Spot, face: PixelFace, dashes: str | None = None) -> str:
    return _element(
        "rect",
        x=spot.x,
        y=spot.y,
        width=spot.box.width,
        height=spot.box.height,
        rx=_CORNER,
        fill=face.fill,
        stroke=face.border,
        stroke_dasharray=dashes,
    )


def _row(row: PixelRow, left: float, middle: float, width: int) -> Iterator[str]:
    if row.columns:
        pitch = (width - row.column_width) / max(row.columns - 1, 1)
        for column, part in enumerate(row.texts):
            yield _text(part, left + column * pitch, middle)
    else:
        yield _text(row.texts[0], left, middle)
        for part in row.texts[1:]:
            yield _text(part, left + width, middle, anchor="end")


def _bar(bar: PixelBar, left: float, middle: float, width: int) -> Iterator[str]:
    """A bar of the classes' shares, with symbols where they fit. Unnamed classes are grey."""
    shares = list(bar.shares.values())
    if not any(shares):
        return
    for label, length in zip(bar.shares, apportioned(shares, width), strict=True):
        if length:
            yield _element(
                "rect",
                x=left,
                y=middle - _BAR_HEIGHT / 2,
                width=length,
                height=_BAR_HEIGHT,
                fill=EDGE if label is None else class_colour(label),
                stroke=WHITE,
                stroke_width=0.6,
            )
        if label is not None and length > _BAR_HEIGHT:
            yield _symbol(label, left + length / 2, middle, on_bar=True)
        left += length


def _foot(spot: Spot, face: PixelFace, top: float) -> Iterator[str]:
    """The bottom of a card: a leaf's name on white, or a split's column on a dark ground.

    A folded node also has the number of its leaves there.
    """
    if face.leaf:
        yield _lower_part(spot, top, paint=WHITE, border=face.border)
        yield from _centred(face.leaf, LEAF_FONT, x=spot.centre, top=top + RIM / 2)
        return
    yield _lower_part(spot, top, paint=SLATE, border=SLATE)
    yield from _centred(face.column, COLUMN_FONT, x=spot.centre, top=top + RIM / 2)
    if face.left_out:
        fold_top = spot.bottom - FOLD_HEIGHT
        words = PixelText(face.left_out, PLAIN_FONT)
        yield _lower_part(spot, fold_top, paint=MIST, border=BORDER)
        yield _text(words, spot.centre, fold_top + FOLD_HEIGHT / 2, anchor="middle")


def _lower_part(spot: Spot, top: float, paint: str, border: str) -> str:
    """The part of a card below `top`, with the card's two lower corners."""
    side = _px(spot.bottom - top - _CORNER)
    base = spot.box.width - 2 * _CORNER
    arc = f"a{_CORNER} {_CORNER} 0 0 0 {_CORNER}"
    path = f"M{spot.x} {_px(top)}v{side}{arc} {_CORNER}h{base}{arc} {-_CORNER}v-{side}Z"
    return _element("path", d=path, fill=paint, stroke=border)


# Text and symbols


# A font may lack the classes' symbols, so they are outlines about the origin, ten pixels across.
_CIRCLE = "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0Z"
_SOLID = {
    "●": _CIRCLE,
    "▲": "M0-4.8L5 4.2H-5Z",
    "■": "M-4-4H4V4H-4Z",
    "◆": "M0-5.2L5.2 0L0 5.2L-5.2 0Z",
    "▼": "M0 4.8L5-4.2H-5Z",
    "★": "M0-5.4L1.4-1.6L5.4-1.4L2.2 1.1L3.3 5L0 2.7L-3.3 5L-2.2 1.1L-5.4-1.4L-1.4-1.6Z",
    "♠": "M0-5.2C8 1 3 4.5 .4 1.6L1.6 5H-1.6L-.4 1.6C-3 4.5-8 1 0-5.2Z",
    "♣": "M-1-1A2.2 2.2 0 1 1 1-1A2.2 2.2 0 1 1 .5 1.5L1.5 5H-1.5L-.5 1.5A2.2 2.2 0 1 1-1-1Z",
    "♥": "M0 4.8C-9-2-2.5-7 0-2.5C2.5-7 9-2 0 4.8Z",
    "♦": "M0-5.5Q1-2 3.2 0Q1 2 0 5.5Q-1 2-3.2 0Q-1-2 0-5.5Z",
}
_HOLLOW = {hollow: _SOLID[solid] for hollow, solid in zip("○△□◇▽☆", "●▲■◆▼★", strict=True)}
_HALVES = {
    "◐": "M0-4.5a4.5 4.5 0 0 0 0 9Z",
    "◑": "M0-4.5a4.5 4.5 0 0 1 0 9Z",
    "◒": "M-4.5 0a4.5 4.5 0 0 0 9 0Z",
    "◓": "M-4.5 0a4.5 4.5 0 0 1 9 0Z",
}


def _centred(lines: Sequence[str], font: Font, x: float, top: float) -> Iterator[str]:
    for number, line in enumerate(lines):
        middle = top + (number + 0.5) * font.line_height
        yield _text(PixelText(line, font), x, middle, anchor="middle")


def _text(part: PixelText, x: float, middle: float, anchor: str = "start") -> str:
    """Text with its start, its middle or its end at `x`. Text with a symbol cannot be centred."""
    words, font, label = part
    mark = ""
    if label is not None:
        left = x if anchor == "start" else x - part.width
        mark = _symbol(label, left + 5, middle)
        if anchor == "start":
            x += SYMBOL_ROOM
    return mark + _element(
        "text",
        escape(words, quote=False),
        x=x,
        y=middle + 0.35 * font.size,  # the baseline
        font_size=font.size,
        font_weight="bold" if font.is_bold else None,
        fill=font.ink,
        text_anchor=None if anchor == "start" else anchor,
    )


def _symbol(label: int, x: float, y: float, on_bar: bool = False) -> str:
    """A class's symbol, centred on a point. On the class's own colour it is small and white."""
    transform = f"translate({_px(x)} {_px(y)})"
    if on_bar:
        transform += " scale(.65)"
        shape = _shape(class_symbol(label), solid=WHITE, hollow="none", line=WHITE)
    else:
        shape = _shape(
            class_symbol(label), solid=class_colour(label), hollow=WHITE, line=outline(label)
        )
    return _element("g", shape, transform=transform)


def _shape(character: str, solid: str, hollow: str, line: str) -> str:
    """A symbol at the origin. `solid` and `hollow` fill those kinds, and `line` outlines both."""
    if character in _SOLID:
        return _element("path", d=_SOLID[character], fill=solid, stroke=line, stroke_width=0.7)
    if character in _HOLLOW:
        return _element("path", d=_HOLLOW[character], fill=hollow, stroke=line, stroke_width=1.3)
    if character in _HALVES:
        ring = _shape("○", solid=solid, hollow=hollow, line=line)
        return ring + _element("path", d=_HALVES[character], fill=line)
    return _text(PixelText(character, Font(12, line, is_bold=True)), 0, 0, anchor="middle")


# Markup


def _element(name: str, content: str = "", **attributes: str | float | None) -> str:
    """An element around some markup. Attributes are not escaped, so none may hold the user's text.

    Underscores in an attribute's name become hyphens, and one that is None is left out.
    """
    start = name
    for key, value in attributes.items():
        if value is not None:
            written = value if isinstance(value, str) else _px(value)
            start += f' {key.strip("_").replace("_", "-")}="{written}"'
    return f"<{start}>{content}</{name}>" if content else f"<{start}/>"


def _group(kind: str, parts: Iterable[str], transform: str | None = None) -> str:
    return _element("g", _on_lines(parts), class_=f"dtree-{kind}", transform=transform)


def _on_lines(parts: Iterable[str]) -> str:
    return "\n".join(["", *parts, ""])


def _px(length: float) -> str:
    return f"{length:.2f}".rstrip("0").rstrip(".")
