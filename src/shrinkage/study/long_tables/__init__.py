"""Least squares on a long table, from moments that are gathered in passes over its rows."""
