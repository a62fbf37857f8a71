from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from benchmarks import accuracy, workloads
from benchmarks.problem import Answer, Workload
from tests.reference import cp


def problem(model="lasso", **settings):
    if model != "poisson":
        return workloads.simulate(60, 6, 2, 1e-2, model=model, **settings)
    w, rng = problem(), np.random.default_rng(0)
    offset = rng.normal(size=60)
    y = rng.poisson(np.exp(offset + w.y / 2)).astype(float)
    return replace(w, model=model, y=y, offset=offset).with_grid(1e-2)


def solve(w, alpha):
    Y, (n, p) = w.targets, w.X.shape
    coefs, intercepts = cp.Variable((p, Y.shape[1])), cp.Variable((1, Y.shape[1]))
    eta = w.X @ coefs + np.ones((n, 1)) @ intercepts
    if w.offset is not None:
        eta += w.offset[:, None]
    cumulant = {
        "binomial": cp.logistic(eta),
        "multinomial": cp.log_sum_exp(eta, axis=1),
        "poisson": cp.exp(eta),
    }.get(w.model, cp.square(eta) / 2)
    blocks = cp.reshape(coefs, (p // w.group_size, -1), order="C")
    sizes = cp.abs(coefs) if w.model == "multinomial" else cp.norm(blocks, axis=1)
    penalty = w.l1_ratio * np.sqrt(w.group_size) * cp.sum(sizes)
    penalty += (1 - w.l1_ratio) * cp.sum_squares(coefs) / 2
    objective = (cp.sum(cumulant) - cp.sum(cp.multiply(Y, eta))) / n + alpha * penalty
    cp.Problem(cp.Minimize(objective)).solve(cp.SCS, eps=1e-10, canon_backend="SCIPY")
    return Answer(np.array([alpha]), coefs.value.T[None], intercepts.value)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"l1_ratio": 0.1},
        {"model": "group", "group_size": 2},
        *({"model": model} for model in ("multitask", "binomial", "multinomial", "poisson")),
    ],
    ids=str,
)
@pytest.mark.cvxpy
def test_the_gap_vanishes_at_the_optimum_alone(settings):
    w = problem(**settings)
    exact = solve(w, w.alphas[40])
    shrunk = exact._replace(coefs=0.9 * exact.coefs)
    assert accuracy.worst_gap(w, exact) < 1e-7
    assert accuracy.worst_gap(w, shrunk) > 1e-4
    assert accuracy.coefficient_error(shrunk, exact) == pytest.approx(0.1)
    assert np.abs(solve(w, 1.01 * w.alphas[0]).coefs).max() < 1e-7
    assert np.abs(solve(w, 0.99 * w.alphas[0]).coefs).max() > 1e-4


@pytest.mark.parametrize("shape", [(30, 5), (5, 30)])
def test_the_ridge_reference_is_ridge(shape):
    rng = np.random.default_rng(0)
    w = Workload(rng.normal(3, size=shape), rng.normal(size=shape[0]))
    exact = accuracy.exact_ridge(w, 2.0)
    np.testing.assert_allclose(exact.coefs[0, 0], Ridge(alpha=2).fit(w.X, w.y).coef_)
    assert accuracy.worst_gap(w, exact, ridge=True) < 1e-12
