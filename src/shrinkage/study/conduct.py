"""A study: the nested cross-validation, the final model, and what can be said of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs
from sklearn.exceptions import ConvergenceWarning

from shrinkage.runtime.arrays import Array
from shrinkage.runtime.progress import steps
from shrinkage.study.coverage import calibration_of
from shrinkage.study.effects import Effect, effects
from shrinkage.study.entities import find_entity_columns, is_worth_reporting
from shrinkage.study.fitting import Fitted, Learner, learners
from shrinkage.study.leakage import Leakage, find_leakage
from shrinkage.study.request import Family, ModelName
from shrinkage.study.scores import HeldOut, Score
from shrinkage.study.trials import Setting, Trials
from shrinkage.study.warning_log import WarningLog
from shrinkage.tables.encoding.learning import require_predictor
from shrinkage.tables.saved.model import FORMAT, VERSION, Output, TableModel

# In a small table, a small gain of few standard errors can be due to the shuffle alone.
_MAX_RESHUFFLED_ROWS, _MARGINAL_EXPLAINED, _MARGINAL_STD_ERRORS = 1000, 0.5, 2
_N_SHUFFLES = 10


@dataclass(frozen=True, eq=False)
class Study:
    trials: Trials
    learner: Learner
    fitted: Fitted
    """The model of all the rows."""
    score: Score
    n_shuffles: int
    """The number that `score` averages. `held_out` and `comparison` are from the first."""
    held_out: HeldOut
    comparison: dict[ModelName, Score]
    """Each model's own score, if there were several."""
    findings: list[Effect]
    """Largest first, and none unless the baseline is beaten."""
    leakage: Leakage | None
    new_entities: dict[str, Score | None]
    """By column, the score on values that the fit never saw. None if it could not be measured."""
    is_certified: bool
    """Whether the final fit converged."""
    warning_log: WarningLog

    @property
    def setting(self) -> Setting:
        return self.trials.setting

    @cached_property
    def model(self) -> TableModel:
        """The model as it is saved."""
        target, fitted = self.setting.target, self.fitted
        names = [feature.name for feature in fitted.recipe.features()]
        inputs = set(fitted.recipe.inputs())
        is_gaussian = target.family == Family.GAUSSIAN
        return TableModel(
            format=FORMAT,
            format_version=VERSION,
            target=target.name,
            model=fitted.model.value,
            family=target.family.value,
            alpha=fitted.alpha,
            link=target.link,
            classes=target.classes,
            outputs=tuple(
                Output(intercept, dict(zip(names, coefs, strict=True)))
                for intercept, coefs in zip(
                    fitted.intercepts.tolist(), fitted.coefs.tolist(), strict=True
                )
            ),
            recipe=fitted.recipe.redact_levels(),
            spellings={
                name: each for name, each in self.setting.spellings.items() if name in inputs
            },
            calibration=calibration_of(self.held_out) if is_gaussian else None,
        )

    def survival(self) -> tuple[Array, int]:
        """The share of resamples in which each coefficient keeps its sign, and their number."""
        learner = replace(self.learner, alpha=self.fitted.alpha, is_rival=False)
        with self.warning_log.capture_warnings():
            coefs = self.trials.resample(learner, self.fitted)
        return (coefs * np.sign(self.fitted.coefs) > 0).mean(axis=0), len(coefs)


def conduct(trials: Trials) -> Study:
    setting, log = trials.setting, WarningLog()
    request = setting.request
    with steps(setting.n_folds + 1):
        with log.capture_warnings():
            has_rows = request.model == ModelName.ALL and trials.has_rows_to_spare
            rivals = learners(request, setting.target.family, has_rows_to_spare=has_rows)
            fits = [trials.fit(fold, rivals) for fold in range(setting.n_folds)]
            score, held_out = _score_best(trials, fits)
            scores = [score, *_score_other_shuffles(trials, rivals, score)]
            score = Score.average_shuffles(scores)
            comparison, learner = {}, rivals[0]
            if len(rivals) > 1:
                by_model = zip(*fits, strict=True)
                comparison = {each[0].model: trials.score(each)[0] for each in by_model}
                learner = min(rivals, key=lambda each: comparison[each.model].model)
        with log.capture_warnings() as caught:
            (fitted,) = trials.fit(None, [learner])
    is_certified = not any(issubclass(each.category, ConvergenceWarning) for each in caught)
    if fitted.recipe.series is None:
        left_out = setting.identifiers.reasons | fitted.recipe.encoding.left_out
        encoding = structs.replace(fitted.recipe.encoding, left_out=left_out)
        require_predictor(encoding, setting.rows_used)
    with log.capture_warnings(), steps(np.inf):
        findings = effects(fitted, setting) if score.beats_baseline else []
        leakage = find_leakage(trials, learner, fitted, findings, score, held_out)
        new_entities = _score_new_entities(trials, rivals, score) if findings else {}
    return Study(
        trials,
        learner,
        fitted,
        score,
        len(scores),
        held_out,
        comparison,
        findings,
        leakage,
        new_entities,
        is_certified,
        log,
    )


def _score_best(trials: Trials, fits: list[list[Fitted]]) -> tuple[Score, HeldOut]:
    """Each fold selects its model without its held-out rows, so the selection adds no bias."""
    return trials.score([max(each, key=lambda fit: fit.inner_score) for each in fits])


def _cross_validate(trials: Trials, candidates: list[Learner]) -> Score:
    with steps(np.inf):
        fits = [trials.fit(fold, candidates) for fold in range(trials.setting.n_folds)]
    return _score_best(trials, fits)[0]


def _score_other_shuffles(trials: Trials, candidates: list[Learner], first: Score) -> list[Score]:
    is_marginal = first.baseline - first.model < _MARGINAL_STD_ERRORS * first.std_error
    is_marginal &= first.explained < _MARGINAL_EXPLAINED
    is_small = trials.setting.rows_used <= _MAX_RESHUFFLED_ROWS
    if not (first.beats_baseline and is_marginal and is_small):
        return []
    shuffles = filter(None, map(trials.reshuffle_folds, range(1, _N_SHUFFLES)))
    return [_cross_validate(shuffled, candidates) for shuffled in shuffles]


def _score_new_entities(
    trials: Trials, candidates: list[Learner], overall: Score
) -> dict[str, Score | None]:
    scores: dict[str, Score | None] = {}
    for name in find_entity_columns(trials.setting) if trials.setting.request.group is None else []:
        if (grouped := trials.regroup_folds(name)) is None:
            scores[name] = None
        elif is_worth_reporting(name, overall, score := _cross_validate(grouped, candidates)):
            scores[name] = score
    return scores
