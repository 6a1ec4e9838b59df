"""Importing, imitating and explaining, through Python and through the commands."""

import tempfile
from functools import partial
from pathlib import Path

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import dtcore
from benchmarks.data import heading, row, table, timed
from benchmarks.handover import SMALL, command


def pipeline(final):
    categories = make_column_selector(dtype_exclude="number")
    encoding = OneHotEncoder(sparse_output=False), categories
    return make_pipeline(make_column_transformer(encoding, remainder=StandardScaler()), final)


def steps(rows, folder):
    frame, data, tree = table(rows, levels=8, decimals=3), folder / "data.csv", folder / "tree.json"
    frame.to_csv(data, index=False)
    X, y = frame.drop(columns="y"), frame.y
    fitting, shallow = timed(partial(pipeline(DecisionTreeClassifier(max_depth=6)).fit, X, y), 1)
    deep = pipeline(DecisionTreeClassifier()).fit(X[:100_000], y[:100_000])
    boosted = pipeline(HistGradientBoostingClassifier(max_iter=30)).fit(X[:20_000], y[:20_000])
    model, full = dtcore.grow(frame, "y", max_depth=6), dtcore.grow(frame, "y")
    model.save(tree)
    work = {
        "importing that pipeline": partial(dtcore.from_sklearn, shallow, X, y),
        "importing a full tree, of up to 100,000 rows": partial(
            dtcore.from_sklearn, deep, X[:100_000], y[:100_000]
        ),
        "imitating 30 boosted trees": partial(dtcore.approximate, boosted, X),
        "`model.why` at depth 6": partial(model.why, X.iloc[7]),
        "`model.why` in the full tree": partial(full.why, X.iloc[7]),
        "`dtree why`": command("why", tree, data, "--row", 8),
        "the worked solution": model.explain,
    }
    times = {name: timed(own, 2)[0] for name, own in work.items()}
    return {"scikit-learn's fit of a pipeline of depth 6": fitting, **times}


def main(rows):
    times = []
    for size in (SMALL, rows):
        with tempfile.TemporaryDirectory() as folder:
            times.append(steps(size, Path(folder)))
    heading("Work", *(f"{size:,} rows" for size in (SMALL, rows)))
    for name in times[0]:
        row(name, *(f"{own[name]:.3f} s" for own in times))
