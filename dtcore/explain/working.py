"""The whole working of a node and its splits, in which each figure is derived before it is used.

The formulas come from `arithmetic` and `chaid`. They are set out here in two ways: for the
explorer's Working panel, which is about one split, and as a page about one node, for the handouts
and `dtree splits --explain`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain import reasons
from dtcore.explain.arithmetic import (
    NAMES_IN_BRANCH,
    SplitWorking,
    impurity_working,
    mean_working,
    node_working,
    tally,
)
from dtcore.explain.blocks import Block, Formula, Heading, Legend, Prose, formula
from dtcore.explain.chaid import chaid_working
from dtcore.explain.labels import as_class, rows_label, split_title
from dtcore.explain.listing import CandidateTable
from dtcore.explain.vocabulary import figure, tested_statistic
from dtcore.fit import Candidate, NodeBatch, Ranking
from dtcore.tree import ROWS, Criterion, Node, Schema, Split

# Limits on the branches whose impurities the panel works out, and on the terms in those formulas.
# More would slow the explorer down. The other branches still appear in the weighted sum.
_MOST_BRANCHES = 60
_MOST_TERMS = 1000

NAMES_ON_PAGE = 8
"""On a page, a condition names at most this many categories."""
_MOST_ROWS_NAMED = 30


# The explorer's panel


def criterion_names(schema: Schema) -> list[str]:
    """What a split can be worked out by. The first name is that of what ranks the splits."""
    algorithm = schema.algorithm
    names = [algorithm.criterion.impurity_name]
    if algorithm.significance:
        names.insert(0, f"{tested_statistic(schema).name} test")
    for criterion in algorithm.criterion.tabulated:
        if criterion.impurity_name not in names:
            names.append(criterion.impurity_name)
    return names


def node_derivation(schema: Schema, node: Node, name: str, by: str) -> list[Block]:
    """The working of a node for which no candidate is shown: its counts and its impurity.

    `by` is one of the `criterion_names`.
    """
    blocks: list[Block]
    if schema.statistic == "median":
        median = formula("median", schema.target.describe(node.basis))
        blocks = [Heading(name), Prose(rows_label(schema, node.rows)), median]
    else:
        impurity = impurity_working(schema, node.stats, _criterion_named(schema, by))
        blocks = [tally(schema, name, node.stats), *impurity]
    return [*blocks, *_node_notes(schema, node), *_legend(schema, node.stats)]


def candidate_derivation(
    schema: Schema, ranking: Ranking, node: Node, candidate: Candidate, *, by: str, remark: str
) -> list[Block]:
    """A candidate's working by one of the `criterion_names`.

    `schema` is the tree's own, which for an imported tree differs from `ranking.schema`. The
    `remark` stands beside the score that ranks the candidate, and compares it with its rivals.
    """
    working = SplitWorking(schema, ranking.stats, candidate, _criterion_named(schema, by))
    legend = _legend(schema, ranking.stats)
    if by != criterion_names(schema)[0]:
        steps = [working.after(), replace(working.gain(), is_key=True), *working.ratio()]
        weights = class_weights_note(schema)
        return [*weights, *_impurities(working), *steps, *working.missing_note(), *legend]

    notes = [
        *_node_notes(schema, node),
        *_split_notes(ranking, node, candidate),
        *working.missing_note(),
    ]
    if candidate.test:  # its tables name the classes, and so need no legend
        return [*chaid_working(ranking, candidate, remark), *notes]
    *steps, score = working.to_score()
    return [
        *class_weights_note(schema),
        *_impurities(working),
        *steps,
        replace(score, is_key=True, remark=remark),
        *working.beside_score(),
        *notes,
        *legend,
    ]


def class_weights_note(schema: Schema) -> list[Prose]:
    """A sentence on what a row of each class weighs, if the classes are weighted."""
    target = schema.target
    if not target.class_weights:
        return []
    weights = [
        f"{figure(weight)} if {name}"
        for name, weight in zip(target.names, target.class_weights, strict=True)
    ]
    return [Prose(f"A row weighs {text.listed(weights, 6)}.")]


def _criterion_named(schema: Schema, name: str) -> Criterion:
    """The criterion of this name. For the name of CHAID's test, it is the one in use."""
    in_use = schema.algorithm.criterion
    for criterion in (in_use, *in_use.tabulated):
        if criterion.impurity_name == name:
            return criterion
    return in_use


def _impurities(working: SplitWorking) -> list[Block]:
    """The node's impurity, and those of as many branches as are worth showing."""
    branches = working.candidate.branches
    terms_so_far = np.count_nonzero(branches[:_MOST_BRANCHES], axis=1).cumsum()
    shown = max(int(np.count_nonzero(terms_so_far <= _MOST_TERMS)), 2)
    blocks = node_working(working.schema, working.node, working.criterion)
    blocks += working.branches(most=shown)
    if len(branches) > shown:
        others = text.plural(len(branches) - shown, "more branch", "more branches")
        blocks.append(Prose(f"And so on, for {others}."))
    return blocks


def _node_notes(schema: Schema, node: Node) -> list[Prose]:
    notes = reasons.import_notes(schema)
    if node.stop:
        notes.insert(0, f"A leaf, because {schema.algorithm.why(node.stop)}.")
    return [Prose(note) for note in notes]


def _split_notes(ranking: Ranking, node: Node, candidate: Candidate) -> list[Prose]:
    """Notes on how a candidate compares with its rivals, and on how it was found."""
    split = candidate.split
    is_taken = split.divides_like(node.split)
    notes = []
    if is_taken:
        notes.append(reasons.standing(ranking, candidate, node.by_hand))
    ranked = ranking.for_column(split.column)
    if ranked and split.divides_like(ranked.candidate.split):
        if ranked.tied_with and not is_taken:  # `standing` has already mentioned the tie
            notes.append(reasons.tie_remark(ranking.schema, ranked))
        notes += reasons.remarks(ranking, ranked)
    notes += _shortened_conditions(ranking.schema, split)
    return [Prose(note) for note in notes]


def _shortened_conditions(schema: Schema, split: Split) -> Iterator[str]:
    """A sentence with the full condition of each branch whose categories the working cut short."""
    field = schema.fields[split.column]
    for branch, group in enumerate(split.groups):
        if len(group) <= NAMES_IN_BRANCH:
            continue
        # A large group loses nothing if its test is a range, or names the one category left out.
        is_shortened = split.test(field, branch, most=1) != split.test(field, branch, most=2)
        if is_shortened:
            yield f"In full: {split.condition(field, branch)}."


def _legend(schema: Schema, stats: Array) -> list[Block]:
    counts = tally(schema, "", stats).counts
    return [Legend(counts)] if counts else []


# A page about one node


def node_blocks(ranking: Ranking, worked: Sequence[Candidate] = ()) -> Iterator[Block]:
    """A node's overview, the algorithm's choice, and the working of each split in `worked`.

    If `worked` is empty, every column's best split is worked out.
    """
    yield from node_overview(ranking)
    yield Prose(reasons.why_chosen(ranking))
    for candidate in worked or [ranked.candidate for ranked in ranking.ranked]:
        yield Heading(split_title(ranking.schema, candidate.split))
        yield from split_blocks(ranking, candidate)


def node_overview(ranking: Ranking) -> list[Block]:
    """A node's counts, its impurity, and the table of its candidates."""
    return [
        Prose(node_contents(ranking.batch)),
        *node_formulas(ranking),
        *candidate_blocks(ranking),
    ]


def node_contents(batch: NodeBatch) -> str:
    """The rows of a batch's one node in words, such as `14 rows. By class: 5 no, 9 yes.`"""
    schema, stats = batch.dataset.schema, batch.stats[0]
    rows = text.plural(stats[ROWS], "row")
    if labels := _row_labels(batch):
        rows += f": {', '.join(labels)}"
    counts = tally(schema, "", stats).counts
    if len(counts) < 2:
        return f"{rows}."
    classes = []
    for count in counts:
        name = as_class(count.name)
        classes.append(
            f"{count.weight} {name}" if name == count.name else f"{count.weight} of {name}"
        )
    measure = "weight" if schema.grows_by_weight else "class"
    return f"{rows}. By {measure}: {text.listed(classes, 12)}."


def _row_labels(batch: NodeBatch) -> list[str]:
    """The names of a node's rows, unless the rows are many or are simply the table's first."""
    sample = batch.sample(_MOST_ROWS_NAMED + 1)
    if not 0 < len(sample) <= _MOST_ROWS_NAMED:
        return []
    # A row of the source occurs several times if it has a frequency.
    places, firsts = np.unique(batch.dataset.source_rows(sample), return_index=True)
    are_first_rows = places[-1] == len(places) - 1
    if len(places) >= 5 and are_first_rows:
        return []
    return batch.dataset.row_labels(sample[firsts])


def node_formulas(ranking: Ranking) -> list[Formula]:
    """The formulas of a node's mean, in a regression, and of its impurity, except under CHAID."""
    schema, stats = ranking.schema, ranking.stats
    formulas = []
    if ranking.dataset.regression:
        formulas.append(mean_working(schema.target, stats))
    if not schema.algorithm.significance:
        formulas += impurity_working(schema, stats, schema.algorithm.criterion)
    return formulas


def candidate_blocks(ranking: Ranking) -> list[Block]:
    """The table of candidates, and its notes."""
    if not ranking.ranked:
        return []
    table = CandidateTable(ranking)
    return [table.grid(), *map(Prose, table.notes())]


def split_blocks(
    ranking: Ranking, candidate: Candidate, most_branches: int | None = None
) -> list[Block]:
    """A split's working, down to the figure that ranks it."""
    schema = ranking.schema
    working = SplitWorking(schema, ranking.stats, candidate, schema.algorithm.criterion)
    if candidate.test:
        return [*working.missing_note(), *chaid_working(ranking, candidate, level=4)]
    impurities = working.branch_impurities(most_branches, NAMES_ON_PAGE)
    return [*working.missing_note(), *impurities, *working.to_score()]
