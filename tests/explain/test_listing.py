"""Long tables are written a column at a time, and must come out as they do a cell at a time."""

import json

import numpy as np
import pandas as pd
import pytest
from support import random_table

from dtcore import text
from dtcore.api import dataset_of
from dtcore.commands import print_json
from dtcore.explain import Grid, Vocabulary, figure_grid, figure_value, split_title
from dtcore.explain.listing import figure_cells
from dtcore.session import splits_report


@pytest.mark.parametrize("column", ["a", "day"])
@pytest.mark.parametrize(
    ("classes", "options"),
    [(0, {}), (3, {}), (2, {"algorithm": "j48"}), (2, {"missing": "fill", "cost": "k1=3"})],
)
def test_thresholds_as_arrays_are_the_candidates_one_by_one(classes, options, column, monkeypatch):
    monkeypatch.setattr("dtcore.fit.candidates._CUTS_AT_ONCE", 16)
    frame = random_table(1, classes, 0.15, rows=120)
    frame["day"] = pd.to_datetime(frame.y.rank(method="first"), unit="D").where(frame.a.notna())
    report = splits_report(dataset_of(frame, "y", **options), column=column)
    schema, candidates = report.ranking.schema, list(report.whole_column)
    assert len(candidates) > 16

    figures = Vocabulary.of(schema).figures
    lines = [
        (
            split_title(schema, one.split),
            *(text.figure(figure_value(one, figure), 4) for figure in figures),
        )
        for one in candidates
    ]
    assert figure_grid(schema, report.table, figures).rows == lines

    records = {record["split"]: record for record in report.records()}
    assert len(records) == len(candidates)
    field = report.whole_column.field
    for one in candidates:
        threshold = one.split.threshold
        expected = {
            "column": column,
            "threshold": field.show(threshold) if threshold and column == "day" else threshold,
            "groups": None,
            "split": split_title(schema, one.split),
            **{key: float(f"{value:.15g}") for key, value in one.figures.items()},
            **({"charged": one.score} if one.charge else {}),
            "branch_rows": one.branches[:, 0].tolist(),
        }
        assert [*records[expected["split"]].items()] == [*expected.items()]


def test_figures_in_bulk_are_rounded_as_single_ones_are():
    random = np.random.default_rng(0)
    halves = (np.arange(3000) + 0.5) / 1e4
    values = random.normal(size=3000) * 10.0 ** random.integers(-9, 14, 3000)
    odd = [0, -0.0, 1e-4, 9999.99996, 1e308, np.inf, np.nan]
    values = np.concatenate((values, halves, np.nextafter(halves, 0), odd))
    assert figure_cells(values, 4) == [text.figure(value, 4) for value in values.tolist()]


def test_a_grid_lines_up_wide_and_hidden_characters():
    grid = Grid(["name", "n"], [["猫", "1"], ["e\u0301", "22"], ["a\x1b", "猫"]])
    assert grid.lines() == ["name    n", "猫      1", "e\u0301      22", "a\\x1b  猫"]


def test_json_is_laid_out_as_the_standard_library_does(capsys):
    records = [{"%s": [1, [], {}], "b": None}, {"%s": [], "b": {"c": (1.5, "NaN")}}]
    report = {"alike": records, "mixed": [*records, {"b": 1}, 'é\n"', [True]], 3: np.float64(0.1)}
    print_json(report)
    assert capsys.readouterr().out == json.dumps(report, ensure_ascii=False, indent=2) + "\n"


def test_json_has_no_infinity_and_no_control_characters(capsys):
    print_json({"\x9b": [np.inf, -np.inf, np.nan]})
    assert "".join(capsys.readouterr().out.split()) == '{"\\u009b":[null,null,null]}'
