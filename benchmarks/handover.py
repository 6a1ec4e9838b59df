"""An analyst's steps after growing, through Python and through the commands."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import dtcore
from benchmarks.data import heading, row, table, timed

SMALL = 5_000


def command(*arguments):
    start = [sys.executable, "-c", "from dtcore.cli import main; raise SystemExit(main())"]
    return partial(subprocess.run, [*start, *map(str, arguments)], capture_output=True, check=True)


def steps(rows, folder):
    frame, data, tree = table(rows, levels=8, decimals=3), folder / "data.csv", folder / "tree.json"
    frame.to_csv(data, index=False)
    grow = partial(dtcore.grow, frame, "y")
    by_cost = partial(grow, cost="1=5", max_leaves=64)
    model = by_cost()
    model.save(tree)
    grown = partial(command, "grow", data, "--target", "y")
    return {
        "growing 64 leaves under costs": (by_cost, grown("--cost", "1=5", "--max-leaves", 64)),
        "growing by CHAID": (partial(grow, algorithm="chaid"), grown("--algorithm", "chaid")),
        "relabelling": (
            partial(model.relabel, cost="1=3"),
            command("relabel", tree, "--cost", "1=3"),
        ),
        "the segments": (model.segments, command("export", tree, "--format", "segments")),
        "the report": (partial(model.export, "html"), command("export", tree, "--format", "html")),
        "evaluating": (partial(model.evaluate, frame), command("evaluate", tree, data)),
        "predicting": (
            partial(model.predict, frame),
            command("predict", tree, data, "--leaf", "--proba", "-o", folder / "scored.csv"),
        ),
    }


def main(rows):
    times = {}
    for size in (SMALL, rows):
        with tempfile.TemporaryDirectory() as folder:
            for name, ways in steps(size, Path(folder)).items():
                times.setdefault(name, []).extend(timed(way, 2)[0] for way in ways)
    ways = (f"{way}, {size:,} rows" for size in (SMALL, rows) for way in ("Python", "command"))
    heading("Work", *ways)
    for name, own in times.items():
        row(name, *(f"{seconds:.3f} s" for seconds in own))
