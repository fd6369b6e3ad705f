"""The text layer of a PDF. This needs the `documents` extra."""

import io
import logging

from keptwell import limits
from keptwell.errors import Refused
from keptwell.sources.readers.reading import ExtractedText, Unreadable
from keptwell.text.clean import shorten
from keptwell.text.plurals import counted

# Without a handler, pypdf's remarks on every quirk of a file would go to standard error.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def read_pdf(data: bytes) -> ExtractedText:
    import pypdf

    reader = pypdf.PdfReader(io.BytesIO(data))
    # Many files are encrypted only to restrict printing, and open with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable("it is encrypted; save a copy without a password")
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
