"""The whole working of a node or a candidate: each figure is derived before it is used."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain import arithmetic, reasons
from dtcore.explain.arithmetic import NAMES_IN_BRANCH, figure
from dtcore.explain.blocks import Block, Formula, Heading, Legend, Prose, Tally, formula
from dtcore.explain.chaid import chaid_working
from dtcore.explain.labels import as_class, rows_label
from dtcore.explain.listing import CandidateTable
from dtcore.explain.reasons import remarks, why_chosen
from dtcore.fit.candidates import Candidate, Ranking
from dtcore.fit.dataset import NodeBatch
from dtcore.text import listed, plural
from dtcore.tree.criteria import RATIO, Criterion, Entropy
from dtcore.tree.node import Node
from dtcore.tree.schema import Schema
from dtcore.tree.target import ROWS, Classification

# The branches that are worked out one by one, and the terms in their formulas. Any others would
# only slow a key down: their impurities are in the sum that follows.
MOST_BRANCHES, MOST_TERMS = 60, 1000


def node_derivation(schema: Schema, node: Node, name: str) -> list[Block]:
    """For a node that has no candidate to show."""
    blocks: list[Block] = [arithmetic.tally(schema, name, node.stats, node.stats)]
    if schema.statistic == "median":
        size = rows_label(schema, node.rows)
        blocks = [Heading(name), Prose(size), formula("median", schema.target.describe(node.basis))]
    else:
        for criterion in _criteria(schema):
            blocks += arithmetic.impurity_working(schema, node.stats, criterion)
    return [*blocks, *map(Prose, _node_notes(schema, node)), *_legend(schema, node.stats)]


def candidate_derivation(
    schema: Schema, ranking: Ranking, node: Node, candidate: Candidate, remark: str
) -> list[Block]:
    """By the criterion in use, down to the figure that ranks it, and then by the other criteria.

    `schema` is the tree's. An imported tree's differs from that of the rows that are ranked. The
    `remark` sets the figure against its rivals'.
    """
    stats = ranking.stats
    own, *others = _criteria(schema)
    if candidate.test:
        blocks = chaid_working(ranking, candidate, remark)
        others = [own, *others]
    else:
        blocks = [*class_weights(schema), *_impurities(schema, stats, candidate, own)]
        blocks += _own_results(ranking, candidate, own, remark)
    blocks += map(Prose, [*_node_notes(schema, node), *_split_notes(ranking, node, candidate)])
    blocks += arithmetic.missing_note(schema, candidate)
    for criterion in others:
        figures = [criterion.drop, RATIO] if isinstance(criterion, Entropy) else [criterion.drop]
        summary = " · ".join(f"{f.heading} {figure(candidate.figures[f.key])}" for f in figures)
        blocks.append(Heading(f"By {criterion.impurity_name}", summary=summary))
        blocks += class_weights(schema) if criterion is own else []
        blocks += _impurities(schema, stats, candidate, criterion)
        blocks += _results(schema, candidate, criterion)
    return blocks + _legend(schema, stats)


def class_weights(schema: Schema) -> list[Prose]:
    target = schema.target
    if not (target.class_weights):
        return []
    pairs = zip(target.names, target.class_weights, strict=True)
    return [Prose(f"A row weighs {listed([f'{figure(w)} if {name}' for name, w in pairs], 6)}.")]


def _criteria(schema: Schema) -> list[Criterion]:
    """Those that are worked out, the one in use first."""
    own = schema.algorithm.criterion
    return sorted(own.tabulated, key=lambda other: other.impurity_name != own.impurity_name)


def _impurities(
    schema: Schema, node: Array, candidate: Candidate, criterion: Criterion
) -> list[Block]:
    terms = np.count_nonzero(candidate.branches[:MOST_BRANCHES], axis=1).cumsum()
    shown = max(int(np.count_nonzero(terms <= MOST_TERMS)), 2)
    blocks = [
        arithmetic.tally(schema, "Node", node, node),
        *arithmetic.impurity_working(schema, node, criterion),
        *arithmetic.branch_workings(schema, node, candidate, criterion, NAMES_IN_BRANCH, shown),
    ]
    if (others := len(candidate.branches) - shown) > 0:
        blocks.append(Prose(f"And so on, for {plural(others, 'more branch', 'more branches')}."))
    return blocks


def _results(schema: Schema, candidate: Candidate, criterion: Criterion) -> list[Formula]:
    ratio = arithmetic.ratio_working(schema, candidate) if isinstance(criterion, Entropy) else []
    return arithmetic.gain_working(schema, candidate, criterion) + ratio


def _own_results(
    ranking: Ranking, candidate: Candidate, criterion: Criterion, remark: str
) -> list[Formula]:
    """With the figure that ranks the candidate picked out, and set against its rivals'."""
    schema = ranking.dataset.schema
    after, gain, *ratio = _results(schema, candidate, criterion)
    deciding, rest = [after, gain], ratio
    if schema.algorithm.criterion.ranked_by is RATIO:
        deciding, rest = [after, gain, *ratio], []
    if criterion.for_regression:
        rest = arithmetic.explained_working(schema, ranking.stats, candidate)
    *before, key = deciding + arithmetic.charge_working(schema, candidate)
    return [*before, replace(key, is_key=True, remark=remark), *rest]


def _node_notes(schema: Schema, node: Node) -> list[str]:
    stopped = [f"A leaf, because {schema.algorithm.why(node.stop)}."] if node.stop else []
    return stopped + reasons.import_notes(schema)


def _split_notes(ranking: Ranking, node: Node, candidate: Candidate) -> list[str]:
    split, notes = candidate.split, []
    ranked, field = ranking.of(split.column), ranking.dataset.schema.fields[split.column]
    if split.divides_like(node.split):
        notes.append(reasons.standing(ranking, candidate, node.by_hand))
        ranked = ranked and replace(ranked, tied_with=())  # said just now
    if ranked and split.divides_like(ranked.candidate.split):
        notes += reasons.remarks(ranking, ranked)
    long = (at for at, group in enumerate(split.groups) if len(group) > NAMES_IN_BRANCH)
    shortened = (at for at in long if split.test(field, at, 1) != split.test(field, at, 2))
    return notes + [f"In full: {split.condition(field, branch)}." for branch in shortened]


def _legend(schema: Schema, stats: Array) -> list[Block]:
    counts = arithmetic.tally(schema, "", stats, stats).counts
    return [Heading("Classes"), Legend(counts)] if counts else []


# One node, as the handouts and `splits --explain` set it out.


MOST_ROW_NUMBERS, MOST_NAMES = 30, 8


def node_blocks(ranking: Ranking, others: Sequence[Candidate] = ()) -> Iterator[Block]:
    """With the working of every column's best split, or else of the `others` given."""
    yield Prose(contents(ranking.batch))
    yield from impurity_blocks(ranking)
    yield from candidate_blocks(ranking)
    yield Prose(why_chosen(ranking))
    for candidate in others or [ranked.candidate for ranked in ranking.ranked]:
        yield Heading(candidate.split.title(ranking.dataset.fields[candidate.split.column]))
        yield from split_blocks(ranking, candidate)


def contents(batch: NodeBatch) -> str:
    """A node's rows, by label if they are few and are not simply the first, and its classes."""
    schema, stats = batch.dataset.schema, batch.stats[0]
    sample = batch.sample(MOST_ROW_NUMBERS + 1)
    own, firsts = np.unique(batch.dataset.source_rows(sample), return_index=True)
    is_listed = (
        len(own) and len(sample) <= MOST_ROW_NUMBERS and (len(own) < 5 or own[-1] >= len(own))
    )
    labels = f": {', '.join(batch.dataset.row_labels(sample[firsts]))}" if is_listed else ""
    said = f"{text.plural(stats[ROWS], 'row')}{labels}."
    classes = [
        f"{weight} {name if as_class(name) == name else f'of {as_class(name)}'}"
        for _, name, weight in arithmetic.tally(schema, "", stats, stats).counts
    ]
    by = "By weight" if schema.grows_by_weight else "By class"
    return f"{said} {by}: {text.listed(classes, 12)}." if len(classes) > 1 else said


def impurity_blocks(ranking: Ranking) -> list[Formula]:
    schema, stats, formulas = ranking.dataset.schema, ranking.stats, []
    if not isinstance(schema.target, Classification):
        formulas.append(arithmetic.mean_working(schema.target, stats))
    if not schema.algorithm.significance:
        formulas += arithmetic.impurity_working(schema, stats, schema.algorithm.criterion)
    return formulas


def candidate_blocks(ranking: Ranking) -> Iterator[Block]:
    """The table of candidates, and what its figures do not show."""
    if not ranking.ranked:
        return
    table, fields = CandidateTable(ranking), ranking.dataset.fields
    yield table.grid()
    columns: dict[str, list[str]] = {}
    for ranked in (
        () if ranking.dataset.algorithm.significance else ranking.ranked[: len(table.best)]
    ):
        for remark in remarks(ranking, replace(ranked, tied_with=())):
            columns.setdefault(remark, []).append(fields[ranked.column].name)
    notes = [
        f"{remark.removesuffix('.')} ({text.listed(names)})." for remark, names in columns.items()
    ]
    yield from map(Prose, filter(None, [table.note, *notes]))


def split_blocks(
    ranking: Ranking, candidate: Candidate, most_branches: int | None = None
) -> Iterator[Block]:
    """A split's calculation in full, with each formula named after its branch."""
    schema, title = ranking.dataset.schema, ""
    yield from arithmetic.missing_note(schema, candidate)
    if candidate.test:
        yield from chaid_working(ranking, candidate, level=4)
        return
    for block in arithmetic.branch_workings(
        schema, ranking.stats, candidate, schema.algorithm.criterion, MOST_NAMES, most_branches
    ):
        if isinstance(block, Tally):
            title = block.title
        elif isinstance(block, Formula):
            yield replace(block, name=f"{block.name}({title})")
    yield from arithmetic.score_working(schema, candidate)
    yield from arithmetic.charge_working(schema, candidate)
