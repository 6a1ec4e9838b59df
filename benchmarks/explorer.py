"""How soon the explorer starts, and how soon it answers keys while it works."""

import asyncio
import os
import pty
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import NamedTuple

from textual import events

from benchmarks.data import heading, row, table, timed
from tui.app import ExplorerApp
from tui.runtime.process import tuned_for_latency

SIZE = (200, 50)
SECONDS_BETWEEN_KEYS = 0.03
LONG_WORK = "open", "ranking", "change", "price"
"""The lanes of the jobs that keys are timed beside. Those keys start short jobs of their own."""
STEPPING = "right shift+right shift+right left down right down shift+left up up "
WALKING = "down right down down left down right down down down " * 3 + "pagedown end up up home "


class Visit(NamedTuple):
    """A dialog or a screen, the key or the palette's command that opens it, and keys in it."""

    name: str
    opened_by: str
    keys: str
    reached_by: str = ""


VISITS = [
    Visit("the options", "o", "down down down up"),
    Visit("try a row", "t", "down down 1"),
    Visit("a split by hand", "e", "down up"),
    Visit("pruning", "p", "down up"),
    Visit("saving", "ctrl+s", "a b"),
    Visit("the export", "ctrl+e", "down down down"),
    Visit("the help", "question_mark", "down pagedown tab"),
    Visit("the palette", "ctrl+p", "g r down"),
    Visit("the chooser", "ctrl+o", "down down down"),
    Visit("the counts", "enter", "right right down", reached_by="ctrl+o home"),
    Visit("the costs", "Costs and the cut-off", "2 down 3"),
    Visit("the axes", "Choose the axes", "down up"),
    Visit("practice", "Practise", "down up"),
    Visit("the set-up", "Set up the table", "down down down"),
    Visit("the browser", "Evaluate on other rows", "down down"),
]


def milliseconds(seconds):
    return f"{seconds * 1000:.0f} ms"


class Keyboard:
    """Presses keys and times them. The pilot's `press` would wait for an idle processor."""

    def __init__(self, app):
        self.app = app

    def is_settled(self):
        return getattr(self.app.screen, "settled", True) and self.app.type_ahead.idle

    def _is_holding(self):
        return getattr(self.app.screen, "holds_keys", False)

    def _has_answered(self):
        """Whether the last key has been handled, or is being kept for when some work has ended."""
        return self.app.type_ahead.idle or self._is_holding()

    async def settle(self):
        while not self.is_settled():
            await asyncio.sleep(0.02)

    async def press(self, key):
        """The time from when a key is due until the screen that it leaves on top is painted.

        With no key, it is the time in which Esc would be heard.
        """
        due = time.perf_counter() + SECONDS_BETWEEN_KEYS
        await asyncio.sleep(SECONDS_BETWEEN_KEYS)
        arrived = asyncio.Event()
        if key:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
        self.app.call_later(arrived.set)
        await arrived.wait()
        while not self._has_answered():
            await asyncio.sleep(0.001)
        painted = asyncio.Event()
        self.app.screen.call_after_refresh(painted.set)
        await painted.wait()
        return time.perf_counter() - due

    async def prepare(self, keys):
        """Press some keys without timing them."""
        for key in keys.split():
            await self.press(key)
            await self.settle()

    async def find_command(self, name):
        """Type a command's name into the palette, so that Enter will run it."""
        await self.prepare("ctrl+p")
        for letter in name:
            self.app.post_message(events.Key("space" if letter == " " else letter, letter))
        await asyncio.sleep(0.1)
        await self.settle()

    async def phase(self, name, keys, meanwhile=""):
        """Print a row on some keys. Those of `meanwhile` follow until the long work has ended."""
        timings, while_held = [], []

        async def press(key):
            timings.append((await self.press(key), key))
            while self._is_holding():  # more keys would only pile up
                while_held.append((await self.press(None), "escape"))

        for key in keys.split():
            await press(key)
        for key in cycle(meanwhile.split()):
            if not any(map(self.app.screen.jobs.busy, LONG_WORK)):
                break
            await press(key)
        await self.settle()
        middle = median(seconds for seconds, _ in timings)
        longest, slowest_key = max(timings + while_held)
        row(name, len(timings), milliseconds(middle), milliseconds(longest), f"`{slowest_key}`")

    async def visit(self, visit):
        await self.prepare(visit.reached_by)
        below = self.app.screen
        opening_key = visit.opened_by
        if visit.opened_by[0].isupper():
            await self.find_command(visit.opened_by)
            opening_key = "enter"
        opening = await self.press(opening_key)
        await self.settle()
        assert self.app.screen is not below, f"{visit.name} did not open"
        slowest = max([await self.press(key) for key in visit.keys.split()])
        await self.settle()
        closing = await self.press("escape")
        while self.app.screen is not self.app.explorer:
            await self.prepare("escape")
        await self.settle()
        row(visit.name, milliseconds(opening), milliseconds(slowest), milliseconds(closing))


@contextmanager
def scratch_folder():
    """A temporary folder, which also takes the recovery copies."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        yield Path(folder)


@asynccontextmanager
async def exploring(name, source, options):
    """A keyboard at the explorer, with the heading for its phases printed."""
    app = ExplorerApp(source, options)
    async with app.run_test(size=SIZE):
        heading(f"On {name}, at {SIZE[0]}×{SIZE[1]}", "Keys", "Median", "Slowest", "Slowest key")
        yield Keyboard(app)
    app.recovery.close(keep=False)


async def tour(keyboard, name):
    """From a lone root, go through the workspaces, and then the dialogs and the other screens."""
    phase = keyboard.phase
    await phase("stepping thresholds and columns", STEPPING * 3)
    await phase("changing the criterion and the layout", "space space w w z z tab shift+tab")
    await phase("starting to grow, and cancelling", "g right right right escape")
    if keyboard.app.model.leaves > 1:  # a small tree is grown before it can be cancelled
        await keyboard.prepare("u")
    await phase("splitting and undoing", "enter u")
    await phase("growing the full tree", "g", meanwhile="right left")
    await phase("opening each workspace", "2 3 4 5 1")
    await phase(f"walking {keyboard.app.model.nodes:,} nodes", "2 home " + WALKING)
    await phase("folding, cutting and undoing", "down space space x u r u home x u " * 2)
    await phase("walking beside the predictions", "3 home " + "down right down up " * 4)
    await phase("going through the segments", "4 " + "down " * 20 + "pagedown end home")
    await phase("sliding the cut-off", "greater_than_sign less_than_sign " * 6)
    await phase("going through the scores", "5 " + "tab space right left " * 3)
    await keyboard.prepare("2 home 1")
    await phase("rounding a threshold", "m", meanwhile="down up")
    await phase("drawing other samples", "s", meanwhile="down up")
    await keyboard.prepare("escape 2 home 1")
    heading(f"On {name}", "Opening", "Slowest key in it", "Closing")
    for visit in VISITS:
        await keyboard.visit(visit)


async def keys_on_titanic():
    async with exploring("titanic", "titanic", {"holdout": 0.3}) as keyboard:
        await asyncio.sleep(1)  # as a user would, which lets plotext load
        await tour(keyboard, "titanic")


async def keys_on_file(path, name):
    async with exploring(name, path, {"target": "y"}) as keyboard:
        await keyboard.phase("reading the CSV and scoring the root", "down up", meanwhile="down up")
        await tour(keyboard, name)


def keys(rows):
    with scratch_folder() as folder:
        path = folder / "table.csv"
        table(rows, decimals=6).to_csv(path, index=False)
        with tuned_for_latency():
            asyncio.run(keys_on_titanic())
            asyncio.run(keys_on_file(path, f"{rows:,} rows"))


def first_frames():
    """The times from starting the command in a terminal to its first paint, and to a candidate."""
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", "from tui.launch import main; main(['titanic'])"]
    environment = os.environ | {"COLUMNS": "140", "LINES": "40", "TERM": "xterm-256color"}
    times = []
    shown = b""
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdin=terminal, stdout=terminal, stderr=terminal, env=environment
    ) as explorer:
        for words in (b"Opening titanic", b"0.1396"):  # the second is the best split's gain
            while words not in shown:
                shown += os.read(screen, 1 << 16)
            times.append(time.perf_counter() - start)
        explorer.kill()
    os.close(screen)
    os.close(terminal)
    return times


def startup(rows):
    # Ending a process takes time as well, which is no part of the imports.
    code = "import os, pandas, textual.app; os._exit(0)"
    import_libraries = partial(subprocess.run, [sys.executable, "-c", code], check=True)
    with scratch_folder():
        runs = [(*first_frames(), timed(import_libraries)[0]) for _ in range(9)]
    paint, useful, imports = map(min, zip(*runs, strict=True))
    heading("First paint", "Importing pandas and Textual", "Ratio", "Candidates on show")
    row(f"{paint:.2f} s", f"{imports:.2f} s", f"{paint / imports:.2f}×", f"{useful:.2f} s")
