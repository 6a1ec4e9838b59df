"""The charge for chance, and the two rules of cross-validation, on the screen."""

from driver import explore
from support import file


async def test_the_working_shows_the_charge_and_options_turn_it_off():
    async with explore(str(file("many_levels_noise.csv")), target="late") as user:
        assert "charged" in user["candidates"]
        await user.press("down")
        assert user.cursor("candidates").startswith("van")
        assert "(119 − 1)/(600 − 1)·0.5000 = 0.0985" in user["working"]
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
        await user.fill(prune_rule="one-se")
        await user.press("enter p enter")
        (picked,) = [line for line in user.screen.splitlines() if "◀ its pick" in line]
        assert picked.split("◀")[0].split()[-4] == step
