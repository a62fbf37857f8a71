"""Weighted rows and their folds, and the quadratic model of them that solvers see."""
