"""The command line's grammar. The explorer shares the options."""

import argparse
from collections.abc import Collection
from typing import Any, NoReturn

from dtcore.options import (
    CHECKING,
    COLUMNS,
    DECIDING,
    DIALECTS,
    FORMATS,
    GROWING,
    OPTIONS,
    READING,
    Options,
    flag,
)
from dtcore.util.passwords import without_passwords
from dtcore.util.text import visible

DATA_HELP = (
    "a file, a folder of Parquet files, postgresql://…, sc://…, a bundled table's name, "
    "or - for standard input"
)
EVERY_GROUP = (COLUMNS, GROWING, DECIDING, CHECKING, READING)


class Parser(argparse.ArgumentParser):
    """An argument parser whose errors take one line."""

    def error(self, message: str) -> NoReturn:
        message = " ".join(map(without_passwords, message.split(" ")))
        self.exit(2, f"{self.prog}: {visible(message)}. See {self.prog} --help.\n")


def add_options(command: argparse.ArgumentParser, groups: Collection[str] = EVERY_GROUP) -> None:
    sections = {group: command.add_argument_group(group) for group in groups}
    for name, option in OPTIONS.items():
        about = option.metadata
        if about["group"] in sections and about["kind"] is bool:
            sections[about["group"]].add_argument(
                flag(name), action="store_true", default=None, help=about["help"]
            )
        elif about["group"] in sections:
            by_kind = {tuple: "A,B", int: "N", float: "X"}.get(about["kind"])
            shown = "|".join(about.get("choices", ())) or about.get("metavar") or by_kind
            said, default = about["help"], about.get("unset", option.default)
            if default not in (None, ()):
                said += f" (default: {default})"
            action = "append" if about["kind"] is list else "store"
            said += "; repeatable" if action == "append" else ""
            sections[about["group"]].add_argument(
                flag(name), action=action, metavar=shown, help=said
            )


def given_options(parsed: argparse.Namespace) -> dict[str, Any]:
    return {k: v for k, v in vars(parsed).items() if k in OPTIONS and v is not None}


def options_of(parsed: argparse.Namespace) -> Options:
    return Options().changed(given_options(parsed))


def parser() -> argparse.ArgumentParser:
    main = Parser(prog="dtree", description="Decision trees. To explore one, run dtree-tui.")
    commands = main.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, *inputs: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=about)
        if "tree" in inputs:
            added.add_argument("tree", metavar="TREE.json", help="a saved tree")
        else:
            added.add_argument("--json", action="store_true", help="print JSON")
        if "data" in inputs:
            added.add_argument("data", metavar="DATA", help=DATA_HELP)
            add_options(added, (READING,) if "tree" in inputs else EVERY_GROUP)
        return added

    command("datasets", "list the bundled tables")
    impurity = command("impurity", "work out the gini, entropy and error of some class counts")
    impurity.add_argument(
        "counts", nargs="+", metavar="COUNT", help="the rows of each class, as in 8 2"
    )
    command("columns", "show how a table is read", "data")

    splits = command("splits", "score the candidate splits", "data")
    splits.add_argument("--column", metavar="NAME", help="every candidate of this column")
    splits.add_argument("--explain", action="store_true", help="the arithmetic, in Markdown")
    splits.add_argument(
        "--stability", type=int, metavar="N", help="how often each column wins in N resamples"
    )
    splits.add_argument("--lookahead", action="store_true", help="rank by two levels of splits")

    grow = command("grow", "grow a tree", "data")
    grow.add_argument("-o", "--output", metavar="TREE.json", help="save the tree")
    grow.add_argument("--explain", action="store_true", help="the worked solution, in Markdown")

    predict = command("predict", "add a saved tree's predictions to a table", "tree", "data")
    predict.add_argument("-o", "--output", metavar="OUT.csv", help="write here")
    predict.add_argument("--proba", action="store_true", help="add each class's share")
    predict.add_argument("--leaf", action="store_true", help="add the leaf's number and name")

    evaluate = command("evaluate", "check a saved tree, unchanged, on other rows", "tree", "data")
    evaluate.add_argument("--json", action="store_true", help="print JSON")
    evaluate.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="LABEL=CLASS",
        help="the class that a label of these rows means; repeatable",
    )

    why = command(
        "why", "show one row's path, and what would change its prediction", "tree", "data"
    )
    why.add_argument("--row", type=int, required=True, metavar="N", help="the row, from 1")
    why.add_argument("--json", action="store_true", help="print JSON")

    relabel = command("relabel", "name a saved tree's leaves, or give it other costs", "tree")
    relabel.add_argument(
        "--name", action="append", default=[], metavar="LEAF=NAME", help="as in 3=Loyal; repeatable"
    )
    relabel.add_argument("-o", "--output", metavar="TREE.json", help="save here, not in place")
    add_options(relabel, (DECIDING,))

    export = command("export", "write a saved tree in another form", "tree")
    export.add_argument("--format", choices=FORMATS, help="default: by the ending of -o, or rules")
    export.add_argument("-o", "--output", metavar="FILE", help="write here")
    export.add_argument("--max-depth", metavar="N", help="how deep rules and pictures go")
    export.add_argument("--width", type=int, metavar="N", help="the diagram's, in cells")
    export.add_argument("--ascii", action="store_true", help="draw the diagram in ASCII")
    export.add_argument("--table", metavar="NAME", help="the table SQL reads")
    export.add_argument("--columns", metavar="A,B", help="all its columns, if not as in training")
    export.add_argument("--lower-case", action="store_true", help="its names are in lower case")
    export.add_argument("--leaf", action="store_true", help="SQL adds the leaf's number and name")
    export.add_argument("--proba", action="store_true", help="SQL adds each class's share")
    export.add_argument("--dialect", metavar="NAME", help=f"of SQL: {', '.join(DIALECTS)}")
    return main
