"""A study in plain sentences, for the terminal and the report."""

from collections import defaultdict

import numpy as np

from shrinkage.study.conduct import Study
from shrinkage.study.effects import Effect, number
from shrinkage.study.leakage import Leakage
from shrinkage.study.request import Family, ModelName, Rule
from shrinkage.study.row_order import find_serial_correlation
from shrinkage.study.scores import Score
from shrinkage.tables.names import listed, quoted

MOST_FINDINGS = 10
SLIGHT = 0.03
_NAMES = {"lasso": "Lasso", "ridge": "Ridge", "elastic-net": "Elastic net", "ols": "Unpenalised"}
_KINDS = {"gaussian": "", "binomial": "logistic ", "poisson": "Poisson "}


def model_name(study: Study, model: ModelName | None = None) -> str:
    family = study.setting.target.family.value
    name = _NAMES[(model or study.fitted.model).value]
    return f"{name} {_KINDS.get(family, family + ' ')}regression"


def target_name(study: Study) -> str:
    target = study.setting.target
    return f"the logarithm of {quoted(target.name)}" if target.is_logged else quoted(target.name)


def baseline_name(study: Study, score: Score | None = None) -> str:
    name = (score or study.score).baseline_name
    if study.setting.request.exposure is not None:
        return "exposure alone" if name == "mean" else "the last rate"
    if study.setting.target.classes:
        return "the classes' shares"
    return f"the {name}"


def verdict(study: Study) -> str:
    score, baseline = study.score, baseline_name(study)
    if not score.beats_baseline:
        return (
            f"The model does not beat the baseline ({baseline}) by one standard error on rows that "
            "it never saw, so no features are named as findings."
        )
    if score.explained <= 0:
        return f"The model beats the baseline ({baseline}), but misses most of what varies."
    what = "variation in" if study.setting.target.family == Family.GAUSSIAN else "deviance of"
    left = " that exposure alone leaves" * (study.setting.request.exposure is not None)
    return (
        f"The model explains {percent(score.explained)} of the {what} {target_name(study)}{left}, "
        "on rows that it never saw."
    )


def outline(study: Study) -> str:
    """A sentence on the strongest findings, if there are any."""
    *first, last = [_mention(each) for each in leading(study)[:3]] or [""]
    return last and f"It rests most on {', '.join(first)}{' and ' * bool(first)}{last}."


def _mention(effect: Effect) -> str:
    return quoted(effect.name) if effect.name == effect.column else f"a {effect.name}"


def percent(share: float) -> str:
    """Never rounded up to all."""
    return f"{share:.1%}" if share < 0.9995 else "over 99.9%"


def _r2(value: float) -> str:
    return f"{value:z.3f}" if value > -10 else number(value)


def measures(study: Study, score: Score) -> list[tuple[str, str, str]]:
    """Each measure's name, with the model's value and the baseline's."""
    explained = score.explained, score.baseline_explained
    if study.setting.target.family == Family.GAUSSIAN:
        errors = (number(np.sqrt(each)) for each in (score.model, score.baseline))
        return [("R²", *map(_r2, explained)), ("Typical error (RMSE)", *errors)]  # type: ignore[list-item]
    rows = [
        ("Deviance explained", *(f"{each:z.1%}" for each in explained)),
        ("Mean deviance", f"{score.model:#.4g}", f"{score.baseline:#.4g}"),
    ]
    if study.setting.target.classes and score is study.score:
        rows.append(("Classes right", *(f"{each:.1%}" for each in accuracies(study))))
    return rows  # type: ignore[return-value]


def comparison(study: Study) -> list[tuple[str, ...]]:
    """A table of the models' held-out scores, with its header."""
    rows = [("", *(row[0] for row in measures(study, study.score)[:2]))]
    for model, score in study.comparison.items():
        name = _NAMES[model.value] + " (kept)" * (model == study.fitted.model)
        rows.append((name, *(row[1] for row in measures(study, score))))
    return rows


def accuracies(study: Study) -> tuple[float, float]:
    """The model's, and that of always naming the commonest class."""
    held = study.held_out
    shares = held.weights / held.weights.sum()
    commonest = np.bincount(held.actual.astype(np.intp), shares).max()
    return float(shares @ (held.predicted.argmax(axis=1) == held.actual)), float(commonest)


def leading(study: Study) -> list[Effect]:
    """The findings that are worth a reader's first look."""
    first = study.findings[:MOST_FINDINGS]
    return [each for each in first if each.size >= SLIGHT * first[0].size]


def findings_title(study: Study) -> str:
    target = study.setting.target
    subject = quoted(target.name)
    if len(target.classes) == 2:
        subject = f"the odds that {subject} is {quoted(str(target.classes[1]))}"
    return f"What goes with {subject}, other things being equal, strongest first"


def cautions(study: Study) -> list[str]:
    found = study.warning_log.messages
    if study.leakage is not None:
        found.append(_describe_leakage(study, study.leakage))
    found += _describe_running_numbers(study) + _describe_row_order(study)
    return found


def _describe_leakage(study: Study, leakage: Leakage) -> str:
    target, is_single = quoted(study.setting.target.name), len(leakage.columns) == 1
    names = listed(leakage.columns, len(leakage.columns))
    pronoun, verb = ("it", "is") if is_single else ("them", "are")
    if leakage.without is None:
        subject = f"{names} reproduces" if is_single else f"together, {names} reproduce"
        evidence = f"{subject} {target} almost exactly"
    else:
        evidence = (
            f"the model explains {percent(study.score.explained)} with {names}, and "
            f"{percent(max(leakage.without.explained, 0))} without {pronoun}"
        )
    return (
        f"Possible leakage: {evidence}. If {'it' if is_single else 'they'} {verb} derived from "
        f"{target}, or would not be known when predicting, leave {pronoun} out with --drop."
    )


def _describe_running_numbers(study: Study) -> list[str]:
    """The decisions on running numbers that a column's name does not confirm."""
    identifiers, used = study.setting.identifiers, {each.column for each in leading(study)}
    return [
        f"{quoted(name)} was left out as a running number. If it is a time, name it with --time. "
        "If it is a measurement, add its quantity or unit to its name, such as 'dose' or 'mg'."
        for name in identifiers.unconfirmed
    ] + [
        f"{quoted(name)} is a predictor, but could be a running number. If it is an identifier, "
        "leave it out with --drop. If it is a time, name it with --time."
        for name in identifiers.retained
        if name in used
    ]


def _describe_row_order(study: Study) -> list[str]:
    request = study.setting.request
    is_settled = request.time or request.group or request.shuffle or study.new_entities
    if is_settled or not study.findings:
        return []
    if (correlation := find_serial_correlation(study.held_out)) is None:
        return []
    return [
        f"The errors of consecutive rows are correlated ({correlation:.2f}), so shuffled folds may "
        "understate the error. If the rows are a series, name its time or row number with --time. "
        "If they come in groups, use --group. If their order is irrelevant, use --shuffle."
    ]


def describe_new_entities(study: Study) -> list[str]:
    """For each column of repeated entities, the error on entities that the fit never saw."""
    sentences = []
    for name, score in study.new_entities.items():
        result = "the error may be larger"
        if score is not None:
            (_, explained, _), (_, error, _) = measures(study, score)
            result = f"the deviance explained is {explained}"
            if study.setting.target.family == Family.GAUSSIAN:
                result = f"R² is {explained} and the RMSE is {error}"
        option = " in place of --time" * (study.setting.request.time is not None)
        sentences.append(
            f"Values of {quoted(name)} repeat, so the held-out error applies to those already "
            f"seen. On a new {quoted(name)}, {result}. If you will predict for new ones, use "
            f"--group {quoted(name)}{option}."
        )
    return sentences


def collect_left_out(study: Study) -> dict[str, str]:
    """The reason for each column that is not a predictor."""
    return study.setting.identifiers.reasons | study.fitted.recipe.encoding.left_out


def decisions(study: Study) -> list[str]:
    """What was decided, from reading the table to testing the model."""
    setting, encoding = study.setting, study.fitted.recipe.encoding
    request, target, notes = setting.request, setting.target, list(setting.notes)
    if request.family is None and target.family != Family.GAUSSIAN:
        reason = f"{len(target.classes)} classes" if target.classes else "an exposure"
        notes.append(f"Chose the {target.family} family, as {quoted(target.name)} has {reason}.")
    by_reason = defaultdict(list)
    for name, why in collect_left_out(study).items():
        by_reason[why].append(name)
    notes += [f"Left out {listed(names)}: {why}." for why, names in by_reason.items()]
    for attribute, sentence in [
        ("has_flag", "Missing values in {} were flagged, and replaced by the mean."),
        ("pooled", "Rare levels of {} were pooled."),
    ]:
        if names := [each.name for each in encoding.columns if getattr(each, attribute, False)]:
            notes.append(sentence.format(listed(names, 3)))
    # A streamed table's spellings are merged by the encoding, since no block has them all.
    if names := [each.name for each in encoding.columns if getattr(each, "variants", ())]:
        notes.append(
            f"Merged levels of {listed(names, 3)} that differ only in letter case or spacing. To "
            "keep them apart, pass --categorical."
        )
    if target.is_logged:
        notes.append(
            "Errors are those of the logarithm. Predictions are medians, in its own units."
        )
    return [*notes, _choice(study), _scheme(study)]


def _choice(study: Study) -> str:
    request, fitted = study.setting.request, study.fitted
    coefs = fitted.coefs[:, bool(fitted.recipe.exposure) :]
    size = f"{np.count_nonzero(coefs.any(axis=0)):,} of {coefs.shape[1]:,} features"
    kept = f"Of {len(study.comparison)} models, kept the best. " * bool(study.comparison)
    if fitted.model == ModelName.OLS:
        return f"{kept}It has no penalty, and uses {size}."
    how = "was given" if request.alpha is not None else "was chosen by cross-validation"
    how += " (one-standard-error rule)" * (request.rule == Rule.ONE_SE)
    return f"{kept}Alpha {fitted.alpha:.4g} {how}, on standardised features, and keeps {size}."


def _scheme(study: Study) -> str:
    request, count = study.setting.request, study.setting.n_folds
    if request.is_forward:
        return (
            f"Tested forward in {quoted(str(request.time))}: the later half of the times, in "
            f"{count} stretches, each predicted from all that came before it."
        )
    whole = f" that keep each {quoted(request.group)} whole" if request.group else ""
    scheme = f"Tested on {count} shuffled folds{whole}, each predicted from the others alone."
    if study.n_shuffles > 1:
        scheme += f" The gain was marginal, so {study.n_shuffles} shuffles were averaged."
    if request.time is not None:
        scheme += " With --shuffle, the error is that of interpolation, and not of a forecast."
    return scheme
