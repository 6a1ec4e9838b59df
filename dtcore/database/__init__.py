"""Tables in databases: the drivers, and the `Dataset` that counts its rows there.

Start with `dataset`, and then `scan`, which writes the one query behind every statistic. Each
driver is a subclass of `Engine`, and `sources` chooses among them.
"""

from dtcore.database.cache import CountCache
from dtcore.database.dataset import DatabaseDataset
from dtcore.database.engine import end_queries
from dtcore.database.evaluation_set import DatabaseEvaluationReader, DatabaseEvaluationRows
from dtcore.database.prepare import prepare_in_database
from dtcore.database.remote import RemoteRaw, RemoteTable, typed_remote_table
from dtcore.database.saved_query import (
    as_subquery,
    check_query_was_run,
    derived_fields,
    query_input_names,
    query_names_its_columns,
    with_training_options,
)
from dtcore.database.scoring import PredictedClasses, mean_errors, predicted_classes
from dtcore.database.sources import (
    connect,
    is_database,
    is_parquet,
    is_server_or_database_file,
    read_from_engine,
)
from dtcore.database.table import DatabaseTable
from dtcore.database.through_duckdb import TrainedReading, read_through_duckdb
