"""The explorer in a real terminal: starting, signals, crashes, and the caller's process."""

import gc
import os
import select
import signal
import subprocess
import sys
import threading
import time
import weakref
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import pytest
from databases import SLEEPING, needs_postgres, wait_for_sleeping_queries
from driver import SMALL, User, explore
from support import ROOT
from textual import events

import dtcore
from tui.app import ExplorerApp
from tui.runtime.process import tuned_for_latency
from tui.screens.chooser import Chooser
from tui.state.loading import load

pty = pytest.importorskip("pty")
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
PATIENCE = 120
LEAVES_FULL_SCREEN = "\x1b[?1049l"


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self.descriptor, self.shown = process, descriptor, b""

    def wait_for(self, words):
        while words.encode() not in self.shown:
            assert select.select([self.descriptor], [], [], PATIENCE)[0], self.shown[-2000:]
            try:
                self.shown += os.read(self.descriptor, 1 << 16)
            except OSError:
                pytest.fail(self.shown[-2000:].decode(errors="replace"))

    def press(self, keys, words):
        os.write(self.descriptor, keys.encode())
        self.wait_for(words)

    def exit_code(self):
        deadline = time.monotonic() + PATIENCE
        while not (ended := os.waitpid(self.process, os.WNOHANG))[0]:
            assert time.monotonic() < deadline
            self._read_what_is_there()
            time.sleep(0.05)
        self._read_what_is_there()
        return os.waitstatus_to_exitcode(ended[1])

    def _read_what_is_there(self):
        with suppress(OSError):
            while select.select([self.descriptor], [], [], 0)[0]:
                if not (more := os.read(self.descriptor, 1 << 16)):
                    break
                self.shown += more


@contextmanager
def running(code, piped=None):
    process, descriptor = pty.fork()
    if not process:
        if piped:
            os.dup2(os.open(piped, os.O_RDONLY), 0)
        more = {"COLUMNS": "100", "LINES": "30", "TERM": "xterm", "PYTHONPATH": str(ROOT)}
        os.execve(sys.executable, [sys.executable, "-c", code], os.environ | more)
    try:
        yield Terminal(process, descriptor)
    finally:
        with suppress(OSError):
            os.waitpid(process, os.WNOHANG)
            os.kill(process, signal.SIGKILL)
        with suppress(OSError):
            os.close(descriptor)


def command(*arguments):
    return f"import sys; from tui.launch import main; sys.exit(main({arguments!r}))"


def recovered():
    return [dtcore.load(copy).leaves for copy in Path().rglob("unsaved/*.json")]


# Starting

PANDAS_WAITS = """
import os, sys, time

def wait_for_the_test(event, arguments):
    if event == "import" and arguments[0] in ("numpy", "pandas"):
        while not os.path.exists("go"):
            time.sleep(0.01)

sys.addaudithook(wait_for_the_test)
"""


def test_the_first_paint_needs_no_pandas_and_keys_typed_on_it_are_kept():
    with running(PANDAS_WAITS + command("iris")) as terminal:
        terminal.wait_for("Opening iris")
        os.write(terminal.descriptor, b"\rug")  # split, undo, grow: no other order gives 9 leaves
        Path("go").touch()
        terminal.wait_for("9 leaves")


@pytest.mark.parametrize("ending", ["Ctrl+C", "SIGTERM"])
def test_the_terminal_is_given_back_while_pandas_is_still_loading(ending):
    with running(PANDAS_WAITS + command("iris")) as terminal:
        terminal.wait_for("Opening iris")
        if ending == "Ctrl+C":
            os.write(terminal.descriptor, b"g\x03")
        else:
            os.kill(terminal.process, signal.SIGTERM)
        terminal.wait_for(LEAVES_FULL_SCREEN)
        Path("go").touch()
        assert terminal.exit_code() == (0 if ending == "Ctrl+C" else 128 + signal.SIGTERM)
        assert b"Traceback" not in terminal.shown


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["iris", "--target", "specie"], "Did you mean 'species'?"),
        (["iris", "--max-depth", "deep"], "--max-depth"),
        (["lost.csv"], "lost.csv"),
    ],
)
def test_a_mistake_ends_in_one_message_with_a_terminal_or_without(arguments, words):
    detached = subprocess.run(
        [sys.executable, "-c", command(*arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )
    (message,) = detached.stderr.splitlines()
    assert detached.returncode == 1 and message.startswith("dtree-tui: ") and words in message
    with running(command(*arguments)) as terminal:
        assert terminal.exit_code() == 1
        assert terminal.shown.decode().rstrip().endswith(message)


def test_a_named_pipe_is_read_before_the_terminal_is_taken():
    os.mkfifo("pipe")
    with running(command("pipe", "--target", "species")) as terminal:
        with Path("pipe").open("wb") as pipe:
            assert not select.select([terminal.descriptor], [], [], 0)[0]
            pipe.write((ROOT / "datasets/iris.csv").read_bytes())
        terminal.wait_for("petal_length")


@asynccontextmanager
async def reading_slowly(monkeypatch, keys):
    """A user who types some keys while a table is read. The event lets the reading end."""
    may_end = threading.Event()

    def slowly(*arguments):
        may_end.wait(PATIENCE)
        return load(*arguments)

    monkeypatch.setattr("tui.screens.navigation.is_quick", lambda *_: False)
    monkeypatch.setattr("tui.screens.navigation.load", slowly)
    app = ExplorerApp("iris")
    async with app.run_test(size=SMALL) as pilot:
        for key in keys.split():
            app.post_message(events.Key(key, key if len(key) == 1 else None))
        await pilot.pause(0.1)
        yield User(app, pilot), may_end
    may_end.set()
    app.close_recovery()


async def test_keys_wait_while_a_large_table_is_read(monkeypatch):
    async with reading_slowly(monkeypatch, "g u enter") as (user, may_end):
        assert "Opening iris" in user.screen
        may_end.set()
        await user.settle()
        assert user.app.model.leaves == 2


async def test_esc_gives_up_the_reading_and_the_keys_that_wait_for_it(monkeypatch):
    async with reading_slowly(monkeypatch, "down enter escape") as (user, may_end):
        await user.settle()
        may_end.set()
        await user.pilot.pause(0.2)
        assert isinstance(user.app.screen, Chooser) and user.app.explorer is None


# Ending


def test_keys_work_after_a_pipe_and_a_closed_terminal_loses_nothing():
    with running(command("-", "--target", "species"), ROOT / "datasets/iris.csv") as terminal:
        terminal.wait_for("petal_length")
        terminal.press("g", "9 leaves")
        os.close(terminal.descriptor)
        assert terminal.exit_code() == 128 + signal.SIGHUP
    assert recovered() == [9]


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_signals_in_a_row_leave_a_copy_of_a_large_tree(number):
    Path("line.csv").write_text("x,y\n" + "".join(f"{n},{n}.5\n" for n in range(9000)))
    with running(command("line.csv", "--target", "y")) as terminal:
        terminal.wait_for("1 leaf")
        terminal.press("g", "9,000 leaves")
        for _ in range(3):
            os.kill(terminal.process, number)
            time.sleep(0.02)
        assert terminal.exit_code() in (128 + number, -number)
    assert recovered() == [9000]


@needs_postgres
@pytest.mark.parametrize("store", ["postgres"], indirect=True)
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP", "a closed terminal"])
def test_a_query_is_cancelled_on_the_server_when_the_explorer_is_ended(store, ending):
    with running(command(store.source, "--query", SLEEPING)) as terminal:
        terminal.wait_for("Opening")
        wait_for_sleeping_queries(store, 1)
        if ending == "a closed terminal":
            os.close(terminal.descriptor)
        else:
            os.kill(terminal.process, getattr(signal, ending))
        assert terminal.exit_code() > 128
    wait_for_sleeping_queries(store, 0)


def test_a_crash_keeps_the_work_and_prints_none_of_the_table():
    crash = "from tui.screens.explorer import Explorer as E\n"
    crash += "E.key_0 = lambda self, table='secret'.upper(): 1 / 0\n"
    with running(crash + command("iris")) as terminal:
        terminal.wait_for("petal_length")
        terminal.press("g", "9 leaves")
        terminal.press("0", "errors.log")
        assert terminal.exit_code() == 1
    (log,) = Path().rglob("errors.log")
    assert b"Traceback" not in terminal.shown and "ZeroDivisionError" in log.read_text()
    assert "SECRET" not in log.read_text() and recovered() == [9]


CALLER = """
import asyncio, csv, gc, os, random, signal, sys, threading, tui

def state():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    settings = gc.get_threshold(), gc.get_freeze_count(), sys.getswitchinterval()
    return handlers, settings, csv.field_size_limit(), os.fstat(0).st_ino, random.getstate()

def explore():
    before = state()
    leaves = tui.explore("iris").leaves
    print("leaves", leaves, "unchanged", state() == before)

async def in_a_loop():
    explore()

signal.signal(signal.SIGTERM, lambda *_: print("the caller's handler"))
"""


@pytest.mark.parametrize(
    "call",
    [
        "explore()",
        "t = threading.Thread(target=explore); t.start(); t.join()",
        "asyncio.run(in_a_loop())",
    ],
)
def test_the_callers_process_is_as_it_was(call):
    with running(CALLER + call, os.devnull) as terminal:
        terminal.wait_for("petal_length")
        terminal.press("g", "9 leaves")
        terminal.press("q", "explore() returns")
        terminal.press("y", "leaves 9 unchanged True")
        assert terminal.exit_code() == 0


def test_a_signal_reaches_the_callers_handler():
    with running(CALLER + "explore()") as terminal:
        terminal.wait_for("petal_length")
        os.kill(terminal.process, signal.SIGTERM)
        terminal.wait_for("leaves 1 unchanged True")
        assert b"the caller's handler" in terminal.shown


def test_an_interrupt_from_outside_is_raised():
    with running(CALLER + "signal.signal(2, signal.default_int_handler); explore()") as terminal:
        terminal.wait_for("petal_length")
        os.kill(terminal.process, signal.SIGINT)
        terminal.wait_for("KeyboardInterrupt")
        assert b"unchanged" not in terminal.shown


async def test_cycles_are_collected_in_a_pause_once_that_is_due(monkeypatch):
    class Cycle:
        pass

    monkeypatch.setattr("tui.app.PAUSE", 0.01)
    monkeypatch.setattr("tui.runtime.process.COLLECTION_DUE", 0)
    with tuned_for_latency():
        async with explore("iris") as user:
            cycle = Cycle()
            cycle.itself, found = cycle, weakref.ref(cycle)
            gc.collect(1)  # which makes it old
            del cycle
            for _ in range(100):
                if found():
                    await user.pilot.pause(0.05)
            assert found() is None


async def test_frames_come_sooner_only_while_the_explorer_runs(monkeypatch):
    """Textual has no public setting for this after its import, so its timer is looked at."""
    monkeypatch.delenv("TEXTUAL_FPS", raising=False)

    async def frames_a_second():
        async with explore("iris") as user:
            return round(1 / user.app.screen._update_timer._interval)

    with tuned_for_latency():
        assert await frames_a_second() == 500
    assert await frames_a_second() == 60
