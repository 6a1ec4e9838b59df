"""The pruning methods by name."""

from dtcore.errors import DtreeError, Progress, silent
from dtcore.prune.cost_complexity import CostComplexity
from dtcore.prune.holdout import EarlyStop, ReducedError
from dtcore.prune.pessimistic import Pessimistic
from dtcore.prune.plan import Plan
from dtcore.table.table import Table
from dtcore.tree import Node

NEED_A_HOLDOUT = ("reduced-error", "early-stop")


def check(table: Table) -> None:
    """Refuse, before anything is grown, a method that will not be able to run."""
    if table.rules.prune in NEED_A_HOLDOUT and not len(table.holdout):
        raise DtreeError(f"{table.rules.prune} pruning needs a holdout. Give --holdout 0.3.")


def plan(table: Table, root: Node, progress: Progress = silent) -> Plan | None:
    """The plan of the table's own pruning method, if it has one."""
    check(table)
    match table.rules.prune:
        case "cost-complexity":
            return CostComplexity(table, root, progress)
        case "reduced-error":
            return ReducedError(table.schema, root)
        case "early-stop":
            return EarlyStop(table.schema, root)
        case "pessimistic":
            return Pessimistic(table, root, progress)
    return None
