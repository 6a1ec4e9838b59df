"""The results of the commands `dtree splits`, `dtree columns` and `dtree grow`, as plain data.

`--json` prints these records, and the Python API returns them. The text of `dtree splits` is here
too, since it is made from the same table of figures.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from dtcore import text
from dtcore.analysis import ClassScore, Lookahead, Score, Stability, look_ahead, resample_splits
from dtcore.errors import DtreeError
from dtcore.explain import (
    Block,
    Grid,
    Vocabulary,
    figure,
    figure_grid,
    node_blocks,
    split_titles,
    stability_cells,
    why_chosen,
    why_first_ahead,
)
from dtcore.fit import (
    Candidate,
    Candidates,
    CostComplexityPlan,
    FigureTable,
    RankedColumn,
    Ranking,
    TableDataset,
    order_by_drop,
    rank_splits,
)
from dtcore.read import find_name
from dtcore.state import ModelState
from dtcore.tree import ROWS, Field, Schema, Split, Splits

Record = dict[str, Any]


@dataclass(frozen=True, eq=False)
class SplitsReport:
    """The result of `dtree splits`: each column's best split at a node, or all of one column's."""

    ranking: Ranking
    stability: dict[int, Stability]
    lookahead: dict[int, Lookahead]
    table: FigureTable
    """The splits that are listed, in reading order."""
    whole_column: Candidates | None = None
    """The candidates of the one column that was asked for, if it can be split."""

    def node(self) -> Record:
        """The record of the node itself: its rows, its impurities and any reason to stop."""
        stop = self.ranking.stop
        return {
            "rows": round(self.ranking.stats[ROWS]),
            **self._impurities(),
            "stop": stop.value if stop else None,
            "weighted": self.ranking.schema.grows_by_weight,
        }

    def records(self) -> list[Record]:
        """A record for each split, the best first."""
        records = _figure_records(self.ranking.schema, self.table)
        columns = self.table.splits.column.tolist()
        about = {column: self._column_record(self._ranked(column)) for column in set(columns)}
        for record, column in zip(records, columns, strict=True):
            record |= about[column]
        return [records[index] for index in self._best_first()]

    def lines(self) -> Iterator[str]:
        """The report as plain text: the node, the table, and the verdict."""
        ranking, schema = self.ranking, self.ranking.schema
        size = text.plural(round(ranking.stats[ROWS]), "row")
        if schema.grows_by_weight:
            size += ", weighted"
        impurities = [f"{name} {figure(value)}" for name, value in self._impurities().items()]
        yield " · ".join([size, *impurities, schema.algorithm.title])
        yield ""
        if len(self.table.splits):
            yield from self._printed_table().lines()
        else:
            yield "No split is possible."
        yield ""
        yield why_first_ahead(ranking, self.lookahead) if self.lookahead else why_chosen(ranking)

    def working(self) -> Iterator[Block]:
        """The report with all of its arithmetic."""
        worked: list[Candidate] = []
        if self.whole_column:
            candidates = list(self.whole_column)
            worked = [candidates[index] for index in self._best_first()]
        return node_blocks(self.ranking, worked)

    def notes(self) -> list[str]:
        """A note on the columns for which the lookahead tried only some candidates, if any."""
        fields = self.ranking.schema.fields
        partly_tried = [
            f"{fields[ahead.column].name} ({ahead.tried:,} of {ahead.count:,})"
            for ahead in self.lookahead.values()
            if ahead.on_grid
        ]
        if not partly_tried:
            return []
        return [f"Lookahead tried a grid of the candidates of {text.listed(partly_tried, 5)}."]

    def _impurities(self) -> dict[str, float]:
        criteria = self.ranking.schema.algorithm.criterion.tabulated
        names = [criterion.impurity_name for criterion in criteria]
        values = [float(criterion.impurity(self.ranking.stats)) for criterion in criteria]
        return dict(zip(names, _without_noise(values), strict=True))

    def _best_first(self) -> Sequence[int]:
        """The indexes of the table's lines, best first.

        The columns' best splits are in that order already. Of one column's candidates, the
        algorithm's choice comes first, and the others follow by falling drop.
        """
        if self.whole_column is None:
            return range(len(self.table.splits))
        best = self.whole_column.best
        drops = self.table.figures[self.ranking.schema.algorithm.criterion.drop.key]
        return [best, *(index for index in order_by_drop(drops.tolist()) if index != best)]

    def _ranked(self, column: int) -> RankedColumn:
        ranked = self.ranking.for_column(column)
        assert ranked is not None
        return ranked

    def _column_record(self, ranked: RankedColumn) -> Record:
        """The keys about a column, which are added to the record of each of its splits."""
        schema = self.ranking.schema
        field = schema.fields[ranked.column]
        record: Record = {}
        if self.whole_column is None:
            record["tied_with"] = [schema.fields[other].name for other in ranked.tied_with]
            record["eligible"] = ranked.eligible
            record["heuristic"] = ranked.heuristic
        if ranked.on_grid:
            record["grid"] = True
        if stability := self.stability.get(ranked.column):
            record["win_rate"] = stability.win_rate
            record["threshold_low"] = _plain_value(field, stability.low)
            record["threshold_high"] = _plain_value(field, stability.high)
        if ahead := self.lookahead.get(ranked.column):
            split = _split_record(schema, ahead.candidate.split)
            record["lookahead"] = ahead.total
            record["lookahead_threshold"] = split["threshold"]
            record["lookahead_split"] = split["split"]
            record["lookahead_grid"] = ahead.on_grid
        return record

    def _printed_table(self) -> Grid:
        """The printed table: each split's figures, any stability and lookahead, and its marks."""
        schema = self.ranking.schema
        figures = figure_grid(schema, self.table, Vocabulary.of(schema).figures)
        columns = self.table.splits.column.tolist()
        extra_cells = {column: self._stability_and_lookahead(column) for column in set(columns)}
        rows = [
            (*row, *extra_cells[column].values(), marks)
            for row, column, marks in zip(figures.rows, columns, self._marks(), strict=True)
        ]
        return Grid([*figures.header, *extra_cells[columns[0]], ""], rows)

    def _stability_and_lookahead(self, column: int) -> dict[str, str]:
        """A column's cells of stability and lookahead by heading, if those were asked for."""
        schema = self.ranking.schema
        field = schema.fields[column]
        cells = {}
        if self.stability:
            cells["wins"], thresholds = stability_cells(field, self.stability[column])
            if not schema.algorithm.significance:  # CHAID's splits have no one threshold
                cells["threshold, 5% to 95%"] = thresholds
        if self.lookahead:
            ahead = self.lookahead[column]
            first_split = ahead.candidate.split.summary(field, 3)
            cells["lookahead"] = figure(ahead.total)
            cells["at"] = f"{first_split} (grid)" if ahead.on_grid else first_split
        return cells

    def _marks(self) -> list[str]:
        """The last cell of each line, such as 'tie'. Within one column, only the best is marked."""
        if self.whole_column is None:
            columns = self.table.splits.column.tolist()
            return [_column_marks(self._ranked(column)) for column in columns]
        on_grid = self._ranked(self.whole_column.column).on_grid
        marks = [""] * self.whole_column.count
        marks[self.whole_column.best] = "best, grid" if on_grid else "best"
        return marks


def splits_report(
    dataset: TableDataset,
    where: Sequence[str] = (),
    *,
    column: str | None = None,
    resamples: int | None = None,
    looks_ahead: bool = False,
) -> SplitsReport:
    """Rank the splits of the training rows that meet the conditions in `where`."""
    if resamples is not None and resamples < 1:
        raise DtreeError("--stability is a number of resamples, such as 200.")
    if resamples or looks_ahead:
        dataset.require_all_rows("--stability" if resamples else "--lookahead")
    batch = dataset.batch_where(where)
    if not batch.stats[0, ROWS]:
        raise DtreeError(f"No training row meets {' and '.join(where)}.")
    ranking = rank_splits(batch, depth=0)
    ranked = None if column is None else _named_column(ranking, column)
    stability = resample_splits(ranking, resamples) if resamples else {}
    lookahead = look_ahead(ranking) if looks_ahead else {}

    if column is None:  # the lookahead, if there is one, puts the columns in its own order
        best = {ranked.column: ranked.candidate for ranked in ranking.ranked}
        order = list(lookahead) if lookahead else list(best)
        table = FigureTable.of([best[feature] for feature in order])
        return SplitsReport(ranking, stability, lookahead, table=table)
    if ranked is None:
        return SplitsReport(ranking, stability, lookahead, table=FigureTable.of([]))
    candidates = ranking.candidates(ranked)
    table = candidates.table()
    return SplitsReport(ranking, stability, lookahead, table=table, whole_column=candidates)


def _named_column(ranking: Ranking, name: str) -> RankedColumn | None:
    """The column that the user names, or None if it has no split at the node."""
    names = [field.name for field in ranking.schema.fields]
    column = find_name(name, names)
    if reason := ranking.dataset.left_out.get(column):
        raise DtreeError(
            f"'{names[column]}' is not split on ({reason}). Name it in --features to use it."
        )
    return ranking.for_column(column)


def _column_marks(ranked: RankedColumn) -> str:
    marks = {
        "tie": bool(ranked.tied_with),
        "passed over": not ranked.eligible,
        "heuristic": ranked.heuristic,
        "grid": ranked.on_grid,
    }
    return ", ".join(mark for mark, applies in marks.items() if applies)


# The records of splits. There may be a million, so they are filled in a key at a time.


def _split_record(schema: Schema, split: Split) -> Record:
    return _split_records(schema, Splits.of([split]))[0]


def _split_records(schema: Schema, splits: Splits) -> list[Record]:
    """A record for each split: its column, its first threshold or its groups, and its title."""
    fields = [schema.fields[column] for column in splits.column.tolist()]
    first_cuts = splits.cut[splits.start].tolist()
    records: list[Record] = [
        {
            "column": field.name,
            "threshold": None if cut == math.inf else _plain_value(field, cut),
            "groups": None,
            "split": title,
        }
        for field, cut, title in zip(fields, first_cuts, split_titles(schema, splits), strict=True)
    ]
    groupings = np.flatnonzero(splits.is_grouping)
    for index, split in zip(groupings.tolist(), splits.take(groupings).present(), strict=True):
        names = fields[index].categories
        records[index]["groups"] = [[names[code] for code in group] for group in split.groups]
    return records


def _figure_records(schema: Schema, table: FigureTable) -> list[Record]:
    """The records of `_split_records`, with each split's figures added."""
    splits = table.splits
    by_key: dict[str, list[Any]] = {
        key: _without_noise(values.tolist()) for key, values in table.figures.items()
    }
    if Vocabulary.of(schema).charged_for:
        by_key["charged"] = table.scores.tolist()
    if table.tests:
        by_key["df"] = [test.df for test in table.tests]  # as a whole number
        by_key["thresholds"] = [
            [_plain_value(schema.fields[split.column], cut) for cut in split.cuts]
            for split in splits.present()
        ]
    rows = table.branch_rows.tolist()
    edges = [*splits.start.tolist(), len(rows)]
    by_key["branch_rows"] = [rows[start:stop] for start, stop in pairwise(edges)]

    records = _split_records(schema, splits)
    for key, values in by_key.items():
        for record, value in zip(records, values, strict=True):
            record[key] = value
    return records


def _plain_value(field: Field, value: float | None) -> float | str | None:
    """A column's value as JSON has it: a number as itself, a date or a category as text."""
    return value if value is None or field.kind == "number" else field.show(value)


def _without_noise(values: Iterable[float]) -> list[float]:
    """Figures without their last digit, which is noise: 0.32, not 0.32000000000000006."""
    return [float(f"{value:.15g}") for value in values]


# The other commands


def columns_report(dataset: TableDataset) -> Record:
    """How a table was read, and what becomes of each of its columns."""
    table = dataset.table
    columns = [
        {
            "name": column.name,
            "kind": column.field.kind,
            "missing": table.missing(index),
            "used": index not in dataset.left_out,
            "reason": dataset.left_out.get(index),
            "categories": len(column.field.categories) if column.is_category else None,
            "samples": column.samples(),
            "fill": _plain_value(column.field, dataset.schema.fills.get(index)),
        }
        for index, column in enumerate(table.columns)
    ]
    return {
        "rows": dataset.size,
        "target": dataset.target.name,
        "task": dataset.target.task,
        **table.origin.layout,
        "columns": columns,
        "notes": dataset.all_notes,
    }


def grow_report(model: ModelState, scores: dict[str, Score]) -> Record:
    """A grown tree's size, its first split, its scores and any steps of cost-complexity pruning."""
    root_split = model.root.split
    holdout = None
    if "holdout" in scores:
        holdout = _score_record(scores["holdout"]) | {"chose_pruning": model.schema.holdout_seen}
    plan = model.pruning
    return {
        "nodes": model.nodes,
        "leaves": model.leaves,
        "depth": model.depth,
        "root": _split_record(model.schema, root_split) if root_split else None,
        "train": _score_record(scores["training"]) if "training" in scores else None,
        "holdout": holdout,
        "pruning": _pruning_records(plan) if isinstance(plan, CostComplexityPlan) else None,
    }


def _score_record(score: Score) -> Record:
    record: Record = {"rows": score.rows}
    if isinstance(score, ClassScore):  # these keys are always there, if only as null
        record |= dict.fromkeys(["accuracy", "baseline", "auc", "cost", "baseline_cost"])
    return record | score.figures | {"weighted": score.weighted}


def _pruning_records(plan: CostComplexityPlan) -> list[Record]:
    return [
        {
            "alpha": plan.alpha(step),
            "leaves": plan.leaves(step),
            "cv_error": plan.cv_error(step),
            "cv_brier": plan.cv_brier(step),
            "cv_cost": plan.cv_cost(step),
            "chosen": step == plan.chosen,
        }
        for step in range(1, plan.steps + 1)
    ]
