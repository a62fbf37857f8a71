"""Missing values, spellings of levels, currencies and layouts, as people write them."""

import io
from datetime import date

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from shrinkage.errors import InputError
from shrinkage.tables.reading import delimited


def make_csv(values, name="x"):
    return pl.DataFrame({"n": [7.5 * i % 11 for i in range(len(values))], name: values}).write_csv()


@pytest.mark.parametrize(
    "marker", ["?", ".", "n.a.", "missing", "k.A.", "#DIV/0!", "#WERT!", "TBD"]
)
def test_placeholder_among_numbers_is_missing(read, marker):
    assert read(make_csv(["1.5", marker, "2.5", "4"])).frame["x"].to_list() == [1.5, None, 2.5, 4]


def test_dash_is_missing_only_where_zeros_are_written(read):
    assert read(make_csv(["0", "-", "2", "4"])).frame["x"].to_list() == [0, None, 2, 4]
    with pytest.raises(InputError, match="--na-value='-'"):
        read(make_csv(["1", "-", "2", "4"]))


@pytest.mark.parametrize("code", ["-200", "-999.0", "9999"])
def test_sentinel_is_named_and_can_be_declared(read, code):
    text = make_csv([code, *(f"{10 + i / 4}" for i in range(30)), code])
    number = code.removesuffix(".0")
    with pytest.raises(InputError, match=f"'x' has {number}.*--na-value={number}"):
        read(text, reject_sentinels=True)
    assert read(text, reject_sentinels=True, na_values=[number]).frame["x"].null_count() == 2


def test_negative_value_among_others_is_not_a_sentinel(read):
    text = make_csv([str(value) for value in [-200, -200, *range(-150, 300, 13)]])
    assert read(text, reject_sentinels=True).frame["x"].min() == -200


def test_na_is_a_level_among_regions_only(read):
    assert read(make_csv(["EU", "NA", "APAC"])).frame["x"].to_list() == ["EU", "NA", "APAC"]
    assert read(make_csv(["red", "NA", "blue"])).frame["x"].to_list() == ["red", None, "blue"]
    assert read(make_csv(["EU", "NA", "APAC"]), na_values=["NA"]).frame["x"].null_count() == 1


def test_spellings_of_a_level_are_merged_unless_it_is_a_code(read):
    labels = ["New York", "new  york", "NEW YORK.", "Oslo", "oslo"]
    assert read(make_csv(labels)).frame["x"].to_list() == ["New York"] * 3 + ["Oslo"] * 2
    assert read(make_csv(labels), categorical=["x"]).frame["x"].to_list() == labels
    assert read(make_csv(["AA", "Aa", "aa"])).frame["x"].n_unique() == 3


def test_few_repeated_labels_are_levels_even_if_most_are_numbers(read):
    assert read(make_csv(["0", "1", "2", "3+"] * 15)).frame["x"].dtype == pl.Categorical


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["USD 1200", "USD 35.5"], [1200, 35.5]),
        (["5850 sq. ft.", "40.5 sq. ft."], [5850, 40.5]),
        (["7.5 l/100km", "9 l/100km"], [7.5, 9]),
        (["1 visit", "2 visits", "0 visits"], [1, 2, 0]),
        (['12"', '9.5"'], [12, 9.5]),
        (["$1,200", "$35"], [1200, 35]),
        (["1.200,50 €", "35,00 €"], [1200.5, 35]),
        ([" $ 1,200.50 ", " $ (35.00)", " $ -   "], [1200.5, -35, 0]),
    ],
)
def test_money_and_units_are_read_as_numbers(read, cells, expected):
    assert read(make_csv(cells)).frame["x"].to_list() == expected


def test_mixed_currencies_are_refused(read):
    with pytest.raises(InputError, match=r"not a number in '\$'.*'€3.00'"):
        read(make_csv(["$1.50", "$2.25", "€3.00"]))


@pytest.mark.parametrize("name", ["sales_to_date", "Days since date", "update_count"])
def test_amount_named_like_a_date_stays_numeric(read, name):
    assert read(make_csv([20000, 41234, 59999], name)).frame[name].dtype == pl.Float64


def test_every_invalid_column_is_listed(read):
    text = "a,b,c\n" + "1.5,2.5,3.5\n" * 5 + "oops,2,3\n1,2,later\n" + "2,3,4\n" * 30
    with pytest.raises(InputError, match=r"'a' .* line 7: 'oops'.*'c' .* line 8: 'later'"):
        read(text)


def test_aligned_columns_are_split_at_whitespace(read):
    text = 'mpg   cyl  name\n18.0    8\t"ford torino"\n 9.5   12\t"rx 7"\n'
    assert read(text).frame.rows() == [(18, 8, "ford torino"), (9.5, 12, "rx 7")]


def test_layout_options(read):
    rows = "".join(f"{'MF'[i % 2]},{0.4 + i / 50},{i % 7}\n" for i in range(20))
    with pytest.raises(InputError, match="--no-header"):
        read(rows)
    assert read(rows, no_header=True).frame.shape == (20, 3)
    assert read("a,b\nc,d\n1,2\n", header_row=2).frame.columns == ["c", "d"]
    assert read("a:b\n1:2\n", delimiter=":").frame.rows() == [(1, 2)]
    assert read("x^2,y\n1,2\n").frame.columns == ["x^2", "y"]


def test_long_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_LINE_BYTES", 2**20)
    with pytest.raises(InputError, match="Line 1 is longer than 1 MiB"):
        read("1," * 2**20)


def test_error_cell_in_a_workbook_is_missing(read):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([("x", "y"), (1.5, 1), (0, 2), (4.25, 7)]):
            sheet.write_row(index, 0, row)
        sheet.write_formula(2, 0, "=oops()", None, "#NAME?")
    assert read(buffer.getvalue()).frame["x"].to_list() == [1.5, None, 4.25]


def test_pandas_index_is_ignored_and_a_period_is_a_date(read):
    months = pd.period_range("2024-01", periods=3, freq="M")
    table = read(pd.DataFrame({"month": months, "y": [1.0, 5, 2]}, index=[4, 4, 9]).to_parquet())
    assert table.frame.columns == ["month", "y"]
    assert table.frame["month"][1] == date(2024, 2, 1)
