"""Leakage warnings, and the warnings that fits raise."""

import html
import json
import warnings

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from shrinkage.estimators.ridge import Ridge
from tests.commands import fit, houses, saved, succeed


def make_amounts(rng, n_rows=300):
    return pl.DataFrame(rng.uniform(10, 100, (n_rows, 6)).round(2), list("abcdef"))


@pytest.mark.parametrize("options", [(), ("--memory", 1e-6), ("--alpha", 1)])
@pytest.mark.parametrize(
    "target",
    [
        pl.col("a") + pl.col("c"),
        pl.col("a") - pl.col("b"),
        pl.col("a") + 0.02 * pl.col("b") + 3 * pl.col("d") + pl.col("f"),
        pl.col("b") * pl.col("e"),
        100 * pl.col("c") / pl.col("d") ** 2,
        0.2 * pl.col("f"),
    ],
)
def test_every_column_of_a_formula_is_named(tmp_path, target, options):
    frame = make_amounts(np.random.default_rng(0)).with_columns(y=target.round(2))
    result, expected = fit(saved(frame, tmp_path / "t.csv"), *options), target.meta.root_names()
    assert sorted(result["leakage"]) == expected
    assert result["give_away"] in expected
    (warning,) = result["warnings"]
    assert all(repr(name) in warning for name in expected)


@pytest.mark.parametrize("option", ["--log-target", "--family=poisson"])
def test_a_sum_is_found_whatever_the_link(tmp_path, option):
    frame = make_amounts(np.random.default_rng(1)).with_columns(y=pl.col("a") + pl.col("b"))
    result = fit(saved(frame, tmp_path / "t.csv"), option, "--alpha", 0.001)
    assert sorted(result["leakage"]) == ["a", "b"]


def test_a_formula_with_a_category_is_found(tmp_path):
    frame = houses().with_columns(y=pl.col("area") + 50 * (pl.col("roof") == "tile"))
    assert sorted(fit(saved(frame, tmp_path / "t.csv"))["leakage"]) == ["area", "roof"]


def test_classes_from_a_threshold_on_two_columns_are_found(tmp_path):
    frame = make_amounts(np.random.default_rng(2)).with_columns(y=pl.col("b") > pl.col("e"))
    assert sorted(fit(saved(frame, tmp_path / "t.csv"), "--alpha", 0.01)["leakage"]) == ["b", "e"]


@pytest.mark.parametrize("kind", ["classes", "numbers", "two proxies"])
def test_a_column_that_lifts_the_fit_from_a_quarter_to_four_fifths_is_named(tmp_path, kind):
    rng = np.random.default_rng(3)
    x, noise, first, second = rng.normal(size=(4, 1500))
    y = x + np.sqrt(3) * noise
    proxies = {"later": y + first}
    if kind == "classes":
        y = rng.random(1500) < expit(1.6 * x)
        proxies = {"later": np.where(y ^ (rng.random(1500) < 0.04), "yes", "no")}
    elif kind == "two proxies":
        proxies["latest"] = y + first + 0.2 * second
    table = saved({"x": x, "other": rng.normal(size=1500), **proxies, "y": y}, tmp_path / "t.csv")
    result = fit(table, "--model", "ridge")
    assert 0.75 < result["held_out"].get("r2", result["held_out"].get("deviance_explained")) < 0.85
    assert sorted(result["leakage"]) == list(proxies)
    assert fit(table, *(f"--drop={name}" for name in proxies))["warnings"] == []


def test_a_copy_of_the_target_is_named_in_a_table_that_is_already_predictable(tmp_path):
    noise = np.random.default_rng(4).normal(0, 0.1, 200)
    table = saved(houses().with_columns(tax=0.2 * pl.col("y") + noise), tmp_path / "t.csv")
    assert fit(table)["leakage"] == ["tax"]
    assert fit(table, "--drop", "tax")["warnings"] == []


@pytest.mark.parametrize("kind", ["one predictor", "collinear", "outlier", "wide"])
def test_a_good_fit_is_not_leakage(tmp_path, kind):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(30, 200) if kind == "wide" else (200, 6))
    if kind == "collinear":
        X = X[:, :1] + 0.05 * X
    elif kind == "outlier":
        X[0, :2] = 1000
    y = X[:, 0] + (kind != "one predictor") * X[:, 1] + rng.normal(0, 0.5, len(X))
    result = fit(saved(pl.DataFrame(X).with_columns(y=y), tmp_path / "t.csv"))
    assert result["findings"]
    assert result["leakage"] == []


def test_each_warning_of_the_fits_is_reported_once(tmp_path, monkeypatch):
    original_fit = Ridge.fit

    def fit_with_warnings(self, X, y, *arguments, **options):
        warnings.warn(f"Overflow at {y.sum():.3f}.", RuntimeWarning, stacklevel=1)
        if len(y) < 200:
            warnings.warn("Only in a fold.", UserWarning, stacklevel=1)
        return original_fit(self, X, y, *arguments, **options)

    def resample_with_warning(self, learner, fitted):
        warnings.warn("Only in a resample.", UserWarning, stacklevel=1)
        return fitted.coefs[None]

    monkeypatch.setattr(Ridge, "fit", fit_with_warnings)
    monkeypatch.setattr("shrinkage.study.by_rows.ByRows.resample", resample_with_warning)
    table, report = saved(houses(), tmp_path / "t.csv"), tmp_path / "r.html"
    arguments = "fit", table, "--target", "y", "--model", "ols", "--report", report
    summary = succeed(*arguments).out
    listed = " ".join(json.loads(succeed(*arguments, "--json").out)["warnings"])
    for text in (summary, listed, html.unescape(report.read_text("utf-8"))):
        counts = [text.count(part) for part in ("Overflow at", "in a fold", "in a resample")]
        assert counts == [1, 1, 1]
