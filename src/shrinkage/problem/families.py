"""The distributions of a generalised linear model. Each says what one row contributes.

y has shape (outputs, rows), and so has the linear predictor η, perhaps after further axes. The loss
is the half deviance. It must be convex in η, with a third derivative no larger than its second: the
certificate relies on that in place of a conjugate. But for `constant`, it is linear in y.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import expit, softmax, xlogy

from shrinkage.runtime.arrays import AnyArray, Array, Mask
from shrinkage.runtime.exponential import exp
from shrinkage.runtime.jit import kernel

SMALL_EXPONENT = 0.01


class Family(ABC):
    domain: str  # what `allows` asks of y, in words

    @abstractmethod
    def allows(self, y: Array) -> Mask: ...

    @abstractmethod
    def mean(self, eta: AnyArray) -> AnyArray: ...

    @abstractmethod
    def link(self, mean: Array) -> Array: ...

    @abstractmethod
    def evaluate(self, eta: Array, y: Array) -> tuple[Array, Array, Array]:
        """The loss less `constant`, its negative derivative (the residual), and its curvature.

        The residual is in a new array.
        """

    @abstractmethod
    def constant(self, y: Array) -> Array:
        """What makes the loss of a perfect fit zero."""

    def residual(self, eta: Array, y: Array) -> Array:
        """In a new array. A path spends its time here, so a family may have a quicker way."""
        return self.evaluate(eta, y)[1]

    def loss(self, eta: Array, y: Array) -> Array:
        """Of each row."""
        return (self.evaluate(eta, y)[0] + self.constant(y)).sum(axis=-2)

    def bend(self, curvature: Array, change: Array) -> Array:
        """The Hessian of each row times a change in its η."""
        return curvature * change

    def diagonal(self, curvature: Array) -> Array:
        """Of the Hessian of each row."""
        return curvature

    def terms(self, curvature: Array) -> Iterator[tuple[Array, Array]]:
        """Pairs (c, h) such that the Hessian of row i is the sum of h[i] cc'."""
        yield np.ones(1), curvature[0]


@kernel
def _subtract_chances(y: Array, odds: Array) -> None:
    for row in odds:
        for i in range(len(y)):
            row[i] = y[i] - 1 / (1 + row[i])


@kernel
def _binomial_terms(eta: Array, y: Array, losses: Array, odds: Array, curvature: Array) -> None:
    """Add to log(1 + odds) the rest of the loss, and turn the odds into residuals."""
    for row in range(len(eta)):
        for i in range(len(y)):
            value, rarer = eta[row, i], odds[row, i] / (1 + odds[row, i])
            miss = y[i] - (value > 0)
            losses[row, i] -= miss * value
            odds[row, i] = miss + (rarer if value > 0 else -rarer)
            curvature[row, i] = rarer * (1 - rarer)


class Binomial(Family):
    domain = "between 0 and 1"

    def allows(self, y: Array) -> Mask:
        return (y >= 0) & (y <= 1)

    def mean(self, eta: AnyArray) -> AnyArray:
        return expit(eta)

    def link(self, mean: Array) -> Array:
        return np.log(mean) - np.log1p(-mean)

    def evaluate(self, eta: Array, y: Array) -> tuple[Array, Array, Array]:
        # Measured from the nearer of 0 and 1, so that neither tail overflows or cancels.
        odds = exp(np.abs(eta), -1.0)
        terms = np.log1p(odds), odds, np.empty(odds.shape)
        eta, y = np.ascontiguousarray(eta).reshape(-1, y.size), np.ascontiguousarray(y[0])
        _binomial_terms(eta, y, *[term.reshape(eta.shape) for term in terms])
        return terms

    def residual(self, eta: Array, y: Array) -> Array:
        odds = exp(eta, -1.0)
        _subtract_chances(y[0], odds.reshape(-1, y.size))
        return odds

    def constant(self, y: Array) -> Array:
        return xlogy(y, y) + xlogy(1 - y, 1 - y)


class Multinomial(Binomial):
    """y has a row of indicators for each class. The probabilities stand for the curvature."""

    def mean(self, eta: AnyArray) -> AnyArray:
        return softmax(eta, axis=-2)

    def link(self, mean: Array) -> Array:
        return np.log(mean)

    def evaluate(self, eta: Array, y: Array) -> tuple[Array, Array, Array]:
        eta = eta - eta.max(axis=-2, keepdims=True)
        odds, top = exp(eta), eta == 0
        others = (odds - top).sum(axis=-2, keepdims=True) + (top.sum(axis=-2, keepdims=True) - 1)
        share = 1 / (1 + others)
        return y * (np.log1p(others) - eta), (y - odds + y * others) * share, odds * share

    def residual(self, eta: Array, y: Array) -> Array:
        odds = exp(eta - eta.max(axis=-2, keepdims=True))
        odds *= 1 / odds.sum(axis=-2, keepdims=True)
        return np.subtract(y, odds, out=odds)

    def constant(self, y: Array) -> Array:
        return np.zeros(y.shape)

    def bend(self, curvature: Array, change: Array) -> Array:
        return curvature * (change - (curvature * change).sum(axis=-2, keepdims=True))

    def diagonal(self, curvature: Array) -> Array:
        return curvature * (1 - curvature)

    def terms(self, curvature: Array) -> Iterator[tuple[Array, Array]]:
        unit = np.eye(len(curvature))
        for first, second in combinations(range(len(curvature)), 2):
            yield unit[first] - unit[second], curvature[first] * curvature[second]


class LogLink(Family):
    domain = "non-negative"

    def allows(self, y: Array) -> Mask:
        return y >= 0

    def mean(self, eta: AnyArray) -> AnyArray:
        return np.exp(np.minimum(eta, np.log(np.finfo(eta.dtype).max) - 1))

    def link(self, mean: Array) -> Array:
        return np.log(mean)


class Poisson(LogLink):
    def evaluate(self, eta: Array, y: Array) -> tuple[Array, Array, Array]:
        mean = exp(eta)
        return mean - y * eta, y - mean, mean

    def residual(self, eta: Array, y: Array) -> Array:
        mean = exp(eta)
        return np.subtract(y, mean, out=mean)

    def constant(self, y: Array) -> Array:
        return xlogy(y, y) - y


class Gamma(LogLink):
    domain = "positive"

    def allows(self, y: Array) -> Mask:
        return y > 0

    def evaluate(self, eta: Array, y: Array) -> tuple[Array, Array, Array]:
        ratio = y * exp(eta, -1.0)
        return ratio + eta, ratio - 1, ratio

    def constant(self, y: Array) -> Array:
        return -np.log(y) - 1


@dataclass(frozen=True)
class Tweedie(LogLink):
    """The compound Poisson and gamma distribution, whose variance is the mean to the `power`."""

    power: float  # strictly between 1 and 2

    def evaluate(self, eta: Array, y: Array) -> tuple[Array, Array, Array]:
        down, up = self.power - 1, 2 - self.power
        falling, rising = y * exp(eta, -down), exp(eta, up)
        loss = _integrate_exp(eta, up, rising, 1.0) - _integrate_exp(eta, -down, falling, y)
        return loss, falling - rising, down * falling + up * rising

    def constant(self, y: Array) -> Array:
        up, positive = 2 - self.power, y > 0
        saturated = self.evaluate(np.log(np.where(positive, y, 1.0)), y)[0]
        return np.where(positive, -saturated, 1 / up if up < SMALL_EXPONENT else 0.0)


def _integrate_exp(eta: Array, rate: float, integrand: Array, scale: Array | float) -> Array:
    """Return an antiderivative in η of `integrand`, which is scale × exp(rate × η).

    The usual one grows as 1 / rate and cancels in the deviance, so small rates subtract that term.
    """
    if abs(rate) < SMALL_EXPONENT:
        return scale * np.expm1(rate * eta) / rate
    return integrand / rate
