"""Finding totals, subtotals and averages among a table's rows, by their values.

A row is compared with the sum and the mean of the rows since an earlier summary row. The evidence
of a match is −log10 of the probability that the column's values would match by chance. A row needs
less of it if it has a label such as "Total", or is unusual: it lacks a value that most rows have.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from shrinkage.runtime.arrays import Array, Indices, Mask

# Further than this from the last summary row, only labelled, unusual and final rows are tested.
MAX_SEGMENT_LENGTH = 8192
MAX_UNUSUAL_COUNT = 2000
MAX_BOUNDARY_COUNT = 1000
MAX_FINAL_COUNT = 12
_SAMPLE_SIZE, _MAX_SIMILAR_COUNT = 2000, 300
_ISOLATED_MARGIN, _MISMATCH_COST = 8.0, 1.5


@dataclass(frozen=True, eq=False)
class Candidates:
    values: Array
    """Of shape (columns, rows), with NaN for a missing value."""
    is_labelled: Mask
    is_unusual: Mask

    def reverse_rows(self) -> Self:
        return type(self)(self.values[:, ::-1], self.is_labelled[::-1], self.is_unusual[::-1])


@dataclass(eq=False)
class ScanState:
    """What the next block of a file needs. Totals are each column's sum and count of data rows."""

    columns: list[str] | None = None
    totals: Array = field(default_factory=lambda: np.zeros((2, 1)))
    boundaries: tuple[Array, ...] = ()
    """The totals at each summary row so far."""
    group_labels: dict[str, object] = field(default_factory=dict)
    """The last label of each column that is filled downward."""


class _Scan(NamedTuple):
    rows: list[int]
    totals: Array
    boundaries: tuple[Array, ...]


def find_summary_rows(candidates: Candidates, state: ScanState) -> list[int]:
    """Return the indices of the summary rows, and advance `state` past these rows."""
    is_first_block = not state.totals.any()
    rows, totals, boundaries = _scan_consistently(candidates, state)
    state.totals, state.boundaries = totals, boundaries
    if len(rows) < max(int(candidates.is_labelled.sum()), int(is_first_block)):
        # Pivot tables and official statistics put a total above its parts.
        reversed_rows = _scan_consistently(candidates.reverse_rows(), ScanState()).rows
        if len(reversed_rows) > len(rows):
            rows = [candidates.is_labelled.size - 1 - row for row in reversed(reversed_rows)]
    unexplained = candidates.is_labelled.copy()
    unexplained[rows] = False
    if unexplained[:-MAX_FINAL_COUNT].any():  # The labels also occur in records.
        candidates = replace(candidates, is_labelled=np.zeros_like(unexplained))
    return sorted({*rows, *_Scanner(candidates).find_final_statistics(rows)})


def _scan_consistently(candidates: Candidates, state: ScanState) -> _Scan:
    """Scan with the weakest rules under which the rows that are found form a pattern."""
    result, labels = _Scanner(candidates).scan_rows(state), candidates.is_labelled
    # A label counts only if half of the rows with one match; "average" can be a real level.
    if 0 < 2 * np.count_nonzero(labels[result.rows]) < np.count_nonzero(labels):
        candidates = replace(candidates, is_labelled=np.zeros_like(labels))
        result = _Scanner(candidates).scan_rows(state)
    elif len(result.rows) / 2 < np.count_nonzero(labels[result.rows]) < len(result.rows):
        # Where subtotals have labels, only a grand total may lack one.
        is_final = np.arange(labels.size) >= labels.size - MAX_FINAL_COUNT
        candidates = replace(candidates, is_unusual=candidates.is_unusual & (labels | is_final))
        result = _Scanner(candidates).scan_rows(state)
    is_flagged = candidates.is_labelled | candidates.is_unusual

    def reaches_end(rows: list[int]) -> bool:
        """Subtotals continue to the end of a table, whereas a coincidence is isolated."""
        rest = is_flagged[max(rows, default=-1) + 1 :]
        return rest.size < MAX_FINAL_COUNT and bool(rest.all())

    # Matches that are weak alone confirm each other, if most rows that are like the last have one.
    is_missing, is_similar = np.isnan(candidates.values[:, is_flagged]), is_flagged.copy()
    is_similar[is_flagged] = (is_missing == is_missing[:, -1:]).all(axis=0)
    if is_similar[-1] and len(result.rows) < is_similar.sum() <= _MAX_SIMILAR_COUNT:
        lenient = _Scanner(replace(candidates, is_unusual=is_similar), is_lenient=True).scan_rows(
            state
        )
        is_most = len(lenient.rows) > max(is_similar.sum() / 2, len(result.rows), 1)
        if is_most and reaches_end(lenient.rows):
            return lenient
    if result.rows and not reaches_end(result.rows):
        return _Scanner(candidates, margin=_ISOLATED_MARGIN).scan_rows(state)
    return result


def _find_resolution(values: Array) -> Array:
    """Return the largest power of ten, from 1e6 down to 1e-9, that divides each value."""
    units: Array = np.power(10.0, np.arange(6, -10, -1))
    ratios = values[..., None] / units
    divides = np.abs(ratios - np.round(ratios)) <= 1e-13 * np.abs(ratios)
    divides[..., -1] = True
    return units[divides.argmax(axis=-1)]


def _find_starts(is_flagged: Mask, keys: Indices) -> Indices:
    """For each flagged row, return the index after the previous one with its key, or else 0."""
    rows, starts = np.flatnonzero(is_flagged), np.zeros(keys.size, np.intp)
    rows = rows[np.argsort(keys[rows], kind="stable")]
    starts[rows[1:]] = np.where(keys[rows[1:]] == keys[rows[:-1]], rows[:-1] + 1, 0)
    return starts


class _Scanner:
    def __init__(
        self, candidates: Candidates, *, margin: float = 0.0, is_lenient: bool = False
    ) -> None:
        """`margin` is the additional evidence that the first summary row needs."""
        self.values, self.margin, self.is_lenient = candidates.values, margin, is_lenient
        self.is_labelled, self.is_unusual = candidates.is_labelled, candidates.is_unusual
        self.row_count, self.unusual_count = self.is_unusual.size, int(self.is_unusual.sum())
        self.is_flagged = self.is_labelled | self.is_unusual
        has_few_unusual = self.unusual_count <= MAX_UNUSUAL_COUNT
        self.is_tested_if_far = self.is_labelled | (self.is_unusual & has_few_unusual)
        self.is_tested_if_far[-MAX_FINAL_COUNT:] = True
        step = self.row_count // _SAMPLE_SIZE + 1
        self.samples = [np.sort(column[~np.isnan(column)]) for column in self.values[:, ::step]]
        samples = [sample if sample.size else np.zeros(1) for sample in self.samples]
        quartiles = np.array([np.quantile(sample, [0.25, 0.5, 0.75]) for sample in samples])
        self.medians, self.spreads = quartiles[:, 1:2], quartiles[:, 2:] - quartiles[:, :1]
        resolutions = (_find_resolution(sample[sample != 0]) for sample in samples)
        self.units = np.array(
            [[np.quantile(each, 0.4, method="lower") if each.size else 1.0] for each in resolutions]
        )

    def scan_rows(self, state: ScanState) -> _Scan:
        """Return the summary rows, and the totals and boundaries after the last row."""
        rows: list[int] = []
        totals = state.totals + np.zeros((2, len(self.values)))
        boundaries, start, size = [np.zeros_like(totals), *state.boundaries], 0, 32
        while start < self.row_count:
            window = self.values[:, start : start + size]
            is_near = (totals - boundaries[-1])[1].max() < MAX_SEGMENT_LENGTH
            if not (is_near or self.is_tested_if_far[start : start + size].any()):
                is_present = ~np.isnan(window)
                totals = totals + np.array([window.sum(1, where=is_present), is_present.sum(1)])
                start += size
                continue
            terms = np.array([np.nan_to_num(window), ~np.isnan(window)])
            # The totals before each row of the window, and then after the last.
            prefixes = np.cumsum(np.dstack([totals, terms]), axis=2)
            if (row := self._search_window(start, prefixes, boundaries, is_near)) is None:
                totals, start, size = (
                    prefixes[..., -1],
                    start + size,
                    min(4 * size, MAX_SEGMENT_LENGTH),
                )
            else:
                totals, start, size = prefixes[..., row - start].copy(), row + 1, 32
                rows.append(row)
                boundaries = [boundaries[0], *boundaries[1:][-MAX_BOUNDARY_COUNT:], totals]
        return _Scan(rows, totals, tuple(boundaries[1:]))

    def _search_window(
        self, start: int, prefixes: Array, boundaries: list[Array], is_near: bool
    ) -> int | None:
        """Return the first summary row in the window, if there is one."""
        rows = np.arange(start, start + prefixes.shape[2] - 1)
        # A total of subtotals directly follows one, and may reach back to any earlier boundary.
        if len(boundaries) > 1 and np.array_equal(prefixes[..., 0], boundaries[-1]):
            totals = prefixes[..., :1] - np.stack(boundaries[:-1], axis=2)
            if self._is_summary(np.full(totals.shape[2], start), totals, True).any():
                return start
        # A segment may also start after a flagged row that could not be confirmed: the latest,
        # or the latest that has values in the same columns.
        patterns = 2 ** np.arange(len(self.values)) @ np.isnan(self.values[:, rows])
        is_flagged = self.is_flagged[rows]
        offsets = np.array([_find_starts(is_flagged, keys) for keys in (0 * patterns, patterns)])
        if not is_near:
            is_tested = self.is_tested_if_far[rows]
            rows, offsets = rows[is_tested], offsets[:, is_tested]
        totals, is_continuing = prefixes[..., rows - start], len(boundaries) > 1
        is_summary = self._is_summary(rows, totals - boundaries[-1][..., None], is_continuing)
        for offset in offsets:
            if (retry := offset > 0).any():
                shorter = totals[..., retry] - prefixes[..., offset[retry]]
                is_summary[retry] |= self._is_summary(rows[retry], shorter, False)
        if is_continuing and (final := rows == self.row_count - 1).any():
            is_summary[final] |= self._is_summary(rows[final], totals[..., final], False)
        return int(rows[is_summary.argmax()]) if is_summary.any() else None

    def _is_summary(self, rows: Indices, totals: Array, is_continuing: bool) -> Mask:
        """Test each row against the sums and counts of a segment, of shape (2, columns, rows)."""
        sums, counts = totals
        sizes = counts.max(axis=0)
        # Displayed values are rounded, so they add up only to within their accumulated rounding.
        sum_evidence = self._compute_evidence(rows, sums, counts, 1 + np.sqrt(counts))
        mean_evidence = self._compute_evidence(rows, sums / counts.clip(1), counts, 1.0)
        filled = np.count_nonzero(~np.isnan(self.values[:, rows]), axis=0)
        best = np.fmax(sum_evidence, mean_evidence)
        matches, evidence = np.isfinite(best).sum(axis=0), np.nansum(best, axis=0)
        is_all_sums = (np.isfinite(sum_evidence).sum(axis=0) == filled) & (filled > 0)
        sum_total = np.nansum(sum_evidence, axis=0) * is_all_sums
        is_copy = (self.values[:, rows] == self.values[:, rows - 1]).sum(axis=0) == filled

        margin, is_last = 0.0 if is_continuing else self.margin, rows == self.row_count - 1
        is_full_match = (matches == filled) & (filled > 0)
        labelled = (2 * matches >= filled) & (np.maximum(evidence, 3 * sum_total) >= 1 + margin / 3)
        labelled |= is_all_sums & (sizes == 1)
        labelled |= is_full_match & self.is_unusual[rows] & (margin == 0)
        # The other columns of a total may hold ratios or weighted means, which match nothing.
        exact_sums = np.nansum(sum_evidence, axis=0) * (sizes >= 2)
        labelled |= exact_sums >= 3 + margin / 3
        # Only one row is last, so it needs less evidence than one of many unusual rows.
        share = (self.unusual_count + 1) / self.row_count
        threshold = np.where(
            is_last, max(3 + np.log10(share), 1), np.log10(self.unusual_count + 1) + 2.5 + margin
        )
        unusual = (2 * matches > filled) & (
            evidence >= threshold + _MISMATCH_COST * (filled - matches)
        )
        unusual |= exact_sums >= threshold + 3
        unusual |= self.is_lenient & is_full_match & (evidence >= 0.5)
        unusual &= (sizes >= 2) & ~is_copy
        is_strong_sum = sum_total >= 0.5 + np.log10(self.unusual_count + 1)
        unusual |= is_continuing & is_all_sums & ((sizes == 1) | is_strong_sum)
        unusual |= self.is_lenient & is_all_sums & (sizes == 1) & (filled >= 2)
        plain = (filled >= 2) & (sum_total >= np.log10(self.row_count) + 4 + margin)
        final = (sum_total >= np.where(filled > 1, 1.5, 4)) & (sizes >= 4)
        final |= is_full_match & (evidence >= 7)
        plain |= final & is_last
        plain &= (sizes >= 3) & ~is_copy
        return (self.is_labelled[rows] & labelled) | (self.is_unusual[rows] & unusual) | plain

    def _compute_evidence(
        self, rows: Indices, expected: Array, counts: Array, slack: Array | float
    ) -> Array:
        """Return the evidence of each cell that equals `expected`, and NaN for the others."""
        values = self.values[:, rows]
        errors, evidence = np.abs(values - expected), np.full(values.shape, np.nan)
        allowed = np.maximum(self.units, 1.0) / 2 * slack + 1e-11 * np.abs(expected)
        for column in np.flatnonzero(((errors <= allowed) & (counts > 0)).any(axis=1)):
            near = np.flatnonzero((errors[column] <= allowed[column]) & (counts[column] > 0))
            value, error, unit = values[column, near], errors[column, near], self.units[column]
            # A summary may be displayed with fewer digits than the data.
            own_resolution = _find_resolution(value).clip(max=np.maximum(unit, 1.0))
            resolution = np.maximum(own_resolution.clip(max=1.0), unit)
            tolerance = (np.broadcast_to(slack, values.shape)[column, near] - 1) * unit + resolution
            spread = np.maximum(self.spreads[column], np.abs(value - self.medians[column]))
            # Adjacent rows are often alike, which makes a local mean easy to match.
            previous = self.values[column, rows[near] - 1]
            is_after_data = ~self.is_flagged[rows[near] - 1] | (value == previous)
            spread = np.fmin(spread, np.where(is_after_data, 4 * np.abs(value - previous), np.inf))
            spread = np.minimum(spread, 10 * np.abs(value))  # Few digits are little evidence.
            sample = self.samples[column]
            ties = sample.searchsorted(value, "right") - sample.searchsorted(value) - 1
            chance = np.maximum(
                (2 * error + own_resolution) / spread.clip(1e-300), ties / max(sample.size, 1)
            )
            is_match = error <= tolerance / 2 + 1e-11 * np.abs(value)
            evidence[column, near[is_match]] = -np.log10(chance[is_match].clip(max=1.0))
        return evidence

    def find_final_statistics(self, found: list[int]) -> list[int]:
        """Return the flagged rows at the end that hold medians, extremes or other statistics."""
        final = np.arange(max(self.row_count - MAX_FINAL_COUNT, 0), self.row_count)
        is_flagged = self.is_flagged[final] | np.isin(final, found)
        final = final[np.logical_and.accumulate(is_flagged[::-1])[::-1]]
        if np.isin(final, found).all() or final[0] < 3:
            return []
        statistics = [
            _compute_statistics(column[~np.isnan(column)])
            for column in np.delete(self.values, [*found, *final], axis=1)
        ]
        counts, rows = np.ones((len(self.values), final.size)), []
        filled = np.count_nonzero(~np.isnan(self.values[:, final]), axis=0)
        for expected in np.array(statistics).T:
            cells = self._compute_evidence(final, expected[:, None] * counts, counts, 1.0)
            is_strong = np.nansum(cells, axis=0) >= np.where(self.is_labelled[final], 1, 5)
            rows += final[is_strong & (np.isfinite(cells).sum(axis=0) == filled)].tolist()
        return rows


def _compute_statistics(values: Array) -> list[float]:
    if values.size < 2:
        return [np.nan] * 11
    spreads = values.std(), values.std(ddof=1), values.var(ddof=1)
    return [
        *np.quantile(values, np.arange(5) / 4),
        values.sum(),
        values.mean(),
        values.size,
        *spreads,
    ]
