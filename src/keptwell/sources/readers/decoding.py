"""Find out how bytes spell their text."""

import codecs
import re
from contextlib import suppress

from keptwell.sources.readers.reading import NotText

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
SAMPLE_BYTES = 8192
# Random bytes are about 10% control codes. Text may hold a stray NUL or two.
MAX_CONTROL_SHARE = 0.03
STRAY_CONTROLS = 3
# Another script, read as Windows-1252, gives runs of accented letters that no one Western language has.
WESTERN_ALPHABETS = ("äöüß", "àâæçéèêëîïôœùûüÿ", "áéíóúüñ", "àáâãçéêíóôõú", "àèéìòù", "åäöæøé", "áðéíóúýþæö")
WESTERN_SIGNS = "€£¥¢©®™°±§¶·•×÷¼½¾²³µ¡¿«»‹›„“”‘’–—…\xa0"
LEAST_WESTERN_SHARE = 0.6
LEAST_FOREIGN_BYTES = 8

_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x1A), *range(0x1C, 0x20)])
_DECLARED = re.compile(rb"""(?:<\?xml[^>]*encoding|<meta[^>]*charset|#.*coding)\s*[=:]\s*["']?([\w.-]+)""", re.I)
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_ACCENTED_RUN = re.compile(r"[^\x00-\x7f]+")
_GUESSED_BYTES = 1 << 20
_WESTERN = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
_WESTERN_ALIASES = ("ascii", "iso8859-1", "cp1252")
# Central European letters read as Windows-1252 become these signs in the middle of words.
_SIGN_IN_WORD = re.compile(rb"[a-z][\x81\x8d\x8f\x90\x9d\xa3\xa5\xaf\xb1\xb3\xb6\xb9\xbe\xbf][a-z]")


def decode(data: bytes, declared: str | None = None) -> str:
    """Decode by the byte-order mark, else as UTF-8, else as declared, else by the look of the bytes."""
    if wide := _wide_encoding(data):
        return data.decode(wide, "replace")
    data = data.removeprefix(codecs.BOM_UTF8)
    sample = data[:SAMPLE_BYTES]
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    if controls > max(STRAY_CONTROLS, len(sample) * MAX_CONTROL_SHARE):
        raise NotText("it is a binary file, not text")
    with suppress(UnicodeDecodeError):
        return data.decode()
    if controls and len(sample) < STRAY_CONTROLS / MAX_CONTROL_SHARE:
        raise NotText("it is a binary file, not text")
    if declared is None and (match := _DECLARED.search(data, 0, 1024)):
        declared = match[1].decode()
    with suppress(LookupError, ValueError):
        if declared and codecs.lookup(declared).name not in _WESTERN_ALIASES:
            return data.decode(declared)
    return _guess(data)


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    sample = data[:SAMPLE_BYTES]
    # The high byte is small in every alphabet from Latin to Arabic.
    for encoding, high in (("utf-16-le", sample[1::2]), ("utf-16-be", sample[::2])):
        if len(high) > 1 and sum(byte < 0x07 for byte in high) > len(high) / 2:
            characters = sample.decode(encoding, "replace")
            if sum(each.isprintable() or each.isspace() for each in characters) > len(characters) * 0.9:
                return encoding
    return None


def _guess(data: bytes) -> str:
    """Statistical detectors misread short Western texts, so they get only what is clearly something else."""
    mixed = data.decode(errors="surrogateescape")
    if _is_mostly_utf8(mixed):
        return mixed.translate(_WESTERN)
    western = data.decode("ascii", "surrogateescape").translate(_WESTERN)
    runs = _ACCENTED_RUN.findall(western, 0, _GUESSED_BYTES)
    accented = sum(map(len, runs))
    foreign = sum(len(run) for run in runs if not _is_western(run))
    if foreign >= LEAST_FOREIGN_BYTES and foreign > accented * (1 - LEAST_WESTERN_SHARE):
        encodings = None
    elif len(_SIGN_IN_WORD.findall(data, 0, _GUESSED_BYTES)) > max(1, accented // 25):
        encodings = ["cp1250", "iso8859_2"]
    else:
        return western
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=encodings).best()
    return str(best) if best else western


def _is_mostly_utf8(mixed: str) -> bool:
    """Windows-1252 can be valid UTF-8 by chance, as in „groß“, but then it spells some rare character."""
    invalid = len(_ESCAPED_BYTE.findall(mixed))
    plain = len(mixed.encode("ascii", "ignore"))
    return len(mixed) - plain - invalid > invalid or len(mixed.encode("cp1252", "ignore")) > plain


def _is_western(run: str) -> bool:
    letters = set(run.lower()) - set(WESTERN_SIGNS)
    return len(run) <= 2 or any(letters <= set(alphabet) for alphabet in WESTERN_ALPHABETS)
