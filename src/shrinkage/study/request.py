"""What a user asks of a study. Nothing heavy is imported, so that `--help` is quick."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from shrinkage.errors import InputError

MOST = 100
# A polynomial of higher degree swings so wildly past its last row that it forecasts nothing.
MOST_DEGREE = 10


class ModelName(StrEnum):
    LASSO = "lasso"
    RIDGE = "ridge"
    ELASTIC_NET = "elastic-net"
    OLS = "ols"
    ALL = "all"


class Family(StrEnum):
    GAUSSIAN = "gaussian"
    BINOMIAL = "binomial"
    MULTINOMIAL = "multinomial"
    POISSON = "poisson"
    GAMMA = "gamma"


class Rule(StrEnum):
    MIN = "min"
    ONE_SE = "1se"


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of `shrinkage fit` that concern the model. None leaves a choice to the data."""

    target: str
    model: ModelName = ModelName.LASSO
    family: Family | None = None
    alpha: float | None = None
    rule: Rule = Rule.MIN
    log_target: bool = False
    folds: int = 5
    categorical: Sequence[str] = ()
    group: str | None = None
    weight: str | None = None
    exposure: str | None = None
    time: str | None = None
    cycles: int | None = None
    min_period: str | None = None
    periods: Sequence[str] = ()
    harmonics: int | None = None
    trend: int | None = None
    shuffle: bool = False

    def __post_init__(self) -> None:
        if self.alpha is not None and not 0 <= self.alpha < float("inf"):
            raise InputError(f"--alpha must be zero or a positive number, not {self.alpha}.")
        ranges = {
            "folds": (2, MOST),
            "cycles": (0, MOST),
            "harmonics": (1, MOST),
            "trend": (0, MOST_DEGREE),
        }
        for name, (low, high) in ranges.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"--{name} must be from {low} to {high}, not {value}.")
        is_fixed = self.alpha is not None
        conflicts = {
            "--alpha needs --model lasso, ridge or elastic-net.": (
                is_fixed and self.model in (ModelName.OLS, ModelName.ALL)
            ),
            "--rule chooses alpha, so it cannot go with --alpha or --model ols.": (
                self.rule != Rule.MIN and (is_fixed or self.model == ModelName.OLS)
            ),
            "--period gives the cycles; --cycles and --min-period search for them. Use one way.": (
                self.periods and (self.cycles is not None or self.min_period is not None)
            ),
            "--time tests on later rows and --group on new groups. Keep the one that matches how "
            "the model will be used; the other column can be a predictor, or go in --drop.": (
                self.time is not None and self.group is not None
            ),
            "--shuffle assigns single rows to folds, so it cannot go with --group, which assigns "
            "whole groups and already ignores the time.": self.shuffle and self.group is not None,
            "--log-target is for least squares, so it cannot go with --exposure or another "
            "--family.": self.log_target
            and (self.exposure is not None or self.family not in (None, Family.GAUSSIAN)),
            "--exposure needs --family poisson or gamma.": (
                self.exposure is not None
                and self.family not in (None, Family.POISSON, Family.GAMMA)
            ),
        }
        for message, arises in conflicts.items():
            if arises:
                raise InputError(message)

    def columns(self) -> dict[str, str]:
        """The column that each option names, for those that were given."""
        options = ("target", "time", "group", "weight", "exposure")
        return {each: name for each in options if (name := getattr(self, each)) is not None}

    @property
    def is_forward(self) -> bool:
        """Whether each fold is predicted from earlier rows only."""
        return self.time is not None and not self.shuffle

    @property
    def asks_for_cycles(self) -> bool:
        return bool(self.periods or self.cycles or self.min_period or self.harmonics)
