"""The help: its keys, concepts and marks."""

from driver import SMALL, explore

from tui.dialogs.help import Help

CONCEPTS = (
    "impurity, gini, entropy, gini gain, information gain, gain ratio, variance reduction, "
    "threshold, candidate, leaf, missing value, holdout, overfitting, pruning, lift, "
    "AUC, PSI, cut-off, precision, recall, capture"
)


async def test_help_opens_without_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with explore("iris") as user:
        await user.press("question_mark")
        assert "Concepts" in user.screen


async def test_a_small_screen_turns_and_scrolls_the_pages():
    async with explore("iris", SMALL) as user:
        await user.press("question_mark")
        assert "Keys │ Concepts │ Marks" in user["help"] and "PgUp" in user["help"]
        assert "Quit" not in user["help"]
        await user.press("end")
        assert "Quit" in user["help"]
        await user.press("tab")
        read = user.lines("help")
        for _ in range(2):
            await user.press("pagedown")
            read += user.lines("help")
        terms = {line[2:].split("  ")[0] for line in read}
        assert {*CONCEPTS.split(", ")} <= terms
        assert any("1 − Σ p²" in line for line in read)
        await user.press("right")
        assert "The split that the node has" in user["help"]
        await user.press("left left")
        assert "Quit" in user["help"]
        await user.press("escape")
        assert "1 leaf" in user["head"]


async def test_a_large_screen_has_each_page_whole():
    async with explore("iris", (200, 50)) as user:
        await user.press("question_mark")
        assert "PgUp" in user["help"] and "Quit" in user["help"]
        await user.click("help", "Concepts")
        assert all(term in user["help"] for term in CONCEPTS.split(", "))
        await user.pilot.resize_terminal(*SMALL)
        await user.pilot.pause()
        assert len(user.lines("help")) == 24 and "1–22 of" in user["help"]


async def test_other_screens_have_their_own_keys_and_no_marks():
    async with explore("iris", SMALL) as user:
        await user.app.push_screen(Help({"Choose": {"[": "Back [/] up"}}, marks=False))
        await user.pilot.pause()
        assert "[ Back [/] up" in user["help"] and "Marks" not in user["help"]
        await user.press("tab tab")
        assert "Back [/] up" in user["help"]
