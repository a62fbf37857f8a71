"""One factor for all the lanes, bordered by the few coordinates in which they may differ."""

import numpy as np

from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.runtime.arrays import Array, Indices, Mask
from shrinkage.solvers.glm.lockstep import elimination, pivoting
from shrinkage.solvers.glm.lockstep.elimination import BASE, LISTED


class Tableau:
    """The quadratic model, with the coordinates that are sure to be active eliminated.

    They are the `base`, and R'R is their block of the Hessian G. Coordinates that may enter or
    leave are `listed`. Each has a row of `border`: R⁻ᵀ times its column of G or, if it is in the
    base, of the identity. `core` is border × border' − G, with G only outside the base.
    """

    def __init__(
        self, matrix: Array, places: Indices, net: ElasticNetPenalty, alpha: float, base: Mask
    ) -> None:
        """G is matrix[places, places] plus the ridge part. A place of −1 is one that it lacks."""
        self.matrix, self.places = matrix, places
        # Damping covers the error of a rough Hessian, and leaves the answer where it is.
        self.diagonal = alpha * net.l2 + 1e-6 * matrix.diagonal()[places] + 1e-300
        self.table, self.roles = net.table, base * np.uint8(BASE)
        self.base, self.listed = np.flatnonzero(base), np.empty(0, np.intp)
        self.factor = np.empty((self.base.size, self.base.size))
        elimination.gather(self.matrix, self.places, self.diagonal, self.base, self.factor)
        self.border, self.core = np.empty((0, self.base.size)), np.empty((0, 0))

    def extend(self, wanted: Mask) -> bool:
        """List the wanted coordinates. False if the Hessian lacks one."""
        new, old = np.flatnonzero(wanted & (self.roles < LISTED)), self.listed.size
        if not new.size or self.places[new].min() < 0:
            return not new.size
        self.roles[new] |= LISTED
        self.listed, size = np.concatenate([self.listed, new]), old + new.size
        border, core = np.empty((size, self.base.size)), np.empty((size, size))
        border[:old], core[:old, :old] = self.border, self.core
        self.border, self.core = border, core
        elimination.extend(
            self.matrix, self.places, self.diagonal, self.roles, self.base, self.listed, old,
            self.factor, border, core,
        )  # fmt: skip
        return True

    def step(
        self, alphas: Array, live: Indices, state: Array, tolerances: Array, wanted: Mask
    ) -> bool:
        """Minimise the model at each live alpha. False if it wants more of the base listed."""
        return pivoting.step(
            self.table, tolerances, alphas, live, self.roles, self.base, self.listed,
            self.factor, self.border, self.core, state, wanted,
        )  # fmt: skip
