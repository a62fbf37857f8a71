"""The multi-task, group, relaxed and adaptive lassos."""

import numpy as np
import skglm
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV, KFold

import shrinkage
from benchmarks.everyday.cases import case, counts, dense
from benchmarks.everyday.least_squares import fits

DENSE = {"small": (150, 8), "large": (30_000, 300), "wide": (250, 6_000)}
SEARCHED = {"small": (150, 8), "large": (4_000, 100), "wide": (80, 400)}

for name in "MultiTaskLasso", "MultiTaskElasticNet":
    case(name, **DENSE)(fits(name, dense, 4, alpha=0.1))
    case(f"{name}CV", **SEARCHED)(fits(f"{name}CV", dense, 4))
case("MultiTaskLasso, 40 targets", **DENSE)(fits("MultiTaskLasso", dense, 40, alpha=0.5))


def _group_lassos(columns: int, **options):
    """Groups of four columns, whose norms skglm weights only if it is told to."""
    ours = {"feature_groups": np.arange(columns) // 4, **options}
    return ours, {"groups": 4, "weights": np.full(columns // 4, 2.0), **options}


@case("GroupLasso", "skglm", **DENSE)
def _(rows, columns):
    (X, y), (ours, theirs) = dense(rows, columns), _group_lassos(columns, alpha=0.03)
    return (
        lambda: shrinkage.GroupLasso(**ours).fit(X, y),
        lambda: skglm.GroupLasso(**theirs).fit(X, y),
    )


@case("GroupLassoCV", "skglm in `GridSearchCV`", **SEARCHED)
def _(rows, columns):
    (X, y), (ours, theirs) = dense(rows, columns), _group_lassos(columns)
    alphas = np.geomspace(0.5, 0.005, 20)
    search = GridSearchCV(
        skglm.GroupLasso(**theirs), {"alpha": alphas}, scoring="neg_mean_squared_error"
    )
    return lambda: shrinkage.GroupLassoCV(alphas=alphas, **ours).fit(X, y), lambda: search.fit(X, y)


def _relaxed_path(X, y, alphas):
    """The lasso, and least squares on each new choice of features, blended in five proportions."""
    x_mean, y_mean = X.mean(axis=0), y.mean()
    X, y = X - x_mean, y - y_mean
    shrunk = linear_model.lasso_path(X, y, alphas=alphas)[1].T
    subsets, positions = np.unique(shrunk != 0, axis=0, return_inverse=True)
    free = np.zeros(subsets.shape)
    for coef, chosen in zip(free, subsets, strict=True):
        if chosen.any():
            coef[chosen] = linear_model.LinearRegression().fit(X[:, chosen], y).coef_
    coefs = np.vstack([g * shrunk + (1 - g) * free[positions] for g in np.linspace(0, 1, 5)])
    return coefs, y_mean - coefs @ x_mean


@case("RelaxedLassoCV", "a loop over `lasso_path`", **SEARCHED)
def _(rows, columns):
    X, y = dense(rows, columns)

    def script():
        alphas = np.abs((y - y.mean()) @ X).max() / rows * np.geomspace(1, 1e-3, 100)
        errors = 0.0
        for train, test in KFold(5).split(X):
            coefs, intercepts = _relaxed_path(X[train], y[train], alphas)
            errors += ((X[test] @ coefs.T + intercepts - y[test, None]) ** 2).mean(axis=0)
        return _relaxed_path(X, y, alphas[[errors.argmin() % 100]])

    return lambda: shrinkage.RelaxedLassoCV().fit(X, y), script


def adaptive(data):
    def prepare(rows: int, columns: int):
        X, y = data(rows, columns)

        def script():
            """It fits one first lasso to all the rows, so it does less and its scores leak."""
            sizes = np.abs(linear_model.LassoCV().fit(X, y).coef_)
            kept = np.flatnonzero(sizes)
            return linear_model.LassoCV().fit(X[:, kept] * sizes[kept], y)

        return lambda: shrinkage.AdaptiveLassoCV().fit(X, y), script

    return prepare


case("AdaptiveLassoCV", "`LassoCV` twice", **DENSE | {"wide": (150, 2_000)})(adaptive(dense))
case("AdaptiveLassoCV, sparse", "`LassoCV` twice", small=(400, 900), large=(5_000, 3_000))(
    adaptive(counts)
)
