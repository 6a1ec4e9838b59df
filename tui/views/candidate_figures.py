"""The columns of figures in the table of candidates. The one that ranks them has a bar."""

import math
from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from dtcore import text
from dtcore.explain import (
    CHI2_FIGURE,
    DF_FIGURE,
    F_FIGURE,
    Vocabulary,
    figure_value,
    shown_test_figure,
    stability_cells,
)
from dtcore.fit import Candidate, Ranking
from dtcore.text import clipped
from dtcore.tree import ENTROPY, GINI, RATIO_FIGURE, Figure, Schema
from tui.state.session import Session
from tui.widgets.marks import level_bar
from tui.widgets.theme import BOLD, DIM, Theme

FIGURES_WIDTH = 48
"""What the usual figures take, with a short bar."""
LEAST_LABEL, USUAL_LABEL, USUAL_TEST = 20, 34, 16
SEVERAL_CUTS = 8
"""What CHAID's conditions take beyond the usual ones."""
SHORTEST_BAR, LONGEST_BAR = 4, 14
_ALWAYS = GINI.after, ENTROPY.after, ENTROPY.drop


def label_width(schema: Schema) -> int:
    """What the conditions are likely to take. It is the same at every node."""
    fields = [schema.fields[column] for column in schema.features[:200]]
    return SEVERAL_CUTS * bool(schema.algorithm.significance) + max(
        min(cell_len(field.name), 24)
        + USUAL_TEST
        + min(cell_len("".join(field.categories[:8])) // 3, 20)
        for field in fields
    )


def figure_columns(
    session: Session, ranking: Ranking, candidates: Sequence[Candidate], width: int, theme: Theme
) -> list[list[Text]]:
    """Each column's heading, and then a cell for each candidate."""
    schema, lookahead = session.model.schema, session.lookahead
    best, leading = [ranked.candidate for ranked in ranking.ranked], Vocabulary.of(schema).leading
    is_tested = bool(schema.algorithm.significance)
    plain: dict[Figure, list[Text]] = {}
    for figure in Vocabulary.of(schema).figures:
        is_tight = figure == ENTROPY.drop and (is_tested or width - FIGURES_WIDTH < LEAST_LABEL)
        cells = _cells(candidates, best, figure, 3)
        plain[figure] = _column("gain" if is_tight else figure.heading, cells)
    if lookahead:
        heading, top = "lookahead", max(ahead.total for ahead in lookahead.values())
        tried = [lookahead[one.split.column] for one in candidates]
        pairs = zip(tried, candidates, strict=True)
        levels = [
            ahead.total if ahead.candidate.split == one.split else None for ahead, one in pairs
        ]
        cells = _spelled(levels, top, 4)
    else:
        heading, top = leading.heading, max((figure_value(one, leading) for one in best), default=0)
        levels = [figure_value(one, leading) for one in candidates]
        cells = _cells(candidates, best, leading, 3 if is_tested else 4)
    extra = _stability(session, candidates, width)
    digits = max(map(len, cells), default=0)
    bar = max(SHORTEST_BAR, len(heading) + 1 - digits)

    def label_room() -> int:
        kept = [own for figure, own in plain.items() if lookahead or figure != leading]
        return width - 1 - sum(own[0].cell_len for own in (*kept, *extra)) - (3 + digits + bar)

    # Conditions need room more than the figures that do not rank them and are not always shown.
    wanted = label_width(schema)
    for figure in (RATIO_FIGURE, *reversed(plain)):
        is_minor = figure is RATIO_FIGURE or (
            is_tested and figure not in (CHI2_FIGURE, F_FIGURE, DF_FIGURE)
        )
        least = min(wanted, USUAL_LABEL if is_minor else LEAST_LABEL)
        if label_room() < least and figure not in (*_ALWAYS * (not is_tested), leading):
            plain.pop(figure, None)
    needed = wanted if is_tested else min(wanted, width // 2 - 4)
    bar = min(bar + max(label_room() - needed, 0), max(LONGEST_BAR, bar))
    ranks = [Text.assemble("  ", (f"{heading} ▾".ljust(digits + 1 + bar), theme.key))]
    for cell, level in zip(cells, levels, strict=True):
        drawn = level_bar((level or 0) / top if top > 0 else 0, bar, theme.bar)
        ranks.append(Text.assemble("  ", (cell.rjust(digits), BOLD), " ", drawn))
    if lookahead:
        return [*plain.values(), ranks]
    return [*(ranks if figure == leading else own for figure, own in plain.items()), *extra]


def _cells(
    candidates: Sequence[Candidate], best: Sequence[Candidate], figure: Figure, places: int
) -> list[str]:
    """`best` has every column's best candidate, which sets the format."""
    top = max((value for one in best if (value := figure_value(one, figure)) < math.inf), default=0)
    cells = _spelled([figure_value(one, figure) for one in candidates], top, places)
    pairs = zip(candidates, cells, strict=True)
    return [shown_test_figure(one.test, figure, places) or cell for one, cell in pairs]


def _spelled(values: Sequence[float | None], top: float, places: int) -> list[str]:
    """In the format that suits the column's largest, whichever lines are in sight."""
    cells = text.figures([top, *(value or 0 for value in values)], places)[1:]
    return ["" if value is None else cell for value, cell in zip(values, cells, strict=True)]


def _column(heading: str, cells: Sequence[str]) -> list[Text]:
    width = max(map(cell_len, [heading, *cells]))
    return [
        Text(heading.rjust(width + 2), DIM),
        *(Text(cell.rjust(width + 2)) for cell in cells),
    ]


def _stability(session: Session, candidates: Sequence[Candidate], width: int) -> list[list[Text]]:
    if not (stability := session.stability):
        return []
    fields = session.model.schema.fields
    pairs = [
        stability_cells(fields[column], stability[column]) if column in stability else ["", ""]
        for column in (one.split.column for one in candidates)
    ]
    wins = _column("wins", [wins for wins, _ in pairs])
    if session.model.schema.algorithm.significance:
        return [wins]
    spread = [clipped(ends, max(width // 4, 15)) for _, ends in pairs]
    return [wins, _column("threshold 5–95%", spread)]
