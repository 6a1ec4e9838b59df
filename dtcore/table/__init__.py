"""From raw columns to a typed `Table`, with its rows chosen and its columns given their roles.

Start with `kinds`, which decides what each column is. `new_rows` and `evaluation_set` read other
rows in the way that a tree's training rows were read. Nothing here knows a database.
"""

from dtcore.table.columns import typed_table
from dtcore.table.conditions import (
    Condition,
    Relation,
    column_and_operator,
    parse_cell,
    parse_value,
    rows_meeting,
    with_renamed_columns,
    without_columns,
)
from dtcore.table.evaluation_set import (
    ONE_CLASS,
    CellTest,
    ColumnChange,
    EvaluationReader,
    EvaluationRows,
    EvaluationSet,
    MemoryEvaluationReader,
    MemoryEvaluationRows,
    NewTarget,
    read_evaluation_set,
)
from dtcore.table.identifiers import NEARLY_ALL, NUMBERS_THE_ROWS, numbers_the_rows, why_identifier
from dtcore.table.labels import Meanings, NewLabels
from dtcore.table.new_rows import (
    NewColumn,
    NewRows,
    position_of,
    read_new_rows,
    values_of_row,
    with_needed_text,
)
from dtcore.table.ordinal import likely_order, with_order
from dtcore.table.roles import (
    IGNORED,
    IS_FREQUENCY,
    IS_WEIGHT,
    NOT_CHOSEN,
    ROLES,
    Roles,
    as_target,
    choose_features,
    keeping_target,
    target_name,
    too_many_classes,
)
from dtcore.table.sampling import (
    VERSION_1_PREFIX,
    deal_folds,
    draw_holdout,
    fixed_sample,
    rows_digest,
    sorted_by_value,
    stable_random,
    version_1_digest,
)
from dtcore.table.selection import (
    LARGEST_WEIGHT,
    check_holds_numbers,
    check_weights,
    no_row_meets,
    notes_on_rows,
    select_rows,
    selection_notes,
    weight_rule,
)
from dtcore.table.table import Column, Selection, Table
