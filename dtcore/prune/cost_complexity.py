"""Cost-complexity pruning, with the alpha given or chosen by cross-validation."""

from dataclasses import replace

import numpy as np

from dtcore.database.dataset import Data
from dtcore.explain.blocks import Block, Prose, formula
from dtcore.explain.reasons import condition, rate
from dtcore.prune.cross_validation import cross_validate
from dtcore.prune.plan import Plan, rows_to_prune
from dtcore.prune.weakest_link import SAME, WeakestLinks
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.target import Classification
from dtcore.tree.tree import Path
from dtcore.util import text
from dtcore.util.terms import difference

MOST_LINKS_SHOWN = 12


def score_name(schema: Schema) -> str:
    """Of the score by which cross-validation chooses."""
    name = "Brier score" if isinstance(schema.target, Classification) else "squared error"
    name = "cost per row" if schema.options.cost else name
    return f"weighted {name}" if schema.weighted else name


class CostComplexity(Plan):
    """Step 1 has alpha 0, and removes only splits that gain nothing."""

    method = "cost-complexity"

    def __init__(self, dataset: Data, root: Node) -> None:
        self.schema, self.root = dataset.schema, root
        unit = float(dataset.target.unit(root.stats))
        self.links = links = WeakestLinks(dataset.schema, root.tree, unit)
        self.steps, self.scale = len(links.alphas), unit * unit
        self.score_name = score_name(self.schema)
        self.validation, given = None, dataset.options.ccp_alpha
        if given is not None:
            self.chosen = int(links.alphas.searchsorted(given / unit / unit * (1 + SAME), "right"))
            self.verdict = f"Alpha {given:g} leaves {self._size(self.chosen)}."
        elif root.rows < 2:
            self.chosen, self.verdict = 1, "One row cannot be cross-validated."
        else:
            self.validation = checked = cross_validate(rows_to_prune(dataset), links)
            takes_lowest = dataset.options.prune_rule == "lowest"
            self.chosen = (checked.best if takes_lowest else checked.within_one_se) + 1
            why = f"it has the best {self.score_name}"
            if self.chosen != checked.best + 1:
                why = (
                    f"the smallest tree within one standard error of the best {self.score_name}, "
                    f"at {self._size(checked.best + 1)}"
                )
            self.verdict = (
                f"{checked.folds}-fold cross-validation picks {self._size(self.chosen)}, at alpha "
                f"{text.figure(self.alpha(self.chosen), 6)}: {why}."
            )

    def _size(self, step: int) -> str:
        return text.leaves(self.leaves(step))

    def _unscaled(self, figure: float) -> float:
        """In the target's own units. Their square may overflow, and 0 must stay 0."""
        return float(figure) * self.links.unit * self.links.unit

    def alpha(self, step: int) -> float:
        return self._unscaled(self.links.alphas[step - 1]) if step > 1 else 0.0

    def cv_error(self, step: int) -> float | None:
        return self._unscaled(self.validation.error[step - 1]) if self.validation else None

    def cv_brier(self, step: int) -> float | None:
        if self.validation is None or not isinstance(self.schema.target, Classification):
            return None
        return float(self.validation.squared[step - 1])

    def cv_cost(self, step: int) -> float | None:
        return self.cv_score(step) if self.schema.options.cost else None

    def cv_score(self, step: int) -> float | None:
        return self._unscaled(self.validation.score[step - 1]) if self.validation else None

    def tree(self, step: int) -> Node:
        return Node.of(self.links.pruned(step - 1)) if step else self.root

    def leaves(self, step: int) -> int:
        return int(self.links.leaves[step - 1]) if step else self.root.leaves

    def title(self, step: int) -> str:
        return f"alpha {text.figure(self.alpha(step), 6)}"

    def _cut(self, step: int) -> list[int]:
        """The nodes that become leaves at a step."""
        first, stop = self.links.steps
        now = (first == step - 1) & (stop > first) & ~self.links.tree.is_leaf
        return list(np.flatnonzero(now).tolist())

    def path(self, step: int) -> Path:
        return self.links.tree.path(min(self._cut(step), default=0))

    def working(self, step: int) -> list[Block]:
        links, tree, cut = self.links, self.links.tree, self._cut(step)
        first, stop = links.steps
        was_leaf = (first <= step - 2) & (step - 2 < stop) if step > 1 else tree.is_leaf
        blocks: list[Block] = []
        for index in cut[:MOST_LINKS_SHOWN]:
            below = slice(index, index + tree.size[index])
            leaves = links.impurity[below][was_leaf[below]]
            own, theirs = (
                text.figure(self._unscaled(r), 6) for r in (links.impurity[index], leaves.sum())
            )
            name = condition(self.schema, Node.of(tree, tree.parent[index]), tree.path(index), 3)
            sums = f"({own} − {theirs})/({len(leaves)} − 1)", text.figure(self.alpha(step), 6)
            blocks += [Prose(f"Cut {name}:"), replace(formula("alpha", *sums), is_key=True)]
        if len(cut) > MOST_LINKS_SHOWN:
            blocks.append(Prose(f"{len(cut) - MOST_LINKS_SHOWN:,} more links tie with these."))
        impurity = self.schema.algorithm.criterion.impurity_name
        blocks.append(
            Prose(
                f"Alpha is the weighted {impurity} of the node, less that "
                "of its leaves, for each leaf that it adds. The lowest goes first."
                if cut
                else "Every split gains something, so nothing goes at alpha 0."
            )
        )
        return blocks + self._validation_working(step)

    def _validation_working(self, step: int) -> list[Block]:
        if (checked := self.validation) is None:
            return []
        own, best = checked.score[step - 1], checked.score[checked.best]
        score, lowest, excess, spread = (
            text.figure(self._unscaled(value), 4)
            for value in (own, best, own - best, checked.standard_error[step - 1])
        )
        name = self.score_name
        blocks: list[Block] = [formula(f"cross-validated {name}", score, label=f"CV {name}")]
        if step - 1 != checked.best:
            blocks += [
                formula(
                    "above the best", difference(score, lowest), excess, label="Above the best"
                ),
                formula("standard error of that difference", spread, label="Its std. error"),
            ]
        if step - 1 == checked.within_one_se:
            blocks.append(Prose("This is the smallest tree within one standard error of the best."))
        if self.cv_brier(step) is not None:
            wrong = rate(self.schema, checked.error[step - 1])
            blocks.append(formula("wrong classes", wrong, label="Wrong classes"))
        return blocks
