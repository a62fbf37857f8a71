"""Least squares, ridge, the lasso and the elastic net."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn import linear_model

import shrinkage
from benchmarks.everyday.cases import case, counts, dense, one_hot

DENSE = {"small": (150, 8), "large": (30_000, 300), "wide": (250, 6_000)}
SPARSE = {"small": (400, 900), "large": (60_000, 20_000)}


def framed(*size):
    X, y = dense(*size)
    return pd.DataFrame(X).add_prefix("x"), y


def fits(name: str, data, targets: int = 0, **options):
    def prepare(rows: int, columns: int):
        X, y = data(rows, columns, targets)
        ours, theirs = getattr(shrinkage, name), getattr(linear_model, name)
        return lambda: ours(**options).fit(X, y), lambda: theirs(**options).fit(X, y)

    return prepare


for name in "LinearRegression", "Ridge", "LassoCV", "ElasticNetCV":
    case(name, **DENSE)(fits(name, dense))
for name in "Lasso", "ElasticNet":
    case(name, **DENSE)(fits(name, dense, alpha=0.02))
    case(f"{name}, sparse", **SPARSE)(fits(name, counts, alpha=3e-4))
for name in "LinearRegression", "Ridge":
    case(f"{name}, sparse", **SPARSE)(fits(name, counts))
    case(f"{name}, one-hot", small=(500, 120), large=(200_000, 6_000))(fits(name, one_hot))
# At the largest sparse size, scikit-learn's search takes minutes.
case("LassoCV, sparse", small=(400, 900), large=(2_000, 3_000))(fits("LassoCV", counts))
case("RidgeCV, sparse", **SPARSE)(fits("RidgeCV", counts, alphas=[0.1, 1, 10], cv=5))
for name in "LinearRegression", "Ridge":
    case(f"{name}, 20 targets", **DENSE)(fits(name, dense, 20))
# Left to their defaults, we try 100 alphas and scikit-learn 3.
for label, options in {
    "defaults": {},
    "3 alphas": {"alphas": [0.1, 1, 10]},
    "100 alphas": {"alphas": np.geomspace(1e-2, 1e5, 100)},
}.items():
    case(f"RidgeCV, {label}", **DENSE)(fits("RidgeCV", dense, **options))
case("RidgeCV, 3 alphas, 20 targets", **DENSE)(fits("RidgeCV", dense, 20, alphas=[0.1, 1, 10]))
case("Lasso, data frame", **DENSE)(fits("Lasso", framed, alpha=0.02))
case("Lasso, 20 targets", **DENSE)(fits("Lasso", dense, 20, alpha=0.02))
for name in "LinearRegression", "Ridge":
    case(f"{name}, positive", **DENSE)(fits(name, dense, positive=True))


def paths(name: str):
    def prepare(rows: int, columns: int):
        X, y = dense(rows, columns)
        X, y = np.asfortranarray(X - X.mean(axis=0)), y - y.mean()
        return lambda: getattr(shrinkage, name)(X, y), lambda: getattr(linear_model, name)(X, y)

    return prepare


for name in "lasso_path", "enet_path":
    case(name, **DENSE)(paths(name))


@case("fit_path", "`lasso_path`", **DENSE)
def _(rows, columns):
    X, y = dense(rows, columns)
    return (
        lambda: shrinkage.fit_path(shrinkage.Lasso(), X, y),
        lambda: linear_model.lasso_path(X - X.mean(axis=0), y - y.mean()),
    )


def uses(method: str, data):
    def prepare(rows: int, columns: int):
        X, y = data(rows, columns)
        given = (X, y) if method == "score" else (X,)
        models = shrinkage.Ridge().fit(X, y), linear_model.Ridge().fit(X, y)
        return tuple(partial(getattr(model, method), *given) for model in models)

    return prepare


for method in "predict", "score":
    case(method, **DENSE)(uses(method, dense))
case("predict, sparse", **SPARSE)(uses("predict", counts))
case("predict, data frame", **DENSE)(uses("predict", framed))


@case("partial_fit, 10 batches", "`Ridge` on all rows so far", small=(150, 8), large=(30_000, 300))
def _(rows, columns):
    X, y = dense(rows, columns)
    ends = np.arange(1, 11) * rows // 10

    def ours():
        model = shrinkage.Ridge()
        for part, target in zip(np.split(X, ends[:-1]), np.split(y, ends[:-1]), strict=True):
            model.partial_fit(part, target)

    return ours, lambda: [linear_model.Ridge().fit(X[:end], y[:end]) for end in ends]
