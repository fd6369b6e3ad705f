"""JSON, JSON Lines, notebooks, YAML and TOML: checked, so that a half-written file never replaces a whole one."""

import json
import re
import tomllib
from collections.abc import Iterator
from itertools import accumulate

from keptwell import limits
from keptwell.errors import Refused
from keptwell.sources.readers import ExtractedText, Unreadable
from keptwell.text.clean import clean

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
