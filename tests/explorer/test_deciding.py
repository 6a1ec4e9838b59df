"""Costs, the cut-off, round thresholds and the measure that matters."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from driver import LARGE, SMALL, explore
from sklearn.metrics import roc_auc_score
from support import bundled, state

import dtcore

RPART = {"max_depth": 2, "min_samples_split": 20, "min_samples_leaf": 7}
CREDIT = bundled("credit")
IS_BAD, IS_SHORT = CREDIT["class"] == "bad", CREDIT["checking_status"].isin(["<0", "0<=X<200"])


def words(user):
    return " ".join(user.screen.split())


async def test_costs_relabel_at_once_and_g_grows_under_them():
    async with explore("credit", **RPART) as user:
        await user.press("g")
        await user.command("Costs")
        await user.fill(cost_0="5")
        # Only the leaf of 381 loans, 38 of them bad, stays good, as in rpart's tree.
        assert "training 547 42.3% 87.3%" in user["result"]
        assert "2 leaves of 4 would change class" in user["result"]
        await user.press("enter")
        assert "Relabelled 2 leaves" in user["status"]
        assert "training cost 547" in user["head"]
        assert "≤ 22.5" in user["tree"]
        await user.press("g")
        assert "≤ 11.5" in user["tree"]
        await user.press("5")
        assert "cost 547" in user["scores"] and "Missing bad costs 5" in user["scores"]
        await user.press("u u")
        assert "training accuracy" in user["head"]


async def test_the_form_keeps_a_bad_cost_and_names_it():
    async with explore("iris", SMALL, cost="setosa:virginica=4") as user:
        await user.command("Costs")
        assert "setosa:virginica=4" in user.screen
        await user.fill(cost_1="lots", positive="virginica")
        await user.press("enter")
        assert "not 'lots'" in user["result"]
        await user.fill(cost_1="2")
        await user.press("enter")
        target = state(user.app.model).schema.target
        assert (target.costs, target.positive) == (((0, 1, 4), (2, 0, 2), (1, 1, 0)), 2)
        await user.press(">")
        assert "needs a target of two classes" in user["status"]


async def test_the_cutoff_slides_and_one_undo_takes_it_back():
    async with explore("credit", SMALL, cost="bad=5", **RPART) as user:
        await user.press("g ] > >")
        # The leaf of 457 loans is left, with 221 of the 300 bad ones: 79·5 + 236.
        assert "From a rate of 40%, 1 of 4 leaves predicts bad" in user["status"]
        assert "cost 631, precision 48.4%, recall 73.7%" in user["status"]
        assert "training cost 631" in user["head"]
        assert user.app.screen.session.path == (0,)
        await user.press("< <")
        assert "At the least expected cost, 3 of 4" in user["status"]
        await user.press("< <")
        assert "Every leaf predicts bad" in user["status"]
        assert "training cost 700" in user["head"]
        await user.press("u")
        assert "4 leaves · training cost 547" in user["head"]


async def test_the_header_gives_auc_where_accuracy_cannot_move():
    async with explore("credit") as user:
        assert f"training AUC 0.500 → {roc_auc_score(IS_BAD, IS_SHORT):.3f}" in user["head"]


async def test_m_rounds_a_threshold_and_gives_the_price():
    async with explore("credit", SMALL, features="credit_amount") as user:
        await user.press("m")
        assert "credit_amount ≤ 4000" in user.cursor("splits")
        amount = CREDIT["credit_amount"]
        moved = amount.between(3913.5, 4000).sum()
        before, after = (roc_auc_score(IS_BAD, amount > cut) for cut in (3913.5, 4000))
        assert f"{moved} rows moved · training AUC {before:.3f} → {after:.3f}" in words(user)
        await user.press("m")
        assert "credit_amount ≤ 5000" in user.cursor("splits")
        assert f"{amount.between(3913.5, 5000).sum()} rows moved" in words(user)
        await user.press("enter")
        assert "Split on credit_amount ≤ 5000, by hand" in user["status"]


async def test_m_needs_a_threshold():
    async with explore("tennis") as user:
        await user.press("m")
        assert "no threshold to round" in user["status"]


async def test_an_edit_that_empties_a_branch_says_so():
    frame = pd.DataFrame({"x": np.arange(30) % 15, "y": list("aaaaabbbbbccccc") * 2})
    async with explore(frame, target="y") as user:
        await user.press("g e")
        await user.type("11")  # The split at 9.5 now lies below it.
        assert "No training row is left in the branch x ≤ 9.5" in user["result"]
        await user.press("enter")
        assert "No training row is left in the branch x ≤ 9.5" in user["status"]


async def test_costs_go_with_the_target_that_they_were_given_for():
    async with explore("credit", cost="bad=5") as user:
        await user.command("Set up")
        await user.press("home right enter")
        assert "Now predicting checking_status" in user["status"]
        assert "training accuracy" in user["head"]


async def test_m_on_another_column_is_priced_against_the_split_that_the_node_has():
    async with explore("credit", features="checking_status,credit_amount", max_depth=1) as user:
        await user.press("g down m")
        before, after = (roc_auc_score(IS_BAD, x) for x in (IS_SHORT, CREDIT.credit_amount > 4000))
        assert "against the node's split" in words(user)
        assert f"training AUC {before:.3f} → {after:.3f}" in words(user)


async def test_the_form_starts_on_the_positive_class_and_undo_takes_a_choice_back():
    async with explore("titanic", max_depth=1) as user:
        await user.press("g 4")
        await user.command("Costs")
        await user.press("5 enter")
        assert state(user.app.model).schema.options.cost == ("1=5",)
        await user.command("Costs")
        await user.fill(positive="0")
        await user.press("enter")
        assert "81.1%" in user["leaves"]  # 468 of 577 men died
        await user.press("u")
        assert "18.9%" in user["leaves"] and "81.1%" not in user["leaves"]


async def test_a_refit_keeps_the_costs_under_labels_that_are_spelled_otherwise():
    dtcore.grow("credit", cost="bad=5", cutoff=0.4, **RPART).save("tree.json")
    CREDIT.assign(**{"class": CREDIT["class"] + "."}).to_csv("new.csv", index=False)
    async with explore("tree.json", data="new.csv") as user:
        await user.command("Match")
        await user.press("enter ctrl+e enter")
        assert "Wrote credit_tree_evaluation.txt" in words(user)
        assert "PSI 0.000" in Path("credit_tree_evaluation.txt").read_text()
        await user.command("Refit")
        await user.press("y")
        assert "training cost 631" in user["head"]


async def test_a_refit_on_the_same_rows_keeps_the_holdout():
    CREDIT.to_csv("same.csv", index=False)
    async with explore("same.csv", target="class", holdout=0.3, max_depth=1) as user:
        await user.press("g")
        await user.command("Evaluate")
        await user.type("same.csv")
        await user.press("enter")
        await user.command("Refit")
        await user.press("y")
        assert "Refitted" in user["status"] and "holdout" in user["head"]


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_beside_a_holdout_the_header_gives_the_cost_per_row(size):
    """The root refuses every loan, and so errs on the good ones: 70% of each part."""
    async with explore("credit", size, cost="bad=5", holdout=0.3, max_depth=0) as user:
        await user.press("g")
        name = "cost/row" if size == SMALL else "training cost per row"
        assert f"{name} 0.700" in user["head"]
        assert "holdout 0.700" in user["head"]
