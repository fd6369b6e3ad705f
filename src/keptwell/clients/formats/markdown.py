"""A marked section of a Markdown file that also holds the user's own text."""

import re

BEGIN = "<!-- keptwell:begin (`keptwell disable` removes this section) -->"
END = "<!-- keptwell:end -->"
SECTION = re.compile(r"(\n?)<!-- keptwell:begin\b.*?<!-- keptwell:end -->\n?", re.DOTALL)


def put(text: str, body: str) -> str:
    section = f"{BEGIN}\n{body.strip()}\n{END}\n"
    if _has_section(text):
        return SECTION.sub(lambda old: old[1] + section, text)
    return text.removesuffix("\n") + "\n\n" + section if text else section


def drop(text: str) -> str:
    if not _has_section(text):
        return text
    old = next(SECTION.finditer(text))
    before = text[: old.start()]
    if before and not before.endswith("\n"):
        before += "\n"
    return before + text[old.end() :]


def _has_section(text: str) -> bool:
    marks = re.findall(r"<!-- keptwell:(begin|end)\b", text)
    if marks not in ([], ["begin", "end"]) or (marks and not SECTION.search(text)):
        raise ValueError("its keptwell:begin and keptwell:end marks do not pair up")
    return bool(marks)
