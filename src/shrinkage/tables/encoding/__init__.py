"""From typed columns to a design: learning an `Encoding`, and applying it."""

from shrinkage.tables.encoding.columns import Encoding

__all__ = ["Encoding"]
