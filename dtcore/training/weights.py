"""What a row's weight may be, in training and in new rows, in memory and in a database."""

from collections.abc import Callable

from dtcore.columns.column import Field
from dtcore.errors import DtreeError
from dtcore.util.arrays import Array

LARGEST = "1e100"
"""So that sums of weights, and their products, stay finite."""


def weight_rule(name: str) -> str:
    return f"'{name}' must hold numbers from 0 to {LARGEST}"


def is_weight(value: str) -> str:
    """The rule in SQL. It is NULL for a missing value."""
    return f"{value} BETWEEN 0 AND {LARGEST}"


def check_weights(
    field: Field, values: Array, row_name: Callable[[int], str], used: Array | bool = True
) -> None:
    """Refuse the first of the `used` rows that breaks the rule."""
    if (bad := used & ~((values >= 0) & (values <= float(LARGEST)))).any():
        row = int(bad.argmax())
        raise DtreeError(
            f"{weight_rule(field.name)}, but {row_name(row)} has "
            f"{field.show(values[row]) or 'none'}. Correct it."
        )
