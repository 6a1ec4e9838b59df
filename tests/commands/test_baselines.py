"""A tree with costs is set against the cheapest constant. The figures are worked by hand."""

import pandas as pd
import pytest
from support import bundled


def shifted():
    """In training, 4 of 10 are bad. In the holdout, 1 of 8 is."""
    y = ["bad"] * 4 + ["good"] * 6 + ["bad"] + ["good"] * 7
    frame = pd.DataFrame({"x": [1] * 5 + [2] * 13, "y": y, "late": [0] * 10 + [1] * 8})
    frame.to_csv("data.csv", index=False)
    frame[10:].to_csv("late.csv", index=False)
    return "data.csv", "--target", "y", "--holdout-where", "late = 1"


@pytest.mark.parametrize("more", [(), ("--in-database",), ("--cutoff", "0.9")])
def test_the_class_is_the_cheapest_in_training_and_not_in_the_rows_that_are_scored(dtree, more):
    """Always bad costs 6 against 12 in training, though it costs 7 against 3 in the holdout."""
    grown = dtree("grow", *shifted(), "--cost", "bad=3", *more, "-o", "tree.json", "--json").json
    assert (grown["train"]["baseline_cost"], grown["holdout"]["baseline_cost"]) == (6, 7)
    now = dtree("evaluate", "tree.json", "late.csv", "--json").json
    assert (now["train"]["baseline_cost"], now["baseline_cost"]) == (6, 7)


def test_the_text_leads_with_the_cost_and_has_no_other_baseline(dtree):
    grown = dtree("grow", *shifted(), "--cost", "bad=3", "-o", "tree.json").out
    assert "training cost 1 on 10 rows; always guessing bad costs 6; accuracy 90.0%" in grown
    assert "holdout cost 3 on 8 rows; always guessing bad costs 7; accuracy 87.5%" in grown
    evaluated = " ".join(dtree("evaluate", "tree.json", "late.csv").out.split())
    assert "rows cost baseline cost cost per row" in evaluated and "now 8 3 7 0.375" in evaluated
    assert "majority" not in grown + evaluated


def test_without_costs_there_is_none(dtree):
    assert dtree("grow", *shifted(), "--json").json["train"]["baseline_cost"] is None


def test_a_matrix_of_three_classes_with_weights(dtree):
    """The classes weigh 50, 100 and 150. Always the first costs 100 + 150, the second 50 + 150·4,
    and the third, which is the commonest, 50·6 + 100.
    """
    frame = bundled("iris")
    frame["w"] = frame["species"].map({"setosa": 1, "versicolor": 2, "virginica": 3})
    frame.to_csv("iris.csv", index=False)
    costs = "--cost", "setosa:virginica=6", "--cost", "virginica:versicolor=4"
    grown = dtree("grow", "iris.csv", "--target", "species", "--weight", "w", *costs, "--json")
    assert grown.json["train"]["baseline_cost"] == 250
