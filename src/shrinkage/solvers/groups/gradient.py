"""Accelerated proximal gradient steps, for working sets too large for a Gram matrix.

Each step is one product with X and one with X', for several alphas side by side.
"""

import numpy as np

from shrinkage.designs.row_design import RowDesign
from shrinkage.problem.group import GroupPenalty
from shrinkage.runtime.arrays import EPS, Array, Indices, row_dots
from shrinkage.runtime.threads import checkpoint


def accelerate(
    design: RowDesign,
    targets: Indices,
    working: Indices,
    penalty: GroupPenalty,
    alphas: Array,
    coefs: Array,
    accuracy: Array,
    limit: int,
) -> tuple[Array, int]:
    """From `coefs`, step until the gradients are right to about `accuracy` × alpha.

    `penalty` is that of the working set. Returns the coefficients and the number of steps.
    """
    groups, units, alpha = penalty.groups, penalty.units, alphas[:, None, None]
    squares = design.diagonal[working] / units**2
    largest = np.full(groups.sizes.size, 1e-300)
    np.maximum.at(largest, groups.group, squares)
    # The steps' metric is `stiffness` times this, which is uniform within each group.
    metric, stiffness = largest[groups.group] * units**2, 2.0
    gain = np.sqrt(squares.max(where=penalty.selects, initial=1e-300))

    origin, rows = coefs, coefs.reshape(-1, working.size)
    first = design.residual(working, rows, np.tile(targets, alphas.size))[0].take(working, axis=1)
    hessian = design.X.gram_operator(design.weights, design.offsets, working)

    def gradients_at(values: Array) -> Array:
        """By the change since the start, which takes one pass over X and loses no digits."""
        change = hessian((values - origin).reshape(first.shape)) * (squares > 0)
        return (first - change).reshape(values.shape)

    def dots(first: Array, second: Array) -> Array:
        return row_dots(first, second).sum(axis=1)

    gradients, age = first.reshape(coefs.shape), np.zeros(alphas.size)
    ahead, pull_ahead = coefs, gradients
    for count in range(1, limit + 1):
        checkpoint()
        pull = penalty.pull(pull_ahead + stiffness * metric * ahead, alphas)
        kept = np.fmax(1 - alphas[:, None] * penalty.radii / groups.norms(pull), 0.0)
        new = pull * groups.each(kept) * units / (stiffness * metric + alpha * penalty.separable.l2)
        new_gradients, move = gradients_at(new), new - ahead
        lengths = dots(move, metric * move)
        noise = (4 * EPS * (np.abs(new) @ np.sqrt(metric)).sum(axis=1)) ** 2
        moving = lengths > np.maximum((accuracy * alphas / (stiffness * gain)) ** 2, noise)
        if not moving.any():
            return new, count
        if (moving & (dots(move, pull_ahead - new_gradients) > stiffness * lengths)).any():
            stiffness *= 1.5
            continue
        # The momentum starts afresh when a step goes against it.
        age = (age + 1) * (dots(metric * move, new - coefs) > 0)
        momentum = (age / (age + 3))[:, None, None]
        ahead = new + momentum * (new - coefs)
        pull_ahead = new_gradients + momentum * (new_gradients - gradients)
        coefs, gradients = new, new_gradients
    return new, limit
