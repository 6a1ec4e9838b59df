"""Real tables beside scikit-learn and rpart, predicting, and growing to a number of leaves."""

import io
import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtcore
from benchmarks.data import heading, row, table, timed
from dtcore.cli import main

ROUNDS = 5
FEWEST_ROWS = 300
SCIKIT_LEARN_TABLES = {
    "breast cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
    "diabetes": datasets.load_diabetes,
    "wine": datasets.load_wine,
}

# Prints the seconds that rpart takes to grow, cross-validate, and prune by one standard error.
# Its arguments are a CSV with the target `y`, and each column's class. A first fit loads its code.
RPART = """
library(rpart)
invisible(compiler::enableJIT(0))  # Compiling `pruned` would be timed with it.
arguments <- commandArgs(trailingOnly = TRUE)
frame <- read.csv(arguments[1], colClasses = arguments[-1], na.strings = "")
pruned <- function(frame) {
  tree <- rpart(y ~ ., frame, cp = 0, minsplit = 2, minbucket = 1, xval = 10,
                maxsurrogate = 0, maxcompete = 0)
  path <- tree$cptable
  best <- which.min(path[, "xerror"])
  prune(tree, cp = path[which(path[, "xerror"] <= sum(path[best, c("xerror", "xstd")]))[1], "CP"])
}
set.seed(0)
invisible(pruned(data.frame(x = 1:20, y = sin(1:20))))
start <- Sys.time()
invisible(pruned(frame))
cat(as.numeric(Sys.time() - start, units = "secs"))
"""


def seconds(work, *arguments, **options):
    return timed(partial(work, *arguments, **options))[0]


def best_of(rounds, measure):
    """The least of each time that `measure` gives. The machine's drift then hits all alike."""
    return np.min([measure() for _ in range(rounds)], axis=0).tolist()


def dtree(*arguments):
    """What a `dtree` command prints. Its notes are shown only if it fails."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as notes:
        code = main([*map(str, arguments)])
    if code:
        sys.exit(notes.getvalue().strip())
    return out.getvalue()


def typed(cells, column):
    """A column of text as the kind that `dtree columns` reports. Dates become days."""
    cells = cells.str.strip()
    cells = cells.mask(cells.isin(["", "?"]))
    if column["kind"] == "number":
        cells = pd.to_numeric(cells, errors="coerce")
    elif column["kind"] == "date":
        dates = pd.to_datetime(cells, errors="coerce", format="mixed", utc=True)
        cells = (dates - dates.min()) / pd.Timedelta(days=1)
    elif cells.isna().sum() < column["missing"]:
        cells = cells.mask(cells.str.lower().isin(["na", "n/a", "nan", "null", "-", "#n/a"]))
    if cells.isna().sum() != column["missing"]:
        sys.exit(f"The benchmark cannot read {column['name']} as dtree does. Use plain values.")
    return cells


def load(source, target, folder):
    """The columns that dtcore uses as a typed DataFrame, with the target's name and the task."""
    reading = [source, *(["--target", target] if target else [])]
    report = json.loads(dtree("columns", *reading, "--json"))
    target, columns = report["target"], report["columns"]
    # `dtree predict` writes the cells of any table that it can read as a plain CSV.
    dtree("grow", *reading, "--max-depth", 0, "-o", folder / "leaf.json")
    written = io.StringIO(dtree("predict", folder / "leaf.json", source))
    cells = pd.read_csv(written, dtype="str", keep_default_na=False)
    frame = pd.DataFrame(
        {
            column["name"]: typed(cells.iloc[:, index], column)
            for index, column in enumerate(columns)
            if column["used"] or column["name"] == target
        }
    )
    return frame.dropna(subset=target, ignore_index=True), target, report["task"]


def sources(files, folder):
    """Each table's name, source and target."""
    for bundled in json.loads(dtree("datasets", "--json")):
        if bundled["rows"] >= FEWEST_ROWS:
            yield bundled["name"], bundled["name"], None
    for name, loader in SCIKIT_LEARN_TABLES.items():
        path = folder / f"{name}.csv"
        loader(as_frame=True).frame.to_csv(path, index=False)
        yield name, path, "target"
    for file in files:
        has_target = ":" in file and not Path(file).exists()
        path, target = file.rsplit(":", 1) if has_target else (file, None)
        yield Path(path).stem, path, target


def rpart_timer(X, y, task, folder):
    """A function that times rpart once. Without rpart, it gives NaN."""
    probe = ["Rscript", "-e", "library(rpart)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        return lambda: np.nan
    frame = X.set_axis([f"x{index}" for index in range(X.shape[1])], axis=1).assign(y=y)
    factors = [*frame.select_dtypes("str"), *(["y"] if task == "classification" else [])]
    classes = ["factor" if name in factors else "numeric" for name in frame]
    frame.to_csv(folder / "rpart.csv", index=False)
    (folder / "rpart.R").write_text(RPART)
    command = ["Rscript", folder / "rpart.R", folder / "rpart.csv", *classes]
    return lambda: float(subprocess.check_output(command))


def compare(name, frame, target, task, folder):
    X, y = frame.drop(columns=target), frame[target].to_numpy()
    peer = DecisionTreeRegressor(random_state=0)
    if task == "classification":
        peer, y = DecisionTreeClassifier(random_state=0), pd.factorize(y, sort=True)[0]
    one_hot = pd.get_dummies(X).to_numpy(np.float32)
    grow, rpart = partial(dtcore.grow, frame, target, task=task), rpart_timer(X, y, task, folder)

    def measure():
        pruned = seconds(grow, prune="cost-complexity")
        return pruned, seconds(grow), seconds(peer.fit, one_hot, y), rpart()

    pruned, full, fit, in_r = best_of(ROUNDS, measure)
    size = f"{len(X):,} × {X.shape[1]}", f"{grow().nodes:,}"
    growing = f"{full:.3g} s", f"{fit / full:.2f}×"
    pruning = f"{pruned:.3g} s", f"{pruned / fit:.1f}", "–" if np.isnan(in_r) else f"{in_r:.3g} s"
    row(name, *size, *growing, *pruning)


def tables(files):
    """A full tree and a pruned one. scikit-learn's encoding and rpart's reading are not timed."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        loaded = [(name, *load(*source, folder)) for name, *source in sources(files, folder)]
        pruning = "Pruned by cross-validation", "In scikit-learn's fits", "rpart"
        heading("Table", "Rows × columns", "Nodes", "Full tree", "Against scikit-learn", *pruning)
        for one in loaded:
            compare(*one, folder)


def predicting(rows):
    """New rows through a full tree. Each round has a tree that has not predicted before."""
    rows //= 5
    everything = table(2 * rows)
    frame, fresh = everything[:rows].copy(), everything[rows:].drop(columns="y").copy()
    fitted = DecisionTreeClassifier(random_state=0).fit(frame.drop(columns="y"), frame.y)

    def measure():
        models = dtcore.grow(frame, "y"), deepcopy(fitted)
        return [[seconds(model.predict, fresh) for model in models] for _ in range(2)]

    heading(f"Predicting {rows:,} rows", "Time", "scikit-learn's", "Against scikit-learn")
    calls = "the first call", "a repeated call"
    for name, (ours, theirs) in zip(calls, best_of(ROUNDS, measure), strict=True):
        row(name, f"{ours:.3g} s", f"{theirs:.3g} s", f"{theirs / ours:.2f}×")


def leaf_limits(rows):
    """Trees limited to a leaf for every 10 or 20 rows, or to 20 leaves, and the full tree."""
    rows //= 5
    grow, limits = partial(dtcore.grow, table(rows), "y"), (None, rows // 10, rows // 20, 20)
    times = best_of(ROUNDS, lambda: [seconds(grow, max_leaves=limit) for limit in limits])
    heading(f"On {rows:,} rows", "Leaves", "Time", "Share of the full tree's")
    for limit, time in zip(limits, times, strict=True):
        name = f"`max_leaves={limit}`" if limit else "the full tree"
        row(name, f"{grow(max_leaves=limit).leaves:,}", f"{time:.3g} s", f"{time / times[0]:.0%}")
