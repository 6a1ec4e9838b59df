"""One node, as the handouts and `splits --explain` set it out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dtcore.explain import arithmetic
from dtcore.explain.blocks import Block, Formula, Heading, Prose, Tally
from dtcore.explain.candidate_table import CandidateTable
from dtcore.explain.merges import chaid_working
from dtcore.explain.reasons import as_class, remarks, why_chosen
from dtcore.induction.ranking import Ranking
from dtcore.training.candidate import Candidate
from dtcore.training.dataset import NodeBatch
from dtcore.tree.target import ROWS, Classification
from dtcore.util import text

MOST_ROW_NUMBERS, MOST_NAMES = 30, 8


def node_blocks(ranking: Ranking, others: Sequence[Candidate] = ()) -> Iterator[Block]:
    """With the working of every column's best split, or else of the `others` given."""
    yield Prose(contents(ranking.batch))
    yield from impurity_blocks(ranking)
    yield from candidate_blocks(ranking)
    yield Prose(why_chosen(ranking))
    for candidate in others or [ranked.candidate for ranked in ranking.ranked]:
        yield Heading(candidate.split.title(ranking.dataset.fields[candidate.split.column]))
        yield from split_blocks(ranking, candidate)


def contents(batch: NodeBatch) -> str:
    """A node's rows, by label if they are few and are not simply the first, and its classes."""
    schema, stats = batch.dataset.schema, batch.stats[0]
    sample = batch.sample(MOST_ROW_NUMBERS + 1)
    own, firsts = np.unique(batch.dataset.source_rows(sample), return_index=True)
    is_listed = (
        len(own) and len(sample) <= MOST_ROW_NUMBERS and (len(own) < 5 or own[-1] >= len(own))
    )
    labels = f": {', '.join(batch.dataset.row_labels(sample[firsts]))}" if is_listed else ""
    said = f"{text.plural(stats[ROWS], 'row')}{labels}."
    classes = [
        f"{weight} {name if as_class(name) == name else f'of {as_class(name)}'}"
        for _, name, weight in arithmetic.tally(schema, "", stats, stats).counts
    ]
    by = "By weight" if schema.grows_by_weight else "By class"
    return f"{said} {by}: {text.listed(classes, 12)}." if len(classes) > 1 else said


def impurity_blocks(ranking: Ranking) -> list[Formula]:
    schema, stats, formulas = ranking.dataset.schema, ranking.stats, []
    if not isinstance(schema.target, Classification):
        formulas.append(arithmetic.mean_working(schema.target, stats))
    if not schema.algorithm.significance:
        formulas += arithmetic.impurity_working(schema, stats, schema.algorithm.criterion)
    return formulas


def candidate_blocks(ranking: Ranking) -> Iterator[Block]:
    """The table of candidates, and what its figures do not show."""
    if not ranking.ranked:
        return
    table, fields = CandidateTable(ranking), ranking.dataset.fields
    yield table.grid()
    columns: dict[str, list[str]] = {}
    for ranked in (
        () if ranking.dataset.algorithm.significance else ranking.ranked[: len(table.best)]
    ):
        for remark in remarks(ranking, replace(ranked, tied_with=())):
            columns.setdefault(remark, []).append(fields[ranked.column].name)
    notes = [
        f"{remark.removesuffix('.')} ({text.listed(names)})." for remark, names in columns.items()
    ]
    yield from map(Prose, filter(None, [table.note, *notes]))


def split_blocks(
    ranking: Ranking, candidate: Candidate, most_branches: int | None = None
) -> Iterator[Block]:
    """A split's calculation in full, with each formula named after its branch."""
    schema, title = ranking.dataset.schema, ""
    yield from arithmetic.missing_note(schema, candidate)
    if candidate.test:
        yield from chaid_working(ranking, candidate, level=4)
        return
    for block in arithmetic.branch_workings(
        schema, ranking.stats, candidate, schema.algorithm.criterion, MOST_NAMES, most_branches
    ):
        if isinstance(block, Tally):
            title = block.title
        elif isinstance(block, Formula):
            yield replace(block, name=f"{block.name}({title})")
    yield from arithmetic.score_working(schema, candidate)
    yield from arithmetic.charge_working(schema, candidate)
