"""The working of CHAID: its test of a split, and its merges."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from dtcore import text
from dtcore.arrays import Array, first_best, where
from dtcore.explain.arithmetic import NAMES_IN_BRANCH, branch_names, figure, squares_of
from dtcore.explain.blocks import Block, Grid, Heading, Prose, formula
from dtcore.fit.candidates import Candidate, Ranking, Significance
from dtcore.fit.chaid import SAME_LOG_P, Merging, merged
from dtcore.text import added, count
from dtcore.tree.schema import Schema
from dtcore.tree.significance import Order, compare, contingency, from_log
from dtcore.tree.target import DEVIATION, MEAN, ROWS, Classification

# The working of CHAID's test of a split: its table, statistic, multiplier and adjusted p.


# Larger tables could not be checked by hand, and would only slow a key down.
MOST_LINES, MOST_CLASSES, MOST_TERMS = 60, 12, 60


def statistic_name(schema: Schema) -> str:
    return "χ²" if isinstance(schema.target, Classification) else "F"


def degrees(df: float, df_within: float | None) -> str:
    """F has two, which are parted by a comma, and so have none of their own."""
    both = (df,) if df_within is None else (df, df_within)
    return ", ".join(count(round(own, 1)).replace(",", "") for own in both)


def result_summaries(schema: Schema, test: Significance) -> list[tuple[str, str]]:
    """The test in ever fewer words, each with the adjusted p that ends it."""
    statistic = f"{statistic_name(schema)} {text.figure(test.statistic, 1)}"
    df, p = f"df {degrees(test.df, test.df_within)}", from_log(test.log_adjusted, 3)
    ways = f"{statistic} · {df} · adjusted p", f"{statistic} · adj. p", "adj. p"
    return [(words, p) for words in ways]


def counts_grid(schema: Schema, title: str, names: list[str], stats: Array) -> Grid:
    """All that a test needs of some groups."""
    target, rows = schema.target, [count(own) for own in stats[:, ROWS].tolist()]
    if isinstance(target, Classification):
        return _by_class(target, title, names, target.counts(stats), rows)
    columns = {"rows": rows}
    if schema.weighted:
        columns["weight"] = [count(own) for own in target.weight(stats).tolist()]
    columns["mean"] = [_mean(own) for own in stats]
    columns["Σw·(y − mean)²" if schema.weighted else "Σ(y − mean)²"] = [
        figure(squares_of(target, own)) for own in stats
    ]
    return Grid([title, *columns], [*zip(names, *columns.values(), strict=True)])


def significance_working(schema: Schema, candidate: Candidate, remark: str = "") -> list[Block]:
    """`remark` stands beside the adjusted p."""
    assert candidate.test is not None
    test, filled = candidate.test, where(candidate.branches[:, ROWS] > 0)
    names = np.array(branch_names(schema, candidate), object)[filled].tolist()
    target, stats = schema.target, candidate.branches[filled]
    if isinstance(target, Classification):
        blocks = _chi_square(target, names, stats, test)
    else:
        blocks = _f_test(schema, names, stats, test)
    tail = f"P({statistic_name(schema)} ≥ {figure(test.statistic)})"
    p, multiplier = from_log(test.log_p), from_log(test.log_multiplier)
    product = f"{multiplier}·{p}"
    product = f"min({product}, 1)" if test.log_p + test.log_multiplier > 0 else product
    adjusted = formula("adjusted p", product, from_log(test.log_adjusted), label="Adjusted p")
    return [
        *blocks,
        formula("p", tail, p, label="p"),
        formula("Bonferroni", _ways(test), multiplier, label="Bonferroni"),
        replace(adjusted, is_key=True, remark=remark),
        *map(Prose, [_about_ways(test), *_about_weights(schema)]),
    ]


def _by_class(
    target: Classification, title: str, names: list[str], counts: Array, rows: list[str]
) -> Grid:
    labels = where(counts.sum(axis=0) > 0)
    labels = labels if len(labels) <= MOST_CLASSES else labels[:0]
    lines = [
        [name, *map(count, own), total]
        for name, own, total in zip(names, counts[:, labels].tolist(), rows, strict=True)
    ]
    return Grid([title, *(target.names[label] for label in labels.tolist()), "rows"], lines)


def _chi_square(
    target: Classification, names: list[str], stats: Array, test: Significance
) -> list[Block]:
    observed, expected = contingency(target, stats)
    held, rows = observed.sum(axis=0) > 0, [count(own) for own in observed.sum(axis=1).tolist()]
    classes, blocks = int(held.sum()), list[Block]()
    if len(names) <= MOST_LINES:
        with_totals = np.vstack((observed, observed.sum(axis=0))), [*rows, count(observed.sum())]
        blocks.append(_by_class(target, "observed", [*names, "all"], *with_totals))
    steps = [added(["Σ(observed − expected)²/expected"])]
    if len(names) * classes <= MOST_TERMS and classes <= MOST_CLASSES:
        blocks.append(_by_class(target, "expected", names, expected, rows))
        blocks.append(Prose("Each is its branch's rows × its class's rows / all rows."))
        cells = zip(observed[:, held].flat, expected[:, held].flat, strict=True)
        steps = [added(f"({count(o)} − {count(e)})²/{count(e)}" for o, e in cells)]
    return [
        *blocks,
        formula("χ²", *steps, figure(test.statistic), label="χ²"),
        formula("df", f"({len(names)} − 1)·({classes} − 1)", str(test.df), label="df"),
    ]


def _f_test(schema: Schema, names: list[str], stats: Array, test: Significance) -> list[Block]:
    target, groups = schema.target, len(names)
    whole, weights = target.merge(stats), target.weight(stats)
    with np.errstate(over="ignore"):
        between = figure(float(weights @ (stats[:, MEAN] - whole[MEAN]) ** 2))
    squares = [squares_of(target, own) for own in stats]
    within, blocks = figure(sum(squares)), list[Block]()
    apart, inside = added(["Σn·(mean − overall mean)²"]), added(["Σ(y − its mean)²"])
    if groups <= MOST_LINES:
        blocks.append(counts_grid(schema, "branch", [*names, "all"], np.vstack((stats, whole))))
        centre = f"({_mean(whole)})" if whole[MEAN] < 0 else _mean(whole)
        pairs = zip(weights.tolist(), stats, strict=True)
        apart = added(f"{count(w)}·({_mean(own)} − {centre})²" for w, own in pairs)
        inside = added(map(figure, squares))
    df, rows = degrees(test.df, test.df_within), count(whole[ROWS])
    quotient = "({}/{})/({}/{})".format(between, test.df, within, df.partition(", ")[2])
    return [
        *blocks,
        formula("squares between", apart, between, label="Between"),
        formula("squares within", inside, within, label="Within"),
        formula("df", f"{groups} − 1, {rows} − {groups}", df, label="df"),
        formula("F", quotient, figure(test.statistic), label="F"),
    ]


def _mean(stats: Array) -> str:
    """With more digits than a leaf's, since it is the differences between means that count."""
    return text.measure(stats[MEAN], stats[DEVIATION] / 1e4 or abs(stats[MEAN]) / 1e12)


def _ways(test: Significance) -> str:
    categories, groups = max(test.categories, test.groups), test.groups
    if test.order == Order.FREE or groups < 2:
        return f"S({categories}, {groups})"
    if test.order == Order.NEIGHBOURS:
        return f"C({categories - 1}, {groups - 1})"
    return f"C({categories - 2}, {groups - 2}) + {groups}·C({categories - 2}, {groups - 1})"


def _about_ways(test: Significance) -> str:
    how = {
        Order.FREE: "unordered categories (a Stirling number)",
        Order.NEIGHBOURS: "categories in order",
        Order.FLOATING: "categories, in order but for the missing rows",
    }
    groups = text.plural(test.groups, "group")
    return f"Bonferroni counts the ways to make {groups} of {test.categories:,} {how[test.order]}."


def _about_weights(schema: Schema) -> list[str]:
    notes = []
    if schema.weighted:
        notes.append("A test's weights are scaled to sum to its rows, so they add no significance.")
    if schema.weighs_classes:
        notes.append("Class weights and costs do not enter the test.")
    return notes


# The working of CHAID's merges: a column's categories, and each merge in order with its test.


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
