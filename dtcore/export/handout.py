"""A tree's whole construction, to hand out: the worked solution, or an exercise sheet."""

from collections.abc import Iterator
from dataclasses import dataclass

from dtcore import progress, text
from dtcore.errors import DtreeError
from dtcore.explain import reasons
from dtcore.explain.blocks import Block, Formula, Grid, Heading, Prose, markdown
from dtcore.explain.labels import prediction_label, route_name
from dtcore.explain.listing import MOST_BRANCHES, CandidateTable
from dtcore.explain.pruning import pruning_verdict, step_title, step_working
from dtcore.explain.reasons import divide_alike, import_notes, why_chosen
from dtcore.explain.working import (
    MOST_NAMES,
    candidate_blocks,
    class_weights,
    contents,
    impurity_blocks,
    split_blocks,
)
from dtcore.export.diagram import Page, diagram
from dtcore.fit.candidates import Candidate, Ranking, rank_splits
from dtcore.fit.cost_complexity import CostComplexity
from dtcore.fit.dataset import Dataset
from dtcore.fit.memory import MemoryDataset
from dtcore.fit.plan import Plan
from dtcore.lazy import lazy
from dtcore.options import DECIDING, GROWING, OPTIONS, in_words
from dtcore.table.identifiers import identifier
from dtcore.table.roles import IS_FREQUENCY, IS_WEIGHT
from dtcore.tree.node import Node, leaf_number
from dtcore.tree.region import regions, rule
from dtcore.tree.schema import Schema
from dtcore.tree.target import ROWS
from dtcore.tree.tree import Path, Stop


class Markdown(str):
    """Text that a notebook shows formatted."""

    def _repr_markdown_(self) -> str:
        return str(self)


# A large tree is explained to the greatest depth at which it has no more splits than this.
MOST_SPLITS = 15
MOST_PRUNING_STEPS, MOST_RULES = 60, 40
MOST_ROWS, MOST_COLUMNS, WIDTH = 60, 12, 100
STATED = (
    "algorithm", "criterion", "positive", "missing", "max_depth", "max_leaves", "min_samples_leaf",
    "min_samples_split", "min_weight_fraction_leaf", "min_gain", "alpha_split", "alpha_merge",
)  # fmt: skip
"""The options that the title or the rules give, or that change no answer."""
DOTS = "…"
BLANK = DOTS * 8


def printed_table(dataset: MemoryDataset) -> Grid | None:
    """The rows with any labels that they have, and the columns in use, if they fit on a page."""
    table, weights = dataset.table, (IS_WEIGHT, IS_FREQUENCY)
    others = [column for column, role in dataset.left_out.items() if role in weights]
    columns = [*dataset.features, *others, dataset.schema.target_column]
    if len(columns) > MOST_COLUMNS:
        return None
    parts = [table.without_repeats(rows) for rows in (dataset.train, dataset.holdout)]
    if sum(map(len, parts)) > MOST_ROWS or (table.frequency is not None and dataset.has_holdout):
        return None
    labels = (at for at in dataset.unusable if table.columns[at].is_category)
    if named := [
        at for at in labels if at not in columns and identifier(table.columns[at], parts[0])
    ]:
        columns.insert(0, named[0])
    lines = [
        [
            label + mark,
            *(table.columns[at].field.show(table.values[at][row]) or "?" for at in columns),
        ]
        for rows, mark in zip(parts, ("", " holdout"), strict=True)
        for row, label in zip(rows, table.row_labels(rows), strict=True)
    ]
    return Grid(["row", *(table.names[at] for at in columns)], lines, labels=len(columns) + 1)


@dataclass(frozen=True, eq=False)
class Handout:
    """`root` is the finished tree. With `pruning`, the tree before it is the one worked through."""

    schema: Schema
    dataset: Dataset
    root: Node
    pruning: Plan | None = None
    table: Grid | None = None
    is_exercise: bool = False

    @property
    def title(self) -> str:
        schema = self.schema
        subject = f"{schema.target.name} from {schema.origin.name}: {schema.title}"
        return f"Exercise: {subject}" if self.is_exercise else subject

    @property
    def drawn_depth(self) -> int | None:
        depth = _depth_to_explain(self.root)
        return depth if depth < self.root.height else None

    def markdown(self) -> Markdown:
        written = markdown([Heading(self.title, 1), *self.blocks()])
        if self.is_exercise:
            return Markdown(written)
        drawn = diagram(self.schema, self.root, self.drawn_depth, Page(WIDTH), is_brief=True)
        lines = (f"    {line}".rstrip() for line in drawn.strip("\n").split("\n"))
        return Markdown(written + "\n" + "\n".join(lines) + "\n")

    def blocks(self) -> Iterator[Block]:
        """All that stands between the title and the drawn tree."""
        grown = self.pruning.tree(0) if self.pruning else self.root
        depth = _depth_to_explain(grown)
        if self.is_exercise and not grown.children:
            why = f", because {self.dataset.algorithm.why(grown.stop)}" if grown.stop else ""
            raise DtreeError(f"The tree is a single leaf{why}. An exercise needs a split.")
        yield from map(Prose, self._introduction(grown, depth))
        if self.table:
            yield from (Heading("The table", 2), self.table)
        visits = list(grown.walk(depth))
        for index, (path, node, _) in enumerate(visits):
            progress.report("Explaining", index / len(visits))
            is_worked = bool(node.children) and len(path) < depth
            if not self.is_exercise:
                yield Heading(f"Node {index + 1}: {self._name(grown, path)}", 2)
                yield from self._solved(grown, path, is_worked)
            elif is_worked or not path:
                yield from self._asked(grown, path)
        if self.pruning:
            yield from self._pruning(self.pruning)
        if not self.is_exercise and 1 < self.root.leaves <= MOST_RULES:
            yield Heading("The rules", 2)
            yield from map(Prose, self._rules())
        yield Heading("The tree", 2)
        if self.is_exercise:
            yield Prose("Draw it, with what each leaf predicts.")

    def _introduction(self, grown: Node, depth: int) -> Iterator[str]:
        algorithm, given = self.dataset.algorithm, self.schema.options.given()
        criterion = algorithm.criterion
        if self.is_exercise:
            figure = reasons.ranking_name(algorithm)
            yield (
                f"Grow a tree that predicts {self.schema.target.name}. At each node, work out each "
                f"candidate's {figure}, and split on the best. Go on with each branch, in order, "
                "until it is pure or cannot be split."
            )
        units = "Entropy and gain are in bits. " * (criterion.impurity_name == "entropy")
        rounding = (
            "Give three decimals."
            if self.is_exercise
            else "Figures are rounded only when they are written down."
        )
        yield units + rounding
        yield " ".join(reasons.growing(self.schema))
        if (held_out := self.root.holdout_stats) is not None:
            yield f"A holdout of {text.plural(held_out[ROWS], 'row')} takes no part in growing."
        yield from (note.text for note in class_weights(self.schema))
        settings = [
            in_words(name, value)
            for name, value in given.items()
            if OPTIONS[name].metadata["group"] in (GROWING, DECIDING) or name == "where"
            if name not in STATED
        ]
        if settings:
            yield f"Settings: {'; '.join(settings)}."
        yield from import_notes(self.schema)
        if depth < grown.height and self.is_exercise:
            yield f"Stop at depth {depth}."
        elif depth < grown.height:
            size = f"The tree has {text.count(grown.size)} nodes and is {grown.height} deep."
            yield f"{size} It is explained to depth {depth}."

    def _name(self, root: Node, path: Path) -> str:
        return route_name(self.schema, root.route(path), MOST_NAMES)

    # The solution

    def _solved(self, root: Node, path: Path, is_worked: bool) -> Iterator[Block]:
        node, batch = root.at(path), self.dataset.batch([root.route(path)])
        holds, algorithm = contents(batch), self.dataset.algorithm
        if node.split is None:
            why = f" because {algorithm.why(node.stop)}" if node.stop else " that was not grown"
            said = f"It predicts {prediction_label(self.schema, node)}"
            if not self.pruning:
                said += f", and is leaf {leaf_number(root, path):,} of the finished tree"
            yield Prose(f"{holds} It is a leaf{why}. {said}.")
            if node.stop in (Stop.NOT_SIGNIFICANT, Stop.LOW_GAIN):
                yield from candidate_blocks(rank_splits(batch, len(path)))
            return
        if not (is_worked and batch.stats[0, ROWS]):
            yield Prose(f"{holds} It grows on to {text.leaves(node.leaves)}.")
            return
        ranking = rank_splits(batch, len(path))
        yield from (Prose(holds), *impurity_blocks(ranking), *candidate_blocks(ranking))
        own, said = ranking.measure(node.split), why_chosen(ranking)
        if _is_the_choice(ranking, own) and not node.by_hand:
            yield Prose(said)
        else:
            who = "by hand" if node.by_hand else "under other settings"
            title = own.split.title(self.schema.fields[own.split.column], MOST_NAMES)
            yield Prose(f"{said} The node's own split, {title}, was chosen {who} instead.")
        if own.test:
            yield Heading(own.split.title(self.schema.fields[own.split.column]))
        yield from split_blocks(ranking, own, MOST_BRANCHES)

    def _rules(self) -> Iterator[str]:
        target = self.schema.target
        for number, (_, leaf, region) in enumerate(regions(self.root), 1):
            conditions, said = rule(self.schema, region, MOST_NAMES), target.describe(leaf.basis)
            yield f"Leaf {number}: IF {conditions} THEN {target.name} = {said}"

    def _pruning(self, plan: Plan) -> Iterator[Block]:
        yield Heading(f"Pruning: {plan.method}", 2)
        if self.is_exercise:
            asked = "Prune the tree by this method. The leaves that are left:"
            if isinstance(plan, CostComplexity):  # its choice rests on folds that are not printed
                asked = "Cut the weakest link, step by step, down to the root. The steps' alphas:"
            yield Prose(f"{asked} {BLANK * 3}")
            return
        yield Prose(pruning_verdict(plan))
        for step in range(1, min(plan.steps, MOST_PRUNING_STEPS) + 1):
            yield Heading(f"Step {step}: {step_title(plan, step)}")
            yield from step_working(plan, step)
        if plan.steps > MOST_PRUNING_STEPS:
            yield Prose(f"The other {text.count(plan.steps - MOST_PRUNING_STEPS)} steps go alike.")

    # The exercise

    def _asked(self, root: Node, path: Path) -> Iterator[Block]:
        """With the table at hand, a node's path is left blank too, since it is an earlier answer.

        Without it, the paths and the counts are given.
        """
        ranking = rank_splits(self.dataset.batch([root.route(path)]), len(path))
        is_named, table = not (path and self.table), CandidateTable(ranking)
        name = self._name(root, path) if is_named else BLANK * 3
        yield Heading(f"Next node: {name}" if path else f"The root: {name}", 2)
        counts = "" if self.dataset.regression else f" By class: {BLANK * 2}"
        yield Prose(f"Rows: {BLANK * 2}{counts}" if self.table else contents(ranking.batch))
        yield from (Formula(one.name, (), BLANK * 4) for one in impurity_blocks(ranking))
        if ranking.ranked:
            grid = table.blank_grid(DOTS if self.table else None)
            yield grid if is_named else self._empty(grid)
            yield Prose(f"The best split: {BLANK * 3}")
        if (split := root.at(path).split) and not _is_the_choice(ranking, ranking.measure(split)):
            title = split.title(self.schema.fields[split.column], MOST_NAMES)
            yield Prose(f"Whichever it is, go on with {title}.")

    def _empty(self, grid: Grid) -> Grid:
        """With as many lines as the root has candidates, so that their number gives no hint."""
        column, branches, *figures = grid.header
        header = [column, branches if self.dataset.regression else "branches (by class)", *figures]
        return Grid(header, [[""] * len(header)] * max(len(grid.rows), self._root_lines), 2)

    @lazy
    def _root_lines(self) -> int:
        return sum(map(len, CandidateTable(rank_splits(self.dataset.batch([[]]), 0)).by_column))


def _depth_to_explain(root: Node) -> int:
    level, splits, depth = [root], 0, 0
    while level and (splits := splits + sum(bool(node.children) for node in level)) <= MOST_SPLITS:
        level, depth = [child for node in level for child in node.children], depth + 1
    return depth


def _is_the_choice(ranking: Ranking, own: Candidate) -> bool:
    return ranking.choice is not None and divide_alike(ranking.choice.candidate, own)
