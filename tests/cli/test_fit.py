import io
import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

from tests.commands import fit, houses, refusal, run, saved, succeed


def make_data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3)) * [1, 100, 0.01]
    y = X @ [2, 0.03, 0] + rng.normal(size=120)
    w = rng.uniform(0.5, 4, 120)
    return X, y, w


X, y, w = make_data()
NUMBERS = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "y": y})


@pytest.fixture
def table(tmp_path):
    return saved(houses(), tmp_path / "houses.csv")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "shrinkage", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--target" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "polars", "sklearn", "matplotlib"}


def test_coefficients_come_in_their_own_units(table):
    result = fit(table, target=" Y ")
    found = result["coefficients"]
    assert_allclose([found["area"], found["age"]], [2, -3], rtol=0.05)
    assert found["roof=slate"] - found["roof=None"] == pytest.approx(30, abs=4)
    assert list(result["columns_left_out"]) == ["ref"]
    assert [each["name"] for each in result["findings"]][:3] == ["area", "age", "roof"]


def test_the_summary_gives_the_error_beside_the_baselines(table):
    text, held = succeed("fit", table, "--target", "y").out, fit(table)["held_out"]
    (line,) = (line for line in text.splitlines() if "RMSE" in line)
    assert_allclose([*map(float, line.split()[-2:])], [held["rmse"], held["baseline_rmse"]], 5e-3)
    assert "Left out 'ref'" in text


@pytest.mark.parametrize("model", ["lasso", "elastic-net"])
def test_a_categorys_indicators_enter_or_leave_together(table, model):
    for alpha in (0.3, 3, 15, 30):
        found = fit(table, "--model", model, "--alpha", alpha)["coefficients"]
        for column in ("roof=", "door="):
            assert len({value == 0 for name, value in found.items() if column in name}) == 1


@pytest.mark.parametrize(
    ("options", "reference"),
    [
        (["--alpha", 0.2], linear_model.Lasso(0.2, tol=1e-14)),
        (["--model", "elastic-net", "--alpha", 0.2], linear_model.ElasticNet(0.2, tol=1e-14)),
        (["--model", "ridge", "--alpha", 20], linear_model.Ridge(20)),
        (["--model", "ols"], linear_model.LinearRegression()),
    ],
)
def test_a_given_alpha_is_scikit_learns_on_standardised_columns(tmp_path, options, reference):
    result = fit(saved(NUMBERS.with_columns(w=w), tmp_path / "t.csv"), "--weight", "w", *options)
    scales = np.sqrt(np.cov(X.T, aweights=w, ddof=0).diagonal())
    reference.fit(X / scales, y, w)
    assert_allclose([*result["coefficients"].values()], reference.coef_ / scales, 1e-7, 1e-10)
    assert result["intercept"] == pytest.approx(reference.intercept_)


def test_exposure_is_an_offset_and_never_a_predictor(tmp_path):
    rng = np.random.default_rng(1)
    counts = rng.poisson(w * np.exp(0.5 * X[:, 0]))
    table = saved({"a": X[:, 0], "years": w, "y": counts}, tmp_path / "t.csv")
    result = fit(table, "--exposure", "years", "--model", "ols")
    reference = linear_model.PoissonRegressor(alpha=0, tol=1e-12).fit(X[:, :1], counts / w, w)
    assert result["family"] == "poisson"
    assert result["coefficients"] == {"a": pytest.approx(reference.coef_[0], rel=1e-5)}


@pytest.mark.parametrize(
    ("labels", "family"),
    [([0, 1], "binomial"), (["no", "yes"], "binomial"), (["a", "b", "c"], "multinomial")],
)
def test_the_family_follows_from_the_target(tmp_path, labels, family):
    ranks = y.argsort().argsort() * len(labels) // y.size
    result = fit(saved(NUMBERS.with_columns(y=np.array(labels)[ranks]), tmp_path / "t.csv"))
    assert (result["family"], result["classes"]) == (family, labels)
    assert result["held_out"]["deviance_explained"] > 0.4
    assert result["held_out"]["accuracy"] > 0.7


def test_log_target_fits_the_logarithm(tmp_path):
    logged = fit(saved(NUMBERS.with_columns(y=np.exp(y)), tmp_path / "a.csv"), "--log-target")
    plain = fit(saved(NUMBERS, tmp_path / "b.csv"))
    assert logged["coefficients"] == pytest.approx(plain["coefficients"])
    assert logged["held_out"]["rmse"] == pytest.approx(plain["held_out"]["rmse"])


def test_all_keeps_the_model_with_the_least_error(table):
    result = fit(table, "--model", "all")
    errors = {name: score["rmse"] for name, score in result["comparison"].items()}
    assert set(errors) == {"lasso", "ridge", "elastic-net", "ols"}
    assert result["model"] == min(errors, key=errors.get)
    alone = fit(table, "--model", result["model"])
    assert result["coefficients"] == pytest.approx(alone["coefficients"])


def test_the_one_standard_error_rule_penalises_more(table):
    assert fit(table, "--rule", "1se")["alpha"] > fit(table)["alpha"]


def test_marked_codes_become_levels(tmp_path):
    rng = np.random.default_rng(1)
    codes = rng.choice([10, 20, 30], 120)
    table = saved({"code": codes, "y": y + 20 * (codes == 20)}, tmp_path / "t.csv")
    result = fit(table, "--categorical", "CODE")
    assert list(result["coefficients"]) == ["code=10", "code=20", "code=30"]
    assert result["held_out"]["r2"] > 0.7


def test_rows_with_no_target_are_left_out_and_counted(tmp_path):
    gaps = NUMBERS.with_columns(y=pl.Series(np.where(np.arange(120) < 7, np.nan, y)))
    result = fit(saved(gaps, tmp_path / "t.csv"))
    assert (result["rows_used"], result["rows_left_out"]) == (113, 7)
    assert result["coefficients"] == fit(saved(NUMBERS[7:], tmp_path / "u.csv"))["coefficients"]


def test_an_untidy_file_on_standard_input_gives_the_clean_result(table, monkeypatch):
    body = houses().write_csv(separator=";", decimal_comma=True, null_value="#N/A")
    untidy = ("\ufeffSales\n\n" + body + ";;;;;\n").replace("\n", "\r\n").encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(untidy)))
    assert fit("-")["coefficients"] == fit(table)["coefficients"]


def test_names_reach_the_terminal_as_text(tmp_path):
    names = {"a": "[bold red]x[/]", "b": "\x1b[2Jwipe", "y": "[/y] :smile:"}
    table = saved(NUMBERS.rename(names), tmp_path / "t.csv")
    out = succeed("fit", table, "--target", names["y"]).out
    assert all(text in out for text in (names["a"], names["y"], r"\x1b[2Jwipe"))
    data = succeed("fit", table, "--target", names["y"], "--json").out
    assert "\x1b" not in out + data + refusal("fit", table, "--target", "\x1b[2J")
    assert names["b"] in json.loads(data)["coefficients"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--target are", "Did you mean 'area'"),
        ("--target y --drop nothing", "no column named 'nothing'"),
        ("--target y --drop Y", "both --target and in --drop"),
        ("--target y --group y", "both --target and --group"),
        ("--target y --alpha -1", "--alpha must be"),
        ("--target y --folds 1", "--folds must be from 2"),
        ("--target y --weight age", "line"),
        ("--target y --time roof", "--time needs dates or numbers"),
        ("--target y --period 7", "Name it with --time"),
        ("--target y --group roof", "at least 4"),
        ("--target ref", "200 different values"),
        ("--target roof --family poisson", "needs numbers"),
        ("--target age --log-target", "positive for --log-target"),
        ("--target y --drop area --drop age --drop roof --drop door", "No column can be"),
        ("--target y --save nowhere/model.json", "folder that does not exist"),
        ("--target y --memory 0", "positive"),
    ],
)
def test_bad_input_gets_one_message_and_status_two(table, options, cause):
    assert cause in refusal("fit", table, *options.split())


def test_a_stray_word_is_an_error_that_gives_its_line(tmp_path):
    column = NUMBERS["a"].cast(pl.String).scatter(98, "call us")
    table = saved(NUMBERS.with_columns(column), tmp_path / "t.csv")
    assert "line 100: 'call us'" in refusal("fit", table, "--target", "y")


def test_too_large_a_design_is_refused_with_what_to_do(table, monkeypatch):
    monkeypatch.setattr("shrinkage.tables.encoding.assembling.MAX_VALUES", 1000)
    assert "leave out some columns" in refusal("fit", table, "--target", "y")


def test_separable_classes_without_a_penalty_are_pointed_out(tmp_path):
    table = saved(NUMBERS.with_columns(y=pl.col("a") > 0), tmp_path / "t.csv")
    assert "separable" in fit(table, "--model", "ols", "--folds", 2)["warnings"][0]


def test_indicators_stay_together_in_a_model_of_classes(tmp_path):
    table = saved(houses().with_columns(pl.col("y") > 250), tmp_path / "t.csv")
    found = fit(table, "--alpha", 0.03)["coefficients"]
    assert all(value for name, value in found.items() if "roof=" in name)
    assert len({value == 0 for name, value in found.items() if "door=" in name}) == 1


def test_a_missing_file_or_option_is_status_two(tmp_path):
    assert "No such file" in refusal("fit", tmp_path / "none.csv", "--target", "y")
    assert run("fit", tmp_path / "none.csv").status == 2


@pytest.mark.parametrize("option", ["--save", "--report"])
def test_an_output_never_replaces_an_input(table, tmp_path, option):
    before, link = table.read_bytes(), tmp_path / "link"
    link.symlink_to(table)
    for source, output in [(table, table), (table, link), (tmp_path, table)]:
        assert "overwrite an input" in refusal("fit", source, "--target", "y", option, output)
    assert table.read_bytes() == before


def test_a_count_with_gaps_is_told_in_whole_steps(tmp_path):
    cars = np.arange(60.0) % 3
    table = {"cars": np.where(np.arange(60) == 0, np.nan, cars), "y": 1.5**cars}
    result = fit(saved(table, tmp_path / "t.csv"), "--log-target", "--model", "ols")
    assert result["findings"][0]["effect"].startswith("+50% per unit")


def test_a_category_of_many_levels_is_certified_and_its_effects_are_found(tmp_path):
    draw = np.random.default_rng(0)
    effects, shop, x = draw.normal(size=400), np.arange(6000) % 400, draw.normal(size=6000)
    y = effects[shop] + x + draw.normal(0, 0.1, 6000)
    table = saved({"shop": shop, "x": x, "y": y}, tmp_path / "t.csv")
    result = fit(table, "--categorical", "shop", "--folds", 3, "--alpha", 1e-4)
    found = np.array([result["coefficients"][f"shop={level}"] for level in range(400)])
    assert not result["warnings"]
    assert found - found.mean() == pytest.approx(effects - effects.mean(), abs=0.12)


def test_spellings_of_a_class_are_merged_and_na_can_be_one(tmp_path):
    is_high = houses()["y"].to_numpy() > 250
    answers = np.where(is_high, ["Yes", "yes"] * 100, ["No", "NO "] * 100)
    table = saved(houses().with_columns(y=answers), tmp_path / "t.csv")
    assert fit(table, "--alpha", 0.05)["classes"] == ["No", "Yes"]
    table = saved(houses().with_columns(y=np.where(is_high, "NA", "EU")), tmp_path / "t.csv")
    result = fit(table, "--alpha", 0.05)
    assert (result["classes"], result["rows_used"]) == (["EU", "NA"], 200)


def test_sentinel_must_be_declared_missing_or_real(tmp_path):
    table = saved(houses().with_columns(houses()["y"].scatter([3, 9], -999)), tmp_path / "t.csv")
    assert "--na-value=-999" in refusal("fit", table, "--target", "y")
    assert fit(table, "--alpha", 1, "--na-value", -999)["rows_used"] == 198
    assert fit(table, "--alpha", 1, "--na-value", "")["rows_used"] == 200


def test_value_error_from_a_bug_is_not_reported_as_bad_input(tmp_path, monkeypatch):
    monkeypatch.setattr("shrinkage.study.conduct.conduct", lambda _: int("bug"))
    with pytest.raises(ValueError, match="invalid literal"):
        fit(saved(houses(), tmp_path / "t.csv"))
