"""scikit-learn, with the loops that its users write where it has no function."""

from functools import partial

import numpy as np
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

from benchmarks.contenders import shared
from benchmarks.problem import Call


def path(w):
    if w.model in ("lasso", "multitask"):
        return shared.centred_path(partial(linear_model.enet_path, l1_ratio=w.l1_ratio), w)
    # Its other lasso solver, liblinear, penalises the intercept.
    model = partial(linear_model.LogisticRegression, l1_ratio=1, solver="saga", warm_start=True)
    return shared.warm_started(model, w, lambda alpha: {"C": 1 / (alpha * len(w.y))})


def cv(w, threads):
    return shared.fit(linear_model.LassoCV(alphas=w.alphas, cv=w.folds, n_jobs=threads), w)


def ridge_search(w):
    return _search(linear_model.Ridge(), w)


def lasso_search(w):
    return _search(linear_model.Lasso(), w)


def _search(model, w):
    grid = {"alpha": w.alphas}
    return shared.fit(
        GridSearchCV(model, grid, cv=TimeSeriesSplit(), scoring=shared.SEARCH_SCORE), w
    )


def ridge_loo(w):
    return shared.fit(linear_model.RidgeCV(alphas=shared.RIDGE_ALPHAS), w)


def ridge(w):
    return shared.fit(linear_model.Ridge(), w)


def least_squares(w):
    return shared.fit(linear_model.LinearRegression(), w)


def lasso(w):
    return shared.fit(linear_model.Lasso(alpha=shared.middle_alpha(w)), w)


def predict(w):
    return shared.predictions(linear_model.Lasso(alpha=shared.middle_alpha(w)), w)


def ridge_bootstrap(w):
    return _bootstrap(linear_model.Ridge(), w, **shared.RIDGE_RESAMPLES)


def lasso_bootstrap(w):
    return _bootstrap(linear_model.Lasso(alpha=shared.middle_alpha(w)), w, **shared.LASSO_RESAMPLES)


def _bootstrap(model, w, n_resamples, size):
    def run():
        draws = np.random.default_rng(0).integers(
            len(w.y), size=(n_resamples, int(size * len(w.y)))
        )
        return [model.fit(w.X[rows], w.y[rows]).coef_ for rows in draws]

    return Call(run)


def stability_selection(w):
    """On each half-sample, the first q features to enter, with q set for one false selection.

    Least-angle regression stops at exactly that point, so it does less work than a grid.
    """
    n, p = w.X.shape
    q = int(np.sqrt((2 * 0.6 - 1) * p))

    def run():
        rng, counts = np.random.default_rng(0), np.zeros(p)
        for _ in range(shared.HALF_SAMPLES // 2):
            for rows in rng.permutation(n)[: n - n % 2].reshape(2, -1):
                X, y = w.X[rows] - w.X[rows].mean(axis=0), w.y[rows] - w.y[rows].mean()
                counts[linear_model.lars_path(X, y, method="lasso", max_iter=q)[1]] += 1
        return counts / shared.HALF_SAMPLES

    return Call(run)
