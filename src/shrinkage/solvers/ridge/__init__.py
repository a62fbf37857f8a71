"""Ridge and least squares, whose answers are linear in y."""
