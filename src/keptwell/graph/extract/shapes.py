"""What a single word is, judged by how it is spelled."""

import re

from keptwell.graph.extract.technologies import TECHNOLOGIES
from keptwell.graph.extract.words import SERVICE_NOUNS, words
from keptwell.text.names import fold

TOKEN = re.compile(
    r"""`[^`\n]{1,200}` | n't\b | '(?:s|re|ve|ll|m|d)\b | \w+?(?=n't\b) | -+>
    | (?:[@#]|\.{0,2}/|\.(?=[a-z]))? \w (?:[\w+#]|[-./@\\]+(?=\w)|::(?=\w))* (?:\(\)|/(?!\S))? | \S""",
    re.VERBOSE | re.IGNORECASE,
)

EXTENSIONS = words("""
    py pyi ipynb js jsx mjs cjs ts tsx mts vue svelte astro go rs java kt kts scala swift c h cc cpp cxx hpp cs fs rb
    php pl ex exs erl hs ml clj lua dart zig sh bash zsh ps1 bat sql prisma graphql proto html css scss sass less md mdx
    rst txt json jsonc jsonl ndjson yaml yml toml ini cfg conf env xml csv tsv lock tf tfvars hcl gradle mod nix j2 svg
""")
FILE_NAMES = words("Makefile Dockerfile Containerfile Justfile Procfile Gemfile Rakefile Jenkinsfile CODEOWNERS")

_PATH = re.compile(r"(?:\./)?\.?[\w@][\w.@\[\]()-]*(?:/[\w.@\[\]()-]+)*/?")
_DOTFILE = re.compile(r"\.[a-z][\w.-]+")
_FOLDER = re.compile(r"(?:\./)?(?:src|lib|apps?|packages|services|tests?|docs|scripts|cmd|internal|pkg|crates)/.*|.*/")
_IDENTIFIER = re.compile(r"[^\W\d]\w*(?:(?:\.|::|#)[^\W\d]\w*)*(?:\(\))?")
_CODE_LIKE = re.compile(
    r"[^\W_]_+[^\W_]|^_+[^\W_]|[a-z]{2}[A-Z]|^(?!Mc|De|Di|La|Le)[A-Z][a-z][A-Z][a-z]|^[A-Z]{2,}[a-z]{2}|\(\)$|::"
)
_PACKAGE = re.compile(r"@[\w-]+/[\w.-]+|[a-zA-Z][\w-]*\.(?:js|io)")
_REGION = re.compile(r"(?:us|eu|ap|sa|ca|me|af|europe|asia)-[a-z]+-?\d[a-z]?")
_SERVICE_SUFFIX = re.compile(r".+[-_]([a-z]+)")


def is_path(word: str) -> bool:
    if not _PATH.fullmatch(word) or word.startswith("@") or fold(word) in TECHNOLOGIES:
        return False
    name = word.rpartition("/")[2]
    stem, _, extension = name.rpartition(".")
    if stem and extension in EXTENSIONS:
        return not (extension == "js" and name == word and stem.istitle() and stem not in ("App", "Index"))
    return name in FILE_NAMES or bool(_DOTFILE.fullmatch(name) or _FOLDER.fullmatch(word))


def is_identifier(word: str) -> bool:
    return _IDENTIFIER.fullmatch(word) is not None


def is_region(word: str) -> bool:
    return _REGION.fullmatch(word) is not None


def type_by_shape(token: str) -> str | None:
    """The entity type that the spelling alone shows, if it shows one."""
    if token.isalpha() and token.islower():
        return None
    word = token.strip("`")
    if is_path(word):
        return "file"
    if _PACKAGE.fullmatch(word) or is_region(word):
        return "technology"
    if word.startswith("@") and word[1:].replace("-", "").isalnum():
        return "person"
    suffix = _SERVICE_SUFFIX.fullmatch(word)
    if suffix and suffix[1] in SERVICE_NOUNS and "_" not in word:
        return "service"
    if is_identifier(word) and (word != token or _CODE_LIKE.search(word)):
        return "symbol"
    return None
