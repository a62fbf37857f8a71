"""glum, for the binomial and Poisson families."""

from glum import GeneralizedLinearRegressor

from benchmarks.problem import Answer, Call


def path(w):
    model = GeneralizedLinearRegressor(
        family=w.model, l1_ratio=w.l1_ratio, alpha=list(w.alphas), alpha_search=True
    )
    return Call(
        lambda: model.fit(w.X, w.y, offset=w.offset),
        lambda fitted: Answer(w.alphas, fitted.coef_path_, fitted.intercept_path_),
    )
