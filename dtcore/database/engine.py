"""What a database must do for us: list its tables, describe a query's columns, and run a query.

`Engine` has a subclass for each database, which supplies its driver's calls and the few places
where its SQL differs. The base class makes every such call in a thread of its own, so that the
caller can report progress and be cancelled, and it turns a driver's error into one sentence.
"""

import atexit
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from dtcore import progress, text
from dtcore.errors import DtreeError, QueryFailed, missing_extra
from dtcore.read import Stored
from dtcore.tree import quoted_name, string_literal

T = TypeVar("T")

HASH_MODULUS = 2**31 - 1
"""A row's hash is below this prime."""
SOURCE = "dtree_source"
"""What our SQL calls the user's table or query."""
DATA = "data"
"""The table name by which the user's query refers to a file's or a DataFrame's rows."""
NAN = ("NaN",)
INFINITIES = ("infinity", "-infinity")
"""Some SQL types have these values, or `NAN`, which are read as missing just as NULL is."""

_POLL_SECONDS = 0.03
_STOP_SECONDS = 3.0
"""How long to go on trying to stop a query."""
_ROWS_AT_ONCE = 20_000
_RUNNING: dict[Future[Any], "Engine"] = {}
"""For each query under way, the future of its result and the engine that runs it."""


class ValueType(Enum):
    """The form in which a column's cells are read. Many SQL types share each form."""

    WHOLE = auto()
    FLOAT = auto()
    FLOAT_32 = auto()
    BOOLEAN = auto()
    """Read as 0 and 1."""
    MOMENT = auto()
    """Dates and timestamps, as microseconds since 1970."""
    TEXT = auto()


class SqlType(NamedTuple):
    """How we read the columns of one of a database's types. In the SQL, {} stands for a cell."""

    held_as: ValueType
    stored: Stored
    """Its `missing` lists all the missing markers that the type allows, even if none occurs."""
    reading: str = "{}"
    """The SQL that gives a cell as `held_as` describes it."""
    digits: str | None = None
    """For a type that holds very long numbers exactly, the SQL that gives a whole one as text."""


class QueryColumn(NamedTuple):
    name: str
    type: SqlType


class Engine(ABC):
    """One connection, which only reads, and runs one query at a time."""

    name: str
    dialect: str
    """SQLGlot's name for its SQL."""
    double = "DOUBLE"
    """Its name for the type of 64-bit floats."""
    has_nan = True
    """Whether its floats can be NaN."""
    join = "JOIN"
    """The keyword that joins a large table to a small one."""
    filters_before_join = True
    """Whether it pays to drop unwanted rows before a join, although that takes a long test."""
    fence = ""
    """Ends a subquery so that the planner computes its columns once, and not at each use."""

    def __init__(self) -> None:
        self.queries = 0
        """How many queries have read rows."""
        self.rows_changed = False
        """Whether two queries have disagreed about the rows."""
        self._connection: Any = None
        self._busy = threading.Lock()
        self._is_stopping = False
        self._has_ended = False

    # Asking the database

    def tables(self) -> dict[str, str]:
        """The tables and views by name, each with a query for all its rows."""
        tables = self._watched(self._tables)
        return {name: self.select_all(parts) for name, parts in tables.items()}

    def described(self, query: str) -> list[QueryColumn]:
        """The columns of a query's result."""
        return self._watched(lambda: self._described(query))

    def run(self, sql: str, expected_rows: int = 0) -> pd.DataFrame:
        """A query's result, with columns named 0, 1… With `expected_rows`, it reports progress."""
        pieces: list[pd.DataFrame] = []

        def fetch() -> None:
            self.queries += 1
            for piece in self._pieces(sql):
                if self._is_stopping:
                    return
                pieces.append(piece.set_axis(range(piece.shape[1]), axis=1))

        def report() -> None:
            progress.report("Fetching", sum(map(len, pieces)) / expected_rows)

        self._watched(fetch, report if expected_rows else progress.checkpoint)
        return pd.concat(pieces, ignore_index=True)

    def close(self) -> None:
        """Let go of the database. The next query connects again."""
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    # Writing SQL

    @abstractmethod
    def hashed(self, values: Sequence[str]) -> str:
        """The SQL for a hash of some values: a whole number from 0 to `HASH_MODULUS` - 1."""

    def as_double(self, value: str) -> str:
        return f"CAST({value} AS {self.double})"

    def ceiling(self, value: str) -> str:
        """The SQL that rounds a double up, however large it is."""
        return f"CEIL({value})"

    def literal(self, words: str) -> str:
        return string_literal(words)

    def quoted(self, name: str) -> str:
        return quoted_name(name)

    def select_all(self, parts: Sequence[str]) -> str:
        """A query for all rows of a table, given its name in parts, such as [schema, table]."""
        return f"SELECT * FROM {'.'.join(map(self.quoted, parts))}"

    def without_final_semicolon(self, query: str) -> str:
        """Strip a final semicolon and any comments after it, so the query can be a subquery."""
        if ";" not in query:  # most queries need no SQLGlot, which is slow to import
            return query
        import sqlglot

        with suppress(sqlglot.TokenError):  # the database will say what is wrong
            tokens = sqlglot.tokenize(query, read=self.dialect)
            while tokens and tokens[-1].token_type is sqlglot.TokenType.SEMICOLON:
                query = query[: tokens.pop().start]
        return query

    # Calling the driver

    @abstractmethod
    def _tables(self) -> Mapping[str, Sequence[str]]:
        """Each table's name as it is listed, and the parts of its name in SQL."""

    @abstractmethod
    def _described(self, query: str) -> list[QueryColumn]: ...

    @abstractmethod
    def _pieces(self, sql: str) -> Iterator[pd.DataFrame]:
        """A query's result, some rows at a time. An empty result is one empty piece."""

    def _interrupt(self, connection: Any) -> None:
        """Stop the query that another thread is running."""
        connection.interrupt()

    def _cause(self, error: BaseException) -> str:
        """What to tell the user of an error that the driver raised."""
        return as_sentence(str(error), error)

    # Waiting for a query

    def _watched(self, work: Callable[[], T], report: Callable[[], None] | None = None) -> T:
        """Do the work in another thread. This thread calls `report`, and can be cancelled there."""
        report = report or progress.checkpoint
        outcome = Future[T]()
        stop = partial(self._stop, outcome)

        acquire_cancellably(self._busy)
        self._is_stopping = False
        atexit.register(stop)  # or the query would outlive a program that quits meanwhile
        _RUNNING[outcome] = self
        worker = partial(self._work, work, outcome)
        threading.Thread(target=worker, name="dtree-query", daemon=True).start()
        try:
            while not wait([outcome], _POLL_SECONDS).done:
                report()
        except BaseException:
            stop()
            raise
        finally:
            atexit.unregister(stop)
            del _RUNNING[outcome]

        error = outcome.exception()
        if error is None or isinstance(error, (DtreeError, MemoryError)):
            return outcome.result()  # which raises that error
        raise QueryFailed(f"{self.name} failed: {self._cause(error)}") from None

    def _work(self, work: Callable[[], T], outcome: Future[T]) -> None:
        """Run in the worker thread. The engine stays busy until it ends, even if nobody waits."""
        try:
            if self._has_ended:
                raise QueryFailed("The program is ending.")
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)
        finally:
            self._busy.release()

    def _stop(self, outcome: Future[Any]) -> None:
        """Interrupt the query until it ends. A query that has not quite begun misses one try."""
        deadline = time.monotonic() + _STOP_SECONDS
        while not outcome.done() and time.monotonic() < deadline:
            self._is_stopping = True
            with suppress(Exception):  # the connection may be gone, or not yet made
                self._interrupt(self._connection)
            wait([outcome], 5 * _POLL_SECONDS)


def end_queries() -> None:
    """Stop every query, and let none follow it, before an exit that skips `atexit`."""
    for outcome, engine in _RUNNING.copy().items():
        engine._has_ended = True
        engine._stop(outcome)


def acquire_cancellably(lock: threading.Lock) -> None:
    """Acquire a lock in such a way that the waiting can be cancelled."""
    while not lock.acquire(timeout=_POLL_SECONDS):
        progress.checkpoint()


# The user's query in our SQL


def select_from_query(query: str) -> str:
    """Put a query in brackets, where no other statement is valid. The line break ends a comment."""
    return f"SELECT * FROM ({query}\n) AS dtree_query"


def source_clause(query: str, width: int) -> str:
    """The clause of a WITH that names a query `SOURCE`, and its `width` columns c0, c1…

    The rest of our SQL then needs none of the user's column names.
    """
    columns = ", ".join(f"c{index}" for index in range(width))
    return f"{SOURCE}({columns}) AS ({select_from_query(query)})"


# What the subclasses share


def import_driver(module: str, what: str, extra: str) -> Any:
    """Import a driver's module, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError:
        raise missing_extra(what, extra) from None


def pieces_of(cursor: Any) -> Iterator[pd.DataFrame]:
    """The rows of a DB-API cursor, as `Engine._pieces` gives them."""
    rows = cursor.fetchmany(_ROWS_AT_ONCE)
    if not rows:
        yield pd.DataFrame(columns=range(len(cursor.description)))
    while rows:
        # In pandas' own arrays, whole numbers stay whole beside missing ones.
        columns = [pd.array(list(cells)) for cells in zip(*rows, strict=True)]
        yield pd.DataFrame(dict(enumerate(columns)))
        rows = cursor.fetchmany(_ROWS_AT_ONCE)


def as_sentence(message: str, error: BaseException) -> str:
    """The message of a driver's error, without the excerpt of our own SQL that may follow it."""
    opening = message.strip().split("\nLINE ")[0].split("\n\n")[0] or type(error).__name__
    sentence = text.clipped(" ".join(opening.split()), 400).rstrip(".")
    return sentence if opening.endswith("?") else f"{sentence}."
