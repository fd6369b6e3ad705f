"""Give equal amounts one spelling, so that "60 minutes" does not seem to correct "1 hour"."""

import re
from decimal import Decimal

# Each unit, the next larger one, and how many make one of that.
_LARGER = {
    "ms": ("second", 1000),
    "second": ("minute", 60),
    "minute": ("hour", 60),
    "hour": ("day", 24),
    "day": ("week", 7),
    "month": ("year", 12),
    "byte": ("kb", 1024),
    "kb": ("mb", 1024),
    "mb": ("gb", 1024),
    "gb": ("tb", 1024),
}
_SMALLER = {larger: (unit, factor) for unit, (larger, factor) in _LARGER.items()}
_DECIMAL = re.compile(r"\d{1,12}(?:\.\d{1,6})?")
_CLOCK = re.compile(r"(\d\d?)(?::(\d\d))?(?::00)?([ap]m)?")
_NAMED_TIMES = {"midnight": "0:00", "noon": "12:00"}


def in_largest_unit(number: str, unit: str) -> tuple[str, str]:
    """The same amount in the largest unit of which it is a whole number."""
    if not _DECIMAL.fullmatch(number) or not (amount := Decimal(number)):
        return number, unit
    if amount % 1 and unit in _SMALLER:
        unit, factor = _SMALLER[unit]
        amount *= factor
    while unit in _LARGER:
        larger, factor = _LARGER[unit]
        if amount % factor:
            break
        amount, unit = amount / factor, larger
    return f"{amount.normalize():f}", unit


def time_of_day(text: str) -> str:
    """On the 24-hour clock."""
    if not (time := _CLOCK.fullmatch(text)):
        return _NAMED_TIMES.get(text, text)
    hour = int(time[1]) % 12 + 12 * (time[3] == "pm") if time[3] else int(time[1])
    return f"{hour}:{time[2] or '00'}"


def plain_number(text: str) -> str:
    """`10k` is 10000. Zeros after a point stay, since version 3.10 is not 3.1."""
    return f"{text[:-1]}000" if text.endswith("k") and text[:-1].isdigit() else text.removeprefix("v")
