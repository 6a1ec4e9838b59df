"""Bringing the JSON of a tree that an earlier release saved up to the present format.

Each migration changes a parsed file in place, from one version of the format to the next. A change
to the format needs a new one here, and a fixture of its own in tests/fixtures.
"""

from collections.abc import Callable
from typing import Any

from dtcore.read import USUAL_FIRST_YEAR, only_missing_word

# Version 1 did not mark imported trees. They are known by having all these options, and no file.
_IMPORT_OPTIONS = {"criterion", "features", "min_samples_leaf", "min_samples_split"}


def _from_version_1(saved: dict[str, Any]) -> None:
    """Keep drawing the holdout, and reading the cells, as version 1 did."""
    options = saved["options"]
    if saved["holdout_seen"] == "growing":
        # The tree may have been grown on the holdout's rows, so the holdout is dropped.
        saved["holdout_seen"] = None
        saved["data"]["fingerprint"] = None
        options.pop("holdout", None)
        for node in saved["nodes"]:
            node.pop("holdout", None)
    saved["holdout_seen"] = [saved["holdout_seen"]] if saved["holdout_seen"] else []
    saved["holdout_by_position"] = bool(options.get("holdout"))
    saved["imported"] = None
    is_import = not saved["data"]["location"] and set(options) >= _IMPORT_OPTIONS
    if is_import and options.get("class_weight"):
        saved["target"]["class_weights"] = None  # so that its shares stay scikit-learn's
        saved["imported"] = {"weighted": True}
    for column in saved["columns"]:
        read = column["read"]
        if column["kind"] == "date":
            read["first_year"] = USUAL_FIRST_YEAR
        elif column["kind"] == "number":
            read["no_shorthand"] = bool(read.get("lenient"))
        elif not column["gaps"]:
            read["gap_category"] = only_missing_word(column.get("categories", ()))


def _from_version_2(saved: dict[str, Any]) -> None:
    """Version 3 adds costs, the positive class and the cut-off."""
    target = saved["target"]
    target.update(costs=None, positive=None, cutoff=None)
    if len(target.get("labels", ())) == 2:  # the rarer class is the positive one
        _, first, second = saved["nodes"][0]["train"]
        weights = target["class_weights"] or (1, 1)
        target["positive"] = int(second / weights[1] <= first / weights[0] * (1 + 1e-9))


def _from_version_3(saved: dict[str, Any]) -> None:
    """Version 4 only adds a column's optional `short_cuts`, and `depth` in `holdout_seen`."""


def _from_version_4(saved: dict[str, Any]) -> None:
    """Version 5 only adds options, and a server's address as a location."""


def _from_version_5(saved: dict[str, Any]) -> None:
    """Version 6 changes some defaults. An older tree gets options that keep the old behaviour."""
    saved["holdout_seen"] = bool(saved["holdout_seen"])  # It was a list of reasons.
    options = saved["options"]
    if options.get("prune") == "cost-complexity":
        options["prune_rule"] = "one-se"
    for column in saved["columns"]:
        if column["kind"] == "number":
            column["read"]["as_held"] = True
        is_many = len(column.get("categories", ())) > 32 and not column.get("ordered")
        if is_many and options.get("algorithm", "cart") == "cart":
            options["category_charge"] = "off"


MIGRATIONS: list[Callable[[dict[str, Any]], None]] = [
    _from_version_1,
    _from_version_2,
    _from_version_3,
    _from_version_4,
    _from_version_5,
]
"""The first migration takes a file from version 1 to version 2."""
