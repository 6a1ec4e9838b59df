"""The steps that a user takes. Each works on a snapshot and gives a `Change`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from dtcore.algorithm.algorithm import Stop
from dtcore.errors import DtreeError, Progress, silent
from dtcore.explain.reasons import node_name, why_chosen
from dtcore.exploration.history import Change
from dtcore.induction import edit
from dtcore.induction.growing import early_stops, priority
from dtcore.induction.ranking import Ranking, rank_splits
from dtcore.model import Model
from dtcore.prune import methods
from dtcore.tree.node import Node, Path
from dtcore.tree.split import Split
from dtcore.util import text

OWN_FIGURES = " Every figure now comes from the rows at hand, and not from scikit-learn."


def ranking_at(model: Model, path: Path, progress: Progress = silent) -> Ranking:
    return rank_splits(model.data, model.data.entries(model.root, path), len(path), progress)


def split_node(
    model: Model, path: Path, split: Split, found: Ranking, progress: Progress = silent
) -> Change:
    """`found` is the node's survey, which tells whether the algorithm would have done the same."""
    imported, model = bool(model.schema.imported), model.with_own_figures(progress)
    dataset, old = model.data, model.root.at(path)
    by_hand = not found.is_choice(split) or _over_limit(model, old, split)
    root = edit.with_split(model.data, model.root, path, split, by_hand, progress)
    node = root.at(path)
    stops = early_stops(dataset, np.array([child.stats for child in node.children]), len(path) + 1)
    children = [
        child if child.children else child.as_leaf(stop or child.stop)
        for child, stop in zip(node.children, stops, strict=True)
    ]
    root = root.replaced(path, node.with_children(children))
    title = split.title(model.schema.fields[split.column], 3)
    message = f"Split {node_name(model.schema, root, path)} on {title}{', by hand' * by_hand}."
    message += " The splits below it were kept." * (old.height > 1) + OWN_FIGURES * imported
    select = next(open_leaves(root, path), path) if old.height <= 1 else path
    return Change(model.with_root(root), f"the split on {title}", message, path, select)


def _over_limit(model: Model, old: Node, split: Split) -> bool:
    limit = model.schema.algorithm.max_leaves
    return limit is not None and not old.children and model.leaves + split.branches - 1 > limit


def open_leaves(root: Node, start: Path) -> Iterator[Path]:
    """The leaves not yet tried, in reading order from a node on, and round again."""
    lineage = root.lineage(start)
    later = [
        (*start[:depth], branch)
        for depth in reversed(range(len(start)))
        for branch in range(start[depth] + 1, len(lineage[depth].children))
    ]
    earlier = [(*start[:depth], b) for depth in range(len(start)) for b in range(start[depth])]
    for top in chain([start], later, earlier):
        for below, node, _ in root.at(top).walk():
            if not node.children and node.stop is None:
                yield (*top, *below)


def next_step(model: Model, path: Path, progress: Progress = silent) -> Change:
    """The next open leaf is split or stopped. Under a limit on leaves it is the most rewarding."""
    dataset, root = model.data, model.root
    waiting = open_leaves(root, path if dataset.algorithm.max_leaves is None else ())
    if dataset.algorithm.max_leaves is not None:

        def worth(leaf: Path) -> float:
            own = ranking_at(model, leaf, progress)
            if own.stop or own.found is None:
                return -1.0
            return float(priority(dataset, own.stats[None], own.found, root.stats)[0])

        waiting = iter(sorted(waiting, key=worth, reverse=True))
    if (at := next(waiting, None)) is None:
        more = "" if dataset.algorithm.prune == "none" else " p steps through the pruning."
        raise DtreeError(f"The tree is complete: every leaf has a reason to stop.{more}")
    found, name = ranking_at(model, at, progress), node_name(model.schema, root, at)
    if found.choice and _over_limit(model, root.at(at), found.choice.candidate.split):
        found = replace(found, stop=Stop.LEAVES)
    message = f"At {name}: {why_chosen(found)}"
    if found.choice is None:
        stopped = model.with_root(root.replaced(at, root.at(at).as_leaf(found.stop)))
        return Change(stopped, f"the stop at {name}", message, at)
    change = split_node(model, at, found.choice.candidate.split, found, progress)
    return change._replace(message=message + OWN_FIGURES * bool(model.schema.imported), select=at)


def grow(model: Model, path: Path, progress: Progress = silent) -> Change:
    """From the root, this also prunes if the rules say so, and ends where `dtree grow` does."""
    dataset = model.data
    methods.check(dataset)
    imported, model = bool(model.schema.imported), model.with_own_figures(progress)
    grown = model.with_root(edit.grow_below(model.data, model.root, path, progress))
    if not path:
        # Of what the holdout has seen, only hand-made splits are left in it.
        seen = ("editing",) * ("editing" in model.schema.holdout_seen and grown.root.has_hand_made)
        grown = replace(grown, schema=replace(dataset.schema, holdout_seen=seen))
    node, name = grown.root.at(path), node_name(model.schema, model.root, path)
    message = f"Grew {text.leaves(node.leaves)} below {name}"
    message += ", keeping the hand-made splits." if node.has_hand_made else "."
    if not node.children:
        message = f"It stays a leaf because {dataset.algorithm.why(node.stop or Stop.EMPTY)}."
    elif not path and (plan := methods.plan(dataset, grown.root, progress)):
        grown, message = grown.pruned(plan, plan.chosen), f"{message} {plan.verdict}"
    if path and any(open_leaves(grown.root, path)):
        message += " n goes on at the next open leaf."
    return Change(grown, f"growing below {name}", message + OWN_FIGURES * imported, path)


def cut(model: Model, path: Path) -> Change:
    node, name = model.root.at(path), node_name(model.schema, model.root, path)
    if not node.children:
        raise DtreeError("This node is a leaf already. Select one with branches to cut.")
    message = f"Cut {text.leaves(node.leaves)} below {name}."
    root = model.root.replaced(path, node.as_leaf())
    return Change(model.with_root(root), f"the cut at {name}", message, path)
