"""The explorer's screen: it runs the actions, and puts the workspace's views into panels."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.geometry import Size

from dtcore.session import Exploration
from tui.actions.action import Navigator, Waits
from tui.actions.footer import footer, workspace_bar
from tui.actions.registry import ACTION_OF_KEY, ACTIONS
from tui.screens.base import BaseScreen
from tui.state.open_tree import Message
from tui.state.session import Session
from tui.views.arrangements import Place, Space
from tui.views.header import headline
from tui.views.view import View
from tui.views.workspace import Workspace
from tui.widgets.panel import Panel, Strips
from tui.widgets.tabs import tab_titles
from tui.widgets.theme import theme_of

MOST_PANELS = 5
OTHER_LINES = 4
"""The header, the status line, the workspaces and the keys."""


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
        self.panels = [Panel(self.workspace.view) for _ in range(MOST_PANELS)]
        self.bar = Strips(id="workspaces")

    def compose(self) -> ComposeResult:
        yield self.head
        yield Container(*self.panels, id="panels")
        yield from (self.bar, self.foot, self.status)

    @property
    def message(self) -> Message:
        return self.session.message

    def say(self, words: str, is_error: bool = False) -> None:
        self.session.say(words, is_error)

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

    def action_tab(self, place: int, tab: int) -> None:
        self.attempt(lambda: self.workspace.show(self.workspace.places[place].tabs[tab]))

    def on_key(self, event: events.Key) -> None:
        """While the candidates are being filtered, letters are typed and are not commands."""
        session = self.session
        typed = session.cursor.filter
        if typed is not None and (event.is_printable or event.key == "backspace"):
            event.stop().prevent_default()
            typed = typed + (event.character or "") if event.is_printable else typed[:-1]
            session.cursor = replace(session.cursor, filter=typed, column=None, index=None)
            self.attempt(lambda: self.say(""))

    def on_paste(self, event: events.Paste) -> None:
        self.hint_at_pasting(event.text, "O")

    def on_panel_touched(self, touched: Panel.Touched) -> None:
        if touched.takes_focus and isinstance(view := touched.panel.view, View):
            self.workspace.view = view
        self.attempt(touched.act)

    def prepare_for(self, key: str) -> bool:
        session, action = self.session, ACTION_OF_KEY.get(key)
        if action is None or action.waits is Waits.NEVER:
            return False
        if self.jobs.busy("change"):
            return session.is_splitting
        leaves = self.workspace.views.leaves
        needs_leaf = self.workspace.space is Space.SEGMENTS and (action.is_arrow or action.changes)
        if needs_leaf and leaves.listing is None and self.jobs.is_pending(leaves.task):
            return True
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
        session, workspace = self.session, self.workspace
        workspace.views.leaves.theme = theme_of(self.app)  # it measures the table that it draws
        workspace.fit(Size(self.size.width, max(self.size.height - OTHER_LINES, 0)))
        session.is_choosing = (
            workspace.view.moves_candidates or workspace.view is workspace.views.working
        )
        if workspace.view is not workspace.views.candidates:
            session.stop_filtering()
        for panel in self.panels[len(workspace.places) :]:
            panel.display = False
        for panel, place in zip(self.panels, workspace.places, strict=False):
            panel.place(place.view, place.region)
            panel.request()
        self.jobs.request(session.scores_task)
        self.jobs.request(session.trial_score_task)
        self.jobs.cancel_unrequested()

    def draw(self) -> None:
        workspace, width, theme = self.workspace, self.size.width, theme_of(self.app)
        for index, place in enumerate(workspace.places):
            title = self._tab_titles(index, place) if len(place.tabs) > 1 else None
            self.panels[index].draw(place.view is workspace.view, title, self._hint(place.view))
        self.head.show([headline(self.session, width, theme)])
        self.bar.show([workspace_bar(workspace, width, theme)])
        self.foot.show([footer(workspace, width, theme)])

    def place_status(self, lines: int) -> None:
        """A longer message covers the workspaces and then the panels, so that those keep still."""
        self.status.styles.height = max(lines, 1)
        self.status.styles.offset = 0, self.size.height - 1 - max(lines, 2)

    def _hint(self, view: View) -> str:
        workspace = self.workspace
        if workspace.is_zoomed:
            return "z back"
        if view is not workspace.views.tree:
            return ""
        other = "D diagram" if workspace.views.is_outline else "D outline"
        return other if view is workspace.view else f"Tab to walk · {other}"

    def _tab_titles(self, index: int, place: Place) -> Text:
        names = (view.title if view is place.view else view.tab for view in place.tabs)
        return tab_titles(
            [(name, f"screen.tab({index}, {tab})") for tab, name in enumerate(names)],
            place.tabs.index(place.view),
            place.region.width - 6,
            theme_of(self.app).open_tab,
        )
