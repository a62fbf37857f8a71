import doctest
from datetime import date, datetime, timedelta

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import estimator_checks

from shrinkage import TableEncoder
from shrinkage.tables.encoding import Encoding, assembling
from shrinkage.tables.encoding import encoder as module
from shrinkage.tables.reading import read_table

HOUSES = {
    "name": [f"house {n}" for n in range(8)],
    "area": [10.0, None, 30.0, 20.0, 20.0, 20.0, 20.0, 20.0],
    "roof": ["tile", "tile ", "None", "None", "tin", "reed", None, "NA"],
    "city": [True, False] * 4,
    "sold": [datetime(1970, 1, day) for day in range(1, 9)],
    "side": ["east", "west"] * 4,
    "floors": [1] * 8,
    "pool": [None] * 8,
}
DESIGN = {
    "area": [10, 20, 30, 20, 20, 20, 20, 20],
    "area (missing)": [0, 1, 0, 0, 0, 0, 0, 0],
    "roof=None": [0, 0, 1, 1, 0, 0, 0, 0],
    "roof=tile": [1, 1, 0, 0, 0, 0, 0, 0],
    "roof (other)": [0, 0, 0, 0, 1, 1, 0, 0],
    "roof (missing)": [0, 0, 0, 0, 0, 0, 1, 1],
    "city": [1, 0] * 4,
    "sold": list(range(8)),
    "side=west": [0, 1] * 4,
}
FRAMES = {
    "polars": pl.DataFrame,
    "pandas": pd.DataFrame,
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
}


@pytest.fixture(params=FRAMES)
def frame(request):
    return FRAMES[request.param]


@estimator_checks.parametrize_with_checks([TableEncoder()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_set_output_transform,
    ],
)
def test_scikit_learn_conventions_for_names(check):
    check("TableEncoder", TableEncoder())


def test_the_docstring_example_is_true():
    assert tuple(doctest.testmod(module)) == (0, 3)


@pytest.mark.parametrize("sparse", [False, True])
def test_the_design_is_the_one_worked_by_hand(frame, sparse):
    encoder = TableEncoder(sparse=sparse)
    for design in (encoder.fit_transform(frame(HOUSES)), encoder.transform(frame(HOUSES))):
        assert scipy.sparse.issparse(design) == sparse
        assert_allclose(design.toarray().T if sparse else design.T, list(DESIGN.values()))
    assert encoder.get_feature_names_out().tolist() == list(DESIGN)
    assert encoder.feature_groups_.tolist() == [0, 1, 2, 2, 2, 2, 3, 4, 5]
    assert encoder.feature_sources_.tolist()[:3] == ["area", "area", "roof"]
    reasons = encoder.left_out_
    assert list(reasons) == ["name", "floors", "pool"]
    assert all(
        map(str.count, reasons.values(), ["identifier", "same value", "no values"], strict=True)
    )


def test_new_rows_are_matched_by_name_and_use_only_what_fitting_saw(frame):
    encoder = TableEncoder().fit(pl.DataFrame(HOUSES))
    new = frame(
        {
            "SIDE": ["north", "west"],
            "extra": [1, 2],
            "sold": ["1970-01-11", None],
            "city": [None, True],
            "roof": ["slate", "tin"],
            "area": [None, 1000.0],
        }
    )
    expected = [[20, 1, 0, 0, 1, 0, 0.5, 10, 0.5], [1000, 0, 0, 0, 1, 0, 1, 3.5, 1]]
    with pytest.warns(UserWarning, match=r"'slate'.*'north'"):
        assert_allclose(encoder.transform(new), expected)
    assert encoder.count_unseen(new) == {"roof": 1, "side": 1}


def test_a_missing_column_is_named():
    houses = pl.DataFrame(HOUSES)
    with pytest.raises(ValueError, match="no column named 'roof'"):
        TableEncoder().fit(houses).transform(houses.drop("roof"))


@pytest.mark.parametrize("codes", [[20, 100], [20.0, 100.0], ["020", "100"]])
def test_codes_match_whatever_type_a_reader_gave_them(frame, codes):
    encoder = TableEncoder(categorical=["Code"]).fit(frame({"code": [100, 20, 3] * 2}))
    assert encoder.get_feature_names_out().tolist() == ["code=3", "code=20", "code=100"]
    assert_array_equal(encoder.transform(frame({"code": codes})), [[0, 1, 0], [0, 0, 1]])


def test_the_exposure_is_first_logged_and_kept_even_if_constant(frame):
    encoder = TableEncoder(exposure="years")
    design = encoder.fit_transform(frame({"x": [1, 2], "years": [2.0, 2.0]}))
    assert_allclose(design, [[np.log(2), 1], [np.log(2), 2]])
    with pytest.raises(ValueError, match=r"must be positive.*row 1"):
        encoder.transform(frame({"x": [1, 2], "years": [1.0, 0.0]}))


def test_a_constant_with_gaps_keeps_its_flag_alone(frame):
    assert_array_equal(TableEncoder().fit_transform(frame({"x": [1, None, 1]})), [[0], [1], [0]])


def test_durations_and_zoned_times_are_days():
    times = pd.to_datetime(["1970-01-02 01:00+01:00", "1970-01-03 13:00+01:00"])
    table = pd.DataFrame({"at": times, "wait": [timedelta(hours=6), timedelta(days=2)]})
    assert_allclose(TableEncoder().fit_transform(table), [[1, 0.25], [2.5, 2]])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1.0, 2.0, np.inf], "row 2"),
        ([[1], [2], [3]], "not numbers, dates or text"),
        (["1", "2", "call us"], "row 2: 'call us'"),
    ],
)
def test_bad_values_are_refused_in_fit_and_transform(frame, values, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder().fit(frame({"x": values}))
    with pytest.raises(ValueError, match=message):
        TableEncoder().fit(frame({"x": [1, 2]})).transform(frame({"x": values}))


def test_dates_and_numbers_do_not_stand_in_for_each_other():
    days = pl.DataFrame({"x": [date(2024, 1, 1), date(2024, 1, 2)]})
    numbers = pl.DataFrame({"x": [1, 2]})
    for fitted, new in ((days, numbers), (numbers, days)):
        with pytest.raises(ValueError, match="should hold"):
            TableEncoder().fit(fitted).transform(new)


def test_a_table_with_no_usable_column_says_why():
    with pytest.raises(ValueError, match="'x', as it has the same value"):
        TableEncoder().fit(pl.DataFrame({"x": [1, 1]}))


def test_names_are_never_patterns():
    table = pl.DataFrame({"*": [1, 2], "^a.*$": [True, False], "ab": ["x", "y"]})
    assert_array_equal(TableEncoder(min_count=1).fit_transform(table), [[1, 1, 0], [2, 0, 1]])


def test_names_stay_distinct():
    table = pl.DataFrame({"a": ["x", "y"] * 2, "a=y": [1, 2, 3, 4]})
    assert TableEncoder().fit(table).get_feature_names_out().tolist() == ["a=y_", "a=y"]


def test_complete_floats_are_not_copied_and_gaps_are_not_filled_in_place():
    X = np.random.default_rng(0).normal(size=(20, 3))
    encoder = TableEncoder()
    assert np.shares_memory(encoder.fit_transform(pd.DataFrame(X, copy=False)), X)
    X[0, 0] = np.nan
    assert np.isfinite(encoder.transform(X)).all()
    assert np.isnan(X[0, 0])


def test_the_state_rebuilds_the_encoder_and_holds_no_rows():
    houses = pl.DataFrame(HOUSES)
    encoder = TableEncoder().fit(houses)
    saved = msgspec.json.encode(encoder.encoding_)
    rebuilt = TableEncoder.from_encoding(msgspec.json.decode(saved, type=Encoding))
    assert rebuilt.encoding_ == encoder.encoding_
    assert_array_equal(rebuilt.transform(houses), encoder.transform(houses))
    assert b"house" not in saved


def test_the_size_limit_counts_stored_values(monkeypatch):
    monkeypatch.setattr(assembling, "MAX_VALUES", 1000)
    table = pl.DataFrame({"code": list(range(50)) * 4})
    assert TableEncoder(categorical=["code"], sparse=True).fit_transform(table).nnz == 200
    with pytest.raises(ValueError, match=r"10,000 values.*sample of the rows"):
        TableEncoder(categorical=["code"], sparse=False).fit_transform(table)


def test_postcodes_give_a_sparse_design_with_the_right_counts(data_dir):
    table = read_table(data_dir / "bemtpl97.csv.gz", columns=["postcode", "ageph", "fuel"]).frame
    encoder = TableEncoder(categorical=["postcode"], min_count=1)
    design = encoder.fit_transform(table)
    assert scipy.sparse.issparse(design)
    counts = np.unique(table["postcode"], return_counts=True)[1]
    assert len(counts) == 583
    assert_array_equal(design.sum(axis=0)[encoder.feature_groups_ == 0], counts)


def test_ames_is_encoded_alike_from_our_reader_and_from_pandas(data_dir):
    path = data_dir / "ames.csv.gz"
    ours = read_table(path, categorical=["MS SubClass"]).frame
    theirs = pd.read_csv(path, keep_default_na=False, na_values=[""])
    encoder = TableEncoder()
    assert_allclose(encoder.fit_transform(ours), encoder.transform(theirs))
    assert encoder.count_unseen(theirs) == {}
    assert "Mas Vnr Type=None" in encoder.get_feature_names_out()


def test_spellings_of_a_level_share_an_indicator():
    frame = pl.DataFrame({"fuel": ["Diesel", "diesel ", "Gas", "GAS", "Gas", "N/A"]})
    encoder = TableEncoder().fit(frame)
    assert encoder.get_feature_names_out().tolist() == ["fuel=Diesel", "fuel=Gas", "fuel (missing)"]
    assert encoder.transform(frame).argmax(axis=1).tolist() == [0, 0, 1, 1, 1, 2]
    with pytest.warns(UserWarning, match="'DIESEL'"):
        assert encoder.transform(pl.DataFrame({"fuel": ["DIESEL"]})).tolist() == [[1, 0, 0]]
    assert TableEncoder(categorical=["fuel"], min_count=1).fit_transform(frame).shape == (6, 5)


def test_na_is_a_region_and_a_placeholder_is_missing():
    frame = pl.DataFrame({"region": ["NA", "EU", "APAC"] * 2, "x": ["1", "?", "5", "3", "2", "4"]})
    encoder = TableEncoder().fit(frame)
    assert "region=NA" in encoder.get_feature_names_out()
    assert encoder.transform(frame)[1].tolist() == [0, 1, 0, 3, 1]


def test_sentinel_gets_a_warning_and_another_unit_an_error():
    frame = pl.DataFrame({"x": [-999.0, 1, 2, 3, 4, -999]})
    with pytest.warns(UserWarning, match="'x' has -999"):
        encoder = TableEncoder().fit(frame)
    with pytest.raises(ValueError, match=r"'x' has values in '%'.*no unit"):
        encoder.transform(pl.DataFrame({"x": ["2%"]}))
