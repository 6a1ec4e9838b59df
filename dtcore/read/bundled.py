"""The tables that come with the program."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dtcore.options import Options


class Bundled(NamedTuple):
    """A bundled table's name, size and target, and what it is good for learning."""

    name: str
    rows: int
    target: str
    teaches: str

    @property
    def path(self) -> Path:
        # A wheel has the folder inside the package; a checkout has it beside the package.
        package = Path(__file__).resolve().parents[1]
        inside = package / "datasets"
        return (inside if inside.is_dir() else package.parent / "datasets") / f"{self.name}.csv"


BUNDLED = {
    table.name: table
    for table in (
        Bundled("twelve-points", 12, "y", "thresholds, small enough to check by hand"),
        Bundled("tennis", 14, "play", "the classic ID3 example: categories only"),
        Bundled("tennis-numeric", 14, "play", "C4.5 with numbers beside categories"),
        Bundled("watermelon", 17, "好瓜", "gain against gain ratio, and an empty branch"),
        Bundled("watermelon-numeric", 17, "好瓜", "thresholds chosen by information gain"),
        Bundled("watermelon-missing", 17, "好瓜", "missing values shared between branches"),
        Bundled("iris", 150, "species", "three classes, and a tie at the root"),
        Bundled("penguins", 344, "species", "numbers, categories, a few missing values"),
        Bundled("wine", 178, "cultivar", "many columns that score nearly alike"),
        Bundled("titanic", 891, "Survived", "missing values, identifiers, overfitting"),
        Bundled("credit", 1000, "class", "building a segmentation by hand"),
        Bundled("auto-mpg", 398, "mpg", "regression: splits that lower variance"),
        Bundled("blobs", 100, "label", "decision regions, and a useless column"),
        Bundled("xor", 400, "label", "what a greedy search cannot see"),
        Bundled("line", 1000, "y", "how steps approach a straight line"),
        Bundled("sine", 200, "y", "fitting a curve, then fitting its noise"),
    )
}

_LESSONS = {
    "tennis": "id3",
    "tennis-numeric": "c45",
    "watermelon": "id3",
    "watermelon-numeric": "id3",
    "watermelon-missing": "id3",
}
"""The algorithm that a table's textbook uses, where that is not CART."""


def lesson_options(location: str | None, given: Mapping[str, Any]) -> Options:
    """The given options, with the textbook's algorithm if `location` is a table in `_LESSONS`.

    The explorer opens a table with these. An algorithm or a criterion that is given takes priority.
    """
    options = Options().changed(given)
    if location not in _LESSONS or given.get("algorithm") or given.get("criterion"):
        return options
    return options.changed({"algorithm": _LESSONS[location]})
