"""The command line's grammar. The explorer shares the options."""

import argparse
from collections.abc import Collection
from typing import Any, NoReturn

from dtcore.options import (
    COLUMNS,
    DIALECTS,
    FORMATS,
    OF_CLASSES,
    OF_READING,
    OPTIONS,
    READING,
    Options,
    flag,
)
from dtcore.passwords import without_passwords
from dtcore.text import visible

DATA_HELP = (
    "a file, a folder of Parquet files, postgresql://…, sc://…, a bundled table's name, "
    "or - for standard input"
)
TASKS = {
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
EXAMPLES = {
    "impurity": ["8 2"],
    "columns": ["titanic"],
    "splits": ["tennis --algorithm id3 --where 'outlook = sunny'", "iris --column petal_width"],
    "grow": ["credit --holdout 0.3 --prune cost-complexity -o tree.json"],
    "predict": ["tree.json credit --leaf --proba -o scored.csv"],
    "evaluate": ["tree.json credit"],
    "why": ["tree.json credit --row 12"],
    "relabel": ["tree.json --name 1=Exposed --cutoff 0.3"],
    "export": ["tree.json -o report.html", "tree.json --format sql --table loans --leaf"],
}


class _Formatter(argparse.RawDescriptionHelpFormatter):
    """The usage line leaves out the options, which are listed below it."""

    def add_usage(self, usage: Any, actions: Any, groups: Any, prefix: Any = None) -> None:
        needed = [action for action in actions if action.required or not action.option_strings]
        others = argparse.Action([], "options", nargs="?")
        super().add_usage(usage, [*needed, others], [], prefix)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version  # it takes longer than all else in --help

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
    taken: Collection[str] = OPTIONS.keys(),
    unlisted: Collection[str] = (),
) -> None:
    """Those that are `unlisted` do little here. They let one set of options serve all commands."""
    for task, names in TASKS.items():
        group = command.add_argument_group(task)
        for name in filter(taken.__contains__, names.split()):
            hidden: dict[str, Any] = {"help": argparse.SUPPRESS} if name in unlisted else {}
            group.add_argument(flag(name), **_settings(name) | hidden)


def _settings(name: str) -> dict[str, Any]:
    about = OPTIONS[name].metadata
    said, kind, default = about["help"], about["kind"], about.get("unset", OPTIONS[name].default)
    if kind is bool:
        return {"action": "store_true", "default": None, "help": said}
    if default not in (None, ()):
        said += f" (default: {default})"
    by_kind = {tuple: "A,B", int: "N", float: "X"}.get(kind)
    return {
        "action": "append" if kind is list else "store",
        "metavar": "|".join(about.get("choices", ())) or about.get("metavar") or by_kind,
        "help": f"{said}; repeatable" if kind is list else said,
    }


def given_options(parsed: argparse.Namespace) -> dict[str, Any]:
    return {k: v for k, v in vars(parsed).items() if k in OPTIONS and v is not None}


def options_of(parsed: argparse.Namespace) -> Options:
    return Options().changed(given_options(parsed))


def parser() -> argparse.ArgumentParser:
    main = Parser(
        prog="dtree",
        description="Decision trees. To explore one, run dtree-tui.",
        epilog="dtree COMMAND --help lists a command's options.",
    )
    commands = main.add_subparsers(prog="dtree", dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, about: str, *inputs: str, unlisted: Collection[str] = ()
    ) -> argparse.ArgumentParser:
        examples = "".join(f"\n  dtree {name} {example}" for example in EXAMPLES.get(name, ()))
        said = f"{about[0].upper()}{about[1:]}{', as in:' if examples else '.'}{examples}"
        added = commands.add_parser(name, help=about, description=said)
        if "tree" in inputs:
            added.add_argument("tree", metavar="TREE.json", help="a saved tree")
        else:
            added.add_argument("--json", action="store_true", help="print JSON")
        if "data" in inputs:
            added.add_argument("data", metavar="DATA", help=DATA_HELP)
            add_options(added, OF_READING if "tree" in inputs else OPTIONS, unlisted)
        return added

    command("datasets", "list the bundled tables")
    impurity = command("impurity", "work out the gini, entropy and error of some class counts")
    impurity.add_argument(
        "counts", nargs="+", metavar="COUNT", help="the rows of each class, as in 8 2"
    )
    of_trees = [
        name for name, one in OPTIONS.items() if one.metadata["group"] not in (READING, COLUMNS)
    ]
    command("columns", "show how a table is read", "data", unlisted=of_trees)

    splits = command(
        "splits",
        "score the candidate splits",
        "data",
        unlisted=("max_leaves", "prune", "ccp_alpha"),
    )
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
    add_options(relabel, OF_CLASSES)

    export = command("export", "write a saved tree in another form", "tree")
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
