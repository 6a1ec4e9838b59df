"""The application: opening data, moving between screens, and leaving without losing work."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from textual import events
from textual.app import App, SystemCommand
from textual.screen import Screen

from dtcore.errors import DtreeError, Progress, silent
from dtcore.exploration import opening
from dtcore.exploration.history import Exploration
from dtcore.model import Model
from dtcore.options import Options
from dtcore.read.source import Source
from dtcore.table.table import Table
from tui.actions import ACTIONS
from tui.dialogs.form import Question
from tui.dialogs.saving import save
from tui.jobs import Job
from tui.loading import Loaded, is_quick, load
from tui.recovery import Recovery
from tui.screens.base import Base
from tui.screens.chooser import Chooser
from tui.screens.explorer import Explorer
from tui.screens.setup import Setting, SetUp
from tui.session import Session
from tui.typeahead import TypeAhead, Typed

WELCOME = "⏎ splits at the cursor, n explains the next step, g grows the whole tree."


class ExplorerApp(App[None]):
    CSS_PATH = "app.tcss"
    TITLE = "dtree-tui"

    def __init__(
        self, source: Any = None, options: dict[str, Any] | None = None, data: Source | None = None
    ) -> None:
        """Small data is read here, so that a mistake is reported before the screen changes."""
        super().__init__()
        self.given = options or {}
        Options().changed(self.given)
        self.explorer: Explorer | None = None
        self.source: Source | None = None
        self.recovery, self.type_ahead = Recovery(), TypeAhead(self)
        self.failure: str | None = None
        self.left_on_purpose = False
        self._first = None if source is None else partial(load, source, self.given, data)
        self._loaded = self._first(silent) if self._first and is_quick(source, data) else None

    @property
    def model(self) -> Model | None:
        return self.explorer.session.exploration.model if self.explorer else None

    def on_mount(self) -> None:
        self.animation_level = "none"
        if not self.is_headless:
            tune_for_latency()
            for name in ("SIGHUP", "SIGTERM"):
                if hasattr(signal, name):
                    signal.signal(getattr(signal, name), self._hung_up)
        if self._loaded and not isinstance(self._loaded.content, Setting):
            self._show(self._loaded)
            return
        self.push_screen(chooser := Chooser())
        if self._loaded:
            self._show(self._loaded)
        elif self._first:
            self.call_later(self._load, self._first, chooser, fatal=True)

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, Typed) or event.is_forwarded or self.type_ahead.admits(event):
            await super().on_event(event)

    def _hung_up(self, number: int, _: object) -> None:
        self.recovery.flush()
        if number == signal.SIGTERM:
            self.call_later(self.exit, return_code=128 + number)
        else:  # there is no terminal left to restore
            os._exit(128 + number)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, Explorer):
            for name, action in ACTIONS.items():
                keys = "  ".join(action.shown_keys).replace("[", "\\[")
                yield SystemCommand(action.about, keys, partial(screen.action_run, name))
        yield SystemCommand("Change the theme", "light or dark", self.action_change_theme)

    # Opening

    def choose(self) -> None:
        self.push_screen(Chooser())

    def open(self, source: Source, screen: Base, reading: dict[str, Any] | None = None) -> None:
        """Options from the command line apply only until a first table is open."""
        options = ({} if self.explorer else self.given) | (reading or {})
        screen.jobs.patience = 0.5 if is_quick(source) else 0
        self._load(partial(load, source, options, None), screen)

    def _load(self, work: Callable[[Progress], Loaded], screen: Base, fatal: bool = False) -> None:
        def then(job: Job[Loaded]) -> None:
            if job.value is not None:
                self._show(job.value)
            elif fatal:
                self.failure = job.error
                self.exit()
            else:
                screen.say(job.error or "", is_error=True)

        screen.jobs.start("open", "Reading", work, then)
        screen.redraw()

    def _show(self, loaded: Loaded) -> None:
        if isinstance(loaded.content, Setting):

            def start(table: Table) -> None:
                self._show(loaded._replace(content=opening.Resumed(opening.start(table), "")))

            self.push_screen(screen := SetUp(loaded.source, loaded.content, start))
            if not screen.message.words:
                screen.say(self._work_waiting())
        else:
            self._unless_work_is_lost(
                "open the other", partial(self._explore, loaded, loaded.content)
            )

    def _explore(self, loaded: Loaded, opened: opening.Resumed) -> None:
        model, said = opened.model, [opened.message]
        if model.study and not opened.message:
            notes = [*model.study.table.problems, *model.study.table.sheet.notes]
            more = [f"T shows {len(notes) - 1} more."] * (len(notes) > 1)
            said = [*notes[:1], *more] or [WELCOME]
        if not loaded.recovered and (waiting := self._work_waiting()):
            said = [waiting, *said[: said != [WELCOME]]]
        while len(self.screen_stack) > 1:
            self.pop_screen()
        exploration = Exploration(model, saved=not loaded.recovered)
        self.source, self.explorer = loaded.source, Explorer(exploration, " ".join(said))
        self.explorer.saved_as = loaded.tree_path
        self.push_screen(self.explorer)
        if loaded.recovered:
            self.recovery.note(exploration)
            if self.recovery.flush():
                loaded.recovered.discard()
        if opened.changed is not None:
            self._offer_recompute(self.explorer, opened.changed)

    def _work_waiting(self) -> str:
        """What to say, at the start, of work that an earlier run left unsaved."""
        lost = None if self.explorer else self.recovery.newest()
        return f"Unsaved work on {lost.about}, is waiting: R takes it up." if lost else ""

    def _offer_recompute(self, explorer: Explorer, table: Table) -> None:
        work = partial(opening.on_new_rows, explorer.session.model, table)

        def recompute() -> None:
            explorer.attempt(lambda: explorer.session.change("Recomputing", work))

        question = (
            f"{table.sheet.origin.name} is not what this tree was grown on. Its splits can be kept "
            "and every figure recomputed on the new rows. Esc keeps it as saved, without data."
        )
        self.push_screen(
            Question("The data has changed", question, [("y", "recompute", recompute)])
        )

    def set_up_again(self, session: Session) -> None:
        model, explorer, table = session.model, self.explorer, session.model.data.table

        def start(new: Table) -> None:
            self.pop_screen()
            if new is not table and explorer:
                work = partial(opening.configure, model, new.options, new.sheet)
                explorer.attempt(lambda: session.change("Recomputing", work))

        self.push_screen(SetUp(self.source, Setting(table.options, table.sheet, table), start))

    def offer_recovery(self) -> None:
        screen, lost = self.screen, self.recovery.newest()
        if lost is None or not isinstance(screen, Base):
            raise DtreeError("No unsaved work is waiting.")

        def work(progress: Progress) -> Loaded:
            return load(lost.path, {}, None, progress)._replace(tree_path=None, recovered=lost)

        def discard() -> None:
            screen.attempt(lost.discard)
            screen.attempt(lambda: screen.say("Discarded."))

        answers = [
            ("y", "take it up", lambda: self._load(work, screen)),
            ("d", "discard it", discard),
        ]
        self.push_screen(
            Question("Unsaved work", f"A tree on {lost.about}, was never saved.", answers)
        )

    # Leaving

    async def action_quit(self) -> None:
        self.leave()

    def leave(self) -> None:
        def go() -> None:
            self.left_on_purpose = True
            self.exit()

        self._unless_work_is_lost("quit", go)

    def _unless_work_is_lost(self, verb: str, go: Callable[[], None]) -> None:
        explorer = self.explorer
        if explorer is None or not explorer.session.exploration.unsaved:
            go()
            return
        answers: list[tuple[str, str, Callable[[], object]]] = [
            ("s", f"save, then {verb}", partial(save, explorer, go)),
            ("y", f"{verb} without saving", go),
        ]
        self.push_screen(
            Question("Unsaved work", "The tree has changes that are not saved.", answers)
        )


def tune_for_latency() -> None:
    """Keep a busy worker thread from holding up the keys."""
    # Each of the interface's many short calls into C has to win the interpreter back.
    sys.setswitchinterval(0.0002)
    # A full collection stops every thread while it walks through the libraries and each node of a
    # large tree. Trees have no cycles to find, so it can be rare.
    gc.freeze()
    gc.set_threshold(2000, 10, 500)
