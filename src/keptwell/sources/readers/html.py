"""HTML as Markdown, without scripts, menus and what the page hides."""

import re
from textwrap import indent
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from keptwell.sources.readers import ExtractedText
from keptwell.text.clean import one_line

NOT_CONTENT = "script, style, template, noscript, svg, iframe, title, nav, [role=navigation], [hidden], a.headerlink"
MAIN_CONTENT = "main, [role=main]"

_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BLANK_LINES = re.compile(r"\n(?:[ \t]*\n){2,}")


class _Converter(MarkdownConverter):
    """The library looks at all of an item's or a row's siblings, which takes quadratic time in a long list or table."""

    def convert_li(self, el: Tag, text: str, parent_tags: Any) -> str:
        bullet = "- "
        if el.parent and el.parent.name == "ol":
            start = str(el.parent.get("start", ""))
            number = int(start) if re.fullmatch(r"[0-9]{1,9}", start) else 1
            el.parent["start"], bullet = str(number + 1), f"{number}. "
        return f"{bullet}{indent(text.strip(), ' ' * len(bullet)).lstrip()}\n" if text.strip() else "\n"

    def convert_tr(self, el: Tag, text: str, parent_tags: Any) -> str:
        table = el.find_parent("table")
        if table is None or table.has_attr("data-ruled"):
            return f"|{text}\n"
        table["data-ruled"] = ""
        return f"|{text}\n|{' --- |' * text.count(' |')}\n"


def read_html(text: str) -> ExtractedText:
    # The leading tag keeps Beautiful Soup from warning about text that looks like a file name or like XML.
    page = BeautifulSoup(f"<!doctype html>{text}", "lxml")
    title = one_line(page.title.get_text()) if page.title else None
    for element in [*page.select(NOT_CONTENT), *page.find_all(style=_HIDDEN_STYLE)]:
        element.clear()  # taking it out would search all its siblings
        element.name, element.attrs = "span", {}
    main = page.select(MAIN_CONTENT)
    content = main[0] if len(main) == 1 and main[0].get_text(strip=True) else page
    converter = _Converter(
        heading_style="atx",
        bullets="-",
        strip=["a", "img"],
        escape_asterisks=False,
        escape_underscores=False,
        wrap=True,
        wrap_width=None,
    )
    try:
        markdown = converter.convert_soup(content)
    except RecursionError:
        markdown = content.get_text("\n", strip=True)
    return ExtractedText(_BLANK_LINES.sub("\n\n", markdown.replace("\xa0", " ")).strip(), title or None)
