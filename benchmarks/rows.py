"""What is timed, against whom, and to what target.

To add a row, name it here, and write its job as a function of that name in contenders/ours.py
and in the module of each peer that it lists.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    job: str
    workload: str
    target: float | None = None  # the fastest peer's time over ours
    peers: tuple[str, ...] = ("scikit-learn",)  # the likeliest winner first: it sets the time limit
    floor: str | None = None  # a job in contenders/floors.py; coming near it also meets the target
    max_memory: float | None = None  # beyond the input, as a share of X
    form: str = "fortran"  # or "c", "float32", "frame"
    ridge: bool = False  # whether the answer's alphas are those of Ridge

    @property
    def name(self) -> str:
        form = [] if self.form == "fortran" else [self.form]
        return "/".join([self.job, self.workload, *form])


NEAR_FLOOR = 1.3
LASSO = ("adelie", "glmnet", "scikit-learn", "celer")
GLMNET_FIRST = ("glmnet", "adelie", "scikit-learn", "celer")
TALL = ("scikit-learn", "glmnet", "adelie", "celer")
LOGISTIC = ("glmnet", "adelie", "glum", "skglm", "scikit-learn")
SHAPES = ("tall", "square", "wide")

MAIN = [
    Row("path", "small", 3, GLMNET_FIRST),
    Row("cv", "small", 5, GLMNET_FIRST),
    Row("path", "tall", None, TALL, floor="gram", max_memory=0.25),
    Row("cv", "tall", 20, TALL, max_memory=0.25),
    Row("path", "square", 4, LASSO),
    Row("cv", "square", 6, LASSO),
    Row("path", "wide", 3, LASSO),
    Row("cv", "wide", 5, LASSO),
    Row("path", "big", 2, LASSO),
    Row("path", "sparse", 4, LASSO),
    Row("cv", "sparse", 6, LASSO),
    Row("path", "sparse-deep", 2, LASSO),
    Row("cv", "sparse-deep", 3, LASSO),
    Row("path", "logistic", 2.5, LOGISTIC),
    Row("cv", "logistic", 4, ("glmnet", "adelie")),
    Row("path", "logistic-wide", 2, LOGISTIC),
    Row("cv", "logistic-wide", 3, ("adelie", "glmnet")),
    # adelie's multinomial penalty groups each feature's classes, which is another problem.
    Row("path", "multinomial", 2, ("glmnet", "scikit-learn")),
    Row("path", "poisson", 2, ("adelie", "glmnet", "glum")),
    Row("path", "group", 2, ("adelie", "skglm", "celer")),
    Row("path", "multitask", 2, ("adelie", "glmnet", "scikit-learn", "skglm", "celer")),
    Row("ridge_search", "star", 30, ridge=True),
    Row("lasso_search", "star", 20),
    *(Row("ridge_loo", w, t, ridge=True) for w, t in zip(SHAPES, (30, 10, 2), strict=True)),
    *(Row("ridge", w, 2, floor="factorised_gram", ridge=True) for w in SHAPES),
    *(Row("least_squares", w, 3, ridge=True) for w in SHAPES),
    *(Row("lasso", w, t) for w, t in zip(SHAPES, (2, 4, 8), strict=True)),
    Row("ridge", "small", 1, ridge=True),
    Row("least_squares", "small", 1, ridge=True),
    Row("lasso", "small", 1),
    Row("ridge_bootstrap", "collinear", 25),
    Row("lasso_bootstrap", "riboflavin", 10),
    Row("stability_selection", "riboflavin", 10),
]

OFF_TABLE = [
    *(Row("path", w, 2, TALL) for w in ("tall-10x-rows", "square-10x-rows", "diamonds")),
    *(Row("path", w, 2, LASSO) for w in ("square-10x-columns", "wide-10x-columns")),
    *(Row("path", w, 2, GLMNET_FIRST) for w in ("sparse-10x-rows", "sparse-10x-columns")),
    *(Row("path", w, 2, LASSO) for w in ("blocks", "blocks-wide")),
    *(Row("path", w, 2, LASSO) for w in ("enet-square", "enet-wide", "enet-sparse")),
    *(
        Row(job, w, 2, GLMNET_FIRST)
        for w in ("riboflavin", "gasoline", "ames", "we8there")
        for job in ("path", "cv")
    ),
    *(Row("path", f"group-{w}", 2, ("adelie",)) for w in ("wide", "blocks", "100", "100-wide")),
    Row("path", "leukemia", 2, LOGISTIC),
    *(
        Row(job, w, 1, form=form, ridge=job == "ridge")
        for w in ("small", *SHAPES)
        for job in ("lasso", "ridge")
        for form in ("c", "float32", "frame")
    ),
    *(Row("predict", w, 1, form=form) for w in ("small", "tall") for form in ("c", "frame")),
    Row("predict", "sparse", 1),
]

SUITES = {"main": MAIN, "off-table": OFF_TABLE, "all": MAIN + OFF_TABLE}
