"""From files and DataFrames to columns of raw cells.

Start with `source`, which gets the bytes and chooses their reader. Every reader gives a `Raw`.
`numbers`, `dates` and `cells` say what a cell can be read as, and `table/` decides what it is.
"""

from dtcore.read.bundled import BUNDLED, lesson_options
from dtcore.read.cells import (
    DistinctCells,
    Readings,
    as_it_looks,
    as_text,
    as_written,
    has_fractions,
    has_nanoseconds,
    holds_32_bits,
    last_in_32_bits,
    native_values,
)
from dtcore.read.dates import (
    TIME_OF_DAY,
    USUAL_FIRST_YEAR,
    first_year_around,
    has_short_year,
    is_date,
    is_dotted,
    tightest_first_year,
    years_of,
)
from dtcore.read.footer import SUBTOTAL_WORD, TOTAL_LABEL
from dtcore.read.head import (
    MOST_PREVIEWED_BYTES,
    TOO_LARGE_TO_PREVIEW,
    Head,
    read_head,
    regular_size,
)
from dtcore.read.names import (
    NameIndex,
    comma_line,
    comma_separated,
    find_name,
    find_names,
    look_up_name,
    loose_name,
    rejoined_names,
)
from dtcore.read.numbers import (
    ALWAYS_MISSING,
    CURRENCY,
    DECIMAL_MARKS,
    EXACT_BELOW,
    HINT_OF_VALUE,
    LEADING_ZERO,
    MISSING_IN_NEW_ROWS,
    PANDAS_MISSING,
    PLAIN_NUMBER,
    WITH_UNIT,
    WRITTEN_BOUND,
    is_number,
    is_shorthand,
    means_missing,
    only_missing_word,
    parse_number,
    unit_key,
    without_unit,
)
from dtcore.read.raw import (
    COUNTED_IN,
    GIVEN_NAMES,
    MAX_BYTES,
    REPLACED_NAMES,
    Cells,
    Origin,
    Pasted,
    Raw,
    Stored,
    StoredType,
    TextForm,
    check_size,
    row_label,
    unique_names,
)
from dtcore.read.source import (
    SERVER_ADDRESS,
    Source,
    checked_names,
    is_address,
    origin_of,
    path_of,
    read_source,
    read_stream,
    read_unnamed,
    while_reading,
    with_names,
    without_empty_last_columns,
)
from dtcore.read.structured import as_frame, as_one_row, starts_as_parquet
