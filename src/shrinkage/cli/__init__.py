"""The `shrinkage` command: arguments, progress and printing."""
