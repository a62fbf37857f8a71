import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import lars_path
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from benchmarks import simulations
from shrinkage import GLM, ElasticNet, GroupLasso, Lasso, Ridge, stability_selection

X, y, TRUTH = simulations.World(80, 120, 3).draw(0)


def halves_of(**arguments):
    """The row numbers of each half, as a transformer in a Pipeline sees them."""
    seen = []

    def record(table):
        seen.append(table[:, 0].astype(int))
        return table[:, 1:]

    model = make_pipeline(FunctionTransformer(record), Lasso(n_jobs=1))
    stability_selection(model, np.column_stack([np.arange(80), X]), y, **arguments)
    return seen[1:]


def test_halves_are_complementary_and_keep_groups_whole():
    first, second = halves_of(n_pairs=1, groups=np.arange(80) % 10)
    assert sorted([*first, *second]) == list(range(80))
    assert len(set(first % 10)) == len(set(second % 10)) == 5


@pytest.mark.parametrize("form", [np.asarray, sp.csc_array])
@pytest.mark.parametrize("max_false", [1, 12])
def test_each_half_selects_the_first_features_on_scikit_learns_path(form, max_false):
    result = stability_selection(Lasso(), form(X), y, max_false, n_pairs=4, random_state=0)
    count, tally = int(np.sqrt(max_false * 0.2 * 120)), np.zeros(120)
    for rows in halves_of(n_pairs=4, random_state=0):
        coefs = lars_path(X[rows] - X[rows].mean(axis=0), y[rows], method="lasso")[2]
        entries = np.where(coefs.any(axis=1), (coefs != 0).argmax(axis=1), np.inf)
        tally[entries.argsort()[:count]] += 1
    assert result.n_entering == count
    assert result.false_bound <= max_false
    assert_allclose(result.probabilities, tally / 8)


@pytest.mark.parametrize("case", ["Correlation 0.5", "Pure noise"])
def test_false_selections_stay_within_the_bound(case):
    found = simulations.average(simulations.stability, case, 10)
    assert found["False"] <= found["Bound"] <= 1 + 1e-9
    assert found["True"] == simulations.CASES[simulations.stability][case][1].n_true


def test_standardising_ignores_units_as_a_scaler_in_each_half_does():
    units = np.geomspace(1e-4, 1e4, 120)
    own, scaler = (
        stability_selection(each, X * units + 1e3 * units, y, n_pairs=5, random_state=0)
        for each in (Lasso(standardize=True), make_pipeline(StandardScaler(), Lasso()))
    )
    assert_array_equal(own.probabilities, scaler.probabilities)


def test_threads_do_not_change_the_result():
    one, three = (
        stability_selection(ElasticNet(n_jobs=n), X, y, n_pairs=5, random_state=0) for n in (1, 3)
    )
    assert_array_equal(one.probabilities, three.probabilities)


def test_zero_weight_equals_dropping_the_row():
    weights = np.arange(80) % 3
    kept = weights > 0
    with_zeros = stability_selection(Lasso(), X, y, sample_weight=weights, random_state=0)
    dropped = stability_selection(
        Lasso(), X[kept], y[kept], sample_weight=weights[kept], random_state=0
    )
    assert_array_equal(with_zeros.probabilities, dropped.probabilities)


@pytest.mark.parametrize("model", [GroupLasso(), GLM(family="binomial")], ids=repr)
def test_a_group_of_features_counts_as_one_selection(model):
    model.set_params(feature_groups=np.arange(120) // 6)
    result = stability_selection(model, X, y > 0, n_pairs=3, random_state=0)
    assert result.n_entering == 2  # The root of 0.2 × 20 groups.
    assert result.probabilities.sum() == pytest.approx(12)


def test_only_features_that_the_penalty_decides_on_compete():
    table = pd.DataFrame(X).add_prefix("x").assign(x3=1.0)
    model = GLM(offset="x0", penalty_factor={"x1": 0, "x2": np.inf})
    result = stability_selection(model, table, y, n_pairs=3, random_state=0)
    assert_array_equal(result.probabilities[:4], [0, 1, 0, 0])
    assert result.probabilities[4:].sum() == pytest.approx(result.n_entering)
    assert result.false_bound == pytest.approx(16 / (0.2 * 116))


def test_a_constant_target_selects_nothing():
    assert not stability_selection(Lasso(), X, np.ones(80), n_pairs=2).probabilities.any()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"estimator": Ridge()}, "no lasso part"),
        ({"max_false": -1}, "max_false"),
        ({"max_false": 0.01}, "max_false"),
        ({"threshold": 0.5}, "threshold"),
        ({"threshold": 1.1}, "threshold"),
        ({"n_pairs": 0}, "n_pairs"),
        ({"groups": np.arange(80) % 3}, "four groups"),
        ({"X": X[:, :1]}, "X must have two"),
        ({"X": np.where(X > 3, np.nan, X)}, "NaN"),
        ({"random_state": 0.5}, "random_state"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(ValueError, match=named):
        stability_selection(**{"estimator": Lasso(), "X": X, "y": y} | arguments)
