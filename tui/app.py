"""The application: opening data, moving between screens, and leaving without losing work."""

import asyncio
import shutil
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from contextvars import Context, copy_context
from functools import partial
from importlib import import_module
from typing import Any

from textual import events
from textual.app import App, SystemCommand
from textual.geometry import Size
from textual.screen import Screen

from dtcore.database.dataset import Data
from dtcore.errors import DtreeError, Progress, silent
from dtcore.explain.reasons import import_notes
from dtcore.exploration import opening
from dtcore.exploration.evaluating import Evaluated
from dtcore.exploration.history import Exploration
from dtcore.exploration.practice import Round
from dtcore.exploration.resuming import Resumed
from dtcore.model import Model
from dtcore.options import Options
from dtcore.read.database import has_tables, is_address
from dtcore.read.source import Source
from dtcore.util import text
from dtcore.util.files import Input
from dtcore.util.passwords import without_passwords
from tui.actions.registry import ACTIONS
from tui.dialogs.connecting import connection_form
from tui.dialogs.form import Question
from tui.dialogs.saving import save
from tui.runtime.failures import logged
from tui.runtime.jobs import Job, Work
from tui.runtime.recovery import Recovery, RecoveryCopy
from tui.runtime.typeahead import TypeAhead, Typed
from tui.screens.base import BaseScreen
from tui.screens.chooser import PASTING, Chooser
from tui.screens.evaluation import EvaluationBrowser, EvaluationScreen
from tui.screens.explorer import Explorer
from tui.screens.practice import Practice
from tui.screens.setup import SetUp
from tui.screens.tables import TableChooser
from tui.screens.unsaved import Unsaved
from tui.state.loading import Catalog, Loaded, Setting, is_quick, load, with_data
from tui.widgets.ascii import AsciiFilter
from tui.widgets.braille import shared_figure
from tui.widgets.theme import THEMES

PLOTS_LOAD_AFTER, SCIPY_LOADS_AFTER = 0.3, 0.8
WELCOME = "Enter makes the split under the cursor, n explains the next step, g grows all."


def _opening_notes(opened: Resumed) -> list[str]:
    """The message about a model that has just been opened, the most important sentence first."""
    dataset = opened.model.dataset
    if opened.message or dataset is None:
        return [opened.message]
    notes = [*import_notes(opened.model.schema), *dataset.problems, *dataset.table.notes]
    if dataset.table.remote:
        notes = [*notes, *dataset.notes]
    if len(notes) > 1:
        return [notes[0], f"Press T for {text.plural(len(notes) - 1, 'more note')}."]
    return notes


class _UnsavedQuestion(Question):
    """The question before unsaved work is left. Quitting does not ask it a second time."""


class ExplorerApp(App[None]):
    """The Textual application. It owns the stack of screens and the recovery copies."""

    CSS_PATH = "app.tcss"
    TITLE = "dtree-tui"

    def __init__(
        self,
        source: Any = None,
        options: dict[str, Any] | None = None,
        data: Source | None = None,
        ascii: bool = False,
    ) -> None:
        """Small data is read here, so that a mistake is reported before the screen changes."""
        super().__init__()
        self._filters.append(AsciiFilter(ascii, not self.no_color))
        for theme in THEMES:
            self.register_theme(theme)
        self.stylesheet.set_variables(self.get_css_variables())
        self.given = options or {}
        Options().changed(self.given)
        self.explorer: Explorer | None = None
        self.source: Source | None = None
        self._evaluated_on, self._database = "", str(source) if has_tables(source) else ""
        self.recovery, self.type_ahead = Recovery(), TypeAhead(self)
        self.failure: str | None = None
        self.left_on_purpose = False
        self.piped: Input = None
        """The file behind standard input, which nothing may replace."""
        self.polls_size = False
        """Off the main thread no signal tells of a new size."""
        self._own_loop: asyncio.AbstractEventLoop | None = None
        self._own_context: Context | None = None
        self._first = None if source is None else partial(load, source, self.given, data)
        is_named = isinstance(source, str)
        self._opening = f"Opening {without_passwords(source)}" if is_named else ""
        at_once = is_quick(source, data) and not self.given.get("query")
        self._loaded = self._first(silent) if self._first and at_once else None

    @property
    def model(self) -> Model | None:
        return self.explorer.session.exploration.model if self.explorer else None

    def on_mount(self) -> None:
        self.animation_level, self._own_loop = "none", asyncio.get_running_loop()
        self._own_context = copy_context()
        self.set_timer(PLOTS_LOAD_AFTER, threading.Thread(target=shared_figure, daemon=True).start)
        if self.polls_size:
            self.set_interval(0.2, self._check_size)
        if self._loaded and self._loaded.is_ready:
            self.show_loaded(self._loaded)
            return
        self.push_screen(chooser := Chooser(self, can_go_back=False))
        if self._loaded:
            self.show_loaded(self._loaded)
        elif self._first:
            chooser.say(self._opening)
            self.call_later(self._load, self._first, chooser, fatal=True)

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, Typed) or event.is_forwarded or self.type_ahead.admits(event):
            await super().on_event(event)

    def _check_size(self) -> None:
        if (size := Size(*shutil.get_terminal_size())) != self.size:
            self.post_message(events.Resize(size, size))

    def _fatal_error(self) -> None:
        """In place of Textual's traceback, which prints variables and so the table's values."""
        self.keep_work()
        kept = " The next start offers your unsaved work." if self._unsaved else ""
        cause = logged(self._exception or RuntimeError())
        self.failure = f"The explorer had to stop. {cause}{kept}"
        self.panic()

    def keep_work(self) -> None:
        """Write the recovery copies now. Any thread may call this."""
        if self.explorer and not self.left_on_purpose:
            self.recovery.note(self.explorer.session.exploration)
            self.recovery.flush()

    def _autosave(self) -> None:
        """Bring the recovery copies up to date in the background, and tell of a failure to."""
        if self.explorer is None:
            return
        self.recovery.note(self.explorer.session.exploration)
        if problem := self.recovery.problem:
            self.recovery.problem = None
            self.explorer.say(problem, is_error=True)
            self.explorer.draw_status()

    def close_recovery(self) -> None:
        """Leave the recovery copies behind, unless the user chose to quit."""
        self.recovery.close(keep=not self.left_on_purpose)

    def exit_from_thread(self) -> None:
        with suppress(RuntimeError):  # it has ended already
            if self._own_loop:
                self._own_loop.call_soon_threadsafe(self.exit, context=self._own_context)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, Explorer):
            for name, action in ACTIONS.items():
                keys = "  ".join(action.shown_keys).replace("[", "\\[")
                yield SystemCommand(action.about, keys, partial(screen.action_run, name))
        yield SystemCommand("Change the theme", "light or dark", self.action_change_theme)

    # Opening

    def choose_table(self) -> None:
        self.push_screen(Chooser(self, can_go_back=True))

    def options_with(self, reading: Mapping[str, Any]) -> dict[str, Any]:
        """Options from the command line apply only until a first table is open."""
        return {**({} if self.explorer else self.given), **reading}

    def open(
        self, source: Source, screen: BaseScreen, reading: dict[str, Any] | None = None
    ) -> None:
        screen.jobs.patience = 0.5 if is_quick(source) else 0
        self._load(self.loading(source, reading or {}), screen)

    def loading(self, source: Source, reading: Mapping[str, Any]) -> Work[Loaded]:
        if has_tables(source):
            self._database = str(source)
        return partial(load, source, self.options_with(reading), None)

    @property
    def database(self) -> str:
        """The last one that was named."""
        return self._database

    def _load(
        self, work: Callable[[Progress], Loaded], screen: BaseScreen, fatal: bool = False
    ) -> None:
        def then(job: Job[Loaded]) -> None:
            if job.value is not None:
                screen.say(PASTING if fatal else "")
                self.show_loaded(job.value)
            elif fatal:
                self.failure = job.error
                self.exit()
            else:
                screen.say(job.error or "", is_error=True)

        screen.jobs.start("open", "Reading", work, then)
        screen.update()

    def show_loaded(self, loaded: Loaded) -> None:
        if isinstance(catalog := loaded.content, Catalog):
            work = partial(self.loading, catalog.source)
            self.push_screen(TableChooser(self, catalog, work, self.show_loaded))
        elif isinstance(loaded.content, Resumed) and loaded.content.question:
            self._ask_before_connecting(loaded, loaded.content)
        elif isinstance(loaded.content, Setting):

            def start(dataset: Data) -> None:
                self.show_loaded(loaded._replace(content=Resumed(opening.start(dataset), "")))

            self.push_screen(
                screen := SetUp(loaded.source, loaded.content, start, self.offer_recovery)
            )
            screen.was_named = self.explorer is None and self._first is not None
            if not screen.message.words:
                screen.say(self._work_waiting())
        elif isinstance(loaded.content, Resumed):
            self._unless_work_is_lost(
                "open the other", partial(self._explore, loaded, loaded.content)
            )

    def _ask_before_connecting(self, loaded: Loaded, opened: Resumed, failure: str = "") -> None:
        screen = next(one for one in self.screen_stack[::-1] if isinstance(one, BaseScreen))
        place = loaded.data or opened.model.schema.origin.location

        def finished(job: Job[Loaded]) -> None:
            if job.value is None:
                self._ask_before_connecting(loaded, opened, f"{job.error}\n\n")
            else:
                self.show_loaded(job.value)

        def connect() -> None:
            screen.jobs.patience = 0
            screen.jobs.start("open", "Reading", partial(with_data, loaded), finished)

        def at(address: str) -> Work[Loaded]:
            return partial(with_data, loaded._replace(data=address))

        verb = "run it" if opened.model.schema.options.query else "connect"
        without = loaded._replace(content=opened._replace(question=""))
        answers: list[tuple[str, str, Callable[[], object]]] = [
            ("y", verb, connect),
            ("n", "open without them", partial(self.show_loaded, without)),
        ]
        if is_address(place):
            form = partial(connection_form, str(place), at, self.show_loaded)
            answers.insert(1, ("p", "with a password", lambda: self.push_screen(form())))
        self.push_screen(Question("Read the tree's rows?", failure + opened.question, answers))

    def _explore(self, loaded: Loaded, opened: Resumed) -> None:
        said = _opening_notes(opened)
        if not loaded.recovered and (waiting := self._work_waiting()):
            said = [waiting, *said[:1]]
        while len(self.screen_stack) > 1:
            self.pop_screen()
        exploration = Exploration(opened.model, saved=not loaded.recovered)
        self.source, self.explorer = loaded.source, Explorer(exploration, self, self._autosave)
        session = self.explorer.session
        session.saved_as, session.saved_stamp = loaded.tree_path, loaded.tree_stamp
        session.piped = self.piped
        session.say(" ".join(said) or WELCOME)
        self.push_screen(self.explorer)
        if opened.model.classes is None:  # the segments' intervals need it, and no key is to wait
            load_scipy = threading.Thread(target=import_module, args=["scipy.special"], daemon=True)
            self.set_timer(SCIPY_LOADS_AFTER, load_scipy.start)
        if loaded.recovered:
            self.recovery.note(exploration)
            if self.recovery.flush():
                loaded.recovered.discard()
        if loaded.evaluated:
            self._show_evaluation(loaded.evaluated).say(loaded.why_evaluated)

    def _work_waiting(self) -> str:
        """The message, at the start, about work that a recent run left unsaved."""
        lost = [] if self.explorer else [c for c in self.recovery.left_behind() if c.is_recent]
        return (
            f"Unsaved work on {lost[0].about}, is waiting. Press R to restore it." if lost else ""
        )

    def evaluate(self) -> None:
        """Ask for the rows to evaluate the present tree on."""
        assert self.explorer is not None
        model = self.explorer.session.model
        self.push_screen(EvaluationBrowser(self, model, self._evaluated_on, self._show_evaluation))

    def _show_evaluation(self, result: Evaluated) -> EvaluationScreen:
        assert self.explorer is not None
        while self.screen is not self.explorer:
            self.pop_screen()
        self._evaluated_on = (
            without_passwords(result.source) if isinstance(result.source, str) else ""
        )
        self.push_screen(screen := EvaluationScreen(self.explorer.session, result, self.evaluate))
        return screen

    def practise(self, first: Round) -> None:
        assert self.explorer is not None
        self.push_screen(Practice(self.explorer.session.model, first, self.explorer.say))

    def set_up_again(self) -> None:
        explorer = self.explorer
        assert explorer is not None
        model, dataset = explorer.session.model, explorer.session.model.data

        def start(new: Data) -> None:
            self.pop_screen()
            if new is not dataset:
                work = partial(opening.configure, model, new.options, new.table)
                explorer.attempt(lambda: explorer.session.change("Recomputing", work))

        setting = Setting(dataset.options, dataset.table, dataset)
        origin = dataset.table.origin  # a refit changes the data
        source = origin.connection or origin.location or self.source
        self.push_screen(screen := SetUp(source, setting, start, self.offer_recovery))
        if (remote := dataset.table.remote) and remote.survey.table.engine.rows_changed:
            screen.call_later(screen.read_again)

    def offer_recovery(self) -> None:
        if not (copies := self.recovery.left_behind()):
            raise DtreeError("No unsaved work is waiting.")

        def restore(lost: RecoveryCopy, screen: BaseScreen) -> None:
            def work(progress: Progress) -> Loaded:
                return load(lost.path, {}, lost.pasted, progress)._replace(
                    tree_path=None, recovered=lost
                )

            self._load(work, screen)

        self.push_screen(Unsaved(copies, restore))

    # Leaving

    async def action_quit(self) -> None:
        if isinstance(self.screen, SetUp) and self.screen.has_changes:
            self.screen.ask_before("quit", self.leave)
        elif not isinstance(self.screen, _UnsavedQuestion):
            self.leave()

    def leave(self) -> None:
        def go() -> None:
            self.left_on_purpose = True
            self.exit()

        self._unless_work_is_lost("quit", go)

    @property
    def _unsaved(self) -> list[Model]:
        return self.explorer.session.exploration.unsaved if self.explorer else []

    def _unless_work_is_lost(self, verb: str, go: Callable[[], None]) -> None:
        explorer, unsaved = self.explorer, self._unsaved
        if explorer is None or not unsaved:
            go()
            return
        model, again = unsaved[-1], partial(self._unless_work_is_lost, verb, go)
        said = ["The tree has changes that are not saved."] if model is self.model else []
        if earlier := [one.schema.target.name for one in unsaved if one is not self.model]:
            trees = "tree for {} is" if len(earlier) == 1 else "trees for {} are"
            said.append(f"The earlier {trees.format(text.listed(earlier, 3))} not saved.")
        answers: list[tuple[str, str, Callable[[], object]]] = [
            ("s", f"save, then {verb}", partial(save, explorer.session, explorer, model, again)),
            ("y", f"{verb} without saving", go),
        ]
        self.push_screen(_UnsavedQuestion("Unsaved work", " ".join(said), answers))
