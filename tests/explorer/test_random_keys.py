import random
from pathlib import Path

import pytest
from driver import LARGE, SMALL, explore

from tui.actions.registry import ACTIONS
from tui.screens.explorer import Explorer
from tui.views.arrangements import Space

LEAVING = {"quit", "open", "recover", "palette", "evaluate"}
KEYS = [action.keys.split(",")[0] for name, action in ACTIONS.items() if name not in LEAVING]
KEYS += ["enter"] * 8 + ["down", "right", "v", "escape"] * 4 + ["n", "g", "1", "D", "tab"] * 2


async def back_to_the_explorer(user):
    for _ in range(10):
        screen = user.app.screen
        session = screen.session if isinstance(screen, Explorer) else None
        if session and not session.pruning and session.cursor.filter is None:
            return
        await user.press("y" if "Leave the set-up?" in user.screen else "escape")
    pytest.fail(f"Escape does not lead back:\n{user.screen}")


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
    """Random keys start from each stop of a tour, so that no seed misses a part of the screen."""
    chance, seen = random.Random(seed), set()
    async with explore(table, size, **options) as user:
        start, explorer = user.app.model, user.app.screen
        workspace = explorer.workspace

        async def press(keys):
            for key in keys:
                await user.burst(key)
                assert "That failed" not in user.screen, user.screen
                seen.update([workspace.space, *(place.view for place in workspace.places)])
                if "Filter:" in user.screen:
                    seen.add("filter")

        for stop in ("2 D D", "3", "4", "5", "2 1 home F", "2 D", "1"):
            await press([*stop.split(), *chance.choices(KEYS, k=16)])
            await back_to_the_explorer(user)
        assert {*Space, workspace.views.diagram, workspace.views.outline, "filter"} <= seen
        while "nothing to undo" not in user["status"]:
            await user.burst("u")
        assert user.app.model is start and "1 leaf" in user["head"]
    assert not list(Path().rglob("errors.log"))
