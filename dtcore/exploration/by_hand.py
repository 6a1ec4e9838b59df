"""Splits as a user types them, and what they cost."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dtcore.analysis.metrics import Score, score
from dtcore.columns.column import Field
from dtcore.columns.typed import typed_value
from dtcore.errors import DtreeError, Progress, silent
from dtcore.induction import edit
from dtcore.induction.ranking import Ranking
from dtcore.model import Model
from dtcore.read.numbers import LEADING_ZERO, number
from dtcore.training.candidate import DROPS, Candidate, measure
from dtcore.tree.node import Path
from dtcore.tree.route import GAP, assign
from dtcore.tree.split import Split

_GROUPED = re.compile(r"\D?\d{1,3}(,\d{3})+(\.\d+)?")


def typed_cuts(typed: str, field: Field) -> tuple[float, ...]:
    """One threshold, or several for bands."""
    if field.kind == "date":
        pieces = re.split(r";|,(?! \d{4}(?![-/.\d]))", typed)  # but not in March 5, 2024
    else:
        pieces = _typed_numbers(typed.strip(), field.spelling.decimal == "comma")
    cuts = sorted({typed_value(piece, field) for piece in pieces if piece.strip(" ,")})
    if not np.isfinite(cuts).all():
        raise DtreeError("A threshold must be finite.")
    return tuple(cuts)


def _typed_numbers(typed: str, decimal_comma: bool) -> list[str]:
    """Spaces and semicolons part numbers. A bare comma does where it can mean nothing else."""
    pieces = [piece for piece in re.split(r"[;\s]+|,(?=\s|$)", typed) if piece]
    if len(pieces) == 1 and _GROUPED.fullmatch(typed):
        one, several = typed.replace(",", "." * decimal_comma), typed.replace(",", ", ")
        raise DtreeError(f"Write {one} for one threshold, or {several} for bands.")
    numbers: list[str] = []
    for piece in pieces:
        parts = [piece] if decimal_comma or _GROUPED.fullmatch(piece) else piece.split(",")
        rising = all(number(a, "point") < number(b, "point") for a, b in pairwise(parts))
        unclear = len(parts) > 1 and (
            len(pieces) > 1 or (re.search(r",\d{3}", piece) and not rising)
        )
        if unclear or any(map(LEADING_ZERO.fullmatch, parts)):
            raise DtreeError(f"'{typed}' is ambiguous. Write numbers as in 1500 2000.5")
        numbers += parts
    return numbers


def made_split(
    found: Ranking,
    column: int,
    cuts: Sequence[float] = (),
    groups: Sequence[Sequence[int]] = (),
    gaps: int | None = None,
) -> Split:
    """`gaps` is the branch for missing rows, which may be a new last one, if it is chosen."""
    dataset = found.dataset
    split = Split(column, tuple(cuts), tuple(tuple(group) for group in groups if group))
    branches = split.known_branches
    if branches < 2 and gaps != branches:
        what = "Move a category to another group" if groups else "Type a threshold"
        raise DtreeError(f"{what}, or give the missing rows a branch of their own.")
    known = dataset.table.values[column][found.entries.rows] if cuts else np.empty(0)
    if len(known := known[~np.isnan(known)]):
        low, high = known.min(), known.max()
        if not any(low <= cut < high for cut in cuts):
            field = dataset.fields[column]
            raise DtreeError(
                f"That divides no rows: here {field.name} runs from {field.show(low)} to "
                f"{field.show(high)}."
            )
    if gaps is not None:
        return split.with_missing_in(min(gaps, branches))
    split = split._replace(missing=(1 / branches,) * branches)
    taken = assign([split], dataset.table.values, found.entries)
    if dataset.algorithm.missing == "learn" and (taken == GAP).any():
        tried = [measure(dataset, split.with_missing_in(b), found.entries) for b in range(branches)]
        return max(
            tried[::-1], key=lambda one: one.figures[DROPS[dataset.algorithm.impurity]]
        ).split
    settled = edit.settle(dataset, [split], found.entries, taken)[0]
    assert settled is not None
    return settled


@dataclass(frozen=True, eq=False)
class Price:
    """A split beside the one that it is compared with."""

    rival: Candidate
    lost: float
    moved: float
    holdout: tuple[Score, Score] | None
    """The whole tree's score with the rival, and with this split."""


def prices(
    model: Model, path: Path, found: Ranking, split: Split, progress: Progress = silent
) -> tuple[Candidate, list[Price]]:
    """The split's figures, and its price beside its column's best and the best of all."""
    dataset, entries, drop = found.dataset, found.entries, DROPS[found.dataset.algorithm.impurity]
    own = measure(dataset, split, entries)

    def on_holdout(tried: Split) -> Score:
        root = edit.with_split(model.data, model.root, path, tried, True, progress)
        return score(dataset, root, dataset.holdout, progress)

    after = on_holdout(split) if len(dataset.holdout) else None
    branches, result = edit.whole_branches(split, dataset.table.values, entries), []
    for ranked in dict.fromkeys([found.of(split.column), *found.ranked[:1]]):
        if ranked is not None:
            rival = ranked.candidate
            before = edit.whole_branches(rival.split, dataset.table.values, entries)
            same = np.full(split.branches, -1)
            for branch, old in edit.match_branches(dataset, rival.split, split, entries).items():
                same[branch] = old
            moved = (same[branches] != before) * (1.0 if entries.share is None else entries.share)
            holdout = (on_holdout(rival.split), after) if after else None
            lost = rival.figures[drop] - own.figures[drop]
            result.append(Price(rival, lost, float(moved.sum()), holdout))
    return own, result
