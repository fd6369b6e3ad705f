"""Turn the words in which a task states an input into its value, where they leave no doubt."""

import re
from typing import Any

from keptwell.skills.procedure import Shape
from keptwell.skills.standalone.shapes import from_text, misfits

_UNDER_TWENTY = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {word: number for number, word in enumerate(_UNDER_TWENTY.split())} | {"a": 1, "an": 1}
NUMBERS |= {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}
# In milliseconds. Months and years have no one length.
DURATIONS = {"millisecond": 1, "second": 1000, "minute": 60_000, "hour": 3_600_000, "day": 86_400_000}
DURATIONS["week"] = 7 * DURATIONS["day"]
_MEASURES = "fortnight month quarter year percent byte kb mb gb tb kib mib gib pixel mm cm km inch hz khz cent dollar"
UNITS = {*DURATIONS, *_MEASURES.split()}
# A number that goes on with one of these is asked for.
MORE_DIGITS = {"dozen", "hundred", "thousand", "million", "k", "m", "half", "tenth", "couple", *NUMBERS} - {"a", "an"}
SHORT_UNITS = {"ms": "millisecond", "s": "second", "sec": "second", "min": "minute", "h": "hour", "hr": "hour"}
SHORT_UNITS |= {"d": "day", "wk": "week", "px": "pixel", "%": "percent"}
SHORT_UNITS |= {"kilobyte": "kb", "megabyte": "mb", "meg": "mb", "gigabyte": "gb", "gig": "gb"}
PUNCTUATION = ".,;:!?()"
QUOTED = re.compile(r"""(?<![^\s=(])(?:"([^"]+)"|'([^']+)'|`([^`]+)`|“([^”]+)”)(?!\w)""")
FILE = re.compile(r"[^:@]*\w\.[A-Za-z][A-Za-z0-9]{1,6}|[^:@]{2,}[/\\]|[.~]*[/\\].+")
VERSION = re.compile(r"v\d+(?:\.\d+)+|\d+(?:\.\d+){2,}")
_ASSIGNMENT = re.compile(r"^(?:--)?[\w-]+=")
_AMOUNT = re.compile(rf"[#$]?(\d{{1,3}}(?:,\d{{3}})+|\d+(?:\.\d+)?|(?:{'|'.join(NUMBERS)})\b)([ -]?)([a-z%]*)")


def bare(word: str) -> str:
    """A word without the punctuation and quotes around it."""
    return word.lstrip("(\"'`“").rstrip(f"{PUNCTUATION}\"'`”")


def value_of(words: list[str], span: slice, name: str, shape: Shape) -> Any:
    """The value that these of a task's words give to an input, or None."""
    said = _ASSIGNMENT.sub("", " ".join(words[span]).lstrip("(").rstrip(PUNCTUATION))
    single = shape.items or shape
    value: Any = None
    if single.type in ("integer", "number"):
        following = "" if words[span][-1][-1] in PUNCTUATION else "".join(words[span.stop :][:1])
        number = _amount(said.lower(), bare(following).lower(), f"{name} {shape.description or ''}")
        value = from_text(number, single.json_schema())
    elif single.type == "string":
        value = _text(said, " ".join(words))
        if single.format == "path" and not re.search(r"[./\\]", value or ""):
            return None
    value = [value] if shape.type == "array" else value
    return None if any(misfits(value, shape.json_schema())) else value


def _text(said: str, task: str) -> str | None:
    """What stands in quotes is a value as a whole, or not at all."""
    for found in QUOTED.finditer(task):
        if said == found[0]:
            return found[found.lastindex or 0]
        if said in found[0]:
            return None
    return re.sub("['’]s$", "", said) or None


def _amount(said: str, following: str, about: str) -> str | None:
    """A number in the unit of the input that `about` describes, if it can be put so."""
    found = _AMOUNT.fullmatch(said)
    if not found or (found[3] and not found[2] and _unit(found[3]) not in UNITS):  # "4k" may be 4000 or 4096
        return None
    number, unit = str(NUMBERS.get(found[1], found[1])).replace(",", ""), _unit(found[3] or following)
    if unit in MORE_DIGITS:
        return None
    own = {_unit(word) for word in re.findall("[a-z]{2,}|%", about.lower().replace("percentage", "percent"))} & UNITS
    if unit not in UNITS or unit in own or (unit in ("percent", "pixel") and not own):
        return number
    if unit in DURATIONS and len(own) == 1 and own <= DURATIONS.keys():
        return f"{float(number) * DURATIONS[unit] / DURATIONS[own.pop()]:.12g}"
    return None


def _unit(word: str) -> str:
    return SHORT_UNITS.get(word) or SHORT_UNITS.get(word.removesuffix("s")) or word.removesuffix("s")
