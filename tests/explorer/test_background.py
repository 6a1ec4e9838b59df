"""Work starts only where it is requested, and a result is shown only for its own key."""

import threading

import pytest
from driver import explore
from support import state

from dtcore.session import Exploration
from tui.runtime.jobs import Jobs, Task
from tui.state.session import Session


def forbidden(*_):
    pytest.fail("This must have no effects.")


@pytest.mark.parametrize("table", ["iris", "sine"])
async def test_drawing_has_no_effects(monkeypatch, table):
    async with explore(table, holdout=0.3) as user:
        await user.press("g :Stability")
        screen = user.app.screen
        screen.session.select((1,))  # no result for this node is there yet
        with monkeypatch.context() as patch:
            for name in ("start", "request", "cancel", "cancel_unrequested"):
                patch.setattr(Jobs, name, forbidden)
            patch.setattr(user.app.recovery, "note", forbidden)
            screen.draw()
            drawn = {}
            for workspace in screen.workspaces.values():
                for panel in workspace.in_use:
                    drawn[panel.view.name] = " ".join(map(str, panel.view.lines(70, 20)))
        assert {"Tree", "Column", "Working", "Predictions", "Rows", "Leaves", "Size"} < {*drawn}
        assert "Working…" in drawn["Splits"] and "That failed" not in str(drawn)


async def test_the_properties_of_a_session_only_read():
    async with explore("iris") as user:
        model = user.app.model
    session = Session(Exploration(state(model)), Jobs(lambda _: None, lambda: None))
    for name, member in vars(Session).items():
        if isinstance(member, property):
            getattr(session, name)
    assert session.jobs.get("ranking") is None and session.candidate is None
    session.jobs.patience = 60
    session.request_candidates()
    assert session.candidate.split.cuts == (2.45,) and session.index == session.choices.best


def test_a_result_is_given_only_for_its_own_key():
    jobs, release = Jobs(lambda _: None, lambda: None), threading.Event()
    old = Task("lane", 1, "", lambda: "old")
    new = Task("lane", 2, "", lambda: release.wait(60) and "new")
    jobs.request(old)
    jobs.job_of(old).ended.wait(60)
    jobs.request(old)
    assert (jobs.result(old), jobs.result(new)) == ("old", None)
    jobs.request(new)
    assert (jobs.result(old), jobs.result(new)) == (None, None) and jobs.is_pending(new)
    release.set()
    jobs.job_of(new).ended.wait(60)
    jobs.request(new)
    assert jobs.result(new) == "new"


async def test_the_driver_names_the_work_that_never_ends(monkeypatch):
    release = threading.Event()
    async with explore("iris") as user:
        monkeypatch.setattr("tui.actions.commands.grow_subtree", lambda *_: release.wait(60))
        monkeypatch.setattr("driver.PATIENCE", 0.1)
        with pytest.raises(pytest.fail.Exception, match="Growing on Explorer"):
            await user.press("g")
        user.app.screen.jobs.cancel()
        release.set()
