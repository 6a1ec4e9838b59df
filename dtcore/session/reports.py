"""What the commands print and the API returns, as plain data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dtcore import progress
from dtcore.analysis.scores import ClassScore, Score
from dtcore.analysis.stability import Lookahead, Stability, look_ahead, resample_splits
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.explain.arithmetic import PLACES
from dtcore.explain.blocks import Grid
from dtcore.explain.listing import CHARGED, candidate_grid, figure_cells, figure_grid, has_charges
from dtcore.fit.candidates import (
    Candidate,
    ColumnCandidates,
    Ranked,
    Ranking,
    Thresholds,
    by_drop,
    figures_of,
    rank_splits,
)
from dtcore.fit.cost_complexity import CostComplexity
from dtcore.fit.memory import TableDataset
from dtcore.lazy import lazy
from dtcore.read.names import find
from dtcore.state import ModelState
from dtcore.tree.field import Field
from dtcore.tree.schema import Schema
from dtcore.tree.split import Split, Splits
from dtcore.tree.target import ROWS

# Every threshold of one column as arrays, since there may be too many for a `Candidate` each.


AT_ONCE = 5000


class ThresholdTable(NamedTuple):
    """Each has an element for each candidate, from the lowest threshold to the highest."""

    cuts: list[float | None]
    """None where the missing rows are set alone."""
    titles: list[str]
    figures: dict[str, Array]
    scores: Array
    branch_rows: Array


def threshold_table(choices: Thresholds) -> ThresholdTable:
    schema, parts = choices.dataset.schema, []
    for start in range(0, choices.count, AT_ONCE):
        progress.report("Scoring", start / choices.count)
        splits, stats = choices.arrays(start, start + AT_ONCE)
        parts.append(
            (splits, *figures_of(schema, stats, choices.charge), stats[:, :2, ROWS].copy())
        )
    split_parts, figures, scores, branch_rows = zip(*parts, strict=True)
    splits, field = Splits.joined(split_parts), schema.fields[choices.column]

    # These are worded as `Split.title` words them.
    cuts, takes_missing = splits.cut[::2].tolist(), splits.placed & (splits.missing[::2] > 0)
    titles = [
        f"{field.name} ≤ {shown}{' or missing' * with_missing}"
        for shown, with_missing in zip(
            map(field.show, cuts[:-1]), takes_missing.tolist(), strict=False
        )
    ]
    last = choices[choices.count - 1].split
    return ThresholdTable(
        [*cuts[:-1], last.threshold],
        [*titles, last.title(field)],
        {key: np.concatenate([own[key] for own in figures]) for key in figures[0]},
        np.concatenate(scores),
        np.concatenate(branch_rows),
    )


@dataclass(frozen=True)
class Question:
    """What `splits` is asked, besides the options."""

    where: Sequence[str] = ()
    column: str | None = None
    stability: int | None = None
    lookahead: bool = False


@dataclass(frozen=True, eq=False)
class SplitsReport:
    """What `splits` answers: each column's best split."""

    ranking: Ranking
    stability: dict[int, Stability]
    lookahead: dict[int, Lookahead]
    whole_column: ClassVar[bool] = False

    @property
    def node(self) -> dict[str, Any]:
        schema, stats, stop = self.schema, self.ranking.stats, self.ranking.stop
        criteria = schema.algorithm.criterion.tabulated
        figures = {one.impurity_name: float(one.impurity(stats)) for one in criteria}
        marks = {"stop": stop and stop.value, "weighted": schema.grows_by_weight}
        return {"rows": round(stats[ROWS]), **_rounded(figures), **marks}

    @property
    def candidates(self) -> list[Candidate]:
        """Ranked, by the lookahead if there is one."""
        best = {ranked.column: ranked.candidate for ranked in self.ranking.ranked}
        return [best[column] for column in self.lookahead or best]

    @lazy
    def records(self) -> list[dict[str, Any]]:
        return [*map(self._record, self.candidates)]

    def grid(self) -> Grid:
        """The candidates' figures, in reading order."""
        return candidate_grid(self.schema, self.candidates, PLACES)

    @property
    def schema(self) -> Schema:
        return self.ranking.dataset.schema

    def _record(self, candidate: Candidate) -> dict[str, Any]:
        schema, column = self.schema, candidate.split.column
        field, ranked = schema.fields[column], self.ranking.of(column)
        record = split_record(schema, candidate.split) | _rounded(candidate.figures)
        if has_charges(schema):
            record["charged"] = candidate.score
        if candidate.test:
            record["df"] = candidate.test.df
            record["thresholds"] = [_threshold(field, cut) for cut in candidate.split.cuts]
        record["branch_rows"] = candidate.branches[:, ROWS].tolist()
        if ranked and not self.whole_column:
            record["tied_with"] = [schema.fields[other].name for other in ranked.tied_with]
            record |= {"eligible": ranked.eligible, "heuristic": ranked.heuristic}
        if ranked and ranked.on_grid:
            record["grid"] = True
        if firm := self.stability.get(column):
            record["win_rate"] = firm.win_rate
            record["threshold_low"] = _threshold(field, firm.low)
            record["threshold_high"] = _threshold(field, firm.high)
        if ahead := self.lookahead.get(column):
            best = split_record(schema, ahead.candidate.split)
            record |= {"lookahead": ahead.total, "lookahead_threshold": best["threshold"]}
            record |= {
                "lookahead_split": best["split"],
                "lookahead_grid": ahead.tried < ahead.count,
            }
        return record


class NoCandidates(SplitsReport):
    """Of a column that cannot be split here."""

    whole_column = True

    @property
    def candidates(self) -> list[Candidate]:
        return []


@dataclass(frozen=True, eq=False)
class ColumnReport(SplitsReport):
    """Every candidate of one column."""

    choices: ColumnCandidates
    whole_column = True

    @lazy
    def _listed(self) -> list[Candidate]:
        starts = range(0, self.choices.count, AT_ONCE)
        return [one for start in starts for one in self.choices.between(start, start + AT_ONCE)]

    def _ranked(self, drops: Iterable[float]) -> list[int]:
        """The candidates' places: the best, and then the others by their drops."""
        return [self.choices.best, *(at for at in by_drop(drops) if at != self.choices.best)]

    @property
    def candidates(self) -> list[Candidate]:
        return [self._listed[at] for at in self._ranked(one.drop for one in self._listed)]

    def grid(self) -> Grid:
        return candidate_grid(self.schema, self._listed, PLACES)


@dataclass(frozen=True, eq=False)
class ThresholdsReport(ColumnReport):
    """The same for a column of numbers or dates, whose many candidates are taken as arrays."""

    table: ThresholdTable

    @lazy
    def records(self) -> list[dict[str, Any]]:
        table, schema = self.table, self.schema
        field = schema.fields[self.choices.column]
        varying: dict[str, list[Any]] = {
            "threshold": [_threshold(field, cut) for cut in table.cuts],
            "split": table.titles,
            **{key: _without_last_digit(own.tolist()) for key, own in table.figures.items()},
            "branch_rows": table.branch_rows.tolist(),
        }
        if has_charges(schema):
            varying["charged"] = table.scores.tolist()
        best = self._record(self.choices[self.choices.best])
        records = [best.copy() for _ in table.cuts]
        for key, values in varying.items():
            for record, value in zip(records, values, strict=True):
                record[key] = value
        drops = table.figures[schema.algorithm.criterion.drop.key]
        return [records[at] for at in self._ranked(drops.tolist())]

    def grid(self) -> Grid:
        values = {**self.table.figures, CHARGED.key: self.table.scores}
        return figure_grid(
            self.schema, self.table.titles, lambda own: figure_cells(values[own.key], PLACES)
        )


def splits_report(dataset: TableDataset, question: Question) -> SplitsReport:
    if question.stability is not None and question.stability < 1:
        raise DtreeError("--stability is a number of resamples, such as 200.")
    if question.stability or question.lookahead:
        dataset.require_all_rows("--stability" if question.stability else "--lookahead")
    batch = dataset.batch_where(question.where)
    if not batch.stats[0, ROWS]:
        raise DtreeError(f"No training row meets {' and '.join(question.where)}.")
    ranking = rank_splits(batch, 0)
    ranked = None if question.column is None else _ranked_column(ranking, question.column)
    stability = resample_splits(ranking, question.stability) if question.stability else {}
    lookahead = look_ahead(ranking) if question.lookahead else {}
    if question.column is None:
        return SplitsReport(ranking, stability, lookahead)
    if ranked is None:
        return NoCandidates(ranking, stability, lookahead)
    choices = ranking.choices(ranked)
    if not isinstance(choices, Thresholds):
        return ColumnReport(ranking, stability, lookahead, choices)
    table = threshold_table(choices)
    return ThresholdsReport(ranking, stability, lookahead, choices, table)


def _ranked_column(ranking: Ranking, name: str) -> Ranked | None:
    column = find(name, [field.name for field in ranking.dataset.fields])
    if reason := ranking.dataset.left_out.get(column):
        name = ranking.dataset.fields[column].name
        raise DtreeError(f"'{name}' is not split on ({reason}). Name it in --features to use it.")
    return ranking.of(column)


def split_record(schema: Schema, split: Split) -> dict[str, Any]:
    field = schema.fields[split.column]
    groups = [[field.categories[code] for code in group] for group in split.groups]
    return {
        "column": field.name,
        "threshold": _threshold(field, split.threshold),
        "groups": groups or None,
        "split": split.title(field),
    }


def columns_report(dataset: TableDataset) -> dict[str, Any]:
    columns = [
        {
            "name": column.name,
            "kind": column.field.kind,
            "missing": dataset.table.missing(index),
            "used": index not in dataset.left_out,
            "reason": dataset.left_out.get(index),
            "categories": len(column.field.categories) if column.is_category else None,
            "samples": column.samples(),
            "fill": _threshold(column.field, dataset.schema.fills.get(index)),
        }
        for index, column in enumerate(dataset.table.columns)
    ]
    task = "regression" if dataset.regression else "classification"
    head = {"rows": dataset.size, "target": dataset.target.name, "task": task}
    return {**head, **dataset.table.origin.layout, "columns": columns, "notes": dataset.all_notes}


def score_record(score: Score) -> dict[str, Any]:
    of_classes = "accuracy", "baseline", "auc", "cost", "baseline_cost"
    figures = dict.fromkeys(of_classes if isinstance(score, ClassScore) else ()) | score.figures
    return {"rows": score.rows, **figures, "weighted": score.weighted}


def grow_report(model: ModelState, scores: dict[str, Score]) -> dict[str, Any]:
    report: dict[str, Any] = {"nodes": model.nodes, "leaves": model.leaves, "depth": model.depth}
    report["root"] = model.root.split and split_record(model.schema, model.root.split)
    for key, name in (("train", "training"), ("holdout", "holdout")):
        score = scores.get(name)
        report[key] = score and score_record(score)
    if report["holdout"]:
        report["holdout"]["chose_pruning"] = model.schema.holdout_seen
    plan, report["pruning"] = model.pruning, None
    if isinstance(plan, CostComplexity):
        report["pruning"] = [
            {
                "alpha": plan.alpha(step),
                "leaves": plan.leaves(step),
                "cv_error": plan.cv_error(step),
                "cv_brier": plan.cv_brier(step),
                "cv_cost": plan.cv_cost(step),
            }
            | {"chosen": step == plan.chosen}
            for step in range(1, plan.steps + 1)
        ]
    return report


def _threshold(field: Field, value: float | None) -> float | str | None:
    return value if value is None or field.kind == "number" else field.show(value)


def _rounded(figures: dict[str, float]) -> dict[str, float]:
    return dict(zip(figures, _without_last_digit(figures.values()), strict=True))


def _without_last_digit(values: Iterable[float]) -> list[float]:
    """It is noise: 0.32, not 0.32000000000000006."""
    return [float(f"{value:.15g}") for value in values]
