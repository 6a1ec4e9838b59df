import random

import pytest
from driver import LARGE, SMALL, explore

from tui.actions.registry import ACTIONS
from tui.screens.explorer import Explorer

LEAVING = {"quit", "open", "recover", "palette"}
KEYS = [action.keys.split(",")[0] for name, action in ACTIONS.items() if name not in LEAVING]
KEYS += ["enter"] * 8 + ["down", "right", "v", "escape"] * 4 + ["n", "g", "1", "2", "tab"] * 2


@pytest.mark.parametrize(
    ("seed", "table", "size", "options"),
    [
        (0, "penguins", SMALL, {"holdout": 0.3}),
        (1, "watermelon-missing", LARGE, {"algorithm": "c45"}),
        (2, "auto-mpg", SMALL, {"max_depth": 5}),
        (3, "tennis-numeric", (200, 50), {"algorithm": "j48"}),
        (4, "sine", LARGE, {"holdout": 0.2, "max_leaves": 9}),
    ],
)
async def test_no_keys_break_it_and_undo_returns_to_the_start(seed, table, size, options):
    async with explore(table, size, **options) as user:
        start = user.app.model
        for key in random.Random(seed).choices(KEYS, k=150):
            await user.press(key)
            assert "That failed" not in user.screen, user.screen
        while not isinstance(user.app.screen, Explorer) or user.app.screen.session.pruning:
            await user.press("y" if "Leave the set-up?" in user.screen else "escape")
        while "nothing to undo" not in user["status"]:
            await user.press("u")
        assert user.app.model is start and "1 leaf" in user["head"]
