"""What the commands print and the API returns, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dtcore.candidate import DROPS, Candidate, impurities
from dtcore.errors import DtreeError, Progress, silent
from dtcore.evaluate import Score
from dtcore.model import Model
from dtcore.probe import Firmness, Foresight, lookahead, stability
from dtcore.prune.cost_complexity import CostComplexity
from dtcore.route import Entries
from dtcore.split import Split
from dtcore.survey import Survey, survey
from dtcore.table.column import Field, find
from dtcore.table.condition import meets
from dtcore.table.schema import Schema
from dtcore.table.table import Table

CANDIDATES_AT_ONCE = 5000


@dataclass(frozen=True)
class Question:
    where: Sequence[str] = ()
    column: str | None = None
    stability: int | None = None
    lookahead: bool = False


@dataclass(frozen=True, eq=False)
class SplitsReport:
    survey: Survey
    candidates: list[Candidate]
    """Ranked."""
    whole_column: bool
    firmness: dict[int, Firmness]
    foresight: dict[int, Foresight]

    @property
    def node(self) -> dict[str, Any]:
        target, tally = self.survey.table.target, self.survey.tally
        figures = {kind: float(target.impurity(tally, kind)) for kind in impurities(target)}
        weighted = {"weighted": self.survey.table.weight is not None}
        stop = self.survey.stop and self.survey.stop.value
        return {"rows": len(self.survey.entries.rows), **_rounded(figures), "stop": stop} | weighted

    @property
    def records(self) -> list[dict[str, Any]]:
        return [self._record(candidate) for candidate in self.candidates]

    def _record(self, candidate: Candidate) -> dict[str, Any]:
        schema, column = self.survey.table.schema, candidate.split.column
        field, ranked = schema.fields[column], self.survey.of(column)
        record = split_record(schema, candidate.split) | _rounded(candidate.figures)
        if schema.rules.j48:
            record["charged"] = self.survey.score(candidate)
        record["branch_rows"] = candidate.branches[:, 0].tolist()
        if ranked and not self.whole_column:
            record["tied_with"] = [schema.fields[other].name for other in ranked.tied_with]
            record |= {"eligible": ranked.eligible, "heuristic": ranked.heuristic}
        if firm := self.firmness.get(column):
            record["win_rate"] = firm.win_rate
            record["threshold_low"] = _threshold(field, firm.low)
            record["threshold_high"] = _threshold(field, firm.high)
        if ahead := self.foresight.get(column):
            best = split_record(schema, ahead.candidate.split)
            record |= {"lookahead": ahead.total, "lookahead_threshold": best["threshold"]}
            record |= {
                "lookahead_split": best["split"],
                "lookahead_grid": ahead.tried < ahead.count,
            }
        return record


def splits_report(table: Table, question: Question, progress: Progress = silent) -> SplitsReport:
    if question.stability is not None and question.stability < 1:
        raise DtreeError("--stability is a number of resamples, such as 200.")
    rows = table.train
    for condition in question.where:
        rows = rows[meets(condition, table.sheet)[rows]]
    if not len(rows):
        raise DtreeError(f"No training row meets {' and '.join(question.where)}.")
    found = survey(table, Entries.at_one_node(rows), 0, progress)
    candidates = [ranked.candidate for ranked in found.ranked]
    if question.column is not None:
        candidates = _whole_column(found, find(question.column, table.sheet.names), progress)
    firmness = stability(found, question.stability, progress) if question.stability else {}
    foresight = lookahead(found, progress) if question.lookahead else {}
    if question.lookahead and question.column is None:
        place = {column: index for index, column in enumerate(foresight)}
        candidates.sort(key=lambda candidate: place[candidate.split.column])
    return SplitsReport(found, candidates, question.column is not None, firmness, foresight)


def _whole_column(found: Survey, column: int, progress: Progress) -> list[Candidate]:
    if reason := found.table.left_out.get(column):
        name = found.table.fields[column].name
        raise DtreeError(f"'{name}' is not split on ({reason}). Name it in --features to use it.")
    if (ranked := found.of(column)) is None:
        return []
    choices, every = found.choices(ranked), list[Candidate]()
    for start in range(0, choices.count, CANDIDATES_AT_ONCE):
        progress("Scoring", start / choices.count)
        every += choices.between(start, start + CANDIDATES_AT_ONCE)
    best, drop = every.pop(choices.best), DROPS[found.table.rules.impurity]
    return [best, *sorted(every, key=lambda candidate: -float(f"{candidate.figures[drop]:.11g}"))]


def split_record(schema: Schema, split: Split) -> dict[str, Any]:
    field = schema.fields[split.column]
    groups = [[field.categories[code] for code in group] for group in split.groups]
    return {
        "column": field.name,
        "threshold": _threshold(field, split.threshold),
        "groups": groups or None,
        "split": split.title(field),
    }


def columns_report(table: Table) -> dict[str, Any]:
    columns = [
        {
            "name": column.name,
            "kind": column.field.kind,
            "missing": column.missing,
            "used": index not in table.left_out,
            "reason": table.left_out.get(index),
            "categories": len(column.field.categories) if column.is_category else None,
            "samples": column.samples(),
            "fill": _threshold(column.field, table.fills.get(index)),
        }
        for index, column in enumerate(table.sheet.columns)
    ]
    task = "regression" if table.regression else "classification"
    head = {"rows": table.sheet.rows, "target": table.target.name, "task": task}
    return {**head, **table.sheet.origin.layout, "columns": columns, "notes": table.all_notes}


def grow_report(model: Model, scores: dict[str, Score]) -> dict[str, Any]:
    report: dict[str, Any] = {"nodes": model.nodes, "leaves": model.leaves, "depth": model.depth}
    report["root"] = model.root.split and split_record(model.schema, model.root.split)
    for key, name in (("train", "training"), ("holdout", "holdout")):
        score = scores.get(name)
        report[key] = score and {"rows": score.rows, **score.figures, "weighted": score.weighted}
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
