"""Folders, patterns, streaming and clusters."""

import gzip
import socket

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from shrinkage.study.long_tables import by_moments
from shrinkage.tables.sources import pieces
from tests.commands import fit, houses, predict, refusal, saved, succeed

STREAM = "--memory", 1e-6
# Sorted, so that the first block has one roof, and with rare doors and no age at the start.
HOUSES = (
    houses(600)
    .sort("roof")
    .with_columns(
        age=pl.when(pl.int_range(600) >= 150).then("age"),
        door=pl.when(pl.int_range(600) < 596).then("door").otherwise("ref"),
        w=1 + pl.int_range(600) % 3,
    )
)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(pieces, "BLOCK_BYTES", 4096)


def folder_of(path, suffix):
    for part in range(12):
        saved(HOUSES[50 * part : 50 * part + 50], path / f"part-{part}{suffix}")
    saved(HOUSES[:0], path / f"part-12{suffix}")
    (path / "_SUCCESS").touch()
    return path


def assert_same_model(result, expected):
    assert result["rows_used"] == expected["rows_used"]
    assert result["columns_left_out"] == expected["columns_left_out"]
    assert result["intercept"] == pytest.approx(expected["intercept"], rel=1e-9)
    assert result["coefficients"] == pytest.approx(expected["coefficients"], rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_folder_or_a_pattern_is_its_files_end_to_end(tmp_path, suffix):
    folder, options = folder_of(tmp_path / "parts", suffix), ("--model", "ridge", "--alpha", 1)
    expected = fit(saved(HOUSES, tmp_path / "whole.csv"), *options)
    assert fit(folder, *options) == expected
    assert fit(folder / "*", *options) == expected
    assert fit(folder / f"part-0{suffix}", folder / "part-*", *options) == expected


@pytest.mark.parametrize("kind", ["folder", "parquet", "gzip", "utf-16"])
def test_streaming_gives_the_model_that_memory_gives(tmp_path, kind):
    options = ["--model", "ridge", "--alpha", 3, "--weight", "w"]
    whole, source = saved(HOUSES, tmp_path / "whole.csv"), tmp_path / "t"
    expected = fit(whole, *options)
    if kind == "folder":
        folder_of(source, ".csv")
    elif kind == "parquet":
        HOUSES.write_parquet(source)
    elif kind == "gzip":
        source.write_bytes(gzip.compress(whole.read_bytes()))
    else:
        text = HOUSES.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
        source.write_bytes(f"Sales\r\n\r\n{text}Total;;;;;1;1\r\n".encode("utf-16"))
        options += ["--encoding", "utf-16"]
    streamed = fit(source, *options, *STREAM)
    assert "never held whole" in " ".join(streamed["notes"])
    assert_same_model(streamed, expected)
    assert streamed["held_out"]["r2"] == pytest.approx(expected["held_out"]["r2"], abs=0.02)


def test_all_the_models_and_folds_take_two_passes(tmp_path, monkeypatch):
    blocks, passes = pieces.Piece.blocks, []

    def counted(piece, reader):
        yield from blocks(piece, reader)
        passes.append(piece.name)

    monkeypatch.setattr(pieces.Piece, "blocks", counted)
    table = saved(houses(600), tmp_path / "t.csv")
    assert fit(table, *STREAM)["held_out"]["r2"] > 0.9
    assert len(passes) == 2
    fit(table, "--model", "all", "--drop", "roof", "--drop", "door", *STREAM)
    assert len(passes) == 4


def test_ill_conditioned_columns_stream_accurately(tmp_path):
    x = np.random.default_rng(0).uniform(1, 2, 500)
    powers = {f"x{k}": x**k for k in range(1, 7)}
    table = saved(powers | {"y": 1 + sum(powers.values())}, tmp_path / "t.parquet")
    assert_allclose([*fit(table, "--model", "ols", *STREAM)["coefficients"].values()], 1, 1e-6)


def test_streamed_groups_stay_whole(tmp_path):
    rng = np.random.default_rng(0)
    who = rng.integers(0, 40, 400)
    frame = pl.DataFrame(
        rng.normal(size=(40, 51)).round(2)[who], [*(f"x{j}" for j in range(50)), "y"]
    )
    frame = frame.with_columns(pl.col("y") + rng.normal(0, 0.01, 400))
    table = saved(frame.with_columns(who=who), tmp_path / "t.parquet")
    options = "--model", "ridge", *STREAM
    assert fit(table, "--drop", "who", *options)["held_out"]["r2"] > 0.9
    assert fit(table, "--group", "who", *options)["held_out"]["r2"] < 0.2


def test_folders_named_for_a_value_are_a_column(tmp_path):
    for (roof,), part in houses().partition_by("roof", as_dict=True, include_key=False).items():
        saved(part, tmp_path / "parts" / f"roof={roof}" / "0.parquet")
    options = "--model", "ridge", "--alpha", 3
    expected = fit(saved(houses(), tmp_path / "whole.csv"), *options)
    assert_same_model(fit(tmp_path / "parts", *options), expected)
    assert_same_model(fit(tmp_path / "parts", *options, *STREAM), expected)


@pytest.mark.parametrize("options", [(), STREAM])
def test_a_late_fault_is_placed_by_file_and_line(tmp_path, options):
    notes = pl.Series(['two\nlines, "quoted"', "one line"] * 300)
    good = saved(HOUSES.with_columns(door=notes), tmp_path / "a.csv")
    (tmp_path / "b.csv").write_text(good.read_text() + "H,big,1,tile,a,1,1\n")
    message = refusal("fit", tmp_path, "--target", "y", *options)
    assert "b.csv" in message
    assert "line 902: 'big'" in message
    saved(HOUSES.with_columns(more=1), tmp_path / "b.csv")
    assert "'more'" in refusal("fit", tmp_path, "--target", "y", *options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--target y --family gamma", "--family gaussian"),
        ("--target y --exposure w", "poisson family goes back to the rows"),
        ("--target y --time area", "--group"),
        ("--target roof", "a model of classes"),
        ("--target y --categorical area --folds 100", "with --drop"),
    ],
)
def test_what_cannot_stream_is_refused_before_the_table_is_read(
    tmp_path, monkeypatch, options, cause
):
    monkeypatch.setattr(by_moments, "MOST_MOMENT_BYTES", 8 * 200 * 50**2)
    table = saved(houses(600).with_columns(w=1), tmp_path / "t.csv")
    table.write_text(table.read_text() + "a line that reading would refuse\n")
    message = refusal("fit", table, *options.split(), *STREAM)
    assert "cannot be streamed" in message
    assert cause in message


def test_streamed_predictions_are_those_made_in_memory(tmp_path):
    model, whole = tmp_path / "m.json", saved(HOUSES, tmp_path / "whole.csv")
    fit(whole, "--alpha", 1, "--save", model, *STREAM)
    expected = predict(model, whole, "--interval", 0.9)
    for source in (whole, folder_of(tmp_path / "parts", ".parquet")):
        assert_allclose(predict(model, source, "--interval", 0.9, *STREAM), expected, 1e-13)


def test_a_cluster_gives_the_local_answer_and_the_command_never_listens(tmp_path, monkeypatch):
    from distributed import LocalCluster

    folder, model = folder_of(tmp_path / "parts", ".parquet"), tmp_path / "m.json"
    options = "--model", "ridge", "--save", model
    expected = fit(folder, *options, *STREAM)
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    ) as cluster:
        monkeypatch.setattr(socket.socket, "listen", lambda *_: pytest.fail("It listened."))
        remote = "--scheduler", cluster.scheduler_address
        result = fit(folder, *options, *remote)
        assert_same_model(result, expected)
        assert result["held_out"]["rmse"] == pytest.approx(expected["held_out"]["rmse"], rel=1e-9)
        assert_allclose(predict(model, folder, *remote), predict(model, folder), 1e-13)
        saved(HOUSES.with_columns(area=pl.lit("big")), folder / "part-11.parquet")
        assert "part-11.parquet" in refusal("fit", folder, "--target", "y", *remote)
        assert "needs an address" in refusal("fit", folder, "--target", "y", "--scheduler", "")


def test_progress_goes_to_standard_error(tmp_path, monkeypatch):
    monkeypatch.setattr("shrinkage.cli.terminal.LOG_SECONDS", 0)
    table = saved(HOUSES, tmp_path / "t.csv")
    lines = succeed("fit", table, "--target", "y", "--alpha", 1, *STREAM).err.splitlines()
    shares = [int(line[9:-1]) for line in lines if line.startswith("Reading: ")]
    assert len(shares) > 6
    assert shares == sorted(shares)
    assert shares[-1] == 100


@pytest.mark.parametrize("options", [(), STREAM])
def test_typed_table_gives_the_model_of_the_clean_one(tmp_path, options):
    clean, parts = houses(600).sort("roof"), []
    for (roof,), group in clean.group_by("roof", maintain_order=True):
        is_upper = pl.int_range(pl.len()) % 7 == 3
        door = pl.when(is_upper).then(pl.col("door").str.to_uppercase()).otherwise("door")
        subtotal = group.select(pl.col("area", "age", "y").sum(), roof=pl.lit(f"{roof} Total"))
        parts += [group.with_columns(door), subtotal]
    text = pl.concat(parts, how="diagonal").write_csv(null_value="") + "\nSource: land registry\n"
    (tmp_path / "typed.csv").write_text(text)
    options = "--model", "ridge", "--alpha", 1, *options
    result = fit(tmp_path / "typed.csv", *options)
    assert_same_model(result, fit(saved(clean, tmp_path / "clean.csv"), *options))
    assert any("Merged" in note for note in result["notes"])


def test_group_labels_are_filled_across_blocks(tmp_path):
    clean = houses(600).sort("roof").select("roof", "area", "y")
    clean = clean.with_columns(roof=pl.format("{} {}", "roof", pl.int_range(600) // 50))
    sparse = clean.with_columns(pl.when(pl.col("roof").is_first_distinct()).then("roof"))
    options = "--model", "ridge", "--alpha", 1, *STREAM
    expected = fit(saved(clean, tmp_path / "clean.csv"), *options)
    assert_same_model(fit(saved(sparse, tmp_path / "sparse.csv"), *options), expected)
