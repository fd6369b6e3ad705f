"""Precision and recall of the relations that the rules extract, against model-labelled ones.

    python -m benchmarks.relations DATA_PATH [--errors]

DATA_PATH holds `coding-memory/` and, optionally, `devmembench/`. Half of the items, chosen by a hash of their ids,
are held out: `--errors` never shows them. Saying that the project uses a thing counts as right when a part of it does.
`fresh` and the files of `labels/relations/` are model-written sentences, and are left out of the other totals.
The rules were never tuned on `held_out`.
"""

import argparse
import json
import re
import tempfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keptwell import Memory
from keptwell.text.keys import fold
from keptwell.text.products import TECHNOLOGIES

LABELS = Path(__file__).with_name("labels") / "relations.tsv"
FRESH = LABELS.with_name("fresh_relations.txt")
POOLED = ("injection", "updates", "devmembench")
WRITTEN = LABELS.with_name("relations")
PROJECT = "sample-project"
Triple = tuple[str, str, str]


@dataclass(frozen=True)
class Label:
    clear: bool
    subjects: set[str]
    predicates: set[str]
    objects: set[str]

    def accepts(self, triple: Triple) -> bool:
        subject, predicate, target = triple
        ours = subject == "we" and predicate == "uses"
        return (ours or subject in self.subjects) and predicate in self.predicates and target in self.objects


def spelled(name: str) -> str:
    technology = TECHNOLOGIES.get(fold(name))
    return "we" if name == PROJECT else fold(technology.name if technology else name)


def read_labels() -> dict[str, list[Label]]:
    labels = defaultdict(list)
    for line in LABELS.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            item, weight, subjects, predicates, objects = (part.split("|") for part in line.split("\t"))
            names = [set(map(spelled, each)) for each in (subjects, objects)]
            labels[item[0]].append(Label(weight == ["clear"], names[0], set(predicates), names[1]))
    for item, row in read_written():
        labels[item] = [Label(True, {spelled(one)}, {how}, {spelled(other)}) for one, how, other in row["relations"]]
    return labels


def read_written() -> Iterator[tuple[str, Any]]:
    for path in sorted(WRITTEN.glob("*.jsonl")):
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            yield f"{path.stem}:{number}", json.loads(line)


def read_items(data: Path) -> Iterator[tuple[str, str]]:
    for fact in json.loads((data / "coding-memory/injection.json").read_bytes())["facts"]:
        yield f"injection:{fact['id']}", fact["text"]
    for number, line in enumerate((data / "coding-memory/updates.jsonl").read_bytes().splitlines(), 1):
        for side in ("old", "new"):
            yield f"updates:{number}:{side}", json.loads(line)[side]
    if (sessions := data / "devmembench/sessions.json").exists():
        for session in json.loads(sessions.read_bytes()):
            for number, message in enumerate(session["messages"]):
                yield f"devmembench:{session['sessionId']}:{number}", message["content"]
    for number, sentence in enumerate(FRESH.read_text(encoding="utf-8").splitlines(), 1):
        yield f"fresh:{number}", sentence
    yield from ((item, row["text"]) for item, row in read_written())


def extracted(data: Path) -> Iterator[tuple[str, str, list[Triple]]]:
    """Each set is remembered in order, in a workspace of its own."""
    with tempfile.TemporaryDirectory() as folder:
        (project := Path(folder, PROJECT)).mkdir()
        with Memory.open(Path(folder, "home"), cwd=project) as opened:
            for item, text in read_items(data):
                memory = opened.using(workspace=item.partition(":")[0])
                relations = memory.graph.of_fact(memory.remember(text).id).relations
                yield item, text, [(spelled(r.subject.name), r.predicate, spelled(r.object.name)) for r in relations]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--errors", action="store_true", help="list the mistakes on the half that is not held out")
    arguments, labels = parser.parse_args(), read_labels()
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for item, text, triples in extracted(arguments.data):
        name = item.partition(":")[0]
        part = "held out" if name == "held_out" or (name in POOLED and zlib.crc32(item.encode()) % 2) else "tuning"
        wrong = [triple for triple in triples if not any(label.accepts(triple) for label in labels[item])]
        clear = [label for label in labels[item] if label.clear]
        missed = [label for label in clear if not any(map(label.accepts, triples))]
        pooled = [f"every set, {part}", "every set, all"] if name in POOLED else []
        for row in (f"{name}, all", *pooled):
            totals[row].update(extracted=len(triples), wrong=len(wrong), clear=len(clear), missed=len(missed))
        if arguments.errors and part == "tuning" and (wrong or missed):
            print(item, repr(re.sub(r"\s+", " ", text)[:200]))
            print(*(f"    wrong: {each}" for each in wrong), *(f"    missed: {each}" for each in missed), sep="\n")
    print(f"{'':24}{'right':>16}{'found':>16}")
    for row, count in sorted(totals.items()):
        shares = (
            share(count[whole] - count[bad], count[whole])
            for whole, bad in (("extracted", "wrong"), ("clear", "missed"))
        )
        print(f"{row:24}" + "".join(f"{each:>16}" for each in shares))


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} = {part / max(whole, 1):.2f}"


if __name__ == "__main__":
    main()
