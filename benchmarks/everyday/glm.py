"""Logistic regression and the other generalised linear models."""

import numpy as np
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV

import shrinkage
from benchmarks.everyday.cases import case, classes, counts, dense

DENSE = {"small": (150, 8), "large": (20_000, 200), "wide": (250, 6_000)}
SPARSE = {"small": (400, 900), "large": (60_000, 20_000)}
# For the alternative's slower solvers, and for searches.
MODEST = {"small": (150, 8), "large": (4_000, 100), "wide": (120, 1_500)}
MODEST_SPARSE = {"small": (400, 900), "large": (6_000, 3_000)}


def classifiers(name: str, data, count: int = 2, **options):
    def prepare(rows: int, columns: int):
        X, y = data(rows, columns)
        ours, theirs, y = getattr(shrinkage, name), getattr(linear_model, name), classes(y, count)
        return lambda: ours(**options).fit(X, y), lambda: theirs(**options).fit(X, y)

    return prepare


LASSO, NET = {"l1_ratio": 1, "solver": "liblinear"}, {"l1_ratio": 0.5, "solver": "saga"}
for label, sizes, data, count, options in [
    ("", DENSE, dense, 2, {}),
    (", lasso", DENSE, dense, 2, LASSO),
    (", elastic net", MODEST, dense, 2, NET),
    (", unpenalised", {size: DENSE[size] for size in ("small", "large")}, dense, 2, {"C": np.inf}),
    (", 5 classes", DENSE, dense, 5, {}),
    (", 5 classes, lasso", MODEST, dense, 5, LASSO | {"solver": "saga"}),
    (", sparse", SPARSE, counts, 2, {}),
    (", sparse, lasso", SPARSE, counts, 2, LASSO),
    (", sparse, 5 classes", SPARSE, counts, 5, {}),
]:
    case(f"LogisticRegression{label}", **sizes)(
        classifiers("LogisticRegression", data, count, **options)
    )
for label, sizes, data, count, options in [
    ("", MODEST, dense, 2, {}),
    (", lasso", MODEST, dense, 2, {"l1_ratios": [1], "solver": "liblinear"}),
    (", 5 classes", MODEST, dense, 5, {}),
    (", sparse", MODEST_SPARSE, counts, 2, {}),
]:
    case(f"LogisticRegressionCV{label}", **sizes)(
        classifiers("LogisticRegressionCV", data, count, **options)
    )


def probabilities(count: int):
    def prepare(rows: int, columns: int):
        X, y = dense(rows, columns)
        ours = shrinkage.LogisticRegression().fit(X, classes(y, count))
        theirs = linear_model.LogisticRegression().fit(X, classes(y, count))
        return lambda: ours.predict_proba(X), lambda: theirs.predict_proba(X)

    return prepare


case("predict_proba", **DENSE)(probabilities(2))
case("predict_proba, 5 classes", **DENSE)(probabilities(5))

REGRESSORS = {
    "poisson": linear_model.PoissonRegressor,
    "gamma": linear_model.GammaRegressor,
    "tweedie": lambda **options: linear_model.TweedieRegressor(power=1.5, **options),
}


def amounts(y: np.ndarray, family: str) -> np.ndarray:
    rng, mean = np.random.default_rng(0), np.exp((y - y.mean()) / 2)
    events = rng.poisson(mean)
    return {"poisson": events, "gamma": rng.gamma(2, mean), "tweedie": rng.gamma(events)}[family]


def regressors(family: str, data, alpha: float):
    def prepare(rows: int, columns: int):
        X, y = data(rows, columns)
        y = amounts(y, family)
        return (
            lambda: shrinkage.GLM(alpha, family=family, l1_ratio=0).fit(X, y),
            lambda: REGRESSORS[family](alpha=alpha).fit(X, y),
        )

    return prepare


for family in REGRESSORS:
    case(f"GLM, {family}", **DENSE)(regressors(family, dense, 0.1))
case("GLM, poisson, sparse", **SPARSE)(regressors("poisson", counts, 1e-3))


@case("GLMCV, poisson", "`GridSearchCV`", **MODEST)
def _(rows, columns):
    X, y = dense(rows, columns)
    y, alphas = amounts(y, "poisson"), np.logspace(1, -3, 10)
    return (
        lambda: shrinkage.GLMCV(family="poisson", l1_ratio=0, alphas=alphas, cv=5).fit(X, y),
        lambda: GridSearchCV(linear_model.PoissonRegressor(), {"alpha": alphas}, cv=5).fit(X, y),
    )
