"""CART, ID3, C4.5, J48 and CHAID, and how the options change them."""

import math
from dataclasses import replace

from dtcore.algorithm.algorithm import Algorithm, Missing, SignificanceLevels
from dtcore.algorithm.chaid import CHAID
from dtcore.algorithm.chance import FREE_CATEGORIES
from dtcore.algorithm.criteria import CRITERIA, ENTROPY, GAIN_RATIO, GINI, VARIANCE
from dtcore.algorithm.j48 import J48
from dtcore.errors import DtreeError
from dtcore.options import Options, flag

ALGORITHMS = {
    "cart": Algorithm("CART", GINI, multiway=False, missing=Missing.LEARN, charges_chance=True),
    "id3": Algorithm("ID3", ENTROPY, multiway=True, missing=Missing.FRACTIONAL),
    "c45": Algorithm("C4.5", GAIN_RATIO, multiway=True, missing=Missing.FRACTIONAL),
    "j48": J48,
    "chaid": CHAID,
}
"""By their values of `--algorithm`."""


def algorithm_for(options: Options, regression: bool) -> Algorithm:
    """The chosen algorithm, with whatever the other options overrule."""
    preset = ALGORITHMS[options.algorithm]
    preset = replace(preset, significance=_significance(preset, options))
    criterion = VARIANCE if regression else preset.criterion
    if options.criterion:
        criterion = CRITERIA[options.criterion]
    prune = "cost-complexity" if options.ccp_alpha is not None else options.prune or preset.prune
    if criterion.for_regression != regression:
        task = "regression" if regression else "classification"
        other = "classification" if regression else "regression"
        raise DtreeError(
            f"The criterion {criterion.option} does not fit {task}. "
            f"Choose another, or give --task {other}."
        )
    if regression and (preset.only_classifies or prune == "pessimistic" or options.class_weight):
        what = "--class-weight" if options.class_weight else "J48's pessimistic pruning"
        raise DtreeError(f"{what} needs classes. Leave it out, or give --task classification.")
    limits = replace(
        preset.limits,
        max_depth=preset.limits.max_depth if options.max_depth is None else options.max_depth,
        max_leaves=options.max_leaves,
        min_leaf=options.min_samples_leaf or preset.limits.min_leaf,
        min_split=options.min_samples_split or preset.limits.min_split,
        min_weight_fraction=options.min_weight_fraction_leaf or 0.0,
        min_gain=options.min_gain or 0.0,
    )
    missing = Missing(options.missing) if options.missing else preset.missing
    return replace(
        preset,
        criterion=criterion,
        missing=missing,
        limits=limits,
        prune=prune,
        charges_chance=charges_chance(options),
    )


def charges_chance(options: Options) -> bool:
    return ALGORITHMS[options.algorithm].charges_chance and options.category_charge == "chance"


def free_categories(options: Options) -> float:
    """How many categories a column may have before it is charged for chance."""
    return FREE_CATEGORIES if charges_chance(options) else math.inf


def _significance(preset: Algorithm, options: Options) -> SignificanceLevels | None:
    asked = {"split": options.alpha_split, "merge": options.alpha_merge}
    given = {name: alpha for name, alpha in asked.items() if alpha is not None}
    if preset.significance is None:
        if given:
            option = flag(f"alpha_{next(iter(given))}")
            raise DtreeError(f"{option} belongs to CHAID. Leave it out, or give --algorithm chaid.")
        return None
    if options.criterion:
        raise DtreeError(
            "CHAID ranks splits by a significance test. Leave out --criterion, or choose another "
            "--algorithm."
        )
    return replace(preset.significance, **given)
