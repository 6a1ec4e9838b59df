"""Numbers, dates, missing values and categories as people write them."""

from pathlib import Path

import pytest


@pytest.fixture
def first(columns):
    """How a first column with these cells is read, and the notes."""

    def read(cells, *options, separator=","):
        rows = [
            f'"{cell}"{separator}{i % 7}{separator}{"ab"[i % 2]}' for i, cell in enumerate(cells)
        ]
        result = columns("\n".join([separator.join("xny"), *rows]), *options)
        return result.json["columns"][0], result.err

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12", "1,000,000"], ["1234.5", "12", "1000000"]),
        (["1.234,5", "12", "0,25"], ["1234.5", "12", "0.25"]),
        (["1 234,5", "2\u00a0000", "1'000"], ["1234.5", "2000", "1000"]),
        (["$1,200.00", "-$3.50", "($40)"], ["1200", "-3.5", "-40"]),
        (["12,50 €", "3 €", "−1 €"], ["12.5", "3", "-1"]),
        (["7%", "12.5 %", "100%"], ["0.07", "0.125", "1"]),
        (["1e3", "+2", ".5", "-Inf"], ["1000", "2", "0.5", "-inf"]),
        (["inf", "-∞", "$ -"], ["inf", "-inf", "0"]),
        (["1", "N/A", "nan", "-", "#DIV/0!", "2"], ["1", "2"]),
    ],
)
def test_numbers(first, cells, values):
    column, _ = first(cells)
    assert (column["kind"], column["samples"]) == ("number", values)


def test_an_ambiguous_comma_is_named_and_can_be_settled(first):
    column, notes = first(["1,234", "5,678", "9"])
    assert column["samples"][0] == "1234"
    assert "'1,234' is ambiguous" in notes and "--decimal comma" in notes
    assert first(["1,234", "5,678", "9"], "--decimal", "comma")[0]["samples"][0] == "1.234"


def test_day_and_month_are_never_guessed(first):
    cells = ["01/02/2024", "03/04/2024", "05/06/2024"]
    column, notes = first(cells)
    assert (column["kind"], column["used"]) == ("date", False)
    assert "01/02/2024" in notes and "--date-order" in notes
    assert first(cells, "--date-order", "dmy")[0]["samples"][0] == "2024-02-01"
    assert first(cells, "--date-order", "mdy")[0]["samples"][0] == "2024-01-02"


def test_case_and_spaces_do_not_make_categories(first):
    column, notes = first(["Yes", "yes ", "Yes", "NO", "No", "No"])
    assert column["samples"] == ["Yes", "No"]
    assert "case, width or spaces" in notes
    assert first(["Yes", "yes", "Yes"], "--case", "keep")[0]["categories"] == 2
    assert first(["Y", "y", "N", "n"])[0]["categories"] == 2


def test_spellings_that_look_alike_are_one_category(first):
    cells = ["New York", "New\u00a0York", "new  york", "Ｎｅｗ　Ｙｏｒｋ", "New York", "Newark"]
    assert first(cells)[0]["samples"] == ["New York", "Newark"]


def test_full_width_digits_are_numbers(first):
    assert first(["４０．９", "－３", "2.5", "７％"])[0]["samples"] == ["40.9", "-3", "2.5", "0.07"]


def test_full_stops_are_pointed_out(first):
    assert "both 'low' and 'low.'" in first(["low", "high", "low.", "high"])[1]


def test_short_codes_keep_their_case(first):
    assert first(["AA", "Aa", "aa", "AA"])[0]["categories"] == 3
    assert first(["AaBb", "AABB", "aabb", "AABB"])[0]["categories"] == 3


def test_stray_words_are_named_with_their_line(first):
    cells = [*map(str, range(500)), "see note", *map(str, range(500, 900))]
    column, notes = first(cells)
    assert (column["kind"], column["missing"], column["used"]) == ("number", 1, True)
    assert "x has 'see note' on line 502" in notes


def test_counts_with_an_open_end_are_categories(first):
    assert first(["0", "1", "2", "3+"] * 5)[0]["kind"] == "category"
    assert first(["0", "1", "2", "3+"] * 5, "--numeric", "x")[0]["samples"] == [*"0123"]


def test_the_accounting_format(first):
    cells = ["$1,200.00", "$(12.00)", "$ (3.50)", "$   -"]
    assert first(cells)[0]["samples"] == ["1200", "-12", "-3.5", "0"]


def test_a_code_for_missing_values_matches_however_it_is_written(first):
    assert first(["1.5", "-999.0", "-999", "2.5"], "--gaps=-999")[0]["missing"] == 2


def test_a_short_year_may_come_first(first):
    cells = [f"24/01/{day:02}" for day in range(1, 29)]
    assert "--date-order dmy or ymd" in first(cells)[0]["reason"]
    assert first(cells, "--date-order", "ymd")[0]["samples"][:2] == ["2024-01-01", "2024-01-02"]
    assert first([f"{day}/01/24" for day in range(10, 29)])[0]["samples"][0] == "2024-01-10"


def test_versions_are_no_dates(columns):
    report = columns("app_version,y\n1.2.10,a\n1.3.11,b\n1.2.10,a\n").json
    assert report["columns"][0]["kind"] == "category"


def test_durations_are_explained(first):
    assert "durations" in first([f"{hour}:30" for hour in range(10, 40)])[1]


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "oops", "4", "5", "6", "7", "abc", "9", "10"],
        ["1.5", "2.5", "oops", "oops", *["0.5", "3.5", "4.5"] * 30],
    ],
)
def test_a_few_strays_in_a_small_column(first, cells):
    column, notes = first(cells)
    assert (column["kind"], column["missing"]) == ("number", 2) and "'oops' on line 4" in notes


def test_euros_have_no_three_decimals(first):
    assert first(["1.200 €", "300 €"], separator="\t")[0]["samples"] == ["1200", "300"]


def test_mixed_date_orders_are_named(first):
    cells = ["13/02/2024", "03/14/2024", *(f"0{day}/01/2024" for day in range(1, 10))]
    assert "'13/02/2024' and '03/14/2024'" in first(cells)[0]["reason"]


def predicted(dtree, rows, *options):
    """Grow a tree on some rows, and give what it predicts for them."""
    Path("rows.csv").write_text("\n".join(["x,y", *rows]))
    assert dtree("grow", "rows.csv", "-o", "tree.json", *options).code == 0
    result = dtree("predict", "tree.json", "rows.csv")
    assert result.code == 0, result.err
    return [line.rsplit(",", 1)[1] for line in result.out.splitlines()[1:]]


@pytest.mark.parametrize("never", ["9999-12-31", "0001-01-01"])
def test_a_date_that_stands_for_never_does_not_set_the_century(first, never):
    column, _ = first(["13/01/21", "14/01/22", never] * 2)
    assert column["samples"][:2] == ["2021-01-13", "2022-01-14"]


def test_a_time_zone_is_not_taken_for_a_year(first, dtree):
    cells = ["13/01/30 10:00 +0100", "14/01/31 10:00 +0100"] * 2
    column, _ = first(cells, "--first-year", "1900", "--date-order", "dmy")
    assert column["samples"] == ["1930-01-13 09:00:00", "1931-01-14 09:00:00"]
    rows = [f"{cell},{label}" for cell, label in zip(cells, "abab", strict=True)]
    assert predicted(dtree, rows, "--first-year", "1900", "--date-order", "dmy") == list("abab")


def test_words_for_gaps_are_trimmed_in_predicting_as_in_training(dtree):
    rows = ["1,a", "2,a", "unknown,b", "foo,b"] * 2
    assert predicted(dtree, rows, "--gaps", "foo, unknown") == list("aabb") * 2
