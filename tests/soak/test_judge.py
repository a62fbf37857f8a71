"""The soak must pass right answers and catch wrong ones."""

import numpy as np
import pytest

import shrinkage
from soak import checks
from soak.problems import AT_ONE_ALPHA, Problem, draw
from soak.validity import is_separable

# Seeds that once failed, each for another reason.
PAST_FAULTS = {
    "a certificate from moments, under cancelling coefficients": 2573,
    "the same, along a ridge path": 32474,
    "overflow in the fast solver": 7984,
    "overflow in the fast solver, within bounds": 9302,
    "groups with scales that a Gram matrix cannot hold": 304,
    "shared features with large means and no intercept": 3315,
    "a null step refined into noise": 15321,
    "a group fit that strays along a null direction": 10088,
    "grouped columns of very different scales": 18757,
    "curvature that underflows on a whole column": 5885,
    "a grid of equal alphas": 16534,
    "groups at an alpha far below where a cold start can reach": 33002,
    "groups whose gradients the coefficients' last bits swamp": 25371,
    "a group that must enter although its gradient is within round-off": 22883,
    "a dual point that takes several corrections": 4099,
    "grouped classes with large means and no intercept": 3640,
    "a drift of all the classes together, in groups": 18663,
    "a drift of all the classes' intercepts": 64565,
    "a line search misled by round-off in the linear predictor": 4210,
    "a badly fitted row with no curvature left": 51393,
    "a dual step that is long on rows of no weight": 20753,
    "a nearly null direction that small gradients hide": 98224,
    "a dual step whose round-off large means amplify": 31726,
    "hundreds of active features with large means and no intercept": 67624,
    "steps that crawl on a Hessian in single precision": 71725,
    "probabilities that no longer sum to one": 51041,
    "columns that are dependent to within the rounding of their values": 39175,
    "a least-norm solution that multiplies a dependent column's round-off": 45028,
    "QR refinement that diverges on a singular factor": 37755,
    "false separation, where penalised features fit rows perfectly": 12956,
    "false separation on nearly collinear columns": 126565,
    "an overflow that the certificate forgave": 55119,
    "a batch with far more candidates than rows": 67514,
    "a group kept out by the round-off in a much larger column's gradient": 33350,
}


@pytest.mark.parametrize("seed", PAST_FAULTS.values(), ids=PAST_FAULTS)
def test_a_past_fault_stays_fixed(seed):
    assert checks.judge(draw(seed)) == ("certified", "")


@pytest.mark.parametrize("seed", [444, 21305])
def test_lapack_is_never_given_an_empty_matrix(seed, capfd):
    assert checks.judge(draw(seed)) == ("certified", "")
    assert capfd.readouterr() == ("", "")


def test_the_first_problems_are_solved():
    outcomes = {seed: checks.judge(draw(seed)) for seed in range(300)}
    good = "certified", "refused", "warned"
    assert not {seed: found for seed, found in outcomes.items() if found[0] not in good}


def plain_problem(name):
    """The first with this estimator, no hard feature, and something to fit."""
    for problem in map(draw, range(10**5)):
        easy = problem.call == "fit" and not problem.traits and problem.kind != "float32"
        if problem.name == name and easy and np.any((model := checks.fit(problem)).coef_):
            return problem, model
    raise AssertionError(name)


@pytest.mark.parametrize("name", AT_ONE_ALPHA)
def test_an_answer_that_is_slightly_off_is_caught(name):
    problem, model = plain_problem(name)
    right = model.coef_
    with np.errstate(all="ignore"):
        checks.verify(problem, model)
        for model.coef_ in (right * 1.01, right * (np.abs(right) < np.abs(right).max())):
            with pytest.raises(checks.WrongAnswerError, match="not optimal"):
                checks.verify(problem, model)


def test_the_refusal_of_a_valid_problem_fails():
    problem, model = plain_problem("Lasso")
    model.set_params(alpha=-1.0)
    assert checks.judge(problem)[0] == "crashed"


def make_logistic_problem(y):
    X, estimator = np.arange(4.0)[:, None], shrinkage.LogisticRegression(C=np.inf)
    return Problem(estimator, "binomial", X, np.c_[y] * 1.0, None, "array", "fit", ["no penalty"])


def test_an_invalid_problem_must_be_refused(monkeypatch):
    problem = make_logistic_problem([1, 1, 1, 1])
    assert checks.judge(problem)[0] == "refused"
    monkeypatch.setattr(checks, "fit", lambda problem: problem.estimator)
    assert checks.judge(problem)[0] == "wrong"


@pytest.mark.parametrize(("y", "expected"), [([0, 0, 1, 1], True), ([0, 1, 0, 1], False)])
def test_separation_is_decided_independently(y, expected):
    assert is_separable(make_logistic_problem(y)) == expected
