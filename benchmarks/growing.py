"""`dtcore.grow`, from DataFrame to model, beside scikit-learn and XGBoost's exact method."""

import tracemalloc
from functools import partial

import numpy as np
import xgboost
from sklearn.metrics import accuracy_score, r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtcore
from benchmarks.data import heading, row, table, timed

# The name, the table, and the options. The depth is 8 unless they say otherwise.
MAIN = [
    ("two classes, gini, depth 8", {}, {}),
    ("two classes, gini, full tree", {}, {"max_depth": None}),
    ("regression, depth 8", {"classes": 0}, {}),
    ("five classes, entropy, depth 8", {"classes": 5}, {"criterion": "entropy"}),
]
CLIFFS = [
    ("values rounded to 2 decimals", {"decimals": 2}, {}),
    ("5 columns of 1,000 categories", {"levels": 1000}, {}),
    ("the same, five classes", {"levels": 1000, "classes": 5}, {}),
    ("the same, two classes, ID3, depth 2", {"levels": 1000}, {"algorithm": "id3", "max_depth": 2}),
    ("20% missing, learn", {"gaps": 0.2}, {}),
    ("20% missing, fractional", {"gaps": 0.2}, {"missing": "fractional"}),
    ("20% missing, fill", {"gaps": 0.2}, {"missing": "fill"}),
    ("100 classes", {"classes": 100}, {}),
    ("1,000 columns, a fiftieth of the rows", {"columns": 1000, "share": 0.02}, {}),
    ("1,000 rows, full tree", {"rows": 1000}, {"max_depth": None}),
]


def peak_bytes(work):
    """numpy and Python both report to tracemalloc. It slows the work, so this run is not timed."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def numbers(frame):
    """The peers get categories as their codes."""
    codes = {name: cells.cat.codes for name, cells in frame.select_dtypes("category").items()}
    return frame.assign(**codes).drop(columns="y")


def xgboost_tree(X, y, classes, depth):
    """One tree. It has no single tree for more than two classes."""
    settings = {"tree_method": "exact", "nthread": 2, "max_depth": depth or 100, "eta": 1}
    settings |= {"lambda": 0, "min_child_weight": 0}
    settings["objective"] = "binary:logistic" if classes else "reg:squarederror"
    return xgboost.train(settings, xgboost.DMatrix(X, y, nthread=2), 1)


def compare(name, rows, shape, options, with_xgboost):
    shape = {"rows": rows, "classes": 2} | shape
    rows = int(shape.pop("rows") * shape.pop("share", 1))
    everything, classes = table(rows + rows // 10, **shape), shape["classes"]
    frame, fresh = everything[:rows].copy(), everything[rows:]
    options = {"max_depth": 8, "task": "classification" if classes else "regression"} | options
    criterion = options.get("criterion", "entropy" if "algorithm" in options else "gini")
    peer = DecisionTreeClassifier(criterion=criterion) if classes else DecisionTreeRegressor()
    peer.set_params(max_depth=options["max_depth"], random_state=0)

    grow, X, small = partial(dtcore.grow, frame, "y", **options), numbers(frame), rows < 10_000
    ours, model = timed(grow, 20 if small else 3)
    theirs, _ = timed(partial(peer.fit, X, frame.y), 20 if small else 1)
    boosted = "–"
    if with_xgboost and classes <= 2:
        seconds, _ = timed(partial(xgboost_tree, X, frame.y, classes, options["max_depth"]), 2)
        boosted = f"{seconds / ours:.1f}×"
    score = accuracy_score if classes else r2_score
    own, other = score(fresh.y, model.predict(fresh)), score(fresh.y, peer.predict(numbers(fresh)))
    memory = peak_bytes(grow) / (8 * frame.size)
    cells = [name, f"{model.nodes:,}", f"{ours:.3g} s", f"{theirs / ours:.1f}×"]
    row(*cells, *[boosted] * with_xgboost, f"{memory:.1f}×", f"{own:.4f} / {other:.4f}")
    if with_xgboost:
        trained = score(frame.y, model.predict(frame)), score(frame.y, peer.predict(X))
        assert np.isclose(*trained, atol=1e-3) and own > other - 0.01, "our tree is worse"


def main(rows):
    last = "Peak memory", "Score on new rows, ours / scikit-learn's"
    heading("Work", "Nodes", "Time", "Against scikit-learn", "Against XGBoost", *last)
    for name, shape, options in MAIN:
        compare(name, rows, shape, options, with_xgboost=True)
    for depth in (8, None):
        grows = (
            partial(dtcore.grow, table(size), "y", max_depth=depth) for size in (rows // 10, rows)
        )
        small, large = (timed(grow, 3)[0] for grow in grows)
        print(f"\nTen times the rows, depth {depth or 'unlimited'}: {large / small:.1f}× the time.")


def cliffs(rows):
    last = "Peak memory", "Score on new rows, ours / scikit-learn's"
    heading("Work", "Nodes", "Time", "Against scikit-learn", *last)
    for name, shape, options in CLIFFS:
        compare(name, rows, shape, options, with_xgboost=False)
