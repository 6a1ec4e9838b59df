"""Practice rounds. The figures are Mitchell's for tennis, and worked by hand otherwise."""

import pandas as pd
import pytest
from driver import LARGE, SMALL, explore

from dtcore.api import dataset_of
from dtcore.read import BUNDLED
from dtcore.session import NumberQuestion, PracticeRound


async def answer(user, typed):
    await user.pilot.press(*typed, "enter")
    await user.settle()
    return user["list"].replace("│ ", "")


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_a_round_on_tennis_and_on_to_the_next_node(size):
    async with explore("tennis", size) as user:
        await user.press("P")
        assert "0.9" not in user.screen and "0.2" not in user.screen
        assert "14 rainy mild high TRUE ● no" in user["preview"]
        assert "natural logarithms" in await answer(user, "0.652")
        assert "Right: 0.9403" in await answer(user, "0.94")
        assert "−(5/14)·log₂(5/14)" in user["preview"]
        await user.press("enter")
        assert "splitting on outlook?" in user["list"].replace("│ ", "")
        assert "entropy after the split" in await answer(user, "0.694")
        assert "not weighted" in await answer(user, "0.293")  # 0.940 − (0 + 0.971 + 0.971)/3
        await user.press("tab")
        assert "overcast 0 4" in user["preview"] and "0.2467" not in user.screen
        assert "Right: 0.2467" in await answer(user, "0,246")
        await user.press("enter down")
        assert "the lowest information gain" in await answer(user, "")
        await user.press("up")
        assert "Right: outlook" in await answer(user, "")
        await user.press("enter")
        assert "outlook = rainy" in user["head"] and "0 of 3 right" in user["head"]
        assert "Right: 0.9710" in await answer(user, "0.971")
        await user.press("escape")
        assert "1 of 4 right" in user["status"] and "1 leaf" in user["head"]


async def test_giving_up_shows_the_answers_to_the_end_of_the_tree():
    async with explore("twelve-points") as user:
        await user.press("g right P s")
        assert "The answer is 0.5000" in user["list"]
        await user.press("enter")
        assert "x_0 ≤ 6.5?" in user["list"]  # the candidate that the cursor was moved to
        await user.press("s enter s enter" + " s enter" * 6)
        assert "0 of 9 right" in user["status"] and "the whole tree" in user["status"]
        assert "4 leaves" in user["head"]


async def test_a_large_node_gives_its_counts_and_bad_input_costs_nothing():
    async with explore("titanic") as user:
        await user.press("P enter")
        assert "Node 549 342" in user["preview"] and "Type a number" in user["status"]
        await answer(user, "1/0")
        assert "below the line" in user["status"]
        await user.press("ctrl+u")
        await answer(user, "0.473")
        assert "1 of 1 right" in user["head"]


async def test_a_table_with_nothing_to_ask():
    async with explore(pd.DataFrame({"x": [1, 1], "y": [*"ab"]}), target="y") as user:
        await user.press("P")
        assert "nothing to ask" in user["status"]


@pytest.mark.parametrize(
    ("table", "options", "question", "typed", "words"),
    [
        ("tennis", {"algorithm": "id3"}, 0, "0.283", "base 10"),
        ("tennis", {"algorithm": "id3"}, 0, "-0.94", "sign is wrong"),
        ("tennis", {"algorithm": "id3"}, 0, "0.459", "That is the gini"),
        ("tennis", {"algorithm": "id3"}, 0, "0.9", "Close"),
        ("tennis", {"algorithm": "id3"}, 0, "0.1", "Not that"),
        ("tennis", {"algorithm": "id3"}, 1, "0.171", "natural logarithms"),
        ("tennis", {"algorithm": "id3"}, 1, "0.481", "after the split.*also used natural"),
        ("tennis", {"algorithm": "id3"}, 1, "-1.002", "not weighted"),
        ("tennis", {"algorithm": "c45"}, 1, "0.156", "gain ratio"),
        ("tennis", {}, 0, "106/196", "That is Σ p²"),
        ("twelve-points", {}, 1, "2/9", "Right"),
        ("watermelon", {"algorithm": "id3", "features": "触感"}, 1, "0.01", "Right"),  # 0.006
        ("iris", {"algorithm": "id3"}, 0, "1,585", "Right"),
        (b"x,y\n1,0.5\n2,100.5\n", {}, 0, "2,500", "Right"),
        ("twelve-points", {}, 1, "10/36", "gini after the split"),
        ("watermelon-missing", {"algorithm": "id3"}, 1, "0.306", "among the known rows"),
        ("watermelon-missing", {"algorithm": "id3"}, 1, "0.252", "Right"),
        (b"x,y\n1,1.5\n2,2.5\n3,8.5\n", {}, 0, "14.33", "n − 1"),
        (b"x,y\n1,1.5\n2,2.5\n3,8.5\n", {}, 0, "9.56", "Right"),
        (b"x,y\n1,1.5\n2,2.5\n3,8.5\n", {}, 1, "9.43", "not weighted"),
    ],
)
def test_wrong_answers_are_diagnosed(table, options, question, typed, words):
    verdict = PracticeRound.at(dataset_of(table, **options), []).questions[question].judge(typed)
    assert pd.Series([verdict.words]).str.contains(words).item(), verdict
    assert verdict.is_right == (words == "Right")


@pytest.mark.parametrize(
    ("typed", "is_right"),
    [
        ("0.002", False),  # stands for 0.0015 to 0.0025
        ("2e-3", False),
        ("0.01", True),  # stands for 0.005 to 0.015
        ("1.E-2", True),
        ("6e-3", True),
        ("1e999", False),
    ],
)
def test_an_exponent_does_not_change_how_precise_an_answer_is(typed, is_right):
    question = NumberQuestion("gain", "", answer=0.006, unit=1, mistakes=[], working=[])
    assert question.judge(typed).is_right == is_right


async def test_costs_are_shown_as_weights():
    async with explore("tennis", cost="no=5", algorithm="cart") as user:
        await user.press("P")
        assert "counts by its weight" in user["list"] and "TRUE ● no 5" in user["preview"]
        assert "Right" in await answer(user, "0.389")  # 1 − (25/34)² − (9/34)²


def test_the_best_gain_ratio_needs_the_average_gain():
    choice = PracticeRound.at(dataset_of("tennis-numeric", algorithm="c45"), []).questions[2]
    assert "at least the average information gain" in choice.prompt
    assert choice.title(choice.choices[1]) == "temperature ≤ 84"
    assert "below the average" in choice.judge(1).words and "gain ratio is" in choice.judge(2).words


def test_a_tie_is_right_either_way():
    choice = PracticeRound.at(dataset_of("iris"), []).questions[2]
    assert [choice.judge(at).is_right for at in range(4)] == [False, False, True, True]


@pytest.mark.parametrize("algorithm", ["cart", "c45", "j48", "chaid"])
async def test_any_algorithm_on_any_bundled_table(algorithm):
    names = [*BUNDLED][:: -5 if algorithm == "cart" else 4][:3]
    for name in ("titanic", "auto-mpg") if algorithm == "chaid" else names:
        async with explore(name, SMALL, algorithm=algorithm) as user:
            for key in [
                "P",
                "tab",
                "s",
                "enter",
                "tab",
                "1",
                "enter",
                "s",
                "enter",
                "tab",
                "down",
                "enter",
                "s",
            ]:
                await user.press(key)
                assert "Practice" in user["head"] and "That failed" not in user.screen, user.screen


async def test_a_long_name_gives_way_to_its_threshold():
    frame = pd.DataFrame(
        {"annual income before all taxes": [1000, 123457], "b": [1, 2], "y": [*"ab"]}
    )
    async with explore(frame, SMALL, target="y") as user:
        await user.press("P s enter s enter")
        assert "… ≤ 62228.5" in user["list"]


async def test_typing_takes_away_the_hint_about_the_last_answer():
    async with explore("tennis") as user:
        await user.press("P 7 enter")
        assert "✗" in user["list"]
        await user.press("0")
        assert "✗" not in user["list"]
