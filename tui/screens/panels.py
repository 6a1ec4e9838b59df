"""The explorer's panels, each with its keys, and the workspaces that hold them.

A panel's `BINDINGS` are its footer, with the most important first. app.tcss lays the panels out.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from textual import events
from textual.binding import Binding
from textual.containers import Container

from tui.actions.registry import ACTIONS
from tui.state.session import Session
from tui.views.view import View
from tui.widgets.panel import FocusablePanel, arrows


def offer(name: str, label: str, shown_as: str | None = None) -> Binding:
    """An action's key in the footer, for as long as the action is of use."""
    return Binding(ACTIONS[name].keys, f"screen.offer('{name}')", label, key_display=shown_as)


def is_of_use(name: str, session: Session) -> bool:
    """Whether the footer offers an action. Its key works in any case, or says why it does not."""
    has_splits = bool(session.model.root.children)
    classes = len(session.model.classes or ())
    conditions = {
        "cut": bool(session.node.children),
        "prune": has_splits,
        "grow": not session.model.root.tree.is_grown_out,
        "predict": has_splits,
        "export": has_splits,
        "undo": session.exploration.can_undo,
        "class": classes > 0,
        "lower_cutoff": classes == 2,
        "sample": session.has_every_row,
    }
    return conditions.get(name, True)


SPLIT = offer("split", "split")
GROW = offer("grow", "grow")
UNDO = offer("undo", "undo")
PANEL = offer("panel", "panel")
EXPORT = offer("export", "export")
CANDIDATES = arrows("column", "threshold")
OTHER_CRITERION = Binding("space", "screen.other_criterion", "other criterion")


class ViewPanel(FocusablePanel):
    """A panel of the explorer."""

    view: View
    CHOOSES = False
    """Whether its arrows move through the candidates, so that a finished leaf gets a preview."""


class TreePanel(ViewPanel):
    BINDINGS: ClassVar = [
        *arrows("node"),
        Binding("enter", "screen.offer_at_leaf('split')", "split"),
        Binding("space", "screen.fold", "fold"),
        GROW,
        offer("cut", "cut"),
        offer("prune", "prune"),
        UNDO,
        PANEL,
        EXPORT,
    ]


class SplitsPanel(ViewPanel):
    CHOOSES = True
    BINDINGS: ClassVar = [
        *CANDIDATES,
        SPLIT,
        offer("working", "working"),
        GROW,
        UNDO,
        PANEL,
        EXPORT,
        offer("next", "next step"),
        replace(OTHER_CRITERION, show=False),
        Binding("slash", "screen.filter_columns", show=False),
    ]

    def on_key(self, event: events.Key) -> None:
        """While the columns are being filtered, letters are typed and are not commands."""
        typed = self.view.session.cursor.filter
        if typed is not None and (event.is_printable or event.key == "backspace"):
            event.stop().prevent_default()
            typed = typed + (event.character or "") if event.is_printable else typed[:-1]
            self.tell_screen(lambda: self.view.session.filter_columns(typed))


class ColumnPanel(ViewPanel):
    CHOOSES = True
    BINDINGS: ClassVar = [
        *CANDIDATES,
        SPLIT,
        offer("best", "best"),
        offer("edit", "edit"),
        offer("round", "round"),
        PANEL,
        offer("zoom", "zoom"),
        replace(OTHER_CRITERION, show=False),
    ]


class WorkingPanel(ViewPanel):
    CHOOSES = True
    BINDINGS: ClassVar = [
        *arrows("scroll", "threshold"),
        OTHER_CRITERION,
        offer("working", "put away"),
        PANEL,
        SPLIT,
        offer("zoom", "zoom"),
    ]


class StepsPanel(ViewPanel):
    BINDINGS: ClassVar = [*arrows("step")]


class PredictionsPanel(ViewPanel):
    CHOOSES = True
    BINDINGS: ClassVar = [
        *CANDIDATES,
        SPLIT,
        Binding("space", "switch", "other plot"),
        offer("predict", "try a row"),
        offer("sample", "another sample"),
        GROW,
        PANEL,
    ]


class LeavesPanel(ViewPanel):
    BINDINGS: ClassVar = [
        *arrows("leaf", "sort"),
        Binding("enter", "screen.run('name')", "name"),
        offer("lower_cutoff", "cut-off", shown_as="< >"),
        offer("class", "class"),
        PANEL,
        EXPORT,
        UNDO,
    ]


class ProfilePanel(ViewPanel):
    BINDINGS: ClassVar = [
        *arrows("scroll"),
        offer("next_node", "node", shown_as="[ ]"),
        offer("class", "class"),
        offer("zoom", "zoom"),
        PANEL,
        EXPORT,
    ]


class RowsPanel(ViewPanel):
    BINDINGS: ClassVar = [
        *arrows("row", "columns"),
        Binding("enter", "screen.run('predict')", "why"),
        Binding("space", "switch", "wrong or all"),
        offer("next_node", "node", shown_as="[ ]"),
        PANEL,
        EXPORT,
    ]


class ScoresPanel(ViewPanel):
    BINDINGS: ClassVar = [
        *arrows("scroll"),
        GROW,
        offer("prune", "prune"),
        offer("options", "options"),
        UNDO,
        PANEL,
        EXPORT,
    ]


class CurvesPanel(ViewPanel):
    BINDINGS: ClassVar = [
        Binding("space", "switch", "next curve"),
        *arrows("leaf"),
        offer("class", "class"),
        offer("zoom", "zoom"),
        PANEL,
        EXPORT,
    ]


class SizePanel(ViewPanel):
    BINDINGS: ClassVar = [
        GROW,
        offer("prune", "prune"),
        offer("options", "options"),
        UNDO,
        offer("zoom", "zoom"),
        PANEL,
        EXPORT,
    ]


class Workspace(Container):
    """Panels that are seen together. In the narrow layout, its `tabs` share one place."""

    def __init__(
        self,
        name: str,
        panels: Sequence[ViewPanel],
        first: Sequence[ViewPanel],
        tabs: Sequence[ViewPanel] = (),
        while_pruning: Sequence[ViewPanel] = (),
        unless_pruning: Sequence[ViewPanel] = (),
    ) -> None:
        """Of the panels that are `first`, the one that is in use has the keys to begin with."""
        super().__init__(*panels, id=f"{name.lower()}-workspace")
        self.title, self.panels, self._first, self._tabs = name, panels, first, tabs
        self._while_pruning, self._unless_pruning = while_pruning, unless_pruning
        self.front: ViewPanel | None = None
        """The tab that was last asked for."""

    @property
    def in_use(self) -> list[ViewPanel]:
        """The panels that Tab goes through."""
        is_pruning = self.panels[0].view.session.pruning is not None
        unused = self._unless_pruning if is_pruning else self._while_pruning
        return [panel for panel in self.panels if panel not in unused and panel.view.available]

    @property
    def first(self) -> ViewPanel:
        return next(panel for panel in self._first if panel in self.in_use)

    @property
    def tabs(self) -> list[ViewPanel]:
        return [panel for panel in self._tabs if panel in self.in_use]

    def panel_of(self, view: View) -> ViewPanel | None:
        return next((panel for panel in self.in_use if panel.view is view), None)

    def bring_forward(self, panel: ViewPanel) -> None:
        if panel in self._tabs:
            self.front = panel

    def visible_panels(self, is_narrow: bool) -> list[ViewPanel]:
        tabs = self.tabs
        if not (is_narrow and tabs):
            return self.in_use
        front = self.front if self.front in tabs else tabs[0]
        return [panel for panel in self.in_use if panel is front or panel not in tabs]

    def show_panels(self, visible: Sequence[ViewPanel], is_narrow: bool) -> None:
        """Display these panels, and name their layout for the stylesheet."""
        for panel in self.panels:
            panel.display = panel in visible
        if len(visible) == 1:
            layout = "-single"
        elif not is_narrow:
            layout = "-wide"
        elif sum(panel in self._tabs for panel in visible) > 1:
            layout = "-pair"
        else:
            layout = "-narrow"
        if not self.has_class(layout):
            self.set_classes(layout)
