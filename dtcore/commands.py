"""One function for each of `dtree`'s commands, and what they print."""

import io
import os
import re
import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TextIO

import pandas as pd
import simplejson

from dtcore import progress, text
from dtcore.analysis.scores import ClassScore, Score
from dtcore.arguments import given_options, options_of
from dtcore.errors import DtreeError
from dtcore.explain.arithmetic import counts_impurities, counts_lines, typed_counts
from dtcore.explain.blocks import Grid, Heading, as_markdown
from dtcore.explain.labels import as_class, tree_lines
from dtcore.explain.pruning import pruning_verdict
from dtcore.export import formats
from dtcore.export.diagram import NARROWEST_DIAGRAM
from dtcore.export.evaluation import Evaluation
from dtcore.export.frames import write_csv
from dtcore.export.sql import Query, SqlTable
from dtcore.export.why import explanation
from dtcore.files import Input, check_destination, check_ending, expanded, writing
from dtcore.fit.memory import TableDataset
from dtcore.loading import load_table, prepare
from dtcore.model import Model
from dtcore.options import HANDOUTS
from dtcore.read.bundled import BUNDLED
from dtcore.read.raw import Origin, unique_names
from dtcore.read.source import Source, drain, path_of
from dtcore.session.opening import ready_for_handout, ready_to_score
from dtcore.session.reports import (
    columns_report,
    grow_report,
    splits_report,
)
from dtcore.state import ModelState, fit
from dtcore.text import visible
from dtcore.tree.costs import decision_rule
from dtcore.tree.leaves import names_by_leaf
from dtcore.tree.schema import SEEN_CAVEAT, SEEN_LABEL

# Results go to standard output; notes and progress to standard error.


QUIET_FOR, REDRAW_AFTER = 0.4, 0.1
_C1_CONTROL = re.compile("[\x7f-\x9f]")


def source_of(data: str) -> Source:
    if data != "-":
        return data
    if sys.stdin is None or sys.stdin.isatty():
        raise DtreeError("- reads a table from standard input, but nothing is piped in.")
    return drain(sys.stdin.buffer)


def standard_input() -> os.stat_result | None:
    """The identity of the file behind standard input, so that no output replaces it."""
    try:
        return os.fstat(0)
    except OSError:
        return None


def note(notes: Iterable[str]) -> None:
    for line in notes:
        print(visible(line), file=sys.stderr)


def show(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line if line.isprintable() else visible(line)}\n" for line in lines)


def show_json(report: Any) -> None:
    """With null for infinity, such as a variance beyond 64 bits, since JSON has none."""
    written = simplejson.dumps(
        report, ensure_ascii=False, indent=2, ignore_nan=True, namedtuple_as_object=False
    )
    print(_C1_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", written))


@contextmanager
def progress_line() -> Iterator[None]:
    """On a terminal, show the progress of long work on one line, and then wipe it."""
    if not sys.stderr.isatty():
        yield
        return
    due = time.monotonic() + QUIET_FOR

    def draw(doing: str, done: float) -> None:
        nonlocal due
        if doing and time.monotonic() > due:
            due = time.monotonic() + REDRAW_AFTER
            print(f"\r{doing}… {done:.0%}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        with progress.watching(draw):
            yield
    finally:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


# The commands' results, laid out for reading.


def columns_lines(dataset: TableDataset) -> Iterator[str]:
    report, origin = columns_report(dataset), dataset.table.origin
    size = dataset.schema.unused.beside(dataset.used_rows)
    yield f"{origin.name}: {size}; target {dataset.target.name} ({report['task']})"
    yield origin.described
    yield ""
    rows = [
        [
            column["name"],
            column["kind"] + (f" ({column['categories']:,})" if column["categories"] else ""),
            f"{column['missing']:,}",
            "yes" if column["used"] else f"no: {column['reason']}",
            ", ".join(sample[:20] for sample in column["samples"][:3]),
        ]
        for column in report["columns"]
    ]
    yield from Grid(["column", "kind", "missing", "used", "samples"], rows, labels=5).lines()


def score_lines(model: ModelState, scores: dict[str, Score]) -> Iterator[str]:
    yield ""
    if model.pruning:
        yield pruning_verdict(model.pruning)
    yield f"{text.leaves(model.leaves)}, depth {model.depth} ({model.schema.title})"
    if said := decision_rule(model.schema.target):
        yield said
    for name, score in scores.items():
        first, others = _score_words(score)
        size = text.plural(score.rows, "row")
        if name == "holdout" and model.schema.holdout_seen:
            size += f" ({SEEN_LABEL})"
        yield f"{name} {first} on {size}; {'; '.join(others)}"
    if model.schema.holdout_seen:
        yield SEEN_CAVEAT


def _score_words(score: Score) -> tuple[str, list[str]]:
    """The measure that counts; and then its baseline and the other measures."""
    if not isinstance(score, ClassScore):
        return score.headline("r2"), [f"RMSE {score.value('rmse')}, MAE {score.value('mae')}"]
    auc = [score.headline("auc")] if "auc" in score.figures else []
    if not score.target.costs:
        baseline = f"always guessing the majority gives {score.value('baseline')}"
        return score.headline("accuracy"), [baseline, *auc]
    cheapest = as_class(score.target.names[score.cheapest])
    baseline = f"always guessing {cheapest} costs {score.value('baseline_cost')}"
    return score.headline("cost"), [baseline, score.headline("accuracy"), *auc]


# One function for each of `dtree`'s commands.


def datasets(parsed: Namespace) -> None:
    if parsed.json:
        show_json([table._asdict() for table in BUNDLED.values()])
        return
    rows = [[one.name, f"{one.rows:>5,}", one.target, one.teaches] for one in BUNDLED.values()]
    show(Grid(["name", " rows", "target", "what it teaches"], rows, labels=4).lines())


def impurity(parsed: Namespace) -> None:
    counts = typed_counts(parsed.counts)
    if parsed.json:
        show_json(counts_impurities(counts))
    else:
        show(counts_lines(counts))


def columns(parsed: Namespace) -> None:
    dataset = _table(parsed)
    if parsed.json:
        show_json(columns_report(dataset))
    else:
        show(columns_lines(dataset))
    note(dataset.all_notes)


def splits(parsed: Namespace) -> None:
    # Here the conditions name a node, so the holdout and the weights are those of all rows.
    where, parsed.where = parsed.where or [], None
    dataset = _table_to_grow(parsed)
    with progress_line():
        report = splits_report(
            dataset,
            where,
            column=parsed.column,
            resamples=parsed.stability,
            looks_ahead=parsed.lookahead,
        )
    if parsed.json:
        show_json({**report.node(), "candidates": report.records()})
    elif parsed.explain:
        title = Heading(", ".join(where) or "all rows", 2)
        print(as_markdown([title, *report.working()]), end="")
    else:
        show(report.lines())
    note(report.notes())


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
        solution = formats.export(model, "solution") if parsed.explain else None
    if parsed.json:
        show_json(grow_report(model, scored))
    elif solution:
        print(solution, end="")
    else:
        show(tree_lines(model.schema, model.root))
        show(score_lines(model, scored))
    note([f"Saved the tree as {parsed.output}."] if parsed.output else [])


def predict(parsed: Namespace) -> None:
    model, options = ModelState.opened(parsed.tree), options_of(parsed)
    check_ending(parsed.output or "", [".csv"], "CSV")
    with progress_line():
        origin, raw = model.reader.read(source_of(parsed.data), options)
        rows = model.reader.conform(raw, options)
        added = {"prediction": pd.Series(model.predict(rows))}
    if parsed.proba:
        added |= {f"p_{label}": shares for label, shares in model.probabilities(rows).items()}
    if parsed.leaf:
        added["leaf"] = pd.Series(model.leaf_numbers(rows))
        if named := names_by_leaf(model.schema, model.root):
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
    model, options = ModelState.opened(parsed.tree), options_of(parsed)
    with progress_line():
        origin, raw = model.reader.read(source_of(parsed.data), options)
    count = len(raw.columns[0])
    if not 1 <= parsed.row <= count:
        raise DtreeError(f"{origin.name} has rows 1 to {count:,}, and no row {parsed.row:,}.")
    rows = model.reader.conform(raw, options)
    explained = explanation(model, raw, rows, row=parsed.row - 1, name=f"Row {parsed.row:,}")
    if parsed.json:
        show_json(explained)
    else:
        show(explained.lines(shutil.get_terminal_size((100, 24)).columns))
    note([*raw.notes, *rows.cautions])


def relabel(parsed: Namespace) -> None:
    model, names, path = ModelState.opened(parsed.tree), {}, parsed.output or parsed.tree
    for typed in parsed.name:
        number, sign, names[number] = typed.partition("=")
        if not sign:
            raise DtreeError(f"Write --name with a leaf's number, as in 3=Loyal, not '{typed}'.")
    if not (names or given_options(parsed)):
        raise DtreeError("Give --name, --positive, --cost or --cutoff.")
    check_ending(parsed.output or "", [".json"], "a saved tree")
    model = model.relabel(names, **given_options(parsed))
    model.save(path)
    show(formats.export(model, "rules").splitlines())
    note([*filter(None, [decision_rule(model.schema.target)]), f"Saved the tree as {path}."])


def export(parsed: Namespace) -> None:
    model = ModelState.opened(parsed.tree)
    if parsed.output:
        check_destination(parsed.output, [expanded(parsed.tree), path_of(model.schema.origin)])
    form = formats.format_for(parsed.output, parsed.format)
    model, width = ready_to_score(model) if form == "html" else model, parsed.width
    model = ready_for_handout(model) if form in HANDOUTS else model
    if form == "diagram" and width is None and parsed.output in (None, "-") and sys.stdout.isatty():
        width = max(shutil.get_terminal_size().columns, NARROWEST_DIAGRAM)
    exported = Model(model).export(
        form,
        max_depth=parsed.max_depth,
        table=parsed.table,
        columns=parsed.columns,
        lower_case=parsed.lower_case,
        width=width,
        ascii=parsed.ascii,
        leaf=parsed.leaf,
        proba=parsed.proba,
        dialect=parsed.dialect,
    )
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


def _table(parsed: Namespace) -> TableDataset:
    options = options_of(parsed)
    with progress_line():
        return prepare(load_table(source_of(parsed.data), options), options)


def _table_to_grow(parsed: Namespace) -> TableDataset:
    if parsed.json and parsed.explain:
        raise DtreeError("Give --json or --explain, not both.")
    dataset = _table(parsed)
    note([*dataset.all_notes, *dataset.unused_notes])
    return dataset


# The `dtree evaluate` command.


def evaluate(parsed: Namespace) -> None:
    model, options = ModelState.opened(parsed.tree), options_of(parsed)
    with progress_line():
        model = ready_to_score(model)
        comparison = model.compare(source_of(parsed.data), options, parsed.label)
    evaluation = Evaluation(comparison)
    if parsed.json:
        show_json(dict(evaluation))
    else:
        show(str(evaluation).splitlines())
    note(evaluation["notes"])
