"""A node's impurity and a candidate's figures, with the real counts put in."""

from collections.abc import Sequence

import numpy as np

from dtcore.algorithm.criteria import ENTROPY, RATIO, VARIANCE, ClassCriterion, Criterion, Entropy
from dtcore.explain.blocks import Block, Grid, Heading, Prose, formula
from dtcore.training.candidate import Candidate
from dtcore.training.schema import Schema
from dtcore.tree.target import DEVIATION, MEAN, ROWS, Classification, Target
from dtcore.util import text
from dtcore.util.arrays import Array
from dtcore.util.text import count, figure, fraction

CLASSES_IN_SUMMARY = 4
NAMES_IN_BRANCH = 3


def criteria_in_order(schema: Schema) -> list[Criterion]:
    """The criteria that are worked out, the one in use first."""
    own = schema.algorithm.criterion
    return sorted(own.tabulated, key=lambda other: other.impurity_name != own.impurity_name)


def node_working(target: Target, stats: Array, criteria: Sequence[Criterion]) -> list[Block]:
    """How a node's, or a branch's, impurity comes about."""
    total = float(target.weight(stats))
    if not total:
        return [Prose("No rows, so it adds nothing.")]
    if not isinstance(target, Classification):
        variance, n = float(VARIANCE.impurity(stats)), count(total)
        mean = text.measure(stats[MEAN], stats[DEVIATION] or abs(stats[MEAN]) / 1e12)
        squares = f"{figure(variance * total)}/{n}"
        return [
            formula("mean", f"Σy/{n}", mean),
            formula("variance", f"Σ(y − mean)²/{n}", squares, figure(variance)),
        ]
    present = {name: w for name, w in zip(target.names, stats[1:].tolist(), strict=True) if w}
    header = ["class", "p"]
    rows = [[name, f"{fraction(w, total)} = {figure(w / total)}"] for name, w in present.items()]
    if any(isinstance(criterion, Entropy) for criterion in criteria):
        header.append("−log2 p")
        for row, weight in zip(rows, present.values(), strict=True):
            row.append(Entropy.bits(weight, total))
    formulas = (
        formula(own.impurity_name, own.working([*present.values()], total), _impurity(own, stats))
        for own in criteria
        if isinstance(own, ClassCriterion)
    )
    return [Grid(header, rows), *formulas]


def summary(schema: Schema, node: Array, candidate: Candidate) -> Grid:
    """The node and its branches, side by side."""
    target, criterion = schema.target, schema.algorithm.criterion
    tests = branch_names(schema, candidate)
    named = [("node", node), *zip(tests, candidate.branches, strict=True)]
    if candidate.shared_out[ROWS]:
        named.insert(1, ("known", target.merge(candidate.branches)))
    header = ["", "weight" if schema.grows_by_weight else "rows"]
    rows = [[name, count(float(target.weight(stats)))] for name, stats in named]
    if not isinstance(target, Classification):
        header.append("mean")
        for row, (_, stats) in zip(rows, named, strict=True):
            row.append(target.describe(stats) if stats[ROWS] else "")
    elif len(shown := np.flatnonzero(node[1:]).tolist()) <= CLASSES_IN_SUMMARY:
        header += [target.names[label] for label in shown]
        for row, (_, stats) in zip(rows, named, strict=True):
            row += [count(stats[1 + label]) for label in shown]
    for row, (_, stats) in zip(rows, named, strict=True):
        row.append(_impurity(criterion, stats))
    thresholds = tests[: candidate.split.known_branches] if candidate.split.cuts else ()
    return Grid([*header, criterion.impurity_name], rows, turns=True, thresholds=thresholds)


def branch_names(
    schema: Schema, candidate: Candidate, most: int | None = NAMES_IN_BRANCH
) -> list[str]:
    split, field = candidate.split, schema.fields[candidate.split.column]
    return [split.test(field, branch, most) for branch in range(split.branches)]


def drop_working(schema: Schema, candidate: Candidate, criterion: Criterion) -> list[Block]:
    """The weighted impurity after the split, and what that takes off."""
    target, after = schema.target, figure(candidate.figures[criterion.impurity_name])
    known = target.merge(candidate.branches)
    total, missing = float(target.weight(known)), float(target.weight(candidate.shared_out))
    terms = [
        f"{fraction(float(target.weight(stats)), total)}·{_impurity(criterion, stats)}"
        for stats in candidate.branches
        if stats[ROWS]
    ]
    difference = f"{_impurity(criterion, known)} − {after}"
    if missing:
        difference = f"{fraction(total, total + missing)}·({difference})"
    return [
        formula(f"{criterion.impurity_name} after", " + ".join(terms), after),
        formula(criterion.drop.heading, difference, figure(candidate.figures[criterion.drop.key])),
    ]


def ratio_working(schema: Schema, candidate: Candidate) -> list[Block]:
    weights = schema.target.weight(np.vstack((candidate.branches, candidate.shared_out))).tolist()
    figures, terms = candidate.figures, ENTROPY.working([*filter(None, weights)], sum(weights))
    gain, information = figure(figures[ENTROPY.drop.key]), figure(figures["split_info"])
    return [
        formula("split info", terms, information),
        formula(RATIO.name, f"{gain}/{information}", figure(figures[RATIO.key])),
    ]


def missing_note(schema: Schema, candidate: Candidate) -> list[Block]:
    """How missing values entered the figures, if they did."""
    column = candidate.split.column
    field = schema.fields[column]
    if missing := candidate.shared_out[ROWS]:
        return [
            Prose(
                f"{field.name} is missing in {text.plural(missing, 'row')}. The known rows are "
                "scored, and the result is scaled by their share. The others go down every branch "
                "in proportion, and count as one more branch in the split information."
            )
        ]
    if column in schema.fills and column in schema.has_missing:
        fill = schema.fills[column]
        value = figure(fill) if field.kind == "number" else field.show(fill)
        return [Prose(f"Missing values of {field.name} are filled with {value}.")]
    return []


def branch_workings(
    schema: Schema, candidate: Candidate, criteria: Sequence[Criterion]
) -> list[Block]:
    name, target = schema.fields[candidate.split.column].name, schema.target
    named = list(zip(branch_names(schema, candidate, None), candidate.branches, strict=True))
    if candidate.shared_out[ROWS]:
        named.insert(0, ("is known", target.merge(candidate.branches)))
    blocks: list[Block] = []
    for test, stats in named:
        blocks += [Heading(f"{name} {test}", 4), *node_working(target, stats, criteria)]
    return blocks


def candidate_working(
    schema: Schema, node: Array, candidate: Candidate, notes: Sequence[str] = ()
) -> list[Block]:
    """Everything about a candidate, with the criterion's figures first."""
    criteria = criteria_in_order(schema)
    blocks: list[Block] = [summary(schema, node, candidate)]
    for criterion in criteria:
        blocks += drop_working(schema, candidate, criterion)
        if isinstance(criterion, Entropy):
            blocks += ratio_working(schema, candidate)
    blocks += [*map(Prose, notes), *missing_note(schema, candidate)]
    blocks += [Heading("The node", 4), *node_working(schema.target, node, criteria)]
    return blocks + branch_workings(schema, candidate, criteria)


def _impurity(criterion: Criterion, stats: Array) -> str:
    return figure(float(criterion.impurity(stats)))
