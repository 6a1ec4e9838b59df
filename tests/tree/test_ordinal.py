"""Ordered categories: how they are given, how conditions read, and what a saved tree keeps."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import bundled, public, state

import dtcore
from dtcore.api import dataset_of
from dtcore.explain import edge_test, fitted_condition
from dtcore.loading import load_table
from dtcore.options import Options
from dtcore.session import change_settings, resume_tree
from dtcore.table import likely_order, rows_meeting
from dtcore.tree import Field, Region, Split

GRADES = ("Po", "Fa", "TA", "Gd", "Ex")
SAVINGS = ("no known savings", "<100", "100<=X<500", "500<=X<1000", ">=1000")
Q = Field("q", "category", GRADES, ordered=True)


def first_column(data, ordinal=(), **options):
    source = data.encode() if isinstance(data, str) else data
    return load_table(source, Options().changed({"ordinal": ordinal, **options})).columns[0]


def shown(column):
    return [column.field.show(value) for value in column.values]


def graded(rows=120):
    random = np.random.default_rng(0)
    grade = random.integers(1, 5, rows)
    frame = pd.DataFrame({"q": np.array(GRADES)[grade], "x": random.integers(0, 9, rows)})
    return frame.assign(y=np.where(grade + random.normal(size=rows) > 2.5, "high", "low"))


def test_several_columns_take_one_order_and_may_lack_levels():
    options = Options(ordinal=("a,b=Po,Fa,TA,Gd,Ex",))
    table = load_table(b"a,b,y\nGd,Ex,1\nFa,,2\nGd,Po,3\n", options)
    assert [(c.field.categories, c.field.ordered) for c in table.columns[:2]] == [
        (GRADES, True)
    ] * 2
    assert [values.tolist() for values in table.values[:2]] == [[3, 1, 3], [4, -1, 0]]


def test_a_dict_gives_the_order_and_levels_may_hold_signs():
    field = state(
        dtcore.grow("credit", ordinal={"savings_status": SAVINGS}, max_depth=0)
    ).schema.fields[5]
    assert (field.name, field.categories, field.ordered) == ("savings_status", SAVINGS, True)


@pytest.mark.parametrize(
    ("name", "cells", "typed", "levels"),
    [
        ("a,b", ["hi", "lo"], "a,b=lo,hi", ["lo", "hi"]),
        ("a=b", ["x=1", "x=0"], "a=b=x=1,x=0", ["x=1", "x=0"]),
        ("Size", ["Very big", "small"], " size = SMALL , very  big", ["small", "Very big"]),
        ("q", ["Gd", "TA"], "q=ta,gd,ex", ["TA", "Gd", "ex"]),
        ("q", ["a", "A"], "q=a,A", ["a", "A"]),
        ("q", ["A"], "q=a,A", ["a", "A"]),
        ("q", ["good, really", "bad"], "q=good,really,bad", ["good, really", "bad"]),
        ("q", ["1", "2", "1,2"], 'q=1,2,"1,2"', ["1", "2", "1,2"]),
        ("q", ['12"', '9"'], 'q=9",12"', ['9"', '12"']),
        ("n", ["3", "1", "2"], "n=3.0,2,1", ["3", "2", "1"]),
        ("v", ["1.10", "1.1", "1.9"], "v=1.1,1.9,1.10", ["1.1", "1.9", "1.10"]),
    ],
)
def test_names_and_levels_as_people_type_them(name, cells, typed, levels):
    content = pd.DataFrame({name: cells, "y": range(len(cells))}).to_csv(index=False)
    column = first_column(content, [typed], header=1)
    assert (list(column.field.categories), shown(column)) == (levels, cells)


def test_a_listed_na_is_a_level_even_where_the_numbers_use_it_for_missing():
    content = "q,x\nNA,1\nGd,NA\nFa,3\nGd,4\n"
    assert shown(first_column(content, "q=NA,Fa,Gd")) == ["NA", "Gd", "Fa", "Gd"]
    assert shown(first_column(content, "q=Fa,Gd")) == ["", "Gd", "Fa", "Gd"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("size=S,M", "size has 'L', which --ordinal does not list. Add it to the order"),
        ("size=S,M,L,M", "lists 'M' twice for size"),
        ("sise=S,M,L", "no column 'sise'. Did you mean 'size'?"),
        ("size", "as in size=S,M,L"),
        ("size=", "as in size=S,M,L"),
    ],
)
def test_a_bad_order_is_refused(columns, typed, said):
    assert said in columns("size,y\nS,1\nM,2\nL,3\n", "--ordinal", typed).refusal


def test_an_ordered_categorical_needs_no_option():
    frame = pd.DataFrame({"q": pd.Categorical(["Gd", "Fa"], GRADES, ordered=True), "y": [1, 2]})
    frame.to_parquet("graded.parquet")
    for source in (frame, Path("graded.parquet")):
        field = first_column(source).field
        assert (field.categories, field.ordered) == (GRADES, True)
    assert not first_column(frame, categorical="q").field.ordered
    assert first_column(frame, "q=Gd,Fa").values.tolist() == [0, 1]


def test_the_labels_of_a_stata_file_have_no_order():
    frame = pd.DataFrame({"region": pd.Categorical(["north", "east"]), "y": [1, 2]})
    frame.to_stata("labels.dta", write_index=False)
    assert not first_column(Path("labels.dta")).field.ordered


@pytest.mark.parametrize(
    ("group", "test", "edge", "rule"),
    [
        ((0, 1, 2), "≤ TA", "≤ TA", "q ≤ TA"),
        ((3, 4), "> TA", "> TA", "q > TA"),
        ((2, 3), "> Fa and ≤ Gd", "> Fa and ≤ Gd", "Fa < q ≤ Gd"),
        ((3,), "= Gd", "Gd", "q = Gd"),
        ((1, 3), "in {Fa, Gd}", "Fa, Gd", "q in {Fa, Gd}"),
    ],
)
def test_conditions_read_along_the_order(group, test, edge, rule):
    split = Split(0, groups=(tuple({*range(5)} - {*group}), group), missing=(1.0, 0.0))
    assert split.test(Q, 1) == test
    assert edge_test(split, Q, 1) == edge
    assert fitted_condition(split, Q, 1, 40).words == f"q {test}"
    assert Region().through(split, 1).describe(Q, False, None, False) == rule


def test_long_levels_are_cut_short_and_keep_their_sign():
    field = Field("savings", "category", SAVINGS, ordered=True)
    split = Split(0, groups=((0, 1, 2), (3, 4)), missing=(1.0, 0.0))
    assert edge_test(split, field, 0, 9) == "≤ 100<=X…"
    assert fitted_condition(split, field, 1, 17) == ("savings > 100<=X…", False)


def test_bands_are_named_by_their_cuts():
    assert Split(0, groups=((0, 1), (2,), (3, 4)), missing=(1, 0, 0)).title(Q) == "q cut at Fa, TA"


def test_a_condition_compares_along_the_order_and_no_missing_value_meets_it():
    table = load_table(b"q,y\nEx,1\nFa,2\n,3\nGd,4\n", Options(ordinal=("q=Po,Fa,TA,Gd,Ex",)))
    assert rows_meeting(["q >= Gd"], table).tolist() == [True, False, False, True]
    assert rows_meeting(["q ≤ TA"], table).tolist() == [False, True, False, False]


def test_an_order_changes_neither_the_holdout_nor_the_fingerprint():
    plain = dataset_of("credit", holdout=0.3)
    ordered = dataset_of(
        "credit",
        holdout=0.3,
        ordinal={"checking_status": sorted({*bundled("credit")["checking_status"]})[::-1]},
    )
    assert plain.holdout.tolist() == ordered.holdout.tolist()
    assert plain.fingerprint == ordered.fingerprint


@pytest.mark.parametrize("by_option", [True, False])
def test_a_saved_tree_keeps_its_order_and_holdout_on_a_plain_file_of_its_rows(by_option):
    frame, options = graded(), {"ordinal": {"q": GRADES}}
    frame.iloc[::-1].to_csv("plain.csv", index=False)
    if not by_option:
        frame, options = frame.astype({"q": pd.CategoricalDtype(GRADES, ordered=True)}), {}
    model = dtcore.grow(frame, "y", holdout=0.25, max_depth=2, **options)
    model.save("tree.json")
    for data in (frame, "plain.csv"):
        resumed = resume_tree("tree.json", data)
        assert resumed.message == "Opened the tree with its data."
        field = resumed.model.schema.fields[0]
        assert (field.categories, field.ordered) == (GRADES, True)
        assert str(public(resumed.model)) == str(model)


def test_a_tree_saved_before_there_were_orders_finds_its_categorical_unchanged():
    frame = graded().astype({"q": pd.CategoricalDtype(GRADES)})
    dtcore.grow(frame, "y", holdout=0.25, max_depth=2).save("tree.json")
    assert "ordered" not in json.loads(Path("tree.json").read_text())["columns"][0]
    resumed = resume_tree("tree.json", frame.assign(q=frame["q"].cat.as_ordered()))
    assert resumed.message == "Opened the tree with its data."
    assert not resumed.model.schema.fields[0].ordered


def test_a_new_category_in_other_data_counts_as_missing():
    frame = graded()
    dtcore.grow(frame, "y", ordinal={"q": GRADES}, max_depth=1).save("tree.json")
    frame.loc[0, "q"] = "Wow"
    table = resume_tree("tree.json", frame).changed_data.table
    assert (table.columns[0].field.categories, table.columns[0].missing) == (GRADES, 1)
    assert "q has 'Wow', with no place in its order" in table.notes[0]


def test_the_order_to_start_from():
    assert likely_order(Field("s", "category", tuple(sorted(SAVINGS))), []) == [*SAVINGS]
    assert likely_order(Field("r", "category", ("Ex", "Fa", "NA")), [Q]) == ["NA", *GRADES]


def test_a_level_that_a_new_order_drops_is_not_put_at_its_top():
    frame = graded()
    model = dtcore.grow(frame, "y", ordinal={"q": GRADES}, features="q", algorithm="id3")
    options = state(model).data.options.changed({"ordinal": {"q": GRADES[1:]}})
    moved = change_settings(state(model), options, load_table(frame, options)).model
    assert moved.schema.fields[0].categories == GRADES[1:]
    assert public(moved).predict(frame).tolist() == model.predict(frame).tolist()
    moved.save("tree.json")
    assert str(dtcore.load("tree.json")) == str(public(moved))
