"""The graph's background work."""

from collections.abc import Callable, Mapping
from typing import Any

from keptwell.graph.anchors import locate
from keptwell.scope.context import Context


def _extract(context: Context, payload: Mapping[str, Any]) -> None:
    from keptwell.graph.llm import extract  # loads pydantic

    extract(context, payload["memory"])


def _anchor(context: Context, payload: Mapping[str, Any]) -> None:
    locate(context, payload["memory"])


HANDLERS: dict[str, Callable[[Context, Mapping[str, Any]], None]] = {"extract": _extract, "anchor": _anchor}
