"""The commands' results, laid out for reading."""

from collections.abc import Iterator

from dtcore.analysis.metrics import ClassScore, Score
from dtcore.database.dataset import Data
from dtcore.explain.arithmetic import PLACES
from dtcore.explain.blocks import Grid
from dtcore.explain.listing import lookahead_cells, stability_cells
from dtcore.explain.reasons import as_class, why_chosen, why_first_ahead
from dtcore.exploration.report import ColumnReport, SplitsReport, columns_report
from dtcore.model import Model
from dtcore.training.schema import SEEN_CAVEAT, SEEN_LABEL
from dtcore.tree.costs import decision_rule
from dtcore.util import text


def columns_lines(dataset: Data) -> Iterator[str]:
    report, origin = columns_report(dataset), dataset.table.origin
    size = dataset.schema.unused.beside(dataset.used_rows)
    yield f"{origin.name}: {size}; target {dataset.target.name} ({report['task']})"
    yield origin.described
    yield ""
    rows = [
        [
            column["name"],
            column["kind"] + (f" ({column['categories']:,})" if column["categories"] else ""),
            f"{column['missing']:,}",
            "yes" if column["used"] else f"no: {column['reason']}",
            ", ".join(sample[:20] for sample in column["samples"][:3]),
        ]
        for column in report["columns"]
    ]
    yield from Grid(["column", "kind", "missing", "used", "samples"], rows, labels=5).lines()


def splits_lines(report: SplitsReport) -> Iterator[str]:
    ranking, node = report.ranking, report.node
    figures = [f"{k} {text.figure(v, PLACES)}" for k, v in node.items() if isinstance(v, float)]
    size = text.plural(node["rows"], "row") + (", weighted" if node["weighted"] else "")
    yield " · ".join([size, *figures, report.schema.algorithm.title])
    yield ""
    grid = report.grid()
    yield from _with_remarks(report, grid).lines() if grid.rows else ["No split is possible."]
    yield ""
    yield why_first_ahead(ranking, report.lookahead) if report.lookahead else why_chosen(ranking)


def _with_remarks(report: SplitsReport, grid: Grid) -> Grid:
    """With what is known of each candidate's column, and its marks."""
    shown = 1 if report.schema.algorithm.significance else 2  # CHAID's splits have no one threshold
    header = [*grid.header]
    header += ["wins", "threshold, 5% to 95%"][:shown] if report.stability else []
    header += ["lookahead", "at"] if report.lookahead else []

    def ending(column: int, is_marked: bool = True) -> tuple[str, ...]:
        field, ranked = report.schema.fields[column], report.ranking.of(column)
        assert ranked is not None
        cells = stability_cells(field, report.stability[column])[:shown] if report.stability else []
        cells += (
            lookahead_cells(field, report.lookahead[column], PLACES) if report.lookahead else []
        )
        marks = {"best": True}
        if not report.whole_column:
            marks = {"tie": bool(ranked.tied_with), "passed over": not ranked.eligible}
            marks["heuristic"] = ranked.heuristic
        marks["grid"] = ranked.on_grid
        return *cells, ", ".join(mark for mark, applies in marks.items() if applies and is_marked)

    if isinstance(report, ColumnReport):
        endings = [ending(report.choices.column, is_marked=False)] * len(grid.rows)
        endings[report.choices.best] = ending(report.choices.column)
    else:
        endings = [ending(candidate.split.column) for candidate in report.candidates]
    return Grid([*header, ""], [(*row, *end) for row, end in zip(grid.rows, endings, strict=True)])


def grid_notes(report: SplitsReport) -> list[str]:
    fields = report.ranking.dataset.fields
    coarse = [
        f"{fields[column].name} ({ahead.tried:,} of {ahead.count:,})"
        for column, ahead in report.lookahead.items()
        if ahead.tried < ahead.count
    ]
    if not coarse:
        return []
    return [f"Lookahead tried a grid of the candidates of {text.listed(coarse, 5)}."]


def score_lines(model: Model, scores: dict[str, Score]) -> Iterator[str]:
    yield ""
    if model.pruning:
        yield model.pruning.verdict
    yield f"{text.leaves(model.leaves)}, depth {model.depth} ({model.schema.title})"
    if said := decision_rule(model.schema.target):
        yield said
    for name, score in scores.items():
        first, others = _score_words(score)
        size = text.plural(score.rows, "row")
        if name == "holdout" and model.schema.holdout_seen:
            size += f" ({SEEN_LABEL})"
        yield f"{name} {first} on {size}; {'; '.join(others)}"
    if model.schema.holdout_seen:
        yield SEEN_CAVEAT


def _score_words(score: Score) -> tuple[str, list[str]]:
    """The measure that counts; and then its baseline and the other measures."""
    if not isinstance(score, ClassScore):
        return score.headline("r2"), [f"RMSE {score.value('rmse')}, MAE {score.value('mae')}"]
    auc = [score.headline("auc")] if "auc" in score.figures else []
    if not score.target.costs:
        baseline = f"always guessing the majority gives {score.value('baseline')}"
        return score.headline("accuracy"), [baseline, *auc]
    cheapest = as_class(score.target.names[score.cheapest])
    baseline = f"always guessing {cheapest} costs {score.value('baseline_cost')}"
    return score.headline("cost"), [baseline, score.headline("accuracy"), *auc]
