"""Choosing how to hold a table's rows, and refusing early what cannot be streamed."""

from dataclasses import replace
from functools import partial

import numpy as np

from shrinkage.errors import InputError
from shrinkage.runtime.progress import steps
from shrinkage.study.by_rows import ByRows, setting_of
from shrinkage.study.duplicates import select_key_columns
from shrinkage.study.entities import is_label_column
from shrinkage.study.folds import MIN_UNITS
from shrinkage.study.identifiers import find_identifiers
from shrinkage.study.long_tables.by_moments import CELLS_PER_FOLD, ByMoments, require_room
from shrinkage.study.long_tables.passes import CellAssigner, InMemory, Streamed, batch_of
from shrinkage.study.long_tables.survey import NeedsRowsError, Survey
from shrinkage.study.request import Family, Request
from shrinkage.study.target import Target
from shrinkage.study.task import Task, predictors_of, require_rows, resolve, settle
from shrinkage.study.time_column import find_time
from shrinkage.study.trials import Setting, Trials
from shrinkage.tables.encoding.learning import require_predictor
from shrinkage.tables.names import quoted
from shrinkage.tables.reading.table import Table, kind_of
from shrinkage.tables.sources.dataset import Dataset

# In memory, moments pay from this many rows, up to this many features.
LONG_ROWS = 100_000
_NARROW = 1000
_SAMPLE = "Fit a sample of the rows instead."


def plan(dataset: Dataset, request: Request, table: Table | None = None) -> Trials:
    """Read the table whole or in passes, as its size and the request allow, unless it is given."""
    if table is None and dataset.prefers_streaming:
        try:
            return _plan_streaming(dataset, request)
        except NeedsRowsError as error:
            if dataset.cluster is not None:
                raise InputError(
                    f"--scheduler streams the table, which fails here. {error}"
                ) from None
            if not dataset.fits_in_memory:
                raise InputError(
                    f"The table (about {dataset.size / 1e9:.2g} GB) is too large for the memory "
                    f"at hand (see --memory), and cannot be streamed. {error}"
                ) from None
    with steps(2):
        return in_memory(dataset.read() if table is None else table, request)


def in_memory(table: Table, request: Request) -> Trials:
    return _select_backend(settle(table, request))


def _select_backend(task: Task) -> Trials:
    is_plain = task.target.family == Family.GAUSSIAN and task.request.time is None
    if is_plain and task.rows.size >= LONG_ROWS and 0 < len(task.predictors) <= _NARROW:
        try:
            return _summarised(task)
        except NeedsRowsError:
            pass
    return ByRows(task)


def _summarised(task: Task) -> ByMoments:
    request, n_cells = task.request, CELLS_PER_FOLD * task.request.folds
    batches = InMemory(task, replace(task.folding, count=n_cells).deal(task.rows))
    if batches.cells.max() < n_cells - 1:
        raise NeedsRowsError("There are too few groups.")

    def regroup_folds(name: str) -> Trials | None:
        regrouped = task.regroup_folds(name)
        return None if regrouped is None else _select_backend(regrouped)

    with steps(2):
        survey = batches.reduce(
            partial(Survey.of, names=task.predictors, n_cells=n_cells), Survey.merged
        )
        finest = require_room(survey, task.predictors, request.categorical, _NARROW)
        if not finest.encoding.columns:
            raise NeedsRowsError("No column can be a predictor.")
        return ByMoments(batches, survey, setting_of(task, request.folds), finest, regroup_folds)


def _plan_streaming(dataset: Dataset, request: Request, entity: str | None = None) -> ByMoments:
    """`entity` names a column to form the folds by, if --group does not."""
    _require_least_squares(request)
    stream, first = dataset.stream()
    request, n_cells = resolve(first, request, []), CELLS_PER_FOLD * request.folds
    names, spellings = predictors_of(first, request), first.spellings
    if entity is not None and is_label_column(first.frame[entity]):
        names.remove(entity)
    measure = partial(Survey.of, names=names, n_cells=n_cells)
    _require_least_squares(request)
    if kind_of(first.frame[request.target]) != "numbers":
        raise NeedsRowsError(_not_least_squares(request, "does not hold numbers"))
    key_columns = select_key_columns(first.frame, request.target, names)
    assigner = CellAssigner(n_cells, key_columns, entity or request.group)
    start = measure(batch_of(first, request, assigner, (0, 0)))
    if len(start.targets) == 2 and start.rows.sum() > 1000:
        _require_amounts(start, request)
    require_room(start, names, request.categorical, np.iinfo(int).max)
    del first

    batches = Streamed(stream, request, assigner)

    def regroup_folds(name: str) -> Trials | None:
        try:
            return _plan_streaming(dataset, request, name)
        except NeedsRowsError:
            return None

    with steps(2):
        survey = batches.reduce(measure, Survey.merged)
        n_rows = int(survey.rows.sum())
        notes = [*survey.notes, *require_rows(n_rows, survey.unused)]
        _require_amounts(survey, request)
        if (n_used := np.count_nonzero(survey.rows)) < MIN_UNITS:
            raise NeedsRowsError(f"It has too few groups to share among folds. {_SAMPLE}")
        sample = survey.sample
        # The first block of a sorted table may hold too few dates to show that it is a series.
        _require_least_squares(replace(request, time=find_time(sample.frame, request, notes)))
        identifiers = find_identifiers(sample.frame, sample.y, names, n_rows)
        names = [name for name in names if name not in identifiers.excluded]
        finest = require_room(survey, names, request.categorical, np.iinfo(int).max)
        if entity is not None and not finest.encoding.columns:
            raise NeedsRowsError("No column can be a predictor.")
        require_predictor(finest.encoding, n_rows)
        setting = Setting(
            request,
            Target(request.target, Family.GAUSSIAN, sample.y, is_logged=request.log_target),
            sample.frame,
            sample.weights,
            n_rows,
            survey.unused.total(),
            min(request.folds, int(n_used) // CELLS_PER_FOLD),
            spellings,
            [*notes, "The table was read in blocks, and never held whole."],
            identifiers,
        )
        return ByMoments(batches, survey, setting, finest, regroup_folds)


def _require_least_squares(request: Request) -> None:
    if request.family not in (None, Family.GAUSSIAN) or request.exposure is not None:
        raise NeedsRowsError(
            f"The {request.family or Family.POISSON} family goes back to the rows at every step. "
            "Use least squares (--family gaussian), or fit a sample of the rows."
        )
    if request.time is not None or request.asks_for_cycles or request.trend:
        time = "its time" if request.time is None else quoted(request.time)
        raise NeedsRowsError(
            f"A series must be sorted by {time}. Fit a sample of the rows, or omit the series "
            "options and either keep whole periods together with --group or ignore the time with "
            "--shuffle."
        )


def _require_amounts(survey: Survey, request: Request) -> None:
    if len(survey.targets) == 1:
        raise InputError(
            f"The target {quoted(request.target)} has one value, so there is nothing to predict."
        )
    if len(survey.targets) == 2 and request.family is None and not request.log_target:
        raise NeedsRowsError(_not_least_squares(request, "has two values"))


def _not_least_squares(request: Request, reason: str) -> str:
    return (
        f"The target {quoted(request.target)} {reason}, and a model of classes goes back to the "
        "rows at every step. Fit numbers with --family gaussian, or fit a sample of the rows."
    )
