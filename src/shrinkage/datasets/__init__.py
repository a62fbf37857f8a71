"""Data that comes with the package."""

from importlib.resources import files

import numpy as np

from shrinkage.runtime.arrays import Array


def load_star() -> tuple[Array, Array]:
    """The day, from 1 to 600, and a variable star's magnitude at midnight on that day.

    From Whittaker and Robinson, The Calculus of Observations (1923); in the public domain.
    """
    with files(__name__).joinpath("star.csv").open() as table:
        day, magnitude = np.loadtxt(table, delimiter=",", skiprows=1).T.copy()
    return day, magnitude
