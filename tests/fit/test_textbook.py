"""Figures that textbooks print, or that were worked out by hand."""

import pandas as pd
import pytest
from pytest import approx
from support import bundled, leaves, state, titles

import dtcore
from dtcore.read import BUNDLED
from dtcore.tree import Stop


def by_column(table, **options):
    return dtcore.splits(table, **options).set_index("column")


def accuracy(model, name):
    frame = bundled(name)
    return (model.predict(frame) == frame[BUNDLED[name].target]).mean()


@pytest.mark.parametrize(
    ("counts", "gini", "entropy"),
    [([8, 2], 0.32, 0.722), ([4, 3, 2, 1], 0.7, 1.846), ([5, 0], 0, 0), ([], 0, 0)],
)
def test_impurity(counts, gini, entropy):
    assert dtcore.gini(counts) == approx(gini)
    assert dtcore.entropy(counts) == approx(entropy, abs=5e-4)


def test_negative_counts_are_refused():
    with pytest.raises(dtcore.DtreeError, match="negative"):
        dtcore.gini([3, -1])


def test_twelve_points():
    best = dtcore.splits("twelve-points").iloc[0]
    assert (best.gini_drop, best.gain) == approx((0.2222, 0.35), abs=5e-5)
    model = dtcore.grow("twelve-points")
    assert titles(model) == ["x_0 ≤ 5", "x_1 ≤ 8", "x_1 ≤ 2.5"]
    assert (model.leaves, accuracy(model, "twelve-points")) == (4, 1)
    assert accuracy(dtcore.grow("twelve-points", max_depth=1), "twelve-points") == approx(10 / 12)


def test_titanic():
    best = dtcore.splits("titanic").iloc[0]
    assert (best.column, best.gini_drop, best.gain) == approx(("Sex", 0.139648, 0.217660), abs=5e-7)
    model = dtcore.grow(bundled("titanic"), target="Survived", features=["Pclass", "Sex"])
    assert (model.leaves, accuracy(model, "titanic")) == approx((6, 0.7868), abs=5e-5)
    people = pd.DataFrame({"Sex": ["male", "female"], "Pclass": [1, 2]})
    assert model.predict(people).tolist() == [0, 1]
    assert model.predict_proba(people).loc[1, 1] == approx(70 / 76)


def test_fill_uses_the_mean_age():
    schema = state(dtcore.grow("titanic", missing="fill", max_depth=1)).schema
    fills = {schema.fields[c].name: schema.fields[c].show(v) for c, v in schema.fills.items()}
    assert (fills["Age"][:6], fills["Embarked"]) == ("29.699", "S")


def test_tennis():
    best = dtcore.splits("tennis", algorithm="id3").iloc[0]
    assert (best.column, best.gain, best.gain_ratio) == approx(
        ("outlook", 0.2467, 0.1564), abs=5e-5
    )
    assert dtcore.grow("tennis", algorithm="id3").leaves == 5


def test_watermelon():
    gains = by_column("watermelon", algorithm="id3").gain
    assert gains[["纹理", "脐部", "色泽"]].tolist() == approx([0.3806, 0.2892, 0.1081], abs=5e-5)
    model = dtcore.grow("watermelon", algorithm="id3")
    assert model.leaves == 9
    (empty,) = [leaf for leaf in leaves(model) if leaf.stop is Stop.EMPTY]
    assert state(model).schema.target.describe(empty.basis) == "是"


def test_gain_falls_for_the_identifier_and_gain_ratio_does_not():
    asked = {"features": list(bundled("watermelon").columns[:-1]), "categorical": "编号"}
    id3, c45 = (by_column("watermelon", algorithm=name, **asked) for name in ("id3", "c45"))
    assert (id3.index[0], id3.gain.iloc[0]) == approx(("编号", 0.9975), abs=5e-5)
    assert c45.index[0] == "纹理"
    assert c45.gain_ratio[["编号", "纹理"]].tolist() == approx([0.2440, 0.2631], abs=5e-5)


def test_watermelon_with_numbers_and_with_gaps():
    numeric = by_column("watermelon-numeric", algorithm="id3").loc[["密度", "含糖率"]]
    assert numeric.threshold.tolist() == [0.3815, 0.126]
    assert numeric.gain.tolist() == approx([0.2624, 0.3493], abs=5e-5)
    gains = by_column("watermelon-missing", algorithm="id3").gain
    assert gains[["色泽", "纹理"]].tolist() == approx([0.2520, 0.4236], abs=5e-5)


def test_the_unknown_are_a_branch_in_the_split_information():
    texture = by_column("watermelon-missing", algorithm="c45").loc["纹理"]
    assert texture.split_info == approx(dtcore.entropy([7, 5, 3, 2]))
    root = state(dtcore.grow("watermelon-missing", algorithm="id3", max_depth=1)).root
    assert sorted(c.rows for c in root.children) == approx([n + 2 * n / 15 for n in (3, 5, 7)])


def test_auto_mpg():
    found = dtcore.splits("auto-mpg")
    assert found.attrs["variance"] == approx(60.936, abs=5e-4)
    assert (found.split[0], found.variance_drop[0]) == approx(
        ("displacement ≤ 190.5", 35.132), abs=5e-4
    )


def test_a_constant_column_is_never_used():
    used = titles(dtcore.grow("blobs"))
    assert used
    assert not any("ones" in title for title in used)


def test_line():
    model = dtcore.grow("line")
    near_one = pd.DataFrame({"x": [0.9, 0.95, 1.0, 1.05, 1.1]})
    assert model.leaves == 1000
    assert model.predict(near_one) == approx(near_one.x, abs=0.01)


@pytest.mark.parametrize("table", BUNDLED.values(), ids=BUNDLED)
def test_the_catalogue_is_true(table):
    frame = bundled(table.name)
    assert len(frame) == table.rows
    assert table.target in frame


def test_a_model_predicts_for_a_path_and_for_one_row():
    model = dtcore.grow("twelve-points")
    assert model.predict("twelve-points").tolist() == [0] * 6 + [1] * 6
    assert model.predict({"x_0": 1, "x_1": 9}).tolist() == [1]
    with pytest.raises(dtcore.DtreeError, match="DataFrame or a path"):
        model.predict(3)
