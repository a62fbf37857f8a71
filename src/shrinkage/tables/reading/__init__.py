"""From a CSV, TSV, Parquet or Excel file, as people really save one, to a typed table."""

from shrinkage.tables.reading.reader import read_table

__all__ = ["read_table"]
