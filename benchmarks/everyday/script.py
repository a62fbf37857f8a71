"""What a user of pandas and scikit-learn would write in place of the `shrinkage` command.

    python -m benchmarks.everyday.script fit TABLE MODEL [REPORT]
    python -m benchmarks.everyday.script predict TABLE MODEL

Each step imports only what it needs, as separate scripts would.
"""

import io
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def encoder():
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import OneHotEncoder

    return make_column_transformer(
        (SimpleImputer(add_indicator=True), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=3),
        sparse_threshold=0,
    )


def fit(table: str, saved: str, page: str = "") -> None:
    from sklearn.linear_model import LassoCV
    from sklearn.metrics import r2_score
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X = pd.read_csv(table)
    y = X.pop("y")
    model = make_pipeline(encoder(), StandardScaler(), LassoCV())
    held_out = cross_val_predict(model, X, y, cv=KFold(shuffle=True))
    print(r2_score(y, held_out), model.fit(X, y)[-1].coef_)
    Path(saved).write_bytes(pickle.dumps(model))
    if page:
        Path(page).write_text(report(model, X, y, held_out))


def report(model, X, y, held_out) -> str:
    """Five plots, and how often each coefficient keeps its sign in 30 resamples."""
    from matplotlib.figure import Figure
    from sklearn.linear_model import Lasso, lasso_path
    from sklearn.metrics import PredictionErrorDisplay
    from sklearn.utils import resample

    design, lasso = model[:-1].transform(X), model[-1]
    found = pd.DataFrame({"coef": lasso.coef_}, model[:-1].get_feature_names_out())
    refits = [Lasso(lasso.alpha_).fit(*resample(design, y)).coef_ for _ in range(30)]
    found["survives"] = np.mean(np.sign(refits) * np.sign(lasso.coef_) > 0, axis=0)

    axes = [Figure(layout="constrained").add_subplot() for _ in range(5)]
    for kind, ax in zip(["actual_vs_predicted", "residual_vs_predicted"], axes, strict=False):
        PredictionErrorDisplay.from_predictions(y, held_out, kind=kind, ax=ax)
    strongest = found["coef"].sort_values(key=abs)[-14:]
    axes[2].barh(strongest.index, strongest)
    axes[3].semilogx(lasso.alphas_, lasso.mse_path_.mean(axis=1))
    axes[4].semilogx(lasso.alphas_, lasso_path(design, y - y.mean(), alphas=lasso.alphas_)[1].T)
    page = io.StringIO()
    for ax in axes:
        ax.figure.savefig(page, format="svg")
    return page.getvalue() + found.to_html()


def predict(table: str, saved: str) -> None:
    predictions = pickle.loads(Path(saved).read_bytes()).predict(pd.read_csv(table))
    pd.DataFrame({"prediction": predictions}).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    {"fit": fit, "predict": predict}[sys.argv[1]](*sys.argv[2:])
