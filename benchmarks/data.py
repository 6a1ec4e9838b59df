"""The tables that are timed, and how results are printed."""

import time

import numpy as np
import pandas as pd


def table(rows, columns=20, classes=2, gaps=0.0, levels=0, decimals=None, seed=0):
    """Normal columns and a noisy target `y` that depends on six. No classes means regression.

    With `levels`, every fourth column is a category, and the first of them matters.
    """
    random = np.random.default_rng(seed)
    x = random.normal(size=(columns, rows))
    signal = x[1] + x[2] * x[3] + np.sin(2 * x[5]) + 0.5 * x[6] - 0.5 * np.abs(x[7])
    signal += 0.6 * random.normal(size=rows)
    frame = {}
    for index, values in enumerate(x):
        if levels and index % 4 == 0:
            codes = random.integers(levels, size=rows)
            signal += random.normal(size=levels)[codes] * (index == 0)
            values = pd.Categorical.from_codes(codes, [f"c{code}" for code in range(levels)])
        elif decimals is not None:
            values = values.round(decimals)
        if gaps:
            values[random.random(rows) < gaps] = np.nan
        frame[f"x{index}"] = values
    frame["y"] = pd.qcut(signal, classes, labels=False) if classes else signal
    return pd.DataFrame(frame)


def timed(work, repeats=1):
    """The least wall time of some runs, and the last one's result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
