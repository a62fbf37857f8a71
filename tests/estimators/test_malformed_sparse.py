"""SciPy lets a matrix's arrays be changed freely, and compiled code would trust them."""

import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import shrinkage as sh
from tests.reference import correlated

X, y = correlated(0, 40, 6, zeros=0.3)


def setting(part, position, value):
    return lambda matrix: getattr(matrix, part).__setitem__(position, value)


def cutting(part):
    return lambda matrix: setattr(matrix, part, getattr(matrix, part)[:-1])


COMPRESSED = [
    setting("indices", 1, 10**6),
    setting("indices", 1, -1),
    setting("indptr", 1, 10**6),
    setting("indptr", 0, -5),
    setting("indptr", -1, 10**6),
    setting("indptr", -1, 0),
    *map(cutting, ["indices", "indptr", "data"]),
]
DAMAGES = {
    "csr": COMPRESSED,
    "csc": COMPRESSED,
    "bsr": COMPRESSED,
    "coo": [setting("row", 1, 10**6), setting("col", 1, -1), cutting("data")],
    "dia": [cutting("offsets"), cutting("data"), setting("offsets", 0, 0)],
    "lil": [
        lambda matrix: matrix.rows[3].__setitem__(0, 10**6),
        lambda matrix: matrix.data[3].extend([1.0] * 999),
        cutting("rows"),
    ],
    "dok": [lambda matrix: matrix.setdefault((10**6, 0), 1.0)],
}


@pytest.mark.parametrize(
    ("layout", "damage"), [(layout, one) for layout, all_ in DAMAGES.items() for one in all_]
)
def test_damage_to_any_format_is_refused(layout, damage):
    damaged = sp.csr_array(X).asformat(layout)
    damage(damaged)
    with pytest.raises(ValueError, match="X is not a valid sparse matrix"):
        sh.Lasso().fit(damaged, y)


@pytest.mark.parametrize(
    "call",
    [
        lambda bad: sh.LassoCV().fit(bad, y),
        lambda bad: sh.GroupLasso().fit(bad, y),
        lambda bad: sh.LogisticRegression().fit(bad, y > 3),
        lambda bad: sh.Ridge().partial_fit(bad, y),
        lambda bad: sh.Ridge().fit(X, y).predict(bad),
        lambda bad: sh.Ridge().fit(X, bad),
        lambda bad: sh.Ridge(tikhonov=bad).fit(X, y),
        lambda bad: sh.fit_path(sh.Ridge(), X, y).predict(bad),
        lambda bad: sh.lasso_path(bad, y),
        lambda bad: sh.bootstrap(sh.Ridge(), bad, y),
        lambda bad: sh.stability_selection(sh.Lasso(), bad, y),
        lambda bad: sh.confidence_intervals(sh.Lasso(), bad, y),
        lambda bad: sh.compare({"ridge": sh.Ridge()}, bad, y),
    ],
)
def test_every_way_in_checks_the_indices(call):
    damaged = sp.csr_array(X)
    damaged.indices[1] = 6
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        call(damaged)


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array])
def test_unsorted_and_duplicate_indices_are_summed_on_a_copy(layout):
    indices = [2, 0, 2, 2, 1, 0]
    messy = layout(([1.0, 2, 3, 4, 5, 6], indices, [0, 3, 5, 6]), shape=(3, 3))
    messy.has_canonical_format = True  # What SciPy remembers may be out of date.
    for model in (sh.Ridge(), sh.Lasso(0.01)):
        assert_allclose(model.fit(messy, y[:3]).coef_, model.fit(messy.toarray(), y[:3]).coef_)
    assert messy.indices.tolist() == indices
