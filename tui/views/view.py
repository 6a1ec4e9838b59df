"""The base classes of the views."""

from collections.abc import Sequence
from typing import Any

from rich.text import Text

from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.widgets.canvas import SMALLEST
from tui.widgets.lines import CursorList, Lines
from tui.widgets.text import shifted, wrapped

NO_DATA = "This needs the tree's data. Start with: dtree-tui TREE.json --data FILE"


class View(Lines):
    """A panel's picture of the session. By default the arrows move through the candidates."""

    needs_data = True
    shows_rows = False
    """Whether it is made from single rows, which of a table in a database are a sample."""

    def __init__(self, session: Session) -> None:
        self.session = session

    @property
    def available(self) -> bool:
        return True

    @property
    def caveat(self) -> str:
        dataset = self.session.model.dataset
        is_sample = self.shows_rows and dataset and dataset.table.is_sample
        return f"from a sample of {dataset.table.rows:,}" if dataset and is_sample else ""

    def move(self, lines: int) -> None:
        self.session.move_column(lines)

    def sideways(self, steps: int, far: bool = False) -> None:
        self.session.step(steps, far)

    def waiting(self, width: int, *tasks: Task[Any] | None) -> list[Text]:
        """The lines to show while the tasks' results are not there, with the reason."""
        self.position = ""
        if self.needs_data and self.session.model.dataset is None:
            return wrapped(NO_DATA, width)
        jobs = [job for task in tasks if (job := self.session.jobs.job_of(task))]
        if any(job.query_failed for job in jobs):
            return wrapped("Press any key to ask again.", width)
        if error := next((job.error for job in jobs if job.error), None):
            return wrapped(error, width)
        stopped = any(job.cancelled for job in jobs) and not any(job.running for job in jobs)
        return wrapped("Cancelled. Press any key to resume." if stopped else "Working…", width)


class ListView(CursorList, View):
    """A view that is a list with a cursor."""


class PlotView(View):
    """A view that is a chart, and so needs a least size."""

    @staticmethod
    def fits(width: int, height: int) -> bool:
        return width >= SMALLEST[0] and height >= SMALLEST[1]

    def lines(self, width: int, height: int) -> list[Text]:
        self.position = ""
        if not self.fits(width, height):
            return wrapped("Too small for a plot. Press z to zoom.", width)
        return self.draw(width, height)

    def draw(self, width: int, height: int) -> list[Text]:
        raise NotImplementedError


class Document(View):
    """Text that scrolls, sideways too if a table in it is too wide."""

    left = 0
    _overflow = 0

    def move(self, lines: int) -> None:
        self.top += lines

    def sideways(self, steps: int, far: bool = False) -> None:
        self.left += steps * (24 if far else 6)

    def page(self, lines: Sequence[Text], width: int, height: int) -> list[Text]:
        shown = self.in_sight(lines, height)
        self._overflow = max((line.cell_len - width for line in shown), default=0)
        self.left = max(min(self.left, self._overflow), 0)
        if self._overflow > 0:
            self.position = f"{'←→' if self.focused else '…'} {self.position}".strip()
        return [shifted(line, self.left) if line.cell_len > width else line for line in shown]
