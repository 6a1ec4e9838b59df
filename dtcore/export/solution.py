"""The worked solution: a tree's whole construction, as Markdown to hand out."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dtcore.algorithm.criteria import RATIO
from dtcore.errors import Progress, silent
from dtcore.explain import arithmetic
from dtcore.explain.blocks import Block, Formula, Grid, Heading, Prose, Tally
from dtcore.explain.listing import candidate_grid, tree_lines
from dtcore.explain.merges import chaid_working
from dtcore.explain.reasons import condition, import_notes, prediction, remarks, rows, why_chosen
from dtcore.induction.ranking import Ranking, rank_splits
from dtcore.prune.plan import Plan
from dtcore.training.candidate import Candidate
from dtcore.training.dataset import Dataset
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.stop import Stop
from dtcore.tree.target import Classification
from dtcore.tree.tree import Path
from dtcore.util import text

# A large tree is explained to the greatest depth at which it has no more splits than this.
MOST_SPLITS = 15
MOST_PRUNING_STEPS = 60
MOST_ROW_NUMBERS = 30
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$#]|^[-+=]|(?<=\d)[.)](?= )|(?<=:)/|(?<=www)\.|@")


def escaped(words: str) -> str:
    """Text that Markdown shows as it is."""

    def escape(match: re.Match[str]) -> str:
        before, after = words[: match.start()], words[match.end() :]
        harmless = (
            (match[0] == "_" and before[-1:].isalnum() and after[:1].isalnum())
            or (match[0] in "<>" and after[:1] == " " and bool(before))
            or (match[0] in ".)" and not (before.isdecimal() or before.endswith("www")))
        )
        return match[0] if harmless else "\\" + match[0]

    words = text.visible(words)
    return _MARKDOWN.sub(escape, words)


def markdown(blocks: Iterable[Block]) -> str:
    parts, previous = [], None
    for block in blocks:
        if isinstance(block, Heading):
            part = f"{'#' * block.level} {escaped(block.text)}"
        elif isinstance(block, Tally):
            part = f"#### {escaped(block.text)}"
        elif isinstance(block, Grid):
            rule = ["---" if i < block.labels else "--:" for i in range(len(block.header))]
            rows = [map(escaped, block.header), rule, *(map(escaped, row) for row in block.rows)]
            part = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        else:
            part = ("- " if isinstance(block, Formula) else "") + escaped(block.text)
        together = isinstance(block, Formula) and isinstance(previous, Formula)
        parts += ["\n" if together else "\n\n", part]
        previous = block
    return "".join(parts[1:]) + "\n"


def candidate_blocks(ranking: Ranking, candidate: Candidate) -> Iterator[Block]:
    """One candidate's calculation, under the criterion in use."""
    schema, split = ranking.dataset.schema, candidate.split
    criterion = schema.algorithm.criterion
    yield Heading(split.title(schema.fields[split.column]))
    yield from arithmetic.missing_note(schema, candidate)
    if candidate.test:
        yield from chaid_working(ranking, candidate, level=4)
        return
    yield from arithmetic.branch_workings(schema, ranking.stats, candidate, criterion)
    yield Heading("Together", 4)
    yield from arithmetic.gain_working(schema, candidate, criterion)
    if criterion.ranked_by is RATIO:
        yield from arithmetic.ratio_working(schema, candidate)


def node_blocks(ranking: Ranking, others: Sequence[Candidate] = ()) -> Iterator[Block]:
    """A node's impurity, every column's best split (or the `others` given), and the choice."""
    schema, own = ranking.dataset.schema, ranking.batch.sample(MOST_ROW_NUMBERS + 1)
    own = ranking.dataset.source_rows(own)
    which = f": {', '.join(str(row + 1) for row in own)}" if len(own) <= MOST_ROW_NUMBERS else ""
    weighted = " They count by their weights." if schema.grows_by_weight else ""
    yield Prose(f"{text.plural(ranking.stats[0], 'row')}{which}.{weighted}")
    if isinstance(schema.target, Classification):
        yield arithmetic.class_shares(schema.target, ranking.stats)
    else:
        yield arithmetic.mean_working(schema.target, ranking.stats)
    if not schema.algorithm.alphas:
        yield from arithmetic.impurity_working(schema, ranking.stats, schema.algorithm.criterion)
    for candidate in others:
        yield from candidate_blocks(ranking, candidate)
    for ranked in [] if others else ranking.ranked:
        yield from candidate_blocks(ranking, ranked.candidate)
        yield from map(Prose, remarks(ranking, ranked))
    yield Heading("The choice")
    yield from _choice_grid(ranking)
    yield Prose(why_chosen(ranking))


def _choice_grid(ranking: Ranking) -> Iterator[Block]:
    if best := [ranked.candidate for ranked in ranking.ranked]:
        yield candidate_grid(ranking.dataset.schema, best, arithmetic.PLACES)


def solution(
    schema: Schema,
    dataset: Dataset,
    root: Node,
    pruning: Plan | None,
    progress: Progress = silent,
) -> str:
    """`root` is the finished tree. With `pruning`, the tree before it is the one worked through."""
    grown = pruning.tree(0) if pruning else root
    depth = _depth_to_explain(grown)
    visits = list(grown.walk(depth))
    units = "" if dataset.regression else "Entropy and gain are in bits. "
    blocks: list[Block] = [
        Heading(f"{schema.target.name} from {schema.origin.name}: {schema.title}", 1),
        Prose(f"{units}Figures are rounded only when they are written down."),
        *map(Prose, import_notes(schema)),
    ]
    if depth < grown.height:
        size = f"The tree has {text.count(grown.size)} nodes and is {grown.height} deep."
        blocks.append(Prose(f"{size} It is explained to depth {depth}."))
    for index, (path, node, _) in enumerate(visits):
        progress("Explaining", index / len(visits))
        lineage = grown.lineage(path)
        steps = [condition(schema, lineage[at], path[: at + 1]) for at in range(len(path))]
        blocks.append(Heading(f"Node {index + 1}: {', '.join(steps) or 'all rows'}", 2))
        if node.children and len(path) == depth:
            below = text.leaves(node.leaves)
            blocks.append(Prose(f"{rows(schema, node.rows)}. It grows on to {below}."))
        else:
            blocks += _visit(schema, dataset, grown, path)
    if pruning:
        blocks += _pruning_blocks(pruning)
    listing = "".join(f"    {line}\n" for line in tree_lines(schema, root, _depth_to_explain(root)))
    return markdown([*blocks, Heading("The tree", 2)]) + "\n" + listing


def _depth_to_explain(root: Node) -> int:
    level, splits, depth = [root], 0, 0
    while level and (splits := splits + sum(bool(node.children) for node in level)) <= MOST_SPLITS:
        level, depth = [child for node in level for child in node.children], depth + 1
    return depth


def _visit(schema: Schema, dataset: Dataset, root: Node, path: Path) -> Iterator[Block]:
    node = root.at(path)
    if node.split is None:
        why = f" because {dataset.algorithm.why(node.stop)}" if node.stop else " that was not grown"
        size, said = rows(schema, node.rows), prediction(schema, node)
        yield Prose(f"{size}. It is a leaf{why}. It predicts {said}.")
        if node.stop is Stop.NOT_SIGNIFICANT:
            yield from _choice_grid(rank_splits(dataset.batch([root.route(path)]), len(path)))
        return
    ranking = rank_splits(dataset.batch([root.route(path)]), len(path))
    yield from node_blocks(ranking)
    own, best = ranking.measure(node.split), ranking.choice
    alike = (
        best
        and best.column == own.split.column
        and np.array_equal(best.candidate.branches, own.branches)
    )
    if node.by_hand or not alike:
        who = "by hand" if node.by_hand else "under other settings"
        yield Prose(f"The split below was chosen {who} instead.")
        yield from candidate_blocks(ranking, own)


def _pruning_blocks(plan: Plan) -> Iterator[Block]:
    yield Heading(f"Pruning: {plan.method}", 2)
    yield Prose(plan.verdict)
    for step in range(1, min(plan.steps, MOST_PRUNING_STEPS) + 1):
        yield Heading(f"Step {step}: {plan.title(step)}")
        yield from plan.working(step)
    if plan.steps > MOST_PRUNING_STEPS:
        yield Prose(f"The other {text.count(plan.steps - MOST_PRUNING_STEPS)} steps go alike.")
