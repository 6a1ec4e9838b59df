"""Practice rounds. The figures are Mitchell's for tennis, and worked by hand otherwise."""

import pandas as pd
import pytest
from driver import LARGE, SMALL, explore

from dtcore.api import dataset_of
from dtcore.session import PracticeRound
from dtcore.session.practice import NumberQuestion
from dtcore.state import ModelState
from tui.views.practice import Attempt, CountsAid, RowsAid, WorkingAid


async def answer(user, typed):
    await user.pilot.press(*typed, "enter")
    await user.settle()
    return user["verdict"]


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_a_round_on_tennis_and_on_to_the_next_node(size):
    async with explore("tennis", size) as user:
        await user.command("Practise")
        assert "0.9" not in user.screen and "0.24" not in user.screen
        assert "14 rainy mild high TRUE ● no" in user["aid"]
        assert "natural logarithms" in await answer(user, "0.652")
        assert "Right: 0.9403" in await answer(user, "0.94")
        assert "−(5/14)·log₂(5/14)" in user["aid"]
        await user.press("enter")
        assert "splitting on outlook?" in user["asked"]
        assert "the weighted entropy" in await answer(user, "0.694")
        assert "not weighted" in await answer(user, "0.293")  # 0.940 − (0 + 0.971 + 0.971)/3
        await user.press("space")
        assert "overcast 0 4" in user["aid"] and "0.2467" not in user.screen
        assert "Right: 0.2467" in await answer(user, "0,246")
        await user.press("enter down")
        assert "the lowest information gain" in await answer(user, "")
        await user.press("up")
        assert "Right: outlook" in await answer(user, "")
        await user.press("enter")
        assert "outlook = rainy" in user["head"] and "0 of 3 right" in user["head"]
        assert "next node to split" in user["status"]
        assert "Right: 0.9710" in await answer(user, "0.971")
        await user.press("escape")
        assert "1 of 4 right" in user["status"] and "1 leaf" in user["head"]


async def test_giving_up_shows_the_answers_to_the_end_of_the_tree():
    async with explore("twelve-points") as user:
        await user.press("right")
        await user.command("Practise")
        await user.press("w")
        assert "The answer is 0.5000" in user["verdict"]
        await user.press("enter")
        assert "x_0 ≤ 6.5?" in user["asked"]  # the candidate that the cursor was moved to
        await user.burst("w enter " * 8)
        assert "0 of 9 right" in user["status"] and "the whole tree" in user["status"]
        assert "1 leaf" in user["head"]


async def test_answers_that_are_typed_ahead_reach_their_questions():
    async with explore("twelve-points") as user:
        await user.command("Practise")
        await user.burst("full_stop 5 enter enter full_stop 2 2 2 enter enter enter enter")
        assert "3 of 3 right" in user["head"] and "Question 1 of" in user.screen


async def test_a_large_node_gives_its_counts_and_bad_input_costs_nothing():
    async with explore("titanic") as user:
        await user.command("Practise")
        await user.press("enter")
        assert "Node 549 342" in user["aid"] and "Type a number" in user["status"]
        await answer(user, "1/0")
        assert "below the line" in user["status"]
        await user.press("ctrl+u")
        await answer(user, "1 - 0.527")
        assert "1 of 1 right" in user["head"]


async def test_a_table_with_nothing_to_ask():
    async with explore(pd.DataFrame({"x": [1, 1], "y": [*"ab"]}), target="y") as user:
        await user.command("Practise")
        assert "nothing to ask" in user["status"]


async def test_the_rows_of_a_wide_table_scroll_sideways():
    frame = pd.DataFrame({f"column_{number}": [1, 5, 9] for number in range(30)})
    async with explore(frame.assign(y=[*"aab"]), SMALL, target="y") as user:
        await user.command("Practise")
        assert "some of 30 columns" in user["aid"]
        await user.burst("tab" + " right" * 40)
        assert "column_28 column_29 y" in user["aid"]
        await user.press("tab")
        assert "Right" in await answer(user, "4/9")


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
        ("twelve-points", {}, 1, "10/36", "weighted gini"),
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
        await user.command("Practise")
        assert "counts by its weight" in user["asked"] and "TRUE ● no 5" in user["aid"]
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
@pytest.mark.parametrize("name", ["titanic", "watermelon-missing", "tennis-numeric"])
def test_every_aid_is_drawn_for_every_question(name, algorithm):
    model = ModelState.planted(dataset_of(name, algorithm=algorithm))
    first = PracticeRound.at(model.data, [])
    for index in range(len(first.questions) if first else 0):
        aids = [CountsAid(), WorkingAid()]
        if first.has_few_rows:
            aids.append(RowsAid(model))
        for aid in aids:
            aid.attempt = Attempt(first, index)
            assert aid.lines(46, 19)


async def test_a_long_name_keeps_its_threshold_and_is_no_markup():
    frame = pd.DataFrame(
        {"annual income [/] before taxes": [1000, 123457], "b": [1, 2], "y": [*"ab"]}
    )
    async with explore(frame, SMALL, target="y") as user:
        await user.command("Practise")
        await user.press("w enter w enter")
        assert "annual income [/] before taxes ≤ 62228.5" in user["choices"]


async def test_typing_takes_away_the_hint_about_the_last_answer():
    async with explore("tennis") as user:
        await user.command("Practise")
        await user.press("7 enter")
        assert "✗" in user.screen
        await user.press("0")
        assert "✗" not in user.screen and user["answer"] == "0"
