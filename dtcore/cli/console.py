"""Results go to standard output; notes and progress to standard error."""

import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from dtcore.errors import DtreeError, Progress, silent, watching
from dtcore.read.source import Source, drain
from dtcore.util.text import visible

QUIET_FOR, REDRAW_AFTER = 0.4, 0.1
_C1_CONTROL = re.compile("[\x7f-\x9f]")
_NOT_FINITE = dict.fromkeys(("NaN", "Infinity", "-Infinity"), "null")
"""JSON has no such numbers. A variance may be beyond 64 bits."""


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
    print(*_as_json([report], "\n"))


def _as_json(values: list[Any], margin: str) -> list[str]:
    """Each value as `json.dumps` writes it with an indent, but with null for infinity.

    Given an indent, `json` works in Python, a token at a time. So values that are alike are taken
    together here, as a table's column is, and its C encoder writes them all at once.
    """
    kinds, inner = {*map(type, values)}, margin + "  "
    if not any(issubclass(kind, (dict, list, tuple)) for kind in kinds):
        written = json.dumps(values, ensure_ascii=False, separators=("\n", ""))[1:-1]
        if '"' in written:
            written = _C1_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", written)
        return [_NOT_FINITE.get(own, own) for own in written.split("\n")]
    if all(issubclass(kind, (list, tuple)) for kind in kinds):
        items, comma = iter(_as_json([*chain(*values)], inner)), f",{inner}"
        return [
            f"[{inner}{comma.join(islice(items, len(own)))}{margin}]" if own else "[]"
            for own in values
        ]
    if not all(issubclass(kind, dict) for kind in kinds) or len({*map(tuple, values)}) > 1:
        return [_as_json([value], margin)[0] for value in values]
    if not values[0]:
        return ["{}"] * len(values)
    names = _as_json([*map(str, values[0])], inner)
    template = ",".join(f"{inner}{name.replace('%', '%%')}: %s" for name in names)
    columns = (_as_json([value[key] for value in values], inner) for key in values[0])
    return [f"{{{template % row}{margin}}}" for row in zip(*columns, strict=True)]


@contextmanager
def progress_line() -> Iterator[Progress]:
    """A progress callback that, on a terminal, shows long work on one line and then wipes it."""
    if not sys.stderr.isatty():
        yield silent
        return
    due = time.monotonic() + QUIET_FOR

    def draw(doing: str, done: float) -> None:
        nonlocal due
        if doing and time.monotonic() > due:
            due = time.monotonic() + REDRAW_AFTER
            print(f"\r{doing}… {done:.0%}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        with watching(draw):
            yield draw
    finally:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
