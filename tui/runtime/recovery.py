"""A copy of unsaved work, kept so that a closed terminal or a dropped connection loses nothing."""

import glob
import re
import threading
import uuid
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from dtcore import progress
from dtcore.errors import DtreeError
from dtcore.read import Origin, Pasted
from dtcore.session import Exploration
from dtcore.state import ModelState
from tui.runtime.failures import logged
from tui.runtime.jobs import Priority

# A large tree takes a while to write, so its copy waits for a pause in the changes.
LARGE_TREE, PAUSE = 5000, 3.0
LONGEST_TABLE_NAME, LONGEST_TARGET_NAME = 20, 16


class RecoveryCopy(NamedTuple):
    """The file of a tree that an earlier run left unsaved."""

    path: Path
    when: datetime

    @property
    def table(self) -> str:
        return unquote(self.path.stem.partition("-")[2])

    @property
    def about(self) -> str:
        return f"{self.table}, from {self.when:%Y-%m-%d %H:%M}"

    def belongs_to(self, origin: Origin) -> bool:
        """Whether the tree was grown on a table of that name, with any target.

        Only the name is compared, so that a table that has been moved still finds its work.
        """
        about = self.path.stem.partition("-")[2]
        return about.startswith(_for_file_name(f"{origin.name[:LONGEST_TABLE_NAME]} ("))

    @property
    def pasted(self) -> Pasted | None:
        """The tree's table, if that was pasted."""
        return next((Pasted(table.read_bytes()) for table in _tables(self.path)), None)

    def discard(self) -> None:
        _remove(self.path)
        _lock(self.path).unlink(missing_ok=True)


def _for_file_name(words: str) -> str:
    """Quoted, and cut short so that the whole name stays within 255 bytes."""
    while len(quoted := quote(words, "", errors="replace")) > 200:
        words = words[:-1]
    return quoted


def _tables(copy: Path) -> list[Path]:
    return [*copy.parent.glob(f"{glob.escape(copy.stem)}-*.txt")]


def _remove(copy: Path) -> None:
    for path in (copy, *_tables(copy)):
        path.unlink(missing_ok=True)


def _lock(copy: Path) -> Path:
    return copy.with_name(re.split("[-.]", copy.name)[0] + ".lock")


class Recovery:
    """The recovery copies of this run. It locks its own, so a copy with no lock was left behind."""

    def __init__(self) -> None:
        self.folder = user_state_path("dtree-tui") / "unsaved"
        self.problem: str | None = None
        """Why the copy could not be written, until the user has been told."""
        self._name = uuid.uuid4().hex
        self._run_lock = FileLock(self.folder / f"{self._name}.lock", thread_local=False)
        self._wanted: list[ModelState] = []
        self._written: dict[Path, ModelState] = {}
        self._writing = threading.Lock()
        self._timer: threading.Timer | None = None

    def left_behind(self) -> list[RecoveryCopy]:
        """The copies of runs that have ended, the newest first."""
        copies = []
        for copy in self.folder.glob("*-*.json"):
            if copy.name.startswith(self._name):
                continue
            try:
                with FileLock(_lock(copy), timeout=0):
                    copies.append(RecoveryCopy(copy, datetime.fromtimestamp(copy.stat().st_mtime)))
            except (Timeout, FileNotFoundError):  # its run is alive, or has just removed it
                pass
            except OSError as error:
                logged(error)
        return sorted(copies, key=lambda copy: copy.when, reverse=True)

    def note(self, exploration: Exploration) -> None:
        """Bring the copies up to date, in the background."""
        if (wanted := exploration.unsaved) != self._wanted:
            self._wanted = wanted
            if self._timer:
                self._timer.cancel()
            large = any(model.nodes > LARGE_TREE for model in wanted)
            self._timer = threading.Timer(PAUSE if large else 0, self.flush, [False])
            self._timer.daemon = True
            self._timer.start()

    def flush(self, urgent: bool = True) -> bool:
        """Write the copies now, and tell whether that worked. Unless urgent, it gives way."""
        with self._writing:
            try:
                self._write(self._wanted, urgent)
            except progress.Cancelled:
                return False
            except Exception as error:
                where = logged(error)
                cause = error if isinstance(error, (OSError, DtreeError)) else where
                self.problem = f"No recovery copy could be kept, so save with Ctrl+S. {cause}"
                return False
            return True

    def _write(self, wanted: list[ModelState], urgent: bool) -> None:
        def still_wanted(doing: str, done: float) -> None:
            if not urgent:
                Priority.give_way()
                if self._wanted is not wanted:
                    raise progress.Cancelled

        copies = {self._path(index, model): model for index, model in enumerate(wanted)}
        for copy, model in copies.items():
            if self._written.get(copy) is not model:
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                if not self._run_lock.is_locked:
                    self._run_lock.acquire()
                with progress.watching(still_wanted):
                    model.save(copy)
                self._written[copy], pasted = model, model.schema.origin.pasted
                for table in {*_tables(copy)} - {pasted and pasted.path_beside(copy)}:
                    table.unlink()
        for copy in self._written.keys() - copies.keys():
            _remove(copy)
            del self._written[copy]

    def _path(self, index: int, model: ModelState) -> Path:
        table = model.schema.origin.name[:LONGEST_TABLE_NAME]
        target = model.schema.target.name[:LONGEST_TARGET_NAME]
        about = _for_file_name(f"{table} ({target})")
        return self.folder / f"{self._name}.{index}-{about}.json"

    def close(self, keep: bool) -> None:
        self._wanted = self._wanted if keep else []
        self.flush()
        if self._run_lock.is_locked:
            self._run_lock.release()
            Path(self._run_lock.lock_file).unlink(missing_ok=True)
