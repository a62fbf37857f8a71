"""`predict` writes one row for each record, names anomalies, and writes each format."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import shrinkage
from shrinkage.tables.sources import pieces
from tests.commands import fit, houses, predict, refusal, saved, succeed

NEW = houses(300, seed=1).drop("y").fill_null(5)
STREAM = "--memory", 1e-6


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(pieces, "BLOCK_BYTES", 512)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    fit(saved(houses(), directory / "t.csv"), "--alpha", 1, "--save", directory / "m.json")
    return directory / "m.json"


@pytest.mark.parametrize("options", [(), STREAM])
@pytest.mark.parametrize("blank", ["", ",,,,"])
def test_blank_rows_keep_their_position(model, tmp_path, options, blank):
    header, *lines = NEW.write_csv().splitlines()
    (tmp_path / "t.csv").write_text(header + "\n" + f"\n{blank}\n".join(lines) + "\n\n")
    output = succeed("predict", model, tmp_path / "t.csv", *options).out
    result = pd.read_csv(io.StringIO(output))["prediction"]
    assert len(result) == 2 * NEW.height - 1
    assert_allclose(result[::2], shrinkage.load(model).predict(NEW))
    assert result[1::2].isna().all()


@pytest.mark.parametrize("options", [(), STREAM])
def test_table_with_no_rows_gives_only_a_header(model, tmp_path, options):
    table = saved(NEW[:0], tmp_path / "t.csv")
    assert succeed("predict", model, table, "--keep", "ref", *options).out == "ref,prediction\n"


def test_total_row_gets_an_empty_prediction(model, tmp_path):
    total = NEW.select(pl.col("area", "age").sum(), ref=pl.lit("Total"))
    table = saved(pl.concat([NEW, total], how="diagonal"), tmp_path / "t.csv")
    result = predict(model, table, "--keep", "ref")
    assert result["prediction"].null_count() == 1
    assert result.row(-1) == ("Total", None)


@pytest.mark.parametrize("options", [(), STREAM])
def test_anomalies_are_named_with_their_lines(model, tmp_path, options):
    new = NEW.with_columns(NEW["roof"].scatter([1, 250], "thatch"), NEW["area"].scatter(200, 9000))
    messages = succeed("predict", model, saved(new, tmp_path / "t.csv"), *options).err
    assert "'thatch' (line 3, line 252)" in messages
    area = houses()["area"]
    assert f"range, {area.min():g} to {area.max():g}, in 1 row(s): 9000 (line 202)" in messages
    with pytest.warns(UserWarning, match=r"9000 \(row 200\).*'thatch' \(row 1, row 250\)"):
        shrinkage.load(model).predict(new)


def test_letter_case_of_a_level_is_ignored(model, tmp_path):
    upper = NEW.with_columns(pl.col("roof").str.to_uppercase())
    expected = shrinkage.load(model).predict(NEW)
    assert_allclose(predict(model, saved(upper, tmp_path / "t.csv"))["prediction"], expected)
    assert_allclose(shrinkage.load(model).predict(upper), expected)


def test_column_with_no_effect_is_not_required(model, tmp_path):
    coefficients = json.loads(model.read_text())["outputs"][0]["coefficients"]
    assert coefficients["door=a"] == 0
    result = predict(model, saved(NEW.drop("door"), tmp_path / "t.csv"))
    assert_allclose(result["prediction"], shrinkage.load(model).predict(NEW))
    message = refusal("predict", model, saved(NEW.drop("area", "roof"), tmp_path / "t.csv"))
    assert "'area'" in message
    assert "'roof'" in message


def test_model_with_no_inputs_predicts_each_row(tmp_path):
    fit(saved(houses(), tmp_path / "t.csv"), "--alpha", 1e6, "--save", tmp_path / "m.json")
    result = predict(tmp_path / "m.json", saved(NEW.select("ref"), tmp_path / "new.csv"))
    assert_allclose(result["prediction"], np.full(NEW.height, houses()["y"].mean()))


@pytest.mark.parametrize(
    ("fitted", "new", "units"),
    [("{}", "{}%", "'%'.*no unit"), ("${}", "¥{}", r"'¥'.*'\$'"), ("{} kg", "{} lb", "'lb'.*'kg'")],
)
def test_another_unit_is_refused(tmp_path, fitted, new, units):
    table = saved(houses().with_columns(area=pl.format(fitted, "area")), tmp_path / "t.csv")
    fit(table, "--alpha", 1, "--save", tmp_path / "m.json")
    frame = NEW.with_columns(area=pl.format(new, "area"))
    message = refusal("predict", tmp_path / "m.json", saved(frame, tmp_path / "new.csv"))
    assert pl.Series([message]).str.contains(f"'area'.*{units}").item()
    with pytest.raises(ValueError, match=f"'area'.*{units}"):
        shrinkage.load(tmp_path / "m.json").predict(frame)


def test_loaded_model_reads_text_with_the_training_decimal_mark(tmp_path):
    x = np.linspace(0.5, 30_000.5, 41)
    frame = pl.DataFrame({"x": x, "y": 3 * x + np.sin(x)})
    frame.write_csv(tmp_path / "t.csv", separator=";", decimal_comma=True)
    fit(tmp_path / "t.csv", "--model", "ols", "--save", tmp_path / "m.json")
    result = shrinkage.load(tmp_path / "m.json").predict(pd.DataFrame({"x": ["20.200", "1,5"]}))
    assert_allclose(result, [60_600, 4.5], atol=1)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_kept_columns_are_written_as_text_in_each_format(model, tmp_path, suffix):
    codes = ["007", "=1+1", "{=A1}"]
    table = saved(NEW[:3].with_columns(prediction=pl.Series(codes)), tmp_path / "t.csv")
    out = tmp_path / f"out{suffix}"
    succeed("predict", model, table, "--keep", "Prediction", "--out", out)
    if suffix in (".csv", ".tsv"):
        result = pl.read_csv(out, separator="," if suffix == ".csv" else "\t")
        codes[1] = "'=1+1"
    else:
        result = pl.read_excel(out) if suffix == ".xlsx" else pl.read_parquet(out)
    assert result["prediction_"].to_list() == codes
    assert_allclose(result["prediction"], shrinkage.load(model).predict(NEW[:3]))


def test_unsupported_format_is_refused(model, tmp_path):
    table = saved(NEW, tmp_path / "t.csv")
    assert ".xlsx" in refusal("predict", model, table, "--out", tmp_path / "out.xls")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_full_disk_gives_one_message(model, tmp_path):
    command = [sys.executable, "-m", "shrinkage", "predict", model, saved(NEW, tmp_path / "t.csv")]
    with open("/dev/full", "w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)
    assert result.returncode == 2
    assert result.stderr == b"Error: Cannot write to standard output: No space left on device.\n"


def test_saved_model_omits_rare_levels(tmp_path):
    frame = houses().with_columns(houses()["roof"].scatter([0, 1, 2], ["Ada", "Bea", "Cyd"]))
    fit(saved(frame, tmp_path / "t.csv"), "--model", "ridge", "--save", tmp_path / "m.json")
    assert "Bea" not in (tmp_path / "m.json").read_text()
    model = shrinkage.load(tmp_path / "m.json")
    new = frame[[1, 1]].with_columns(roof=pl.Series(["Bea", "tile"]))
    with pytest.warns(UserWarning, match="unseen or rare"):
        rare, tile = model.predict(new)
    coefficients = model.outputs[0].coefficients
    assert rare - tile == pytest.approx(coefficients["roof (other)"] - coefficients["roof=tile"])


def test_headerless_table_must_keep_its_positions(tmp_path):
    frame = houses().select("y", "area", "age", "door")
    frame.write_csv(tmp_path / "t.csv", include_header=False)
    fit(tmp_path / "t.csv", "--no-header", "--alpha", 2, "--save", tmp_path / "m.json", target="1")
    assert shrinkage.load(tmp_path / "m.json").get_required_inputs() == ["column_2", "column_3"]
    result = predict(tmp_path / "m.json", tmp_path / "t.csv", "--no-header")
    assert np.corrcoef(result["prediction"], frame["y"])[0, 1] > 0.9
    frame.drop("y").write_csv(tmp_path / "new.csv", include_header=False)
    assert "position" in refusal(
        "predict", tmp_path / "m.json", tmp_path / "new.csv", "--no-header"
    )


def test_new_sentinel_near_the_training_range_is_named(model, tmp_path):
    table = saved(NEW.with_columns(NEW["age"].scatter(0, -1)), tmp_path / "t.csv")
    assert "-1 (line 2)" in succeed("predict", model, table).err
