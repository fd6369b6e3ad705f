import io
import sys
import zipfile
from datetime import datetime

import docx
import openpyxl
import pptx
import pypdf
import pytest
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from keptwell import KeptwellError, limits
from keptwell.sources.readers.formats import read
from keptwell.sources.readers.office import COMPOUND_FILE


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def pdf(text, password=None):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = pypdf.PdfWriter()
    page = writer.add_blank_page(300, 300)
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = names(Font=names(F1=font))
    stream = DecodedStreamObject()
    stream.set_data(f"BT /F1 12 Tf 20 200 Td ({text}) Tj ET".encode())
    page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


def word_file():
    document = docx.Document()
    document.add_heading("Runbook", 1)
    document.add_paragraph("Restart the worker.", style="List Bullet")
    table = document.add_table(2, 2)
    for index, text in enumerate(["host", "role", "ada", "primary"]):
        table.cell(*divmod(index, 2)).text = text
    return saved(document.save)


def test_docx():
    reading = read(word_file(), "docx")
    assert (reading.title, reading.text) == (
        "Runbook",
        "# Runbook\n\n- Restart the worker.\n\nhost: ada | role: primary",
    )


def test_xlsx_with_a_title_and_empty_rows():
    book = openpyxl.Workbook()
    for row in [["Budget"], [], ["item", "cost", "due"], ["desk", 0.1 + 0.2, datetime(2026, 3, 1)], [], ["lamp", 4.0]]:
        book.active.append(row)
    reading = read(saved(book.save), "xlsx")
    assert reading.title == "Budget"
    assert reading.text == "## Sheet\n\nitem: desk | cost: 0.3 | due: 2026-03-01\nitem: lamp | cost: 4"


def test_pptx():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Plan", "Ship in May"
    slide.notes_slide.notes_text_frame.text = "Ask Bo"
    assert read(saved(deck.save), "pptx").text == "## Slide 1: Plan\n\nShip in May\n\nNotes: Ask Bo"


@pytest.mark.parametrize("password", [None, ""])
def test_pdf_that_opens_without_a_password(password):
    assert read(pdf("Backups run nightly", password), "pdf").text == "Backups run nightly"


@pytest.mark.parametrize(
    ("lang", "make", "cause"),
    [
        ("pdf", lambda: pdf("Hidden", "secret"), "encrypted"),
        ("pdf", lambda: pdf("Cut short")[:200], "corrupt"),
        ("pdf", lambda: pdf(""), "no text layer"),
        ("docx", lambda: word_file()[:5000], "corrupt"),
        ("xlsx", word_file, "not a XLSX"),
        ("pptx", lambda: COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
    ],
)
def test_unreadable_files_name_the_cause(lang, make, cause):
    with pytest.raises(KeptwellError, match=cause):
        read(make(), lang)


def test_an_archive_that_unpacks_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1 << 20)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(2 << 20))
    with pytest.raises(KeptwellError, match="limit is 1 MB unpacked"):
        read(buffer.getvalue(), "docx")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(KeptwellError, match=r"keptwell\[documents\]"):
        read(b"%PDF-1.4", "pdf")


def test_what_stands_beside_a_word_document_s_body_is_read():
    document = docx.Document()
    document.add_comment(document.add_paragraph("Restart it.").runs, "Only at night")
    assert read(saved(document.save), "docx").text == "Restart it.\n\n## Comments\n\nOnly at night"


def test_a_scanned_page_among_others_is_named():
    writer = pypdf.PdfWriter(io.BytesIO(pdf("Hello")))
    writer.add_blank_page()
    assert read(saved(writer.write), "pdf").left_out == ("1 page with no text layer (2)",)
