"""The estimator that a model's name stands for, and what is kept of a fit."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from shrinkage.errors import InputError
from shrinkage.estimators.glm import GLM, GLMCV
from shrinkage.estimators.ridge import Ridge, RidgeCV
from shrinkage.runtime.arrays import Array
from shrinkage.study.request import Family, ModelName, Request
from shrinkage.tables.names import quoted
from shrinkage.tables.saved.recipe import Recipe

L1_RATIOS = {ModelName.LASSO: 1.0, ModelName.ELASTIC_NET: 0.5}
# A grid that stops: where one column separates the classes, a smaller alpha is always better.
_GLM_ALPHAS = 50


@dataclass(frozen=True, eq=False)
class Fitted:
    model: ModelName
    recipe: Recipe
    coefs: Array
    """Of shape (outputs, features)."""
    intercepts: Array
    alpha: float = 0.0
    estimator: Any = None
    """None if there was no feature to fit."""

    @property
    def inner_score(self) -> float:
        """The cross-validated score among the rows that were fitted. Higher is better."""
        return float(getattr(self.estimator, "best_score_", 0.0))

    def linear(self, frame: pl.DataFrame) -> Array:
        """The linear predictors, of shape (rows, outputs)."""
        return self.recipe.design(frame) @ self.coefs.T + self.intercepts


@dataclass(frozen=True)
class Learner:
    """One kind of model, standardised. `alpha` is None if cross-validation is to choose it."""

    model: ModelName
    family: Family
    alpha: float | None
    rule: str
    is_rival: bool = False
    """Whether it needs a cross-validated score even at a fixed alpha."""

    @property
    def needs_folds(self) -> bool:
        return self.alpha is None or self.is_rival

    def estimator(self, recipe: Recipe, cv: Any = None) -> Any:
        ratio, tuned = L1_RATIOS.get(self.model, 0.0), self.needs_folds
        options: dict[str, Any] = {"alpha": self.alpha}
        if tuned:
            grid = "auto" if self.family == Family.GAUSSIAN else _GLM_ALPHAS
            alphas = grid if self.alpha is None else [self.alpha]
            options = {"alphas": alphas, "cv": cv, "rule": self.rule}
        options["standardize"] = True
        groups = [feature.group for feature in recipe.features()]
        if ratio and len(set(groups)) < len(groups):
            options["feature_groups"] = groups

        if self.family == Family.GAUSSIAN and not ratio:
            scoring = "neg_mean_squared_error"
            return RidgeCV(scoring=scoring, **options) if tuned else Ridge(**options)
        offset = None if recipe.exposure is None else 0
        kind = GLMCV if tuned else GLM
        return kind(family=self.family.value, offset=offset, l1_ratio=ratio, **options)

    def fit(self, recipe: Recipe, data: tuple[Any, ...], cv: Any = None) -> Fitted:
        """`data` is the recipe's design, and whatever else the estimator's `fit` is to take."""
        try:
            estimator = self.estimator(recipe, cv).fit(*data)
        except InputError as error:
            raise InputError(_with_names(str(error), recipe)) from None
        coefs = np.atleast_2d(estimator.coef_)
        intercepts = np.zeros(len(coefs)) + estimator.intercept_
        alpha = float(getattr(estimator, "alpha_", self.alpha or 0.0))
        return Fitted(self.model, recipe, coefs, intercepts, alpha, estimator)


def _with_names(message: str, recipe: Recipe) -> str:
    features = recipe.features()
    return re.sub(r"(?<=^Column )(\d+) of X", lambda j: quoted(features[int(j[1])].name), message)


def learners(request: Request, family: Family, *, has_rows_to_spare: bool) -> list[Learner]:
    """Least squares joins a comparison only if the rows well outnumber the features."""
    models = [request.model]
    if is_rival := request.model == ModelName.ALL:
        models = [ModelName.LASSO, ModelName.RIDGE, ModelName.ELASTIC_NET]
        models += [ModelName.OLS] * has_rows_to_spare
    return [
        Learner(
            model,
            family,
            0.0 if model == ModelName.OLS else request.alpha,
            request.rule.value,
            is_rival,
        )
        for model in models
    ]
