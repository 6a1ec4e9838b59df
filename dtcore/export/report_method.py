"""The report's account of how the tree was made, for a reader who is to check it or repeat it.

`method_lines` lists the headings, and each heading has a function that gives its lines. A line is
plain text, which the template escapes. If it holds the user's text, it is `Markup` from `markup`.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dtcore import text
from dtcore.analysis import SegmentTable
from dtcore.explain import (
    CHANCE_RULE,
    MISSING_RULES,
    cv_score_name,
    limiting_rules,
    merging_rules,
    statistic_label,
)
from dtcore.export.cards import rounded_count
from dtcore.export.markup import (
    SHORT_NAME_WIDTH,
    bidi_name,
    bidi_phrase,
    format_html,
    name_and_version,
    name_list,
    rule_markup,
)
from dtcore.read import COUNTED_IN, find_name, find_names
from dtcore.tree import SEEN_CAVEAT, STOP_CODES, Node, Schema, Stop, decision_rule

_MOST_LINES = 20
_PRUNING_METHODS = {
    "cost-complexity": "cost-complexity, chosen by cross-validation on the training rows.",
    "reduced-error": "reduced-error, on the holdout.",
    "early-stop": "early stopping, on the holdout.",
    "pessimistic": "pessimistic, as in C4.5.",
}
_PRUNE_RULES = {
    "lowest": "It takes the tree with the lowest {}.",
    "one-se": "It takes the smallest tree within one standard error of the lowest {}.",
}


def method_lines(table: SegmentTable) -> dict[str, list[str]]:
    """The lines under each heading. A heading that does not apply is left out."""
    schema, root = table.schema, table.root
    sections: dict[str, Iterable[str]] = {
        "Data": _data(schema, table.total_rows, root.rows),
        "Filter": [
            format_html("Only rows with {}", bidi_phrase(where)) for where in schema.options.where
        ],
        "Target": _target(schema),
        "Frequency": _frequency(schema),
        "Weights": _weights(schema),
        "Ordered columns": _ordered_columns(schema, root),
        "Algorithm": _algorithm(schema, root),
        "Limits": _limits(schema, root) or ["None"],
        "Missing values": _missing_values(schema, root),
        "Costs and cut-off": _costs(schema),
        "Holdout": _holdout(table) or ["None"],
        "Pruning": _pruning(schema, root),
        "Splits made by hand": _splits_by_hand(schema, root) or ["None"],
        "Columns": _columns(schema, root),
        "Columns left out": _columns_left_out(schema) or ["None"],
        "Made with": [name_and_version()],
    }
    lines = {heading: list(section) for heading, section in sections.items()}
    return {heading: lines[heading] for heading in lines if lines[heading]}


def _data(schema: Schema, row_count: float, training_rows: float) -> Iterator[str]:
    rows = text.plural(round(row_count), "row")
    source = bidi_name(schema.origin.name)
    if sheet := schema.origin.layout.get("sheet"):
        source = format_html("{}, sheet {}", source, bidi_name(sheet))

    if schema.counts_fitted_rows:
        fitted_rows = text.plural(round(training_rows), "row")
        yield f"The tree was fitted on {fitted_rows}, which are not the rows given with it."
    elif schema.other_rows:
        yield f"The figures count the {rows} given with the tree, which was fitted on others."
    else:
        yield format_html("{}: {} used", source, rows)
    if database := schema.origin.layout.get(COUNTED_IN):
        yield format_html(
            "They were counted in {}. A column with over 1,000 values was searched on a grid.",
            bidi_name(database),
        )
    if schema.options.query:
        yield format_html("The rows are those of the query {}", bidi_name(schema.options.query))
    yield from map(bidi_phrase, schema.unused.notes(schema.target.name))
    # An older saved tree does not say how many rows had no target.
    if schema.target_column in schema.has_missing and not schema.unused.no_target:
        yield format_html(
            "Rows with no {} were left out.", bidi_name(schema.target.name, SHORT_NAME_WIDTH)
        )


def _target(schema: Schema) -> Iterator[str]:
    name = bidi_name(schema.target.name)
    classes = schema.target.names
    if not classes:
        yield format_html("{}, a number. A segment predicts its {}.", name, statistic_label(schema))
        return
    count = text.plural(len(classes), "class", "classes")
    yield format_html("{}, with {}: {}", name, count, name_list(classes))
    if schema.positive is not None:
        yield format_html("The positive class is {}.", bidi_name(classes[schema.positive]))


def _frequency(schema: Schema) -> Iterator[str]:
    if column := schema.options.frequency:
        yield format_html("Each row of the data stands for as many as {} says.", bidi_name(column))


def _weights(schema: Schema) -> Iterator[str]:
    if schema.imported:
        if schema.weighted:
            yield "Rows count by the weights that they were fitted with."
    elif schema.options.weight:
        yield format_html("Each row counts by its {}.", bidi_name(schema.options.weight))
    if schema.options.class_weight:
        yield "The classes were balanced in growing and predicting. Rates are the rows’ own."


def _ordered_columns(schema: Schema, root: Node) -> list[str]:
    """The order of each ordered column that is split on.

    The other ordered columns are only named, since a saved tree does not keep their categories.
    """
    lines: list[str] = []
    unused = []
    for column in schema.features:
        field = schema.fields[column]
        if field.ordered and column in root.tree.columns_used:
            lines.append(
                format_html("{}: {}", bidi_name(field.name), name_list(field.categories, " < "))
            )
        elif field.ordered:
            unused.append(column)
    return [*_shortened(lines, len(lines), "column"), *_column_list("Not split on", schema, unused)]


def _algorithm(schema: Schema, root: Node) -> Iterator[str]:
    yield f"{schema.title}: {text.leaves(root.leaves)}, depth {root.height:,}"
    if schema.imported:
        yield "The tree was imported from scikit-learn."
    yield from merging_rules(schema.algorithm)
    for charged_columns in _column_list("Charged", schema, schema.charged):
        yield format_html("{} {}", CHANCE_RULE, charged_columns)


def _limits(schema: Schema, root: Node) -> list[str]:
    lines = limiting_rules(schema.algorithm)
    if lines and root.has_hand_made:
        lines.append("These bound the growing, and not the splits made by hand.")
    return lines


def _missing_values(schema: Schema, root: Node) -> Iterator[str]:
    columns = [column for column in root.tree.columns_used if column in schema.has_missing]
    if columns:
        names = name_list([schema.fields[column].name for column in columns])
        yield format_html("In {}. {}", names, MISSING_RULES[schema.algorithm.missing])


def _costs(schema: Schema) -> Iterator[str]:
    if rule := decision_rule(schema.target):
        yield bidi_phrase(rule)
    if schema.options.cost and schema.weighs_classes:
        yield "The costs also weight the classes in every impurity and gain, and so steer growing."


def _holdout(table: SegmentTable) -> list[str]:
    if table.holdout is None:
        return []
    schema = table.schema
    options = schema.options
    if options.holdout_where:
        how = format_html("those with {}", bidi_phrase(options.holdout_where))
    elif COUNTED_IN in schema.origin.layout:
        how = format_html("drawn by the database’s hash of each row, with seed {}", options.seed)
    else:
        how = format_html("drawn at random with seed {}", options.seed)
    held_out = rounded_count(table.holdout.total_rows)
    trained = rounded_count(table.training.total_rows)
    line = format_html("{} rows, {}. The tree was trained on the other {}.", held_out, how, trained)
    return [line, SEEN_CAVEAT] if schema.holdout_seen else [line]


def _pruning(schema: Schema, root: Node) -> Iterator[str]:
    """The method of pruning, from the options, and the number of leaves that pruning made."""
    stops = root.tree.stop[root.tree.is_leaf]
    pruned = int(np.count_nonzero(stops == STOP_CODES[Stop.PRUNED]))
    method = schema.algorithm.prune
    if schema.options.ccp_alpha is not None:
        yield f"Set to cost-complexity, at alpha {schema.options.ccp_alpha:g}."
    elif method in _PRUNING_METHODS:
        yield f"Set to {_PRUNING_METHODS[method]}"
        if method == "cost-complexity":
            yield _PRUNE_RULES[schema.options.prune_rule].format(cv_score_name(schema))
    elif pruned:
        yield "Done after growing, by a method that the tree does not record."
    elif (stops == STOP_CODES[None]).any():  # a leaf with no reason to stop may have been pruned
        yield "None recorded"
    else:
        yield "None"
    if pruned:
        yield f"{pruned:,} of the {text.leaves(len(stops))} had branches that were pruned away."


def _splits_by_hand(schema: Schema, root: Node) -> list[str]:
    tree = root.tree
    nodes = np.flatnonzero(tree.by_hand)
    lines: list[str] = []
    for node in nodes[:_MOST_LINES].tolist():
        split = tree.splits[node]
        assert split is not None
        title = bidi_phrase(split.title(schema.fields[split.column], 6))
        if node == 0:
            lines.append(format_html("<b>{}</b>, the first split", title))
        else:
            rule = rule_markup(schema, root, tree.path(node))
            lines.append(format_html("<b>{}</b>, where {}", title, rule))
    return _shortened(lines, len(nodes), "split")


def _columns(schema: Schema, root: Node) -> Iterator[str]:
    used = set(root.tree.columns_used)
    split_on = [column for column in schema.features if column in used]
    others = [column for column in schema.features if column not in used]
    yield from _column_list("Split on", schema, split_on)
    yield from _column_list("Offered, but not split on", schema, others)


def _columns_left_out(schema: Schema) -> list[str]:
    options = schema.options
    names = [field.name for field in schema.fields]
    in_use = {*schema.features, schema.target_column}
    in_use.update(find_name(name, names) for name in (options.weight, options.frequency) if name)
    left_out = [column for column in range(len(names)) if column not in in_use]

    # With --features, every other column was left out by choice.
    unwanted = set(left_out if options.features else find_names(options.ignore, names))
    by_choice = [column for column in left_out if column in unwanted]
    unusable = [column for column in left_out if column not in unwanted]
    return [
        *_column_list("By choice", schema, by_choice),
        *_column_list("As identifiers, empty or unreadable", schema, unusable),
    ]


def _column_list(title: str, schema: Schema, columns: Sequence[int]) -> Iterator[str]:
    """A line that names some columns after a title, unless there are none."""
    if columns:
        yield format_html(
            "{}: {}", title, name_list([schema.fields[column].name for column in columns])
        )


def _shortened(lines: list[str], total: int, noun: str) -> list[str]:
    """The first lines of a list of `total` items, and then one such as `and 3 more splits`."""
    if total <= _MOST_LINES:
        return lines
    return [*lines[:_MOST_LINES], f"and {text.plural(total - _MOST_LINES, f'more {noun}')}"]
