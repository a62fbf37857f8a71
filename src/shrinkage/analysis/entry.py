"""The first features to enter a model as its penalty falls."""

from dataclasses import dataclass

import numpy as np

from shrinkage.designs.design import without_round_off
from shrinkage.designs.rows import Rows
from shrinkage.estimators.refitting import Case, Refitter
from shrinkage.matrices.dense import Dense
from shrinkage.runtime.arrays import AnyArray, Array, Indices, Mask, chunks
from shrinkage.selection.adaptive import AdaptiveModel
from shrinkage.selection.glm import GeneralisedModel
from shrinkage.selection.groups import GroupModel
from shrinkage.selection.least_squares import LeastSquaresModel
from shrinkage.selection.model import Model
from shrinkage.selection.relaxed import RelaxedModel

GRID_SIZE, GRID_DEPTH, STRIDE = 60, 1e-4, 10
REFINEMENTS = 3
MOST_COPIED_CELLS = 2**25


def penalty_of(model: Model) -> LeastSquaresModel:
    """The least-squares model that states this one's penalty."""
    if isinstance(model, GeneralisedModel):
        return model.base
    plain = model.lasso if isinstance(model, AdaptiveModel | RelaxedModel) else model
    assert isinstance(plain, LeastSquaresModel)
    return plain


@dataclass(frozen=True)
class Contest:
    """Which features compete to enter, and as what: a group of features enters as one."""

    units: Indices  # each feature's unit
    open: Mask  # the features that the penalty may let in or keep out
    fixed: Mask  # those whose coefficient is given, as an offset's is

    @classmethod
    def of(cls, refitter: Refitter, case: Case, model: Model) -> Contest:
        data, final = case.inputs.data, refitter.final
        model = penalty_of(model)
        penalty = model.options
        varies = data.row_design(final.fit_intercept).diagonal > 0
        fixed = np.broadcast_to(np.equal(penalty.lower, penalty.upper), varies.shape)
        units = np.arange(varies.size)
        if isinstance(model, GroupModel) and model.lasso_share == 0:
            units = model.labels
        return cls(units, varies & (np.asarray(penalty.factors) > 0) & ~fixed, fixed)

    def count(self, chosen: Mask) -> int:
        return np.unique(self.units[chosen & self.open]).size


def first_on_grid(
    refitter: Refitter, model: Model, data: Rows, contest: Contest, count: int
) -> Mask:
    """For any model: fit ever smaller alphas, and stop before more than `count` have entered."""
    grid = model.grid(data, GRID_SIZE, GRID_DEPTH)
    entered, last, start = np.zeros(data.n_features, bool), grid[0], None
    pending = [grid[part] for part in chunks(grid.size, STRIDE)]
    refinements = 0
    while pending and refinements <= REFINEMENTS:
        fits = refitter.checked(model.fit(data, pending.pop(0), start))
        for alpha, coefs in zip(fits.alphas, fits.coefs, strict=True):
            more = entered | (coefs.any(axis=0) & ~contest.fixed)
            if (size := contest.count(more)) == count:
                return more
            if size > count:
                pending, refinements = [np.geomspace(last, alpha, STRIDE)[1:]], refinements + 1
                break
            entered, last, start = more, alpha, coefs
    return entered


@dataclass(frozen=True)
class Homotopy:
    """For the plain lasso on a dense X: the same answer from the kinks, many times sooner."""

    model: LeastSquaresModel
    data: Rows
    table: AnyArray  # X, standardised on all the rows
    gains: AnyArray
    y: Array

    @classmethod
    def of(cls, model: Model, data: Rows, contest: Contest) -> Homotopy | None:
        if not (
            type(model) is LeastSquaresModel
            and model.options.l1_ratio == 1
            and np.all(model.options.factors)
            and np.isinf(model.options.lower).all()
            and np.isinf(model.options.upper).all()
            and isinstance(data.X, Dense)
            and data.X.n_stored <= MOST_COPIED_CELLS
            and data.n_targets == 1
        ):
            return None
        design = data.row_design(model.fit_intercept)
        spreads = np.sqrt(np.where(contest.open, design.diagonal, 1.0))
        table = np.empty(data.X.shape, np.float32)
        for part in chunks(data.n_features, max(2**16 // len(table), 64)):
            table[:, part] = (data.X.take(columns=part) - design.centre[part]) / spreads[part]
        gains = contest.open * spreads / model.options.factors
        y = design.y[0] / (np.sqrt(design.y_square[0]) or 1.0)
        return cls(model, data, table, gains, y)

    def first(self, rows: Indices, count: int) -> Mask | None:
        """None where the path is degenerate, and needs the general solver."""
        # Imported here so that an analysis of ridge never loads the compiler.
        from shrinkage.solvers.elastic_net.homotopy import first_to_enter

        weights, gains = self.data.weights[rows] / self.data.weights[rows].sum(), self.gains
        if self.model.options.standardize:
            variance = without_round_off(*self.data.X.subset(rows).statistics(weights))
            if not (self.model.fit_intercept or variance.all()):
                return None
            gains = gains * (variance > 0) / self.model.options.scales(variance)
        gains = (gains / gains.max()).astype(np.float32)
        entered, complete = first_to_enter(
            self.table, rows, self.y[rows], weights, gains, self.model.fit_intercept, count
        )
        return entered if complete else None
