"""SVG, DOT and Mermaid are read back, and must say what the tree says."""

import re
import shutil
import subprocess
from itertools import combinations
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import bundled, case, public, random_table, state

import dtcore
from dtcore.export import palette
from dtcore.export.palette import CLASS_COLOURS
from dtcore.export.pixel_faces import Font
from dtcore.session import operations, trials

SVG = "{http://www.w3.org/2000/svg}"
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
every_format = pytest.mark.parametrize(
    "form", ["svg", pytest.param("dot", marks=needs_dot), "mermaid"]
)


class Drawn(NamedTuple):
    """What a reader sees. Nodes are their text and their fill."""

    nodes: list[tuple[str, str]]
    conditions: list[str]
    around: str

    @property
    def texts(self):
        return [words for words, _ in self.nodes]


def groups(root, *kinds):
    return [group for group in root.iter(f"{SVG}g") if group.get("class") in kinds]


def words_in(*elements):
    return " ".join(text.text.strip() for part in elements for text in part.iter(f"{SVG}text"))


def read(model, form, max_depth=None):
    source = public(model).export(form, max_depth)
    if form == "svg":
        root = ElementTree.fromstring(source.encode())
        nodes = groups(root, "dtree-node", "dtree-siblings")
        return Drawn(
            [(words_in(node), node[0].get("fill")) for node in nodes],
            [words_in(edge) for edge in groups(root, "dtree-edge")],
            words_in(*groups(root, "dtree-head", "dtree-notes")),
        )
    if form == "dot":
        run = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True)
        assert run.returncode == 0 and b"Error" not in run.stderr
        root = ElementTree.fromstring(run.stdout)
        return Drawn(
            [(plain(words_in(node)), node[1].get("fill")) for node in groups(root, "node")],
            [words_in(edge) for edge in groups(root, "edge")],
            words_in(*root[0].findall(f"{SVG}text")),
        )

    def labels(pattern):
        quoted = re.findall(rf'^ +{pattern}"([^"|`]*)"[])|](?: n\d+)?$', source, re.MULTILINE)
        bare = [re.sub("</?b>", "", label).replace("<br/>", " ") for label in quoted]
        assert not set("<>&") & set("".join(bare))
        return [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for label in bare]

    fills = re.findall(r"style n\d+ fill:(#\w+)", source)
    return Drawn(
        list(zip(map(plain, labels(r"n\d+[\[(]")), fills, strict=True)),
        labels(r"n\d+ -->\|"),
        " ".join(labels(r"(?:caption|subgraph legend|k\d+)\[")),
    )


def plain(words):
    """Without the separators, and the symbols that SVG draws as shapes."""
    return re.sub("[·●▲■◆▼★○△□◇▽☆♠♣♥♦◐◑◒◓] ", "", words)


@every_format
def test_the_textbooks_tennis_tree(form):
    drawn = read(dtcore.grow("tennis", algorithm="id3"), form)
    assert sorted(drawn.texts) == [
        "no 100.0% no 2 rows entropy 0 2 0 Leaf 3",
        "no 100.0% no 3 rows entropy 0 3 0 Leaf 4",
        "no 60.0% no 5 rows entropy 0.971 3 2 humidity",
        "yes 0.0% no 2 rows entropy 0 0 2 Leaf 5",
        "yes 0.0% no 3 rows entropy 0 0 3 Leaf 2",
        "yes 0.0% no 4 rows entropy 0 0 4 Leaf 1",
        "yes 35.7% no 14 rows entropy 0.940 5 9 outlook",
        "yes 40.0% no 5 rows entropy 0.971 2 3 windy",
    ]
    assert set(drawn.conditions) == {
        "overcast",
        "rainy",
        "sunny",
        "FALSE",
        "TRUE",
        "high",
        "normal",
    }
    assert plain(drawn.around).startswith("play from tennis ID3, entropy 5 leaves")
    assert "play no yes" in plain(drawn.around) and "Folded" not in drawn.around


@every_format
def test_gini_rows_and_counts_are_scikit_learns(form):
    iris = bundled("iris")
    peer = DecisionTreeClassifier(random_state=0).fit(iris.iloc[:, :4], iris.species)
    tree, expected = peer.tree_, []
    for rows, gini, shares in zip(
        tree.n_node_samples, tree.impurity, tree.value[:, 0], strict=True
    ):
        counts = (shares * rows).round().astype(int)
        expected.append((peer.classes_[counts.argmax()], rows, round(gini, 3), *counts))
    pattern = r"(\w+) \S+% (\d+) rows? gini (\S+) (\d+) (\d+) (\d+)"
    cards = (re.match(pattern, words).groups() for words in read(dtcore.grow("iris"), form).texts)
    assert sorted((name, *map(float, figures)) for name, *figures in cards) == sorted(expected)


@every_format
def test_means_and_variances_are_scikit_learns(form):
    line = bundled("line")
    tree = DecisionTreeRegressor(max_depth=3).fit(line[["x"]], line.y).tree_
    expected = sorted(zip(tree.value.ravel(), tree.n_node_samples, tree.impurity, strict=True))
    drawn = read(dtcore.grow("line", max_depth=3), form)
    pattern = r"mean (\S+) (\d+) rows variance (\S+)"
    cards = [re.match(pattern, words.replace(",", "")).groups() for words in drawn.texts]
    assert np.array(sorted(tuple(map(float, card)) for card in cards)) == pytest.approx(
        np.array(expected), abs=6e-4
    )


@every_format
def test_means_are_coloured_on_a_labelled_scale(form):
    frame = pd.DataFrame({"x": range(6), "y": [0.5, 0.5, 0.5, 0.5, 6.5, 6.5]})
    drawn = read(dtcore.grow(frame, task="regression"), form)
    assert "mean y 0.5 2.5 6.5" in drawn.around
    fills = {words.split()[1]: bytes.fromhex(fill[1:]) for words, fill in drawn.nodes}
    warmth = {mean: red - blue for mean, (red, _, blue) in fills.items()}
    assert warmth["0.5"] < -20 < warmth["2.5"] < 20 < warmth["6.5"]


@pytest.mark.parametrize("form", [pytest.param("dot", marks=needs_dot), "mermaid"])
def test_figures_and_colours_are_those_of_the_svg(form):
    model = dtcore.grow("credit", holdout=0.3)
    graph, svg = read(model, form, 3), read(model, "svg", 3)
    assert sorted(graph.nodes) == sorted(svg.nodes)
    assert sorted(graph.conditions) == sorted(svg.conditions)


def test_a_purer_node_is_darker():
    fills = dict(read(dtcore.grow("tennis", algorithm="id3"), "svg").nodes)
    blue = {words.split()[1]: int(fill[5:], 16) for words, fill in fills.items() if "yes" in words}
    assert blue["0.0%"] < blue["35.7%"] < blue["40.0%"]


@every_format
def test_leaves_keep_their_numbers_and_names_when_others_are_folded(form):
    name = '<b>"Tall" & [wide]</b> \\N'
    model = dtcore.grow("iris", max_depth=3, positive="virginica").relabel({1: name, 5: "Large"})
    whole = read(model, form).texts
    assert f"setosa 0.0% virginica 50 rows gini 0 50 0 0 Leaf 1: {name}" in whole
    assert "virginica 100.0% virginica 43 rows gini 0 0 0 43 Leaf 5: Large" in whole
    assert re.findall(r"Leaf (\d)", " ".join(read(model, form, 2).texts)) == ["1"]


@every_format
@pytest.mark.parametrize(
    ("deciding", "rule"),
    [({"cost": "bad=4"}, "Missing bad costs 4"), ({"cutoff": 0.2}, "bad from a rate of 20%")],
)
def test_colours_follow_the_decision_when_a_minority_is_predicted(form, deciding, rule):
    bad = [0, 3, 5, 9, 14]  # of 20 rows each; the decision turns at 4
    frame = pd.DataFrame(
        [(f"g{n}", "bad" if row < n else "good") for n in bad for row in range(20)], columns=[*"xy"]
    )
    drawn = read(dtcore.grow(frame, algorithm="id3").relabel(**deciding), form)
    assert rule in drawn.around and "predicts by" in drawn.around and "minority" in drawn.around
    fills = {" ".join(words.split()[:2]): bytes.fromhex(fill[1:]) for words, fill in drawn.nodes}
    leaves = ["good 0.0%", "good 15.0%", "bad 25.0%", "bad 45.0%", "bad 70.0%"]
    blueness = [fills[leaf][2] - fills[leaf][0] for leaf in leaves]
    assert blueness == sorted({*blueness}) and blueness[1] < 0 < blueness[2]


def test_text_is_legible_on_every_fill():
    def luminance(colour):  # WCAG 2
        levels = np.array([*bytes.fromhex(colour[1:])]) / 255
        linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    darkest = min(luminance(palette.fill(label, 1)) for label in range(len(CLASS_COLOURS)))
    assert darkest / max(map(luminance, [palette.INK, palette.QUIET, palette.WARNING])) >= 4.5


def test_classes_differ_in_shape():
    frame = pd.DataFrame({"x": range(44), "y": [f"k{n}" for n in range(44)]})
    root = ElementTree.fromstring(dtcore.grow(pd.concat([frame] * 2), max_depth=0).export("svg"))
    marks = groups(root, "dtree-head")[0].findall(f"{SVG}g")
    shapes = {tuple((p.get("d"), p.text, p.get("fill") == "#ffffff") for p in m) for m in marks}
    assert len(shapes) == 44


@every_format
def test_the_holdout_and_the_marks(form):
    frame = pd.DataFrame({"x": [0, 1] * 40, "y": [*"ab" * 30, *"bb" * 10]})
    frame["part"] = ["train"] * 60 + ["test"] * 20
    model = dtcore.grow(frame, target="y", holdout_where="part=test", max_depth=0)
    assert "✎" not in read(model, form).around
    ranking = operations.ranking_at(state(model), ())
    model = operations.split_node(
        state(model), (), trials.hand_made_split(ranking, 0, (0.25,)), ranking
    ).model
    drawn = read(model, form)
    assert sorted(drawn.texts) == [
        "a 0.0% b 30 rows gini 0 30 0 holdout 10 rows 100.0% ! Leaf 1",
        "a 50.0% b 60 rows gini 0.500 30 30 holdout 20 rows 100.0% x ✎",
        "b 100.0% b 30 rows gini 0 0 30 holdout 10 rows 100.0% Leaf 2",
    ]
    assert all(key in drawn.around for key in ("Holdout:", "! Training", "✎ The split"))


@every_format
def test_many_classes_are_all_counted_and_very_many_summed_up(form):
    def root_of(sizes):
        labels = np.repeat([f"k{n:03}" for n in range(len(sizes))], sizes)
        return read(
            dtcore.grow(pd.DataFrame({"x": np.arange(len(labels)) % 2, "y": labels})), form, 0
        )

    assert " ".join(map(str, range(1, 20))) in root_of(range(1, 20)).texts[0]
    drawn = root_of([2] * 994 + [10, 20, 30, 40, 50, 62])
    # 1,988 of 2,200 rows
    assert "k999 62 k998 50 k997 40 k996 30 k995 20 k994 10 994 more classes 90.4%" in re.sub(
        r"\b[A-Z] ", "", drawn.texts[0]
    )
    assert "k999 and 999 more" in drawn.around


def branches(count, name="c{}"):
    frame = pd.DataFrame({"c": [name.format(n) for n in range(count)] * 2, "y": [*"ab"] * count})
    return dtcore.grow(frame, algorithm="id3", features="c")


@every_format
def test_a_depth_is_exact(form):
    drawn = read(dtcore.grow("line"), form, 2)
    assert len(drawn.nodes) == 7 and len(drawn.conditions) == 6
    assert sum(map(int, re.findall(r"▸ (\d+) leaves", " ".join(drawn.texts)))) == 1000
    assert "Folded at depth 2: 7 of 1,999 nodes are drawn." in drawn.around


def test_the_limits_of_svg():
    assert len(read(branches(60), "svg").nodes) == 61
    assert len(read(branches(200), "svg").nodes) <= 31
    assert len(read(branches(1022), "svg", 1).nodes) == 1023
    assert "Folded to fit" in read(branches(1024), "svg", 1).around


@every_format
def test_a_deep_tree_is_folded_and_every_leaf_accounted_for(form):
    drawn = read(dtcore.grow(case("deep_chain")), form)
    folded = re.findall(r"▸ ([\d,]+) leaves", " ".join(drawn.texts))
    leaves = sum(" gini 0 " in words for words in drawn.texts)
    assert leaves + sum(int(count.replace(",", "")) for count in folded) == 1200
    assert f"Folded to fit: {len(drawn.nodes)} of 2,399 nodes are drawn." in drawn.around


@every_format
def test_a_wide_split_counts_its_hidden_branches(form):
    drawn = read(branches(5000), form)
    shown = len(drawn.nodes) - 2
    assert f"{5000 - shown:,} more branches" in drawn.texts
    assert f"{shown + 1} of 5,001 nodes" in drawn.around


@pytest.mark.parametrize(
    ("count", "name", "is_whole"),
    [(200, "c{}", True), (440, "c{}", False), (600, "c{}", False), (50, "{}" + "#" * 230, False)],
)
def test_mermaid_stays_within_its_limits(count, name, is_whole):
    source = branches(count, name).export("mermaid", 1)
    assert len(source) <= 50_000 and source.count("-->") + source.count("~~~") <= 500
    assert ("Folded" not in source) == is_whole


HOSTILE = {
    **{
        word: word
        for word in [
            *["it's", 'say "hi"', "a\\", "\\N \\G \\l", "<b>&amp;", "</svg>", "]]>", "]", "{0} %s"],
            *[
                "|`*_#",
                "%%{init}%%",
                "#35;",
                "a --> b",
                "1) a",
                "www.a.org",
                "direction LR",
                "决策",
            ],
        ]
    },
    '"""\nimport os': '"""\\nimport os',
    "a\0\x1b": "a\\x00\\x1b",
    "b\ufffe\uffff": "b\\ufffe\\uffff",
}


@every_format
def test_text_stays_text(form):
    column, target = '<a href="x">\\', "]]>&lt;\\G\uffff"
    frame = pd.DataFrame({column: [*HOSTILE] * 2, target: [*HOSTILE] * 2})
    drawn = read(dtcore.grow(frame, algorithm="id3"), form)
    assert set(drawn.conditions) == set(HOSTILE.values())
    assert {words.split(" 100.0%")[0] for words in drawn.texts} >= set(HOSTILE.values())
    assert any(words.endswith(column) for words in drawn.texts)
    assert all(word in drawn.around for word in ["]]>&lt;\\G\\uffff from", *HOSTILE.values()])


def test_mermaid_sees_no_statement_or_markdown_in_a_name():
    source = dtcore.grow(pd.DataFrame({"c": [*HOSTILE] * 2, "y": [*"ab"] * 20}), algorithm="id3")
    assert not re.search(r'%%|direction LR|www\.|"1\) ', source.export("mermaid"))


@every_format
def test_a_lone_surrogate_is_spelled_out(form):
    frame = pd.DataFrame([[0, "a"], [1, "b"]], columns=pd.Index(["x\ud800", "y"], dtype=object))
    assert any("x\\ud800" in words for words in read(dtcore.grow(frame), form).texts)


@every_format
@pytest.mark.parametrize("letters", ["W", "e\u0301" + "\u0301" * 500], ids=["long", "combining"])
def test_enormous_names_are_cut_off(form, letters):
    name = (letters * 20_000)[:20_000]
    frame = pd.DataFrame({name: [f"a{name}", f"b{name}"] * 2, f"y{name}": [f"a{name}", "b"] * 2})
    drawn = read(dtcore.grow(frame), form)
    assert [condition[0] + condition[-1] for condition in sorted(drawn.conditions)] == ["a…", "b…"]


@every_format
def test_conditions_are_wrapped_and_thresholds_whole(form):
    towns = [f"town {n:02}" for n in range(40)]
    frame = pd.DataFrame({"town": towns * 2, "y": [*"ab"] * 40})
    assert ", ".join(towns[::2]) in read(dtcore.grow(frame), form).conditions
    low = -1.2345678901234567e-100
    frame = pd.DataFrame({"x": [low, np.nextafter(low, 0)], "y": [*"ab"]})
    assert f"≤ {low!r}" in read(dtcore.grow(frame), form).conditions


def test_svg_stands_alone_and_needs_no_program(monkeypatch):
    monkeypatch.setenv("PATH", "")
    root = ElementTree.fromstring(dtcore.grow("sine", max_depth=2).export("svg"))
    assert root[0].tag == f"{SVG}title" and root[0].text == "y from sine"
    tags = {element.tag.removeprefix(SVG) for element in root.iter()}
    assert tags == {"svg", "title", "desc", "g", "rect", "path", "text"}
    assert not {name for element in root.iter() for name in element.attrib} & {
        "id",
        "style",
        "href",
    }
    assert bounds(root.find(f"{SVG}rect")) == tuple(map(float, root.get("viewBox").split()))


@pytest.mark.parametrize(
    ("words", "ems"),
    [("WM%@", 3.80), ("illicit", 2.33), ("0.473", 2.86), ("决策树", 3), ("ЖЩ", 2.17)],
)
def test_widths_are_safe(words, ems):
    """The larger of the widths in DejaVu Sans and Liberation Sans, or Noto Sans CJK."""
    assert ems * 10 <= Font(10).width(words) <= ems * 12


def bounds(rect):
    x, y, width, height = (float(rect.get(name)) for name in ("x", "y", "width", "height"))
    return x, y, x + width, y + height


def text_bounds(text):
    font = Font(int(text.get("font-size")), is_bold=text.get("font-weight") == "bold")
    width, y = font.width(text.text), float(text.get("y"))
    x = float(text.get("x")) - width * {None: 0, "middle": 0.5, "end": 1}[text.get("text-anchor")]
    return x, y - 0.8 * font.size, x + width, y + 0.2 * font.size


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def inside(a, b):
    return b[0] <= a[0] + 0.01 and b[1] <= a[1] and a[2] <= b[2] + 0.01 and a[3] <= b[3]


def placed(box, group):
    x, y, *zoom = map(float, re.findall(r"[\d.]+", group.get("transform")))
    return tuple(np.array(box) * (zoom or [1]) + [x, y, x, y])


def points_along(edge):
    """Of its curve, and of the straight parts before and after it."""
    x, top, floor, *controls, bottom = map(float, re.findall(r"[\d.]+", edge[0].get("d")))
    a, b, c, d = np.reshape([x, floor, *controls], (4, 2))
    t = np.linspace(0.01, 0.99, 40)[:, None]
    curve = (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d
    return np.vstack([a + t * [0, top - floor], curve, d + t * [0, bottom - d[1]]])


@pytest.mark.parametrize("seed", range(12))
def test_nothing_collides_or_leaves_the_picture(seed):
    random = np.random.default_rng(seed)
    frame = random_table(seed, [0, 2, 3, 12][seed % 4], gaps=0.1, rows=400 if seed > 8 else 60)

    def name(start):
        return str(start) + "".join(random.choice([*"iW 树,m"], random.integers(60))) + "."

    for column in ["d", "e", "y"] if seed % 4 else ["d", "e"]:
        frame[column] = frame[column].map(
            {old: name(old) for old in frame[column].dropna().unique()}
        )
    algorithm = "c45" if seed % 3 == 1 and seed % 4 else "cart"
    model = dtcore.grow(
        frame.rename(columns=name), algorithm=algorithm, holdout=seed % 2 * 0.3 or None
    )
    model = model.relabel({leaf: name(leaf) for leaf in range(1, model.leaves, 2)})
    root = ElementTree.fromstring(model.export("svg"))
    head, tree, notes = root.findall(f"{SVG}g")

    boxes = {
        group: bounds(rect) for group in tree if (rect := group.find(f"{SVG}rect")) is not None
    }
    for group, box in boxes.items():
        texts = [text_bounds(text) for text in group.findall(f"{SVG}text")]
        assert all(inside(text, box) for text in texts)
        assert not any(overlap(*pair) for pair in combinations(texts, 2))
    everything = [placed(box, tree) for box in boxes.values()]
    for block in (head, notes):
        everything += [placed(text_bounds(text), block) for text in block.findall(f"{SVG}text")]
    view = tuple(map(float, root.get("viewBox").split()))
    assert all(inside(box, view) for box in everything)
    assert not any(overlap(*pair) for pair in combinations(everything, 2))
    for edge in groups(tree, "dtree-edge"):
        others = np.array([box for group, box in boxes.items() if group is not edge])
        points = points_along(edge)[:, None]
        assert not ((others[:, :2] < points) & (points < others[:, 2:])).all(axis=-1).any()


@every_format
def test_a_picture_of_prices_states_its_filter_and_tells_high_means_apart(form):
    prices = [100_000, 120_000] * 20 + [400_000, 420_000, 800_000, 820_000, 5]
    frame = pd.DataFrame({"x": [1] * 40 + [2, 2, 3, 3, 9], "y": prices})
    drawn = read(dtcore.grow(frame, target="y", task="regression", where="x < 9"), form)
    assert "only rows with x < 9" in drawn.around and "810,000" in drawn.around
    assert f"std dev {np.std(prices[:-1]):,.0f}" in drawn.texts[0]
    fills = [fill for words, fill in drawn.nodes if "Leaf" in words and "std dev 10,000" in words]
    assert len(set(fills)) == 3


@pytest.mark.parametrize("form", ["svg", "mermaid", "diagram"])
def test_a_picture_says_where_a_category_goes_that_is_on_no_edge(form):
    rows = [(0, "a", "p")] * 5 + [(0, "b", "q")] * 3 + [(1, kind, "r") for kind in "abc" * 4]
    frame = pd.DataFrame(rows, columns=["x", "kind", "y"])
    model, note = dtcore.grow(frame, target="y"), "does: to the branch with the most rows."
    assert note in (model.export(form) if form == "diagram" else read(model, form).around)
    assert list(model.predict(pd.DataFrame({"x": [0], "kind": ["c"]}))) == ["p"]
    assert "A category" not in model.export(form, 1)
    assert "A category" not in dtcore.grow(frame.assign(y=frame.kind), target="y").export(form)
