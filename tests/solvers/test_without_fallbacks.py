"""Each solver certifies its own problems, with nothing to solve them again.

A fallback would hide a broken solver behind a correct, slower result.
"""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from shrinkage import GLM, ElasticNet, GroupLasso, Lasso, MultiTaskLasso, Ridge, fit_path
from shrinkage.solvers import rescue
from shrinkage.solvers.elastic_net.active_set import ActiveSet
from shrinkage.solvers.ridge import path as ridge_path
from shrinkage.solvers.solution import Solution, Solver
from tests.reference import correlated


@pytest.fixture
def _disable_fallbacks(monkeypatch):
    monkeypatch.setattr(Solution, "stalled", lambda self, _: np.zeros(self.gaps.size, bool))
    for module in rescue, ridge_path:
        monkeypatch.setattr(module, "precise", lambda design: None)


def make_sparse(n, p, density):
    rng = np.random.default_rng(0)
    X = sp.random_array((n, p), density=density, format="csc", rng=rng)
    return X, X[:, :50] @ rng.normal(size=50) + 0.3 * rng.normal(size=n)


def make_binary(X, signal):
    noise = np.random.default_rng(1).logistic(size=signal.size)
    return X, (signal - signal.mean()) / signal.std() > noise / 2


def make_two_targets(X, y):
    return X, np.column_stack([y, X[:, 0] - y])


def make_groups(p, size):
    return GroupLasso(feature_groups=np.arange(p) // size)


def make_smooth_columns():
    X, y = correlated(0, 100, 40)
    return X.cumsum(axis=1).cumsum(axis=1), y


LOGISTIC_LASSO, LOGISTIC_RIDGE = (GLM(family="binomial", l1_ratio=ratio) for ratio in (1, 0))
# For each solver: an estimator, a function that makes its data, and the alphas.
CASES = {
    Solver.CHOLESKY: (Ridge(), lambda: correlated(0, 100, 20), [1.0]),
    Solver.PRIMAL_DECOMPOSITION: (Ridge(), lambda: correlated(0, 100, 20), 20),
    Solver.DUAL_DECOMPOSITION: (Ridge(), lambda: correlated(0, 20, 100), 20),
    Solver.CONJUGATE_GRADIENTS: (Ridge(), lambda: make_sparse(4000, 3500, 0.002), [1.0]),
    Solver.ACTIVE_SET: (Lasso(), lambda: correlated(0, 100, 300), 30),
    Solver.COORDINATE_DESCENT: (Lasso(), lambda: make_sparse(3000, 2000, 0.005), [3e-5]),
    Solver.DUAL_NEWTON: (ElasticNet(l1_ratio=0.01), lambda: correlated(0, 60, 900), [0.5, 0.3]),
    Solver.PROXIMAL_DESCENT: (make_groups(6, 2), lambda: correlated(0, 100, 6), [0.1]),
    Solver.BLOCK_DESCENT: (
        MultiTaskLasso(),
        lambda: make_two_targets(*correlated(0, 500, 250)),
        20,
    ),
    Solver.GROUP_NEWTON: (make_groups(40, 2), make_smooth_columns, [1e-3]),
    Solver.ACCELERATED_GRADIENT: (
        make_groups(2000, 500),
        lambda: make_sparse(900, 2000, 0.01),
        [1e-3],
    ),
    Solver.DENSE_NEWTON: (LOGISTIC_LASSO, lambda: make_binary(*correlated(0, 200, 10)), [0.01]),
    Solver.PROXIMAL_NEWTON: (LOGISTIC_LASSO, lambda: make_binary(*correlated(0, 2000, 80)), [1e-3]),
    Solver.ITERATIVE_NEWTON: (
        LOGISTIC_RIDGE,
        lambda: make_binary(*make_sparse(3000, 5000, 0.005)),
        [1e-3],
    ),
    Solver.BATCHED_NEWTON: (LOGISTIC_LASSO, lambda: make_binary(*correlated(0, 1000, 30)), 60),
    Solver.KERNEL_NEWTON: (LOGISTIC_RIDGE, lambda: make_binary(*correlated(0, 40, 500)), 10),
}


def test_every_solver_has_a_case():
    assert set(Solver) - set(CASES) == {Solver.CLOSED_FORM, Solver.QR}


@pytest.mark.usefixtures("_disable_fallbacks")
@pytest.mark.parametrize("solver", CASES, ids=lambda solver: solver.name)
def test_a_solver_certifies_its_problem_alone(solver):
    estimator, make_data, alphas = CASES[solver]
    fits = fit_path(estimator, *make_data(), alphas).fits
    assert fits.certified.all()
    # A batch continues a path, so its first alphas come from another solver.
    skipped = 2 if solver == Solver.BATCHED_NEWTON else 0
    assert {Solver(value) for value in fits.solvers[skipped:].flat} == {solver}


def break_active_set(monkeypatch):
    run = ActiveSet.run

    def run_with_error(self, alphas):
        coefs, steps = run(self, alphas)
        return 1.01 * coefs, steps

    monkeypatch.setattr(ActiveSet, "run", run_with_error)


def test_a_fallback_is_recorded(monkeypatch):
    X, y = correlated(0, 100, 10)
    expected = Lasso(0.1).fit(X, y).coef_
    break_active_set(monkeypatch)
    fits = fit_path(Lasso(), X, y, [0.1]).fits
    assert fits.solvers.item() == Solver.QR
    np.testing.assert_allclose(fits.coefs[0, 0], expected, atol=1e-10)


@pytest.mark.usefixtures("_disable_fallbacks")
def test_a_broken_solver_fails_without_its_fallback(monkeypatch):
    break_active_set(monkeypatch)
    with pytest.warns(ConvergenceWarning):
        Lasso(0.1).fit(*correlated(0, 100, 10))
