"""Spellings of one level that differ only in letter case, spacing, width or a final full stop."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping

from shrinkage.tables.names import listed, quoted


def normalize_level(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".") or label


def find_variants(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each variant spelling to the usual one, given the number of rows with each."""
    groups = defaultdict(list)
    for label in sorted(counts):
        groups[normalize_level(label)].append(label)
    if len(groups) == 1:  # Case is all that tells the levels apart, as in AA, Aa and aa.
        return {}

    def get_preference(label: str) -> int:
        return counts[label] * (1 if label.isupper() or label.islower() else 4)

    variants: dict[str, str] = {}
    for labels in groups.values():
        usual = max(labels, key=get_preference)
        variants |= {label: usual for label in labels if label != usual}
    return variants


def describe_variants(column: str, variants: Mapping[str, str]) -> str:
    pairs = [f"{quoted(variant)} as {quoted(usual)}" for variant, usual in variants.items()]
    return (
        f"Merged spellings in {quoted(column)}: {listed(pairs, 3, str)}. To keep them apart, "
        "pass --categorical."
    )
