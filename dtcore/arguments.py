"""The command line's grammar. The explorer shares the options."""

import argparse
import os
import sys
from collections.abc import Collection
from typing import Any, NoReturn

from dtcore.errors import DtreeError
from dtcore.options import (
    CHECKING,
    DECIDING,
    DIALECTS,
    FORMATS,
    GROWING,
    OF_CLASSES,
    OF_READING,
    OPTIONS,
    Options,
    flag,
    names_in,
)
from dtcore.passwords import without_passwords
from dtcore.text import visible

DATA_HELP = (
    "a file, a folder of Parquet files, postgresql://…, sc://…, a bundled table's name, "
    "or - for standard input"
)
_HELP_SECTIONS = {
    "choosing the columns": "target task features ignore",
    "choosing and weighting the rows": "where frequency weight class_weight",
    "growing": "algorithm criterion missing category_charge alpha_split alpha_merge",
    "limiting the tree's size": (
        "max_depth max_leaves min_samples_leaf min_samples_split min_weight_fraction_leaf min_gain"
    ),
    "deciding between classes": "positive cost cutoff",
    "holding out and pruning": "holdout holdout_where prune prune_rule ccp_alpha seed",
    "reading a database": "table query in_database",
    "giving a column another kind": "categorical numeric dates ordinal",
    "correcting a file's layout": "encoding separator header names skip sheet",
    "correcting how cells are read": "decimal date_order first_year gaps not_gaps case",
}
"""The headings in the help, each with its options."""
_METAVARS = {tuple: "A,B", int: "N", float: "X"}


class _Formatter(argparse.RawDescriptionHelpFormatter):
    """A help formatter whose usage line says [options], since they are all listed below it."""

    def add_usage(self, usage: Any, actions: Any, groups: Any, prefix: Any = None) -> None:
        needed = [action for action in actions if action.required or not action.option_strings]
        others = argparse.Action([], "options", nargs="?")
        super().add_usage(usage, [*needed, others], [], prefix)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version  # a slow import, which --help is spared

        print(f"dtree-tui {version('dtree-tui')}")
        parser.exit()


class Parser(argparse.ArgumentParser):
    """An argument parser whose errors take one line."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=_Formatter, **settings)
        if " " not in self.prog:  # a program, and not one of its commands
            self.add_argument("--version", action=_Version, nargs=0, help="show the version")

    def error(self, message: str) -> NoReturn:
        message = " ".join(map(without_passwords, message.split(" ")))
        self.exit(2, f"{self.prog}: {visible(message)}. See {self.prog} --help.\n")


def add_options(
    command: argparse.ArgumentParser,
    accepted: Collection[str] = OPTIONS.keys(),
    unlisted: Collection[str] = (),
) -> None:
    """Give a command a flag for each `accepted` option, under that option's heading.

    The `unlisted` options do little in this command, so its help leaves them out. They are still
    accepted, so that one set of options can serve all commands.
    """
    for heading, names in _HELP_SECTIONS.items():
        group = command.add_argument_group(heading)
        for name in names.split():
            if name not in accepted:
                continue
            settings = _flag_settings(name)
            if name in unlisted:
                settings["help"] = argparse.SUPPRESS
            group.add_argument(flag(name), **settings)


def _flag_settings(name: str) -> dict[str, Any]:
    """The arguments of `add_argument` for one of the options."""
    about = OPTIONS[name].metadata
    kind = about["kind"]
    help_text = about["help"]
    if kind is bool:
        return {"action": "store_true", "default": None, "help": help_text}
    default = about.get("unset", OPTIONS[name].default)
    if default not in (None, ()):
        help_text += f" (default: {default})"
    if "choices" in about:
        metavar = "|".join(about["choices"])
    else:
        metavar = about.get("metavar", _METAVARS.get(kind))
    if kind is list:
        return {"action": "append", "metavar": metavar, "help": f"{help_text}; repeatable"}
    return {"metavar": metavar, "help": help_text}


def given_options(parsed: argparse.Namespace) -> dict[str, Any]:
    """The options that were given on the command line, by name, with their values unchecked."""
    typed = vars(parsed).items()
    return {name: value for name, value in typed if name in OPTIONS and value is not None}


def options_of(parsed: argparse.Namespace) -> Options:
    return Options().changed(given_options(parsed))


def source_from_argument(argument: str) -> str | bytes:
    """The source that a command line names. `-` stands for all that is piped in."""
    if argument != "-":
        return argument
    if sys.stdin is None or sys.stdin.isatty():
        raise DtreeError("- reads a table from standard input, but nothing is piped in.")
    from dtcore.read import read_stream  # not before, since it imports pandas

    return read_stream(sys.stdin.buffer)


def file_behind_stdin() -> os.stat_result | None:
    """The identity of the file behind standard input, so that no output replaces it."""
    try:
        return os.fstat(0)
    except OSError:
        return None


def parser() -> argparse.ArgumentParser:
    """The grammar of `dtree`. The command NAME is run by `commands.run_NAME`."""
    main = Parser(
        prog="dtree",
        description="Decision trees. To explore one, run dtree-tui.",
        epilog="dtree COMMAND --help lists a command's options.",
    )
    commands = main.add_subparsers(prog="dtree", dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, *examples: str) -> argparse.ArgumentParser:
        sentence = about[0].upper() + about[1:]
        lines = [f"{sentence}, as in:" if examples else f"{sentence}."]
        lines += [f"  dtree {name} {example}" for example in examples]
        return commands.add_parser(name, help=about, description="\n".join(lines))

    datasets = command("datasets", "list the bundled tables")
    _add_json(datasets)

    impurity = command(
        "impurity", "work out the gini, entropy and error of some class counts", "8 2"
    )
    _add_json(impurity)
    impurity.add_argument(
        "counts", nargs="+", metavar="COUNT", help="the rows of each class, as in 8 2"
    )

    columns = command("columns", "show how a table is read", "titanic")
    _add_table(columns, unlisted=names_in(GROWING, DECIDING, CHECKING))

    splits = command(
        "splits",
        "score the candidate splits",
        "tennis --algorithm id3 --where 'outlook = sunny'",
        "iris --column petal_width",
    )
    _add_table(splits, unlisted=("max_leaves", "prune", "ccp_alpha"))
    splits.add_argument("--column", metavar="NAME", help="every candidate of this column")
    splits.add_argument("--explain", action="store_true", help="the arithmetic, in Markdown")
    splits.add_argument(
        "--stability", type=int, metavar="N", help="how often each column wins in N resamples"
    )
    splits.add_argument("--lookahead", action="store_true", help="rank by two levels of splits")

    grow = command(
        "grow", "grow a tree", "credit --holdout 0.3 --prune cost-complexity -o tree.json"
    )
    _add_table(grow)
    grow.add_argument("-o", "--output", metavar="TREE.json", help="save the tree")
    grow.add_argument("--explain", action="store_true", help="the worked solution, in Markdown")

    predict = command(
        "predict",
        "add a saved tree's predictions to a table",
        "tree.json credit --leaf --proba -o scored.csv",
    )
    _add_tree_and_rows(predict)
    predict.add_argument("-o", "--output", metavar="OUT.csv", help="write here")
    predict.add_argument("--proba", action="store_true", help="add each class's share")
    predict.add_argument("--leaf", action="store_true", help="add the leaf's number and name")

    evaluate = command(
        "evaluate", "check a saved tree, unchanged, on other rows", "tree.json credit"
    )
    _add_tree_and_rows(evaluate)
    _add_json(evaluate)
    evaluate.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="LABEL=CLASS",
        help="the class that a label of these rows means; repeatable",
    )

    why = command(
        "why",
        "show one row's path, and what would change its prediction",
        "tree.json credit --row 12",
    )
    _add_tree_and_rows(why)
    why.add_argument("--row", type=int, required=True, metavar="N", help="the row, from 1")
    _add_json(why)

    relabel = command(
        "relabel",
        "name a saved tree's leaves, or give it other costs",
        "tree.json --name 1=Exposed --cutoff 0.3",
    )
    _add_tree(relabel)
    relabel.add_argument(
        "--name", action="append", default=[], metavar="LEAF=NAME", help="as in 3=Loyal; repeatable"
    )
    relabel.add_argument("-o", "--output", metavar="TREE.json", help="save here, not in place")
    add_options(relabel, OF_CLASSES)

    export = command(
        "export",
        "write a saved tree in another form",
        "tree.json -o report.html",
        "tree.json --format sql --table loans --leaf",
    )
    _add_tree(export)
    export.add_argument(
        "--format",
        choices=FORMATS,
        metavar="FORMAT",
        help="rules; a picture: diagram, svg, dot or mermaid; code: sql or python; segments, as "
        "CSV; html, the report; or a handout: solution, exercise, solution-html or exercise-html "
        "(default: by the ending of -o, or rules)",
    )
    export.add_argument("-o", "--output", metavar="FILE", help="write here")
    drawn = export.add_argument_group("drawing")
    drawn.add_argument("--max-depth", metavar="N", help="how deep rules and pictures go")
    drawn.add_argument("--width", type=int, metavar="N", help="the diagram's, in cells")
    drawn.add_argument("--ascii", action="store_true", help="draw the diagram in ASCII")
    sql = export.add_argument_group("writing SQL")
    sql.add_argument("--table", metavar="NAME", help="the table that it reads")
    sql.add_argument("--columns", metavar="A,B", help="all its columns, if not as in training")
    sql.add_argument("--lower-case", action="store_true", help="their names are in lower case")
    sql.add_argument("--leaf", action="store_true", help="add the leaf's number and name")
    sql.add_argument("--proba", action="store_true", help="add each class's share")
    sql.add_argument("--dialect", metavar="NAME", help=", ".join(DIALECTS))
    return main


def _add_json(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON")


def _add_table(command: argparse.ArgumentParser, unlisted: Collection[str] = ()) -> None:
    """The arguments of a command that starts from a table."""
    _add_json(command)
    command.add_argument("data", metavar="DATA", help=DATA_HELP)
    add_options(command, unlisted=unlisted)


def _add_tree(command: argparse.ArgumentParser) -> None:
    command.add_argument("tree", metavar="TREE.json", help="a saved tree")


def _add_tree_and_rows(command: argparse.ArgumentParser) -> None:
    """The arguments of a command that sends new rows down a saved tree."""
    _add_tree(command)
    command.add_argument("data", metavar="DATA", help=DATA_HELP)
    add_options(command, OF_READING)
