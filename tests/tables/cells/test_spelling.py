from datetime import date, datetime

import polars as pl
import pytest


@pytest.fixture
def column(read):
    def column(cells, name="x", **options):
        text = f"{name}\tother\n" + "".join(f"{cell}\tw\n" for cell in cells)
        return read(text, **options).frame[name]

    return column


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1e-3", "+2", ".5", "7."], [0.001, 2, 0.5, 7]),
        (["−1.5", "(2)", "3-", "１２"], [-1.5, -2, -3, 12]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["12,34,567.5", "1'234"], [1234567.5, 1234]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["12,50 €", "-3 €"], [12.5, -3]),
        (["12.5%", "50 %"], [0.125, 0.5]),
        (["12.5 kg", "3 kg", "#DIV/0!"], [12.5, 3, None]),
    ],
)
def test_numbers_are_read_as_people_write_them(column, cells, numbers):
    assert column(cells).to_list() == numbers


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)]
)
def test_an_ambiguous_mark_is_settled_by_the_option_or_the_table(column, read, cell, point, comma):
    with pytest.raises(ValueError, match=r"line 3.*--decimal"):
        column(["5", cell])
    assert column(["5", cell], decimal=".")[1] == point
    assert column(["5", cell], decimal=",")[1] == comma
    assert read(f"x;y\n{cell};0.5\n").frame["x"][0] == point
    assert read(f"x;y\n{cell};0,5\n").frame["x"][0] == comma


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5", "2.5", "3,5"],
        ["1 kg", "2 kg", "3 lb"],
        ["$1", "$2", "€3"],
        ["1", "2", "None"],
        ["1", "2", "1e999"],
        ["2024-01-01", "2024-01-02", "2024-02-30"],
        ["2024-01-01", "2024-01-02", "soon"],
        ["1", "2"] + ["none"] * 60 + [str(n) for n in range(30)],
    ],
)
def test_a_stray_is_an_error_and_never_a_category_or_a_gap(column, cells):
    with pytest.raises(ValueError, match="line 4"):
        column(cells)


@pytest.mark.parametrize(
    "cells",
    [["1Story", "2Story", "1.5Fin"], ["May", "June"], ["A1", "B2", "3"], ["18-24", "25-34", "65+"]],
)
def test_words_with_digits_stay_words(column, cells):
    assert column(cells).to_list() == cells


@pytest.mark.parametrize(
    "layout",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %B %d, %Y", "%Y-%m-%dT00:00:00", "%Y%m%d"),
        "%m/%d/%Y 12:00 AM",
    ],
)
def test_dates_are_read_in_their_common_spellings(column, layout):
    days = [date(2024, 2, 1), date(1999, 12, 31)]
    assert column([day.strftime(layout) for day in days], name="date").to_list() == days


@pytest.mark.parametrize(
    ("cells", "times"),
    [
        (["2024-01", "2024-04"], [date(2024, 1, 1), date(2024, 4, 1)]),
        (["Jan 2024", "Sept 2024"], [date(2024, 1, 1), date(2024, 9, 1)]),
        (["2024Q1", "2024-Q4"], [date(2024, 1, 1), date(2024, 10, 1)]),
        (["45292", "45293"], [date(2024, 1, 1), date(2024, 1, 2)]),
        (["2024-01-02", "2024-01-02 3:04 PM"], [datetime(2024, 1, 2), datetime(2024, 1, 2, 15, 4)]),
        (["2024-01-02T03:00:00.5+01:00"], [datetime(2024, 1, 2, 2, 0, 0, 500_000)]),
    ],
)
def test_months_quarters_serial_numbers_and_times_are_dates(column, cells, times):
    assert column(cells, name="date").to_list() == times


def test_days_and_months_are_never_guessed(column):
    cells = ["01/01/2024", "01/02/2024"]
    with pytest.raises(ValueError, match=r"line 3.*--date-format '%d/%m/%Y' or"):
        column(cells)
    assert column(cells, date_format="%m/%d/%Y")[1] == date(2024, 1, 2)
    assert column(cells * 300 + ["13/02/2024"])[1] == date(2024, 2, 1)


def test_a_century_is_never_guessed(column):
    with pytest.raises(ValueError, match="century"):
        column(["3/29/58", "3/29/75"])


def test_a_format_of_digits_leaves_other_numbers_alone(read):
    frame = read("year,price\n1999,1200\n2000,5400\n", date_format="%Y").frame
    assert frame.dtypes == [pl.Date, pl.Float64]


@pytest.mark.parametrize("date_format", ["%Q", "dd/mm/yyyy"])
def test_a_bad_format_is_refused(column, date_format):
    with pytest.raises(ValueError, match="not a date format"):
        column(["2024-01-01"], date_format=date_format)
