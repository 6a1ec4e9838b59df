"""Practice: a screen that hides the figures and asks for them, node after node."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType

from dtcore.session import ChoiceQuestion, NumberQuestion, PracticeRound, next_practice_round
from dtcore.state import ModelState
from dtcore.text import clipped
from dtcore.tree import Route
from tui.screens.first import HELP, FirstScreen
from tui.state.open_tree import SMALL_TABLE_PATIENCE
from tui.views.practice import Aid, Attempt, CountsAid, Questions, RowsAid, WorkingAid
from tui.widgets.panel import Hint, key_hints
from tui.widgets.tabs import tab_titles
from tui.widgets.text import apart, plain
from tui.widgets.theme import BOLD, DIM, theme_of

TYPED, LONGEST_ANSWER = "0123456789.,/-−", 18
LEAST_QUESTIONS, LEAST_AID, WIDEST_AID = 33, 47, 66


class Practice(FirstScreen):
    """It follows the algorithm down from one node, and leaves the explorer's tree as it is."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "answer"),
        Binding("s", "show"),
        Binding("up,k", "step(-1)"),
        Binding("down,j", "step(1)"),
        Binding("pageup", "scroll(-10)"),
        Binding("pagedown", "scroll(10)"),
        Binding("left,h", "sideways(-1)"),
        Binding("right,l", "sideways(1)"),
        Binding("tab", "turn(1)", priority=True),
        Binding("shift+tab", "turn(-1)", priority=True),
        Binding("question_mark,f1", "help"),
        Binding("escape,P", "back"),
        Binding("q,ctrl+c", "app.quit"),
    ]
    KEYS: ClassVar = {
        "Practice": {
            "0.25 1/4": "Type the answer, with two decimals or more, or as a fraction",
            "↑ ↓": "Choose a split, or scroll",
            "Enter": "Check the answer, and then go on",
            "s": "Show the answer and its working",
            "Tab": "The rows, their counts, or the working",
            "PgUp PgDn ← →": "Scroll those",
            "Esc": "Back to the tree, which is as it was",
        }
    }

    def __init__(
        self, model: ModelState, first: PracticeRound, tell: Callable[[str], None]
    ) -> None:
        """`tell` is given the score, on leaving."""
        self.model, self.tell, self.questions = model, tell, Questions()
        self.rows, self.counts, self.working = RowsAid(model), CountsAid(), WorkingAid()
        super().__init__(self.questions, self.rows)
        self.jobs.patience = SMALL_TABLE_PATIENCE / 5
        self._waiting: list[Route] = []
        self._earlier: list[bool] = []
        self._is_checked = False
        """Whether the typed answer has just been checked, so that typing replaces it."""
        self._begin(first)

    def _begin(self, own: PracticeRound) -> None:
        self.now = self.questions.attempt = Attempt(own)
        for aid in (self.rows, self.counts, self.working):
            aid.attempt = self.now
        self._ask()

    def _ask(self) -> None:
        self.now.typed, self.now.verdict, self.now.is_settled = "", None, False
        self.aid, self.questions.cursor = self._aids[0], 0
        self.rows.top = self.counts.top = self.working.top = 0

    @property
    def _aids(self) -> list[Aid]:
        rows: list[Aid] = [self.rows] * self.now.round.has_few_rows
        return [*rows, self.counts, *[self.working] * self.now.is_settled]

    @property
    def _score(self) -> str:
        tries = [*self._earlier, *self.now.at_first_try]
        return f"{sum(tries)} of {len(tries)} right at the first try" if tries else ""

    # Keys

    def prepare_for(self, key: str) -> bool:
        return key != "escape" and self.jobs.busy("round")

    def on_key(self, event: events.Key) -> None:
        now, typed = self.now, event.character or ""
        if now.is_settled or not isinstance(now.question, NumberQuestion):
            return
        if event.key in ("backspace", "ctrl+u"):
            now.typed = now.typed[:-1] if event.key == "backspace" else ""
        elif typed and typed in TYPED:
            now.typed = ("" if self._is_checked else now.typed)[: LONGEST_ANSWER - 1] + typed
        else:
            return
        now.verdict, self._is_checked = None, False  # it was about another answer
        self.attempt(lambda: self.say(""))

    def action_answer(self) -> None:
        self.attempt(self._go_on if self.now.is_settled else self._check)

    def _check(self) -> None:
        now, question = self.now, self.now.question
        self.say("")
        if isinstance(question, ChoiceQuestion):
            now.verdict = question.judge(self.questions.cursor)
        else:
            now.verdict, self._is_checked = question.judge(now.typed), True
        self._note(now.verdict.is_right, now.verdict.is_right)

    def action_show(self) -> None:
        if not self.now.is_settled and isinstance(question := self.now.question, ChoiceQuestion):
            self.questions.cursor = question.choices.index(question.ranking.ranked[0].candidate)
        self.attempt(lambda: self._note(False, True))

    def _note(self, is_right: bool, settles: bool) -> None:
        if len(self.now.at_first_try) == self.now.at:
            self.now.at_first_try.append(is_right)
        if settles:
            self.now.is_settled, self.aid = True, self.working

    def _go_on(self) -> None:
        now, dataset = self.now, self.model.data.local_rows
        self.say("")
        if now.at + 1 < len(now.round.questions):
            now.at += 1
            self._ask()
            return

        def arrived(found: tuple[PracticeRound | None, list[Route]]) -> None:
            following, rest = found
            if following is None:
                self._leave("Every other branch is a leaf, so that is the whole tree.")
            else:
                self._earlier, self._waiting = self._earlier + now.at_first_try, rest
                self._begin(following)
                self.say(f"The next node to split is {following.name}.")

        waiting = [*now.round.branches, *self._waiting]
        self.jobs.start("round", "Scoring", lambda: next_practice_round(dataset, waiting), arrived)

    def action_step(self, lines: int) -> None:
        is_choosing = isinstance(self.now.question, ChoiceQuestion) and not self.now.is_settled
        self.attempt(lambda: (self.questions if is_choosing else self.aid).move(lines))

    def action_scroll(self, lines: int) -> None:
        self.attempt(lambda: self.aid.move(lines))

    def action_sideways(self, columns: int) -> None:
        if columns < 0 or self.rows.hidden:
            self.rows.first_column += columns
        self.update()

    def action_turn(self, steps: int) -> None:
        self.action_open(self._aids.index(self.aid) + steps)

    def action_open(self, at: int) -> None:
        self.aid = self._aids[at % len(self._aids)]
        self.update()

    def action_back(self) -> None:
        self._leave("The tree is as it was.")

    def _leave(self, said: str) -> None:
        self.tell(f"{self._score}. {said}" if self._score else said)
        self.app.pop_screen()

    # Drawing

    def prepare(self) -> None:
        room = self.room()
        most = max(room.width - LEAST_QUESTIONS, 0)
        wanted = self.rows.wanted_width(most - 4) + 4 if self.rows in self._aids else 0
        aid, questions = room.split_vertical(
            min(max(wanted, min(room.width // 2, WIDEST_AID), LEAST_AID), most)
        )
        self.beside.view = self.aid
        self.place(questions, aid)

    def draw(self) -> None:
        schema, theme, width = self.model.data.schema, theme_of(self.app), self.size.width
        score = self._score if width >= 100 else self._score.partition(" at ")[0]
        about = clipped(f"{schema.title} · {self.now.round.name}", width - len(score) - 15)
        left = Text.assemble((" Practice", BOLD), (" · ", DIM), plain(about))
        self.head.show([apart(left, Text(score), width - 1)])
        tabs = [(aid.name, f"screen.open({at})") for at, aid in enumerate(self._aids)]
        self.beside.draw(
            False, tab_titles(tabs, self._aids.index(self.aid), width // 2, theme.open_tab)
        )
        self.panel.draw(True)
        self.foot.show([key_hints(self._hints(), width, theme)])

    def _hints(self) -> list[Hint]:
        hints = [("⏎", "next", "screen.answer")]
        if not self.now.is_settled:
            is_choice = isinstance(self.now.question, ChoiceQuestion)
            hints = [("↑↓", "choose", "") if is_choice else ("0–9", "answer", "")]
            hints += [("⏎", "check", "screen.answer"), ("s", "show me", "screen.show")]
        if len(aids := self._aids) > 1:
            following = aids[(aids.index(self.aid) + 1) % len(aids)]
            hints.append(("Tab", following.name.lower(), "screen.turn(1)"))
        return [*hints, ("Esc", "back", "screen.back"), HELP]
