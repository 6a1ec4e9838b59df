"""The tree as source for Graphviz and for Mermaid.

Both do their own layout. They take from a `PixelPicture` only which cards to draw, and each card's
lines and colours, so that they say just what the SVG says.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from html import escape

from dtcore.export.layout import Room
from dtcore.export.palette import BORDER, CLASS_SYMBOLS, INK, QUIET, WHITE, class_symbol, fill
from dtcore.export.picture import LARGEST_ROOM, PictureLegend, PixelPicture
from dtcore.export.pixel_faces import PixelFace, PixelRow
from dtcore.tree import Node, Schema

_LEGEND_ENTRIES_PER_ROW = 7


def _vertices(picture: PixelPicture) -> Iterator[tuple[str, str | None, PixelFace]]:
    """Each card's name in the source, its parent's name, and its face.

    They come in reading order, so that a renderer keeps the branches in order too.
    """
    spots = sorted(picture.layout.spots, key=lambda spot: spot.item.path)
    names = {spot: f"n{number}" for number, spot in enumerate(spots)}
    for spot in spots:
        parent = names[spot.parent] if spot.parent else None
        yield names[spot], parent, picture.faces.of(spot.item)


def _label(face: PixelFace, escaped: Callable[[str], str]) -> str:
    """A card's text in the HTML that both renderers know.

    A split's column is in bold, and so are a leaf's prediction and number.
    """
    lines = [escaped(_row_text(row)) for row in face.rows if isinstance(row, PixelRow)]
    if face.leaf:
        lines[0] = f"<b>{lines[0]}</b>"
    lines += [f"<b>{escaped(line)}</b>" for line in (*face.column, *face.leaf) if line]
    lines.append(escaped(face.left_out))
    return "<br/>".join(line for line in lines if line)


def _row_text(row: PixelRow) -> str:
    return " · ".join(_after_symbol(part.words, part.label) for part in row.texts)


def _after_symbol(words: str, label: int | None) -> str:
    return words if label is None else f"{class_symbol(label)} {words}"


def _legend_entries(legend: PictureLegend) -> Iterator[tuple[str, str]]:
    """The words and the fill of each entry of the legend."""
    for swatch in legend.swatches:
        words = swatch.words if legend.is_scale else _after_symbol(swatch.words, swatch.label)
        yield words, fill(swatch.label, swatch.strength)
    if legend.more:
        yield legend.more, WHITE


# Graphviz


def dot(schema: Schema, root: Node, max_depth: int | None = None) -> str:
    """The tree in Graphviz's DOT language."""
    picture = PixelPicture(schema, root, max_depth, room=LARGEST_ROOM)
    font = f'fontname=Helvetica, fontsize=12, fontcolor="{INK}"'
    lines = [
        "digraph tree {",
        f"  graph [{font}, labelloc=t, ordering=out, pad=0.3, ranksep=0.3];",
        f'  node [{font}, shape=box, style="rounded,filled", margin="0.15,0.08"];',
        f'  edge [{font}, color="{BORDER}", arrowsize=0.7];',
        '  label=<<table border="0" cellspacing="0">',
        *(f"    <tr><td>{row}</td></tr>" for row in _dot_caption(picture)),
        "  </table>>;",
    ]
    for name, parent, face in _vertices(picture):
        look = f'fillcolor="{face.fill}", color="{face.border}"'
        if face.leaf:
            look += ", penwidth=1.5"
        if face.left_out:
            look += ', style="rounded,filled,dashed"'
        lines.append(f"  {name} [label=<{_label(face, _dot_html)}>, {look}];")
        if parent:
            condition = _dot_string([f" {line} " for line in face.condition.lines])
            lines.append(f"  {parent} -> {name} [label={condition}];")
    return "\n".join(lines) + "\n}\n"


def _dot_caption(picture: PixelPicture) -> Iterator[str]:
    """The title, the legend and the notes, as the rows of a table."""
    yield f'<font point-size="20"><b>{_dot_html(picture.title)}</b></font>'
    yield _dot_html(picture.subtitle)
    yield _dot_legend(picture.legend)
    for remark in picture.remarks:
        yield f'<font point-size="10" color="{QUIET}">{_dot_html(remark)}</font>'
    if picture.fold_note:
        yield _dot_html(picture.fold_note)
    yield " "


def _dot_legend(legend: PictureLegend) -> str:
    cells = [f"<td>{_dot_html(legend.heading)}</td>"]
    cells += [
        f'<td bgcolor="{paint}">{_dot_html(words)}</td>' for words, paint in _legend_entries(legend)
    ]
    rows = ""
    for start in range(0, len(cells), _LEGEND_ENTRIES_PER_ROW):
        rows += f"<tr>{''.join(cells[start : start + _LEGEND_ENTRIES_PER_ROW])}</tr>"
    return f'<table border="0" cellspacing="4" cellpadding="4">{rows}</table>'


def _dot_string(lines: Sequence[str]) -> str:
    """Some lines as one quoted string. Graphviz reads HTML's entities there too."""
    escaped = (re.sub(r'["\\]', r"\\\g<0>", line) for line in lines)
    return '"' + "\\n".join(escaped).replace("&", "&amp;") + '"'


def _dot_html(words: str) -> str:
    """Text for an HTML label, in which Graphviz still reads \\N and stumbles over a lone ]."""
    return escape(words, quote=False).replace("\\", "\\\\").replace("]", "&#93;")


# Mermaid


_MOST_EDGES = 500
_MOST_CHARACTERS = 50_000
_SETTINGS = "---\nconfig:\n  flowchart:\n    wrappingWidth: 600\n---"
"""The lines are wrapped already, so Mermaid is told to leave them alone."""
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
    """The tree as a flowchart, folded until it is within the limits that Mermaid has by default."""
    # Some edges are kept for the invisible ones that hold the title and the legend in place.
    cards = _MOST_EDGES - len(CLASS_SYMBOLS)
    while True:
        picture = PixelPicture(schema, root, max_depth, room=Room(cards))
        source = "".join(f"{line}\n" for line in _mermaid_lines(picture))
        characters = len(source.encode("utf-16-le")) // 2  # as JavaScript counts them
        if characters <= _MOST_CHARACTERS or cards < 2:
            return source
        cards = min(cards, len(picture.layout.spots)) * 3 // 4


def _mermaid_lines(picture: PixelPicture) -> Iterator[str]:
    yield _SETTINGS
    yield "flowchart TD"
    yield f"  classDef default color:{INK}"
    yield from _mermaid_caption(picture)
    yield from _mermaid_legend(picture.legend)
    yield "  caption ~~~ legend ~~~ n0"
    for name, parent, face in _vertices(picture):
        label = f'"{_label(face, _mermaid_text)}"'
        yield f"  {name}({label})" if face.leaf else f"  {name}[{label}]"
        dashes = ",stroke-dasharray:4" if face.left_out else ""
        yield f"  style {name} fill:{face.fill},stroke:{face.border}{dashes}"
        if parent:
            condition = "<br/>".join(map(_mermaid_text, face.condition.lines))
            arrow = f'-->|"{condition}"|' if condition else "-->"
            yield f"  {parent} {arrow} {name}"


def _mermaid_caption(picture: PixelPicture) -> Iterator[str]:
    lines = [f"<b>{_mermaid_text(picture.title)}</b>"]
    lines += [_mermaid_text(line) for line in (picture.subtitle, *picture.remarks)]
    if picture.fold_note:
        lines.append(_mermaid_text(picture.fold_note))
    yield f'  caption["{"<br/>".join(lines)}"]'
    yield f"  style caption fill:{WHITE},stroke:none"


def _mermaid_legend(legend: PictureLegend) -> Iterator[str]:
    yield f'  subgraph legend["{_mermaid_text(legend.heading)}"]'
    yield "    direction TB"
    for number, (words, paint) in enumerate(_legend_entries(legend)):
        yield f'    k{number}["{_mermaid_text(words)}"]'
        yield f"    style k{number} fill:{paint},stroke:{BORDER}"
        if number >= _LEGEND_ENTRIES_PER_ROW:  # an invisible edge puts it under the row above
            yield f"    k{number - _LEGEND_ENTRIES_PER_ROW} ~~~ k{number}"
    yield "  end"
    yield f"  style legend fill:{WHITE},stroke:none,color:{INK}"


def _mermaid_text(words: str) -> str:
    """Text with each character that Mermaid would act on written as its code."""
    return _SPECIAL.sub(lambda match: f"#{ord(match[0])};", words)
