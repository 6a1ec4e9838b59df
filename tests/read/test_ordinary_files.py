"""Tables as textbooks, labs and other programs give them."""

import io
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import polars
import pyarrow
import pyarrow.parquet
import pyreadstat
import pytest
from support import bundled, file, titles

import dtcore


def read(dtree, name, *options):
    return dtree("columns", file(name), "--json", *options)


def used(result):
    return [column["name"] for column in result.json["columns"] if column["used"]]


def table(first, name="n"):
    return f"{name},x,y\n" + "".join(f"{n},{i % 3},{'ab'[i % 2]}\n" for i, n in enumerate(first))


@pytest.mark.parametrize(
    ("first", "name", "is_used"),
    [
        (range(1, 15), "%", False),
        (range(14, 0, -1), "n", False),
        ([n for n in range(1, 40) if n != 17], "n", False),
        (range(1001, 1015), "n", False),
        ([7129300520, *range(7129300520, 7129309000, 400)], "id", False),
        (range(1, 10), "hours", True),
        ([30, *range(30, 400, 17)], "Glycemic Index", True),
        (range(1990, 2010), "year", True),
        ([1, 2, 3] * 5, "store_id", True),
    ],
)
def test_identifiers(columns, first, name, is_used):
    assert (name in used(columns(table(first, name), "--holdout", "0.01"))) == is_used


def test_a_count_is_used_if_it_is_all_there_is_or_is_asked_for(columns):
    assert used(columns("x,y\n" + "".join(f"{n},{n > 5}\n" for n in range(12)))) == ["x"]
    assert used(columns(table(range(1, 15)), "--features", "n,x")) == ["n", "x"]


def test_the_api_tells_what_it_left_out():
    with pytest.warns(dtcore.DataWarning, match=r"Left out n \(an identifier"):
        dtcore.grow(pd.read_csv(io.StringIO(table(range(20)))))


def test_classes_repeat(dtree):
    assert read(dtree, "few_prices.csv").json["task"] == "regression"
    assert read(dtree, "few_prices.csv", "--criterion", "gini").json["task"] == "classification"


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("total_and_average.csv", 12),
        ("named_total.csv", 5),
        ("letter_header.csv", 20),
        ("number_header.csv", 20),
        ("r_write_table.txt", 6),
        ("wrapped.arff", 4),
    ],
)
def test_the_rows_of_data(dtree, name, rows):
    result = read(dtree, name)
    assert result.json["rows"] == rows and not result.json["target"].startswith("column")


SHOPS = "shop,staff,sales\na,1,10.5\nb,2,21\na,3,31.5\nb,6,40\n"


@pytest.mark.parametrize(
    ("footer", "rows"),
    [
        ("Average,3,25.8\nTotal,12,103\n", 4),
        ("Min,1,10.5\nMax,6,40\n", 4),
        ("Insgesamt,12,103\n", 4),
        (",12,103\n", 4),
        ("Total,,103\n\nSource: the tills\n", 4),
        ("Average,3,26\n", 4),
        ("Subtotal,12,103\nc,1,7\nTotal,13,110\n", 6),
        ("c,12,50\n", 5),
        ("a,12,103\n", 5),
        ("Total Recall,3,25.7\n", 5),
        ("Max,6,40\n", 5),
        ("Max,6,40\nTotal,18,143\n", 5),
        ("Total,6,40\n", 5),
    ],
)
def test_a_summary_adds_up(columns, footer, rows):
    assert columns(SHOPS + footer).json["rows"] == rows


def test_a_total_that_stays_is_pointed_out(dtree):
    assert "'Total' on line 6, which is read as data" in read(dtree, "named_total.csv").err


def test_two_digit_years(dtree):
    assert titles(dtcore.grow(file("two_digit_years.csv"))) == ["born ≤ 1958-12-15"]
    assert "read as 1945 to 1996" in read(dtree, "two_digit_years.csv").err
    assert dtcore.grow(file("two_digit_years.csv"), first_year=1969).leaves == 3


@pytest.mark.parametrize(
    ("years", "first"), [((95, 5), "1995"), ((45, 60), "1945"), ((25, 35), "2025")]
)
def test_the_century_keeps_the_span_small(columns, years, first):
    content = "day,y\n" + "".join(f"15/06/{year:02},a\n" for year in years)
    assert columns(content).json["columns"][0]["samples"][0].startswith(first)


def test_compact_timestamps(columns):
    day = columns("day,y\n20141013T000000,a\n20150225T103000,b\n").json["columns"][0]
    assert day["samples"] == ["2014-10-13", "2015-02-25 10:30:00"]


def test_an_hour_that_cannot_be_am_or_pm_is_no_time(columns):
    times = ["13:00 PM", "13:00 AM", "12:30 AM", "12:30 PM", *(f"{h}:15 PM" for h in range(1, 12))]
    cells = [f"2024-01-31 {time}" for time in [*times, "25:00 PM"]]
    first = columns(table(cells)).json["columns"][0]
    assert (first["kind"], first["missing"]) == ("date", 2)
    assert [sample[11:] for sample in first["samples"][:3]] == ["13:00:00", "00:30:00", "12:30:00"]


def test_bounds_lie_beyond_their_values():
    model = dtcore.grow(file("bounds.csv"))
    assert titles(model) == ["crp ≤ 25.5"]
    assert model.predict(pd.DataFrame({"crp": [">200", "<5"]})).tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    ("cells", "samples"),
    [
        (["125K", "100k", "$1.2M", "70"], ["125000", "100000", "1200000", "70"]),
        (["<0.01", "≥9", "> 200", "90+", "1.5", "2.5", "3.5"], ["0.005", "9", "200.5", "90"]),
        (["<=30", "31…40", ">40"] * 2, ["<=30", "31…40", ">40"]),
        (["<=50K", ">50K"] * 2, ["<=50K", ">50K"]),
        (["3M", "6M", "12M"] * 2, ["3M", "6M", "12M"]),
        (["100M", "1500M", "5K", "10K"] * 2, ["100M", "1500M", "5K", "10K"]),
        (["26K", "34F", "41K", "19K"] * 2, ["26K", "34F", "41K", "19K"]),
        (["1", "1+", "2", "2+", "3", "3+", "4"], ["1", "1+", "2", "2+"]),
        (["300M", "4800", "5500"], ["300000000", "4800", "5500"]),
        (["5K", "10K"] * 2, ["5K", "10K"]),
    ],
)
def test_shorthand_is_a_number_unless_it_names_a_band(columns, cells, samples):
    assert columns(table(cells)).json["columns"][0]["samples"] == samples


@pytest.mark.parametrize(
    ("bound", "value"),
    [
        (">1,000.25", 1000.255),
        ("<$1,000.50", 1000.495),
        (">1,000.5K", 1_000_550),
        (">1,000%", 10.005),
        ("<1.5e-3", 0.00145),
        (">１.２５", 1.255),
    ],
)
def test_a_bound_moves_by_half_of_its_last_place_however_it_is_written(columns, bound, value):
    first = columns(table([f'"{bound}"', "1.5", "2.5", "3.5"])).json["columns"][0]
    assert float(first["samples"][0]) == value


def test_na_and_blanks_stay_apart(dtree):
    region = read(dtree, "na_and_blank.csv").json["columns"][0]
    assert (region["samples"], region["missing"]) == (["NA", "EU", "APAC"], 5)


def test_stray_quotes(dtree, columns):
    assert "opened on line 3" in read(dtree, "stray_quote.csv").refusal
    assert "Lines 3 to 4 are read as one" in columns('a,b,y\np,1,u\n"q,2,u\n12",3,v\np,4,v\n').err
    assert "Lines" not in columns('a,b,y\np,1,u\n"two\nlines",3,v\n5" nail,4,v\np,4,v\n').err


def test_a_short_header_means_row_names_only_where_nothing_else_can(columns):
    assert used(columns('"x","y"\n"1",5,"a"\n"2",5,"b"\n"3",6,"b"\n')) == ["x"]
    assert "Line 2 has 3 cells" in columns("x,y\n1,5,a\n2,5,b\n3,5,b\n").refusal


@pytest.mark.parametrize("header", ["", "mpg   cylinders   weight   name\n"])
def test_a_tab_among_aligned_spaces(columns, header):
    rows = '18.0   8   3504.\t"big car"\n15.5   4   ?    \t"van"\n16.0   4   2100.\t"van"\n'
    report = columns(header + rows).json
    assert [column["kind"] for column in report["columns"]] == ["number"] * 3 + ["category"]
    assert (report["rows"], report["columns"][3]["samples"]) == (3, ["big car", "van"])


@pytest.mark.parametrize(
    "more", ["c\tc\td\n\t\tclass\n", "continuous\tcontinuous\ta b\n\t\tclass\n", "kg\tcm\t\n"]
)
def test_rows_of_types_and_units(columns, more):
    result = columns("w\th\ty\n" + more + "1\t5\ta\n2\t6\tb\n" * 3)
    assert (result.json["rows"], result.json["columns"][2]["categories"]) == (6, 2)
    assert "types or units" in result.err


def test_a_name_on_two_lines_does_not_set_the_header_apart_from_its_units(columns):
    result = columns('"Height\n(standing)",Weight\ncm,kg\n170,60\n180,80\n175,70\n165,55\n')
    assert (result.json["rows"], result.json["columns"][1]["name"]) == (4, "Weight")


def test_a_row_of_units_in_a_wide_table(columns):
    names = ",".join(f"c{n}" for n in range(250))
    rows = [",".join([cell] * 250) for cell in ("kg", "1", "2", "1", "2")]
    assert columns("\n".join([names, *rows])).json["rows"] == 4


@pytest.mark.parametrize("first", ["Al,absent,absent", "Al,<5,<10", ",1.2M,300K"])
def test_a_first_row_with_words_among_numbers_is_data(columns, first):
    rows = "".join(f"n{n},{n % 2}.5,{n}\n" for n in range(12))
    assert columns(f"name,a,b\n{first}\n{rows}", "--task", "regression").json["rows"] == 13


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp949", "지역 서울특별시 부산광역시 대구광역시"),
        ("big5", "地區 臺北市 高雄市 臺中市"),
        ("cp932", "地域 東京都 大阪府 さいたま市"),
        ("cp1251", "город Москва Казань Новосибирск"),
        ("cp1252", "región Córdoba Málaga León"),
    ],
)
def test_code_pages(columns, encoding, words):
    name, *cells = words.split()
    column = columns(table(cells * 3, name).encode(encoding)).json["columns"][0]
    assert (column["name"], column["samples"]) == (name, cells)


ARFF = "@relation r\n@attribute\tday\tdate {}\n@attribute 'n 1' integer\n@attribute y\t{{a,\tb}}\n"


@pytest.mark.parametrize(
    ("pattern", "day"),
    [
        ("", "2024-02-01T00:00:00"),
        ('"yyyyMMdd"', "20240201"),
        ("'dd MMM yy'", "'01 Feb 24'"),
        ("\"MM/dd/yyyy 'at' hh:mm a\"", '"02/01/2024 at 12:00 AM"'),
    ],
)
def test_arff_with_tabs_date_patterns_and_sparse_rows(columns, pattern, day):
    report = columns(ARFF.format(pattern) + f"@data\n{day}\t2.5\tb\n{{0 ?}}\n").json
    assert [c["samples"] for c in report["columns"]] == [["2024-02-01"], ["2.5", "0"], ["b", "a"]]


@pytest.mark.parametrize(
    ("row", "words"),
    [("?,1", "2 values where 3"), ("?,1,c", "'c'"), ("?,,a,a", "4 values"), ("?,one,a", "'one'")],
)
def test_bad_arff_is_refused_by_its_line(columns, row, words):
    assert f"Line 7 has {words}" in columns(ARFF.format("") + f"@data\n?,1,a\n{row}\n").refusal


def zipped(**members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def test_a_zip_of_one_table(columns):
    more = {"__MACOSX/._shops.csv": "x", "README.txt": "about"}
    assert columns(zipped(**{"data/shops.csv": SHOPS}, **more)).json["rows"] == 4
    assert columns(zipped(**{"licences.csv": SHOPS})).json["rows"] == 4
    assert "zip of one, two" in columns(zipped(one=SHOPS, two=SHOPS)).refusal


def test_sparks_far_dates(columns):
    days = pyarrow.table({"until": [datetime(2024, 1, 1), datetime(9999, 12, 31)], "y": [0, 1]})
    stream = io.BytesIO()
    pyarrow.parquet.write_table(days, stream, use_deprecated_int96_timestamps=True)
    assert columns(stream.getvalue()).json["columns"][0]["samples"] == ["2024-01-01", "9999-12-31"]


@pytest.mark.parametrize("convert", [pyarrow.table, polars.from_pandas])
def test_other_libraries_tables(convert):
    frame = bundled("penguins")
    model, other = dtcore.grow(frame, "species"), convert(frame)
    assert str(dtcore.grow(other, "species")) == str(model)
    assert model.predict(other).tolist() == model.predict(frame).tolist()


def test_polars_without_pyarrow(monkeypatch):
    monkeypatch.setattr("dtcore.read.structured.find_spec", lambda name: None)
    assert titles(dtcore.grow(polars.DataFrame({"x": [1, 2], "y": ["a", "b"]}))) == ["x ≤ 1.5"]


@pytest.mark.parametrize("form", ["Stata 14", "Stata 10", "SPSS", "SAS"])
def test_statistical_packages(form):
    frame = bundled("iris").set_axis(["sl", "sw", "pl", "pw", "species"], axis=1)
    codes, names = pd.factorize(frame.species)
    if form == "SPSS":
        labels = {"species": dict(enumerate(names))}
        pyreadstat.write_sav(frame.assign(species=codes), "saved", variable_value_labels=labels)
    elif form == "SAS":
        pyreadstat.write_xport(frame, "saved", file_format_version=5)
    else:
        narrow = frame.astype(dict.fromkeys(frame, "float32") | {"species": "category"})
        narrow.to_stata("saved", write_index=False, version=118 if form == "Stata 14" else 114)
    assert str(dtcore.grow("saved")) == str(dtcore.grow(frame))
    Path("saved").write_bytes(Path("saved").read_bytes()[:200])
    with pytest.raises(dtcore.DtreeError, match=f"as a {form.split()[0]} file"):
        dtcore.grow("saved")


def test_statistical_packages_keep_to_the_limits(monkeypatch):
    monkeypatch.setattr("dtcore.read.raw.MAX_COLUMNS", 2)
    pd.DataFrame({"a": [1, 2], "b": [3, 4], "y": [0, 1]}).to_stata("saved", write_index=False)
    with pytest.raises(dtcore.DtreeError, match="3 columns, and the limit is 2"):
        dtcore.grow("saved")


def test_zeros_in_a_sas_transport_file():
    frame = pd.DataFrame({"x": [0.0, 2.0], "y": [0.0, 1.0]})
    pyreadstat.write_xport(frame, "saved", file_format_version=5)
    assert dtcore.grow("saved").classes == (0, 1)


def test_a_label_for_one_code_leaves_a_column_numeric(columns):
    frame = pd.DataFrame({"age": [*range(20, 40), 99], "y": [0, 1, 0] * 7})
    labels = {"age": {39: "39 or older", 99: "refused"}}
    pyreadstat.write_sav(frame, "saved", variable_value_labels=labels)
    age = columns(Path("saved").read_bytes()).json["columns"][0]
    assert (age["kind"], age["missing"]) == ("number", 1)


@pytest.mark.parametrize(
    ("lowest", "highest", "no_answer"),
    [
        ("Know nothing", "Know a lot", "Don't know"),
        ("No knowledge", "Excellent knowledge", "Not known"),
        ("Declined a lot", "Improved a lot", "Declined"),
        ("Greatly declined", "Greatly improved", "Declined to answer"),
        ("Very unsure", "Very sure", "Other/Unsure"),
        ("Hardly applicable", "Fully applicable", "Not applicable"),
        ("Never skip it", "Always refuse it", "Valid skip"),
    ],
)
def test_the_ends_of_a_scale_are_answers(columns, lowest, highest, no_answer):
    frame = pd.DataFrame({"scale": [*range(1, 9)] * 3, "y": [0, 1, 0] * 8})
    labels = {"scale": {1: lowest, 7: highest, 8: no_answer}}
    pyreadstat.write_sav(frame, "saved", variable_value_labels=labels)
    scale = columns(Path("saved").read_bytes()).json["columns"][0]
    assert (scale["kind"], scale["missing"], scale["samples"][0]) == ("number", 3, "1")


def book_of(sheets, change=lambda sheet: None):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(sheet)
    book.save(stream)
    return stream.getvalue()


ROWS = [["x", "y"], *([n % 4, "ab"[n % 2]] for n in range(12))]


@pytest.mark.parametrize("cell", ["XFD1048576", "A900000", "XFD2", "E3", "B200"])
@pytest.mark.parametrize("value", ["note", 7, None])
def test_a_stray_or_formatted_cell_in_a_workbook(columns, cell, value):
    def change(sheet):
        sheet[cell], sheet[cell].font = value, openpyxl.styles.Font(bold=True)

    result = columns(book_of({"data": ROWS}, change))
    assert (result.json["rows"], used(result), result.json["target"]) == (12, ["x"], "y")
    assert ("1 stray cell" in result.err) == (value is not None)


def test_a_description_is_not_the_table(columns):
    about = [["name", "meaning"], ["x", "a count"], ["y", "the class"]]
    assert columns(book_of({"About": about, "Data": ROWS})).json["sheet"] == "Data"
    people = [["name", "email", "spend", "y"], ["Al", "a@", 5, "p"], ["Bo", "b@", 7, "p"]]
    assert columns(book_of({"People": people, "Log": ROWS})).json["sheet"] == "People"


def test_a_sparse_column_beyond_an_empty_one_stays(columns):
    rows = [
        ["x", "z", None, "y"],
        *([n, n % 3, None, "ab"[n] if n < 2 else None] for n in range(30)),
    ]
    assert columns(book_of({"data": rows}), "--task", "classification").json["target"] == "y"
