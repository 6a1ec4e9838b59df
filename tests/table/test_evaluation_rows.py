"""Evaluating a tree that was grown with --where, --frequency, --names or --ordinal."""

from pathlib import Path

import pandas as pd
import pytest
from pytest import approx
from support import bundled, random_table, state

import dtcore
from dtcore import DtreeError
from dtcore.session import evaluate_tree, refit_to_evaluated


def saved(source, target=None, **options):
    dtcore.grow(source, target, **options).save("tree.json")
    return dtcore.load("tree.json")


@pytest.mark.parametrize(
    ("where", "query"),
    [
        (["c > 2"], "c > 2"),
        (["d != red", "b <= 3"], "d != 'red' and d == d and b <= 3"),
        (["d in red,blue"], "d in ['red', 'blue']"),
        (["c is missing"], "c != c"),
    ],
)
def test_only_the_trees_population_is_evaluated(where, query):
    then, now = (random_table(seed, gaps=0.1, rows=300) for seed in (1, 2))
    now = now.replace({"grey": "gold"})
    model = saved(then, where=where, features="a,b", max_depth=2)
    now.to_csv("new.csv", index=False)
    found, inside = model.evaluate("new.csv"), now.query(query)
    assert (found.rows, found.outside_rows) == (len(inside), 300 - len(inside))
    assert found.accuracy == approx((model.predict(inside) == inside.y).mean())
    assert f"Left out {300 - len(inside)} rows outside the tree's population" in found.notes[0]
    assert refit_to_evaluated(
        evaluate_tree(state(model), "new.csv", {}, {})
    ).model.root.rows == len(inside)


def test_a_condition_that_cannot_be_met_or_tested():
    frame = random_table(1, rows=100)
    model = saved(frame, where="d = red", features="a")
    with pytest.raises(DtreeError, match="No row meets the tree's condition d = red"):
        model.evaluate(frame[frame.d != "red"])
    with pytest.raises(DtreeError, match="the data lacks d"):
        model.evaluate(frame.drop(columns="d"))
    Path("new.csv").write_text("a,d\nmuch,blue\n1,RED\nlittle,red\n")
    with pytest.raises(DtreeError, match="'little' on line 4"):
        model.evaluate("new.csv")


def test_frequencies_count_as_repeated_rows():
    credit = bundled("credit")[["checking_status", "savings_status", "class"]]
    then, now = credit[:600], credit[600:].replace({"<0": "closed"})
    counted = [rows.value_counts().rename("n").reset_index() for rows in (then, now)]
    model = saved(counted[0], "class", frequency="n", max_depth=2, cost={"bad": 5})
    found, repeated = model.evaluate(counted[1]), model.evaluate(now)
    assert found.rows == 400 and found.accuracy == approx(
        (model.predict(now) == now["class"]).mean()
    )
    for key in ("cost", "cost_per_row", "auc", "psi", "scored_rows", "weighted"):
        assert found[key] == approx(repeated[key])
    pd.testing.assert_frame_equal(found.nodes, repeated.nodes)
    assert found["columns"] == repeated["columns"]
    assert repeated.notes == ["The tree's frequency column n is absent, so each row counts once."]
    assert refit_to_evaluated(evaluate_tree(state(model), now, {}, {})).model.root.rows == 400


def test_named_columns_and_ordered_categories():
    Path("old.csv").write_text("S,1,no\nM,2,no\nM,3,no\nL,1,yes\nL,2,yes\n")
    model = saved("old.csv", names="size,n,y", ordinal="size=S,M,L", where="size >= M")
    Path("new.csv").write_text("S,1,no\nM,1,no\nL,2,no\nL,3,yes\n")
    found = model.evaluate("new.csv")
    assert (found.rows, found.outside_rows, found.accuracy) == (3, 1, approx(2 / 3))
    Path("new.csv").write_text("M,1\nL,2\n")
    assert model.evaluate("new.csv").leaves.rows.tolist() == [1, 1]
