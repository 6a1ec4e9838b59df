"""The example at the top of tree/sql.py is what the export writes."""

import re

import pandas as pd

import dtcore
from dtcore.tree import sql

EVENLY_DIVIDED = pd.DataFrame(
    {
        "age": [20, 25, 22, 28, 40, 50, 45, 60],
        "job": list("aabbabab"),
        "y": [0, 0, 4, 4, 10, 10, 10, 10],
    }
)


def on_one_line(words):
    return " ".join(words.split())


def test_every_case_in_the_example_is_in_the_export():
    exports = ""
    for missing in ("learn", "fractional"):
        model = dtcore.grow(EVENLY_DIVIDED, "y", task="regression", missing=missing)
        exports += on_one_line(model.export("sql"))
    on_lines = re.findall(r"(?ms)^    CASE$.*?^    END$", sql.__doc__)
    averages = re.findall(r"(?ms)^    CASE WHEN .*?\n\n", sql.__doc__)
    assert (len(on_lines), len(averages)) == (2, 1)
    for example in on_lines + averages:
        assert on_one_line(example) in exports
