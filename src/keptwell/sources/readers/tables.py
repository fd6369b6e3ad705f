"""CSV, TSV and spreadsheet rows, written so that each line stands alone: `name: Ana | team: Billing`."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

from keptwell import limits
from keptwell.errors import Refused
from keptwell.sources.readers import ExtractedText, Unreadable
from keptwell.text.clean import one_line

# Where several fit equally well the first is taken, since cells often hold commas but rarely tabs.
DELIMITERS = "\t;,|"
SAMPLE_ROWS = 60
MAX_TITLE_ROWS = 10

_EXCEL_DELIMITER_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]+")


def read_delimited(text: str) -> ExtractedText:
    csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))
    if hint := _EXCEL_DELIMITER_LINE.match(text):
        text, delimiter = text[hint.end() :], hint[1]
    else:
        delimiter = max(DELIMITERS, key=lambda each: _regularity(text[:100_000], each))
    try:
        return read_rows(_rows(text, delimiter))
    except Unreadable:
        if delimiter != "\t":
            raise
        # Most writers of TSV do not quote, so a quotation mark there is only text.
        return read_rows(line.split("\t") for line in text.split("\n"))


def read_rows(rows: Iterable[Iterable[str]]) -> ExtractedText:
    """Empty rows and columns go. What stands above the header becomes the title."""
    filled = (row for row in ([one_line(cell) for cell in row] for row in rows) if any(row))
    head = list(islice(filled, SAMPLE_ROWS))
    if not head:
        return ExtractedText("")
    start = _header_index(head)
    title = " ".join(cell for row in head[:start] for cell in row if cell) or None
    header, body = head[start], head[start + 1 :]
    if not body or _is_data(header, body[0]):
        header, body = [], head[start:]
    lines, size = [], 0
    for row in chain(body, filled):
        if row != header:
            lines.append(_line(header, row))
            if (size := size + len(lines[-1])) > limits.UNPACKED_BYTES:
                raise Refused(f"its rows unpack to more than the limit of {limits.UNPACKED_BYTES >> 20} MB")
    return ExtractedText("\n".join(lines), title)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    # A quote that is never closed would swallow this last row along with the rest of the file.
    reader = csv.reader(io.StringIO(text + "\n\n"), delimiter=delimiter, skipinitialspace=True)
    row: list[str] = []
    line = next_line = 1
    for row in reader:
        line, next_line = next_line, reader.line_num + 1
        yield row
    if row:
        raise Unreadable(f"the quote in the row on line {line} is never closed; the file may be cut short")


def _regularity(sample: str, delimiter: str) -> int:
    """How many rows share the commonest width. A wrong delimiter gives few or none."""
    rows = islice(csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True), SAMPLE_ROWS)
    return max(Counter(len(row) for row in rows if len(row) > 1 and any(row)).values(), default=0)


def _header_index(rows: list[list[str]]) -> int:
    """The first row that reaches as far to the right as the fuller rows do, and has no large gaps."""
    filled = [[column for column, cell in enumerate(row) if cell] for row in rows]
    reach = sorted(columns[-1] for columns in filled)[len(rows) * 3 // 4]
    count = sorted(map(len, filled))[len(rows) * 3 // 4]
    wide = (columns[-1] >= reach and len(columns) > count * 0.6 for columns in filled[:MAX_TITLE_ROWS])
    start = next((index for index, is_wide in enumerate(wide) if is_wide), 0)
    return start + (start + 2 < len(rows) and _groups_columns(*rows[start : start + 3]))


def _groups_columns(row: list[str], below: list[str], data: list[str]) -> bool:
    """Whether a row of merged cells stands above the real header."""
    has_gaps = any(name and not group for group, name in zip(row[1:], below[1:], strict=False))
    return has_gaps and not any(map(_NUMBER.fullmatch, below)) and any(map(_NUMBER.fullmatch, data))


def _is_data(first: list[str], second: list[str]) -> bool:
    """A first row with its numbers where the second has them is no header, unless those are years."""
    numbers = [[bool(_NUMBER.fullmatch(cell)) for cell in row] for row in (first, second)]
    named_years = any(re.fullmatch(r"(?:19|20)\d\d", cell) for cell in first)
    return any(numbers[0]) and numbers[0] == numbers[1] and not named_years


def _line(header: list[str], row: list[str]) -> str:
    cells = zip_longest(header, row, fillvalue="")
    return " | ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell)
