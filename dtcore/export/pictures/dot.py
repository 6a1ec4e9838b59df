"""The tree as source for Graphviz."""

import re
from collections.abc import Iterator
from html import escape

from dtcore.export.pictures.colours import BORDER, INK, QUIET
from dtcore.export.pictures.graph import KEYS_IN_A_ROW, keys, vertices
from dtcore.export.pictures.picture import LIMIT, Picture
from dtcore.training.schema import Schema
from dtcore.tree.node import Node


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
