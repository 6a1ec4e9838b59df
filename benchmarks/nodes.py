"""One node's candidates, and their stability."""

from functools import partial

from sklearn.datasets import load_breast_cancer
from sklearn.tree import DecisionTreeClassifier

import dtcore
from benchmarks.data import heading, row, table, timed
from dtcore.analysis import resample_splits
from dtcore.model import state_of
from dtcore.session import ranking_at


def stump(frame):
    return partial(
        DecisionTreeClassifier(max_depth=1).fit,
        frame.drop(columns="y").to_numpy(),
        frame.y.to_numpy(),
    )


def candidates(rows):
    frame = table(rows)
    model = state_of(dtcore.grow(frame, max_depth=12))
    peer, _ = timed(stump(frame))
    heading("Candidates of", "Rows", "Time", "Share of scikit-learn's depth-1 fit")
    row(
        "the root, with the first sort",
        f"{rows:,}",
        f"{timed(partial(ranking_at, model, ()))[0]:.3f} s",
        "–",
    )
    for depth in (0, 1, 3, 8):
        path = ()
        for _ in range(depth):
            sizes = [child.rows for child in model.root.at(path).children]
            path += (sizes.index(max(sizes)),) if sizes else ()
        seconds, found = timed(partial(ranking_at, model, path), 3)
        row(
            f"a node at depth {depth}",
            f"{len(found.batch.node_rows.rows):,}",
            f"{seconds:.3f} s",
            f"{seconds / peer:.0%}",
        )


def resampling(rows):
    cancer = load_breast_cancer(as_frame=True).frame.rename(columns={"target": "y"})
    heading("200 resamples of", "Time", "Share of 200 depth-1 fits")
    for name, frame in (
        ("breast cancer, 569 × 30", cancer),
        (f"{rows // 10:,} × 20", table(rows // 10)),
    ):
        found = ranking_at(state_of(dtcore.grow(frame, max_depth=0)), ())
        ours, _ = timed(partial(resample_splits, found, 200), 2)
        peer, _ = timed(stump(frame), 5)
        row(name, f"{ours:.2f} s", f"{ours / (200 * peer):.0%}")
