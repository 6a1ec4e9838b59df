"""The saved tree: one flat JSON file, a node to a line. docs/saved-trees.md describes it."""

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, get_args

import numpy as np

from dtcore import progress
from dtcore.analysis.segments import Medians
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.files import expanded, refuse_pickle
from dtcore.options import Options
from dtcore.read.dates import USUAL_FIRST_YEAR
from dtcore.read.numbers import only_missing_word
from dtcore.read.raw import MAX_BYTES, Origin, Stored, StoredType, TextForm
from dtcore.tree.algorithms import algorithm_for
from dtcore.tree.field import CellFormat, Field
from dtcore.tree.node import Node
from dtcore.tree.schema import Imported, Schema, UnusedRows
from dtcore.tree.split import Split, Splits
from dtcore.tree.target import MEAN, Classification, Regression, Target
from dtcore.tree.tree import CODE, STOPS, Stop, Tree

# Bringing the JSON of a tree that an earlier release saved up to the present format.


# Only `from_sklearn` gave all of these in version 1, to a tree on a DataFrame.
_IMPORT_OPTIONS = {"criterion", "features", "min_samples_leaf", "min_samples_split"}


def _from_version_1(saved: dict[str, Any]) -> None:
    options = saved["options"]
    if saved["holdout_seen"] == "growing":  # The tree may have seen those rows, so they score none.
        saved["holdout_seen"] = saved["data"]["fingerprint"] = None
        options.pop("holdout", None)
        for node in saved["nodes"]:
            node.pop("holdout", None)
    saved["holdout_seen"] = [saved["holdout_seen"]] if saved["holdout_seen"] else []
    saved["holdout_by_position"] = bool(options.get("holdout"))
    saved["imported"] = None
    if (
        options.get("class_weight")
        and not saved["data"]["location"]
        and {*options} >= _IMPORT_OPTIONS
    ):
        saved["target"]["class_weights"] = None  # so that its shares stay scikit-learn's
        saved["imported"] = {"weighted": True}
    for column in saved["columns"]:
        read = column["read"]
        if column["kind"] == "date":
            read["first_year"] = USUAL_FIRST_YEAR
        elif column["kind"] == "number":
            read["no_shorthand"] = bool(read.get("lenient"))
        elif not column["gaps"]:
            read["gap_category"] = only_missing_word(column.get("categories", ()))


def _from_version_2(saved: dict[str, Any]) -> None:
    target = saved["target"]
    target["costs"] = target["positive"] = target["cutoff"] = None
    if len(target.get("labels", ())) == 2:  # the rarer class is the positive one
        _, first, second = saved["nodes"][0]["train"]
        weights = target["class_weights"] or (1, 1)
        target["positive"] = int(second / weights[1] <= first / weights[0] * (1 + 1e-9))


def _from_version_3(saved: dict[str, Any]) -> None:
    """Version 4 only adds a key that a column may lack, and a word for `holdout_seen`."""


def _from_version_4(saved: dict[str, Any]) -> None:
    """Version 5 only adds options, and a server's address as a location."""


def _from_version_5(saved: dict[str, Any]) -> None:
    """Where a new default would have given another tree, the options ask for the old one."""
    saved["holdout_seen"] = bool(saved["holdout_seen"])  # It was a list of reasons.
    options = saved["options"]
    if options.get("prune") == "cost-complexity":
        options["prune_rule"] = "one-se"
    for column in saved["columns"]:
        if column["kind"] == "number":
            column["read"]["as_held"] = True
        is_many = len(column.get("categories", ())) > 32 and not column.get("ordered")
        if is_many and options.get("algorithm", "cart") == "cart":
            options["category_charge"] = "off"


MIGRATIONS: list[Callable[[dict[str, Any]], None]] = [
    _from_version_1,
    _from_version_2,
    _from_version_3,
    _from_version_4,
    _from_version_5,
]
"""Each changes a document in place to the next version."""


FORMAT, VERSION = "dtree", len(MIGRATIONS) + 1
_dump = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode

# The file's words are spelled out here, so that no rename or rewording changes the format.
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
_STOPS = {word: stop for stop, word in SAVED_STOPS.items()}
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
    medians: Medians | None


def lines(saved: Saved, folder: Path | None) -> Iterator[str]:
    """The file's text. `folder` is where it will stand, or None if it goes into a pickle."""
    schema, root, medians = saved
    tree, origin, target = root.tree, schema.origin, schema.target
    data: dict[str, Any] = {"name": origin.name, "location": origin.location}
    data |= {"layout": origin.layout, "target": origin.target, "fingerprint": schema.fingerprint}
    if folder and origin.location and Path(origin.location).is_absolute():
        same_drive = Path(origin.location).drive == folder.absolute().drive
        data["relative"] = os.path.relpath(origin.location, folder) if same_drive else None
    if schema.unused.total:
        data["left_out"] = schema.unused._asdict()
    task = target.task
    options = replace(schema.options, target=target.name, task=task).given()
    head = {"format": FORMAT, "version": VERSION, "data": data, "options": options}
    head["target"] = _saved_target(target)
    head["features"] = [schema.fields[index].name for index in schema.features]
    head |= {"holdout_seen": schema.holdout_seen, "holdout_by_position": schema.by_position}
    head["imported"] = (imported := schema.imported) and {
        "criterion": imported.criterion,
        "other_rows": imported.other_rows,
        "weighted": imported.weighted,
        "keeps_probabilities": imported.keeps_probabilities,
    }
    yield "{\n" + "".join(f" {_dump(key)}: {_dump(value)},\n" for key, value in head.items())

    used = set(tree.columns_used)
    yield from _array("columns", (_column(schema, i, i in used) for i in range(len(schema.fields))))

    def nodes() -> Iterator[dict[str, Any]]:
        names = {tree.index(path): name for path, name in schema.segment_names.items()}
        by_leaf = {SAVED_MEDIANS[part]: iter(own.tolist()) for part, own in (medians or {}).items()}
        for index in range(len(tree)):
            if not index % 500:
                progress.report("Saving", index / len(tree))
            node = _node(schema, tree, index)
            if index in names:
                node["name"] = names[index]
            if "column" not in node:
                node |= {key: x for key, own in by_leaf.items() if not math.isnan(x := next(own))}
            yield node

    yield ",\n"
    yield from _array("nodes", nodes())
    yield "\n}\n"


def _saved_target(target: Target) -> dict[str, Any]:
    if isinstance(target, Classification):
        saved: dict[str, Any] = {"name": target.name, "labels": target.labels}
        saved |= {"class_weights": target.class_weights, "costs": target.costs}
        return saved | {"positive": target.positive, "cutoff": target.cutoff}
    assert isinstance(target, Regression)
    return {"name": target.name, "spread": target.spread}


def _array(name: str, items: Iterable[dict[str, Any]]) -> Iterator[str]:
    yield f' "{name}": ['
    for index, item in enumerate(items):
        yield f"{',' if index else ''}\n  {_dump(item)}"
    yield "\n ]"


def _column(schema: Schema, index: int, used: bool) -> dict[str, Any]:
    field = schema.fields[index]
    saved: dict[str, Any] = {
        "name": field.name,
        "kind": field.kind,
        "gaps": index in schema.has_missing,
    }
    if field.source:
        saved["source"] = field.source
    if field.ordered:
        saved["ordered"] = True
    if index in schema.charged:
        saved["charged"] = True
    cell_format = {key: getattr(field.cell_format, name) for key, name in SAVED_CELL_FORMAT.items()}
    saved["read"] = {key: value for key, value in cell_format.items() if value}
    # The categories of other columns, such as names, are the data's own.
    if (used or field.ordered) and field.categories:
        saved["categories"] = field.categories
    if used and field.aliases:
        saved["aliases"] = field.aliases
    if used and field.stored != Stored():
        saved["stored"] = {key: value for key, value in field.stored._asdict().items() if value}
    if used and field.short_cuts:
        saved["short_cuts"] = sorted(field.short_cuts.items())
    if used and index in schema.fills:
        fill = schema.fills[index]
        saved["fill"] = field.show(fill) if field.categories else fill
    return saved


def _node(schema: Schema, tree: Tree, index: int) -> dict[str, Any]:
    saved: dict[str, Any] = {"depth": tree.depth.item(index)}
    if split := tree.splits[index]:
        field = schema.fields[split.column]
        saved["column"] = field.name
        if split.groups:
            saved["groups"] = [[field.categories[code] for code in group] for group in split.groups]
        else:
            saved["cuts"] = split.cuts
        saved["missing"] = _short(split.missing)
        if split.placed:
            saved["placed"] = True
        if tree.by_hand[index]:
            saved["by_hand"] = True
    elif stop := STOPS[tree.stop.item(index)]:
        saved["stop"] = SAVED_STOPS[stop]
    saved["train"] = _short(tree.stats[index].tolist())
    if schema.keeps_probabilities:
        saved["fitted"] = _short(tree.bases[index].tolist())
    if tree.holdout_stats is not None:
        saved["holdout"] = _short(tree.holdout_stats[index].tolist())
    return saved


def _short(values: Iterable[float]) -> list[float]:
    return [int(value) if value.is_integer() and abs(value) < 1e15 else value for value in values]


def is_saved_tree(path: str | Path) -> bool:
    """Whether a file is meant as a tree, and not as a table in JSON. It may still be damaged."""
    path = expanded(path)
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        head = b"".join(file.read(1 << 16).split()).removeprefix(b"\xef\xbb\xbf")
    marked = b'"format":"dtree"' in head or head.startswith(b'{"columns":[{"gaps"')
    return head.startswith(b"{") and marked


def read(path: str | Path) -> Saved:
    """Open a saved tree."""
    path = expanded(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _damaged(path, "it is too large")
        content = path.read_bytes()
    except OSError as error:
        raise DtreeError(f"Cannot open {path}: {error.strerror}.") from None
    refuse_pickle(content)
    return parse(content, path)


def parse(content: str | bytes, path: Path | None) -> Saved:
    """Only JSON is parsed, and every value is checked: opening a file runs no code.

    `path` is the file that it came from, or None if it came from a pickle.
    """
    name = path or "The pickled tree"
    try:
        saved = json.loads(content, parse_constant=_no_constant)
        if not isinstance(saved, dict) or saved.get("format") != FORMAT:
            raise DtreeError(f"{name} is not a saved tree. Make one with: dtree grow DATA -o FILE")
        version = saved["version"]
        _expect(type(version) is int and version >= 1, "its version is no whole number")
        if version > VERSION:
            raise DtreeError(
                f"{name} was saved by a newer dtree-tui (format version {version}; this one reads "
                f"up to {VERSION}). Upgrade to open it."
            )
        for migrate in MIGRATIONS[version - 1 :]:
            migrate(saved)
        schema = _schema(saved, path.parent if path else None)
        tree = _tree(schema, nodes := saved["nodes"])
        names = {tree.path(at): node["name"] for at, node in enumerate(nodes) if "name" in node}
        _texts(names.values())
        return Saved(replace(schema, segment_names=names), Node.of(tree), _medians(nodes))
    except OSError as error:
        raise DtreeError(f"Cannot open {name}: {error.strerror}.") from None
    except DtreeError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise _damaged(name, cause) from None


def _damaged(name: Path | str, cause: str) -> DtreeError:
    return DtreeError(
        f"{name} is damaged, or is not a saved tree: {cause}. Use a copy, or grow it again."
    )


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"it holds {name}")


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _texts(values: Iterable[Any]) -> tuple[str, ...]:
    _expect(not isinstance(values, str), "a list is text")
    values = tuple(values)
    _expect(all(isinstance(value, str) for value in values), "a name is not text")
    return values


def _numbers(values: Any) -> tuple[float, ...]:
    are_numbers = {*map(type, values)} <= {int, float} and all(map(math.isfinite, values))
    _expect(are_numbers, "a figure is no number")
    return tuple(map(float, values))


def _schema(saved: dict[str, Any], folder: Path | None) -> Schema:
    data, columns = saved["data"], saved["columns"]
    _texts([data["name"], *data["layout"].values()])
    _texts([value for value in (data["location"], data["target"]) if value is not None])
    location = data["location"]
    if folder and data.get("relative") and (folder / data["relative"]).exists():
        location = str((folder / data["relative"]).resolve())  # the two may have moved together
    origin = Origin(data["name"], location, data["layout"], data["target"])
    try:
        options = Options().changed(saved["options"])
        algorithm = algorithm_for(options, options.task == "regression")
    except DtreeError as error:
        raise ValueError(str(error).rstrip(".")) from None
    fields = tuple(map(_field, columns))
    names = {field.name: index for index, field in enumerate(fields)}
    _expect(len(names) == len(fields), "a column is there twice")
    fills = {
        i: _fill(fields[i], column["fill"]) for i, column in enumerate(columns) if "fill" in column
    }
    has_missing = frozenset(index for index, column in enumerate(columns) if column["gaps"])
    features = tuple(names[name] for name in saved["features"])
    target = _target(saved["target"], options)
    _expect(target.name in names, "the target is no column")
    imported = (marks := saved["imported"]) and Imported(
        criterion=marks.get("criterion"),
        other_rows=bool(marks.get("other_rows")),
        weighted=bool(marks.get("weighted")),
        keeps_probabilities=bool(marks.get("keeps_probabilities")),
    )
    _texts([data["fingerprint"] or "", (imported and imported.criterion) or ""])
    unused = data.get("left_out", {})
    counts = _numbers([unused.get(reason, 0) for reason in UnusedRows._fields])
    return Schema(
        origin=origin,
        fields=fields,
        features=features,
        target=target,
        options=options,
        algorithm=algorithm,
        fills=fills,
        has_missing=has_missing,
        fingerprint=data["fingerprint"],
        holdout_seen=bool(saved["holdout_seen"]),
        by_position=bool(saved["holdout_by_position"]),
        imported=imported or None,
        unused=UnusedRows(*map(int, counts)),
        charged=tuple(index for index in features if columns[index].get("charged")),
    )


def _field(saved: dict[str, Any]) -> Field:
    read = saved["read"] | {"gaps": _texts(saved["read"].get("gaps", ()))}
    cell_format = CellFormat(**{SAVED_CELL_FORMAT[key]: value for key, value in read.items()})
    _expect(saved["kind"] in ("number", "category", "date"), "a column's kind is unknown")
    Options(decimal=cell_format.decimal, date_order=cell_format.date_order)
    _expect(type(cell_format.first_year or 0) is int, "a year is no whole number")
    source, *_ = _texts(
        [saved.get("source", ""), cell_format.missing_category or "", cell_format.unit or ""]
    )
    name, *categories = _texts([saved["name"], *_texts(saved.get("categories", ()))])
    aliases = {category: _texts(words) for category, words in saved.get("aliases", {}).items()}
    short_cuts = {pair[0]: pair[1] for pair in map(_numbers, saved.get("short_cuts", ()))}
    return Field(
        name,
        saved["kind"],
        categories=tuple(categories),
        cell_format=cell_format,
        aliases=aliases,
        source=source or None,
        ordered=bool(saved.get("ordered")),
        short_cuts=short_cuts,
        stored=_stored(saved.get("stored", {})),
    )


def _stored(saved: dict[str, Any]) -> Stored:
    stored = Stored(**saved)
    is_known = stored.type in get_args(StoredType) and stored.form in get_args(TextForm)
    _expect(is_known, "a column's stored type is unknown")
    _texts([stored.conversion])
    return stored._replace(missing=_texts(stored.missing))


def _fill(field: Field, saved: Any) -> float:
    return field.codes[saved] if field.categories else _numbers([saved])[0]


def _target(saved: dict[str, Any], options: Options) -> Target:
    (name,) = _texts([saved["name"]])
    if options.task == "regression":
        return Regression(name, spread=_numbers([saved["spread"]])[0])
    labels, weights = tuple(saved["labels"]), saved["class_weights"]
    _expect(labels and all(isinstance(x, (str, int, float)) for x in labels), "a class is no label")
    _expect(weights is None or len(weights) == len(labels), "the class weights do not fit")
    costs, positive, cutoff = saved["costs"], saved["positive"], saved["cutoff"]
    if costs is not None:
        costs = tuple(map(_numbers, costs))
        fit = np.shape(costs) == (len(labels),) * 2 and np.min(costs) >= 0 and np.max(costs) > 0
        _expect(fit, "the costs do not fit")
    known = type(positive) is int and 0 <= positive < len(labels)
    _expect(known or (positive is None and len(labels) != 2), "the positive class is unknown")
    fits = cutoff is None or (len(labels) == 2 and 0 <= _numbers([cutoff])[0] <= 1)
    _expect(fits, "the cut-off does not fit")
    return Classification(name, labels, weights and _numbers(weights), costs, positive, cutoff)


def _medians(nodes: list[dict[str, Any]]) -> Medians | None:
    leaves, medians = [node for node in nodes if "column" not in node], Medians()
    for part, key in SAVED_MEDIANS.items():
        if _numbers([leaf[key] for leaf in leaves if key in leaf]):
            medians[part] = np.array([leaf.get(key, np.nan) for leaf in leaves], float)
    return medians or None


def _tree(schema: Schema, nodes: list[dict[str, Any]]) -> Tree:
    names = {field.name: index for index, field in enumerate(schema.fields)}
    stats, holdout_stats = _stats(schema.target, [saved["train"] for saved in nodes]), None
    _expect(stats[0, 0] > 0, "the root has no rows")
    if "holdout" in nodes[0]:
        holdout_stats = _stats(schema.target, [saved["holdout"] for saved in nodes])
    fitted = None
    if schema.keeps_probabilities:
        _expect(isinstance(schema.target, Classification), "a regression has probabilities")
        fitted = _stats(schema.target, [saved["fitted"] for saved in nodes])
    splits: list[Split | None] = [None] * len(nodes)
    depth, stop = np.zeros(len(nodes), np.int32), np.zeros(len(nodes), np.int8)
    by_hand, waiting = np.zeros(len(nodes), bool), [0]  # the depths of the nodes that are due
    for index, saved in enumerate(nodes):
        if not index % 500:
            progress.report("Opening", index / len(nodes))
        _expect(waiting and waiting[-1] == saved["depth"], f"node {index + 1} is out of place")
        depth[index] = own = waiting.pop()
        if "column" in saved:
            splits[index] = split = _split(saved, names[saved["column"]], schema)
            by_hand[index] = bool(saved.get("by_hand"))
            waiting += [own + 1] * split.branches
        elif "stop" in saved:
            stop[index] = CODE[_STOPS[saved["stop"]]]
    _expect(not waiting, "some nodes are missing")
    return Tree(depth, stats, holdout_stats, Splits.of(splits), stop, by_hand, fitted=fitted)


def _stats(target: Target, saved: list[Any]) -> Array:
    width = target.width
    _expect({*map(len, saved)} == {width}, "a node's figures do not fit")
    stats = np.array(_numbers([*chain.from_iterable(saved)])).reshape(-1, width)
    unsigned = stats if isinstance(target, Classification) else np.delete(stats, MEAN, axis=1)
    _expect((unsigned >= 0).all(), "a count is negative")
    return stats


def _split(saved: dict[str, Any], column: int, schema: Schema) -> Split:
    field, missing = schema.fields[column], _numbers(saved["missing"])
    placed = bool(saved.get("placed"))
    if field.kind == "category":
        groups = tuple(tuple(map(field.codes.__getitem__, _texts(own))) for own in saved["groups"])
        codes = [*chain.from_iterable(groups)]
        _expect(codes and len(set(codes)) == len(codes), "a category is in two groups")
        split = Split(column, (), groups, missing, placed)
    else:
        split = Split(column, _numbers(saved["cuts"]), (), missing, placed)
        _expect(all(a < b for a, b in pairwise(split.cuts)), "thresholds are out of order")
        for cut in split.cuts if field.kind == "date" else ():
            field.show(cut)
    fits = split.branches >= 2 and 0 <= split.branches - split.known_branches <= 1
    _expect(
        fits and min(missing) >= 0 and abs(sum(missing) - 1) < 1e-6, "a split's shares are wrong"
    )
    return split
