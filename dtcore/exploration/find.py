"""Questions put to a tree: where is this node, and what becomes of this row?"""

from collections.abc import Mapping

import numpy as np

from dtcore.columns.typed import typed_cell
from dtcore.errors import DtreeError
from dtcore.explain.why import Why
from dtcore.model import Model
from dtcore.read.numbers import ALWAYS_MISSING
from dtcore.tree.tree import Path
from dtcore.util.arrays import owners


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


def ask(model: Model, typed: Mapping[int, str]) -> Why:
    """The prediction for a typed row. A blank is a missing value."""
    row, written = dict[int, float](), {}
    for column in model.columns_used:
        field, cell = model.schema.fields[column], typed.get(column, "").strip()
        if field.kind == "category":
            row[column] = field.code_of(cell)
            if (row[column] < 0 and cell not in ALWAYS_MISSING) or (row[column] >= 0 and not cell):
                written[column] = cell
        else:
            row[column] = typed_cell(cell, field)
    return Why(model.schema, model.root, row, written)
