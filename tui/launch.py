"""The `dtree-tui` command."""

import gc
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dtcore.arguments import DATA_HELP, Parser, add_options, given_options
from dtcore.cli import guarded
from dtcore.errors import DtreeError
from dtcore.files import Input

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
    parser.add_argument(
        "--ascii", action="store_true", help="draw in ASCII, if symbols are garbled or misaligned"
    )
    add_options(parser)

    def start() -> None:
        parsed = parser.parse_args(arguments)
        gc.disable()  # the libraries load a tenth faster
        import tui.app  # noqa: F401
        from dtcore.commands import file_behind_stdin, source_from_argument

        gc.freeze()
        gc.enable()

        source, data = (
            name and source_from_argument(name) for name in (parsed.source, parsed.data)
        )
        run(source, given_options(parsed), data, file_behind_stdin(), parsed.ascii)

    return guarded("dtree-tui", start)


def run(
    source: Any,
    options: dict[str, Any],
    data: Any = None,
    piped: Input = None,
    ascii: bool = False,
    returns_model: bool = False,
) -> "Model | None":
    """`piped` is the file behind standard input, if the data came from there.

    `returns_model` tells the user, on quitting, that the caller keeps the tree.
    """
    from dtcore.model import Model, state_of
    from tui.app import ExplorerApp
    from tui.runtime.process import run_in_terminal

    app = ExplorerApp(source, options, data, ascii)
    app.navigation.piped = piped
    app.navigation.returns_model = returns_model
    run_in_terminal(app)
    if failure := app.navigation.failure:
        raise DtreeError(failure)
    if app.return_code:
        raise SystemExit(app.return_code)
    left = app.model
    if left and isinstance(source, Model) and state_of(left).root is state_of(source).root:
        return type(source)(state_of(left))  # an imitation that is unchanged keeps its agreement
    return left
