"""Each plot, drawn and saved, beside the few lines of matplotlib that show the same."""

import io

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import PredictionErrorDisplay
from sklearn.pipeline import make_pipeline

import shrinkage
from benchmarks.everyday.cases import case, dense

SIZES = {"small": (150, 8), "large": (30_000, 300)}


def plot(name: str, alternative: str = "matplotlib", **sizes: tuple):
    """Registers a function that gives our plot's arguments, and what draws the alternative."""

    def saved(draw) -> None:
        figure = Figure((6.4, 4), layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(io.BytesIO())

    def register(setup) -> None:
        def prepare(*size):
            arguments, theirs = setup(*size)
            ours = getattr(shrinkage.plots, name)
            return lambda: saved(lambda ax: ours(*arguments, ax=ax)), lambda: saved(theirs)

        case(f"plots.{name}", alternative, **(sizes or SIZES))(prepare)

    return register


def largest(values, count):
    order = np.argsort(-np.abs(values))[:count]
    return order, [f"x{j}" for j in order]


@plot("path")
def _(rows, columns):
    model = shrinkage.LassoCV().fit(*dense(rows, columns))

    def draw(ax):
        lines = ax.semilogx(model.alphas_, model.path_.coefs)
        order, names = largest(model.coef_, 7)
        ax.legend([*(lines[j] for j in order), ax.axvline(model.alpha_)], [*names, "chosen"])
        ax.set(xlabel="Alpha", ylabel="Coefficient")

    return [model], draw


@plot("cv_curve")
def _(rows, columns):
    model = shrinkage.LassoCV().fit(*dense(rows, columns))

    def draw(ax):
        mean, spread = -model.cv_mean_, model.cv_std_error_
        ax.semilogx(model.alphas_, mean, label="mean")
        ax.fill_between(model.alphas_, mean - spread, mean + spread, alpha=0.2, label="± 1 s.e.")
        ax.axvline(model.alpha_min_, label="best")
        ax.axvline(model.alpha_1se_, label="within 1 s.e.")
        ax.set(xlabel="Alpha", ylabel="Mean squared error")
        ax.legend()

    return [model], draw


@plot("coefficients")
def _(rows, columns):
    model = shrinkage.Ridge().fit(*dense(rows, columns))

    def draw(ax):
        order, names = largest(model.coef_, 20)
        ax.barh(names, model.coef_[order])
        ax.set(xlabel="Coefficient")

    return [model], draw


def waves(rows, count):
    times, frequencies = np.arange(rows)[:, None], np.linspace(0.002, 0.2, count)
    y = np.sin(0.2 * times[:, 0]) + np.random.default_rng(0).normal(size=rows)
    model = make_pipeline(shrinkage.FourierFeatures(frequencies=frequencies), shrinkage.Ridge())
    return model.fit(times, y), times, y


@plot("spectrum", small=(150, 8), large=(3_000, 1_000))
def _(rows, count):
    model, _, _ = waves(rows, count)

    def draw(ax):
        heights, periods = np.hypot(*model[-1].coef_.reshape(-1, 2).T), model[0].periods_
        ax.stem(1 / periods, heights)
        for j in np.argsort(-heights)[:5]:
            ax.annotate(f"period {periods[j]:.4g}", (1 / periods[j], heights[j]))
        ax.set(xlabel="Frequency", ylabel="Amplitude")

    return [model], draw


@plot("fit", small=(150, 8), large=(30_000, 50))
def _(rows, count):
    model, times, y = waves(rows, count)

    def draw(ax):
        ax.scatter(times, y, label="data")
        ax.plot(times, model.predict(times), label="fit")
        ax.set(xlabel="x", ylabel="y")
        ax.legend()

    return [model, times, y], draw


def errors(kind: str):
    def setup(rows, columns):
        X, y = dense(rows, columns)
        model, show = shrinkage.Ridge().fit(X, y), PredictionErrorDisplay.from_estimator
        # By default it would leave out all but 1,000 rows.
        return [model, X, y], lambda ax: show(model, X, y, kind=kind, subsample=None, ax=ax)

    return setup


plot("actual_vs_predicted", "`PredictionErrorDisplay`")(errors("actual_vs_predicted"))
plot("residuals", "`PredictionErrorDisplay`")(errors("residual_vs_predicted"))


@plot("bootstrap", small=(150, 8), large=(2_000, 60))
def _(rows, columns):
    result = shrinkage.bootstrap(shrinkage.Ridge(), *dense(rows, columns), random_state=0)

    def draw(ax):
        order, names = largest(result.mean, 8)
        ax.violinplot(result.coefs[:, order], orientation="horizontal")
        ax.set(yticks=range(1, 9), yticklabels=names, xlabel="Coefficient")

    return [result], draw


@plot("bias_variance", small=(150, 8), large=(2_000, 60))
def _(rows, columns):
    result = shrinkage.bias_variance(shrinkage.Ridge(), *dense(rows, columns), random_state=0)

    def draw(ax):
        for name in "total", "squared_bias", "variance":
            ax.loglog(result.alphas, getattr(result, name), label=name)
        ax.plot(result.alphas[result.total.argmin()], result.total.min(), "o", label="least")
        ax.set(xlabel="Alpha", ylabel="Squared distance")
        ax.legend()

    return [result], draw


@plot("stability", small=(150, 30), large=(1_000, 2_000))
def _(rows, columns):
    result = shrinkage.stability_selection(shrinkage.Lasso(), *dense(rows, columns), random_state=0)

    def draw(ax):
        order, names = largest(result.probabilities, 20)
        ax.barh(names, result.probabilities[order])
        ax.legend([ax.axvline(result.threshold)], ["threshold"])
        ax.set(xlabel="Share of half-samples")

    return [result], draw
