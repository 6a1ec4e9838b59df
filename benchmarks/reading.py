"""Reading a CSV in the forms that people save, against pandas when it is told the form."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import dtcore
from benchmarks.data import heading, row, table, timed

WORDS = "the parcel came late and wet, but support was kind; 2 items were missing"


def forms(rows):
    """Each form's table, and what pandas is told in writing it and in reading it."""
    random, plain = np.random.default_rng(0), table(rows, 10, decimals=4)
    seconds = pd.to_timedelta(random.integers(3e8, size=rows), unit="s")
    timed_rows = plain.assign(x0=pd.Timestamp("2015-01-01") + seconds)
    comments = [" ".join(words) for words in random.choice(WORDS.split(), (rows, 8))]
    money = {name: (plain[name].abs() * 5000).map("{:,.2f}".format) for name in ("x0", "x1")}
    european, day_first = {"sep": ";", "decimal": ","}, {"date_format": "%d/%m/%Y %H:%M"}
    return {
        "plain numbers": (plain, {}, {}),
        "categories and blanks": (table(rows, 10, gaps=0.05, levels=50, decimals=4), {}, {}),
        "NA for missing values": (table(rows, 10, gaps=0.05, decimals=4), {"na_rep": "NA"}, {}),
        "decimal commas": (plain, european, european),
        "a column of free text": (plain.assign(x0=comments), {}, {}),
        "a column of ISO times": (timed_rows, {}, {"parse_dates": ["x0"]}),
        "a column of day-first times": (
            timed_rows,
            day_first,
            {"parse_dates": ["x0"], **day_first},
        ),
        "two columns with thousands separators": (plain.assign(**money), {}, {"thousands": ","}),
    }


def main(rows):
    sizes, cells = (rows // 10, rows), {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for size in sizes:
            for name, (frame, writing, told) in forms(size).items():
                frame.to_csv(path, index=False, **writing)
                peer, _ = timed(partial(pd.read_csv, path, **told), 3)
                growing, _ = timed(partial(dtcore.grow, path, "y", max_depth=1), 3)
                model = dtcore.grow(path, "y", max_depth=6)
                predicting, _ = timed(partial(model.predict, path), 3)
                own = f"{peer:.3f} s", f"{growing / peer:.1f}×", f"{predicting / peer:.1f}×"
                cells.setdefault(name, []).extend(own)
    names = ((f"pandas, {size:,} rows", "Growing", "Predicting") for size in sizes)
    heading("A CSV with", *(name for own in names for name in own))
    for name, own in cells.items():
        row(name, *own)
