"""Loading what the user named: a table, a saved tree or a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dtcore.columns.kinds import load_table
from dtcore.columns.table import Table
from dtcore.errors import DtreeError, Progress
from dtcore.exploration import opening, resuming
from dtcore.exploration.resuming import Resumed
from dtcore.memory.dataset import MemoryDataset
from dtcore.memory.prepare import prepare
from dtcore.model import Model
from dtcore.options import Options, flag
from dtcore.read.bundled import lesson_options
from dtcore.read.source import Source
from dtcore.store.tree_file import is_saved_tree
from dtcore.util.files import Stamp, expanded, stamp_of
from tui.runtime.recovery import RecoveryCopy

QUICK_BYTES, QUICK_CELLS = 1_000_000, 200_000


@dataclass(frozen=True, eq=False)
class Setting:
    """Options tried on a table. There is no data set if they leave nothing to grow on."""

    options: Options
    table: Table
    dataset: MemoryDataset | None
    problem: str = ""

    @classmethod
    def of(cls, table: Table, options: Options) -> "Setting":
        try:
            return cls(options, table, prepare(table, options))
        except DtreeError as error:
            return cls(options, table, None, str(error))


class Loaded(NamedTuple):
    """The result of loading, and where it came from."""

    content: Resumed | Setting
    """A model to explore, or data that wants setting up first."""
    source: Source | None
    tree_path: str | None = None
    recovered: RecoveryCopy | None = None
    tree_stamp: Stamp | None = None


def is_quick(*sources: Any) -> bool:
    def quick(source: Any) -> bool:
        if isinstance(source, (str, Path)):
            path = expanded(source)
            return not path.is_file() or path.stat().st_size < QUICK_BYTES
        if isinstance(source, pd.DataFrame):
            return source.size < QUICK_CELLS
        return not isinstance(source, bytes) or len(source) < QUICK_BYTES

    return all(map(quick, sources))


def load(
    source: Source | Model, given: dict[str, Any], data: Source | None, progress: Progress
) -> Loaded:
    is_file = isinstance(source, (str, Path)) and is_saved_tree(source)
    if isinstance(source, Model) or is_file:
        if given:
            raise DtreeError(
                f"A tree has its own settings, so {flag(next(iter(given)))} has no use. "
                "Press o in the explorer to change them."
            )
        stamp = stamp_of(str(source)) if is_file else None
        if isinstance(source, Model):
            opened = (
                Resumed(source, "")
                if source.dataset
                else resuming.attach_data(source, data, progress)
            )
        else:
            opened = resuming.resume(str(source), data, progress)
        where = opened.model.schema.origin.location if data is None else data
        return Loaded(opened, where, str(source) if is_file else None, tree_stamp=stamp)
    if data is not None:
        raise DtreeError("--data goes with a saved tree. For a table, name the file alone.")
    table = load_table(source, Options().changed(given), progress)
    options = lesson_options(table.origin.location, given)
    if options.target or table.origin.target:
        return Loaded(Resumed(opening.start(prepare(table, options)), ""), source)
    return Loaded(Setting.of(table, options), source)
