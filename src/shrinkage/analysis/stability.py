"""Stability selection: keep the features that enter early in most halves of the data.

If each half may select q of p features, at most q² / ((2 × threshold − 1) p) false selections are
expected (Meinshausen and Bühlmann, 2010). Halves come in complementary pairs, for which the bound
holds however few pairs there are (Shah and Samworth, 2013).
"""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from shrinkage.analysis.alignment import Alignment
from shrinkage.analysis.draws import Units, group_codes, seed_from
from shrinkage.analysis.entry import Contest, Homotopy, first_on_grid, penalty_of
from shrinkage.analysis.resampling import in_waves
from shrinkage.analysis.results import Stability
from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.refitting import Case, Refitter
from shrinkage.runtime.arrays import Indices, Mask
from shrinkage.runtime.progress import advance, steps
from shrinkage.selection.model import Model
from shrinkage.selection.relaxed import RelaxedModel


def stability_selection(
    estimator: Any,
    X: Any,
    y: Any,
    max_false: float = 1,
    threshold: float = 0.6,
    *,
    n_pairs: int = 50,
    sample_weight: Any = None,
    groups: Any = None,
    random_state: Any = None,
) -> Stability:
    """Select features so that at most `max_false` of them are expected to be false.

    The estimator must have a lasso part. Its alpha is ignored: in each half of `n_pairs` random
    splits, the penalty falls until as many features have entered as the bound allows. Features in
    at least `threshold` of the halves are selected. The rows of one of `groups` stay in one half.

    >>> from shrinkage import Lasso
    >>> X = np.random.default_rng(0).normal(size=(100, 50))
    >>> stability_selection(Lasso(), X, X[:, 3] - X[:, 7], random_state=0).selected_names
    ['x3', 'x7']
    """
    refitter = Refitter(estimator, X, y, sample_weight, groups)
    allowed = options.number(max_false, "max_false")
    if options.number(threshold, "threshold", 0.5, 1) == 0.5:
        raise InputError("threshold must be above 0.5, or the false selections have no bound.")
    n_halves = 2 * options.whole_number(n_pairs, "n_pairs", high=options.MAX_RESAMPLE_COUNT)
    seed = seed_from(random_state)
    units = Units.of(refitter.data.weights, groups)
    if units.count < 4:
        unit = "rows of X" if groups is None else "groups"
        raise InputError(f"Halving needs at least four {unit}, but there are {units.count}.")
    stratified = groups is None and is_classifier(refitter.final)
    strata = group_codes(np.ravel(y), units.rows) if stratified else None

    def select() -> Stability:
        model = _selector(refitter, refitter.whole)
        contest = Contest.of(refitter, refitter.whole, model)
        p = contest.count(contest.open)
        count = _entrants(p, allowed, threshold)
        homotopy = Homotopy.of(model, refitter.data, contest) if refitter.pipeline is None else None

        def first_in_pair(pair: int) -> list[tuple[Mask, list[str]]]:
            chosen = [first_in(rows) for rows in _halves(units, strata, [seed, pair])]
            advance(2 / n_halves)
            return chosen

        def first_in(rows: Indices) -> tuple[Mask, list[str]]:
            if homotopy and (entered := homotopy.first(rows, count)) is not None:
                return entered, refitter.whole.names
            case = refitter.with_rows(rows)
            with steps(np.inf):
                own = _selector(refitter, case)
                rivals = contest if refitter.pipeline is None else Contest.of(refitter, case, own)
                return first_on_grid(refitter, own, case.inputs.data, rivals, count), case.names

        columns, tally = Alignment(refitter.whole.names), np.zeros(refitter.data.n_features)
        for pair in in_waves(first_in_pair, n_pairs):
            for entered, names in pair:
                tally = columns.place(entered.astype(np.float64), names) + columns.widen(tally)
        bound = count**2 / ((2 * threshold - 1) * p)
        return Stability(tally / n_halves, columns.names, threshold, count, bound)

    return refitter.run(select, 10 * n_halves)


def _selector(refitter: Refitter, case: Case) -> Model:
    """The part of the estimator that chooses features."""
    model = refitter.model(case)
    if penalty_of(model).options.l1_ratio == 0:
        raise InputError(
            f"estimator must set coefficients to zero, but {refitter.final!r} has no lasso part. "
            "Use Lasso, or l1_ratio above 0."
        )
    return model.lasso if isinstance(model, RelaxedModel) else model


def _entrants(p: int, max_false: float, threshold: float) -> int:
    """The most features that a half may select, within the bound."""
    if p < 2:
        raise InputError(f"X must have two features or more to select from, but has {p}.")
    count = int(np.sqrt(max_false * (2 * threshold - 1) * p) + 1e-9)
    if count < 1:
        raise InputError(
            f"With {p} features and threshold={threshold:g}, max_false={max_false:g} allows no "
            f"selection. Raise the threshold, or max_false above {1 / (2 * threshold - 1) / p:.3g}."
        )
    return min(count, p - 1)


def _halves(units: Units, strata: Indices | None, seed: list[int]) -> list[Indices]:
    """Two disjoint halves. Dealing units out in turn gives each its share of every stratum."""
    order = np.random.default_rng(seed).permutation(units.count)[: units.count // 2 * 2]
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    sides = np.full(units.count, -1)
    sides[order] = np.arange(order.size) % 2
    return [units.rows[sides[units.labels] == side] for side in (0, 1)]
