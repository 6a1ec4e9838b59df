"""The five workspaces: which views each has, and the room that each view gets."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from textual.geometry import Region, Size

from tui.state.session import Session
from tui.views import charts, pruning
from tui.views.candidates import CandidatesView
from tui.views.column import ColumnView
from tui.views.diagram import DiagramView
from tui.views.gains import GainsView
from tui.views.leaves import LeavesView
from tui.views.outline import OutlineView
from tui.views.predictions import PredictionsView
from tui.views.profile import ProfileView
from tui.views.rows import RowsView
from tui.views.scores import ScoresView
from tui.views.view import TreeView, View
from tui.views.working import WorkingView

WIDE_FROM = Size(110, 26)
"""The room for panels on a screen of 110×30."""
ALL_SEGMENTS_FROM = Size(180, 42)
"""The room in which every view of Segments has a panel of its own."""
LEAST_UNDER_LEAVES, PROFILE_WIDTH = 11, 66
TREE_OVER_ROWS_FROM = 20
"""The height under the leaves in which the tree and the rows need not share tabs."""
LEAST_TREE_WIDTH, LEAST_SPLITS_WIDTH = 57, 60
BORDER, SCORES_WIDTH, CURVE_WIDTH = 2, 68, 56


class Space(Enum):
    """A workspace. The value is its key."""

    SPLIT, TREE, PREDICTIONS, SEGMENTS, SCORES = "1", "2", "3", "4", "5"


class Place(NamedTuple):
    """A panel: its view, where it is, and the views that its title offers."""

    view: View
    region: Region
    tabs: Sequence[View] = ()


class Views:
    """One of each view. Each keeps its own cursor and scrolling while it is out of sight."""

    def __init__(self, session: Session) -> None:
        self.session, self.is_outline = session, False
        self.diagram, self.outline = DiagramView(session), OutlineView(session)
        self.candidates, self.steps = CandidatesView(session), pruning.StepsView(session)
        self.column, self.path = ColumnView(session), pruning.PathView(session)
        self.working, self.predictions = WorkingView(session), PredictionsView(session)
        self.rows, self.leaves = RowsView(session), LeavesView(session)
        self.gains = GainsView(session, self.leaves)
        self.profile = ProfileView(session)
        self.of_leaves = self.leaves, self.gains, self.profile
        """Those whose keys work on the list of leaves."""
        self.scores, self.fit = ScoresView(session), charts.FitView(session)
        self.roc, self.lift = charts.RocView(session), charts.LiftView(session)
        self.overfit = charts.SizeView(session)

    @property
    def tree(self) -> TreeView:
        return self.outline if self.is_outline else self.diagram

    @property
    def splits(self) -> View:
        return self.steps if self.session.pruning else self.candidates


@dataclass(frozen=True)
class Arrangements:
    """The panels of each workspace at one size. The first has the keys to begin with."""

    session: Session
    views: Views
    chosen: Sequence[View]
    """The views that the user has asked for, the latest first."""
    size: Size

    def of(self, space: Space) -> list[Place]:
        views, area = self.views, self.size.region
        is_wide = area.width >= WIDE_FROM.width and area.height >= WIDE_FROM.height
        if space is Space.TREE:
            return [Place(views.tree, area)]
        if space is Space.SPLIT:
            return self._split(area) if is_wide else self._small_split(area)
        if space is Space.PREDICTIONS:
            tree, plot = area.split_vertical(area.width * 2 // 5)
            plots = self._tabbed(plot if is_wide else area, views.predictions, views.fit)
            return [plots, Place(views.tree, tree)] if is_wide else [plots]
        if space is Space.SEGMENTS:
            tabs = views.leaves, views.gains, views.profile, views.rows
            return self._segments(area) if is_wide else [self._tabbed(area, *tabs)]
        curves = (views.roc, views.lift) if self.session.model.classes else (views.fit,)
        if not is_wide:
            return [self._tabbed(area, views.scores, *curves, views.overfit)]
        scores, right = area.split_vertical(min(area.width * 9 // 20, SCORES_WIDTH))
        upper, lower = right.split_horizontal(area.height // 2)
        if len(curves) == 2 and right.width >= 2 * CURVE_WIDTH:
            both = map(Place, curves, upper.split_vertical(upper.width // 2))
            return [Place(views.scores, scores), *both, Place(views.overfit, lower)]
        return [
            Place(views.scores, scores),
            self._tabbed(upper, *curves),
            Place(views.overfit, lower),
        ]

    def _tabbed(self, region: Region, *offered: View) -> Place:
        tabs = [view for view in offered if view.available]
        return Place(next((view for view in self.chosen if view in tabs), tabs[0]), region, tabs)

    @property
    def _beside_splits(self) -> View:
        """The picture of the column under the cursor or, while pruning, of the steps."""
        return self.views.path if self.session.pruning else self.views.column

    @property
    def _splits_height(self) -> int:
        if pruning := self.session.pruning:
            return pruning.plan.steps + 1 + BORDER
        return self.views.candidates.wanted_height + BORDER

    def _tree_height(self, width: int, most: int) -> int:
        """What shows it whole, or else all that there is."""
        height = self.views.tree.wanted_height(width - BORDER, most - BORDER)
        return self.size.height if height is None else height + BORDER

    def _split(self, area: Region) -> list[Place]:
        views = self.views
        wanted = views.candidates.wanted_width + BORDER
        widest = min(area.width * 11 // 20, max(area.width - LEAST_TREE_WIDTH, LEAST_SPLITS_WIDTH))
        left, right = area.split_vertical(-_between(area.width * 2 // 5, wanted, widest))
        most = area.height - max(area.height * 2 // 5, 11)
        wanted = self._tree_height(left.width, most + 1)
        tree_height = wanted if wanted == most + 1 else _between(area.height // 2, wanted, most)
        tree, below = left.split_horizontal(tree_height)
        splits, working = right.split_horizontal(min(self._splits_height, area.height * 2 // 5))
        return [
            Place(views.splits, splits),
            Place(views.tree, tree),
            Place(views.working, working),
            self._tabbed(below, self._beside_splits, views.predictions, views.rows),
        ]

    def _small_split(self, area: Region) -> list[Place]:
        """One picture over the candidates. The tree makes room for the rows while they matter."""
        session, views = self.session, self.views
        top = self._tabbed(area, views.tree, self._beside_splits, views.working)
        is_first = not session.model.root.children and not session.model.schema.algorithm.multiway
        is_busy = session.pruning or session.cursor.index is not None
        height = min(self._splits_height, area.height * 7 // 20)
        one_more = area.height - height + 1
        if height > 4 and self._tree_height(area.width, one_more) == one_more:
            height -= 1  # the tree is then whole
        upper, lower = area.split_horizontal(area.height - height)
        if top.view is not views.tree or session.model.dataset is None or not (is_busy or is_first):
            return [Place(views.splits, lower), top._replace(region=upper)]
        beside = self._tabbed(area, self._beside_splits, views.working).tabs[0]
        left, right = upper.split_vertical(area.width // 2)
        tabs = [view for view in top.tabs if view is not beside]
        return [Place(views.splits, lower), Place(views.tree, left, tabs), Place(beside, right)]

    def _segments(self, area: Region) -> list[Place]:
        """The list over the views of the selected leaf, which share tabs unless there is room."""
        views = self.views
        has_room = area.width >= ALL_SEGMENTS_FROM.width and area.height >= ALL_SEGMENTS_FROM.height
        most = min(area.height * 3 // 4, area.height - LEAST_UNDER_LEAVES)
        wanted = views.leaves.whole_height(area.width - BORDER, most - BORDER)
        scrolling = area.height // 2 if has_room else most
        leaves, below = area.split_horizontal(wanted + BORDER if wanted else scrolling)
        if not has_room:
            profile, right = below.split_vertical(area.width // 2)
            tabs = self._tabbed(right, views.gains, views.tree, views.rows)
            return [Place(views.leaves, leaves), Place(views.profile, profile), tabs]
        profile, others = below.split_vertical(PROFILE_WIDTH)
        middle, gains = others.split_vertical(-CURVE_WIDTH)
        if below.height < TREE_OVER_ROWS_FROM:
            tabs = self._tabbed(middle, views.tree, views.rows)
            return [
                Place(views.leaves, leaves),
                Place(views.profile, profile),
                tabs,
                Place(views.gains, gains),
            ]
        tree, rows = middle.split_horizontal(below.height * 11 // 20)
        shown = views.leaves, views.profile, views.tree, views.rows, views.gains
        return [*map(Place, shown, (leaves, profile, tree, rows, gains))]


def _between(least: int, value: int, most: int) -> int:
    return min(max(least, value), most)
