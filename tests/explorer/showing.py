"""Views as functions: a session with no screen, and what a view draws of it."""

from support import state

from dtcore.session import Exploration
from tui.runtime.jobs import Jobs
from tui.state.session import Session


def session_of(model):
    """Its jobs are waited for."""
    session = Session(Exploration(state(model)), Jobs(lambda _: None, lambda: None))
    session.jobs.patience = 60
    return session


def drawn(view, width, height):
    """A view's lines, with each run of spaces as one. They must fit."""
    view.request(width, height)
    lines = view.lines(width, height)
    assert len(lines) <= height and all(line.cell_len <= width for line in lines)
    return [" ".join(line.plain.split()) for line in lines]


def under_cursor(lines):
    (line,) = [line for line in lines if line.startswith("▶")]
    return line.removeprefix("▶").strip()
