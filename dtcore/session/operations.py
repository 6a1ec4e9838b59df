"""The steps that a user takes in the explorer.

Each step takes a model, leaves it as it is, and returns a `Change` for the history to commit. So a
step can be worked out in the background, and be thrown away. The steps that change the tree's shape
come first, then those that change how its leaves decide, and then the change of settings.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dtcore import text
from dtcore.analysis import ClassScore, Score
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.explain import node_name, pruning_verdict, why_chosen
from dtcore.fit import (
    NEED_A_HOLDOUT,
    Dataset,
    MemoryDataset,
    PruningPlan,
    Ranking,
    TableDataset,
    check_pruning,
    early_stops,
    grow_below,
    plan_pruning,
    rank_splits,
    winning_worth,
    with_split,
)
from dtcore.loading import prepare
from dtcore.options import SETTINGS, Options, in_words
from dtcore.session.history import Change, emptied_note, imported_figures_note
from dtcore.session.row_numbers import becomes_category
from dtcore.session.trials import multiples_around
from dtcore.state import ModelState
from dtcore.table import ROLES, Table
from dtcore.tree import ROWS, STOP_CODES, STOPS, Node, Path, Split, Stop, leaf_number

MANY_LEAVES = 10
"""From this size on, a tree that is neither pruned nor tested gets a word of warning."""

# The tree's shape


def ranking_at(model: ModelState, path: Path) -> Ranking:
    """Search a node for each column's best split."""
    batch = model.data.batch([model.root.route(path)])
    return rank_splits(batch, depth=len(path))


def split_node(model: ModelState, path: Path, split: Split, ranking: Ranking) -> Change:
    """Give a node a split. It counts as hand-made unless the algorithm would make it too."""
    before = model.with_figures_from_data()
    old_node = before.root.at(path)
    by_hand = not ranking.is_choice(split) or _exceeds_leaf_limit(before, old_node, split)
    root = with_split(before.data, before.root, path, split, by_hand)
    root = _with_new_leaves_stopped(before.data, root, path)
    after = before.with_root(root)

    title = split.title(after.schema.fields[split.column], 3)
    message = f"Split on {title}"
    message += ", by hand." if by_hand else "."
    keeps_splits_below = old_node.height > 1
    if keeps_splits_below:
        message += " The splits below it were kept."
    elif not has_open_leaves(root):
        message += " No leaf is left to split: the tree is finished."
    if by_hand or old_node.children:
        message += emptied_note(before, after)
    return Change(
        after,
        name=f"the split on {title}",
        message=message + imported_figures_note(model),
        changed=path,
        select=path if keeps_splits_below else next(open_leaves(root, path), path),
        is_choice=by_hand,
    )


def _exceeds_leaf_limit(model: ModelState, node: Node, split: Split) -> bool:
    """Whether the node is a leaf, and splitting it would make more leaves than are allowed."""
    limit = model.schema.algorithm.limits.max_leaves
    if limit is None or node.children:
        return False
    return model.leaves - 1 + split.branches > limit


def _with_new_leaves_stopped(dataset: Dataset, root: Node, path: Path) -> Node:
    """Mark the leaves just below a node with any reason to stop that needs no search to find."""
    node = root.at(path)
    stats = np.array([child.stats for child in node.children])
    stops = early_stops(dataset.schema, stats, len(path) + 1)
    children = [
        child if child.children else child.as_leaf(STOPS[stop] or child.stop)
        for child, stop in zip(node.children, stops, strict=True)
    ]
    return root.replaced(path, node.with_children(children))


def open_leaves(root: Node, start: Path) -> Iterator[Path]:
    """The paths of the *open* leaves, which are those with no reason to stop yet.

    They come in preorder, beginning at `start` and wrapping round to the top.
    """
    tree = root.tree
    untried = np.flatnonzero(tree.is_leaf & (tree.stop == STOP_CODES[None]))
    before_start = untried.searchsorted(tree.index(start))
    return map(tree.path, np.roll(untried, -before_start).tolist())


def has_open_leaves(root: Node) -> bool:
    return next(open_leaves(root, ()), None) is not None


def grow_one_step(model: ModelState, selected: Path) -> Change:
    """Let the algorithm split the next open leaf, or say why it stops there."""
    path = _next_to_grow(model, selected)
    if path is None:
        message = "The tree is complete: every leaf has a reason to stop."
        if model.data.algorithm.prune != "none":
            message += " Press p to step through the pruning."
        raise DtreeError(message)

    leaf = model.root.at(path)
    ranking = ranking_at(model, path)
    if ranking.choice and _exceeds_leaf_limit(model, leaf, ranking.choice.candidate.split):
        ranking = replace(ranking, stop=Stop.LEAVES)
    name = node_name(model.schema, model.root, path)
    message = f"At {name}: {why_chosen(ranking)}"
    if ranking.choice is None:
        after = model.with_root(model.root.replaced(path, leaf.as_leaf(ranking.stop)))
        return Change(after, f"the stop at {name}", message, changed=path, is_choice=False)
    change = split_node(model, path, ranking.choice.candidate.split, ranking)
    return change._replace(message=message + imported_figures_note(model), select=path)


def _next_to_grow(model: ModelState, selected: Path) -> Path | None:
    """The next open leaf or, under a limit on leaves, the one whose split is worth most."""
    if model.data.algorithm.limits.max_leaves is None:
        return next(open_leaves(model.root, selected), None)

    def worth_of(leaf: Path) -> float:
        ranking = ranking_at(model, leaf)
        if ranking.stop or ranking.search is None:
            return -1.0
        return float(winning_worth(model.data.target, ranking.search, model.root.stats)[0])

    return max(open_leaves(model.root, ()), key=worth_of, default=None)


def grow_subtree(model: ModelState, path: Path) -> Change:
    """Let the algorithm decide everything below a node, except what was made by hand.

    From the root, this also prunes if the algorithm does, and so ends where `dtree grow` does.
    """
    dataset = model.data
    check_pruning(dataset)
    before = model.with_figures_from_data()
    after = before.with_root(grow_below(before.data, before.root, path))
    is_whole_tree = not path
    if is_whole_tree:  # no split remains that was chosen under the old list of charged columns
        after = after.with_schema(charged=dataset.schema.charged)

    node = after.root.at(path)
    name = node_name(before.schema, before.root, path)
    if node.children:
        message = f"Grew {text.leaves(node.leaves)} below {name}"
        message += ", keeping the hand-made splits." if node.has_hand_made else "."
    else:
        message = f"It stays a leaf because {dataset.algorithm.why(node.stop or Stop.EMPTY)}."

    if is_whole_tree and node.children:
        plan = plan_pruning(dataset, after.root)
        if plan:
            after = after.pruned(plan, plan.chosen)
            message += f" {pruning_verdict(plan)}"
        elif node.leaves >= MANY_LEAVES and node.holdout_stats is None:
            message += " It may overfit: p prunes, o holds rows out."
    if not is_whole_tree and has_open_leaves(after.root):
        message += " That is only a part of the tree: press g again to grow the rest."
    message += imported_figures_note(model)
    return Change(after, f"growing below {name}", message, changed=path, is_choice=False)


def cut_subtree(model: ModelState, path: Path) -> Change:
    """Make a node a leaf. This needs no data."""
    node = model.root.at(path)
    if not node.children:
        raise DtreeError("This node is a leaf already. Select one with branches to cut.")
    after = model.with_root(model.root.replaced(path, node.as_leaf()))
    if model.saved_medians:  # the new leaf's median is unknown, and the other leaves keep theirs
        start = leaf_number(model.root, path) - 1
        stop = start + node.leaves
        medians = {
            part: np.concatenate((by_leaf[:start], [np.nan], by_leaf[stop:]))
            for part, by_leaf in model.saved_medians.items()
        }
        after = replace(after, saved_medians=medians)
    name = node_name(model.schema, model.root, path)
    message = f"Cut {text.leaves(node.leaves)} below {name}."
    return Change(after, f"the cut at {name}", message, changed=path)


def pruning_planner(model: ModelState, method: str) -> Callable[[], PruningPlan | None]:
    """Return a function that plans a pruning, which is slow. An unfit method is refused at once."""
    options = model.data.options
    alpha = options.ccp_alpha if method == "cost-complexity" else None
    dataset = model.data.with_settings(replace(options, prune=method, ccp_alpha=alpha))
    if method in NEED_A_HOLDOUT and not dataset.has_holdout:
        raise DtreeError(f"{method} needs a holdout. Close this, and press o to set one.")
    check_pruning(dataset)
    return lambda: plan_pruning(dataset, model.with_figures_from_data().root)


def apply_pruning(model: ModelState, plan: PruningPlan, step: int) -> Change:
    """Take the tree at one step of a pruning, which need not be the step that the plan chose."""
    message = f"Pruned from {model.leaves:,} leaves to {plan.leaves(step):,}."
    message += imported_figures_note(model)
    return Change(model.pruned(plan, step), "the pruning", message, is_choice=step != plan.chosen)


# How the leaves decide between classes


def change_costs(model: ModelState, changes: Mapping[str, Any]) -> Change:
    """Relabel the leaves under another `cost`, `positive` class or `cutoff`."""
    after = model.relabel(**changes)
    old, new = model.schema.options, after.schema.options
    count = relabelled_leaves(model, after)
    message = f"Relabelled {text.leaves(count)}." if count else "No leaf changes its class."
    if new.cost != old.cost and after.dataset:
        message += " The splits were kept; g grows the tree under the new costs."
    is_choice = count > 0 or new.cost != old.cost or new.cutoff != old.cutoff
    return Change(after, "the change of costs", message, keeps_shape=True, is_choice=is_choice)


def relabelled_leaves(before: ModelState, after: ModelState) -> int:
    """Count the leaves that predict another class, in two models with the same splits."""
    return int(np.count_nonzero(_leaf_classes(before) != _leaf_classes(after)))


def _leaf_classes(model: ModelState) -> Array:
    """The class that each leaf predicts."""
    target, tree = model.schema.target, model.root.tree
    return target.decide(target.value(tree.bases[tree.is_leaf]))


def move_cutoff(model: ModelState, steps: int) -> Change:
    """Raise the cut-off past `steps` of the leaves' rates or, if that is negative, lower it.

    All cut-offs in the gap between two neighbouring rates label the leaves alike, so the cut-off
    moves from gap to gap. Gap `n` has `n` different rates below it.
    """
    target, tree = model.schema.target, model.root.tree
    if len(target.labels) != 2:
        raise DtreeError("A cut-off needs a target of two classes.")
    assert target.positive is not None
    stats = tree.stats[tree.is_leaf]
    has_rows = stats[:, ROWS] > 0
    leaf_rates = target.rates(stats)[:, target.positive].round(9)
    rates = np.unique(leaf_rates[has_rows])

    def gap_of(relabelled: ModelState) -> int:
        """The gap just below the lowest rate at which a leaf predicts the positive class."""
        is_positive = has_rows & (_leaf_classes(relabelled) == target.positive)
        return int(rates.searchsorted(leaf_rates[is_positive].min(initial=np.inf)))

    has_pure_leaf = rates[-1] == 1  # no cut-off lies above it
    last_gap = len(rates) - 1 if has_pure_leaf else len(rates)
    present = gap_of(model)
    wanted = min(max(present + steps, 0), last_gap)
    name = target.names[target.positive]
    if steps < 0 and wanted >= present:
        raise DtreeError(f"Every leaf predicts {name} already.")
    if steps >= 0 and wanted <= present:
        which = "Only a pure" if has_pure_leaf else "No"
        raise DtreeError(f"{which} leaf predicts {name} already.")

    after = model.relabel(cutoff=None)  # no cut-off is set if the default gives the wanted gap
    if gap_of(after) != wanted:
        edges = [0.0, *rates.tolist(), 1.0]
        after = model.relabel(cutoff=_roundest_between(edges[wanted], edges[wanted + 1]))
    message = _cutoff_message(after, target.positive)
    return Change(after, "the move of the cut-off", message, joins_last_step=True, keeps_shape=True)


def _roundest_between(low: float, high: float) -> float:
    """The roundest number between two rates. Of two equally round, it is the more central."""
    middle = (low + high) / 2
    for pair in multiples_around(middle, largest=1):
        inside = [multiple for multiple in pair if low < multiple < high]
        if inside:
            return min(inside, key=lambda multiple: abs(multiple - middle))
    return high


def _cutoff_message(model: ModelState, positive: int) -> str:
    """Sentences on how many leaves predict the positive class, and on the resulting scores."""
    target = model.schema.target
    if target.cutoff is not None:
        rule = f"From a rate of {text.exact_percent(target.cutoff)}"
    elif target.costs:
        rule = "At the least expected cost"
    else:
        rule = "With no cut-off"
    count = int(np.count_nonzero(_leaf_classes(model) == positive))
    verb = "predicts" if count == 1 else "predict"
    message = f"{rule}, {count:,} of {text.leaves(model.leaves)} {verb} {target.names[positive]}."
    for part, score in model.quick_scores().items():
        figures = ", ".join(f"{name} {value}" for name, value in decision_figures(score).items())
        message += f" {model.schema.part_name(part).capitalize()}: {figures}."
    return message


def decision_figures(score: Score) -> dict[str, str]:
    """The figures that depend on the costs and the cut-off, as text by name."""
    assert isinstance(score, ClassScore)
    measure = "cost" if score.target.costs else "accuracy"
    figures = {score.name(measure): score.value(measure)}
    positive = score.target.positive
    if positive is not None:
        for name, rates in (("precision", score.precision), ("recall", score.recall)):
            figures[name] = "–" if np.isnan(rates[positive]) else text.percent(rates[positive])
    return figures


# The settings


def change_settings(model: ModelState, options: Options, table: Table | None = None) -> Change:
    """Change the model's options. If the data was read again, `table` is the new reading.

    The splits are kept, with three exceptions. A new target drops them all. A split whose column is
    gone is cut. If the new holdout has rows that the tree was grown on, it is grown again.
    """
    old = model.data
    is_same_draw = options.holdout == old.options.holdout and options.seed == old.options.seed
    new = prepare(table or old.table, options, old.schema.by_position and is_same_draw)
    if new.target.name != old.target.name:
        return _to_new_target(model, new)
    message = _settings_message(old, new)

    kept = model
    lost_columns = model.columns_missing_from(new)
    if lost_columns:
        tree = model.root.tree
        kept = model.with_root(Node.of(tree.cut(np.isin(tree.splits.column, lost_columns), None)))
        names = text.listed([model.schema.fields[column].name for column in lost_columns], 3)
        message += f" The splits on {names} no longer fit and were cut. Press u to restore them."
    after = kept.refitted(new)
    after = replace(after, dataset=after.data.reusing(old))

    if kept.root.children:
        message += imported_figures_note(model)
        if _may_hold_out_training_rows(old, new):
            root = _regrown(after, like=kept.root)
            after = after.with_root(root).with_holdout_seen(root.has_hand_made)
            message += " The tree had seen those rows, so it was grown again without them."
            if root.has_hand_made:
                message += " Hand-made splits were kept."
        elif not lost_columns:
            message += " The splits were kept; g grows the tree again under the new settings."
    message += emptied_note(kept, after) + _positive_class_note(kept, after)
    drops_tree = bool(model.root.children) and not kept.root.children
    return Change(after, "the change of settings", message, drops_tree=drops_tree)


def _to_new_target(model: ModelState, dataset: TableDataset) -> Change:
    drops_tree = bool(model.root.children)
    message = f"Now predicting {dataset.target.name}."
    if drops_tree:
        message += " Press u to restore the old tree."
    return Change(ModelState.planted(dataset), "the new target", message, drops_tree=drops_tree)


def _settings_message(old: TableDataset, new: TableDataset) -> str:
    """A sentence that lists what differs between two data sets."""
    differences = []
    if new.algorithm.title != old.algorithm.title:
        differences.append(new.algorithm.title)
    if new.features != old.features:
        differences.append(f"{text.plural(len(new.features), 'column')} in use")
    if not new.table.has_rows_of(old.table):
        differences.append(new.schema.unused.beside(new.used_rows))
    for name, value in vars(new.options).items():
        is_in_title = name in ("algorithm", "criterion")
        if name in SETTINGS and not is_in_title and value != getattr(old.options, name):
            differences.append(in_words(name, value))
    return f"Now {'; '.join(differences)}." if differences else "The table was read again."


def _positive_class_note(before: ModelState, after: ModelState) -> str:
    positive = after.schema.positive
    if positive is None or positive == before.schema.positive or after.classes != before.classes:
        return ""
    label = after.schema.target.labels[positive]
    return f" The positive class is now {label}, the rarer; C chooses another."


def _may_hold_out_training_rows(old: TableDataset, new: TableDataset) -> bool:
    """Whether the new holdout has rows that were not held out before, as far as can be told."""
    if not (isinstance(old, MemoryDataset) and isinstance(new, MemoryDataset)):
        # A fingerprint is a digest of the training rows, a slash, and a digest of the holdout.
        _, _, old_holdout = old.fingerprint.partition("/")
        _, _, new_holdout = new.fingerprint.partition("/")
        return new.has_holdout and new_holdout != old_holdout
    if new.table.has_rows_of(old.table):
        return not np.isin(new.holdout, old.holdout).all()
    repeats_rows = new.table.frequency is not None or old.table.frequency is not None
    if new.table.whole is old.table.whole and not repeats_rows:
        return not np.isin(new.source_rows(new.holdout), old.source_rows(old.holdout)).all()
    return new.has_holdout


def _regrown(model: ModelState, like: Node) -> Node:
    """Grow the tree again: in full if `like` was fully grown, and else to as many leaves."""
    if like.tree.is_grown_out:
        return grow_below(model.data, model.root, ())
    tree = grow_below(model.data.with_max_leaves(like.leaves), model.root, ()).tree
    # That limit is not the user's, so the leaves that it stopped stay open.
    stops = np.where(tree.stop == STOP_CODES[Stop.LEAVES], STOP_CODES[None], tree.stop)
    return Node.of(replace(tree, stop=stops))


def unused_columns(dataset: Dataset) -> list[int]:
    """The columns that are left out and could be brought in: those with no other role."""
    return sorted(column for column, reason in dataset.left_out.items() if reason not in ROLES)


def options_toggling(dataset: TableDataset, column: int) -> Options:
    """The options with one column toggled: brought in if it is left out, and else left out.

    A row number that is brought in under ID3, C4.5 or J48 becomes a category, as in the textbooks.
    It then has a branch for each row and the largest possible gain, which is why gain ratio exists.
    Such options need the table to be read again, or the one that `with_row_numbers_as_asked` gives.
    """
    options = dataset.options
    name = dataset.fields[column].name
    reason = dataset.left_out.get(column)
    if reason in ROLES:
        raise DtreeError(f"{name} is {reason}.")
    if reason:
        features = [*dataset.features, column]
        if becomes_category(dataset, column):
            options = replace(options, categorical=(*options.categorical, name))
    else:
        features = [feature for feature in dataset.features if feature != column]
        if not features:
            raise DtreeError("That is the last column in use. Bring another in first.")
        if not options.features:
            return replace(options, ignore=(*options.ignore, name))
    if list(dataset.features) == sorted(dataset.features):  # or else keep the user's own order
        features.sort()
    names = tuple(dataset.fields[feature].name for feature in features)
    return replace(options, features=names, ignore=())
