"""What a database must do for us: list its tables, describe a query, and run one."""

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
from dtcore.read.raw import Stored
from dtcore.tree.sql import quoted_name, string_literal

T = TypeVar("T")
POLL_SECONDS, STOP_SECONDS = 0.03, 3.0
ROWS_AT_ONCE = 20_000
HASHES = 2**31 - 1
"""A row's hash is below this prime."""
SOURCE = "dtree_source"
_RUNNING: dict[Future[Any], "Engine"] = {}
"""The queries that are under way, by their outcomes."""


class Type(Enum):
    """All that we tell apart among a database's types."""

    WHOLE = auto()
    FLOAT = auto()
    FLOAT_32 = auto()
    TRUTH = auto()
    """As 0 and 1."""
    MOMENT = auto()
    """As microseconds since 1970."""
    TEXT = auto()


class Described(NamedTuple):
    """A column of a query."""

    name: str
    type: Type
    stored: Stored
    """With every cell that its type has for a missing value."""
    reading: str = "{}"
    """The expression that gives its values as the `type` has them."""
    digits: str | None = None
    """Of an exact type that holds more than 64 signed bits: what gives a whole number as text."""


Reading = tuple[Type, Stored, str] | tuple[Type, Stored, str, str]
"""All of a `Described` but its name."""
NAN, INFINITIES = ("NaN",), ("infinity", "-infinity")


class Engine(ABC):
    """One connection, which only reads, and runs one query at a time."""

    name: str
    dialect: str
    """SQLGlot's name for its SQL."""
    double = "DOUBLE"
    """The name of the type."""
    has_nan = True
    join = "JOIN"
    """Of many rows with a few."""
    sifts = True
    """Whether a long condition before a join is quicker than a short one after it."""
    fence = ""
    """Ends a subquery whose columns would otherwise be worked out anew for each use."""

    def __init__(self) -> None:
        self._connection: Any = None
        self._busy = threading.Lock()
        self._is_stopping = False
        self._has_ended = False
        self.queries = 0
        """How many have read rows."""
        self.rows_changed = False
        """Whether two of them have disagreed."""

    @abstractmethod
    def _tables(self) -> Mapping[str, Sequence[str]]:
        """Each one's name as it is listed, and its parts in SQL."""

    @abstractmethod
    def _described(self, query: str) -> list[Described]: ...

    @abstractmethod
    def _pieces(self, sql: str) -> Iterator[pd.DataFrame]:
        """A query's result, some rows at a time."""

    @abstractmethod
    def hashed(self, values: Sequence[str]) -> str:
        """The expression for a hash of some values, from 0 and below `HASHES`."""

    def _interrupt(self, connection: Any) -> None:
        """Stop the query that another thread is running."""
        connection.interrupt()

    def close(self) -> None:
        """Let go of the database. The next query connects again."""
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def as_double(self, value: str) -> str:
        return f"CAST({value} AS {self.double})"

    def ceiling(self, value: str) -> str:
        """As a double, of any size."""
        return f"CEIL({value})"

    def literal(self, words: str) -> str:
        return string_literal(words)

    def without_final_semicolon(self, query: str) -> str:
        """And without the comments after it, so that the query can stand in brackets."""
        if ";" not in query:  # most are spared the import
            return query
        import sqlglot

        with suppress(sqlglot.TokenError):  # the database will say what is wrong
            tokens = sqlglot.tokenize(query, read=self.dialect)
            while tokens and tokens[-1].token_type is sqlglot.TokenType.SEMICOLON:
                query = query[: tokens.pop().start]
        return query

    def source(self, query: str, width: int) -> str:
        """The clause that calls a query SOURCE, and its columns c0, c1…

        No name of the user's then stands in our own SQL.
        """
        return f"{SOURCE}({', '.join(f'c{at}' for at in range(width))}) AS ({wrapped(query)})"

    def tables(self) -> dict[str, str]:
        """The tables and views by name, each with a query for all its rows."""
        found = self._watched(self._tables).items()
        return {name: f"SELECT * FROM {self.table_name(parts)}" for name, parts in found}

    def table_name(self, parts: Sequence[str]) -> str:
        return ".".join(map(quoted_name, parts))

    def described(self, query: str) -> list[Described]:
        return self._watched(lambda: self._described(query))

    def run(self, sql: str, expected: int = 0) -> pd.DataFrame:
        """A query's result, with its columns numbered. `expected` rows give it a progress bar."""
        pieces: list[pd.DataFrame] = []

        def fetch() -> None:
            self.queries += 1
            for piece in self._pieces(sql):
                if self._is_stopping:
                    return
                pieces.append(piece.set_axis(range(piece.shape[1]), axis=1))

        self._watched(fetch, lambda: sum(map(len, pieces)) / expected if expected else None)
        return pd.concat(pieces, ignore_index=True)

    def _watched(self, work: Callable[[], T], done: Callable[[], float | None] = lambda: None) -> T:
        """The work runs in a thread of its own, so that this one can report, and be cancelled."""
        outcome = Future[T]()

        def run() -> None:
            try:
                if self._has_ended:
                    raise QueryFailed("The program is ending.")
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)
            finally:
                self._busy.release()

        wait_for(self._busy)
        self._is_stopping, stop = False, partial(self._stop, outcome)
        atexit.register(stop)  # or the query would outlive a program that quits meanwhile
        _RUNNING[outcome] = self
        threading.Thread(target=run, name="dtree-query", daemon=True).start()
        try:
            while not wait([outcome], POLL_SECONDS).done:
                share = done()
                if share is None:
                    progress.checkpoint()
                else:
                    progress.report("Fetching", share)
        except BaseException:
            stop()
            raise
        finally:
            atexit.unregister(stop)
            del _RUNNING[outcome]
        if (error := outcome.exception()) is None:
            return outcome.result()
        if isinstance(error, (DtreeError, MemoryError)):
            raise error
        raise QueryFailed(f"{self.name} failed: {self._cause(error)}") from None

    def _stop(self, outcome: Future[Any]) -> None:
        """A query that has not quite begun misses an interruption, so that is repeated."""
        deadline = time.monotonic() + STOP_SECONDS
        while not outcome.done() and time.monotonic() < deadline:
            self._is_stopping = True
            with suppress(Exception):  # the connection may be gone, or not yet made
                self._interrupt(self._connection)
            wait([outcome], 5 * POLL_SECONDS)

    def _cause(self, error: BaseException) -> str:
        """The driver's message, without the excerpt of our own SQL that may follow it."""
        said = str(error).strip().split("\nLINE ")[0].split("\n\n")[0] or type(error).__name__
        return text.clipped(" ".join(said.split()), 400).rstrip(".") + "." * (said[-1] != "?")


def end_queries() -> None:
    """Stop every query, and let none follow it, before an exit that skips `atexit`."""
    for outcome, engine in _RUNNING.copy().items():
        engine._has_ended = True
        engine._stop(outcome)


def wait_for(lock: threading.Lock) -> None:
    """Acquire it. The waiting can be cancelled."""
    while not lock.acquire(timeout=POLL_SECONDS):
        progress.checkpoint()


def wrapped(query: str) -> str:
    """In this place, nothing but a query is valid. The line break ends a final comment."""
    return f"SELECT * FROM ({query}\n) AS dtree_query"


def driver(module: str, what: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise missing_extra(what, extra) from None


def pieces_of(cursor: Any) -> Iterator[pd.DataFrame]:
    """The rows of a DB-API cursor. Whole numbers stay whole beside missing ones."""
    is_empty = True
    while rows := cursor.fetchmany(ROWS_AT_ONCE):
        is_empty = False
        yield pd.DataFrame(dict(enumerate(map(pd.array, map(list, zip(*rows, strict=True))))))
    if is_empty:
        yield pd.DataFrame(columns=range(len(cursor.description)))
