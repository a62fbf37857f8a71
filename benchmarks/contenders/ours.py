"""This package, through the calls that users make, with validation included."""

import numpy as np
import scipy.sparse as sp
from sklearn.model_selection import TimeSeriesSplit

import shrinkage
from benchmarks.contenders import shared
from benchmarks.problem import Answer, Call, Workload


def _estimator(w: Workload):
    match w.model:
        case "lasso" if w.l1_ratio == 1:
            return shrinkage.Lasso()
        case "lasso":
            return shrinkage.ElasticNet(l1_ratio=w.l1_ratio)
        case "binomial":
            return shrinkage.GLM(family="binomial")
        case "multinomial":
            return shrinkage.LogisticRegression(l1_ratio=1.0)
        case "poisson":
            return shrinkage.GLM(family="poisson", offset=w.X.shape[1])
        case "group":
            return shrinkage.GroupLasso(feature_groups=np.arange(w.X.shape[1]) // w.group_size)
        case "multitask":
            return shrinkage.MultiTaskLasso()


def path(w, **options):
    model, p = _estimator(w).set_params(**options), w.X.shape[1]
    X = w.X if w.offset is None else sp.hstack([w.X, w.offset[:, None]], format="csc")
    return Call(
        lambda: shrinkage.fit_path(model, X, w.y, alphas=w.alphas),
        lambda result: Answer(w.alphas, result.coefs[..., :p], result.intercepts),
    )


def cv(w):
    if w.model == "binomial":
        return shared.fit(shrinkage.GLMCV(family="binomial", alphas=w.alphas, cv=w.folds), w)
    return shared.fit(shrinkage.LassoCV(alphas=w.alphas, cv=w.folds), w)


def ridge_search(w):
    model = shrinkage.RidgeCV(alphas=w.alphas, cv=TimeSeriesSplit(), scoring=shared.SEARCH_SCORE)
    return shared.fit(model, w)


def lasso_search(w):
    return shared.fit(shrinkage.LassoCV(alphas=w.alphas, cv=TimeSeriesSplit()), w)


def ridge_loo(w):
    return shared.fit(shrinkage.RidgeCV(alphas=shared.RIDGE_ALPHAS), w)


def ridge(w):
    return shared.fit(shrinkage.Ridge(), w)


def least_squares(w):
    return shared.fit(shrinkage.LinearRegression(), w)


def lasso(w):
    return shared.fit(shrinkage.Lasso(alpha=shared.middle_alpha(w)), w)


def predict(w):
    return shared.predictions(shrinkage.Lasso(alpha=shared.middle_alpha(w)), w)


def ridge_bootstrap(w):
    return _resampled(shrinkage.bootstrap, shrinkage.Ridge(), w, **shared.RIDGE_RESAMPLES)


def lasso_bootstrap(w):
    model = shrinkage.Lasso(alpha=shared.middle_alpha(w))
    return _resampled(shrinkage.bootstrap, model, w, **shared.LASSO_RESAMPLES)


def stability_selection(w):
    return _resampled(shrinkage.stability_selection, shrinkage.Lasso(), w)


def _resampled(method, model, w, **options):
    return Call(lambda: method(model, w.X, w.y, random_state=0, **options))
