"""Tables and views of trees that many tests share."""

from pathlib import Path

import numpy as np
import pandas as pd

from dtcore.model import Model, state_of

ROOT = Path(__file__).resolve().parents[1]


def bundled(name):
    return pd.read_csv(ROOT / "datasets" / f"{name}.csv", keep_default_na=False, na_values=[""])


def case(name):
    return ROOT / "tests" / "cases" / f"{name}.csv"


def file(name):
    return ROOT / "tests" / "files" / name


def state(model):
    """What a model holds. The explorer's operations give that, and the API gives a `Model`."""
    return state_of(model) if isinstance(model, Model) else model


def public(model):
    """The `Model` of a state, for its documented methods."""
    return model if isinstance(model, Model) else Model(model)


def titles(model):
    """The splits in reading order."""
    fields = state(model).schema.fields
    return [
        n.split.title(fields[n.split.column]) for _, n, _ in state(model).root.walk() if n.split
    ]


def shape(model):
    """The tree without its thresholds: each node's path, column and rows."""
    return [
        (path, node.split and node.split.column, round(node.rows, 6))
        for path, node, _ in state(model).root.walk()
    ]


def leaves(model):
    return [node for _, node, _ in state(model).root.walk() if not node.children]


def random_table(seed, classes=2, gaps=0.0, rows=None, categories=True):
    """Numbers with and without ties, categories, and a target `y` that depends on some of them.

    With `classes=0` the target is a number.
    """
    random = np.random.default_rng(seed)
    rows = rows or int(random.integers(15, 60))
    frame = pd.DataFrame({"a": random.normal(size=rows).round(3), "b": random.integers(0, 5, rows)})
    frame["c"] = random.integers(0, 30, rows) / 4
    signal = frame["a"] + (frame["b"] > 2) + random.normal(size=rows)
    if categories:
        frame["d"] = random.choice(["red", "green", "blue", "grey", "pink"], rows)
        frame["e"] = random.choice(["on", "off"], rows)
        signal += frame["d"].isin(["red", "grey"])
    for name in frame if gaps else ():
        frame[name] = frame[name].where(random.random(rows) >= gaps)
    ranks = signal.rank(method="first").astype(int) - 1
    frame["y"] = [f"k{r * classes // rows}" for r in ranks] if classes else signal.round(2)
    return frame


def sort_every_number(monkeypatch):
    """Keep columns of numbers in sorted orders, as those of a large table are."""
    monkeypatch.setattr("dtcore.fit.index.MOST_SUMS", 0)
    monkeypatch.setattr("dtcore.fit.index.FEW_SUMS", 0)
