"""Finding the layout of delimited text, and splitting it into cells with Polars."""

import io
import re
from collections import Counter
from itertools import islice

import msgspec
import polars as pl

from shrinkage.errors import InputError
from shrinkage.tables.reading.grid import Grid
from shrinkage.tables.reading.header import SAMPLE_ROWS, HeaderOptions, is_unnamed

MAX_LINE_BYTES = 2**25
WHITESPACE = " "
"""As a delimiter, it stands for any run of spaces and tabs."""

# In order of preference: a comma also occurs inside numbers and names, so it loses ties.
_DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "whitespace": WHITESPACE}
_QUOTED_FIELD = rb'"(?:[^"]++|"")*+"'
# A quotation mark that stays open for longer than this does not start a field.
_MAX_QUOTED_BYTES = 2**20


class Dialect(msgspec.Struct, frozen=True):
    """The layout of delimited text. Files written by one program share it."""

    delimiter: str
    names: tuple[str, ...]
    header_line: int
    first_line: int
    """The line after the header, which may span several."""
    skipped: int = 0
    """How many of the file's lines come before the text at hand."""


def detect_dialect(data: bytes, delimiter: str | None, header: HeaderOptions) -> Dialect:
    """Return the dialect of UTF-8 text, as far as the options do not give it."""
    head = _read_head(data, SAMPLE_ROWS + (header.row or 0))
    if stated := re.match(rb'"?sep=([ -~\t])"?(?=\r?\n)', head):
        head, delimiter = head[stated.end() :], delimiter or stated[1].decode()
    if delimiter is None:
        delimiter = max(_DELIMITERS, key=lambda candidate: _score_delimiter(head, candidate))
    delimiter = _DELIMITER_NAMES.get(delimiter, delimiter)
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
        raise InputError(
            f"--delimiter must be one ASCII character, 'tab' or 'space', but is {delimiter!r}."
        )
    head, separator = _normalize_text(head, delimiter, 0)
    widths = _count_fields(head, separator)
    frame = _read_cells(head, separator, [str(index) for index in range(max(widths))])
    lines = _number_lines(frame, 1, has_quotes=True).to_list()
    rows = [row[:width] for row, width in zip(frame.fill_null("").rows(), widths, strict=False)]
    index, names = header.find_header(rows, lines)
    if index < 0:
        return Dialect(delimiter, tuple(names), 0, 2 if stated else 1)
    line_count = 1 + sum(cell.count("\n") for cell in rows[index])
    return Dialect(delimiter, tuple(names), lines[index], lines[index] + line_count)


def split_records(data: bytes, dialect: Dialect) -> Grid:
    """Return the cells of UTF-8 text, all as text."""
    data, separator = _normalize_text(data, dialect.delimiter, dialect.skipped)
    names, skipped_lines = list(dialect.names), dialect.first_line - 1 - dialect.skipped
    # The last column, whose name no real one has, shows a record with too many fields.
    frame = _read_cells(data, separator, [*names, ""], skipped_lines)
    lines = _number_lines(frame, dialect.first_line, has_quotes=b'"' in data)
    is_long = (frame.drop_in_place("").str.strip_chars() != "").fill_null(False)
    required = max((i for i, name in enumerate(names, 1) if not is_unnamed(name)), default=1)
    # Polars pads a short record with nulls, so only its line tells it from one with empty cells.
    suspects = (is_long | frame[names[required - 1]].is_null()).arg_true()
    counts = {}
    if len(suspects):
        numbers = lines.gather(suspects)
        data, prepended = _mask_zlib_signature(data)
        text = pl.read_lines(data).to_series().gather(numbers - dialect.skipped + prepended - 1)
        text = text.str.replace_all('"[^"]*"', "")
        found = text.str.count_matches(separator, literal=True) + 1
        is_short = (found < required) & ~text.str.contains('"', literal=True)
        is_ragged = is_short | is_long.gather(suspects)
        counts = dict(zip(numbers.filter(is_ragged), found.filter(is_ragged), strict=True))
    return Grid(frame, lines, "line", dialect.header_line, counts)


def find_last_record_end(data: bytes) -> int:
    """Return the index after the last line end that is outside quotation marks."""
    mark = b"\n" if b"\n" in data else b"\r"
    last = end = data.rfind(mark) + 1
    is_quoted = b'"' in data and data.count(b'"', 0, end) % 2
    while is_quoted and end > 0:
        earlier = data.rfind(mark, 0, end - 1) + 1
        is_quoted, end = (is_quoted + data.count(b'"', earlier, end)) % 2, earlier
        if last - end > _MAX_QUOTED_BYTES:
            return last
    return end


def make_long_line_error(subject: str) -> InputError:
    return InputError(
        f"{subject} is longer than {MAX_LINE_BYTES // 2**20} MiB, so this is not a table with one "
        "record on each line."
    )


def _read_head(data: bytes, line_count: int) -> bytes:
    """Return about `line_count` lines, ending between records."""
    stream = io.BytesIO(data)
    lines = iter(lambda: stream.readline(MAX_LINE_BYTES), b"")
    for number, line in enumerate(islice(lines, 10 * line_count), 1):
        if len(line) == MAX_LINE_BYTES:
            raise make_long_line_error(f"Line {number}")
        is_enough = number >= line_count or stream.tell() > MAX_LINE_BYTES
        if is_enough and data.count(b'"', 0, stream.tell()) % 2 == 0:
            break
    return data[: stream.tell()]


def _count_fields(data: bytes, separator: str) -> list[int]:
    """Return the number of fields of each record."""
    unquoted = re.sub(rb"(?<![^\s,;|:^~])" + _QUOTED_FIELD, b"q", data)
    return [line.count(separator.encode()) + 1 for line in unquoted.split(b"\n")]


def _score_delimiter(head: bytes, delimiter: str) -> int:
    """Count the records that the delimiter splits into the most common number of fields."""
    lines = [line for line in head.splitlines() if line.strip()]
    text = b"\n".join(lines)
    if delimiter == WHITESPACE:
        # Words are separated by spaces too, but numbers that stand alone suggest columns.
        if 2 * len(re.findall(rb"(?m)^.*?(?<!\S)[-+]?[\d.]+(?!\S)", text)) < len(lines):
            return -1
        text, delimiter = _collapse_whitespace(text), "\t"
        widths = _count_fields(text, delimiter)
        return 2 * widths.count(widths[-1]) if widths[0] > 1 < widths[-1] else -1
    widths = _count_fields(text, delimiter)
    is_single_column = widths[0] == 1 and delimiter == ","
    if is_single_column and all(re.fullmatch(rb"-?[\d.]+(,\d+)?", line) for line in lines[1:]):
        return -1  # These are decimal commas.
    counts = Counter(widths)
    single = counts.pop(1, 0)
    best = max(counts.values(), default=0)
    # A delimiter in a few values of a single column splits nothing. Commas then win, as the norm.
    if not best or (best < single and widths[-1] == 1):
        return int(delimiter == ",")
    return 2 * best


def _collapse_whitespace(data: bytes) -> bytes:
    parts = re.sub(rb"(?m)^[ \t]+|[ \t]+(?=\r?$)", b"", data).split(b'"')
    parts[::2] = [re.sub(rb"[ \t]+", b"\t", part) for part in parts[::2]]
    return b'"'.join(parts)


def _normalize_text(data: bytes, delimiter: str, skipped: int) -> tuple[bytes, str]:
    """Return the text with a one-character separator and standard quoting, and that separator.

    People type spaces around quoted fields, and inch marks in unquoted ones. Polars takes neither.
    """
    if delimiter == WHITESPACE:
        data, delimiter = _collapse_whitespace(data), "\t"
    if b'"' not in data:
        return data, delimiter
    separator = re.escape(delimiter.encode())
    start, end = rb"(?<![^%b\n])" % separator, rb"(?![^%b\r\n])" % separator
    standard = re.compile(rb'(?:[^"]++|%b%b%b)*+' % (start, _QUOTED_FIELD, end))
    if standard.fullmatch(data):
        return data, delimiter
    text = rb'[^%b\r\n"]*+' % separator
    padded = rb" *(%b) *%b" % (_QUOTED_FIELD, end)
    with_stray_quotes = rb'(?! *"%b%b)%b(?:"%b)+' % (text, end, text, text)
    loose = rb"%b(?:%b|%b)" % (start, padded, with_stray_quotes)
    data = re.sub(loose, lambda match: match[1] or b'"%b"' % match[0].replace(b'"', b'""'), data)
    if (valid := standard.match(data)) and valid.end() < len(data):
        line = skipped + data.count(b"\n", 0, valid.end()) + 1
        raise InputError(f"Line {line} opens a quotation mark that is never closed. Correct it.")
    return data, delimiter


def _mask_zlib_signature(data: bytes) -> tuple[bytes, int]:
    """Return text that Polars cannot take for a zlib stream, and the number of lines prepended."""
    return (b"\n" + data, 1) if data.startswith((b"x^", b"x\x01", b"x\xda")) else (data, 0)


def _read_cells(
    data: bytes, separator: str, names: list[str], skipped_lines: int = 0
) -> pl.DataFrame:
    data, prepended = _mask_zlib_signature(data)
    return pl.read_csv(
        data,
        has_header=False,
        skip_lines=skipped_lines + prepended,
        separator=separator,
        schema=dict.fromkeys(names, pl.String),
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
    )


def _number_lines(frame: pl.DataFrame, first_line: int, *, has_quotes: bool) -> pl.Series:
    lines = pl.int_range(first_line, first_line + frame.height, eager=True)
    if has_quotes:
        counts = pl.all().str.count_matches("\n", literal=True)
        breaks = frame.select(pl.sum_horizontal(counts)).to_series()
        lines += breaks.cum_sum() - breaks
    return lines
