"""Which view is in which panel, which panels are on show, and which has the keys."""

from enum import Enum

from tui.state.session import Session
from tui.views import charts, pruning
from tui.views.candidates import CandidatesView
from tui.views.column import ColumnView
from tui.views.leaves import LeavesView
from tui.views.predictions import PredictionsView
from tui.views.rows import RowsView
from tui.views.scores import ScoresView
from tui.views.tree import TreeView
from tui.views.view import View
from tui.views.working import WorkingView

FOUR_PANELS_FROM = 110, 30


class Slot(Enum):
    """A panel of the explorer. The value is its id in the style sheet."""

    TREE = "tree"
    SPLITS = "splits"
    WORKING = "working"
    SIDE = "side"


class Views:
    """One of each view. Each keeps its own cursor and scrolling while it is out of sight."""

    def __init__(self, session: Session) -> None:
        self.tree, self.candidates = TreeView(session), CandidatesView(session)
        self.steps, self.path = pruning.StepsView(session), pruning.PathView(session)
        self.working, self.predictions = WorkingView(session), PredictionsView(session)
        self.rows, self.leaves = RowsView(session), LeavesView(session)
        self.tabs: list[View] = [
            self.working,
            self.path,
            ColumnView(session),
            self.predictions,
            charts.FitView(session),
            ScoresView(session),
            self.rows,
            self.leaves,
            charts.RocView(session),
            charts.LiftView(session),
            charts.SizeView(session),
        ]


class Workspace:
    """The arrangement of the explorer's views. It holds no widget: the screen follows it."""

    def __init__(self, session: Session) -> None:
        self.session, self.views = session, Views(session)
        self.side_view: View = self.views.working
        self.active = Slot.SPLITS
        self.zoomed: Slot | None = None
        self.wide = False
        """Whether the working has a panel of its own."""
        self._before_zoom = self.active
        self._view_was_chosen = False

    def view_in(self, slot: Slot) -> View:
        return {
            Slot.TREE: self.views.tree,
            Slot.SPLITS: self.views.steps if self.session.pruning else self.views.candidates,
            Slot.WORKING: self.views.working,
            Slot.SIDE: self.side_view,
        }[slot]

    @property
    def view(self) -> View:
        """The view that has the keys."""
        return self.view_in(self.active)

    @property
    def slots(self) -> list[Slot]:
        """The panels that Tab goes through, in order."""
        if self.wide:
            return [Slot.SPLITS, Slot.TREE, Slot.WORKING, Slot.SIDE]
        return [Slot.SPLITS, Slot.TREE, Slot.SIDE]

    @property
    def shown(self) -> list[Slot]:
        if self.zoomed:
            return [self.zoomed]
        return [slot for slot in self.slots if slot is not self.crowded_out]

    @property
    def tabs(self) -> list[View]:
        """The side panel's views. On a small screen the working is one of them."""
        elsewhere = self.views.working if self.wide else None
        return [view for view in self.views.tabs if view.available and view is not elsewhere]

    @property
    def crowded_out(self) -> Slot | None:
        """The panel that gives way on a small screen to a list, or to a tree with all its rates."""
        if self.wide or self.zoomed:
            return None
        session, in_tree = self.session, self.active is Slot.TREE
        if self.side_view.needs_width:
            return Slot.SIDE if in_tree else Slot.TREE
        crowded = session.label is not None and session.model.root.holdout_stats is not None
        wanted = (
            self.active is Slot.SIDE or session.pruning or (self._view_was_chosen and not in_tree)
        )
        return Slot.SIDE if crowded and not wanted else None

    def fit(self, width: int, height: int) -> None:
        """Follow the screen's size, and leave any view or panel that is no longer there."""
        self.wide = width >= FOUR_PANELS_FROM[0] and height >= FOUR_PANELS_FROM[1]
        if self.side_view not in self.tabs:
            self.side_view = self.tabs[0]
        if self.active not in self.slots:
            self.active, self.zoomed = Slot.SPLITS, None

    def focus(self, slot: Slot) -> None:
        """Give a panel the keys, and the zoom if there is one."""
        self.active = slot
        if self.zoomed:
            self.zoomed = slot

    def cycle_focus(self, steps: int) -> None:
        slots = self.slots
        self.focus(slots[(slots.index(self.active) + steps) % len(slots)])

    def cycle_view(self, steps: int) -> None:
        tabs = self.tabs
        at = tabs.index(self.side_view) if self.side_view in tabs else 0
        self.show_view(tabs[(at + steps) % len(tabs)], focus=self.zoomed is not None)

    def show_view(self, view: View, focus: bool = False) -> None:
        self.side_view, self._view_was_chosen = view, True
        if focus:
            self.focus(Slot.SIDE)

    def suggest_predictions(self) -> None:
        if not self._view_was_chosen:
            self.side_view = self.views.predictions

    def show_pruning(self) -> None:
        """Give the steps the keys, beside the plot of their path or else their working."""
        self.active, self.zoomed = Slot.SPLITS, None
        self.side_view = self.views.path if self.views.path.available else self.views.working

    def zoom(self) -> None:
        """Enlarge the active panel, or go back. From the candidates it is the side panel."""
        if self.zoomed:
            self.active, self.zoomed = self._before_zoom, None
        else:
            self._before_zoom = self.active
            self.zoomed = self.active = Slot.SIDE if self.active is Slot.SPLITS else self.active
