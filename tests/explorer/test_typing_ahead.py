"""Keys that arrive all at once do what they do when typed slowly."""

from pathlib import Path

import pytest
from driver import SMALL, explore
from support import random_table, titles


async def test_a_threshold_typed_into_a_dialog_that_is_still_opening():
    async with explore("credit", SMALL) as user:
        await user.burst("down down down e ctrl+u 2 4 enter")
        assert titles(user.app.model) == ["duration ≤ 24"]
        assert "duration ✎" in user["tree"] and "≤ 24" in user["tree"]


async def test_a_file_name_and_an_option():
    async with explore("iris") as user:
        await user.burst("o down down down down 1 enter g s ctrl+u o u t enter")
        assert "2 leaves" in user["head"] and "Saved as out" in user["status"]
        assert Path("out").exists()


@pytest.mark.parametrize("keys", ["n n n n", "enter down enter right right enter u up enter"])
async def test_keys_wait_for_the_scores_of_a_large_table(keys):
    frame, trees = random_table(0, 2, 0, rows=30_000), []
    for way in ("press", "burst"):
        async with explore(frame, SMALL, target="y") as user:
            await getattr(user, way)(keys)
            trees.append(user["tree"])
            assert user.app.model.leaves > 3
    assert trees[0] == trees[1]
