"""What text in a cell means: a number, a date, a truth value or a word."""
