"""The user's X, dense or sparse, and products with it."""
