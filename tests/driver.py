"""A user at the explorer: keys go in, and the screen's text comes out."""

import asyncio
import time
from contextlib import asynccontextmanager

import filling
import pytest
from rich.cells import cell_len
from textual import events
from textual.keys import key_to_character

from tui.app import ExplorerApp

SMALL, LARGE = (80, 24), (140, 40)
PATIENCE = 60


def _settled(screen):
    return getattr(screen, "settled", not hasattr(screen, "jobs") or not screen.jobs.running)


def spelled_out(keys):
    """Single keys, with those that choose each `:Command` from the palette."""
    for key in keys.split():
        if key.startswith(":"):
            yield from ("ctrl+p", *("space" if one == "_" else one for one in key[1:]), "enter")
        else:
            yield key


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    async def press(self, keys):
        """A word such as `:Set_up` chooses that command from the palette."""
        for key in keys.split():
            if key.startswith(":"):
                await self.command(key[1:].replace("_", " "))
            else:
                await self.pilot.press(key)
                await self.settle()

    async def burst(self, keys):
        """All at once, as over a slow connection."""
        for key in spelled_out(keys):
            self.app.post_message(events.Key(key, key_to_character(key)))
        await self.settle()

    async def resize(self, size):
        await self.pilot.resize_terminal(*size)
        while self.app.screen.size != size:
            await self.pilot.pause(0.005)
        await self.settle()

    async def paste(self, words):
        """A terminal sends line ends as it would the Enter key."""
        self.app.post_message(events.Paste(words.replace("\n", "\r")))
        await self.pilot.pause(0.05)
        await self.settle()

    async def type(self, words):
        """Replace the text of the field that has the focus."""
        await self.pilot.press("end", "ctrl+u", *words)
        await self.settle()

    async def fill(self, **values):
        await filling.fill(self, **values)

    async def settle(self):
        await self.pilot.pause(0)
        deadline = time.monotonic() + PATIENCE
        while unfinished := self._unfinished():
            if time.monotonic() > deadline:
                waited = ", ".join(unfinished)
                pytest.fail(f"Still waiting after {PATIENCE} s for: {waited}\n{self.screen}")
            await asyncio.sleep(0.005)
        await self.pilot.pause(0)

    def _unfinished(self):
        unfinished = [] if self.app.type_ahead.idle else ["keys that were typed ahead"]
        for screen in self.app.screen_stack:
            if not _settled(screen):
                doing = " and ".join(job.doing for job in screen.jobs.running) or "a frame"
                unfinished.append(f"{doing} on {type(screen).__name__}")
        return unfinished

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    def __getitem__(self, name):
        """The text of one part of the screen, with runs of spaces and line breaks as one space."""
        return " ".join(" ".join(self.lines(name)).split())

    def lines(self, name):
        widget = self.widget(name)
        return [strip.text for strip in widget.render_lines(widget.outer_size.region)]

    def widget(self, name):
        """A part by its id or its class, or a panel of the explorer by a name such as `tree`."""
        screen = self.app.screen
        if found := screen.query(f"#{name}" if name[0].islower() else name):
            return found.first()
        panels = [panel for panel in screen.workspace.panels if panel.display and _is(panel, name)]
        assert panels, f"{name} is not on show:\n{self.screen}"
        return panels[0]

    async def click(self, name, words, last=False):
        """On the first of some words in a part of the screen."""
        found = [(y, line) for y, line in enumerate(self.lines(name)) if words in line]
        y, line = found[-1 if last else 0]
        await self.pilot.click(self.widget(name), (cell_len(line.partition(words)[0]), y))
        await self.settle()

    def cursor(self, name):
        (line,) = [line for line in self.lines(name) if line[1] == "▶"]
        return " ".join(line[2:-1].split())

    async def command(self, words):
        """Choose the first command in the palette that has these words."""
        await self.press("ctrl+p")
        await self.burst(" ".join("space" if letter == " " else letter for letter in words))
        assert self.app.screen.list.option_count, f"No command has the words {words!r}"
        await self.press("enter")

    async def focus(self, name):
        """Give a panel the keys, by its workspace's number and Tab."""
        screen = self.app.screen
        if not any(_is(panel, name) for panel in screen.workspace.in_use):
            for number, workspace in enumerate(screen.workspaces.values(), 1):
                if any(_is(panel, name) for panel in workspace.in_use):
                    await self.press(str(number))
                    break
        for _ in screen.workspace.in_use:
            if not _is(screen.focused, name):
                await self.press("tab")
        assert _is(screen.focused, name), f"Tab never reaches {name}:\n{self.screen}"


def _is(panel, name):
    return type(panel).__name__ == f"{name.capitalize()}Panel"


@asynccontextmanager
async def explore(source=None, size=LARGE, data=None, **options):
    app = ExplorerApp(source, options, data)
    try:
        async with app.run_test(size=size) as pilot:
            user = User(app, pilot)
            await pilot.pause()
            await user.settle()
            yield user
    finally:
        app.close_recovery()
