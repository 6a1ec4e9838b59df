"""Unexpected failures. The user gets a message, and the traceback goes to a log file."""

import traceback
from datetime import datetime

from platformdirs import user_log_path

from dtcore.errors import DtreeError

LARGEST_LOG = 1 << 20


def describe(error: Exception) -> str:
    if isinstance(error, DtreeError):
        return str(error)
    return f"That failed, and the tree is as it was. {logged(error)}"


def logged(error: BaseException) -> str:
    """Write the traceback down, without any variable's value, and say where it is."""
    path, report = (
        user_log_path("dtree-tui") / "errors.log",
        "".join(traceback.format_exception(error)),
    )
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        earlier = path.read_text("utf-8", "replace") if path.exists() else ""
        if not earlier.endswith(report):  # a view fails again each time that it is drawn
            entry = f"\n{datetime.now():%Y-%m-%d %H:%M:%S}\n{report}"
            path.write_text(earlier[-LARGEST_LOG:] + entry, "utf-8", "backslashreplace")
    except OSError:
        return f"({type(error).__name__}: {error})"
    return f"The {type(error).__name__} is described in {path}."
