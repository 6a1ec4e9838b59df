"""The commands of `dtree`. `dtree NAME` calls `run_NAME` with its parsed arguments.

Results go to standard output, and notes and progress to standard error.
"""

import io
import re
import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TextIO

import pandas as pd
import simplejson

from dtcore import progress, text
from dtcore.analysis import ClassScore, Score
from dtcore.arguments import file_behind_stdin, given_options, options_of, source_from_argument
from dtcore.errors import DtreeError
from dtcore.explain import (
    Grid,
    Heading,
    as_class,
    as_markdown,
    counts_impurities,
    counts_lines,
    parse_counts,
    pruning_verdict,
    tree_lines,
)
from dtcore.export import (
    NARROWEST_DIAGRAM,
    Evaluation,
    Query,
    SqlOptions,
    choose_export_format,
    explanation,
    export_tree,
    write_csv,
)
from dtcore.files import Input, check_destination, check_ending, expanded, writing
from dtcore.fit import TableDataset
from dtcore.loading import load_table, prepare
from dtcore.model import Model
from dtcore.options import HANDOUTS
from dtcore.read import BUNDLED, Origin, Raw, path_of, unique_names
from dtcore.session import (
    columns_report,
    grow_report,
    ready_for_handout,
    ready_to_score,
    splits_report,
)
from dtcore.state import ModelState, fit
from dtcore.text import visible
from dtcore.tree import SEEN_CAVEAT, SEEN_LABEL, decision_rule, names_by_leaf

_STANDARD_OUTPUT = (None, "-")
"""The values of -o that name no file."""
_SECONDS_BEFORE_PROGRESS = 0.4
_SECONDS_BETWEEN_REDRAWS = 0.1
_ERASE_TO_LINE_END = "\x1b[K"
_CONTROLS_THAT_JSON_ALLOWS = re.compile("[\x7f-\x9f]")

# The commands


def run_datasets(arguments: Namespace) -> None:
    tables = BUNDLED.values()
    if arguments.json:
        print_json([table._asdict() for table in tables])
        return
    rows = [[table.name, f"{table.rows:>5,}", table.target, table.teaches] for table in tables]
    _print_lines(Grid(["name", " rows", "target", "what it teaches"], rows, labels=4).lines())


def run_impurity(arguments: Namespace) -> None:
    counts = parse_counts(arguments.counts)
    if arguments.json:
        print_json(counts_impurities(counts))
    else:
        _print_lines(counts_lines(counts))


def run_columns(arguments: Namespace) -> None:
    dataset = _read_dataset(arguments)
    if arguments.json:
        print_json(columns_report(dataset))
    else:
        _print_lines(_columns_lines(dataset))
    _print_notes(dataset.all_notes)


def _columns_lines(dataset: TableDataset) -> Iterator[str]:
    report = columns_report(dataset)
    origin = dataset.table.origin
    size = dataset.schema.unused.beside(dataset.used_rows)
    yield f"{origin.name}: {size}; target {dataset.target.name} ({report['task']})"
    yield origin.described
    yield ""
    rows = []
    for column in report["columns"]:
        kind = column["kind"]
        if column["categories"]:
            kind += f" ({column['categories']:,})"
        used = "yes" if column["used"] else f"no: {column['reason']}"
        samples = ", ".join(sample[:20] for sample in column["samples"][:3])
        rows.append([column["name"], kind, f"{column['missing']:,}", used, samples])
    yield from Grid(["column", "kind", "missing", "used", "samples"], rows, labels=5).lines()


def run_splits(arguments: Namespace) -> None:
    # Here --where names a node and filters no rows, so the holdout and weights are the table's.
    conditions = arguments.where or []
    arguments.where = None
    dataset = _read_dataset_to_split(arguments)
    with _showing_progress():
        report = splits_report(
            dataset,
            conditions,
            column=arguments.column,
            resamples=arguments.stability,
            looks_ahead=arguments.lookahead,
        )
    if arguments.json:
        print_json({**report.node(), "candidates": report.records()})
    elif arguments.explain:
        title = Heading(", ".join(conditions) or "all rows", 2)
        print(as_markdown([title, *report.working()]), end="")
    else:
        _print_lines(report.lines())
    _print_notes(report.notes())


def run_grow(arguments: Namespace) -> None:
    dataset = _read_dataset_to_split(arguments)
    path = arguments.output
    if path == "-":
        raise DtreeError("A tree is saved in a file. Name one, as in -o tree.json.")
    if path:
        check_destination(path, [_file_behind(dataset.table.origin)])
        check_ending(path, [".json"], "a saved tree")
    with _showing_progress():
        model = fit(dataset)
        scores = model.scores()
        if path:
            model.save(path)
        solution = export_tree(model, "solution") if arguments.explain else None
    if arguments.json:
        print_json(grow_report(model, scores))
    elif solution:
        print(solution, end="")
    else:
        _print_lines(tree_lines(model.schema, model.root))
        _print_lines(_summary_lines(model, scores))
    if path:
        _print_notes([f"Saved the tree as {path}."])


def _summary_lines(model: ModelState, scores: dict[str, Score]) -> Iterator[str]:
    """What follows a grown tree: its pruning, its size, how it decides, and its scores."""
    schema = model.schema
    yield ""
    if model.pruning:
        yield pruning_verdict(model.pruning)
    yield f"{text.leaves(model.leaves)}, depth {model.depth} ({schema.title})"
    if rule := decision_rule(schema.target):
        yield rule
    for part, score in scores.items():
        main_measure, other_measures = _measures_in_words(score)
        rows = text.plural(score.rows, "row")
        if part == "holdout" and schema.holdout_seen:
            rows += f" ({SEEN_LABEL})"
        yield f"{part} {main_measure} on {rows}; {'; '.join(other_measures)}"
    if schema.holdout_seen:
        yield SEEN_CAVEAT


def _measures_in_words(score: Score) -> tuple[str, list[str]]:
    """A score's main measure in words, and the phrases after it: any baseline, then the rest."""
    if not isinstance(score, ClassScore):
        return score.headline("r2"), [f"RMSE {score.value('rmse')}, MAE {score.value('mae')}"]
    auc = [score.headline("auc")] if "auc" in score.figures else []
    if not score.target.costs:
        baseline = f"always guessing the majority gives {score.value('baseline')}"
        return score.headline("accuracy"), [baseline, *auc]
    cheapest = as_class(score.target.names[score.cheapest])
    baseline = f"always guessing {cheapest} costs {score.value('baseline_cost')}"
    return score.headline("cost"), [baseline, score.headline("accuracy"), *auc]


def run_predict(arguments: Namespace) -> None:
    model = ModelState.opened(arguments.tree)
    options = options_of(arguments)
    check_ending(arguments.output or "", [".csv"], "CSV")
    with _showing_progress():
        origin, raw = model.reader.read(source_from_argument(arguments.data), options)
        rows = model.reader.conform(raw, options)
        added = {"prediction": pd.Series(model.predict(rows))}
    if arguments.proba:
        for label, probabilities in model.probabilities(rows).items():
            added[f"p_{label}"] = probabilities
    if arguments.leaf:
        added["leaf"] = pd.Series(model.leaf_numbers(rows))
        if leaf_names := names_by_leaf(model.schema, model.root):
            added["segment"] = added["leaf"].map(leaf_names)

    copied, renaming_notes = _input_columns(raw, reserved=list(added))
    with _open_output(arguments, _file_behind(origin), path_of(model.schema.origin)) as stream:
        write_csv(pd.DataFrame(copied | added), stream)
    _print_notes([*raw.notes, *rows.notes, *renaming_notes])


def _input_columns(raw: Raw, reserved: list[str]) -> tuple[dict[str, pd.Series], list[str]]:
    """The input's columns as they were written, and a note on each one that had to be renamed.

    A column is renamed if its name is `reserved` for a column that `predict` adds.
    """
    free_names = unique_names([*reserved, *raw.names])[len(reserved) :]
    headings = raw.source_names.copy()
    notes = []
    for position, (name, free_name) in enumerate(zip(raw.names, free_names, strict=True)):
        if free_name != name:
            headings[position] = free_name
            notes.append(f"The input's column {name} is written as {free_name}.")
    as_written = raw.with_text(range(len(headings))).columns
    columns = [cells.reset_index(drop=True) for cells in as_written]
    return dict(zip(headings, columns, strict=True)), notes


def run_evaluate(arguments: Namespace) -> None:
    model = ModelState.opened(arguments.tree)
    options = options_of(arguments)
    with _showing_progress():
        model = ready_to_score(model)
        comparison = model.compare(source_from_argument(arguments.data), options, arguments.label)
    evaluation = Evaluation(comparison)
    if arguments.json:
        print_json(dict(evaluation))
    else:
        _print_lines(str(evaluation).splitlines())
    _print_notes(evaluation["notes"])


def run_why(arguments: Namespace) -> None:
    model = ModelState.opened(arguments.tree)
    options = options_of(arguments)
    with _showing_progress():
        origin, raw = model.reader.read(source_from_argument(arguments.data), options)
    number = arguments.row
    count = len(raw.columns[0])
    if not 1 <= number <= count:
        raise DtreeError(f"{origin.name} has rows 1 to {count:,}, and no row {number:,}.")
    rows = model.reader.conform(raw, options)
    explained = explanation(model, raw, rows, row=number - 1, name=f"Row {number:,}")
    if arguments.json:
        print_json(explained)
    else:
        width = shutil.get_terminal_size(fallback=(100, 24)).columns
        _print_lines(explained.lines(width))
    _print_notes([*raw.notes, *rows.cautions])


def run_relabel(arguments: Namespace) -> None:
    model = ModelState.opened(arguments.tree)
    leaf_names = {}
    for typed in arguments.name:
        if "=" not in typed:
            raise DtreeError(f"Write --name with a leaf's number, as in 3=Loyal, not '{typed}'.")
        number, name = typed.split("=", maxsplit=1)
        leaf_names[number] = name
    deciding = given_options(arguments)
    if not (leaf_names or deciding):
        raise DtreeError("Give --name, --positive, --cost or --cutoff.")
    check_ending(arguments.output or "", [".json"], "a saved tree")

    model = model.relabel(leaf_names, **deciding)
    path = arguments.output or arguments.tree
    model.save(path)
    _print_lines(export_tree(model, "rules").splitlines())
    if rule := decision_rule(model.schema.target):
        _print_notes([rule])
    _print_notes([f"Saved the tree as {path}."])


def run_export(arguments: Namespace) -> None:
    model = ModelState.opened(arguments.tree)
    path = arguments.output
    if path:
        check_destination(path, [expanded(arguments.tree), path_of(model.schema.origin)])
    format_name = choose_export_format(path, arguments.format)
    if format_name == "html":
        model = ready_to_score(model)
    elif format_name in HANDOUTS:
        model = ready_for_handout(model)

    width = arguments.width
    goes_to_terminal = path in _STANDARD_OUTPUT and sys.stdout.isatty()
    if format_name == "diagram" and width is None and goes_to_terminal:
        width = max(shutil.get_terminal_size().columns, NARROWEST_DIAGRAM)
    exported = Model(model).export(
        format_name,
        max_depth=arguments.max_depth,
        table=arguments.table,
        columns=arguments.columns,
        lower_case=arguments.lower_case,
        width=width,
        ascii=arguments.ascii,
        leaf=arguments.leaf,
        proba=arguments.proba,
        dialect=arguments.dialect,
    )
    with _open_output(arguments, path_of(model.schema.origin)) as stream:
        stream.write(exported)
    if format_name == "sql":
        table = SqlOptions(arguments.table, dialect=arguments.dialect)
        _print_notes(Query(model.schema, model.root, table).notes)


# Input


def _file_behind(origin: Origin) -> Input:
    """The data's file, also when the shell has opened it as standard input."""
    return path_of(origin) or file_behind_stdin()


def _read_dataset(arguments: Namespace) -> TableDataset:
    options = options_of(arguments)
    with _showing_progress():
        table = load_table(source_from_argument(arguments.data), options)
        return prepare(table, options)


def _read_dataset_to_split(arguments: Namespace) -> TableDataset:
    """Start `splits` or `grow`: read the data, and print the notes on it before the long work."""
    if arguments.json and arguments.explain:
        raise DtreeError("Give --json or --explain, not both.")
    dataset = _read_dataset(arguments)
    _print_notes([*dataset.all_notes, *dataset.unused_notes])
    return dataset


# Output. Data may hold control characters, which a terminal would obey, so they are spelled out.


def _print_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line if line.isprintable() else visible(line)}\n" for line in lines)


def _print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(visible(note), file=sys.stderr)


def print_json(report: Any) -> None:
    """Print a report. JSON has no infinity, so a figure that overflowed becomes null."""
    document = simplejson.dumps(
        report, ensure_ascii=False, indent=2, ignore_nan=True, namedtuple_as_object=False
    )
    print(_CONTROLS_THAT_JSON_ALLOWS.sub(lambda match: f"\\u{ord(match[0]):04x}", document))


@contextmanager
def _open_output(arguments: Namespace, *inputs: Input) -> Iterator[TextIO]:
    """Open the file of -o, or else standard output. The tree's file and `inputs` are refused.

    Text for a terminal is collected first, so that its control characters can be spelled out.
    """
    destination: AbstractContextManager[TextIO] = nullcontext(sys.stdout)
    if arguments.output not in _STANDARD_OUTPUT:
        destination = writing(arguments.output, [expanded(arguments.tree), *inputs])
    with destination as stream:
        if not stream.isatty():
            yield stream
            return
        buffer = io.StringIO(newline="")
        yield buffer
        pieces = re.split(r"(\r?\n|\t)", buffer.getvalue())
        pieces[::2] = map(visible, pieces[::2])  # the line ends and tabs between them stay
        stream.writelines(pieces)


@contextmanager
def _showing_progress() -> Iterator[None]:
    """On a terminal, show the progress of long work on one line, and then wipe it."""
    if not sys.stderr.isatty():
        yield
        return
    next_draw = time.monotonic() + _SECONDS_BEFORE_PROGRESS

    def draw(activity: str, share_done: float) -> None:
        nonlocal next_draw
        if activity and time.monotonic() > next_draw:
            next_draw = time.monotonic() + _SECONDS_BETWEEN_REDRAWS
            overwrite_line(f"{activity}… {share_done:.0%}")

    def overwrite_line(line: str) -> None:
        print(f"\r{line}{_ERASE_TO_LINE_END}", end="", file=sys.stderr, flush=True)

    try:
        with progress.watching(draw):
            yield
    finally:
        overwrite_line("")
