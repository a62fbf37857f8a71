"""Running numbers are left out, and repeated entities get their own error."""

import html

import numpy as np
import polars as pl
import pytest

from shrinkage.study import planning
from tests.commands import fit, refusal, saved, succeed

ROWS = np.arange(200)
STREAM = "--memory", 1e-6


def make_sorted_table(rng):
    a, b, noise = rng.normal(size=(3, 200))
    return pl.DataFrame({"a": a, "b": b, "y": a + b + 1.5 * noise}).sort("y")


@pytest.mark.parametrize("name", ["ID", "Invoice No.", "listing"])
@pytest.mark.parametrize("kind", ["plain", "offset", "step", "gaps", "descending", "reordered"])
def test_a_running_number_has_no_effect_on_the_error(tmp_path, name, kind):
    rng = np.random.default_rng(0)
    frame = make_sorted_table(rng)
    numbers = {
        "offset": ROWS + 1850,
        "step": 10 * ROWS + 500,
        "gaps": rng.integers(1, 40, 200).cumsum(),
        "descending": 999 - ROWS,
    }.get(kind, ROWS + 1)
    frame = frame.with_columns(pl.Series(name, numbers))
    frame = frame[rng.permutation(200)] if kind == "reordered" else frame
    table = saved(frame, tmp_path / "t.csv")
    result = fit(table, "--alpha", 0.01)
    assert result["held_out"] == fit(table, "--alpha", 0.01, "--drop", name)["held_out"]
    assert list(result["columns_left_out"]) == [name]
    assert len(result["warnings"]) == (name == "listing")


@pytest.mark.parametrize("options", [(), STREAM])
def test_a_running_number_is_left_out_of_a_long_table(tmp_path, monkeypatch, options):
    monkeypatch.setattr(planning, "LONG_ROWS", 0)
    monkeypatch.setattr("shrinkage.study.trials.SAMPLE_ROWS", 1000)
    x, noise = np.random.default_rng(1).normal(size=(2, 5000))
    frame = pl.DataFrame({"x": x, "y": x + noise}).sort("y").with_row_index("listing")
    result = fit(saved(frame, tmp_path / "t.csv"), *options)
    assert list(result["columns_left_out"]) == ["listing"]
    assert result["held_out"]["r2"] == pytest.approx(0.5, abs=0.03)


def test_a_running_number_does_not_reveal_sorted_classes(tmp_path):
    x = np.random.default_rng(2).normal(size=200)
    frame = {"specimen": 3 * ROWS, "x": x, "y": np.array(["b", "c", "a", "d"])[ROWS // 50]}
    assert fit(saved(frame, tmp_path / "t.csv"), "--alpha", 0.05)["findings"] == []


@pytest.mark.parametrize(
    ("name", "values"),
    [("dose_mg", ROWS + 1), ("Age", 18 + ROWS // 3), ("vintage", 1800 + ROWS), ("rpm", 50 * ROWS)],
)
def test_a_quantity_in_a_sorted_table_remains_a_predictor(tmp_path, name, values):
    x, noise = np.random.default_rng(3).normal(size=(2, 200))
    frame = {name: values, "x": x, "y": values / values.std() + x + noise}
    result = fit(saved(frame, tmp_path / "t.csv"))
    assert result["coefficients"][name] == pytest.approx(1 / values.std(), rel=0.2)


def test_a_table_of_only_an_identifier_is_refused(tmp_path):
    frame = make_sorted_table(np.random.default_rng(4)).select("y").with_row_index("id")
    assert "'id', as it is a" in refusal("fit", saved(frame, tmp_path / "t.csv"), "--target", "y")


def make_visits(rng, name):
    entity = rng.permutation(np.arange(60).repeat(8))
    y = rng.normal(0, 3, 60)[entity] + rng.normal(size=480)
    return pl.DataFrame({name: [f"E{i}" for i in entity], "x": rng.normal(size=480), "y": y})


@pytest.mark.parametrize("route", ["rows", "moments", "streamed"])
@pytest.mark.parametrize("name", ["customer", "asiakas"])
def test_the_error_on_new_entities_is_that_of_group(tmp_path, monkeypatch, name, route):
    monkeypatch.setattr(planning, "LONG_ROWS", 0 if route == "moments" else 1000)
    table = saved(make_visits(np.random.default_rng(5), name), tmp_path / "t.csv")
    options = STREAM * (route == "streamed")
    result, grouped = fit(table, *options), fit(table, "--group", name, *options)
    assert result["held_out"]["r2"] > 0.7
    assert result["new_entities"][name]["r2"] == pytest.approx(grouped["held_out"]["r2"])
    assert grouped["held_out"]["r2"] < 0.05
    assert grouped["new_entities"] == {}


def test_the_summary_and_the_report_give_the_error_on_new_entities(tmp_path):
    table = saved(make_visits(np.random.default_rng(6), "customer"), tmp_path / "t.csv")
    expected = fit(table, "--group", "customer")["held_out"]["r2"]
    summary = succeed("fit", table, "--target", "y", "--report", tmp_path / "r.html").out
    for text in (summary, html.unescape((tmp_path / "r.html").read_text("utf-8"))):
        assert f"R² is {expected:.3f}" in text
        assert "--group 'customer'" in text


def test_entities_are_found_from_their_constant_attributes(tmp_path):
    rng = np.random.default_rng(7)
    entity = np.arange(30).repeat(6)
    frame = pl.DataFrame(rng.normal(size=(30, 40))[entity])
    frame = frame.with_columns(y=rng.normal(size=30)[entity] + rng.normal(0, 0.2, 180))
    result = fit(saved(frame, tmp_path / "t.csv"), "--model", "ridge")
    (new,) = result["new_entities"].values()
    assert result["held_out"]["r2"] > 0.8
    assert new["r2"] < 0.2


def test_a_panel_reports_new_entities_beside_its_forward_error(tmp_path):
    frame = make_visits(np.random.default_rng(8), "customer")
    frame = frame.with_columns(sold=np.datetime64("2024-01-01") + np.arange(480) // 5)
    result = fit(saved(frame, tmp_path / "t.csv"))
    assert (result["time"], result["held_out"]["r2"] > 0.6) == ("sold", True)
    assert result["new_entities"]["customer"]["r2"] < 0.05


def test_ordinary_categories_and_ages_are_not_entities(tmp_path):
    rng = np.random.default_rng(9)
    age, region = rng.integers(20, 60, 400), rng.integers(0, 6, 400)
    frame = {"age": age, "age_squared": age**2, "region": np.array(list("abcdef"))[region]}
    frame["y"] = age / 5 + region + rng.normal(size=400)
    assert fit(saved(frame, tmp_path / "t.csv"))["new_entities"] == {}
