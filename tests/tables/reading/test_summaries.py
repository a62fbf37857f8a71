"""Totals, subtotals, averages and notes are removed, and records never are."""

from itertools import product

import numpy as np
import polars as pl
import pytest

from shrinkage.tables.reading import read_table

SALES = pl.DataFrame(
    {
        "region": np.repeat(["East", "North", "South", "West"], [9, 1, 14, 12]),
        "units": np.random.default_rng(0).integers(1, 60, 36).astype(float),
        "revenue": np.random.default_rng(1).uniform(100, 900, 36).round(2),
    }
)


def make_summary_row(frame, label, statistic):
    values = getattr(pl.col("units", "revenue"), statistic)().round(2)
    return frame.select(pl.lit(label, pl.String).alias("region"), values)


def assert_is_clean(table):
    assert table.frame.cast({"region": pl.String}).equals(SALES)


@pytest.mark.parametrize(
    ("label", "statistic"),
    [
        *product(["Total", "Yhteensä", "→", None], ["sum", "mean"]),
        ("Median", "median"),
        ("Max", "max"),
    ],
)
def test_final_summary_is_removed(read, label, statistic):
    table = read(pl.concat([SALES, make_summary_row(SALES, label, statistic)]).write_csv())
    assert_is_clean(table)
    assert "line 38" in table.notes[0]


@pytest.mark.parametrize("label", ["{} Total", "{} összesen", ""])
@pytest.mark.parametrize("is_above", [False, True])
@pytest.mark.parametrize("has_grand_total", [False, True])
def test_subtotals_are_removed(read, label, is_above, has_grand_total):
    parts = []
    for (region,), group in SALES.group_by("region", maintain_order=True):
        pair = [group, make_summary_row(group, label.format(region) or None, "sum")]
        parts += pair[::-1] if is_above else pair
    if has_grand_total:
        total = make_summary_row(SALES, label.format("All") or None, "sum")
        parts.insert(0 if is_above else len(parts), total)
    assert_is_clean(read(pl.concat(parts).write_csv()))


@pytest.mark.parametrize(
    "footer", ["Source: sales ledger,,\n", "\nExported 2026-03-01\n", "* provisional\n© 2026,,\n"]
)
def test_footer_is_removed(read, footer):
    assert_is_clean(read(SALES.write_csv() + footer))


def test_subtotals_of_long_groups_are_removed(read):
    rng, parts = np.random.default_rng(0), []
    for region in "East", "West":
        values = rng.uniform(1, 900, (30_000, 2)).round(2)
        group = pl.DataFrame(values, ["units", "revenue"]).select(
            pl.lit(region).alias("region"), pl.all()
        )
        parts += [group, make_summary_row(group, None, "sum")]
    assert read(pl.concat(parts).write_csv()).frame.height == 60_000


def test_label_of_confirmed_subtotals_identifies_an_outdated_one(read):
    parts = []
    for (region,), group in SALES.group_by("region", maintain_order=True):
        summed = group[1:] if region == "South" else group
        parts += [group, make_summary_row(summed, f"{region} összesen", "sum")]
    assert_is_clean(read(pl.concat(parts).write_csv()))


def test_repeated_header_is_removed(read):
    assert_is_clean(read(SALES[:20].write_csv() + "\n" + SALES[20:].write_csv()))


def test_level_named_like_a_summary_is_kept(read):
    frame = SALES.with_columns(region=pl.Series(["good", "average", "Total"] * 12))
    assert read(frame.write_csv()).frame.height == 36


@pytest.mark.parametrize("seed", range(20))
def test_panel_with_missing_values_keeps_every_row(read, seed):
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(30), 4)
    columns = {
        "subject": subject,
        "age": rng.integers(20, 70, 30)[subject],
        "visit": np.tile(np.arange(4), 30),
        "score": np.where(rng.random(120) < 0.2, np.nan, rng.integers(0, 5, 120)),
    }
    assert read(pl.DataFrame(columns, nan_to_null=True).write_csv()).frame.height == 120


def test_real_tables_keep_every_row(data_dir):
    paths = sorted(data_dir.glob("*.csv*"))
    assert paths
    for path in paths:
        expected = pl.read_csv(path, infer_schema=False).height
        assert read_table(path).frame.height == expected, path.name


@pytest.mark.parametrize("label", ["Total", "World"])
def test_total_beside_weighted_means_is_removed(read, label):
    frame = SALES.with_columns(price=pl.col("revenue") / pl.col("units"), rate=1 / pl.col("units"))
    total = make_summary_row(frame, label, "sum").with_columns(
        units=pl.lit(31.7), price=15.2, rate=0.04
    )
    assert read(pl.concat([frame, total]).write_csv()).frame.height == 36


def test_margin_of_a_pivot_table_is_removed(read):
    frame = SALES.with_columns(channel=pl.Series(["web", "shop"] * 18))
    assert read(frame.write_csv() + "All,28.1,477.31,\n").frame.height == 36


def test_appended_statistics_are_removed(read):
    statistics = SALES.to_pandas().describe().to_csv(header=False)
    assert_is_clean(read(SALES.write_csv() + statistics))


def test_details_below_a_blank_row_are_removed(read):
    frame = SALES.with_columns(a=pl.col("units") % 7, b=pl.col("units") % 5)
    assert read(frame.write_csv() + "\nHeadcount,10,,,\nAuthor,finance,,,\n").frame.height == 36


def test_group_labels_are_filled_downward(read):
    first_only = pl.when(pl.col("region").is_first_distinct()).then("region")
    assert_is_clean(read(SALES.with_columns(first_only).write_csv()))
    sparse = pl.Series("region", ["late", None, None] * 12)
    assert read(SALES.with_columns(sparse).write_csv()).frame["region"].null_count() == 24
    recurring = pl.Series("region", ["East", None, "West", None] * 9)
    assert read(SALES.with_columns(recurring).write_csv()).frame["region"].null_count() == 0


def test_final_run_of_a_level_named_like_a_statistic_is_kept(read):
    days = np.random.default_rng(2).integers(0, 9, 60)
    frame = pl.DataFrame({"learner": np.repeat(["average", "slow", "average"], 20), "days": days})
    assert read(frame.write_csv()).frame.height == 60
