"""The leaves' figures and rules in words. Only those of the leaves on show are ever spelled out."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from dtcore import text
from dtcore.analysis import SegmentFigures, SegmentTable
from dtcore.arrays import Array
from dtcore.explain import ROOT_NAME, fitted_condition
from dtcore.state import ModelState
from dtcore.tree import Regression, Route, Rule, rule_along
from tui.widgets.marks import class_name
from tui.widgets.tabular import counts, measures
from tui.widgets.text import plain
from tui.widgets.theme import DIM

Spell = Callable[[Sequence[float]], list[str]]

CATEGORIES_NAMED = 3
"""In a condition of a rule that is too long for its line."""
MORE_BEFORE = "… and "
RULES_MEASURED = 24
"""The number of leaves whose rules set the width of the column of rules."""


class Figure:
    """A number for each leaf, or the two ends of a range. What a leaf lacks is NaN.

    Its cells have one format and one width, whichever leaves are on show.
    """

    def __init__(self, heading: str | Text, spell: Spell, *ends: Array) -> None:
        self.heading = heading
        self._spell = spell
        self._lacks: Array = ~np.asarray(np.isfinite(ends).all(axis=0))
        self._values = values = np.where(self._lacks, 0, ends)
        least_whole = np.abs(values - values.round()).argmax(axis=1)
        self._setting_format = [*values.argmax(axis=1), *values.argmin(axis=1), *least_whole]

    @property
    def is_blank(self) -> bool:
        return bool(self._lacks.all())

    def cells(self, leaves: Sequence[int]) -> list[str]:
        spelled = [*leaves, *self._setting_format]
        words = self._spell(self._values[:, spelled].ravel().tolist())
        if len(self._values) == 2:
            words = _ranges(lows=words[: len(spelled)], highs=words[len(spelled) :])
        width = max(map(len, words))
        return [
            ("–" if lacks else cell).rjust(width)
            for cell, lacks in zip(words, self._lacks[leaves], strict=False)
        ]


def _ranges(lows: list[str], highs: list[str]) -> list[str]:
    """Ranges that line up on their dashes. A dash between means could be read as a minus sign."""
    between = "–" if highs[0].endswith("%") else " to "
    width = max(map(len, highs))
    return [
        low.removesuffix("%") + between + high.ljust(width)
        for low, high in zip(lows, highs, strict=True)
    ]


def _figures_of(table: SegmentTable, part: SegmentFigures) -> dict[str, Figure]:
    """The figures of the training rows or of the holdout, in the order in which they are shown."""
    target = table.schema.target
    figures = {
        "rows": Figure("rows", counts, part.rows),
        "share": Figure("share", _percents, part.share),
    }
    spell: Spell = _percents
    if isinstance(target, Regression):
        spell = partial(measures, spread=target.spread)
        figures["rate"] = Figure(table.schema.statistic, spell, part.rate)
    else:
        figures["events"] = Figure(_of_class(table.label, "count"), counts, part.events)
        figures["rate"] = Figure(_of_class(table.label, "rate"), spell, part.rate)
    if table.schema.statistic == "mean":
        figures["interval"] = Figure("95% interval", spell, *part.interval)
        if part.median is not None:
            figures["median"] = Figure("median", spell, part.median)
    figures["lift"] = Figure("lift", lambda lifts: [f"{lift:z.2f}" for lift in lifts], part.lift)
    figures["capture"] = Figure("capture", _percents, part.capture)
    return figures


def _of_class(label: int | None, heading: str) -> str | Text:
    return heading if label is None else class_name(label, heading, DIM)


def _percents(shares: Sequence[float]) -> list[str]:
    return [text.percent(share) for share in shares]


class Listing:
    """A table of segments that is ready to be shown. It takes a while to make for a large tree."""

    def __init__(self, model: ModelState, label: int | None) -> None:
        self.table = table = model.segment_table(label)
        self.scores = model.quick_scores() if len(model.classes or ()) == 2 else {}
        """The tree's scores, if there are two classes and so a cut-off."""

        parts = {name: _figures_of(table, part) for name, part in table.parts.items()}
        blank = {key for key, figure in parts["training"].items() if figure.is_blank} - {"rate"}
        self.figures = {
            name: {key: figure for key, figure in figures.items() if key not in blank}
            for name, figures in parts.items()
        }
        """For `training` and any `holdout`, the figures that some leaf has."""
        self.predicted_means = None
        """What a regression's leaves predict. An empty one has no mean, but it has a prediction."""
        if isinstance(target := table.schema.target, Regression):
            spell = partial(measures, spread=target.spread)
            self.predicted_means = Figure(table.schema.statistic, spell, table.predicted)

        rows, backwards = table.training.rows, table.order[::-1]
        lowest = backwards[np.argsort(rows[backwards] == 0, kind="stable")]
        self.orders = table.order, lowest, np.argsort(-rows, kind="stable"), np.arange(len(rows))
        """The leaves by highest rate, by lowest rate, by rows, and as they are in the tree."""

        self._route_and_rule = lru_cache(256)(self._find_rule)
        self.label = lru_cache(256)(self._label)
        measured = table.order[:RULES_MEASURED].tolist()
        unnamed = [leaf for leaf in measured if leaf + 1 not in table.names]
        lengths = [Text(" ").join(self.rule(leaf)).cell_len for leaf in unnamed]
        self.longest_label = max([*lengths, *map(cell_len, table.names.values())], default=0)

    def name(self, leaf: int) -> str:
        return self.table.names.get(leaf + 1, "")

    def rule(self, leaf: int) -> list[Text]:
        """A leaf's whole rule, in pieces between which a line may break."""
        first, *others = [*self._conditions(leaf).values()] or [ROOT_NAME]
        return [plain(first), *(Text.assemble(("and ", DIM), other) for other in others)]

    def _label(self, leaf: int, width: int) -> Text:
        """A leaf's name, or else its rule, or else as much of the rule's end as fits.

        The end is what tells a leaf from its neighbours, so it has the latest splits' columns.
        """
        if name := self.name(leaf):
            return Text.assemble((text.clipped(name, width), "bold"))
        route, _ = self._route_and_rule(leaf)
        whole = Text(" ").join(self.rule(leaf))
        if whole.cell_len <= width or not route:
            return whole
        conditions = self._conditions(leaf, most=CATEGORIES_NAMED)
        latest, *earlier = dict.fromkeys(split.column for split, _ in reversed(route))
        room = width - len(MORE_BEFORE) if earlier else width
        end, field = plain(conditions[latest]), self.table.schema.fields[latest]
        if end.cell_len > room and field.kind != "category":
            split, branch = route[-1]  # a part of a number would read as another number
            end = plain(fitted_condition(split, field, branch, room).words)
        while earlier and cell_len(f"{conditions[earlier[0]]} and ") + end.cell_len <= room:
            end = Text.assemble(conditions[earlier.pop(0)], (" and ", DIM), end)
        return Text.assemble((MORE_BEFORE, DIM), end) if earlier else end

    def _conditions(self, leaf: int, most: int | None = None) -> dict[int, str]:
        """A leaf's condition on each column, with at most `most` categories listed."""
        schema = self.table.schema
        _, rule = self._route_and_rule(leaf)
        return {
            column: text.visible(
                region.describe(
                    schema.fields[column],
                    has_missing=column in schema.has_missing,
                    most=most,
                    bracketed=len(rule) > 1,
                )
            )
            for column, region in rule.items()
        }

    def _find_rule(self, leaf: int) -> tuple[Route, Rule]:
        route = self.table.root.route(self.table.path(leaf))
        return route, rule_along(route)
