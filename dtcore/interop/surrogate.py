"""A small tree that imitates another model: a global surrogate."""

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
from dtcore.fit.memory import MemoryDataset
from dtcore.fit.prepare import prepare_in_memory
from dtcore.interop.fitted import unwrapped
from dtcore.lazy import lazy
from dtcore.loading import features_frame
from dtcore.model import Model
from dtcore.state import ModelState, fit
from dtcore.tree.schema import SEEN_LABEL

LEAVES, HOLDOUT, MOST_CLUSTERS = 8, 0.3, 50
TESTED_ROWS, MOST_TESTED = 500, 100
"""Of more columns than this, only those are tested that the tree would split on."""
SIZES = "max_depth", "max_leaves", "prune", "ccp_alpha"
"""The options that take the place of the usual limit on leaves."""


class Surrogate(Model):
    """A tree whose target is another model's prediction."""

    @lazy
    def _score(self) -> tuple[int, dict[str, float]]:
        score = self._state.scores()["holdout"]
        return score.rows, score.figures

    @property
    def agreement(self) -> float:
        """The share of held-out rows that both models give the same class; for numbers, R²."""
        return self._score[1]["accuracy" if self.classes else "r2"]

    @property
    def summary(self) -> str:
        (rows, figures), name = self._score, self._state.schema.target.name
        held_out = text.plural(rows, "held-out row") + " by weight" * self._state.schema.weighted
        held_out += f" ({SEEN_LABEL})" if self._state.schema.holdout_seen else ""
        if not self.classes:
            return f"It agrees with {name} with an R² of {self.agreement:z.3f} on {held_out}."
        return (
            f"It agrees with {name} on {text.percent(self.agreement)} of {held_out}; "
            f"a single leaf would on {text.percent(figures['baseline'])}."
        )

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no rows, so the agreement is measured before they are left behind."""
        return super().__getstate__() | {"score": self._score}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        super().__setstate__(pickled)
        vars(self)["_score"] = pickled["score"]

    def __str__(self) -> str:
        return f"{super().__str__()}\n\n{text.visible(self.summary)}"

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}. {text.visible(self.summary)}>"

    def _repr_html_(self) -> str:
        return f"<p>{escape(text.visible(self.summary))}</p>\n{self._repr_svg_()}"


def approximate(fitted: Any, X: Any, **options: Any) -> Surrogate:
    """Grow a small tree on what `fitted` predicts for `X`. The options are those of `grow`."""
    if "target" in options:
        raise DtreeError("The target is what the model predicts, so target has no use here.")
    imitated = _Imitated(fitted, X, options.get("task"))
    defaults: dict[str, Any] = {"task": imitated.task}
    if not any(name in options for name in SIZES):
        defaults["max_leaves"] = LEAVES
    if not options.get("holdout_where"):
        defaults["holdout"] = HOLDOUT
    y = pd.Series(imitated.predicted, imitated.features.index, name=imitated.name)
    dataset = dataset_of(imitated.features, y, **defaults | options).local_rows
    if not dataset.has_holdout:
        raise DtreeError("The agreement is measured on a holdout. Give holdout=0.3, and more rows.")
    model = fit(dataset) if dataset.options.features else _on_columns_that_matter(dataset, imitated)
    return Surrogate(model)


def _on_columns_that_matter(dataset: MemoryDataset, imitated: "_Imitated") -> ModelState:
    """A column that the model ignores may still follow its predictions, and explain nothing."""
    ignored, untested, model = list[int](), {*dataset.features}, fit(dataset)
    while suspects := untested.intersection(model.columns_used):
        tested = untested if len(untested) <= MOST_TESTED else suspects
        found, untested = imitated.ignored(sorted(tested)), untested - tested
        if suspects.intersection(found) and len(found) < len(dataset.features):
            ignored += found
            names = (*dataset.options.ignore, *(dataset.fields[at].name for at in found))
            dataset = prepare_in_memory(dataset.table, replace(dataset.options, ignore=names))
            model = fit(dataset)
    if ignored:
        listed = text.listed([dataset.fields[at].name for at in sorted(ignored)], 6)
        warn([f"Left out {listed}: shuffling such a column changed no prediction."], stacklevel=3)
    return model


class _Imitated:
    """Any model with `predict`, and what it says of some rows."""

    def __init__(self, fitted: Any, X: Any, task: str | None) -> None:
        if isinstance(fitted, type) or not hasattr(fitted, "predict"):
            kind = "class" if isinstance(fitted, type) else type(fitted).__name__
            raise DtreeError(f"approximate needs a fitted model, and this {kind} has no predict.")
        final = unwrapped(fitted)[1]
        self.fitted, self.name, self.task = fitted, type(final).__name__, task or _task(final)
        self.features, self._has_names = features_frame(X), hasattr(X, "columns")
        self.predicted = self._said(X, len(self.features))
        if self.task is None and self.predicted.dtype.kind in "iu":  # such as clusters
            is_few = len(np.unique(self.predicted)) <= MOST_CLUSTERS
            self.task = "classification" if is_few else None

    def _said(self, X: Any, rows: int) -> Array:
        try:
            if (type(self.fitted).__module__, self.name) == ("xgboost.core", "Booster"):
                X = import_module("xgboost").DMatrix(X, enable_categorical=True)
            predicted = np.asarray(self.fitted.predict(X))
        except Exception as error:  # a model may be anyone's code
            cause = str(error).partition("\nStack trace")[0]
            raise DtreeError(f"The model cannot predict these rows: {cause}") from error
        if predicted.ndim not in (1, 2) or len(predicted) != rows:
            raise DtreeError("The model's predict has to give one value for each row.")
        is_share = predicted.dtype.kind == "f" and bool(((predicted >= 0) & (predicted <= 1)).all())
        if predicted.size == rows:
            has_classes = hasattr(self.fitted, "classes_")
            is_probability = is_share and self.task == "classification" and not has_classes
            return (predicted > 0.5).astype(int).ravel() if is_probability else predicted.ravel()
        if not (is_share and np.allclose(predicted.sum(axis=1), 1, atol=1e-3)):
            raise DtreeError("The model predicts several targets, and a tree here has one.")
        self.task = "classification"
        return np.asarray(predicted.argmax(axis=1))

    def ignored(self, columns: list[int]) -> list[int]:
        """Those whose values can be shuffled among some rows of each class to no effect."""
        random = np.random.default_rng(0)
        order = random.permutation(len(self.predicted))
        turn = pd.Series(order).groupby(pd.factorize(self.predicted[order])[0]).cumcount()
        rows = np.resize(order[turn.argsort(kind="stable")[:TESTED_ROWS]], TESTED_ROWS)
        sample, copies = self.features.iloc[rows].reset_index(drop=True), []
        for column in columns:
            copies.append(sample.copy(deep=False))
            copies[-1].isetitem(column, sample.iloc[random.permutation(len(rows)), column].array)
        shuffled = pd.concat([sample, *copies], ignore_index=True)
        try:
            said = self._said(shuffled if self._has_names else shuffled.to_numpy(), len(shuffled))
        except DtreeError:  # it takes no such rows, so nothing is known
            return []
        before, *after = said.reshape(-1, len(rows))
        return [at for at, own in zip(columns, after, strict=True) if (own == before).all()]


def _task(final: Any) -> str | None:
    """Whether an estimator predicts classes or numbers, if it tells."""
    if hasattr(final, "classes_"):
        return "classification"
    tags = final.__sklearn_tags__() if hasattr(final, "__sklearn_tags__") else None
    return "regression" if getattr(tags, "estimator_type", None) == "regressor" else None
