"""Check the arguments of the public API against its own annotations, so that a wrong one is a `KeptwellError`."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from difflib import get_close_matches
from functools import cache, wraps
from numbers import Integral, Real
from types import FunctionType, NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, Unpack, get_args, get_origin

from keptwell import limits
from keptwell.errors import InvalidInput
from keptwell.records import CONFIDENCE
from keptwell.text.clean import clean, quoted

Class = TypeVar("Class", bound=type)

_NAMES = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    os.PathLike: "a path",
    Callable: "a function",
    Mapping: "a dict",
    dict: "a dict",
}
_HUGE = 10**100
"""Python refuses even to print a far larger one."""
_LISTS = (Sequence, Iterable, list, tuple, set)


def checks_arguments(cls: Class) -> Class:
    """Have each public method of a class check what it is given. What the values mean is the method's to check."""
    for name, member in list(vars(cls).items()):
        if isinstance(member, FunctionType) and not name.startswith("_"):
            setattr(cls, name, _checking(member))
        elif isinstance(member, classmethod | staticmethod) and not name.startswith("_"):
            setattr(cls, name, type(member)(_checking(member.__func__)))
    return cls


def choice(typed: str | None) -> Any:
    """What a person or an agent typed, for a parameter with `Literal` choices. The method names them if it is none."""
    return typed


def _checking(method: Callable[..., Any]) -> Callable[..., Any]:
    signature = cache(lambda: inspect.signature(method))

    @wraps(method)
    def checked(*positional: Any, **keywords: Any) -> Any:
        parameters = signature().parameters
        try:
            given = signature().bind(*positional, **keywords).arguments
        except TypeError as error:
            near = [each for name in keywords if name not in parameters for each in get_close_matches(name, parameters)]
            hint = (
                f"Did you mean `{near[0]}`?" if near else f"It takes: {', '.join(list(parameters)[1:]) or 'nothing'}."
            )
            raise InvalidInput(f"{method.__name__}(): {error}. {hint}") from None
        for name, value in given.items():
            annotation = parameters[name].annotation
            if get_origin(annotation) is Unpack:
                for key, each in value.items():
                    _check(key, each, get_args(annotation)[0].__annotations__.get(key, Any))
            elif parameters[name].kind not in (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL):
                _check(name, value, annotation)
        return method(*positional, **keywords)

    return checked


def _check(name: str, value: object, annotation: Any) -> None:
    if annotation is int and isinstance(value, int) and abs(value) >= 2**63:
        raise InvalidInput(f"The argument {name} is too large.")
    if _fits(value, annotation):
        return
    if get_origin(annotation) in _LISTS and isinstance(value, list | tuple):
        wrong = next(each for each in value if not _fits(each, get_args(annotation)[0]))
        raise InvalidInput(
            f"Each item of {name} must be {_expected(get_args(annotation)[0])}, not {_described(wrong)}."
        )
    raise InvalidInput(f"The argument {name} must be {_expected(annotation)}, not {_described(value)}.")


def _fits(value: Any, annotation: Any) -> bool:
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if kind is Literal:
        return any(isinstance(value, type(part)) for part in parts)
    if kind in (Any, inspect.Parameter.empty) or not isinstance(kind, type):
        return True
    if kind is bool:  # the text "false" is true to Python
        return value is None or (isinstance(value, int) and value in (0, 1))
    if kind in (int, float):
        is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
        return is_number and not abs(value) >= _HUGE
    if kind in _LISTS:
        if isinstance(value, Sequence | Set):
            return not isinstance(value, bytes) and all(_fits(each, parts[0] if parts else Any) for each in value)
        return kind is Iterable and isinstance(value, Iterable) and not isinstance(value, Mapping)
    if kind in (Mapping, dict) and parts:
        return isinstance(value, Mapping) and all(_fits(k, parts[0]) and _fits(v, parts[1]) for k, v in value.items())
    return isinstance(value, kind)


def _expected(annotation: Any) -> str:
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, UnionType):
        return " or ".join(dict.fromkeys(_expected(part) for part in parts if part is not NoneType))
    if kind is Literal:
        return f"one of {', '.join(map(str, parts))}"
    if kind in _LISTS:
        return f"a list, each item {_expected(parts[0])}" if parts else "a list"
    return _NAMES.get(kind) or f"a {getattr(kind, '__name__', 'value')}"


def _described(value: object) -> str:
    if isinstance(value, int) and abs(value) >= _HUGE:
        return "a number as large as that"
    if isinstance(value, list | tuple) and value:
        return f"a list of {' and '.join(dict.fromkeys(type(each).__name__ for each in value))}"
    return "None" if value is None else type(value).__name__


def checked_count(value: object, what: str, least: int = 1, most: int = limits.RESULTS) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise InvalidInput(f"The {what} must be a whole number from {least} to {most:,}, not {quoted(value)}.")
    return value


def checked_switch(value: object, what: str) -> bool | None:
    """The text "false" is true to Python, so only real truth values pass."""
    if value is not None and value not in (True, False):
        raise InvalidInput(f"`{what}` must be True or False, not {quoted(value)}.")
    return None if value is None else bool(value)


def checked_confidence(value: object) -> float:
    number = CONFIDENCE.get(value.lower()) if isinstance(value, str) else value
    if isinstance(number, bool) or not isinstance(number, int | float) or not 0 <= number <= 1:
        raise InvalidInput(f"The confidence must be low, medium, high or a number from 0 to 1, not {quoted(value)}.")
    return float(number)


def checked_choice(value: object, what: str, known: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise InvalidInput(f"There is no {what} {clean(str(value))[:60]!r}. Use one of: {', '.join(known)}.")
    return value
