"""Keeping the options that name columns true when the columns change."""

from collections.abc import Sequence
from typing import Any

from dtcore.columns.column import find, find_all
from dtcore.columns.condition import column_and_sign
from dtcore.columns.ordinal import as_option, typed_orders
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.naming import checked_names
from dtcore.util import text

_ONE = "target", "weight", "frequency"
_SEVERAL = "features", "ignore", "categorical", "numeric", "dates"


def without_columns(options: Options) -> Options:
    """The options less all that name a column."""
    return options.changed(dict.fromkeys((*_ONE, *_SEVERAL, "ordinal", "where", "holdout_where")))


def renamed(options: Options, old: Sequence[str]) -> Options:
    """The options with their `names` in place of the old ones, wherever those are used."""
    if not (new := checked_names(options.names)):
        return without_columns(options)
    if len(new) != len(old):
        raise DtreeError(
            f"The table has {text.plural(len(old), 'column')}, and --names has "
            f"{text.plural(len(new), 'name')}. Give one for each."
        )

    def condition(typed: str) -> str:
        column, sign = column_and_sign(typed, old)
        return f"{new[column]} {typed[sign.start() :].lstrip()}"

    given = vars(options)
    changes: dict[str, Any] = {name: given[name] and new[find(given[name], old)] for name in _ONE}
    changes |= {name: [new[at] for at in find_all(given[name], old)] for name in _SEVERAL}
    changes["ordinal"] = as_option(typed_orders(options, old), new)
    changes["where"] = [*map(condition, options.where)]
    changes["holdout_where"] = options.holdout_where and condition(options.holdout_where)
    return options.changed(changes)
