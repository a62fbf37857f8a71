"""scikit-learn's scorers, which score one fitted estimator, as scorers of a whole path."""

import copy
import inspect
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils import _safe_indexing, indexable

from shrinkage.errors import InputError
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.conversion import to_numpy
from shrinkage.estimators.inputs import Inputs
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.runtime.threads import checkpoint
from shrinkage.selection.leave_one_out import PredictionScorer
from shrinkage.selection.scoring import HeldOut, Scorer

# The metadata that a scorer requested. None if metadata routing does not apply to it.
ScoreParams = dict[str, Any] | None


class _BoundScorer:
    """A scorer with the metadata that it is to receive, given for all the rows.

    `defaults` are passed to its metric if that accepts them and the scorer does not set them.
    """

    def __init__(
        self, scoring: Any, defaults: dict[str, Any], sample_weight: Any, params: ScoreParams
    ) -> None:
        if not (callable(scoring) or (isinstance(scoring, str) and scoring in get_scorer_names())):
            raise InputError(
                "scoring must be a scorer or a name in sklearn.metrics.get_scorer_names(), but is "
                f"{scoring!r}."
            )
        self.scorer, self.is_routed, self.params = (
            get_scorer(scoring),
            params is not None,
            params or {},
        )
        accepted = inspect.signature(getattr(self.scorer, "_score_func", self.scorer)).parameters
        if not self.is_routed and sample_weight is not None and "sample_weight" in accepted:
            self.params = {"sample_weight": sample_weight}
        if hasattr(self.scorer, "_kwargs"):
            defaults = {name: value for name, value in defaults.items() if name in accepted}
            if self.scorer._kwargs.get("average", "binary") != "binary":
                defaults.pop("pos_label", None)
            self.scorer = copy.copy(self.scorer)
            self.scorer._kwargs = defaults | self.scorer._kwargs

    def select_params(self, rows: Indices, row_count: int) -> dict[str, Any]:
        """Index the metadata that has a value for each row."""
        return {
            name: _safe_indexing(value, rows) if np.shape(value)[:1] == (row_count,) else value
            for name, value in self.params.items()
        }

    def __call__(self, estimator: Any, X: Any, y: Any, params: dict[str, Any]) -> float:
        # scikit-learn's configuration is thread-local, and folds are scored on worker threads.
        with config_context(enable_metadata_routing=self.is_routed):
            return self.scorer(estimator, X, y, **params)


def _copy_without_scoring(estimator: LinearModel) -> LinearModel:
    """A scorer may call the estimator's `score`, which must not call the scorer again."""
    model = copy.copy(estimator)
    model.scoring = None
    return model


def apply_scorer(
    estimator: LinearModel, scoring: Any, X: Any, y: Any, sample_weight: Any, params: ScoreParams
) -> float:
    """Score a fitted classifier as scikit-learn does, and also where no label is 1."""
    classes = estimator.classes_.tolist()
    defaults = {"pos_label": classes[1]} if len(classes) == 2 and 1 not in classes else {}
    if getattr(get_scorer(scoring), "_response_method", "predict") != "predict":
        defaults["labels"] = estimator.classes_  # Probabilities have a column for each class.
    scorer = _BoundScorer(scoring, defaults, sample_weight, params)
    return scorer(_copy_without_scoring(estimator), X, y, scorer.params)


def _bind_scorer(scoring: Any, inputs: Inputs, params: ScoreParams) -> _BoundScorer:
    weights = inputs.data.weights if inputs.weighted else None
    defaults = {}
    # scikit-learn scores folds with all the classes, and with the second of two as the positive.
    if (classes := getattr(inputs, "classes", None)) is not None:
        defaults = {"labels": classes} | ({"pos_label": classes[1]} if classes.size == 2 else {})
    return _BoundScorer(scoring, defaults, weights, params)


def estimator_scorer(
    estimator: LinearModel, scoring: Any, inputs: Inputs, X: Any, y: Any, params: ScoreParams
) -> Scorer:
    scorer = _bind_scorer(scoring, inputs, params)
    is_plain = isinstance(getattr(y, "dtype", None), np.dtype)
    X, y = indexable(X, y if is_plain else to_numpy(y))

    def score(held: HeldOut) -> Array:
        test = _safe_indexing(X, held.rows), _safe_indexing(y, held.rows)
        test_params = scorer.select_params(held.rows, held.data.weights.size)
        model, scores = _copy_without_scoring(estimator), []
        for index, alpha in enumerate(held.fits.alphas):
            checkpoint()
            attributes = model._attributes(inputs, held.fits.take(slice(index, index + 1)))
            model._store(inputs, attributes | {"alpha_": alpha})
            scores.append(scorer(model, *test, test_params))
        return np.array(scores, np.float64)

    return score


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer see predictions that no one estimator made."""

    def predict(self, X: Any) -> Any:
        return X


def prediction_scorer(scoring: Any, inputs: Inputs, params: ScoreParams) -> PredictionScorer:
    scorer = _bind_scorer(scoring, inputs, params)

    def score(predictions: Array, y: Array) -> Array:
        if len(y) == 1:
            predictions, y = predictions[:, 0], y[0]
        scores = [scorer(_Echo(), row.T, y.T, scorer.params) for row in predictions]
        return np.array(scores, np.float64)

    return score
