"""The tree as a Mermaid flowchart, within the limits that Mermaid has by default."""

import re
from collections.abc import Iterator

from dtcore.diagram.layout import Room
from dtcore.export.pictures.colours import BORDER, INK, WHITE
from dtcore.export.pictures.graph import keys, vertices
from dtcore.export.pictures.picture import Picture
from dtcore.training.schema import Schema
from dtcore.tree.node import Node

MOST_EDGES, MOST_CHARACTERS = 500, 50_000
_SPECIAL = re.compile(r"""["#&<>`*_\\|$;:\[\]{}~]|%(?=%)|^[-+]|(?<=\d)\.(?= )""")


def mermaid(schema: Schema, root: Node, max_depth: int | None = None) -> str:
    cards = MOST_EDGES - 1  # two unseen edges hold the title and the legend above the root
    while True:
        picture = Picture.of(schema, root, max_depth, Room(cards))
        source = "".join(f"{line}\n" for line in _lines(picture))
        # JavaScript counts in UTF-16.
        if len(source.encode("utf-16-le")) // 2 <= MOST_CHARACTERS or cards < 2:
            return source
        cards = min(cards, len(picture.layout.spots)) * 3 // 4


def _lines(picture: Picture) -> Iterator[str]:
    legend = picture.legend
    notes = [picture.subtitle, *legend.remarks, *filter(None, [picture.note])]
    yield "flowchart TD"
    yield f"  classDef default color:{INK},stroke:{BORDER}"
    yield f'  caption["<b>{_escaped([picture.title])}</b><br/>{_escaped(notes)}"]'
    yield f"  style caption fill:{WHITE},stroke:none,white-space:nowrap"
    yield f'  subgraph legend["{_escaped([legend.heading])}"]'
    yield "    direction TB"
    for at, (words, fill) in enumerate(keys(legend)):
        yield f'    k{at}["{_escaped([words])}"]'
        yield f"    style k{at} fill:{fill}"
    yield "  end"
    yield f"  style legend fill:{WHITE},stroke:none,color:{INK}"
    yield "  caption ~~~ legend ~~~ n0"
    for vertex in vertices(picture):
        name, label = vertex.name, f'"{_escaped(vertex.lines)}"'
        yield f"  {name}({label})" if vertex.is_leaf else f"  {name}[{label}]"
        look = (
            f",stroke:{vertex.border}" * vertex.is_leaf + ",stroke-dasharray:4" * vertex.is_cut_off
        )
        yield f"  style {name} fill:{vertex.fill}{look}"
        if vertex.parent:
            condition = _escaped(vertex.condition)
            yield f"  {vertex.parent} -->" + f'|"{condition}"|' * bool(condition) + f" {name}"


def _escaped(lines: list[str]) -> str:
    return "<br/>".join(_SPECIAL.sub(lambda match: f"#{ord(match[0])};", line) for line in lines)
