"""What a user does to a model, step by step, with nothing of the screen in it.

Start with `operations`. Each gives a `Change`, which `history` keeps for undo. The other modules
make data ready to be shown, so that neither the explorer nor a command touches the rows.
"""

from dtcore.session.column_bars import DividedBars, ValueBar
from dtcore.session.column_plot import (
    MOST_SCATTER_POINTS,
    CategoryBar,
    ColumnPlot,
    ScatterPoints,
    are_whole_rows,
    category_bars,
    rated_class,
)
from dtcore.session.history import Change, Exploration
from dtcore.session.opening import (
    EvaluatedTree,
    ResumedTree,
    attach_data,
    evaluate_on_opening,
    evaluate_tree,
    ready_for_handout,
    ready_to_score,
    refit_to_evaluated,
    resume_tree,
    why_not_its_data,
)
from dtcore.session.operations import (
    apply_pruning,
    change_costs,
    change_settings,
    cut_subtree,
    decision_figures,
    grow_one_step,
    grow_subtree,
    has_open_leaves,
    move_cutoff,
    options_toggling,
    pruning_planner,
    ranking_at,
    relabelled_leaves,
    split_node,
    unused_columns,
)
from dtcore.session.overfitting import Depths, SizeCurves, size_curves
from dtcore.session.plots import (
    MapPlane,
    MapPositions,
    MapRows,
    cell_classes,
    columns_worth_plotting,
    fit_points,
)
from dtcore.session.practice import (
    MOST_PRACTICE_ROWS,
    ChoiceQuestion,
    PracticeQuestion,
    PracticeRound,
    Verdict,
    next_practice_round,
)
from dtcore.session.previews import (
    CategoryShares,
    ColumnPreview,
    Distribution,
    EvenBins,
    NumberSpread,
    TablePreview,
    TreePreview,
    column_distribution,
    preview_database_table,
    preview_file,
)
from dtcore.session.reports import columns_report, grow_report, splits_report
from dtcore.session.resampling import grown_on_resample
from dtcore.session.row_numbers import with_row_numbers_as_asked
from dtcore.session.rows import (
    ListedRows,
    actual_and_predicted,
    aligned_cells,
    column_cells,
    explain_typed_row,
    find_node,
    rows_at,
)
from dtcore.session.trials import (
    PricedSplit,
    SplitPrice,
    hand_made_split,
    parse_cuts,
    price_split,
    rounded_split,
    trial_needs_rows,
    trial_score_from_rows,
    trial_score_from_stats,
    trial_tree,
)
