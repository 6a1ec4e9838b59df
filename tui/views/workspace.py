"""Which workspace is open, which of its views are on show, and which has the keys."""

from collections.abc import Sequence

from textual.geometry import Size

from tui.state.session import Session
from tui.views.arrangements import Arrangements, Place, Space, Views
from tui.views.view import View


class Workspace:
    """The user's choice of views. It holds no widget: the screen follows it."""

    def __init__(self, session: Session) -> None:
        self.session, self.views = session, Views(session)
        self.space = Space.SPLIT
        self.view: View = self.views.splits
        """The view that has the keys."""
        self.is_zoomed = False
        self.places: list[Place] = []
        """The panels on show, in the order in which Tab goes through them."""
        self._size = Size(80, 20)
        self._chosen: list[View] = []
        self._before_zoom = self.view

    def fit(self, size: Size) -> None:
        """Follow the room for panels, and leave any view that is no longer there."""
        if self.space is Space.SEGMENTS:
            self.views.leaves.follow()
        else:
            self.views.leaves.close()
        self._size, self.places = size, self._places(self.space)
        shown = [place.view for place in self.places]
        if self.view not in shown:
            self.view = shown[0]
        if self.is_zoomed:
            self.places = [self.places[shown.index(self.view)]._replace(region=size.region)]

    def shows(self, view: View) -> bool:
        return any(place.view is view for place in self.places)

    def open(self, space: Space) -> None:
        """Go to a workspace or, if it is open, to the next of its tabs."""
        was_open, self.space = space is self.space and not self.is_zoomed, space
        self.is_zoomed, self.view = False, self._places(space)[0].view
        if was_open and len(tabs := self._tabs(space)) > 1:
            self.show(self._next([(space, view) for view in tabs], 1)[1])

    def show(self, view: View, focus: bool = False) -> None:
        """Bring a view into sight, in this workspace if it has a place for it."""
        had_keys = self._tabbed(self.space).view is self.view
        self._chosen = [view, *(other for other in self._chosen if other is not view)]
        for space in (self.space, *Space):
            if view in self._placed(space):
                if space is not self.space:
                    self.space, self.view = space, self._places(space)[0].view
                elif had_keys and self.view not in self._placed(space):
                    self.view = view
                break
        if focus or self.is_zoomed:
            self.view = view

    def cycle_focus(self, steps: int) -> None:
        shown = self._placed(self.space)
        self.view = shown[(shown.index(self.view) + steps) % len(shown)]

    def cycle_view(self, steps: int) -> None:
        """The next tab and, after a workspace's last, the next workspace."""
        stops = [(space, view) for space in Space for view in self._tabs(space)]
        space, view = self._next(stops, steps)
        if space is not self.space:
            self.views.leaves.close(is_passing=True)
            self._chosen.insert(0, view)
            self.space, self.view = space, self._places(space)[0].view
        self.show(view)

    def switch_tree(self) -> None:
        """Between the diagram and the outline."""
        had_keys = self.view is self.views.tree
        self.views.is_outline = not self.views.is_outline
        self.show(self.views.tree, focus=had_keys)

    def open_at(self, space: Space, view: View) -> None:
        """Go to a workspace, and give one of its views the keys."""
        self.space, self.is_zoomed = space, self.is_zoomed and self.view is view
        self.view = self._places(space)[0].view
        self.show(view, focus=True)

    def show_pruning(self) -> None:
        """Give the steps the keys, beside the plot of their path or else their working."""
        self.space, self.is_zoomed = Space.SPLIT, False
        self.show(self.views.path if self.views.path.available else self.views.working)
        self.show(self.views.tree)
        self.view = self.views.splits

    def zoom(self) -> None:
        """Enlarge the view that has the keys, or go back. From Splits it is the one with tabs."""
        if self.is_zoomed:
            self.view = self._before_zoom
        else:
            self._before_zoom = self.view
            if self.view is self.views.splits:
                self.view = self._tabbed(self.space).view
        self.is_zoomed = not self.is_zoomed

    def _places(self, space: Space) -> list[Place]:
        return Arrangements(self.session, self.views, self._chosen, self._size).of(space)

    def _placed(self, space: Space) -> list[View]:
        return [place.view for place in self._places(space)]

    def _tabbed(self, space: Space) -> Place:
        return max(self._places(space), key=lambda place: len(place.tabs))

    def _tabs(self, space: Space) -> Sequence[View]:
        place = self._tabbed(space)
        return place.tabs or [place.view]

    def _next(self, stops: Sequence[tuple[Space, View]], steps: int) -> tuple[Space, View]:
        """The next stop that shows something else."""
        here = self.space, self._tabbed(self.space).view
        at = stops.index(here)
        ahead = (stops[(at + steps * count) % len(stops)] for count in range(1, len(stops)))
        return next((stop for stop in ahead if not self.shows(stop[1])), here)
