"""Writing a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from dtcore.errors import DtreeError


def check_destination(path: str | Path, inputs: Iterable[Path | None] = ()) -> Path:
    """The path, unless writing there would fail or destroy one of the inputs."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise DtreeError(f"{path} is a folder. Name a file in it.")
    if not path.parent.is_dir():
        raise DtreeError(f"There is no folder {path.parent}. Make it, or name another.")
    if path.is_file() and any(one and one.exists() and path.samefile(one) for one in inputs):
        raise DtreeError(f"{path} is an input, and is never overwritten. Choose another name.")
    return path


@contextmanager
def writing(path: str | Path, inputs: Iterable[Path | None] = ()) -> Iterator[TextIO]:
    """A UTF-8 stream whose text replaces the file only once all of it is on the disk."""
    path = check_destination(path, inputs)
    final = path.resolve()
    draft = final.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            with path.open("w", encoding="utf-8", newline="") as stream:
                yield stream
            return
        with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            if final.exists():
                shutil.copymode(final, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(final)
    except OSError as error:
        raise DtreeError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()
