"""The arithmetic written out, and the reasons in words.

Start with `blocks`, the pieces that every explanation is made of, and then `working`, which puts
them together for one node. The text is plain, and each display escapes it in its own way.
"""

from dtcore.explain.arithmetic import (
    NAMES_IN_BRANCH,
    SplitWorking,
    branch_names,
    class_information,
    counts_impurities,
    counts_lines,
    counts_working,
    impurity_curves,
    node_working,
    parse_counts,
)
from dtcore.explain.blocks import (
    Block,
    CellParts,
    Formula,
    Grid,
    Heading,
    Legend,
    Prose,
    Tally,
    as_markdown,
)
from dtcore.explain.chaid import chaid_summaries
from dtcore.explain.changes import MOST_CHANGES, RowValues
from dtcore.explain.evaluation import EMPTY_LEAF_RULE, PSI_SCALE, EvaluationText, FigureColumn
from dtcore.explain.labels import (
    NO_FIGURE,
    ROOT_NAME,
    SHORTEST_NAME,
    as_class,
    edge_test,
    fitted_condition,
    node_condition,
    node_name,
    path_name,
    prediction_label,
    rate_label,
    route_name,
    rows_label,
    share_or_mean,
    short_fractions,
    split_title,
    statistic_label,
    tree_lines,
)
from dtcore.explain.listing import (
    BEST_MARK,
    MOST_BRANCHES_LISTED,
    CandidateTable,
    figure_grid,
    split_titles,
    stability_cells,
)
from dtcore.explain.pruning import (
    cv_score_name,
    pruning_step_title,
    pruning_step_working,
    pruning_verdict,
)
from dtcore.explain.reasons import (
    against_rivals,
    against_rivals_ahead,
    import_notes,
    why_chosen,
    why_first_ahead,
    why_not_best,
)
from dtcore.explain.vocabulary import (
    CHANCE_RULE,
    CHI2_FIGURE,
    DF_FIGURE,
    F_FIGURE,
    MISSING_RULES,
    Vocabulary,
    choosing_rules,
    figure,
    figure_value,
    growing_rules,
    limiting_rules,
    merging_rules,
    shown_test_figure,
)
from dtcore.explain.why import Counterfactual, PathStep, Why
from dtcore.explain.working import (
    NAMES_ON_PAGE,
    candidate_blocks,
    candidate_derivation,
    class_weights_note,
    criterion_names,
    node_blocks,
    node_contents,
    node_derivation,
    node_formulas,
    node_overview,
    split_blocks,
)
