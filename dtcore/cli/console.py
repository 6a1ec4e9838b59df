"""Results go to standard output; notes and progress to standard error."""

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import simplejson

from dtcore import progress
from dtcore.errors import DtreeError
from dtcore.read.source import Source, drain
from dtcore.util.text import visible

QUIET_FOR, REDRAW_AFTER = 0.4, 0.1
_C1_CONTROL = re.compile("[\x7f-\x9f]")


def source_of(data: str) -> Source:
    if data != "-":
        return data
    if sys.stdin is None or sys.stdin.isatty():
        raise DtreeError("- reads a table from standard input, but nothing is piped in.")
    return drain(sys.stdin.buffer)


def standard_input() -> os.stat_result | None:
    """The identity of the file behind standard input, so that no output replaces it."""
    try:
        return os.fstat(0)
    except OSError:
        return None


def note(notes: Iterable[str]) -> None:
    for line in notes:
        print(visible(line), file=sys.stderr)


def show(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line if line.isprintable() else visible(line)}\n" for line in lines)


def show_json(report: Any) -> None:
    """With null for infinity, such as a variance beyond 64 bits, since JSON has none."""
    written = simplejson.dumps(
        report, ensure_ascii=False, indent=2, ignore_nan=True, namedtuple_as_object=False
    )
    print(_C1_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", written))


@contextmanager
def progress_line() -> Iterator[None]:
    """On a terminal, show the progress of long work on one line, and then wipe it."""
    if not sys.stderr.isatty():
        yield
        return
    due = time.monotonic() + QUIET_FOR

    def draw(doing: str, done: float) -> None:
        nonlocal due
        if doing and time.monotonic() > due:
            due = time.monotonic() + REDRAW_AFTER
            print(f"\r{doing}… {done:.0%}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        with progress.watching(draw):
            yield
    finally:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
