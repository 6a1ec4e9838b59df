"""Practice: a screen that hides the figures and asks for them, node after node."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, OptionList, Static

from dtcore.session import ChoiceQuestion, PracticeRound, next_practice_round
from dtcore.state import ModelState
from dtcore.text import clipped
from dtcore.tree import Route
from tui.screens.base import BaseScreen
from tui.state.open_tree import SMALL_TABLE_PATIENCE
from tui.views.practice import Aid, Attempt, CountsAid, RowsAid, WorkingAid
from tui.widgets.panel import FocusablePanel, tab_titles
from tui.widgets.text import apart, plain
from tui.widgets.theme import BOLD, DIM, theme_of

ANSWER_PATTERN = r"[-−+*/().,0-9 ]*"
LONGEST_ANSWER = 40


class AnswerInput(Input):
    """A number or a sum. Letters and Space are left to the screen's keys."""

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return character is not None and character in "-−+*/().,0123456789"


class Choices(OptionList):
    BINDINGS: ClassVar = [Binding("up", "cursor_up", "choose", key_display="↑↓")]


class AidPanel(FocusablePanel):
    BINDINGS: ClassVar = [Binding("up", "screen.move(-1)", "scroll", key_display="↑↓")]


class Practice(BaseScreen):
    """It follows the algorithm down from one node, and leaves the explorer's tree as it is."""

    DEFAULT_CSS = """
    Practice #practice { layout: grid; grid-size: 2; grid-columns: 3fr 2fr; }
    Practice #question-box {
        padding: 0 1;
        overflow-y: auto;
        scrollbar-size-vertical: 1;
        border: round $foreground 30%;
        border-title-color: $foreground;
    }
    Practice #question-box:focus-within { border: round $accent; border-title-style: bold; }
    Practice #question-box:focus-within:nocolor { border: heavy $foreground; }
    Practice #asked { margin-bottom: 1; }
    Practice #verdict { margin-top: 1; }
    Practice #answer { max-width: 32; padding: 0 1; background: $accent 25%; }
    Practice #choices {
        max-height: 45%;
        background: $background;
        background-tint: $background 0%;
        scrollbar-size-vertical: 1;
    }
    Practice #choices > .option-list--option { padding: 0 1; }
    Practice #choices > .option-list--option-highlighted {
        color: $foreground;
        background: $accent 28%;
        text-style: bold;
    }
    Practice #choices:nocolor > .option-list--option-highlighted { text-style: bold reverse; }
    Practice #answer:disabled, Practice #choices:disabled { opacity: 1; }
    """
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "check", "check", priority=True),
        Binding("enter", "go_on", "next", priority=True),
        Binding("w", "give_up", "show me", priority=True),
        Binding("space", "next_aid", "next tab", priority=True),
        Binding("escape", "back", "back"),
        Binding("tab", "app.focus_next", "panel"),
        Binding("question_mark", "help", "help", priority=True),
        Binding("q", "app.quit", "quit", priority=True),
        Binding("ctrl+c", "app.quit", show=False, priority=True),
    ]
    KEYS: ClassVar = {
        "Practice": {
            "0.25 1/4": "Type the answer, with two decimals or more, or as a fraction or a sum",
            "↑ ↓": "Choose a split",
            "Enter": "Check the answer, and then go on",
            "w": "Show the answer and its working",
            "Space": "Show the rows, their counts, or the working",
            "Tab": "Go to those, to scroll them with the arrows, and back",
            "Esc": "Back to the tree, which is as it was",
        }
    }

    def __init__(
        self, model: ModelState, first: PracticeRound, tell: Callable[[str], None]
    ) -> None:
        """`tell` is given the score, on leaving."""
        super().__init__()
        self.jobs.patience = SMALL_TABLE_PATIENCE / 5
        self._model, self._tell = model, tell
        self._attempt = Attempt(first)
        self._waiting: list[Route] = []
        """The nodes that are still to be asked about, besides the present node's children."""
        self._earlier_tries: list[bool] = []

        self._rows, self._counts, self._working = RowsAid(model), CountsAid(), WorkingAid()
        self._aid_panel = AidPanel(self._counts, id="aid")
        self._asked, self._verdict = Static(id="asked"), Static(id="verdict")
        self._answer = AnswerInput(
            placeholder="such as 0.25 or 1/4",
            restrict=ANSWER_PATTERN,
            max_length=LONGEST_ANSWER,
            compact=True,
            id="answer",
        )
        self._answer.cursor_blink = False
        self._choices = Choices(compact=True, id="choices")
        self._box = Vertical(
            self._asked, self._answer, self._choices, self._verdict, id="question-box"
        )

    def compose(self) -> ComposeResult:
        panels = Horizontal(self._aid_panel, self._box, id="practice")
        yield from (self.head, panels, self.status, self.foot)

    def on_mount(self) -> None:
        self._ask(self._attempt)

    # Questions and answers

    def _ask(self, attempt: Attempt) -> None:
        """Show an attempt's present question, with nothing answered yet."""
        self._attempt, question = attempt, attempt.question
        for aid in (self._rows, self._counts, self._working):
            aid.attempt, aid.top = attempt, 0
        self._aid_panel.view = self._aids[0]

        is_choice = isinstance(question, ChoiceQuestion)
        self._choices.display, self._answer.display = is_choice, not is_choice
        self._choices.disabled = self._answer.disabled = False
        with self.prevent(Input.Changed):
            self._answer.value = ""
        if isinstance(question, ChoiceQuestion):
            self._choices.set_options([plain(question.title(split)) for split in question.choices])
            self._choices.highlighted = 0
        self.set_focus(self._choices if is_choice else self._answer)

    def _check(self) -> None:
        question = self._attempt.question
        if isinstance(question, ChoiceQuestion):
            self._attempt.record(question.judge(self._choices.highlighted or 0))
        else:
            self._attempt.record(question.judge(self._answer.value))
            self._answer.select_all()  # so that typing replaces it
        if self._attempt.is_settled:
            self._show_working()

    def _give_up(self) -> None:
        question = self._attempt.question
        if isinstance(question, ChoiceQuestion):
            self._choices.highlighted = question.choices.index(question.ranking.ranked[0].candidate)
        self._attempt.record(None)
        self._show_working()

    def _show_working(self) -> None:
        self._aid_panel.view = self._working
        self.set_focus(self._aid_panel)
        if not self._answer.value:
            self._answer.display = False
        self._answer.cursor_position = len(self._answer.value)
        self._choices.disabled = self._answer.disabled = True

    def _go_on(self) -> None:
        attempt = self._attempt
        if attempt.index + 1 < len(attempt.round.questions):
            self._ask(replace(attempt, index=attempt.index + 1, verdict=None, is_settled=False))
            return
        waiting = [*attempt.round.branches, *self._waiting]
        find = partial(next_practice_round, self._model.data.local_rows, waiting)
        self.jobs.start("round", "Scoring", find, self._begin_round)

    def _begin_round(self, found: tuple[PracticeRound | None, list[Route]]) -> None:
        following, self._waiting = found
        if following is None:
            self._leave_saying("Every other branch is a leaf, so that is the whole tree.")
            return
        self._earlier_tries += self._attempt.at_first_try
        self._ask(Attempt(following))
        self.say(f"The next node to split is {following.name}.")

    def leave(self) -> None:
        self._leave_saying("The tree is as it was.")

    def _leave_saying(self, words: str) -> None:
        self._tell(f"{self._score}. {words}" if self._score else words)
        super().leave()

    @property
    def _score(self) -> str:
        tries = [*self._earlier_tries, *self._attempt.at_first_try]
        return f"{sum(tries)} of {len(tries)} right at the first try" if tries else ""

    @property
    def _aids(self) -> list[Aid]:
        aids: list[Aid] = [self._counts]
        if self._attempt.round.has_few_rows:
            aids.insert(0, self._rows)
        if self._attempt.is_settled:
            aids.append(self._working)
        return aids

    @property
    def _open_aid(self) -> int:
        return [aid.name for aid in self._aids].index(self._aid_panel.view.name)

    # Keys and clicks

    @property
    def holds_keys(self) -> bool:
        return super().holds_keys or self.jobs.busy("round")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("check", "give_up"):
            return not self._attempt.is_settled
        if action == "go_on":
            return self._attempt.is_settled
        if action == "next_aid":
            return len(self._aids) > 1
        return True

    def action_check(self) -> None:
        self.perform(self._check)

    def action_give_up(self) -> None:
        self.perform(self._give_up)

    def action_go_on(self) -> None:
        self.perform(self._go_on)

    def action_next_aid(self) -> None:
        self.action_open_aid(self._open_aid + 1)

    def action_open_aid(self, index: int) -> None:
        self._aid_panel.view = self._aids[index % len(self._aids)]
        self.update()

    def on_input_changed(self) -> None:
        if not self._attempt.is_settled:
            self._attempt.verdict = None  # it was about another answer
            self.say("")
            self.update()

    def on_descendant_focus(self) -> None:
        self.update()

    # Drawing

    def draw(self) -> None:
        attempt, theme = self._attempt, theme_of(self.app)
        self.head.show([self._headline()])
        tabs = {f"screen.open_aid({index})": aid.name for index, aid in enumerate(self._aids)}
        title = tab_titles(tabs, f"screen.open_aid({self._open_aid})", theme)
        self._aid_panel.draw(focused=self.focused is self._aid_panel, title=title)
        self._box.border_title = f"Question {attempt.index + 1} of {len(attempt.round.questions)}"
        self._asked.update(self._questions_so_far())
        self._verdict.update(self._reply())
        self._box.scroll_end(animate=False)  # on a low screen, the earlier answers give way

    def _headline(self) -> Text:
        width, score = self.size.width, self._score
        title = Text.assemble((" Practice", BOLD), (" · ", DIM))
        about = f"{self._model.data.schema.title} · {self._attempt.round.name}"
        about = clipped(about, width - title.cell_len - len(score) - 3)
        return apart(title + plain(about), Text(score), width - 1)

    def _questions_so_far(self) -> Text:
        """The round's earlier answers, which the present question may need, and that question."""
        attempt, lines = self._attempt, []
        for question in attempt.round.questions[: attempt.index]:
            lines.append(Text.assemble(plain(f"{question.name} = ", DIM), question.solution))
        if lines:
            lines.append(Text())
        return Text("\n").join([*lines, plain(attempt.question.prompt, BOLD)])

    def _reply(self) -> Text:
        attempt, theme = self._attempt, theme_of(self.app)
        if attempt.verdict and attempt.verdict.is_right:
            return plain(f"✓ {attempt.verdict.words}", theme.key)
        if attempt.verdict:
            return Text.assemble(("✗ ", theme.warning), plain(attempt.verdict.words))
        if attempt.is_settled:
            return plain(f"The answer is {attempt.question.solution}.", BOLD)
        return Text()
