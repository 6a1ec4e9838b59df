"""The file browser: a path to type, the folder that it names, and a preview."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from dtcore.files import expanded
from dtcore.options import Options
from dtcore.passwords import without_passwords
from dtcore.read import BUNDLED, is_address, regular_size
from dtcore.text import visible
from tui.dialogs.fields import Entry
from tui.dialogs.form import Form
from tui.runtime.jobs import Task
from tui.screens.files import Files
from tui.screens.first import HELP
from tui.screens.opening import Opener, OpeningScreen
from tui.screens.preview import Subject
from tui.state.folders import (
    ALL_PARQUET,
    PARENT,
    Listing,
    exists,
    list_folder,
    parent_of,
    real_path,
    split_path,
)
from tui.widgets.text import plain

# A file that fails to open may need one of these.
READ_HERE = ("encoding", "separator", "header", "query")
AS_ONE_TABLE = "Press Enter to open this folder's Parquet files as one table."
PATH_LINES = 3
NEED_THE_LIST = ("tab", "right", "up", "down", "pageup", "pagedown", "enter")


def _first_line(pasted: str) -> str:
    return visible(pasted.strip("\r\n").partition("\n")[0].partition("\r")[0])


class _PathInput(Input):
    """Where a name would start, ← goes up and ? asks for help. At the end, → completes."""

    @property
    def before_name(self) -> bool:
        return self.cursor_at_end and not split_path(self.value)[1]

    def check_consume_key(self, key: str, character: str | None) -> bool:
        asks_help = key == "question_mark" and self.before_name
        return not asks_help and super().check_consume_key(key, character)

    def _on_paste(self, event: events.Paste) -> None:
        event.text = _first_line(event.text)
        if self.before_name and event.text.lstrip("'\" ").startswith(("/", "~")):
            self.select_all()


class Browser(OpeningScreen):
    """The screen on which a file is found by walking, by typing, or both."""

    DEFAULT_CSS = """
    Browser #path, Browser #path:focus {
        border: round $accent;
        border-title-color: $foreground;
        border-title-style: bold;
        border-subtitle-color: $foreground;
        background: $background;
        background-tint: $background 0%;
        padding: 0 1;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, action, priority=True)
        for key, action in {
            "up": "move(-1)",
            "down": "move(1)",
            "pageup": "move(-10)",
            "pagedown": "move(10)",
            "tab": "complete(True)",
            "right": "complete(False)",
            "left": "parent",
            "enter": "take",
            "ctrl+o": "reading",
            "question_mark,f1": "help",
            "escape": "back",
            "ctrl+c": "app.quit",
        }.items()
    ]
    KEYS: ClassVar = {
        "Opening a file": {
            "typing": "Narrow the list, or give a path. A dot shows hidden files",
            "↑ ↓": "Preview another file",
            "Tab": "Complete the name as far as the matches agree",
            "→": "Complete the name under the cursor",
            "←": "Go up a folder, if no name is begun",
            "Enter": "Open the file, or go into the folder",
            "Ctrl+O": "Give the encoding, the separator, the header line or a query",
            "Ctrl+U": "Clear the path",
            "? F1": "This help. Within a name, ? is typed",
            "Esc": "Cancel the reading, or go back",
            "Ctrl+C": "Quit",
        }
    }

    def __init__(self, opener: Opener, typed: str, remember: Callable[[str], object]) -> None:
        """`typed` is selected, so that typing replaces it. `remember` gets each path opened."""
        self.files, self.remember = Files(), remember
        super().__init__(opener, self.files)
        self.path = _PathInput(
            _first_line(typed), "Type or paste a path", id="path", select_on_focus=False
        )
        self.path.border_title, self.path.cursor_blink = "Open a file", False
        self.reading: dict[str, str] = {}
        self._came_from: Path | None = None

    def compose(self) -> ComposeResult:
        yield from (self.head, self.path, self.pair, self.status, self.foot)

    def on_mount(self) -> None:
        self.path.select_all()

    def on_input_changed(self) -> None:
        self.attempt(lambda: self.say(""))

    # What the typed path and the cursor mean

    @property
    def _listing(self) -> Task[Listing]:
        folder = split_path(self.path.value)[0]
        return Task("folder", folder, "Listing", partial(list_folder, folder))

    @property
    def _typed_in_full(self) -> bool:
        """Whether the typed path names a file or a bundled table, whatever the list holds."""
        folder, name = split_path(self.path.value)
        if not name or self.files.was_moved:
            return False
        path = real_path(folder + name)
        return path.lower() in BUNDLED or exists(path)

    @property
    def _chosen(self) -> str:
        """The path that Enter would open, as it would be typed."""
        (folder, name), entry = split_path(self.path.value), self.files.selected
        if entry is None or (self._typed_in_full and entry.name != f"{name}/"):
            return folder + name
        if entry is ALL_PARQUET:
            return folder
        return parent_of(folder) if entry is PARENT else folder + entry.name

    @property
    def _previewed(self) -> Task[Any] | None:
        chosen = self._chosen
        if self.files.selected is None and not self._typed_in_full:
            return None
        if self.files.selected is ALL_PARQUET:
            return Task("preview", ALL_PARQUET, "", lambda: AS_ONE_TABLE)
        if not split_path(chosen)[1]:
            return Task("preview", chosen, "Listing", partial(list_folder, chosen))
        return self.previewing("preview", real_path(chosen), self.reading)

    def _list(self) -> None:
        self.pictures.request(task := self._listing)
        self.files.narrow(self.pictures.result(task), split_path(self.path.value)[1])
        problem = "Press Enter to connect." if is_address(self.path.value) else ""
        self.files.problem = problem or self.pictures.error(task) or ""
        if self._came_from and not self.pictures.is_pending(task):
            self.files.return_from(self._came_from)
            self._came_from = None

    def prepare(self) -> None:
        width = min(max(self.size.width * 35 // 100, 30), 52)
        self.place(*self.room(PATH_LINES).split_vertical(width))
        self._list()
        self.pictures.request(self._previewed)
        self.pictures.cancel_unrequested()

    def prepare_for(self, key: str) -> bool:
        if key not in NEED_THE_LIST:
            return False
        self._list()
        return self.pictures.is_pending(self._listing) and not (
            key == "enter" and self._typed_in_full
        )

    def say_keys_wait(self) -> None:
        """A folder is listed sooner than a message could be read."""

    def draw(self) -> None:
        self.draw_head()
        task, entry = self._previewed, self.files.selected
        title = split_path(self._chosen)[1] or (entry.name if entry else "")
        self.preview.subject = Subject(title if task else "", "", self.outcome(task))
        given = " · ".join(f"{name} {value}" for name, value in self.reading.items())
        self.path.border_subtitle = plain(given)
        hints = [("↑↓", "choose", ""), ("⏎", "open", "screen.take")]
        hints += [("Tab", "complete", "screen.complete(True)"), ("←", "up", "screen.parent")]
        hints += [("Ctrl+O", "reading", "screen.reading"), ("Esc", "back", "screen.back")]
        self.draw_panels([*hints, HELP if self.path.before_name else ("F1", *HELP[1:])])

    # Keys

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Elsewhere in the path, ← and → move through its text."""
        if action == "parent":
            return self.path.before_name
        return (action, parameters) != ("complete", (False,)) or self.path.cursor_at_end

    def _go_to(self, path: str) -> None:
        self.path.value = path
        self.path.cursor_position = len(path)
        self.update()

    def action_parent(self) -> None:
        self._came_from = self.files.listing.folder if self.files.listing else None
        self._go_to(parent_of(split_path(self.path.value)[0]))

    def action_complete(self, in_common: bool) -> None:
        (folder, name), entry = split_path(self.path.value), self.files.selected
        starting = [one.name for one in self.files.entries if one.name.startswith(name)]
        letters = zip(*starting, strict=False)
        shared = "".join(one[0] for one in takewhile(lambda one: len({*one}) == 1, letters))
        if in_common and name and len(shared) > len(name) and not self.files.was_moved:
            self._go_to(folder + shared)
        elif entry is PARENT:
            self.action_parent()
        elif entry and entry is not ALL_PARQUET:
            self._go_to(folder + entry.name)

    def action_take(self) -> None:
        self.attempt(self._open)

    def _open(self) -> None:
        chosen = self._chosen
        path = expanded(source := real_path(chosen) or ".")
        if self.files.selected is PARENT and not self.files.typed:
            self.action_parent()
        elif self.files.selected is ALL_PARQUET:
            self.open_file(source, {**self.reading})
        elif path.is_dir() and chosen.lower() not in BUNDLED:
            self._go_to(chosen and chosen.removesuffix("/") + "/")
        else:
            if path.exists() and not path.is_dir():
                regular_size(path)
            if is_address(chosen):  # its password is not to stay on the screen
                self._go_to(chosen := without_passwords(chosen))
            self.remember(chosen)
            self.open_file(source, {**self.reading})

    def open_file(self, source: str, reading: dict[str, Any]) -> None:
        self.opener.open(source, self, reading)

    def action_reading(self) -> None:
        def take(values: dict[str, str]) -> Callable[[], None]:
            reading = {name: value for name, value in values.items() if value}
            Options().changed(reading)
            return partial(setattr, self, "reading", reading)

        entries = [
            Entry(
                name,
                name.capitalize(),
                self.reading.get(name, ""),
                "a SELECT from data" if name == "query" else "found by itself",
                has_lines=name == "query",
            )
            for name in READ_HERE
        ]
        self.app.push_screen(Form("How the file is read", entries, take))
