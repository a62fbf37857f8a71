"""Held-out rows must play no part in what predicts them."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, mean_gamma_deviance, mean_poisson_deviance, r2_score
from sklearn.model_selection import cross_val_predict

from shrinkage.study import planning, record, summary
from shrinkage.study.conduct import conduct
from shrinkage.study.fitting import learners
from shrinkage.study.folds import Folding
from shrinkage.study.long_tables.by_moments import ByMoments
from shrinkage.study.request import Family, ModelName, Request
from shrinkage.study.scores import Score
from shrinkage.tables.reading.table import Table
from tests.commands import houses


def trials_of(frame, **options):
    frame = pl.DataFrame(frame).cast({pl.String: pl.Categorical})
    table = Table(frame, pl.int_range(frame.height, eager=True), "row", {}, ())
    return planning.in_memory(table, Request(target="y", **options))


def study_of(frame, **options):
    return conduct(trials_of(frame, **options))


def test_pure_noise_explains_nothing():
    scores, names = [], [*map(str, range(2000)), "y"]
    for seed in range(20):
        noise = np.random.default_rng(seed).normal(size=(50, 2001))
        study = study_of(pl.DataFrame(noise, names))
        scores.append(study.score)
        assert bool(study.findings) <= study.score.beats_baseline
    assert np.mean([score.explained for score in scores]) <= 0
    assert sum(score.beats_baseline for score in scores) <= 3


def test_a_model_no_better_than_the_baseline_says_so_and_names_nothing():
    rng = np.random.default_rng(1)
    study = study_of(houses().with_columns(y=rng.normal(size=200)), model=ModelName.OLS)
    assert study.fitted.coefs.any()
    assert "does not beat the baseline" in summary.verdict(study)
    assert record.as_data(study)["findings"] == []


@pytest.mark.parametrize("kind", ["rows", "series", "moments"])
def test_changing_a_folds_rows_changes_nothing_that_predicts_them(kind, monkeypatch):
    frame, options = houses(), {"model": ModelName.ALL}
    if kind == "series":
        frame = frame.with_columns(pl.col("y") + 80 * np.sin(np.arange(200)), t=np.arange(200))
        options |= {"time": "t", "cycles": 1}
    monkeypatch.setattr(planning, "LONG_ROWS", 0 if kind == "moments" else 1000)
    first = trials_of(frame, **options)
    if kind == "moments":
        held = np.isin(first.survey.sample.cells, first.tests[2])
    else:
        held = np.isin(np.arange(200), first.splits[2][1])
    changes = {"y": pl.col("y") * -9, "area": None, "age": 1e4, "roof": pl.lit("straw")}
    changed = frame.with_columns(
        pl.when(held).then(new).otherwise(name).alias(name) for name, new in changes.items()
    )
    rivals = learners(first.setting.request, Family.GAUSSIAN, has_rows_to_spare=False)
    second = trials_of(changed, **options)
    for one, other in zip(first.fit(2, rivals), second.fit(2, rivals), strict=True):
        assert one.recipe == other.recipe
        assert_allclose([one.alpha, one.inner_score], [other.alpha, other.inner_score], 1e-8)
        assert_allclose(one.coefs, other.coefs, 1e-6, 1e-8)


def test_the_error_is_that_of_predictions_pooled_over_the_folds():
    rng = np.random.default_rng(1)
    X, w = rng.normal(size=(60, 4)), rng.uniform(1, 3, 60)
    y = X[:, 0] + rng.normal(size=60)
    trials = trials_of(
        {**dict(zip("abcd", X.T, strict=True)), "y": y, "w": w}, model=ModelName.OLS, weight="w"
    )
    pooled = cross_val_predict(
        LinearRegression(), X, y, cv=trials.splits, params={"sample_weight": w}
    )
    assert len(trials.splits) == 5
    assert conduct(trials).score.explained == pytest.approx(r2_score(y, pooled, sample_weight=w))


def test_the_error_from_moments_is_that_of_the_rows(monkeypatch):
    rng = np.random.default_rng(1)
    monkeypatch.setattr(planning, "LONG_ROWS", 0)
    doors = ["a", "b"] * 96 + ["c", "d", "e", "e", "f", "f", None, None]
    frame = houses().with_columns(door=pl.Series(doors), w=rng.uniform(1, 3, 200))
    study = study_of(frame, weight="w")
    held = study.held_out
    assert isinstance(study.trials, ByMoments)
    expected = r2_score(held.actual, held.predicted, sample_weight=held.weights)
    assert study.score.explained == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("family", "y", "deviance"),
    [
        (Family.POISSON, np.random.default_rng(0).poisson(3, 80), mean_poisson_deviance),
        (Family.GAMMA, np.random.default_rng(0).gamma(3, size=80), mean_gamma_deviance),
        (
            Family.BINOMIAL,
            np.random.default_rng(0).integers(0, 2, 80),
            lambda *pair: 2 * log_loss(*pair),
        ),
        (
            Family.MULTINOMIAL,
            np.random.default_rng(0).integers(0, 3, 80),
            lambda *pair: 2 * log_loss(*pair),
        ),
    ],
)
def test_deviances_are_scikit_learns(family, y, deviance):
    rng = np.random.default_rng(1)
    study = study_of({"x": y + rng.normal(size=80), "y": y}, family=family, alpha=0.01)
    actual, predicted = study.held_out.actual, study.held_out.predicted
    null = np.bincount(y) / 80 if predicted.ndim == 2 else y.mean()
    expected = 1 - deviance(actual, predicted) / deviance(actual, null + 0 * predicted)
    assert study.score.explained == pytest.approx(expected)


def test_the_standard_error_is_the_paired_one_and_grows_with_clusters():
    rng = np.random.default_rng(1)
    model, baseline = rng.uniform(size=(2, 40))
    score = Score.of(model, baseline, 1.0, np.ones(40), np.arange(40), "mean")
    assert score.std_error == pytest.approx((baseline - model).std(ddof=1) / np.sqrt(40))
    copies = model.repeat(5), baseline.repeat(5), 1.0, np.ones(200), np.arange(40).repeat(5)
    assert Score.of(*copies, "mean").std_error == pytest.approx(score.std_error)


def test_groups_stop_a_model_from_recognising_its_subjects():
    rng = np.random.default_rng(1)
    subjects = np.arange(20).repeat(6)
    frame = pl.DataFrame(rng.normal(size=(20, 31))[subjects], [*map(str, range(30)), "y"])
    frame = frame + pl.DataFrame(rng.normal(0, 0.01, frame.shape))  # Similar rows, not copies.
    assert study_of(frame, model=ModelName.RIDGE).score.explained > 0.9
    grouped = study_of(frame.with_columns(who=subjects), model=ModelName.RIDGE, group="who")
    assert grouped.score.explained < 0.2


def test_a_random_walk_seldom_beats_its_last_value():
    walks = np.random.default_rng(1).normal(size=(10, 150)).cumsum(axis=1)
    studies = [study_of({"t": np.arange(150), "y": walk}, time="t", cycles=0) for walk in walks]
    assert sum(study.score.beats_baseline for study in studies) <= 1


@pytest.mark.parametrize("is_forward", [False, True])
def test_folds_never_part_equal_times_or_groups(is_forward):
    rng = np.random.default_rng(1)
    units = np.sort(rng.integers(0, 23, 100))
    splits = Folding(5, units, is_forward).split(np.arange(100))
    assert len(splits) == 5
    for train, test in splits:
        assert not set(units[train]) & set(units[test])
        assert (units[train].max() < units[test].min()) == is_forward


def test_a_class_that_appears_late_is_an_error_of_prediction_and_no_crash():
    rng = np.random.default_rng(1)
    y = np.array(["a", "b"] * 40 + ["c", "a", "b", "c"] * 5)
    frame = {"t": np.arange(100), "x": (y == "b") + rng.normal(0, 0.3, 100), "y": y}
    study = study_of(frame, time="t", alpha=0.02)
    assert study.held_out.predicted[study.held_out.folds == 0, 2].max() == 0
    assert np.isfinite(study.score.explained)
