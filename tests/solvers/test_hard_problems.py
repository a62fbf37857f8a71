"""Real and badly scaled problems. Warnings are errors, so each fit is also certified."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from shrinkage import ElasticNet, Lasso, LinearRegression, Ridge, fit_path
from tests.reference import ames, correlated, deviations, lasso_gaps, reviews, star_design, table

LOADERS = {
    "riboflavin": lambda folder: table(folder, "riboflavin.csv.gz", "y"),
    "gasoline": lambda folder: table(folder, "gasoline.csv", "octane"),
    "ames": ames,
    "we8there": reviews,
}


@pytest.mark.parametrize(
    ("name", "standardize"),
    [(name, False) for name in LOADERS] + [("riboflavin", True), ("ames", True)],
)
def test_whole_path_is_exact_on_real_data(data_dir, name, standardize):
    X, y = LOADERS[name](data_dir)
    path = fit_path(Lasso(standardize=standardize), X, y)
    gaps = lasso_gaps(X, y, path.alphas, path.coefs, deviations(X) if standardize else 1.0)
    assert gaps.shape == (100,)
    assert gaps.max() <= 1e-8


@pytest.mark.parametrize("rows", [100, 200, 300, 400, 500])
def test_whole_path_is_exact_on_the_stars_folds(rows):
    X, y = (part[:rows] for part in star_design())
    path = fit_path(Lasso(), X, y, np.logspace(-3, 4, 30))
    assert lasso_gaps(X, y, path.alphas, path.coefs).max() <= 1e-8


def assert_optimal_in_extended_precision(X, y, alpha, coef):
    """Solve the conditions of optimality on our signs afresh, and check that they all hold."""
    X, y = (np.asarray(a - a.mean(axis=0), np.longdouble) for a in (X.astype(np.longdouble), y))
    active, exact = np.flatnonzero(coef), coef.astype(np.longdouble)
    norms = np.sqrt((X**2).sum(axis=0)).astype(float)
    inverse = np.linalg.pinv(X[:, active].astype(float) / norms[active], rcond=1e-13)
    for _ in range(8):
        pull = (y - X @ exact) @ X / len(y)
        excess = (pull[active] - alpha * np.sign(coef[active])) / norms[active]
        exact[active] += len(y) * (inverse @ (inverse.T @ excess)) / norms[active]
    assert (np.sign(exact) == np.sign(coef)).all()
    assert np.abs(np.delete(pull, active)).max(initial=0) <= alpha * (1 + 1e-6)
    ours, best = (np.mean((y - X @ b) ** 2) / 2 + alpha * np.abs(b).sum() for b in (coef, exact))
    assert ours - best <= 1e-8 * best


@pytest.mark.parametrize("alpha", [1, 0.01])
def test_cold_start_on_unscaled_ames(data_dir, alpha):
    X, y = ames(data_dir)
    assert_optimal_in_extended_precision(X, y, alpha, Lasso(alpha).fit(X, y).coef_)


def filip(data_dir):
    frame = pd.read_csv(data_dir / "nist/filip.csv")
    return frame[["x"]].to_numpy() ** np.arange(1, 11), frame["y"].to_numpy()


def solve_exactly(X, y, ridge, slopes):
    """Solve (X'X + ridge I) β = X'y − slopes, centred, in rational arithmetic."""
    Z = np.vectorize(Fraction)(np.column_stack([X, y]))
    Z = Z - Z.sum(axis=0) / len(Z)
    system = (Z.T @ Z)[:-1]
    for j in range(len(system)):
        system[j, j] += Fraction(ridge)
        system[j, -1] -= Fraction(slopes[j])
    for j in range(len(system)):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    return system[:, -1], Z


@pytest.mark.parametrize("alpha", [1e-3, 1e-6, 1e-9, 1e-12])
def test_lasso_on_polynomial_features(data_dir, alpha):
    X, y = filip(data_dir)
    coef = Lasso(alpha).fit(X, y).coef_
    active = np.flatnonzero(coef)
    exact, Z = solve_exactly(X[:, active], y, 0, len(y) * alpha * np.sign(coef[active]))
    assert_allclose(coef[active], exact.astype(float), rtol=1e-4)
    pull = (Z[:, -1] - Z[:, :-1] @ exact) @ np.vectorize(Fraction)(X) / len(y)
    assert np.abs(pull.astype(float)).max() <= alpha * (1 + 1e-9)


@pytest.mark.parametrize("alpha", [1, 1e-6, 1e-12])
def test_ridge_on_polynomial_features(data_dir, alpha):
    X, y = filip(data_dir)
    exact = solve_exactly(X, y, alpha, np.zeros(10))[0].astype(float)
    assert_allclose(Ridge(alpha).fit(X, y).coef_, exact, rtol=1e-6)


@pytest.mark.parametrize("alpha", [1, 1e-3, 1e-7])
@pytest.mark.parametrize("shape", [(60, 13), (12, 70)])
def test_column_scales_over_twelve_orders_of_magnitude(alpha, shape):
    X, y = correlated(0, *shape)
    X = X * np.logspace(-6, 6, shape[1])
    if shape[0] > shape[1]:
        assert_optimal_in_extended_precision(X, y, alpha, Lasso(alpha).fit(X, y).coef_)
        exact = solve_exactly(X, y, alpha, np.zeros(shape[1]))[0].astype(float)
        assert_allclose(Ridge(alpha).fit(X, y).coef_, exact, rtol=1e-9)
    for model in (Lasso(), ElasticNet(), Ridge()):
        alone = model.set_params(alpha=alpha).fit(X, y).predict(X)
        along = fit_path(model, X, y, alpha * np.logspace(6, 0, 20)).predict(X)[:, -1]
        assert_allclose(alone, along, atol=1e-6)


@pytest.mark.parametrize("shape", [(100, 20), (80, 300)])
def test_noiseless_target_is_recovered(shape):
    X, _ = correlated(0, *shape)
    truth = np.r_[3.0, -2, 1, np.zeros(shape[1] - 3)]
    assert_allclose(Lasso(1e-10).fit(X, X @ truth + 5).coef_, truth, atol=1e-8)


@pytest.mark.parametrize("shape", [(100, 20), (30, 300), (30, 30)])
@pytest.mark.parametrize("model", [Lasso(0), ElasticNet(0), Ridge(0), LinearRegression()])
def test_alpha_zero_is_the_shortest_least_squares_fit(model, shape):
    X, y = correlated(0, *shape)
    X[:, 1], X[1] = X[:, 0], X[0]
    expected = np.linalg.pinv(X - X.mean(axis=0), rcond=1e-10) @ (y - y.mean())
    assert_allclose(model.fit(X, y).coef_, expected, atol=1e-9)


@pytest.mark.parametrize("shape", [(3000, 6), (30, 200)])
@pytest.mark.parametrize("model", [Lasso(0.01), Ridge(), LinearRegression()])
def test_time_stamps_keep_their_digits(model, shape):
    X, y = correlated(0, *shape)
    X = np.round(X * 1024)
    expected = model.fit(X, y).coef_
    assert_allclose(model.fit(X + 2.0**40, y).coef_, expected, rtol=1e-7, atol=1e-13)


def test_stopping_early_warns_with_the_gap():
    X, y = correlated(0, 100, 60)
    with pytest.warns(ConvergenceWarning, match=r"relative duality gap of \d"):
        model = Lasso(1e-3, max_iter=1).fit(X, y)
    assert model.dual_gap_ > 1e-6
