"""Moments: aware UTC datetimes in code, microseconds since 1970 in the store. Days are the user's local days."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import overload

from keptwell.errors import InvalidInput

Moment = datetime | date | str
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_DAY_ALONE = re.compile(r"\d{4}-?\d\d-?\d\d")


def now() -> datetime:
    return datetime.now(UTC)


@overload
def moment(value: None, what: str = ...) -> None: ...
@overload
def moment(value: Moment, what: str = ...) -> datetime: ...
def moment(value: Moment | None, what: str = "time") -> datetime | None:
    """Read a datetime, a date or ISO 8601 text. A time without a zone is UTC; a day alone starts at local midnight."""
    if value is None:
        return None
    try:
        if isinstance(value, datetime):
            parsed = value
        elif _DAY_ALONE.fullmatch(text := str(value).strip()):
            return from_local(datetime.combine(date.fromisoformat(text), time()))
        else:
            parsed = datetime.fromisoformat(text)
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"The {what} {str(value)[:60]!r} is not an ISO 8601 time. Write it as 2026-03-01 or 2026-03-01T14:30:00Z."
        ) from None


@overload
def to_micros(value: None) -> None: ...
@overload
def to_micros(value: datetime) -> int: ...
def to_micros(value: datetime | None) -> int | None:
    return None if value is None else (moment(value) - _EPOCH) // _MICROSECOND


@overload
def from_micros(value: None) -> None: ...
@overload
def from_micros(value: int) -> datetime: ...
def from_micros(value: int | None) -> datetime | None:
    return None if value is None else _EPOCH + timedelta(microseconds=value)


def now_micros() -> int:
    return to_micros(now())


def local(value: datetime) -> datetime:
    """The moment in this machine's time zone, or in UTC for a year that the system has no zone rules for."""
    try:
        return moment(value).astimezone()
    except (OSError, OverflowError, ValueError):
        return moment(value)


def from_local(clock: datetime) -> datetime:
    """The moment at which this machine's clock shows a time."""
    try:
        return clock.astimezone(UTC)
    except (OSError, OverflowError, ValueError):
        return clock.replace(tzinfo=UTC)


def day(value: datetime) -> str:
    return local(value).date().isoformat()
