"""A `csv` module of our own, since its limit on a cell's length holds for the whole process."""

from importlib.util import find_spec, module_from_spec
from typing import Any

from dtcore.read.raw import MAX_BYTES

_spec: Any = find_spec("_csv")
csv: Any = module_from_spec(_spec)
_spec.loader.exec_module(csv)
csv.field_size_limit(MAX_BYTES - 1)
