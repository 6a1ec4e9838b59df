"""The options that govern growing, with the algorithm's defaults filled in."""

from dataclasses import dataclass
from enum import Enum

from dtcore.errors import DtreeError
from dtcore.options import Options

# Each algorithm's title, criterion for classes, and way with missing values.
ALGORITHMS = {
    "cart": ("CART", "gini", "learn"),
    "id3": ("ID3", "entropy", "fractional"),
    "c45": ("C4.5", "gain-ratio", "fractional"),
    "j48": ("J48", "gain-ratio", "fractional"),
}


class Stop(Enum):
    """Why a leaf is a leaf. The value is the short form shown beside it."""

    EMPTY = "no rows"
    PURE = "pure"
    DEPTH = "max depth"
    SMALL = "too few rows"
    INSEPARABLE = "no split"
    LOW_GAIN = "low gain"
    LEAVES = "max leaves"
    PRUNED = "pruned"


@dataclass(frozen=True)
class Algorithm:
    algorithm: str
    criterion: str
    missing: str
    prune: str
    max_depth: int | None
    max_leaves: int | None
    min_leaf: int
    min_split: int
    min_weight_fraction: float
    min_gain: float

    @classmethod
    def of(cls, options: Options, regression: bool) -> "Algorithm":
        _, criterion, missing = ALGORITHMS[options.algorithm]
        criterion = options.criterion or ("squared-error" if regression else criterion)
        j48 = options.algorithm == "j48"
        prune = options.prune or ("pessimistic" if j48 else "none")
        if options.ccp_alpha is not None:
            prune = "cost-complexity"
        if regression != (criterion == "squared-error"):
            task, other = ("regression", "classification")[:: 1 if regression else -1]
            raise DtreeError(
                f"The criterion {criterion} does not fit {task}. "
                f"Choose another, or give --task {other}."
            )
        if regression and (j48 or prune == "pessimistic" or options.class_weight):
            what = "--class-weight" if options.class_weight else "J48's pessimistic pruning"
            raise DtreeError(f"{what} needs classes. Leave it out, or give --task classification.")
        min_leaf = options.min_samples_leaf or (2 if j48 else 1)
        return cls(
            options.algorithm,
            criterion,
            options.missing or missing,
            prune,
            options.max_depth,
            options.max_leaves,
            min_leaf,
            options.min_samples_split or 2,
            options.min_weight_fraction_leaf or 0.0,
            options.min_gain or 0.0,
        )

    @property
    def title(self) -> str:
        return f"{ALGORITHMS[self.algorithm][0]}, {self.criterion.replace('-', ' ')}"

    @property
    def impurity(self) -> str:
        """What the criterion measures at a node: gini, entropy or variance."""
        return {"gini": "gini", "squared-error": "variance"}.get(self.criterion, "entropy")

    @property
    def multiway(self) -> bool:
        """Whether every category gets a branch."""
        return self.algorithm != "cart"

    @property
    def j48(self) -> bool:
        return self.algorithm == "j48"

    @property
    def fewest_to_split(self) -> float:
        """The rows a node needs, less rounding. By default anything above one row will do."""
        fewest = max(self.min_split if self.min_split > 2 else 0, 2 * self.fewest_in_branch)
        return max(fewest - 1e-6, 1 + 1e-6)

    @property
    def fewest_in_branch(self) -> float:
        """The rows a branch needs, less rounding. By default any fraction of a row will do."""
        return self.min_leaf - 1e-6 if self.min_leaf > 1 else 0.0

    @property
    def limits_branches(self) -> bool:
        return bool(self.fewest_in_branch or self.min_weight_fraction)

    def why(self, stop: Stop) -> str:
        """The reason for a leaf, to follow 'because'."""
        inseparable = "no column separates its rows"
        if self.j48:
            inseparable = "no split passes J48's tests of size and gain"
        elif self.min_weight_fraction:
            inseparable = "no split leaves enough weight and rows in every branch"
        elif self.min_leaf > 1:
            inseparable = f"no split leaves {self.min_leaf} rows in every branch"
        elif self.missing == "fractional":
            inseparable += ", or sets more than a fraction of one apart"
        return {
            Stop.EMPTY: "no training row reaches it, so it predicts as its parent does",
            Stop.PURE: "all its rows have the same target",
            Stop.DEPTH: f"it is at the depth limit, {self.max_depth}",
            Stop.SMALL: f"it has fewer than the {max(self.min_split, 2 * self.min_leaf)} rows "
            "that a split needs",
            Stop.INSEPARABLE: inseparable,
            Stop.LOW_GAIN: f"no split gains the minimum, {self.min_gain:g}",
            Stop.LEAVES: f"splitting it would pass the limit of {self.max_leaves} leaves",
            Stop.PRUNED: "its subtree was pruned",
        }[stop]
