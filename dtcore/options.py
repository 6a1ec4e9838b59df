"""The one definition of the options, for the commands, the explorer and the Python API.

Nothing heavy is imported here, so that `--help` answers at once.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from dtcore.errors import DtreeError, unknown
from dtcore.passwords import holds_password

# The groups of options.
READING = "reading"
COLUMNS = "columns"
GROWING = "growing"
DECIDING = "deciding"
CHECKING = "checking and pruning"

FORMATS = {
    "rules": (".txt", ".rules"),
    "diagram": (".txt",),
    "dot": (".dot", ".gv"),
    "svg": (".svg",),
    "mermaid": (".mmd", ".mermaid"),
    "sql": (".sql",),
    "python": (".py",),
    "segments": (".csv",),
    "html": (".html", ".htm"),
    "solution": (".md",),
    "solution-html": (".html", ".htm"),
    "exercise": (".md",),
    "exercise-html": (".html", ".htm"),
}
"""The exports, each with the endings of its files."""
DIALECTS = (
    "sqlite", "duckdb", "postgres", "spark", "mariadb", "mysql", "databricks", "snowflake",
    "bigquery", "redshift", "trino", "athena", "hive", "clickhouse", "sqlserver", "oracle",
)  # fmt: skip
HANDOUTS = "solution", "solution-html", "exercise", "exercise-html"
"""The exports that need the tree's data."""


def _option(group: str, about: str, kind: type = str, default: Any = None, **more: Any) -> Any:
    """Declare a field of `Options`, with its description as the field's metadata.

    `kind` is the type of its value. A `tuple` is written with commas, and a `list` by repeating the
    flag. Both are stored as tuples. `more` may hold these:

    - `choices`: the only values that it takes.
    - `least`: the smallest number that it takes.
    - `metavar`: what stands for its value in the help.
    - `unset`: what applies if it is not given, for the help.
    - `key_separator`: what joins a tuple key in a dict, so that {("a", "b"): 5} becomes a:b=5.
    """
    return field(default=default, metadata={"group": group, "help": about, "kind": kind, **more})


@dataclass(frozen=True)
class Options:
    """What the user asked for. `None` leaves the choice to the data or the algorithm."""

    encoding: str | None = _option(READING, "the text encoding, such as utf-8 or gbk")
    separator: str | None = _option(READING, "the character between cells, or tab, or spaces")
    header: int | None = _option(
        READING, "the line with the column names; 0 for none", int, least=0, metavar="LINE"
    )
    names: tuple[str, ...] = _option(READING, "the columns' names, in order", tuple, ())
    skip: int | None = _option(READING, "lines to skip at the top", int, least=0)
    sheet: str | None = _option(READING, "a workbook's sheet, by name or number")
    table: str | None = _option(READING, "a database's table or view", metavar="NAME")
    query: str | None = _option(
        READING, "the rows as a SELECT; a file is called data in it", metavar="SQL"
    )
    in_database: bool = _option(
        READING, "leave the rows in the database even if they would fit in memory", bool, False
    )
    decimal: str | None = _option(READING, "the decimal mark", choices=("point", "comma"))
    date_order: str | None = _option(
        READING, "how to read 01/02/2024", choices=("dmy", "mdy", "ymd")
    )
    first_year: int | None = _option(
        READING, "two-digit years fall in the 100 from this", int, least=1, metavar="YEAR"
    )
    gaps: tuple[str, ...] = _option(READING, "more words that mean a missing value", tuple, ())
    not_gaps: tuple[str, ...] = _option(READING, "words such as NA to keep as text", tuple, ())
    case: str | None = _option(
        READING, "whether Yes and yes are one category", choices=("merge", "keep")
    )

    target: str | None = _option(
        COLUMNS, "the column to predict", metavar="COLUMN", unset="the last"
    )
    task: str | None = _option(
        COLUMNS, "predict a class or a number", choices=("classification", "regression")
    )
    features: tuple[str, ...] = _option(COLUMNS, "use only these, in this order", tuple, ())
    ignore: tuple[str, ...] = _option(COLUMNS, "leave these out", tuple, ())
    categorical: tuple[str, ...] = _option(COLUMNS, "read these as categories", tuple, ())
    numeric: tuple[str, ...] = _option(
        COLUMNS, "read these as numbers; other words count as missing", tuple, ()
    )
    dates: tuple[str, ...] = _option(
        COLUMNS, "read these as dates; other words count as missing", tuple, ()
    )
    ordinal: tuple[str, ...] = _option(
        COLUMNS, "ordered categories, lowest first", list, (), metavar="COLUMN=A,B,C"
    )
    where: tuple[str, ...] = _option(
        COLUMNS,
        "keep the rows that meet this, as in 'age >= 18'",
        list,
        (),
        metavar="COND",
    )
    frequency: str | None = _option(
        COLUMNS, "a column of how many rows each stands for", metavar="COLUMN"
    )

    algorithm: str = _option(
        GROWING, "how to grow", str, "cart", choices=("cart", "id3", "c45", "j48", "chaid")
    )
    criterion: str | None = _option(
        GROWING,
        "how to score a split",
        unset="the algorithm's",
        choices=("gini", "entropy", "gain-ratio", "misclassification", "squared-error"),
    )
    missing: str | None = _option(
        GROWING,
        "how to treat missing values",
        unset="the algorithm's",
        choices=("learn", "fractional", "fill"),
    )
    category_charge: str = _option(
        GROWING,
        "what CART takes off the gain of a column with over 32 categories",
        default="chance",
        choices=("chance", "off"),
    )
    max_depth: int | None = _option(GROWING, "most splits from root to leaf", int, least=0)
    max_leaves: int | None = _option(GROWING, "most leaves; best splits first", int, least=1)
    min_samples_leaf: int | None = _option(GROWING, "fewest rows in a branch", int, least=1)
    min_samples_split: int | None = _option(GROWING, "fewest rows worth splitting", int, least=2)
    min_weight_fraction_leaf: float | None = _option(
        GROWING, "smallest share of all weight in a branch", float, least=0
    )
    min_gain: float | None = _option(
        GROWING, "smallest gain, or variance reduction, worth a split", float, least=0
    )
    alpha_split: float | None = _option(
        GROWING, "CHAID's largest adjusted p worth a split", float, least=0, unset=0.05
    )
    alpha_merge: float | None = _option(
        GROWING, "CHAID merges categories whose p is above this", float, least=0, unset=0.05
    )
    weight: str | None = _option(GROWING, "a column of row weights", metavar="COLUMN")
    class_weight: str | None = _option(
        GROWING, "give every class the same total weight", choices=("balanced",)
    )

    positive: str | None = _option(
        DECIDING, "the class whose rate is given", metavar="CLASS", unset="the rarer of two"
    )
    cost: tuple[str, ...] = _option(
        DECIDING,
        "what missing a class costs, or TRUE:PREDICTED=X; other errors cost 1. Costs steer "
        "growing and pruning too",
        list,
        (),
        metavar="CLASS=X",
        key_separator=":",
    )
    cutoff: float | None = _option(
        DECIDING, "of two classes, predict the positive from this rate up", float, least=0
    )

    holdout: float | None = _option(
        CHECKING, "share of rows kept out of training", float, least=0, metavar="FRACTION"
    )
    holdout_where: str | None = _option(
        CHECKING, "keep the rows that meet this out of training", metavar="COND"
    )
    prune: str | None = _option(
        CHECKING,
        "how to prune",
        unset="none; pessimistic for j48",
        choices=("none", "cost-complexity", "reduced-error", "early-stop", "pessimistic"),
    )
    prune_rule: str = _option(
        CHECKING,
        "cross-validation takes the lowest score, or the smallest tree within one standard error",
        default="lowest",
        choices=("lowest", "one-se"),
    )
    ccp_alpha: float | None = _option(
        CHECKING, "cost-complexity at this alpha, not cross-validated", float, least=0
    )
    seed: int = _option(CHECKING, "for holdout, folds and resamples", int, 0, least=0)

    def __post_init__(self) -> None:
        for option in fields(self):
            object.__setattr__(self, option.name, _checked(option, getattr(self, option.name)))
        if self.holdout is not None and self.holdout >= 1:
            raise DtreeError("--holdout is a fraction below 1, such as 0.3.")
        for name in ("cutoff", "alpha_split", "alpha_merge"):
            if (getattr(self, name) or 0) > 1:
                raise DtreeError(f"{flag(name)} is a share from 0 to 1, such as 0.05 or 5%.")
        if self.table and self.query:
            raise DtreeError("Give --table or --query, not both.")
        if self.query and holds_password(self.query):
            raise DtreeError(
                "The query seems to hold a password, and it would be saved with the tree. "
                "Read that database by its own address, or through a view."
            )
        if self.holdout and self.holdout_where:
            raise DtreeError("Give --holdout or --holdout-where, not both.")
        if self.ccp_alpha is not None and self.prune not in (None, "cost-complexity"):
            raise DtreeError(f"--ccp-alpha belongs to cost-complexity pruning, not {self.prune}.")

    def changed(self, changes: Mapping[str, Any]) -> "Options":
        """A copy with other values, which may be given as typed text."""
        if not changes:
            return self
        for name in changes:
            if name not in OPTIONS:
                raise unknown("option", name, OPTIONS)
        return Options(**{**vars(self), **changes})

    def reads_like(self, other: "Options") -> bool:
        """Whether two sets of options would read a source into the same table."""
        names = (*OF_READING, "categorical", "numeric", "dates", "ordinal")
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {name: value for name, value in vars(self).items() if value != OPTIONS[name].default}


OPTIONS: dict[str, Field[Any]] = {option.name: option for option in fields(Options)}


def names_in(*groups: str) -> list[str]:
    """The names of the options in some groups."""
    return [name for name, option in OPTIONS.items() if option.metadata["group"] in groups]


OF_READING = names_in(READING)
OF_CLASSES = names_in(DECIDING)
"""The options that say how a leaf decides between the target's classes."""
SETTINGS = [*names_in(GROWING, CHECKING), "where", "frequency"]
"""The options that can be changed without reading the table again, or choosing its columns."""


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def in_words(name: str, value: object) -> str:
    """An option and its value, as in `max depth 3`."""
    if value in (None, ()):
        value = "unset"
    elif isinstance(value, tuple):
        value = " and ".join(value)
    return f"{name.replace('_', ' ')} {value}"


def _checked(option: Field[Any], value: Any) -> Any:
    """The value in its option's type. None and blank text stand for the default."""
    if value is None or (isinstance(value, str) and not value):
        return option.default
    about = option.metadata
    kind = about["kind"]
    name = flag(option.name)
    if kind is tuple:
        return _checked_with_commas(name, value)
    if kind is list:
        return _checked_repeatable(name, value, about)
    if kind is bool:
        return _checked_switch(name, value)
    if kind in (int, float):
        return checked_number(name, value, kind, about["least"])
    if "choices" in about:
        return _checked_choice(name, value, about["choices"])
    return str(value)


def _checked_with_commas(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(value.split(","))
    if not isinstance(value, Iterable):
        raise DtreeError(f"{name} is a list, or text with commas, not {value!r}.")
    return tuple(map(str, value))


def _checked_repeatable(name: str, value: Any, about: Mapping[str, Any]) -> tuple[str, ...]:
    """The values as each would be typed after the flag. A dict's pair becomes KEY=VALUE."""
    if isinstance(value, str):
        return (value,)
    if isinstance(value, Mapping):
        separator = about.get("key_separator", ",")
        pairs = value.items()
        return tuple(f"{_joined(key, separator)}={_joined(item, ',')}" for key, item in pairs)
    if not isinstance(value, Iterable):
        raise DtreeError(f"{name} is written as {about['metavar']}, not {value!r}.")
    return tuple(typed for typed in map(str, value) if typed)


def _joined(parts: Any, separator: str) -> str:
    if isinstance(parts, Iterable) and not isinstance(parts, str):
        return separator.join(map(str, parts))
    return str(parts)


def _checked_switch(name: str, value: Any) -> bool:
    spelled = str(value).lower()
    if spelled not in ("true", "false", "1", "0"):
        raise DtreeError(f"{name} is True or False, not {value!r}.")
    return spelled in ("true", "1")


def _checked_choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    spelled = str(value).lower().replace("_", "-").replace("c4.5", "c45")
    if spelled not in choices:
        raise DtreeError(f"{name} must be one of {', '.join(choices)}, not '{value}'.")
    return spelled


def checked_number(name: str, value: Any, kind: type, least: int) -> Any:
    """A finite `int` or `float` from a number or its text. A float may be typed as 5%."""
    what = "a whole number" if kind is int else "a number"
    problem = DtreeError(f"{name} must be {what} of at least {least}, not '{value}'.")
    accepted = Integral if kind is int else Real
    if not isinstance(value, (str, accepted)):
        raise problem
    if kind is float and isinstance(value, str) and value.endswith("%"):
        value = value.removesuffix("%") + "e-2"  # dividing by 100 could change the last digit
    try:
        number = kind(value)
    except ValueError:
        raise problem from None
    if not least <= number < math.inf:
        raise problem
    return number


DEFAULTS = Options()
