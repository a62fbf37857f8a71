import numpy as np
import pytest
from numpy.testing import assert_allclose

from shrinkage.problem.families import Binomial, Gamma, Multinomial, Poisson, Tweedie
from shrinkage.runtime.exponential import HIGHEST, LOWEST, exp

CASES = [
    (Binomial(), [[0, 0.3, 1]]),
    (Poisson(), [[0, 1, 7]]),
    (Gamma(), [[0.1, 1, 7]]),
    (Tweedie(1.3), [[0, 1, 7]]),
    (Multinomial(), np.eye(3)),
]


@pytest.mark.parametrize(("family", "y"), CASES)
def test_derivatives_equal_differences(family, y):
    y = np.array(y, float)
    eta, way = np.random.default_rng(0).normal(size=(2, *y.shape))
    _, residual, curvature = family.evaluate(eta, y)
    up, down = eta + 1e-5 * way, eta - 1e-5 * way
    slope = (family.loss(up, y) - family.loss(down, y)) / 2e-5
    bent = (family.residual(down, y) - family.residual(up, y)) / 2e-5
    assert_allclose(slope, -(residual * way).sum(axis=0), atol=1e-8)
    assert_allclose(family.bend(curvature, way), bent, atol=1e-8)
    terms = list(family.terms(curvature))
    assert_allclose(sum(np.outer(c, h * (c @ way)) for c, h in terms), bent, atol=1e-8)
    assert_allclose(sum(np.outer(c**2, h) for c, h in terms), family.diagonal(curvature))


@pytest.mark.parametrize(("family", "y"), CASES)
def test_extreme_predictors_give_finite_terms(family, y):
    y = np.array(y, float)
    for size in (-1e6, 1e6):
        eta = np.zeros(y.shape)
        eta[0] = size
        assert np.isfinite([*family.evaluate(eta, y), family.residual(eta, y)]).all()


def test_exponential_is_exact_but_for_the_round_off_of_its_argument():
    x = np.concatenate([np.linspace(LOWEST, HIGHEST, 10_001), np.linspace(-2, 2, 10_001)])
    assert (np.abs(exp(x) / np.exp(x) - 1) < 4e-16 * (2 + np.abs(x))).all()
