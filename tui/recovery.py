"""A copy of unsaved work, kept so that a closed terminal or a dropped connection loses nothing."""

import threading
import uuid
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from dtcore.errors import Cancelled, DtreeError
from dtcore.exploration.history import Exploration
from dtcore.model import Model
from tui.jobs import Priority

# A large tree takes a while to write, so its copy waits for a pause in the changes.
LARGE_TREE, PAUSE = 5000, 3.0


class Lost(NamedTuple):
    path: Path

    @property
    def about(self) -> str:
        when = datetime.fromtimestamp(self.path.stat().st_mtime)
        return f"{unquote(self.path.stem.partition('-')[2])}, from {when:%Y-%m-%d %H:%M}"

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        _lock(self.path).unlink(missing_ok=True)


def _lock(copy: Path) -> Path:
    return copy.with_name(copy.name.partition("-")[0] + ".lock")


class Recovery:
    """Each run locks its own copy. A copy that nobody has locked was left behind."""

    def __init__(self) -> None:
        self.folder = user_state_path("dtree-tui") / "unsaved"
        self.problem: str | None = None
        """Why the copy could not be written, until the user has been told."""
        self._name = uuid.uuid4().hex
        self._own = FileLock(self.folder / f"{self._name}.lock", thread_local=False)
        self._wanted: Model | None = None
        self._written: Model | None = None
        self._writing = threading.Lock()
        self._timer: threading.Timer | None = None

    def newest(self) -> Lost | None:
        with suppress(OSError):
            for copy in sorted(self.folder.glob("*-*.json"), key=lambda one: -one.stat().st_mtime):
                if not copy.name.startswith(self._name):
                    with suppress(Timeout), FileLock(_lock(copy), timeout=0):
                        return Lost(copy)
        return None

    def note(self, exploration: Exploration) -> None:
        """Bring the copy up to date, in the background."""
        wanted = exploration.model if exploration.unsaved else None
        if wanted is not self._wanted:
            self._wanted = wanted
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(
                PAUSE if wanted and wanted.nodes > LARGE_TREE else 0, self.flush
            )
            self._timer.daemon = True
            self._timer.start()

    def flush(self) -> bool:
        """Write the copy now. Tells whether it is up to date."""
        with self._writing:
            model = self._wanted
            if model is self._written:
                return True

            def still_wanted(doing: str, done: float) -> None:
                Priority.give_way()
                if self._wanted is not model:
                    raise Cancelled

            try:
                copy = None
                if model is not None:
                    self.folder.mkdir(0o700, parents=True, exist_ok=True)
                    if not self._own.is_locked:
                        self._own.acquire()
                    table = quote(model.schema.origin.name[:20], "", errors="replace")
                    copy = self.folder / f"{self._name}-{table}.json"
                    model.save(copy, still_wanted)
                for other in set(self.folder.glob(f"{self._name}-*.json")) - {copy}:
                    other.unlink()
                self._written = model
            except Cancelled:
                pass
            except (OSError, DtreeError) as error:
                self.problem = f"No recovery copy could be kept, so save your work with s. {error}"
            return self._written is model

    def close(self, keep: bool) -> None:
        self._wanted = self._wanted if keep else None
        self.flush()
        if self._own.is_locked:
            self._own.release()
            Path(self._own.lock_file).unlink(missing_ok=True)
