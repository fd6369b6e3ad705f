"""PDF, Word, Excel and PowerPoint files as text. These need the `documents` extra."""

import io
import logging
import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from typing import Any

from keptwell import limits
from keptwell.errors import Refused
from keptwell.sources.readers import ExtractedText, Unreadable
from keptwell.sources.readers.structured import read_rows
from keptwell.text.clean import counted, shorten

# Office wraps a password-protected file in the compound format of its older versions.
COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
ENCRYPTED = "it is encrypted; save a copy without a password"

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_SPACING = {f"{_WORD}tab": "\t", f"{_WORD}br": "\n", f"{_WORD}cr": "\n", f"{_WORD}noBreakHyphen": "-"}
# Without a handler, pypdf's remarks on every quirk of a file would go to standard error.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def read_pdf(data: bytes) -> ExtractedText:
    import pypdf

    reader = pypdf.PdfReader(io.BytesIO(data))
    # Many files are encrypted only to restrict printing, and open with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable(ENCRYPTED)
    pages, size = [], 0
    for page in reader.pages:
        pages.append(page.extract_text().strip())
        if (size := size + len(pages[-1])) > limits.UNPACKED_BYTES:
            raise Refused(f"it unpacks to more than the limit of {limits.UNPACKED_BYTES >> 20} MB")
    if not size:
        raise Unreadable("it has no text layer; if it is a scan, run OCR on it first")
    title = reader.metadata.title if reader.metadata else None
    blank = [str(number) for number, text in enumerate(pages, 1) if not text]
    left_out = (f"{counted(len(blank), 'page')} with no text layer ({shorten(', '.join(blank), 80)})",) if blank else ()
    title = title if isinstance(title, str) and title != "untitled" else None
    return ExtractedText("\n\n".join(filter(None, pages)), title, left_out)


def read_docx(data: bytes) -> ExtractedText:
    import docx
    from docx.oxml import parse_xml

    document = docx.Document(_package(data))
    styles = {style.style_id: style.name or "" for style in document.styles}
    blocks = list(_word_blocks(document.element.body, styles))
    parts = {each.reltype.rpartition("/")[2]: each for each in document.part.rels.values() if not each.is_external}
    for kind in ("footnotes", "endnotes", "comments"):
        if kind in parts and (notes := list(_word_blocks(parse_xml(parts[kind].target_part.blob), {}))):
            blocks += f"## {kind.capitalize()}", *notes
    return ExtractedText(_joined(blocks))


def read_xlsx(data: bytes) -> ExtractedText:
    import openpyxl

    book = openpyxl.load_workbook(_package(data), read_only=True, data_only=True)
    blocks: list[str] = []
    titles: list[str | None] = []
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some writers record a wrong size
        table = read_rows(map(_cell_text, row) for row in sheet.iter_rows(values_only=True))
        if table.text:
            # The first sheet's title is the document's.
            blocks += f"## {sheet.title}", (table.title or "") if titles else "", table.text
            titles.append(table.title)
    return ExtractedText(_joined(blocks), titles[0] if titles else None)


def read_pptx(data: bytes) -> ExtractedText:
    import pptx

    blocks = []
    for number, slide in enumerate(pptx.Presentation(_package(data)).slides, start=1):
        title = slide.shapes.title
        blocks.append(f"## Slide {number}" + (f": {title.text}" if title is not None and title.text else ""))
        blocks += _shape_texts(shape for shape in slide.shapes if shape != title)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None and notes.text:
            blocks.append(f"Notes: {notes.text}")
    return ExtractedText(_joined(blocks))


def _package(data: bytes) -> io.BytesIO:
    """The file, once it is known to be a ZIP archive of a bearable size."""
    if data.startswith(COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable(ENCRYPTED)
        raise Unreadable("it is encrypted or in the format of Office 2003; save a copy in the current format")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    if any(member.flag_bits & 1 for member in members):
        raise Unreadable(ENCRYPTED)
    # zipfile never yields more than a member declares, so the declared sizes can be trusted.
    if (size := sum(member.file_size for member in members)) > limits.UNPACKED_BYTES:
        raise Refused(f"it unpacks to {size >> 20:,} MB, and the limit is {limits.UNPACKED_BYTES >> 20} MB unpacked")
    return io.BytesIO(data)


def _word_blocks(parent: Any, styles: dict[str, str]) -> Iterator[str]:
    """Walks the XML, since python-docx passes over content controls and tracked insertions."""
    for element in parent:
        if element.tag == f"{_WORD}p":
            if text := _word_text(element).strip():
                yield _marker(styles.get(element.style, "")) + text
        elif element.tag == f"{_WORD}tbl":
            rows = element.iterchildren(f"{_WORD}tr")
            yield _table([" ".join(_word_blocks(cell, {})) for cell in row.iterchildren(f"{_WORD}tc")] for row in rows)
        else:
            yield from _word_blocks(element, styles)


def _word_text(paragraph: Any) -> str:
    parts = (part for run in paragraph.iter(f"{_WORD}r") for part in run)
    return "".join(part.text or "" if part.tag == f"{_WORD}t" else _WORD_SPACING.get(part.tag, "") for part in parts)


def _marker(style: str) -> str:
    if heading := re.fullmatch(r"Heading ([1-6])|Title", style):
        return "#" * int(heading[1] or 1) + " "
    return "- " if style.startswith("List") else ""


def _shape_texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shape_texts(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield _table([cell.text for cell in row.cells] for row in shape.table.rows)
        elif shape.has_text_frame:
            yield shape.text_frame.text


def _table(rows: Iterable[list[str]]) -> str:
    table = read_rows(rows)
    return _joined([table.title or "", table.text])


def _cell_text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value)


def _joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block.strip())
