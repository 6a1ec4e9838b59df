"""Files as people save them give the tree of the clean file."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow
import pytest
import xlwt
from support import bundled, state, titles

import dtcore


def csv(frame, encoding="utf-8", **more):
    return frame.to_csv(index=False, **more).encode(encoding)


def aligned(frame):
    return frame.to_string(index=False, na_rep="").encode()


def workbook(frame, **more):
    stream = io.BytesIO()
    frame.to_excel(stream, index=False, **more)
    return stream.getvalue()


def old_workbook(frame):
    book, stream = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("data")
    for row, cells in enumerate([frame.columns, *frame.astype(object).itertuples(index=False)]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, "" if pd.isna(cell) else cell)
    book.save(stream)
    return stream.getvalue()


def arff(frame):
    lines = ["% a comment", "@RELATION data"]
    for name, cells in frame.items():
        kind = (
            "real"
            if cells.dtype.kind in "if"
            else "{" + ",".join(sorted(cells.dropna().unique())) + "}"
        )
        lines.append(f"@attribute\t'{name}' {kind}")
    return "\n".join([*lines, "@data", ""]).encode() + csv(frame, header=False, na_rep="?")


FORMS = {
    "utf-8 with a mark": lambda f: csv(f, "utf-8-sig"),
    "utf-16": lambda f: csv(f, "utf-16", sep="\t"),
    "gbk": lambda f: csv(f, "gbk"),
    "crlf": lambda f: csv(f, lineterminator="\r\n"),
    "cr": lambda f: csv(f, lineterminator="\r"),
    "tabs": lambda f: csv(f, sep="\t"),
    "bars": lambda f: csv(f, sep="|"),
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "all quoted": lambda f: csv(f, quoting=1),
    "spaces around cells": lambda f: csv(f).replace(b",", b" ,  "),
    "aligned": aligned,
    "a separator ends each row": lambda f: csv(f).replace(b"\n", b",\n"),
    "a separator ends each row of data": lambda f: (
        csv(f[:0]) + csv(f, header=False).replace(b"\n", b",\n")
    ),
    "titles": lambda f: b"Field survey\nMade 2024-03-01, by us\n\n" + csv(f),
    "padded titles": lambda f: b"Survey" + b"," * (f.shape[1] - 1) + b"\n" + csv(f),
    "a separator hint": lambda f: b"sep=;\n" + csv(f, sep=";"),
    "empty rows": lambda f: b"\n" + csv(f).replace(b"\n", b"\n\n,,,\n", 3) + b"\n\n",
    "empty columns": lambda f: b"," + csv(f).replace(b"\n", b",,\n,"),
    "a repeated header": lambda f: csv(f[:9]) + csv(f[9:]),
    "a remark below": lambda f: csv(f) + b"\nSource: our own count\n",
    "question marks": lambda f: csv(f, na_rep="?"),
    "NA": lambda f: csv(f, na_rep="NA"),
    "null": lambda f: csv(f, na_rep="null"),
    "dashes": lambda f: csv(f, na_rep="-"),
    "gzip": lambda f: gzip.compress(csv(f)),
    "bzip2": lambda f: bz2.compress(csv(f)),
    "xz": lambda f: lzma.compress(csv(f)),
    "xlsx": workbook,
    "xlsx away from the corner": lambda f: workbook(f, startrow=3, startcol=2),
    "xls": old_workbook,
    "parquet": lambda f: f.to_parquet(),
    "arff": arff,
    "json": lambda f: f.to_json(orient="records").encode(),
    "json in a wrapper": lambda f: f.to_json(orient="table", index=False).encode(),
    "json lines": lambda f: f.to_json(orient="records", lines=True, force_ascii=False).encode(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("name", "target"), [("penguins", "species"), ("watermelon-numeric", "好瓜")]
)
def test_the_same_tree_as_from_the_clean_file(name, target, form):
    Path("saved").write_bytes(FORMS[form](bundled(name)))
    assert str(dtcore.grow("saved", target, algorithm="id3")) == str(
        dtcore.grow(name, algorithm="id3")
    )


def test_another_column_settles_the_decimal_mark(columns):
    report = columns("price;rate;y\n1.250;0,5;a\n980;0,25;b\n2.100;1,5;a\n").json
    assert report["columns"][0]["samples"] == ["1250", "980", "2100"]


def test_leading_zeros_stay_text_wherever_they_are(columns):
    rows = [f"{10000 + i % 5},{'ab'[i % 2]}" for i in range(2000)]
    code = columns("\n".join(["zip,y", *rows, "00501,a"])).json["columns"][0]
    assert (code["kind"], code["categories"]) == ("category", 6)


def test_true_and_false_keep_their_spelling():
    assert "windy = FALSE" in str(dtcore.grow("tennis", algorithm="id3"))


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y",
     "%d-%b-%y", "%Y年%m月%d日", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"],
)  # fmt: skip
def test_dates_are_split_and_shown_as_dates(spelling):
    days = pd.to_datetime(["2023-12-30", "2024-01-05", "2024-01-25", "2024-02-13"])
    pd.DataFrame({"day": days.strftime(spelling), "y": [*"aabb"]}).to_csv("data.csv", index=False)
    assert titles(dtcore.grow("data.csv")) == ["day ≤ 2024-01-15"]


def test_dates_in_workbooks_and_frames():
    frame = pd.DataFrame(
        {"at": pd.to_datetime(["2024-01-01 10:00", "2024-01-01 11:00"]), "y": [0, 1]}
    )
    Path("book.xlsx").write_bytes(workbook(frame))
    assert (
        titles(dtcore.grow(frame))
        == titles(dtcore.grow("book.xlsx"))
        == ["at ≤ 2024-01-01 10:30:00"]
    )


def test_a_missing_word_is_a_category_unless_the_numbers_use_it(columns):
    table = "alley,size,y\nNA,1,a\nNone,{},b\npaved,3,a\nNA,4,b\npaved,5,a\n"
    assert columns(table.format("")).json["columns"][0]["missing"] == 0
    assert columns(table.format("NA")).json["columns"][0]["samples"] == ["None", "paved"]
    assert columns(table.format("NA"), "--not-gaps", "NA").json["columns"][0]["missing"] == 0
    assert columns(table.format("-999"), "--gaps=-999").json["columns"][1]["missing"] == 1


def test_a_long_run_of_codes_in_a_text_column_stays_text():
    Path("data.csv").write_text("code,y\nA1,p\n" + "007,q\n7,p\n" * 300_000)
    model = dtcore.grow("data.csv")
    assert state(model).schema.fields[0].categories == ("007", "7", "A1")


def test_a_file_named_json_is_never_read_as_text(dtree):
    Path("data.json").write_text('// note\n[{"a": 1, "y": 2}]')
    assert "Line 1 is not valid JSON" in dtree("columns", "data.json").refusal


def test_windows_text_and_quoted_line_breaks(columns):
    content = 'région,remarque,y\n"Île-de-France","très\nélevé",oui\nCôte d’Azur,déjà vu,non\n'
    report = columns(content.encode("cp1252")).json
    assert (report["rows"], report["encoding"]) == (2, "cp1252")
    assert report["columns"][0]["samples"] == ["Île-de-France", "Côte d’Azur"]


@pytest.mark.parametrize("name", ["iris", "tennis", "twelve-points", "credit"])
def test_no_header(columns, name):
    report = columns(csv(bundled(name), header=False)).json
    assert (report["rows"], report["header"]) == (len(bundled(name)), "none")
    assert report["columns"][0]["name"] == "column_1"


def test_numbers_as_names(columns):
    report = columns("0,1,2,3\n5.1,3.5,1.4,0\n4.9,3,1.4,1\n").json
    assert (report["rows"], report["target"]) == (2, "3")
    assert columns("0,1,2,3\n5.1,3.5,1.4,0\n4.9,3,1.4,1\n", "--header", "0").json["rows"] == 3


def test_repeated_and_empty_names(columns):
    report = columns("age,,age,y\n1,2,3,a\n4,5,6,b\n").json
    assert [column["name"] for column in report["columns"]] == ["age", "column_2", "age_2", "y"]


def test_a_total_is_no_row(columns):
    result = columns("shop,size,sales\nnorth,1,1.5\nsouth,2,2.5\nnorth,3,2\nTotal,6,6\n")
    assert result.json["rows"] == 3
    assert "Total" in result.err


def test_short_rows_are_told_of(columns):
    assert "first on line 3" in columns("a,b,y\n1,2,p\n3,4\n5,6,q\n").err


def test_arff_keeps_its_kinds_and_order():
    header = "@relation r\n@attribute size {3,1,2}\n@attribute day date 'dd/MM/yyyy'\n"
    header += "@attribute y {yes,no}\n"
    Path("data.arff").write_text(
        header + "@data\n1,01/02/2024,no\n1,03/02/2024,yes\n3,?,no\n3,?,yes\n"
    )
    model = dtcore.grow("data.arff", algorithm="id3", features="size")
    assert [line.split(":")[0][3:] for line in str(model).splitlines()[1:]] == [
        "size = 3",
        "size = 1",
        "size = 2",
    ]
    assert model.predict(pd.DataFrame({"size": [1]})).tolist() == ["yes"]  # a tied vote
    assert titles(dtcore.grow("data.arff", features="day"))[0].startswith("day ≤ 2024-02-02")


def test_sheets(dtree):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"About": ["a note"]}).to_excel(book, sheet_name="Read me", index=False)
        for name in ("tennis", "iris"):
            bundled(name).to_excel(book, sheet_name=name, index=False)
    result = dtree("columns", "book.xlsx", "--json")
    assert (result.json["sheet"], "--sheet" in result.err) == ("tennis", True)
    assert dtree("columns", "book.xlsx", "--json", "--sheet", "Iris").json["rows"] == 150
    assert "'iris'" in dtree("columns", "book.xlsx", "--sheet", "irs").refusal


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (b"", [], "empty"),
        (b" \n\n", [], "empty"),
        (b"a,b\n", [], "no rows"),
        (bytes(range(256)) * 4, [], "binary"),
        (b"a,y\n1,p\n2,q\0\n", [], "Line 3 holds binary"),
        (b"\x1f\x8b broken", [], "gzip"),
        (b"PK\x03\x04 broken", [], "workbook"),
        (b'[{"a": 1},\n{"a": }]', [], "Line 2"),
        (b"a,y\n1,p\n2,q,extra\n3,p\n", [], "Line 3 has 3 cells"),
        (b"a,y\n1,p,extra\n2,q\n3,p\n", [], "Line 2 has 3 cells"),
        (b"a,y\n" + b'1,"p\nq"\n' * 500 + b"2,q,extra\n", [], "Line 1,002 has 3 cells"),
        (b'a,y\n1,p\n2,"q\n3,p\n', [], "line 3 is never closed"),
        (b'a,y\r1,p\r2,"q\r', [], "line 3 is never closed"),
        (b"age,y\n1,p\n2,q\n", ["--target", "agee"], "Did you mean 'age'"),
        (b"a,y\n1,\n2,\n", [], "'y' is empty"),
        (b"a,name\n1,Ann\n2,Bo\n3,Cy\n", [], "identifier"),
        (b"id,y\n1,p\n2,q\n3,p\n", [], "No usable column"),
        (b"y\np\nq\np\n", [], "no column to split on"),
        ("a,y\n1,é\n".encode("cp1252"), ["--encoding", "utf-8"], "Line 2 is not utf-8"),
        (b"a,y\n" + b"1,p\n" * 20_000 + b"1,\xe9\n", ["--encoding", "utf-8"], "Line 20,002 is not"),
        (b"a,y\n1,p\n", ["--encoding", "hex"], "no encoding 'hex'"),
        (b"a," * 30_000 + b"y\n", [], "limit is 20,000"),
        (
            "\n".join(["x,y", *(f"{i},c{i // 2}" for i in range(2400))]).encode(),
            [],
            "1,000 classes",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_message(columns, content, options, words):
    result = columns(content, *options)
    assert words in result.refusal
    assert len(result.err.splitlines()) == 1


def test_a_folder_and_a_missing_file(dtree):
    assert "folder" in dtree("columns", ".").refusal
    assert "Did you mean 'titanic'" in dtree("columns", "titanik").refusal


def test_compressed_files_are_measured_before_they_are_unpacked(columns, monkeypatch):
    monkeypatch.setattr("dtcore.read.raw.MAX_BYTES", 100_000)
    large, packed = b"a,y\n" + b"1,p\n" * 100_000, io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", large)
    for content in (large, gzip.compress(large), packed.getvalue()):
        assert "limit" in columns(content).refusal


def test_parquet_says_how_to_get_its_library(columns, monkeypatch):
    content = bundled("iris").to_parquet()
    monkeypatch.setitem(__import__("sys").modules, "pyarrow.parquet", None)
    assert "pip install pyarrow" in columns(content).refusal


def test_nested_json_is_flattened(columns):
    records = [{"who": {"age": age}, "tags": [1], "y": age > 2} for age in range(5)]
    names = {
        column["name"] for column in columns(json.dumps(records), "--target", "y").json["columns"]
    }
    assert names == {"who.age", "tags", "y"}


def test_a_frames_own_labels_come_back():
    for labels in (["0", "1"], [False, True], [3, 7], pd.Categorical(["z", "a"], ["z", "a"])):
        frame = pd.DataFrame({0: [1, 2], 1: labels})
        predicted = dtcore.grow(frame, target=1).predict(frame).tolist()
        assert [(p, type(p)) for p in predicted] == [(p, type(p)) for p in frame[1].tolist()]


@pytest.mark.parametrize("quoting", [0, 1])
def test_the_row_labels_of_pandas_and_r_are_left_out(quoting):
    bundled("iris").to_csv("data.csv", quoting=quoting)
    assert titles(dtcore.grow("data.csv")) == titles(dtcore.grow("iris"))


def test_comments_above_the_header(columns):
    assert columns("# lab 3, run 2, March\nx,g,y\n1,a,no\n2,b,yes\n3,a,no\n").json["target"] == "y"
    assert columns("# x,g,y\n1,a,no\n2,b,yes\n3,a,no\n").json["rows"] == 3


def test_arff_comments_and_weights(columns):
    header = "@relation r\n@attribute x {'5 %',b}\n@attribute y {p,q}\n@data\n"
    report = columns(header + "'5 %',p % it's first\nb,q\n").json
    assert report["columns"][0]["samples"] == ["5 %", "b"]
    assert "Line 6 has a weight" in columns(header + "b,p\nb,q,{5}\n").refusal


def test_a_workbooks_own_numbers_merged_cells_and_hidden_sheets(columns):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in (["k", "v"], [1, 2], [3, 4]):
        book.active.append(row)
    book.active.sheet_state, sheet = "hidden", book.create_sheet("seen")
    sheet.append(["x", "text", "region", "y"])
    for row in zip(
        [1.125, 2.375, "n/a"], ["0,5", "1,5", "2,5"], ["N", None, "S"], "aab", strict=True
    ):
        sheet.append(row)
    sheet.merge_cells("C2:C3")
    book.active = 1
    book.save(stream)
    x, text, region, _ = columns(stream.getvalue()).json["columns"]
    assert (x["samples"], text["samples"][0]) == (["1.125", "2.375"], "0.5")
    assert (region["samples"], region["missing"]) == (["N", "S"], 0)


def test_arrow_columns():
    table = pyarrow.table(
        {
            "day": [date(2024, 1, 1), date(2024, 1, 3)],
            "tags": [[1], [1]],
            "y": [Decimal("1.0"), Decimal("2.0")],
        }
    )
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    dtcore.grow(frame).save("tree.json")
    model = dtcore.load("tree.json")
    assert (titles(model), model.predict(frame).tolist()) == (["day ≤ 2024-01-02"], [1, 2])


BODY = "1,p,a\n2,q,b\n3,p,a\n4,q,b\n"
WORDS = "u,p,a\nv,q,b\nu,q,a\nv,p,b\n"


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("Report\nx    z    y\n" + BODY.replace(",", "    "), "x z y"),
        ("Sales report 2024\n\nx    z    y\n" + BODY.replace(",", "    "), "x z y"),
        ("Survey of the year\nAs of 2024-01-05\n\nx  z  y\n" + WORDS.replace(",", "  "), "x z y"),
        ("Sales, March, north\n\nx,z,y\n" + BODY, "x z y"),
        ("Weather, by day, 2024\n\nx,z,y\n" + WORDS, "x z y"),
        ("Weather,,\n2024-01-01,,\n,,\nx,z,y\n" + WORDS, "x z y"),
        ("Weather\n2024-01-01\nx,z,y\n" + WORDS, "x z y"),
        ("Report,Sales\nAuthor,Bob\nx,z,y\n" + WORDS, "x z y"),
        ("x,z,y\n\n" + WORDS, "x z y"),
        ("x,z,y\n" + WORDS.replace("a\nv,p", "a\n\nx,z,y\nv,p"), "x z y"),
        ("#x,z,y\n" + WORDS, "#x z y"),
        (",,y\n" + BODY, "index column_2 y"),
        ("z,2019,2020,y\na,1.5,2,u\nb,3,4,v\na,5,6,u\nb,7,8,v\n", "z 2019 2020 y"),
        ("x,c|d,y\n" + BODY.replace("p", "p|q").replace(",q,", ",r|s,"), "x c|d y"),
        ("5,1  3,5  a\n4,9  3,5  a\n6,3  2,5  b\n6,5  2,5  b\n", None),
        ("None,1.5,a\n2,2.5,b\n3,3.5,a\n4,4.5,b\n", None),
        ("sunny,hot,no\nrain,mild,yes\novercast,cool,yes\nrain,cool,no\n", None),
        ("c,x,y\npart,1,0\nnone,2,1\npart,3,0\ntotal,4,1\n", "c x y"),
    ],
)
def test_the_four_rows_of_data_are_found(columns, content, names):
    result = columns(content)
    assert result.json["rows"] == 4
    found = " ".join(column["name"] for column in result.json["columns"])
    assert found == (names or "column_1 column_2 column_3")
    assert names or "give --header 1" in result.err


def test_a_rare_class_in_the_first_row_is_no_name(columns):
    assert columns("10,20,rare\n" + "1,2,a\n3,4,b\n" * 10).json["rows"] == 21


def test_a_cell_too_many_where_rows_end_in_a_separator(columns):
    assert "Line 4 has 3 cells where 2" in columns("x,y,\n1,a,\n2,b,\n3,7,a\n4,b,\n").refusal


@pytest.mark.parametrize("word", ["café", "°C", "µg", "Größe"])
def test_one_western_letter_is_enough(columns, word):
    rows = f"amount,region,bought\n{word},north,yes\n" + "other,south,no\nnone,east,yes\n" * 5
    result = columns(rows.encode("cp1252"))
    assert result.json["columns"][0]["samples"][0] == word and "--encoding" in result.err
