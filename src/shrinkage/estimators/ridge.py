"""Least squares and ridge regression."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import MultiOutputMixin
from sklearn.model_selection import GroupKFold, KFold

from shrinkage.designs.data import Data
from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.base import Attributes, Penalised, Regressor
from shrinkage.estimators.conversion import as_numbers
from shrinkage.estimators.incremental import Incremental
from shrinkage.estimators.inputs import Inputs
from shrinkage.estimators.intervals import PredictsIntervals
from shrinkage.estimators.scorers import prediction_scorer
from shrinkage.estimators.tuned import Given, Tuned, limit_to_group_count
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.runtime.progress import steps
from shrinkage.selection.fits import Fits, join
from shrinkage.selection.least_squares import LeastSquaresModel
from shrinkage.selection.leave_one_out import is_decomposable, search_left_out
from shrinkage.selection.model import Model
from shrinkage.solvers.ridge.spectrum import Spectrum, spectrum


@dataclass(kw_only=True, repr=False, eq=False)
class LinearRegression(MultiOutputMixin, Incremental):
    """Minimises Σ w r², with the shortest coefficients where many do.

    It turns from the normal equations to QR when they would lose digits, and finds the rank from
    round-off on columns scaled to equal length.

    >>> LinearRegression().fit([[0], [1], [2], [3]], [1, 3, 2, 6]).coef_
    array([1.4])
    """

    _keeps_target_axis: ClassVar[bool] = True

    def _model(self, inputs: Inputs) -> LeastSquaresModel:
        penalty = options.penalty_options(inputs, 0.0, False, None, self.bounds, self.positive)
        intercept = options.flag(self.fit_intercept, "fit_intercept")
        return LeastSquaresModel(penalty, intercept, options.stopping(self.tol, None), on_sums=True)

    def _alphas(self, inputs: Inputs) -> Array:
        return np.zeros(1)

    def _attributes(self, inputs: Inputs, fits: Fits) -> Attributes:
        attributes = super()._attributes(inputs, fits)
        if self.bounds is None and not self.positive:
            attributes["_spectrum_"] = spectrum(inputs.data.design(self.fit_intercept))
        return attributes

    def _spectrum(self) -> Spectrum:
        if (found := getattr(self, "_spectrum_", None)) is None:
            raise AttributeError(
                "rank_ and singular_ need a fit, without bounds, to a dense X that was decomposed."
            )
        return found

    @property
    def rank_(self) -> int:
        return self._spectrum().rank

    @property
    def singular_(self) -> Array:
        return self._spectrum().singular_values.astype(self.coef_.dtype)


@dataclass(kw_only=True, repr=False, eq=False)
class _Ridge(MultiOutputMixin, Regressor, Penalised):
    tikhonov: Any = None

    def _model(self, inputs: Inputs) -> LeastSquaresModel:
        return LeastSquaresModel(
            self._penalty(inputs, 0.0),
            options.flag(self.fit_intercept, "fit_intercept"),
            options.stopping(self.tol, self.max_iter),
            on_sums=True,
            tikhonov=None if self.tikhonov is None else self._gamma(inputs.data.n_features),
        )

    def _gamma(self, n_features: int) -> Array:
        if self.penalty_factor is not None:
            raise InputError(
                "tikhonov and penalty_factor cannot be combined. Scale Γ's columns instead."
            )
        gamma = as_numbers(self.tikhonov, "tikhonov")
        if gamma.ndim != 2 or gamma.shape[1] != n_features or not np.isfinite(gamma).all():
            raise InputError(
                f"tikhonov must be a finite matrix with {n_features} columns, one for each "
                f"feature; its shape is {gamma.shape}."
            )
        return gamma


@dataclass(repr=False, eq=False)
class Ridge(Incremental, _Ridge):
    """Minimises Σ w r² + α‖β‖², or α‖Γβ‖² with `tikhonov=Γ`. `alpha` may be one for each target.

    >>> Ridge(alpha=2).fit([[0], [1], [2], [3]], [1, 3, 2, 6]).coef_
    array([1.])
    """

    alpha: Any = 1.0
    _: KW_ONLY
    solver: str = "auto"

    def _alphas(self, inputs: Inputs) -> Array:
        alphas = options.penalties(self.alpha, "alpha")
        if alphas.size not in (1, inputs.data.n_targets):
            raise InputError(
                f"alpha has {alphas.size} values, but y has {inputs.data.n_targets} targets."
            )
        return alphas

    def _attributes(self, inputs: Inputs, fits: Fits) -> Attributes:
        return super()._attributes(inputs, fits) | {"solver_": "auto"}

    def _solve(self, inputs: Inputs) -> Fits:
        model, alphas = self._model(inputs), self._alphas(inputs)
        if alphas.size == 1:
            return model.fit(inputs.data, alphas)
        with steps(alphas.size):
            each = [replace(model, targets=np.array([t])) for t in range(alphas.size)]
            return join([one.fit(inputs.data, alphas[one.targets]) for one in each], axis=1)


@dataclass(repr=False, eq=False)
class RidgeCV(PredictsIntervals, _Ridge, Tuned):
    """Ridge with alpha chosen by exact leave-one-out or, given `cv`, by R² on its folds.

    With `standardize`, `bounds` or `groups`, where leaving out one row has no exact shortcut or
    would leak, and for an X too large to decompose, `cv=None` means ten shuffled folds.

    >>> RidgeCV(alphas=[0.1, 10]).fit([[0], [1], [2], [3]], [1, 3, 5, 7]).alpha_.item()
    0.1
    """

    alphas: Any = "auto"
    _: KW_ONLY
    gcv_mode: str | None = None
    store_cv_results: bool = False
    alpha_per_target: bool = False

    @property
    def _default_scoring(self) -> str:  # type: ignore[override]
        return "neg_mean_squared_error" if self.cv is None else "r2"

    def _grid(self, model: Model, data: Data) -> Array:
        if isinstance(self.alphas, str):
            return super()._grid(model, data)
        return options.penalties(self.alphas, "alphas")

    def _splitter(self, inputs: Inputs, given: Given) -> Any:
        if self.cv is not None:
            return super()._splitter(inputs, given)
        seed = 0 if self.random_state is None else self.random_state
        if given.groups is None:
            return KFold(max(min(10, inputs.data.weights.size), 2), shuffle=True, random_state=seed)
        return GroupKFold(limit_to_group_count(10, given), shuffle=True, random_state=seed)

    def _stream(self, given: Given, sample_weight: Any) -> Inputs:
        if self.cv is None or self.store_cv_results or self.alpha_per_target:
            raise InputError(
                "Leave-one-out (cv=None, store_cv_results, alpha_per_target) needs the rows in "
                "memory, but X is a Dask collection. Pass cv=10."
            )
        return super()._stream(given, sample_weight)

    def _tune(self, inputs: Inputs, given: Given) -> tuple[Attributes, tuple[float, float] | None]:
        shortcut = not (self.standardize or self.positive) and self.bounds is None
        if shortcut and self.cv is None and given.groups is None and is_decomposable(inputs.data):
            return self._tune_left_out(inputs, given)
        for argument in ("store_cv_results", "alpha_per_target"):
            if getattr(self, argument):
                raise InputError(
                    f"{argument}=True needs leave-one-out: cv=None, without standardize, bounds "
                    "or groups, and an X small enough to decompose."
                )
        return super()._tune(inputs, given)

    def _tune_left_out(
        self, inputs: Inputs, given: Given
    ) -> tuple[Attributes, tuple[float, float] | None]:
        data, model = inputs.data, self._model(inputs)
        by_target = self.alpha_per_target and data.n_targets > 1
        if self.rule == "1se" and (self.scoring is not None or by_target):
            raise InputError(
                'rule="1se" with leave-one-out needs scoring=None and alpha_per_target=False, '
                "since only then has the score a standard error. Or pass cv=10."
            )
        scorer = None
        if self.scoring is not None:
            scorer = prediction_scorer(self.scoring, inputs, given.score_params)
        left = search_left_out(
            model, data, self._grid(model, data), scorer, by_target, self.store_cv_results
        )
        attributes, shortfall = self._conclude(inputs, [model], left.search)
        if left.by_target is not None:
            best, fits = left.by_target.argmax(axis=0), left.search.paths[0]
            attributes |= self._attributes(inputs, _one_alpha_each(fits, best))
            attributes |= dict.fromkeys(["alpha_", "alpha_min_"], fits.alphas[best])
            attributes["best_score_"] = left.by_target.max(axis=0)
        if self.store_cv_results and (errors := left.residuals) is not None:
            results = (errors**2 * data.weights if scorer is None else data.y - errors).T
            attributes["cv_results_"] = (results if inputs.y_ndim == 2 else results[:, 0]).astype(
                inputs.dtype
            )
        return attributes, shortfall


def _one_alpha_each(fits: Fits, chosen: Indices) -> Fits:
    """Each target's fit at its own alpha."""
    names = "values", "intercepts", "gaps", "objectives", "certified", "n_iters", "solvers"
    picked = {name: getattr(fits, name)[chosen, np.arange(chosen.size)][None] for name in names}
    return replace(fits, alphas=fits.alphas[chosen[:1]], **picked)
