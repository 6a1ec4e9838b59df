"""Decision trees with every figure open to inspection.

The names below are loaded on first use, so that `dtree --help` need not wait for pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dtcore.errors import DataWarning, DtreeError

if TYPE_CHECKING:
    from dtcore.api import entropy, gini, grow, load, splits
    from dtcore.interop.sklearn_import import from_sklearn
    from dtcore.interop.surrogate import approximate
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
_MODULES = {
    "approximate": "dtcore.interop.surrogate",
    "from_sklearn": "dtcore.interop.sklearn_import",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'dtcore' has no attribute '{name}'")
    return getattr(import_module(_MODULES.get(name, "dtcore.api")), name)
