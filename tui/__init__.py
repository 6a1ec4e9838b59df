"""The terminal explorer."""

import random
from importlib import import_module
from typing import Any

__all__ = ["explore"]


def explore(
    data: Any = None, target: str | None = None, *, ascii: bool = False, **options: Any
) -> Any:
    """Explore a DataFrame, a file or a model. Gives back the model as it was left, if any.

    With `ascii` it is drawn without symbols, which some terminals garble or misalign.
    """
    from tui.launch import run  # not before: `dtree-tui --help` must not wait for Textual

    state = random.getstate()
    for name in (
        "tui.app",
        "tui.screens.navigation",
        "plotext",
    ):  # The libraries draw random numbers as they load.
        import_module(name)
    random.setstate(state)
    given = {"target": target, **options} if target is not None else options
    return run(data, given, ascii=ascii, returns_model=True)
