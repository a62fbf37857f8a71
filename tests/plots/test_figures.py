import io

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import shrinkage as sh
from shrinkage import plots
from shrinkage.datasets import load_star

AWKWARD = r"_cost in $\oops or $"


@pytest.fixture(autouse=True)
def no_window():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def table(p):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, p)), columns=[AWKWARD, *(f"f{j}" for j in range(1, p))])
    return X, pd.Series(3 * X[AWKWARD] - 2 * X["f1"] + rng.normal(size=60), name="price")


@pytest.fixture(scope="module", params=[3, 4000])
def inputs(request):
    X, y = table(p := request.param)
    model, day = sh.RidgeCV().fit(X, y), np.arange(60.0)
    waves = sh.FourierFeatures(frequencies=np.linspace(0.02, 0.49, p // 2))
    return {
        "path": [model],
        "cv_curve": [model],
        "coefficients": [model],
        "spectrum": [make_pipeline(waves, sh.Ridge()).fit(day, y)],
        "fit": [model, X, y],
        "actual_vs_predicted": [model, X, y],
        "residuals": [model, X, y],
        "bootstrap": [{AWKWARD: sh.bootstrap(sh.Ridge(), X, y, 20, random_state=0)}],
        "bias_variance": [
            sh.bias_variance(sh.Ridge(), X, y, 4, 3, true_coef=model.coef_, random_state=0)
        ],
        "stability": [sh.stability_selection(sh.Lasso(), X, y, 2, n_pairs=3, random_state=0)],
    }


@pytest.mark.parametrize("name", plots.__all__)
def test_a_figure_is_labelled_and_legible_with_few_features_or_many(inputs, name):
    settings = dict(mpl.rcParams)
    ax = getattr(plots, name)(*inputs[name])
    ax.figure.savefig(io.BytesIO(), format="raw")
    assert dict(mpl.rcParams) == settings
    assert ax.get_xlabel()
    assert ax.get_ylabel() or r"_cost in \$\oops or \$" in texts(ax.get_yticklabels())
    page, drawn = ax.figure.bbox.padded(1), ax.get_tightbbox()
    assert page.contains(*drawn.p0)
    assert page.contains(*drawn.p1)
    assert ax.get_position().width > 0.5
    for labels in (ax.texts, [] if ax.get_ylabel() else ax.get_yticklabels()):
        boxes = [label.get_window_extent() for label in labels]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize("name", plots.__all__)
def test_given_axes_are_used_and_no_figure_is_opened(inputs, name):
    ax = Figure().subplots()
    assert getattr(plots, name)(*inputs[name], ax=ax) is ax
    assert ax.has_data()
    assert not pyplot.get_fignums()


def texts(labels):
    return [label.get_text() for label in labels]


X, y = table(3)
MODEL = sh.LassoCV().fit(X, y)


def test_the_path_and_the_error_curve_hold_the_models_numbers():
    alphas, coefs = plots.path(MODEL).lines[1].get_data()
    assert_allclose([alphas, coefs], [MODEL.alphas_[::-1], MODEL.path_.coefs[::-1, 1]])
    assert_allclose(plots.cv_curve(MODEL).lines[0].get_ydata(), MODEL.mse_path_.mean(axis=1)[::-1])


def test_given_x_bars_are_effects_of_one_standard_deviation():
    widths = [bar.get_width() for bar in plots.coefficients(MODEL, X).patches]
    assert_allclose(widths, MODEL.coef_ * X.std(ddof=0))


def test_an_offset_is_not_drawn_as_a_coefficient():
    ax = plots.coefficients(sh.GLM(0.1, offset="f2").fit(X, y))
    assert "f2" not in texts(ax.get_yticklabels())


def test_the_spectrum_names_the_stars_periods():
    waves = sh.FourierFeatures(frequencies=np.linspace(1 / 600, 0.5, 200))
    ax = plots.spectrum(make_pipeline(waves, sh.Lasso(0.2592943797404667)).fit(*load_star()))
    assert texts(ax.texts) == ["period 29.22", "period 23.96"]
    assert ax.texts[0].xy[1] == pytest.approx(np.hypot(8.3294, 3.5023), abs=1e-3)


def test_a_fit_is_a_curve_in_one_column_and_points_among_several():
    one = X[["f1"]]
    ax = plots.fit(sh.Ridge(), one, y, alphas=[1, 50])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("f1", "price")
    assert ax.lines[2].get_linestyle() != "None"
    expected = sh.Ridge(50).fit(one, y).predict(one.sort_values("f1"))
    assert_allclose(ax.lines[2].get_ydata(), expected)
    assert plots.fit(MODEL, X, y, x="f2").lines[1].get_linestyle() == "None"


def test_least_squares_has_its_trend_on_the_identity():
    _, trend, identity = plots.actual_vs_predicted(sh.LinearRegression().fit(X, y), X, y).lines
    assert_allclose(*trend.get_data())
    assert_allclose(*identity.get_data())


def test_residuals_are_actual_minus_predicted():
    assert_allclose(plots.residuals(MODEL, X, y).lines[1].get_ydata(), y - MODEL.predict(X))


def test_exact_zeros_are_a_pin_as_high_as_their_share():
    result = sh.bootstrap(sh.Lasso(0.1), X, y, 50, random_state=0)
    pin = plots.bootstrap(result, features=["f2"]).lines[-1]
    assert 0 < result.selection_frequency[2] < 1
    assert np.ptp(pin.get_ydata()) == pytest.approx(0.85 * (1 - result.selection_frequency[2]))


def test_a_model_with_no_features_can_be_drawn():
    empty = sh.LassoCV().fit(X, np.ones(60))
    for ax in plots.path(empty), plots.cv_curve(empty), plots.actual_vs_predicted(empty, X, y):
        ax.figure.draw_without_rendering()
    assert "0 of 3 features" in plots.coefficients(empty, top=1).get_xlabel()


@pytest.mark.parametrize(
    ("draw", "named"),
    [
        (lambda: plots.path(sh.Lasso().fit(X, y)), "a Path, or a cross-validated"),
        (lambda: plots.cv_curve(sh.Lasso().fit(X, y)), "cross-validated"),
        (lambda: plots.spectrum(MODEL), "FourierFeatures"),
        (lambda: plots.coefficients(MODEL, top=0), "top"),
        (lambda: plots.coefficients(None), "a linear model"),
        (lambda: plots.fit(MODEL, X, y, x="size"), "x is 'size'"),
        (lambda: plots.fit(MODEL, X, y, x=3), "x is 3"),
        (lambda: plots.fit(MODEL, X, y, x=[1, 2]), "x has 2"),
        (lambda: plots.fit(MODEL, X, y, alphas=[-1]), "alphas"),
        (lambda: plots.residuals(MODEL, X, y[1:]), "y has 59"),
        (lambda: plots.actual_vs_predicted(MODEL), "X and y"),
        (lambda: plots.bootstrap({"lasso": MODEL}), "results"),
        (lambda: plots.bootstrap(MODEL), "results"),
        (lambda: plots.bootstrap(sh.bootstrap(sh.Ridge(), X, y, 2), features=["a"]), "features"),
        (lambda: plots.bias_variance(MODEL), "result"),
        (lambda: plots.stability(MODEL), "result"),
    ],
)
def test_bad_arguments_are_named(draw, named):
    with pytest.raises(ValueError, match=named):
        draw()


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        plots.coefficients(sh.Lasso())


def test_given_X_a_standardised_path_is_the_same_in_any_units():
    X = np.random.default_rng(0).normal(size=(40, 3))
    y = X @ [1, -2, 3]
    drawn = []
    for table in X, X * [1e-3, 1, 1e3]:
        ax = plots.path(sh.fit_path(sh.Lasso(standardize=True), table, y, 5), table)
        drawn.append([line.get_ydata() for line in ax.lines[:3]])
    assert_allclose(*drawn, atol=1e-9)
    assert_allclose(drawn[0][0][0], 3 * X[:, 2].std(), rtol=0.01)
