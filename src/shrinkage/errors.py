"""The error for invalid input."""


class InputError(ValueError):
    """Invalid data or arguments. Any other `ValueError` that reaches the command is a bug."""
