"""HTML as Markdown, without scripts, menus and what the page hides."""

import re

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

from keptwell.sources.readers.reading import Reading
from keptwell.text.clean import one_line

NOT_CONTENT = "script, style, template, noscript, svg, iframe, title, nav, [role=navigation], [hidden], a.headerlink"
MAIN_CONTENT = "main, [role=main]"

_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BLANK_LINES = re.compile(r"\n(?:[ \t]*\n){2,}")


def read_html(text: str) -> Reading:
    # The leading tag keeps Beautiful Soup from warning about text that looks like a file name or like XML.
    page = BeautifulSoup(f"<!doctype html>{text}", "lxml")
    title = one_line(page.title.get_text()) if page.title else None
    for element in [*page.select(NOT_CONTENT), *page.find_all(style=_HIDDEN_STYLE)]:
        element.extract()
    main = page.select(MAIN_CONTENT)
    content = main[0] if len(main) == 1 and main[0].get_text(strip=True) else page
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        strip=["a", "img"],
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        wrap=True,
        wrap_width=None,
    )
    try:
        markdown = converter.convert_soup(content)
    except RecursionError:
        markdown = content.get_text("\n", strip=True)
    return Reading(_BLANK_LINES.sub("\n\n", markdown.replace("\xa0", " ")).strip(), title or None)
