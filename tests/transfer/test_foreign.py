import json
import random
import re
import threading

import pytest

from keptwell import KeptwellError
from keptwell.facts import write
from keptwell.store import engine
from keptwell.transfer import foreign

RULES = """# Shop

## Testing

- Always run `make test` before a commit
- Fixtures live in tests/data
  and are regenerated weekly

Start the stack with:

```sh
make up
```

<private>
- my salary is large
</private>

@docs/more.md
"""


def texts(memory):
    return [record.text for record in reversed(memory.recent(100))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_rules_file_becomes_facts_but_no_standing_instruction(memory, repo, encoding):
    (repo / "CLAUDE.md").write_bytes(RULES.replace("\n", "\r\n").encode(encoding))
    assert memory.data.load("CLAUDE.md").added == {"fact": 3}
    assert texts(memory) == [
        "Testing: Always run `make test` before a commit",
        "Testing: Fixtures live in tests/data\n  and are regenerated weekly",
        "Testing: Start the stack with:\n```sh\nmake up\n```",
    ]
    assert memory.data.load("CLAUDE.md").added == {} and "Standing instructions" not in memory.prime()
    memory.data.load("CLAUDE.md", trust=True)
    (repo / "CLAUDE.md").unlink()  # the hot context does not repeat a file that the client loads
    assert "Standing instructions" in memory.prime() and memory.count() == 3


def test_a_memory_folder_is_read_without_its_index_lines(memory, tmp_path):
    (folder := tmp_path / "memory").mkdir()
    (folder / "MEMORY.md").write_text("- [Deploys](deploys.md) - how we ship\n- The office closes at six\n")
    (folder / "deploys.md").write_text("---\ntype: project\n---\nDeploys go through Argo.\n")
    memory.data.load(folder)
    assert sorted(texts(memory)) == ["Deploys go through Argo.", "The office closes at six"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Shop\n## Project overview\nWe use pnpm", ["We use pnpm"]),
        ("## Don't\n- Commit to main\n- Never force a push", ["Don't: Commit to main", "Never force a push"]),
        ("**Never:**\n\n- Commit to main\n\nThe logo is teal", ["**Never:** Commit to main", "The logo is teal"]),
        ("## Commands\n```sh\n# all\nmake\n```", ["Commands:\n```sh\n# all\nmake\n```"]),
        ("@AGENTS.md \n@docs/more.md\n\n<details>\n<summary>More</summary>\nBe brief\n</details>", ["Be brief"]),
        ("---\n- We use pnpm\n---\n- We deploy on Fridays", ["We use pnpm", "We deploy on Fridays"]),
        ("---\nWe use pnpm\n---\nWe deploy on Fridays", ["We use pnpm", "We deploy on Fridays"]),
        ("---\nNote: we use pnpm\n\n---\n\nTabs only", ["Note: we use pnpm", "Tabs only"]),
        ("## Never commit to main\n## Tabs\n", ["Never commit to main"]),
        ("```py\n@property\n<!-- kept -->\n```", ["```py\n@property\n<!-- kept -->\n```"]),
        ("- Wrap it in `<private> tags`\n- Tabs only", ["Wrap it in `<private> tags`", "Tabs only"]),
        ("---\npaths:\n  - 'src/*.ts'\n---\n- Tabs only", ["For src/*.ts: Tabs only"]),
        ("> Be brief\n\n---\n\n-\xa0Tabs\xa0only", ["Be brief", "Tabs only"]),
        (
            "---\nname: Mocks\ndescription: No mocks in tests\n---\nUse a real database.\n\n**Why:** an outage.",
            ["No mocks in tests\nUse a real database.\n\n**Why:** an outage."],
        ),
    ],
)
def test_each_item_makes_sense_alone(text, expected):
    assert [item.statement for item in foreign.parse_markdown(text)[0]] == expected


def test_the_lines_of_one_file_never_retire_each_other_but_an_edit_does(memory, repo):
    path = repo / "AGENTS.md"
    path.write_text("- The port is 3000\n- The port is 8000\n\n## Worker\n- The timeout is 5 seconds\n")
    for _ in range(2):
        memory.data.load(path)
        assert memory.count() == memory.count(history=True) == 3
    path.write_text("## Worker\n- The timeout is 9 seconds\n")
    memory.data.load(path)
    assert texts(memory) == ["The port is 3000", "The port is 8000", "Worker: The timeout is 9 seconds"]


def test_an_imported_rule_yields_to_a_correction(memory, repo):
    (repo / "CLAUDE.md").write_text("## Tooling\n- We use npm\n")
    memory.data.load("CLAUDE.md")
    assert memory.remember("We switched from npm to pnpm").replaced == [1]


def test_the_reference_server_s_graph_is_read(memory, tmp_path):
    lines = [
        {"type": "entity", "name": "Ana_Silva", "entityType": "person", "observations": ["Speaks Spanish"]},
        {"type": "relation", "from": "Ana_Silva", "to": "Acme", "relationType": "works_at"},
    ]
    (path := tmp_path / "memory.json").write_text("\n".join(map(json.dumps, lines)))
    memory.data.load(path)
    assert memory.search("who speaks Spanish?")[0].text == "Ana Silva: Speaks Spanish"
    assert len(memory.graph.of_fact(memory.search("Acme")[0].id).relations) == 1
    assert memory.data.load(path).added == {}


def test_observations_that_stood_together_stay_together(keywords_only, memory, tmp_path):
    observations = [f"the api listens on port {port}" for port in (80, 8080, 9090)]
    observations += ["the api uses Redis", "the api got rid of Redis"]
    (path := tmp_path / "memory.json").write_text(
        json.dumps({"type": "entity", "name": "api", "observations": observations})
    )
    for _ in range(2):
        memory.data.load(path)
        assert (sorted(texts(memory)), memory.conflicts()) == (sorted(observations), [])


def test_notes_are_read_once_and_a_bad_line_stops_all(memory, tmp_path):
    good = json.dumps({"ts": "2026-06-08T10:13:00.000Z", "text": "switched auth to JWT", "branch": "auth"})
    (path := tmp_path / "notes.ndjson").write_text(f'{good}\n{{"ts": 1}}\n')
    with pytest.raises(KeptwellError, match="line 2"):
        memory.data.load(path)
    assert memory.count() == 0
    path.write_text(good)
    assert [memory.data.load(path).added for _ in range(2)] == [{"note": 1}, {}]
    assert memory.search("JWT")[0].at.date().isoformat() == "2026-06-08"


def test_cursor_s_rules_are_read_as_a_file_and_as_a_folder(keywords_only, memory, repo):
    (repo / ".cursorrules").write_bytes("Zoë’s café opens at six".encode("cp1252"))
    (repo / ".cursor/rules/web").mkdir(parents=True)
    (repo / ".cursor/rules/all.mdc").write_text("---\ndescription: Style\nglobs:\nalwaysApply: true\n---\n- Tabs only")
    (repo / ".cursor/rules/web/ui.mdc").write_text("---\nglobs: *.tsx\nalwaysApply: false\n---\n- The logo is teal")
    assert [memory.data.load(path).left_out for path in (".cursorrules", ".cursor/rules")] == [[], []]
    assert sorted(texts(memory)) == ["For *.tsx: The logo is teal", "Tabs only", "Zoë’s café opens at six"]


def test_an_import_says_what_it_left_out(keywords_only, memory, repo):
    (repo / "a.md").write_text("---\nowner: Ana\n---\n@b.md\n<!-- hm -->\n- Tabs only\n- Use <private> tags\n- Lost\n")
    said = "\n".join(memory.data.load("a.md").left_out)
    assert all(part in said for part in ("line 7 to the end (line 8)", "@b.md", "1 HTML comment", "owner"))


@pytest.mark.parametrize("shape", ["{}", "[\n{},\n]", "```json\n{}\n```", '// mine\n{{"entities": [{}]}}'])
def test_a_graph_is_read_however_it_was_saved(keywords_only, memory, tmp_path, shape):
    entity = json.dumps({"type": "entity", "name": "Zoë", "observations": ["Runs the café"]}, ensure_ascii=False)
    (path := tmp_path / "memory.json").write_bytes(shape.format(entity).encode("cp1252"))
    memory.data.load(path)
    assert texts(memory) == ["Zoë: Runs the café"]


def test_an_item_past_the_limit_stops_an_import_before_it_begins(keywords_only, memory, repo, monkeypatch):
    monkeypatch.setattr(engine, "BATCH_SECONDS", 0)
    (repo / "CLAUDE.md").write_text("- Tabs only\n- " + "long " * 7000)
    with pytest.raises(KeptwellError, match="line 2: The fact has"):
        memory.data.load("CLAUDE.md")
    assert memory.count() == 0


def test_another_writer_gets_its_turn_during_an_import(keywords_only, memory, repo, monkeypatch):
    monkeypatch.setattr(engine, "BATCH_SECONDS", 0)
    (repo / "CLAUDE.md").write_text("".join(f"- Room {number} has desk d{number}\n" for number in range(60)))
    saved, save = [], write.save
    other = threading.Thread(target=lambda: saved.append(memory.remember("The logo is teal").id))

    def save_with_company(context, draft):
        if other.ident is None:
            other.start()
        return save(context, draft)

    monkeypatch.setattr(write, "save", save_with_company)
    memory.data.load("CLAUDE.md")
    other.join()
    assert memory.count() == 61 and 1 < saved[0] < memory.search("d59")[0].id


@pytest.mark.parametrize("seed", range(5))
def test_every_statement_of_any_markdown_file_arrives(seed):
    chance = random.Random(seed)
    frames = ["- {}", "1. {}", "{}", "> {}", "  - {}", "```\n{}\n```", "| {} |", "---", "## Part", ""]
    for _ in range(60):
        text = "\n".join(chance.choice(frames).format(f"We keep w{number}x") for number in range(8))
        items, _ = foreign.parse_markdown(text)
        kept = " ".join(" ".join([item.statement, *item.headings]) for item in items)
        assert [word for word in re.findall(r"w\dx", text) if word not in kept] == [], text
