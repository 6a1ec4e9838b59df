"""Each of J48's rules, on a table whose tree depends on that rule.

Every expected tree is what Weka 3.6.14 prints for the file that `grow` writes:

    java -cp weka.jar weka.classifiers.trees.J48 -no-cv -t table.arff
"""

import re
from pathlib import Path
from textwrap import dedent

from pytest import approx

import dtcore

OUR_LINE = re.compile(r"([│├└─ ]*)(.+): ([\d.,]+) rows?(?: → (\w+)(?: \(([\d.]+)%\))?)?")
WEKA_LINE = re.compile(r"([| ]*)([^:]*)(?:: (\w+) \(([\d.]+)(?:/([\d.]+))?\))?")


def grow(unused=None, **columns):
    """The lines of our tree for `y`. In a string, each character is a cell and ? is missing.

    `unused` gives a column's categories that are declared and that no row has.
    """
    lines = ["@relation table"]
    for name, cells in columns.items():
        values = {*map(str, cells), *(unused or {}).get(name, "")} - {"?"}
        is_number = all(value[0].isdigit() for value in values)
        kind = "numeric" if is_number else "{" + ",".join(sorted(values)) + "}"
        lines.append(f"@attribute {name} {kind}")
    rows = [",".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    Path("table.arff").write_text("\n".join([*lines, "@data", *rows, ""]))
    features = [name for name in columns if name != "y"]
    model = dtcore.grow("table.arff", "y", algorithm="j48", features=features)

    tree = []
    for line in str(model).splitlines():
        guides, condition, weight, label, percent = OUR_LINE.match(line).groups()
        branch = (len(guides) // 3, condition.replace("≤", "<=")) if guides else (0, "")
        if label:
            weight = float(weight.replace(",", ""))
            tree.append((*branch, label, weight, weight * (1 - float(percent or 100) / 100)))
        elif guides:
            tree.append(branch)
    return tree


def weka(printed):
    """The lines of Weka's tree: depth and condition, then a leaf's class, weight and errors."""
    tree = []
    for line in dedent(printed).strip().splitlines():
        guides, condition, label, weight, errors = WEKA_LINE.fullmatch(line).groups()
        branch = (guides.count("|") + 1, condition) if condition else (0, "")
        if label:
            # Weka rounds weights to two decimals, and our errors come from a rounded percentage.
            weight, errors = float(weight), float(errors or 0)
            rounding = 0.01 + weight * 0.0005
            tree.append((*branch, label, approx(weight, abs=0.01), approx(errors, abs=rounding)))
        else:
            tree.append(branch)
    return tree


def test_one_branch_with_a_weight_of_2_is_not_enough():
    assert grow(a="p" * 12 + "qrs", y="n" * 12 + "yyy") == weka(": n (15.0/3.0)")


def test_a_third_branch_may_be_lighter():
    assert grow(a="p" * 12 + "qqr", y="n" * 12 + "yyy") == weka("""
        a = p: n (12.0)
        a = q: y (2.0)
        a = r: y (1.0)
    """)


def test_branches_are_measured_by_weight_and_not_by_rows():
    """Under a = q, b = p would hold two rows, but one of them is only partly there."""
    assert grow(a="?ppqqqqr", b="ppqpqqqq", y="ynnynnny") == weka(": n (8.0/3.0)")


def test_a_node_needs_a_weight_of_4():
    assert grow(x="112", y="nny") == weka(": n (3.0/1.0)")
    assert grow(x="1122", y="nnyy") == weka("""
        x <= 1: n (2.0)
        x > 1: y (2.0)
    """)


def test_each_side_of_a_cut_needs_a_weight_of_2():
    assert grow(x="12222222", y="ynnnnnnn") == weka(": n (8.0/1.0)")


def test_each_side_of_a_cut_needs_a_tenth_of_the_weight_per_class():
    """That is 5 of 100 rows in two classes, and 4 of 120 in three."""
    assert grow(x=range(100), y="y" * 4 + "n" * 96) == weka("""
        x <= 4: y (5.0/1.0)
        x > 4: n (95.0)
    """)
    assert grow(x=range(120), y="aab" + "c" * 117) == weka("""
        x <= 3
        |   x <= 1: a (2.0)
        |   x > 1: b (2.0/1.0)
        x > 3: c (116.0)
    """)


def test_the_tenth_is_of_the_known_weight():
    """The cut needs 3 of the 60 known rows, and not 5 of all 100."""
    assert grow(x=[1] * 3 + [2] * 57 + ["?"] * 40, y="y" * 3 + "n" * 97) == weka("""
        x <= 1: y (5.0/2.0)
        x > 1: n (95.0)
    """)


def test_the_tenth_counts_a_class_that_is_only_declared():
    """A third class lowers the minimum from 6 rows to 4."""
    assert grow(x=range(120), y="y" * 4 + "n" * 116, unused={"y": "z"}) == weka("""
        x <= 3: y (4.0)
        x > 3: n (116.0)
    """)


def test_no_side_of_a_cut_needs_more_than_25():
    """A tenth per class would be 30."""
    assert grow(x=range(600), y="y" * 24 + "n" * 576) == weka("""
        x <= 24: y (25.0/1.0)
        x > 24: n (575.0)
    """)


def test_neighbours_must_differ_by_more_than_a_hundred_thousandth():
    assert grow(x=[1] * 4 + [1.000009] * 4, y="nnnnyyyy") == weka(": n (8.0/4.0)")
    assert grow(x=[1] * 4 + [1.000011] * 4, y="nnnnyyyy") == weka("""
        x <= 1: n (4.0)
        x > 1: y (4.0)
    """)


def test_a_columns_cut_is_chosen_by_gain():
    """The cut at 3 has the higher gain ratio."""
    assert grow(x="11111111233444", y="nnnnnnnyyyynnn") == weka("""
        x <= 1: n (8.0/1.0)
        x > 1
        |   x <= 3: y (3.0)
        |   x > 3: n (3.0)
    """)


def test_a_gain_is_charged_for_the_number_of_cuts():
    """Both tables have a cut that gains 0.252. Three cuts cost log2(3)/6 = 0.264, and two 0.167."""
    assert grow(x="123456", y="yynnyy") == weka(": y (6.0/2.0)")
    assert grow(x="112233", y="yynnyy") == weka("""
        x <= 1: y (2.0)
        x > 1
        |   x <= 2: n (2.0)
        |   x > 2: y (2.0)
    """)


def test_only_admissible_cuts_are_charged_for():
    """The cut at 3 would leave one row on its right."""
    assert grow(x="111122223334", y="nyyynnnnyyyn") == weka("""
        x <= 1: y (4.0/1.0)
        x > 1
        |   x <= 2: n (4.0)
        |   x > 2: y (4.0/1.0)
    """)


def test_the_charge_is_spread_over_the_nodes_weight_with_its_missing_rows():
    assert grow(x="444566677888889???", y="nnnnnnyyynnyyyynny") == weka("""
        x <= 6: n (8.4/1.47)
        x > 6: y (9.6/3.07)
    """)


def test_a_threshold_moves_down_to_a_value_of_the_whole_training_set():
    """Under a = p the cut lies between 1 and 9. Only rows with a = q have the 4."""
    assert grow(a="pppppp" + "q" * 8, x="111999" + "11114699", y="nnnyyy" + "z" * 8) == weka("""
        a = p
        |   x <= 4: n (3.0)
        |   x > 4: y (3.0)
        a = q: z (8.0)
    """)


# On this target, FINE has the higher gain (0.639 to 0.531) and COARSE the higher gain ratio.
HALVES = "nnnnnnnnnnyyyyyyyyyy"
FINE = "pppppqqqqrqrrrrsssss"
COARSE = "pppppppppqpqqqqqqqqq"


def test_a_column_needs_the_average_gain():
    assert grow(a=FINE, b=COARSE, y=HALVES) == weka("""
        a = p: n (5.0)
        a = q: n (5.0/1.0)
        a = r: y (5.0/1.0)
        a = s: y (5.0)
    """)


def test_a_category_column_with_no_gain_lowers_the_average():
    assert grow(a=FINE, b=COARSE, c="pq" * 10, y=HALVES) == weka("""
        b = p: n (10.0/1.0)
        b = q: y (10.0/1.0)
    """)


def test_a_number_column_with_nothing_left_after_the_charge_is_dropped():
    """It does not lower the average."""
    assert grow(a=FINE, b=COARSE, x="1234567890" * 2, y=HALVES) == weka("""
        a = p: n (5.0)
        a = q: n (5.0/1.0)
        a = r: y (5.0/1.0)
        a = s: y (5.0)
    """)


def test_a_gain_may_be_a_thousandth_below_the_average():
    """b has the higher gain ratio, and is 0.0008 below."""
    assert grow(a="ppppqqqqqrrrrr", b="ppppppppqpqqqq", y="nnnynnnnyynyyy") == weka("""
        b = p: n (9.0/2.0)
        b = q: y (5.0/1.0)
    """)


def test_a_gain_may_be_no_further_below_the_average():
    """b has the higher gain ratio, and is 0.0011 below."""
    assert grow(a="ppppppqqqqrrrrrrr", b="pppqqqppqqpqqqqqq", y="nnnnnnnnyynnnyyyy") == weka("""
        a = p: n (6.0)
        a = q
        |   b = p: n (2.0)
        |   b = q: y (2.0)
        a = r: y (7.0/3.0)
    """)


def test_a_column_of_many_categories_stays_out_of_the_average():
    """On 20 rows, five categories are few and six are many."""
    assert grow(a="ppoooqqqqrqrrrrsssss", b=COARSE, y=HALVES) == weka("""
        a = o: n (3.0)
        a = p: n (2.0)
        a = q: n (5.0/1.0)
        a = r: y (5.0/1.0)
        a = s: y (5.0)
    """)
    assert grow(a="ppoooqqqqrqrrrrssttt", b=COARSE, y=HALVES) == weka("""
        b = p: n (10.0/1.0)
        b = q: y (10.0/1.0)
    """)


def test_categories_that_are_only_declared_count_towards_many():
    assert grow(a=FINE, b=COARSE, y=HALVES, unused={"a": "tu"}) == weka("""
        b = p: n (10.0/1.0)
        b = q: y (10.0/1.0)
    """)


def test_a_column_of_many_categories_can_still_win():
    assert grow(a="pppqqqrrrsss", b="pq" * 6, y="nnnnnnyyyyyy") == weka("""
        a = p: n (3.0)
        a = q: n (3.0)
        a = r: y (3.0)
        a = s: y (3.0)
    """)


def test_columns_of_many_categories_make_the_average_if_all_are_such():
    assert grow(a="pppqqqrrrsss", y="nnnnnnyyyyyy") == weka("""
        a = p: n (3.0)
        a = q: n (3.0)
        a = r: y (3.0)
        a = s: y (3.0)
    """)


def test_there_is_no_split_if_no_column_is_left_to_make_the_average():
    assert grow(a="pppqqqrrrsss", x="123456" * 2, y="nnnnnnyyyyyy") == weka(": n (12.0/6.0)")


def test_a_subtree_with_no_fewer_errors_than_a_leaf_collapses():
    """Pruning alone would keep the split, which sets 1,000 pure rows apart."""
    assert grow(a="p" * 1000 + "q" * 201, y="n" * 1101 + "y" * 100) == weka(": n (1201.0/100.0)")


def test_a_subtree_must_save_a_thousandth_of_an_error():
    """The split saves 3 · 2001/5998 − 1 = 0.0008 errors, and then 3 · 2001/5996 − 1 = 0.0012."""
    a, y = "p" * 3997 + "q" * 2001 + "???", "n" * 4998 + "y" * 1003
    assert grow(a=a, y=y) == weka(": n (6001.0/1003.0)")
    assert grow(a=a[2:], y=y[2:]) == weka("""
        a = p: n (3997.0/2.0)
        a = q: y (2002.0/1001.0)
    """)


def test_errors_are_estimated_by_an_upper_bound():
    """The split would bring the training errors from 5 down to 3."""
    assert grow(a="ppprrsssst", y="nyynynnnyy") == weka(": n (10.0/5.0)")


def test_the_bound_has_a_continuity_correction():
    assert grow(a="pppqqrrr", y="nnynynyy") == weka(": n (8.0/4.0)")


def test_a_leaf_with_no_errors_is_expected_to_make_some():
    assert grow(a="ppqqr", y="yyyyn") == weka(": y (5.0/1.0)")


def test_the_estimate_is_interpolated_below_one_error():
    assert grow(a="?ppppqrssssss", y="ynnnynnnnyyyy") == weka("""
        a = p: n (4.33/1.33)
        a = q: n (1.08/0.08)
        a = r: n (1.08/0.08)
        a = s: y (6.5/2.0)
    """)


def test_a_leaf_within_a_tenth_of_the_subtree_replaces_it():
    """Its estimate is 0.093 higher."""
    assert grow(a="ppppqqqqq", y="nnnynnyyy") == weka(": n (9.0/4.0)")


def test_a_leaf_further_above_the_subtree_does_not():
    """Its estimate is 0.104 higher."""
    assert grow(a="pppqqqqqqqq", y="nnynnnyyyyy") == weka("""
        a = p: n (3.0/1.0)
        a = q: y (8.0/3.0)
    """)


def test_a_leaf_must_be_within_a_tenth_of_the_largest_branch_too():
    """The root splits on b. A leaf would do as well as that, but not as well as the split on a."""
    assert grow(a="pppppqqqqqqqqqq", b="prsstpppprsssuu", y="ynyyynnnynnnyyy") == weka("""
        a = p: y (5.0/1.0)
        a = q: n (10.0/4.0)
    """)


def test_the_largest_branch_is_raised_and_given_all_the_rows():
    """The root splits on b, and the split on a grows under b = q."""
    assert grow(a="pppqqqqqqqqqqq", b="qqqppqqqqqqrss", y="nnnnnnnyyyyyyy") == weka("""
        a = p: n (3.0)
        a = q: y (11.0/4.0)
    """)


def test_a_branch_within_a_tenth_of_the_subtree_is_raised():
    """The root splits on a. The split on b below it is estimated at 0.066 more errors."""
    assert grow(a="pppqqqqqq", b="ppqppppqq", y="yyynyyynn") == weka("""
        b = p: y (6.0/1.0)
        b = q: n (3.0/1.0)
    """)


def test_a_branch_further_above_the_subtree_is_not():
    """The largest branch, b = q, is a leaf. It is estimated at 0.167 more errors."""
    a, b = "ppppppppqqqqqqqqqqqqqqqrrr", "ppppqqqqppppppppqqqqqqqpqq"
    assert grow(a=a, b=b, y="nnnnnnyynnnyyyyynnnnnnyynn") == weka("""
        b = p
        |   a = p: n (4.0)
        |   a = q: y (8.0/3.0)
        |   a = r: y (1.0)
        b = q: n (13.0/3.0)
    """)


def test_a_raised_branch_is_pruned_again():
    """The split on x takes the place of the root's split on a, and is then cut."""
    assert grow(x="1236667778899", a="qpqpqqpqqpqqq", y="ynyynynnnnyny") == weka(": n (13.0/6.0)")


def test_a_category_that_is_only_declared_gets_a_branch():
    assert grow(a="ppppqqqqqq", y="nnnnyyyyyy", unused={"a": "r"}) == weka("""
        a = p: n (4.0)
        a = q: y (6.0)
        a = r: y (0.0)
    """)


def test_among_more_than_50_categories_only_wekas_empty_branch_is_left_out():
    used = [f"c{number:02}" for number in range(50)]
    branches = [f"a = {name}: {label} (2.0)" for name, label in zip(used, "ny" * 25, strict=True)]
    printed = "\n".join([*branches, "a = d: n (0.0)"])
    assert grow(a=used * 2, y="ny" * 50, unused={"a": ["d"]}) == weka(printed)[:-1]
