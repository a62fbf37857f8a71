"""Resampling, intervals and comparison. The alternatives need the `bench` extra."""

import numpy as np
from sklearn import linear_model
from sklearn.model_selection import cross_validate
from sklearn.utils import resample

import shrinkage
from benchmarks.everyday.cases import case, classes, dense

LOOP = "a loop of scikit-learn"


def bootstraps(name: str, **options):
    def prepare(rows: int, columns: int, count: int):
        X, y = dense(rows, columns)
        y = classes(y) if name == "LogisticRegression" else y
        ours, theirs = getattr(shrinkage, name), getattr(linear_model, name)
        return (
            lambda: shrinkage.bootstrap(ours(**options), X, y, count),
            lambda: [theirs(**options).fit(*resample(X, y)).coef_ for _ in range(count)],
        )

    return prepare


RESAMPLES = {"small": (150, 8, 200), "large": (10_000, 120, 30)}
case("bootstrap, Ridge", LOOP, **RESAMPLES)(bootstraps("Ridge"))
case("bootstrap, Lasso", LOOP, **RESAMPLES)(bootstraps("Lasso", alpha=0.02))
case("bootstrap, LogisticRegression", LOOP, small=(150, 8, 200), large=(10_000, 120, 4))(
    bootstraps("LogisticRegression")
)
case("bootstrap, LassoCV", LOOP, small=(150, 8, 20), large=(10_000, 120, 8))(bootstraps("LassoCV"))


@case("bias_variance", "a loop of `lasso_path`", small=(150, 8, 200), large=(10_000, 120, 30))
def _(rows, columns, count):
    X, y = dense(rows, columns)
    alphas = np.geomspace(1, 1e-3, 30)

    def loop():
        samples = (resample(X, y) for _ in range(count))
        paths = [linear_model.lasso_path(*centred(*each), alphas=alphas)[1] for each in samples]
        bias = np.mean(paths, axis=0).T - linear_model.LinearRegression().fit(X, y).coef_
        return (bias**2).sum(axis=1), np.var(paths, axis=0).sum(axis=0)

    return lambda: shrinkage.bias_variance(shrinkage.Lasso(), X, y, alphas, count), loop


@case("stability_selection", "a loop of `lars_path`", small=(150, 30), large=(1_000, 2_000))
def _(rows, columns):
    X, y = dense(rows, columns)
    rng, entering = np.random.default_rng(0), int(np.sqrt(0.2 * columns))

    def first(half):
        path = linear_model.lars_path(*centred(X[half], y[half]), max_iter=entering, method="lasso")
        return path[2].any(axis=1)

    def loop():
        halves = [half for _ in range(50) for half in rng.permutation(rows).reshape(2, -1)]
        return np.mean([first(half) for half in halves], axis=0)

    return lambda: shrinkage.stability_selection(shrinkage.Lasso(), X, y), loop


def centred(X, y):
    return X - X.mean(axis=0), y - y.mean()


@case("confidence_intervals", "statsmodels", small=(150, 8), large=(30_000, 300))
def _(rows, columns):
    from statsmodels.api import OLS, add_constant

    X, y = dense(rows, columns)

    def classical():
        fit = OLS(y, add_constant(X)).fit()
        return fit.conf_int(), fit.pvalues

    return lambda: shrinkage.confidence_intervals(shrinkage.LinearRegression(), X, y), classical


@case("confidence_intervals, debiased", "hidimstat", small=(40, 60), large=(200, 500))
def _(rows, columns):
    from hidimstat import DesparsifiedLasso

    X, y = dense(rows, columns)
    return (
        lambda: shrinkage.confidence_intervals(shrinkage.LassoCV(), X, y),
        lambda: DesparsifiedLasso().fit_importance(X, y),
    )


@case("compare", "`cross_validate`", small=(150, 8), large=(10_000, 120))
def _(rows, columns):
    X, y = dense(rows, columns)

    def models(library):
        return {name: getattr(library, name)() for name in ("LinearRegression", "Ridge", "LassoCV")}

    return (
        lambda: shrinkage.compare(models(shrinkage), X, y),
        lambda: [cross_validate(model, X, y) for model in models(linear_model).values()],
    )


@case("fit and predict_interval", "MAPIE", small=(150, 8), large=(5_000, 120))
def _(rows, columns):
    from mapie.regression import CrossConformalRegressor

    X, y = dense(rows, columns)

    def conformal():
        model = CrossConformalRegressor(linear_model.RidgeCV())
        return model.fit_conformalize(X, y).predict_interval(X[:1000])

    return lambda: shrinkage.RidgeCV().fit(X, y).predict_interval(X[:1000]), conformal
