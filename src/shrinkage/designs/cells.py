"""The moments of sets of rows that are read in passes, and the folds that are merged from them."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from shrinkage.designs.data import Fold, Folds, Split
from shrinkage.designs.moments import Moments, merge, no_root
from shrinkage.designs.rows import Rows
from shrinkage.designs.triangle import Triangle, merge_triangles, triangle_of
from shrinkage.errors import InputError
from shrinkage.runtime.arrays import Array
from shrinkage.runtime.progress import steps


class Reducible(Protocol):
    def reduce[Part](
        self, measure: Callable[[Rows], Part], combine: Callable[[Sequence[Part]], Part]
    ) -> dict[int, Part]:
        """One pass, which measures each cell's rows a part at a time."""


def _bare_moments(rows: Rows) -> Moments:
    return replace(rows.moments(), root=no_root)


class Cells:
    """The moments of each cell, from which those of any set of cells are merged."""

    def __init__(self, partitions: Reducible) -> None:
        self.partitions = partitions
        self.moments = partitions.reduce(_bare_moments, merge)
        self.triangles: dict[int, Triangle] | None = None
        self.lock = threading.Lock()

    def merged(self, members: Sequence[int]) -> Moments:
        moments = merge([self.moments[cell] for cell in members])
        return replace(moments, root=partial(self._root, members), cut=partial(self._cut, members))

    def _cut(self, members: Sequence[int], splits: Sequence[Split]) -> list[Fold]:
        inside = [[[cell for cell in side if cell in members] for side in pair] for pair in splits]
        return list(self.folds([(train, test) for train, test in inside if train and test]).folds)

    def _root(self, members: Sequence[int], centred: bool) -> Array:
        with self.lock, steps(np.inf):
            if self.triangles is None:
                self.triangles = self.partitions.reduce(triangle_of, merge_triangles)
        return merge_triangles([self.triangles[cell] for cell in members])(centred)

    def folds(self, splits: Sequence[tuple[Sequence[int], Sequence[int]]]) -> Folds:
        """`splits` lists the training cells and the test cells of each fold."""
        folds = []
        for number, split in enumerate(splits, start=1):
            train, test = ([cell for cell in side if cell in self.moments] for side in split)
            if not (train and test):
                raise InputError(
                    f"cv: split {number} is empty; it has no {'test' if train else 'training'} "
                    "row of positive weight."
                )
            folds.append(Fold(partial(self.merged, train), None, partial(self.merged, test)))
        return Folds(self.merged(list(self.moments)), folds, splits)
