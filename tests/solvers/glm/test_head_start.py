import numpy as np
import pytest
from numpy.testing import assert_allclose

from shrinkage import GLM
from shrinkage.solvers.glm import newton
from tests.reference import correlated


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("shape", [(200, 12), (25, 40)])
@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0}, {"l1_ratio": 0.5, "bounds": (-0.1, 0.3)}])
def test_head_start_alone_reaches_what_newton_does(family, shape, options, monkeypatch):
    X, signal = correlated(0, *shape)
    X[:, 1], y = X[:, 0], signal > np.median(signal)
    model = GLM(0.01, family=family, **options)
    with monkeypatch.context() as patch:
        patch.setattr(newton, "suits_head_start", lambda problem: False)
        expected = model.fit(X, y).predict(X)
    monkeypatch.setattr(newton, "MOST_STEPS", 0)
    assert_allclose(model.fit(X, y).predict(X), expected, rtol=1e-6)
