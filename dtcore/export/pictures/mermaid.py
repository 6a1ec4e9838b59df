"""The tree as a Mermaid flowchart, within the limits that Mermaid has by default."""

import re
from collections.abc import Iterator

from dtcore.diagram.layout import Room
from dtcore.diagram.palette import SYMBOLS
from dtcore.export.pictures.colours import BORDER, INK, WHITE
from dtcore.export.pictures.graph import KEYS_IN_A_ROW, keys, vertices
from dtcore.export.pictures.picture import Picture
from dtcore.training.schema import Schema
from dtcore.tree.node import Node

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
    for at, (words, fill) in enumerate(keys(legend)):
        yield f'    k{at}["{_escaped(words)}"]'
        yield f"    style k{at} fill:{fill},stroke:{BORDER}"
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
