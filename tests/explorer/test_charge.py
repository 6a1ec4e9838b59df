"""The charge for chance, and the two rules of cross-validation, on the screen."""

from driver import SMALL, explore
from support import file


async def test_the_working_shows_the_charge_and_options_turn_it_off():
    async with explore(str(file("many_levels_noise.csv")), target="late") as user:
        assert "charged" in user["splits"]
        await user.press("down")
        assert user.cursor("splits").startswith("van")
        assert "(119 − 1)/(600 − 1)·0.5000 = 0.0985" in user["working"]
        assert " chance " in user.cursor("splits")
        await user.press("o")
        await user.fill(category_charge="off")
        await user.press("enter")
        assert "charged" not in user["splits"]


async def test_the_one_standard_error_step_is_marked_and_can_be_the_rule():
    async with explore("credit", max_depth=4) as user:
        await user.press("g p enter")
        assert "it errs least on unseen rows, by Brier score" in user["status"]
        (marked,) = [line for line in user.lines("steps") if "within 1 SE" in line]
        step = marked.split("within")[0].split()[-4]
        await user.press("escape o")
        await user.fill(prune_rule="one standard error")
        await user.press("enter p enter")
        assert user.cursor("steps").startswith(f"{step} ") and "its pick" in user.cursor("steps")


def _offered(user):
    return [entry.name for entry in user.app.screen.fields.shown]


async def test_options_offer_the_charge_only_where_it_applies():
    async with explore(str(file("many_levels_noise.csv")), SMALL, target="late") as user:
        await user.press("o")
        assert "category_charge" in _offered(user)
        await user.fill(algorithm="id3")
        assert "category_charge" not in _offered(user)
    async with explore("credit") as user:
        await user.press("o")
        assert "category_charge" not in _offered(user)
