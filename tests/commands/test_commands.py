import io
import os
import pickle
import re
import shlex
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx
from rich.cells import cell_len
from support import ROOT, bundled, case

import dtcore
import dtcore.cli
import tui.launch
from dtcore.options import OPTIONS, flag


def test_datasets(dtree):
    assert "the classic ID3 example" in dtree("datasets").out
    assert {"iris", "blobs", "line", "sine", "xor"} <= {
        t["name"] for t in dtree("datasets", "--json").json
    }


def test_columns(dtree):
    result = dtree("columns", "titanic", "--json")
    columns = {column["name"]: column for column in result.json["columns"]}
    assert (result.json["rows"], result.json["target"]) == (891, "Survived")
    assert [columns["Age"][key] for key in ("kind", "missing", "used")] == ["number", 177, True]
    assert [n for n, c in columns.items() if "identifier" in (c["reason"] or "")] == [
        "PassengerId",
        "Name",
        "Ticket",
        "Cabin",
    ]
    assert "The target is Survived" in result.err
    assert re.search(
        r"encoding utf-8 · separator comma · header line 1", dtree("columns", "titanic").out
    )


def test_splits_as_a_table_lines_chinese_up(dtree):
    lines = dtree("splits", "watermelon", "--algorithm", "id3").out.splitlines()
    assert " ".join(lines[2].split()) == "split gini gini gain entropy info gain ratio"
    assert lines[3].startswith("纹理") and "0.3806" in lines[3]
    assert len({cell_len(line) for line in lines[2:9]}) == 1


def test_splits_of_one_column_at_one_node(dtree):
    report = dtree(
        "splits", "titanic", "--where", "sex = Female", "--column", "pclass", "--json"
    ).json
    assert (report["rows"], report["gini"]) == (314, approx(1 - (81 / 314) ** 2 - (233 / 314) ** 2))
    assert [one["threshold"] for one in report["candidates"]] == [2.5, 1.5]


@pytest.mark.parametrize(
    ("table", "conditions", "expected"),
    [
        ("titanic", ["Age is missing"], lambda f: f.Age.isna()),
        (
            "titanic",
            ["Age<=18", "Embarked in C, Q"],
            lambda f: (f.Age <= 18) & f.Embarked.isin(["C", "Q"]),
        ),
        ("titanic", ["Fare > 50", "Pclass != 1"], lambda f: (f.Fare > 50) & (f.Pclass != 1)),
        ("credit", ["checking_status = 0<=X<200"], lambda f: f.checking_status == "0<=X<200"),
    ],
)
def test_conditions(dtree, table, conditions, expected):
    where = [word for condition in conditions for word in ("--where", condition)]
    assert dtree("splits", table, *where, "--json").json["rows"] == expected(bundled(table)).sum()


def test_grow(dtree):
    report = dtree("grow", "twelve-points", "--json").json
    assert [report[key] for key in ("nodes", "leaves", "depth", "holdout")] == [7, 4, 2, None]
    assert (report["root"]["column"], report["root"]["threshold"], report["train"]["rows"]) == (
        "x_0",
        5,
        12,
    )
    shown = dtree("grow", "twelve-points", "--max-depth", 1).out
    assert "├─ x_0 ≤ 5: 6 rows → 0 (83.3%)  [max depth]" in shown
    assert "training accuracy 83.3% on 12 rows" in shown


def test_rows_with_no_target_are_counted(dtree):
    Path("data.csv").write_text("x,y\n1,a\n2,\n3,b\n4,?\n")
    result = dtree("grow", "data.csv", "--json")
    assert (result.json["train"]["rows"], "Left out 2 rows with no y" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["grow", "iris", "--max-depth", "-1"], "at least 0"),
        (["grow", "iris", "--min-gain", "nan"], "--min-gain"),
        (["grow", "iris", "--algorithm", "forest"], "cart, id3"),
        (["grow", "iris", "--holdout", "30"], "fraction"),
        (["grow", "iris", "--task", "regression"], "needs numbers"),
        (["grow", "auto-mpg", "--criterion", "gini"], "does not fit regression"),
        (["grow", "iris", "--features", "species"], "the target"),
        (["grow", "iris", "--weight", "sepal"], "Did you mean"),
        (["grow", "titanic", "--weight", "Age"], "row 6 has none"),
        (["grow", "iris", "-o", "nowhere/tree.json"], "no folder"),
        (["grow"], "DATA"),
        (["splits", "iris", "--where", "__import__('os').system('true')"], "not a condition"),
        (["splits", "iris", "--where", "petal_width > 99"], "No training row"),
        (["splits", "iris", "--where", "species > 1"], "categories"),
        (["splits", "titanic", "--column", "Name"], "--features"),
    ],
)
def test_mistakes_name_their_cause(dtree, arguments, words):
    assert words in dtree(*arguments).refusal


def test_escape_bytes_never_reach_the_terminal(dtree):
    Path("data.csv").write_text("a\x1b[2Jb,y\n" + "p\x1b]0;x\x07,1\nq,0\n" * 2)
    for command in ("columns", "splits", "grow"):
        result = dtree(command, "data.csv")
        assert "a\\x1b[2Jb" in result.out
        assert "\x1b" not in result.out + result.err


def test_the_worked_solution_reads_like_the_textbook(dtree):
    solution = dtree("grow", "tennis", "--algorithm", "id3", "--explain").out
    assert "- entropy = −(5/14)·log₂(5/14) − (9/14)·log₂(9/14) = 0.9403" in solution
    assert "rainy (2, 3)" in solution
    gains = re.findall(r" = \S+ \| +(\S+) \|", solution)[:4]
    assert gains == ["0.2467", "0.0292", "0.1518", "0.0481"]
    sunny = solution.partition("outlook = sunny\n\n5 rows: 1, 2, 8, 9, 11.")[2]
    assert "humidity = high has the best information gain, 0.9710" in sunny
    assert solution.count("It is a leaf because all its rows have the same target") == 5


def test_the_worked_solution_states_its_depth_ties_and_pruning(dtree):
    assert "It is explained to depth 4." in dtree("grow", "line", "--explain").out
    solution = dtree("grow", "iris", "--explain", "--prune", "cost-complexity").out
    assert "It ties with petal_width" in solution
    assert "= (0.666667 − 0.333333)/(2 − 1) = 0.333333" in solution


def test_one_node_explained(dtree):
    one = dtree(
        "splits", "tennis", "--algorithm", "c45", "--where", "outlook = rainy", "--explain"
    ).out
    assert "- gain ratio = 0.9710/0.9710 = 1.0000" in one


def predicted(dtree, content, *options):
    Path("new.csv").write_text(content)
    result = dtree("predict", "tree.json", "new.csv", *options)
    assert result.code == 0, result.err
    return pd.read_csv(io.StringIO(result.out), dtype=str, keep_default_na=False), result.err


def test_predict_keeps_every_row_and_cell(dtree):
    dtree("grow", "titanic", "--features", "Pclass,Sex", "-o", "tree.json")
    content = "code;SEX;Pclass\n007;male;1\n1.50;Female ;2\n;;\nNA;robot;3\n"
    out, notes = predicted(dtree, content, "--proba", "--leaf")
    assert out.code.tolist() == ["007", "1.50", "", "NA"]
    assert (out.prediction.tolist(), out.leaf.tolist()) == (
        ["0", "1", "0", "0"],
        ["4", "2", "6", "6"],
    )
    assert float(out.p_1[1]) == approx(70 / 76)
    assert "Sex: 1 missing value and 1 unseen category" in notes


def test_a_blank_line_of_a_single_column_is_missing(dtree):
    dtree("grow", case("missing_only_split"), "-o", "tree.json")
    assert predicted(dtree, "x\n\n5\n\n5\n")[0].prediction.tolist() == [*"baba"]


def test_predict_reads_as_training_did(dtree):
    Path("data.csv").write_text(
        "day;price;y\n13/01/2024;0,5;a\n01/03/2024;0,5;b\n02/03/2024;2,5;c\n"
    )
    dtree("grow", "data.csv", "--task", "classification", "-o", "tree.json")
    out, _ = predicted(dtree, 'day,price\n02/01/2024,"1,000"\n01/03/2024,"1,000"\n')
    assert out.prediction.tolist() == ["a", "b"]


def trained(dtree, content):
    Path("old.csv").write_text(content)
    assert dtree("grow", "old.csv", "-o", "tree.json").code == 0


def test_predict_loses_no_last_row(dtree):
    trained(dtree, "g,x,y\na,1,lo\na,2,lo\na,6,hi\n")
    assert len(predicted(dtree, "g,x\na,1\nb,6\n,\n")[0]) == 3
    assert len(predicted(dtree, "g,x\na,1\nb,2\nc,6\nsum,7\n")[0]) == 4
    assert len(predicted(dtree, "g,x\na,1\nb,2\nc,6\nTotal,9\n")[0]) == 3


@pytest.mark.parametrize("content", ['[{"x": 1.125}]', "x,z\n1.125,a\n", "x;z\n1,125;a\n"])
def test_predict_reads_decimal_points_after_training_on_commas(dtree, content):
    trained(dtree, "x;y\n1,1;lo\n1,2;lo\n1,5;hi\n1,7;hi\n")
    assert predicted(dtree, content)[0].prediction.tolist() == ["lo"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("home town,y\nNew York,a\nSan Jose,b\nSan Jose,b\n", "home town\nNew York\nSan Jose\n"),
        ("x;y\n1,5;a\n4,5;b\n4,6;b\n", "x\n1,5\n4,5\n"),
        ("2019,y\n2001,a\n2004,b\n2005,b\n", "2019\n2001\n2004\n"),
        ("x,y\n1,a\n4,b\n5,b\n", "n,x\nbob,1\n\nsue,\n"),
    ],
)
def test_predict_falls_back_on_the_layout_of_training(dtree, old, new):
    Path("old.csv").write_text(old)
    dtree("grow", "old.csv", "--header", "1", "-o", "tree.json")
    assert predicted(dtree, new)[0].prediction.tolist() == ["a", "b"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_predict_reads_a_named_pipe_only_once(dtree):
    trained(dtree, "x,y\n1,a\n4,b\n5,b\n")
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=["z\n1\n"], daemon=True).start()
    assert "lacks: x" in dtree("predict", "tree.json", "pipe").refusal


def test_predict_tells_of_another_scale_or_date_order(dtree):
    trained(dtree, "x,y\n5%,lo\n10%,lo\n50%,hi\n")
    assert "5% has to be 0.05" in predicted(dtree, "x\n5\n")[1]
    trained(dtree, "x,y\n01/03/2024,lo\n13/09/2024,hi\n")
    assert "read as mdy, but was dmy" in predicted(dtree, "x\n01/18/2024\n03/13/2024\n")[1]
    Path("new.csv").write_text("x\n01/08/2024\n03/13/2024\n")
    assert "give --date-order mdy" in dtree("predict", "tree.json", "new.csv").refusal


def test_a_holdout_in_percent(dtree):
    assert dtree("grow", "iris", "--holdout", "30%", "--json").json["holdout"]["rows"] == 45
    assert "in a file" in dtree("grow", "iris", "-o", "-").refusal


def test_predict_names_what_is_wrong(dtree):
    dtree("grow", "iris", "-o", "tree.json")
    assert (
        "sepal_length, petal_length, petal_width" in dtree("predict", "tree.json", "tennis").refusal
    )
    Path("new.csv").write_text("sepal_length,petal_length,petal_width\n1,2,3\n1,long,3\n")
    assert "'long' on line 3" in dtree("predict", "tree.json", "new.csv").refusal
    assert "CSV" in dtree("predict", "tree.json", "iris", "-o", "out.xlsx").refusal


def test_formulas_stay_text_and_labels_stay_plain(dtree):
    dtree("grow", "twelve-points", "--max-depth", 1, "-o", "tree.json")
    cells = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "-", "-1.5", "+7", "-5%", "a=b"]
    out, notes = predicted(
        dtree, "x_0,=name,prediction\n" + "".join(f"-1,{cell},old\n" for cell in cells)
    )
    assert out["'=name"].tolist() == ["'" + cell for cell in cells[:4]] + cells[4:]
    assert (set(out.x_0), set(out.prediction), set(out.prediction_2)) == ({"-1"}, {"0"}, {"old"})
    assert "prediction_2" in notes


def test_export_to_a_file(dtree):
    dtree("grow", "tennis", "-o", "tree.json")
    assert (
        dtree("export", "tree.json", "--format", "sql", "--table", "days", "-o", "tree.sql").code
        == 0
    )
    assert Path("tree.sql").read_text().endswith("FROM days;\n")


def python(code, **more):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, cwd=ROOT, check=True, **more
    ).stdout


def test_standard_input():
    code = "from dtcore.cli import main; main(['grow', '-', '--json'])"
    assert b'"leaves": 9' in python(code, input=(ROOT / "datasets/iris.csv").read_bytes())


@pytest.mark.parametrize("module", ["dtcore.cli", "tui.launch"])
def test_help_loads_nothing_heavy(module):
    code = f"import sys, contextlib, {module} as m\n"
    code += "with contextlib.suppress(SystemExit): m.main(['--help'])\n"
    shown = python(code + "print({'numpy', 'pandas', 'textual', 'plotext'} & set(sys.modules))")
    assert shown.startswith(b"usage:") and shown.endswith(b"set()\n")


def test_a_read_only_file_is_not_replaced(dtree):
    Path("tree.json").write_text("old")
    Path("tree.json").chmod(0o444)
    assert "read-only" in dtree("grow", "iris", "-o", "tree.json").refusal
    assert Path("tree.json").read_text() == "old"


def shell(line):
    command = f"{sys.executable} -c 'import sys; from dtcore.cli import main; sys.exit(main())'"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(
        line.replace("dtree", command), shell=True, env=environment, capture_output=True, text=True
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_redirections_lose_nothing(dtree):
    dtree("grow", "tennis", "--max-depth", 0, "-o", "tree.json")
    Path("log").write_text("earlier\n")
    shell("dtree export tree.json -o /dev/stdout >> log")
    assert (
        Path("log").read_text()
        == "earlier\nALWAYS play = yes  [14 rows, 64.3%]  [leaf 1; rate of no 35.7%]\n"
    )
    Path("data").write_text("x,y\n1,a\n2,b\n")
    assert "never overwritten" in shell("dtree grow - -o data < data").stderr
    assert Path("data").read_text() == "x,y\n1,a\n2,b\n"


def test_a_files_ending_is_kept_to(dtree):
    dtree("grow", "tennis", "-o", "tree.json")
    dtree("export", "tree.json", "-o", "t.SQL")
    assert Path("t.SQL").read_text().endswith("FROM data;\n")
    assert dtree("export", "tree.json", "--format", "sql", "-o", "t.txt").code == 0
    for arguments in (
        ["export", "tree.json", "-o", "t.png"],
        ["export", "tree.json", "--format", "dot", "-o", "t.png"],
        ["predict", "tree.json", "tennis", "-o", "t.png"],
        ["grow", "tennis", "-o", "t.png"],
    ):
        assert ".png" in dtree(*arguments).refusal
    assert not Path("t.png").exists()


@pytest.mark.parametrize("path", ["~nosuchuser/x", "loop", "loop/x", "x" * 300, "a\0b"], ids=len)
def test_a_path_that_cannot_be_used(dtree, path):
    Path("loop").symlink_to("loop")
    for arguments in (["grow", path], ["grow", "iris", "-o", path], ["export", path]):
        assert "Cannot use the path" in dtree(*arguments).refusal


@pytest.mark.parametrize(
    "call",
    [
        lambda: dtcore.grow("iris", features=3),
        lambda: dtcore.splits("iris", where=3),
        lambda: dtcore.splits("iris", stability="many"),
        lambda: dtcore.gini("eight"),
        lambda: dtcore.load(None),
        lambda: dtcore.grow("iris").export("rules", max_depth="deep"),
        lambda: dtcore.grow("iris").predict("iris", max_depth=2),
    ],
)
def test_a_value_of_the_wrong_type_gets_a_message(call):
    with pytest.raises(dtcore.DtreeError):
        call()


def test_a_terminal_gets_escape_bytes_as_text_and_a_file_gets_them_whole(dtree, monkeypatch):
    trained(dtree, "g,y\n" + "p\x1b[2J,a\nq,b\n" * 2)
    commands = ["predict", "tree.json", "old.csv"], ["export", "tree.json", "--format", "sql"]
    assert "\x1b" in dtree(*commands[0]).out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "p\\x1b[2J,a,a\n" in dtree(*commands[0]).out
    assert not any("\x1b" in dtree(*command).out for command in commands)


def test_reading_leaves_the_csv_modules_limit_alone():
    code = "import csv, dtcore; dtcore.grow(b'x,y\\n' + b'a' * 200_000 + b',p\\nb,q\\nb,q\\n'); "
    assert python(code + "print(csv.field_size_limit())") == b"131072\n"


def test_relabel_names_leaves_and_changes_costs_in_a_saved_tree(dtree):
    limits = "--max-depth", "2", "--min-samples-leaf", "7"
    grown = dtree("grow", "credit", *limits, "--cost", "bad=5", "--json", "-o", "t.json")
    assert grown.json["train"]["cost"] == 547
    assert dtree("relabel", "t.json", "--name", "4=Safe, a=b", "--cost", "bad=2").code == 0
    scored = pd.read_csv(io.StringIO(dtree("predict", "t.json", "credit", "--leaf").out))
    assert scored["segment"].value_counts().to_dict() == {"Safe, a=b": 381}
    assert (scored["prediction"] == "bad").sum() == 457  # the one leaf with a rate above 1/3
    assert "3=Loyal" in dtree("relabel", "t.json", "--name", "Safe").err
    assert "no leaf 5" in dtree("relabel", "t.json", "--name", "5=x").err


def test_two_conditions_in_one_are_named(dtree):
    assert "once for each" in dtree("grow", "credit", "--where", "age < 60 and duration > 6").err


@pytest.mark.parametrize("program", [dtcore.cli.main, tui.launch.main])
def test_the_version_is_the_projects(program, capsys):
    with pytest.raises(SystemExit) as stopped:
        program(["--version"])
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert (stopped.value.code, capsys.readouterr().out) == (0, f"dtree-tui {version}\n")


def test_the_help_lists_each_option_once_under_its_task(dtree):
    sections = re.split(r"\n\n(?=\S)", dtree("grow", "--help").out)
    assert sections[0] == "usage: dtree grow DATA [options]"
    listed = re.findall(r"(?m)^  (--[\w-]+)", "\n".join(sections))
    assert [name for name in OPTIONS if listed.count(flag(name)) != 1] == []
    (size,) = (section for section in sections if section.startswith("limiting the tree's size"))
    assert "--max-depth" in size
    assert "--prune" not in dtree("columns", "--help").out
    assert dtree("columns", "iris", "--prune", "pessimistic").code == 0


def test_the_examples_in_the_help_run(dtree):
    commands = re.findall(r"(?m)^    (\w+) ", dtree("--help").out)
    helps = "".join(dtree(command, "--help").out for command in commands)
    examples = re.findall(r"(?m)^  dtree (.*)", helps)
    assert {example.split()[0] for example in examples} == set(commands) - {"datasets"}
    assert len(examples) == 11
    for example in examples:
        assert dtree(*shlex.split(example)).code == 0


def test_a_pickle_is_named_and_never_loaded(dtree):
    Path("model.joblib").write_bytes(pickle.dumps({"a": 1}))
    for result in dtree("grow", "model.joblib"), dtree("predict", "model.joblib", "iris"):
        assert result.code == 1
        assert "dtcore.from_sklearn" in result.err


@pytest.mark.parametrize("label", ["y", 1])
@pytest.mark.parametrize("stored", [bool, object, "category", "boolean"])
@pytest.mark.parametrize("take", [lambda y: y, lambda y: y.to_frame(), lambda y: y.astype(int)])
def test_a_column_that_is_given_as_the_target_does_not_predict_itself(label, stored, take):
    frame = pd.DataFrame({"x": [1, 1, 2, 2] * 2, label: [True, False, False, False] * 2})
    frame[label] = frame[label].astype(stored)
    assert dtcore.splits(frame, take(frame[label])).column.tolist() == ["x"]


def test_a_column_with_the_targets_name_and_other_values_stays_a_feature():
    frame = pd.DataFrame({"price": [1.5, 1.5, 2.5, 2.5] * 2})
    next_price = frame.price.shift(-1, fill_value=1.5)
    assert dtcore.splits(frame, next_price).column.tolist() == ["price"]
