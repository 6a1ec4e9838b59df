"""Work that should cost little more than its nearest kin, at a usual size and at ten times it."""

import sqlite3
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import dtcore
from benchmarks.data import heading, row, table, timed
from benchmarks.handover import command
from dtcore.read import BUNDLED


def pessimistic(rows):
    for algorithm in ("cart", "c45", "j48"):
        for name, shape in (("numbers", {}), ("numbers and categories", {"levels": 10})):
            grow = partial(dtcore.grow, table(rows, 10, **shape), "y", algorithm=algorithm)
            growing, both = (
                timed(partial(grow, prune=own), 2)[0] for own in ("none", "pessimistic")
            )
            yield f"pessimistic pruning, {algorithm} on {name}", both - growing, growing


def whole_column(rows):
    with tempfile.TemporaryDirectory() as folder:
        table(rows, 10).to_csv(data := Path(folder, "data.csv"), index=False)
        for form in ([], ["--json"]):
            plain, whole = (
                timed(command("splits", data, *form, *column), 3)[0]
                for column in ([], ["--column", "x1"])
            )
            yield " ".join(["splits --column", *form]), whole, plain


def exported_sql(rows):
    """On credit's rows, repeated. Each gets an amount of its own, and 5% of cells are missing."""
    credit, random = pd.read_csv(BUNDLED["credit"].path), np.random.default_rng(0)
    frame = credit.iloc[np.arange(rows) % len(credit)].reset_index(drop=True)
    frame = frame.assign(credit_amount=frame.credit_amount + random.random(rows))
    frame = frame.mask(random.random(frame.shape) < 0.05)
    duck, lite = duckdb.connect(), sqlite3.connect(":memory:")
    duck.from_df(frame).create("data")
    frame.to_sql("data", lite, index=False)

    def run(database, query):
        database.execute(f"CREATE TEMP TABLE scored AS {query}")
        database.execute("DROP TABLE scored")

    queries = [dtcore.grow(credit, algorithm=name).export("sql") for name in ("id3", "cart")]
    for name, database in (("DuckDB", duck), ("SQLite", lite)):
        times = (timed(partial(run, database, query), 2)[0] for query in queries)
        yield f"the SQL of credit's ID3 tree on {name}", *times


def one_row(rows):
    """Through the full tree of so many rows."""
    frame = table(rows)
    X, y = frame.drop(columns="y"), frame.y
    for name, own in (("an array", X.to_numpy()), ("a DataFrame", X)):
        models, singles = (dtcore.grow(own, y), DecisionTreeClassifier().fit(own, y)), range(200)
        rows_alone = [own[at : at + 1] for at in singles]
        times = (timed(lambda: [*map(one.predict, rows_alone)], 5)[0] for one in models)  # noqa: B023
        yield f"predicting one row of {name}", *(seconds / len(singles) for seconds in times)


def main(rows):
    heading("Work", "Rows", "Time", "Its kin's", "Ratio")
    usual = {pessimistic: 50, whole_column: 20, exported_sql: 1000, one_row: 100}
    for work, share in usual.items():
        for size in (rows // share, rows // share * (100 if work is exported_sql else 10)):
            for name, ours, other in work(size):
                row(name, f"{size:,}", f"{ours:.3g} s", f"{other:.3g} s", f"{ours / other:.1f}×")
