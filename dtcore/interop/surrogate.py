"""Growing a small tree that imitates another model: a global surrogate.

The other model predicts the user's rows, and an ordinary tree is grown with those predictions as
its target. The tree's score on a holdout is then the agreement between the two.
"""

from dataclasses import replace
from html import escape
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.api import dataset_of
from dtcore.arrays import Array
from dtcore.errors import DtreeError, warn
from dtcore.fit import MemoryDataset, prepare_in_memory
from dtcore.interop.fitted import unwrap
from dtcore.lazy import lazy
from dtcore.loading import features_frame
from dtcore.model import Model
from dtcore.state import ModelState, fit
from dtcore.tree import SEEN_LABEL

_DEFAULT_LEAVES = 8
_DEFAULT_HOLDOUT = 0.3
_SIZE_OPTIONS = ("max_depth", "max_leaves", "prune", "ccp_alpha")
"""The options that take the place of the default limit on leaves."""
_MOST_CLUSTERS = 50
"""If a model does not declare its task, up to this many different whole numbers are classes."""
_SHUFFLED_ROWS = 500
"""The number of rows among which a column is shuffled, to test whether the model ignores it."""
_MOST_TESTED_COLUMNS = 100
"""If there are more columns than this, only the ones that the tree splits on are tested."""


def approximate(fitted: Any, X: Any, **options: Any) -> "Surrogate":
    """Grow a small tree on what `fitted` predicts for `X`. The options are those of `grow`."""
    if "target" in options:
        raise DtreeError("The target is what the model predicts, so target has no use here.")
    imitated = _ImitatedModel(fitted, X, options.get("task"))
    defaults: dict[str, Any] = {"task": imitated.task}
    if not any(name in options for name in _SIZE_OPTIONS):
        defaults["max_leaves"] = _DEFAULT_LEAVES
    if not options.get("holdout_where"):
        defaults["holdout"] = _DEFAULT_HOLDOUT

    y = pd.Series(imitated.predictions, index=imitated.features.index, name=imitated.name)
    dataset = dataset_of(imitated.features, y, **(defaults | options)).local_rows
    if not dataset.has_holdout:
        raise DtreeError("The agreement is measured on a holdout. Give holdout=0.3, and more rows.")
    if dataset.options.features:  # the user has chosen the columns
        return Surrogate(fit(dataset))
    return Surrogate(_fit_without_ignored_columns(dataset, imitated))


class Surrogate(Model):
    """A tree whose target is another model's prediction."""

    # Pickles name this class and its module, so renaming or moving it would break them.

    @lazy
    def _holdout_score(self) -> tuple[int, dict[str, float]]:
        """The number of held-out rows, and the tree's figures on them."""
        score = self._state.scores()["holdout"]
        return score.rows, score.figures

    @property
    def agreement(self) -> float:
        """The share of held-out rows that both models give the same class; for numbers, R²."""
        _, figures = self._holdout_score
        return figures["accuracy" if self.classes else "r2"]

    @property
    def summary(self) -> str:
        """A sentence that states the agreement."""
        schema = self._state.schema
        row_count, figures = self._holdout_score
        held_out = text.plural(row_count, "held-out row")
        if schema.weighted:
            held_out += " by weight"
        if schema.holdout_seen:
            held_out += f" ({SEEN_LABEL})"
        name = schema.target.name
        if not self.classes:
            return f"It agrees with {name} with an R² of {self.agreement:z.3f} on {held_out}."
        return (
            f"It agrees with {name} on {text.percent(self.agreement)} of {held_out}; "
            f"a single leaf would on {text.percent(figures['baseline'])}."
        )

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no rows, so the agreement is measured before they are left behind."""
        return super().__getstate__() | {"score": self._holdout_score}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        super().__setstate__(pickled)
        vars(self)["_holdout_score"] = pickled["score"]

    def __str__(self) -> str:
        return f"{super().__str__()}\n\n{text.visible(self.summary)}"

    def __repr__(self) -> str:
        opening = super().__repr__().removesuffix(">")
        return f"{opening}. {text.visible(self.summary)}>"

    def _repr_html_(self) -> str:
        return f"<p>{escape(text.visible(self.summary))}</p>\n{self._repr_svg_()}"


def _fit_without_ignored_columns(dataset: MemoryDataset, imitated: "_ImitatedModel") -> ModelState:
    """Grow a tree, and grow it again for as long as it splits on columns that the model ignores.

    Such a column may be correlated with the model's predictions, but it would explain nothing.
    """
    state = fit(dataset)
    untested = set(dataset.features)
    left_out: list[int] = []
    while suspects := untested.intersection(state.columns_used):
        tested = untested if len(untested) <= _MOST_TESTED_COLUMNS else suspects
        untested = untested - tested
        ignored = imitated.ignored_columns(sorted(tested))
        leaves_a_column = len(ignored) < len(dataset.features)
        if suspects.intersection(ignored) and leaves_a_column:
            left_out += ignored
            names = [dataset.fields[column].name for column in ignored]
            options = replace(dataset.options, ignore=(*dataset.options.ignore, *names))
            dataset = prepare_in_memory(dataset.table, options)
            state = fit(dataset)
    if left_out:
        listed = text.listed([dataset.fields[column].name for column in sorted(left_out)], 6)
        warn([f"Left out {listed}: shuffling such a column changed no prediction."], stacklevel=3)
    return state


class _ImitatedModel:
    """Any model with `predict`, and its predictions for the user's rows."""

    name: str
    """The class of the final estimator, which becomes the name of the target."""
    task: str | None
    """The option `task`, or None to let the predictions decide it as any target would."""
    features: pd.DataFrame
    predictions: Array

    def __init__(self, fitted: Any, X: Any, task: str | None) -> None:
        if isinstance(fitted, type) or not hasattr(fitted, "predict"):
            kind = "class" if isinstance(fitted, type) else type(fitted).__name__
            raise DtreeError(f"approximate needs a fitted model, and this {kind} has no predict.")
        _, final = unwrap(fitted)
        self._fitted = fitted
        self._takes_frames = hasattr(X, "columns")
        self.name = type(final).__name__
        self.task = task or _declared_task(final)
        self.features = features_frame(X)

        output = self._call_predict(X, len(self.features))
        self.predictions = self._as_predictions(output)
        gives_probabilities = output.size > len(output)
        if gives_probabilities or (self.task is None and _look_like_clusters(self.predictions)):
            self.task = "classification"

    def _call_predict(self, X: Any, row_count: int) -> Array:
        """The model's own output, as (rows,) or (rows, columns)."""
        is_booster = type(self._fitted).__module__ == "xgboost.core" and self.name == "Booster"
        try:
            if is_booster:
                X = import_module("xgboost").DMatrix(X, enable_categorical=True)
            output = np.asarray(self._fitted.predict(X))
        except Exception as error:  # a model may be anyone's code
            cause, _, _ = str(error).partition("\nStack trace")  # which XGBoost appends
            raise DtreeError(f"The model cannot predict these rows: {cause}") from error
        if output.ndim not in (1, 2) or len(output) != row_count:
            raise DtreeError("The model's predict has to give one value for each row.")
        return output

    def _as_predictions(self, output: Array) -> Array:
        """One class or number for each row, also where a model's output is class probabilities."""
        are_shares = output.dtype.kind == "f" and ((output >= 0) & (output <= 1)).all()
        if output.size != len(output):  # it has several columns
            if not (are_shares and np.allclose(output.sum(axis=1), 1, atol=1e-3)):
                raise DtreeError("The model predicts several targets, and a tree here has one.")
            return np.asarray(output.argmax(axis=1))
        if are_shares and self.task == "classification" and not hasattr(self._fitted, "classes_"):
            return (output > 0.5).astype(int).ravel()
        return output.ravel()

    def ignored_columns(self, columns: list[int]) -> list[int]:
        """The columns, among those given, whose shuffling changes no prediction in a sample.

        The model is called once, on the sample followed by a shuffled copy for each column.
        """
        random = np.random.default_rng(0)
        sample = self.features.iloc[self._class_balanced_sample(random)].reset_index(drop=True)
        blocks = [sample]
        for column in columns:
            shuffled = sample.copy(deep=False)
            shuffled.isetitem(column, sample.iloc[random.permutation(len(sample)), column].array)
            blocks.append(shuffled)
        rows = pd.concat(blocks, ignore_index=True)
        try:
            output = self._call_predict(rows if self._takes_frames else rows.to_numpy(), len(rows))
            predictions = self._as_predictions(output)
        except DtreeError:  # the model refuses these rows, so no column is known to be ignored
            return []
        by_block = predictions.reshape(len(blocks), len(sample))
        is_unchanged = (by_block[1:] == by_block[0]).all(axis=1)
        return [column for column, same in zip(columns, is_unchanged, strict=True) if same]

    def _class_balanced_sample(self, random: np.random.Generator) -> Array:
        """Draw rows from each predicted class in turn, so that a rare class is well represented.

        If there are too few rows, they are repeated.
        """
        rows = random.permutation(len(self.predictions))
        classes, _ = pd.factorize(self.predictions[rows])
        rank_in_class = pd.Series(rows).groupby(classes).cumcount().to_numpy()
        in_turns = rows[rank_in_class.argsort(kind="stable")]
        return np.resize(in_turns, _SHUFFLED_ROWS)


def _declared_task(estimator: Any) -> str | None:
    """The `task` that an estimator declares, "classification" or "regression", or else None."""
    if hasattr(estimator, "classes_"):
        return "classification"
    tags = estimator.__sklearn_tags__() if hasattr(estimator, "__sklearn_tags__") else None
    return "regression" if getattr(tags, "estimator_type", None) == "regressor" else None


def _look_like_clusters(predictions: Array) -> bool:
    return predictions.dtype.kind in "iu" and len(np.unique(predictions)) <= _MOST_CLUSTERS
