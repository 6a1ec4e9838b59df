"""Why a row gets its prediction: its way down the tree, and what would change that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dtcore.columns.column import MISSING_CATEGORY, Field
from dtcore.explain.changes import Change, Row, as_columns, nearest_changes
from dtcore.explain.labels import edge_test
from dtcore.training.schema import Schema
from dtcore.tree.names import leaf_number
from dtcore.tree.node import Node
from dtcore.tree.predict import decision_path, leaf_values, predictions
from dtcore.tree.split import Split
from dtcore.tree.target import Classification, Regression
from dtcore.tree.tree import Path
from dtcore.util import text
from dtcore.util.arrays import Array
from dtcore.util.lazy import lazy


class Step(NamedTuple):
    """One split on a row's way."""

    field: Field
    split: Split
    branch: int
    value: str
    """The row's own."""
    rows: float
    before: Array
    """The class shares at the split's node, or its mean."""
    after: Array

    def test(self, width: int | None = None) -> str:
        return edge_test(self.split, self.field, self.branch, width)


@dataclass(frozen=True, eq=False)
class Why:
    """The prediction for one row. `row` has a value for each column that the tree splits on."""

    schema: Schema
    root: Node
    row: Row
    written: Mapping[int, str]
    """The cells that `row` does not tell: unseen categories, and blanks that are read as one."""
    derived: Callable[[Row], Row] | None = None
    """The row as a pipeline's steps would make it anew, once some of its values are set."""

    @lazy
    def _values(self) -> list[Array]:
        return as_columns(self.schema, [self.row])

    @lazy
    def ends(self) -> list[tuple[Path, float]]:
        """The leaves that the row ends in, and its share in each, the largest first."""
        return decision_path(self.root, self._values, 0)

    @property
    def path(self) -> Path:
        return self.ends[0][0]

    @lazy
    def rates(self) -> Array:
        """The probabilities of the classes, or the number."""
        rates = leaf_values(self.root, self.schema.probabilities, self._values, np.zeros(1, int))
        return np.asarray(rates[0])

    @lazy
    def predicted(self) -> float:
        """The class's index, or the number."""
        return float(predictions(self.root, self.schema.target, self._values, np.zeros(1, int))[0])

    @lazy
    def steps(self) -> list[Step]:
        """To the leaf that has most of the row."""
        nodes, rates, steps = self.root.lineage(self.path), self.schema.probabilities, []
        for node, child, branch in zip(nodes, nodes[1:], self.path, strict=False):
            assert node.split is not None
            field, value = self.schema.fields[node.split.column], self.row[node.split.column]
            if any((value <= c) != (value <= field.short_cuts.get(c, c)) for c in node.split.cuts):
                field = replace(field, short_cuts={})  # only the exact threshold explains this row
            figures = child.rows, rates(node.basis), rates(child.basis)
            steps.append(Step(field, node.split, branch, self.own(node.split.column), *figures))
        return steps

    @lazy
    def changes(self) -> list[Change]:
        return nearest_changes(self.schema, self.root, self.row, self._changed)

    def _changed(self, values: Row) -> Row:
        return {**(self.derived(values) if self.derived else self.row), **values}

    def after(self, change: Change) -> "Why":
        """The row once one of the `changes` is made."""
        return self._afters[id(change)]

    @lazy
    def _afters(self) -> dict[int, "Why"]:
        def after(values: Row) -> Why:
            written = {at: own for at, own in self.written.items() if at not in values}
            return Why(self.schema, self.root, self._changed(values), written)

        return {id(change): after(change.values) for change in self.changes}

    # In words

    def own(self, column: int) -> str:
        """The row's value in a column."""
        field, value = self.schema.fields[column], self.row[column]
        if field.kind == "number" and 0 < abs(value) < 1e7 and float(np.float32(value)) == value:
            value = float(str(np.float32(value)))  # as a column of 32-bit numbers shows it
        return self.written.get(column, replace(field, short_cuts={}).show(value)) or "missing"

    @property
    def prediction(self) -> str:
        target = self.schema.target
        if isinstance(target, Regression):
            return text.measure(self.predicted, target.spread)
        assert isinstance(target, Classification)
        return target.names[int(self.predicted)]

    @property
    def leaf(self) -> int:
        return leaf_number(self.root, self.path)

    @property
    def place(self) -> str:
        """Its leaf's number and name."""
        name = self.schema.segment_names.get(self.path)
        return f"leaf {self.leaf:,}" + (f", {name}" if name else "")

    def classes(self, most: int) -> list[int]:
        """Those worth a column: the predicted one, and then the largest on the way."""
        largest = np.max([self.rates, *(step.before for step in self.steps)], axis=0)
        order = sorted(np.flatnonzero(largest).tolist(), key=lambda label: -largest[label])
        return [*dict.fromkeys([int(self.predicted), *order])][:most]

    def shift(self, step: Step, label: int) -> str:
        """A class's share, or the mean, before and after a step."""
        target, ends = self.schema.target, (step.before[label], step.after[label])
        if isinstance(target, Regression):
            return " → ".join(text.measure(end, target.spread) for end in ends)
        shares = (text.percent(end).replace("100.0", "100") for end in ends)
        return " → ".join(f"{share:>5}" for share in shares).lstrip()

    def moves(self, change: Change, most: int = 1000) -> str:
        """As in `duration 42 → 39`, with each name and value cut to so many cells."""
        new = self.after(change)
        parts = ((self.schema.fields[at].name, self.own(at), new.own(at)) for at in change.values)
        clipped = ([text.clipped(words, most) for words in own] for own in parts)
        return " and ".join(f"{name} {old} → {value}" for name, old, value in clipped)

    def outcome(self, change: Change) -> str:
        """What follows a change's prediction: how sure it is or how far it moves, and its leaf."""
        new, target = self.after(change), self.schema.target
        if isinstance(target, Regression):
            rise = new.predicted - self.predicted
            size = ("+" if rise > 0 else "−") + text.measure(abs(rise))
        else:
            size = text.percent(new.rates[int(new.predicted)])
        return f"{size}, {new.place}"

    @property
    def changes_title(self) -> str:
        is_regression = isinstance(self.schema.target, Regression)
        if self.changes:
            return "Neighbouring leaves" if is_regression else "What would change it"
        return "No change would alter it" + ("" if self.root.children else ": the tree is one leaf")

    @property
    def notes(self) -> list[str]:
        notes = []
        if len(self.ends) > 1:
            said = f"Missing values share the row out over {text.leaves(len(self.ends))}"
            notes.append(f"{said}; this one has {text.percent(self.ends[0][1])}.")
        for column, cell in self.written.items():
            field = self.schema.fields[column]
            if not cell and (filled := field.show(self.row[column])) != MISSING_CATEGORY:
                notes.append(f"{field.name} is missing, which is read as {filled}.")
            elif cell:
                way = "" if field.cell_format.missing_category else ", so it counts as missing"
                notes.append(f"{field.name} had no {cell} in training{way}.")
        if self.schema.origin.derive and not self.derived:
            notes.append("The pipeline's own outputs are held as they are when a value changes.")
        return notes
