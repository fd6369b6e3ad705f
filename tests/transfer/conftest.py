from pathlib import Path

import pytest

from keptwell import Turn
from keptwell.facts import write
from keptwell.records import Citation, Draft

SKILL = Path(__file__).parents[2] / "examples" / "skills" / "check-links"


@pytest.fixture
def fill(repo):
    """Put something of every kind in a store."""

    def fill(memory):
        memory.remember("we use npm", at="2025-01-01", tags=["tools"])
        memory.remember("we switched from npm to pnpm", at="2025-06-01")
        owner = memory.remember("Priya owns the billing service", vital=True)
        rival = memory.remember("Zoë looks after invoices 請求書")
        memory.settle(owner.id, rival.id, "reopen")
        memory.mark_used([memory.get(owner.id), memory.get(rival.id)])
        memory.forget(memory.remember("The logo is teal", pod="global").id)
        memory.using(workspace="play").remember("The walrus sleeps in src/ice.py")
        [turn] = memory.add_turns("talk", [Turn("user", "We deploy with Argo\nmostly")])
        write.save(memory.context, Draft(text="We deploy with Argo", cites=Citation(turn, 0, 19)))
        memory.pods.attach(memory.pods.create("launch").uid, [owner.id])
        (repo / "guide.md").write_text("# Guide\n\nThe gateway uses Redis for sessions.\n")
        memory.ingest(repo)
        memory.skills.compile(SKILL / "SKILL.md", (SKILL / "ir.json").read_text("utf-8"))
        memory.wait()
        return memory

    return fill


@pytest.fixture
def filled(fill, memory):
    return fill(memory)
