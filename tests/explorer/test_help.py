"""The help: its concepts, keys and marks."""

import pytest
from driver import SMALL, explore

from tui.dialogs.glossary import CONCEPTS
from tui.dialogs.help import Help
from tui.widgets.definitions import definition_lines
from tui.widgets.theme import PLAIN

TERMS = (
    "impurity, gini, entropy, information, gini gain, information gain, gain ratio, "
    "variance reduction, threshold, candidate, leaf, missing value, holdout, overfitting, pruning, "
    "lift, AUC, PSI, cut-off, precision, recall, capture, "
    "基尼指数, 信息熵, 经验熵, 信息增益, 增益率, 信息增益比, 剪枝, 预剪枝, 后剪枝"
)


@pytest.mark.parametrize("width", [40, 75, 195])
def test_the_glossary_has_a_course_s_terms_and_fits(width):
    lines = definition_lines(CONCEPTS, width, PLAIN)
    assert max(line.cell_len for line in lines) <= width
    words = "\n".join(line.plain for line in lines)
    assert [term for term in TERMS.split(", ") if term not in words] == []


async def test_it_opens_on_the_concepts_and_then_gives_the_keys_and_the_marks():
    async with explore("iris", SMALL) as user:
        await user.press("question_mark")
        assert "1 − Σ p²" in user.screen and "lift" not in user.screen
        await user.press("end")
        assert "lift" in user.screen
        await user.press("tab")
        assert "Change the tree" in user.screen
        await user.press("end")
        assert "Quit" in user.screen
        await user.click("help", "Marks")
        assert "A prediction" in user.screen
        await user.press("left")
        assert "Quit" in user.screen
        await user.resize((200, 50))
        assert "Change the tree" in user.screen and "Quit" in user.screen
        await user.press("escape")
        assert "1 leaf" in user["head"]


async def test_other_screens_have_their_own_keys_and_no_marks(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with explore("iris", SMALL) as user:
        await user.app.push_screen(Help({"Choose": {"[": "Back [/] up"}}, marks=False))
        await user.press("tab")
        assert "[ Back [/] up" in user["keys"] and "Marks" not in user.screen
