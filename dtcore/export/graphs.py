"""The tree as source for Graphviz and for Mermaid, which do their own layout."""

import re
from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import NamedTuple

from dtcore.export.cards import SYMBOLS, symbol
from dtcore.export.layout import Room, Spot
from dtcore.export.picture import (
    BORDER,
    INK,
    LIMIT,
    QUIET,
    WHITE,
    Legend,
    Picture,
    Row,
    fill,
    left_out,
    outline,
)
from dtcore.tree.node import Node
from dtcore.tree.schema import Schema

# A picture as nodes and edges of plain lines, for a renderer that does its own layout.


KEYS_IN_A_ROW = 7


class Vertex(NamedTuple):
    """A card, with the edge that leads to it."""

    name: str
    parent: str | None
    condition: list[str]
    left_out: str
    """What it stands for that is not drawn."""
    figures: Sequence[str] = ()
    column: Sequence[str] = ()
    leaf: Sequence[str] = ()
    fill: str = WHITE
    border: str = BORDER

    @property
    def is_leaf(self) -> bool:
        return not (self.column or self.left_out)

    def markup(self, escaped: Callable[[str], str]) -> str:
        """Its text in the HTML that both renderers know. What it decides stands out."""
        lines = [escaped(line) for line in self.figures]
        lines += [f"<b>{escaped(line)}</b>" for line in (*self.column, *self.leaf) if line]
        if self.is_leaf:
            lines[0] = f"<b>{lines[0]}</b>"
        return "<br/>".join(filter(None, [*lines, escaped(self.left_out)]))


def vertices(picture: Picture) -> Iterator[Vertex]:
    """In reading order, which keeps a renderer's branches in theirs."""
    spots = sorted(picture.layout.spots, key=lambda spot: spot.item.path)
    names: dict[Spot | None, str] = {spot: f"n{at}" for at, spot in enumerate(spots)}
    for spot in spots:
        item = spot.item
        own = names[spot], names.get(spot.parent), picture.faces.tag(item).lines, left_out(item)
        if item.siblings:
            yield Vertex(*own)
            continue
        face, card = picture.faces.of(item), picture.wording.of(item.node).card
        figures = [_line(row) for row in face.rows if row.runs]
        border = BORDER if face.column else outline(card.label)
        yield Vertex(*own, figures, face.column, face.leaf, fill(card.label, card.strength), border)


def keys(legend: Legend) -> Iterator[tuple[str, str]]:
    """The words and the fill of each entry of the legend."""
    for words, label, strength in legend.swatches:
        yield words if legend.is_scale else f"{symbol(label)} {words}", fill(label, strength)
    if legend.more:
        yield legend.more, WHITE


def _line(row: Row) -> str:
    texts = (
        run.words if run.label is None else f"{symbol(run.label)} {run.words}" for run in row.runs
    )
    return " · ".join(texts)


# The tree as source for Graphviz.


def dot(schema: Schema, root: Node, max_depth: int | None = None) -> str:
    picture = Picture.of(schema, root, max_depth, LIMIT)
    font = f'fontname=Helvetica, fontsize=12, fontcolor="{INK}"'
    lines = [
        "digraph tree {",
        f"  graph [{font}, labelloc=t, ordering=out, pad=0.3, ranksep=0.3];",
        f'  node [{font}, shape=box, style="rounded,filled", margin="0.15,0.08"];',
        f'  edge [{font}, color="{BORDER}", arrowsize=0.7];',
        '  label=<<table border="0" cellspacing="0">',
        *(f"    <tr><td>{row}</td></tr>" for row in _caption(picture)),
        "  </table>>;",
    ]
    for vertex in vertices(picture):
        look = f'fillcolor="{vertex.fill}", color="{vertex.border}"'
        look += ", penwidth=1.5" * vertex.is_leaf
        look += ', style="rounded,filled,dashed"' * bool(vertex.left_out)
        lines.append(f"  {vertex.name} [label=<{vertex.markup(_markup)}>, {look}];")
        if vertex.parent:
            condition = _quoted([f" {line} " for line in vertex.condition])
            lines.append(f"  {vertex.parent} -> {vertex.name} [label={condition}];")
    return "\n".join(lines) + "\n}\n"


def _caption(picture: Picture) -> Iterator[str]:
    """The title, the legend and the notes, as the rows of a table."""
    legend = picture.legend
    yield f'<font point-size="20"><b>{_markup(picture.title)}</b></font>'
    yield _markup(picture.subtitle)
    cells = [f"<td>{_markup(legend.heading)}</td>"]
    cells += [f'<td bgcolor="{fill}">{_markup(words)}</td>' for words, fill in keys(legend)]
    starts = range(0, len(cells), KEYS_IN_A_ROW)
    rows = "".join(f"<tr>{''.join(cells[at : at + KEYS_IN_A_ROW])}</tr>" for at in starts)
    yield f'<table border="0" cellspacing="4" cellpadding="4">{rows}</table>'
    for remark in legend.remarks:
        yield f'<font point-size="10" color="{QUIET}">{_markup(remark)}</font>'
    if picture.note:
        yield _markup(picture.note)
    yield " "


def _quoted(lines: list[str]) -> str:
    plain = (re.sub(r'["\\]', r"\\\g<0>", line) for line in lines)
    return '"' + "\\n".join(plain).replace("&", "&amp;") + '"'


def _markup(words: str) -> str:
    """Graphviz reads escapes such as \\N in HTML too, and stumbles over a lone ]."""
    return escape(words, quote=False).replace("\\", "\\\\").replace("]", "&#93;")


# The tree as a Mermaid flowchart, within the limits that Mermaid has by default.


MOST_EDGES, MOST_CHARACTERS = 500, 50_000
# The lines are wrapped already.
_SETTINGS = "---\nconfig:\n  flowchart:\n    wrappingWidth: 600\n---"
_SPECIAL = re.compile(
    r"""
    ["#&<>`*_\\|$;:@\[\]{}~] | %(?=%)
    | ^[-+] | (?<=\d)[.)](?=\s|$)  # Markdown's lists
    | (?<=www)\.                   # and its links
    | (?<=direction)\s             # a statement, even inside quotes
    """,
    re.VERBOSE,
)


def mermaid(schema: Schema, root: Node, max_depth: int | None = None) -> str:
    cards = MOST_EDGES - len(SYMBOLS)  # unseen edges hold the title and the legend in place
    while True:
        picture = Picture.of(schema, root, max_depth, Room(cards))
        source = "".join(f"{line}\n" for line in _lines(picture))
        # JavaScript counts in UTF-16.
        if len(source.encode("utf-16-le")) // 2 <= MOST_CHARACTERS or cards < 2:
            return source
        cards = min(cards, len(picture.layout.spots)) * 3 // 4


def _lines(picture: Picture) -> Iterator[str]:
    legend = picture.legend
    notes = map(_escaped, filter(None, [picture.subtitle, *legend.remarks, picture.note]))
    yield _SETTINGS
    yield "flowchart TD"
    yield f"  classDef default color:{INK}"
    yield f'  caption["<b>{_escaped(picture.title)}</b><br/>{"<br/>".join(notes)}"]'
    yield f"  style caption fill:{WHITE},stroke:none"
    yield f'  subgraph legend["{_escaped(legend.heading)}"]'
    yield "    direction TB"
    for at, (words, colour) in enumerate(keys(legend)):
        yield f'    k{at}["{_escaped(words)}"]'
        yield f"    style k{at} fill:{colour},stroke:{BORDER}"
        if at >= KEYS_IN_A_ROW:
            yield f"    k{at - KEYS_IN_A_ROW} ~~~ k{at}"
    yield "  end"
    yield f"  style legend fill:{WHITE},stroke:none,color:{INK}"
    yield "  caption ~~~ legend ~~~ n0"
    for vertex in vertices(picture):
        name, label = vertex.name, f'"{vertex.markup(_escaped)}"'
        yield f"  {name}({label})" if vertex.is_leaf else f"  {name}[{label}]"
        dashes = ",stroke-dasharray:4" if vertex.left_out else ""
        yield f"  style {name} fill:{vertex.fill},stroke:{vertex.border}{dashes}"
        if vertex.parent:
            condition = "<br/>".join(map(_escaped, vertex.condition))
            yield f"  {vertex.parent} -->" + f'|"{condition}"|' * bool(condition) + f" {name}"


def _escaped(words: str) -> str:
    return _SPECIAL.sub(lambda match: f"#{ord(match[0])};", words)
