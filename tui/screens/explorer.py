"""The explorer's screen: it runs the actions, and puts the workspace's views into panels."""

from collections.abc import Callable
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import ModalScreen

from dtcore.exploration.history import Exploration
from tui.actions.action import Navigator, Waits
from tui.actions.footer import footer_hints
from tui.actions.registry import ACTION_OF_KEY, ACTIONS
from tui.screens.base import BaseScreen
from tui.state.session import Message, Session
from tui.views.header import headline
from tui.views.workspace import Slot, Workspace
from tui.widgets.panel import Panel, key_hints
from tui.widgets.tabs import tab_titles
from tui.widgets.theme import theme_of


class Explorer(BaseScreen):
    """The main screen: a tree, the candidates at its selected node, and views of both."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(action.keys, f"run('{action.name}')", show=False) for action in ACTIONS.values()
    ]

    def __init__(
        self, exploration: Exploration, navigator: Navigator, autosave: Callable[[], None]
    ) -> None:
        """`autosave` is called after every update."""
        super().__init__()
        self.session = Session(exploration, self.jobs)
        self.workspace = Workspace(self.session)
        self.navigator, self._autosave = navigator, autosave
        self.panels = {slot: Panel(self.workspace.view_in(slot), slot.value) for slot in Slot}

    def compose(self) -> ComposeResult:
        yield self.head
        yield Container(*self.panels.values(), id="panels")
        yield self.status
        yield self.foot

    @property
    def message(self) -> Message:
        return self.session.message

    def say(self, words: str, is_error: bool = False) -> None:
        self.session.say(words, is_error)

    def open_dialog(self, dialog: ModalScreen[None]) -> None:
        self.app.push_screen(dialog)

    def copy_to_clipboard(self, words: str) -> None:
        self.app.copy_to_clipboard(words)

    # Keys and the mouse

    def action_run(self, name: str) -> None:
        def act() -> None:
            self.say("")
            if name != "cancel":
                self.jobs.resume()
            if ACTIONS[name].changes:
                self.session.check_free()
            ACTIONS[name].run(self.session, self)

        self.attempt(act)

    def action_tab(self, index: int) -> None:
        self.attempt(lambda: self.workspace.show_view(self.workspace.views.tabs[index]))

    def on_panel_touched(self, touched: Panel.Touched) -> None:
        if touched.takes_focus:
            self.workspace.active = Slot(touched.panel.id)
        self.attempt(touched.act)

    def prepare_for(self, key: str) -> bool:
        session, action = self.session, ACTION_OF_KEY.get(key)
        if action is None or action.waits is Waits.NEVER:
            return False
        if self.jobs.busy("change"):
            return session.is_splitting
        if session.pruning or (action.is_arrow and not self.workspace.view.moves_candidates):
            return False
        if action.waits is Waits.FOR_RANKING:
            session.request_ranking()
            return self.jobs.is_pending(session.ranking_task)
        if action.waits is Waits.FOR_CANDIDATES:
            session.request_candidates()
            return any(map(self.jobs.is_pending, (session.ranking_task, session.choices_task)))
        return False

    # Updating

    def update(self) -> None:
        super().update()
        self._autosave()  # last, so that its thread does not hold up the drawing

    def prepare(self) -> None:
        self._place_panels()
        for panel in self.panels.values():
            panel.request()
        self.jobs.request(self.session.scores_task)
        self.jobs.cancel_unrequested()

    def _place_panels(self) -> None:
        workspace = self.workspace
        workspace.fit(*self.size)
        self.set_class(workspace.wide, "wide")
        self.set_class(self.session.model.root.holdout_stats is not None, "holdout")
        self.set_class(workspace.zoomed is not None, "zoomed")
        self.set_class(workspace.crowded_out is Slot.SIDE, "tree-alone")
        for slot, panel in self.panels.items():
            panel.view, panel.display = workspace.view_in(slot), slot in workspace.shown

    def draw(self) -> None:
        workspace, width = self.workspace, self.size.width
        for slot, panel in self.panels.items():
            title = self._tab_titles() if slot is Slot.SIDE else None
            panel.draw(slot is workspace.active, title, self._border_hint(slot))
        self.head.show([headline(self.session, width)])
        self.foot.show([key_hints(footer_hints(workspace, width), width, theme_of(self.app))])

    def _border_hint(self, slot: Slot) -> str:
        workspace = self.workspace
        if slot is Slot.TREE and workspace.active is Slot.SPLITS:
            return "Tab to walk"
        if slot is not Slot.SIDE:
            return ""
        if workspace.zoomed:
            return "z back"
        return "z zoom · a axes" if workspace.side_view is workspace.views.predictions else "z zoom"

    def _tab_titles(self) -> Text:
        workspace, tabs = self.workspace, self.workspace.tabs
        return tab_titles(
            [(view.name, f"screen.tab({workspace.views.tabs.index(view)})") for view in tabs],
            tabs.index(workspace.side_view),
            self.panels[Slot.SIDE].size.width - 4,
            theme_of(self.app).key + Style(reverse=self.app.no_color or None),
        )
