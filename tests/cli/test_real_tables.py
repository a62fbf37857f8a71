"""Public data sets, fitted with no more options than an analyst would give."""

import numpy as np
import polars as pl
import pytest

from shrinkage.study.conduct import conduct
from shrinkage.study.coverage import coverage
from shrinkage.study.planning import in_memory
from shrinkage.study.request import Request
from shrinkage.tables.reading import read_table
from tests.commands import fit, predict, saved


def test_ames_is_predicted_well_and_its_dearest_houses_are_covered(data_dir):
    table = read_table(data_dir / "ames.csv.gz", drop=["Order", "PID"])
    study = conduct(in_memory(table, Request(target="SalePrice")))
    *_, dearest, overall = coverage(study.held_out, 0.9)
    assert study.score.explained >= 0.85
    assert (dearest.rows, overall.rows) == (293, 2930)
    assert dearest.covered >= 0.8
    assert overall.covered == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("hitters.csv", "Salary"),
        ("diamonds.csv.gz", "price"),
        ("riboflavin.csv.gz", "y"),
        ("saheart.csv", "chd"),
    ],
)
def test_the_model_beats_the_baseline(data_dir, name, target):
    result = fit(data_dir / name, target=target)
    assert result["held_out"]["beats_baseline"]
    assert result["findings"]
    assert not result["warnings"]


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("ames.csv.gz", "SalePrice"),
        ("gasoline.csv", "octane"),
        ("prostate.csv", "lpsa"),
        ("we8there_ratings.csv", "Overall"),
        ("nist/longley.csv", "y"),
    ],
)
def test_a_real_table_gets_no_warning_and_loses_no_row(data_dir, name, target):
    result = fit(data_dir / name, target=target)
    assert result["warnings"] == []
    assert result["rows_used"] == pl.read_csv(data_dir / name, infer_schema=False)[target].count()


def test_nearly_separable_species_are_not_leakage(data_dir):
    result = fit(data_dir / "penguins.csv", "--alpha", 1e-4, target="species")
    assert result["held_out"]["deviance_explained"] > 0.95
    assert result["warnings"] == []


def test_claims_are_explained_beyond_exposure(data_dir):
    dropped = [f"--drop={name}" for name in ("id", "claim", "amount", "average")]
    options = "--family", "poisson", "--exposure", "expo", *dropped
    result = fit(data_dir / "bemtpl97.csv.gz", *options, target="nclaims")
    assert result["held_out"]["deviance_explained"] >= 0.025


def test_carbon_dioxide_is_forecast_five_years_ahead(data_dir, tmp_path):
    weeks = pl.read_csv(data_dir / "co2_weekly.csv", try_parse_dates=True)
    is_late = weeks["date"] > weeks["date"].dt.offset_by("-5y")[-1]
    options = "--period", "1y", "--harmonics", 3, "--trend", 2, "--save", tmp_path / "m.json"
    fit(saved(weeks.filter(~is_late), tmp_path / "early.csv"), *options, target="co2")
    forecast, late = predict(tmp_path / "m.json", "--horizon", is_late.sum()), weeks.filter(is_late)
    assert forecast["date"].equals(late["date"])
    assert np.sqrt(((forecast["prediction"] - late["co2"]) ** 2).mean()) < 1.5
