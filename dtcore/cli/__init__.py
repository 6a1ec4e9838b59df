"""The `dtree` command."""

import os
import sys
from collections.abc import Callable, Sequence

from dtcore.cli.arguments import parser
from dtcore.errors import DtreeError
from dtcore.util.text import visible

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    def run() -> None:
        parsed = parser().parse_args(arguments)
        from dtcore.cli import commands  # not before: --help must not wait for pandas

        getattr(commands, parsed.command)(parsed)
        sys.stdout.flush()

    return guarded("dtree", run)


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
