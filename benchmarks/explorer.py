"""How soon the explorer answers keys while it works, and how soon it starts."""

import asyncio
import os
import pty
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

from textual import events

from benchmarks.data import heading, row, table, timed
from tui.app import ExplorerApp
from tui.runtime.process import tuned_for_latency

SIZE, LARGE = (140, 40), (200, 50)
STEPPING = "right L L left down right down H up "
WALKING = "down right down down left down right down down down " * 3 + "pagedown end up up home "
# For each dialog and screen: the keys that lead near it, the key that opens it, and keys in it.
OPENED = {
    "the options": ("2 home 1", "o", "down down right down down 4"),
    "try a row": ("", "t", "pagedown pagedown pagedown pageup down 1"),
    "a split by hand": ("", "e", "right right"),
    "the costs": ("", "C", "2 down 3"),
    "the export": ("", "E", "right right right down"),
    "saving": ("", "s", "a b"),
    "pruning": ("", "p", "right"),
    "the axes": ("", "a", "right"),
    "finding": ("", "slash", "a"),
    "naming": ("2 end", "N", "a"),
    "the help": ("2 home 1", "question_mark", "tab tab"),
    "the palette": ("", "ctrl+p", "g r"),
    "practice": ("", "P", "s enter s enter"),
    "the set-up": ("", "T", "down down down"),
    "the browser": ("", "A", "down down"),
    "the chooser": ("", "O", "down down down"),
    "the counts": ("O end up up", "enter", "right right down right"),
}


def milliseconds(seconds):
    return f"{seconds * 1000:.0f} ms"


class Keys:
    """The pilot's own `press` waits for the processor to be idle, which it never is here."""

    def __init__(self, app):
        self.app = app

    def settled(self):
        return getattr(self.app.screen, "settled", True)

    async def press(self, key):
        """The time from a key that is due in 30 ms until the screen has been painted."""
        due, painted = time.perf_counter() + 0.03, asyncio.Event()
        await asyncio.sleep(0.03)
        screen, redraw = self.app.screen, self.app.screen.attempt

        def attempt(act):
            redraw(act)
            screen.call_after_refresh(painted.set)

        screen.attempt = attempt
        self.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await painted.wait()
        del screen.attempt
        return time.perf_counter() - due

    async def press_anywhere(self, key):
        """The same, until whichever screen the key leaves on top has been painted."""
        await self.idle()
        due, arrived, painted = time.perf_counter() + 0.03, asyncio.Event(), asyncio.Event()
        await asyncio.sleep(0.03)
        self.app.post_message(events.Key(key, key if len(key) == 1 else None))
        self.app.call_later(arrived.set)
        await arrived.wait()
        while not self.app.type_ahead.idle:
            await asyncio.sleep(0.001)
        self.app.screen.call_after_refresh(painted.set)
        await painted.wait()
        return time.perf_counter() - due

    async def open_each(self, name):
        heading(f"On {name}", "Opening", "Slowest key in it", "Closing")
        for about, (before, key, inside) in OPENED.items():
            for earlier in before.split():
                await self.press_anywhere(earlier)
            below, opening = self.app.screen, await self.press_anywhere(key)
            await self.idle()
            assert self.app.screen is not below, about
            slowest = max([await self.press_anywhere(own) for own in inside.split()])
            closing = await self.press_anywhere("escape")
            while self.app.screen is not self.app.explorer:
                await self.press_anywhere("escape")
            row(about, *map(milliseconds, (opening, slowest, closing)))

    async def phase(self, name, keys, then="", until=lambda: True):
        times = [await self.press(key) for key in keys.split()]
        for key in cycle(then.split()):
            if until():
                break
            times.append(await self.press(key))
        row(name, len(times), milliseconds(median(times)), milliseconds(max(times)))

    async def idle(self):
        while not (self.settled() and self.app.type_ahead.idle):
            await asyncio.sleep(0.02)


async def answers(path):
    app = ExplorerApp(path, {"target": "y"})
    async with app.run_test(size=SIZE) as pilot:
        keys = Keys(app)
        await pilot.pause(0.05)
        heading("While", "Keys", "Median", "Slowest")
        await keys.phase("loading the CSV", "down", "down up", lambda: app.explorer)
        await pilot.pause(0.05)
        await keys.phase("sorting and scoring the root", "right", "left right", keys.settled)
        await keys.idle()
        await keys.phase("stepping thresholds and columns, with the histogram", STEPPING * 4)
        await keys.idle()
        await keys.phase("starting to grow, and cancelling", "g right right right escape")
        assert app.model.leaves == 1
        await keys.phase("growing the full tree", "g", "right left", keys.settled)
        await keys.idle()
        await keys.phase(f"walking the diagram of {app.model.nodes:,} nodes", "tab " + WALKING)
        await keys.phase(
            "folding, cutting and undoing", "down space space x u r u home minus plus x u " * 2
        )
        await keys.idle()
        await keys.phase("walking the outline", "D " + "down " * 30 + "pagedown end home D")
        await keys.phase("stepping on the plot of predictions", "3 " + "right L left down up " * 4)
        await keys.phase("going through every view", "v down up " * 9)
        await keys.idle()
        await keys.phase("going through the segments", "4 " + "down " * 20 + "right pagedown " * 4)
        await keys.idle()
        await keys.phase("sliding the cut-off", "greater_than_sign less_than_sign " * 8)
        await keys.idle()
        await keys.phase("rounding a threshold", "2 home 1 m", "tab tab", keys.settled)
        await keys.idle()
        await keys.press("S")
        await keys.idle()
        await keys.phase("sliding the depth", "left " * 15 + "right " * 5 + "escape")
        await keys.idle()
        await keys.open_each("the large table")
        await pilot.resize_terminal(*LARGE)
        heading("While", "Keys", "Median", "Slowest")
        await keys.idle()
        await keys.phase("at 200×50, walking and folding", "2 home " + WALKING + "plus minus plus")
        await keys.idle()
        for key in ("home", "x", "1"):
            await keys.press(key)
        await keys.idle()
        await keys.phase("at 200×50, stepping with the histogram", STEPPING * 3)
        await keys.idle()
        await keys.phase("at 200×50, resampling", "f " + "down up " * 10)
        await keys.press("u")  # a lone root is no work to ask about
        start = time.perf_counter()
        await keys.press("q")
        app.post_message(events.Key("y", "y"))
        while app.is_running and not app._exit:
            await asyncio.sleep(0.001)
        app.recovery.close(keep=False)
    seconds = time.perf_counter() - start
    print(f"\nFrom q, through its question, to the end of the app: {seconds:.2f} s.")


async def answers_on_titanic():
    """A small table's frames wait for their results."""
    app = ExplorerApp("titanic", {"holdout": 0.3})
    async with app.run_test(size=LARGE) as pilot:
        keys = Keys(app)
        await pilot.pause(1)
        heading("On titanic, at 200×50", "Keys", "Median", "Slowest")
        await keys.phase("stepping thresholds and columns", STEPPING * 2)
        await keys.phase("splitting, growing and undoing", "enter n n u u u g u g")
        await keys.phase("opening each workspace", "2 3 4 5 1")
        await keys.phase("going through the segments", "4 " + "down " * 12 + "right pagedown")
        await keys.phase("walking the diagram", "2 home " + WALKING + "1")
        await keys.open_each("titanic")
    app.recovery.close(keep=False)


def first_frame():
    """From starting the command in a terminal until the candidates are on it."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", "from tui.launch import main; main(['titanic'])"]
    size = {"COLUMNS": "140", "LINES": "40", "TERM": "xterm-256color"}
    start, shown = time.perf_counter(), b""
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | size
    ) as app:
        while b"0.1396" not in shown:
            shown += os.read(ours, 1 << 16)
        seconds = time.perf_counter() - start
        app.kill()
    return seconds


def startup(rows):
    imports = partial(subprocess.run, [sys.executable, "-c", "import textual.app, pandas, plotext"])
    pairs = [(first_frame(), timed(imports)[0]) for _ in range(9)]
    ours, floor = map(min, zip(*pairs, strict=True))
    heading("First frame on titanic", "Importing Textual, pandas and plotext", "Ratio")
    row(f"{ours:.2f} s", f"{floor:.2f} s", f"{ours / floor:.2f}×")


def keys(rows):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        path = Path(folder) / "table.csv"
        table(rows, decimals=6).to_csv(path, index=False)
        with tuned_for_latency():
            asyncio.run(answers_on_titanic())
            asyncio.run(answers(path))
