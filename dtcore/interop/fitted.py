"""Finding the decision tree in what scikit-learn has fitted, and the steps before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore.arrays import Array, ratio
from dtcore.errors import DtreeError

APPROXIMATE = "dtcore.approximate(fitted, X) grows a small tree that imitates it."


class Step(NamedTuple):
    """A transformer, and its name in the pipeline."""

    name: str
    transformer: Any

    @property
    def title(self) -> str:
        return f"'{self.name}' ({type(self.transformer).__name__})"


def unwrapped(fitted: Any) -> tuple[list[Step], Any]:
    """The transformers of any pipelines and searches, in order, and the estimator at their end."""
    steps, waiting = list[Step](), [Step("", fitted)]
    while waiting:
        name, own = waiting.pop()
        if hasattr(own, "best_estimator_"):
            waiting.append(Step(name, own.best_estimator_))
        elif isinstance(getattr(own, "steps", None), list):
            waiting += [Step(*step) for step in reversed(own.steps)]
        elif not waiting:
            return steps, own
        elif hasattr(own, "transform"):  # not 'passthrough', nor a sampler, which only fits
            steps.append(Step(name, own))
    return steps, None


@dataclass(frozen=True)
class FittedTree:
    """A decision tree of scikit-learn's, alone or as one of a forest."""

    estimator: Any
    forest: Any = None
    number: int = 0

    @classmethod
    def of(cls, final: Any, tree: int | None) -> "FittedTree":
        """`final` is the estimator at the end of any pipeline."""
        kind, trees = type(final).__name__, getattr(final, "estimators_", None)
        if isinstance(trees, list) and trees and all(hasattr(one, "tree_") for one in trees):
            numbers = f"tree=0 to tree={len(trees) - 1:,}"
            if tree is None:
                raise DtreeError(
                    f"This {kind} has {len(trees):,} trees. Give {numbers} to open one. "
                    f"For the whole of it, {APPROXIMATE}"
                )
            if not isinstance(tree, Integral) or not 0 <= tree < len(trees):
                raise DtreeError(f"This {kind} has {numbers}, and no tree={tree!r}.")
            found = cls(trees[tree], final, tree)
        elif not hasattr(final, "tree_"):
            raise DtreeError(_why_no_tree(final))
        elif tree is not None:
            raise DtreeError(f"tree= chooses from a forest, and this is a single {kind}.")
        else:
            found = cls(final)
        if found.estimator.tree_.n_outputs != 1 or hasattr(final, "label_binarizer_"):
            raise DtreeError("from_sklearn needs a tree with one target, and this has several.")
        return found

    @property
    def outer(self) -> Any:
        """The estimator that the rows are given to."""
        return self.estimator if self.forest is None else self.forest

    @property
    def features(self) -> Array:
        """For each of the tree's features, its place among the outer estimator's."""
        drawn = getattr(self.forest, "estimators_features_", None)
        return np.arange(self.outer.n_features_in_) if drawn is None else drawn[self.number]

    @property
    def classes(self) -> Array | None:
        """In the tree's order. A forest gives its trees the classes' indexes."""
        own = getattr(self.estimator, "classes_", None)
        if own is None or not hasattr(type(self.forest), "estimators_samples_"):
            return own
        return np.asarray(self.forest.classes_[own.astype(int)])

    @property
    def _forest_encodes(self) -> bool:
        return getattr(self.forest, "is_categorical_", None) is not None

    def categories(self) -> dict[int, list[Any]]:
        """The categories of each of its `categorical_features`, in the order of their codes."""
        owner = self.forest if self._forest_encodes else self.estimator
        if (mask := getattr(owner, "is_categorical_", None)) is None:
            return {}
        if (encoder := getattr(owner, "_categorical_encoder", None)) is None:
            raise DtreeError(
                "This tree does not know its categories' names, so it cannot be imported. "
                + APPROXIMATE
            )
        lists = ([one for one in own.tolist() if not pd.isna(one)] for own in encoder.categories_)
        return dict(zip(self.features[mask].tolist(), lists, strict=True))

    def category_sides(self, node: int, categories: int) -> Array:
        """Whether each goes left, which is asked of a copy of the tree with only this split."""
        tree = self.estimator.tree_
        make, arguments, state = tree.__reduce__()
        nodes = state["nodes"][[node] * 3]
        nodes["left_child"], nodes["right_child"] = (1, -1, -1), (2, -1, -1)
        stump = make(*arguments)
        stump.__setstate__(state | {"node_count": 3, "nodes": nodes, "values": state["values"][:3]})
        rows = np.repeat(np.arange(categories, dtype=np.float32)[:, None], tree.n_features, axis=1)
        return np.asarray(stump.apply(rows) == 1)

    def values(self, inputs: Any) -> Array:
        """Each row's probabilities, or its number, for the outer estimator's inputs."""
        if self._forest_encodes:
            inputs = self.forest._preprocess_X(inputs, reset=False)
        elif self.forest is not None:
            inputs = inputs.tocsr() if hasattr(inputs, "tocsr") else np.asarray(inputs, np.float32)
            inputs = inputs[:, self.features]
        predict = self.estimator.predict if self.classes is None else self.estimator.predict_proba
        values = predict(inputs, check_input=False) if self._forest_encodes else predict(inputs)
        return np.asarray(values).reshape(len(values), -1)

    @property
    def class_weight(self) -> Any:
        """None, 'balanced' or a dict."""
        asked = getattr(self.outer, "class_weight", None)
        return "balanced" if asked == "balanced_subsample" else asked

    def class_weights(self, y: Array) -> Array:
        """Each class's weight in the fit. scikit-learn balances by counts of rows."""
        assert self.classes is not None
        if self.class_weight == "balanced":
            counts = np.array([np.count_nonzero(y == label) for label in self.classes])
            return np.where(counts, ratio(len(y) / np.count_nonzero(counts), counts), 1)
        by_label = self.class_weight or {}
        return np.array([by_label.get(label, 1) for label in self.classes.tolist()], float)

    def row_weights(self, y: Array, given: Any) -> Array | None:
        """The rows' own weights in the fit, as far as that can be told, without their classes'."""
        plain = None if given is None else np.asarray(given, float)
        if self.class_weight is not None:  # a sample that is drawn by class has no real rates
            return plain
        return next((own for own in self._drawn(y, plain) if self._fits_root(y, own)), plain)

    def _drawn(self, y: Array, plain: Array | None) -> Iterator[Array]:
        """A bootstrap sample as weights. Releases differ in whether other weights count again."""
        samples = getattr(self.forest, "estimators_samples_", None)
        if samples is None or samples[self.number].max() >= len(y):
            return
        counts = np.bincount(samples[self.number], minlength=len(y)).astype(float)
        if (counts != 1).any():
            yield counts
            yield counts * (1 if plain is None else plain)

    def _fits_root(self, y: Array, weight: Array) -> bool:
        tree = self.estimator.tree_
        values = y[:, None].astype(float) if self.classes is None else y[:, None] == self.classes
        is_whole = np.isclose(weight.sum(), tree.weighted_n_node_samples[0], rtol=1e-9)
        is_median = self.estimator.criterion == "absolute_error"
        mean = np.average(values, axis=0, weights=weight)
        return bool(is_whole and (is_median or np.allclose(mean, tree.value[0, 0], rtol=1e-9)))


def _why_no_tree(final: Any) -> str:
    kind = type(final).__name__
    if hasattr(final, "best_params_"):
        return "This search kept no model. Fit it with refit=True."
    if not hasattr(final, "predict"):
        return f"from_sklearn needs a fitted model, and this {kind} has no predict."
    if hasattr(final, "fit") and not any(name.endswith(("_", "Booster")) for name in vars(final)):
        return f"This {kind} has not been fitted yet. Call its fit first."
    return f"This {kind} is no scikit-learn decision tree, nor a forest of them. {APPROXIMATE}"
