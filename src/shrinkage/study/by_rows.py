"""Trials on rows in memory: each fold learns its own encoding, cycles and alpha."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.base import clone

from shrinkage.errors import InputError
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.runtime.progress import steps
from shrinkage.selection.search import calibration_sample
from shrinkage.study.fitting import Fitted, Learner
from shrinkage.study.request import Family
from shrinkage.study.scores import HeldOut, Score, deviances, level, means
from shrinkage.study.series import in_options
from shrinkage.study.task import Task
from shrinkage.study.trials import Setting, sample_size
from shrinkage.tables.encoding.assembling import Design
from shrinkage.tables.encoding.columns import Encoding
from shrinkage.tables.encoding.frames import Columns
from shrinkage.tables.encoding.learning import learn
from shrinkage.tables.saved.clocks import clock_of
from shrinkage.tables.saved.recipe import Recipe, Series

# Resampling refits about this many stored values in all, within the limits on resamples.
_RESAMPLED_VALUES = 2e8
_FEWEST_RESAMPLES, _MOST_RESAMPLES = 30, 200


def setting_of(task: Task, n_folds: int) -> Setting:
    frame = task.table.frame
    rows = calibration_sample(frame.height, sample_size(frame.width))
    return Setting(
        task.request,
        replace(task.target, values=task.target.values[rows]),
        frame[rows],
        task.weights[rows],
        frame.height,
        task.rows_left_out,
        n_folds,
        task.table.spellings,
        task.notes,
        task.identifiers,
    )


class ByRows:
    def __init__(self, task: Task) -> None:
        self.task, self.splits = task, task.folding.split(task.rows)
        self.setting = setting_of(task, len(self.splits))
        self.family, self.y = task.target.family, task.target.values
        name, frame = task.request.exposure, task.table.frame
        self.exposure = np.ones(self.y.size) if name is None else frame[name].to_numpy()

    @property
    def has_rows_to_spare(self) -> bool:
        rows = self.splits[0][0]
        return rows.size > 2 * len(self._build_design(rows, None)[0].features())

    def fit(
        self, fold: int | None, learners: Sequence[Learner], only: Collection[str] | None = None
    ) -> list[Fitted]:
        rows = self.task.rows if fold is None else self.splits[fold][0]
        recipe, design = self._build_design(rows, only)
        y, weights = self.y[rows], self.task.weights[rows]
        if design.shape[1] == bool(recipe.exposure) or y.min() == y.max():
            coefs = np.zeros((len(intercepts := self._level(rows)), design.shape[1]))
            coefs[:, : bool(recipe.exposure)] = 1.0
            return [Fitted(learner.model, recipe, coefs, intercepts) for learner in learners]
        inner, data = self.task.folding.split(rows), (design, y, self._given(weights))
        with steps(len(learners)):
            fits = [learner.fit(recipe, data, inner) for learner in learners]
        return list(map(self._with_every_class, fits))

    def score(self, fits: Sequence[Fitted]) -> tuple[Score, HeldOut]:
        task, tests = self.task, [test for _, test in self.splits]
        rows = np.concatenate(tests)
        y, weights = self.y[rows], task.weights[rows]
        linear = [fit.linear(task.table.frame[test]) for fit, test in zip(fits, tests, strict=True)]
        predicted = means(self.family, np.concatenate(linear))

        def deviances_of(parts: list[Array]) -> Array:
            return deviances(self.family, y, np.concatenate(parts))

        baselines = {"mean": deviances_of([self._constant(*split) for split in self.splits])}
        if task.folding.is_forward and not task.target.classes:
            # A drifting series beats its own mean with any trend at all.
            latest = [self._constant(self._latest(train), test) for train, test in self.splits]
            baselines["last value"] = deviances_of(latest)
        name = min(baselines, key=lambda each: baselines[each] @ weights)
        total = float(np.average(deviances_of([self._constant(rows, rows)]), weights=weights))
        clusters = task.folding.clusters(rows)
        score = Score.of(deviances_of([predicted]), baselines[name], total, weights, clusters, name)
        folds = np.arange(len(tests)).repeat([test.size for test in tests])
        return score, HeldOut(y, predicted, weights, folds, rows)

    def reshuffle_folds(self, seed: int) -> ByRows | None:
        folding = replace(self.task.folding, seed=seed)
        return None if folding.is_forward else ByRows(replace(self.task, folding=folding))

    def regroup_folds(self, name: str) -> ByRows | None:
        task = self.task.regroup_folds(name)
        return None if task is None else ByRows(task)

    def resample(self, learner: Learner, fitted: Fitted) -> Array:
        from shrinkage.analysis.bootstrap import bootstrap

        task, design = self.task, fitted.recipe.design(self.task.table.frame)
        is_direct = self.family == Family.GAUSSIAN and isinstance(design, np.ndarray)
        cost = design.size * (1 if is_direct else 8 * len(fitted.coefs))
        count = int(np.clip(_RESAMPLED_VALUES / cost, _FEWEST_RESAMPLES, _MOST_RESAMPLES))
        units = task.folding.units
        if units is not None and task.folding.is_forward:
            units = units // round(np.sqrt(units.max()))  # Neighbouring times are drawn together.
        estimator = learner.estimator(fitted.recipe)
        options = {"sample_weight": self._given(task.weights), "groups": units, "random_state": 0}
        coefs = bootstrap(estimator, design, self.y, count, **options).coefs  # type: ignore[arg-type]
        return coefs.reshape(count, *fitted.coefs.shape)

    def _build_design(self, rows: Indices, only: Collection[str] | None) -> tuple[Recipe, Design]:
        task, request = self.task, self.task.request
        kept = None if only is None else {*only, request.exposure}
        names = [name for name in task.predictors if kept is None or name in kept]
        series = self._series(rows) if kept is None or request.time in kept else None
        frame = task.table.frame[[*names, request.time or request.target]]
        frame = frame if rows.size == frame.height else frame[rows]
        encoding, values = Encoding((), (), {}, sparse=False), None
        if names:
            marked = [name for name in request.categorical if name in names]
            encoding, values = learn(
                Columns(frame[names]),
                categorical=marked,
                exposure=request.exposure,
                min_count=None,
                sparse=None,
            )
        recipe = Recipe(encoding, series)
        return recipe, recipe.design(frame, values)

    def _series(self, rows: Indices) -> Series | None:
        task = self.task
        if task.fourier is None or task.request.time is None:
            return None
        times: pl.Series = task.table.frame[task.request.time][rows]
        try:
            rates = (self.y / self.exposure)[rows]
            fourier = clone(task.fourier).fit(times, rates, task.weights[rows])
        except InputError as error:
            raise InputError(in_options(error)) from None
        return Series(times.name, fourier.basis_, clock_of(times))

    def _given(self, weights: Array) -> Array | None:
        return None if self.task.request.weight is None else weights

    def _level(self, rows: Indices) -> Array:
        parts = self.y[rows], self.task.weights[rows], self.exposure[rows]
        return level(self.family, *parts, len(self.task.target.classes))

    def _constant(self, train: Indices, test: Indices) -> Array:
        """What a model without predictors, fitted to some rows, expects of others."""
        return means(self.family, np.log(self.exposure[test, None]) + self._level(train))

    def _latest(self, rows: Indices) -> Indices:
        assert self.task.folding.units is not None
        times = self.task.folding.units[rows]
        return rows[times == times[-1]]

    def _with_every_class(self, fitted: Fitted) -> Fitted:
        """A class that the fitted rows lack gets no probability."""
        count = len(self.task.target.classes)
        if count < 3 or len(seen := fitted.estimator.classes_.astype(np.intp)) == count:
            return fitted
        coefs, intercepts = np.zeros((count, fitted.coefs.shape[1])), np.full(count, -np.inf)
        intercepts[seen[0]] = 0.0  # Of two classes, only the second has an output.
        outputs = seen[-len(fitted.coefs) :]
        coefs[outputs], intercepts[outputs] = fitted.coefs, fitted.intercepts
        return replace(fitted, coefs=coefs, intercepts=intercepts)
