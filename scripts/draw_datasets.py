"""Draws the four synthetic tables in datasets/. The files there are the record; see its README."""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).resolve().parents[1] / "datasets"


def blobs(random):
    points = np.vstack([random.normal(centre, 0.7, (50, 2)) for centre in (1, 3)]).round(3)
    return {"x1": points[:, 0], "x2": points[:, 1], "ones": 1, "label": np.repeat([1, -1], 50)}


def line(random):
    x = pd.unique(random.normal(1, 1, 1200).round(4))[:1000]
    return {"x": x, "y": x}


def sine(random):
    x = random.uniform(0, 2 * np.pi, 200).round(3)
    return {"x": x, "y": (np.sin(x) + random.normal(0, 0.2, 200)).round(3)}


def xor(random):
    corners = np.repeat([[-1, -1], [-1, 1], [1, -1], [1, 1]], 100, axis=0)
    # The same 100 distances, shuffled, in every corner: neither column says anything alone.
    distance = random.uniform(0.05, 1, (100, 2))
    points = (corners * np.vstack([random.permuted(distance, axis=0) for _ in range(4)])).round(3)
    noise = random.uniform(-1, 1, (400, 2)).round(3)
    label = np.where(corners[:, 0] == corners[:, 1], "same", "different")
    columns = {"a": points[:, 0], "b": points[:, 1], "noise1": noise[:, 0], "noise2": noise[:, 1]}
    order = random.permutation(400)
    return {name: values[order] for name, values in (columns | {"label": label}).items()}


if __name__ == "__main__":
    for draw in (blobs, line, sine, xor):
        table = pd.DataFrame(draw(np.random.default_rng(0)))
        table.to_csv(FOLDER / f"{draw.__name__}.csv", index=False)
