"""The tree drawn in plain text."""

import textwrap
from collections.abc import Iterator
from itertools import product
from numbers import Integral
from typing import NamedTuple

from rich.cells import cell_len

from dtcore.diagram import captions
from dtcore.diagram.cards import Cards
from dtcore.diagram.drawing import Drawing
from dtcore.diagram.faces import Detail, Faces, Growth
from dtcore.diagram.fitting import BRIEF, Fit, Fitter
from dtcore.diagram.layout import Arranger, Layout, Room
from dtcore.diagram.palette import symbol
from dtcore.errors import DtreeError
from dtcore.explain.labels import edge_test
from dtcore.explain.reasons import as_class
from dtcore.training.schema import Schema
from dtcore.tree.costs import decision_rule
from dtcore.tree.node import Node
from dtcore.tree.target import Classification
from dtcore.tree.tree import Path
from dtcore.util import text
from dtcore.util.ascii import to_ascii

NARROWEST, USUAL_WIDTH, MOST_CARDS = 40, 200, 500
MOST_LINES, MOST_NAMES = 400, 100
PATH_CARDS, PATH_LINES = 31, 30


class Page(NamedTuple):
    """Where the diagram is to be shown."""

    width: int | None = None
    is_ascii: bool = False


def diagram(
    schema: Schema, root: Node, max_depth: int | None, page: Page, is_brief: bool = False
) -> str:
    """A brief one is for a page that has its own title, and has no use for rates and lifts."""
    width = USUAL_WIDTH if page.width is None else page.width
    if not isinstance(width, Integral) or width < NARROWEST:
        raise DtreeError(f"--width takes a whole number of at least {NARROWEST}.")
    cards, room = (
        Cards(schema, root, None if is_brief else schema.positive),
        Room(MOST_CARDS, width, MOST_LINES),
    )
    for detail, growth in product((Detail.FULL, Detail.NARROW), (Growth.WIDER, Growth.NONE)):
        faces = Faces(cards, detail, is_plain_text=True, growth=growth)
        arranger = Arranger(root, faces, room, max_depth=max_depth)
        if layout := arranger.whole():
            break
    layout = layout or arranger.around()
    heading = text.visible(f"{captions.title(cards)} · {captions.subtitle(cards)}")
    lines = [*textwrap.wrap("" if is_brief else heading, width), *_legend(cards, room)]
    lines += [*(line for remark in _remarks(cards) for line in textwrap.wrap(remark, width)), ""]
    lines += _picture(layout, faces)
    notes = [
        *_shortened(layout, faces),
        *textwrap.wrap(captions.category_note(schema, layout), width),
        captions.fold_note(layout, max_depth),
    ]
    lines += ["", *filter(None, notes)] if any(notes) else []
    drawn = "".join(f"{text.visible(line)}\n" for line in lines)
    return to_ascii(drawn) if page.is_ascii else drawn


def path_lines(schema: Schema, root: Node, path: Path, width: int) -> list[str]:
    """The tree in brief cards, folded around a path, which has heavy lines."""
    cards, room = Cards(schema, root, None), Room(PATH_CARDS, max(width, NARROWEST), PATH_LINES)
    layout, faces = Fitter(cards, room).plain(path, BRIEF)
    return [*_legend(cards, room), *_picture(layout.loosened(1), faces, path)]


def _picture(layout: Layout, faces: Faces, cursor: Path | None = None) -> Iterator[str]:
    for runs in Drawing(layout, faces, cursor).lines(range(layout.width), range(layout.height)):
        line = ""
        for run in runs:
            line += " " * (run.x - cell_len(line)) + "".join(piece.text for piece in run.pieces)
        yield line.rstrip()


def _legend(cards: Cards, room: Room) -> list[str]:
    if not isinstance(target := cards.schema.target, Classification):
        return []
    lines = [""]
    for label, _ in cards.of(cards.root).counts:
        entry = f"{symbol(label)} {text.visible(target.names[label])}"
        if lines[-1] and cell_len(lines[-1] + entry) + 3 > room.width:
            lines.append("")
        lines[-1] += "   " * bool(lines[-1]) + entry
    return lines


def _remarks(cards: Cards) -> Iterator[str]:
    if isinstance(target := cards.schema.target, Classification) and cards.label is not None:
        rated = text.visible(as_class(target.names[cards.label]))
        yield f"Each node gives the rate of {rated}, and its lift."
    yield text.visible(decision_rule(target))


def _shortened(layout: Layout, faces: Faces) -> Iterator[str]:
    """The conditions and the leaves' names that there was no room for, in full."""
    for spot in layout.spots:
        item = spot.item
        if item.parent and (split := item.parent.split) and not item.siblings:
            field, shown = faces.cards.schema.fields[split.column], faces.of(item).condition
            if shown != edge_test(split, field, item.path[-1]):
                yield f"{shown}: {split.condition(field, item.path[-1], MOST_NAMES)}"
    yield from (leaf.title for leaf in Fit(layout, faces).cut_leaves)
