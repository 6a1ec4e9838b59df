"""What a tree is: its columns, target, splits and nodes, the criteria and the algorithms.

Start with `tree`, `split` and `schema`. Nothing here searches for a split or holds any rows.
`predict` sends rows down a finished tree. `route` does so while keeping each node's rows together.
"""

from dtcore.tree.algorithms import (
    ALGORITHMS,
    J48,
    ROW_ROUNDING,
    Algorithm,
    Missing,
    algorithm_for,
    free_categories,
    has_many_categories,
)
from dtcore.tree.costs import (
    WIDEST_COST_RATIO,
    class_named,
    decision_options,
    decision_rule,
    with_decision_rule,
    with_new_decision_rule,
    with_positive_pinned,
)
from dtcore.tree.criteria import (
    CRITERIA,
    ENTROPY,
    FREE_CATEGORIES,
    GINI,
    MISCLASSIFICATION,
    RATIO_FIGURE,
    VARIANCE,
    ClassCriterion,
    Criterion,
    Entropy,
    Figure,
    Gini,
    Variance,
    effective_share,
    impurity_drop,
)
from dtcore.tree.field import (
    MISSING_CATEGORY,
    CellFormat,
    Field,
    Kind,
    are_decimals,
    is_missing,
    truths_of,
)
from dtcore.tree.leaves import leaf_number, names_by_leaf, names_carried_over, with_leaves_renamed
from dtcore.tree.node import Node
from dtcore.tree.predict import (
    Figures,
    Stepper,
    Visits,
    chunk_size,
    decision_path,
    descend,
    leaf_numbers,
    leaf_values,
    predictions,
)
from dtcore.tree.region import Region, Rule, rule_along, rule_in_words, rule_of, rules_of_leaves
from dtcore.tree.route import (
    STAYS,
    ColumnReader,
    DivisionStep,
    NodeRows,
    assign_branches,
    divide_rows,
    node_rows_along,
    node_rows_at,
    rows_by_branch,
    whole_branches,
)
from dtcore.tree.schema import SEEN_CAVEAT, SEEN_LABEL, Imported, Schema, UnusedRows
from dtcore.tree.significance import (
    LEAST_LOG_P,
    MergeOrder,
    compare_groups,
    contingency,
    log_alpha,
    log_bonferroni,
    shown_from_log,
)
from dtcore.tree.split import (
    FEW_CATEGORIES,
    MISSING,
    NONE,
    Branch,
    CategoryList,
    Route,
    Split,
    Splits,
    one_hot,
    range_test,
)
from dtcore.tree.sql import (
    ALWAYS,
    NESTED_DEPTH,
    NEVER,
    TreeSql,
    case,
    case_on_lines,
    chained,
    first_largest,
    float_literal,
    quoted_name,
    string_literal,
)
from dtcore.tree.target import (
    DEVIATION,
    MEAN,
    ROWS,
    WEIGHT,
    Classification,
    Label,
    Regression,
    Target,
)
from dtcore.tree.tree import STOP_CODES, STOPS, Path, Stop, Tree, TreeBuilder
