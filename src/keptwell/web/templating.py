"""The templates. Everything that they print is escaped, and none of them marks text as safe."""

import zlib
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from keptwell import __version__, limits
from keptwell.records import TYPES
from keptwell.text.clean import shorten
from keptwell.text.plurals import counted
from keptwell.web import wording


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(values)


def _assets_version() -> str:
    """Changes with the files, so that a browser may cache them."""
    files = sorted(path for path in Path(__file__).with_name("static").rglob("*") if path.is_file())
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in files)):x}"


_environment = Environment(
    loader=PackageLoader("keptwell.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {
    "ago": wording.ago,
    "author": wording.author,
    "backticked": wording.backticked,
    "client": wording.client,
    "clock": wording.clock,
    "contrast": wording.contrast,
    "counted": counted,
    "day": wording.day,
    "excerpt": wording.excerpt,
    "headline": wording.headline,
    "lasted": wording.lasted,
    "matching": wording.matching,
    "minute": wording.minute,
    "number": "{:,}".format,
    "shorten": shorten,
    "weekday": wording.weekday,
}
_environment.globals |= {
    "ASSETS": _assets_version(),
    "FORMS": wording.FORMS,
    "MOST_CHARS": limits.TEXT_CHARS,
    "ORIGINS": wording.ORIGINS,
    "OUTCOMES": wording.OUTCOMES,
    "SCORE_PARTS": wording.SCORE_PARTS,
    "TYPE_NAMES": {name: name.capitalize() for name in TYPES},
    "VERSION": __version__,
}
