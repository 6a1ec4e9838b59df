"""A tree with all that is needed to use it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtcore import text, tree_file
from dtcore.analysis.evaluation import Comparison, compare
from dtcore.analysis.scores import Score, tree_scores
from dtcore.analysis.segments import Medians, SegmentTable, leaf_medians
from dtcore.arrays import Array
from dtcore.database.dataset import Data
from dtcore.database.prepare import CountedReader
from dtcore.database.queries import check_query_was_run
from dtcore.errors import DtreeError, warn
from dtcore.explain.listing import tree_lines
from dtcore.explain.why import Row, Why
from dtcore.export.diagram import Page
from dtcore.export.formats import check_options, export
from dtcore.export.frames import Evaluation, csv_of, segments_frame
from dtcore.export.handout import Handout, printed_table
from dtcore.export.sql import SqlTable
from dtcore.export.why import Explanation, as_cell
from dtcore.files import check_destination, expanded, writing
from dtcore.fit import edit
from dtcore.fit.memory import MemoryDataset
from dtcore.fit.plan import Plan
from dtcore.fit.pruning import check_pruning, plan_pruning
from dtcore.loading import NewReader
from dtcore.options import DEFAULTS, HANDOUTS, OF_CLASSES, OF_READING, Options
from dtcore.read.raw import Raw
from dtcore.read.source import Source, path_of
from dtcore.read.structured import as_frame, as_one_row
from dtcore.table.new_rows import NewRows, one_row
from dtcore.table.new_sample import Meanings, SampleReader
from dtcore.tree.costs import pinned, redecided
from dtcore.tree.node import Node, carried, renamed
from dtcore.tree.predict import leaf_numbers, leaf_values, predictions
from dtcore.tree.schema import Schema
from dtcore.tree.target import Classification, Label


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A decision tree. `dtcore.grow`, `dtcore.load` and `dtcore.from_sklearn` make one."""

    schema: Schema
    root: Node
    dataset: Data | None = None
    """The data, if it is at hand."""
    pruning: Plan | None = None
    """How this very tree came from a larger one, if it did."""
    saved_medians: Medians | None = None
    """What a regression tree's file says of its leaves, for use without the data."""

    @classmethod
    def opened(cls, path: str | Path) -> "Model":
        schema, root, medians = tree_file.read(path)
        return cls(schema, root, saved_medians=medians)

    @classmethod
    def on(cls, dataset: Data, root: Node) -> "Model":
        return cls(dataset.schema, root, dataset)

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
        return self.schema.target.labels if isinstance(self.schema.target, Classification) else None

    @property
    def data(self) -> Data:
        if self.dataset is None:
            raise DtreeError(
                "That needs the tree's data. Start with: dtree-tui TREE.json --data FILE"
            )
        return self.dataset

    @property
    def columns_used(self) -> list[int]:
        return self.root.tree.columns_used

    @property
    def has_holdout(self) -> bool:
        return self.root.holdout_stats is not None

    def with_holdout_seen(self, seen: bool) -> "Model":
        if seen == self.schema.holdout_seen:
            return self
        return replace(self, schema=replace(self.schema, holdout_seen=seen))

    def with_root(self, root: Node) -> "Model":
        return Model(self.schema, root, self.dataset)

    def with_own_figures(self) -> "Model":
        """An imported tree with every figure from the rows at hand, as a change to it needs."""
        if self.schema.imported is None:
            return self
        dataset = self.data
        schema = replace(dataset.schema, segment_names=self.schema.segment_names)
        return Model(schema, edit.refit_all(dataset, self.root), self.dataset)

    def pruned(self, plan: Plan, step: int) -> "Model":
        seen = self.schema.holdout_seen or plan.uses_holdout
        schema = replace(self.schema, holdout_seen=seen, imported=None)
        model = Model(schema, plan.tree(step), self.dataset, plan if step == plan.chosen else None)
        return model.with_names_of(self)

    def with_names_of(self, other: "Model") -> "Model":
        """With the other's names, on the nodes that both trees have."""
        if not (names := other.schema.segment_names):
            return self
        moved = carried(names, (other.root, other.schema.fields), (self.root, self.schema.fields))
        kept = {new: names[old] for old, new in moved.items()}
        return replace(self, schema=replace(self.schema, segment_names=kept))

    def relabel(self, name: Mapping[int, str] | None = None, **deciding: Any) -> "Model":
        """The same splits, with names for leaves by their numbers, or with another `positive`,
        `cost` or `cutoff`. Either of the first two takes an earlier cut-off away. No row is read.
        """
        model = self
        if name:
            names = renamed(self.schema.segment_names, self.root, name)
            model = replace(self, schema=replace(self.schema, segment_names=names))
        return model._deciding(deciding) if deciding else model

    def _deciding(self, changes: dict[str, Any]) -> "Model":
        options = self.schema.options.changed(changes)
        if other := [name for name in changes if name not in OF_CLASSES]:
            raise DtreeError(f"Relabelling takes name, positive, cost and cutoff, not {other[0]}.")
        if "cutoff" not in changes and options != self.schema.options:
            options = replace(options, cutoff=None)
        imported, root = self.schema.imported, self.root
        old = self.schema.options
        decides_anew = (options.cost, options.cutoff) != (old.cost, old.cutoff)
        if decides_anew and self.schema.keeps_probabilities:  # those go by the real rates
            imported, root = None, Node.of(replace(root.tree, fitted=None))
        target, root = redecided(self.schema.target, root, options)
        options = pinned(options, target)
        dataset = self.dataset and self.dataset.with_deciding(options, target)
        schema = replace(self.schema, options=options, target=target, imported=imported)
        pruning = self.pruning if root is self.root else None  # its steps had other weights
        return replace(self, schema=schema, root=root, dataset=dataset, pruning=pruning)

    def scores(self) -> dict[str, Score]:
        """In `training` and in any `holdout`."""
        return tree_scores(self.schema, self.root, self.dataset)

    def medians(self) -> Medians | None:
        has_rows = isinstance(self.dataset, MemoryDataset) and not self.schema.other_rows
        if self.classes is not None or not has_rows:
            return self.saved_medians
        return leaf_medians(self.data.local_rows, self.root)

    def segment_table(self, label: int | None = None) -> SegmentTable:
        return SegmentTable(self.schema, self.root, label, self.medians())

    def segments(self) -> pd.DataFrame:
        """A row for each leaf, with its number, name, rule and figures, the highest rate first."""
        return segments_frame(self.segment_table())

    @cached_property
    def reader(self) -> NewReader:
        return NewReader(self.schema, self.root.tree)

    def _rows(self, frame: Source | NewRows, reading: dict[str, Any]) -> tuple[list[Array], Array]:
        if not isinstance(frame, NewRows):
            frame, notes = self.reader.rows(frame, _for_reading(reading, "Predicting"))
            warn(notes, stacklevel=3)
        return frame.values, np.arange(frame.rows)

    def predict(self, frame: Source | NewRows, **reading: Any) -> Array:
        """Each row's class or number. Columns are found by name."""
        decided = predictions(self.root, self.schema.target, *self._rows(frame, reading))
        target = self.schema.target
        return target.as_labels(decided) if isinstance(target, Classification) else decided

    def predict_proba(self, frame: Source | NewRows, **reading: Any) -> pd.DataFrame:
        """Each row's probabilities, with a column for each class."""
        if self.classes is None:
            raise DtreeError("Class shares need classes, and this tree predicts a number.")
        rates = leaf_values(self.root, self.schema.probabilities, *self._rows(frame, reading))
        index = frame.index if isinstance(frame, pd.DataFrame) else None
        return pd.DataFrame(rates, index, list(self.classes))

    def apply(self, frame: Source | NewRows, **reading: Any) -> Array:
        """Each row's leaf, counted from 1 in reading order; the one it is most in, if several."""
        return leaf_numbers(self.root, *self._rows(frame, reading))

    def why(self, row: Any, **reading: Any) -> Explanation:
        """One row's path and prediction, and the nearest changes that would alter it.

        The row is a dict, a Series, or a table or an array of one row.
        """
        options = _for_reading(reading, "Explaining")
        raw = self.reader.read(row := as_one_row(row), options)[1]
        if (count := len(raw.columns[0])) != 1:
            raise DtreeError(f"why takes one row, such as X.iloc[0], and this has {count:,}.")
        rows = self.reader.conform(raw, options)
        warn([*raw.notes, *rows.cautions], stacklevel=2)
        derived = (
            partial(self._derived, as_frame(row), options) if self.schema.origin.derive else None
        )
        return self.explanation(raw, rows, 0, "The row", derived)

    def explanation(
        self,
        raw: Raw,
        rows: NewRows,
        row: int,
        name: str,
        derived: Callable[[Row], Row] | None = None,
    ) -> Explanation:
        cells = one_row(raw, self.schema, rows, self.columns_used, row)
        why = Why(self.schema, self.root, *cells, derived)
        return Explanation(why, self.dataset.table.columns if self.dataset else (), name)

    def _derived(self, row: pd.DataFrame, options: Options, values: Row) -> Row:
        """A row with some values set, and then sent through an imported pipeline's steps."""
        row, names = row.copy(), {str(name): name for name in row.columns}
        for at, value in values.items():
            if (field := self.schema.fields[at]).source_name in names:
                cell = as_cell(
                    field, value, self.dataset.table.columns[at] if self.dataset else None
                )
                row[names[field.source_name]] = [np.nan if cell is None else cell]
        rows = self.reader.conform(self.reader.read(row, options)[1], options)
        return {at: rows.values[at].item(0) for at in self.columns_used}

    def compare(self, source: Source, options: Options, label: Meanings = ()) -> Comparison:
        origin, raw = self.reader.read(source, options, needs_all_rows=False)
        if self.schema.options.query and not options.query:
            target = self.schema.fields[self.schema.target_column]
            check_query_was_run(self.schema, [target], raw.names)
            note = f"These rows did not come through the tree's query: {self.schema.options.query}"
            raw = replace(raw, notes=(*raw.notes, note))
        reader = CountedReader if raw.survey else SampleReader
        sample = reader(raw, self.schema, options).sample(self.reader.conform, label)
        return compare(self.schema, self.root, self.dataset, origin.name, sample)

    def evaluate(self, table: Source, /, label: Meanings = (), **reading: Any) -> Evaluation:
        """The tree, unchanged, on other rows: then and now at every node, the scores and PSI.

        `label` gives the class that a label of these rows means, as in {'yes.': 'yes'}.
        """
        evaluation = Evaluation(self.compare(table, _for_reading(reading, "Evaluating"), label))
        warn(evaluation["notes"], stacklevel=2)
        return evaluation

    def export(
        self,
        format: str,
        max_depth: int | None = None,
        table: str | None = None,
        columns: Sequence[str] = (),
        lower_case: bool = False,
        width: int | None = None,
        ascii: bool = False,
        leaf: bool = False,
        proba: bool = False,
        dialect: str | None = None,
    ) -> str:
        """The tree as rules, diagram, svg, dot, mermaid, sql, python, segments, html or a handout.

        `table`, `columns`, `lower_case`, `leaf`, `proba` and `dialect` are for SQL. `width` and
        `ascii` are for the diagram.
        """
        checked = Options().changed({"max_depth": max_depth, "features": columns})
        source = SqlTable(table and str(table), checked.features, lower_case, leaf, proba, dialect)
        page = Page(width, ascii)
        check_options(format, checked.max_depth, source, page)
        if format in HANDOUTS:
            return self.handout(format)
        if format == "segments":
            return csv_of(self.segments())
        if format == "html":
            from dtcore.export.report import report

            return report(self.segment_table(), self.dataset, checked.max_depth)
        return export(self.schema, self.root, format, checked.max_depth, source, page)

    def handout(self, format: str) -> str:
        """The worked solution or the exercise sheet, in Markdown or as a page to print."""
        dataset = self.data.require_all_rows("A handout")
        parts = self.schema, dataset, self.root, self.pruning, printed_table(dataset)
        handout = Handout(*parts, is_exercise=format.startswith("exercise"))
        if not format.endswith("html"):
            return handout.markdown()
        from dtcore.export.report import handout_page

        return handout_page(handout)

    def explain(self) -> str:
        """The worked solution, in Markdown."""
        return self.handout("solution")

    @property
    def _detached_schema(self) -> Schema:
        """With what tells its data apart, for a tree that is to do without it."""
        fingerprint = self.dataset.fingerprint if self.dataset else self.schema.fingerprint
        return replace(self.schema, origin=self.schema.origin.bare, fingerprint=fingerprint)

    def save(self, path: str | Path) -> None:
        """A pasted table is written beside the tree, which so holds no rows and can be resumed."""
        path, schema = expanded(path), self._detached_schema
        if pasted := self.schema.origin.pasted:
            table = pasted.path_beside(check_destination(path))
            if not (table.is_file() and table.read_bytes() == pasted):
                self.write(table, [pasted.decode()])
            origin = replace(schema.origin, location=str(table.absolute()))
            schema = replace(schema, origin=origin)
        saved = tree_file.Saved(schema, self.root, self.medians())
        self.write(path, tree_file.lines(saved, path.parent))

    def write(self, path: str | Path, lines: Iterable[str]) -> None:
        """Write a file atomically, unless it is this tree's data."""
        with writing(path, [path_of(self.schema.origin)]) as stream:
            stream.writelines(lines)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the saved file's JSON, and no data, so that later versions can load it."""
        saved = tree_file.Saved(self._detached_schema, self.root, self.medians())
        return {"saved_tree": "".join(tree_file.lines(saved, folder=None))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        schema, root, medians = tree_file.parse(state["saved_tree"], path=None)
        vars(self).update(schema=schema, root=root, saved_medians=medians)

    def __str__(self) -> str:
        return "\n".join(tree_lines(self.schema, self.root))

    def _repr_svg_(self) -> str:
        """A notebook shows the diagram."""
        return self.export("svg")

    def __repr__(self) -> str:
        size = f"{text.leaves(self.leaves)}, depth {self.depth}"
        return f"<Model of {self.schema.target.name!r}: {size}>"


def _for_reading(reading: dict[str, Any], doing: str) -> Options:
    options = DEFAULTS.changed(reading)
    if other := [name for name in reading if name not in OF_READING]:
        raise DtreeError(f"{doing} takes only options for reading, and not {other[0]}.")
    return options


def fit(dataset: Data) -> Model:
    """Grow and prune as the data set's algorithm says."""
    check_pruning(dataset)
    once = replace(dataset, keeps_index=False) if isinstance(dataset, MemoryDataset) else dataset
    model = Model.on(dataset, edit.grow_below(once, edit.plant(once), ()))
    plan = plan_pruning(once, model.root)
    return model if plan is None else model.pruned(plan, plan.chosen)
