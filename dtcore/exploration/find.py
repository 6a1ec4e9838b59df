"""Questions put to a tree: where is this node, and what becomes of this row?"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dtcore.columns.typed import typed_value
from dtcore.errors import DtreeError
from dtcore.model import Model
from dtcore.read.numbers import ALWAYS_MISSING, MISSING_WORDS
from dtcore.tree.predict import decision_path, leaf_values, predictions
from dtcore.tree.tree import Path
from dtcore.util.arrays import Array, owners


def find_node(model: Model, wanted: str, after: Path) -> tuple[Path, int, int]:
    """The next node whose condition names a column or category, its place among all, and those."""
    wanted, tree, fields = wanted.strip().casefold(), model.root.tree, model.schema.fields
    folded = {c: [name.casefold() for name in fields[c].categories] for c in model.columns_used}
    exact = any(wanted in names for names in folded.values())  # so `male` does not find `female`
    splits = tree.splits
    column, branch_of_code = splits.column[splits.node], owners(splits.named)
    matches = np.isin(column, [c for c in folded if wanted in fields[c].name.casefold()])
    for own, names in folded.items():
        codes = [
            i for i, name in enumerate(names) if name == wanted or (wanted in name and not exact)
        ]
        if codes:
            named = branch_of_code[np.isin(splits.codes, codes)]
            matches[named[column[named] == own]] = True
    if not wanted or not len(nodes := np.sort(tree.child[matches])):
        raise DtreeError(f"No node's condition has a column or category like '{wanted}'.")
    place = int(nodes.searchsorted(tree.index(after), "right")) % len(nodes)
    return tree.path(nodes.item(place)), place + 1, len(nodes)


@dataclass(frozen=True, eq=False)
class Answer:
    """The prediction for one row, and the leaves that it ends in."""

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
            unseen += [field.name] if values[column][0] < 0 and cell not in ALWAYS_MISSING else []
        else:
            is_missing = (
                cell in ALWAYS_MISSING
                or cell.lower() in MISSING_WORDS
                or cell in field.spelling.missing_words
            )
            number = np.nan if is_missing else typed_value(cell, field)
            values[column] = field.without_sentinels(np.array([number]))
    target, row = model.schema.target, np.zeros(1, int)
    rates = leaf_values(model.root, target.rates, values, row)[0]
    predicted = predictions(model.root, target, values, row)[0]
    return Answer(decision_path(model.root, values, 0), rates, float(predicted), unseen)
