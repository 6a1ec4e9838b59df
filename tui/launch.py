"""The `dtree-tui` command."""

import gc
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dtcore.arguments import (
    DATA_HELP,
    Parser,
    add_options,
    file_behind_stdin,
    given_options,
    source_from_argument,
)
from dtcore.cli import guarded
from dtcore.files import Input

if TYPE_CHECKING:
    from dtcore.model import Model


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="dtree-tui", description="Explore decision trees. In it, ? opens the help."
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
        gc.disable()  # Textual loads a tenth faster
        import tui.app  # noqa: F401

        gc.freeze()
        gc.enable()
        run(
            parsed.source and source_from_argument(parsed.source),
            given_options(parsed),
            data=parsed.data and source_from_argument(parsed.data),
            piped=file_behind_stdin(),
            ascii=parsed.ascii,
            paints_first=_may_paint_first(parsed.source, parsed.data),
        )

    return guarded("dtree-tui", start)


def _may_paint_first(*names: str | None) -> bool:
    """Whether the explorer may take the terminal before it has read the data.

    A stream, such as /dev/stdin or a named pipe, is read first, since whatever writes to it may
    need the terminal. Without a terminal, a mistake in the data is still the first to be reported.
    """
    return os.isatty(0) and not any(name and _is_stream(name) for name in names)


def _is_stream(name: str) -> bool:
    try:
        path = Path(name)
        return path.is_fifo() or path.is_char_device()
    except OSError:  # an address may be too long for a path
        return False


def run(
    source: Any,
    options: dict[str, Any],
    *,
    data: Any = None,
    piped: Input = None,
    ascii: bool = False,
    returns_model: bool = False,
    paints_first: bool = False,
) -> "Model | None":
    """Run the explorer. `piped` is the file behind standard input, if the data came from there.

    With `returns_model` the tree is returned as it was left, and the user is told so on quitting.
    """
    from tui.app import ExplorerApp
    from tui.runtime.process import run_in_terminal

    app = ExplorerApp(
        source,
        options,
        data,
        ascii,
        piped=piped,
        returns_model=returns_model,
        paints_first=paints_first,
    )
    run_in_terminal(app)
    if app.failure:
        raise app.failure
    if app.return_code:
        raise SystemExit(app.return_code)
    return _model_to_return(app.model, source) if returns_model else None


def _model_to_return(left: "Model | None", source: Any) -> "Model | None":
    from dtcore.model import Model, state_of

    if left and isinstance(source, Model) and state_of(left).root is state_of(source).root:
        return type(source)(state_of(left))  # an imitation that is unchanged keeps its agreement
    return left
