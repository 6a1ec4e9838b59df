"""Why a row gets its prediction: its way down the tree, and what would change the prediction.

`Why` holds the figures and puts them into words, for the command and for the explorer alike.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain.changes import ChangeSearch, RowValues, as_columns
from dtcore.explain.labels import edge_test
from dtcore.lazy import lazy
from dtcore.tree import (
    MISSING_CATEGORY,
    Field,
    Node,
    Path,
    Regression,
    Schema,
    Split,
    decision_path,
    leaf_number,
    leaf_values,
    predictions,
)

_ONLY_ROW = np.zeros(1, int)


class PathStep(NamedTuple):
    """One split on a row's way down the tree."""

    field: Field
    split: Split
    branch: int
    value: str
    """The row's value in the split's column."""
    rows: float
    """The training rows that took the same branch."""
    before: Array
    """The class shares, or the mean, at the node that is split."""
    after: Array
    """The class shares, or the mean, in the branch that the row takes."""

    def test(self, width: int | None = None) -> str:
        return edge_test(self.split, self.field, self.branch, width)


class Counterfactual(NamedTuple):
    """A change that alters a row's prediction: the columns that it sets, and the changed row."""

    columns: list[int]
    after: "Why"


@dataclass(frozen=True, eq=False)
class Why:
    """The prediction for one row, with its reasons."""

    schema: Schema
    root: Node
    row: RowValues
    """A value for each column that the tree splits on."""
    written: Mapping[int, str]
    """The text of each cell that `row` loses: an unseen category, or a blank read as a category."""
    derived: Callable[[RowValues], RowValues] | None = None
    """For an imported pipeline, a function from changed values to the row that its steps make."""

    # The figures

    @lazy
    def predicted(self) -> float:
        """The index of the predicted class, or the predicted number."""
        return float(predictions(self.root, self.schema.target, self._columns, _ONLY_ROW)[0])

    @lazy
    def rates(self) -> Array:
        """The probabilities of the classes, or the predicted number alone."""
        rates = leaf_values(self.root, self.schema.probabilities, self._columns, _ONLY_ROW)
        return np.asarray(rates[0])

    @property
    def path(self) -> Path:
        """The path to the row's leaf. If the row is shared out, it is the leaf with most of it."""
        path, _ = self._leaf_shares[0]
        return path

    @property
    def leaf(self) -> int:
        return leaf_number(self.root, self.path)

    @lazy
    def steps(self) -> list[PathStep]:
        nodes = self.root.lineage(self.path)
        return [self._step(node, branch) for node, branch in zip(nodes, self.path, strict=False)]

    @lazy
    def changes(self) -> list[Counterfactual]:
        """The nearest changes that would alter the prediction, the nearest first."""
        search = ChangeSearch(self.schema, self.root, self.row, self._changed_row)
        return [self._counterfactual(values) for values in search.nearest()]

    @lazy
    def _columns(self) -> list[Array]:
        return as_columns(self.schema, [self.row])

    @lazy
    def _leaf_shares(self) -> list[tuple[Path, float]]:
        """The leaves that the row ends in, with its share in each, the largest first."""
        return decision_path(self.root, self._columns, 0)

    def _step(self, node: Node, branch: int) -> PathStep:
        split = node.split
        assert split is not None
        field = self.schema.fields[split.column]
        value = self.row[split.column]
        # A threshold is shown rounded, unless the row would then seem to be on the wrong side.
        if any(
            (value <= cut) != (value <= field.shown_thresholds.get(cut, cut)) for cut in split.cuts
        ):
            field = replace(field, shown_thresholds={})
        child = node.children[branch]
        return PathStep(
            field=field,
            split=split,
            branch=branch,
            value=self._shown_value(split.column),
            rows=child.rows,
            before=self.schema.probabilities(node.basis),
            after=self.schema.probabilities(child.basis),
        )

    def _changed_row(self, values: RowValues) -> RowValues:
        row = self.derived(values) if self.derived else self.row
        return {**row, **values}

    def _counterfactual(self, values: RowValues) -> Counterfactual:
        written = {column: cell for column, cell in self.written.items() if column not in values}
        after = replace(self, row=self._changed_row(values), written=written, derived=None)
        return Counterfactual(list(values), after)

    # The words

    @property
    def prediction(self) -> str:
        names = self.schema.target.names
        return names[int(self.predicted)] if names else self._shown_number(self.predicted)

    @property
    def verdict(self) -> str:
        """The prediction, with its probability if it is a class."""
        if not self.schema.target.labels:
            return self.prediction
        return f"{self.prediction} ({self._probability})"

    @property
    def place(self) -> str:
        """The leaf's number, and its name if it has one."""
        name = self.schema.segment_names.get(self.path)
        return f"leaf {self.leaf:,}, {name}" if name else f"leaf {self.leaf:,}"

    def rate_names(self, most: int) -> dict[int, str]:
        """The classes whose rates are shown at each step, as names by index.

        The predicted class comes first, and then those with the largest shares on the way. A
        regression has one rate, its mean or median.
        """
        if not self.schema.target.labels:
            return {0: self.schema.statistic}
        predicted = int(self.predicted)
        largest = np.max([self.rates, *(step.before for step in self.steps)], axis=0)
        others = [label for label in np.flatnonzero(largest).tolist() if label != predicted]
        others.sort(key=lambda label: -largest[label])
        return {label: self.schema.target.names[label] for label in [predicted, *others][:most]}

    def shift(self, step: PathStep, index: int) -> str:
        """A rate before and after a step, as in `38.4% → 74.2%`. `index` is from `rate_names`."""
        rates = step.before[index], step.after[index]
        if not self.schema.target.labels:
            return " → ".join(map(self._shown_number, rates))
        before, after = (text.percent(rate).replace("100.0", "100") for rate in rates)
        return f"{before} → {after:>5}"

    @property
    def changes_title(self) -> str:
        if self.changes:
            return "What would change it" if self.schema.target.labels else "Neighbouring leaves"
        if self.root.children:
            return "No change would alter it"
        return "No change would alter it: the tree is one leaf"

    def moves(self, change: Counterfactual, width: int = 1000) -> str:
        """A change as in `duration 42 → 39`, with each name and value cut to a width."""
        moves = []
        for column in change.columns:
            name = text.clipped(self.schema.fields[column].name, width)
            old = text.clipped(self._shown_value(column), width)
            new = text.clipped(change.after._shown_value(column), width)
            moves.append(f"{name} {old} → {new}")
        return " and ".join(moves)

    def outcome(self, change: Counterfactual) -> str:
        """The changed row's probability (in a regression, its rise or fall) and its leaf."""
        after = change.after
        if self.schema.target.labels:
            return f"{after._probability}, {after.place}"
        rise = after.predicted - self.predicted
        sign = "+" if rise > 0 else "−"
        return f"{sign}{text.measure(abs(rise))}, {after.place}"

    @property
    def notes(self) -> list[str]:
        """What the steps do not show: how missing and unseen values were read."""
        notes = []
        if len(self._leaf_shares) > 1:
            _, share = self._leaf_shares[0]
            notes.append(
                f"Missing values share the row out over {text.leaves(len(self._leaf_shares))}; "
                f"this one has {text.percent(share)}."
            )
        for column, cell in self.written.items():
            field = self.schema.fields[column]
            if cell:
                reading = "" if field.cell_format.missing_category else ", so it counts as missing"
                notes.append(f"{field.name} had no {cell} in training{reading}.")
                continue
            filled = field.show(self.row[column])
            if filled != MISSING_CATEGORY:
                notes.append(f"{field.name} is missing, which is read as {filled}.")
        if self.schema.origin.derive and not self.derived:
            notes.append("The pipeline's own outputs are held as they are when a value changes.")
        return notes

    @property
    def _probability(self) -> str:
        return text.percent(self.rates[int(self.predicted)])

    def _shown_value(self, column: int) -> str:
        if column in self.written:
            return self.written[column] or "missing"
        field = replace(self.schema.fields[column], shown_thresholds={})
        value = self.row[column]
        if field.kind == "number" and 0 < abs(value) < 1e7 and float(np.float32(value)) == value:
            value = float(str(np.float32(value)))  # a 32-bit 0.1 is not shown as 0.10000000149
        return field.show(value) or "missing"

    def _shown_number(self, number: float) -> str:
        target = self.schema.target
        assert isinstance(target, Regression)
        return text.measure(number, target.spread)
