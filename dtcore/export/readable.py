"""Exports for people: rules, and pictures in DOT, SVG and Mermaid."""

import re
import shutil
import subprocess
from collections.abc import Iterator

from dtcore.errors import DtreeError
from dtcore.explain.reasons import prediction, rate, rows, statistic
from dtcore.explain.region import regions, rule
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.target import ROWS, Classification
from dtcore.util import text
from dtcore.util.arrays import Array

NAMES_ON_AN_EDGE = 12
_FILLS = ("#cfe4f5", "#fbe0b3", "#c4ebdd", "#f3d3e6", "#f7f2b5", "#f5cdb8", "#dcd6f7", "#e2e2e2")


def rules(schema: Schema, root: Node, max_depth: int | None = None) -> str:
    target, lines = schema.target, []
    for _, node, region in regions(root, max_depth):
        said, figures = target.describe(node.basis), [_figures(schema, node, node.stats)]
        if node.holdout_stats is not None:
            figures.append(f"holdout: {_figures(schema, node, node.holdout_stats)}")
        start = f"IF {rule(schema, region)} THEN" if region else "ALWAYS"
        lines.append(text.visible(f"{start} {target.name} = {said}  [{'; '.join(figures)}]"))
    return "\n".join(lines) + "\n"


def _figures(schema: Schema, node: Node, stats: Array) -> str:
    target, size = schema.target, rows(schema, stats[ROWS])
    if not stats[ROWS]:
        return size
    if isinstance(target, Classification):
        label = int(target.decide(target.value(node.basis)))
        return f"{size}, {rate(schema, target.rates(stats)[label])}"
    return f"{size}, {statistic(schema)} {target.describe(stats)}"


def _boxes(
    schema: Schema, root: Node, max_depth: int | None
) -> Iterator[tuple[int, int, str, list[str], str | None]]:
    """Each node's number, its parent's, the test on the way to it, its lines, and a leaf's fill."""
    target, numbers = schema.target, [0]
    for number, (path, node, parent) in enumerate(root.walk(max_depth)):
        numbers[len(path) :] = [number]
        test = ""
        if path and parent.split:
            test = parent.split.test(schema.fields[parent.split.column], path[-1], NAMES_ON_AN_EDGE)
        lines, fill = [prediction(schema, node), rows(schema, node.rows)], None
        if node.split and len(path) != max_depth:
            lines = [schema.fields[node.split.column].name, lines[1]]
        else:
            label = (
                int(target.decide(target.value(node.basis)))
                if isinstance(target, Classification)
                else 0
            )
            fill = _FILLS[label % len(_FILLS)]
            lines += [f"… {text.leaves(node.leaves)}"] if node.children else []
        yield number, numbers[len(path) - 1], test, lines, fill


def dot(schema: Schema, root: Node, max_depth: int | None = None) -> str:
    def quoted(lines: list[str]) -> str:
        plain = (re.sub(r'["\\]', r"\\\g<0>", text.visible(line)) for line in lines)
        return '"' + "\\n".join(plain).replace("&", "&amp;") + '"'

    lines = [
        "digraph tree {",
        '  node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica];',
        "  edge [fontname=Helvetica];",
    ]
    for number, parent, test, label, fill in _boxes(schema, root, max_depth):
        colour = f', fillcolor="{fill}"' if fill else ""
        lines.append(f"  n{number} [label={quoted(label)}{colour}];")
        lines += [f"  n{parent} -> n{number} [label={quoted([' ' + test])}];"] if number else []
    return "\n".join(lines) + "\n}\n"


def mermaid(schema: Schema, root: Node, max_depth: int | None = None) -> str:
    def quoted(lines: list[str]) -> str:
        special = re.compile(r"""["#&<>`*_\\|$;:\[\]{}~]|%(?=%)|^[-+]|(?<=\d)\.(?= )""")
        plain = (special.sub(lambda m: f"#{ord(m[0])};", text.visible(line)) for line in lines)
        return '"' + "<br/>".join(plain) + '"'

    lines = ["flowchart TD"]
    for number, parent, test, label, fill in _boxes(schema, root, max_depth):
        lines.append(f"  n{number}({quoted(label)})" if fill else f"  n{number}[{quoted(label)}]")
        lines += [f"  n{parent} -->|{quoted([test])}| n{number}"] if number else []
    return "\n".join(lines) + "\n"


def svg(schema: Schema, root: Node, max_depth: int | None = None) -> str:
    program = shutil.which("dot")
    if program is None:
        raise DtreeError(
            "SVG is drawn by Graphviz, whose dot program is not installed. "
            "Install Graphviz, or export dot or mermaid."
        )
    source = dot(schema, root, max_depth)
    drawn = subprocess.run([program, "-Tsvg"], input=source, capture_output=True, encoding="utf-8")
    if drawn.returncode:
        raise DtreeError(f"Graphviz failed: {drawn.stderr.strip()[:200]}. Try a lower --max-depth.")
    return drawn.stdout
