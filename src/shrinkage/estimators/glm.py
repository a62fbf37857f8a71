"""Generalised linear models: classes, proportions, counts and positive amounts."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.metrics import r2_score
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_is_fitted

from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.classification import (
    CLASSIFICATION_SCORERS,
    ClassifierMethods,
    compute_probabilities,
    get_class_family,
    make_classification_inputs,
    validate_labels,
)
from shrinkage.estimators.conversion import is_collection
from shrinkage.estimators.elastic_net import AlongPath, AtOneAlpha, SparseRegressor
from shrinkage.estimators.groups import group_labels, group_model
from shrinkage.estimators.inputs import (
    GlmInputs,
    Inputs,
    as_inputs,
    as_targets,
    as_weights,
    one_target,
    require_length,
)
from shrinkage.estimators.tuned import Tuned
from shrinkage.problem.families import Binomial, Family, Gamma, Multinomial, Poisson, Tweedie
from shrinkage.runtime.arrays import AnyArray, Array
from shrinkage.selection.glm import NEVER, GeneralisedModel
from shrinkage.selection.groups import GroupModel
from shrinkage.selection.least_squares import LeastSquaresModel
from shrinkage.selection.model import Model, PenaltyOptions
from shrinkage.selection.scoring import HeldOut, Scorer

FAMILIES = {
    "binomial": Binomial(),
    "multinomial": Multinomial(),
    "poisson": Poisson(),
    "gamma": Gamma(),
}
# The most that ridge's `Path.df` may cost for each alpha, in passes over X. It is seldom read from
# a CV estimator, which therefore spends less on it.
MAX_TRACE_COST, MAX_TRACE_COST_IN_CV = 1000.0, 64.0


def make_generalised_model(
    estimator: Any, family: Family, base: LeastSquaresModel, on_sums: bool = False
) -> GeneralisedModel:
    max_trace_cost = MAX_TRACE_COST_IN_CV if isinstance(estimator, Tuned) else MAX_TRACE_COST
    return GeneralisedModel(family, base, on_sums, max_trace_cost)


def fit_null_intercept(family: Family | None, offsets: Array, y: Array, weights: Array) -> float:
    """Return the intercept of the model that has only an offset. None is least squares."""
    if family is None:
        return float(np.average(y - offsets, weights=weights))
    with np.errstate(divide="ignore"):
        intercept = float(family.link(y @ weights / weights.sum()))
    if np.isinf(intercept) or not offsets.any():
        return intercept
    return float(GLM(0, family=family, offset=0).fit(offsets[:, None], y, weights).intercept_)


def least_squares_model(estimator: Any, inputs: Inputs, l1_ratio: Any) -> LeastSquaresModel:
    """The estimator's penalty and settings, on squared errors."""
    if estimator.feature_groups is None:
        return LeastSquaresModel(
            estimator._penalty(inputs, l1_ratio),
            options.flag(estimator.fit_intercept, "fit_intercept"),
            options.stopping(estimator.tol, estimator.max_iter),
        )
    labels = group_labels(estimator.feature_groups, inputs)
    model = group_model(estimator, inputs, labels, l1_ratio, 0.0)
    if l1_ratio == 0:
        raise InputError("feature_groups needs l1_ratio above 0, since ridge leaves no group out.")
    factors = np.broadcast_to(model.options.factors, labels.shape)
    counted = (factors > 0) & (model.options.lower < model.options.upper)
    kinds = np.unique(np.array([labels, factors])[:, counted], axis=1)
    if l1_ratio < 1 and np.unique(kinds[0]).size < kinds.shape[1]:
        raise InputError(
            "penalty_factor must be the same within each of feature_groups, unless l1_ratio is 1."
        )
    return model


@dataclass(kw_only=True, repr=False, eq=False)
class _Generalised(ClassifierMethods, SparseRegressor):
    family: str | Family = "gaussian"
    power: float = 1.5
    offset: Any = None
    l1_ratio: Any = 1.0
    feature_groups: Any = None

    @property
    def _is_multinomial(self) -> bool:
        return self.family == "multinomial"

    def _family(self) -> Family | None:
        """None stands for least squares."""
        if isinstance(self.family, Family):
            return self.family
        name = options.choice(self.family, "family", ["gaussian", *FAMILIES, "tweedie"])
        if name != "tweedie":
            return FAMILIES.get(name)
        power = options.number(self.power, "power", 1, 2)
        return Poisson() if power == 1 else Gamma() if power == 2 else Tweedie(power)

    def _inputs(self, X: Any, y: Any, sample_weight: Any) -> Inputs:
        if self._is_multinomial:
            if self.offset is not None:
                raise InputError("offset has no effect with family='multinomial'. Remove one.")
            return make_classification_inputs(X, y, sample_weight)
        if (family := self._family()) is None:
            return one_target(super()._inputs(X, y, sample_weight), type(self).__name__)
        inputs = one_target(as_inputs(X, y, sample_weight), type(self).__name__)
        self._require_domain(family, inputs.data.y[0])
        used = inputs.data.y[0, inputs.data.used]
        with np.errstate(divide="ignore"):
            if used.min() == used.max() and np.isinf(family.link(used[0])):
                raise InputError(
                    f"y is {used[0]:g} in every row, a single class, so the {self.family} model "
                    "has no finite fit."
                )
        return GlmInputs(**vars(inputs))

    def _require_domain(self, family: Family, y: Array) -> None:
        if not (allowed := family.allows(y)).all():
            row = int(allowed.argmin())
            raise InputError(
                f"y must be {family.domain} for family={self.family!r}, but is {y[row]:g} at "
                f"row {row} (counting from 0)."
            )

    def _with_offset(self, penalty: PenaltyOptions, inputs: Inputs) -> PenaltyOptions:
        if self.offset is None:
            return penalty
        position = options.column_position(self.offset, "offset", inputs)
        fixed = np.arange(inputs.data.n_features) == position
        return replace(
            penalty,
            factors=np.where(fixed, 0.0, penalty.factors),
            lower=np.where(fixed, 1.0, penalty.lower),
            upper=np.where(fixed, 1.0, penalty.upper),
        )

    def _model_with(self, inputs: Inputs, l1_ratio: Any) -> Model:
        model, family = least_squares_model(self, inputs, l1_ratio), self._family()
        model = replace(model, options=self._with_offset(model.options, inputs))
        if self._is_multinomial:
            family = get_class_family(inputs.data.n_targets)
        if family is not None:
            return make_generalised_model(self, family, model)
        if isinstance(model, GroupModel) and self.offset is not None:
            raise InputError(
                "offset with feature_groups is not offered for family='gaussian'. Subtract the "
                "offset from y."
            )
        return model

    def _mean(self, linear_predictor: AnyArray) -> AnyArray:
        if self._is_multinomial:
            return compute_probabilities(linear_predictor)
        family = self._family()
        return linear_predictor if family is None else family.mean(linear_predictor)

    def predict(self, X: Any) -> AnyArray:
        """Return the predicted mean of each row or, for "multinomial", its most probable class."""
        return self._predict_labels(X) if self._is_multinomial else super().predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the fraction of deviance explained, against a model of an intercept and offset."""
        family = self._family()
        if family is None and self.offset is None:
            return super().score(X, y, sample_weight)
        if family is None and is_collection(X):
            from shrinkage.estimators.streaming.fitting import streamed_r2

            offsets = self._make_offset_model().predict(X)
            return streamed_r2(self.predict(X), y, sample_weight, offsets)
        eta = np.atleast_2d(self._linear_predictor(X).astype(np.float64).T)
        weights = as_weights(sample_weight, eta.shape[1])
        if self._is_multinomial:
            family, target = get_class_family(len(eta)), self._encode_labels(y, weights.size)
            with np.errstate(divide="ignore"):
                null = family.link(target @ weights / weights.sum()).clip(NEVER, -NEVER)[:, None]
        else:
            target, offsets = as_targets(y, weights.size)[0], np.zeros(weights.size)
            if self.offset is not None:
                offsets = self._make_offset_model()._linear_predictor(X).astype(np.float64)
            if family is None:
                return r2_score(target[0] - offsets, eta[0] - offsets, sample_weight=weights)
            self._require_domain(family, target[0])
            null = fit_null_intercept(family, offsets, target[0], weights) + offsets
        with np.errstate(all="ignore"):
            loss, null_loss = (
                family.loss(np.array(np.broadcast_arrays(eta, null)), target) @ weights
            )
            return float(1 - loss / null_loss)

    def _make_offset_model(self) -> Self:
        """Return a fitted copy whose linear predictor is the offset alone."""
        check_is_fitted(self)
        names, model = list(getattr(self, "feature_names_in_", [])), copy.copy(self)
        model.coef_, model.intercept_ = np.zeros_like(self.coef_), 0.0
        model.coef_[names.index(self.offset) if isinstance(self.offset, str) else self.offset] = 1
        return model

    def _encode_labels(self, y: Any, row_count: int) -> Array:
        """Return the class indicators, of shape (outputs, rows)."""
        labels = validate_labels(y)
        require_length(labels.size, row_count, "y")
        indicators = self.classes_[:, None] == labels
        if not (known := indicators.any(axis=0)).all():
            raise InputError(
                f"y has the label {labels.tolist()[known.argmin()]!r}, which is not in classes_, "
                "so its deviance is undefined."
            )
        return indicators[-len(self.coef_) :].astype(np.float64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family not in ("gaussian", "multinomial")
        if self._is_multinomial:
            tags.estimator_type, tags.regressor_tags = "classifier", None
            tags.classifier_tags = ClassifierTags()
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class GLM(_Generalised, AtOneAlpha):
    """Minimises the weighted mean half deviance plus the elastic-net penalty.

    `family` is "gaussian", "binomial" (proportions too; logit link), or "poisson", "gamma" or
    "tweedie" (log link; the variance is the mean to the `power`), or a `Family` of your own.
    With "multinomial", y holds class labels and the estimator is a classifier.
    `offset` names a column of X, by name or position, whose coefficient is fixed at 1.
    `feature_groups`, as in `GroupLasso`, enter and leave together.

    >>> GLM(alpha=0, family="poisson").fit([[0], [1]], [2, 6]).predict([[2]]).round(6)
    array([18.])
    """


@dataclass(kw_only=True, repr=False, eq=False)
class GLMCV(_Generalised, AlongPath):
    """`GLM` with alpha, and `l1_ratio` if it is a list, chosen by held-out deviance.

    >>> X = [[row % 2] for row in range(12)]
    >>> GLMCV(family="poisson", alphas=[5, 0], cv=3).fit(X, [2, 6] * 6).predict([[1]]).round(6)
    array([6.])
    """

    @property
    def _default_scoring(self) -> str:  # type: ignore[override]
        return "neg_mean_squared_error" if self.family == "gaussian" else "neg_mean_deviance"

    def _path_scorers(self) -> dict[str, Scorer]:
        if (family := self._family()) is None:
            scorers = super()._path_scorers()
            return scorers | {"neg_mean_deviance": scorers["neg_mean_squared_error"]}

        def neg_mean_deviance(held: HeldOut) -> Array:
            own = get_class_family(len(held.y)) if self._is_multinomial else family
            return -2 * own.loss(held.linear_predictor, held.y) @ held.weights

        scorers = CLASSIFICATION_SCORERS if self._is_multinomial else {}
        return scorers | {"neg_mean_deviance": neg_mean_deviance}


def family_of(estimator: Any) -> Family | None:
    """The family of any regressor. None stands for least squares."""
    return estimator._family() if isinstance(estimator, _Generalised) else None
