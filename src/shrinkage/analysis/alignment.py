"""Lining up fits whose features differ, as those of a Pipeline can from resample to resample."""

from collections.abc import Sequence

import numpy as np

from shrinkage.runtime.arrays import Array


class Alignment:
    """The names of all the features met so far. One that a fit lacks counts as zero."""

    def __init__(self, names: list[str]) -> None:
        self._first, self.names = names, list(names)
        self._positions = {key: j for j, key in enumerate(_keys(names))}

    def place(self, values: Array, names: list[str]) -> Array:
        """Move the last axis to the positions of all the names met so far."""
        if names is self._first or names == self._first:
            return self.widen(values)
        keys = _keys(names)
        for key in keys:
            if key not in self._positions:
                self._positions[key] = len(self.names)
                self.names.append(key[0])
        placed = np.zeros((*values.shape[:-1], len(self.names)))
        placed[..., [self._positions[key] for key in keys]] = values
        return placed

    def widen(self, values: Array) -> Array:
        """Add zeros for the names met since `values` was placed."""
        missing = len(self.names) - values.shape[-1]
        return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, missing)]) if missing else values


def _keys(names: Sequence[str]) -> list[tuple[str, int]]:
    """Each name with the number of its repeat, since rounded periods may share one."""
    repeats: dict[str, int] = {}
    keys = []
    for name in names:
        repeats[name] = repeats.get(name, 0) + 1
        keys.append((name, repeats[name]))
    return keys
