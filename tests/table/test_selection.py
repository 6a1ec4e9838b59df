"""`--where` and `--frequency`, against files that were filtered or expanded beforehand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import bundled, file, public, random_table, shape, state, titles

import dtcore
from dtcore import DataWarning, DtreeError
from dtcore.api import dataset_of
from dtcore.fit import prepare_in_memory
from dtcore.session import change_settings, resume_tree
from dtcore.table import rows_meeting

PRUNED = ("--holdout", "0.3", "--prune", "cost-complexity", "--json")


def written(frame, name):
    frame.to_csv(name, index=False)
    return name


def expanded(frame):
    return frame.loc[frame.index.repeat(frame["n"])].drop(columns="n")


def counted(seed, classes=2):
    frame = random_table(seed, classes, gaps=0.1, rows=60)
    return frame.assign(n=np.random.default_rng(seed).integers(0, 6, len(frame)))


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_a_filter_grows_what_the_filtered_file_grows(dtree, algorithm):
    frame = bundled("penguins").query("species != 'Gentoo' and island != 'Torgersen'")
    options = ("--target", "species", "--algorithm", algorithm, *PRUNED)
    where = ("--where", "species != Gentoo", "--where", "island not in Torgersen")
    filtered = dtree("grow", "penguins", *where, *options, "-o", "one.json")
    beforehand = dtree("grow", written(frame, "two.csv"), *options, "-o", "two.json")
    assert filtered.json == beforehand.json
    one, two = dtcore.load("one.json"), dtcore.load("two.json")
    assert (one.classes, str(one)) == (("Adelie", "Chinstrap"), str(two))
    assert state(one).schema.fields == state(two).schema.fields
    assert state(one).schema.fingerprint == state(two).schema.fingerprint
    assert (
        f"Left out {344 - len(frame)} rows that do not meet species != Gentoo and" in filtered.err
    )


def test_columns_counts_the_rows_that_are_kept(dtree):
    assert dtree("columns", "titanic", "--where", "Sex = female", "--json").json["rows"] == 314


def test_python_filters_warns_and_keeps_a_frames_own_classes():
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [True, True, False, False, "?!", "?!"]})
    with pytest.warns(DataWarning, match="Left out 2 rows that do not meet x < 5"):
        model = dtcore.grow(frame, "y", where="x < 5")
    assert model.classes == (False, True)
    assert model.predict(frame).tolist() == [True, True, False, False, False, False]


def test_declared_categories_stay_as_they_do_in_a_filtered_frame():
    frame = pd.DataFrame({"c": pd.Categorical([*"zzaamm"], [*"zma"]), "y": [*"ppqqpq"]})
    assert dataset_of(frame, where="c != m").fields[0].categories == ("z", "m", "a")


def test_splits_still_takes_the_conditions_for_a_node(dtree):
    train = bundled("titanic").iloc[dataset_of("titanic", holdout=0.3).train]
    women = int((train["Sex"] == "female").sum())
    asked = ("splits", "titanic", "--holdout", "0.3", "--where", "Sex = female", "--json")
    assert dtree(*asked).json["rows"] == women
    assert dtcore.splits("titanic", holdout=0.3, where="Sex = female").attrs["rows"] == women


def test_rows_keep_their_places_in_the_source():
    content = b"x,y,n,w\n1,a,2,1\n9,b,1,1\n2,b,0,1\n3,b,3,-1\n"
    table = dataset_of(content, target="y", where="x < 5", frequency="n").table
    assert table.source_rows(np.arange(table.rows)).tolist() == [0, 0, 3, 3, 3]
    assert rows_meeting(("x > 1", "y = b", "n > 0"), table.whole).tolist() == [
        False,
        True,
        False,
        True,
    ]
    with pytest.raises(DtreeError, match="row 4 has -1"):
        dataset_of(content, target="y", where="x < 5", frequency="n", weight="w")


def test_the_worked_solution_numbers_rows_as_the_file_does():
    assert "5 rows: 1, 2, 8, 9, 11." in dtcore.grow("tennis", where="outlook = sunny").explain()


def test_another_selection_starts_from_the_whole_table():
    women = dataset_of("titanic", where="Sex = female")

    def table(**changes):
        return prepare_in_memory(women.table, women.options.changed(changes)).table

    assert table(max_depth=2) is women.table
    assert table(where="Sex = male").rows == 577
    assert table(where=None) is women.table.whole
    assert women.table.whole.rows == 891


def test_other_rows_of_the_same_number_do_not_pass_for_the_old_holdout():
    frame = pd.DataFrame({"x": range(100, 0, -1), "z": np.arange(100) % 7, "y": [*"ab"] * 50})
    model = dtcore.grow(frame, "y", features="z", where="x > 10", holdout_where="z = 0")
    change = change_settings(state(model), state(model).data.options.changed({"where": "x <= 90"}))
    assert "grown again" in change.message


@pytest.mark.parametrize("options", [{"where": ["Age < 50", "Pclass > 1"]}, {"frequency": "SibSp"}])
def test_a_saved_tree_finds_its_rows_again(options):
    model = dtcore.grow("titanic", holdout=0.3, max_depth=3, **options)
    model.save("tree.json")
    resumed = resume_tree("tree.json")
    assert resumed.message == "Opened the tree with its data."
    assert resumed.model.data.holdout.tolist() == state(model).data.holdout.tolist()
    assert len(public(resumed.model).predict("titanic")) == 891


def test_a_saved_condition_may_name_a_category_that_other_data_lacks():
    dtcore.grow("penguins", where="island != Dream", max_depth=2).save("tree.json")
    others = written(bundled("penguins").query("island != 'Dream'"), "others.csv")
    assert resume_tree("tree.json", others).message == "Opened the tree with its data."
    with pytest.raises(DtreeError, match="no category of island called 'Dream'"):
        dtcore.grow(others, where="island != Dream")


def test_counts_grow_prune_and_hold_out_as_their_2000_rows_do(dtree):
    rows = written(expanded(pd.read_csv(file("counts.csv"))), "rows.csv")
    by_counts = dtree("grow", file("counts.csv"), "--frequency", "n", *PRUNED)
    assert by_counts.json == dtree("grow", rows, *PRUNED).json
    assert (by_counts.json["leaves"], by_counts.json["holdout"]["rows"]) == (2, 600)
    assert "By n, 4 rows stand for 2,000." in by_counts.err


@pytest.mark.parametrize("seed", range(4))
def test_frequencies_count_in_limits_folds_and_resamples(dtree, seed):
    frame = counted(seed, classes=2 * (seed % 2)).assign(w=lambda own: own.index % 3 + 0.5)
    counts, rows = written(frame, "counts.csv"), written(expanded(frame), "rows.csv")
    options = ("--target", "y", "--weight", "w", "--min-samples-leaf", "7")
    for command, more in (("grow", PRUNED), ("splits", ("--stability", "20", "--json"))):
        by_counts = dtree(command, counts, "--frequency", "n", *options, *more)
        assert by_counts.json == dtree(command, rows, *options, *more).json


def test_repeating_makes_no_identifier_a_feature_and_no_price_a_class():
    frame = pd.DataFrame({"#%": range(1, 13), "who": [*"abcdefghijkl"], "id": range(50, 62)})
    frame = frame.assign(x=[1, 2, 3] * 4, price=[*range(100, 109), 100, 100, 100], n=[0, 4, 5] * 4)
    dataset = dataset_of(frame, frequency="n")
    assert [dataset.fields[at].name for at in dataset.features] == ["x"]
    assert (dataset.target.name, dataset.regression) == ("price", True)
    assert dataset.left_out[5] == "the frequencies"


def test_a_table_of_counts_by_one_column_keeps_that_column():
    model = dtcore.grow(b"size,kind,n\nS,cat,5\nM,dog,9\nL,cow,2\n", frequency="n")
    assert (model.classes, model.leaves) == (("cat", "cow", "dog"), 3)


@pytest.mark.parametrize(
    ("count", "options", "said"),
    [
        ("1.5", (), "whole numbers from 0 up, but row 2 has 1.5. Correct it, or give fractions to"),
        ("-1", (), "row 2 has -1"),
        ("", (), "row 2 has none"),
        ("1e300", (), "more than 10,000,000 rows, which is the limit for 3 columns. Give the"),
        ("inf", (), "more than 10,000,000 rows"),
        ("0", ("--where", "x = b"), "are all zero"),
        ("1", ("--target", "n"), "target cannot be its own --frequency"),
        ("1", ("--weight", "n"), "--weight and --frequency name one column"),
        ("1", ("--features", "n"), "cannot be in --features: the frequencies"),
        ("1", ("--frequency", "x"), "must be numbers"),
        ("1", ("--where", "n > 5"), "No row meets n > 5"),
    ],
)
def test_bad_frequencies_and_filters_are_refused(dtree, count, options, said):
    Path("data.csv").write_text(f"x,y,n\na,p,2\nb,q,{count}\na,q,1\n")
    assert said in dtree("grow", "data.csv", "--frequency", "n", *options).refusal


def test_splits_outlive_a_filter_that_takes_a_class_and_a_category_away():
    model = dtcore.grow("penguins", features="island", max_depth=2)
    options = state(model).data.options.changed({"where": "island != Biscoe"})
    filtered = change_settings(state(model), options).model
    assert (filtered.classes, filtered.root.rows) == (("Adelie", "Chinstrap"), 176)
    again = change_settings(filtered, state(model).data.options).model
    assert (titles(again), shape(again)) == (titles(model), shape(model))
