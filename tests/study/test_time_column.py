"""A time column gives forward folds by default."""

import numpy as np
import polars as pl
import pytest

from shrinkage.study import planning
from shrinkage.study.request import Request
from shrinkage.tables.reading import read_table
from shrinkage.tables.sources import pieces
from tests.commands import fit, refusal, saved

N_ROWS = 120
START = np.datetime64("2020-01-06T00:00:00", "us")
STEPS = np.arange(N_ROWS)


def make_times(kind, rng):
    if kind == "irregular":
        return START + np.sort(rng.integers(0, 10**8, N_ROWS)).astype("m8[s]")
    if kind == "business days":
        return np.busday_offset("2020-01-06", STEPS)
    if kind in ("M", "Y"):
        return (np.datetime64("1900", kind) + STEPS).astype("M8[D]")
    if kind == "offsets":
        utc = pl.Series(START + (STEPS * 30).astype("m8[h]")).dt.replace_time_zone("UTC")
        return utc.dt.convert_time_zone("Europe/Paris").dt.strftime("%Y-%m-%dT%H:%M:%S%:z")
    steps = {"one repeat": np.maximum(STEPS, 1), "panel": STEPS // 4}.get(kind)
    return START + (STEPS.astype(f"m8[{kind}]") if steps is None else steps.astype("m8[D]"))


def make_walks(rng, **columns):
    x, y = rng.normal(size=(2, N_ROWS)).cumsum(axis=1)
    return pl.DataFrame({**columns, "x": x, "y": y + STEPS * 0.3})


def make_days(steps):
    return np.datetime64("2020-01-01") + steps


@pytest.mark.parametrize(
    "kind",
    ["s", "m", "h", "W", "M", "Y", "business days", "irregular", "offsets", "one repeat", "panel"],
)
def test_every_fold_is_later_than_its_training_rows(tmp_path, kind):
    rng = np.random.default_rng(0)
    frame = make_walks(rng, when=make_times(kind, rng))[rng.permutation(N_ROWS)]
    trials = planning.in_memory(read_table(saved(frame, tmp_path / "t.csv")), Request(target="y"))
    times = trials.task.table.frame["when"]
    assert len(times) == N_ROWS
    assert [times[train].max() < times[test].min() for train, test in trials.splits] == [True] * 5


@pytest.mark.parametrize("kind", ["s", "Y", "irregular", "panel"])
def test_a_detected_time_gives_the_result_of_a_named_one(tmp_path, kind):
    rng = np.random.default_rng(1)
    table = saved(make_walks(rng, when=make_times(kind, rng)).drop("x"), tmp_path / "t.csv")
    assert fit(table)["held_out"] == fit(table, "--time", "when")["held_out"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Year": 1900 + STEPS}, "Year"),
        ({"date": 2000 + STEPS // 2 / 12}, "date"),
        ({"t": STEPS / 10}, "t"),
        ({"timestamp": 1_700_000_000 + STEPS**2}, "timestamp"),
        ({"year": 1990 + STEPS // 4, "region": np.tile(list("abcd"), 30)}, "year"),
        ({"year": 1990 + STEPS // 4}, None),
        ({"time": STEPS**2}, None),
        ({"BirthDate": make_days(STEPS)}, None),
        ({"date_de_naissance": make_days(STEPS), "visit": make_days(STEPS**2 % 97)}, "visit"),
        ({"ordered": make_days(STEPS**2 % 97), "sent": make_days(STEPS**2 % 97 + 3)}, "ordered"),
        ({"joined": make_days(STEPS**2 % 97), "sold": make_days(STEPS // 3)}, "sold"),
    ],
)
def test_the_time_is_selected_by_name_and_values(tmp_path, columns, expected):
    frame = make_walks(np.random.default_rng(2), **columns)
    if expected:  # The walk must follow the time, whatever the order of the file.
        frame = frame.with_columns(pl.col("y").gather(pl.col(expected).rank("ordinal") - 1))
    result = fit(saved(frame, tmp_path / "t.csv"), "--alpha", 0.1)
    assert result.get("time") == expected
    assert result["held_out"]["scheme"] == ("forward" if expected else "shuffled")


def test_unrelated_date_columns_are_refused_with_both_options(tmp_path):
    rng = np.random.default_rng(3)
    first, second = make_days(rng.integers(0, 5000, (2, N_ROWS)))
    table = saved(make_walks(rng, joined=first, seen=second), tmp_path / "t.csv")
    message = refusal("fit", table, "--target", "y")
    assert all(part in message for part in ("'joined', 'seen'", "--time", "--shuffle"))
    assert fit(table, "--shuffle")["held_out"]["scheme"] == "shuffled"


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (pl.Series(make_days(STEPS // 40)), "3 distinct value"),
        (pl.Series(make_days(STEPS)).scatter(STEPS[::2], None), "missing in 50%"),
    ],
)
def test_an_unusable_date_column_loses_no_row_and_is_explained(tmp_path, dates, cause):
    result = fit(saved(make_walks(np.random.default_rng(4), when=dates), tmp_path / "t.csv"))
    assert result["rows_used"] == N_ROWS
    assert any(cause in note for note in result["notes"])


def test_shuffle_overrides_the_time_and_says_so(tmp_path):
    table = saved(make_walks(np.random.default_rng(5), when=make_days(STEPS)), tmp_path / "t.csv")
    forward, plain = fit(table), fit(table, "--shuffle")
    named = fit(table, "--shuffle", "--time", "when")
    assert named["held_out"]["r2"] == pytest.approx(plain["held_out"]["r2"], abs=1e-3)
    assert named["held_out"]["r2"] > forward["held_out"]["r2"]
    for result in (plain, named):
        assert result["held_out"]["scheme"] == "shuffled"
        assert any("--shuffle" in note and "forecast" in note for note in result["notes"])
    assert fit(table, "--shuffle", "--period", "7d")["periods"] == [7]
    message = refusal("fit", table, "--target", "y", "--shuffle", "--group", "x")
    assert "--shuffle" in message
    assert "--group" in message


def test_a_class_that_is_absent_from_the_early_times_is_fitted(tmp_path):
    rng = np.random.default_rng(6)
    frame = make_walks(rng, when=make_days(STEPS // 2))
    frame = frame.with_columns(y=(STEPS > 50) & (rng.random(N_ROWS) < 0.5))
    assert fit(saved(frame, tmp_path / "t.csv"))["held_out"]["scheme"] == "forward"


@pytest.mark.parametrize("rows_per_day", [1, 200])
def test_a_streamed_series_is_refused_with_its_column_and_option(
    tmp_path, monkeypatch, rows_per_day
):
    monkeypatch.setattr(pieces, "BLOCK_BYTES", 4096)
    x, y = np.random.default_rng(7).normal(size=(2, 1200))
    frame = {"when": make_days(np.arange(1200) // rows_per_day), "x": x, "y": y}
    table = saved(frame, tmp_path / "t.csv")
    message = refusal("fit", table, "--target", "y", "--memory", 1e-6)
    assert "'when'" in message
    assert "--shuffle" in message
    assert fit(table, "--memory", 1e-6, "--shuffle")["rows_used"] == 1200


def test_a_series_without_a_time_column_is_pointed_out(tmp_path):
    rng = np.random.default_rng(8)
    frame = pl.DataFrame(rng.normal(size=(400, 4)).cumsum(axis=0), [*"abc", "y"])
    (warning,) = fit(saved(frame, tmp_path / "a.csv"))["warnings"]
    assert "consecutive rows" in warning
    for reordered in (frame[rng.permutation(400)], frame.sort("y")):
        assert fit(saved(reordered, tmp_path / "b.csv"))["warnings"] == []


@pytest.mark.parametrize(("drift", "low", "high"), [(0, 0, 0.45), (1, 1, 1)])
def test_irregular_dates_are_the_time_if_the_rows_depend_on_them(tmp_path, drift, low, high):
    """The predictor hides the random walk in the target, but not in the residuals."""
    is_forward = []
    for rng in map(np.random.default_rng, range(20)):
        x, noise, steps = rng.normal(size=(3, N_ROWS))
        days = make_days(np.sort(rng.integers(0, 900, N_ROWS)))
        y = 100 * x + noise + drift * steps.cumsum()
        table = read_table(saved({"sold": days, "x": x, "y": y}, tmp_path / "t.csv"))
        is_forward.append(planning.in_memory(table, Request(target="y")).setting.request.is_forward)
    assert low <= np.mean(is_forward) <= high
