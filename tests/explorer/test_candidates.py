"""Splits: the table of candidates."""

import pandas as pd
import pytest
from driver import SMALL, explore
from showing import drawn, session_of, under_cursor
from support import random_table

import dtcore
from tui.state.session import Analysis, Cursor
from tui.views.candidates import CandidatesView


def splits(table, analysis=None, max_depth=0, **options):
    session = session_of(dtcore.grow(table, max_depth=max_depth, **options))
    session.cursor = Cursor(analysis=analysis)
    return CandidatesView(session)


@pytest.mark.parametrize("width", [66, 78, 198])
@pytest.mark.parametrize("algorithm", ["id3", "c45", "chaid"])
def test_every_candidate_shows_its_gini_entropy_and_gain(width, algorithm):
    limits = {"min_samples_split": 2, "min_samples_leaf": 1, "alpha_merge": 1.0}
    view = splits("tennis", algorithm=algorithm, **(limits if algorithm == "chaid" else {}))
    heading, *lines = drawn(view, width, 8)
    assert all(name in heading for name in ("gini", "entropy", "info gain", "▾"))
    # Mitchell's gain for Outlook is 0.247, and 5/14 · 0.48 · 2 of gini is left.
    (outlook,) = (line for line in lines if "0.343" in line)
    assert "0.694" in outlook and ("0.247" in outlook or "0.2467" in outlook)


def test_the_ranking_figure_has_a_bar_and_a_wide_panel_has_the_branches_rows():
    _, sex, pclass, *_ = drawn(splits("titanic"), 198, 9)
    assert "314 + 577" in sex and "0.1396" in sex and "0.0491" in pclass
    assert pclass.count("━") == pytest.approx(sex.count("━") * 0.0491 / 0.1396, abs=1)


def test_small_figures_share_the_format_of_the_largest():
    table = " ".join(drawn(splits("credit"), 114, 24))
    assert "e-" not in table and " 0.000" in table


def test_the_place_among_the_thresholds_is_on_the_border():
    view = splits(pd.DataFrame({"x": range(8), "y": [*"aaaabbbb"]}), target="y")
    assert under_cursor(drawn(view, 78, 4)).startswith("x ≤ 3.5 0.000")
    assert view.key.plain == "threshold 4 of 7"
    view.sideways(1)
    assert "x ≤ 4.5" in drawn(view, 78, 4)[1] and view.key.plain == "threshold 5 of 7"


@pytest.mark.parametrize("analysis", [None, *Analysis])
def test_names_are_the_last_thing_to_go(analysis):
    view = splits("credit", analysis)
    table = " ".join(drawn(view, 66, 24))
    schema = view.session.model.schema
    assert all(schema.fields[column].name in table for column in schema.features)
    if analysis is Analysis.STABILITY:
        assert "wins threshold 5–95%" in table
    if analysis is Analysis.LOOKAHEAD:
        assert "gini gain" in table and "lookahead ▾" in table


def test_a_shortened_condition_is_given_in_full_under_the_list():
    lines = drawn(splits("credit"), 66, 8)
    assert lines[-1] == "In full: checking_status in {0<=X<200, <0}"
    assert not any("In full" in line for line in drawn(splits("credit"), 198, 8))


def test_the_other_columns_share_a_line_that_says_how_to_bring_one_in():
    view = splits("titanic", max_depth=1)
    view.session.select((0,))
    assert drawn(view, 114, 12)[-1] == (
        "▸ no split here: Sex · 4 left out (Enter on one brings it in): "
        "PassengerId, Name, Ticket, Cabin"
    )
    view.move(6)
    assert under_cursor(drawn(view, 78, 5)) == "Sex has no split here"
    view.move(1)
    *_, line, note = drawn(view, 78, 5)
    assert line == "▶PassengerId is left out. Enter brings it in."
    assert note == "Why: an identifier: it numbers the rows"
    assert view.position == "column 8 of 11"


def test_a_click_chooses_a_column():
    view = splits("titanic")
    drawn(view, 78, 5)
    view.click(2, 0)
    assert under_cursor(drawn(view, 78, 5)).startswith("Pclass ≤ 2.5")


def test_a_deep_node_is_named_by_its_path():
    view = splits("titanic", max_depth=3)
    view.session.select((0, 0))
    assert view.title == "Splits of Sex = female › Pclass ≤ 2.5"


def test_figures_of_the_known_rows_alone_are_marked():
    lines = drawn(splits("watermelon-missing", algorithm="c45"), 114, 8)
    assert under_cursor(lines).startswith("纹理 (3 branches) known")


async def test_typing_filters_a_long_list():
    frame = random_table(0, 2, 0, rows=60)[["y"]]
    names = [*(f"other {n}" for n in range(30)), "quit gain", "Quite"]
    columns = {name: (frame.index * (n + 3)) % 7 for n, name in enumerate(names)}
    async with explore(pd.DataFrame(columns).join(frame), SMALL, target="y") as user:
        await user.burst("slash q u i t x")
        assert "No column" in user["splits"]
        await user.press("backspace")
        assert "Filter: quit" in user["splits"] and "other" not in user["splits"]
        assert "quit gain" in user["splits"] and "Quite" in user["splits"]
        await user.press("e enter")
        assert user.cursor("splits").startswith("Quite") and "other" in user["splits"]
        assert "1 leaf" in user["head"]
        await user.press("enter")
        assert "on Quite" in user["status"]
