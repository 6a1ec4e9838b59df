"""Decision trees with every figure open to inspection.

    model = dtcore.grow(table, "target", max_depth=3)   # a DataFrame, a path or a bundled name
    dtcore.splits(table, "target")                      # each column's best split, with its gain
    dtcore.from_sklearn(fitted, X, y).why(row)          # question a fitted tree or pipeline
    model.predict(rows), model.export("sql"), model.save("tree.json")

Options are the flags of `dtree grow --help`, with underscores. `tui.explore(model)` opens the
explorer.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dtcore.errors import DataWarning, DtreeError

if TYPE_CHECKING:
    from dtcore.api import entropy, gini, grow, load, splits
    from dtcore.interop import approximate, from_sklearn
    from dtcore.model import Model

__all__ = [
    "DataWarning",
    "DtreeError",
    "Model",
    "approximate",
    "entropy",
    "from_sklearn",
    "gini",
    "grow",
    "load",
    "splits",
]
_MODULES = {"approximate": "dtcore.interop", "from_sklearn": "dtcore.interop"}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Names are loaded on first use, so that `dtree --help` need not wait for pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'dtcore' has no attribute '{name}'")
    return getattr(import_module(_MODULES.get(name, "dtcore.api")), name)
