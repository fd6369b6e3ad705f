"""Choose the reader for a format."""

import re
from collections.abc import Callable

from keptwell.code.symbols import GRAMMARS, KEYWORD_LANGUAGES
from keptwell.errors import KeptwellError
from keptwell.sources.readers import ExtractedText, Unreadable, office, structured
from keptwell.text.clean import clean, shorten
from keptwell.text.decoding import decode
from keptwell.text.tags import CONFIG_LANGS, DATA_LANGS, PROSE_LANGS, lang_of

MAX_TITLE = 1000

_FIRST_HEADING = re.compile(r"\A(?:---\n.*?\n---\n)?\s*# +([^\n]+)", re.S)


def _read_html(text: str) -> ExtractedText:
    from keptwell.sources.readers.html import read_html

    return read_html(text)


BINARY_READERS: dict[str, Callable[[bytes], ExtractedText]] = {
    "pdf": office.read_pdf,
    "docx": office.read_docx,
    "xlsx": office.read_xlsx,
    "xlsm": office.read_xlsx,
    "pptx": office.read_pptx,
}
TEXT_READERS: dict[str, Callable[[str], ExtractedText]] = {
    "csv": structured.read_delimited,
    "tsv": structured.read_delimited,
    "json": structured.read_json,
    "jsonl": structured.read_json,
    "ipynb": structured.read_notebook,
    "yaml": structured.read_yaml,
    "toml": structured.read_toml,
    "html": _read_html,
    "xhtml": _read_html,
}
MARKDOWN_LANGS = frozenset({"md", "mdx", "html", "xhtml", "docx", "xlsx", "xlsm", "pptx", "ipynb"})
"""Formats whose text, once read, is Markdown."""
SAVE_AS = {"doc": "DOCX", "odt": "DOCX", "xls": "XLSX", "ods": "XLSX", "ppt": "PPTX", "odp": "PPTX"}
"""Office formats that have no reader, each with the one to convert it to."""


def known_lang(name: str) -> str | None:
    """The format that a name's extension stands for. The ends of "example.com" and "v1.2" stand for none."""
    lang = lang_of(name)
    known = (GRAMMARS, KEYWORD_LANGUAGES, PROSE_LANGS, CONFIG_LANGS, DATA_LANGS, TEXT_READERS)
    return lang if "." in name and any(lang in each for each in known) else None


def read(content: bytes | str, lang: str, charset: str | None = None) -> ExtractedText:
    """The clean text of `content` in the format `lang`, the same however the file was saved."""
    try:
        reading = _read_as(lang, content, charset)
    except KeptwellError:
        raise
    except RecursionError:
        raise Unreadable("it is nested too deeply to read") from None
    except Exception as error:  # on damaged input, parsers raise every kind of error
        cause = shorten(clean(str(error)), 120) or type(error).__name__
        raise Unreadable(f"it is corrupt or not a {lang.upper()} file ({cause}); save or export it again") from error
    text, title = clean(reading.text).rstrip(), reading.title
    if title is None and lang in MARKDOWN_LANGS and (heading := _FIRST_HEADING.match(text)):
        title = heading[1]
    return ExtractedText(text, shorten(clean(title), MAX_TITLE) if title else None, reading.left_out)


def _read_as(lang: str, content: bytes | str, charset: str | None) -> ExtractedText:
    if isinstance(content, bytes):
        if lang in BINARY_READERS:
            return _unpack(content, lang)
        if lang in SAVE_AS and content.startswith((office.COMPOUND_FILE, b"PK")):
            raise Unreadable(f"{lang.upper()} files cannot be read; save a copy as {SAVE_AS[lang]}")
        content = decode(content, charset)
    # A form feed does not end a line in an editor, and line numbers must match the editor's.
    text = clean(content.replace("\x0c", " "))
    if lang not in TEXT_READERS or not text.strip():
        return ExtractedText(text)
    return TEXT_READERS[lang](structured.unfenced(text.replace("\N{NO-BREAK SPACE}", " ")))


def _unpack(data: bytes, lang: str) -> ExtractedText:
    if not data:
        raise Unreadable(f"it is empty, so it is a corrupt {lang.upper()} file; save or export it again")
    try:
        return BINARY_READERS[lang](data)
    except ImportError:
        remedy = "install keptwell[documents] and ingest it again"
        raise Unreadable(f"reading {lang.upper()} needs the `documents` extra; {remedy}") from None
