"""A tree with all that is needed to use it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtcore import edit, store
from dtcore.arrays import Array
from dtcore.errors import DtreeError, Progress, silent
from dtcore.explain.listing import tree_lines
from dtcore.explain.solution import solution
from dtcore.export.formats import export
from dtcore.files import writing
from dtcore.options import Options
from dtcore.predict import leaf_numbers, leaf_values, predictions
from dtcore.prune import methods
from dtcore.prune.plan import Plan
from dtcore.read.raw import Origin, Raw
from dtcore.read.source import Source, path_of
from dtcore.survey import Study
from dtcore.table.schema import Schema
from dtcore.table.table import Table
from dtcore.table.typed import NewRows, conform, read_new
from dtcore.target import Classes, Label
from dtcore.tree import Node, Outline


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A decision tree. `dtcore.grow`, `dtcore.load` and `dtcore.from_sklearn` make one."""

    schema: Schema
    root: Node
    study: Study | None = None
    """The data, if it is at hand."""
    pruning: Plan | None = None
    """How this very tree came from a larger one, if it did."""

    @classmethod
    def on(cls, table: Table, root: Node) -> "Model":
        return cls(table.schema, root, Study(table))

    @property
    def nodes(self) -> int:
        return self.root.size

    @property
    def leaves(self) -> int:
        return self.root.leaves

    @property
    def depth(self) -> int:
        return self.root.height

    @property
    def classes(self) -> tuple[Label, ...] | None:
        return self.schema.target.labels if isinstance(self.schema.target, Classes) else None

    @property
    def data(self) -> Study:
        if self.study is None:
            raise DtreeError(
                "That needs the tree's data. Start with: dtree-tui TREE.json --data FILE"
            )
        return self.study

    @cached_property
    def columns_used(self) -> list[int]:
        return sorted({node.split.column for node in Outline(self.root).nodes if node.split})

    def with_root(self, root: Node) -> "Model":
        return Model(self.schema, root, self.study)

    def pruned(self, plan: Plan, step: int) -> "Model":
        seen = self.schema.holdout_seen or ("pruning" if plan.uses_holdout else None)
        schema = replace(self.schema, holdout_seen=seen)
        return Model(schema, plan.tree(step), self.study, plan if step == plan.chosen else None)

    def conform(self, raw: Raw, options: Options | None = None) -> NewRows:
        return conform(raw, self.schema.fields, self.columns_used, options or Options())

    def read(
        self, source: Source, options: Options, progress: Progress = silent
    ) -> tuple[Origin, Raw]:
        needed = [self.schema.fields[column].name for column in self.columns_used]
        return read_new(source, options, self.schema.origin.layout, needed, progress)

    def _rows(self, frame: Source | NewRows) -> tuple[list[Array], Array]:
        if not isinstance(frame, NewRows):
            frame = self.conform(self.read(frame, Options())[1])
        return frame.values, np.arange(frame.rows)

    def predict(self, frame: Source | NewRows, progress: Progress = silent) -> Array:
        """Each row's class or number. Columns are found by name."""
        decided = predictions(self.root, self.schema.target, *self._rows(frame), progress)
        if self.classes is None:
            return decided
        plain = not any(isinstance(label, str) for label in self.classes)
        return np.asarray(np.array(self.classes, None if plain else object)[decided])

    def predict_proba(self, frame: Source | NewRows) -> pd.DataFrame:
        """Each row's class shares, with a column for each class."""
        if self.classes is None:
            raise DtreeError("Class shares need classes, and this tree predicts a number.")
        shares = np.concatenate([*leaf_values(self.root, self.schema.target, *self._rows(frame))])
        index = frame.index if isinstance(frame, pd.DataFrame) else None
        return pd.DataFrame(shares, index, list(self.classes))

    def apply(self, frame: Source | NewRows) -> Array:
        """Each row's leaf, counted from 1 in reading order; the one it is most in, if several."""
        return leaf_numbers(self.root, *self._rows(frame))

    def export(self, format: str, max_depth: int | None = None, table: str = "data") -> str:
        """The tree as rules, dot, svg, mermaid, sql or python."""
        return export(self.schema, self.root, format, max_depth, table)

    def explain(self, progress: Progress = silent) -> str:
        """The worked solution, in Markdown."""
        return solution(self.data, self.root, self.pruning, progress)

    def save(self, path: str | Path, progress: Progress = silent) -> None:
        schema = self.schema
        if self.study is not None:
            schema = replace(schema, fingerprint=self.study.table.fingerprint)
        self.write(path, store.lines(schema, self.root, Path(path).expanduser().parent, progress))

    def write(self, path: str | Path, lines: Iterable[str]) -> None:
        """Write a file atomically, unless it is this tree's data."""
        with writing(path, [path_of(self.schema.origin)]) as stream:
            stream.writelines(lines)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the tree, and not its data."""
        return Model, (self.schema, self.root)

    def __str__(self) -> str:
        return "\n".join(tree_lines(self.schema, self.root))

    def __repr__(self) -> str:
        return f"<Model of {self.schema.target.name!r}: {self.leaves} leaves, depth {self.depth}>"


def fit(table: Table, progress: Progress = silent) -> Model:
    """Grow and prune as the table's rules say."""
    methods.check(table)
    model = Model.on(table, edit.grown(table, progress))
    plan = methods.plan(table, model.root, progress)
    return model if plan is None else model.pruned(plan, plan.chosen)
