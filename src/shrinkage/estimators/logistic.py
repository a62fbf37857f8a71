"""Binary and multinomial logistic regression, on scikit-learn's scale: alpha is 1 / C."""

import numbers
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin

from shrinkage.designs.data import Data, Split
from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.base import Attributes, Penalised
from shrinkage.estimators.classification import (
    CLASSIFICATION_SCORERS,
    ClassifierMethods,
    compute_probabilities,
    get_class_family,
    make_classification_inputs,
    validate_labels,
)
from shrinkage.estimators.conversion import refuse_collection
from shrinkage.estimators.glm import least_squares_model, make_generalised_model
from shrinkage.estimators.inputs import Inputs
from shrinkage.estimators.scorers import apply_scorer
from shrinkage.estimators.tuned import Given, Tuned, scoring_of
from shrinkage.runtime.arrays import AnyArray, Array
from shrinkage.selection.fits import Fits
from shrinkage.selection.model import Model
from shrinkage.selection.scoring import Scorer
from shrinkage.selection.search import Search

# scikit-learn's default for a parameter that was not passed.
UNSET = "deprecated"


@dataclass(kw_only=True, repr=False, eq=False)
class _Logistic(ClassifierMixin, ClassifierMethods, Penalised):
    penalty: Any = UNSET
    class_weight: Any = None
    feature_groups: Any = None
    solver: str = "auto"
    dual: Any = UNSET
    intercept_scaling: Any = UNSET

    def _inputs(self, X: Any, y: Any, sample_weight: Any) -> Inputs:
        return make_classification_inputs(X, y, sample_weight, self.class_weight)

    def _model_with(self, inputs: Inputs, l1_ratio: Any) -> Model:
        if self.penalty is not None:
            name = options.choice(self.penalty, "penalty", ["l1", "l2", "elasticnet", UNSET])
            l1_ratio = {"l1": 1.0, "l2": 0.0}.get(name, l1_ratio)
        base = least_squares_model(self, inputs, 0.0 if l1_ratio is None else l1_ratio)
        family = get_class_family(inputs.data.n_targets)
        return make_generalised_model(self, family, base, on_sums=True)

    def _attributes(self, inputs: Inputs, fits: Fits) -> Attributes:
        n_iters = np.maximum(fits.n_iters[0], 1).astype(np.int32)
        return super()._attributes(inputs, fits) | {"n_iter_": n_iters, "solver_": "auto"}

    def _mean(self, linear_predictor: AnyArray) -> AnyArray:
        return compute_probabilities(linear_predictor)

    def predict(self, X: Any) -> AnyArray:
        """Return the most probable class of each row."""
        return self._predict_labels(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of the predictions."""
        refuse_collection(sample_weight, "sample_weight")
        return super().score(X, validate_labels(y), sample_weight)


@dataclass(repr=False, eq=False)
class LogisticRegression(_Logistic):
    """Minimises Σ w × the log loss, plus `alpha` × the elastic-net penalty (ridge, by default).

    `C` is 1 / `alpha`; pass one or the other.

    >>> model = LogisticRegression(alpha=0).fit([[0], [0], [0], [1], [1]], list("aabab"))
    >>> model.predict_proba([[1]]).round(6)
    array([[0.5, 0.5]])
    """

    penalty: Any = UNSET
    _: KW_ONLY
    alpha: float = 1.0
    C: Any = UNSET
    l1_ratio: Any = 0.0
    warm_start: bool = False

    def _model(self, inputs: Inputs) -> Model:
        return self._model_with(inputs, self.l1_ratio)

    def _alphas(self, inputs: Inputs) -> Array:
        alphas = np.array([options.number(self.alpha, "alpha")])
        if _is_set(self.C):
            if self.alpha != 1:
                raise InputError(f"Set alpha or C, not both; got alpha={self.alpha}, C={self.C}.")
            alphas = 1 / _validate_positive([self.C], "C")
        return np.zeros(1) if self.penalty is None else alphas


@dataclass(kw_only=True, repr=False, eq=False)
class LogisticRegressionCV(_Logistic, Tuned):
    """`LogisticRegression` with alpha and `l1_ratio` chosen on stratified folds, by accuracy.

    `alphas` is a list, the number of values to take from 1e4 down to 1e-4, or "auto" for a grid
    computed from the data. `Cs` gives their reciprocals instead.

    >>> model = LogisticRegressionCV(cv=2).fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
    >>> model.predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    alphas: Any = 10
    Cs: Any = UNSET
    l1_ratios: Any = (0.0,)
    refit: bool = True
    use_legacy_attributes: Any = UNSET

    _default_scoring: ClassVar[str] = "accuracy"
    _keeps_fold_paths: ClassVar[bool] = True
    _uses_scoring_in_score: ClassVar[bool] = True

    def _l1_ratios(self) -> list[float]:
        if self.penalty in ("l1", "l2") or self.l1_ratios is None:
            return [float(self.penalty == "l1")]
        return options.penalties(self.l1_ratios, "l1_ratios").tolist()

    def _model(self, inputs: Inputs) -> Model:
        model, *others = self._models(inputs)
        if others:
            raise InputError(f"l1_ratios must hold one value here, but is {self.l1_ratios!r}.")
        return model

    def _models(self, inputs: Inputs) -> Sequence[Model]:
        if self.use_legacy_attributes is True:
            raise InputError(
                "use_legacy_attributes=True is not offered; the attributes are those of False."
            )
        if self.rule == "1se" and not self.refit:
            raise InputError('rule="1se" needs refit=True; otherwise each fold keeps its best fit.')
        return [self._model_with(inputs, ratio) for ratio in self._l1_ratios()]

    def _grid(self, model: Model, data: Data) -> Array:
        if _is_set(self.Cs):
            if not (isinstance(self.alphas, numbers.Integral) and self.alphas == 10):
                raise InputError(
                    f"Set alphas or Cs, not both; got alphas={self.alphas!r}, Cs={self.Cs!r}."
                )
            alphas = 1 / self._get_inverse_grid()
        elif isinstance(self.alphas, numbers.Integral):
            alphas = np.logspace(4, -4, options.validate_grid_size(self.alphas, "alphas"))
        elif isinstance(self.alphas, str):
            alphas = super()._grid(model, data)
        else:
            alphas = options.penalties(self.alphas, "alphas")
        return np.zeros(alphas.size) if self.penalty is None else alphas

    def _get_inverse_grid(self) -> Array:
        if isinstance(self.Cs, numbers.Integral):
            return np.logspace(-4, 4, options.validate_grid_size(self.Cs, "Cs"))
        return _validate_positive(self.Cs, "Cs")

    def _copy_with_alpha(self, alpha: float) -> Self:
        estimator = super()._copy_with_alpha(alpha)
        estimator.Cs = UNSET
        return estimator

    def _path_scorers(self) -> dict[str, Scorer]:
        return CLASSIFICATION_SCORERS

    def _search(
        self, inputs: Inputs, given: Given, splits: Sequence[Split], models: Sequence[Model]
    ) -> Search:
        return replace(super()._search(inputs, given, splits, models), break_ties_by_alpha=True)

    def _search_attributes(self, inputs: Inputs, search: Search) -> Attributes:
        assert search.scores is not None
        candidate, index = self._choose(search)
        ratios, scores = np.array(self._l1_ratios()), search.scores.transpose(2, 0, 1)
        alphas = np.array([path.alphas for path in search.paths])
        inverses = np.tile(self._get_inverse_grid(), (ratios.size, 1)) if _is_set(self.Cs) else None
        inverses = 1 / alphas if inverses is None else inverses
        paths = np.array(
            [[np.dstack([f.coefs, f.intercepts]) for f in fold] for fold in search.fold_paths]
        )
        attributes = {
            "alpha_": float(alphas[candidate, index]),
            "Cs_": inverses[candidate],
            "C_": float(inverses[candidate, index]),
            "l1_ratios_": ratios,
            "l1_ratio_": float(ratios[candidate]),
            "scores_": scores,
            "coefs_paths_": paths if self.fit_intercept else paths[..., :-1],
            "n_iter_": np.maximum(
                [[f.n_iters[:, 0] for f in fold] for fold in search.fold_paths], 1
            ).astype(np.int32),
        }
        if self.refit:
            return attributes

        # As in scikit-learn, average each fold's best fit and whichever of alpha and C was passed.
        best = scores.transpose(0, 2, 1).reshape(len(scores), -1).argmax(axis=1)
        indices, candidates = np.divmod(best, ratios.size)
        mean = paths[np.arange(len(paths)), candidates, indices].mean(axis=0)
        alpha = alphas[candidates, indices].mean()
        if _is_set(self.Cs):
            alpha = 1 / inverses[candidates, indices].mean()
        return attributes | {
            "coef_": mean[:, :-1].astype(inputs.dtype),
            "intercept_": mean[:, -1].astype(inputs.dtype),
            "dual_gap_": np.nan,  # An average of optima solves no problem.
            "alpha_": float(alpha),
            "C_": float(1 / alpha),
            "l1_ratio_": float(ratios[candidates].mean()),
        }

    def score(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> float:
        """Return the metric that `scoring` names, which is accuracy by default."""
        score_params = self._route_metadata("score", params, sample_weight=sample_weight)[0]
        if self.scoring is None:
            return super().score(X, y, sample_weight)
        return apply_scorer(
            self, scoring_of(self), X, validate_labels(y), sample_weight, score_params
        )


def _is_set(value: Any) -> bool:
    return not (isinstance(value, str) and value == UNSET)


def _validate_positive(values: Any, argument: str) -> Array:
    array = np.array(values, ndmin=1)
    if array.dtype.kind not in "fiu" or array.ndim > 1 or not (array.size and (array > 0).all()):
        raise InputError(f"{argument} must be positive, but is {values!r}.")
    return array.astype(np.float64)
