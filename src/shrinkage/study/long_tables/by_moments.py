"""Least-squares trials on a long table, in two passes over its rows.

The first pass gives each fold its own encoding. The second takes each cell's moments under one
encoding so fine that every fold's is a linear function of it. All the fits then need no rows.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from shrinkage.designs.cells import Cells
from shrinkage.designs.data import Fold, Folds
from shrinkage.designs.design import MAX_GRAM_ORDER
from shrinkage.designs.moments import Moments
from shrinkage.estimators.inputs import MOST_MOMENT_BYTES, Summarised
from shrinkage.runtime.arrays import Array
from shrinkage.runtime.progress import steps
from shrinkage.study.fitting import Fitted, Learner
from shrinkage.study.long_tables.passes import Batches, Encoded
from shrinkage.study.long_tables.refinement import finest, projection
from shrinkage.study.long_tables.survey import NeedsRowsError, Survey
from shrinkage.study.scores import HeldOut, Score
from shrinkage.study.trials import Setting, Trials
from shrinkage.tables.saved.recipe import Recipe

# Each outer fold has two cells, so that even two folds leave cells to choose alpha with.
CELLS_PER_FOLD = 2
_RESAMPLES = 100


def require_room(survey: Survey, names: Sequence[str], marked: Sequence[str], most: int) -> Recipe:
    """The finest recipe, unless it has more than `most` columns or its moments are too large."""
    recipe = Recipe(finest(survey.encoding(names, marked, range(survey.rows.size))))
    width = len(recipe.features())
    most = min(most, MAX_GRAM_ORDER, int(np.sqrt(MOST_MOMENT_BYTES / 8 / survey.rows.size)))
    if width > most:
        raise NeedsRowsError(
            f"Its columns encode to {width:,} features, and the moments of at most {most:,} fit "
            "in memory. Leave some out with --drop, starting with those that have most levels."
        )
    return recipe


class ByMoments:
    def __init__(
        self,
        batches: Batches,
        survey: Survey,
        setting: Setting,
        finest: Recipe,
        regroup_folds: Callable[[str], Trials | None],
    ) -> None:
        self._regroup_folds = regroup_folds
        self.survey, self.setting, self.finest = survey, setting, finest
        self.cells = Cells(Encoded(batches, finest))
        self.has_rows_to_spare = setting.rows_used > 4 * len(finest.features())
        self.everyone = sorted(self.cells.moments)
        self.tests = [self.everyone[k :: setting.n_folds] for k in range(setting.n_folds)]

    def fit(
        self, fold: int | None, learners: Sequence[Learner], only: Collection[str] | None = None
    ) -> list[Fitted]:
        cells = self._training(fold)
        names = [name for name in self.finest.encoding.inputs if only is None or name in only]
        recipe = Recipe(self.survey.encoding(names, self.setting.request.categorical, cells))
        moments = partial(self._moments, self._projection(recipe))
        whole = moments(cells)
        if not whole.n_features:
            return [Fitted(each.model, recipe, np.empty((1, 0)), whole.mean) for each in learners]
        inner = [
            Fold(partial(moments, [c for c in cells if c != cell]), None, partial(moments, [cell]))
            for cell in cells
        ]
        with steps(len(learners)):
            return [_fitted(learner, recipe, Folds(whole, inner)) for learner in learners]

    def score(self, fits: Sequence[Fitted]) -> tuple[Score, HeldOut]:
        errors, baseline, weights = [], [], []
        sample = self.survey.sample
        predicted, folds = np.empty(sample.y.size), np.empty(sample.y.size, np.intp)
        for fold, (fitted, tests) in enumerate(zip(fits, self.tests, strict=True)):
            residual = self._projection(fitted.recipe) @ np.append(-fitted.coefs[0], 1.0)
            mean = self.cells.merged(self._training(fold)).mean[-1]
            for held in map(self.cells.moments.__getitem__, tests):
                spread = max(residual @ held.covariance @ residual, 0.0)
                errors.append(spread + (residual @ held.mean - fitted.intercepts[0]) ** 2)
                baseline.append(held.covariance[-1, -1] + (held.mean[-1] - mean) ** 2)
                weights.append(held.total_weight)
            rows = np.flatnonzero(np.isin(sample.cells, tests))
            if rows.size:
                predicted[rows], folds[rows] = fitted.linear(sample.frame[rows])[:, 0], fold
        total = float(self.cells.merged(self.everyone).covariance[-1, -1])
        pair, clusters = (np.array(errors), np.array(baseline)), np.arange(len(errors))
        score = Score.of(*pair, total, np.array(weights), clusters, "mean")
        return score, HeldOut(sample.y, predicted, sample.weights, folds, np.arange(folds.size))

    def reshuffle_folds(self, seed: int) -> None:
        """The cells are fixed by the passes, and one shuffle of a long table is as good as any."""

    def regroup_folds(self, name: str) -> Trials | None:
        return self._regroup_folds(name)

    def resample(self, learner: Learner, fitted: Fitted) -> Array:
        """Cells are alike and independent, so whole ones are drawn."""
        moments = partial(self._moments, self._projection(fitted.recipe))
        draws = np.random.default_rng(0).choice(self.everyone, (_RESAMPLES, len(self.everyone)))
        with steps(_RESAMPLES):
            fits = (_fitted(learner, fitted.recipe, Folds(moments(each), [])) for each in draws)
            return np.array([each.coefs for each in fits])

    def _training(self, fold: int | None) -> list[int]:
        return [cell for cell in self.everyone if fold is None or cell not in self.tests[fold]]

    def _projection(self, recipe: Recipe) -> Any:
        """From the finest design to this recipe's, each with the target as a last column."""
        return sp.block_diag([projection(self.finest.encoding, recipe.encoding), [[1.0]]], "csr")

    def _moments(self, matrix: Any, cells: Sequence[int]) -> Moments:
        fine = self.cells.merged(cells)
        return replace(
            fine,
            n_features=matrix.shape[1] - 1,
            mean=fine.mean @ matrix,
            covariance=np.ascontiguousarray(matrix.T @ fine.covariance @ matrix),
            root=lambda centred: fine.root(centred) @ matrix,
        )


def _fitted(learner: Learner, recipe: Recipe, folds: Folds) -> Fitted:
    assert isinstance(folds.whole, Moments)
    inputs = Summarised(folds.whole, None, np.float64, 1, True, folds)
    return learner.fit(recipe, (inputs, None))
