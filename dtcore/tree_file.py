"""The saved tree: one flat JSON file, with a node on each line. docs/saved-trees.md describes it.

`lines` writes a file, and `read` opens one. Opening runs no code and trusts no value: a file of an
earlier version goes through `migrations`, and then every part is checked as it is parsed.
"""

import codecs
import json
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, get_args

import numpy as np

from dtcore import progress
from dtcore.analysis import LeafMedians
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.files import expanded, refuse_pickle
from dtcore.migrations import MIGRATIONS
from dtcore.options import Options
from dtcore.read import MAX_BYTES, Origin, Stored, StoredType, TextForm
from dtcore.text import as_datetime
from dtcore.tree import (
    MEAN,
    ROWS,
    STOP_CODES,
    STOPS,
    CellFormat,
    Classification,
    Field,
    Imported,
    Kind,
    Node,
    Regression,
    Schema,
    Split,
    Splits,
    Stop,
    Target,
    Tree,
    UnusedRows,
    algorithm_for,
)

FORMAT = "dtree"
VERSION = len(MIGRATIONS) + 1
NODES_PER_REPORT = 500

Json = dict[str, Any]

# The file's words are spelled out here, so that no rename or rewording changes the format. Only the
# keys in `stored` and `left_out` come from `Stored` and `UnusedRows`, and a test pins them.
SAVED_STOPS = {
    Stop.EMPTY: "no rows",
    Stop.PURE: "pure",
    Stop.DEPTH: "max depth",
    Stop.SMALL: "too few rows",
    Stop.INSEPARABLE: "no split",
    Stop.LOW_GAIN: "low gain",
    Stop.LEAVES: "max leaves",
    Stop.PRUNED: "pruned",
    Stop.NOT_SIGNIFICANT: "not significant",
    Stop.CHANCE: "only chance",
}
_STOP_BY_WORD = {word: stop for stop, word in SAVED_STOPS.items()}
SAVED_CELL_FORMAT = {
    "decimal": "decimal",
    "date_order": "date_order",
    "gaps": "missing_words",
    "keep_case": "keep_case",
    "lenient": "lenient",
    "percent": "percent",
    "first_year": "first_year",
    "gap_category": "missing_category",
    "duration": "duration",
    "no_shorthand": "no_shorthand",
    "unit": "unit",
    "clock": "clock",
    "as_held": "as_held",
}
"""Each key of a column's `read`, and its attribute of `CellFormat`."""
SAVED_MEDIANS = {"training": "median", "holdout": "holdout_median"}


class Saved(NamedTuple):
    """All that a file holds."""

    schema: Schema
    root: Node
    medians: LeafMedians | None


# Writing


def lines(saved: Saved, folder: Path | None) -> Iterator[str]:
    """The file's text. `folder` is where it will stand, or None if it goes into a pickle."""
    schema = saved.schema
    yield "{\n"
    for key, value in _head_json(schema, folder).items():
        yield f" {_dump(key)}: {_dump(value)},\n"

    used = set(saved.root.tree.columns_used)
    columns = (_column_json(schema, column, column in used) for column in range(len(schema.fields)))
    yield from _array("columns", columns)
    yield ",\n"
    yield from _array("nodes", _nodes_json(saved))
    yield "\n}\n"


_dump = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _array(name: str, items: Iterable[Json]) -> Iterator[str]:
    """A JSON array with an item on each line."""
    yield f' "{name}": ['
    separator = ""
    for item in items:
        yield f"{separator}\n  {_dump(item)}"
        separator = ","
    yield "\n ]"


def _head_json(schema: Schema, folder: Path | None) -> Json:
    """All that comes before the columns and the nodes."""
    target = schema.target
    imported = None
    if schema.imported:
        imported = {
            "criterion": schema.imported.criterion,
            "other_rows": schema.imported.other_rows,
            "weighted": schema.imported.weighted,
            "keeps_probabilities": schema.imported.keeps_probabilities,
        }
    return {
        "format": FORMAT,
        "version": VERSION,
        "data": _data_json(schema, folder),
        "options": replace(schema.options, target=target.name, task=target.task).given(),
        "target": _target_json(target),
        "features": [schema.fields[column].name for column in schema.features],
        "holdout_seen": schema.holdout_seen,
        "holdout_by_position": schema.by_position,
        "imported": imported,
    }


def _data_json(schema: Schema, folder: Path | None) -> Json:
    origin = schema.origin
    data: Json = {
        "name": origin.name,
        "location": origin.location,
        "layout": origin.layout,
        "target": origin.target,
        "fingerprint": schema.fingerprint,
    }
    if folder and origin.location and Path(origin.location).is_absolute():
        same_drive = Path(origin.location).drive == folder.absolute().drive
        data["relative"] = os.path.relpath(origin.location, folder) if same_drive else None
    if schema.unused.total:
        data["left_out"] = schema.unused._asdict()
    return data


def _target_json(target: Target) -> Json:
    if isinstance(target, Regression):
        return {"name": target.name, "spread": target.spread}
    return {
        "name": target.name,
        "labels": target.labels,
        "class_weights": target.class_weights,
        "costs": target.costs,
        "positive": target.positive,
        "cutoff": target.cutoff,
    }


def _column_json(schema: Schema, column: int, is_used: bool) -> Json:
    """A column's description. Most keys are written only if the tree splits on the column."""
    field = schema.fields[column]
    saved: Json = {"name": field.name, "kind": field.kind, "gaps": column in schema.has_missing}
    if field.source:
        saved["source"] = field.source
    if field.ordered:
        saved["ordered"] = True
    if column in schema.charged:
        saved["charged"] = True
    read = {key: getattr(field.cell_format, name) for key, name in SAVED_CELL_FORMAT.items()}
    saved["read"] = _without_blanks(read)
    # The categories of other columns, such as people's names, are data, which a tree does not keep.
    if field.categories and (is_used or field.ordered):
        saved["categories"] = field.categories
    if not is_used:
        return saved

    if field.aliases:
        saved["aliases"] = field.aliases
    if field.stored != Stored():
        saved["stored"] = _without_blanks(field.stored._asdict())
    if field.shown_thresholds:
        saved["short_cuts"] = sorted(field.shown_thresholds.items())
    if column in schema.fills:
        fill = schema.fills[column]
        saved["fill"] = field.show(fill) if field.categories else fill
    return saved


def _without_blanks(values: Json) -> Json:
    return {key: value for key, value in values.items() if value}


def _nodes_json(saved: Saved) -> Iterator[Json]:
    """The nodes in preorder, each with its name and its medians if it has any."""
    tree = saved.root.tree
    names = {tree.index(path): name for path, name in saved.schema.segment_names.items()}
    medians = saved.medians or {}
    leaf = 0
    for index in range(len(tree)):
        if index % NODES_PER_REPORT == 0:
            progress.report("Saving", index / len(tree))
        node = _node_json(saved.schema, tree, index)
        if index in names:
            node["name"] = names[index]
        if "column" not in node:
            for part, by_leaf in medians.items():
                if not math.isnan(by_leaf.item(leaf)):
                    node[SAVED_MEDIANS[part]] = by_leaf.item(leaf)
            leaf += 1
        yield node


def _node_json(schema: Schema, tree: Tree, index: int) -> Json:
    saved: Json = {"depth": tree.depth.item(index)}
    if split := tree.splits[index]:
        saved |= _split_json(split, schema.fields[split.column])
        if tree.by_hand[index]:
            saved["by_hand"] = True
    elif stop := STOPS[tree.stop.item(index)]:
        saved["stop"] = SAVED_STOPS[stop]
    saved["train"] = _compact(tree.stats[index].tolist())
    if schema.keeps_probabilities:
        saved["fitted"] = _compact(tree.bases[index].tolist())
    if tree.holdout_stats is not None:
        saved["holdout"] = _compact(tree.holdout_stats[index].tolist())
    return saved


def _split_json(split: Split, field: Field) -> Json:
    saved: Json = {"column": field.name}
    if split.groups:
        saved["groups"] = [[field.categories[code] for code in group] for group in split.groups]
    else:
        saved["cuts"] = split.cuts
    saved["missing"] = _compact(split.missing)
    if split.placed:
        saved["placed"] = True
    return saved


def _compact(values: Iterable[float]) -> list[float]:
    """The values with whole ones as integers, so that a count is written as 3 and not as 3.0."""
    return [int(value) if value.is_integer() and abs(value) < 1e15 else value for value in values]


# Opening

# What parsing may raise when a key is absent, or a value is of another type or out of range.
_DAMAGE = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError


def is_saved_tree(path: str | Path) -> bool:
    """Whether a file is meant as a tree, and not as a table in JSON. It may still be damaged."""
    path = expanded(path)
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        start = file.read(1 << 16)
    head = b"".join(start.split()).removeprefix(codecs.BOM_UTF8)
    if head.startswith(b'{"columns":[{"gaps"'):  # a program has sorted its keys
        return True
    return head.startswith(b"{") and b'"format":"dtree"' in head


def read(path: str | Path) -> Saved:
    """Open a saved tree of any version."""
    path = expanded(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _damaged(path, "it is too large")
        content = path.read_bytes()
        refuse_pickle(content)
        return parse(content, path)
    except OSError as error:
        raise DtreeError(f"Cannot open {path}: {error.strerror}.") from None


def parse(content: str | bytes, path: Path | None) -> Saved:
    """Parse and check a saved tree. `path` is its file, or None if it came from a pickle."""
    name = path or "The pickled tree"
    try:
        saved = json.loads(content, parse_constant=_refuse_constant)
        _migrate(saved, name)
        schema = _parse_schema(saved, folder=path.parent if path else None)
        nodes = saved["nodes"]
        tree = _parse_tree(nodes, schema)
        names = {
            tree.path(index): _text(node["name"])
            for index, node in enumerate(nodes)
            if "name" in node
        }
        return Saved(replace(schema, segment_names=names), Node.of(tree), _parse_medians(nodes))
    except DtreeError:
        raise
    except KeyError as error:
        raise _damaged(name, f"{error} is missing or unknown") from None
    except _DAMAGE as error:
        raise _damaged(name, str(error)) from None


def _damaged(name: Path | str, cause: str) -> DtreeError:
    return DtreeError(
        f"{name} is damaged, or is not a saved tree: {cause}. Use a copy, or grow it again."
    )


def _migrate(saved: Any, name: Path | str) -> None:
    """Bring a parsed file up to the present version, or refuse it."""
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise DtreeError(f"{name} is not a saved tree. Make one with: dtree grow DATA -o FILE")
    version = saved["version"]
    _expect(type(version) is int and version >= 1, "its version is no whole number")
    if version > VERSION:
        raise DtreeError(
            f"{name} was saved by a newer dtree-tui (format version {version}; this one reads "
            f"up to {VERSION}). Upgrade to open it."
        )
    for migration in MIGRATIONS[version - 1 :]:
        migration(saved)


def _parse_schema(saved: Json, folder: Path | None) -> Schema:
    data = saved["data"]
    origin = _parse_origin(data, folder)
    try:
        options = Options().changed(saved["options"])
        algorithm = algorithm_for(options, options.task == "regression")
    except DtreeError as error:  # here a bad option is damage to the file
        raise ValueError(str(error).rstrip(".")) from None

    columns = saved["columns"]
    fields = tuple(map(_parse_field, columns))
    by_name = {field.name: column for column, field in enumerate(fields)}
    _expect(len(by_name) == len(fields), "a column is there twice")
    features = tuple(by_name[name] for name in saved["features"])
    target = _parse_target(saved["target"], options)
    _expect(target.name in by_name, "the target is no column")
    _text(data["fingerprint"] or "")
    left_out = data.get("left_out", {})
    unused = [int(_number(left_out.get(reason, 0))) for reason in UnusedRows._fields]
    return Schema(
        origin=origin,
        fields=fields,
        features=features,
        target=target,
        options=options,
        algorithm=algorithm,
        fills=_parse_fills(columns, fields),
        has_missing=frozenset(index for index, column in enumerate(columns) if column["gaps"]),
        fingerprint=data["fingerprint"],
        holdout_seen=bool(saved["holdout_seen"]),
        by_position=bool(saved["holdout_by_position"]),
        imported=_parse_imported(saved["imported"]),
        unused=UnusedRows(*unused),
        charged=tuple(column for column in features if columns[column].get("charged")),
    )


def _parse_origin(data: Json, folder: Path | None) -> Origin:
    _texts([data["name"], *data["layout"].values()])
    _texts([value for value in (data["location"], data["target"]) if value is not None])
    location = data["location"]
    if folder and data.get("relative") and (folder / data["relative"]).exists():
        location = str((folder / data["relative"]).resolve())  # moved along with the tree
    return Origin(
        name=data["name"], location=location, layout=data["layout"], target=data["target"]
    )


def _parse_imported(saved: Json | None) -> Imported | None:
    if not saved:
        return None
    _text(saved.get("criterion") or "")
    return Imported(
        criterion=saved.get("criterion"),
        other_rows=bool(saved.get("other_rows")),
        weighted=bool(saved.get("weighted")),
        keeps_probabilities=bool(saved.get("keeps_probabilities")),
    )


def _parse_field(saved: Json) -> Field:
    cell_format = _parse_cell_format(saved["read"])
    _expect(saved["kind"] in get_args(Kind), "a column's kind is unknown")
    aliases = {category: _texts(cells) for category, cells in saved.get("aliases", {}).items()}
    shown_thresholds = {pair[0]: pair[1] for pair in map(_numbers, saved.get("short_cuts", ()))}
    return Field(
        name=_text(saved["name"]),
        kind=saved["kind"],
        categories=_texts(saved.get("categories", ())),
        cell_format=cell_format,
        aliases=aliases,
        source=_text(saved.get("source", "")) or None,
        ordered=bool(saved.get("ordered")),
        shown_thresholds=shown_thresholds,
        stored=_parse_stored(saved.get("stored", {})),
    )


def _parse_cell_format(saved: Json) -> CellFormat:
    saved = saved | {"gaps": _texts(saved.get("gaps", ()))}
    cell_format = CellFormat(**{SAVED_CELL_FORMAT[key]: value for key, value in saved.items()})
    Options(decimal=cell_format.decimal, date_order=cell_format.date_order)  # refuses other values
    _expect(type(cell_format.first_year or 0) is int, "a year is no whole number")
    _texts([cell_format.missing_category or "", cell_format.unit or ""])
    return cell_format


def _parse_stored(saved: Json) -> Stored:
    stored = Stored(**saved)
    is_known = stored.type in get_args(StoredType) and stored.form in get_args(TextForm)
    _expect(is_known, "a column's stored type is unknown")
    _text(stored.conversion)
    return stored._replace(missing=_texts(stored.missing))


def _parse_fills(columns: list[Json], fields: tuple[Field, ...]) -> dict[int, float]:
    fills: dict[int, float] = {}
    for column, (saved, field) in enumerate(zip(columns, fields, strict=True)):
        if "fill" in saved:
            fill = saved["fill"]
            fills[column] = field.codes[fill] if field.categories else _number(fill)
    return fills


def _parse_target(saved: Json, options: Options) -> Target:
    name = _text(saved["name"])
    if options.task == "regression":
        return Regression(name, spread=_number(saved["spread"]))

    labels = tuple(saved["labels"])
    classes = len(labels)
    are_labels = all(isinstance(label, (str, int, float)) for label in labels)
    _expect(classes and are_labels, "a class is no label")

    weights = saved["class_weights"]
    if weights is not None:
        _expect(len(weights) == classes, "the class weights do not fit")
        weights = _numbers(weights)

    costs = saved["costs"]
    if costs is not None:
        costs = tuple(map(_numbers, costs))
        is_square = np.shape(costs) == (classes, classes)
        _expect(is_square and np.min(costs) >= 0 and np.max(costs) > 0, "the costs do not fit")

    positive = saved["positive"]
    if positive is not None or classes == 2:
        _expect(type(positive) is int and 0 <= positive < classes, "the positive class is unknown")

    cutoff = saved["cutoff"]
    if cutoff is not None:
        _expect(classes == 2 and 0 <= _number(cutoff) <= 1, "the cut-off does not fit")
    return Classification(
        name, labels=labels, class_weights=weights, costs=costs, positive=positive, cutoff=cutoff
    )


def _parse_tree(nodes: list[Json], schema: Schema) -> Tree:
    stats = _parse_stats(nodes, "train", schema.target)
    _expect(stats[0, ROWS] > 0, "the root has no rows")
    holdout_stats = None
    if "holdout" in nodes[0]:
        holdout_stats = _parse_stats(nodes, "holdout", schema.target)
    fitted = None
    if schema.keeps_probabilities:
        _expect(schema.target.labels, "a regression has probabilities")
        fitted = _parse_stats(nodes, "fitted", schema.target)

    by_name = {field.name: column for column, field in enumerate(schema.fields)}
    splits: list[Split | None] = [None] * len(nodes)
    depths = np.zeros(len(nodes), np.int32)
    stops = np.zeros(len(nodes), np.int8)
    by_hand = np.zeros(len(nodes), bool)
    due = [0]  # a stack of the depths of the nodes that are still to come
    for index, saved in enumerate(nodes):
        if index % NODES_PER_REPORT == 0:
            progress.report("Opening", index / len(nodes))
        _expect(due and due[-1] == saved["depth"], f"node {index + 1} is out of place")
        depth = due.pop()
        depths[index] = depth
        if "column" in saved:
            split = _parse_split(saved, by_name[saved["column"]], schema)
            splits[index] = split
            by_hand[index] = bool(saved.get("by_hand"))
            due += [depth + 1] * split.branches
        elif "stop" in saved:
            stops[index] = STOP_CODES[_STOP_BY_WORD[saved["stop"]]]
    _expect(not due, "some nodes are missing")
    return Tree(
        depth=depths,
        stats=stats,
        holdout_stats=holdout_stats,
        splits=Splits.of(splits),
        stop=stops,
        by_hand=by_hand,
        fitted=fitted,
    )


def _parse_stats(nodes: list[Json], key: str, target: Target) -> Array:
    """The statistics that every node has under one key, as (nodes, statistics)."""
    rows = [node[key] for node in nodes]
    _expect(set(map(len, rows)) == {target.width}, "a node's figures do not fit")
    stats = np.array(_numbers(list(chain.from_iterable(rows)))).reshape(-1, target.width)
    unsigned = stats if target.labels else np.delete(stats, MEAN, axis=1)
    _expect((unsigned >= 0).all(), "a count is negative")
    return stats


def _parse_split(saved: Json, column: int, schema: Schema) -> Split:
    field = schema.fields[column]
    missing = _numbers(saved["missing"])
    placed = bool(saved.get("placed"))
    if field.kind == "category":
        split = Split(column, groups=_parse_groups(saved, field), missing=missing, placed=placed)
    else:
        split = Split(column, cuts=_parse_cuts(saved, field), missing=missing, placed=placed)
    has_its_branches = split.branches >= 2 and 0 <= split.branches - split.known_branches <= 1
    are_shares = has_its_branches and min(missing) >= 0 and abs(sum(missing) - 1) < 1e-6
    _expect(are_shares, "a split's shares are wrong")
    return split


def _parse_groups(saved: Json, field: Field) -> tuple[tuple[int, ...], ...]:
    groups = tuple(tuple(field.codes[name] for name in _texts(group)) for group in saved["groups"])
    codes = list(chain.from_iterable(groups))
    _expect(codes and len(set(codes)) == len(codes), "a category is in two groups")
    return groups


def _parse_cuts(saved: Json, field: Field) -> tuple[float, ...]:
    cuts = _numbers(saved["cuts"])
    _expect(all(low < high for low, high in pairwise(cuts)), "thresholds are out of order")
    if field.kind == "date":
        _expect(all(map(_is_date, cuts)), "a threshold is no date")
    return cuts


def _parse_medians(nodes: list[Json]) -> LeafMedians | None:
    leaves = [node for node in nodes if "column" not in node]
    medians = LeafMedians()
    for part, key in SAVED_MEDIANS.items():
        given = _numbers([leaf[key] for leaf in leaves if key in leaf])
        if given:
            medians[part] = np.array([leaf.get(key, np.nan) for leaf in leaves], float)
    return medians or None


# Checking single values. Each check raises a `ValueError` that says how the file is damaged.


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _refuse_constant(name: str) -> NoReturn:
    """Python's JSON parser would accept NaN and Infinity."""
    raise ValueError(f"it holds {name}")


def _is_date(microseconds: float) -> bool:
    try:
        as_datetime(microseconds)
    except OverflowError:
        return False
    return True


def _text(value: Any) -> str:
    _expect(isinstance(value, str), "a name is not text")
    return str(value)


def _texts(values: Iterable[Any]) -> tuple[str, ...]:
    _expect(not isinstance(values, str), "a list is text")
    values = tuple(values)
    _expect(all(isinstance(value, str) for value in values), "a name is not text")
    return values


def _number(value: Any) -> float:
    return _numbers([value])[0]


def _numbers(values: Any) -> tuple[float, ...]:
    are_numbers = set(map(type, values)) <= {int, float} and all(map(math.isfinite, values))
    _expect(are_numbers, "a figure is no number")
    return tuple(map(float, values))
