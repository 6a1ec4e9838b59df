"""The steps that a user takes. Each works on a snapshot and gives a `Change`."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.explain.labels import node_name
from dtcore.explain.pruning import pruning_verdict
from dtcore.explain.reasons import why_chosen
from dtcore.fit import edit, pruning
from dtcore.fit.choosing import early_stops
from dtcore.fit.growing import winning_worth
from dtcore.fit.plan import PruningPlan
from dtcore.fit.ranking import Ranking, rank_splits
from dtcore.session.history import Change
from dtcore.state import ModelState
from dtcore.tree.leaves import leaf_number
from dtcore.tree.node import Node
from dtcore.tree.split import Split
from dtcore.tree.target import ROWS
from dtcore.tree.tree import STOP_CODES, STOPS, Path, Stop

MOST_EMPTY_COMPARED = 500


def own_figures_note(model: ModelState) -> str:
    """What to add to the message of a change, if it is the first to an imported tree."""
    said = " Every figure now comes from the rows at hand, and not from scikit-learn."
    return said if model.schema.imported else ""


def emptied_note(before: ModelState, after: ModelState) -> str:
    """What to add to the message of a change, if it leaves more branches with no rows."""

    def empty(model: ModelState) -> Counter[str]:
        tree = model.root.tree
        has_rows = tree.stats[:, ROWS] > 0
        first = np.flatnonzero(~has_rows & has_rows[tree.parent])[:MOST_EMPTY_COMPARED].tolist()
        return Counter(node_name(model.schema, model.root, tree.path(node)) for node in first)

    if not (names := [*(empty(after) - empty(before)).elements()]):
        return ""
    which = "the branch" if len(names) == 1 else "the branches"
    return f" No training row is left in {which} {text.listed(names, 2)}."


def ranking_at(model: ModelState, path: Path) -> Ranking:
    return rank_splits(model.data.batch([model.root.route(path)]), len(path))


def split_node(model: ModelState, path: Path, split: Split, ranking: Ranking) -> Change:
    """The node's ranking tells whether the algorithm would have done the same."""
    note, model = own_figures_note(model), model.with_own_figures()
    dataset, old = model.data, model.root.at(path)
    by_hand = not ranking.is_choice(split) or _over_limit(model, old, split)
    root = edit.with_split(model.data, model.root, path, split, by_hand)
    node = root.at(path)
    stops = early_stops(
        dataset.schema, np.array([child.stats for child in node.children]), len(path) + 1
    )
    children = [
        child if child.children else child.as_leaf(STOPS[stop] or child.stop)
        for child, stop in zip(node.children, stops, strict=True)
    ]
    root = root.replaced(path, node.with_children(children))
    title = split.title(model.schema.fields[split.column], 3)
    message = f"Split {node_name(model.schema, root, path)} on {title}"
    message += ", by hand." if by_hand else "."
    if old.height > 1:
        message += " The splits below it were kept."
    if by_hand or old.children:
        message += emptied_note(model, model.with_root(root))
    message += note
    select = next(open_leaves(root, path), path) if old.height <= 1 else path
    name = f"the split on {title}"
    return Change(model.with_root(root), name, message, path, select, is_choice=by_hand)


def _over_limit(model: ModelState, old: Node, split: Split) -> bool:
    limit = model.schema.algorithm.limits.max_leaves
    return limit is not None and not old.children and model.leaves + split.branches - 1 > limit


def open_leaves(root: Node, start: Path) -> Iterator[Path]:
    """The leaves not yet tried, in reading order from a node on, and round again."""
    tree = root.tree
    untried = np.flatnonzero(tree.is_leaf & (tree.stop == STOP_CODES[None]))
    return map(tree.path, np.roll(untried, -untried.searchsorted(tree.index(start))).tolist())


def next_step(model: ModelState, path: Path) -> Change:
    """The next open leaf is split or stopped. Under a limit on leaves it is the most rewarding."""
    dataset, root = model.data, model.root
    waiting = open_leaves(root, path if dataset.algorithm.limits.max_leaves is None else ())
    if dataset.algorithm.limits.max_leaves is not None:

        def worth_of(leaf: Path) -> float:
            own = ranking_at(model, leaf)
            if own.stop or own.search is None:
                return -1.0
            return float(winning_worth(dataset.target, own.search, root.stats)[0])

        waiting = iter(sorted(waiting, key=worth_of, reverse=True))
    if (at := next(waiting, None)) is None:
        more = "" if dataset.algorithm.prune == "none" else " Press p to step through the pruning."
        raise DtreeError(f"The tree is complete: every leaf has a reason to stop.{more}")
    ranking, name = ranking_at(model, at), node_name(model.schema, root, at)
    if ranking.choice and _over_limit(model, root.at(at), ranking.choice.candidate.split):
        ranking = replace(ranking, stop=Stop.LEAVES)
    message = f"At {name}: {why_chosen(ranking)}"
    if ranking.choice is None:
        stopped = model.with_root(root.replaced(at, root.at(at).as_leaf(ranking.stop)))
        return Change(stopped, f"the stop at {name}", message, at, is_choice=False)
    change = split_node(model, at, ranking.choice.candidate.split, ranking)
    return change._replace(message=message + own_figures_note(model), select=at)


def grow(model: ModelState, path: Path) -> Change:
    """From the root, this also prunes if the algorithm does, and ends where `dtree grow` does."""
    dataset = model.data
    pruning.check_pruning(dataset)
    note, model = own_figures_note(model), model.with_own_figures()
    grown = model.with_root(edit.grow_below(model.data, model.root, path))
    if not path:  # No split is left of a tree that was grown under other rules.
        grown = replace(grown, schema=replace(grown.schema, charged=dataset.schema.charged))
    node, name = grown.root.at(path), node_name(model.schema, model.root, path)
    message = f"Grew {text.leaves(node.leaves)} below {name}"
    message += ", keeping the hand-made splits." if node.has_hand_made else "."
    if not node.children:
        message = f"It stays a leaf because {dataset.algorithm.why(node.stop or Stop.EMPTY)}."
    elif not path and (plan := pruning.plan_pruning(dataset, grown.root)):
        grown, message = grown.pruned(plan, plan.chosen), f"{message} {pruning_verdict(plan)}"
    if path and next(open_leaves(grown.root, path), None) is not None:
        message += " Press n for the next open leaf."
    return Change(grown, f"growing below {name}", message + note, path, is_choice=False)


def cut(model: ModelState, path: Path) -> Change:
    node, name = model.root.at(path), node_name(model.schema, model.root, path)
    if not node.children:
        raise DtreeError("This node is a leaf already. Select one with branches to cut.")
    message = f"Cut {text.leaves(node.leaves)} below {name}."
    root = model.root.replaced(path, node.as_leaf())
    after = model.with_root(root)
    if medians := model.saved_medians:  # the new leaf's is not known
        first = leaf_number(model.root, path) - 1
        kept = {k: np.r_[x[:first], np.nan, x[first + node.leaves :]] for k, x in medians.items()}
        after = replace(after, saved_medians=kept)
    return Change(after, f"the cut at {name}", message, path)


def pruning_work(model: ModelState, method: str) -> Callable[[], PruningPlan | None]:
    """The work of planning a pruning. A method that does not fit the model is refused at once."""
    options = model.data.options
    alpha = options.ccp_alpha if method == "cost-complexity" else None
    dataset = model.data.with_settings(replace(options, prune=method, ccp_alpha=alpha))
    if method in pruning.NEED_A_HOLDOUT and not dataset.has_holdout:
        raise DtreeError(f"{method} needs a holdout. Close this, and press o to set one.")
    pruning.check_pruning(dataset)
    return lambda: pruning.plan_pruning(dataset, model.with_own_figures().root)
