"""A node's impurity and a candidate's figures, with the real counts put in."""

import math
from collections.abc import Sequence

import numpy as np

from dtcore.explain.blocks import Block, Grid, Heading, Prose, formula
from dtcore.training.candidate import DROPS, Candidate, impurities
from dtcore.training.schema import Schema
from dtcore.tree.target import DEVIATION, MEAN, ROWS, Classification, Target
from dtcore.util import text
from dtcore.util.arrays import Array
from dtcore.util.text import count, figure

CLASSES_IN_SUMMARY = 4
NAMES_IN_BRANCH = 3


def kinds_in_order(schema: Schema) -> list[str]:
    """The impurities that apply, the criterion's own first."""
    return sorted(impurities(schema.target), key=lambda kind: kind != schema.algorithm.impurity)


def node_working(target: Target, stats: Array, kinds: Sequence[str]) -> list[Block]:
    """How a node's, or a branch's, impurity comes about."""
    total = float(target.weight(stats))
    if not total:
        return [Prose("No rows, so it adds nothing.")]
    if not isinstance(target, Classification):
        variance, n = float(target.impurity(stats, "variance")), count(total)
        mean = text.measure(stats[MEAN], stats[DEVIATION] or abs(stats[MEAN]) / 1e12)
        squares = f"{figure(variance * total)}/{n}"
        return [
            formula("mean", f"Σy/{n}", mean),
            formula("variance", f"Σ(y − mean)²/{n}", squares, figure(variance)),
        ]
    present = [(name, w) for name, w in zip(target.names, stats[1:].tolist(), strict=True) if w]
    fractions = [_fraction(weight, total) for _, weight in present]
    surprises = [figure(-math.log2(min(weight / total, 1))) for _, weight in present]
    rows = [
        [name, f"{fraction} = {figure(weight / total)}", surprise]
        for (name, weight), fraction, surprise in zip(present, fractions, surprises, strict=True)
    ]
    columns = 3 if "entropy" in kinds else 2
    blocks: list[Block] = [Grid(["class", "p", "−log2 p"][:columns], [r[:columns] for r in rows])]
    sums = {
        "gini": " − ".join(["1", *(f"({fraction})²" for fraction in fractions)]),
        "entropy": " + ".join(map("·".join, zip(fractions, surprises, strict=True))),
    }
    return blocks + [formula(kind, sums[kind], _impurity(target, stats, kind)) for kind in kinds]


def summary(schema: Schema, node: Array, candidate: Candidate, kinds: Sequence[str]) -> Grid:
    """The node and its branches, side by side."""
    target = schema.target
    named = [("node", node), *zip(branch_names(schema, candidate), candidate.branches, strict=True)]
    if candidate.unknown[ROWS]:
        named.insert(1, ("known", target.merge(candidate.branches)))
    header = ["", "weight" if schema.options.weight or schema.options.class_weight else "rows"]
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
        row += [_impurity(target, stats, kind) for kind in kinds]
    return Grid([*header, *kinds], rows, turns=True)


def branch_names(
    schema: Schema, candidate: Candidate, most: int | None = NAMES_IN_BRANCH
) -> list[str]:
    split, field = candidate.split, schema.fields[candidate.split.column]
    return [split.test(field, branch, most) for branch in range(split.branches)]


def drop_working(schema: Schema, candidate: Candidate, kind: str) -> list[Block]:
    """The weighted impurity after the split, and what that takes off."""
    target, figures = schema.target, candidate.figures
    known = target.merge(candidate.branches)
    total, unknown = float(target.weight(known)), float(target.weight(candidate.unknown))
    terms = [
        f"{_fraction(float(target.weight(stats)), total)}·{_impurity(target, stats, kind)}"
        for stats in candidate.branches
        if stats[ROWS]
    ]
    difference = f"{_impurity(target, known, kind)} − {figure(figures[kind])}"
    if unknown:
        difference = f"{_fraction(total, total + unknown)}·({difference})"
    name = "gain" if kind == "entropy" else "drop"
    return [
        formula(f"{kind} after", " + ".join(terms), figure(figures[kind])),
        formula(name, difference, figure(figures[DROPS[kind]])),
    ]


def ratio_working(schema: Schema, candidate: Candidate) -> list[Block]:
    weights = schema.target.weight(np.vstack((candidate.branches, candidate.unknown))).tolist()
    total, figures = sum(weights), candidate.figures
    terms = [f"{_fraction(w, total)}·{figure(-math.log2(w / total))}" for w in weights if w]
    gain, information = figure(figures["gain"]), figure(figures["split_info"])
    return [
        formula("split info", " + ".join(terms), information),
        formula("gain ratio", f"{gain}/{information}", figure(figures["gain_ratio"])),
    ]


def missing_note(schema: Schema, candidate: Candidate) -> list[Block]:
    """How missing values entered the figures, if they did."""
    column = candidate.split.column
    field = schema.fields[column]
    if gaps := candidate.unknown[ROWS]:
        return [
            Prose(
                f"{field.name} is missing in {text.plural(gaps, 'row')}. The known rows are "
                "scored, and the result is scaled by their share. The others go down every branch "
                "in proportion, and count as one more branch in the split information."
            )
        ]
    if column in schema.fills and column in schema.has_missing:
        fill = schema.fills[column]
        value = figure(fill) if field.kind == "number" else field.show(fill)
        return [Prose(f"Gaps in {field.name} are filled with {value}.")]
    return []


def branch_workings(schema: Schema, candidate: Candidate, kinds: Sequence[str]) -> list[Block]:
    name, target = schema.fields[candidate.split.column].name, schema.target
    named = list(zip(branch_names(schema, candidate, None), candidate.branches, strict=True))
    if candidate.unknown[ROWS]:
        named.insert(0, ("is known", target.merge(candidate.branches)))
    blocks: list[Block] = []
    for test, stats in named:
        blocks += [Heading(f"{name} {test}", 4), *node_working(target, stats, kinds)]
    return blocks


def candidate_working(
    schema: Schema, node: Array, candidate: Candidate, notes: Sequence[str] = ()
) -> list[Block]:
    """Everything about a candidate, with the criterion's figures first."""
    kinds = kinds_in_order(schema)
    blocks: list[Block] = [summary(schema, node, candidate, kinds[:1])]
    for kind in kinds:
        blocks += drop_working(schema, candidate, kind)
        blocks += ratio_working(schema, candidate) if kind == "entropy" else []
    blocks += [*map(Prose, notes), *missing_note(schema, candidate)]
    blocks += [Heading("The node", 4), *node_working(schema.target, node, kinds)]
    return blocks + branch_workings(schema, candidate, kinds)


def _fraction(part: float, whole: float) -> str:
    return f"{count(part)}/{count(whole)}"


def _impurity(target: Target, stats: Array, kind: str) -> str:
    return figure(float(target.impurity(stats, kind)))
