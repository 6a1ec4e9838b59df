"""Evaluating a frozen tree in the explorer, and the separate step of refitting it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from dtcore.analysis.comparison import Comparison
from dtcore.database.prepare import prepare
from dtcore.errors import DtreeError
from dtcore.exploration.history import Change
from dtcore.exploration.resuming import dataset_as_trained, on_new_rows
from dtcore.model import Model
from dtcore.options import OF_CLASSES, Options
from dtcore.read.source import Source
from dtcore.tree.costs import for_classes
from dtcore.tree.target import Classification

LAYOUT_OPTIONS = "encoding", "separator", "header", "skip", "sheet", "table", "query", "in_database"
"""Those that belong to one file. How its cells are spelled is kept with the tree's columns."""


class Evaluated(NamedTuple):
    """A comparison, with all that it was made from."""

    model: Model
    source: Source
    reading: Mapping[str, Any]
    meanings: Mapping[str, str]
    comparison: Comparison

    @property
    def has_target(self) -> bool:
        sample = self.comparison.sample
        return sample.y is not None or sample.labels is not None


def evaluated(
    model: Model, source: Source, reading: Mapping[str, Any], meanings: Mapping[str, str]
) -> Evaluated:
    comparison = model.compare(source, Options().changed(reading), meanings)
    return Evaluated(model, source, reading, meanings, comparison)


def evaluated_on_opening(model: Model, source: Source) -> Evaluated:
    """The source stands in for the tree's data, and so is first read as that was."""
    given = model.schema.options.given()
    reading = {name: given[name] for name in LAYOUT_OPTIONS if name in given}
    try:
        return evaluated(model, source, reading, {})
    except DtreeError:
        if not reading:
            raise
        return evaluated(model, source, {}, {})


def refitted(result: Evaluated) -> Change:
    """The tree's splits, with every figure from the rows that it was evaluated on."""
    model, sample = result.model, result.comparison.sample
    unset = dict.fromkeys((*LAYOUT_OPTIONS, *OF_CLASSES))
    options = model.schema.options.changed(unset | dict(result.reading))
    options = replace(
        options,
        weight=None if sample.weight is None else options.weight,
        frequency=None if sample.frequency is None else options.frequency,
    )
    schema = replace(model.schema, options=options)
    dataset = dataset_as_trained(schema, result.source, needs_holdout=False)
    old, new = model.schema.target, dataset.target
    if isinstance(old, Classification) and isinstance(new, Classification):
        codes = {name: old.field.code_of(result.meanings.get(name, name)) for name in new.names}
        names = {old.names[code]: name for name, code in codes.items() if code >= 0}
        own = for_classes(old, model.schema.options, names)
        own["cutoff"] = own["cutoff"] if len(new.names) == 2 else None
        dataset = prepare(dataset.table, dataset.options.changed(own), dataset.schema.by_position)
    return on_new_rows(model, dataset)
