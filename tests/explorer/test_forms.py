"""What all forms share, mostly tried on the options: moving, choosing, paging and typing ahead."""

import pandas as pd
import pytest
from driver import SMALL, explore
from support import state

from dtcore.options import FORMATS, SETTINGS
from tui.dialogs.fields import Entry
from tui.dialogs.form import Form
from tui.dialogs.order import OrderDialog
from tui.dialogs.saving import EXPORTS
from tui.dialogs.settings import GROUPS


def options_of(user):
    return state(user.app.model).schema.options


def line_of(user, label):
    (line,) = [line for line in user.screen.splitlines() if f" {label}  " in line]
    return " ".join(line.strip("│ ▶").removeprefix(label).split())


async def click(user, words):
    lines = enumerate(user.screen.splitlines())
    await user.pilot.click(
        offset=next((line.index(words), y) for y, line in lines if words in line)
    )
    await user.settle()


async def opened(user, entries):
    """Open a form, and give the list that its submitted values go to."""
    taken = []
    user.app.push_screen(Form("A form", entries, taken.append))
    await user.settle()
    return taken


def test_every_option_and_every_format_has_its_place():
    assert sorted(name for names in GROUPS.values() for name in names) == sorted(SETTINGS)
    assert sorted(EXPORTS) == sorted(FORMATS)


async def test_unset_options_show_what_the_algorithm_does_and_stay_unset():
    async with explore("iris", SMALL) as user:
        await user.press("o")
        assert line_of(user, "Max depth") == "no limit" and "[gini]" in user.screen
        await user.press("right")
        assert "[ID3]" in user.screen and "[entropy]" in user.screen
        assert "information gain" in user["hint"]
        await user.fill(algorithm="chaid")
        assert (line_of(user, "Max depth"), line_of(user, "Min samples leaf")) == ("3", "50")
        await user.press("enter")
        assert options_of(user).given() == {"algorithm": "chaid"}


async def test_a_chosen_criterion_outlasts_the_algorithms_that_are_passed():
    async with explore("iris", SMALL, criterion="entropy") as user:
        await user.press("o right right right right right")
        assert "[CART]" in user.screen and "[entropy]" in user.screen
        await user.press("left enter")
        assert options_of(user).given() == {"algorithm": "chaid"}


async def test_a_bad_value_keeps_the_form_open_and_loses_nothing_on_any_page():
    async with explore("iris", SMALL) as user:
        await user.press("o")
        await user.fill(max_depth="deep", max_leaves="3", seed="7")
        await user.press("enter")
        assert "max depth must be a whole number" in user["result"]
        await user.press("pagedown pagedown down down")
        assert line_of(user, "Max depth") == "deep"
        await user.press("2")
        assert "must be" not in user.screen
        await user.press("enter")
        assert options_of(user).given() == {"max_depth": 2, "max_leaves": 3, "seed": 7}


async def test_space_lists_the_choices_and_enter_or_escape_closes_only_the_list():
    async with explore("iris", SMALL) as user:
        await user.press("o space")
        assert "▶ CART" in user.screen and "│  CHAID" in user.screen
        await user.press("down escape")
        assert "[CART]" in user.screen
        await user.press("space j enter")
        assert "[J48]" in user.screen and "pick" not in user[".keys"]
        await user.press("escape")
        assert options_of(user).algorithm == "cart"


async def test_the_mouse_reaches_groups_fields_and_choices():
    async with explore("iris", SMALL) as user:
        await user.press("o")
        await click(user, "Max depth")
        await user.press("2")
        await click(user, "Rows")
        await click(user, "balanced")
        await click(user, "Pruning")
        await click(user, "none")
        await click(user, "pessimistic")
        await user.press("enter")
        given = {"max_depth": 2, "class_weight": "balanced", "prune": "pessimistic"}
        assert options_of(user).given() == given


async def test_keys_that_arrive_at_once_go_to_their_own_fields_through_lists_and_pages():
    async with explore("iris", SMALL) as user:
        await user.burst(
            "o space down enter down down 1 2 down 3 4 down down down 5 6 up up 7 enter"
        )
        assert options_of(user).given() == {
            "algorithm": "id3",
            "max_depth": 12,
            "max_leaves": 34,
            "min_samples_leaf": 7,
            "min_samples_split": 56,
        }


@pytest.mark.parametrize("size", [(80, 12), (200, 50)])
async def test_hundreds_of_fields_come_a_page_at_a_time(size):
    async with explore("iris", size) as user:
        taken = await opened(user, [Entry(str(n), f"column {n}") for n in range(300)])
        assert len(user.app.screen.query("Input")) <= 12 and "of 300" in user.screen
        await user.burst("a up z")
        assert line_of(user, "column 299") == "z" and "–300 of 300" in user.screen
        await user.resize((60, 10))
        await user.burst("y enter")
        assert {name: value for name, value in taken[0].items() if value} == {"0": "a", "299": "zy"}


async def test_a_form_of_one_choice_is_its_list_and_words_are_not_markup():
    async with explore("iris", SMALL) as user:
        taken = await opened(user, [Entry("unit", "[b]", choices={"a": "[cm]", "b": "a[/]"})])
        await user.press("down")
        assert "[b]" in user.screen and "[cm]" in user.screen and "▶ a[/]" in user.screen
        await user.press("enter")
        assert taken == [{"unit": "b"}]


async def test_a_password_is_hidden_and_a_pasted_query_keeps_its_lines():
    async with explore("iris", SMALL) as user:
        entries = [Entry("word", "Password", is_secret=True), Entry("sql", "Query", has_lines=True)]
        taken = await opened(user, entries)
        await user.press("x y z down")
        await user.paste("select 1 -- one\nfrom data\n")
        assert line_of(user, "Password") == "•••" and "xyz" not in user.screen
        await user.press("enter")
        assert taken == [{"word": "xyz", "sql": "select 1 -- one\nfrom data"}]


async def test_categories_are_carried_reversed_and_given_to_the_columns_that_they_fit():
    sizes = ["b", "c", "d", "e"] * 3
    frame = pd.DataFrame({"size": sizes, "fit": sizes[::-1], "y": ["no", "yes"] * 6})
    given = []
    async with explore(frame, SMALL, target="y") as user:
        table = state(user.app.model).data.table
        user.app.push_screen(OrderDialog(table, 0, lambda *order: given.append(order)))
        await user.settle()
        await user.burst("right end shift+left left space")  # cbde, ecbd, and then reversed
        assert " d  lowest" in user.screen and "▶ e  highest" in user.screen
        await user.burst("tab right enter")
    assert given == [([0, 1], ["d", "b", "c", "e"])]


async def test_a_category_can_be_given_a_branch_of_its_own():
    async with explore("tennis", SMALL, algorithm="cart", features="outlook") as user:
        await user.burst("e 3 enter")
        assert user.app.model.leaves == 3
