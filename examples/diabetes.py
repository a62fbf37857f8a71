"""Ridge against the lasso on the diabetes data (Efron and others, 2004), on one held-out set."""

from pathlib import Path

from sklearn.datasets import load_diabetes
from sklearn.model_selection import ShuffleSplit

from shrinkage import Lasso, Ridge, compare, plots

figures = Path("figures")
figures.mkdir(exist_ok=True)

X, y = load_diabetes(return_X_y=True, as_frame=True)
split = ShuffleSplit(n_splits=1, test_size=0.2, random_state=42)
comparison = compare({"ridge": Ridge(alpha=1), "lasso": Lasso(alpha=1)}, X, y, cv=split)

print(comparison)
plots.actual_vs_predicted(comparison).figure.savefig(figures / "diabetes.png", dpi=150)
