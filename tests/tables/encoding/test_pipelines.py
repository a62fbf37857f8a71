"""`TableEncoder` followed by an estimator."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.pipeline import make_pipeline

from shrinkage import GLM, GLMCV, Ridge, TableEncoder, bootstrap, fit_path


def make_claims():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"fuel": rng.choice(["diesel", "petrol"], 200), "expo": rng.uniform(0.1, 2, 200)}
    )
    return frame, rng.poisson(frame["expo"] * (1 + (frame["fuel"] == "diesel")))


@pytest.mark.parametrize(
    ("sparse", "output"),
    [(False, "default"), (True, "default"), (False, "pandas"), (False, "polars")],
)
def test_an_exposure_is_an_offset_or_an_error(sparse, output):
    frame, y = make_claims()
    encoder = TableEncoder(exposure="expo", sparse=sparse).set_output(transform=output)
    for model in (
        GLM(family="poisson"),
        GLM(family="poisson", offset=1),
        GLMCV(family="poisson"),
        Ridge(),
    ):
        with pytest.raises(ValueError, match=r"exposure 'expo'.*offset=0"):
            make_pipeline(encoder, model).fit(frame, y)
    assert make_pipeline(encoder, GLM(family="poisson", offset=0)).fit(frame, y)[-1].coef_[0] == 1


@pytest.mark.parametrize("analyse", [fit_path, bootstrap])
def test_analyses_also_require_the_offset(analyse):
    with pytest.raises(ValueError, match="exposure 'expo'"):
        analyse(make_pipeline(TableEncoder(exposure="expo"), GLM(family="poisson")), *make_claims())


def test_a_design_without_its_exposure_column_needs_no_offset():
    frame, y = make_claims()
    design = TableEncoder(exposure="expo").fit_transform(frame)
    assert Ridge().fit(design[:, 1:], y).n_features_in_ == 1


def test_an_unseen_level_is_named():
    frame, y = make_claims()
    new = pd.DataFrame({"fuel": ["Diesel", "gas", "petrol"], "expo": 1.0})
    pipeline = make_pipeline(TableEncoder(), Ridge()).fit(frame, y)
    with pytest.warns(UserWarning, match=r"'fuel'.*'gas'") as warnings:
        expected = pipeline.predict(new)
    assert "'Diesel'" in str([warning.message for warning in warnings]).replace("\\", "")
    pipeline.set_params(tableencoder__handle_unknown="ignore")
    assert (pipeline.predict(new) == expected).all()
    with pytest.raises(ValueError, match=r"'fuel'.*'gas'"):
        pipeline.set_params(tableencoder__handle_unknown="error").predict(new)


def test_an_arrow_table_is_encoded_as_a_frame_is():
    frame = make_claims()[0].assign(day=pd.date_range("2020", periods=200))
    expected = TableEncoder().fit_transform(frame)
    assert (TableEncoder().fit_transform(pa.table(frame)) == expected).all()
