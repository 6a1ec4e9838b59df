"""One node's candidates, each worked out in full."""

from collections.abc import Iterator, Sequence

import numpy as np

from dtcore.explain import arithmetic
from dtcore.explain.blocks import Block, Heading, Prose
from dtcore.explain.listing import candidate_grid
from dtcore.explain.merges import chaid_working
from dtcore.explain.reasons import remarks, why_chosen
from dtcore.induction.ranking import Ranking
from dtcore.training.candidate import Candidate
from dtcore.training.dataset import Batch
from dtcore.tree.target import Classification
from dtcore.util import text

MOST_ROW_NUMBERS = 30


def which_rows(batch: Batch) -> str:
    """How many rows a node has and, if they are few and are not simply the first, their numbers."""
    own = np.unique(batch.dataset.source_rows(sample := batch.sample(MOST_ROW_NUMBERS + 1)))
    is_listed = (
        len(own) and len(sample) <= MOST_ROW_NUMBERS and (len(own) < 5 or own[-1] >= len(own))
    )
    numbers = f": {', '.join(str(row + 1) for row in own.tolist())}" if is_listed else ""
    return f"{text.plural(batch.stats[0, 0], 'row')}{numbers}."


def candidate_blocks(ranking: Ranking, candidate: Candidate) -> Iterator[Block]:
    """One candidate's calculation, under the criterion in use."""
    schema, split = ranking.dataset.schema, candidate.split
    criterion = schema.algorithm.criterion
    yield Heading(split.title(schema.fields[split.column]))
    yield from arithmetic.missing_note(schema, candidate)
    if candidate.test:
        yield from chaid_working(ranking, candidate, level=4)
        return
    yield from arithmetic.branch_workings(schema, ranking.stats, candidate, criterion)
    yield Heading("Together", 4)
    yield from arithmetic.score_working(schema, candidate)


def node_blocks(ranking: Ranking, others: Sequence[Candidate] = ()) -> Iterator[Block]:
    """A node's impurity, every column's best split (or the `others` given), and the choice."""
    schema = ranking.dataset.schema
    yield Prose(
        which_rows(ranking.batch) + " They count by their weights." * schema.grows_by_weight
    )
    if isinstance(schema.target, Classification):
        yield arithmetic.class_shares(schema.target, ranking.stats)
    else:
        yield arithmetic.mean_working(schema.target, ranking.stats)
    if not schema.algorithm.alphas:
        yield from arithmetic.impurity_working(schema, ranking.stats, schema.algorithm.criterion)
    for candidate in others:
        yield from candidate_blocks(ranking, candidate)
    for ranked in [] if others else ranking.ranked:
        yield from candidate_blocks(ranking, ranked.candidate)
        yield from map(Prose, remarks(ranking, ranked))
    yield Heading("The choice")
    if best := [ranked.candidate for ranked in ranking.ranked]:
        yield candidate_grid(schema, best, arithmetic.PLACES)
    yield Prose(why_chosen(ranking))
