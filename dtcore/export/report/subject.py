"""The tree that a report is about, and which of its figures hold."""

from dataclasses import dataclass, replace

import numpy as np
from markupsafe import Markup

from dtcore.analysis.metrics import Score, scores, scores_of_leaves, shares_rows
from dtcore.analysis.segment_table import Part, SegmentTable
from dtcore.database.dataset import Data
from dtcore.explain.reasons import NOTHING, ROOT, as_class, share_or_mean, statistic
from dtcore.export.pictures.wording import shown
from dtcore.export.report.markup import LONGEST, MOST_NAMES, REPEATED, mixed, own, said
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.region import region_of
from dtcore.tree.target import ROWS, Classification
from dtcore.tree.tree import Path
from dtcore.util import text
from dtcore.util.lazy import lazy


@dataclass(frozen=True, eq=False)
class Subject:
    """A report needs only what a saved tree holds, so it is the same with and without the data.

    The exception is the scores of a tree whose leaves cannot give them exactly.
    """

    table: SegmentTable
    dataset: Data | None

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @property
    def root(self) -> Node:
        return self.table.root

    @property
    def classes(self) -> tuple[str, ...]:
        target = self.schema.target
        return target.names if isinstance(target, Classification) else ()

    @property
    def target(self) -> Markup:
        return own(self.schema.target.name, REPEATED)

    def outcome(self, label: int) -> Markup:
        """A class with its column, since Yes or 1 alone says little."""
        return said("{} = {}", self.target, own(self.classes[label], REPEATED))

    def class_name(self, label: int, cells: int = LONGEST) -> Markup:
        return own(as_class(self.classes[label]), cells)

    @property
    def root_prediction(self) -> Markup:
        """What would be predicted for every row, without any split."""
        words = self.schema.target.describe(self.root.basis)
        return own(as_class(words) if self.classes else words, REPEATED)

    @property
    def rate_name(self) -> Markup:
        if not self.classes:
            return said("{} {}", statistic(self.schema), self.target)
        name = "weighted rate" if self.schema.weighted else "rate"
        label = self.table.label
        return said(
            "{} of {}", name, "the predicted class" if label is None else self.outcome(label)
        )

    @property
    def population(self) -> str:
        """What a segment's share is a share of."""
        return "the weight" if self.schema.weighted else "the rows"

    def events_name(self, label: int | None) -> Markup:
        """What capture is a share of."""
        if label is None:
            return said("the total {}", self.target)
        return said("{} with {}", self.population, self.outcome(label))

    def part_name(self, part: str) -> str:
        """What to call the rows that the leaves count."""
        if self.schema.counts_fitted_rows:
            return "fitted"
        return "given" if self.schema.other_rows and part == "training" else part

    def rate(self, value: float) -> str:
        return share_or_mean(self.schema.target, value)

    def rule(self, path: Path) -> Markup:
        """Its conditions are elements of their own, so that each can have a line."""
        schema, region, parts = self.schema, region_of(self.root, path), list[Markup]()
        for column, one in region.items():
            field = replace(schema.fields[column], name=shown(schema.fields[column].name, LONGEST))
            words = one.describe(field, column in schema.has_missing, MOST_NAMES, len(region) > 1)
            joint = Markup("<i>and</i> ") if parts else ""
            parts.append(said("<span>{}{}</span>", joint, mixed(words)))
        return Markup(" ").join(parts) or said("{}", ROOT)

    @property
    def has_means(self) -> bool:
        """An imported tree may hold medians, which do not add up to a total."""
        return self.schema.statistic == "mean"

    @property
    def has_spread(self) -> bool:
        return self.schema.has_spread

    def has_lift(self, part: Part) -> bool:
        """A ratio says nothing of numbers that may be negative."""
        return bool(np.isfinite(part.lift).any() and not (part.rate < 0).any())

    def has_capture(self, part: Part) -> bool:
        return bool(np.isfinite(part.capture).all())

    @property
    def is_ranked(self) -> bool:
        """Whether the segments' rates are of one thing, so that they can be compared."""
        return not self.classes or self.table.label is not None

    @lazy
    def shares_rows(self) -> bool:
        return shares_rows(self.schema, self.root)

    @property
    def scores_rows(self) -> bool:
        """Whether the scores come from the rows, and not from the leaves."""
        return self.dataset is not None and (self.shares_rows or not self.has_spread)

    @lazy
    def scores(self) -> dict[str, Score]:
        """None at all, if they need the data and it is not at hand."""
        if self.dataset is not None and self.scores_rows:
            return scores(self.dataset, self.root)
        return scores_of_leaves(self.schema, self.root) if self.has_spread else {}

    def scored_name(self, part: str) -> str:
        """What to call the rows that a score counts."""
        return (
            "given" if self.scores_rows and self.schema.counts_fitted_rows else self.part_name(part)
        )

    def rows(self, part: str) -> float:
        return float(self.table.parts[part].whole[ROWS])


def share(value: float) -> str:
    return text.percent(value) if np.isfinite(value) else NOTHING


def times(lift: float) -> str:
    return f"×{text.figure(lift, 2)}" if np.isfinite(lift) else NOTHING
