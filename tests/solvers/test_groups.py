"""Group paths on hard designs, judged by a duality gap written from its definition."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.polynomial.legendre import legvander
from numpy.testing import assert_allclose
from sklearn.model_selection import TimeSeriesSplit

from shrinkage import GroupLasso, GroupLassoCV, MultiTaskElasticNet, MultiTaskLasso, fit_path
from shrinkage.solvers.groups import block_path, method
from shrinkage.solvers.groups import path as group_path
from shrinkage.solvers.solution import Stopping
from tests.reference import correlated, deviations, table


def group_gaps(X, y, labels, path, scales=1.0, dual_path=None):
    """Relative gaps at the rescaled residual of `dual_path` or `path`, forgiving no round-off."""
    X, y, n = (X - X.mean(axis=0)) / scales, (y - y.mean(axis=0)).reshape(len(y), -1), len(y)
    roots, gaps = np.sqrt(np.bincount(labels)), []
    coefs, dual_coefs = (each.fits.coefs * scales for each in (path, dual_path or path))
    for alpha, coef, dual_coef in zip(path.alphas, coefs, dual_coefs, strict=True):
        residuals = y - X @ dual_coef.T
        norms, pulls = (
            np.sqrt(np.bincount(labels, (a**2).sum(axis=0))) for a in (coef, residuals.T @ X / n)
        )
        primal = ((y - X @ coef.T) ** 2).sum() / (2 * n) + alpha * roots @ norms
        theta = residuals / max(1, (pulls / roots).max() / alpha)
        gaps.append(1 - np.sum(theta * (y - theta / 2)) / n / primal)
    return np.array(gaps)


def hard_design(kind):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(300, 240))
    X = {
        "one factor": noise + 3 * rng.normal(size=(300, 1)),
        "blocks": 0.1 * noise + rng.normal(size=(300, 8)).repeat(30, axis=1),
        "smooth": noise[:60].cumsum(axis=1)[:, :120],
        "wide": noise.reshape(40, -1)[:, :900],
        "duplicates": np.tile(noise[:50, :30], 2),
        "scales": noise[:, :60] * np.geomspace(1e-3, 1e3, 60) + 1e3,
    }[kind]
    signal = (X[:, ::17] / X[:, ::17].std(axis=0))[:, :6]
    return X, signal @ rng.normal(size=(signal.shape[1], 3)) + rng.normal(size=(len(X), 3))


@pytest.mark.parametrize("kind", ["one factor", "blocks", "smooth", "wide", "duplicates", "scales"])
@pytest.mark.parametrize("grouped", [True, False])
def test_hard_paths_reach_the_tolerance(kind, grouped):
    X, y = hard_design(kind)
    labels, model = np.arange(X.shape[1]), MultiTaskLasso()
    if grouped:
        labels, y = labels // 4, y[:, 0]
        model = GroupLasso(feature_groups=labels)
    assert group_gaps(X, y, labels, fit_path(model, X, y, 30)).max() <= 1e-8


@pytest.mark.parametrize(
    "options", [{}, {"positive": True, "l1_ratio": 0.3}, {"penalty_factor": {0: 0, 1: np.inf}}]
)
@pytest.mark.parametrize("grouped", [True, False])
@pytest.mark.parametrize(
    "forced",
    [
        (block_path, "_sweeps_worth_trying", lambda _: 1),
        (method.GroupDescent, "_problem", lambda *_: None),
        (method, "WIDE", 0),
        (method, "WIDE", np.inf),
    ],
    ids=["Newton", "gradient steps", "columns", "Gram matrix"],
)
def test_each_method_gives_the_same_path(forced, grouped, options, monkeypatch):
    X, y = correlated(0, 40, 90, zeros=0.6)
    model = GroupLasso(feature_groups=np.arange(90) % 25, **options)
    if not grouped:
        model, y = MultiTaskElasticNet(**options), np.column_stack([y, X[:, 7] - y / 2])
    alphas = np.geomspace(1, 0.05, 6)
    expected = fit_path(model, X, y, alphas).coefs
    monkeypatch.setattr(*forced)
    assert_allclose(fit_path(model, sp.csc_array(X), y, alphas).coefs, expected, atol=1e-7)


def test_threads_do_not_change_the_path():
    X, y = hard_design("one factor")
    one, two = (fit_path(MultiTaskLasso(n_jobs=n), X, y, 50).coefs for n in (1, 2))
    assert_allclose(one, two, atol=1e-9)


@pytest.mark.parametrize("standardize", [True, False])
def test_ames_with_a_group_for_each_text_column(data_dir, standardize):
    frame = pd.read_csv(data_dir / "ames.csv.gz", keep_default_na=False, na_values=[""])
    y = frame.pop("SalePrice").to_numpy(float)
    frame = pd.get_dummies(frame.drop(columns=["Order", "PID"]), prefix_sep="=", dtype=float)
    X = frame.fillna(frame.median()).to_numpy()
    labels = pd.factorize(frame.columns.str.split("=").str[0])[0]
    model = GroupLassoCV(feature_groups=labels, standardize=standardize).fit(X, y)
    scales = deviations(X) if standardize else 1.0
    assert group_gaps(X, y, labels, model.path_, scales).max() <= 1e-8


def test_gasoline_spectra_in_bands(data_dir):
    X, y = table(data_dir, "gasoline.csv", "octane")
    labels = np.arange(X.shape[1]) // 10
    path = fit_path(GroupLasso(feature_groups=labels), X, y)
    assert group_gaps(X, y, labels, path).max() <= 1e-8


def test_columns_that_vary_only_in_their_last_digits_are_cross_validated_exactly():
    t, rng = np.arange(60.0), np.random.default_rng(0)
    angles = 2 * np.pi * np.outer(t, [1e-9, 2e-9, 3e-9, 0.5])
    X = np.hstack([np.cos(angles), np.sin(angles), legvander(t / 29.5 - 1, 30)[:, 1:]])
    y, labels = rng.normal(size=60), np.r_[0:4, 0:4, [4] * 30]
    options, splits = {"feature_groups": labels, "standardize": True}, TimeSeriesSplit(5)
    errors = GroupLassoCV(alphas=[0.002], cv=splits, **options).fit(X, y).mse_path_
    for error, (train, test) in zip(errors, splits.split(X), strict=True):
        predicted = GroupLasso(0.002, **options).fit(X[train], y[train]).predict(X[test])
        assert_allclose(error, np.mean((predicted - y[test]) ** 2), rtol=1e-4)


def test_descent_that_stops_a_little_early_is_resumed(monkeypatch):
    aims = []

    def lax(design, targets, penalty, aim, wanted):
        aims.append(aim.tol)
        return method.GroupDescent(design, targets, penalty, Stopping(30 * aim.tol), wanted)

    (X, y), labels = hard_design("wide"), np.arange(900) // 4
    precise = fit_path(GroupLasso(feature_groups=labels, tol=1e-12), X, y[:, 0], 30)
    monkeypatch.setattr(group_path, "GroupDescent", lax)
    monkeypatch.setattr(group_path, "rescued", lambda solution, *_: solution)
    found = fit_path(GroupLasso(feature_groups=labels), X, y[:, 0], 30)
    assert len(aims) == 2
    # Any feasible dual point bounds the optimum. The certificate corrects the fit's own residual,
    # which alone can give a larger gap, so it is checked against a more precise dual point.
    gaps = group_gaps(X, y[:, 0], labels, found, dual_path=precise)
    reported = found.dual_gaps / found.fits.objectives[:, 0]
    assert gaps.max() <= 1e-8
    assert (gaps <= reported + 1e-12).all()
