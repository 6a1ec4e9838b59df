"""Columns that hold numbers, though they are written with units, labels or as times of day."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from engines import check
from support import file, titles

import dtcore


def first_column(columns, cells, *options):
    rows = (f'"{cell}",{row % 7},{"ab"[row % 2]}' for row, cell in enumerate(cells))
    result = columns("\n".join(["x,n,y", *rows]), *options)
    return result.json["columns"][0], result.err


def described(dtree, name):
    result = dtree("columns", file(name), "--json")
    return {column["name"]: column for column in result.json["columns"]}, result.err


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("labelled_ends.sav", "sat ≤ 4.5"),
        ("units.csv", "power ≤ 117.5"),
        ("float32.parquet", "x ≤ 5.05"),
        ("hour.csv", "hour ≤ 7.5"),
    ],
)
def test_the_first_split(name, split):
    assert titles(dtcore.grow(file(name), max_depth=1)) == [split]


def test_a_labelled_zero_is_a_number(dtree):
    cigs = described(dtree, "labelled_zero.sav")[0]["cigs"]
    frame = pyreadstat.read_sav(file("labelled_zero.sav"))[0]
    assert (frame.cigs == 0).any()
    assert (cigs["kind"], cigs["missing"]) == ("number", frame.cigs.isna().sum())
    model = dtcore.grow(file("labelled_zero.sav"), max_depth=1)
    assert model.predict(file("labelled_zero.sav")).tolist() == frame.ill.tolist()


def test_a_scale_with_named_ends_keeps_its_code_for_no_answer_out(columns):
    frame = pd.DataFrame({"sat": [1, 2, 3, 4, 5, 9] * 3, "y": [0, 1] * 9})
    labels = {"sat": {1: "not at all", 5: "very", 9: "refused"}}
    pyreadstat.write_sav(frame, "saved", variable_value_labels=labels)
    sat = columns(Path("saved").read_bytes()).json["columns"][0]
    assert (sat["kind"], sat["missing"]) == ("number", 3)


@pytest.mark.parametrize("form", ["stata", "spss", "sas"])
def test_a_statistical_file_is_refused_from_its_header(monkeypatch, form):
    frame = pd.DataFrame({"a": np.arange(5000.0), "y": 1.0})
    if form == "stata":
        frame.to_stata("saved", write_index=False)
    elif form == "spss":
        pyreadstat.write_sav(frame, "saved")
    else:
        pyreadstat.write_xport(frame, "saved", file_format_version=5)
    monkeypatch.setattr("dtcore.read.raw.MAX_CELLS", 100)
    read_sav = pyreadstat.read_sav
    monkeypatch.setattr(
        pyreadstat, "read_sav", lambda f, metadataonly: read_sav(f, metadataonly=True)
    )
    monkeypatch.delattr("pandas.io.stata.StataReader.read")
    monkeypatch.setattr("pandas.io.sas.sas_xport.XportReader.read", None)
    with pytest.raises(dtcore.DtreeError, match="10,000 cells, and the limit is 100"):
        dtcore.grow("saved")


@pytest.mark.parametrize("written", ["{} hp", "{}hp", "{} km/h", "{}m²", "{} °C", "{}公里"])
def test_numbers_with_one_unit(columns, written):
    column, notes = first_column(columns, [written.format(n + 0.5) for n in range(20)])
    assert (column["kind"], column["samples"][:2]) == ("number", ["0.5", "1.5"])
    assert "--categorical reads the column as text" in notes


def test_two_units_or_a_few_levels_stay_text(columns):
    column, notes = first_column(columns, [f"{n} {('kg', 'lb')[n % 2]}" for n in range(20)])
    assert column["kind"] == "category" and "its numbers are in kg, lb" in notes
    assert first_column(columns, ["36 months", "60 months"] * 10)[0]["kind"] == "category"


def test_new_rows_may_have_the_unit_or_not_but_no_other():
    dtcore.grow(file("units.csv"), max_depth=1).save("tree.json")
    model = dtcore.load("tree.json")
    assert model.predict(pd.DataFrame({"power": ["117 HP", "118"]})).tolist() == ["no", "yes"]
    with pytest.raises(dtcore.DtreeError, match="'90 kW' on row 0, which is no number in hp"):
        model.predict(pd.DataFrame({"power": ["90 kW"]}))


@pytest.mark.parametrize(
    "times", [["9:30", "10:00", "14:00", "23:59"], ["9:30 AM", "10:00 AM", "2:00 PM", "11:59 PM"]]
)
def test_times_of_day_are_cut_in_order(times):
    dtcore.grow(pd.DataFrame({"at": times, "y": [*"aabb"]})).save("tree.json")
    model = dtcore.load("tree.json")
    assert titles(model) == ["at ≤ 12:00"]
    assert model.predict(pd.DataFrame({"at": ["00:00", "12:00:01"]})).tolist() == ["a", "b"]


def test_counts_padded_with_zeros_get_a_note_that_names_the_option(dtree):
    found, notes = described(dtree, "padded_counts.csv")
    assert found["balance"]["kind"] == "category"
    assert "'00429' on line 2 has a leading zero, as a code would; --numeric" in notes
    model = dtcore.grow(file("padded_counts.csv"), numeric="visits,balance", features="visits")
    assert titles(model) == ["visits ≤ 6.5"]


def test_dates_among_excels_serial_numbers(dtree):
    assert (
        "'45549' on line 2, which may be Excel's serial" in described(dtree, "mixedserial.csv")[1]
    )


def test_subtotals_are_no_rows(dtree, columns):
    assert dtree("columns", file("subtotals.csv"), "--json").json["rows"] == 24
    shops = "shop,n,y\nA,1,2\nB,2,3\nTotal Wine,7,9\nC,1,4\nD,5,5\nTotal Gym,2,1\nE,3,3\n"
    assert columns(shops).json["rows"] == 7


@pytest.mark.parametrize("name", ["idcode", "custid"])
def test_an_identifier_whose_name_is_one_word(columns, name):
    written = file("id_name.csv").read_text().replace("idcode", name)
    assert [column["used"] for column in columns(written).json["columns"][:2]] == [False, True]


def test_a_first_column_of_months_is_used(columns):
    rows = "".join(f"{month},{month % 5},{'ab'[month > 6]}\n" for month in range(1, 13))
    assert columns("month,n,y\n" + rows).json["columns"][0]["used"]


@pytest.mark.parametrize(
    ("cells", "kind", "note"),
    [
        (
            [*(f"${n}.50" for n in range(6000)), *(f"€{n}.50" for n in range(50))],
            "category",
            "$, €",
        ),
        ([*(str(n / 200) for n in range(150)), "5%"], "number", "has percentages"),
    ],
)
def test_the_order_of_the_rows_never_decides(columns, cells, kind, note):
    for order in cells, cells[::-1]:
        column, notes = first_column(columns, order)
        assert column["kind"] == kind and note in notes


def test_32_bit_numbers_keep_their_order_and_stay_apart():
    random = np.random.default_rng(0)
    values = np.unique(np.float32(random.normal(size=60) * 10.0 ** random.integers(-9, 12, 60)))
    values = np.sort([*values, *np.nextafter(values, np.float32(np.inf))])
    frame = pd.DataFrame({"x": values, "y": [*"ab"] * (len(values) // 2)})
    assert check(dtcore.grow(frame), frame) == frame.y.tolist()


def test_32_bit_numbers_on_a_threshold_also_once_they_are_widened():
    frame = pd.DataFrame({"x": np.float32([0.7, 1.7, 2.7]).repeat(4), "y": [*"aaaabbbbcccc"]})
    model = dtcore.grow(frame, algorithm="j48")
    assert titles(model) == ["x ≤ 0.7", "x ≤ 1.7"]
    assert check(model, frame) == check(model, frame.astype({"x": float})) == frame.y.tolist()
