"""Explaining a fit: the bootstrap, stability selection, intervals and model comparison."""
