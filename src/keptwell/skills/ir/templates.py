"""Text with `{name}` placeholders. Other braces, such as those of JSON, are plain text."""

import re

# `{{name}}` is the way to write a literal `{name}`.
PLACEHOLDER = re.compile(r"\{(\{[A-Za-z_]\w*\})\}|\{([A-Za-z_]\w*)\}", re.ASCII)
EXPRESSION_IN_BRACES = re.compile(r"\{[A-Za-z_]\w*[.\[(][^{}\n]{0,80}\}")


def placeholders(template: str) -> list[str]:
    return [match[2] for match in PLACEHOLDER.finditer(template) if match[2]]


def as_expression(template: str) -> str:
    """The Python expression that fills the template in."""
    pieces, start = [], 0
    for match in PLACEHOLDER.finditer(template):
        pieces.append(repr(template[start : match.start()] + (match[1] or "")))
        if match[2]:
            pieces.append(f"kw_show({match[2]})")
        start = match.end()
    pieces.append(repr(template[start:]))
    return " + ".join(piece for piece in pieces if piece != "''") or "''"
