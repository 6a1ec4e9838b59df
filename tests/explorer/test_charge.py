"""The charge for chance, and the two rules of cross-validation, on the screen."""

from driver import SMALL, explore
from support import file


async def test_the_working_shows_the_charge_and_options_turn_it_off():
    async with explore(str(file("many_levels_noise.csv")), target="late") as user:
        assert "charged" in user["candidates"]
        await user.press("down")
        assert user.cursor("candidates").startswith("van")
        assert "(119 − 1)/(600 − 1)·0.5000 = 0.0985" in user["working"]
        assert " chance " in user.cursor("candidates")
        await user.press("o")
        await user.fill(category_charge="off")
        await user.press("enter")
        assert "charged" not in user["candidates"]


async def test_the_one_standard_error_step_is_marked_and_can_be_the_rule():
    async with explore("credit", max_depth=4) as user:
        await user.press("g p enter")
        assert "it has the best Brier score" in user.screen
        (marked,) = [
            line for line in user.screen.splitlines() if " 1 SE " in line and "best" not in line
        ]
        step = marked.split("1 SE")[0].split()[-4]
        await user.press("escape o")
        await user.fill(prune_rule="one standard error")
        await user.press("enter p enter")
        (picked,) = [line for line in user.screen.splitlines() if "◀ its pick" in line]
        assert picked.split("◀")[0].split()[-4] == step


async def test_options_offer_the_charge_only_where_it_applies_and_cut_no_hint_short():
    async with explore(str(file("many_levels_noise.csv")), SMALL, target="late") as user:
        await user.press("o")
        assert "category charge" in user["entries"] and "…" not in user["entries"]
        await user.press("up")
        assert "frequency" in user["entries"] and "…" not in user["entries"]
        await user.fill(algorithm="id3")
        assert "category charge" not in user["entries"]
    async with explore("credit") as user:
        await user.press("o")
        assert "category charge" not in user["entries"]
