"""The pruning methods by name."""

from dataclasses import replace

from dtcore.database.dataset import Data
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.prune.cost_complexity import CostComplexity
from dtcore.prune.holdout import EarlyStop, ReducedError
from dtcore.prune.pessimistic import Pessimistic
from dtcore.prune.plan import Plan, rows_to_prune
from dtcore.tree.node import Node
from dtcore.tree.target import Classification

NEED_A_HOLDOUT = ("reduced-error", "early-stop")


def check(dataset: Data) -> None:
    """Refuse, before anything is grown, a method that will not be able to run."""
    if dataset.algorithm.prune in NEED_A_HOLDOUT and not dataset.has_holdout:
        raise DtreeError(f"{dataset.algorithm.prune} pruning needs a holdout. Give --holdout 0.3.")
    if needs_rows(dataset.algorithm.prune, dataset.options):
        rows_to_prune(dataset)


def needs_rows(method: str, options: Options) -> bool:
    return method == "pessimistic" or (method == "cost-complexity" and options.ccp_alpha is None)


def plan(dataset: Data, root: Node) -> Plan | None:
    """The plan of the algorithm's own pruning method, if it has one."""
    check(dataset)
    if isinstance(target := dataset.target, Classification) and target.cutoff is not None:
        # A cut-off only relabels the tree that is left, so it can be moved afterwards.
        options = replace(dataset.options, cutoff=None)
        dataset = dataset.with_deciding(options, replace(target, cutoff=None))
    match dataset.algorithm.prune:
        case "cost-complexity":
            return CostComplexity(dataset, root)
        case "reduced-error":
            return ReducedError(dataset.schema, root)
        case "early-stop":
            return EarlyStop(dataset.schema, root)
        case "pessimistic":
            return Pessimistic(rows_to_prune(dataset), root)
    return None
