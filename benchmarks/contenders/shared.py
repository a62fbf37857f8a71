"""What the contenders with scikit-learn's interface have in common."""

import numpy as np
import scipy.sparse as sp

from benchmarks.problem import Answer, Call, Workload

RIDGE_ALPHAS = np.logspace(-2, 5, 100)
SEARCH_SCORE = "neg_mean_squared_error"
RIDGE_RESAMPLES = {"n_resamples": 1000, "size": 0.75}
LASSO_RESAMPLES = {"n_resamples": 200, "size": 1.0}
HALF_SAMPLES = 100


def middle_alpha(w: Workload) -> float:
    return w.alphas[len(w.alphas) // 2]


def fit(model, w: Workload) -> Call:
    """Time one `fit`, and answer at the alpha that the model was given or chose."""

    def read(fitted) -> Answer:
        fitted = getattr(fitted, "best_estimator_", fitted)
        alpha = getattr(fitted, "alpha_", getattr(fitted, "alpha", 0.0))
        return Answer([alpha], fitted.coef_, fitted.intercept_)

    return Call(lambda: model.fit(w.X, w.y), read)


def predictions(model, w: Workload) -> Call:
    model.fit(w.X, w.y)
    return Call(lambda: model.predict(w.X))


def warm_started(model, w: Workload, setting=lambda alpha: {"alpha": alpha}) -> Call:
    """A path from an estimator that has none: each fit starts from the one before."""

    def run():
        coefs, intercepts, estimator = [], [], model()
        for alpha in w.alphas:
            estimator.set_params(**setting(alpha)).fit(w.X, w.y)
            coefs.append(np.copy(estimator.coef_))
            intercepts.append(np.copy(estimator.intercept_))
        return coefs, intercepts

    return Call(run, lambda result: Answer(w.alphas, *result))


def centred_path(solve, w: Workload) -> Call:
    """A path from a function that fits no intercept. The centring is not timed."""
    means, y = np.asarray(w.X.mean(axis=0)).ravel(), np.asfortranarray(w.y - w.y.mean(axis=0))
    if sp.issparse(w.X):
        X, centring = w.X, {"X_offset": means, "X_scale": np.ones_like(means)}
    else:
        X, centring = np.asfortranarray(w.X - means), {}

    def read(result) -> Answer:
        coefs = np.moveaxis(result[1], -1, 0)
        return Answer(w.alphas, coefs, w.y.mean(axis=0) - coefs @ means)

    return Call(lambda: solve(X, y, alphas=w.alphas, **centring), read)
