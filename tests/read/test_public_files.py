"""Public tables as their publishers saved them. They are not ours to distribute.

The tests run if DTREE_TEST_FILES names a folder that holds them.
"""

import os
from pathlib import Path

import pandas as pd
import pytest
from engines import check
from pytest import approx
from support import titles

import dtcore

FOLDER = Path(os.environ.get("DTREE_TEST_FILES", "")).absolute()
pytestmark = pytest.mark.skipif(
    "DTREE_TEST_FILES" not in os.environ, reason="DTREE_TEST_FILES names no folder"
)
SIZES = {
    "watermelon_2.csv": (17, 8),
    "winequality-red.csv": (1599, 12),
    "Telco-Customer-Churn.csv": (7043, 21),
    "AmesHousing.csv": (2930, 82),
    "adult-train.csv": (32561, 15),
    "adult-test.csv": (16281, 15),
    "ecoli.data": (336, 9),
    "Folds5x2_pp.xlsx": (9568, 5),
    "california-housing.csv": (20640, 10),
    "AllElectronics.csv": (14, 6),
    "prostate.data": (97, 11),
    "SAheart.data": (462, 11),
    "kc_house_data.csv": (199, 11),
    "auto-mpg.data": (398, 9),
    "titanic.tab": (2201, 4),
    "Bank_Personal_Loan_Modelling.xlsx": (5000, 14),
    "korea-crime.csv": (80, 5),
    "bankloan.sav": (850, 12),
    "hmeq.sas7bdat": (5960, 13),
    "FlightDelays.csv.gz": (2201, 13),
    "usedcars.xlsx": (6019, 13),
    "crx.data": (749, 16),
    "Carseats.csv": (400, 12),
    "Hitters.csv": (322, 21),
    "lending-club.csv.gz": (9857, 23),
    "insurance.csv": (64, 5),
    "nyc-flights.csv.gz": (67356, 14),
}
TARGETS = {
    "prostate.data": "lpsa",
    "auto-mpg.data": "1",
    "california-housing.csv": "median_house_value",
}
COLUMNS = {
    "Telco-Customer-Churn.csv": {
        "TotalCharges": {"kind": "number", "missing": 11},
        "customerID": {"used": False},
    },
    "AmesHousing.csv": {
        "Order": {"kind": "number"},
        "Alley": {"missing": 0, "categories": 3},
        "Mas Vnr Type": {"missing": 23, "categories": 5},
        "Lot Frontage": {"missing": 490},
        "PID": {"used": False},
    },
    "adult-train.csv": {
        "column_2": {"missing": 1836},
        "column_7": {"missing": 1843},
        "column_14": {"missing": 583},
    },
    "california-housing.csv": {"total_bedrooms": {"missing": 207}},
    "AllElectronics.csv": {"RID": {"used": False}},
    "prostate.data": {"%": {"used": False}},
    "SAheart.data": {"row.names": {"used": False}},
    "kc_house_data.csv": {"date": {"kind": "date"}, "id": {"used": False}},
    "titanic.tab": {"survived": {"categories": 2}},
    "bankloan.sav": {"ed": {"kind": "category"}},
    "usedcars.xlsx": {"Engine": {"kind": "number"}},
}


@pytest.mark.parametrize("name", SIZES)
def test_it_loads_with_no_option_but_the_target(dtree, name):
    target = ["--target", TARGETS[name]] if name in TARGETS else []
    read = dtree("columns", FOLDER / name, *target, "--json").json
    assert (read["rows"], len(read["columns"])) == SIZES[name]
    columns = {column["name"]: column for column in read["columns"]}
    for column, expected in COLUMNS.get(name, {}).items():
        assert {key: columns[column][key] for key in expected} == expected


def test_watermelon_in_gbk_has_the_bundled_tables_figures():
    own, bundled = (
        dtcore.splits(one, algorithm="id3") for one in (FOLDER / "watermelon_2.csv", "watermelon")
    )
    assert own.gain.tolist() == approx(bundled.gain.tolist())


def test_labels_that_end_in_a_dot_are_pointed_out(dtree):
    dtree("grow", FOLDER / "adult-train.csv", "--max-depth", 2, "-o", "tree.json")
    result = dtree("evaluate", "tree.json", FOLDER / "adult-test.csv")
    assert "'<=50K.'" in result.err and " 0.0%" not in result.out


def test_counts_padded_with_zeros_are_pointed_out(dtree):
    assert "--numeric" in dtree("columns", FOLDER / "crx.data").err


def test_the_textbooks_trees():
    electronics = dtcore.grow(FOLDER / "AllElectronics.csv", algorithm="id3")
    assert {title.split()[0] for title in titles(electronics)[1:]} == {"student", "credit_rating"}
    assert titles(electronics)[0].startswith("age")
    assert titles(dtcore.grow(FOLDER / "prostate.data", "lpsa"))[0].startswith("lcavol")
    hitters = dtcore.grow(FOLDER / "Hitters.csv", "Salary", features="Years,Hits", max_leaves=3)
    assert titles(hitters) == ["Years ≤ 4.5", "Hits ≤ 117.5"]


def test_pruning_leaves_carseats_several_leaves():
    frame = pd.read_csv(FOLDER / "Carseats.csv").iloc[:, -11:]
    frame["High"] = frame.pop("Sales") > 8
    assert dtcore.grow(frame, holdout=0.5, prune="cost-complexity").leaves > 2


@pytest.mark.parametrize(
    ("name", "target", "many", "size", "score", "least"),
    [
        ("nyc-flights.csv.gz", "dep_delay", "tailnum", "--max-leaves=10", "r2", 0.01),
        ("FlightDelays.csv.gz", "Flight Status", "TAIL_NUM", "--max-depth=3", "accuracy", 0.8),
        ("usedcars.xlsx", "Price", "Name", "--max-depth=3", "r2", 0.6),
    ],
)
def test_many_categories_do_not_take_over(dtree, name, target, many, size, score, least):
    options = "--target", target, size, "--holdout", 0.3, "--json", "-o", "tree.json"
    assert dtree("grow", FOLDER / name, *options).json["holdout"][score] > least
    assert not titles(dtcore.load("tree.json"))[0].startswith(many)


def test_the_flights_sql_gives_the_trees_predictions():
    model = dtcore.grow(FOLDER / "nyc-flights.csv.gz", "dep_delay", holdout=0.3, max_leaves=10)
    check(model, pd.read_csv(FOLDER / "nyc-flights.csv.gz", parse_dates=["sched_dep"]))
