"""Turn the bytes of a file, a page or a pipe into text. Every reader of what people save calls `decode`."""

from keptwell.errors import InvalidInput

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# What Windows saves as "ANSI", by region. Each rarer candidate would make short Western texts easier to misread.
_CODE_PAGES = (
    "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030", "big5", "euc-jp",
    "koi8-r",
)  # fmt: skip


class NotText(InvalidInput):
    """The content is binary."""


def decode(data: bytes, charset: str | None = None) -> str:
    """The text, without its byte-order mark. `charset` is what a web server says, which is often wrong about UTF-8."""
    import chardet
    from chardet.registry import lookup_encoding

    legacy = [charset] if charset and lookup_encoding(charset) else _CODE_PAGES
    # The escape that colours a log is no sign of a binary file.
    found = chardet.detect(
        data.replace(b"\x1b", b" "), include_encodings=(*_UNICODE, "cp1252", *legacy), max_bytes=len(data) + 1
    )
    if found["encoding"] is None:
        raise NotText("it is a binary file, not text")
    return data.decode(found["encoding"], "replace")
