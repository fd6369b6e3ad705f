"""Data as text: JSON, notebooks, YAML, TOML and tables. It is checked, so half a file never replaces a whole one."""

import csv
import io
import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice, zip_longest

from keptwell import limits
from keptwell.errors import Refused
from keptwell.sources.readers import ExtractedText, Unreadable
from keptwell.text.clean import clean, one_line

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_TOKEN = re.compile(rf"{_STRING}|\{{\s*\}}|\[\s*\]|[{{}}\[\],:]|[^\s{{}}\[\],:\"]+", re.S)
_BRACKET = re.compile(rf"{_STRING}|([{{\[])|([}}\]])", re.S)
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])", re.S)
_FENCED = re.compile(r"```\w*\n(.*)\n```", re.S)
_NOT_SPACE = re.compile(r"\S")
_TEMPLATE_MARK = re.compile(r"\{[{%]|<%")
_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)


def unfenced(text: str) -> str:
    """Data pasted from a chat often keeps its Markdown fence."""
    fenced = _FENCED.fullmatch(text.strip())
    return fenced[1] if fenced else text


def json_values(text: str) -> Iterator[tuple[int, object]]:
    """Each value of a JSON or JSON Lines file, with the line that it starts on. Comments are passed over."""
    bare, line, counted = _bare(unfenced(text)), 1, 0
    for start, end in _values(bare):
        line, counted = line + bare.count("\n", counted, start), start
        yield line, json.loads(bare[start:end], strict=False)


def read_json(text: str) -> ExtractedText:
    """One value is indented, and several get a line each. A file with comments, such as tsconfig.json, is kept."""
    bare = _bare(text)
    spans = list(_values(bare))
    if bare != text:
        return ExtractedText(text)
    if len(spans) == 1:
        return ExtractedText("".join(_indented(text)))
    return ExtractedText("\n".join(_on_one_line(text[start:end]) for start, end in spans))


def read_notebook(text: str) -> ExtractedText:
    """A Jupyter notebook's cells as Markdown. Outputs are left out: most of their bulk is encoded images."""
    _check_depth(_bracket_steps(text))
    try:
        cells = [(cell["cell_type"], "".join(cell["source"]).strip()) for cell in _DECODER.decode(text)["cells"]]
    except json.JSONDecodeError as error:
        raise _invalid_json(error) from None
    except (KeyError, TypeError):
        raise Unreadable("it is not a Jupyter notebook of format 4; open it in Jupyter and save it again") from None
    blocks = (f"```\n{source}\n```" if kind == "code" else source for kind, source in cells if source)
    return ExtractedText("\n\n".join(blocks))


def read_toml(text: str) -> ExtractedText:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        if not _TEMPLATE_MARK.search(text):
            raise _invalid("TOML", str(error)) from None
    return ExtractedText(text)


def read_yaml(text: str) -> ExtractedText:
    """Only the syntax is checked: no tag is run and no alias is expanded."""
    import yaml

    opening, closing = yaml.CollectionStartEvent, yaml.CollectionEndEvent
    try:
        events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        _check_depth(isinstance(event, opening) - isinstance(event, closing) for event in events)
    except yaml.MarkedYAMLError as error:
        if not _TEMPLATE_MARK.search(text):
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise _invalid("YAML", f"{error.problem} on line {line}") from None
    return ExtractedText(text)


def _invalid(name: str, cause: str) -> Unreadable:
    return Unreadable(f"it is not valid {name} ({cause}); it may be corrupt or cut short")


def _invalid_json(error: json.JSONDecodeError, record: str = "") -> Unreadable:
    return _invalid("JSON", f"{error.msg.removesuffix(' at')} on line {error.lineno}{record}")


def _bare(text: str) -> str:
    bare = _TRAILING_COMMA.sub(_blanked, _COMMENT.sub(_blanked, text))
    _check_depth(_bracket_steps(bare))
    return bare


def _blanked(match: re.Match[str]) -> str:
    return match[1] or "\n" * match[0].count("\n") + " "


def _bracket_steps(text: str) -> Iterator[int]:
    return (bool(match[1]) - bool(match[2]) for match in _BRACKET.finditer(text))


def _check_depth(steps: Iterator[int]) -> None:
    if any(depth > limits.JSON_DEPTH for depth in accumulate(steps)):
        raise Refused(f"it is nested more than {limits.JSON_DEPTH} deep, which is the limit")


def _values(text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while start := _NOT_SPACE.search(text, end):
        try:
            _, end = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            first_line = text.count("\n", 0, start.start()) + 1
            record = f", in the record from line {first_line}" if end and first_line != error.lineno else ""
            raise _invalid_json(error, record) from None
        yield start.start(), end


def _on_one_line(text: str) -> str:
    return "".join(f"{token} " if token in (",", ":") else token for token in _tokens(text))


def _tokens(text: str) -> Iterator[str]:
    """Working on tokens keeps numbers and repeated keys as they were written."""
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token[0] == '"' and "\\" in token:
            token = json.dumps(clean(_DECODER.decode(token)), ensure_ascii=False)
        yield token[0] + token[-1] if token[0] in "{[" and len(token) > 1 else token


def _indented(text: str) -> Iterator[str]:
    depth = 0
    for token in _tokens(text):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        # Indenting without end would multiply the size of deeply nested data.
        margin = "\n" + "  " * min(depth, 12)
        if token in ("{", "[", ","):
            yield token + margin
        elif token in ("}", "]"):
            yield margin + token
        else:
            yield ": " if token == ":" else token


# CSV, TSV and spreadsheet rows are written so that each line stands alone: `name: Ana | team: Billing`.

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
