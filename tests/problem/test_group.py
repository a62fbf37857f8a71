"""The group penalty's certificate accepts the optimum, and never understates an error."""

import numpy as np
import pytest

from shrinkage import GroupLasso, MultiTaskElasticNet
from shrinkage.problem.certificate import certify_all
from shrinkage.problem.least_squares import LeastSquares
from shrinkage.runtime.arrays import EPS
from tests.reference import correlated

GROUPS = np.arange(12) // 3


@pytest.mark.parametrize(
    "options", [{}, {"positive": True}, {"penalty_factor": {0: 0, 4: 3}, "standardize": True}]
)
@pytest.mark.parametrize(
    "estimator",
    [
        GroupLasso(0.2, feature_groups=GROUPS),
        GroupLasso(0.2, feature_groups=GROUPS, l1_ratio=0.4),
        MultiTaskElasticNet(0.2, l1_ratio=1),
        MultiTaskElasticNet(0.2, l1_ratio=0.5),
    ],
)
def test_the_gap_bounds_the_error_of_a_perturbed_answer(estimator, options):
    X, y = correlated(0, 30, 12)
    y = y if isinstance(estimator, GroupLasso) else np.column_stack([y, X[:, 6] - y])
    estimator = type(estimator)(**estimator.get_params() | options).fit(X, y)
    inputs = estimator._inputs(X, y, None)
    model, best = estimator._model(inputs), np.atleast_2d(estimator.coef_)
    design = model.design(inputs.data)
    penalty = model.grouped(model.penalty(design))

    noise = np.random.default_rng(0).normal(size=(30, *best.shape))
    noise *= np.geomspace(1e-7, 1, 30)[:, None, None]
    dropped = best * (GROUPS[np.abs(best[0]).argmax()] != GROUPS)
    coefs = np.concatenate([[best, dropped], best + noise, best * (1 + noise)])
    coefs = coefs.clip(penalty.separable.lower)
    loss = LeastSquares(design, np.arange(len(best)))
    with np.errstate(all="ignore"):
        proof = certify_all(loss, penalty, np.full(len(coefs), 0.2), coefs, 1e-8)
    errors = proof.objectives - proof.objectives[0]
    wrong = errors > 1e-8 * proof.objectives
    assert proof.certified[0]
    assert wrong.sum() > 25
    assert not proof.certified[wrong].any()
    assert (errors - proof.gaps).max() <= 8 * EPS * design.y_square.sum()
