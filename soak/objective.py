"""The objective of every model, from its definition and in extended precision.

A duality gap is not used, so that the package's certificate is not its own judge. An answer is
wrong if Newton's method, started from it, finds a materially lower objective.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

LONG = np.longdouble
EPS = np.finfo(np.float64).eps
STEPS = np.array([1, 0.5, 0.1, 1e-2, 1e-4, 1e-7])


def _x_log(x, y):
    return x * np.log(np.where(x > 0, y, 1))


def half_deviance(power, y, eta):
    """Summed over the outputs, the last axis. `power` is Tweedie's, or else a family's name."""
    if power == "gaussian":
        terms = (y - eta) ** 2 / 2
    elif power == "binomial":
        terms = y * np.logaddexp(0, -eta) + (1 - y) * np.logaddexp(0, eta)
    elif power == "multinomial":
        eta = eta - eta.max(axis=-1, keepdims=True)
        terms = y * (np.logaddexp.reduce(eta, axis=-1, keepdims=True) - eta)
    elif power == 1:
        terms = _x_log(y, y) - y * eta - y + np.exp(eta)
    elif power == 2:
        terms = eta - np.log(y) + y * np.exp(-eta) - 1
    else:
        a, b = LONG(1) - power, LONG(2) - power
        terms = y**b / (a * b) - y * np.exp(a * eta) / a + np.exp(b * eta) / b
    return terms.sum(axis=-1)


def derivatives(power, y, eta):
    """Each row's gradient in η, and L with LL' its Hessian."""
    eye = np.eye(y.shape[1])
    if power == "multinomial":
        mean = np.exp(eta - np.logaddexp.reduce(eta, axis=1, keepdims=True))
        return mean - y, (eye - mean[:, :, None]) * np.sqrt(mean)[:, None]
    if power == "gaussian":
        slope, bend = eta - y, np.ones_like(eta)
    elif power == "binomial":
        up, down = 1 / (1 + np.exp(-eta)), 1 / (1 + np.exp(eta))
        slope, bend = (1 - y) * up - y * down, up * down
    else:
        falling, rising = y * np.exp((1 - power) * eta), np.exp((2 - power) * eta)
        slope, bend = rising - falling, (2 - power) * rising - (1 - power) * falling
    return slope, eye * np.sqrt(bend)[:, :, None]


@dataclass
class Objective:
    """Σ w loss + Σ l1 |B| + Σ ‖Γ B'‖² / 2 + Σ l2 B² / 2 + Σ_g ‖norm × B_g‖, on lower ≤ B ≤ upper.

    B has a row for each output. Its last column is the intercept of the centred X.
    """

    power: str | float
    X: np.ndarray  # centred, with a last column of ones
    centre: np.ndarray
    y: np.ndarray
    w: np.ndarray  # sums to one
    l1: np.ndarray
    l2: np.ndarray
    gamma: np.ndarray
    norm: np.ndarray
    labels: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    data_eps: float  # of the type in which X was passed

    def point(self, coef, intercept):
        coef = np.atleast_2d(coef).astype(LONG)
        return np.column_stack([coef, intercept + coef @ self.centre])

    def loss(self, B):
        return half_deviance(self.power, self.y, self.X @ B.swapaxes(-1, -2)) @ self.w

    @cached_property
    def members(self):
        """Whether each column is in each group."""
        return self.labels[:, None] == np.unique(self.labels[self.norm > 0])

    def value(self, B):
        terms = (np.abs(B) @ self.l1 + B**2 @ self.l2 / 2).sum(axis=-1)
        terms += ((B @ self.gamma.T) ** 2).sum(axis=(-1, -2)) / 2
        terms += np.sqrt(((B * self.norm) ** 2).sum(axis=-2) @ self.members).sum(axis=-1)
        return self.loss(B) + terms

    def null(self):
        mean = self.w @ self.y * (self.upper[-1] > 0)
        if self.power != "gaussian":
            mean = np.log(mean / (1 - mean) if self.power == "binomial" else mean)
        return half_deviance(self.power, self.y, np.where(np.isfinite(mean), mean, 0)) @ self.w

    def round_off(self, B, eps):
        """What the last few bits of the data and of the coefficients can do to the objective."""
        slope, root = derivatives(self.power, self.y, self.X @ B.T)
        near = 8 * eps * (np.abs(self.X[:, :-1]) @ np.abs(B[:, :-1].T))
        far = near + 8 * eps * (np.abs(B[:, :-1]) @ np.abs(self.centre) + np.abs(B[:, -1]))
        far += 8 * eps * (self.power != "gaussian")
        near += far * np.finfo(LONG).eps / eps  # That of this calculation.
        change = np.abs(slope) * near + (root**2).sum(axis=2) * far**2
        if not isinstance(self.power, str):  # The terms of these deviances cancel.
            change += 1000 * np.finfo(LONG).eps * (root**2).sum(axis=2)
        images = np.abs(B) @ np.abs(self.gamma.T)
        bent = 8 * eps * images * (np.abs(B @ self.gamma.T) + 8 * eps * images)
        return change.sum(axis=1) @ self.w + bent.sum() + 8 * eps * self.value(B)

    def compute_data_rounding_effect(self, B, move):
        """Bound the part of a move's gain that half an ulp in each value of X could explain."""
        slope = derivatives(self.power, self.y, self.X @ B.T)[0]
        ulps = self.data_eps / 2 * np.abs(self.X[:, :-1] + self.centre) * self.X[:, :-1].any(axis=0)
        return (np.abs(slope) * (ulps @ np.abs(move[:, :-1].T))).sum(axis=1) @ self.w

    def slopes(self, B):
        """The subgradient of least length, with the sizes of the groups that each column is in."""
        slope = derivatives(self.power, self.y, self.X @ B.T)[0]
        g = (slope.T * self.w) @ self.X + self.l2 * B + B @ self.gamma.T @ self.gamma
        sizes = self.members @ np.sqrt(((B * self.norm) ** 2).sum(axis=0) @ self.members)
        g += np.where(sizes > 0, self.norm**2 * B / sizes, 0)
        g += np.where(B == 0, -g.clip(-self.l1, self.l1), self.l1 * np.sign(B))
        g[((self.lower >= B) & (g > 0)) | ((self.upper <= B) & (g < 0))] = 0
        asleep = (sizes == 0) & (self.norm > 0)
        pulls = self.members @ np.sqrt(
            (np.where(asleep, g / self.norm, 0) ** 2).sum(axis=0) @ self.members
        )
        return g * np.where(asleep, 1 - 1 / np.maximum(pulls, 1), 1), sizes

    def root(self, B, sizes, outputs, columns):
        """A, with A'A the Hessian in these entries of B."""
        L = derivatives(self.power, self.y, self.X @ B.T)[1] * np.sqrt(self.w)[:, None, None]
        rows = L[:, outputs].swapaxes(1, 2) * self.X[:, None, columns]
        by_output = outputs == np.arange(len(B))[:, None, None]
        norm, size = self.norm[columns], sizes[columns]
        unit = np.where(size > 0, B[outputs, columns] * norm / size, 0)
        together = self.labels[columns, None] == self.labels[columns]
        across = np.eye(columns.size) - together * np.outer(unit, unit)
        parts = [
            rows,
            by_output * self.gamma[:, columns],
            np.diag(np.sqrt(self.l2[columns])),
            across * np.where(size > 0, norm / np.sqrt(size), 0),
        ]
        return np.vstack([part.reshape(-1, columns.size) for part in parts])

    def directions(self, B):
        """Newton's, on the features in use and with the likeliest others, and single moves."""
        g, sizes = self.slopes(B)
        free = (B != 0) & (self.lower < B) & (self.upper > B)
        promise = g**2 / np.maximum(self.w @ self.X**2 + self.l2, 1e-300)
        best = np.unravel_index(np.where(free, 0, promise).argmax(), B.shape)[1]
        entering = ~free & (g != 0) & (self.labels == self.labels[best])
        if free.sum() > 150:  # Any subset gives a sound test, and this one a quick test.
            free &= promise >= np.sort(promise[free])[-150]
        for mask in (free, free | entering) if entering.any() else (free,):
            if not mask.any():
                continue
            A = self.root(B, sizes, *mask.nonzero())
            lengths = np.sqrt((A**2).sum(axis=0))
            lengths[lengths == 0] = 1
            A, pull = (A / lengths).astype(float), -g[mask] / lengths
            if not np.isfinite(A).all():
                continue
            _, singular, V = np.linalg.svd(A[A.any(axis=1) | (np.arange(len(A)) == 0)], False)
            steps = [V.T @ (V @ pull / np.maximum(singular, least) ** 2) for least in (1e-12, 1e-5)]
            along = -g[mask] * entering[mask] * lengths  # How a group of zeros would start.
            steps += [pull / pull.size, along * (pull @ along) / ((A @ along) ** 2).sum()]
            for step in steps:
                direction = np.zeros_like(B)
                direction[mask] = step / lengths
                yield np.nan_to_num(direction), np.where(B == 0, -np.sign(g), np.sign(B))

    def improved(self, B):
        """The best point along the directions. None crosses a kink or a bound."""
        trials = [B[None]]
        for direction, sides in self.directions(B):
            lower = np.where((self.l1 > 0) & (sides > 0), self.lower.clip(0), self.lower)
            upper = np.where((self.l1 > 0) & (sides < 0), self.upper.clip(max=0), self.upper)
            reach = (np.where(direction > 0, upper, lower) - B) / direction
            lengths = np.append(STEPS, reach.min(initial=1, where=reach > 0))
            trials.append((B + lengths[:, None, None] * direction).clip(lower, upper))
        trials = np.concatenate(trials).clip(self.lower, self.upper)
        return trials[np.nanargmin(self.value(trials))]

    def excess(self, B, tol, eps):
        """How many times what is allowed the objective can be lowered by. Above 1 is wrong."""
        start = self.value(B)
        allowed = 2 * max(tol * start, 4 * EPS * self.null()) + self.round_off(B, eps) + 1e-300
        worst, gain, origin = 0.0, 0.0, B
        for _ in range(4):
            B, earlier = self.improved(B), gain
            gain = start - self.value(B)
            noise = self.round_off(B, EPS) + self.compute_data_rounding_effect(origin, B - origin)
            worst = max(worst, gain / (allowed + noise))
            if gain < 1e-3 * allowed or gain < 1.01 * earlier:
                break
        return float(worst)
