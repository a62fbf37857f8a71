"""Models side by side: each is fitted, and tuned, on the training rows of the same splits."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone, is_classifier
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.utils import indexable

from shrinkage.analysis.draws import seed_from
from shrinkage.analysis.results import Comparison
from shrinkage.analysis.yardstick import Yardstick, standard_error
from shrinkage.designs.data import Split
from shrinkage.designs.splits import SplitList
from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.conversion import as_array, refuse_collection
from shrinkage.estimators.inputs import as_inputs, require_length
from shrinkage.estimators.path import last_step, prepare
from shrinkage.estimators.refitting import take_rows
from shrinkage.estimators.tuned import Given, Tuned, make_splits, splitter_for
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.runtime.progress import steps
from shrinkage.runtime.threads import compute, parallel_map


@dataclass(frozen=True)
class Trial:
    """One model on one split."""

    means: Array  # (test rows, outputs); for a classifier, the probability of each class
    size: int
    offsets: tuple[Array, Array] | None  # of the training and the test rows


def compare(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    cv: Any = 5,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    random_state: Any = None,
) -> Comparison:
    """Each model's error on rows that it has not seen, on splits that all the models share.

    `cv` is anything that scikit-learn accepts, or one pair of training and test row numbers. A
    number of folds keeps `groups` whole, spreads classes evenly, and shuffles only if
    `random_state` is given. Pipelines and CV estimators see nothing but the training rows.

    >>> from shrinkage import LinearRegression, Ridge
    >>> models = {"ols": LinearRegression(), "ridge": Ridge(alpha=2)}
    >>> result = compare(models, [[0], [1], [2], [3]], [0, 2, 4, 6], cv=([0, 1, 2], [3]))
    >>> {name: round(error, 6) for name, error in result.error.items()}
    {'ols': 0.0, 'ridge': 4.0}
    """
    if not (isinstance(estimators, Mapping) and estimators):
        raise InputError(
            f"estimators must be a dict of one model or more, by name, but is {estimators!r}."
        )
    finals = [last_step(estimator) for estimator in estimators.values()]
    for argument, values in {"X": X, "y": y, "groups": groups}.items():
        refuse_collection(values, argument)
    X = indexable(X)[0]
    n = X.shape[0] if hasattr(X, "shape") else len(X)
    yardstick = Yardstick.of(finals, y, n, sample_weight)
    if groups is not None:
        require_length(len(groups), n, "groups")
    given, weights = Given(X, y, groups), yardstick.weights
    splits = _splits(cv, given, weights, is_classifier(finals[0]), random_state)
    stated = None if sample_weight is None else weights
    settings = get_config()  # scikit-learn keeps them for each thread.

    def attempt(job: tuple[str, int]) -> Trial:
        name, number = job
        with config_context(**settings), steps(len(estimators) * len(splits)):
            try:
                return _trial(estimators[name], given, stated, splits[number], yardstick)
            except ValueError as error:
                error.add_note(f"This arose for {name!r}, among the rows of split {number + 1}.")
                raise

    jobs = [(name, number) for name in estimators for number in range(len(splits))]
    work = 64 * len(jobs) * np.prod(getattr(X, "shape", n), dtype=float)
    threads = options.thread_count(finals[0].n_jobs)
    done = iter(compute(lambda: parallel_map(attempt, jobs), work, threads))
    trials = {name: [next(done) for _ in splits] for name in estimators}
    return _summarise(trials, splits, yardstick, groups)


def _splits(cv: Any, given: Given, weights: Array, classes: bool, seed: Any) -> SplitList:
    if isinstance(cv, tuple | list) and len(cv) == 2 and all(map(_lists_rows, cv)):
        cv = [cv]
    splitter = splitter_for(cv, given, classes)
    if seed is not None and (cv is None or isinstance(cv, numbers.Integral)):
        splitter.shuffle, splitter.random_state = True, seed_from(seed) % 2**32
    blank = np.zeros((weights.size, 1))
    splits = make_splits(splitter, as_inputs(blank, blank, weights), given)
    for number, (train, test) in enumerate(splits, start=1):
        if (shared := test[np.isin(test, train)]).size:
            raise InputError(
                f"cv: row {shared[0]} is among both the training and the test rows of split "
                f"{number}, so its error would not be held out."
            )
    return SplitList((train[weights[train] > 0], test) for train, test in splits)


def _lists_rows(part: Any) -> bool:
    return isinstance(part, Iterable) and np.isscalar(next(iter(part), 0))


def _trial(estimator: Any, given: Given, weights: Any, split: Split, yardstick: Yardstick) -> Trial:
    train, test = split
    X, y, weights, groups = take_rows(train, given.X, given.y, weights, given.groups)
    final, preparation, X, _ = prepare(estimator, X, y, weights)
    final = clone(final)
    if isinstance(final, Tuned):
        final.cv = _within(final.cv, train, yardstick.weights.size)
        final.fit(X, y, weights, groups)
    else:
        final.fit(X, y, weights)
    (unseen,) = take_rows(test, given.X)
    for step in preparation:
        unseen = step.transform(unseen)

    used, offsets = np.count_nonzero(np.atleast_2d(final.coef_), axis=0), None
    if (offset := getattr(final, "offset", None)) is not None:
        j = list(final.feature_names_in_).index(offset) if isinstance(offset, str) else offset
        used[j] = 0
        offsets = _column(X, j), _column(unseen, j)
    return Trial(yardstick.means(final, unseen), int(np.count_nonzero(used)), offsets)


def _within(cv: Any, train: Indices, n: int) -> Any:
    """A CV estimator's own splits, if they are row numbers, cut down to the training rows."""
    if not isinstance(cv, Iterable | PredefinedSplit) or isinstance(cv, str):
        return cv
    places = np.full(n, -1)
    places[train] = np.arange(train.size)
    pairs = [[places[np.asarray(rows)] for rows in pair] for pair in check_cv(cv).split()]
    kept = [[rows[rows >= 0] for rows in pair] for pair in pairs]
    if not (kept := [pair for pair in kept if pair[0].size and pair[1].size]):
        raise InputError("None of the estimator's own cv splits lies within the training rows.")
    return kept


def _column(X: Any, j: int) -> Array:
    values = as_array(X)[0]
    return values @ (np.arange(values.shape[1]) == j % values.shape[1]).astype(np.float64)


def _summarise(
    trials: dict[str, list[Trial]], splits: SplitList, yardstick: Yardstick, groups: Any
) -> Comparison:
    tested = np.concatenate([test for _, test in splits])
    order = np.argsort(tested, kind="stable")
    rows = tested[order]
    folds = np.arange(len(splits)).repeat([test.size for _, test in splits])[order]
    held = yardstick.on(rows)
    means = {name: np.vstack([t.means for t in each])[order] for name, each in trials.items()}

    # An exposure is known beforehand, so the baseline has it too, if every model does.
    offsets = [t.offsets for each in trials.values() for t in each if t.offsets]
    if len(offsets) < len(trials) * len(splits):
        offsets = [
            (np.broadcast_to(0.0, train.size), np.zeros(test.size)) for train, test in splits
        ]
    guesses = [
        yardstick.on(train).null(*pair) for (train, _), pair in zip(splits, offsets, strict=False)
    ]
    baseline = np.vstack(guesses)[order]
    known = np.concatenate([test for _, test in offsets[: len(splits)]])[order]
    null, flat = held.null(known, known), held.null(0 * known, 0 * known)

    weights, classes = held.weights, held.classes
    losses = {name: held.losses(values) for name, values in means.items()}
    by_fold = {
        name: np.bincount(folds, weights * values) / np.bincount(folds, weights)
        for name, values in losses.items()
    }
    units = rows if groups is None else np.asarray(groups)[rows]
    predictions = {name: held.as_given(values) for name, values in means.items()}
    actual = held.as_given(held.y)
    return Comparison(
        metric=held.metric,
        error={name: held.average(values) for name, values in losses.items()},
        std_error={
            name: standard_error(by_fold[name], values, weights, rows, units)
            for name, values in losses.items()
        },
        fold_errors=by_fold,
        deviance_explained={name: held.explained(each, null) for name, each in means.items()},
        r2={name: held.r2(each, flat) for name, each in means.items() if classes is None},
        accuracy={
            name: held.average(each == actual)
            for name, each in predictions.items()
            if classes is not None
        },
        size={name: float(np.mean([t.size for t in each])) for name, each in trials.items()},
        baseline_error=held.average(held.losses(baseline)),
        baseline_predictions=held.as_given(baseline),
        rows=rows,
        folds=folds,
        y=actual,
        weights=weights,
        predictions=predictions,
        classes=classes,
        probabilities={} if classes is None else means,
    )
