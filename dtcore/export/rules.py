"""The tree as a rule per leaf."""

from dtcore.explain.reasons import rate, rows, statistic
from dtcore.explain.region import regions, rule
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.target import ROWS, Classification
from dtcore.util import text
from dtcore.util.arrays import Array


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
