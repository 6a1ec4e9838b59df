"""Whole numbers beyond 2^53, in the exact types that can hold them."""

from decimal import Decimal

import pandas as pd
import pytest
from databases import needs_postgres, needs_spark
from support import state

import dtcore

CODES = [10**19 + 1, 10**19 + 2, 10**19 + 3]
TYPES = [
    *(("duckdb", name) for name in ("HUGEINT", "UHUGEINT", "UBIGINT", "DECIMAL(20, 0)")),
    ("duckdb", "DECIMAL(38, 10)"),
    *(
        pytest.param("postgres", name, marks=needs_postgres)
        for name in ("numeric(20, 0)", "numeric", "numeric(38, 10)")
    ),
    pytest.param("spark", "decimal(20, 0)", marks=needs_spark),
]
either_way = pytest.mark.parametrize("staying", [(), ("--in-database",)])


def query_of(store, type, codes):
    """The second code alone is `yes`. One more row has no code."""
    frame = pd.DataFrame({"code": [*map(str, codes), None] * 5, "x": 1})
    name = store.put(frame.assign(y=["no", "yes", "no", "no"] * 5))
    return f"SELECT CAST(code AS {type}) AS code, x, y FROM {name}"


def check_codes_are_kept_apart(dtree, *source):
    assert "Left out code: it has whole numbers beyond 2^53" in dtree("grow", *source).err
    grown = dtree("grow", *source, "--categorical", "code", "-o", "t.json", "--json").json
    assert grown["train"]["accuracy"] == 1
    new = pd.DataFrame({"code": [*map(str, CODES)], "x": 1})
    assert dtcore.load("t.json").predict(new, query="FROM data").tolist() == ["no", "yes", "no"]
    assert dtree("evaluate", "t.json", *source, "--json").json["accuracy"] == 1


@either_way
@pytest.mark.parametrize(("store", "type"), TYPES, indirect=["store"])
def test_long_codes_are_left_out_unless_they_are_categories(store, dtree, type, staying):
    query = query_of(store, type, CODES)
    check_codes_are_kept_apart(dtree, store.source, "--query", query, *staying)


@pytest.mark.parametrize("through", [(), ("--in-database",), ("--query", "from data")])
def test_long_decimals_in_parquet(dtree, through):
    codes = [*map(Decimal, CODES), None] * 5
    pd.DataFrame({"code": codes, "x": 1, "y": ["no", "yes", "no", "no"] * 5}).to_parquet("a.pq")
    check_codes_are_kept_apart(dtree, "a.pq", *through)


@either_way
@pytest.mark.parametrize(("store", "type"), TYPES, indirect=["store"])
def test_large_numbers_that_stay_apart_are_still_numbers(store, dtree, type, staying):
    query = query_of(store, type, [10**17, 10**19, 10**18])
    dtree("grow", store.source, "--query", query, "-o", "t.json", *staying)
    assert state(dtcore.load("t.json")).root.split.cuts == (5.5e18,)


@pytest.mark.parametrize(
    ("store", "cells"),
    [
        ("duckdb", ["1", "2"]),
        ("duckdb", ["0.5", "10000000000000000001"]),
        pytest.param("postgres", ["1", "NaN", "Infinity"], marks=needs_postgres),
    ],
    indirect=["store"],
)
def test_other_decimals_are_counted_as_numbers_however_many_they_are(store, cells):
    type = "numeric" if store.engine == "postgres" else "DECIMAL(38, 1)"
    name = store.put(pd.DataFrame({"x": [*cells, *map(str, range(11_000))]}))
    query = f"SELECT CAST(x AS {type}) AS amount, length(x) > 3 AS y FROM {name}"
    model = dtcore.grow(store.source, query=query, in_database=True, max_depth=0)
    assert state(model).data.table.columns[0].problem is None


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_long_codes_that_end_in_a_fraction_of_zero_are_left_out_too(dtree, form):
    frame = pd.DataFrame({"code": [Decimal(f"{code}.00") for code in CODES] * 5, "x": 1})
    getattr(frame.assign(y=["no", "yes", "no"] * 5), f"to_{form}")(f"a.{form}", index=False)
    assert "Left out code: it has whole numbers beyond 2^53" in dtree("grow", f"a.{form}").err
