"""The list of a folder's files, narrowed to what has been typed."""

from pathlib import Path

from rich.text import Text

from dtcore import text
from tui.state.folders import PARENT, Entry, Listing, size_in_words
from tui.widgets.lines import CursorList
from tui.widgets.text import padded, wrapped
from tui.widgets.theme import BOLD, DIM

TABLE_ENDINGS = (
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".json", ".jsonl", ".ndjson", ".arff"),
    *(".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".sav", ".dta", ".sas7bdat", ".xpt"),
    *(".gz", ".bz2", ".xz", ".zip", ".duckdb", ".sqlite", ".sqlite3", ".db"),
)
SIZE_ROOM = 8


class Files(CursorList):
    first_line = 0

    def __init__(self) -> None:
        self.listing: Listing | None = None
        self.typed, self.problem = "", ""
        self.entries: list[Entry] = []
        self.was_moved = False
        """Whether the user has moved the cursor since the last key that was typed."""
        self._width = 0

    @property
    def length(self) -> int:
        return len(self.entries)

    @property
    def selected(self) -> Entry | None:
        return self.entries[self.cursor] if self.entries else None

    @property
    def title(self) -> str:
        """The folder, by its end if it is too long."""
        folder = text.visible(str(self.listing.folder)) if self.listing else ""
        room = max(self._width - 4, 2)
        return folder if len(folder) <= room else "…" + folder[1 - room :]

    def narrow(self, listing: Listing | None, typed: str) -> None:
        if (listing, typed) == (self.listing, self.typed):
            return
        self.listing, self.typed, self.was_moved = listing, typed, False
        self.entries = listing.matching(typed) if listing else []
        self.cursor = int(not typed and self.entries[:1] == [PARENT] and len(self.entries) > 1)

    def return_from(self, folder: Path) -> None:
        """Coming up from a sub-folder leaves the cursor on it."""
        name = f"{text.visible(folder.name)}/"
        places = (at for at, entry in enumerate(self.entries) if entry.name == name)
        self.cursor = next(places, self.cursor)

    def move(self, lines: int) -> None:
        super().move(lines)
        self.was_moved = True

    def lines(self, width: int, height: int) -> list[Text]:
        self._width, shown = width, self.listed(len(self.entries), height)
        if self.listing and not self.listing.is_whole:
            self.position = f"only {len(self.listing.entries):,} names are listed"
        if not self.entries:
            words = self.problem or ("No name matches." if self.listing else "")
            return [Text.assemble(" ", line) for line in wrapped(words, width - 2)]
        return [
            self.marked(self._line(self.entries[at], width), width, at == self.cursor)
            for at in shown
        ]

    def _line(self, entry: Entry, width: int) -> Text:
        is_table = entry.folded.endswith(TABLE_ENDINGS)
        name = Text.assemble((entry.name, BOLD if entry.is_folder else "" if is_table else DIM))
        if self.typed:
            name.highlight_words([self.typed], self.theme.key, case_sensitive=False)
        size = "" if entry.size is None else size_in_words(entry.size).rjust(SIZE_ROOM)
        return Text.assemble(" ", padded(name, width - 3 - len(size)), (size, DIM))
