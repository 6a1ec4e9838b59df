"""The `dtree` command."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from dtcore.arguments import parser
from dtcore.errors import DtreeError
from dtcore.text import visible

INTERRUPTED = 130
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGHUP", "SIGTERM")]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and give its exit code."""

    def run() -> None:
        parsed = parser().parse_args(arguments)
        from dtcore import commands  # not before, so that --help need not wait for pandas

        getattr(commands, f"run_{parsed.command}")(parsed)
        sys.stdout.flush()

    with _unwinding_on_signals():
        return guarded("dtree", run)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Turn SIGHUP and SIGTERM into `SystemExit`, if they would otherwise kill the process.

    The exception unwinds the stack, which cancels a running query and removes a half-written file.
    """
    fatal = []
    if threading.current_thread() is threading.main_thread():  # no other may handle signals
        fatal = [number for number in _ENDING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]

    def unwind(received: int, frame: object) -> None:
        for number in fatal:  # a second signal would cut the cancelling short
            signal.signal(number, signal.SIG_IGN)
        raise SystemExit(128 + received)

    for number in fatal:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def guarded(program: str, run: Callable[[], None]) -> int:
    """Run a program so that the user's mistakes end in one message and an exit code."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        run()
    except DtreeError as error:
        print(f"{program}: {visible(str(error))}", file=sys.stderr)
        return 1
    except MemoryError:
        print(f"{program}: Out of memory. Take a sample, or give --max-depth.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"{program}: Interrupted.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"{program}: {error.strerror or error}.", file=sys.stderr)
        return 1
    return 0
