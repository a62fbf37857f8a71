import numpy as np
import pytest

from shrinkage import ElasticNet
from shrinkage.designs.root import precise
from shrinkage.problem.certificate import certify_all
from shrinkage.problem.least_squares import LeastSquares
from tests.reference import correlated


@pytest.mark.parametrize("by_qr", [False, True])
@pytest.mark.parametrize("spread", [0, 6])
@pytest.mark.parametrize("shape", [(50, 8), (20, 90)])
@pytest.mark.parametrize(
    "options",
    [
        {"l1_ratio": 1},
        {"l1_ratio": 0.5},
        {"l1_ratio": 0},
        {"l1_ratio": 1, "bounds": (-0.3, 0.5)},
        {"l1_ratio": 1, "penalty_factor": {0: 0}},
    ],
)
def test_gap_bounds_the_loss_of_perturbed_answers(options, shape, spread, by_qr):
    X, y = correlated(3, *shape)
    X = X * np.logspace(-spread, spread, shape[1])
    estimator = ElasticNet(0.05, **options).fit(X, y)
    inputs = estimator._inputs(X, y, None)
    design = inputs.data.design(True)
    penalty = estimator._model(inputs).penalty(design)
    loss = LeastSquares(precise(design) if by_qr else design, np.array([0]))

    rng, best = np.random.default_rng(0), estimator.coef_
    sizes = np.logspace(-7, 0, 30)[:, None]
    noise = sizes * rng.normal(size=(30, shape[1]))
    trials = np.vstack(
        [best * (1 + noise), best + noise / X.std(axis=0), best * (1 - np.eye(shape[1]))]
    )
    trials = np.clip(trials, penalty.lower, penalty.upper)

    def objective(coefs):
        ratio, factors = (
            options["l1_ratio"],
            np.r_["penalty_factor" not in options, np.ones(shape[1] - 1)],
        )
        cost = (ratio * np.abs(coefs) + (1 - ratio) * coefs**2 / 2) @ factors
        return np.var(y - coefs @ X.T, axis=-1) / 2 + 0.05 * cost

    excess = objective(trials) - objective(best)
    with np.errstate(all="ignore"):
        proof = certify_all(loss, penalty, np.full(len(trials), 0.05), trials[:, None], 1e-8)
    wrong = excess > 1.01e-8 * objective(trials)
    assert wrong.sum() > 20
    assert not proof.certified[wrong].any()
    assert (proof.gaps[wrong] >= 0.9999 * excess[wrong]).all()
