"""How the tree was made, for a reader who is to check it or make it again."""

from collections.abc import Iterable, Iterator
from importlib import metadata

import numpy as np

from dtcore.columns.column import find, find_all
from dtcore.diagram.cards import amount
from dtcore.explain import rules
from dtcore.explain.reasons import statistic
from dtcore.export.report.markup import listed, mixed, own, said
from dtcore.export.report.subject import Subject
from dtcore.prune.cost_complexity import score_name
from dtcore.read.raw import COUNTED_IN
from dtcore.training.schema import SEEN_CAVEAT, Schema
from dtcore.tree.costs import decision_rule
from dtcore.tree.node import Node
from dtcore.tree.stop import CODE, Stop
from dtcore.util import text
from dtcore.util.arrays import where

MOST_LINES = 20
PRUNING = {
    "cost-complexity": "cost-complexity, chosen by cross-validation on the training rows.",
    "reduced-error": "reduced-error, on the holdout.",
    "early-stop": "early stopping, on the holdout.",
    "pessimistic": "pessimistic, as in C4.5.",
}
PRUNE_RULES = {
    "lowest": "It takes the tree with the lowest {}.",
    "one-se": "It takes the smallest tree within one standard error of the lowest {}.",
}


def method(subject: Subject) -> dict[str, list[str]]:
    """Some lines under each heading. A heading that does not apply is left out."""
    schema, options = subject.schema, subject.schema.options
    facts: dict[str, Iterable[str]] = {
        "Data": _data(subject),
        "Filter": [said("Only rows with {}", mixed(condition)) for condition in options.where],
        "Target": _target(subject),
        "Frequency": _role(
            "Each row of the data stands for as many as {} says.", options.frequency
        ),
        "Weights": _weights(schema),
        "Ordered columns": _first([*_orders(subject)], "column"),
        "Algorithm": _algorithm(subject),
        "Limits": _limits(schema, subject.root),
        "Missing values": _missing(subject),
        "Costs and cut-off": _costs(schema),
        "Holdout": _holdout(subject),
        "Pruning": _pruning(subject),
        "Splits made by hand": _by_hand(subject),
        "Columns": _columns(subject),
        "Columns left out": _left_out(schema),
        "Made with": [product()],
    }
    return {heading: lines for heading, fact in facts.items() if (lines := [*fact])}


def product() -> str:
    try:
        return f"dtree-tui {metadata.version('dtree-tui')}"
    except metadata.PackageNotFoundError:  # run from a source folder
        return "dtree-tui"


def _role(sentence: str, column: str | None) -> list[str]:
    return [said(sentence, own(column))] if column else []


def _first(lines: list[str], noun: str, count: int = 0) -> list[str]:
    """The first lines, and how many more there are of `count`, or else of the lines."""
    more = (count or len(lines)) - MOST_LINES
    return lines[:MOST_LINES] + [f"and {text.plural(more, f'more {noun}')}"] * (more > 0)


def _data(subject: Subject) -> Iterator[str]:
    schema, rows = (
        subject.schema,
        text.plural(round(sum(map(subject.rows, subject.table.parts))), "row"),
    )
    sheet = schema.origin.layout.get("sheet")
    name = said("{}, sheet {}", own(schema.origin.name), own(sheet)) if sheet else None
    if schema.counts_fitted_rows:
        yield f"The tree was fitted on {rows}, which are not the rows given with it."
    elif schema.other_rows:
        yield f"The figures count the {rows} given with the tree, which was fitted on others."
    else:
        yield said("{}: {} used", name or own(schema.origin.name), rows)
    if database := schema.origin.layout.get(COUNTED_IN):
        yield said(
            "They were counted in {}. A column with over 1,000 values was searched on a grid.",
            own(database),
        )
    if schema.options.query:
        yield said("The rows are those of the query {}", own(schema.options.query))
    yield from map(mixed, schema.unused.notes(schema.target.name))
    if schema.target_column in schema.has_missing and not schema.unused.no_target:  # an older file
        yield said("Rows with no {} were left out.", subject.target)


def _target(subject: Subject) -> Iterator[str]:
    name = own(subject.schema.target.name)
    if not subject.classes:
        yield said("{}, a number. A segment predicts its {}.", name, statistic(subject.schema))
        return
    count = text.plural(len(subject.classes), "class", "classes")
    yield said("{}, with {}: {}", name, count, listed(subject.classes))
    if (positive := subject.schema.positive) is not None:
        yield said("The positive class is {}.", own(subject.classes[positive]))


def _weights(schema: Schema) -> Iterator[str]:
    if schema.imported:
        yield from ["Rows count by the weights that they were fitted with."] * schema.weighted
    else:
        yield from _role("Each row counts by its {}.", schema.options.weight)
    if schema.options.class_weight:
        yield "The classes were balanced in growing and predicting. Rates are the rows’ own."


def _orders(subject: Subject) -> Iterator[str]:
    """A saved tree keeps only the categories of the columns that it splits on."""
    schema, used = subject.schema, subject.root.tree.columns_used
    ordered = [at for at in schema.features if schema.fields[at].ordered]
    for field in (schema.fields[at] for at in ordered if at in used):
        yield said("{}: {}", own(field.name), listed(field.categories, " < "))
    if unused := [schema.fields[at].name for at in ordered if at not in used]:
        yield said("Not split on: {}", listed(unused))


def _algorithm(subject: Subject) -> Iterator[str]:
    schema, root = subject.schema, subject.root
    yield f"{schema.title}: {text.leaves(root.leaves)}, depth {root.height:,}"
    if schema.imported:
        yield "The tree was imported from scikit-learn."
    yield from rules.merging(schema.algorithm)
    if names := [schema.fields[at].name for at in schema.charged]:
        yield said("{} Charged: {}", rules.CHARGE, listed(names))


def _limits(schema: Schema, root: Node) -> list[str]:
    lines = [*rules.limiting(schema.algorithm)]
    if lines and root.has_hand_made:
        lines.append("These bound the growing, and not the splits made by hand.")
    return lines or ["None"]


def _costs(schema: Schema) -> Iterator[str]:
    if rule := decision_rule(schema.target):
        yield mixed(rule)
    if schema.options.cost and schema.weighs_classes:
        yield "The costs also weight the classes in every impurity and gain, and so steer growing."


def _missing(subject: Subject) -> Iterator[str]:
    schema = subject.schema
    columns = [at for at in subject.root.tree.columns_used if at in schema.has_missing]
    if names := [schema.fields[at].name for at in columns]:
        yield said("In {}. {}", listed(names), rules.MISSING[schema.algorithm.missing])


def _holdout(subject: Subject) -> Iterator[str]:
    schema, options = subject.schema, subject.schema.options
    if subject.table.holdout is None:
        yield "None"
        return
    held, trained = (amount(subject.rows(part)) for part in ("holdout", "training"))
    if options.holdout_where:
        how = said("those with {}", mixed(options.holdout_where))
    elif COUNTED_IN in schema.origin.layout:
        how = said("drawn by the database’s hash of each row, with seed {}", options.seed)
    else:
        how = said("drawn at random with seed {}", options.seed)
    yield said("{} rows, {}. The tree was trained on the other {}.", held, how, trained)
    if schema.holdout_seen:
        yield SEEN_CAVEAT


def _pruning(subject: Subject) -> Iterator[str]:
    """The options name the method, and each leaf knows whether it was pruned."""
    schema, tree = subject.schema, subject.root.tree
    stops, alpha = tree.stop[tree.is_leaf], schema.options.ccp_alpha
    pruned, untried = (int(np.count_nonzero(stops == CODE[stop])) for stop in (Stop.PRUNED, None))
    if alpha is not None:
        yield f"Set to cost-complexity, at alpha {alpha:g}."
    elif words := PRUNING.get(schema.algorithm.prune):
        yield f"Set to {words}"
        if schema.algorithm.prune == "cost-complexity":
            yield PRUNE_RULES[schema.options.prune_rule].format(score_name(schema))
    elif not pruned:
        yield "None recorded" if untried else "None"
    else:
        yield "Done after growing, by a method that the tree does not record."
    if pruned:
        yield f"{pruned:,} of the {text.leaves(len(stops))} had branches that were pruned away."


def _by_hand(subject: Subject) -> list[str]:
    tree, lines = subject.root.tree, list[str]()
    nodes = where(tree.by_hand)
    for node in nodes[:MOST_LINES].tolist():
        split = tree.splits[node]
        assert split is not None
        title = mixed(split.title(subject.schema.fields[split.column], 6))
        among = said("where {}", subject.rule(tree.path(node))) if node else "the first split"
        lines.append(said("<b>{}</b>, {}", title, among))
    return _first(lines, "split", len(nodes)) or ["None"]


def _columns(subject: Subject) -> Iterator[str]:
    schema, used = subject.schema, set(subject.root.tree.columns_used)
    for heading, is_used in (("Split on", True), ("Offered, but not split on", False)):
        if names := [schema.fields[at].name for at in schema.features if (at in used) == is_used]:
            yield said("{}: {}", heading, listed(names))


def _left_out(schema: Schema) -> list[str]:
    options, names = schema.options, [field.name for field in schema.fields]
    roles = [find(name, names) for name in (options.weight, options.frequency) if name]
    rest = sorted({*range(len(names))} - {*schema.features, schema.target_column, *roles})
    asked = set(rest if options.features else find_all(options.ignore, names))
    reasons = {
        "By choice": [names[at] for at in rest if at in asked],
        "As identifiers, empty or unreadable": [names[at] for at in rest if at not in asked],
    }
    lines: list[str] = [said("{}: {}", why, listed(some)) for why, some in reasons.items() if some]
    return lines or ["None"]
