"""The set-up view: the target, and columns' kinds, orders and names; filters and frequencies."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from driver import SMALL, explore
from support import bundled, file, state

SIZES = "size,fit,n,y\n" + "S,S,1,no\nM,L,2,no\nL,S,1,yes\nXL,L,2,yes\n" * 3


def sizes():
    Path("sizes.csv").write_text(SIZES)
    return "sizes.csv"


async def edit(user, **values):
    await user.press("e")
    await user.fill(**values)
    await user.press("enter")


async def test_the_target_is_chosen_by_keys_that_arrive_at_once():
    async with explore(sizes(), SMALL) as user:
        assert "predict y" in user["status"] and "→ target" in user["foot"]
        await user.burst("space down right down space enter")
        schema = state(user.app.model).schema
        assert (schema.target.name, schema.options.ignore) == ("fit", ("size", "n"))


async def test_keys_wait_for_a_slow_change():
    rows = np.arange(30_000)
    frame = pd.DataFrame({"a": rows % 2, "b": rows % 3, "c": rows % 5, "y": rows % 7})
    async with explore(frame, SMALL) as user:
        await user.burst("right down space enter")
        schema = state(user.app.model).schema
        assert (schema.target.name, schema.options.ignore) == ("a", ("b",))


async def test_one_form_gives_a_column_its_use_task_kind_and_name():
    async with explore(sizes(), SMALL) as user:
        await user.press("down down")
        await edit(user, kind="categories", order="put in order", name="number, of items")
        await user.press("enter")
        assert "number, of items ordered 2" in user.cursor("list")
        await edit(user, use="target", task="regression", kind="numbers")
        assert user["head"].endswith("regression of number, of items")
        await edit(user, use="left out")
        assert "is the target" in user["result"]
        await user.fill(use="target", name="size")
        await user.press("enter")
        assert "'size' twice" in user["result"]


async def test_a_column_is_found_among_thousands():
    frame = pd.DataFrame(np.arange(6000).reshape(3, 2000) / 7).add_prefix("c")
    async with explore(frame, SMALL) as user:
        await user.press("slash 1 2 3 4 enter")
        assert "c1234" in user.cursor("list")


async def test_categories_are_put_in_order_and_the_order_is_saved():
    async with explore(sizes(), SMALL) as user:
        await user.press("e")
        await user.fill(order="put in order")
        await user.press("enter")
        assert user["ChoiceList"] == "▶ L lowest M S XL highest"
        await user.press("right right home right enter")
        assert "size ordered 4" in user.cursor("list")
        assert "S < M < L < XL" in user.cursor("list")
        await user.press("enter g")
        assert "≤ M" in user.screen
        user.app.model.save("tree.json")
    async with explore("tree.json") as user:
        assert "≤ M" in user.screen
        await user.command("Set up")
        assert "ordered 4" in user.cursor("list")
        await user.command("Put the categories")
        await user.fill(scope="none")
        await user.press("enter")
        assert "size category 4" in user.cursor("list")
        await user.press("enter")
        assert "≤ M" not in user.screen
        assert "M, S" in user.screen


async def test_one_order_serves_every_column_that_it_fits():
    async with explore(sizes()) as user:
        await user.command("Put the categories")
        await user.press("space")
        await user.fill(scope="all")
        assert "This order also fits fit." in user["hint"]
        await user.press("enter down")
        assert "XL < S < M < L" in user.cursor("list")
        await user.press("down")
        await user.command("Put the categories")
        assert "n holds numbers, which are in order already" in user["status"]


async def test_rows_are_filtered_and_the_filter_is_lifted_again():
    async with explore("titanic", where=["Pclass = 1"]) as user:
        assert "216 rows" in user["head"]
        await user.command("Set up")
        await user.command("Keep only")
        await user.press("down")
        await user.type("Sex = woman")
        await user.press("enter")
        assert "no category of Sex called 'woman'" in user["result"]
        await user.type("Sex = female")
        await user.press("enter")
        assert "94 rows" in user["head"]
        assert "Left out 797 rows that do not meet Pclass = 1 and Sex = female." in user["notes"]
        await user.press("enter")
        assert "94 rows" in user["head"]
        await user.command("Set up")
        await user.command("Keep only")
        await user.fill(**{"0": "", "1": ""})
        await user.press("enter enter")
        assert "891 rows" in user["head"]


async def test_a_column_becomes_the_frequencies():
    async with explore(str(file("counts.csv"))) as user:
        await user.press("end")
        await edit(user, use="frequencies")
        assert "2,000 rows · classification of y" in user["head"]
        assert "the frequencies" in user.cursor("list")
        await user.press("space")
        assert "n is the frequencies" in user["status"]
        await edit(user, use="left out")
        assert "4 rows · classification of y" in user["head"] and "ignored" in user.cursor("list")
        await edit(user, use="frequencies")
        await user.press("enter")
        assert "2,000 rows" in user["head"]


async def test_columns_are_named_and_keep_their_settings():
    bundled("iris").to_csv("bare.csv", index=False, header=False)
    async with explore("bare.csv", where=["column_1 > 5"], ignore="column_2") as user:
        await user.press("o")
        await user.fill(names="sl,sw")
        await user.press("enter")
        assert "5 columns, and names has 2 names" in user["result"]
        await user.type("sl,sw,pl,pw,kind")
        await user.press("enter down")
        assert "118 rows · classification of kind" in user["head"]
        assert "not meet sl > 5" in user["notes"]
        assert "sw" in user.cursor("list")
        assert "ignored" in user.cursor("list")


@pytest.mark.parametrize("named", [{}, {"target": "y"}])
async def test_the_target_stays_when_the_query_changes(named):
    async with explore(sizes(), SMALL, **named) as user:
        if named:
            await user.command("Set up")
        await user.press("o")
        await user.fill(query="select *, n * 2 as twice from data")
        await user.press("enter")
        assert "twice" in user["list"] and user["head"].endswith("classification of y")
        await user.press("o")
        await user.fill(query="select n, size, fit from data")
        await user.press("enter")
        assert user["head"].endswith("classification of fit")
        assert user["status"] == "The target is now fit, and was y."


async def test_the_target_stays_when_the_line_of_the_header_is_given():
    async with explore(sizes(), SMALL) as user:
        await user.press("right o")
        await user.fill(header="1")
        await user.press("enter")
        assert user["head"].endswith("classification of size")
