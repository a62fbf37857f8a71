"""The lasso and the elastic net."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import MultiOutputMixin
from sklearn.utils.metadata_routing import UNUSED

from shrinkage.estimators import options
from shrinkage.estimators.base import Attributes, Penalised, Regressor
from shrinkage.estimators.incremental import Incremental
from shrinkage.estimators.inputs import Inputs, one_target
from shrinkage.estimators.intervals import PredictsIntervals
from shrinkage.estimators.tuned import Tuned
from shrinkage.runtime.arrays import Array
from shrinkage.selection.least_squares import LeastSquaresModel
from shrinkage.selection.model import Model
from shrinkage.selection.search import Search


@dataclass(kw_only=True, repr=False, eq=False)
class SparseRegressor(Regressor, Penalised):
    """A regressor with a lasso part. Subclasses make `l1_ratio` an argument or a constant."""

    precompute: Any = False
    selection: str = "cyclic"

    def _model(self, inputs: Inputs) -> Model:
        return self._model_with(inputs, self.l1_ratio)

    def _model_with(self, inputs: Inputs, l1_ratio: Any) -> Model:
        return LeastSquaresModel(
            self._penalty(inputs, l1_ratio),
            options.flag(self.fit_intercept, "fit_intercept"),
            options.stopping(self.tol, self.max_iter),
        )


@dataclass(repr=False, eq=False)
class AtOneAlpha(SparseRegressor):
    alpha: float = 1.0
    _: KW_ONLY
    warm_start: bool = False

    def _alphas(self, inputs: Inputs) -> Array:
        return np.array([options.number(self.alpha, "alpha")])

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit to X (an array, sparse matrix or data frame) and y, with optional row weights."""
        return super().fit(X, y, sample_weight)

    __metadata_request__fit: ClassVar[dict[str, Any]] = {"check_input": UNUSED}

    @property
    def sparse_coef_(self) -> Any:
        return sp.csr_matrix(np.atleast_2d(self.coef_))


@dataclass(kw_only=True, repr=False, eq=False)
class AlongPath(PredictsIntervals, SparseRegressor, Tuned):
    eps: float = 1e-3
    precompute: Any = "auto"

    def _inputs(self, X: Any, y: Any, sample_weight: Any) -> Inputs:
        return one_target(super()._inputs(X, y, sample_weight), type(self).__name__)

    def _l1_ratios(self) -> list[float]:
        return options.penalties(self.l1_ratio, "l1_ratio").tolist()

    def _models(self, inputs: Inputs) -> Sequence[Model]:
        return [self._model_with(inputs, ratio) for ratio in self._l1_ratios()]

    def _search_attributes(self, inputs: Inputs, search: Search) -> Attributes:
        assert search.scores is not None
        attributes: Attributes = {"score_path_": np.squeeze(search.scores)}
        if (
            self.scoring in (None, "neg_mean_squared_error")
            and self._default_scoring == "neg_mean_squared_error"
        ):
            attributes["mse_path_"] = -attributes["score_path_"]
        if "l1_ratio" in vars(self):
            attributes["l1_ratio_"] = np.float64(self._l1_ratios()[search.best()[0]])
        if len(search.paths) > 1 and np.ndim(self.alphas) == 0:
            attributes["alphas_"] = np.array([path.alphas for path in search.paths])
        return attributes


@dataclass(kw_only=True, repr=False, eq=False)
class ElasticNet(MultiOutputMixin, Incremental, AtOneAlpha):
    """Minimises Σ w r² / (2 Σ w) + α (ρ‖β‖₁ + (1 − ρ)‖β‖² / 2), where ρ is `l1_ratio`.

    >>> ElasticNet(alpha=1).fit([[0], [1], [2], [3]], [1, 3, 2, 6]).coef_.round(4)
    array([0.7143])
    """

    l1_ratio: float = 0.5


class Lasso(MultiOutputMixin, Incremental, AtOneAlpha):
    """Minimises Σ w r² / (2 Σ w) + α‖β‖₁.

    >>> Lasso(alpha=0.5).fit([[0], [1], [2], [3]], [1, 3, 2, 6]).coef_.round(9)
    array([1.])
    """

    l1_ratio = 1.0


@dataclass(kw_only=True, repr=False, eq=False)
class ElasticNetCV(AlongPath):
    """The elastic net with alpha, and `l1_ratio` if it is a list, chosen by cross-validation."""

    l1_ratio: Any = 0.5


class LassoCV(AlongPath):
    """The lasso with alpha chosen by cross-validation, by default on five consecutive folds."""

    l1_ratio = 1.0
