"""The tree as a rule per leaf."""

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain.reasons import as_class, rate, rows, statistic
from dtcore.tree.node import Node
from dtcore.tree.region import regions, rule
from dtcore.tree.schema import Schema
from dtcore.tree.target import ROWS, Classification
from dtcore.tree.tree import Path


def rules(schema: Schema, root: Node, max_depth: int | None = None) -> str:
    target, lines, number = schema.target, [], 1
    for path, node, region in regions(root, max_depth):
        said, figures = target.describe(node.basis), [_figures(schema, node, node.stats)]
        if node.holdout_stats is not None:
            figures.append(f"holdout: {_figures(schema, node, node.holdout_stats)}")
        start = f"IF {rule(schema, region)} THEN" if region else "ALWAYS"
        line = f"{start} {target.name} = {said}  [{'; '.join(figures)}]"
        segment = [_leaves(schema, path, node, number), *_positive_rates(schema, node)]
        lines.append(text.visible(f"{line}  [{'; '.join(segment)}]"))
        number += node.leaves
    return "\n".join(lines) + "\n"


def _leaves(schema: Schema, path: Path, node: Node, first: int) -> str:
    """A leaf's number and name, or the numbers of those that a shortened rule stands for."""
    if node.leaves > 1:
        return f"leaves {first} to {first + node.leaves - 1}"
    name = schema.segment_names.get(path)
    return f"leaf {first}: {name}" if name else f"leaf {first}"


def _positive_rates(schema: Schema, node: Node) -> list[str]:
    target, positive = schema.target, schema.positive
    if not isinstance(target, Classification) or positive is None:
        return []
    parts = (
        (f"rate of {as_class(target.names[positive])}", node.stats),
        ("holdout", node.holdout_stats),
    )
    said = [
        f"{words} {rate(schema, target.rates(stats)[positive])}"
        for words, stats in parts
        if stats is not None and stats[ROWS]
    ]
    return [", ".join(said)] if node.rows else []


def _figures(schema: Schema, node: Node, stats: Array) -> str:
    target, size = schema.target, rows(schema, stats[ROWS])
    if not stats[ROWS]:
        return size
    if isinstance(target, Classification):
        label = int(target.decide(target.value(node.basis)))
        return f"{size}, {rate(schema, target.rates(stats)[label])}"
    return f"{size}, {statistic(schema)} {target.describe(stats)}"
