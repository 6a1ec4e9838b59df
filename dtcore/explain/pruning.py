"""A pruning in words: a sentence on its result, and each step's title and working."""

from dataclasses import replace

from dtcore import text
from dtcore.explain.blocks import Block, Grid, Prose, formula
from dtcore.explain.labels import node_condition, node_name, rate_label
from dtcore.fit import (
    PESSIMISTIC_CONFIDENCE,
    CostComplexityPlan,
    CrossValidation,
    Fate,
    HoldoutLosses,
    HoldoutPlan,
    NodeByNodePlan,
    PessimisticPlan,
    PruningPlan,
)
from dtcore.tree import Schema

_MOST_LINKS_SHOWN = 12
_MOST_CATEGORIES_NAMED = 3
_VERBS = {
    Fate.KEPT: "keep",
    Fate.CUT: "cut",
    Fate.CUT_ON_TIE: "cut (tie)",
    Fate.COLLAPSED: "collapse",
    Fate.REPLACED: "raise a branch of",
}


def pruning_verdict(plan: PruningPlan) -> str:
    """A sentence on where a pruning method stops."""
    if isinstance(plan, CostComplexityPlan):
        return _cost_complexity_verdict(plan)
    assert isinstance(plan, NodeByNodePlan)
    method = plan.method.capitalize()
    if not plan.cuts:
        return f"{method} pruning finds nothing to cut."
    return (
        f"{method} pruning makes {text.plural(plan.cuts, 'cut')}, "
        f"from {plan.leaves(0):,} to {text.leaves(plan.leaves(plan.steps))}."
    )


def pruning_step_title(plan: PruningPlan, step: int) -> str:
    """A step in a few words, such as `alpha 0.02` or `cut age ≤ 30`."""
    if isinstance(plan, CostComplexityPlan):
        return f"alpha {_alpha(plan, step)}"
    assert isinstance(plan, NodeByNodePlan)
    name = node_condition(plan.schema, plan.parent(step), plan.path(step), _MOST_CATEGORIES_NAMED)
    return f"{_VERBS[plan.fate(step)]} {name}"


def pruning_step_working(plan: PruningPlan, step: int) -> list[Block]:
    """The figures that decided a step, and the rule that was applied to them."""
    if isinstance(plan, CostComplexityPlan):
        blocks = _links_working(plan, step)
        if plan.validation:
            blocks += _validation_working(plan, plan.validation, step)
        return blocks
    if isinstance(plan, HoldoutPlan):
        return _holdout_working(plan, step)
    assert isinstance(plan, PessimisticPlan)
    if plan.fate(step) is Fate.COLLAPSED:
        return _collapse_working(plan, step)
    return _pessimistic_working(plan, step)


# Cost-complexity


def cv_score_name(schema: Schema) -> str:
    """The name of the score by which cross-validation chooses."""
    if schema.options.cost:
        name = "cost per row"
    elif schema.target.labels:
        name = "Brier score"
    else:
        name = "squared error"
    return f"weighted {name}" if schema.weighted else name


def _alpha(plan: CostComplexityPlan, step: int) -> str:
    return text.figure(plan.alpha(step), 6)


def _cost_complexity_verdict(plan: CostComplexityPlan) -> str:
    leaves = text.leaves(plan.leaves(plan.chosen))
    given_alpha = plan.schema.options.ccp_alpha
    if given_alpha is not None:
        return f"Alpha {given_alpha:g} leaves {leaves}."
    if plan.validation is None:
        return "One row cannot be cross-validated."
    score = cv_score_name(plan.schema)
    best_step = plan.validation.best + 1  # steps count from 1, and the validation's arrays from 0
    if plan.chosen == best_step:
        reason = f"it errs least on unseen rows, by {score}"
    else:
        reason = (
            f"the smallest tree within one standard error of the best {score}, "
            f"at {text.leaves(plan.leaves(best_step))}"
        )
    return (
        f"{plan.validation.folds}-fold cross-validation picks {leaves}, "
        f"at alpha {_alpha(plan, plan.chosen)}: {reason}."
    )


def _links_working(plan: CostComplexityPlan, step: int) -> list[Block]:
    """The formula of alpha for each node that a step cuts. These are the weakest links."""
    nodes = plan.cut_nodes(step)
    if not nodes:
        return [Prose("Every split gains something, so nothing goes at alpha 0.")]
    blocks: list[Block] = []
    for node in nodes[:_MOST_LINKS_SHOWN]:
        link = plan.cut_link(step, node)
        name = node_name(plan.schema, plan.root, link.path, _MOST_CATEGORIES_NAMED)
        removed = f"{text.figure(link.impurity, 6)} − {text.figure(link.impurity_of_leaves, 6)}"
        alpha = formula("alpha", f"({removed})/({link.leaves} − 1)", _alpha(plan, step))
        blocks += [Prose(f"Cut {name}:"), replace(alpha, is_key=True)]
    if len(nodes) > _MOST_LINKS_SHOWN:
        blocks.append(Prose(f"{len(nodes) - _MOST_LINKS_SHOWN:,} more links tie with these."))
    rule = (
        f"Alpha is the weighted {plan.schema.algorithm.criterion.impurity_name} of the node, less "
        "that of its leaves, for each leaf that it adds. The lowest goes first."
    )
    return [*blocks, Prose(rule)]


def _validation_working(
    plan: CostComplexityPlan, validation: CrossValidation, step: int
) -> list[Block]:
    """A step's cross-validated score, and its distance from the best step's."""

    def shown(figure: float) -> str:
        return text.figure(plan.unscaled(figure), 4)

    index = step - 1
    name = cv_score_name(plan.schema)
    score = validation.score[index]
    blocks: list[Block] = [formula(f"cross-validated {name}", shown(score), label=f"CV {name}")]
    if index != validation.best:
        lowest = validation.score[validation.best]
        difference = text.difference(shown(score), shown(lowest))
        standard_error = shown(validation.standard_error[index])
        blocks += [
            formula("above the best", difference, shown(score - lowest), label="Above the best"),
            formula("standard error of that difference", standard_error, label="Its std. error"),
        ]
    if index == validation.within_one_se:
        blocks.append(Prose("This is the smallest tree within one standard error of the best."))
    if plan.schema.target.labels:
        wrong = rate_label(plan.schema, validation.error[index])
        blocks.append(formula("wrong classes", wrong, label="Wrong classes"))
    return blocks


# Reduced-error pruning and early stopping


def _holdout_working(plan: HoldoutPlan, step: int) -> list[Block]:
    if plan.method == "reduced-error":
        alternative = "as a subtree"
        rule = "From the leaves up, a subtree is cut where the holdout is no worse for it."
    else:
        alternative = "split once"
        rule = "From the root down, a split is made only where the holdout strictly improves."

    fate = plan.fate(step)
    if fate is Fate.CUT:
        reason = "The leaf does better, so the node is cut."
    elif fate is Fate.CUT_ON_TIE:
        reason = "It is a tie, so the smaller tree wins and the node is cut."
    elif plan.node(step).has_hand_made:
        reason = "It holds a hand-made split, so it stays."
    else:
        reason = "Splitting does better."
    return [_holdout_grid(plan.schema, plan.losses(step), alternative), Prose(reason), Prose(rule)]


def _holdout_grid(schema: Schema, losses: HoldoutLosses, alternative: str) -> Grid:
    """A table of the holdout's losses if the node is a leaf, and if it is split."""
    ways = [("as a leaf", losses.as_leaf), (alternative, losses.if_split)]
    # Costs are counted without the class weights that they give rise to.
    is_weighted = schema.weighted if schema.options.cost else schema.grows_by_weight
    title = "holdout, by weight" if is_weighted else "holdout"
    if schema.options.cost:
        return Grid([title, "cost"], [[way, text.count(loss)] for way, loss in ways])
    if schema.target.labels:
        rows = [[way, text.count(losses.weight - loss), text.count(loss)] for way, loss in ways]
        return Grid([title, "right", "wrong"], rows)
    return Grid([title, "squared error"], [[way, text.figure(loss)] for way, loss in ways])


# Pessimistic pruning


def _collapse_working(plan: PessimisticPlan, step: int) -> list[Block]:
    errors = plan.errors(step)
    rows = [
        ["as a leaf", text.count(errors.as_leaf)],
        ["as a subtree", text.count(errors.as_subtree)],
    ]
    return [
        Grid(["", "training errors"], rows),
        Prose("The subtree makes no fewer errors than a leaf, so it collapses."),
    ]


def _pessimistic_working(plan: PessimisticPlan, step: int) -> list[Block]:
    errors = plan.errors(step)
    weight = text.count(errors.weight)
    bound = text.figure(errors.as_leaf / errors.weight if errors.weight else 0)
    as_leaf = formula(
        "as a leaf",
        f"{weight}·U({text.count(errors.training_errors)}, {weight})",
        f"{weight}·{bound}",
        text.figure(errors.as_leaf),
        label="As a leaf",
    )
    rows = [
        ["as a leaf", text.figure(errors.as_leaf)],
        ["as a subtree", text.figure(errors.as_subtree)],
        ["largest branch", text.figure(errors.as_branch)],
    ]

    fate = plan.fate(step)
    if fate is Fate.CUT:
        reason = "Neither other beats the leaf by over 0.1, so the node is cut."
    elif fate is Fate.REPLACED:
        reason = "Its largest branch, given all the rows, is at most 0.1 worse, and replaces it."
    elif plan.node(step).has_hand_made:
        reason = "It holds a hand-made split."
    else:
        reason = "The subtree is better by over 0.1."
    rule = (
        "U(errors, rows) is the upper bound on the error rate at confidence "
        f"{PESSIMISTIC_CONFIDENCE}. A subtree's estimate is the sum of its leaves'."
    )
    return [as_leaf, Grid(["", "estimated errors"], rows), Prose(reason), Prose(rule)]
