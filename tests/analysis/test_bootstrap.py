import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_regression
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from shrinkage import (
    GLM,
    ElasticNet,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
    bootstrap,
)


def problem(n=80, p=6):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1))) * rng.uniform(0.5, 2, p) + 3
    return X, X[:, 0] - X[:, 1] + rng.normal(size=n)


def assert_equals_plain_fits(estimator, X, y, weights=None, count=6, **arguments):
    result = bootstrap(estimator, X, y, count, sample_weight=weights, random_state=1, **arguments)
    for i in range(count):
        rows = result.rows(i)
        extra = {} if weights is None else {"sample_weight": weights[rows]}
        plain = clone(estimator).fit(X[rows], y[rows], **extra)
        plain = plain[-1] if hasattr(plain, "steps") else plain
        assert_allclose(result.coefs[i], plain.coef_, rtol=1e-8, atol=1e-10)
        assert_allclose(result.intercepts[i], plain.intercept_, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("method", ["pairs", "block"])
@pytest.mark.parametrize("shape", [(80, 6), (30, 70), (300, 110)])
@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(),
        Ridge(),
        Ridge(standardize=True, fit_intercept=False),
        Lasso(0.1),
        Lasso(0.1, positive=True),
        ElasticNet(0.1, standardize=True),
        ElasticNet(0.1, l1_ratio=0, fit_intercept=False, penalty_factor={0: 3.0}),
        Lasso(0.2, penalty_factor={2: 0.0, 0: 2.0}),
    ],
    ids=repr,
)
def test_a_resample_equals_a_plain_fit_on_its_rows(estimator, shape, method):
    X, y = problem(*shape)
    weights = np.arange(y.size) % 4 / 2 if method == "pairs" else None
    assert_equals_plain_fits(estimator, X, y, weights, 3, method=method)


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
@pytest.mark.parametrize(("model", "p"), [(Ridge, 6), (Lasso, 6), (Lasso, 120)])
def test_threads_do_not_change_the_resamples(model, p, n_jobs):
    assert_equals_plain_fits(model(0.1, n_jobs=n_jobs), *problem(400, p), count=40, size=0.75)


@pytest.mark.parametrize("estimator", [Ridge(), Ridge([1, 50]), Lasso(0.1)], ids=repr)
@pytest.mark.parametrize("p", [6, 100])
def test_several_targets_equal_plain_fits(estimator, p):
    X, y = problem(p=p)
    assert_equals_plain_fits(estimator, X, np.column_stack([y, X[:, 2] * y]))


def test_sparse_input_and_pipelines_equal_plain_fits():
    X, y = problem()
    assert_equals_plain_fits(Lasso(0.1), sp.csr_array(X * (X > 3)), y)
    assert_equals_plain_fits(make_pipeline(StandardScaler(), Lasso(0.1)), X, y)


@pytest.mark.parametrize("estimator", [LinearRegression(), Ridge(standardize=True)], ids=repr)
def test_degenerate_resamples_are_solved(estimator):
    """One column is constant without row 0, and another is a copy without row 1."""
    X, y = problem(12, 2)
    X = np.column_stack([X, np.arange(12) == 0, X[:, 0] + (np.arange(12) == 1)])
    assert_equals_plain_fits(estimator, X, y, count=40)


def test_a_column_of_time_stamps_keeps_its_digits():
    X, y = problem()
    near, far = (bootstrap(Ridge(), X + shift, y, 20, random_state=0) for shift in (0, 1e9))
    assert_allclose(far.coefs, near.coefs, atol=1e-6)


def test_resamples_of_one_class_are_solved():
    X, y = np.arange(6.0)[:, None], np.arange(6) == 2
    result = bootstrap(LogisticRegression(), X, y, 30, random_state=0)
    lacking = [2 not in result.rows(i) for i in range(30)]
    assert any(lacking)
    assert not result.coefs[lacking].any()
    assert np.isfinite(result.intercepts).all()


def test_a_level_missing_from_a_resample_has_coefficient_zero():
    levels = pd.DataFrame({"kind": ["a"] + ["b", "c"] * 6})
    result = bootstrap(make_pipeline(OneHotEncoder(), Ridge()), levels, np.arange(13.0), 20)
    assert result.feature_names == ["kind_a", "kind_b", "kind_c"]
    assert_array_equal(result.coefs[:, 0] != 0, [0 in result.rows(i) for i in range(20)])


def test_a_seed_gives_every_estimator_the_same_rows():
    X, y = problem()
    first = bootstrap(Ridge(), X, y, 70, random_state=3)
    second = pickle.loads(pickle.dumps(bootstrap(Lasso(positive=True), X, y, 40, random_state=3)))
    for i in (0, 39):
        assert_array_equal(first.rows(i), second.rows(i))
    assert len({first.rows(i).tobytes() for i in range(70)}) == 70


def test_blocks_are_runs_of_consecutive_rows():
    rows = bootstrap(Ridge(), *problem(), 1, method="block", block_length=8).rows(0)
    assert (np.diff(rows.reshape(10, 8)) == 1).all()


def test_groups_are_drawn_whole():
    groups = np.arange(80) % 16
    counts = np.bincount(bootstrap(Ridge(), *problem(), 1, groups=groups).rows(0), minlength=80)
    assert (counts.reshape(5, 16) == counts[:16]).all()
    assert_equals_plain_fits(Ridge(), *problem(), groups=groups)


@pytest.mark.parametrize("model", [LassoCV, RidgeCV])
def test_a_cv_estimator_tunes_afresh_with_copies_in_one_fold(model):
    (X, y), alphas = problem(p=20), np.geomspace(100, 0.01, 30)
    result = bootstrap(model(alphas=alphas, cv=4), X, y, 6, random_state=0)
    for i in range(6):
        rows = result.rows(i)
        folds = [[np.isin(rows, part) for part in split] for split in KFold(4).split(X)]
        plain = model(alphas=alphas, cv=folds).fit(X[rows], y[rows])
        assert result.alphas[i] == plain.alpha_
        assert_allclose(result.coefs[i], plain.coef_, atol=1e-8)
    assert np.ptp(result.alphas) > 0


def test_copies_of_a_row_do_not_make_noise_look_like_signal():
    noise = np.random.default_rng(0).normal(size=(60, 101))
    result = bootstrap(LassoCV(alphas=20), noise[:, 1:], noise[:, 0], 15, random_state=0)
    assert np.median(np.count_nonzero(result.coefs, axis=1)) <= 5


@pytest.mark.parametrize("method", ["residual", "wild"])
def test_new_targets_give_the_classical_and_the_sandwich_variance(method):
    X, y = problem(60, 3)
    y += (X[:, 0] - 3) * np.random.default_rng(1).normal(size=60)
    solver = np.linalg.pinv(ones_and_X := np.column_stack([np.ones(60), X]))
    squares = (y - ones_and_X @ solver @ y) ** 2 * 60 / 56
    expected = solver**2 @ (squares if method == "wild" else np.full(60, squares.mean()))
    result = bootstrap(LinearRegression(), X, y, 5000, method=method, random_state=0)
    assert_allclose(result.variance, expected[1:], rtol=0.06)
    assert_allclose(result.mean, result.estimate, atol=0.02)


@pytest.mark.parametrize("method", ["residual", "wild"])
@pytest.mark.parametrize("estimator", [Ridge(), Lasso(0.1)], ids=repr)
def test_targets_fitted_together_equal_those_fitted_in_turn(estimator, method):
    X, y = problem()
    together, in_turn = (
        bootstrap(each, X, np.column_stack([y, y**2]), 70, method=method, random_state=0)
        for each in (
            estimator,
            make_pipeline(StandardScaler(with_mean=False, with_std=False), estimator),
        )
    )
    assert_allclose(together.coefs, in_turn.coefs, atol=1e-9)
    assert_allclose(together.intercepts, in_turn.intercepts, atol=1e-8)


def test_ridge_has_a_tenth_of_the_variance_on_collinear_data():
    X, y = make_regression(2000, 3, effective_rank=2, noise=10, random_state=0)
    plain, ridge = (
        bootstrap(each, X, y, size=0.75, random_state=0) for each in (LinearRegression(), Ridge())
    )
    assert plain.rows(0).size == 1500
    assert 7 < plain.variance.sum() / ridge.variance.sum() < 14


@pytest.mark.parametrize(
    ("estimator", "method"),
    [(Ridge(), "pairs"), (Ridge(), "wild"), (Lasso(positive=True), "block")],
)
def test_memory_does_not_grow_with_resamples_times_rows(estimator, method):
    (X, y), peaks = problem(20_000, 2), []
    for count in (5, 64, 320):  # The first run loads the kernels.
        tracemalloc.start()
        bootstrap(clone(estimator).set_params(n_jobs=1), X, y, count, method=method, random_state=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 256 * 20_000  # Less than a byte for each further cell.


def test_fits_that_stop_short_warn_once():
    with pytest.warns(ConvergenceWarning) as caught:
        bootstrap(Lasso(0.001, max_iter=1), *problem(40, 120), 5)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"estimator": StandardScaler()}, "estimator"),
        ({"estimator": Ridge(-1)}, "alpha"),
        ({"n_resamples": 0}, "n_resamples"),
        ({"n_resamples": 2.5}, "n_resamples"),
        ({"size": 0}, "size"),
        ({"size": 500}, "size"),
        ({"size": 0.5, "method": "wild"}, "size"),
        ({"method": "jackknife"}, "method"),
        ({"block_length": 5}, "block_length"),
        ({"block_length": 0, "method": "block"}, "block_length"),
        ({"block_length": 80, "method": "block"}, "block_length"),
        ({"groups": [1, 2]}, "groups"),
        ({"groups": np.zeros(80)}, "groups"),
        ({"groups": [None, "a"] * 40}, "groups"),
        ({"groups": [np.nan, 1.0, 2.0, 3.0] * 20}, "groups"),
        ({"groups": np.arange(80), "method": "block"}, "groups"),
        ({"random_state": -1}, "random_state"),
        ({"sample_weight": np.zeros(80)}, "sample_weight"),
        ({"X": np.full((80, 2), np.nan)}, "X"),
        ({"estimator": GLM(family="gamma"), "y": np.arange(1, 81), "method": "wild"}, "method"),
        ({"estimator": LinearRegression(), "X": np.eye(80), "method": "residual"}, "method"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    X, y = problem()
    with pytest.raises(ValueError, match=named):
        bootstrap(**{"estimator": Ridge(), "X": X, "y": y} | arguments)


@pytest.mark.parametrize("model", [LassoCV, RidgeCV])
def test_a_resample_within_one_fold_keeps_the_alpha_of_all_the_rows(model):
    (X, y), groups = problem(), np.arange(80) % 2
    result = bootstrap(model(cv=2), X, y, 12, groups=groups, random_state=0)
    within = [np.ptp(groups[result.rows(i)]) == 0 for i in range(12)]
    assert any(within)
    assert_allclose(result.alphas[within], model(cv=2).fit(X, y, groups=groups).alpha_)


def test_leave_one_out_leaves_out_every_copy_of_a_row():
    noise = np.random.default_rng(0).normal(size=(40, 101))
    result = bootstrap(RidgeCV([1e-3, 1e5]), noise[:, 1:], noise[:, 0], 20, random_state=0)
    assert np.median(result.alphas) == 1e5  # A copy left in would reward interpolation.


def test_an_indicator_for_each_resampled_group_raises_no_warning():
    rng = np.random.default_rng(0)
    states, x = rng.integers(150, size=1000), rng.normal(size=1000)
    y = x + rng.normal(size=150)[states] + rng.normal(size=1000)
    X = np.column_stack([x, np.eye(150)[states]])
    result = bootstrap(LinearRegression(), X, y, 100, groups=states, random_state=0)
    within_x = x - np.bincount(states, x)[states] / np.bincount(states)[states]
    assert_allclose(result.coefs[:, 0].mean(), within_x @ y / (within_x @ x), atol=0.01)


def test_resamples_of_a_lasso_with_several_optima_equal_plain_fits():
    rng = np.random.default_rng(0)
    levels, log_exposure = rng.integers(4, size=(64, 2)), rng.normal(4, 1, size=64)
    X = np.column_stack([log_exposure, *(np.eye(4)[column] for column in levels.T)])
    y = rng.poisson(np.exp(log_exposure + levels @ [0.2, -0.15] - 2))
    model = GLM(0.01, family="poisson", offset=0)
    result = bootstrap(model, X, y, 20, random_state=0)
    weights = [np.bincount(result.rows(i), minlength=64) for i in range(20)]
    assert_allclose(result.coefs, [model.fit(X, y, w).coef_ for w in weights], atol=1e-7)
