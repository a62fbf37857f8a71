"""What a study asks of its rows, however they are held."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from shrinkage.runtime.arrays import Array
from shrinkage.study.fitting import Fitted, Learner
from shrinkage.study.identifiers import Identifiers
from shrinkage.study.request import Request
from shrinkage.study.scores import HeldOut, Score
from shrinkage.study.target import Target
from shrinkage.tables.cells.spelling import Spelling

SAMPLE_ROWS = 20_000
SAMPLE_VALUES = 4_000_000


def sample_size(n_columns: int) -> int:
    return max(min(SAMPLE_ROWS, SAMPLE_VALUES // max(n_columns, 1)), 1000)


@dataclass(frozen=True, eq=False)
class Setting:
    """What was decided about a table before any fit."""

    request: Request
    target: Target
    """Its values are those of the sample."""
    sample: pl.DataFrame
    """All the rows, or a random part of many, for describing and drawing."""
    weights: Array
    rows_used: int
    rows_left_out: int
    n_folds: int
    spellings: dict[str, Spelling]
    notes: list[str]
    identifiers: Identifiers


class Trials(Protocol):
    setting: Setting

    @property
    def has_rows_to_spare(self) -> bool:
        """Whether the rows well outnumber the features."""

    def fit(
        self, fold: int | None, learners: Sequence[Learner], only: Collection[str] | None = None
    ) -> list[Fitted]:
        """Learn everything from all but one outer fold, or from all the rows.

        `only` restricts the fit to these columns, among which the time counts.
        """

    def score(self, fits: Sequence[Fitted]) -> tuple[Score, HeldOut]:
        """Test each outer fold's fit on the rows that it never saw."""

    def reshuffle_folds(self, seed: int) -> Trials | None:
        """The same trials with another shuffle, or None if the folds do not depend on one."""

    def regroup_folds(self, name: str) -> Trials | None:
        """The same trials with folds by this column's values, or None if it has too few."""

    def resample(self, learner: Learner, fitted: Fitted) -> Array:
        """Coefficients (resamples, outputs, features), refitted to rows drawn with replacement."""
