"""Which rows each resample takes. Only a seed is kept, so memory does not grow with resamples."""

import numbers
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.runtime.arrays import Array, Indices
from shrinkage.runtime.threads import available

METHODS = ("pairs", "residual", "wild", "block")
# Resamples are drawn a batch at a time, since starting a generator costs more than a small draw.
BATCH_CELLS = 2**16
LARGEST_BATCH = 32
LARGEST_SIZE = 100


@dataclass(frozen=True, eq=False)
class Units:
    """What is drawn whole: each row of positive weight, or each group of such rows."""

    n_rows: int
    rows: Indices
    labels: Indices  # the unit of each of `rows`
    count: int

    @classmethod
    def of(cls, weights: Array, groups: Any) -> Units:
        rows = np.flatnonzero(weights)
        labels = np.arange(rows.size) if groups is None else group_codes(groups, rows)
        return cls(weights.size, rows, labels, int(labels.max()) + 1)

    def by_row(self, values: Array) -> Array:
        """Values along a last axis of units, given to their rows."""
        if self.count == self.n_rows and (self.labels == self.rows).all():
            return values
        full = np.zeros((*values.shape[:-1], self.n_rows))
        full[..., self.rows] = values[..., self.labels]
        return full


def group_codes(groups: Any, rows: Indices) -> Indices:
    labels = np.asarray(groups)
    if labels.ndim != 1:
        raise InputError(f"groups must have one label a row, but its shape is {labels.shape}.")
    try:
        if (missing := rows[labels[rows] != labels[rows]]).size:
            raise InputError(f"groups has no label at row {missing[0]}.")
        return np.unique(labels[rows], return_inverse=True)[1]
    except TypeError as error:
        raise InputError(f"groups must be labels of one type, none missing: {error}.") from error


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**63, dtype=np.int64))
    return options.whole_number(random_state, "random_state", 0)


@dataclass(frozen=True, eq=False)
class Draws:
    units: Units
    method: str
    count: int
    length: int  # the units in one resample
    block_length: int
    seed: int
    _recent: dict[int, Indices] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        weights: Array,
        groups: Any,
        n_resamples: Any,
        size: Any,
        method: Any,
        block_length: Any,
        random_state: Any,
    ) -> Draws:
        count = options.whole_number(n_resamples, "n_resamples", high=options.MAX_RESAMPLE_COUNT)
        units = Units.of(weights, groups)
        options.choice(method, "method", METHODS)
        length = round(options.number(size, "size", 0, LARGEST_SIZE) * units.count)
        if length < 1:
            raise InputError(f"size={size!r} is a share of the rows, and leaves none to fit.")
        if size != 1 and method in ("residual", "wild"):
            raise InputError(f"method={method!r} keeps every row, so size must be 1.")
        if groups is not None and method in ("residual", "block"):
            raise InputError(f"method={method!r} cannot keep groups whole. Use 'pairs' or 'wild'.")
        if units.count < 2:
            unit = "rows of X" if groups is None else "groups"
            raise InputError(f"Resampling needs at least two {unit} of positive weight.")
        if method != "block" and block_length is not None:
            raise InputError(f"block_length needs method='block', but method={method!r}.")
        if block_length is None:
            block_length = round(units.count ** (1 / 3)) if method == "block" else 1
        if options.whole_number(block_length, "block_length") >= units.count:
            raise InputError(
                f"block_length must be below the {units.count} rows, but is {block_length}."
            )
        return cls(units, method, count, length, int(block_length), seed_from(random_state))

    @property
    def redraws_rows(self) -> bool:
        return self.method in ("pairs", "block")

    @property
    def batch_size(self) -> int:
        return min(max(BATCH_CELLS // max(self.units.n_rows, self.length), 1), LARGEST_BATCH)

    @property
    def n_batches(self) -> int:
        return -(-self.count // self.batch_size)

    def picks(self, batch: int) -> Indices:
        """The units drawn, one row a resample. A wild resample draws a 0 or 1 for each unit."""
        rng, span = np.random.default_rng([self.seed, batch]), self.block_length
        height = min(self.batch_size, self.count - batch * self.batch_size)
        choices = 2 if self.method == "wild" else self.units.count - span + 1
        starts = rng.integers(choices, size=(height, -(-self.length // span)), dtype=np.intp)
        if span == 1:
            return starts
        return (starts[..., None] + np.arange(span)).reshape(height, -1)[:, : self.length]

    def counts(self, picks: Indices) -> Array:
        """How often each resample takes each row."""
        tallies = np.empty((len(picks), self.units.count))
        for tally, drawn in zip(tallies, picks, strict=True):
            tally[:] = np.bincount(drawn, minlength=tally.size)
        return self.units.by_row(tallies)

    def rows_of(self, drawn: Indices) -> Indices:
        """Rows come in the order drawn, and groups in the order of the data."""
        units = self.units
        if not self.redraws_rows:
            return units.rows.copy()
        if units.count == units.rows.size:
            return units.rows[np.argsort(units.labels, kind="stable")[drawn]]
        return units.rows.repeat(np.bincount(drawn, minlength=units.count)[units.labels])

    def drawn(self, i: int) -> Indices:
        batch, position = divmod(i, self.batch_size)
        if (recent := self._recent.get(batch)) is None:  # Resamples are mostly asked for in order.
            if len(self._recent) > 2 * available():
                self._recent.clear()
            recent = self._recent[batch] = self.picks(batch)
        return recent[position]

    def rows(self, i: int) -> Indices:
        if not (isinstance(i, numbers.Integral) and -self.count <= i < self.count):
            raise InputError(f"i must number one of the {self.count} resamples, but is {i!r}.")
        return self.rows_of(self.drawn(int(i) % self.count))
