"""SQLite files in WAL mode, and under any name."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest
from support import state

import dtcore
from dtcore.database import sqlite
from dtcore.errors import QueryFailed

either_way = pytest.mark.parametrize("in_database", [False, True])


def writer(path):
    """A connection to a new database in WAL mode. Its 10 rows are still in the log."""
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("CREATE TABLE orders (x, y)")
    connection.executemany("INSERT INTO orders VALUES (?, ?)", [(0.5, "no"), (1.5, "yes")] * 5)
    return connection


def files(folder="."):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@either_way
def test_a_closed_database_is_read_and_nothing_is_left_beside_it(in_database):
    writer("shop.db").close()
    before = files()
    model = dtcore.grow("shop.db", in_database=in_database)
    assert state(model).root.rows == 10 and files() == before and [*before] == ["shop.db"]


@either_way
@pytest.mark.parametrize("name", ["shop.db", "link.db"])
def test_committed_rows_in_a_live_log_are_read_and_the_writer_still_tidies_up(in_database, name):
    Path("link.db").symlink_to("shop.db")
    with closing(writer("shop.db")) as owner:
        owner.execute("BEGIN")
        owner.execute("INSERT INTO orders VALUES (2.5, 'not committed')")
        model = dtcore.grow(name, in_database=in_database)
    assert state(model).root.rows == 10 and sorted(files()) == ["link.db", "shop.db"]


@either_way
def test_a_backup_of_the_file_and_its_log_is_read_whole_and_left_as_it_was(in_database):
    Path("backup").mkdir()
    with closing(writer("shop.db")):
        shutil.copy("shop.db", "backup")
        shutil.copy("shop.db-wal", "backup")
    before = files("backup")
    assert state(dtcore.grow("backup/shop.db", in_database=in_database)).root.rows == 10
    assert files("backup") == before


def test_a_writer_that_comes_later_is_seen():
    writer("shop.db").close()
    engine = sqlite.SQLite(Path("shop.db"))
    assert engine.run("SELECT COUNT(*) FROM orders")[0][0] == 10
    with closing(sqlite3.connect("shop.db", isolation_level=None)) as owner:
        owner.execute("DELETE FROM orders WHERE y = 'no'")
        assert engine.run("SELECT COUNT(*) FROM orders")[0][0] == 5


def test_a_query_during_which_the_file_was_rewritten_gives_no_rows(monkeypatch):
    def write(*_):
        with closing(sqlite3.connect("shop.db", isolation_level=None)) as owner:
            owner.execute("INSERT INTO orders VALUES (zeroblob(50000), 'no')")

    writer("shop.db").close()
    monkeypatch.setattr(sqlite, "_hash", write)
    with pytest.raises(QueryFailed, match="written to while it was read"):
        sqlite.SQLite(Path("shop.db")).run("SELECT dtree_hash(x) FROM orders LIMIT 1")


@pytest.mark.parametrize("name", [r"\\server\share\shop.db", r"C:\a b\50%#ü?.db"])
def test_sqlite_is_handed_a_windows_path_as_it_is(name):
    """Elsewhere such a path is the name of a file, so SQLite's own parser can be asked."""
    writer(name).close()
    address = sqlite.read_only_uri(PureWindowsPath(name))
    with closing(sqlite3.connect(address, uri=True)) as connection:
        assert connection.execute("SELECT COUNT(*) FROM orders").fetchone() == (10,)
