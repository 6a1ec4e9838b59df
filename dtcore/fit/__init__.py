"""Growing, editing and pruning trees, on any `Dataset`.

Start with `choosing`, which shows how a split is chosen, and then `growing` and `pruning`.
`prepare` makes a `Dataset` of a table. This folder gives numbers, and `explain/` words them.
"""

from dtcore.fit.candidates import (
    Candidate,
    Candidates,
    FigureTable,
    Significance,
    ValueBlocks,
    order_by_drop,
    with_shared_out,
)
from dtcore.fit.chaid import SAME_LOG_P, Merging, with_pair_merged
from dtcore.fit.choosing import BestSplits, Excluded, early_stops
from dtcore.fit.constraints import Constraints
from dtcore.fit.cost_complexity import CostComplexityPlan, CrossValidation
from dtcore.fit.dataset import Children, Dataset, NodeBatch
from dtcore.fit.edit import (
    branch_overlap,
    grow_below,
    grow_on,
    match_branches,
    plant,
    refit_all,
    with_split,
)
from dtcore.fit.growing import winning_worth
from dtcore.fit.histogram import Histogram
from dtcore.fit.memory import MemoryDataset, TableDataset, trained_schema
from dtcore.fit.memory_batch import MemoryBatch
from dtcore.fit.pessimistic import PESSIMISTIC_CONFIDENCE, PessimisticPlan
from dtcore.fit.plan import Fate, NodeByNodePlan, PruningPlan
from dtcore.fit.prepare import (
    ChosenRows,
    RowCounts,
    check_division,
    prepare_in_memory,
    prepare_rows,
)
from dtcore.fit.pruning import (
    NEED_A_HOLDOUT,
    HoldoutLosses,
    HoldoutPlan,
    check_pruning,
    needs_rows,
    plan_pruning,
)
from dtcore.fit.ranking import RankedColumn, Ranking, rank_splits
from dtcore.fit.splitter import ColumnSplits, TwoWaySplits, is_allowed
from dtcore.fit.weakest_links import WeakestLinks, scores_by_size, weighted_impurity
