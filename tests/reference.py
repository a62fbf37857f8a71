"""Independent references: real data, a duality gap written from its definition, and cvxpy."""

import json
import warnings

import lazy_loader
import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.exceptions import SkipTestWarning
from sklearn.utils.estimator_checks import check_estimator

from shrinkage.datasets import load_star

# Loaded on first use, so that only tests with the `cvxpy` marker require it.
cp = lazy_loader.load("cvxpy")


def published(data_dir):
    return json.loads((data_dir / "published.json").read_text())


def table(data_dir, file, target, drop=()):
    """Text as a full set of indicators, and missing numbers at their medians."""
    frame = pd.read_csv(data_dir / file, keep_default_na=False, na_values=[""])
    y = frame.pop(target).to_numpy(float)
    frame = pd.get_dummies(frame.drop(columns=list(drop)), dtype=float)
    return frame.fillna(frame.median()).to_numpy(float), y


def ames(data_dir):
    return table(data_dir, "ames.csv.gz", "SalePrice", ["Order", "PID"])


def reviews(data_dir):
    ratings = pd.read_csv(data_dir / "we8there_ratings.csv")["Overall"].to_numpy(float)
    return sp.csr_array(sp.load_npz(data_dir / "we8there.npz"), dtype=float), ratings


def star_design():
    day, magnitude = load_star()
    angles = 2 * np.pi * np.linspace(1 / 600, 0.5, 200) * day[:, None]
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(600, 400)
    return np.column_stack([np.ones(600), waves]), magnitude


def correlated(seed, n, p, zeros=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) + rng.normal(size=p)
    X[rng.random((n, p)) < zeros] = 0
    return X, X[:, :5] @ rng.normal(size=min(p, 5)) + rng.normal(size=n) + 3


def lasso_gaps(X, y, alphas, coefs, scales=1.0):
    """Relative gaps at the rescaled residual on centred columns, forgiving no round-off."""
    X = X.toarray() if sp.issparse(X) else X
    X, y, coefs, n = (X - X.mean(axis=0)) / scales, y - y.mean(), coefs * scales, len(y)
    residuals = y - coefs @ X.T
    primal = (residuals**2).sum(axis=1) / (2 * n) + alphas * np.abs(coefs).sum(axis=1)
    theta = residuals / np.maximum(1, np.abs(residuals @ X).max(axis=1) / (n * alphas))[:, None]
    return (primal - (theta @ y - (theta**2).sum(axis=1) / 2) / n) / primal


def deviations(X, weights=None):
    spread = np.sqrt(np.cov(X.T, aweights=weights, ddof=0).reshape(X.shape[1], -1).diagonal())
    return np.where(spread > 0, spread, 1.0)


def penalty_term(beta, l1_ratio, factors, scales):
    return (l1_ratio * factors * scales) @ cp.abs(beta) + (
        (1 - l1_ratio) * factors * scales**2 / 2
    ) @ cp.square(beta)


def compare_with_cvxpy(objective, constraints, ours):
    """Assert that `ours`, a value for each variable, is feasible and no worse than cvxpy's."""
    problem = cp.Problem(cp.Minimize(objective), constraints)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        best = problem.solve(solver=cp.CLARABEL)
    for variable, value in ours:
        variable.value = value
    assert all(np.max(constraint.violation()) == 0 for constraint in constraints)
    assert best - 1e-5 * (1 + abs(best)) <= objective.value <= best + 1e-7 * (1 + abs(best))


def assert_passes_checks(estimator):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SkipTestWarning)
        results = check_estimator(estimator, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failed
    # scikit-learn skips this one by itself unless SciPy's array API switch is set.
    assert {r["check_name"] for r in results if r["status"] != "passed"} <= {
        "check_array_api_input"
    }
