"""The layout, and the tree drawn in text."""

import random
import re

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from sklearn.tree import DecisionTreeClassifier
from support import bundled, case, random_table, state

import dtcore
from dtcore.analysis import dataset_score
from dtcore.explain import edge_test, fitted_condition, node_name
from dtcore.export import (
    Cards,
    DiagramFitter,
    Drawing,
    Room,
    line_width,
    plain_bar,
    stacked_bar,
)
from dtcore.export.cell_faces import CardSize
from dtcore.fit import edit
from dtcore.session import ranking_at, trials
from dtcore.tree import Field, Split

OPTIONS = [
    {},
    {"algorithm": "id3"},
    {"algorithm": "c45", "prune": "none"},
    {"holdout": 0.3},
    {"missing": "fill"},
]


def grown(seed):
    classes = (2, 3, 0, 9)[seed % 4]
    frame = random_table(seed, classes, 0.1 * (seed % 3), rows=30 + 17 * seed)
    return dtcore.grow(frame, target="y", **OPTIONS[seed % len(OPTIONS)])


def words_of(line):
    return "".join(piece.text for piece in line)


def check_tidy(layout, faces, cursor):
    for spot in layout.spots:
        centres = [child.centre for child in spot.children]
        assert centres == sorted(centres) and len({child.y for child in spot.children}) < 2
        assert not centres or centres[0] <= spot.centre <= centres[-1]
    for runs in Drawing(layout, faces, cursor).lines():
        x = 0
        for run in runs:
            assert run.x >= x, "two runs overlap"
            x = run.x + line_width(run.pieces)
            assert run.card is None or line_width(run.pieces) == run.card.box.width
        assert x <= layout.width or layout.top.depth


def check_conditions(layout, faces):
    """Each card starts with its whole condition, wherever its lines are broken."""
    cards = faces.cards
    for spot in layout.spots[1:]:
        face = faces.of(spot.item)
        if spot.item.hidden_siblings or face.cuts_condition:
            continue
        words = "".join(words_of(row.left) for row in face.rows)
        condition = node_name(cards.schema, cards.root, spot.item.path, None)
        assert words.replace(" ", "").startswith(condition.replace(" ", ""))


@pytest.mark.parametrize("seed", range(12))
def test_cards_never_overlap_and_every_node_can_be_drawn(seed):
    model = grown(seed)
    chance = random.Random(seed)
    names = {leaf: "a 树 name"[: leaf % 9] * (leaf % 5) for leaf in range(1, model.leaves)}
    fitter = DiagramFitter(Cards(state(model.relabel(names)).schema, state(model).root))
    for size in CardSize:
        wide = fitter.fit(Room(10_000), sizes=[size])
        narrow = fitter.fit(Room(10_000, wide.layout.width * 2 // 3), sizes=[size])
        for fit in (wide, narrow):
            check_tidy(*fit, ())
            check_conditions(*fit)
    for path, _, _ in state(model).root.walk():
        room = Room(60, chance.randint(70, 200), chance.randint(13, 45))
        layout, faces = fitter.fit(room, focus=path)
        assert layout.spot(path) and layout.width <= room.width and layout.height <= room.height
        check_tidy(layout, faces, path)
        check_conditions(layout, faces)


@pytest.mark.parametrize("seed", range(8))
def test_a_tree_is_folded_only_where_no_more_of_it_fits(seed):
    model = state(grown(seed + 4))
    fitter = DiagramFitter(Cards(model.schema, model.root))
    for width, height in ((78, 17), (118, 23), (198, 43)):
        layout = fitter.fit(Room(1000, width, height)).layout
        # To open a node takes at most two more cards' width, or one more level's height.
        assert layout.is_whole or layout.width > width - 45 or layout.height > height - 8


@pytest.mark.parametrize("seed", range(20))
def test_a_preview_has_the_figures_and_the_score_of_the_split_itself(seed):
    frame = random_table(seed, (2, 3, 0)[seed % 3], 0.15 * (seed % 2), rows=80)
    options = dict(OPTIONS[seed % len(OPTIONS)])
    if seed % 4 == 1:
        frame, options["weight"] = frame.assign(w=np.arange(80) % 3 + 1), "w"
    if seed % 6 == 0:
        options["class_weight"] = "balanced"
    model = dtcore.grow(frame, target="y", max_depth=1, **options)
    now, checked = dataset_score(state(model).data, state(model).root, "training"), 0
    for path, node, _ in state(model).root.walk():
        for ranked in [] if node.children else ranking_at(state(model), path).ranked:
            candidate, checked = ranked.candidate, checked + 1
            made = edit.with_split(
                state(model).data, state(model).root, path, candidate.split, False
            )
            tried = trials.trial_tree(state(model), path, candidate)
            for previewed, real in zip(
                tried.at(path).children, made.at(path).children, strict=True
            ):
                assert previewed.basis == pytest.approx(real.basis)
            given = (
                trials.trial_score_from_rows(state(model), path, candidate)
                if trials.trial_needs_rows(state(model))
                else trials.trial_score_from_stats(state(model), path, candidate, now)
            )
            real = dataset_score(state(model).data, made, "training").figures
            assert given.figures == pytest.approx({key: real[key] for key in given.figures})
            fitter = DiagramFitter(Cards(state(model).schema, state(model).root))
            fit = fitter.fit(Room(60, 78, 12), focus=path, with_preview=tried)
            check_tidy(*fit, path)
    assert checked


def test_the_diagram_has_scikit_learns_figures():
    frame = bundled("titanic")[["Pclass", "Fare", "SibSp", "Survived"]]
    peer = DecisionTreeClassifier(max_depth=2).fit(frame.iloc[:, :3], frame.Survived).tree_
    by_level = [0, 1, 4, 2, 3, 5, 6]
    drawn = dtcore.grow(frame, target="Survived", max_depth=2).export("diagram")
    assert re.findall(r"(\d+) rows", drawn) == [str(peer.n_node_samples[n]) for n in by_level]
    assert re.findall(r"gini ([\d.]+)", drawn) == [f"{peer.impurity[n]:.3f}" for n in by_level]
    counts = (peer.value[:, 0] * peer.n_node_samples[:, None]).round().astype(int).astype(str)
    assert re.findall(r"●(\d+) \S+ \S* ?▲(\d+)", drawn) == [tuple(counts[n]) for n in by_level]


@pytest.mark.parametrize("seed", range(4))
def test_a_leafs_card_has_its_place_in_reading_order(seed):
    model = grown(seed)
    cards = Cards(state(model).schema, state(model).root)
    numbers = [leaf.number for path, _, _ in state(model).root.walk() if (leaf := cards.leaf(path))]
    assert numbers == [*range(1, model.leaves + 1)]


def test_the_diagram_has_whole_names_and_says_how_it_decides():
    long = "Those who are so far to the right that the card is too narrow"
    model = dtcore.grow("twelve-points", max_depth=1).relabel({1: "Left", 2: long}, cutoff=0.1)
    drawn = model.export("diagram")
    assert "#1 Left → class 1" in drawn and all(word in drawn for word in long.split())
    assert "A leaf predicts 1 from a rate of 10%." in drawn and drawn.count("→ class 1") == 2


def test_the_command_prints_it(dtree):
    dtree("grow", "twelve-points", "--max-depth", 1, "-o", "tree.json")
    assert dtree("export", "tree.json", "--format", "diagram").out.splitlines() == [
        "y from twelve-points · CART, gini · 2 leaves",
        "● class 0   ▲ class 1",
        "Each node gives the rate of class 1, and its lift.",
        "",
        "              ╭──────── all rows ────────╮",
        "              │ ●6 █████████░░░░░░░░░ ▲6 │",
        "              │ gini 0.500  ▲ 50.0% ×1.0 │",
        "              ╰──────── 12 rows ─────────╯",
        "              ╭─────────────┴──────────────╮",
        "╭──────── x_0 ≤ 5 ─────────╮ ╭──────── x_0 > 5 ─────────╮",
        "│ ●5 ███████████████░░░ ▲1 │ │ ●1 ███░░░░░░░░░░░░░░░ ▲5 │",
        "│ gini 0.278  ▲ 16.7% ×0.3 │ │ gini 0.278  ▲ 83.3% ×1.7 │",
        "│       #1 → class 0       │ │       #2 → class 1       │",
        "╰───────── 6 rows ─────────╯ ╰───────── 6 rows ─────────╯",
    ]
    plain = dtree("export", "tree.json", "--format", "diagram", "--ascii").out
    assert plain.isascii() and "<=5" in plain and "| gini 0.278  ^ 16.7% x0.3 |" in plain
    assert (
        "at least 40" in dtree("export", "tree.json", "--format", "diagram", "--width", 9).refusal
    )
    assert "no use" in dtree("export", "tree.json", "--format", "sql", "--width", 80).refusal


@pytest.mark.parametrize("width", [60, 80, 200])
@pytest.mark.parametrize("table", ["titanic", "line", "deep_chain"])
def test_a_large_tree_is_folded_to_the_width_with_a_note(table, width):
    model = dtcore.grow(case(table), target="y") if "_" in table else dtcore.grow(table)
    drawn = model.export("diagram", width=width)
    assert max(map(cell_len, drawn.splitlines())) <= width
    assert re.search(rf"Folded to fit: \d+ of {model.nodes:,} nodes", drawn)
    folded = sum(int(n.replace(",", "")) for n in re.findall(r"▸ ([\d,]+) leaves", drawn))
    assert folded + len(re.findall("→ ", drawn)) == model.leaves


def test_a_depth_and_a_split_of_very_many_branches():
    assert "Folded at depth 1: 3 of 17 nodes" in dtcore.grow("iris").export("diagram", 1)
    frame = pd.DataFrame({"kind": [f"k{n:03}" for n in range(300)] * 4, "y": [*"ab" * 600]})
    drawn = dtcore.grow(frame, target="y", algorithm="id3", features="kind").export("diagram")
    assert len(re.findall(r"k\d{3}", drawn)) + int(re.search(r"(\d+) more", drawn)[1]) == 300


def test_shortened_conditions_are_spelled_out_and_wide_characters_line_up():
    drawn = dtcore.grow("credit", max_depth=2).export("diagram", width=80)
    assert "checking_status" in drawn and "0<=X<200," in drawn
    long = [f"number {number} of the rather long names" for number in range(3)]
    frame = pd.DataFrame({"a\x1b[0m": [*long, *"短小少"] * 2, "y": [*"是是是否否否"] * 2})
    drawn = dtcore.grow(frame, target="y").export("diagram", width=60)
    assert f"In full: a\\x1b[0m in {{{', '.join(long)}}}" in drawn and "\x1b" not in drawn
    leaves = [line for line in drawn.splitlines() if line.count("│") == 4]
    assert len(leaves) >= 3 and len({*map(cell_len, leaves)}) == 1


def test_class_bars_are_in_proportion():
    def eighths(share):
        return sum(cell.eighths for cell in stacked_bar([share, 1 - share], 8) if cell.left == 0)

    assert [eighths(share) for share in (0, 0.0001, 0.03, 0.07, 0.2, 0.9999, 1)] == [
        *(0, 1, 2, 4, 13, 63, 64)
    ]
    assert [plain_bar(level, 2) for level in (0, 1e-9, 0.75, 7)] == ["  ", "▏ ", "█▌", "██"]


@pytest.mark.parametrize("width", range(4, 40))
def test_no_threshold_is_cut_so_as_to_read_as_another(width):
    field = Field("TotalCharges", "number")
    for threshold in ("96.625", "16.795001029968258"):
        split = Split(0, (float(threshold),), missing=(1.0, 0.0))
        words, is_whole = fitted_condition(split, field, 0, width)
        assert words.partition("≤")[2].strip() in ("", "…", threshold, "16.7950…")
        assert cell_len(words) <= width and is_whole == (words == f"TotalCharges ≤ {threshold}")
        assert edge_test(split, field, 0, width) in (f"≤ {threshold}", "≤ 16.7950…")


def test_categories_give_way_by_whole_names_before_the_column_does():
    field = Field("property_magnitude", "category", ("car", "life insurance", "none", "land"))
    split = Split(0, groups=((0, 1, 2), (3,)), missing=(1.0, 0.0))
    assert [fitted_condition(split, field, 0, width).words for width in (60, 47, 34, 28)] == [
        "property_magnitude in {car, life insurance, none}",
        "property_magnitude in {car, life insurance +1}",
        "property_magnitude in {car +2}",
        "property_magnitude (3 of 4)",
    ]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "means", [[-1.7e308, -1e308, 1e308, 1.7e308], [-1e200, 1e200, 1e-200, 1e199]]
)
def test_huge_targets_do_not_overflow(means):
    frame = pd.DataFrame({"x": np.arange(40) + 0.5, "y": np.repeat(means, 10)})
    model = dtcore.grow(frame, task="regression", holdout_where="x > 30")
    # The ten held-out rows all end in the third leaf, whose mean is far from theirs.
    assert model.export("diagram").count("!") == 1
    assert model.segments().set_index("leaf").holdout_differs.to_dict() == {1: 0, 2: 0, 3: 1}
