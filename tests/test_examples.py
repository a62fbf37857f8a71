import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run_example(name, n_figures):
        variables = runpy.run_path(str(EXAMPLES / f"{name}.py"))
        figures = list(Path("figures").glob(f"{name}*.png"))
        assert len(figures) == n_figures
        assert all(pyplot.imread(figure).std() > 0.05 for figure in figures)
        return variables

    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    yield run_example
    pyplot.close("all")


def test_ridge_cuts_the_variance_on_collinear_data_about_tenfold(run):
    variables = run("collinear", 2)
    assert 7 < (variables["plain"].variance / variables["ridge"].variance).mean() < 14


def test_the_star_has_its_known_penalties_and_periods(run, capsys):
    run("star", 2)
    printed = capsys.readouterr().out
    for known in ("22.1222", "0.2593", "29.22 and 23.96 days", "29.00 and 24.00 days"):
        assert known in printed


def test_diabetes_has_its_known_errors(run):
    errors = run("diabetes", 1)["comparison"].error
    assert errors == pytest.approx({"ridge": 3077.41593882723, "lasso": 3403.5714223}, rel=1e-9)
