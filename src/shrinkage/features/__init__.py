"""Transformers that turn a time column into a design."""
