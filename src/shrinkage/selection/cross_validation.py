"""Cross-validation for any model: every fold fits its whole path, and folds share the threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from shrinkage.designs.data import Data, Fold, Folds
from shrinkage.runtime.arrays import Array, Indices, as_slice
from shrinkage.runtime.progress import steps
from shrinkage.runtime.threads import available, parallel_map
from shrinkage.selection.fits import Fits, join
from shrinkage.selection.scoring import HeldOut, Scorer
from shrinkage.selection.search import CALIBRATION_ROWS, Search, calibration_sample

# Fits every candidate model to some data, each at its row of alphas.
Candidates = Callable[[Data, Array], Sequence[Fits]]

LONGEST_GRID = 400


@dataclass(frozen=True)
class _Trial:
    scores: Array
    sample: Indices
    predictions: Array
    shortfalls: list[tuple[float, float] | None]
    paths: list[Fits]


def cross_validate(
    candidates: Candidates,
    grids: Array,
    folds: Folds,
    scorer: Scorer,
    extend: bool = False,
    keep: bool = False,
) -> Search:
    """With `extend`, the grids are continued downward for as long as that pays.

    With `keep`, the folds' fits are returned too.
    """
    search, size = _search(candidates, grids, folds, scorer, keep), grids.shape[1]
    while extend and search.best()[1] == search.mean.shape[1] - 1 < LONGEST_GRID:
        improving = _gains(search.mean[search.best()[0], -11:], search)
        if not (improving or _on_a_plateau(search)):
            break
        ratios = grids[:, -1:] / grids[:, -2:-1]
        grids = grids[:, -1:] * ratios ** np.arange(1, (size // 3 if improving else size) + 1)
        with steps(np.inf):
            longer = _continued(search, _search(candidates, grids, folds, scorer, keep))
        if not (improving or _gains(np.array([search.mean.max(), longer.mean.max()]), longer)):
            break
        search = longer
    return search


def _search(
    candidates: Candidates, grids: Array, folds: Folds, scorer: Scorer, keep: bool
) -> Search:
    count = len(folds.folds)
    paths: list[Fits] = []

    def attempt(fold: Fold | None) -> _Trial | None:
        if fold is None:
            paths.extend(candidates(folds.whole, grids))
            return None
        held = [HeldOut(folds.whole, fold, fits) for fits in candidates(fold.train(), grids)]
        scores = np.array([scorer(one) for one in held])
        sample, predictions = _sampled(held, -(-CALIBRATION_ROWS // count))
        shortfalls = [one.fits.shortfall() for one in held]
        return _Trial(scores, sample, predictions, shortfalls, [one.fits for one in held if keep])

    # Later folds are the larger where they differ, and large jobs are best started first.
    jobs: list[Fold | None] = [None, *folds.folds[::-1]]
    with steps(count + 1):
        if count % available() == 0:  # The odd job out can have all the threads to itself.
            attempt(jobs.pop(0))
        trials = [trial for trial in parallel_map(attempt, jobs)[::-1] if trial]
    scores = np.stack([trial.scores for trial in trials], axis=2)
    mean = scores.mean(axis=2)
    return Search(
        paths,
        mean,
        np.sqrt(((scores - mean[..., None]) ** 2).mean(axis=2) / (count - 1)),
        scores,
        np.concatenate([trial.sample for trial in trials]),
        np.concatenate([trial.predictions for trial in trials], axis=2),
        max((short for trial in trials for short in trial.shortfalls if short), default=None),
        [trial.paths for trial in trials],
    )


def _sampled(held: Sequence[HeldOut], quota: int) -> tuple[Indices, Array]:
    """Some of a fold's held-out rows, and their predictions by every candidate."""
    if held[0].fold.test_rows is None:
        return np.empty(0, np.intp), np.empty((len(held), held[0].fits.alphas.size, 0))
    positions = calibration_sample(held[0].rows.size, quota)
    rows = held[0].rows[positions]
    if positions.size == held[0].rows.size or "linear_predictor" in held[0].__dict__:
        return rows, np.array([one.linear_predictor[:, 0, as_slice(positions)] for one in held])
    return rows, np.array([one.fits.linear_predictor(one.data.X, rows)[:, 0] for one in held])


def _gains(scores: Array, search: Search) -> bool:
    """Whether the last of these scores has a thousandth less error than the first."""
    error = -scores[-1] if scores[-1] <= 0 else abs(1 - scores[-1])
    return bool(scores[-1] - scores[0] > 1e-3 * error + 1e-13 * np.ptp(search.mean))


def _on_a_plateau(search: Search) -> bool:
    """Whether features are left out, yet none has entered lately: theirs may be a smaller scale."""
    fits = search.paths[search.best()[0]]
    earlier, last = np.count_nonzero(fits.values[[-34, -1]].any(axis=1), axis=1)
    return bool(0 < last <= earlier and last < fits.n_features)


def _continued(first: Search, second: Search) -> Search:
    assert first.scores is not None
    assert second.scores is not None

    def joined(early: Sequence[Fits], late: Sequence[Fits]) -> list[Fits]:
        return [join(pair, axis=0) for pair in zip(early, late, strict=True)]

    return Search(
        joined(first.paths, second.paths),
        np.hstack([first.mean, second.mean]),
        np.hstack([first.std_error, second.std_error]),
        np.hstack([first.scores, second.scores]),
        first.sample,
        np.hstack([first.predictions, second.predictions]),
        max(filter(None, [first.shortfall, second.shortfall]), default=None),
        list(map(joined, first.fold_paths, second.fold_paths, strict=True)),
    )
