"""Pods as lines of text, for the tools and the commands alike."""

from collections.abc import Iterator

from keptwell.scope.catalogue import Pod
from keptwell.store.pods import PodDocument
from keptwell.text.clean import one_line
from keptwell.text.plurals import counted
from keptwell.text.times import day


def pod(found: Pod) -> str:
    labels = [found.type, found.status, counted(found.memories, "memory")]
    labels += [f"since {day(found.created_at)}"] if found.created_at else []
    return f"[{found.uid}] {one_line(found.name)} ({', '.join(labels)})"


def metadata(found: Pod) -> Iterator[str]:
    for name, value in found.metadata.items():
        text = ", ".join(f"{key} {each}" for key, each in value.items()) if isinstance(value, dict) else str(value)
        if text:
            yield one_line(f"{name}: {text}")


def document(found: PodDocument) -> str:
    return one_line(f"- [{found.uid}] {found.title} ({found.name}, {day(found.ingested_at)})")
