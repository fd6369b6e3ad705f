"""How much longer each reader takes on ten times the input. Linear is 10."""

import argparse
import gc
import io
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from keptwell.skills.source import read_source
from keptwell.sources.chunks import split
from keptwell.sources.readers.formats import read
from keptwell.text.redact import redact
from keptwell.transfer import foreign, imports

SENTENCE = "Zoë keeps the token for service {0} in vault {0}, and rotates it."


def repeated(unit: str, before: str = "", after: str = "", encoding: str = "utf-8") -> Callable[[int], bytes]:
    def make(count: int) -> bytes:
        body = "".join(unit.replace("@", SENTENCE.format(n)).replace("%", str(n)) for n in range(count))
        return f"{before}{body}{after}".encode(encoding)

    return make


def saved(save: Callable[[io.BytesIO], object]) -> bytes:
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def word_file(count: int) -> bytes:
    import docx

    document = docx.Document()
    last = document.add_paragraph()
    for number in range(count):
        last.insert_paragraph_before(SENTENCE.format(number))
    return saved(document.save)


def workbook(count: int) -> bytes:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for number in range(count):
        sheet.append([f"row {number}", SENTENCE.format(number)])
    return saved(book.save)


def slides(count: int) -> bytes:
    import pptx

    deck = pptx.Presentation()
    for number in range(count // 20):
        deck.slides.add_slide(deck.slide_layouts[1]).shapes.title.text = SENTENCE.format(number)
    return saved(deck.save)


def pdf(count: int) -> bytes:
    import pypdf
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def names(**entries: object) -> DictionaryObject:
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = pypdf.PdfWriter()
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for number in range(count // 10):
        page, stream = writer.add_blank_page(300, 300), DecodedStreamObject()
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        stream.set_data(f"BT /F1 12 Tf 20 200 Td (Page {number}) Tj ET".encode())
        page.replace_contents(stream)
    return saved(writer.write)


def document(lang: str) -> Callable[[Path], object]:
    """All that happens to a document before it is written."""
    return lambda path: split(redact(read(path.read_bytes(), lang).text), lang)


def rules(path: Path) -> object:
    return foreign.parse_markdown(foreign.read_text(path))


def skill(path: Path) -> object:
    return read_source(path)


CELL = json.dumps({"cell_type": "markdown", "source": ["@"]})
ENTITY = json.dumps({"type": "entity", "name": "n%", "observations": ["@"]})
CASES: dict[str, tuple[Callable[[Path], object], Callable[[int], bytes]]] = {
    "text": (document("txt"), repeated("@\n")),
    "text, one line": (document("txt"), repeated("@ ")),
    "text, Windows-1252": (document("txt"), repeated("@\r\n", encoding="cp1252")),
    "text, UTF-16": (document("txt"), repeated("@\r\n", encoding="utf-16")),
    "Markdown": (document("md"), repeated("## Part %\n\n- @ `<private>`\n\n")),
    "Markdown table": (document("md"), repeated("| u% | @ |\n", "| User | Password |\n|---|---|\n")),
    "Python": (document("py"), repeated("def f%():\n    return '@'\n\n")),
    "CSV": (document("csv"), repeated('%,"@"\n', "id,note\n")),
    "JSON": (document("json"), repeated('{"n": %, "t": "@"},', "[", "0]")),
    "JSON Lines": (document("jsonl"), repeated('{"n": %, "t": "@"}\n')),
    "notebook": (document("ipynb"), repeated(f"{CELL},", '{"cells": [', f"{CELL}]}}")),
    "YAML": (document("yaml"), repeated("k%: '@'\n")),
    "TOML": (document("toml"), repeated("k% = '@'\n")),
    "HTML, ol": (document("html"), repeated("<li>@</li>", "<ol>", "</ol>")),
    "HTML, ul": (document("html"), repeated("<li>@</li>", "<ul>", "</ul>")),
    "HTML, table": (document("html"), repeated("<tr><td>%<td>@", "<table><thead>", "</table>")),
    "HTML, hidden parts": (document("html"), repeated("<p>@</p><script>x</script>")),
    "HTML, line breaks": (document("html"), repeated("@<br>")),
    "DOCX": (document("docx"), word_file),
    "XLSX": (document("xlsx"), workbook),
    "PPTX": (document("pptx"), slides),
    "PDF": (document("pdf"), pdf),
    "import, Markdown": (rules, repeated("- @\n", "# Rules\n")),
    "import, open comments": (rules, repeated("@ <!--\n\n")),
    "import, graph": (foreign.objects, repeated(f"{ENTITY}\n")),
    "import, export": (lambda path: list(imports.entries(path)), repeated(f"{ENTITY}\n")),
    "SKILL.md": (skill, lambda count: repeated("%. @\n", "---\nname: a\ndescription: b\n---\n")(count // 20)),
}


def seconds(reader: Callable[[Path], object], path: Path, times: int) -> float:
    gc.collect()
    start = time.process_time()
    for _ in range(times):
        reader(path)
    return (time.process_time() - start) / times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1000, help="in the smaller input")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("only", nargs="*", help="the beginnings of the readers' names")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small"), Path(folder, "large")
        for name, (reader, make) in CASES.items():
            if not given.only or name.startswith(tuple(given.only)):
                small.write_bytes(make(given.items))
                large.write_bytes(make(given.items * 10))
                reader(small)
                # The small input is read ten times, so that both sides last as long and meet as much noise.
                rounds = [(seconds(reader, small, 10), seconds(reader, large, 1)) for _ in range(given.rounds)]
                short, long = map(min, zip(*rounds, strict=True))
                print(f"{name:22} {short:7.3f} s {long:7.3f} s {long / short:5.1f}x", flush=True)


if __name__ == "__main__":
    main()
