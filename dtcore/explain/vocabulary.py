"""An algorithm in words: the figures that it ranks splits by, and the rules that it grows by.

CHAID ranks by a significance test. The others rank by a criterion's gain, and some first subtract a
charge. A `Vocabulary` tells the tables and sentences about splits which figures to show for an
algorithm, and what to call them.
"""

from typing import NamedTuple

from dtcore import text
from dtcore.fit import Candidate, Significance
from dtcore.tree import (
    ENTROPY,
    FREE_CATEGORIES,
    GINI,
    RATIO_FIGURE,
    Algorithm,
    Criterion,
    Figure,
    Missing,
    Schema,
    shown_from_log,
)

PLACES = 4
"""The decimals that every explanation gives an impurity or a gain."""

# The figures that belong to no criterion: the charged score, and those of CHAID's test.
CHARGED_FIGURE = Figure("charged", "charged", "score after the charge")
CHI2_FIGURE = Figure("chi2", "χ²", "χ²")
F_FIGURE = Figure("f", "F", "F")
DF_FIGURE = Figure("df", "df", "degrees of freedom")
P_FIGURE = Figure("p_value", "adj. p", "adjusted p")


class Vocabulary(NamedTuple):
    """What is shown and said of splits under one algorithm."""

    figures: list[Figure]
    """The figures that stand side by side in a table of candidates."""
    leading: Figure
    """Which of the `figures` the candidates are ranked by."""
    score_name: str
    """The score's name in a sentence, such as 'gain ratio'. It does not mention a charge."""
    superlative: str = "best"
    """What the winner's score is called among the others': 'best' or 'smallest'."""
    charged_for: str = ""
    """What the algorithm charges for: 'many categories', 'a threshold', or else blank."""

    @classmethod
    def of(cls, schema: Schema) -> "Vocabulary":
        """The vocabulary of a tree's algorithm. Whether it has a charge depends on the columns."""
        algorithm = schema.algorithm
        criterion = algorithm.criterion
        if algorithm.significance:
            test = [tested_statistic(schema), DF_FIGURE, P_FIGURE]
            if criterion.for_regression:
                impurities = [criterion.after, criterion.drop]
            else:
                impurities = [GINI.after, ENTROPY.after, ENTROPY.drop]
            return cls([*test, *impurities], P_FIGURE, P_FIGURE.name, superlative="smallest")

        figures, score = _criterion_figures(criterion), criterion.ranked_by
        if schema.may_charge_chance:
            charged_for = "many categories"
        elif algorithm.charges_thresholds:
            charged_for = "a threshold"
        else:
            return cls(figures, score, score.name)
        return cls([*figures, CHARGED_FIGURE], CHARGED_FIGURE, score.name, charged_for=charged_for)


def _criterion_figures(criterion: Criterion) -> list[Figure]:
    if criterion.for_regression:
        return [criterion.after, criterion.drop]
    if criterion.drop in (GINI.drop, ENTROPY.drop):
        return [GINI.after, GINI.drop, ENTROPY.after, ENTROPY.drop, RATIO_FIGURE]
    return [criterion.after, criterion.drop, GINI.after, ENTROPY.after, ENTROPY.drop]


def tested_statistic(schema: Schema) -> Figure:
    """The statistic of CHAID's test: χ² in a classification, and F in a regression."""
    return F_FIGURE if schema.algorithm.criterion.for_regression else CHI2_FIGURE


# Writing a figure


def figure(value: float) -> str:
    """An impurity or a gain, as every explanation writes it."""
    return text.figure(value, PLACES)


def shown_score(candidate: Candidate) -> str:
    """The figure that ranks a candidate, as text: its score or, under CHAID, its adjusted p."""
    if candidate.test:
        return shown_from_log(candidate.test.log_adjusted)
    return figure(candidate.score)


def figure_value(candidate: Candidate, wanted: Figure) -> float:
    """A candidate's figure. A p-value is given as its logworth, −log₁₀ p, so more is better."""
    if wanted in (CHARGED_FIGURE, P_FIGURE):
        return candidate.score
    return candidate.figures[wanted.key]


def shown_test_figure(test: Significance | None, wanted: Figure, digits: int) -> str | None:
    """The degrees of freedom or the p-value as text. It is None for any other figure."""
    if test and wanted is DF_FIGURE:
        return shown_degrees(test.df, test.df_within)
    if test and wanted is P_FIGURE:
        return shown_from_log(test.log_adjusted, digits)
    return None


def shown_degrees(df: float, df_within: float | None = None) -> str:
    """Degrees of freedom as text. F has two, as in `2, 1500`, so thousands get no comma."""
    both = [df] if df_within is None else [df, df_within]
    return ", ".join(text.count(round(number, 1)).replace(",", "") for number in both)


# The rules of growing, for a reader who is to follow or check them by hand


MISSING_RULES = {
    Missing.FRACTIONAL: "A column is scored on its known rows, and its gain is scaled by their "
    "share. A row with a missing value goes down every branch, in proportion.",
    Missing.LEARN: "Rows with a missing value are tried in each branch, and go where they do best.",
    Missing.FILL: "A missing value is filled with the column's mean, or its commonest category.",
}
CHANCE_RULE = (
    f"A column of over {FREE_CATEGORIES} categories is first charged what they would gain by "
    "chance, and is not taken if nothing is left."
)


def growing_rules(schema: Schema) -> list[str]:
    """The rules by which the tree was grown, as sentences."""
    algorithm = schema.algorithm
    rules = choosing_rules(schema)
    if algorithm.charges_thresholds:  # only J48, which also averages the gains differently
        rules.append(
            "A column with as many categories as 0.3 times the rows stays out of that average."
        )
    rules += merging_rules(algorithm)
    rules.append("A tie goes to the earlier column, and then to the lower threshold.")
    if schema.has_missing.intersection(schema.features):
        rules.append(MISSING_RULES[algorithm.missing])
    return rules + limiting_rules(algorithm)


def choosing_rules(schema: Schema) -> list[str]:
    """Sentences on what decides between splits, besides the figure that ranks them."""
    rules = []
    if schema.may_charge_chance:
        rules.append(CHANCE_RULE)
    if schema.algorithm.charges_thresholds:
        rules.append("A threshold's gain is first charged log₂(number of thresholds)/rows.")
    if schema.algorithm.criterion.needs_average_gain:
        rules.append("Only a column with at least the average information gain can be chosen.")
    return rules


def merging_rules(algorithm: Algorithm) -> list[str]:
    """The sentence on CHAID's levels of significance. Other algorithms have none."""
    levels = algorithm.significance
    if levels is None:
        return []
    return [
        f"Categories are merged while their p is above {levels.merge:g}, and a split needs an "
        f"adjusted p of at most {levels.split:g}."
    ]


def limiting_rules(algorithm: Algorithm) -> list[str]:
    """A sentence for each limit on growth, whether it is a default or was set by the user."""
    limits = algorithm.limits
    rules = []
    if limits.min_split > 2:
        rules.append(f"A node needs {limits.min_split:,} rows to be split.")
    if limits.min_leaf > 1:
        which = "Every branch needs" if limits.in_every_branch else "Two branches need"
        rules.append(f"{which} {limits.min_leaf:,} rows.")
    if limits.min_weight_fraction:
        share = text.exact_percent(limits.min_weight_fraction)
        rules.append(f"A branch needs {share} of all the weight.")
    if limits.min_gain:
        rules.append(f"A split needs a gain of {limits.min_gain:g}.")
    if limits.max_depth is not None:
        rules.append(f"The tree stops at depth {limits.max_depth:,}.")
    if limits.max_leaves is not None:
        leaves = text.leaves(limits.max_leaves)
        rules.append(f"The tree stops at {leaves}, with the most rewarding splits first.")
    return rules
