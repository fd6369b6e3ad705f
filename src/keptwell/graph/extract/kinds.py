"""What kind of thing a phrase names: a tool, a component, a place to run."""

from keptwell.graph.extract import words
from keptwell.graph.extract.clauses import is_thing, tool
from keptwell.graph.extract.found import Name
from keptwell.graph.extract.phrases import Phrase

CLASS_ENDINGS = ("er", "Service", "Store", "Context", "Config", "State", "Model", "Client", "Map", "List", "Error")
"""A name in camel case that ends so is a class, and not a product."""


def as_code(phrase: Phrase) -> Name | None:
    return phrase.name if phrase.name.type in ("symbol", "service") and len(phrase.words) == 1 else None


def as_package(phrase: Phrase) -> Name | None:
    """What "use X" can recommend for a whole project: a technology, and not a function or a flag."""
    if phrase.name.type == "symbol" and phrase.words[0][0] == "`":
        text = phrase.name.text
        return Name(text, "technology") if text.isalpha() and text.islower() else None
    name = tool(phrase)
    return name if name and name.type == "technology" else None


def as_brand(phrase: Phrase) -> Name | None:
    """ProseMirror is spelled as no person or place is."""
    name = phrase.name
    is_brand = name.type == "symbol" and phrase.words[0].isalpha() and not name.text.endswith(CLASS_ENDINGS)
    return tool(phrase) if is_brand else None


def as_coined(phrase: Phrase) -> Name | None:
    """A bare word that is not shaped like an ordinary noun: konva, in "drawn with konva"."""
    ordinary = phrase.plural or phrase.head.endswith(("ing", "tion", "sion", "nce", "ity", "ment", "ness"))
    if ordinary or phrase.definite or phrase.name.concrete or len(phrase.words) > 1 or not phrase.words[0].islower():
        return None
    return None if phrase.head in words.TONGUES else phrase.name


def is_agent_noun(phrase: Phrase) -> bool:
    """The rate limiter, the tokenizer."""
    return phrase.determiner == "the" and phrase.head.endswith(("er", "tor"))


def is_component(phrase: Phrase) -> bool:
    return phrase.name.type in ("service", "technology") or (is_agent_noun(phrase) and len(phrase.words) > 1)


def names_software(phrase: Phrase) -> bool:
    return phrase.name.concrete or bool(tool(phrase)) or is_agent_noun(phrase) or phrase.head in words.ROLE_NOUNS


def is_usable(phrase: Phrase) -> bool:
    """Anything can be said to use anything: "the button uses the wrong colour" relates no entities."""
    return is_thing(phrase) and not _is_any(phrase) and (not phrase.definite or names_software(phrase))


def proper_name(phrase: Phrase) -> Name:
    """Only a whole phrase is taken for a technology here: Priya owns "the Stripe integration", not Stripe."""
    return (tool(phrase) if phrase.technology is None and phrase.capitalised else None) or phrase.name


def is_place(phrase: Phrase, *, strict: bool) -> bool:
    if phrase.name.type == "technology" or phrase.head in words.HOST_NOUNS:
        return True
    if strict or phrase.head in words.OCCASIONS or phrase.words[0].lower() in words.ABSTRACT | words.OCCASIONS:
        return False
    return bool(tool(phrase)) or (len(phrase.words) == 1 and not phrase.definite and not phrase.plural)


def _is_any(phrase: Phrase) -> bool:
    """A kind of thing and not one thing, such as "a lock"."""
    return phrase.determiner in ("a", "an") and not phrase.name.concrete and not phrase.technology
