"""What a skill is compiled from, a SKILL.md or a task in words, and what that demands."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import yaml
from markdown_it import MarkdownIt

from keptwell.errors import InvalidInput
from keptwell.skills.procedure import MAX_QUOTE, MAX_SIGNATURE, Level, Rule
from keptwell.text.clean import clean
from keptwell.text.decoding import NotText, decode
from keptwell.text.sentences import sentences

MAX_SOURCE = 100_000
TOO_LONG = f"A skill's source is limited to {MAX_SOURCE:,} characters. Split it."
MAX_DESCRIPTION = 1024
FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
VALID_NAME = re.compile(r"[a-z0-9-]{1,64}")
COMPANION_FOLDERS = ("scripts", "references", "assets")


@dataclass(frozen=True)
class SkillSource:
    text: str
    signature: str | None = None
    """What the front matter's name suggests."""
    warnings: tuple[str, ...] = ()

    @property
    def request(self) -> str:
        """The text, if it is worded as a task would be and not as a document. Routing learns from it."""
        return "" if "\n" in self.text else self.text


def read_source(path: Path) -> SkillSource:
    """Read a SKILL.md, or the one in a folder."""
    file = path / "SKILL.md" if path.is_dir() else path
    try:
        if not file.is_file():
            raise InvalidInput(f"There is no file {file}. Give the path of a SKILL.md.")
        if file.stat().st_size > 4 * MAX_SOURCE:
            raise InvalidInput(TOO_LONG)
        source = parse_source(clean(decode(file.read_bytes())))
    except NotText as error:
        raise InvalidInput(f"Cannot read {file}: {error}. Give the path of a SKILL.md.") from error
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}. Check its access.") from error
    if beside := ", ".join(str(file.parent / name) for name in COMPANION_FOLDERS if (file.parent / name).is_dir()):
        warning = f"Not compiled in: {beside}. Put what the steps need into the IR."
        return replace(source, warnings=(*source.warnings, warning))
    return source


def parse_source(text: str) -> SkillSource:
    """Real skills break the format's limits, so a fault in the front matter is only a warning."""
    text = text.replace("\r\n", "\n").strip()
    if not body(text).strip():
        raise InvalidInput("There is no procedure to compile. Describe the task or its steps.")
    if len(text) > MAX_SOURCE:
        raise InvalidInput(TOO_LONG)
    if not (match := FRONT_MATTER.match(text)):
        return SkillSource(text)
    fields, warnings = _fields(match[1])
    name, description = fields.get("name", ""), fields.get("description", "")
    if not VALID_NAME.fullmatch(name):
        warnings.append("The name should be 1 to 64 of a-z, 0-9 and hyphens.")
    if not 0 < len(description) <= MAX_DESCRIPTION:
        warnings.append(f"The description should have 1 to {MAX_DESCRIPTION:,} characters.")
    words = re.sub(r"[^a-z0-9]+", "_", name.lower()).lstrip("0123456789_")
    return SkillSource(text, words[:MAX_SIGNATURE].rstrip("_") or None, tuple(warnings))


def body(text: str) -> str:
    """The text without its front matter."""
    return FRONT_MATTER.sub("", text)


def _fields(front_matter: str) -> tuple[dict[str, str], list[str]]:
    """Those that are plain values, and any warning."""
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if isinstance(fields := yaml.safe_load(front_matter), dict):
            return {key: str(value) for key, value in fields.items() if isinstance(value, str | int | float)}, []
    # The usual fault is an unquoted colon in the description.
    lines = re.findall(r"^(\w+):[ \t]*(.*)$", front_matter, re.MULTILINE)
    return dict(lines), ["The front matter is not valid YAML; it was read line by line."]


# Find what a source demands: its numbered steps with all that they order, and its sentences that say must or never.

NEVER = re.compile(
    r"\b(never|(must|shall|should|may) not|mustn['’]t|shouldn['’]t|forbidden|prohibited)\b"
    r"|(^|[,;:—] |\b(and|but|please) )(do not|don['’]t)\b(?! (have|know|need|exist|want)\b)"
    r"|^(?-i:NO [A-Z]+ [A-Z]+)",
    re.IGNORECASE,
)
MUST = re.compile(
    r"\b(must|shall|always|mandatory|(is|are) required|(has|have) to)\b"
    r"|^(make sure|be sure|ensure|confirm|verify|only)\b"
    r"|\bask\b.{0,40}\b(consent|approval|permission|confirmation)\b",
    re.IGNORECASE,
)
NUMBERED_HEADING = re.compile(r"^((step|phase|stage) \d+|\d+[a-z]?[.)] )", re.IGNORECASE)
NUMBERED_LINE = re.compile(r"^\s*\d+[.)]\s+(\S.*)")
DESCRIBES = re.compile(
    r"(it|its|this|that|these|those|there|they|the|an?|your?|we|here|some|most|because|since|so|why|reason"
    r"|note(?! (the|down|each|any))|examples?|for (example|instance)|e\.g|i\.e|optional(ly)?|tip)\b"
)
SHOULD = re.compile(r"\b(should|ought to|needs? to|(is|are) to|go(es)? (in|into|to|under)|belongs?)\b")
MARKUP = re.compile(r"[*`]|^\s*>", re.MULTILINE)
EMPHASIS = re.compile(r"(`[^`]*`)|\*\*|^\s*>", re.MULTILINE)
CODE_SPAN = re.compile(r"`[^`]*`")
PROSE_FENCES = ("", "text", "txt", "plain")
PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
MAX_REQUEST_SENTENCES = 12
AMENDMENT = "\n\n## Amendment\n\n"


class Mandate(NamedTuple):
    rule: Rule
    numbered: bool


class _Piece(NamedTuple):
    text: str
    numbered: bool = False
    """Whether it opens a numbered step."""
    in_step: bool = False


def mandates(source: str) -> list[Mandate]:
    """As rules r1, r2 and so on. A step's further orders come last, so that elaborating a step renumbers no other.

    An amendment leaves the earlier ids as they were.
    """
    found: dict[str, tuple[Level, bool]] = {}
    for section in body(source).split(AMENDMENT):
        for text, numbered, _ in _demands(list(_pieces(section))):
            quote = " ".join(EMPHASIS.sub(lambda match: match[1] or "", text).split())[:MAX_QUOTE]
            if plain(quote) and (numbered or quote not in found):
                found[quote] = (_level(text) or "must", numbered)
    return [
        Mandate(Rule(id=f"r{number}", level=level, quote=quote), numbered)
        for number, (quote, (level, numbered)) in enumerate(found.items(), 1)
    ]


def amended(source: str, request: str) -> str:
    """The source with a further request, which a new version must cover too."""
    return source if not request or plain(request) in plain(source) else f"{source}{AMENDMENT}{request}"


def plain(text: str) -> str:
    """Text as quotes are compared: without Markdown emphasis, line breaks or case."""
    return " ".join(MARKUP.sub("", clean(text)).translate(PLAIN_PUNCTUATION).casefold().split())


def _demands(pieces: list[_Piece]) -> list[_Piece]:
    """A short request in plain words demands all that it says."""
    if len(pieces) <= MAX_REQUEST_SENTENCES and not any(piece.numbered for piece in pieces):
        return pieces
    marked = [piece for piece in pieces if piece.numbered or _level(piece.text)]
    marked += [piece for piece in pieces if piece.in_step and _obliges(piece.text)]
    return marked or pieces[:MAX_REQUEST_SENTENCES]


def _obliges(sentence: str) -> bool:
    """Within a step, whatever does not merely describe, label or ask."""
    words = plain(CODE_SPAN.sub("code", sentence)).lstrip("([_")
    if words.endswith("?") or (words.endswith(":") and len(words.split()) < 4) or not re.search(r"\w", words):
        return False
    return bool(SHOULD.search(words)) or not DESCRIBES.match(words)


def _level(sentence: str) -> Level | None:
    words = " ".join(MARKUP.sub("", CODE_SPAN.sub("code", sentence)).split())
    if words.endswith("?"):
        return None
    never, must = NEVER.search(words), MUST.search(words)
    if never and not (must and must.end() <= never.start()):
        return "never"
    return "must" if must else None


def _pieces(markdown: str) -> Iterator[_Piece]:
    """Each sentence, passing over tables and code. A step is a numbered item, or all under a numbered heading."""
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    lists, step_heading = 0, ""
    for index, token in enumerate(tokens):
        lists += token.nesting if token.type.startswith("ordered_list") else 0
        if token.type == "fence" and token.info.strip() in PROSE_FENCES:
            for line in filter(str.strip, token.content.splitlines()):
                step = NUMBERED_LINE.match(line)
                yield _Piece(step[1], True) if step else _Piece(line)
        elif token.type == "inline" and tokens[index - 1].type == "heading_open":
            step_heading = step_heading if tokens[index - 1].tag > step_heading else ""
            if NUMBERED_HEADING.match(plain(token.content)):
                step_heading = step_heading or tokens[index - 1].tag
                yield _Piece(token.content, True)
        elif token.type == "inline" and tokens[index - 1].type == "paragraph_open":
            item = tokens[index - 2]
            opens = item.type == "list_item_open" and item.info.isdigit()
            for position, sentence in enumerate(sentences(token.content, paragraph=True)):
                numbered = opens and position == 0
                yield _Piece(sentence.text, numbered, not numbered and bool(lists or step_heading))
