"""The debiased lasso, for about as many features as rows, or more.

Each coefficient is corrected by z'r / z'x, where r is the fit's residual and z is what a lasso on
the other columns leaves of the feature's column x (Zhang and Zhang, 2014). The correction and its
standard error are divided by 1 − df / n, since the fit has used up that share of the residual
(Bellec and Zhang, 2022).
"""

import numpy as np
from sklearn.model_selection import KFold

from shrinkage.errors import InputError
from shrinkage.estimators.elastic_net import LassoCV
from shrinkage.estimators.refitting import Refitter
from shrinkage.runtime.arrays import Array, chunks
from shrinkage.runtime.progress import advance, steps
from shrinkage.runtime.threads import parallel_map

# Estimates, their standard errors, and the degrees of freedom of their t statistics.
Inference = tuple[Array, Array, float]

MOST_FEATURES, MOST_CELLS, FEWEST_ROWS = 50_000, 2**25, 10


def debias(refitter: Refitter) -> Inference:
    data = refitter.data
    n, p = data.used.size, data.n_features
    if n < FEWEST_ROWS or p > MOST_FEATURES or n * p > MOST_CELLS:
        raise InputError(
            f"X is {n} × {p}, but debiased intervals take at least {FEWEST_ROWS} rows, and at most "
            f"{MOST_FEATURES:,} features and {MOST_CELLS:,} cells."
        )
    design = data.row_design(refitter.final.fit_intercept)
    with steps(np.inf):
        coef, spent = _pilot(refitter)
    freedom = n - spent - design.centred
    errors = design.y[0] - design.times(np.arange(p), coef[None])[0]
    residual = (errors * np.sqrt(design.weights))[design.rows]

    varying = np.flatnonzero(design.diagonal)
    lengths = np.sqrt(design.diagonal[varying])
    columns = np.ascontiguousarray((design.columns(varying) / lengths).T)
    scores = _scores(columns)
    gains = n / freedom / np.vecdot(scores, columns) / lengths
    known = scores.any(axis=1)
    estimate, std_error = coef.copy(), np.full(p, np.inf)
    estimate[varying[known]] += (gains * (scores @ residual))[known]
    std_error[varying[known]] = gains[known] * np.linalg.norm(residual) / np.sqrt(n)
    return estimate, std_error, freedom


def _pilot(refitter: Refitter) -> tuple[Array, float]:
    """The coefficients to correct, and their degrees of freedom.

    The correction leaves a bias in proportion to the pilot's error. So the estimator's own fit is
    used only if it is sparse and, by generalised cross-validation, no worse than a tuned lasso.
    """
    data, final = refitter.data, refitter.final
    n = data.used.size
    folds = KFold(5, shuffle=True, random_state=0).split(data.used)
    lasso = LassoCV(
        alphas=30,
        eps=1e-2,
        cv=[(data.used[train], data.used[test]) for train, test in folds],
        standardize=True,
        fit_intercept=final.fit_intercept,
    )
    lasso.fit(refitter.whole.given.X, data.y[0], refitter.sample_weight)
    sparse = np.flatnonzero(lasso.path_.df <= n / 2)
    pilots = [lasso.path_.coefs[sparse[lasso.cv_mean_[sparse].argmax()]]]
    if np.count_nonzero(own := refitter.estimate.coef[0]) <= n / 2:
        pilots.insert(0, own)
    sizes, design = np.count_nonzero(pilots, axis=1), data.row_design(final.fit_intercept)
    squares = design.residual(np.arange(data.n_features), np.array(pilots), sizes * 0)[1]
    best = (squares / (n - sizes) ** 2).argmin()
    return pilots[best], float(sizes[best])


def _scores(columns: Array) -> Array:
    """For each row of unit length, a unit vector z close to it and far from all the others."""
    # Imported here so that classical intervals never load the compiler.
    from shrinkage.solvers.elastic_net.nodewise import nodewise_scores

    p, n = columns.shape
    limit = np.sqrt(2 * np.log1p(p / n) / n)

    def score(block: slice) -> Array:
        scores = nodewise_scores(columns, np.arange(p)[block], limit)
        advance(len(scores) / p)
        return scores

    return np.vstack([np.empty((0, n)), *parallel_map(score, chunks(p, 64))])
