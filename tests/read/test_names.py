"""`--names`: no row is lost, no header becomes a row, and a saved tree remembers them."""

import io
import sqlite3
from pathlib import Path

import pandas as pd
import pytest
from support import bundled

import dtcore
from dtcore import DtreeError
from dtcore.loading import load_table
from dtcore.options import Options
from dtcore.session import resume_tree

NAMES = ["sl", "sw", "pl", "pw", "kind"]
UNCHANGED = "Opened the tree with its data."


def written(frame, name="new.csv", header=False):
    frame.to_csv(name, index=False, header=header)
    return name


@pytest.fixture
def iris():
    return bundled("iris")


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("name", ["iris", "tennis", "titanic", "credit", "watermelon", "xor"])
def test_every_row_is_read_with_a_header_or_without(dtree, name, header):
    frame = bundled(name)
    names = [f"c{index}" for index in range(frame.shape[1])]
    path = written(frame, header=header)
    report = dtree("columns", path, "--names", ", ".join(names), "--json").json
    assert (report["rows"], [column["name"] for column in report["columns"]]) == (len(frame), names)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("unknown,red,5\n1,red,6\n2,blue,7\n3,red,8\n4,blue,9\n", 5),
        ("A,B,C\nann,x,p\nbob,y,q\n", 2),
        ("name,2019,2020\nann,5,6\nbob,7,8\ncy,1,2\n", 3),
        ("1,,x,\n2,,y,\n3,,x,\n", 3),
    ],
)
def test_a_first_line_that_could_mislead(content, rows):
    table = load_table(content.encode(), Options(names=("a", "b", "c")))
    assert (table.rows, table.names) == (rows, ["a", "b", "c"])


def test_a_first_line_that_could_be_either_is_refused(columns):
    content, names = (
        "ann,red\nbob,blue\ncy,green\n",
        ("--names", "who,y", "--task", "classification"),
    )
    assert (
        "Give --header 1 if --names replaces it, or --header 0" in columns(content, *names).refusal
    )
    assert columns(content, *names, "--header", "0", "--features", "who").json["rows"] == 3


@pytest.mark.parametrize(
    ("names", "said"),
    [
        ("a,b", "It has 3 columns, and --names has 2 names. Give one for each of: 1, 2, x."),
        ("a,b,c,d", "It has 3 columns, and --names has 4 names"),
        ("a,,c", "Name 2 of --names is blank"),
        ("a,b,a", "--names has 'a' twice"),
    ],
)
def test_wrong_names_are_refused(columns, names, said):
    assert said in columns("1,2,x\n3,4,y\n5,6,x\n", "--names", names).refusal


def test_frames_and_workbooks_take_names(iris):
    iris.to_excel("iris.xlsx", index=False, header=False, startcol=2)
    for source in (iris, "iris.xlsx"):
        table = load_table(source, Options(names=NAMES))
        assert (table.rows, table.names) == (150, NAMES)


@pytest.mark.parametrize("explicit", [False, True])
@pytest.mark.parametrize("header", [False, True])
def test_a_saved_tree_remembers_its_names(iris, header, explicit):
    train = written(iris, "train.csv", header)
    dtcore.grow(train, names=NAMES, header=int(header) if explicit else None).save("tree.json")
    model, renamed = dtcore.load("tree.json"), iris.set_axis(NAMES, axis=1)
    whole = [
        train,
        written(iris, "bare.csv"),
        written(renamed.iloc[:, ::-1], "named.csv", True),
        renamed,
        pd.read_csv("bare.csv", header=None),
    ]
    whole += [written(iris.iloc[:, ::-1], "own.csv", True)] if header else []
    for source in whole:
        assert resume_tree("tree.json", source).message == UNCHANGED
    for source in [*whole, written(iris.iloc[:, :4]), iris.iloc[:, :4].to_numpy()]:
        assert model.predict(source).tolist() == iris["species"].tolist()
    assert model.predict(b"5.1,3.5,1.4,0.2\n").tolist() == ["setosa"]


def test_names_that_swap_two_of_the_headers_stay_swapped():
    Path("data.csv").write_text("a,b,y\n1,9,p\n2,9,p\n8,9,q\n9,9,q\n")
    dtcore.grow("data.csv", names="b,a,y").save("tree.json")
    assert dtcore.load("tree.json").predict("data.csv").tolist() == [*"ppqq"]
    assert resume_tree("tree.json").message == UNCHANGED


def test_other_columns_are_not_taken_by_position(iris):
    first = iris.iloc[:, [4, 2, 3, 0, 1]]
    model = dtcore.grow(written(first), "kind", names="kind,pl,pw,sl,sw", max_depth=2)
    with pytest.raises(DtreeError, match="no header, and 4 columns where training had 5"):
        model.predict(written(first.iloc[:, 1:]))
    with pytest.raises(DtreeError, match="The tree needs"):
        model.predict(written(first, header=True))
    assert len(model.predict(written(first, header=True), names="kind,pl,pw,sl,sw")) == 150
    assert len(model.predict(written(first.assign(species=None)))) == 150


def test_predict_and_the_exports_use_the_names(dtree, iris):
    dtree("grow", written(iris, header=True), "--names", ",".join(NAMES), "-o", "tree.json")
    predicted = pd.read_csv(io.StringIO(dtree("predict", "tree.json", written(iris)).out))
    assert [*predicted] == [*NAMES, "prediction"]
    model, renamed, code = dtcore.load("tree.json"), iris.set_axis(NAMES, axis=1), {}
    exec(model.export("python"), code)
    assert [*map(code["predict"], renamed.to_dict("records"))] == iris["species"].tolist()
    database = sqlite3.connect(":memory:")
    renamed.to_sql("data", database, index=False)
    assert [row[-1] for row in database.execute(model.export("sql"))] == iris["species"].tolist()
    database.close()
