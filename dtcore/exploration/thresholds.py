"""Every threshold of one column as arrays, since there may be too many for a `Candidate` each."""

from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.training.candidate import figures_of
from dtcore.training.column_candidates import Thresholds
from dtcore.tree.splits import Splits
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array

AT_ONCE = 5000


class ThresholdTable(NamedTuple):
    """Each has an element for each candidate, from the lowest threshold to the highest."""

    cuts: list[float | None]
    """None where the missing rows are set alone."""
    titles: list[str]
    figures: dict[str, Array]
    scores: Array
    branch_rows: Array


def threshold_table(choices: Thresholds) -> ThresholdTable:
    schema, parts = choices.dataset.schema, []
    for start in range(0, choices.count, AT_ONCE):
        progress.report("Scoring", start / choices.count)
        splits, stats = choices.arrays(start, start + AT_ONCE)
        parts.append(
            (splits, *figures_of(schema, stats, choices.charge), stats[:, :2, ROWS].copy())
        )
    split_parts, figures, scores, branch_rows = zip(*parts, strict=True)
    splits, field = Splits.joined(split_parts), schema.fields[choices.column]

    # These are worded as `Split.title` words them.
    cuts, takes_missing = splits.cut[::2].tolist(), splits.placed & (splits.missing[::2] > 0)
    titles = [
        f"{field.name} ≤ {shown}{' or missing' * with_missing}"
        for shown, with_missing in zip(
            map(field.show, cuts[:-1]), takes_missing.tolist(), strict=False
        )
    ]
    last = choices[choices.count - 1].split
    return ThresholdTable(
        [*cuts[:-1], last.threshold],
        [*titles, last.title(field)],
        {key: np.concatenate([own[key] for own in figures]) for key in figures[0]},
        np.concatenate(scores),
        np.concatenate(branch_rows),
    )
