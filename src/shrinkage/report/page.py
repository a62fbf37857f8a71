"""Filling the report's template. Everything that goes into it is escaped."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from shrinkage.plots.models import deviations
from shrinkage.report.figures import pictures
from shrinkage.study import summary
from shrinkage.study.conduct import Study
from shrinkage.study.coverage import coverage
from shrinkage.study.effects import number
from shrinkage.study.request import Family
from shrinkage.tables.names import printable

LEVEL = 0.9
# How many coefficients are shown at first, and how many more a reader can unfold.
SHOWN, FOLDED = 20, 1000


@dataclass(frozen=True)
class _Coefficient:
    name: str
    value: float
    survival: float
    strength: float


def render(study: Study, arguments: Sequence[str]) -> str:
    """The page. `arguments` are those of the command that made the study."""
    pages = Environment(
        loader=PackageLoader("shrinkage.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    pages.filters["number"] = number
    # Separable classes have no finite coefficients to list or to resample.
    is_sound = study.findings and (study.is_certified or study.fitted.alpha > 0)
    coefficients, resamples = _coefficients(study) if is_sound else ([], 0)
    is_gaussian = study.setting.target.family == Family.GAUSSIAN
    return pages.get_template("page.html").render(
        study=study,
        summary=summary,
        pictures=pictures(study),
        coefficients=coefficients,
        shown=SHOWN,
        folded=FOLDED,
        resamples=resamples,
        bands=coverage(study.held_out, LEVEL) if is_gaussian else [],
        level=LEVEL,
        exp=np.exp,
        command=shlex.join(["shrinkage", *arguments]),
        version=version("shrinkage"),
    )


def _coefficients(study: Study) -> tuple[list[_Coefficient], int]:
    """Those that are not zero, strongest first, and the number of resamples."""
    (survival, resamples), fitted = study.survival(), study.fitted
    features, classes = fitted.recipe.features(), study.setting.target.classes
    suffixes = [f" (for {label})" for label in classes] if len(classes) > 2 else [""]
    design = fitted.recipe.design(study.setting.sample)
    strengths = np.abs(fitted.coefs) * deviations(fitted.estimator, design)
    found = [
        _Coefficient(features[j].name + suffix, fitted.coefs[k, j], survival[k, j], strengths[k, j])
        for finding in study.findings
        for j in finding.features
        for k, suffix in enumerate(suffixes)
        if fitted.coefs[k, j]
    ]
    return sorted(found, key=lambda each: -each.strength), resamples
