"""The explorer's screen: it runs the actions, and shows one workspace of panels at a time."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult, SystemCommand
from textual.binding import ActiveBinding, Binding, BindingType
from textual.geometry import Size
from textual.widgets import ContentSwitcher

from dtcore.session import Exploration
from tui.actions import commands
from tui.actions.action import Navigator
from tui.actions.registry import ACTIONS
from tui.screens import panels
from tui.screens.base import Act, BaseScreen
from tui.screens.panels import ViewPanel, Workspace
from tui.state.open_tree import Message
from tui.state.session import Session
from tui.views.candidates import CandidatesView
from tui.views.charts import CurvesView, SizeView
from tui.views.column import ColumnView
from tui.views.diagram import DiagramView
from tui.views.header import headline, workspace_bar
from tui.views.leaves import LeavesView
from tui.views.predictions import PredictionsView
from tui.views.profile import ProfileView
from tui.views.pruning import StepsView
from tui.views.rows import RowsView
from tui.views.scores import ScoresView
from tui.views.view import View
from tui.views.working import WorkingView
from tui.widgets.panel import Strips, tab_titles
from tui.widgets.theme import theme_of

WIDE_FROM = Size(110, 30)
"""The smallest screen that has the wide layout."""
NOT_IN_PALETTE = "palette", "cancel", "panel", "panel_back"


def _while(mode: str, key: str, action: str, label: str = "", shown_as: str = "") -> Binding:
    """A key that goes before the panel's while the explorer is in some mode."""
    return Binding(
        key,
        f"in_mode({mode!r}, {action!r})",
        label,
        show=bool(label),
        key_display=shown_as or None,
        priority=True,
    )


class Explorer(BaseScreen):
    """The main screen: a tree, the candidates at its selected node, and views of both."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        _while("pruning", "left", "step_pruning(-1)", "smaller or larger", shown_as="←→"),
        _while("pruning", "right", "step_pruning(1)"),
        _while("pruning", "shift+left", "step_pruning(-1, True)"),
        _while("pruning", "shift+right", "step_pruning(1, True)"),
        _while("pruning", "enter", "take_pruning", "keep this tree"),
        _while("pruning", "b", "run('best')", "the best"),
        _while("pruning", "escape", "run('cancel')", "go back"),
        _while("sampling", "s", "run('sample')", "another sample"),
        _while("sampling", "escape", "run('cancel')", "back to your tree"),
        _while("filtering", "enter", "stop_filtering", "choose"),
        _while("filtering", "escape", "stop_filtering", "list all"),
        *(
            Binding(action.keys, f"run('{action.name}')", show=False)
            for action in ACTIONS.values()
            if action.keys
        ),
    ]

    def __init__(
        self, exploration: Exploration, navigator: Navigator, autosave: Callable[[], None]
    ) -> None:
        """`autosave` is called after every update."""
        super().__init__()
        self.session = session = Session(exploration, self.jobs)
        self.navigator, self._autosave = navigator, autosave
        self.diagram, self.candidates = DiagramView(session), CandidatesView(session)
        self.column, self.working = ColumnView(session), WorkingView(session)
        self.steps, self.sizes = StepsView(session), SizeView(session)
        self.predictions = PredictionsView(session)
        self.leaves, self.rows = LeavesView(session), RowsView(session)
        self.workspaces = {workspace.title: workspace for workspace in self._workspaces()}
        self.workspace = self.workspaces["Split"]
        self.panel = self.workspace.first
        """The panel that has the keys, also while the terminal has lost the focus."""
        self.is_zoomed = False
        self.shows_working = True
        """Without the working, Split has the narrow layout on any screen."""
        self.bar = Strips(id="bar")
        self.switcher = ContentSwitcher(*self.workspaces.values(), initial=self.workspace.id)

    def _workspaces(self) -> Iterable[Workspace]:
        session = self.session

        tree, column = panels.TreePanel(self.diagram), panels.ColumnPanel(self.column)
        sizes, working = panels.SizePanel(self.sizes), panels.WorkingPanel(self.working)
        splits, steps = panels.SplitsPanel(self.candidates), panels.StepsPanel(self.steps)
        yield Workspace(
            "Split",
            [tree, column, sizes, working, splits, steps],
            first=[splits, steps],
            tabs=[tree, column, sizes, working],
            while_pruning=[sizes, steps],
            unless_pruning=[column, splits],
        )

        tree = panels.TreePanel(self.diagram)
        yield Workspace("Tree", [tree], first=[tree])

        tree, plot = panels.TreePanel(self.diagram), panels.PredictionsPanel(self.predictions)
        sizes = panels.SizePanel(self.sizes)
        yield Workspace(
            "Predictions",
            [tree, plot, sizes],
            first=[plot],
            tabs=[plot, tree],
            while_pruning=[sizes],
        )

        segments = [
            panels.LeavesPanel(self.leaves),
            panels.ProfilePanel(ProfileView(session)),
            panels.RowsPanel(self.rows),
        ]
        yield Workspace("Segments", segments, first=segments, tabs=segments)

        scores = panels.ScoresPanel(ScoresView(session))
        charts = [panels.CurvesPanel(CurvesView(session)), panels.SizePanel(self.sizes)]
        yield Workspace("Scores", [scores, *charts], first=[scores], tabs=charts)

    def compose(self) -> ComposeResult:
        yield from (self.head, self.bar, self.switcher, self.status, self.foot)

    @property
    def message(self) -> Message:
        return self.session.message

    def say(self, words: str, is_error: bool = False) -> None:
        self.session.say(words, is_error)

    def copy_to_clipboard(self, words: str) -> None:
        self.app.copy_to_clipboard(words)

    def commands(self) -> Iterable[SystemCommand]:
        for name, action in ACTIONS.items():
            if name not in NOT_IN_PALETTE:
                key = action.shown_keys.partition(" ")[0]
                yield SystemCommand(action.title, key, partial(self.action_run, name))

    # Running actions

    def perform(self, act: Act) -> None:
        self.jobs.resume()
        super().perform(act)

    @property
    def holds_keys(self) -> bool:
        return super().holds_keys or self.session.is_splitting

    def action_run(self, name: str) -> None:
        action = ACTIONS[name]

        def act() -> None:
            if action.changes:
                self.session.check_free()
                if self.workspace.title == "Segments":  # the list of leaves selects the node
                    self.jobs.require(self.leaves.task)
                    self.leaves.follow()
            action.run(self.session, self)

        if name == "cancel":  # which must not resume what it has cancelled before
            super().perform(act)
        else:
            self.perform(act)

    action_offer = action_offer_at_leaf = action_run

    async def action_in_mode(self, mode: str, action: str) -> None:
        await self.app.run_action(action, self)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Whether a binding holds now. If not, its key falls to the next binding that does."""
        session = self.session
        if action == "in_mode":
            return parameters[0] == session.mode
        if action == "offer" and parameters == ("panel",):
            return len(self.workspace.in_use) > 1
        if action == "offer":
            return panels.is_of_use(str(parameters[0]), session)
        if action == "offer_at_leaf":
            return not session.node.children
        if action == "fold":
            return bool(session.node.children)
        if action == "other_criterion":
            return bool(self.working.other_criterion)
        return True

    def action_fold(self) -> None:
        self.perform(self.diagram.switch)

    def action_other_criterion(self) -> None:
        def switch() -> None:
            self.working.switch()
            if not self.is_shown(self.working):
                self.toggle_working()

        self.perform(switch)

    def action_filter_columns(self) -> None:
        self.perform(partial(commands.filter_columns, self.session))

    def action_stop_filtering(self) -> None:
        self.perform(self.session.stop_filtering)

    def action_step_pruning(self, steps: int, far: bool = False) -> None:
        self.perform(partial(self.sizes.sideways, steps, far))

    def action_take_pruning(self) -> None:
        self.perform(partial(commands.take_pruning, self.session))

    def action_open_tab(self, tab: int) -> None:
        self.perform(partial(self._give_keys, self.workspace.tabs[tab]))

    def on_paste(self, event: events.Paste) -> None:
        self.hint_at_pasting(event.text, "Ctrl+O")

    def on_descendant_focus(self) -> None:
        """A click gives a panel the focus."""
        if isinstance(self.focused, ViewPanel) and self.focused is not self.panel:
            self.attempt(partial(self._give_keys, self.focused))

    # Workspaces and the focus

    def open_workspace(self, name: str) -> None:
        self.workspace, self.is_zoomed = self.workspaces[name], False
        self.workspace.front = None
        self._give_keys(self.workspace.first)

    def focus_next_panel(self, steps: int) -> None:
        order = self.workspace.in_use
        self._give_keys(order[(order.index(self.panel) + steps) % len(order)])

    def is_shown(self, view: View) -> bool:
        return any(panel.view is view for panel in self._visible_panels())

    def show_view(self, view: View) -> None:
        for workspace in (self.workspace, *self.workspaces.values()):
            if panel := workspace.panel_of(view):
                if workspace is not self.workspace:
                    self.open_workspace(workspace.title)
                self._give_keys(panel)
                return

    def toggle_working(self) -> None:
        was_shown = self.is_shown(self.working)
        if was_shown or self.workspace.title != "Split" or self.is_zoomed:
            self.open_workspace("Split")
        if self._is_wide:
            self.shows_working = not was_shown
        elif not was_shown:
            self.workspace.front = self.workspace.panel_of(self.working)
            self._give_keys(self.workspace.first)

    def _give_keys(self, panel: ViewPanel) -> None:
        self.panel = panel
        self.workspace.bring_forward(panel)

    # Updating

    @property
    def _is_wide(self) -> bool:
        return self.size.width >= WIDE_FROM.width and self.size.height >= WIDE_FROM.height

    @property
    def _is_narrow(self) -> bool:
        """Whether the open workspace has the narrow layout."""
        return not self._is_wide or (self.workspace.title == "Split" and not self.shows_working)

    def _visible_panels(self) -> list[ViewPanel]:
        if self.is_zoomed:
            return [self.panel]
        visible = self.workspace.visible_panels(self._is_narrow)
        if beside := self._beside_tree(visible):
            return [*visible, beside]
        return visible

    def _beside_tree(self, visible: list[ViewPanel]) -> ViewPanel | None:
        """In the narrow layout, the chart that the arrows are moving through joins the tree."""
        session, workspace = self.session, self.workspace
        tree = workspace.panel_of(self.diagram)
        if not (self._is_narrow and workspace.title == "Split" and tree in visible):
            return None
        if session.pruning:
            return workspace.panel_of(self.sizes)
        is_first_split = not (
            session.model.root.children or session.model.schema.algorithm.multiway
        )
        if session.model.dataset and (is_first_split or session.cursor.index is not None):
            return workspace.panel_of(self.column)
        return None

    def update(self) -> None:
        super().update()
        self._autosave()  # last, so that its thread does not hold up the drawing

    def arrange_panels(self) -> None:
        workspace = self.workspace
        if self.panel not in workspace.in_use:
            self._give_keys(workspace.first)
        workspace.bring_forward(self.panel)
        if workspace.title == "Segments":
            self.leaves.follow()
        else:
            self.leaves.close()
        visible = self._visible_panels()
        self.switcher.current = workspace.id
        workspace.show_panels(visible, self._is_narrow)
        self.set_focus(self.panel, scroll_visible=False)

    def prepare(self) -> None:
        session = self.session
        session.is_choosing = self.panel.CHOOSES
        if self.panel.view is not self.candidates:
            session.stop_filtering()
        for panel in self.workspace.panels:
            panel.request()
        self.jobs.request(session.scores_task)
        self.jobs.request(session.trial_score_task)
        self.jobs.cancel_unrequested()

    def draw(self) -> None:
        width, theme = self.size.width, theme_of(self.app)
        for panel in self.workspace.panels:
            if panel.display:
                panel.draw(focused=panel is self.panel, title=self._tab_titles(panel))
        self.head.show([headline(self.session, width, theme)])
        self.bar.show([workspace_bar([*self.workspaces], self.workspace.title, width, theme)])

    def _tab_titles(self, panel: ViewPanel) -> Text | None:
        """For the panel in front, its title among those of the panels that it hides."""
        tabs = self.workspace.tabs
        front = next((tab for tab in tabs if tab.display), None)
        if not self._is_narrow or panel is not front:
            return None
        titles = {
            f"screen.open_tab({at})": tab.view.title if tab is panel else tab.view.tab
            for at, tab in enumerate(tabs)
            if tab is panel or not tab.display
        }
        return tab_titles(titles, f"screen.open_tab({tabs.index(panel)})", theme_of(self.app))

    def footer_keys(self) -> list[ActiveBinding]:
        """In a mode, only its keys are offered."""
        keys = super().footer_keys()
        return [active for active in keys if active.binding.priority] or keys
