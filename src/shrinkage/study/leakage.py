"""Target leakage: columns that predict implausibly well, as if derived from the target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shrinkage.study.effects import Effect
from shrinkage.study.exact_relations import MAX_RESIDUAL_SHARE, find_exact_relation, is_negligible
from shrinkage.study.fitting import Fitted, Learner
from shrinkage.study.request import Family
from shrinkage.study.scores import HeldOut, Score
from shrinkage.study.trials import Trials

_MIN_EXPLAINED, _HIGH_EXPLAINED = 0.7, 0.85
_MAX_SUSPECTS = 3
_MIN_ROWS_PER_FEATURE = 20
# A proxy for the target gives this share of the fit on its own.
_MIN_SHARE_ALONE = 0.9
# Leaving a proxy out multiplies the held-out deviance by the first ratio and loses this much of
# the deviance explained, or it multiplies the deviance by the second ratio.
_MIN_DEVIANCE_RATIO, _MIN_LIFT, _DECISIVE_DEVIANCE_RATIO = 3.0, 1 / 3, 10.0
_MIN_EXPLAINED_BY_OTHERS = 0.1


@dataclass(frozen=True)
class Leakage:
    columns: list[str]
    without: Score | None = None
    """The score of the other columns. None if `columns` reproduce the target exactly."""


def find_leakage(
    trials: Trials,
    learner: Learner,
    fitted: Fitted,
    findings: Sequence[Effect],
    score: Score,
    held_out: HeldOut,
) -> Leakage | None:
    request = trials.setting.request
    inputs = [name for name in fitted.recipe.inputs() if name != request.exposure]
    if not findings or len(inputs) < 2:
        return None
    used = [effect for effect in findings if effect.column != request.time]
    strongest = [effect.column for effect in used]
    ranked = list(dict.fromkeys(strongest + [name for name in inputs if name != request.time]))
    if columns := find_exact_relation(trials.setting, ranked):
        return Leakage(columns)
    if score.explained < _MIN_EXPLAINED:
        return None
    # Tuning a GLM is slow, and alpha matters little if the rows far outnumber the features.
    is_tall = trials.setting.rows_used >= _MIN_ROWS_PER_FEATURE * fitted.coefs.shape[1]
    if is_tall and learner.family != Family.GAUSSIAN:
        learner = replace(learner, alpha=fitted.alpha, is_rival=False)
    if proxy := _find_proxy(trials, learner, strongest[:_MAX_SUSPECTS], inputs, score):
        return proxy
    # Only the fitted model shows an exact relation that involves categories.
    if used and used[0] is findings[0] and _is_exact_fit(score, held_out):
        return Leakage([effect.column for effect in used if effect.size >= 0.01 * used[0].size])
    return None


def _is_exact_fit(score: Score, held_out: HeldOut) -> bool:
    if held_out.predicted.ndim > 1:
        return score.explained >= 1 - MAX_RESIDUAL_SHARE
    return is_negligible(
        float(np.mean((held_out.actual - held_out.predicted) ** 2)), held_out.actual
    )


def _find_proxy(
    trials: Trials, learner: Learner, suspects: list[str], inputs: list[str], score: Score
) -> Leakage | None:
    """Columns that each give nearly the whole fit, and that the others cannot replace."""

    def score_columns(columns: list[str]) -> Score:
        folds = range(trials.setting.n_folds)
        return trials.score([trials.fit(fold, [learner], columns)[0] for fold in folds])[0]

    least = _MIN_SHARE_ALONE * score.explained
    proxies = [name for name in suspects if score_columns([name]).explained >= least]
    is_proxy = bool(proxies)
    is_gaussian = trials.setting.target.family == Family.GAUSSIAN
    # Classes and counts have irreducible noise, so any column that removes most of it is suspect.
    if not (proxies := proxies or ([] if is_gaussian else suspects[:1])):
        return None
    # If every column is a proxy, they are measurements of one quantity; test only the first.
    proxies = proxies if len(proxies) < len(inputs) else proxies[:1]
    without = score_columns([name for name in inputs if name not in proxies])
    # One strong predictor of a number among irrelevant columns is ordinary. It is suspect if it
    # makes informative columns redundant, as a noisy copy of the target does.
    is_ordinary = (
        is_gaussian
        and score.explained < _HIGH_EXPLAINED
        and without.explained < _MIN_EXPLAINED_BY_OTHERS
    )
    has_lift = score.explained - without.explained >= _MIN_LIFT
    ratio = _MIN_DEVIANCE_RATIO if has_lift else _DECISIVE_DEVIANCE_RATIO
    is_replaceable = without.model < ratio * score.model or not (has_lift or is_proxy)
    return None if is_ordinary or is_replaceable else Leakage(proxies, without)
