"""Copies of a row share a fold, and rows that repeat by chance do not."""

import numpy as np
import polars as pl
import pytest

from shrinkage.study import planning
from shrinkage.study.conduct import conduct
from shrinkage.study.folds import Folding
from shrinkage.study.request import ModelName, Request
from shrinkage.tables.reading import read_table
from shrinkage.tables.sources import pieces
from tests.commands import fit, refusal, saved


def make_noise(rng, n_rows=60, n_columns=40):
    names = [*(f"x{j}" for j in range(n_columns)), "y"]
    return pl.DataFrame(rng.normal(size=(n_rows, n_columns + 1)).round(2), names)


def prepare_trials(frame, directory, **options):
    table = read_table(saved(frame, directory / "table.parquet"))
    return planning.in_memory(table, Request(target="y", **options))


def count_parted(splits, originals):
    return sum(np.intersect1d(originals[train], originals[test]).size for train, test in splits)


def test_copies_get_the_error_of_the_table_without_them(tmp_path):
    frame = make_noise(np.random.default_rng(0))
    expected = fit(saved(frame, tmp_path / "once.csv"), "--model", "ols")
    result = fit(saved(pl.concat([frame] * 3), tmp_path / "thrice.csv"), "--model", "ols")
    assert result["held_out"] == pytest.approx(expected["held_out"])
    assert (result["rows_used"], result["findings"]) == (180, [])
    assert any(note.startswith("120 row(s) repeat") for note in result["notes"])


@pytest.mark.parametrize("identifier", ["none", "text", "running", "random"])
@pytest.mark.parametrize("kind", ["continuous", "binary", "one column", "upsampled", "categories"])
def test_no_outer_or_inner_fold_parts_copies(tmp_path, kind, identifier):
    rng = np.random.default_rng(1)
    frame, counts = make_noise(rng, 150, 1 if kind == "one column" else 24), rng.integers(1, 5, 150)
    if kind == "binary":
        frame = frame.select((pl.all() > 0).cast(pl.Int8))
    elif kind == "upsampled":
        frame = frame.with_columns(y=np.arange(150) < 10)
        counts = np.where(frame["y"], 14, 1)
    elif kind == "categories":
        frame = pl.DataFrame({"x": rng.choice(list("abc"), 150), "y": rng.normal(size=150)})
    originals = rng.permutation(np.arange(150).repeat(counts))
    rows = np.arange(originals.size)
    labels = {"text": [f"R{i}" for i in rows], "running": rows, "random": rows * 7919 % 100_003}
    frame = frame[originals]
    if identifier != "none":
        frame = frame.with_columns(label=pl.Series(labels[identifier]))
    trials = prepare_trials(frame, tmp_path)
    assert count_parted(trials.splits, originals) == 0
    train = trials.splits[0][0]
    assert count_parted(trials.task.folding.split(train), originals[train]) == 0


def test_the_bootstrap_draws_copies_together(tmp_path):
    frame = make_noise(np.random.default_rng(2), 40, 2)
    trials = prepare_trials(pl.concat([frame] * 9), tmp_path, model=ModelName.OLS)
    study = conduct(trials)
    spread = trials.resample(study.learner, study.fitted).std(axis=0)[0]
    X = np.column_stack([frame.drop("y"), np.ones(40)])
    classical = np.sqrt(np.linalg.inv(X.T @ X).diagonal()[:2] * frame["y"].var())
    assert spread == pytest.approx(classical, rel=0.35)  # Single rows would give a third of it.


def test_a_repeated_table_of_categories_has_its_copies_in_one_fold(tmp_path):
    rng = np.random.default_rng(3)
    frame = pl.DataFrame(rng.integers(0, 3, (80, 3)), ["a", "b", "y"])
    repeated = pl.concat([frame] * 3)
    for _, test in prepare_trials(repeated, tmp_path, family="gaussian").splits:
        assert (repeated[test].group_by(pl.all()).len()["len"] % 3 == 0).all()


def make_chance_table(kind, rng, n_rows):
    if kind == "integers":
        X = rng.integers(0, 4, (n_rows, 2))
        y = X.sum(axis=1) + rng.integers(0, 2, n_rows)
    elif kind == "categories":
        X = rng.integers(0, 3, (n_rows, 2))
        y = (X[:, 0] == 1) + rng.integers(0, 3, n_rows)
        X = np.hstack([np.eye(3)[X[:, 0], 1:], np.eye(3)[X[:, 1], 1:]])
    elif kind == "ratings":
        latent = rng.normal(size=(n_rows, 1)) + rng.normal(0, 0.5, (n_rows, 6))
        ratings = np.clip(np.round(3.5 + latent), 1, 5)
        X, y = ratings[:, 1:], ratings[:, 0]
    else:
        X = rng.gamma(2, size=(n_rows, 4)) * (rng.random((n_rows, 1)) < 0.6)
        y = X[:, 0] * rng.gamma(2, size=n_rows)
    return X.astype(float), y.astype(float)


def compute_cv_error(X, y, splits):
    X, errors = np.column_stack([X, np.ones(y.size)]), []
    for train, test in splits:
        errors.append(y[test] - X[test] @ np.linalg.lstsq(X[train], y[train])[0])
    return np.mean(np.concatenate(errors) ** 2)


@pytest.mark.parametrize("n_rows", [80, 600])
@pytest.mark.parametrize("kind", ["integers", "categories", "ratings", "zeros"])
def test_chance_repeats_keep_an_unbiased_error(tmp_path, kind, n_rows):
    """Rows are independent here, so folds of single rows are the unbiased reference."""
    rng, errors = np.random.default_rng(4), []
    for _ in range(40):
        X, y = make_chance_table(kind, rng, n_rows)
        trials = prepare_trials(pl.DataFrame(X).with_columns(y=y), tmp_path)
        reference = Folding(5).split(np.arange(n_rows))
        errors.append([compute_cv_error(X, y, splits) for splits in (trials.splits, reference)])
    measured, expected = np.mean(errors, axis=0)
    assert measured == pytest.approx(expected, rel=0.01)


def test_a_category_that_nearly_determines_the_target_is_still_learnt(tmp_path):
    rng = np.random.default_rng(5)
    product = rng.integers(0, 12, 600)
    price = rng.uniform(5, 50, 12).round(2)[product] - (rng.random(600) < 0.05)
    frame = {"product": [f"P{each}" for each in product], "y": price}
    assert fit(saved(frame, tmp_path / "t.csv"))["held_out"]["r2"] > 0.99


@pytest.mark.parametrize("route", ["moments", "streamed"])
def test_copies_in_a_long_table_share_a_fold(tmp_path, monkeypatch, route):
    monkeypatch.setattr(planning, "LONG_ROWS", 0)
    monkeypatch.setattr(pieces, "BLOCK_BYTES", 8192)
    rng = np.random.default_rng(6)
    frame = make_noise(rng, 100).with_columns(kind=rng.choice(list("abc"), 100))
    table = saved(pl.concat([frame] * 5).with_row_index("id"), tmp_path / "t.csv")
    options = ["--model", "ols", *["--memory", 1e-6] * (route == "streamed")]
    assert fit(table, *options)["held_out"]["r2"] < 0


def test_chance_repeats_in_a_streamed_table_are_spread_over_the_folds(tmp_path):
    rng = np.random.default_rng(7)
    level = rng.integers(0, 3, 3000)
    y = 2.0 * level + (rng.random(3000) < 0.1)
    table = saved({"level": np.array(list("abc"))[level], "y": y}, tmp_path / "t.csv")
    assert fit(table, "--memory", 1e-6)["held_out"]["rmse"] == pytest.approx(0.3, abs=0.02)


def test_too_few_distinct_rows_are_refused(tmp_path):
    rows = pl.concat([make_noise(np.random.default_rng(8), 3, 5)] * 4)
    assert "3 distinct rows" in refusal("fit", saved(rows, tmp_path / "t.csv"), "--target", "y")


def test_a_class_whose_rows_are_all_copies_is_fitted(tmp_path):
    frame = make_noise(np.random.default_rng(9), 50, 3).with_columns(y=np.arange(50) < 2)
    result = fit(saved(pl.concat([frame] * 3), tmp_path / "t.csv"))
    assert result["findings"] == []


def test_a_marginal_gain_does_not_depend_on_one_shuffle(tmp_path):
    rng = np.random.default_rng(10)
    frame = make_noise(rng, 60, 3).with_columns(pl.col("y") + 0.6 * pl.col("x0"))
    trials = prepare_trials(frame, tmp_path, model=ModelName.OLS)
    X, y = frame.drop("y").to_numpy(), frame["y"].to_numpy()
    shuffles = (Folding(5, seed=seed).split(np.arange(60)) for seed in range(10))
    expected = np.mean([compute_cv_error(X, y, splits) for splits in shuffles])
    assert conduct(trials).score.model == pytest.approx(expected)
