"""Moving between screens: opening data, and leaving it without losing work."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import Any

from textual.app import App

from dtcore import text
from dtcore.database import RemoteTable, is_server_or_database_file
from dtcore.errors import DtreeError
from dtcore.explain import import_notes
from dtcore.files import Input
from dtcore.fit import TableDataset
from dtcore.passwords import without_passwords
from dtcore.read import Origin, Source
from dtcore.session import EvaluatedTree, Exploration, PracticeRound, ResumedTree, change_settings
from dtcore.state import ModelState
from tui.dialogs.connecting import ask_before_connecting
from tui.dialogs.leaving import UnsavedQuestion, ask_before_leaving
from tui.runtime.jobs import Work, after
from tui.runtime.recovery import Recovery, RecoveryCopy
from tui.screens.base import BaseScreen
from tui.screens.chooser import Chooser
from tui.screens.evaluation import EvaluationBrowser, EvaluationScreen
from tui.screens.explorer import Explorer
from tui.screens.practice import Practice
from tui.screens.setup import SetUp
from tui.screens.starting import Starting
from tui.screens.tables import TableChooser
from tui.screens.unsaved import Unsaved
from tui.state.loading import Catalog, Loaded, is_quick, load
from tui.state.setting import Setting

SCIPY_LOADS_AFTER = 0.8
RETURNED = "Saved or not, explore() returns the present tree, with all your changes."
WELCOME = "Enter makes the split, w shows its arithmetic, and g grows the whole tree."


def _opening_notes(opened: ResumedTree) -> list[str]:
    """The message about a model that has just been opened, the most important sentence first."""
    dataset = opened.model.dataset
    if opened.message or dataset is None:
        return [opened.message]
    notes = [*import_notes(opened.model.schema), *dataset.problems, *dataset.table.notes]
    if dataset.table.is_remote:
        notes += dataset.notes
    else:
        notes += dataset.schema.unused.notes(dataset.target.name)
    if len(notes) > 1:
        return [
            notes[0],
            f'"Set up the table" in Ctrl+P has {text.plural(len(notes) - 1, "more note")}.',
        ]
    return notes


class Navigation:
    """The stack of screens, the explorer that is open, and its recovery copies."""

    def __init__(
        self, app: App[None], source: Any, options: dict[str, Any], data: Source | None
    ) -> None:
        self.app, self.given, self.recovery = app, options, Recovery()
        self.explorer: Explorer | None = None
        self.source: Source | None = None
        self.database = str(source) if is_server_or_database_file(source) else ""
        """The last one that was named."""
        self.piped: Input = None
        """The file behind standard input, which nothing may replace."""
        self.returns_model = False
        """Whether Python started the explorer, and gets its tree at the end."""
        self.left_on_purpose = False
        self._evaluated_on = ""
        self._first = None if source is None else partial(load, source, options, data)
        self._first_sources = source, data
        self._loaded: Loaded | None = None

    # Opening

    def read_if_small(self) -> None:
        """Read what was named at the start, unless that may take a while."""
        if self._first and is_quick(*self._first_sources) and not self.given.get("query"):
            self._loaded = self._first()

    def begin(self, starting: Starting) -> None:
        """Go on from the opening screen, once what was named has been read."""

        def show_chooser() -> None:
            self.app.push_screen(Chooser(self, can_go_back=False))

        def show(loaded: Loaded) -> None:
            if not loaded.is_ready:  # Esc goes back to it from the set-up
                show_chooser()
            self.show_loaded(loaded)

        if self._loaded:
            show(self._loaded)
        elif self._first:
            starting.read(self._first, then=show, cancelled=show_chooser)
        else:
            show_chooser()

    def _load(self, work: Work[Loaded], screen: BaseScreen) -> None:
        def show(loaded: Loaded) -> None:
            screen.say("")
            self.show_loaded(loaded)

        screen.jobs.start("open", "Reading", work, show)

    def choose_table(self) -> None:
        self.app.push_screen(Chooser(self, can_go_back=True))

    def options_with(self, reading: Mapping[str, Any]) -> dict[str, Any]:
        """Options from the command line apply only until a first table is open."""
        return {**({} if self.explorer else self.given), **reading}

    def open(
        self, source: Source, screen: BaseScreen, reading: dict[str, Any] | None = None
    ) -> None:
        screen.jobs.patience = 0.5 if is_quick(source) else 0
        self._load(self.loading(source, reading or {}), screen)

    def loading(self, source: Source, reading: Mapping[str, Any]) -> Work[Loaded]:
        if is_server_or_database_file(source):
            self.database = str(source)
        return partial(load, source, self.options_with(reading), None)

    def show_loaded(self, loaded: Loaded) -> None:
        if isinstance(catalog := loaded.content, Catalog):
            work = partial(self.loading, catalog.source)
            self.app.push_screen(TableChooser(self, catalog, work, self.show_loaded))
        elif isinstance(loaded.content, ResumedTree) and loaded.content.question:
            self._ask_before_connecting(loaded, loaded.content)
        elif isinstance(loaded.content, Setting):

            def start(dataset: TableDataset) -> None:
                self.show_loaded(
                    loaded._replace(content=ResumedTree(ModelState.planted(dataset), ""))
                )

            self.app.push_screen(
                screen := SetUp(loaded.source, loaded.content, start, self.offer_recovery)
            )
            screen.was_named = self.explorer is None and self._first is not None
            waiting = self._work_waiting(loaded.content.table.origin)
            if waiting and not loaded.content.problem:
                screen.say(waiting)
        elif isinstance(loaded.content, ResumedTree):
            self._unless_work_is_lost(
                "open the other", partial(self._explore, loaded, loaded.content)
            )

    def _ask_before_connecting(self, loaded: Loaded, opened: ResumedTree) -> None:
        screen = next(one for one in self.app.screen_stack[::-1] if isinstance(one, BaseScreen))
        screen.jobs.patience = 0
        ask_before_connecting(loaded, opened, screen, screen.jobs, self.show_loaded)

    def _explore(self, loaded: Loaded, opened: ResumedTree) -> None:
        said = _opening_notes(opened)
        if not loaded.recovered and (waiting := self._work_waiting(opened.model.schema.origin)):
            said = [waiting, *said[:1]]
        while len(self.app.screen_stack) > 1:
            self.app.pop_screen()
        exploration = Exploration(opened.model, saved=not loaded.recovered)
        self.source, self.explorer = loaded.source, Explorer(exploration, self, self._autosave)
        session = self.explorer.session
        session.saved_as, session.saved_stamp = loaded.tree_path, loaded.tree_stamp
        session.piped = self.piped
        session.say(" ".join(said) or WELCOME)
        self.app.push_screen(self.explorer)
        if opened.model.classes is None:  # the segments' intervals need it, and no key is to wait
            load_scipy = threading.Thread(target=import_module, args=["scipy.special"], daemon=True)
            after(SCIPY_LOADS_AFTER, self.app, load_scipy.start)
        if loaded.recovered:
            self.recovery.note(exploration)
            if self.recovery.flush():
                loaded.recovered.discard()
        if loaded.evaluated:
            self._show_evaluation(loaded.evaluated).say(loaded.why_evaluated)

    def _work_waiting(self, origin: Origin) -> str:
        """The message about work on this table that an earlier run left unsaved, if any."""
        if any(copy.belongs_to(origin) for copy in self.recovery.left_behind()):
            return 'You have unsaved work on this table. Choose "Restore unsaved work" in Ctrl+P.'
        return ""

    def evaluate(self) -> None:
        """Ask for the rows to evaluate the present tree on."""
        assert self.explorer is not None
        model = self.explorer.session.model
        self.app.push_screen(
            EvaluationBrowser(self, model, self._evaluated_on, self._show_evaluation)
        )

    def _show_evaluation(self, result: EvaluatedTree) -> EvaluationScreen:
        assert self.explorer is not None
        while self.app.screen is not self.explorer:
            self.app.pop_screen()
        self._evaluated_on = (
            without_passwords(result.source) if isinstance(result.source, str) else ""
        )
        self.app.push_screen(
            screen := EvaluationScreen(self.explorer.session, result, self.evaluate)
        )
        return screen

    def practise(self, first: PracticeRound) -> None:
        assert self.explorer is not None
        self.app.push_screen(Practice(self.explorer.session.model, first, self.explorer.say))

    def set_up_again(self) -> None:
        explorer = self.explorer
        assert explorer is not None
        model, dataset = explorer.session.model, explorer.session.model.data

        def start(new: TableDataset) -> None:
            self.app.pop_screen()
            if new is not dataset:
                work = partial(change_settings, model, new.options, new.table)
                explorer.attempt(lambda: explorer.session.change("Recomputing", work))

        setting = Setting(dataset.options, dataset.table, dataset)
        origin = dataset.table.origin  # a refit changes the data
        source = origin.connection or origin.location or self.source
        self.app.push_screen(screen := SetUp(source, setting, start, self.offer_recovery))
        if isinstance(dataset.table, RemoteTable) and dataset.table.rows_changed:
            screen.call_later(screen.read_again)

    def offer_recovery(self) -> None:
        if not (copies := self.recovery.left_behind()):
            raise DtreeError("No unsaved work is waiting.")

        def restore(lost: RecoveryCopy, screen: BaseScreen) -> None:
            def work() -> Loaded:
                return load(lost.path, {}, lost.pasted)._replace(tree_path=None, recovered=lost)

            self._load(work, screen)

        self.app.push_screen(Unsaved(copies, restore))

    # Keeping work, and leaving

    @property
    def has_unsaved_work(self) -> bool:
        return bool(self.explorer and self.explorer.session.exploration.unsaved)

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

    def quit(self) -> None:
        screen = self.app.screen
        if isinstance(screen, SetUp) and screen.has_changes:
            screen.ask_before("quit", self.leave)
        elif not isinstance(screen, UnsavedQuestion):
            self.leave()

    def leave(self) -> None:
        def go() -> None:
            self.left_on_purpose = True
            self.app.exit()

        self._unless_work_is_lost("quit", go, RETURNED if self.returns_model else "")

    def _unless_work_is_lost(self, verb: str, go: Callable[[], None], remark: str = "") -> None:
        if self.explorer:
            ask_before_leaving(self.explorer.session, self.explorer, verb, go, remark)
        else:
            go()
