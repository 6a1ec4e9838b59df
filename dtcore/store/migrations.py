"""Bringing the JSON of a tree that an earlier release saved up to the present format."""

from collections.abc import Callable
from typing import Any

from dtcore.read.dates import USUAL_FIRST_YEAR
from dtcore.read.numbers import only_missing_word

# Only `from_sklearn` gave all of these in version 1, to a tree on a DataFrame.
_IMPORT_OPTIONS = {"criterion", "features", "min_samples_leaf", "min_samples_split"}


def _from_version_1(saved: dict[str, Any]) -> None:
    options = saved["options"]
    if saved["holdout_seen"] == "growing":  # The tree may have seen those rows, so they score none.
        saved["holdout_seen"] = saved["data"]["fingerprint"] = None
        options.pop("holdout", None)
        for node in saved["nodes"]:
            node.pop("holdout", None)
    saved["holdout_seen"] = [saved["holdout_seen"]] if saved["holdout_seen"] else []
    saved["holdout_by_position"] = bool(options.get("holdout"))
    saved["imported"] = None
    if (
        options.get("class_weight")
        and not saved["data"]["location"]
        and {*options} >= _IMPORT_OPTIONS
    ):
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
    target = saved["target"]
    target["costs"] = target["positive"] = target["cutoff"] = None
    if len(target.get("labels", ())) == 2:  # the rarer class is the positive one
        _, first, second = saved["nodes"][0]["train"]
        weights = target["class_weights"] or (1, 1)
        target["positive"] = int(second / weights[1] <= first / weights[0] * (1 + 1e-9))


def _from_version_3(saved: dict[str, Any]) -> None:
    """Version 4 only adds a key that a column may lack, and a word for `holdout_seen`."""


def _from_version_4(saved: dict[str, Any]) -> None:
    """Version 5 only adds options, and a server's address as a location."""


def _from_version_5(saved: dict[str, Any]) -> None:
    """Where a new default would have given another tree, the options ask for the old one."""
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
"""Each changes a document in place to the next version."""
