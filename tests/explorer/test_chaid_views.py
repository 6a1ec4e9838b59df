"""CHAID and ordered categories in the explorer."""

import pytest
from driver import SMALL, explore
from ordered import SAVINGS, ordered_dataset

SPSS = {"algorithm": "chaid", "max_depth": 4, "min_samples_split": 2, "min_samples_leaf": 1}
WIDE = 200, 110


async def test_the_panels_show_the_test_and_its_working():
    async with explore("iris", WIDE, **SPSS) as user:
        assert "χ² df adj. p ▾ gini entropy info gain" in user["splits"]
        assert "petal_width cut at 0.4, 1.3, 1.7 258.70 6 4.76e-51" in user.cursor("splits")
        working = user["working"].replace("│ ", "")
        steps = (
            "10 bins into 4 groups",
            "4: ≤ 1.1 2 10 0 12",
            "4 + 5 3.2143 1 0.07300 alike",
            "> 1.7 0 1 45 46",
            "= 258.6997",
            "Bonferroni = C(9, 3) = 84",
            "= 4.7597e-51",
        )
        places = [working.index(step) for step in steps]
        assert places == sorted(places)
        assert "χ² 258.7 · df 6 · adjusted p 4.76e-51" in user["column"]
        assert "1┊2┊3│4┊5│6┊7│8┊9┊10" in user["column"].replace(" ", "")


async def test_the_arrows_step_through_the_merges():
    async with explore("iris", WIDE, **SPSS) as user:
        await user.press("left")
        assert "cut at 0.4, 1.1, 1.3, 1.7" in user["splits"]
        assert "10 bins into 5 groups" in user["working"]
        await user.press("right right")
        assert "4–5 + 6–7 7.7538 2 0.02071 by hand" in user["working"]
        await user.press("enter")
        assert "on petal_width cut at 0.4, 1.7, by hand." in user.screen


async def test_a_step_says_why_it_splits_and_why_it_stops():
    async with explore("credit", WIDE, algorithm="chaid") as user:
        await user.press("n")
        assert "checking_status (4 branches) has the smallest adjusted p, 1.2189e-26" in user.screen
    async with explore("credit", WIDE, algorithm="chaid", alpha_split=1e-30) as user:
        assert "n.s." in user.cursor("splits")
        await user.press("n")
        assert "no split is significant, with an adjusted p of at most 1e-30" in user.screen
        assert "a leaf: not significant" in user["splits"]


async def test_a_split_by_hand_is_priced_by_its_test():
    async with explore("iris", **SPSS) as user:
        await user.press("e")
        await user.type("0.8")
        assert "χ² 150.0 · df 2 · adjusted p 2.41e-32" in user.screen  # 9·e^−75
        assert "χ² 258.7 · df 6 · adjusted p 4.76e-51" in user.screen


@pytest.mark.parametrize("target", ["Survived", "Fare"])
async def test_every_column_and_analysis_on_a_small_screen(target):
    async with explore("titanic", SMALL, algorithm="chaid", target=target) as user:
        for _ in range(7):
            await user.press("left")
            assert "adj. p ▾" in user["splits"] and " p " in user["column"]
            await user.press("down")
        await user.command("Stability")
        assert "wins" in user["splits"] and "threshold" not in user["splits"]
        await user.command("Look two")
        assert "lookahead ▾" in user["splits"]
        await user.press("g")
        assert "Grew" in user.screen


async def test_ordered_categories_are_drawn_and_cut_in_order(monkeypatch):
    table = ordered_dataset("credit", {"savings_status": SAVINGS}).table
    monkeypatch.setattr("tui.state.loading.load_table", lambda *_: table)
    async with explore("credit", WIDE, features="savings_status") as user:
        picture = user["column"]
        places = [picture.index(f" {level} ") for level in SAVINGS]
        assert places == sorted(places)
        for cut in range(1, 5):
            assert user["column"].count("│left ") == cut
            await user.press("right")
        await user.click("column", "100<=X<500")
        assert user["column"].count("│left ") == 2


async def test_the_alphas_are_offered_with_chaid_alone():
    async with explore("credit", algorithm="chaid", alpha_split=0.01) as user:
        await user.press("o")
        await user.fill(alpha_split="0.02")
        assert "Alpha to split" in user.screen
        await user.fill(algorithm="cart")
        assert "alpha_split" not in [entry.name for entry in user.app.screen.fields.shown]
        await user.press("enter")
        assert "CART, gini" in user["head"]
