"""Questions about a grown tree: its segments, its scores and its stability.

Start with `nodes`. Its table has every node's figures, and the other modules build on it.
"""

from dtcore.analysis.evaluation import (
    COST_PER_ROW,
    LARGE_SHIFT,
    MODERATE_SHIFT,
    NOW,
    Comparison,
    Period,
    comparable_figures,
    compare_with_new_rows,
)
from dtcore.analysis.nodes import NodeFigures, NodeTable
from dtcore.analysis.profile import (
    PROFILE_BINS,
    PROFILE_ROWS,
    NodeProfile,
    TargetSpread,
    class_profile,
)
from dtcore.analysis.scores import (
    MEASURES,
    ClassScore,
    NumberScore,
    RocCurve,
    Score,
    column_importance,
    dataset_score,
    dataset_scores,
    has_shared_out_rows,
    leaves_give_scores,
    measure_of,
    only_auc_moves,
    roc_curves,
    scores_of_leaves,
    tree_scores,
)
from dtcore.analysis.segments import (
    LeafMedians,
    SegmentFigures,
    SegmentTable,
    leaf_medians,
    rarest_classes,
)
from dtcore.analysis.stability import Lookahead, Stability, look_ahead, resample_splits
