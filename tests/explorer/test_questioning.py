"""An imported pipeline in the explorer, and why a row gets its prediction."""

import re

import pytest
from driver import LARGE, SMALL, explore
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import bundled, state

import dtcore


def pipeline():
    frame = bundled("titanic")
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["Age"]),
        (OneHotEncoder(), ["Sex"]),
    )
    X, y = frame.drop(columns="Survived"), frame.Survived
    fitted = make_pipeline(columns, DecisionTreeClassifier(max_depth=2)).fit(X[:700], y[:700])
    return fitted, dtcore.from_sklearn(fitted, X[:700], y[:700], holdout=(X[700:], y[700:])), X, y


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_an_imported_pipeline_is_questioned(size):
    fitted, model, X, y = pipeline()
    men = y[:700][X.Sex[:700] == "male"]
    cut = state(model).schema.fields[4].show(state(model).root.children[1].split.threshold)
    async with explore(model, size) as user:
        assert f"holdout {fitted.score(X[700:], y[700:]):.1%}" in user["head"]
        assert "Sex = female" in user.cursor("splits") and "✓" in user.cursor("splits")
        await user.press("] ] ] ]")
        assert user.cursor("splits").startswith(f"Age ≤ {cut} ") and len(cut) <= 4
        await user.press("t pagedown")  # a man of 22
        assert "Row 0" in user.screen and user["result"].startswith("Predicts 0")
        before, after = 1 - y[:700].mean(), 1 - men.mean()
        assert f"Sex male male {len(men)} {before:.1%} → {after:.1%}" in user["result"]
        assert f"Age 22 → {int(float(cut))} gives ▲ 1" in user["result"]
        assert re.search(f"[┃━┏] Age > {cut} ", user["lit"])
        await user.press("down")
        await user.type(str(int(float(cut))))
        assert user["result"].startswith("Predicts 1")
        await user.press("enter")
        assert "Predicts 1" in user["status"] and user.app.explorer.session.path == (1, 0)


async def test_short_thresholds_outlast_other_settings():
    async with explore(pipeline()[1]) as user:
        await user.press("o")
        await user.fill(max_depth="5")
        await user.press("enter D")
        assert "Age ≤" in user["tree"] and "…" not in user["tree"] and "999" not in user["tree"]


async def test_the_step_that_was_not_undone_is_named_on_opening():
    frame = bundled("iris")
    X, y = frame.iloc[:, :4], frame.species
    fitted = make_pipeline(PCA(2), DecisionTreeClassifier()).fit(X, y)
    async with explore(dtcore.from_sklearn(fitted, X, y)) as user:
        assert "'pca' (PCA) cannot be undone" in user["status"] and "pca0" in user["tree"]


async def test_a_regression_row_has_neighbouring_leaves():
    async with explore(b"x,y\n1,10.5\n2,20.5\n3,30.5\n4,40.5\n", target="y") as user:
        await user.press("g t")
        await user.type("3")
        assert "Neighbouring leaves" in user["result"] and "x 3 → 4 gives 40.5" in user["result"]
        await user.type("three")
        assert user["result"] == "x needs a number, not 'three'." and not user["lit"]


async def test_a_regression_beside_other_rows_has_no_importance():
    frame = bundled("auto-mpg")
    X, y = frame[["weight", "year"]], frame.mpg
    fitted = DecisionTreeRegressor(max_depth=2).fit(X[::2], y[::2])
    for rows, is_shown in ((slice(None, None, 2), True), (slice(1, None, 2), False)):
        async with explore(dtcore.from_sklearn(fitted, X[rows], y[rows])) as user:
            await user.press("5")
            assert ("Importance" in user["scores"]) == is_shown


async def test_the_mark_of_an_imported_split_is_there_on_coming_back_to_it():
    frame = bundled("wine")
    X, y = frame.iloc[:, :1], frame.cultivar
    fitted = make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=1)).fit(X, y)
    async with explore(dtcore.from_sklearn(fitted, X, y), LARGE) as user:
        await user.press("right")
        assert "✓" not in user.cursor("splits")
        await user.press("b")
        assert "✓" in user.cursor("splits")
