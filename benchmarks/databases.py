"""A tree of depth 4 on a folder of Parquet files: on DuckDB, on a local Spark, and by MLlib."""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import dtcore
from benchmarks.data import heading, row, table, timed
from benchmarks.explorer import STEPPING, exploring
from dtcore.model import state_of
from tests.spark_server import serve
from tui.runtime.process import tuned_for_latency

FILE_ROWS, COLUMNS, DEPTH = 1_000_000, 10, 4
NAMES = [f"x{at}" for at in range(COLUMNS)]


def write(folder, rows):
    folder.mkdir()
    for seed, start in enumerate(range(0, rows, FILE_ROWS), 1):
        frame = table(min(FILE_ROWS, rows - start), COLUMNS, seed=seed)
        frame.to_parquet(folder / f"part-{seed}.parquet", row_group_size=FILE_ROWS // 4)
    return folder


def grown(source, depth=DEPTH):
    return dtcore.grow(source, "y", max_depth=depth, in_database=True)


def scans(model):
    return state_of(model).data.table.summary.table.engine.queries


def accuracy(predicted, fresh):
    return f"{(predicted == fresh.y).mean():.2%}"


def beside_mllib(folder, scratch):
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler

    fresh = table(FILE_ROWS, COLUMNS)
    fresh.to_parquet(scratch / "fresh.parquet")
    ours = {"DuckDB": timed(partial(grown, folder))}
    spark, _ = serve(scratch, memory="4g")
    rows, vectors = spark.read.parquet(str(folder)), VectorAssembler(inputCols=NAMES, outputCol="x")
    fit = DecisionTreeClassifier(featuresCol="x", labelCol="y", maxDepth=DEPTH).fit
    fit(vectors.transform(rows.limit(10_000)))  # so that neither is the first to use the JVM
    theirs, peer = timed(lambda: fit(vectors.transform(rows)))
    ours["local Spark"] = timed(partial(grown, rows))
    said = peer.transform(vectors.transform(spark.read.parquet(str(scratch / "fresh.parquet"))))
    right = said.where("prediction = y").count() / len(fresh)
    spark.stop()

    heading("Grown by", "Time", "MLlib's time / this", "Accuracy on new rows", "Queries")
    row("Spark MLlib", f"{theirs:.1f} s", "", f"{right:.2%}", "")
    for name, (seconds, model) in ours.items():
        figures = f"{theirs / seconds:.2f}", accuracy(model.predict(fresh), fresh), scans(model)
        row(f"dtree on {name}", f"{seconds:.1f} s", *figures)


def alone(folder):
    """In a process of its own, so that the memory is that of this work."""
    run = [sys.executable, "-m", "benchmarks.databases", str(folder)]
    seconds, done = timed(partial(subprocess.run, run, capture_output=True, check=True, text=True))
    return f"{seconds:.1f} s", done.stdout.strip()


async def answers(folder):
    options = {"target": "y", "max_depth": DEPTH, "in_database": True}
    async with exploring("a folder of Parquet files", str(folder), options) as keyboard:
        await keyboard.phase("surveying the table", "down up", meanwhile="down up")
        await keyboard.phase("stepping thresholds and columns", STEPPING * 4)
        await keyboard.phase("growing", "g", meanwhile="2 1")


def main(rows):
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {size: write(Path(scratch, str(size)), size) for size in (10 * rows, 100 * rows)}
        beside_mllib(sizes[10 * rows], Path(scratch))
        heading("Rows, on DuckDB", "Time, with starting Python", "Most memory")
        for size, folder in sizes.items():
            row(f"{size:,}", *alone(folder))
        os.environ["XDG_STATE_HOME"] = scratch
        with tuned_for_latency():
            asyncio.run(answers(sizes[10 * rows]))


if __name__ == "__main__":
    grown(sys.argv[1])
    kilobytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    print(f"{int(kilobytes) * 1024 / 1e9:.2f} GB")
