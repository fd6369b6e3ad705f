import pytest
from procedures import SOURCE, tidy

from keptwell.errors import InvalidInput
from keptwell.skills.gates.pipeline import pass_gates
from keptwell.skills.source import amended, mandates, parse_source, read_source

DOCUMENT = """\
---
name: ship-it
description: You must not read this as a rule.
---
Shipping is how work reaches people.

## Step 1: Prepare

1. **Build** the wheel, e.g. With hatch. It takes a minute.
2. Match `^v[0-9]*$` against
   the tag.

The tree MUST be clean. Do not force-push. If you don't have a key, skip signing. Must we sign?

| Excuse | Answer |
|---|---|
| It always works | It never does |

```sh
# never run this
```

```
1. CHECK: the upload
```
"""


def test_numbered_steps_and_binding_sentences_are_found_but_not_tables_or_code():
    assert [(each.rule.level, each.numbered, each.rule.quote) for each in mandates(DOCUMENT)] == [
        ("must", True, "Step 1: Prepare"),
        ("must", True, "Build the wheel, e.g. With hatch."),
        ("must", True, "Match `^v[0-9]*$` against the tag."),
        ("must", False, "The tree MUST be clean."),
        ("never", False, "Do not force-push."),
        ("must", True, "CHECK: the upload"),
        ("must", False, "If you don't have a key, skip signing."),
    ]


def test_a_request_demands_all_it_says_and_an_amendment_keeps_the_ids():
    source = amended("Count the words. Never count code.", "Also count lines")
    assert [(each.rule.id, each.rule.quote) for each in mandates(source)] == [
        ("r1", "Count the words."),
        ("r2", "Never count code."),
        ("r3", "Also count lines"),
    ]


def test_broken_front_matter_is_a_warning():
    source = parse_source("---\r\nname: My Skill 2\r\ndescription: Use when: anything\r\n---\r\n1. Go.")
    assert source.signature == "my_skill_2"
    assert [warning.split()[1] for warning in source.warnings] == ["front", "name"]


def test_a_folder_is_read_and_its_companions_are_named(tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "SKILL.md").write_text(DOCUMENT, encoding="utf-8-sig")
    source = read_source(tmp_path)
    assert source.signature == "ship_it"
    assert "scripts" in source.warnings[0]


@pytest.mark.parametrize("text", ["", "---\nname: a\n---\n", "x" * 100_001], ids=["empty", "no body", "long"])
def test_an_unusable_source_is_refused(text):
    with pytest.raises(InvalidInput):
        parse_source(text)


def test_every_order_in_a_step_is_a_rule():
    source = """\
1. Run the tests. Then bump the version. Tag the commit. This takes a while.
   - sign the tag

   The notes should name it.
2. Push.

Celebrate afterwards.
"""
    assert [(each.rule.id, each.rule.quote) for each in mandates(source)] == [
        ("r1", "Run the tests."),
        ("r2", "Push."),
        ("r3", "Then bump the version."),
        ("r4", "Tag the commit."),
        ("r5", "sign the tag"),
        ("r6", "The notes should name it."),
    ]


def test_a_procedure_that_leaves_out_a_steps_second_order_is_refused():
    source = SOURCE.replace("Read the CSV file.", "Read the CSV file. Drop its blank rows.")
    (diagnostic,) = pass_gates(tidy(), source).diagnostics
    assert '"Drop its blank rows." is not covered' in diagnostic.message


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("cp1252", "\n"), ("utf-16", "\r\n"), ("utf-8", "\r\n"), ("utf-8", "\r")]
)
def test_a_source_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    text = f"{SOURCE}Keep the café’s “résumé” column."
    (tmp_path / "SKILL.md").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert read_source(tmp_path) == parse_source(text)
