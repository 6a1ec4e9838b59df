"""Counts alone, Markdown tables, the worked solution and the exercise sheet."""

import re
from html.parser import HTMLParser
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from pytest import approx
from support import bundled

import dtcore
from dtcore.api import dataset_of
from dtcore.options import HANDOUTS
from dtcore.session import PracticeRound


def squeezed(words):
    return re.sub(" +", " ", words)


@pytest.mark.parametrize(
    ("counts", "gini", "entropy", "error"),
    [
        (["8", "2"], 0.32, 0.722, 0.2),
        (["4", "3", "2", "1"], 0.70, 1.846, 0.6),
        (["[9,", "5]"], 0.459, 0.940, 0.357),
        (["8,2"], 0.32, 0.722, 0.2),
        (["2.5", "0", "2.5"], 0.5, 1, 0.5),
        (["7"], 0, 0, 0),
    ],
)
def test_counts_alone(dtree, counts, gini, entropy, error):
    expected = {"gini": gini, "entropy": entropy, "error": error}
    assert dtree("impurity", *counts, "--json").json == approx(expected, abs=5e-4)


def test_counts_are_worked_out(dtree):
    printed = " ".join(dtree("impurity", 8, 2).out.split())
    assert "gini = 1 − (8/10)² − (2/10)² = 1 − 0.6400 − 0.0400 = 0.3200" in printed
    assert "= −(8/10)·log₂(8/10) − (2/10)·log₂(2/10) = 0.2575 + 0.4644 = 0.7219" in printed


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        (["8", "-2"], "not '-2'"),
        (["nan"], "not 'nan'"),
        (["0", "0"], "no rows"),
        (["1,200", "3"], "one count or two"),
    ],
)
def test_what_is_no_count(dtree, counts, words):
    assert words in dtree("impurity", *counts).refusal


@pytest.mark.parametrize(
    "table",
    [
        "| a | x y | c |\n|---|--:|:-:|\n| p\\|q | 1.5 | <5 |\n| r_s | | 7 |\n",
        "# Title\n\n```\na | x y | c\n--- | --- | ---\np\\|q | **1.5** | <5\n"
        "`r_s` | | 7\n```\nThe end.\n",
        "+---+---+---+\r\n| a | x y | c |\r\n+---+---+---+\r\n"
        "| p\\|q | 1.5 | &lt;5 |\r\n| r\\_s | | 7 |\r\n+---+---+---+\r\n",
    ],
)
def test_a_markdown_table_reads_as_its_csv(columns, table):
    assert (
        columns(table).json["columns"] == columns("a,x y,c\np|q,1.5,<5\nr_s,,7\n").json["columns"]
    )


@pytest.mark.parametrize(
    "table",
    [
        "## Loans | Tan\n\n> | Home Owner | 婚姻 | Annual Income |\n> |---|---|---|\n"
        "> | <b>Yes</b> | 单身 | 125 |\n> | No<br> | 已婚 | 70 |\n",
        "Home Owner，婚姻，Annual Income\nYes，单身，125\nNo，已婚，70\n",
        "Home Owner\u3000婚姻\u3000Annual Income\nYes\u3000单身\u3000125\nNo\u3000已婚\u300070",
        "  Home Owner 婚姻 Annual Income\n         Yes 单身           125\n"
        "          No 已婚            70",
    ],
    ids=["quoted", "full-width commas", "full-width spaces", "printed"],
)
def test_tables_as_they_are_pasted(columns, table):
    clean = "Home Owner,婚姻,Annual Income\nYes,单身,125\nNo,已婚,70\n"
    given = "--features", "1", "--task", "regression"
    assert columns(table, *given).json["columns"] == columns(clean, *given).json["columns"]


def test_markdown_names_lines_and_other_tables(columns):
    assert "Line 5 has 3 cells" in columns("Title\n|a|b|\n|-|-|\n|1|2|\n|1|2|3|\n|1|2|\n").refusal
    two = columns("|a|b|\n|-|-|\n|1|x|\n|2|y|\n\n|c|\n|-|\n|3|\n").json
    assert two["rows"] == 2 and "ends on line 4" in " ".join(two["notes"])
    assert columns("a|b\n-|-\n1|x\n2|y\n3|x\n").json["rows"] == 4  # missing values, and no rule


def test_the_tennis_handout():
    solution = dtcore.grow("tennis", algorithm="id3").explain()
    assert len(solution.splitlines()) <= 160
    assert len([t for t in MarkdownIt("gfm-like").parse(solution) if t.type == "table_open"]) == 4
    for words in (
        "| 14 | rainy | mild | high | TRUE | no |",
        "- entropy = −(5/14)·log₂(5/14) − (9/14)·log₂(9/14) = 0.9403",
        "| humidity | high (4, 3); normal (1, 6) | 7/14·0.9852 + 7/14·0.5917 = 0.7885 | 0.1518 | |",
        "- entropy(outlook = rainy) = −(2/5)·log₂(2/5) − (3/5)·log₂(3/5) = 0.9710",
        "## Node 7: outlook = sunny and humidity = high\n\n3 rows: 1, 2, 8. It is a leaf",
        "#5 → yes",
    ):
        assert words in squeezed(solution)


def test_the_solution_labels_the_rows_numbers_the_leaves_and_ends_in_rules():
    frame = bundled("tennis").assign(day=[f"D{n}" for n in range(1, 15)])
    frame.index += 1
    solution = squeezed(dtcore.grow(frame, "play", algorithm="id3").explain())
    assert "| 14 | D14 | rainy | mild | high | TRUE | no |".lower() in solution.lower()
    assert "3 rows: 1, 2, 8. It is a leaf" in solution.partition("and is leaf 4 of")[0][-130:]
    assert "Leaf 4: IF outlook = sunny and humidity = high THEN play = no" in solution


def test_one_node_is_set_out_as_in_the_solution_with_every_columns_working(dtree):
    node = dtree("splits", "tennis", "--algorithm", "id3", "--explain").out
    shared, *columns = node.removeprefix("## all rows").split("###")
    assert shared in dtcore.grow("tennis", algorithm="id3").explain()
    gains = [re.search(r"info gain = .* = (\S+)", working)[1] for working in columns]
    assert gains == ["0.2467", "0.1518", "0.0481", "0.0292"]  # Mitchell's


@pytest.mark.parametrize(
    ("typed", "is_right"),
    [("0.9403 − 0,6935", True), ("0.94-(5/14*0.971)*2", True), ("1-0.5", False)],
)
def test_practice_takes_a_sum_for_an_answer(typed, is_right):
    gain = PracticeRound.at(dataset_of("tennis", algorithm="id3"), []).questions[1]
    assert gain.judge(typed).is_right == is_right
    for unread in ("2**9", "1+", "abs(1)", "(" * 300):
        with pytest.raises(dtcore.DtreeError, match="Type a number"):
            gain.judge(unread)


def test_every_threshold_is_tried_where_they_are_few():
    frame = bundled("twelve-points")
    root = squeezed(dtcore.grow(frame).explain()).split("## Node")[1]
    tried = re.findall(r"≤ (\S+) \((\d+), (\d+)\);.* \| (\S+) \| (best)?", root)
    expected = []
    for name in ("x_0", "x_1"):
        values = sorted(set(frame[name]))
        for cut in pd.Series(values).rolling(2).mean()[1:]:
            sides = [side for _, side in frame.y.groupby(frame[name] > cut)]
            gain = 0.5 - sum(len(y) / 12 * 2 * y.mean() * (1 - y.mean()) for y in sides)
            expected.append((cut, (sides[0] == 0).sum(), sides[0].sum(), approx(gain, abs=1e-4)))
    assert [tuple(map(float, line[:4])) for line in tried] == expected
    assert [line[0] for line in tried if line[4]] == ["5"]
    many = dtcore.grow("iris", max_depth=1).explain()
    assert "Only the best split is listed for sepal_length" in many and "## The table" not in many


@pytest.mark.parametrize("form", ["exercise", "exercise-html"])
def test_an_exercise_gives_no_answer_away(form):
    sheet = dtcore.grow("tennis", algorithm="id3").export(form).partition("</style>")[::2]
    sheet = "".join(sheet[-1:] if sheet[1] else sheet)
    assert not re.search(r"\d\.\d\d|log₂|\(\d", sheet.replace(version("dtree-tui"), ""))
    root, later = sheet.split("The root")[1].split("Next node", 1)
    assert "overcast (…, …)" in root and later.count("Next node") == 1
    assert not re.search("outlook|sunny|humidity|windy", later)


def test_an_exercise_states_the_rules_that_its_answers_follow():
    sheet = dtcore.grow("watermelon-missing", algorithm="j48").export("exercise")
    for words in ("charged", "average information gain", "A tie", "known rows", "branches need 2"):
        assert words in sheet
    with pytest.raises(dtcore.DtreeError, match="single leaf, because it has fewer than the 100"):
        dtcore.grow("tennis", algorithm="chaid").export("exercise")


def test_an_exercise_on_a_large_table_gives_the_counts():
    sheet = dtcore.grow("titanic", features="Sex,Pclass", max_depth=1).export("exercise")
    assert "female (81, 233); male (468, 109)" in sheet and "stops at depth 1." in sheet
    assert not re.search(r"0\.\d\d", sheet)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.words = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, words):
        self.words += f" {words}"


def test_the_printed_solution_has_the_same_figures_and_the_drawn_tree():
    model = dtcore.grow("tennis", algorithm="id3")
    page, figures = Page(model.export("solution-html")), re.compile(r"\d\.\d{4}\b")
    assert figures.findall(page.words) == figures.findall(model.explain())
    assert "svg" in page.tags


@pytest.mark.parametrize("form", ["solution-html", "exercise-html"])
def test_text_stays_text_in_print(form):
    frame = pd.DataFrame({"<script>": ["<img src=x>", "&amp;"] * 2, "<a>": ["<i>", "</td>"] * 2})
    page = Page(dtcore.grow(frame).export(form))
    assert not page.tags & {"script", "img", "a", "i"}
    assert all(words in page.words for words in ("<script>", "<img src=x>", "&amp;", "</td>"))


def test_the_command_exports_a_saved_trees_handouts_with_its_pruning(dtree):
    bundled("iris").to_csv("flowers.csv", index=False)
    model = dtcore.grow("flowers.csv", prune="cost-complexity")
    model.save("tree.json")
    for form in HANDOUTS:
        assert dtree("export", "tree.json", "--format", form).out == model.export(form)
    dtree("export", "tree.json", "--format", "exercise", "-o", "sheet.html")
    assert Path("sheet.html").read_text() == model.export("exercise-html")
    Path("flowers.csv").unlink()
    assert "needs the table" in dtree("export", "tree.json", "-o", "solution.md").refusal
