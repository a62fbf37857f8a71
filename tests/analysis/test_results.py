import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import shrinkage
from shrinkage import Lasso, LogisticRegression, bootstrap

AWKWARD = "<b>$1\x1b[31m or $2"
X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 60))).add_prefix("f")
y = X["f41"] * 2 + np.random.default_rng(1).normal(size=200)
X = X.rename(columns={"f41": AWKWARD})

RESULTS = {
    "bootstrap": lambda: bootstrap(Lasso(0.2), X, y, 10, random_state=0),
    "stability": lambda: shrinkage.stability_selection(Lasso(), X, y, random_state=0),
    "intervals": lambda: shrinkage.confidence_intervals(Lasso(), X, y),
    "comparison": lambda: shrinkage.compare({AWKWARD: Lasso()}, X, y),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_table_leads_with_what_matters_and_keeps_names_as_text(name):
    result = RESULTS[name]()
    lines, page = repr(result).splitlines(), result._repr_html_()
    assert lines[3].startswith("<b>$1 [31m or $2")
    assert len(lines) < 35
    assert "<table" in page
    assert "&lt;b&gt;$1" in page
    assert "<b>" not in page
    assert list(result.to_frame().index) == ([AWKWARD] if name == "comparison" else list(X))


def test_percentiles_are_never_called_confidence_intervals():
    result = RESULTS["bootstrap"]()
    assert not any(word in repr(result).lower() for word in ("confidence", "interval"))
    assert_array_equal(result.to_frame()["percentile_97.5"], np.percentile(result.coefs, 97.5, 0))


def test_a_table_of_several_classes_names_them():
    labels = np.array(["low", "mid", "top"])[np.digitize(y, [-1, 1])]
    result = bootstrap(LogisticRegression(), X.iloc[:, :2], labels, 3)
    table = result.to_frame()
    assert_array_equal(table.loc[table["output"] == "mid", "mean"], result.mean[1])
