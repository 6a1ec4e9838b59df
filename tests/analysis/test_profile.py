"""A node's profile against SciPy and pandas, and the column that names a table's rows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import ks_2samp
from support import bundled, state

import dtcore
from dtcore.analysis import profile as profiling
from dtcore.session.rows import identifier_column


def profiled(model, path):
    found = profiling.NodeProfile.of(state(model).data, state(model).root, path)
    return {state(model).schema.fields[one.column].name: one for one in found.differences}, found


def test_gaps_are_kolmogorov_smirnov_or_the_widest_categorys():
    frame, model = bundled("credit"), dtcore.grow("credit", max_depth=2)
    here = model.apply(frame) == 1
    columns, found = profiled(model, (0, 0))
    assert {*columns} == {*frame.columns} - {"class"} and not found.is_sampled
    for name, own in columns.items():
        a, b = frame[name][here], frame[name][~here]
        if pd.api.types.is_numeric_dtype(a):
            assert own.gap == approx(ks_2samp(a, b).statistic)
        else:
            shares = (side.value_counts(normalize=True) for side in (a, b))
            assert own.gap == approx(pd.Series.sub(*shares, fill_value=0).abs().max())
    assert [*columns] == sorted(columns, key=lambda name: -round(columns[name].gap, 9))
    ruled = {name for name, own in columns.items() if own.in_rule}
    assert ruled == {"checking_status", "duration"}
    medians = frame.credit_amount[here].median(), frame.credit_amount[~here].median()
    assert columns["credit_amount"].phrase == "median {:.0f} against {:.0f}".format(*medians)


SMALL = pd.DataFrame(
    {
        "side": [*"aaaabbbbbb"],
        "plan": [*"xxxyxyyyyy"],
        "calls": [0, 0, 0, 5, 0, 0, 0, 0, 0, 0],
        "visits": [0, 0, 0, 5, 0, 0, 0, 0, 0, 1],
        "age": [None, None, None, 30, 10, 20, 30, 40, 50, 60],
        "town": [None, None, None, "p", *"pqpqpq"],
        "since": pd.date_range("2020-01-01", periods=10, freq="2D"),
        "y": [1.0, 2, 3, 4, 11, 12, 13, 14, 15, 16],
    }
)


def test_phrases_by_hand():
    columns, found = profiled(dtcore.grow(SMALL, features="side"), (0,))
    assert {name: (round(own.gap, 3), own.phrase) for name, own in columns.items()} == {
        "side": (1, "a 100% against 0%"),
        "plan": (0.583, "x 75% against 17%"),
        "calls": (0.25, "= 5: 25% against 0%"),
        "visits": (0.25, "> 1: 25% against 0%"),
        "age": (0.75, "missing 75% against 0%, median 30 against 35"),
        "town": (0.75, "missing 75% against 0%"),
        "since": (1, "median 2020-01-04 against 2020-01-14"),
    }
    assert found.spread.medians.tolist() == [2.5, 13.5]
    assert (found.spread.low, found.spread.high) == (1, 16)
    assert found.spread.shares[:, :60].sum(axis=1) == approx([1, 0])


def test_a_weight_counts_as_repeated_rows():
    times = np.arange(10) % 3 + 1
    weighted = dtcore.grow(SMALL.assign(n=times), target="y", features="side", weight="n")
    repeated = dtcore.grow(SMALL.loc[SMALL.index.repeat(times)], features="side")
    one, other = (profiled(model, (0,))[0] for model in (weighted, repeated))
    assert {name: own.phrase for name, own in one.items()} == {
        name: own.phrase for name, own in other.items()
    }


def test_a_row_that_is_shared_out_is_on_both_sides():
    frame = pd.DataFrame({"side": [*"aaabbb", None], "plan": [*"xxxyyyz"], "y": [*"pppqqqp"]})
    model = dtcore.grow(frame, features="side", algorithm="c45", prune="none")
    assert profiled(model, (0,))[0]["plan"].gap == approx(3 / 3.5)


def test_the_root_has_no_others_and_a_large_side_is_sampled(monkeypatch):
    model = dtcore.grow("titanic", max_depth=1)
    assert profiled(model, ())[0] == {}
    exact, _ = profiled(model, (0,))
    monkeypatch.setattr(profiling, "PROFILE_ROWS", 400)
    columns, found = profiled(model, (0,))
    assert found.is_sampled and columns == profiled(model, (0,))[0]
    assert columns["Fare"].gap == approx(exact["Fare"].gap, abs=0.05) and "Name" not in columns


@pytest.mark.parametrize(
    ("names", "options", "expected"),
    [
        (["Order", "PID"], {}, "PID"),
        (["Order", "Name"], {}, "Order"),
        (["Name", "Ticket"], {}, "Name"),
        (["Ticket"], {}, None),
        (["PID"], {"features": "x"}, "PID"),
        (["Order"], {"ignore": "Order"}, "Order"),
        (["height"], {"features": "x"}, None),
    ],
)
def test_the_identifier(names, options, expected):
    count = np.arange(60)
    frame = pd.DataFrame(
        {
            "Order": count + 1,
            "PID": [f"0{n * 37}x" for n in count],
            "Name": [f"Ms {n}" for n in count],
            "Ticket": [f"T{min(n, 40)}" for n in count],
            "height": count * 1.5,
        }
    )[names].assign(x=count % 5, y=count % 2)
    dataset = state(dtcore.grow(frame, max_depth=0, **options)).data
    at = identifier_column(dataset)
    assert (None if at is None else dataset.fields[at].name) == expected
