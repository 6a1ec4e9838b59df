"""Questions put to a tree: where is this node, and what becomes of this row?"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dtcore.columns.typed import typed_value
from dtcore.errors import DtreeError
from dtcore.model import Model
from dtcore.read.numbers import ALWAYS_GAPS, GAP_WORDS
from dtcore.tree.node import Outline, Path
from dtcore.tree.predict import decision_path, leaf_values, predictions
from dtcore.util.arrays import Array


def find_node(model: Model, wanted: str, after: Path) -> tuple[Path, int, int]:
    """The next node whose condition names a column or category, its place among all, and those."""
    wanted, outline, fields = wanted.strip().casefold(), Outline(model.root), model.schema.fields
    named = {c for c in model.columns_used if wanted in fields[c].name.casefold()}
    folded = {c: [name.casefold() for name in fields[c].categories] for c in model.columns_used}
    exact = any(wanted in names for names in folded.values())  # so `male` does not find `female`
    codes = {
        column: {
            i for i, name in enumerate(names) if name == wanted or (wanted in name and not exact)
        }
        for column, names in folded.items()
    }
    found = []
    for index, node in enumerate(outline.nodes):
        if (split := node.split) and (split.column in named or codes[split.column]):
            children = outline.children(index)
            by_category = zip(children, split.groups, strict=False)
            found += (
                children
                if split.column in named
                else [
                    child for child, group in by_category if codes[split.column].intersection(group)
                ]
            )
    if not wanted or not found:
        raise DtreeError(f"No node's condition has a column or category like '{wanted}'.")
    here = 0
    for branch in after:
        here = outline.children(here)[branch]
    found.sort()
    place = next((place for place, index in enumerate(found) if index > here), 0)
    return outline.path(found[place]), place + 1, len(found)


@dataclass(frozen=True, eq=False)
class Answer:
    ends: list[tuple[Path, float]]
    value: Array
    """The probabilities of the classes, or the number."""
    predicted: float
    """The class's index, or the number."""
    unseen: list[str]
    """The columns whose typed category training did not have."""


def ask(model: Model, typed: Mapping[int, str]) -> Answer:
    """The prediction for a typed row. A blank is a missing value."""
    values, unseen = [np.empty(0)] * len(model.schema.fields), []
    for column in model.columns_used:
        field, cell = model.schema.fields[column], typed.get(column, "").strip()
        if field.kind == "category":
            values[column] = np.array([field.code_of(cell)])
            unseen += [field.name] if values[column][0] < 0 and cell not in ALWAYS_GAPS else []
        else:
            is_missing = (
                cell in ALWAYS_GAPS or cell.lower() in GAP_WORDS or cell in field.spelling.gaps
            )
            number = np.nan if is_missing else typed_value(cell, field)
            values[column] = field.without_gap_values(np.array([number]))
    target, row = model.schema.target, np.zeros(1, int)
    rates = next(leaf_values(model.root, target.rates, values, row))[0]
    predicted = predictions(model.root, target, values, row)[0]
    return Answer(decision_path(model.root, values, 0), rates, float(predicted), unseen)
