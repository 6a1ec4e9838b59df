"""The `dtree-tui` command."""

import gc
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dtcore.cli import guarded
from dtcore.cli.arguments import DATA_HELP, Parser, add_options, given_options
from dtcore.errors import DtreeError

if TYPE_CHECKING:
    from dtcore.model import Model


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="dtree-tui", description="Explore decision trees. In it, ? lists the keys."
    )
    parser.add_argument(
        "source", nargs="?", metavar="DATA | TREE.json", help=f"{DATA_HELP}; or a saved tree"
    )
    parser.add_argument("--data", metavar="FILE", help="a saved tree's data, if it has moved")
    add_options(parser)

    def start() -> None:
        parsed = parser.parse_args(arguments)
        gc.disable()  # the libraries load a tenth faster
        import tui.app  # noqa: F401
        from dtcore.cli.console import source_of

        gc.freeze()
        gc.enable()

        source, data = (name and source_of(name) for name in (parsed.source, parsed.data))
        run(source, given_options(parsed), data)

    return guarded("dtree-tui", start)


def run(source: Any, options: dict[str, Any], data: Any = None) -> "Model | None":
    from tui.app import ExplorerApp

    app = ExplorerApp(source, options, data)
    _take_keyboard()
    app.run()
    app.recovery.close(keep=not app.left_on_purpose)
    if app.failure:
        raise DtreeError(app.failure)
    if app.return_code:
        raise SystemExit(app.return_code)
    return app.model


def _take_keyboard() -> None:
    """After a pipe has been read, keys come from the terminal itself."""
    if os.isatty(0):
        return
    try:
        os.dup2(os.open("CONIN$" if sys.platform == "win32" else "/dev/tty", os.O_RDONLY), 0)
    except OSError:
        raise DtreeError("The explorer needs a terminal. Without one, use dtree.") from None
