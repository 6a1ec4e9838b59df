"""Databases are only read, passwords stay private, and a failure costs no tree."""

import json
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
from databases import (
    EMBEDDED,
    ENGINES,
    QUICK,
    SLEEPING,
    SPARK,
    needs_postgres,
    needs_spark,
    wait_for_sleeping_queries,
)
from support import bundled, state

import dtcore
from dtcore import progress
from dtcore.database.engine import Engine
from dtcore.errors import DtreeError
from dtcore.loading import load_table
from dtcore.options import FORMATS, HANDOUTS, Options
from dtcore.passwords import without_passwords
from dtcore.session import opening, operations

on_postgres = pytest.mark.parametrize(
    "store", [pytest.param("postgres", marks=needs_postgres)], indirect=True
)


@pytest.mark.parametrize("store", ENGINES, indirect=True)
def test_no_query_writes(store, dtree):
    name = store.put(bundled("tennis"))
    for query in (
        f"DELETE FROM {name}",
        f"SELECT * FROM {name}; DROP TABLE {name}",
        f"SELECT 1) AS a; DROP TABLE {name}; SELECT * FROM (SELECT 1",
        f"SELECT 1) AS a; COMMIT; BEGIN READ WRITE; DROP TABLE {name}; COMMIT; SELECT (1",
        f"SELECT 1) AS a; COPY {name} TO 'copied.csv'; SELECT * FROM (SELECT 1",
        f"WITH gone AS (DELETE FROM {name} RETURNING *) SELECT * FROM gone",
        f"WITH a AS (SELECT 1) INSERT INTO {name} SELECT * FROM {name}",
    ):
        assert dtree("grow", store.source, "--query", query).refusal
    assert dtree("grow", store.source, "--table", f'x."; DROP TABLE {name}; --').refusal
    assert store.execute(f"SELECT COUNT(*) FROM {name}") == [(14,)]
    assert not Path("copied.csv").exists()


@on_postgres
def test_a_function_that_writes_is_refused_by_the_server(store, dtree):
    store.execute("CREATE SEQUENCE counter")
    said = dtree("grow", store.source, "--query", "SELECT nextval('counter') AS a, 1 AS y").refusal
    assert "read-only transaction" in said


@pytest.mark.parametrize("store", ["duckdb", "sqlite"], indirect=True)
def test_the_file_is_left_as_it_was_and_is_never_an_output(store, dtree):
    store.put(bundled("tennis"))
    before = Path(store.source).read_bytes(), sorted(Path().iterdir())
    assert dtree("grow", store.source, "--in-database").code == 0
    assert "is an input" in dtree("grow", store.source, "-o", store.source).refusal
    assert (Path(store.source).read_bytes(), sorted(Path().iterdir())) == before


@pytest.mark.parametrize("store", ENGINES, indirect=True)
def test_names_and_values_stay_text_in_the_counting_queries(store):
    words = [
        "it's",
        "back\\",
        '"',
        "${env:HOME}",
        "%s {0} %(a)s",
        "'); DROP TABLE orders; --",
        "猫",
    ]
    column = "v1 `a` \"b\" '${x}' %s" if store.engine != "spark" else "v1_`a`_'b'"
    frame = pd.DataFrame({column: words * 6, "c0": [0, 1] * 21})
    frame["y"] = [f"{word}{other}" for word, other in zip(frame[column], frame.c0, strict=True)]
    options = {"target": "y", "algorithm": "id3", "task": "classification"}
    counted = dtcore.grow(store.source, table=store.put(frame), in_database=True, **options)
    assert str(counted) == str(dtcore.grow(frame, **options)) and counted.leaves == 14


def test_text_that_only_looks_like_a_password_is_left_alone(dtree):
    Path("u.csv").write_text("url,password,y\nhttp://a:8080/?token=1,weak,p\nb@c.org,strong,q\n")
    tests = "url like 'http://a:8080/%' or url like '%@c.org'", "url like '%?token=%'"
    for test in (*tests, "password='weak'"):
        assert dtree("grow", "u.csv", "--query", f"from data where {test}").code == 0
    said = dtree("grow", "u.csv", "--where", "password=weak", "--where", "y=q").refusal
    assert "password=weak and y=q" in said


@needs_spark
def test_a_command_ends_after_spark_has_refused_its_query():
    run = [sys.executable, "-c", "from dtcore.cli import main; raise SystemExit(main())"]
    asked = ["grow", SPARK, "--query", "select nope from range(3)"]
    done = subprocess.run([*run, *asked], capture_output=True, text=True, timeout=120)
    (said,) = done.stderr.splitlines()
    assert done.returncode == 1 and "`nope` cannot be resolved" in said


@on_postgres
@pytest.mark.parametrize("staying", [False, True])
def test_no_file_holds_a_password(store, staying):
    name = store.put(bundled("tennis"))
    model = dtcore.grow(store.source, query=f"SELECT * FROM {name}", in_database=staying)
    model.save("t.json")
    written = [Path("t.json").read_text(), str(pickle.dumps(model)), repr(state(model).schema)]
    written += [model.export(form) for form in FORMATS if not (staying and form in HANDOUTS)]
    written += [str(model.evaluate(store.source))]
    assert not any(part in text for text in written for part in ("s3cr", "t/word", "t%2Fword"))
    assert json.loads(written[0])["data"]["location"] == without_passwords(store.source)


@pytest.mark.parametrize("store", QUICK, indirect=True)
@pytest.mark.parametrize("asked", [(), ("--in-database",), ("--query", "SELECT * FROM orders")])
def test_a_saved_tree_reaches_its_database_only_once_that_is_agreed(
    store, dtree, monkeypatch, asked
):
    store.put(bundled("titanic"))
    dtree(
        "grow",
        store.source,
        "--target",
        "survived",
        "--algorithm",
        "c45",
        "--max-depth",
        3,
        "-o",
        "t.json",
        *asked,
    )
    with monkeypatch.context() as patch:
        patch.setattr(Engine, "__init__", lambda self: pytest.fail("It connected."))
        opened = opening.resume_tree("t.json")
        assert dtree("export", "t.json", "--format", "html").code == 0
        assert dtree("evaluate", "t.json", "titanic").code == 0
        assert (
            "Open the tree with dtree-tui"
            in dtree("export", "t.json", "--format", "solution").refusal
        )
    assert opened.model.dataset is None and without_passwords(store.source) in opened.question
    again = opening.attach_data(opened.model, is_agreed=True)
    assert again.message == "Opened the tree with its data." and again.model.data.size == 891
    store.execute('UPDATE orders SET "Age" = 81 WHERE "Age" = 80')
    assert "The data has changed" in opening.attach_data(opened.model, is_agreed=True).message


def test_a_saved_query_is_not_run_on_a_file_that_is_named_either(dtree):
    dtree("grow", "iris", "--query", "from data", "-o", "t.json")
    for data in (None, "iris"):
        opened = opening.resume_tree("t.json", data)
        assert opened.question.endswith("from data") and opened.other_source is None


@on_postgres
def test_a_dropped_connection_is_one_message_and_the_next_query_connects_again(store):
    store.put(bundled("credit"))
    model = dtcore.grow(store.source, max_depth=1, in_database=True)
    store.execute(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE application_name = 'dtree' AND datname = current_database()"
    )
    with pytest.raises(DtreeError, match=r"^PostgreSQL failed: [^\n]*$"):
        operations.ranking_at(state(model), (0,))
    assert operations.ranking_at(state(model), (0,)).ranked


@needs_spark
@pytest.mark.parametrize("store", ["spark"], indirect=True)
def test_a_session_that_the_server_closed_is_one_message_and_the_next_query_opens_another(store):
    model = dtcore.grow(SPARK, table=store.put(bundled("tennis")), max_depth=0, in_database=True)
    state(model).data.table.summary.table.engine._connection.client.release_session()
    with pytest.raises(DtreeError, match=r"^Spark failed: [^\n]*$"):
        operations.ranking_at(state(model), ())
    assert operations.ranking_at(state(model), ()).ranked


@pytest.mark.parametrize("store", EMBEDDED, indirect=True)
def test_a_file_that_is_damaged_for_a_while_is_one_message_and_is_then_read_again(store):
    store.put(bundled("credit"))
    model, file = dtcore.grow(store.source, max_depth=1, in_database=True), Path(store.source)
    whole = file.read_bytes()
    file.write_bytes(bytes(len(whole)))
    with pytest.raises(DtreeError, match=r"^(DuckDB|SQLite) failed: [^\n]*$"):
        operations.ranking_at(state(model), (0,))
    file.write_bytes(whole)
    assert operations.ranking_at(state(model), (0,)).ranked


@on_postgres
@pytest.mark.parametrize(
    "change", ["DELETE FROM orders WHERE age < 30", "UPDATE orders SET housing = 'boat'"]
)
def test_rows_that_change_between_queries_give_a_message_and_no_wrong_figure(store, change):
    store.put(bundled("credit"))
    model = dtcore.grow(store.source, max_depth=1, in_database=True)
    store.execute(change)
    with pytest.raises(DtreeError, match="changed between two queries"):
        operations.ranking_at(state(model), (0,))


ENDLESS = {
    "duckdb": "SELECT i FROM range(1000000000000000) t(i) WHERE hash(i) = 1",
    "sqlite": "WITH RECURSIVE t(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM t) SELECT i FROM t",
    "postgres": SLEEPING,
    "spark": "SELECT id FROM range(1000000000000000) WHERE xxhash64(id) = 1",
}


@pytest.mark.parametrize("store", ENGINES, indirect=True)
def test_cancelling_stops_the_query_in_the_engine(store):
    store.put(bundled("tennis"))
    before, polls = {*threading.enumerate()}, []

    def listener(doing, done):
        polls.append(doing)
        if len(polls) > 40:
            raise progress.Cancelled

    with pytest.raises(progress.Cancelled), progress.watching(listener):
        load_table(store.source, Options(query=ENDLESS[store.engine]))
    for thread in {*threading.enumerate()} - before:
        if thread.name == "dtree-query":
            thread.join(60)
            assert not thread.is_alive()
    if store.engine == "postgres":
        running = "SELECT wait_event FROM pg_stat_activity WHERE datname = current_database()"
        assert ("PgSleep",) not in store.execute(running)


@on_postgres
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_that_ends_a_command_cancels_its_query(store, name):
    run = [sys.executable, "-c", "from dtcore.cli import main; raise SystemExit(main())"]
    asked, number = ["grow", store.source, "--query", SLEEPING], getattr(signal, name)
    with subprocess.Popen([*run, *asked], stderr=subprocess.PIPE) as process:
        try:
            wait_for_sleeping_queries(store, 1)
        finally:
            process.send_signal(number)
        assert (process.stderr.read(), process.wait()) == (b"", 128 + number)
    wait_for_sleeping_queries(store, 0)


def test_a_command_keeps_the_callers_signal_handlers(dtree, monkeypatch):
    """So it outlives its terminal under nohup, which ignores SIGHUP."""
    monkeypatch.setattr("dtcore.commands.run_grow", lambda _: signal.raise_signal(signal.SIGHUP))
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN), signal.getsignal(signal.SIGTERM)
    try:
        assert dtree("grow", "iris").code == 0
        assert signal.getsignal(signal.SIGTERM) == before[1]
    finally:
        signal.signal(signal.SIGHUP, before[0])
