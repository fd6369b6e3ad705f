"""What is kept as facts from people's real sessions? Each project is judged by weights fitted on the other."""

import json
from pathlib import Path
from unittest.mock import patch

from benchmarks import train_distil
from benchmarks.scratch import backfill, scratch_memory
from benchmarks.sessions import PROJECTS, Labels
from keptwell.facts.distil import distil, messages
from keptwell.records import STANDING
from keptwell.store import citations


def report(folder: Path, labels: Labels, *, show: bool) -> None:
    with scratch_memory() as scratch:
        memory = backfill(scratch, folder.name, sorted(folder.rglob("*.jsonl")))
        facts = memory.recent(100_000, form="fact", scope="all", history=True)
        users, right, false_rules, found = 0, 0, 0, set()
        for fact in reversed(facts):
            turns = [memory.get(cite.cited) for cite in citations.of(memory.context.db, fact.id) if cite.cited]
            rows = [row for turn in turns if turn.origin == "user" and (row := labels.of(turn.text))]
            if fact.origin == "user":
                users, right = users + 1, right + bool(rows)
                false_rules += fact.type in STANDING and not rows
                found |= {row["starts"] for row in rows if row["label"] != "maybe"}
            if show:
                print(f"  {fact.origin:9} {rows[0]['label'] if rows else '':5} {fact.type:11} {fact.text[:240]!r}")
        for conflict in memory.conflicts(limit=100) if show else ():
            print(f"  conflict, as {conflict.reason}: {conflict.older.text[:240]!r} | {conflict.newer.text[:240]!r}")
        wanted = sum(row["label"] != "maybe" for row in labels.rows)
        print(
            f"{folder.name}: {right} of {users} facts of the user's come from a lasting message; {len(found)} of"
            f" {wanted} rules and facts kept; {false_rules} false standing rules; {memory.status().counts['conflicts']}"
            f" open conflicts; {len(facts) - users} facts of the agent's"
        )


def report_issues(file: Path) -> None:
    """The text of an issue, pasted with no word of introduction."""
    issues = [task["prompt"] for task in json.loads(file.read_text("utf-8"))]
    with scratch_memory() as memory:
        facts = [fact for issue in issues for fact in distil(memory.context, issue, origin="user")]
    print(f"{len(issues)} bare issues: {len(facts)} facts, {sum(f.type in STANDING for f in facts)} standing rules")


def main() -> None:
    parser = train_distil.parser_for(__doc__)
    parser.add_argument("--only", choices=[*PROJECTS, "contextbench"])
    parser.add_argument("--show", action="store_true", help="print every fact and conflict")
    options = parser.parse_args()
    for project, other in (PROJECTS, PROJECTS[::-1]):
        if options.only in (None, project):
            examples = train_distil.real_examples(options.sessions, options.labels, other)
            with patch.object(messages, "_weights", return_value=train_distil.train(train_distil.embedder(), examples)):
                report(options.sessions / project, Labels(options.labels, project), show=options.show)
    if options.only in (None, "contextbench"):
        report(options.sessions / "contextbench", Labels(options.labels, "contextbench"), show=options.show)
        report_issues(options.sessions / "contextbench" / "tasks.json")


if __name__ == "__main__":
    main()
