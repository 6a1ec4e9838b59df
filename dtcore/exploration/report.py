"""What the commands print and the API returns, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dtcore.analysis.lookahead import Lookahead, look_ahead
from dtcore.analysis.metrics import ClassScore, Score
from dtcore.analysis.stability import Stability, resample_splits
from dtcore.columns.column import Field, find
from dtcore.database.dataset import Data
from dtcore.errors import DtreeError, Progress, silent
from dtcore.induction.ranking import Ranking, rank_splits
from dtcore.model import Model
from dtcore.prune.cost_complexity import CostComplexity
from dtcore.training.candidate import Candidate
from dtcore.training.column_candidates import by_drop
from dtcore.training.schema import Schema
from dtcore.tree.split import Split
from dtcore.tree.target import ROWS

CANDIDATES_AT_ONCE = 5000


@dataclass(frozen=True)
class Question:
    """What `splits` is asked, besides the options."""

    where: Sequence[str] = ()
    column: str | None = None
    stability: int | None = None
    lookahead: bool = False


@dataclass(frozen=True, eq=False)
class SplitsReport:
    """What `splits` answers."""

    ranking: Ranking
    candidates: list[Candidate]
    """Ranked."""
    whole_column: bool
    stability: dict[int, Stability]
    lookahead: dict[int, Lookahead]

    @property
    def node(self) -> dict[str, Any]:
        schema, stats, stop = self.ranking.dataset.schema, self.ranking.stats, self.ranking.stop
        criteria = schema.algorithm.criterion.tabulated
        figures = {one.impurity_name: float(one.impurity(stats)) for one in criteria}
        marks = {"stop": stop and stop.value, "weighted": schema.grows_by_weight}
        return {"rows": round(stats[ROWS]), **_rounded(figures), **marks}

    @property
    def records(self) -> list[dict[str, Any]]:
        return [self._record(candidate) for candidate in self.candidates]

    def _record(self, candidate: Candidate) -> dict[str, Any]:
        schema, column = self.ranking.dataset.schema, candidate.split.column
        field, ranked = schema.fields[column], self.ranking.of(column)
        record = split_record(schema, candidate.split) | _rounded(candidate.figures)
        if schema.algorithm.thresholds.is_strict:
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


def splits_report(dataset: Data, question: Question, progress: Progress = silent) -> SplitsReport:
    if question.stability is not None and question.stability < 1:
        raise DtreeError("--stability is a number of resamples, such as 200.")
    if question.stability or question.lookahead:
        dataset.every_row("--stability" if question.stability else "--lookahead")
    batch = dataset.batch_where(question.where)
    if not batch.stats[0, ROWS]:
        raise DtreeError(f"No training row meets {' and '.join(question.where)}.")
    ranking = rank_splits(batch, 0, progress)
    candidates = [ranked.candidate for ranked in ranking.ranked]
    if question.column is not None:
        candidates = _whole_column(ranking, find(question.column, dataset.table.names), progress)
    stability = resample_splits(ranking, question.stability, progress) if question.stability else {}
    lookahead = look_ahead(ranking, progress) if question.lookahead else {}
    if question.lookahead and question.column is None:
        place = {column: index for index, column in enumerate(lookahead)}
        candidates.sort(key=lambda candidate: place[candidate.split.column])
    return SplitsReport(ranking, candidates, question.column is not None, stability, lookahead)


def _whole_column(ranking: Ranking, column: int, progress: Progress) -> list[Candidate]:
    if reason := ranking.dataset.left_out.get(column):
        name = ranking.dataset.fields[column].name
        raise DtreeError(f"'{name}' is not split on ({reason}). Name it in --features to use it.")
    if (ranked := ranking.of(column)) is None:
        return []
    choices, every = ranking.choices(ranked), list[Candidate]()
    for start in range(0, choices.count, CANDIDATES_AT_ONCE):
        progress("Scoring", start / choices.count)
        every += choices.between(start, start + CANDIDATES_AT_ONCE)
    best = every.pop(choices.best)
    return [best, *by_drop(every)]


def split_record(schema: Schema, split: Split) -> dict[str, Any]:
    field = schema.fields[split.column]
    groups = [[field.categories[code] for code in group] for group in split.groups]
    return {
        "column": field.name,
        "threshold": _threshold(field, split.threshold),
        "groups": groups or None,
        "split": split.title(field),
    }


def columns_report(dataset: Data) -> dict[str, Any]:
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
    keys = ("accuracy", "baseline", "auc", "cost") if isinstance(score, ClassScore) else ()
    figures = dict.fromkeys(keys) | score.figures
    return {"rows": score.rows, **figures, "weighted": score.weighted}


def grow_report(model: Model, scores: dict[str, Score]) -> dict[str, Any]:
    report: dict[str, Any] = {"nodes": model.nodes, "leaves": model.leaves, "depth": model.depth}
    report["root"] = model.root.split and split_record(model.schema, model.root.split)
    for key, name in (("train", "training"), ("holdout", "holdout")):
        score = scores.get(name)
        report[key] = score and score_record(score)
    if report["holdout"]:
        report["holdout"]["chose_pruning"] = "pruning" in model.schema.holdout_seen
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
    """Without the last digit, which is noise: 0.32, not 0.32000000000000006."""
    return {name: float(f"{value:.15g}") for name, value in figures.items()}
