"""The tree as one rule for each leaf, followed by the leaf's figures."""

from dtcore import text
from dtcore.analysis import NodeFigures, NodeTable
from dtcore.explain import as_class, rate_label, rows_label, statistic_label
from dtcore.tree import Node, Schema, rule_in_words, rules_of_leaves


def rules(schema: Schema, root: Node, max_depth: int | None = None) -> str:
    """A line for each leaf. A node at `max_depth` stands for all of the leaves below it."""
    target = schema.target
    leaf_rules = list(rules_of_leaves(root, max_depth))
    nodes = [node for _, node, _ in leaf_rules]
    # One table gives the rate of each node's predicted class, and the other that of the positive.
    predicted_table = NodeTable.of_nodes(schema, root, nodes)
    positive_table = NodeTable.of_nodes(schema, root, nodes, schema.positive)

    lines = []
    first_leaf = 1
    for index, (path, node, rule) in enumerate(leaf_rules):
        premise = f"IF {rule_in_words(schema, rule)} THEN" if rule else "ALWAYS"
        conclusion = f"{target.name} = {target.describe(node.basis)}"

        figures = _size_and_rate(predicted_table.training, index)
        if predicted_table.holdout is not None:
            figures += f"; holdout: {_size_and_rate(predicted_table.holdout, index)}"

        segment = _leaf_numbers(first_leaf, node.leaves, schema.segment_names.get(path))
        if schema.positive is not None and node.rows:
            segment += f"; {_positive_rates(positive_table, index)}"

        lines.append(text.visible(f"{premise} {conclusion}  [{figures}]  [{segment}]"))
        first_leaf += node.leaves
    return "\n".join(lines) + "\n"


def _size_and_rate(part: NodeFigures, index: int) -> str:
    """A node's rows, and its mean or the rate of the class that it predicts."""
    schema = part.schema
    size = rows_label(schema, part.rows[index])
    if not part.rows[index]:
        return size
    if part.classes is None:
        return f"{size}, {statistic_label(schema)} {schema.target.describe(part.stats[index])}"
    return f"{size}, {rate_label(schema, part.rate[index])}"


def _leaf_numbers(first: int, count: int, name: str | None) -> str:
    """A leaf's number and name, or the numbers of the leaves that a shortened rule stands for."""
    if count > 1:
        return f"leaves {first} to {first + count - 1}"
    return f"leaf {first}: {name}" if name else f"leaf {first}"


def _positive_rates(table: NodeTable, index: int) -> str:
    """The rate of the positive class in training, and in the holdout if the node has rows there."""
    assert table.label is not None
    schema = table.schema
    name = as_class(schema.target.names[table.label])
    rates = f"rate of {name} {rate_label(schema, table.training.rate[index])}"
    if table.holdout is not None and table.holdout.rows[index]:
        rates += f", holdout {rate_label(schema, table.holdout.rate[index])}"
    return rates
