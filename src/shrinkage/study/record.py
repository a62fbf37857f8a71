"""A study as plain data, for scripts."""

from typing import Any

import numpy as np

from shrinkage.study import summary
from shrinkage.study.conduct import Study
from shrinkage.study.request import Family
from shrinkage.study.scores import Score


def as_data(study: Study) -> dict[str, Any]:
    """The object that `--json` prints."""
    setting, fitted, model = study.setting, study.fitted, study.model
    skipped = bool(fitted.recipe.exposure)
    coefficients = [dict(list(each.coefficients.items())[skipped:]) for each in model.outputs]

    def by_class(values: list[Any]) -> Any:
        return dict(zip(map(str, model.classes), values, strict=True)) if values[1:] else values[0]

    request = setting.request
    scheme = "forward" if request.is_forward else "grouped" if request.group else "shuffled"
    folding = {"folds": setting.n_folds, "scheme": scheme, "shuffles": study.n_shuffles}
    data = {
        "model": model.model,
        "family": model.family,
        "target": model.target,
        "log_target": setting.target.is_logged,
        **({"classes": model.classes} if model.classes else {}),
        "alpha": model.alpha,
        "rows_used": setting.rows_used,
        "rows_left_out": setting.rows_left_out,
        "columns_left_out": summary.collect_left_out(study),
        "held_out": _scores(study, study.score) | folding,
        "new_entities": {
            name: score and _scores(study, score) for name, score in study.new_entities.items()
        },
        "findings": [{"name": each.name, "effect": each.description} for each in study.findings],
        "give_away": study.leakage and study.leakage.columns[0],
        "leakage": study.leakage.columns if study.leakage else [],
        "warnings": summary.cautions(study),
        "notes": [*summary.decisions(study), *summary.describe_new_entities(study)],
        "intercept": by_class([each.intercept for each in model.outputs]),
        "coefficients": by_class(coefficients),
    }
    if study.comparison:
        data["comparison"] = {k.value: _scores(study, each) for k, each in study.comparison.items()}
    if setting.request.time is not None:
        series = fitted.recipe.series
        data |= {"time": setting.request.time, "periods": series.basis.periods if series else []}
    return data


def _scores(study: Study, score: Score) -> dict[str, Any]:
    values: dict[str, Any] = {"deviance_explained": (score.explained, score.baseline_explained)}
    values["deviance"] = score.model, score.baseline
    if study.setting.target.family == Family.GAUSSIAN:
        values = {"r2": values["deviance_explained"], "rmse": np.sqrt(values["deviance"])}
    elif study.setting.target.classes and score is study.score:
        values["accuracy"] = summary.accuracies(study)
    flat = {
        p + name: v
        for name, pair in values.items()
        for p, v in zip(("", "baseline_"), pair, strict=True)
    }
    flat["std_error"] = score.share(score.std_error)
    plain = {name: float(value) if np.isfinite(value) else None for name, value in flat.items()}
    return plain | {
        "baseline": summary.baseline_name(study, score),
        "beats_baseline": score.beats_baseline,
    }
