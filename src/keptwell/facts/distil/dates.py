"""Turn "yesterday" and "next Friday" into dates, so that a fact still means the same next year."""

import calendar
import re
from datetime import date, timedelta

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {"yesterday": -1, "last night": -1, "today": 0, "tonight": 0, "this morning": 0, "tomorrow": 1}
_STEPS = {"last": -1, "this": 0, "next": 1}
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10}
_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}"
_RELATIVE = re.compile(
    r"""`[^`]*`|"[^"]*"|(?<![\w/.-])(?P<lead>(?:since|until|till|from|by|before|after|as of|of|for|starting|on) )?"""
    rf"(?<!the )(?<!every )(?<!each )(?:(?P<day>{'|'.join(_DAYS)})"
    rf"|(?P<step>last|this|next) (?P<period>week|month|quarter|year|{'|'.join(WEEKDAYS)})"
    rf"|(?P<count>{_COUNT}) (?P<unit>day|week|month|year)s? ago)(?![\w'’(/-]|\.\w)",
    re.IGNORECASE,
)


def with_absolute_dates(text: str, today: date) -> str:
    def replace(found: re.Match[str]) -> str:
        if found[0][0] in '`"':
            return found[0]
        preposition, when = _resolve({name: value.lower() for name, value in found.groupdict("").items()}, today)
        return f"{found['lead'] or preposition + ' '}{when}"

    return _RELATIVE.sub(replace, text)


def _resolve(parts: dict[str, str], today: date) -> tuple[str, str]:
    if parts["day"]:
        return _period("day", _DAYS[parts["day"]], today)
    if parts["count"]:
        return _period(parts["unit"], -(_COUNTS.get(parts["count"]) or int(parts["count"])), today)
    step = _STEPS[parts["step"]]
    if parts["period"] not in WEEKDAYS:
        return _period(parts["period"], step, today)
    ahead = (WEEKDAYS.index(parts["period"]) - today.weekday()) % 7
    return _period("day", {-1: ahead - 7, 0: ahead, 1: ahead or 7}[step], today)


def _period(unit: str, steps: int, today: date) -> tuple[str, str]:
    """The preposition and the name of the day, week, month, quarter or year that many steps away."""
    if unit == "day":
        return "on", str(today + timedelta(days=steps))
    if unit == "week":
        return "in", f"the week of {today + timedelta(days=7 * steps - today.weekday())}"
    if unit == "year":
        return "in", str(today.year + steps)
    year, month = divmod(today.year * 12 + today.month - 1 + steps * (3 if unit == "quarter" else 1), 12)
    return "in", f"Q{month // 3 + 1} {year}" if unit == "quarter" else f"{calendar.month_name[month + 1]} {year}"
