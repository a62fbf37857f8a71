import json
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from sklearn.pipeline import make_pipeline

import shrinkage
from tests.commands import fit, houses, predict, refusal, saved, succeed

KEPT = Path(__file__).with_name("model-v1.json")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    table = saved(houses(), folder / "houses.csv")
    fit(table, "--model", "ridge", "--alpha", 2, "--save", folder / "model.json")
    return folder / "model.json"


def test_a_saved_model_predicts_as_the_fitted_one_does(model, tmp_path):
    fitted = make_pipeline(shrinkage.TableEncoder(), shrinkage.Ridge(2, standardize=True))
    new = houses(50, seed=1).drop("y")
    expected = fitted.fit(houses().drop("y"), houses()["y"]).predict(new)
    assert_allclose(predict(model, saved(new, tmp_path / "new.csv"))["prediction"], expected, 1e-12)
    assert_allclose(shrinkage.load(model).predict(new), expected, 1e-12)
    assert_allclose(shrinkage.load(model).predict(new.to_pandas()), expected, 1e-12)


def test_columns_are_matched_by_name_and_rows_keep_their_order(model, tmp_path):
    new = houses(50, seed=1)
    other = new.reverse().select("door", "roof", "age", AREA="area", extra=pl.lit("x"))
    first = predict(model, saved(new, tmp_path / "a.csv"))
    assert_allclose(predict(model, saved(other, tmp_path / "b.parquet")).reverse(), first, 1e-14)


def test_decimal_commas_are_read_whatever_the_fitted_file_had(model, tmp_path):
    new = houses(50, seed=1).with_columns(pl.col("area") + 0.025)
    new.write_csv(tmp_path / "b.csv", separator=";", decimal_comma=True, float_precision=3)
    expected = shrinkage.load(model).predict(new)
    assert_allclose(predict(model, tmp_path / "b.csv")["prediction"], expected)


def test_a_missing_column_is_named(model, tmp_path):
    assert "'area'" in refusal("predict", model, saved(houses().drop("area"), tmp_path / "t.csv"))


def test_unseen_levels_are_counted_and_fall_between_the_seen_ones(tmp_path):
    side = np.tile(["left", "right"], 20)
    table = saved(
        {"side": side, "y": 10.0 * (side == "left") + np.arange(40) % 3}, tmp_path / "t.csv"
    )
    fit(table, "--save", tmp_path / "m.json")
    new = saved({"side": ["left", "up", "right", "down"]}, tmp_path / "new.csv")
    _, out, err = succeed("predict", tmp_path / "m.json", new)
    left, up, right, down = map(float, out.split()[1:])
    assert "'side' has an unseen level in 2 row(s): 'up' (line 3), 'down' (line 5)" in err
    assert up == down == pytest.approx((left + right) / 2)


def test_intervals_hold_new_rows_at_their_level(model, tmp_path):
    new = houses(3000, seed=2)
    limits = predict(model, saved(new, tmp_path / "new.csv"), "--interval", 0.8)
    assert 0.74 < new["y"].is_between(limits["lower"], limits["upper"]).mean() < 0.86


def test_the_model_holds_no_training_rows(model):
    text = model.read_text()
    assert json.loads(text)["format_version"] == 2
    assert "H17" not in text
    assert sum(f" {value}," in text for value in houses()["y"]) == 0


def test_version_one_of_the_format_still_predicts():
    """The expected values are worked out from the file's numbers by its documented meaning."""
    days = [date(2024, 1, 1), date(2024, 1, 2), date(2024, 1, 3)]
    new = pl.DataFrame({"day": days, "price": [2.0, None, 1.0], "shop": ["north", "east", "new"]})
    waves = np.cos(2 * np.pi * (19723 + np.arange(3)) / 7)
    trend = (np.arange(3) + 23 - 10) / 10
    expected = 100 + np.array([-8 + 5, -4 * 2.5 + 1 - 2, -4 - 2]) + 3 * waves + 0.5 * trend
    model = shrinkage.load(KEPT)
    with pytest.warns(UserWarning, match="'new'"):
        predictions, limits = model.predict(new), model.predict_interval(new, 0.9)
    assert_allclose(predictions, expected)
    assert_allclose(limits, expected[:, None] + [-4, 4])


@pytest.mark.parametrize("family", ["gaussian", "poisson", "multinomial"])
def test_version_one_predicts_as_its_release_did(family):
    """Commit 4edd412 wrote both the models and the expected predictions."""
    directory = KEPT.with_name("version-1")
    options = ["--interval", 0.9] if family == "gaussian" else []
    result = predict(directory / f"{family}.json", directory / "new.csv", *options)
    assert_frame_equal(result, pl.read_csv(directory / f"{family}.csv"), rel_tol=1e-13, abs_tol=0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 3'), "version 3"),
        (lambda text: text.replace('"price": -4.0', '"cost": -4.0'), "damaged"),
        (lambda text: "{}", "not a model"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, change, cause):
    (tmp_path / "m.json").write_text(change(KEPT.read_text()))
    assert cause in refusal("predict", tmp_path / "m.json", "--horizon", 1)


def test_classes_come_with_probabilities_and_never_as_formulas(tmp_path):
    labels = pl.when(pl.col("y") > 250).then(pl.lit("=1+1")).otherwise(pl.lit("@low"))
    table = saved(houses().with_columns(y=labels), tmp_path / "t.csv")
    fit(table, "--alpha", 0.01, "--save", tmp_path / "m.json")
    result = predict(tmp_path / "m.json", table)
    assert result.columns == ["prediction", "probability_=1+1", "probability_@low"]
    assert set(result["prediction"]) == {"'=1+1", "'@low"}
    assert ((result[:, 1] > 0.5) == (houses()["y"] > 250)).mean() > 0.9
    assert "gaussian" in refusal("predict", tmp_path / "m.json", table, "--interval", 0.9)


def test_a_failed_prediction_leaves_the_old_output(model, tmp_path):
    out, good = tmp_path / "out.csv", saved(houses(), tmp_path / "good.csv")
    succeed("predict", model, good, "--out", out)
    before = out.read_text()
    (tmp_path / "bad.csv").write_text(good.read_text() + "H,much,1,tile,a,1\n")
    assert "line 202" in refusal("predict", model, tmp_path / "bad.csv", "--out", out)
    assert out.read_text() == before == succeed("predict", model, good).out
    assert {path.name for path in tmp_path.iterdir()} == {"out.csv", "good.csv", "bad.csv"}
    for taken in (model, good):
        assert "overwrite an input" in refusal("predict", model, good, "--out", taken)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "either a table"),
        ("--horizon 3", "time column"),
        ("t.csv --interval 90", "between 0 and 1"),
        ("t.csv --interval 0.9999", "highest level"),
    ],
)
def test_what_a_model_cannot_do_is_refused(model, options, cause):
    assert cause in refusal("predict", model, *options.split())


def test_percentages_are_told_by_the_point_and_must_keep_their_sign(tmp_path):
    points = np.arange(40)
    table = saved({"rate": [f"{each}%" for each in points], "y": 3 * points}, tmp_path / "t.csv")
    result = fit(table, "--model", "ols", "--save", tmp_path / "m.json")
    assert result["findings"][0]["effect"] == "+3 per percentage point"
    message = refusal("predict", tmp_path / "m.json", saved({"rate": [30]}, tmp_path / "new.csv"))
    assert "not a number followed by '%', the first on line 2: '30'. Write them as in" in message
