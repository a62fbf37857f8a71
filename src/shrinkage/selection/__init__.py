"""Paths, alpha grids, folds, scoring and the choice of alpha."""
