"""The file browser: a path to type, the folder that it names, and a preview."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar, Protocol

from rich.text import Text
from textual.app import SystemCommand
from textual.binding import Binding, BindingType

from dtcore import text
from dtcore.files import expanded
from dtcore.options import Options
from dtcore.passwords import without_passwords
from dtcore.read import BUNDLED, Source, is_address, regular_size
from dtcore.session import preview_file
from tui.dialogs.fields import Values
from tui.dialogs.form import Form
from tui.dialogs.settings import option_entry
from tui.runtime.jobs import Task, Work
from tui.runtime.recovery import Recovery
from tui.screens.base import BaseScreen
from tui.screens.picker import Picker, first_line, name_and_note, narrowed
from tui.screens.preview import Content, Subject
from tui.state.folders import (
    ALL_PARQUET,
    PARENT,
    File,
    Listing,
    exists,
    list_folder,
    parent_of,
    real_path,
    size_in_words,
    split_path,
)
from tui.state.loading import Loaded
from tui.widgets.theme import BOLD, DIM, theme_of

READ_HERE = ("encoding", "separator", "header", "query")
"""The options that a file may need before it will open at all."""
READING = "How the file is read"
MISREAD = f'If a file is misread, choose "{READING}" in Ctrl+P.'
AS_ONE_TABLE = "Press Enter to open this folder's Parquet files as one table."


class Opener(Protocol):
    """The application, as the screens that open things see it."""

    @property
    def recovery(self) -> Recovery: ...

    @property
    def database(self) -> str: ...

    def options_with(self, reading: Mapping[str, Any]) -> dict[str, Any]: ...

    def open(
        self, source: Source, screen: BaseScreen, reading: dict[str, Any] | None = None
    ) -> None: ...

    def loading(self, source: Source, reading: Mapping[str, Any]) -> Work[Loaded]: ...

    def show_loaded(self, loaded: Loaded) -> None: ...

    def offer_recovery(self) -> None: ...


def previewing(opener: Opener, lane: str, source: str, reading: Mapping[str, str]) -> Task[Content]:
    """The task of previewing a file or a bundled table. It runs no query."""
    options = opener.options_with({**reading, "query": None, "table": None})
    work = partial(preview_file, source, options)
    return Task(lane=lane, key=(source, options), doing="Reading", work=work)


class Browser(Picker[File]):
    """The screen on which a file is found by walking, by typing, or both."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "complete_shared", "complete", priority=True),
        Binding("right", "complete", show=False, priority=True),
        Binding("left", "parent", "up a folder", priority=True),
        Binding("ctrl+p", "palette", "more"),
    ]
    KEYS: ClassVar = {
        "Opening a file": {
            "typing": "Narrow the list, or give a path. A dot shows hidden files",
            "↑ ↓": "Preview another file",
            "Tab": "Complete the name as far as the matches agree",
            "→": "Complete the name under the cursor",
            "←": "Go up a folder, if no name is begun",
            "Enter": "Open the file, or go into the folder",
            "Ctrl+P": "Give the encoding, the separator, the header line or a query",
            "Ctrl+U": "Clear the path",
            "?": "This help. Within a name, ? is typed",
            "Esc": "Cancel the reading, or go back",
            "Ctrl+C": "Quit",
        }
    }

    def __init__(self, opener: Opener, typed: str, remember: Callable[[str], object]) -> None:
        """`typed` is selected, so that typing replaces it. `remember` gets each path opened."""
        super().__init__("Open a file", prompt="Type or paste a path")
        self.opener = opener
        self.remember = remember
        self.reading: dict[str, str] = {}
        self._first_path = first_line(typed)
        self._came_from: Path | None = None
        self.say(MISREAD)

    def on_mount(self) -> None:
        with self.search.prevent(self.search.Changed):
            self.search.value = self._first_path
        self.search.select_all()

    def on_input_changed(self) -> None:
        """An error was about the path as it was before."""
        if self.message.is_error:
            self.say(MISREAD)

    # The list

    @property
    def _typed_folder(self) -> str:
        return split_path(self.search.value)[0]

    @property
    def _typed_name(self) -> str:
        return split_path(self.search.value)[1]

    @property
    def _listing_task(self) -> Task[Listing]:
        folder = self._typed_folder
        return Task(lane="folder", key=folder, doing="Listing", work=partial(list_folder, folder))

    @property
    def _listing(self) -> Listing | None:
        return self.pictures.result(self._listing_task)

    def refresh_list(self) -> None:
        self.pictures.request(self._listing_task)
        super().refresh_list()
        if self._came_from and not self.pictures.is_pending(self._listing_task):
            name = f"{text.visible(self._came_from.name)}/"
            self.select(lambda file: file.name == name)
            self._came_from = None

    def before_key(self) -> None:
        self.pictures.require(self._listing_task)
        self.refresh_list()

    def listed_for(self) -> object:
        return self._listing, self._typed_name

    def matches(self) -> list[File]:
        if self._listing is None:
            return []
        typed = self._typed_name
        offered = self._listing.offered(typed)
        return narrowed(offered, typed, attrgetter("name")) if typed else offered

    def starts_on(self, item: File) -> bool:
        return item is not PARENT or bool(self._typed_name)

    def line(self, item: File, width: int) -> Text:
        name = Text(item.name)
        if item.is_folder:
            name.stylize(BOLD)
        elif not item.looks_like_table:
            name.stylize(DIM)
        if typed := self._typed_name:
            name.highlight_words([typed], theme_of(self.app).key, case_sensitive=False)
        size = "" if item.size is None else size_in_words(item.size)
        return name_and_note(name, size, width)

    def list_title(self) -> str:
        """The folder, by its end if it is too long."""
        folder = text.visible(str(self._listing.folder)) if self._listing else ""
        room = max(self.options.size.width - 4, 2)
        return folder if len(folder) <= room else "…" + folder[1 - room :]

    def list_position(self) -> str:
        if self._listing and not self._listing.is_whole:
            return f"only {len(self._listing.files):,} names read"
        return super().list_position()

    # What the typed path and the cursor mean

    @property
    def _is_typed_in_full(self) -> bool:
        """Whether the typed path names a file or a bundled table, whatever the list holds."""
        if not self._typed_name or self.was_moved:
            return False
        path = real_path(self._typed_folder + self._typed_name)
        return path.lower() in BUNDLED or exists(path)

    @property
    def _chosen(self) -> str:
        """The path that Enter would open, as it would be typed."""
        folder, name = split_path(self.search.value)
        file = self.selected
        if file is None or (self._is_typed_in_full and file.name != f"{name}/"):
            return folder + name
        if file is ALL_PARQUET:
            return folder
        return parent_of(folder) if file is PARENT else folder + file.name

    @property
    def _previewed(self) -> Task[Any] | None:
        if self.selected is ALL_PARQUET or not (self.selected or self._is_typed_in_full):
            return None
        chosen = self._chosen
        if split_path(chosen)[1]:
            source = real_path(chosen)
            return previewing(self.opener, lane="preview", source=source, reading=self.reading)
        return Task(lane="preview", key=chosen, doing="Listing", work=partial(list_folder, chosen))

    def request_preview(self) -> None:
        self.pictures.request(self._previewed)
        self.pictures.cancel_unrequested()

    def subject(self) -> Subject:
        if self.selected is ALL_PARQUET:
            return Subject(ALL_PARQUET.name, content=AS_ONE_TABLE)
        if task := self._previewed:
            title = split_path(self._chosen)[1] or (self.selected.name if self.selected else "")
            return Subject(title, content=self.outcome(task))
        if is_address(self.search.value):
            return Subject(content="Press Enter to connect.")
        if self._listing:
            return Subject(content="No name matches.")
        return Subject(content=self.pictures.error(self._listing_task))

    def draw(self) -> None:
        self.about = " · ".join(f"{name} {value}" for name, value in self.reading.items())
        super().draw()

    # Keys

    def commands(self) -> Iterable[SystemCommand]:
        yield SystemCommand(READING, "", self.ask_reading)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Elsewhere in the path, ← and → move through its text."""
        if action == "parent":
            return self.search.is_before_name
        if action == "complete":
            return self.search.cursor_at_end
        return super().check_action(action, parameters)

    def paste(self, pasted: str) -> None:
        """A whole path takes the place of the folder that is typed."""
        if self.search.is_before_name and first_line(pasted).lstrip("'\" ").startswith(("/", "~")):
            self.search.select_all()
        super().paste(pasted)

    def _go_to(self, path: str) -> None:
        self.search.value = path
        self.search.cursor_position = len(path)

    def _go_up(self) -> None:
        self._came_from = self._listing.folder if self._listing else None
        self._go_to(parent_of(self._typed_folder))

    def action_parent(self) -> None:
        self.attempt(self._go_up)

    def action_complete(self) -> None:
        self.attempt(self._complete)

    def action_complete_shared(self) -> None:
        self.attempt(self._complete_shared)

    def _complete(self) -> None:
        self.before_key()
        if self.selected is PARENT:
            self._go_up()
        elif self.selected and self.selected is not ALL_PARQUET:
            self._go_to(self._typed_folder + self.selected.name)

    def _complete_shared(self) -> None:
        """Complete the name as far as the matches agree, or else to the one under the cursor."""
        self.before_key()
        folder, name = split_path(self.search.value)
        starting = [file.name for file in self.items if file.name.startswith(name)]
        shared = os.path.commonprefix(starting)  # noqa: RUF071 (names, and not paths)
        if name and len(shared) > len(name) and not self.was_moved:
            self._go_to(folder + shared)
        else:
            self._complete()

    def take(self) -> None:
        if not self._is_typed_in_full:
            self.before_key()
        chosen = self._chosen
        source = real_path(chosen) or "."
        path = expanded(source)
        if self.selected is PARENT and not self._typed_name:
            self._go_up()
        elif self.selected is ALL_PARQUET:
            self.open_file(source, {**self.reading})
        elif path.is_dir() and chosen.lower() not in BUNDLED:
            self._go_to(chosen.removesuffix("/") + "/" if chosen else "")
        else:
            if path.exists() and not path.is_dir():
                regular_size(path)  # refuses a pipe or a device
            if is_address(chosen):  # its password is not to stay on the screen
                chosen = without_passwords(chosen)
                with self.search.prevent(self.search.Changed):
                    self._go_to(chosen)
            self.remember(chosen)
            self.open_file(source, {**self.reading})

    def open_file(self, source: str, reading: dict[str, Any]) -> None:
        self.opener.open(source, self, reading)

    def ask_reading(self) -> None:
        def take(values: Values) -> Callable[[], None]:
            reading = {name: value for name, value in values.items() if value}
            Options().changed(reading)  # refuses a bad value while the form is open
            return partial(setattr, self, "reading", reading)

        given = Options().changed(self.reading)
        entries = [option_entry(given, name) for name in READ_HERE]
        self.open_dialog(Form(READING, entries, take))
