"""One function for each of `dtree`'s commands."""

import io
import re
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TextIO

import pandas as pd

from dtcore.api import load
from dtcore.cli import tables
from dtcore.cli.arguments import given_options, options_of
from dtcore.cli.console import note, progress_line, show, show_json, source_of, standard_input
from dtcore.cli.evaluating import evaluate as evaluate
from dtcore.columns.loading import load_table
from dtcore.database.dataset import Data
from dtcore.database.prepare import prepare
from dtcore.errors import DtreeError
from dtcore.explain.blocks import Grid, Heading
from dtcore.explain.counts import impurities, typed_counts, working_lines
from dtcore.explain.listing import tree_lines
from dtcore.explain.node_working import node_blocks
from dtcore.exploration.report import Question, columns_report, grow_report, splits_report
from dtcore.exploration.resuming import ready_to_score, with_its_data
from dtcore.export.diagram import NARROWEST
from dtcore.export.formats import format_for
from dtcore.export.markdown import markdown
from dtcore.export.spreadsheet import write_csv
from dtcore.export.sql import Query, SqlTable
from dtcore.model import fit
from dtcore.options import HANDOUTS
from dtcore.read.bundled import BUNDLED
from dtcore.read.raw import Origin, unique_names
from dtcore.read.source import path_of
from dtcore.tree.costs import decision_rule
from dtcore.tree.names import by_leaf
from dtcore.util import text
from dtcore.util.files import Input, check_destination, check_ending, expanded, writing


def datasets(parsed: Namespace) -> None:
    if parsed.json:
        show_json([table._asdict() for table in BUNDLED.values()])
        return
    rows = [[one.name, f"{one.rows:>5,}", one.target, one.teaches] for one in BUNDLED.values()]
    show(Grid(["name", " rows", "target", "what it teaches"], rows, labels=4).lines())


def impurity(parsed: Namespace) -> None:
    counts = typed_counts(parsed.counts)
    if parsed.json:
        show_json(impurities(counts))
    else:
        show(working_lines(counts))


def columns(parsed: Namespace) -> None:
    dataset = _table(parsed)
    if parsed.json:
        show_json(columns_report(dataset))
    else:
        show(tables.columns_lines(dataset))
    note(dataset.all_notes)


def splits(parsed: Namespace) -> None:
    # Here the conditions name a node, so the holdout and the weights are those of all rows.
    where, parsed.where = parsed.where or [], None
    dataset = _table_to_grow(parsed)
    question = Question(where, parsed.column, parsed.stability, parsed.lookahead)
    with progress_line():
        report = splits_report(dataset, question)
    if parsed.json:
        show_json({**report.node, "candidates": report.records})
    elif parsed.explain:
        others = report.candidates if report.whole_column else ()
        title = Heading(", ".join(where) or "all rows", 2)
        print(markdown([title, *node_blocks(report.ranking, others)]), end="")
    else:
        show(tables.splits_lines(report))
    note(tables.grid_notes(report))


def grow(parsed: Namespace) -> None:
    dataset = _table_to_grow(parsed)
    if parsed.output == "-":
        raise DtreeError("A tree is saved in a file. Name one, as in -o tree.json.")
    if parsed.output:
        check_destination(parsed.output, _inputs(dataset.table.origin))
        check_ending(parsed.output, [".json"], "a saved tree")
    with progress_line():
        model = fit(dataset)
        scored = model.scores()
        if parsed.output:
            model.save(parsed.output)
        explanation = model.explain() if parsed.explain else None
    if parsed.json:
        show_json(grow_report(model, scored))
    elif explanation:
        print(explanation, end="")
    else:
        show(tree_lines(model.schema, model.root))
        show(tables.score_lines(model, scored))
    note([f"Saved the tree as {parsed.output}."] if parsed.output else [])


def predict(parsed: Namespace) -> None:
    model, options = load(parsed.tree), options_of(parsed)
    check_ending(parsed.output or "", [".csv"], "CSV")
    with progress_line():
        origin, raw = model.reader.read(source_of(parsed.data), options)
        rows = model.reader.conform(raw, options)
        added = {"prediction": pd.Series(model.predict(rows))}
    if parsed.proba:
        added |= {f"p_{label}": shares for label, shares in model.predict_proba(rows).items()}
    if parsed.leaf:
        added["leaf"] = pd.Series(model.apply(rows))
        if named := by_leaf(model.schema.segment_names, model.root):
            added["segment"] = added["leaf"].map(named)
    # The new columns keep their documented names, and an input column of that name gives way.
    names = unique_names([*added, *raw.names])[len(added) :]
    renamed = [
        f"The input's column {a} is written as {b}."
        for a, b in zip(raw.names, names, strict=True)
        if a != b
    ]
    names = [
        own if a == b else b for own, a, b in zip(raw.source_names, raw.names, names, strict=True)
    ]
    written = raw.with_text(range(len(names))).columns
    kept = {n: cells.reset_index(drop=True) for n, cells in zip(names, written, strict=True)}
    with _output(parsed, *_inputs(origin), path_of(model.schema.origin)) as stream:
        write_csv(pd.DataFrame(kept | added), stream)
    note([*raw.notes, *rows.notes, *renamed])


def why(parsed: Namespace) -> None:
    model, options = load(parsed.tree), options_of(parsed)
    with progress_line():
        origin, raw = model.reader.read(source_of(parsed.data), options)
    count = len(raw.columns[0])
    if not 1 <= parsed.row <= count:
        raise DtreeError(f"{origin.name} has rows 1 to {count:,}, and no row {parsed.row:,}.")
    rows = model.reader.conform(raw, options)
    explanation = model.explanation(raw, rows, parsed.row - 1, f"Row {parsed.row:,}")
    if parsed.json:
        show_json(explanation)
    else:
        show(explanation.lines(shutil.get_terminal_size((100, 24)).columns))
    note([*raw.notes, *rows.cautions])


def relabel(parsed: Namespace) -> None:
    model, names, path = load(parsed.tree), {}, parsed.output or parsed.tree
    for typed in parsed.name:
        number, sign, names[number] = typed.partition("=")
        if not sign:
            raise DtreeError(f"Write --name with a leaf's number, as in 3=Loyal, not '{typed}'.")
    if not (names or given_options(parsed)):
        raise DtreeError("Give --name, --positive, --cost or --cutoff.")
    check_ending(parsed.output or "", [".json"], "a saved tree")
    model = model.relabel(names, **given_options(parsed))
    model.save(path)
    show(model.export("rules").splitlines())
    note([*filter(None, [decision_rule(model.schema.target)]), f"Saved the tree as {path}."])


def export(parsed: Namespace) -> None:
    model = load(parsed.tree)
    if parsed.output:
        check_destination(parsed.output, [expanded(parsed.tree), path_of(model.schema.origin)])
    form = format_for(parsed.output, parsed.format)
    model, width = ready_to_score(model) if form == "html" else model, parsed.width
    model = with_its_data(model) if form in HANDOUTS else model
    if form == "diagram" and width is None and parsed.output in (None, "-") and sys.stdout.isatty():
        width = max(shutil.get_terminal_size().columns, NARROWEST)
    names = "table", "columns", "lower_case", "leaf", "proba", "dialect"
    for_sql = {name: getattr(parsed, name) for name in names}
    exported = model.export(form, parsed.max_depth, width=width, ascii=parsed.ascii, **for_sql)
    with _output(parsed, path_of(model.schema.origin)) as stream:
        stream.write(exported)
    if form == "sql":
        note(Query(model.schema, model.root, SqlTable(parsed.table, dialect=parsed.dialect)).notes)


def _inputs(origin: Origin) -> list[Input]:
    """The data's file, also when the shell has opened it as standard input."""
    return [path_of(origin) or standard_input()]


@contextmanager
def _output(parsed: Namespace, *inputs: Input) -> Iterator[TextIO]:
    """On a terminal, control characters are spelled out."""
    to_file = parsed.output not in (None, "-")
    inputs = (expanded(parsed.tree), *inputs)
    with writing(parsed.output, inputs) if to_file else nullcontext(sys.stdout) as stream:
        held = io.StringIO(newline="")
        yield held if stream.isatty() else stream
        parts = re.split(r"(\r?\n|\t)", held.getvalue())
        stream.writelines(
            part if index % 2 else text.visible(part) for index, part in enumerate(parts)
        )


def _table(parsed: Namespace) -> Data:
    options = options_of(parsed)
    with progress_line():
        return prepare(load_table(source_of(parsed.data), options), options)


def _table_to_grow(parsed: Namespace) -> Data:
    if parsed.json and parsed.explain:
        raise DtreeError("Give --json or --explain, not both.")
    dataset = _table(parsed)
    note([*dataset.all_notes, *dataset.unused_notes])
    return dataset
