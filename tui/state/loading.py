"""Loading what the user named: a table, a saved tree or a model."""

from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dtcore.database import connect, is_database
from dtcore.errors import DtreeError, NoTableChosen
from dtcore.files import Stamp, expanded, stamp_of
from dtcore.loading import load_table, prepare, repeatable
from dtcore.model import Model, state_of
from dtcore.options import Options, flag
from dtcore.read import Source, is_address, lesson_options, while_reading
from dtcore.session import (
    EvaluatedTree,
    ResumedTree,
    attach_data,
    evaluate_on_opening,
    resume_tree,
    why_not_its_data,
)
from dtcore.state import ModelState
from dtcore.tree_file import is_saved_tree
from tui.runtime.recovery import RecoveryCopy
from tui.state.setting import Setting

QUICK_BYTES, QUICK_CELLS = 1_000_000, 200_000


class Catalog(NamedTuple):
    """A database's tables, of which one is yet to be chosen."""

    source: Source
    name: str
    tables: list[str]


def catalog_of(source: Source) -> Catalog:
    origin, engine = connect(source)
    with closing(engine), while_reading(origin):
        return Catalog(source, origin.name, [*engine.tables()])


class Loaded(NamedTuple):
    """The result of loading, and where it came from."""

    content: ResumedTree | Setting | Catalog
    """A model to explore, or data that wants setting up or choosing first."""
    source: Source | None
    tree_path: str | None = None
    recovered: RecoveryCopy | None = None
    tree_stamp: Stamp | None = None
    evaluated: EvaluatedTree | None = None
    """The tree on the data that was found, if that is not its own."""
    why_evaluated: str = ""
    data: Source | None = None
    """What the user has named as a tree's data."""

    @property
    def is_ready(self) -> bool:
        return isinstance(self.content, ResumedTree) and not self.content.question


def is_quick(*sources: Any) -> bool:
    def quick(source: Any) -> bool:
        if is_database(source):
            return False
        if isinstance(source, (str, Path)):
            path = expanded(source)
            return not path.is_file() or path.stat().st_size < QUICK_BYTES
        if isinstance(source, pd.DataFrame):
            return source.size < QUICK_CELLS
        return not isinstance(source, bytes) or len(source) < QUICK_BYTES

    return all(map(quick, sources))


def load(source: Source | Model, given: dict[str, Any], data: Source | None) -> Loaded:
    is_file = isinstance(source, (str, Path)) and not is_address(source) and is_saved_tree(source)
    if isinstance(source, Model) or is_file:
        if given:
            raise DtreeError(
                f"A tree has its own settings, so {flag(next(iter(given)))} has no use. "
                "Press o in the explorer to change them."
            )
        stamp = stamp_of(str(source)) if is_file else None
        data = None if data is None else repeatable(data)
        if isinstance(source, Model):
            model = state_of(source)
            opened = ResumedTree(model, "") if model.dataset else attach_data(model, data)
        else:
            opened = resume_tree(str(source), data)
        where = opened.model.schema.origin.location if data is None else data
        loaded = Loaded(
            opened, where, str(source) if is_file else None, tree_stamp=stamp, data=data
        )
        return _with_evaluation(loaded, opened, data is not None)
    if data is not None:
        raise DtreeError("--data goes with a saved tree. For a table, name the file alone.")
    try:
        # Sorting free text holds up the keys, so it is not left for the first recovery copy.
        table = load_table(source, Options().changed(given)).finished
    except NoTableChosen as several:
        return Loaded(Catalog(source, several.name, several.tables), source)
    options = lesson_options(table.origin.location, given)
    if options.target or table.origin.target:
        return Loaded(ResumedTree(ModelState.planted(prepare(table, options)), ""), source)
    return Loaded(Setting.of(table, options), source)


def with_data(loaded: Loaded) -> Loaded:
    """Once the user has agreed to what a saved tree's data needs."""
    assert isinstance(loaded.content, ResumedTree)
    opened = attach_data(loaded.content.model, loaded.data, is_agreed=True)
    if opened.has_failed:
        raise DtreeError(opened.message)
    is_named = loaded.data is not None and not is_address(loaded.data)
    return _with_evaluation(loaded._replace(content=opened), opened, is_named)


def _with_evaluation(loaded: Loaded, opened: ResumedTree, is_named: bool) -> Loaded:
    """Data that the user has named must serve. Without that, the tree opens in any case."""
    if opened.other_source is None:
        return loaded
    why = why_not_its_data(opened.model.schema)
    try:
        result = evaluate_on_opening(opened.model, opened.other_source)
    except DtreeError as error:
        if is_named:
            raise
        said = f"{why}, and the tree is open without it. {error}"
        return loaded._replace(content=ResumedTree(opened.model, said))
    if is_named and (opened.model.schema.fingerprint or not opened.changed_data):
        why = "These are not the rows that the tree was grown on"
    said = (
        f"{why}. The tree is as it was saved, without data. "
        'Choose "Evaluate on other rows" in Ctrl+P to evaluate it again.'
    )
    why += ". The tree is frozen, and is only evaluated here."
    if not is_named:
        why += " It may have been grown on some of these rows."
    return loaded._replace(
        content=ResumedTree(opened.model, said), evaluated=result, why_evaluated=why
    )
