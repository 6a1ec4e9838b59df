"""A column of many categories pays for chance, and a long list of them reads as its complement."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from databases import QUICK
from oracle import impurity
from pytest import approx
from support import file, state, titles

import dtcore


def noise(seed=0, rows=600, categories=120, classes=2):
    """`x` tells a little about `y`, and `van` nothing. With `classes=0`, `y` is a number."""
    random = np.random.default_rng(seed)
    x = random.random(rows).round(2)
    y = (x + random.normal(0, 0.7, rows)).round(2)
    vans = [f"V{at % categories:03}" for at in random.permutation(rows)]
    if classes:
        y = pd.qcut(y, classes, [f"k{at}" for at in range(classes)]).tolist()
    return pd.DataFrame({"x": x, "van": vans, "y": y})


def candidate(frame, column="van", **options):
    return dtcore.splits(frame, **options).set_index("column").loc[column]


def test_a_random_column_does_not_win(dtree):
    arguments = "grow", file("many_levels_noise.csv"), "--max-depth", 1, "--holdout", 0.3, "--json"
    charged, free = dtree(*arguments).json, dtree(*arguments, "--category-charge", "off").json
    assert (charged["root"]["column"], round(charged["holdout"]["accuracy"], 2)) == ("x", 0.69)
    assert (free["root"]["column"], round(free["holdout"]["accuracy"], 2)) == ("van", 0.47)


@pytest.mark.parametrize(
    ("criterion", "classes", "gain", "charge"),
    [
        ("gini", 2, "gini_drop", lambda rows: 119 / 599 * impurity(rows, "gini")),
        ("gini", 3, "gini_drop", lambda rows: 119 / 599 * impurity(rows, "gini")),
        ("entropy", 3, "gain", lambda rows: 119 * 2 / (2 * 600 * math.log(2))),
        ("squared-error", 0, "variance_drop", lambda rows: 119 / 599 * impurity(rows, "variance")),
        ("misclassification", 2, "error_drop", lambda r: (119 / 599) ** 0.5 * impurity(r, "error")),
    ],
)
def test_the_charge_is_its_formula(criterion, classes, gain, charge):
    frame = noise(classes=classes)
    van = candidate(frame, criterion=criterion)
    assert van[gain] == candidate(frame, criterion=criterion, category_charge="off")[gain]
    assert van.charged == approx(van[gain] - charge([(y, 1) for y in frame.y]))
    x = candidate(frame, "x", criterion=criterion)
    assert x.charged == approx(x[gain])


def test_the_formula_is_the_mean_gain_of_a_shuffled_target():
    frame, random = noise(), np.random.default_rng(1)
    gains = []
    for _ in range(200):
        rates = pd.Series(random.permutation(frame.y) == "k0").groupby(frame.van).mean()
        gains.append(0.5 - (2 * rates * (1 - rates)).mean())
    van = candidate(frame)
    assert van.gini_drop - van.charged == approx(np.mean(gains), rel=0.03)


def test_unequal_weights_count_as_fewer_rows():
    """300 rows weigh 1 and 300 weigh 3, so (Σw)² / Σw² = 1200² / 3000 = 480."""
    frame = noise().assign(y=["a", "b"] * 300, w=[1, 3] * 300)
    for options in ({"weight": "w"}, {"cost": "b=3"}):
        van = candidate(frame, target="y", **options)
        assert van.gini_drop - van.charged == approx(119 / 479 * 2 * 0.25 * 0.75)


def test_only_over_32_unordered_categories_in_training_are_charged():
    def is_charged(frame, **options):
        van = candidate(frame, **options)
        return van.get("charged", van.gini_drop) != approx(van.gini_drop)

    frame = noise(categories=33)
    assert is_charged(frame)
    assert not is_charged(noise(categories=32))
    assert not is_charged(frame, holdout_where="van = V000")
    assert not is_charged(frame, ordinal={"van": sorted({*frame.van})})
    assert is_charged(frame, where="van in V000,V001")  # at any node, by those that it has


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_the_books_algorithms_are_not_charged(algorithm):
    assert "charged" not in dtcore.splits(noise(), algorithm=algorithm)
    assert dtcore.splits(noise(), algorithm="id3").column[0] == "van"


def test_a_column_with_nothing_left_is_not_taken(dtree):
    noise()[["van", "y"]].to_csv("vans.csv", index=False)
    assert "[only chance]" in dtree("grow", "vans.csv", "-o", "tree.json").out
    assert "[only chance]" in str(dtcore.load("tree.json"))
    said = dtree("splits", "vans.csv", "--explain").out
    assert "by chance = (120 − 1)/(600 − 1)·0.5000 = 0.0993" in said
    assert "no better than chance would" in said


def test_every_grouping_of_the_column_pays_alike():
    every = dtcore.splits(noise().assign(y=["a", "b"] * 300), column="van")
    assert len(every) > 100
    assert [*(every.gini_drop - every.charged)] == approx([119 / 599 * 0.5] * len(every))


def test_lookahead_is_not_fooled_either():
    assert dtcore.splits(noise(), lookahead=True).column[0] == "x"


def test_a_real_effect_of_many_categories_is_found():
    frame, random = noise(rows=3000, categories=150), np.random.default_rng(2)
    frame["y"] = frame.van.map(dict(zip(frame.van, random.normal(size=3000), strict=True)))
    frame["y"] += random.normal(size=3000)
    assert state(dtcore.grow(frame, max_depth=1)).root.split.column == 1


@pytest.mark.parametrize("store", QUICK, indirect=True)
@pytest.mark.parametrize("options", [{}, {"weight": "w"}])
def test_a_database_charges_as_memory_does(store, options):
    frame = noise(rows=900, categories=60).assign(w=[1, 2, 5] * 300)
    frame.loc[frame.van < "V010", "y"] = "k0"
    options = {"target": "y", "max_depth": 3, **options}
    counted = dtcore.grow(store.source, table=store.put(frame), in_database=True, **options)
    assert titles(counted) == titles(dtcore.grow(frame, **options))
    assert titles(counted) != titles(dtcore.grow(frame, category_charge="off", **options))


def test_text_with_common_categories_is_no_identifier():
    common = ["web", "shop", "phone"] * 100
    frame = pd.DataFrame({"source": common + [f"note {at}" for at in range(300)], "x": 1})
    frame["y"] = frame.source == "web"
    assert state(dtcore.grow(frame, holdout=0.3)).scores()["holdout"].figures["auc"] == 1
    # Where nothing charges it, it would fit any target.
    for options in ({"algorithm": "id3"}, {"category_charge": "off"}):
        assert dtcore.grow(frame, **options).leaves == 1


def test_text_with_only_rare_categories_is_an_identifier(dtree):
    columns = dtree("columns", "titanic", "--json").json["columns"]
    unused = {column["name"] for column in columns if not column["used"]}
    assert unused == {"PassengerId", "Survived", "Name", "Ticket", "Cabin"}


JOBS = ["admin", "clerk", "driver", "nurse", "retired", "student", "teacher"]


@pytest.mark.parametrize(
    ("buyers", "condition", "edge"),
    [
        (["student"], "job ≠ student", "≠ student"),
        (["retired", "student"], "job not in {retired, student}", "≠ retired, student"),
        (JOBS[4:], "job in {admin, clerk, driver, nurse}", "admin, clerk, driver, nurse"),
    ],
)
def test_a_long_list_reads_as_its_complement(buyers, condition, edge):
    model = dtcore.grow(pd.DataFrame({"job": JOBS * 3, "y": [job in buyers for job in JOBS] * 3}))
    assert model.export("rules").startswith(f"IF {condition} THEN")
    assert f"─ {condition}: " in str(model)
    assert f" {condition} " in model.export("diagram")
    for picture in ("svg", "dot", "mermaid"):
        assert edge in model.export(picture), picture


def test_a_complement_names_the_categories_that_the_node_lacks():
    """No pilot is young, so a young pilot goes with the students, who are the most."""
    young = [f"20,{job},no\n" for job in JOBS if job != "student"] + ["20,student,yes\n"] * 30
    old = [f"60,{job},old\n" for job in [*JOBS, "pilot"]] * 10
    Path("jobs.csv").write_text("age,job,y\n" + "".join(young + old))
    model = dtcore.grow("jobs.csv")
    assert "─ job not in {pilot, student}: 6 rows" in str(model)
    assert "IF age ≤ 40 and job not in {pilot, student} THEN y = no" in model.export("rules")
    assert model.predict({"age": 20, "job": "pilot"}) == ["yes"]
