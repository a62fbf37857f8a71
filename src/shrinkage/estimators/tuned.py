"""What every cross-validated estimator shares: folds, the grid, and the choice of alpha."""

import copy
import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from shrinkage.designs.data import Data, Split
from shrinkage.designs.folds import split_rows
from shrinkage.designs.splits import SplitList
from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.base import Attributes, Penalised, warn_if_short
from shrinkage.estimators.conversion import is_collection, refuse_collection
from shrinkage.estimators.inputs import Inputs, Summarised, require_length
from shrinkage.estimators.path import Path
from shrinkage.estimators.scorers import ScoreParams, estimator_scorer
from shrinkage.runtime.arrays import Array
from shrinkage.runtime.progress import steps
from shrinkage.selection.cross_validation import cross_validate
from shrinkage.selection.fits import Fits
from shrinkage.selection.intervals import OutOfFold
from shrinkage.selection.model import Model
from shrinkage.selection.scoring import FROM_MOMENTS, LEAST_SQUARES_SCORERS, Scorer
from shrinkage.selection.search import Search

GRID_SIZE = 100


@dataclass(frozen=True)
class Given:
    """X, y and groups as the user passed them, which is how splitters and scorers expect them."""

    X: Any
    y: Any
    groups: Any
    splits: Sequence[Split] | None = None  # where a resample has settled them already
    score_params: ScoreParams = None
    split_params: dict[str, Any] = field(default_factory=dict)


@dataclass(kw_only=True, repr=False, eq=False)
class Tuned(Penalised):
    alphas: Any = "auto"
    cv: Any = None
    scoring: Any = None
    rule: str = "min"

    _default_scoring: ClassVar[str] = "neg_mean_squared_error"
    _keeps_fold_paths: ClassVar[bool] = False
    _uses_scoring_in_score: ClassVar[bool] = False
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def _models(self, inputs: Inputs) -> Sequence[Model]:
        """The candidates among which cross-validation chooses, besides alpha."""
        return [self._model(inputs)]

    def _candidates(self, models: Sequence[Model], data: Data, grids: Array) -> Sequence[Fits]:
        with steps(len(models)):
            return [model.fit(data, grid) for model, grid in zip(models, grids, strict=True)]

    def _grid(self, model: Model, data: Data) -> Array:
        if isinstance(self.alphas, str):
            options.choice(self.alphas, "alphas", ["auto"])
        elif not isinstance(self.alphas, numbers.Integral):
            return np.sort(options.penalties(self.alphas, "alphas"))[::-1].copy()
        count = (
            GRID_SIZE
            if self.alphas == "auto"
            else options.validate_grid_size(self.alphas, "alphas")
        )
        eps = options.number(getattr(self, "eps", 1e-3), "eps", 1e-300, 1)
        return model.grid(data, count, eps)

    def _copy_with_alpha(self, alpha: float) -> Self:
        """Return a copy whose grid is this one alpha."""
        estimator = copy.copy(self)
        estimator.alphas = [alpha]
        return estimator

    def _splitter(self, inputs: Inputs, given: Given) -> Any:
        return splitter_for(self.cv, given, is_classifier(self))

    def _path_scorers(self) -> dict[str, Scorer]:
        """The scores that are computed for a whole path at once."""
        return LEAST_SQUARES_SCORERS

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Choose alpha by cross-validation and fit all the rows.

        `groups` goes to the splitter. With metadata routing enabled, `params` go to the scorer or
        splitter that requests them.
        """
        options.choice(self.rule, "rule", ["min", "1se"])
        if is_collection(X):
            inputs = self._stream(Given(X, y, groups), sample_weight)
        else:
            inputs = self._read(X, y, sample_weight)
            if groups is not None:
                refuse_collection(groups, "groups")
                require_length(len(groups), inputs.data.weights.size, "groups")
        weights = getattr(inputs.data, "weights", None) if inputs.weighted else None
        routed = self._route_metadata("fit", params, sample_weight=weights, groups=groups)
        given = Given(X, y, groups, None, *routed)
        attributes, shortfall = self._run(lambda: self._tune(inputs, given), 10 * inputs.work)
        warn_if_short(shortfall, self.tol)
        return self._store(inputs, attributes)

    def get_metadata_routing(self) -> Any:
        """Return the requests of this estimator, and of a scorer or splitter that is an object."""
        router = MetadataRouter(owner=self).add_self_request(self)
        if hasattr(self.scoring, "get_metadata_routing"):
            mapping = MethodMapping().add(caller="fit", callee="score")
            if self._uses_scoring_in_score:
                mapping.add(caller="score", callee="score")
            router.add(scorer=self.scoring, method_mapping=mapping)
        if hasattr(self.cv, "get_metadata_routing"):
            mapping = MethodMapping().add(caller="fit", callee="split")
            router.add(splitter=self.cv, method_mapping=mapping)
        return router

    def _route_metadata(
        self, method: str, params: dict[str, Any], **named_params: Any
    ) -> tuple[ScoreParams, dict[str, Any]]:
        """Return the metadata that the scorer and the splitter request."""
        if not get_config()["enable_metadata_routing"]:
            if params:
                raise TypeError(
                    f"{type(self).__name__}.{method} got the unexpected arguments {list(params)}. "
                    "Metadata requires sklearn.set_config(enable_metadata_routing=True)."
                )
            return None, {}
        params = params | {name: value for name, value in named_params.items() if value is not None}
        if not params:
            return None, {}
        routed = process_routing(self, method, **params)
        return routed.get("scorer", {}).get("score"), routed.get("splitter", {}).get("split", {})

    def _stream(self, given: Given, sample_weight: Any) -> Inputs:
        """The moments of a Dask collection and of its folds."""
        from shrinkage.estimators.streaming.fitting import rehearse, stream

        sample = rehearse(self, given.X, given.y)
        if self.scoring is not None:
            options.choice(self.scoring, "scoring, for a Dask collection,", FROM_MOMENTS)
        data = given.X, given.y, sample_weight, given.groups
        return stream(self, sample, self._models(sample), data, self._splitter(sample, given))

    def _tune(self, inputs: Inputs, given: Given) -> tuple[Attributes, tuple[float, float] | None]:
        splits, models = self._splits(inputs, given), self._models(inputs)
        return self._conclude(inputs, models, self._search(inputs, given, splits, models))

    def _splits(self, inputs: Inputs, given: Given) -> Sequence[Split]:
        if isinstance(inputs, Summarised):  # Its folds were settled as it was read.
            return []
        return given.splits or make_splits(self._splitter(inputs, given), inputs, given)

    def _search(
        self, inputs: Inputs, given: Given, splits: Sequence[Split], models: Sequence[Model]
    ) -> Search:
        name = scoring_of(self)
        if name == "r2" and max((test.size for _, test in splits), default=2) < 2:
            raise InputError(
                "R² is undefined on test folds of one row. Use fewer folds, or "
                'scoring="neg_mean_squared_error".'
            )
        scorer = self._path_scorers().get(name) if isinstance(name, str) else None
        scorer = scorer or estimator_scorer(
            self, name, inputs, given.X, given.y, given.score_params
        )
        folds = inputs.folds if isinstance(inputs, Summarised) else None
        folds = folds or split_rows(inputs.data, splits, models[0].by_moments)
        return cross_validate(
            lambda data, grids: self._candidates(models, data, grids),
            np.array([self._grid(model, inputs.data) for model in models]),
            folds,
            scorer,
            extend=isinstance(self.alphas, str),
            keep=self._keeps_fold_paths,
        )

    def _choose(self, search: Search) -> tuple[int, int]:
        candidate, index = search.best()
        return candidate, search.within_one_std_error() if self.rule == "1se" else index

    def _conclude(
        self, inputs: Inputs, models: Sequence[Model], search: Search
    ) -> tuple[Attributes, tuple[float, float] | None]:
        candidate, index = self._choose(search)
        fits, data = search.paths[candidate], inputs.data
        predictions = search.predictions[candidate, index].copy()
        attributes = self._attributes(inputs, fits.take(slice(index, index + 1))) | {
            "alpha_": fits.alphas[index],
            "alphas_": fits.alphas,
            "alpha_min_": fits.alphas[search.best()[1]],
            "alpha_1se_": fits.alphas[search.within_one_std_error()],
            "best_score_": search.mean[candidate, index],
            "cv_mean_": search.mean[candidate],
            "cv_std_error_": search.std_error[candidate],
            "path_": Path.of(self, models[candidate], inputs, fits),
        }
        if not isinstance(inputs, Summarised):
            attributes["_out_of_fold_"] = OutOfFold(
                predictions, data.y[0, search.sample] - predictions, data.weights[search.sample]
            )
        shortfall = max(filter(None, [search.shortfall, fits.shortfall()]), default=None)
        return attributes | self._search_attributes(inputs, search), shortfall

    def _search_attributes(self, inputs: Inputs, search: Search) -> Attributes:
        """What else the estimator's namesake in scikit-learn reports."""
        return {}


def scoring_of(estimator: Tuned) -> Any:
    """The scorer, or its name, by which alpha is chosen."""
    # "warn" is the default of scikit-learn's LogisticRegressionCV.
    return estimator._default_scoring if estimator.scoring in (None, "warn") else estimator.scoring


def splitter_for(cv: Any, given: Given, classifier: bool) -> Any:
    """As scikit-learn's `check_cv`, but a number of folds keeps the rows of a group together."""
    if isinstance(cv, numbers.Integral):
        options.whole_number(cv, "cv", 2, options.MAX_SPLIT_COUNT)
    if given.groups is not None and (cv is None or isinstance(cv, numbers.Integral)):
        fold_count = limit_to_group_count(5 if cv is None else int(cv), given)
        return (StratifiedGroupKFold if classifier else GroupKFold)(fold_count)
    return check_cv(cv, given.y, classifier=classifier)


def limit_to_group_count(fold_count: int, given: Given) -> int:
    """Use one fold for each group if there are fewer groups than folds, as in an outer fold."""
    if is_collection(given.X):  # Streamed groups are hashed to folds, and are never counted.
        return fold_count
    if (group_count := len(set(np.ravel(given.groups).tolist()))) < 2:
        raise InputError("groups has one distinct value, but cross-validation needs at least two.")
    return min(fold_count, group_count)


def make_splits(splitter: Any, inputs: Inputs, given: Given) -> SplitList:
    """The row numbers of each split, checked."""
    if hasattr(splitter, "get_n_splits"):
        count = splitter.get_n_splits(given.X, given.y, given.groups)
        options.whole_number(count, "The number of splits in cv", 0, options.MAX_SPLIT_COUNT)
    if not (splits := SplitList(_generate_splits(splitter, inputs, given))):
        raise InputError("cv gave no splits. A generator can be used only once; pass a list.")
    return splits


def _generate_splits(splitter: Any, inputs: Inputs, given: Given) -> Iterator[Split]:
    weights, params = inputs.data.weights, {"groups": given.groups} | given.split_params
    n = weights.size
    pairs = splitter.split(given.X, given.y, params.pop("groups"), **params)
    for number, pair in enumerate(pairs, start=1):
        split = []
        for rows, role in zip(map(np.asarray, pair), ["training", "test"], strict=True):
            if rows.dtype == bool and rows.shape == (n,):
                rows = np.flatnonzero(rows)
            if rows.size and (
                rows.ndim != 1
                or rows.dtype.kind not in "iu"
                or not -n <= rows.min() <= rows.max() < n
            ):
                raise InputError(
                    f"cv: the {role} rows of split {number} are not row numbers below {n}."
                )
            if not rows.size or (inputs.weighted and not weights[rows].any()):
                raise InputError(
                    f"cv: split {number} is empty; it has no {role} row of positive weight."
                )
            split.append(rows.astype(np.intp, copy=False) if rows.min() >= 0 else rows % n)
        yield split[0], split[1]
