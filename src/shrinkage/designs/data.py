"""What a model is fitted to, and how it is cut into folds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shrinkage.designs.design import Design
from shrinkage.runtime.arrays import Indices

if TYPE_CHECKING:
    from shrinkage.designs.moments import Moments

Split = tuple[Indices, Indices]


class Data(ABC):
    """Weighted rows of X and y, or a summary of them that is enough for least squares."""

    n_features: int
    n_targets: int

    @abstractmethod
    def design(self, centred: bool, share: float = 1.0) -> Design:
        """The cheapest design for a solver that will need about this share of the columns of H."""


@dataclass(frozen=True)
class Fold:
    """Training data, made when it is needed, and what is known of the held-out rows."""

    train: Callable[[], Data]
    test_rows: Indices | None = None
    test_moments: Callable[[], Moments] | None = None


@dataclass(frozen=True)
class Folds:
    whole: Data
    folds: Sequence[Fold]
    cells: Sequence[tuple[Sequence[int], Sequence[int]]] = ()  # of each fold, if merged from cells
