"""Splits as a user types them, and what they cost."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dtcore.algorithm.algorithm import Missing
from dtcore.analysis.metrics import Score, measure_of, only_auc_moves, score
from dtcore.columns.column import Field
from dtcore.columns.typed import typed_value
from dtcore.errors import DtreeError
from dtcore.exploration.operations import emptied_note
from dtcore.induction import edit
from dtcore.induction.ranking import Ranking
from dtcore.model import Model
from dtcore.read.numbers import LEADING_ZERO, number
from dtcore.training.candidate import Candidate
from dtcore.tree.node import Node
from dtcore.tree.split import Split
from dtcore.tree.splits import Splits
from dtcore.tree.target import ROWS
from dtcore.tree.tree import Path
from dtcore.util import text

_GROUPED = re.compile(r"\D?\d{1,3}(,\d{3})+(\.\d+)?")


def typed_cuts(typed: str, field: Field) -> tuple[float, ...]:
    """One threshold, or several for bands."""
    if field.kind == "date":
        pieces = re.split(r";|,(?! \d{4}(?![-/.\d]))", typed)  # but not in March 5, 2024
    else:
        pieces = _typed_numbers(typed.strip(), field.cell_format.decimal == "comma")
    cuts = sorted({typed_value(piece, field) for piece in pieces if piece.strip(" ,")})
    if not np.isfinite(cuts).all():
        raise DtreeError("A threshold must be finite.")
    return tuple(cuts)


def _typed_numbers(typed: str, decimal_comma: bool) -> list[str]:
    """Spaces and semicolons part numbers. A bare comma does where it can mean nothing else."""
    pieces = [piece for piece in re.split(r"[;\s]+|,(?=\s|$)", typed) if piece]
    if len(pieces) == 1 and _GROUPED.fullmatch(typed):
        one, several = typed.replace(",", "." if decimal_comma else ""), typed.replace(",", ", ")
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
    ranking: Ranking,
    column: int,
    cuts: Sequence[float] = (),
    groups: Sequence[Sequence[int]] = (),
    missing_branch: int | None = None,
) -> Split:
    """`missing_branch`, if it is chosen, may be a new last one."""
    dataset = ranking.dataset
    split = Split(column, tuple(cuts), tuple(tuple(group) for group in groups if group))
    branches = split.known_branches
    if branches < 2 and missing_branch != branches:
        what = "Move a category to another group" if groups else "Type a threshold"
        raise DtreeError(f"{what}, or give the missing rows a branch of their own.")
    is_listed = cuts and ranking.stats[ROWS] and not ranking.batch.is_on_grid(column)
    values = ranking.batch.histogram(column).values if is_listed else np.empty(0)
    if len(known := values[~np.isnan(values)]) and not any(known[0] <= c < known[-1] for c in cuts):
        field = dataset.fields[column]
        raise DtreeError(
            f"That divides no rows: here {field.name} runs from {field.show(known[0])} to "
            f"{field.show(known[-1])}."
        )
    if missing_branch is not None and (is_listed or not cuts):
        return split.with_missing_in(min(missing_branch, branches))
    splits = Splits.of([split._replace(missing=(1 / branches,) * branches)])
    stats, missing = ranking.batch.branch_stats(splits)
    if cuts and np.count_nonzero(stats[:, ROWS]) == 1 and not is_listed:
        raise DtreeError("That divides no rows: all that are here lie on one side of it.")
    if missing_branch is not None:
        return split.with_missing_in(min(missing_branch, branches))
    if dataset.algorithm.missing is Missing.LEARN and missing[0, ROWS]:
        tried = [ranking.measure(split.with_missing_in(branch)) for branch in range(branches)]
        return max(reversed(tried), key=lambda candidate: candidate.drop).split
    (settled,) = dataset.constraints.settled(splits, dataset.target.own_weight(stats)).made()
    return settled


@dataclass(frozen=True, eq=False)
class Price:
    """A split beside the one that it is compared with."""

    rival: Candidate
    lost: float
    moved: float
    part: str
    """The rows that are scored: the holdout, if there is one."""
    scores: tuple[Score, Score]
    """The whole tree's, with the rival and with this split."""

    @property
    def words(self) -> str:
        (before, after), key = self.scores, measure_of(*self.scores)
        same = ""
        if only_auc_moves(before, after):
            same, key = f"{before.headline(key)}, " * (key == "cost"), "auc"
        lost = f"{'lose' if self.lost >= 0 else 'gain'} {text.figure(abs(self.lost), 6)}"
        lost = lost if self.lost else "lose nothing"
        moved = f"{text.plural(round(self.moved, 1), 'row')} moved"
        scores = f"{self.part} {same}{before.headline(key)} → {after.value(key)}"
        return f"you {lost} · {moved} · {scores}"


class Priced(NamedTuple):
    """A split's figures, and its price beside each rival."""

    candidate: Candidate
    prices: list[Price]
    emptied: str
    """A sentence on the branches that it leaves with no rows, if there are any."""


def priced(
    model: Model, path: Path, ranking: Ranking, split: Split, rivals: Sequence[Candidate] = ()
) -> Priced:
    """The usual rivals are the column's best split and the best of all."""
    dataset, own, prices = model.data, ranking.measure(split), []
    part = [*dataset.parts][-1]

    def tree_with(tried: Split) -> Node:
        return edit.with_split(dataset, model.root, path, tried, True)

    root = tree_with(split)
    after = score(dataset, root, part)
    usual = filter(None, dict.fromkeys([ranking.of(split.column), *ranking.ranked[:1]]))
    for rival in rivals or [ranked.candidate for ranked in usual]:
        moved = edit.shared_rows(ranking.batch, rival.split, split)
        for same in edit.match_branches(ranking.batch, rival.split, split).items():
            moved[same] = 0
        scores = score(dataset, tree_with(rival.split), part), after
        figures = rival.drop - own.drop, float(moved.sum()), model.schema.part_name(part), scores
        prices.append(Price(rival, *figures))
    return Priced(own, prices, emptied_note(model, model.with_root(root)).strip())
