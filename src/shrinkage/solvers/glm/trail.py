"""The latest answers along a path, and the guesses that they give for the next alphas."""

from dataclasses import dataclass

import numpy as np

from shrinkage.runtime.arrays import Array, Indices, Mask
from shrinkage.runtime.lanes import WIDTH


@dataclass(frozen=True)
class Answers:
    """Coefficients at some alphas, and their gradients."""

    alphas: Array
    coefs: Array
    gradients: Array

    def take(self, rows: Indices | Mask) -> Answers:
        return Answers(self.alphas[rows], self.coefs[rows], self.gradients[rows])


def continued(trail: Answers | None, new: Answers) -> Answers:
    """The last few of both, by falling alpha."""
    if trail is None or (new.alphas.size == WIDTH and new.alphas[-1] < trail.alphas[-1]):
        return new
    both = Answers(
        np.concatenate([new.alphas, trail.alphas]),
        np.concatenate([new.coefs, trail.coefs]),
        np.concatenate([new.gradients, trail.gradients]),
    )
    return both.take(np.unique(-both.alphas, return_index=True)[1][-WIDTH:])


def extrapolated(trail: Answers, alphas: Array, reach: float = 12) -> Answers:
    """A straight line in log alpha through two answers; where there is one already, that."""
    nearest = trail.take(np.abs(alphas[:, None] - trail.alphas).argmin(axis=1))
    earlier, last = max(trail.alphas.size - 3, 0), trail.alphas[-1]
    ahead = np.log(alphas / last) / np.log(last / trail.alphas[earlier])
    ahead = np.where((ahead > 0) & (ahead < reach), ahead, 0.0)[:, None]
    return Answers(
        alphas,
        nearest.coefs + ahead * (trail.coefs[-1] - trail.coefs[earlier]),
        nearest.gradients + ahead * (trail.gradients[-1] - trail.gradients[earlier]),
    )
