"""Running the explorer inside someone's process, and leaving that process as it was."""

import asyncio
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from queue import SimpleQueue
from types import SimpleNamespace
from typing import Any, Protocol

from dtcore.errors import DtreeError

ENDING = [
    getattr(signal, name) for name in ("SIGHUP", "SIGINT", "SIGTERM") if hasattr(signal, name)
]
LONGEST_EXIT = 3.0
FRAME_PERIOD = 1 / 500
COLLECTION_DUE = 200
"""After so many collections of the middle generation, a full one is worth its time."""


class TerminalApp(Protocol):
    """The application, as the process that runs it sees it."""

    polls_size: bool

    async def run_async(self) -> object: ...

    def keep_work(self) -> None: ...

    def exit_from_thread(self) -> None: ...

    def close_recovery(self) -> None: ...


def run_in_terminal(app: TerminalApp) -> None:
    """Run the application. It works from any thread, and a running event loop waits for it."""
    received: list[int] = []
    with ExitStack() as stack:
        stack.enter_context(_keyboard())
        stack.enter_context(tuned_for_latency())
        if _is_main_thread():
            stack.enter_context(_handlers_restored())
            stack.enter_context(_ending_on_signals(app, received))
        stack.callback(app.close_recovery)
        if _loop_is_running():
            stack.enter_context(ThreadPoolExecutor(1)).submit(_run, app).result()
        else:
            _run(app)
    if received:
        if not callable(handler := signal.getsignal(received[0])):
            raise SystemExit(128 + received[0])
        handler(received[0], None)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _loop_is_running() -> bool:
    with suppress(RuntimeError):
        return asyncio.get_running_loop().is_running()
    return False


def _run(app: TerminalApp) -> None:
    app.polls_size = not _is_main_thread()
    # With a factory, the runner leaves the thread's own event loop in place.
    with _driver_for_this_thread(), asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(app.run_async())


@contextmanager
def _driver_for_this_thread() -> Iterator[None]:
    """Textual's driver sets signal handlers, which only the main thread may do."""
    if _is_main_thread() or sys.platform == "win32":
        yield
        return
    driver: Any = import_module("textual.drivers.linux_driver")
    driver.signal = SimpleNamespace(**vars(signal) | {"signal": lambda *_: None})
    try:
        yield
    finally:
        driver.signal = signal


@contextmanager
def _keyboard() -> Iterator[None]:
    """After a pipe has been read, keys come from the terminal itself."""
    if os.isatty(0):
        yield
        return
    try:
        terminal = os.open("CONIN$" if sys.platform == "win32" else "/dev/tty", os.O_RDONLY)
        before = os.dup(0)
    except OSError:
        raise DtreeError("The explorer needs a terminal. Without one, use dtree.") from None
    os.dup2(terminal, 0)
    try:
        yield
    finally:
        os.dup2(before, 0)
        os.close(before)
        os.close(terminal)


@contextmanager
def tuned_for_latency() -> Iterator[None]:
    """Keep a busy worker thread, or the wait for the next frame, from holding up the keys."""
    interval, thresholds, frozen = (
        sys.getswitchinterval(),
        gc.get_threshold(),
        gc.get_freeze_count(),
    )
    # Each of the interface's many short calls into C has to win the interpreter back.
    sys.setswitchinterval(0.0002)
    # A full collection stops every thread while it walks through the libraries and each node of a
    # large tree. That is left to `collect_garbage`, unless the keys never pause.
    gc.set_threshold(2000, 10, 50 * COLLECTION_DUE)
    if not frozen:
        gc.freeze()
    try:
        with _quick_frames():
            yield
    finally:
        sys.setswitchinterval(interval + 1e-9)  # it is cut to whole microseconds
        gc.set_threshold(*thresholds)
        if not frozen:
            gc.unfreeze()


@contextmanager
def _quick_frames() -> Iterator[None]:
    """A new layout or focus takes Textual three frames, which at its usual rate is 50 ms.

    Its own setting, TEXTUAL_FPS, is read on import, which may be over before we are called.
    """
    screen: Any = import_module("textual.screen")
    usual = screen.UPDATE_PERIOD
    if "TEXTUAL_FPS" not in os.environ:
        screen.UPDATE_PERIOD = FRAME_PERIOD
    try:
        yield
    finally:
        screen.UPDATE_PERIOD = usual


def import_for_good(module: str) -> None:
    """Import a large module, and exempt all that exists by then from garbage collection."""
    gc.disable()  # the libraries load a tenth faster
    try:
        import_module(module)
        gc.freeze()
    finally:
        gc.enable()


def collect_garbage() -> None:
    """For a pause in the keys."""
    if gc.get_count()[2] > COLLECTION_DUE:
        gc.collect()


@contextmanager
def _handlers_restored() -> Iterator[None]:
    """Ours, and Textual's for resizing and job control."""
    before = {number: signal.getsignal(number) for number in signal.valid_signals()}
    try:
        yield
    finally:
        for number, handler in before.items():
            if handler is not None and signal.getsignal(number) != handler:
                signal.signal(number, handler)


@contextmanager
def _ending_on_signals(app: TerminalApp, received: list[int]) -> Iterator[None]:
    """Keep the work and exit. A thread does it, since a handler may interrupt any lock's holder."""
    numbers: SimpleQueue[int] = SimpleQueue()
    ended = threading.Event()

    def watch() -> None:
        if number := numbers.get():
            received.append(number)
            app.keep_work()
            if os.isatty(0):  # Otherwise there is no terminal left to restore.
                app.exit_from_thread()
                if ended.wait(LONGEST_EXIT):
                    return
            if "dtcore.database" in sys.modules:  # otherwise no query has been made
                from dtcore.database import end_queries

                end_queries()
            os._exit(128 + number)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    for number in ENDING:
        if signal.getsignal(number) != signal.SIG_IGN or number.name == "SIGHUP":
            signal.signal(number, lambda number, _: numbers.put(number))
    try:
        yield
    finally:
        ended.set()
        numbers.put(0)
        watcher.join()
