"""The calls in the manual's table of penalties, taken from the page itself."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import shrinkage
from tests.reference import cp

PAGE = (Path(__file__).parents[2] / "docs/migrating.md").read_text("utf-8")
CALLS = dict(re.findall(r"^\| (.+?) \|.*\| `(.+)` \|$", PAGE.split("## Converting")[1], re.M))

ROWS = np.arange(1, 31)
X = np.sin(np.outer(ROWS, [1, 2, 3]) + np.outer(ROWS**2, [0, 0.1, 0.7]))
y = np.round(4 + 3 * X[:, 0] + X[:, 1] + np.cos(ROWS))
A = 0.3
# The intercept and coefficients at lambda = 0.1, from glmnet_penalties.R.
GLMNET = {
    "glmnet ridge": [3.85941607, 2.88318026, 0.79160281, -0.28703636],
    "glmnet lasso": [3.84582002, 2.89076558, 0.65065455, -0.12495034],
    "glmnet elastic net": [3.85556951, 2.88574191, 0.75166127, -0.24096089],
    "glmnet logistic": [-0.54681044, 1.55433906, 0.00000000, 0.07697223],
    "glmnet Poisson": [1.15134581, 0.86564977, 0.20125173, -0.04587358],
}


def textbook(name, strength):
    beta = cp.Variable(4)
    eta = beta[0] + X @ beta[1:]
    loss = cp.sum_squares(y - eta)
    if "logistic" in name:
        loss = cp.sum(cp.logistic(eta)) - (y > 4) @ eta
    share = {"Textbook lasso": 1, "Textbook elastic net": A}.get(name, 0)
    penalty = share * cp.norm1(beta[1:]) + (1 - share) * cp.sum_squares(beta[1:])
    cp.Problem(cp.Minimize(loss + strength * penalty)).solve(solver=cp.CLARABEL)
    return beta.value


@pytest.mark.parametrize(
    "name",
    [
        *GLMNET,
        *(pytest.param(name, marks=pytest.mark.cvxpy) for name in CALLS if name not in GLMNET),
    ],
)
def test_a_converted_penalty_gives_the_same_fit(name):
    strength = 0.1 if name in GLMNET else 5.0
    names = {"λ": strength, "a": A, "n": len(y), "s": y.std()}
    model = eval(f"shrinkage.{CALLS[name]}", {"shrinkage": shrinkage} | names)
    model.fit(X, y > 4 if "logistic" in name else y)
    expected = GLMNET[name] if name in GLMNET else textbook(name, strength)
    assert_allclose(np.append(model.intercept_, model.coef_), expected, atol=1e-4)
