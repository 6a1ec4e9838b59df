"""Finding the decision tree in what scikit-learn has fitted, and asking it questions.

The tree may stand alone, end a pipeline, be the winner of a search, or be one of a forest.
`FittedTree` hides the differences. scikit-learn is never imported, so its objects are recognised
by their attributes.

A *feature* is a column of what the final estimator is given. It need not be a column of the user's
table: `preprocessing.py` deals with the steps between the two.
"""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore.arrays import Array, ratio
from dtcore.errors import DtreeError
from dtcore.lazy import lazy

APPROXIMATE_HINT = "dtcore.approximate(fitted, X) grows a small tree that imitates it."
"""The advice that ends the error when a model cannot be imported."""


class PipelineStep(NamedTuple):
    """A transformer, and its name in the pipeline."""

    name: str
    transformer: Any

    @property
    def title(self) -> str:
        """The step as messages name it, such as `'pca' (PCA)`."""
        return f"'{self.name}' ({type(self.transformer).__name__})"


def unwrap(fitted: Any) -> tuple[list[PipelineStep], Any]:
    """Flatten any pipelines and searches into their transformers, and the estimator at the end."""
    steps: list[PipelineStep] = []
    stack: list[tuple[str, Any]] = [("", fitted)]
    while stack:
        name, part = stack.pop()
        if hasattr(part, "best_estimator_"):  # a search
            stack.append((name, part.best_estimator_))
        elif isinstance(getattr(part, "steps", None), list):  # a pipeline
            stack.extend(reversed(part.steps))
        elif not stack:  # the last part is the estimator
            return steps, part
        elif hasattr(part, "transform"):  # skips 'passthrough', and samplers, which act only in fit
            steps.append(PipelineStep(name, part))
    return steps, None


@dataclass(frozen=True)
class FittedTree:
    """A decision tree of scikit-learn's, alone or as one of a forest."""

    estimator: Any
    forest: Any = None
    number: int = 0
    """The tree's index in the forest."""

    @classmethod
    def of(cls, final: Any, number: int | None) -> "FittedTree":
        """Find the tree in a pipeline's final estimator. `number` chooses one from a forest."""
        if _is_forest(final):
            number = _checked_number(final, number)
            tree = cls(final.estimators_[number], final, number)
        elif not hasattr(final, "tree_"):
            raise DtreeError(_why_no_tree(final))
        elif number is not None:
            kind = type(final).__name__
            raise DtreeError(f"tree= chooses from a forest, and this is a single {kind}.")
        else:
            tree = cls(final)
        if tree.arrays.n_outputs != 1 or hasattr(final, "label_binarizer_"):
            raise DtreeError("from_sklearn needs a tree with one target, and this has several.")
        return tree

    @property
    def arrays(self) -> Any:
        """scikit-learn's `tree_`, whose arrays have an element for each node."""
        return self.estimator.tree_

    @property
    def final(self) -> Any:
        """The estimator that is given the features: the forest if there is one, else the tree."""
        return self.estimator if self.forest is None else self.forest

    @property
    def has_medians(self) -> bool:
        """Whether it is a regression whose nodes hold medians, and not means."""
        return bool(self.estimator.criterion == "absolute_error")

    @lazy
    def classes(self) -> Array | None:
        """The classes in the tree's order, or None for a regression."""
        classes = getattr(self.estimator, "classes_", None)
        # A forest that draws samples fits its trees on the classes' indexes.
        if classes is not None and hasattr(type(self.forest), "estimators_samples_"):
            return np.asarray(self.forest.classes_[classes.astype(int)])
        return classes

    # Features

    @lazy
    def node_features(self) -> Array:
        """The feature that each node splits on. A leaf's element is only a placeholder."""
        return np.asarray(self._features[self.arrays.feature.clip(min=0)])

    @lazy
    def _features(self) -> Array:
        """The features that the tree sees. Bagging may draw only some for each of its trees."""
        drawn = getattr(self.forest, "estimators_features_", None)
        return np.arange(self.final.n_features_in_) if drawn is None else drawn[self.number]

    @lazy
    def native_categories(self) -> dict[int, list[Any]]:
        """The categories of each feature that the tree encodes itself, in their codes' order.

        These are its `categorical_features`, which came with scikit-learn 1.10.
        """
        owner = self.forest if self._forest_encodes else self.estimator
        is_categorical = getattr(owner, "is_categorical_", None)
        if is_categorical is None:
            return {}
        encoder = getattr(owner, "_categorical_encoder", None)
        if encoder is None:
            raise DtreeError(
                "This tree does not know its categories' names, so it cannot be imported. "
                + APPROXIMATE_HINT
            )
        features = self._features[is_categorical].tolist()
        return dict(zip(features, encoder_categories(encoder), strict=True))

    @property
    def _forest_encodes(self) -> bool:
        """Whether the forest turns categories into codes before its trees see them."""
        return getattr(self.forest, "is_categorical_", None) is not None

    # Which way a value goes

    def goes_left(self, nodes: Array, numbers: Array) -> Array:
        """Whether numbers go left at nodes. `numbers` and the result are (nodes, values)."""
        with np.errstate(over="ignore"):
            numbers = numbers.astype(np.float32)  # as scikit-learn does before it compares
        is_below = numbers <= self.arrays.threshold[nodes, None]
        return np.where(np.isnan(numbers), self._missing_goes_left[nodes, None], is_below)

    def category_goes_left(self, nodes: Array, feature: int, values: Array) -> Array:
        """Whether values go left at nodes that split on native categories, as (nodes, values)."""
        categories = self.native_categories[feature]
        by_code = [self._codes_go_left(node, len(categories)) for node in nodes.tolist()]
        # A value that is none of the categories has the code -1, and so finds the last column.
        by_code_or_missing = np.column_stack((by_code, self._missing_goes_left[nodes]))
        return by_code_or_missing[:, category_codes(values, categories)]

    def _codes_go_left(self, node: int, code_count: int) -> Array:
        """Whether each category code goes left at a node.

        The answer comes from running the codes through a copy of the tree that has only this split.
        """
        tree_class, arguments, state = self.arrays.__reduce__()
        nodes = state["nodes"][[node, node, node]]  # to be the root and its two leaves
        nodes["left_child"] = (1, -1, -1)
        nodes["right_child"] = (2, -1, -1)
        stump = tree_class(*arguments)
        stump.__setstate__(state | {"node_count": 3, "nodes": nodes, "values": state["values"][:3]})
        codes = np.arange(code_count, dtype=np.float32)
        rows = np.repeat(codes[:, None], self.arrays.n_features, axis=1)
        return np.asarray(stump.apply(rows) == 1)

    @lazy
    def _missing_goes_left(self) -> Array:
        return np.asarray(self.arrays.missing_go_to_left, bool)

    def heavier_is_left(self, nodes: Array) -> Array:
        """Whether each node's left child has at least the weight of its right child."""
        weight = self.arrays.weighted_n_node_samples
        left = self.arrays.children_left[nodes]
        right = self.arrays.children_right[nodes]
        return np.asarray(weight[left] >= weight[right])

    def predict_values(self, features: Any) -> Array:
        """The tree's own predictions: probabilities as (rows, classes), or numbers as (rows, 1)."""
        predict = self.estimator.predict if self.classes is None else self.estimator.predict_proba
        if self.forest is None:
            values = predict(features)
        elif self._forest_encodes:
            values = predict(self.forest._preprocess_X(features, reset=False), check_input=False)
        elif hasattr(features, "tocsr"):  # a sparse matrix
            values = predict(features.tocsr()[:, self._features])
        else:
            values = predict(np.asarray(features, np.float32)[:, self._features])
        return np.asarray(values).reshape(len(values), -1)

    # The weights of the fit

    @property
    def class_weight(self) -> Any:
        """The `class_weight` that the fit was given: None, 'balanced' or a dict."""
        setting = getattr(self.final, "class_weight", None)
        return "balanced" if setting == "balanced_subsample" else setting

    def weight_of_each_class(self, y: Array) -> Array:
        """Each class's weight in the fit. For "balanced", rows count without their weights."""
        assert self.classes is not None
        if self.class_weight == "balanced":
            counts = np.array([np.count_nonzero(y == label) for label in self.classes])
            mean_count = len(y) / np.count_nonzero(counts)
            return np.where(counts > 0, ratio(mean_count, counts), 1)
        by_label = self.class_weight or {}
        return np.array([by_label.get(label, 1) for label in self.classes.tolist()], float)

    def weight_of_each_row(self, y: Array, sample_weight: Array | None) -> Array | None:
        """Each row's weight in the fit, as far as that can be told, without its class's weight.

        A forest's tree weights a row by how often it was drawn. Releases of scikit-learn differ in
        whether that is also multiplied by `sample_weight`, so the way that reproduces the root's
        statistics is taken.
        """
        if self.class_weight is not None:  # draws that favour a class would distort the rates
            return sample_weight
        draws = self._times_drawn(len(y))
        if draws is None:
            return sample_weight
        if self._reproduces_root(y, draws):
            return draws
        if sample_weight is not None and self._reproduces_root(y, draws * sample_weight):
            return np.asarray(draws * sample_weight)
        return sample_weight

    def _times_drawn(self, row_count: int) -> Array | None:
        """How often the forest drew each row for this tree.

        It is None if the forest draws no samples, or drew from more rows than `row_count`.
        """
        samples = getattr(self.forest, "estimators_samples_", None)
        if samples is None or samples[self.number].max() >= row_count:
            return None
        draws = np.bincount(samples[self.number], minlength=row_count).astype(float)
        return None if (draws == 1).all() else draws

    def _reproduces_root(self, y: Array, weight: Array) -> bool:
        """Whether rows with these weights give the root its weight, and its mean or its shares."""
        values = y[:, None].astype(float) if self.classes is None else y[:, None] == self.classes
        mean = np.average(values, axis=0, weights=weight)
        if not np.isclose(weight.sum(), self.arrays.weighted_n_node_samples[0], rtol=1e-9):
            return False
        return self.has_medians or np.allclose(mean, self.arrays.value[0, 0], rtol=1e-9)


def encoder_categories(encoder: Any) -> list[list[Any]]:
    """The categories that a fitted encoder knows for each of its inputs, without missing values."""
    return [
        [category for category in categories.tolist() if not pd.isna(category)]
        for categories in encoder.categories_
    ]


def category_codes(values: Any, categories: list[Any]) -> Array:
    """Each value's place among the categories, or -1 if it is none of them."""
    known = pd.Index(categories, dtype=object)
    return np.asarray(known.get_indexer(pd.Index(values, dtype=object)))


def _is_forest(estimator: Any) -> bool:
    trees = getattr(estimator, "estimators_", None)
    if not isinstance(trees, list) or not trees:
        return False
    return all(hasattr(tree, "tree_") for tree in trees)


def _checked_number(forest: Any, number: int | None) -> int:
    """Return the number of the tree that was asked for, or refuse it if there is no such tree."""
    kind = type(forest).__name__
    count = len(forest.estimators_)
    choices = f"tree=0 to tree={count - 1:,}"
    if number is None:
        raise DtreeError(
            f"This {kind} has {count:,} trees. Give {choices} to open one. "
            f"For the whole of it, {APPROXIMATE_HINT}"
        )
    if not isinstance(number, Integral) or not 0 <= number < count:
        raise DtreeError(f"This {kind} has {choices}, and no tree={number!r}.")
    return number


def _why_no_tree(final: Any) -> str:
    """The message for an estimator that is neither a fitted tree nor a forest."""
    kind = type(final).__name__
    if hasattr(final, "best_params_"):
        return "This search kept no model. Fit it with refit=True."
    if not hasattr(final, "predict"):
        return f"from_sklearn needs a fitted model, and this {kind} has no predict."
    # Fitting leaves attributes that end in an underscore, or XGBoost's `_Booster`.
    if hasattr(final, "fit") and not any(name.endswith(("_", "Booster")) for name in vars(final)):
        return f"This {kind} has not been fitted yet. Call its fit first."
    return f"This {kind} is no scikit-learn decision tree, nor a forest of them. {APPROXIMATE_HINT}"
