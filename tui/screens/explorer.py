"""The explorer's screen: which view is where, and which has the keys."""

from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container

from dtcore.errors import DtreeError
from dtcore.exploration.history import Exploration
from dtcore.util.files import Stamp
from tui.actions.registry import ACTIONS, FOOTER, GROUPS
from tui.dialogs.help import Help
from tui.screens.base import BaseScreen
from tui.state.session import Message, Session
from tui.views import charts, pruning
from tui.views.candidates import CandidatesView
from tui.views.curve import CurveView
from tui.views.header import headline
from tui.views.leaves import LeavesView
from tui.views.predictions import PredictionsView
from tui.views.rows import RowsView
from tui.views.scores import ScoresView
from tui.views.tree import TreeView
from tui.views.view import View
from tui.views.working import WorkingView
from tui.widgets.panel import Panel, clickable, key_hints
from tui.widgets.theme import DIM, theme_of

FOUR_PANELS_FROM = 110, 30
ARROWS = ("up", "down", "left", "right", "far_left", "far_right")
ACTION_OF_KEY = {key: name for name, action in ACTIONS.items() for key in action.keys.split(",")}


class Views:
    def __init__(self, session: Session) -> None:
        self.tree: TreeView = TreeView(session)
        self.candidates = CandidatesView(session)
        self.steps, self.path = pruning.StepsView(session), pruning.PathView(session)
        self.working, self.curve = WorkingView(session), CurveView(session)
        self.predictions = PredictionsView(session)
        self.rows, self.leaves = RowsView(session), LeavesView(session)
        self.tabs: list[View] = [
            *(self.working, self.path, self.curve, self.predictions, charts.FitView(session)),
            *(ScoresView(session), self.rows, self.leaves),
            *(charts.RocView(session), charts.LiftView(session), charts.SizeView(session)),
        ]


class Explorer(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(action.keys, f"run('{action.name}')", show=False) for action in ACTIONS.values()
    ]

    def __init__(self, exploration: Exploration, message: str = "") -> None:
        super().__init__()
        self.session: Session = Session(exploration, self.jobs)
        self.session.say(message)
        self.views: Views = Views(self.session)
        self.tree_panel = Panel(self.views.tree, "tree")
        self.splits = self.active = Panel(self.views.candidates, "splits")
        self.working = Panel(self.views.working, "working")
        self.side = Panel(self.views.working, "side")
        self.zoomed: Panel | None = None
        self._before_zoom = self.active
        self.view_was_chosen = False
        self.last_search = ""
        self.saved_as: str | None = None
        self.saved_stamp: Stamp | None = None
        """Of that file, as it was opened or last saved."""

    def compose(self) -> ComposeResult:
        yield self.head
        yield Container(self.tree_panel, self.splits, self.working, self.side, id="panels")
        yield self.status
        yield self.foot

    @property
    def message(self) -> Message:
        return self.session.message

    def say(self, words: str, is_error: bool = False) -> None:
        self.session.say(words, is_error)

    @property
    def view(self) -> View:
        assert isinstance(self.active.view, View)
        return self.active.view

    @property
    def wide(self) -> bool:
        return self.size.width >= FOUR_PANELS_FROM[0] and self.size.height >= FOUR_PANELS_FROM[1]

    @property
    def panels(self) -> list[Panel]:
        return [self.splits, self.tree_panel, *[self.working] * self.wide, self.side]

    @property
    def tabs(self) -> list[View]:
        """On a small screen the working shares the side panel."""
        return [view for view in self.views.tabs[self.wide :] if view.available]

    # Actions

    def action_run(self, name: str) -> None:
        def act() -> None:
            self.say("")
            if name != "cancel":
                self.jobs.resume()
            if ACTIONS[name].changes:
                self.check_free()
            ACTIONS[name].run(self)

        self.attempt(act)

    def action_tab(self, index: int) -> None:
        self.attempt(lambda: self.show_view(self.views.tabs[index]))

    def on_panel_touched(self, touched: Panel.Touched) -> None:
        self.active = touched.panel if touched.takes_focus else self.active
        self.attempt(touched.act)

    def prepare_for(self, key: str) -> bool:
        session, name = self.session, ACTION_OF_KEY.get(key)
        if name in (None, "cancel", "help", "quit"):
            return False
        if self.jobs.busy("change"):
            return session.is_splitting
        if session.pruning or (name in ARROWS and not self.view.moves_candidates):
            return False
        if name in ("up", "down", "stability", "lookahead", "include"):
            session.request_ranking()
            return self.jobs.is_pending(session.ranking_task)
        if name in (*ARROWS, "split", "edit", "best"):
            session.request_candidates()
            return any(map(self.jobs.is_pending, (session.ranking_task, session.choices_task)))
        return False

    def check_free(self) -> None:
        if self.jobs.busy("change"):
            raise DtreeError("Wait for the work in progress, or press Esc to cancel it.")
        if self.session.pruning:
            raise DtreeError("First take this pruning with ⏎, or leave it with Esc.")

    def cycle_focus(self, steps: int) -> None:
        self.active = self.panels[(self.panels.index(self.active) + steps) % len(self.panels)]
        self.zoomed = self.zoomed and self.active

    def cycle_view(self, steps: int) -> None:
        tabs = self.tabs
        at = next((index for index, view in enumerate(tabs) if view is self.side.view), 0)
        self.show_view(tabs[(at + steps) % len(tabs)], focus=bool(self.zoomed))

    def show_view(self, view: View, focus: bool = False) -> None:
        self.side.view, self.view_was_chosen = view, True
        if focus:
            self.active, self.zoomed = self.side, self.zoomed and self.side

    def suggest_predictions(self) -> None:
        if not self.view_was_chosen:
            self.side.view = self.views.predictions

    def zoom(self) -> None:
        """The candidates have room already, so from them it is the side panel that is enlarged."""
        if self.zoomed:
            self.zoomed = None
            self.active = self._before_zoom
        else:
            self._before_zoom = self.active
            self.zoomed = self.active = self.side if self.active is self.splits else self.active

    def help(self) -> None:
        self.app.push_screen(Help(GROUPS))

    # Drawing

    def update(self) -> None:
        super().update()
        self._autosave()

    def prepare(self) -> None:
        self._arrange()
        for panel in self.panels:
            panel.request()
        self.jobs.request(self.session.scores_task)
        self.jobs.cancel_unrequested()

    def draw(self) -> None:
        session, theme, width = self.session, theme_of(self.app), self.size.width
        self.tree_panel.draw(
            self.active is self.tree_panel, hint="Tab to walk" * (self.active is self.splits)
        )
        self.splits.draw(self.active is self.splits)
        self.working.draw(self.active is self.working)
        hint = (
            "z back"
            if self.zoomed
            else "z zoom" + " · a axes" * (self.side.view is self.views.predictions)
        )
        self.side.draw(self.active is self.side, self._tab_titles(), hint)
        self.head.show([headline(session, width)])
        self.foot.show([key_hints(self._hints(), width, theme)])

    def _autosave(self) -> None:
        if self.app.explorer is self:
            self.app.recovery.note(self.session.exploration)
        if problem := self.app.recovery.problem:
            self.app.recovery.problem = None
            self.say(problem, is_error=True)
            self.draw_status()

    def _arrange(self) -> None:
        self.splits.view = self.views.steps if self.session.pruning else self.views.candidates
        if self.side.view not in self.tabs:
            self.side.view = self.tabs[0]
        if self.active not in self.panels:
            self.active, self.zoomed = self.splits, None
        self.set_class(self.wide, "wide")
        self.set_class(self.session.model.root.holdout_stats is not None, "holdout")
        self.set_class(self.zoomed is not None, "zoomed")
        crowded_out = None if self.wide or self.zoomed else self._crowded_out()
        self.set_class(crowded_out is self.side, "tree-alone")
        for panel in (self.tree_panel, self.splits, self.working, self.side):
            shown = panel in self.panels and panel is not crowded_out
            panel.display = shown and self.zoomed in (None, panel)

    def _crowded_out(self) -> Panel | None:
        """On a small screen, a list of rows or a tree with all its rates needs the full width."""
        view, in_tree = self.side.view, self.active is self.tree_panel
        if isinstance(view, View) and view.needs_width:
            return self.side if in_tree else self.tree_panel
        session = self.session
        crowded = session.label is not None and session.model.root.holdout_stats is not None
        wanted = (
            self.active is self.side or session.pruning or (self.view_was_chosen and not in_tree)
        )
        return self.side if crowded and not wanted else None

    def _tab_titles(self) -> Text:
        """As many tabs as fit, from a little before the open one."""
        tabs, room = self.tabs, self.side.size.width - 4
        at = next(index for index, view in enumerate(tabs) if view is self.side.view)

        def length(start: int, stop: int) -> int:
            return sum(len(view.name) + 3 for view in tabs[start:stop]) - 1 + 2 * (start > 0)

        start = next((s for s in range(at) if length(s, at + 2) <= room), at)
        stop = max(
            (s for s in range(at + 1, len(tabs) + 1) if length(start, s) <= room), default=at + 1
        )
        open_tab = theme_of(self.app).key + Style(reverse=self.app.no_color or None)
        names = [
            Text(
                view.name,
                (open_tab if view is self.side.view else DIM)
                + clickable(f"screen.tab({self.views.tabs.index(view)})"),
            )
            for view in tabs[start:stop]
        ]
        return Text.assemble("‹ " * (start > 0), Text(" │ ").join(names), " ›" * (stop < len(tabs)))

    def _hints(self) -> list[tuple[str, str, str]]:
        labels = {name: name for name, least in FOOTER.items() if self.size.width >= least}
        if self.session.pruning:
            labels = {
                "split": "take it",
                "best": "its pick",
                "cancel": "leave",
                "view": "view",
                "help": "help",
            }
        elif self.view is self.views.rows:
            labels = {
                "split": "path",
                "wrong": "wrong/all",
                "panel": "panel",
                "view": "view",
                "zoom": "zoom",
                "help": "help",
                "quit": "quit",
            }
        elif self.view is self.views.leaves:
            labels["split"] = "go to"
        arrows = [
            (keys, label, "") for keys, label in zip(("↑↓", "←→"), self.view.arrows, strict=True)
        ]
        return arrows + [
            (ACTIONS[name].shown_keys[0], label, f"screen.run('{name}')")
            for name, label in labels.items()
        ]
