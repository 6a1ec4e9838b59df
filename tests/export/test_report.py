"""The HTML report, read with the standard library. Its figures are worked by hand or by pandas."""

import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import TreeBuilder

import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import ROOT, bundled, case, file, public, random_table, state

import dtcore
from dtcore.session import operations
from dtcore.tree import Split


class Page(HTMLParser):
    """A report as a tree of elements. Every element must be closed, and in order."""

    def __init__(self, source):
        super().__init__()
        self.source, self.builder, self.open = source, TreeBuilder(), []
        self.feed(source)
        assert not self.open
        self.root = self.builder.close()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, dict(attrs))
        self.open.append(tag)
        if tag in ("meta", "input"):
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.builder.end(tag)

    def handle_data(self, data):
        self.builder.data(data)

    def part(self, name):
        return self.root.find(f".//section[@id='{name}']")

    def says(self, name):
        return words(self.part(name))

    def tables(self, name, kind=None):
        tables = (
            table for table in self.part(name).iter("table") if kind in (None, table.get("class"))
        )
        return [[[*map(words, row)] for row in table.find("tbody")] for table in tables]

    @property
    def segments(self):
        """Each one's cells by their labels, and what the first says as `Segment`."""
        return {
            int(row.find(".//span").text): {
                cell.get("data-label", "Segment"): words(cell) for cell in row
            }
            for row in self.part("segments").find(".//tbody")[:-1]
        }

    @property
    def scores(self):
        return {row[0].split()[0]: row[1:] for row in self.tables("scores", "measures")[0]}

    @property
    def method(self):
        return {
            words(entry[0]): [*map(words, entry[1])] for entry in self.part("method").iter("div")
        }


def words(element):
    return " ".join("".join(element.itertext()).split())


def page(model, **options):
    return Page(public(model).export("html", **options))


def reopened(model):
    model.save("tree.json")
    return dtcore.load("tree.json")


def customers(**options):
    """In 2023, 30 of plan a's 40 leave, 10 of b's 40, and 8 of c's 120. 2024 is held out."""
    counts = {2023: [(30, 10), (10, 30), (8, 112)], 2024: [(6, 4), (18, 2), (1, 69)]}
    rows = [
        (plan, year, left)
        for year, plans in counts.items()
        for plan, both in zip("abc", plans, strict=True)
        for left, count in zip(("yes", "no"), both, strict=True)
        for _ in range(count)
    ]
    frame = pd.DataFrame(rows, columns=["plan", "year", "left"])
    return dtcore.grow(
        frame, algorithm="id3", holdout_where="year = 2024", ignore="year", **options
    )


def wilson(events, rows):
    low, high = stats.binomtest(events, rows).proportion_ci(method="wilson")
    return f"{low:.1%} to {high:.1%}"


def test_the_segments_are_those_worked_by_hand():
    segments = page(customers().relabel({1: "Restless"})).segments
    assert segments[1] == {
        "Segment": "1 Restless plan = a Predicts yes",
        "Rows": "40 20.0%",
        "yes": "30",
        "Rate": f"75.0% {wilson(30, 40)}",
        "Lift": "×3.12",  # 0.75 / 0.24
        "Capture": "62.5% 20.0%",
        "Holdout rows": "10 10.0%",
        "Holdout rate": f"60.0% {wilson(6, 10)}",
        "Holdout lift": "×2.40",
    }
    assert segments[2]["Holdout rate"] == f"90.0% ! {wilson(18, 20)}"
    assert [row["Capture"] for row in segments.values()][1:] == ["83.3% 40.0%", "100.0% 100.0%"]


def test_the_summary_says_the_finding():
    summary = page(customers(cost={"yes": 5})).says("summary")
    assert "300 rows, 100 of them held out 24.0% rate of left = yes in training" in summary
    assert (
        "The 2 segments above the overall rate hold 40.0% of the rows and 83.3% of the rows "
        "with left = yes (in the holdout, 30.0% and 96.0%)." in summary
    )
    # a and b predict yes: 4 + 2 false alarms and one miss, against 75 false alarms.
    assert "errors cost 11, against 75 for always predicting yes." in summary
    assert "It finds 96.0% of those with left = yes, and 80.0% of its predictions" in summary
    assert "Highest rate of left = yes 75.0% 40 rows" in summary
    assert "Lowest rate of left = yes 6.7% 120 rows" in summary
    assert "In 1 of the 3 segments, training and holdout differ" in summary


def test_the_scores_and_the_matrix_are_those_worked_by_hand():
    report = page(customers())
    assert report.scores == {
        "Rows": ["200", "100"],
        "Accuracy": ["86.0%", "77.0%"],
        "Majority": ["76.0%", "75.0%"],
        "AUC": [
            f"{(30 * 147 + 10 * 127 + 8 * 56) / (48 * 152):.3f}",
            f"{(6 * 73 + 18 * 70 + 1 * 34.5) / (25 * 75):.3f}",
        ],
    }
    assert report.tables("scores", "confusion")[1] == [
        ["no", "71", "4", "94.7%"],
        ["yes", "19", "6", "24.0%"],
        ["Precision", "78.9%", "60.0%", ""],
    ]
    assert all(term in report.says("terms") for term in ("Lift", "Capture", "AUC", "95% interval"))


def test_the_gains_chart_and_its_text():
    report = page(customers())
    curves = {
        line.get("class"): line.get("points") for line in report.part("gains").iter("polyline")
    }
    assert curves == {  # on a plot of 400 by 280, with 0 at the top
        "training": "0.0,280.0 80.0,105.0 160.0,46.7 400.0,0.0",
        "holdout": "0.0,280.0 40.0,212.8 120.0,11.2 400.0,0.0",
    }
    assert report.tables("gains")[0][1] == ["Top 20%", "62.5%", "60.0%"]
    alternative = report.part("gains").find(".//svg").get("aria-label")
    assert "62.5% in the training rows and 60.0% in the holdout rows" in alternative


def test_importance_is_scikit_learns():
    frame = bundled("wine")
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    fitted = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X, y)
    report = page(dtcore.from_sklearn(fitted, X, y))
    gains = pd.Series(fitted.feature_importances_, X.columns).sort_values(ascending=False)
    expected = [[name, "", f"{gain:.1%}"] for name, gain in gains.items() if gain]
    assert report.tables("scores", "importance") == [expected]
    assert f"{gains.index[0]} does most to tell them apart" in report.says("summary")


def test_a_regression_has_means_medians_and_shares_of_the_total():
    frame = random_table(1, classes=0, rows=300)
    frame["y"] = (frame["y"] + 10) * 1000
    model = dtcore.grow(frame, max_depth=2)
    report, groups = page(model), frame["y"].groupby(model.apply(frame))
    order = groups.mean().sort_values(ascending=False).index
    assert [*report.segments] == [*order]
    for leaf, captured in (groups.sum()[order].cumsum() / frame["y"].sum()).items():
        cells, y = report.segments[leaf], groups.get_group(leaf)
        shown = f"{cells['Mean']} {cells['Median']}".replace(",", "").replace("to", "").split()
        expected = y.mean(), *stats.ttest_1samp(y, 0).confidence_interval(), y.median()
        assert [*map(float, shown)] == pytest.approx(expected, abs=0.5)
        assert cells["Capture"].startswith(f"{captured:.1%}")
    assert report.scores["R²"] == [f"{r2_score(frame['y'], groups.transform('mean')):.3f}"]
    assert "Share captured of the total y" in report.says("gains")
    assert "No rows were held out" in report.says("summary")


def test_negative_means_have_no_lift_and_no_share_of_a_total():
    report = page(dtcore.grow(random_table(1, classes=0, rows=300), max_depth=3))
    assert {*report.segments[1]} == {"Segment", "Rows", "Mean", "Median"}
    assert "A share of the total has no meaning" in report.says("gains")


def test_several_classes_have_a_chart_each_unless_one_is_positive():
    frame = bundled("penguins")
    model = dtcore.grow("penguins", max_depth=2)
    report, matrix = page(model), pd.crosstab(frame["species"], model.predict(frame))
    rows = report.tables("scores", "confusion")[0][:-1]
    assert [[*map(int, row[1:-1])] for row in rows] == matrix.to_numpy().tolist()
    assert len(report.tables("gains")) == 3
    assert "Capture" not in report.segments[1]
    chosen = page(model.relabel(positive="Gentoo"))
    assert len(chosen.tables("gains")) == 1
    assert sum(int(row["Gentoo"]) for row in chosen.segments.values()) == 124


def test_many_classes_say_what_is_left_out():
    report = page(dtcore.grow(random_table(2, classes=12, rows=240), max_depth=3))
    assert "Only the 6 commonest of the 12 classes" in report.says("gains")
    assert "the confusion matrix is left out" in report.says("scores")


def test_weights_count_in_rates_and_not_in_rows():
    frame = pd.DataFrame({"x": [0, 0, 1, 1], "w": [3, 1, 1, 5], "y": ["p", "n", "p", "n"]})
    report = page(dtcore.grow(frame, weight="w"))
    first = report.segments[1]
    assert (first["Rows"], first["p"], first["Rate"][:5]) == ("2 40.0%", "3", "75.0%")
    assert report.scores["Accuracy"] == ["80.0%"]
    assert report.method["Weights"] == ["Each row counts by its w."]
    assert report.method["Columns left out"] == ["None"]


def test_shared_rows_are_scored_one_by_one_or_the_page_says_that_they_are_not():
    frame = random_table(3, gaps=0.3, rows=200)
    model = dtcore.grow(frame, algorithm="c45", max_depth=3, positive="k1")
    auc = roc_auc_score(frame["y"] == "k1", model.predict_proba(frame)["k1"].round(12))
    assert page(model).scores["AUC"] == [f"{auc:.3f}"]
    assert "slightly different" not in page(model).says("scores")
    assert "slightly different" in page(reopened(model)).says("scores")
    assert "shared out" not in reopened(customers()).export("html")


@pytest.mark.parametrize("name", ["titanic", "penguins", "auto-mpg"])
def test_a_root_alone(name):
    report = page(dtcore.grow(name, max_depth=0, holdout=0.3))
    assert "The tree has no split" in report.says("summary")
    assert report.segments[1]["Segment"].startswith("1 all rows")
    assert "no chart" in report.says("gains")


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests" / "fixtures").glob("*.json")), ids=lambda p: p.stem
)
def test_trees_of_earlier_formats(path):
    model = dtcore.load(path)
    assert sorted(page(model).segments) == [*range(1, model.leaves + 1)]


@pytest.mark.parametrize(
    "y",
    [["a"] * 12, [0.0] * 12, ["a"] * 11 + ["b"], [1e150, -1e150] * 6, [1e-300, 3e-300, 0] * 4],
    ids=["one class", "zeros", "no event held out", "huge", "tiny"],
)
def test_odd_targets_show_no_nan(y):
    task = "classification" if isinstance(y[0], str) else "regression"
    model = dtcore.grow(pd.DataFrame({"x": range(12), "y": y}), task=task, holdout_where="x < 4")
    assert not re.search(r"\b(nan|inf)\b", page(model).source)


def test_an_imported_tree_of_medians_claims_no_interval_or_total():
    frame = random_table(4, classes=0, rows=200, categories=False)
    X, y = frame[["a", "b", "c"]], frame["y"].abs()
    fitted = DecisionTreeRegressor(criterion="absolute_error", max_depth=2).fit(X, y)
    model = dtcore.from_sklearn(fitted, X, y)
    report = page(model)
    assert {*report.segments[1]} == {"Segment", "Rows", "Median", "Lift"}
    assert " to " not in report.segments[1]["Median"]
    assert report.scores["R²"] == [f"{fitted.score(X, y):.3f}"]
    assert "need its data" in page(reopened(model)).says("scores")


def test_an_imported_tree_tells_fitted_rows_from_given_ones():
    frame = random_table(4, classes=0, rows=200, categories=False)
    X, y = frame[["a", "b", "c"]], frame["y"]
    fitted = DecisionTreeRegressor(max_depth=2).fit(X[:150], y[:150])
    report = page(dtcore.from_sklearn(fitted, X[150:], y[150:]))
    assert f"{fitted.score(X[150:], y[150:]):.3f} R² on the given rows" in report.says("summary")
    assert "fitted on 150 rows" in report.method["Data"][0]


def test_how_the_tree_was_made():
    options = {"max_depth": 4, "min_samples_leaf": 20, "ignore": "Fare", "prune": "reduced-error"}
    model = dtcore.grow("titanic", holdout=0.3, seed=7, cost={1: 3}, cutoff=0.4, **options)
    report = page(reopened(model))
    method = report.method
    assert method["Data"] == ["titanic: 891 rows used"]
    assert method["Target"][1] == "The positive class is 1."
    assert method["Limits"] == ["Every branch needs 20 rows.", "The tree stops at depth 4."]
    assert "steer growing" in method["Costs and cut-off"][1]
    assert (
        "missing 1 costs 3. A leaf predicts 1 from a rate of 40%" in method["Costs and cut-off"][0]
    )
    assert "seed 7" in method["Holdout"][0]
    assert method["Holdout"][1].startswith("Choices were made with the holdout in sight")
    assert method["Holdout"][1] in report.says("summary")
    assert method["Pruning"][0] == "Set to reduced-error, on the holdout."
    assert method["Columns left out"][0] == "By choice: Fare"
    assert "PassengerId" in method["Columns left out"][1]
    assert re.fullmatch(r"dtree-tui \d+\.\d+\S*", method["Made with"][0])


def test_hand_made_splits_are_named():
    model = dtcore.grow("titanic", max_depth=1)
    age = [field.name for field in state(model).schema.fields].index("Age")
    ranking = operations.ranking_at(state(model), (0,))
    split = Split(age, cuts=(40.0,), missing=(1.0, 0.0))
    edited = operations.split_node(state(model), (0,), split, ranking).model
    assert page(model).method["Splits made by hand"] == ["None"]
    assert page(edited).method["Splits made by hand"] == ["Age ≤ 40, where Sex = female"]


def test_the_filter_the_frequency_and_the_orders_are_named():
    model = customers()
    options = state(model).schema.options.changed({"where": ["year > 2000"], "frequency": "year"})
    fields = (replace(state(model).schema.fields[0], ordered=True), *state(model).schema.fields[1:])
    method = page(
        replace(state(model), schema=replace(state(model).schema, options=options, fields=fields))
    ).method
    assert method["Filter"] == ["Only rows with year > 2000"]
    assert "as many as year says" in method["Frequency"][0]
    assert method["Ordered columns"] == ["plan: a < b < c"]


def test_many_ordered_columns_are_all_accounted_for():
    # Each of 21 columns singles out one of 22 rows, so all are needed. Ten more repeat the first.
    flags = {f"used{at}": ["ab"[row == at] for row in range(22)] for at in range(21)}
    copies = {f"copy{at}": flags["used0"] for at in range(10)}
    grown = state(dtcore.grow(pd.DataFrame({**flags, **copies, "y": [*range(22)]}), "y"))
    *features, target = grown.schema.fields
    fields = (*(replace(field, ordered=True) for field in features), target)
    method = page(replace(grown, schema=replace(grown.schema, fields=fields))).method
    assert method["Ordered columns"][19:] == [
        "used19: a < b",
        "and 1 more column",
        f"Not split on: {', '.join(copies)}",
    ]


def test_a_large_tree_lists_its_named_and_largest_segments():
    frame = random_table(5, rows=4000)
    model = dtcore.grow(frame)
    sizes = pd.Series(model.apply(frame)).value_counts()
    report = page(model.relabel({int(sizes.index[-1]): "Tiny"}))
    listed = [*report.segments]
    assert sorted(sizes[listed], reverse=True) == [*sizes[:99], sizes.iloc[-1]]
    assert "Tiny" in report.segments[sizes.index[-1]]["Segment"]
    rest = sizes.drop(listed)
    assert f"leaves out {len(rest):,} segments with {rest.sum() / 4000:.1%}" in report.says(
        "segments"
    )
    assert "Folded to fit" in report.says("tree")
    assert len(report.source) < 400_000


def test_a_column_of_very_many_categories_lists_fewer_segments():
    frame = pd.DataFrame({"code": [f"k{n}" for n in range(20_000)], "y": ["a", "b"] * 10_000})
    report = page(dtcore.grow(frame, algorithm="id3", features=["code"]))
    assert len(report.segments) == 50
    assert "lists 50 of the 20,000 segments" in report.says("segments")


def test_a_depth_shortens_only_the_diagram():
    model = dtcore.grow("titanic", max_depth=3)
    whole, short = page(model), page(model, max_depth=1)
    assert "Folded at depth 1" in short.says("tree")
    assert "Folded" not in whole.says("tree")
    for name in ("summary", "segments", "gains", "scores", "method"):
        assert short.says(name) == whole.says(name)


MARKUP = "</title></style><script>\"'&amp;{{7*7}}{0}"


def test_the_users_text_stays_text():
    column, target, positive = f"{MARKUP}\x1b", f"\u202e{MARKUP}", '"><img src=x>'
    frame = pd.DataFrame({column: [MARKUP] * 2 + ["纹理"] * 4, target: [positive] * 2 + ["好"] * 4})
    frame.to_csv(path := Path("<b>&.csv"), index=False)
    report = page(dtcore.grow(path, cost={positive: 2}).relabel({1: MARKUP}))
    assert not {"script", "img"} & {element.tag for element in report.root.iter()}
    assert not re.search("[\x00-\x09\x0b-\x1f\u202a-\u202e]", report.source)
    assert report.root.find("head/title").text == f"\\u202e{MARKUP} in <b>&.csv"
    assert (
        report.segments[1]["Segment"] == f"1 {MARKUP} {MARKUP}\\x1b = {MARKUP} Predicts {positive}"
    )
    assert report.segments[1][positive] == "2"
    assert report.segments[2]["Segment"].endswith("= 纹理 Predicts 好")
    assert "mass [kg] ≤ 2.5 Predicts [low]" in page(dtcore.grow(case("markup_names"))).says(
        "segments"
    )


def test_a_right_to_left_name_cannot_reorder_its_bounds():
    frame = pd.DataFrame({"שם פרטי": range(6), "y": [*"aabbaa"]})
    assert "1.5 &lt; <bdi>שם פרטי</bdi> ≤ 3.5" in dtcore.grow(frame).export("html")


def test_the_page_asks_for_nothing_and_holds_no_path_or_row(tmp_path):
    frame = bundled("titanic")
    frame.to_csv(tmp_path / "people.csv", index=False)
    report = page(dtcore.grow(tmp_path / "people.csv", target="Survived", max_depth=3))
    policy = report.root.find("head/meta[@http-equiv='Content-Security-Policy']")
    assert policy.get("content").startswith("default-src 'none';")
    attributes = {name for element in report.root.iter() for name in element.attrib}
    assert not [name for name in attributes if re.match("on|src|.*href", name)]
    assert not re.search(r"<script|<link|url\(|@import|@font-face", report.source)
    assert tmp_path.name not in report.source
    assert not any(name in report.source for name in frame["Name"])


@pytest.mark.parametrize("name", ["titanic", "penguins", "auto-mpg"])
def test_python_and_the_command_give_the_same_bytes(name, dtree):
    model = dtcore.grow(name, max_leaves=6, holdout=0.3, prune="cost-complexity")
    model.save("tree.json")
    assert dtree("export", "tree.json", "-o", "report.html").code == 0
    assert Path("report.html").read_bytes() == model.export("html").encode()
    assert dtree("export", "tree.json", "--format", "html").out == model.export("html")
    assert "--width" in dtree("export", "tree.json", "--format", "html", "--width", 80).refusal


def test_only_a_report_imports_jinja():
    code = "import sys, dtcore; dtcore.grow('tennis').export('svg'); print('jinja2' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"False"


def test_nine_leaves_are_drawn_large_enough_to_read_on_a_screen_and_on_paper():
    report = page(dtcore.grow("titanic", max_leaves=9, max_depth=4, holdout=0.3))
    drawn = report.part("tree").find(".//svg")
    width, height = (int(drawn.get(side)) for side in ("width", "height"))
    # The page's column is 1,110 pixels wide, and A4 on its side has 1,020 by 665 for the tree.
    assert report.part("tree").get("class") == "sideways"
    assert 1110 / width > 0.85 and min(1020 / width, 665 / height) > 0.68
    assert "Leaf 9" in words(drawn) and "624 rows" in words(drawn)
    assert "gini 0." not in words(drawn) and ".total { break-before: avoid; }" in report.source
    assert "gini 0." in page(dtcore.grow("titanic", max_leaves=3)).says("tree")


@pytest.mark.parametrize("more", [{}, {"cutoff": 0.9}, {"class_weight": "balanced"}])
def test_the_baseline_of_costs_is_the_cheapest_class_however_the_leaves_decide(more):
    """Refusing the 700 good loans costs 700, and taking the 300 bad ones costs 600."""
    page = Page(dtcore.grow("credit", max_depth=2, cost="bad=2", **more).export("html"))
    assert "against 600 for always predicting good" in words(page.root)
    assert page.scores["Baseline"] == ["600"]


def test_the_rows_that_were_left_out_are_counted_with_or_without_the_data():
    frame = pd.DataFrame({"x": range(9), "y": [*"aaabbb", None, None, "a"], "w": [1] * 8 + [0]})
    with pytest.warns(UserWarning, match="Left out"):
        model = dtcore.grow(frame, "y", weight="w", features="x")
    model.save("tree.json")
    for tree in (model, dtcore.load("tree.json")):
        page = Page(tree.export("html"))
        assert "rows; 3 more left out" in words(page.root)
        assert page.method["Data"] == [
            "the DataFrame: 6 rows used",
            "Left out 2 rows with no y.",
            "Left out 1 row with a weight of 0.",
        ]


def test_the_method_names_a_charged_column_though_no_split_is_on_it():
    def algorithm(**options):
        dtcore.grow(file("many_levels_noise.csv"), "late", max_depth=1, **options).save("t.json")
        return " ".join(Page(dtcore.load("t.json").export("html")).method["Algorithm"])

    assert "gain by chance" in algorithm() and algorithm().endswith("Charged: van")
    for options in ({"category_charge": "off"}, {"algorithm": "c45"}, {"ignore": "van"}):
        assert "harged" not in algorithm(**options)


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({}, "the tree with the lowest Brier score"),
        ({"cost": "bad=5"}, "the tree with the lowest cost per row"),
        ({"prune_rule": "one-se"}, "smallest tree within one standard error of the lowest Brier"),
    ],
)
def test_the_method_gives_the_rule_of_the_pruning(options, rule):
    model = dtcore.grow("credit", max_depth=3, prune="cost-complexity", **options)
    assert rule in Page(model.export("html")).method["Pruning"][1]


def test_a_regression_fitted_on_other_rows_keeps_its_holdout_apart():
    X = pd.DataFrame({"x": [0, 1] * 20})
    y = X.x * 10.0 + X.index // 10  # 0 and 10 in the first ten rows, and then 1 more in each ten
    fitted = DecisionTreeRegressor().fit(X[:10], y[:10])
    report = page(dtcore.from_sklearn(fitted, X[10:30], y[10:30], holdout=(X[30:], y[30:])))
    assert (report.segments[2]["Mean"], report.segments[2]["Holdout mean"]) == ("10", "13 !")
    assert [float(error) for error in report.scores["MAE"]] == [1.5, 3]
    assert "fitted on 10 rows" in report.method["Data"][0]
