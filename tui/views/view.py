"""What all views have in common."""

from collections.abc import Sequence

from rich.text import Text

from tui.state.session import Session
from tui.widgets.lines import CursorList, Lines
from tui.widgets.plot import SMALLEST
from tui.widgets.text import shifted, wrapped

NO_DATA = "This needs the tree's data. Start with: dtree-tui TREE.json --data FILE"


class View(Lines):
    """Unless it has a use of its own for the arrows, they move through the candidates."""

    arrows = "column", "threshold"
    needs_width = False
    """Whether, on a small screen, it takes the tree's place as well as its own."""

    def __init__(self, session: Session) -> None:
        self.session = session

    @property
    def available(self) -> bool:
        return True

    def move(self, lines: int) -> None:
        self.session.move_column(lines)

    def sideways(self, steps: int, far: bool = False) -> None:
        self.session.step(steps, far)

    def waiting(self, width: int, *lanes: str) -> list[Text]:
        """What to show while a result is not there, with the reason."""
        self.position = ""
        if self.session.model.dataset is None:
            return wrapped(NO_DATA, width)
        jobs = [job for lane in lanes if (job := self.session.jobs.get(lane))]
        if error := next((job.error for job in jobs if job.error), None):
            return wrapped(error, width)
        stopped = any(job.cancelled for job in jobs) and not any(job.running for job in jobs)
        return wrapped("Cancelled. Any key goes on." if stopped else "Working…", width)


class ListView(CursorList, View):
    needs_width = True


class PlotView(View):
    def lines(self, width: int, height: int) -> list[Text]:
        self.position = ""
        if width < SMALLEST[0] or height < SMALLEST[1]:
            return wrapped("Too small for a plot. z zooms.", width)
        return self.draw(width, height)

    def draw(self, width: int, height: int) -> list[Text]:
        raise NotImplementedError


class Document(View):
    """Text that scrolls, sideways too if a table in it is too wide."""

    arrows = "scroll", "sideways"
    left = 0
    _overflow = 0

    def move(self, lines: int) -> None:
        self.top += lines

    def sideways(self, steps: int, far: bool = False) -> None:
        self.left += steps * (24 if far else 6)

    def page(self, lines: Sequence[Text], width: int, height: int) -> list[Text]:
        shown = [lines[index] for index in self.window(len(lines), height)]
        self._overflow = max((line.cell_len - width for line in shown), default=0)
        self.left = max(min(self.left, self._overflow), 0)
        if self._overflow > 0:
            self.position = f"{'←→' if self.focused else '…'} {self.position}".strip()
        return [shifted(line, self.left) if line.cell_len > width else line for line in shown]
