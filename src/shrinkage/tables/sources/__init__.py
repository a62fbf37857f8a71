"""A table that lies in many files, or is too long to hold: finding it and reading it in blocks."""
