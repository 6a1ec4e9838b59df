"""A tree's whole construction, to hand out: the worked solution, or an exercise sheet.

Both go through the tree node by node, and search each node again to list its candidates. A handout
is a list of blocks, which is written as Markdown here, and as a page to print in `markup`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dtcore import progress, text
from dtcore.errors import DtreeError
from dtcore.explain import (
    MOST_BRANCHES_LISTED,
    NAMES_ON_PAGE,
    Block,
    CandidateTable,
    Formula,
    Grid,
    Heading,
    Prose,
    Vocabulary,
    as_markdown,
    candidate_blocks,
    class_weights_note,
    growing_rules,
    import_notes,
    node_contents,
    node_formulas,
    node_overview,
    prediction_label,
    pruning_step_title,
    pruning_step_working,
    pruning_verdict,
    route_name,
    split_blocks,
    split_title,
    why_chosen,
)
from dtcore.export.diagram import DiagramOptions, diagram
from dtcore.fit import (
    Candidate,
    CostComplexityPlan,
    Dataset,
    MemoryDataset,
    NodeBatch,
    PruningPlan,
    Ranking,
    rank_splits,
)
from dtcore.lazy import lazy
from dtcore.options import DECIDING, GROWING, OPTIONS, in_words
from dtcore.table import IS_FREQUENCY, IS_WEIGHT, why_identifier
from dtcore.tree import (
    ENTROPY,
    ROWS,
    Node,
    Path,
    Schema,
    Stop,
    leaf_number,
    rule_in_words,
    rules_of_leaves,
)

_MOST_SPLITS = 15
"""A tree with more splits than this is explained only to some depth."""
_MOST_PRUNING_STEPS = 60
_MOST_RULES = 40
_DIAGRAM_WIDTH = 100

# The data is printed if it has no more than so many rows and columns.
_MOST_ROWS = 60
_MOST_COLUMNS = 12

_NOT_LISTED_AS_SETTINGS = (
    "algorithm", "criterion", "positive", "missing", "max_depth", "max_leaves", "min_samples_leaf",
    "min_samples_split", "min_weight_fraction_leaf", "min_gain", "alpha_split", "alpha_merge",
)  # fmt: skip
"""Options that the line `Settings:` omits.

The title or the rules of growing state most of them already, and `positive` changes no answer.
"""

_BLANK_COUNT = "…"
_BLANK = _BLANK_COUNT * 8


class Markdown(str):
    """Text that a notebook shows formatted."""

    def _repr_markdown_(self) -> str:
        return str(self)


@dataclass(frozen=True, eq=False)
class Handout(ABC):
    """What the solution and the exercise have in common."""

    schema: Schema
    dataset: Dataset
    root: Node
    """The finished tree."""
    pruning: PruningPlan | None = None
    """The pruning that gave `root`, if any. The handout then works through the unpruned tree."""
    table: Grid | None = None
    """The data, if it is printed."""

    is_exercise: ClassVar[bool]

    @property
    def title(self) -> str:
        return f"{self.schema.target.name} from {self.schema.origin.name}: {self.schema.title}"

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """All that stands between the title and the drawn tree."""

    def markdown(self) -> Markdown:
        return Markdown(as_markdown([Heading(self.title, 1), *self.blocks()]))

    @property
    def drawn_depth(self) -> int | None:
        """The depth to which the finished tree is drawn, or None for all of it."""
        depth = _depth_to_explain(self.root)
        return depth if depth < self.root.height else None

    @lazy
    def _unpruned(self) -> Node:
        return self.pruning.tree(0) if self.pruning else self.root

    @lazy
    def _explained_depth(self) -> int:
        return _depth_to_explain(self._unpruned)

    def _ground_rules(self, rounding: str) -> Iterator[Prose]:
        """All that a student must know to get the same figures and the same tree."""
        uses_entropy = self.dataset.algorithm.criterion.drop == ENTROPY.drop  # gain ratio does too
        if uses_entropy:
            yield Prose(f"Entropy and gain are in bits. {rounding}")
        else:
            yield Prose(rounding)
        yield Prose(" ".join(growing_rules(self.schema)))
        if self.root.holdout_stats is not None:
            rows = text.plural(self.root.holdout_stats[ROWS], "row")
            yield Prose(f"A holdout of {rows} takes no part in growing.")
        yield from class_weights_note(self.schema)
        given = self.schema.options.given()
        settings = [
            in_words(name, value) for name, value in given.items() if _is_listed_as_setting(name)
        ]
        if settings:
            yield Prose(f"Settings: {'; '.join(settings)}.")
        yield from map(Prose, import_notes(self.schema))

    def _data(self) -> list[Block]:
        return [Heading("The table", 2), self.table] if self.table else []

    def _nodes(self) -> Iterator[tuple[Path, Node]]:
        """The nodes down to the depth that is explained, in reading order."""
        visits = list(self._unpruned.walk(self._explained_depth))
        for done, (path, node, _) in enumerate(visits):
            progress.report("Explaining", done / len(visits))
            yield path, node

    def _batch(self, path: Path) -> NodeBatch:
        return self.dataset.batch([self._unpruned.route(path)])

    def _route_name(self, path: Path) -> str:
        return route_name(self.schema, self._unpruned.route(path), NAMES_ON_PAGE)


class Solution(Handout):
    """Every node with its candidates and its arithmetic, the pruning, the rules and the tree."""

    is_exercise = False

    def markdown(self) -> Markdown:
        page = DiagramOptions(_DIAGRAM_WIDTH)
        drawn = diagram(self.schema, self.root, self.drawn_depth, page, is_brief=True)
        as_code = [f"    {line}".rstrip() for line in drawn.strip("\n").split("\n")]
        return Markdown(super().markdown() + "\n" + "\n".join(as_code) + "\n")

    def blocks(self) -> Iterator[Block]:
        yield from self._ground_rules("Figures are rounded only when they are written down.")
        if self._explained_depth < self._unpruned.height:
            yield Prose(
                f"The tree has {text.count(self._unpruned.size)} nodes and is "
                f"{self._unpruned.height} deep. It is explained to depth {self._explained_depth}."
            )
        yield from self._data()
        for number, (path, node) in enumerate(self._nodes(), 1):
            yield Heading(f"Node {number}: {self._route_name(path)}", 2)
            if node.split:
                yield from self._split(path, node)
            else:
                yield from self._leaf(path, node)
        if self.pruning:
            yield from _pruning_steps(self.pruning)
        if 1 < self.root.leaves <= _MOST_RULES:
            yield from self._rules()
        yield Heading("The tree", 2)

    def _leaf(self, path: Path, node: Node) -> Iterator[Block]:
        batch = self._batch(path)
        why = "that was not grown"
        if node.stop:
            why = f"because {self.dataset.algorithm.why(node.stop)}"
        outcome = f"It predicts {prediction_label(self.schema, node)}"
        if not self.pruning:
            outcome += f", and is leaf {leaf_number(self.root, path):,} of the finished tree"
        yield Prose(f"{node_contents(batch)} It is a leaf {why}. {outcome}.")
        if node.stop in (Stop.NOT_SIGNIFICANT, Stop.LOW_GAIN):  # the candidates show why it stopped
            yield from candidate_blocks(rank_splits(batch, len(path)))

    def _split(self, path: Path, node: Node) -> Iterator[Block]:
        assert node.split is not None
        batch = self._batch(path)
        if len(path) == self._explained_depth or not batch.stats[0, ROWS]:
            yield Prose(f"{node_contents(batch)} It grows on to {text.leaves(node.leaves)}.")
            return
        ranking = rank_splits(batch, len(path))
        yield from node_overview(ranking)

        taken = ranking.measure(node.split)
        verdict = why_chosen(ranking)
        if node.by_hand or not _is_algorithms_choice(ranking, taken):
            how = "by hand" if node.by_hand else "under other settings"
            title = split_title(self.schema, taken.split, NAMES_ON_PAGE)
            verdict += f" The node's own split, {title}, was chosen {how} instead."
        yield Prose(verdict)
        if taken.test:  # the working of a CHAID test has subheadings, which need a heading
            yield Heading(split_title(self.schema, taken.split))
        yield from split_blocks(ranking, taken, MOST_BRANCHES_LISTED)

    def _rules(self) -> Iterator[Block]:
        target = self.schema.target
        yield Heading("The rules", 2)
        for number, (_, leaf, rule) in enumerate(rules_of_leaves(self.root), 1):
            conditions = rule_in_words(self.schema, rule, NAMES_ON_PAGE)
            prediction = target.describe(leaf.basis)
            yield Prose(f"Leaf {number}: IF {conditions} THEN {target.name} = {prediction}")


def _pruning_steps(plan: PruningPlan) -> Iterator[Block]:
    yield Heading(f"Pruning: {plan.method}", 2)
    yield Prose(pruning_verdict(plan))
    for step in range(1, min(plan.steps, _MOST_PRUNING_STEPS) + 1):
        yield Heading(f"Step {step}: {pruning_step_title(plan, step)}")
        yield from pruning_step_working(plan, step)
    if plan.steps > _MOST_PRUNING_STEPS:
        yield Prose(f"The other {text.count(plan.steps - _MOST_PRUNING_STEPS)} steps go alike.")


class Exercise(Handout):
    """The nodes that are split, with blanks for the answers.

    If the data is printed, the counts are blank too. So is the route to a node, since it would give
    away an earlier answer. If the data is not printed, both are given.
    """

    is_exercise = True

    @property
    def title(self) -> str:
        return f"Exercise: {super().title}"

    def blocks(self) -> Iterator[Block]:
        grown = self._unpruned
        if not grown.children:
            why = f", because {self.dataset.algorithm.why(grown.stop)}" if grown.stop else ""
            raise DtreeError(f"The tree is a single leaf{why}. An exercise needs a split.")
        yield Prose(
            f"Grow a tree that predicts {self.schema.target.name}. At each node, work out each "
            f"candidate's {Vocabulary.of(self.dataset.schema).score_name}, and split on the best. "
            "Go on with each branch, in order, until it is pure or cannot be split."
        )
        yield from self._ground_rules("Give three decimals.")
        if self._explained_depth < grown.height:
            yield Prose(f"Stop at depth {self._explained_depth}.")
        yield from self._data()
        for path, node in self._nodes():
            if node.children and len(path) < self._explained_depth:
                yield from self._questions(path, node)
        if self.pruning:
            yield from _pruning_question(self.pruning)
        yield Heading("The tree", 2)
        yield Prose("Draw it, with what each leaf predicts.")

    def _questions(self, path: Path, node: Node) -> Iterator[Block]:
        assert node.split is not None
        ranking = rank_splits(self._batch(path), len(path))
        shows_route = not path or not self.table
        name = self._route_name(path) if shows_route else _BLANK * 3
        yield Heading(f"Next node: {name}" if path else f"The root: {name}", 2)

        if not self.table:
            yield Prose(node_contents(ranking.batch))
        elif self.dataset.regression:
            yield Prose(f"Rows: {_BLANK * 2}")
        else:
            yield Prose(f"Rows: {_BLANK * 2} By class: {_BLANK * 2}")
        for answer in node_formulas(ranking):
            yield Formula(answer.name, (), _BLANK * 4)
        if ranking.ranked:
            grid = CandidateTable(ranking).blank_grid(_BLANK_COUNT if self.table else None)
            yield grid if shows_route else self._without_hints(grid)
            yield Prose(f"The best split: {_BLANK * 3}")
        if not _is_algorithms_choice(ranking, ranking.measure(node.split)):
            title = split_title(self.schema, node.split, NAMES_ON_PAGE)
            yield Prose(f"Whichever it is, go on with {title}.")

    def _without_hints(self, grid: Grid) -> Grid:
        """An empty table of candidates. It is at least as long as the root's, to give no hint."""
        header = list(grid.header)
        if not self.dataset.regression:  # the node's classes would be a hint too
            header[1] = "branches (by class)"
        lines = max(len(grid.rows), self._lines_at_root)
        return Grid(header, [[""] * len(header)] * lines, labels=2)

    @lazy
    def _lines_at_root(self) -> int:
        return CandidateTable(rank_splits(self._batch(()), depth=0)).line_count


def _pruning_question(plan: PruningPlan) -> list[Block]:
    question = "Prune the tree by this method. The leaves that are left:"
    if isinstance(plan, CostComplexityPlan):  # choosing a step needs folds that are not printed
        question = "Cut the weakest link, step by step, down to the root. The steps' alphas:"
    return [Heading(f"Pruning: {plan.method}", 2), Prose(f"{question} {_BLANK * 3}")]


def _depth_to_explain(root: Node) -> int:
    """The depth above which there are at most `_MOST_SPLITS` splits."""
    depths = np.sort(root.tree.depth[~root.tree.is_leaf])
    return int(depths[_MOST_SPLITS]) if len(depths) > _MOST_SPLITS else root.height


def _is_algorithms_choice(ranking: Ranking, taken: Candidate) -> bool:
    return ranking.choice is not None and ranking.choice.candidate.divides_rows_like(taken)


def _is_listed_as_setting(option: str) -> bool:
    """Whether an option may change an answer, and is not told elsewhere in a handout."""
    may_matter = option == "where" or OPTIONS[option].metadata["group"] in (GROWING, DECIDING)
    return may_matter and option not in _NOT_LISTED_AS_SETTINGS


# The data


def printed_table(dataset: MemoryDataset) -> Grid | None:
    """The data to print, with its row labels and the columns in use. None if it is too large."""
    table = dataset.table
    weights = [
        column for column, role in dataset.left_out.items() if role in (IS_WEIGHT, IS_FREQUENCY)
    ]
    columns = [*dataset.features, *weights, dataset.schema.target_column]
    if len(columns) > _MOST_COLUMNS:
        return None
    # With --frequency a line stands for several rows, and only some of them might be held out.
    if table.frequency is not None and dataset.has_holdout:
        return None
    training = table.without_repeats(dataset.train)
    holdout = table.without_repeats(dataset.holdout)
    if len(training) + len(holdout) > _MOST_ROWS:
        return None

    # A column that identifies the rows, such as Day, is printed first though the tree ignores it.
    for column in dataset.unusable:
        cells = table.columns[column]
        if cells.is_category and column not in columns and why_identifier(cells, training):
            columns.insert(0, column)
            break

    def cell(column: int, row: int) -> str:
        return table.columns[column].field.show(table.values[column][row]) or "?"

    lines = []
    for rows, mark in ((training, ""), (holdout, " holdout")):
        for row, label in zip(rows, table.row_labels(rows), strict=True):
            lines.append([label + mark, *(cell(column, row) for column in columns)])
    header = ["row", *(table.names[column] for column in columns)]
    return Grid(header, lines, labels=len(header))
