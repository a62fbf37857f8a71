"""`lasso_path` and `enet_path`, as scikit-learn has them: no intercept, and alphas last."""

import numbers
from typing import Any

import numpy as np

from shrinkage.estimators import options
from shrinkage.estimators.elastic_net import ElasticNet
from shrinkage.estimators.groups import MultiTaskElasticNet
from shrinkage.estimators.path import fit_path

_ONLY_PICK_AN_ALGORITHM = {
    "precompute",
    "Xy",
    "copy_X",
    "coef_init",
    "check_input",
    "do_screening",
    "early_stopping",
}


def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: Any = "deprecated",
    alphas: Any = "warn",
    return_n_iter: bool = False,
    sample_weight: Any = None,
    **params: Any,
) -> tuple[Any, ...]:
    """Decreasing alphas, coefficients of shape (n_features, n_alphas), and duality gaps.

    `alphas` is a list or a count, by default `n_alphas` or 100. Other arguments, such as `positive`
    and `tol`, are those of `ElasticNet`. A 2-D y has the penalty of `MultiTaskElasticNet`, and its
    coefficients a first axis for the targets.
    """
    params = {name: value for name, value in params.items() if name not in _ONLY_PICK_AN_ALGORITHM}
    kind = MultiTaskElasticNet if np.ndim(y) == 2 else ElasticNet
    estimator = kind(l1_ratio=l1_ratio, fit_intercept=False, **params)
    estimator.eps = options.number(eps, "eps", 1e-300, 1)
    if alphas is None or (isinstance(alphas, str) and alphas == "warn"):
        alphas = (
            100 if n_alphas == "deprecated" else options.validate_grid_size(n_alphas, "n_alphas")
        )
    if not isinstance(alphas, numbers.Integral):
        alphas = np.sort(options.penalties(alphas, "alphas"))[::-1]
    path = fit_path(estimator, X, y, alphas, sample_weight=sample_weight)
    single = getattr(X, "dtype", None) == np.float32
    coefs = np.moveaxis(path.coefs, 0, -1).astype(np.float32 if single else np.float64, copy=False)
    result = path.alphas, coefs, path.fits.gaps[:, 0]
    return (*result, path.fits.n_iters[:, 0].tolist()) if return_n_iter else result


def lasso_path(X: Any, y: Any, **params: Any) -> tuple[Any, ...]:
    """`enet_path` with `l1_ratio=1`."""
    return enet_path(X, y, l1_ratio=1.0, **params)
