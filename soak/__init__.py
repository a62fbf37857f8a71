"""Seeded random problems, each checked by code that shares nothing with the package."""
