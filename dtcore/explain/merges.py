"""The working of CHAID's merges: a column's categories, and each merge in order with its test."""

from itertools import groupby

import numpy as np

from dtcore.algorithm.chaid import Order
from dtcore.algorithm.significance import compare, from_log
from dtcore.explain.arithmetic import NAMES_IN_BRANCH, figure
from dtcore.explain.blocks import Block, Grid, Heading, Prose
from dtcore.explain.significance import (
    MOST_LINES,
    counts_grid,
    degrees,
    significance_working,
    statistic_name,
)
from dtcore.induction.ranking import Ranking
from dtcore.training.candidate import Candidate
from dtcore.training.merged_splits import Merging
from dtcore.training.merging import SAME_LOG_P, merged
from dtcore.training.schema import Schema
from dtcore.util import text
from dtcore.util.numeric import first_best

LONGEST_GROUP = 22


def chaid_working(
    ranking: Ranking, candidate: Candidate, remark: str = "", level: int = 3
) -> list[Block]:
    """The merges that lead to a candidate, unless it was made by hand, and then its test."""
    schema, split, blocks = ranking.dataset.schema, candidate.split, list[Block]()
    merging = ranking.merging(split.column)
    if merging and (merges := merging.merges_to(ranking.dataset.constraints, split)) is not None:
        kind = "categories" if split.groups else "bins"
        summary = f"{merging.categories:,} {kind} → {split.branches} groups"
        blocks = [Heading("Merging", level, summary), *_merging(schema, merging, merges)]
    summary = f"adjusted p {from_log(candidate.test.log_adjusted)}" if candidate.test else ""
    heading = Heading(f"{statistic_name(schema)} test", level, summary)
    return [*blocks, heading, *significance_working(schema, candidate, remark)]


def _merging(schema: Schema, merging: Merging, merges: int) -> list[Block]:
    if len(merging.slots) > MOST_LINES:
        return [Prose(f"{_rule(schema, merging)} There are too many to list.")]
    field = schema.fields[merging.column]
    names = [f"{at}: {name}" for at, name in enumerate(_slot_names(schema, merging), 1)]
    blocks: list[Block] = [counts_grid(schema, field.name, names, merging.slots)]
    if field.kind != "category":
        blocks.append(Prose("The bins were cut once, at the deciles of all the training rows."))
    if merging.is_pooled:
        how = "the target" if merging.order == Order.FREE else "their order"
        blocks.append(Prose(f"So many categories are first pooled, by {how}."))
    if len(merging.pairs):
        blocks.append(Prose(_rule(schema, merging)))
    if shown := min(merges + (merges == merging.made), len(merging.pairs)):
        blocks.append(_merges_grid(schema, merging, merges, shown))
    if merging.order == Order.FLOATING and merges >= merging.large_enough:
        blocks += _placing_missing(schema, merging)
    return blocks


def _placing_missing(schema: Schema, merging: Merging) -> list[Prose]:
    """The two p-values that decide it, unless the known values are all in one group."""
    target, branch = schema.target, merging.branches(merging.large_enough)
    if (missing := int(branch[-1])) < 2:
        return []
    apart = np.array([target.merge(merging.slots[branch == at]) for at in range(missing + 1)])
    pairs = np.array([[at, missing] for at in range(missing)])
    likest = int(first_best(compare(target, apart[pairs]).log_p, SAME_LOG_P))
    joined = merged(target, apart[None], pairs[[likest]])[0]
    log_p_apart, log_p_joined = compare(target, np.array([apart, joined])).log_p
    group = _numbers((np.flatnonzero(branch == likest) + 1).tolist())
    said = (
        f"The missing rows are most like {group}. Joined to it, the split has p = "
        f"{from_log(log_p_joined, 4)}. Kept apart, it has p = {from_log(log_p_apart, 4)}."
    )
    return [Prose(said)]


def _rule(schema: Schema, merging: Merging) -> str:
    assert schema.algorithm.significance is not None
    which = "two groups" if merging.order == Order.FREE else "two neighbours"
    said = f"The {which} with the largest p merge, while it is above "
    said += f"{schema.algorithm.significance.merge:g} and more than two are left."
    if merging.large_enough > merging.alike:
        said += (
            " Then each group that is too small, the smallest first, joins the one most like it."
        )
    if merging.order == Order.FLOATING:
        said += (
            " The missing rows wait until the end. They join the group most like them if that "
            "gives the split a smaller p, or if they are too few."
        )
    return said


def _slot_names(schema: Schema, merging: Merging) -> list[str]:
    field, names = schema.fields[merging.column], []
    for slot in range(len(merging.slots)):
        values = merging.values[merging.slot == slot]
        first = [field.show(value) for value in values[:NAMES_IN_BRANCH].tolist()]
        if np.isnan(values[0]):
            names.append("missing")
        elif field.kind != "category":
            names.append(f"≤ {first[0]}")
        else:
            others = len(values) - len(first)
            names.append(", ".join(first) + f" +{others:,}" * bool(others))
    return names


def _merges_grid(schema: Schema, merging: Merging, merges: int, shown: int) -> Grid:
    """The first so many pairs, of which `merges` are merged."""
    target, stats = schema.target, merging.slots.copy()
    members, names, pairs = [[slot + 1] for slot in range(len(stats))], [], []
    for kept, gone in merging.pairs[:shown].tolist():
        names.append(f"{_numbers(members[kept])} + {_numbers(members[gone])}")
        pairs.append(stats[[kept, gone]])
        stats[kept], members[kept] = target.merge(pairs[-1]), sorted(members[kept] + members[gone])
    statistic, df, within, log_p = compare(target, np.array(pairs))
    lines = []
    for at, name in enumerate(names):
        why = _why(merging, at)
        own = figure(statistic[at]), degrees(df[at], None if within is None else within[at])
        lines.append([name, *own, from_log(log_p[at], 4), why if at < merges else "not merged"])
    return Grid(["merge", statistic_name(schema), "df", "p", "why"], lines)


def _why(merging: Merging, merge: int) -> str:
    if merge < merging.alike:
        return "alike"
    if merge < merging.large_enough:
        return "too small"
    return "missing rows" if merge < merging.made else "by hand"


def _numbers(members: list[int]) -> str:
    """Such as 1–3,7."""
    runs = ([n for _, n in own] for _, own in groupby(enumerate(members), lambda x: x[1] - x[0]))
    words = ",".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return text.clipped(words, LONGEST_GROUP)
