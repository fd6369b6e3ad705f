import json

import pytest
from procedures import EXAMPLES, SOURCE, coded, guarded, step, tidy

from keptwell.limits import REPLY_CHARS
from keptwell.skills import brief
from keptwell.skills.gates.pipeline import pass_gates
from keptwell.skills.lowering import lower
from keptwell.skills.procedure import Procedure
from keptwell.skills.sandbox import MODULES

JOB = "Do the job."
EXAMPLE = tidy()["examples"][0]


def refusal(ir, source=SOURCE, earlier=None):
    """The one gate that refuses the IR, and all that it says."""
    verdict = pass_gates(ir, source, earlier)
    assert verdict.procedure is None
    (gate,) = {each.gate for each in verdict.diagnostics}
    return gate, "\n".join(each.message for each in verdict.diagnostics)


def test_a_sound_procedure_passes_and_takes_in_the_rules_it_cites():
    verdict = pass_gates(json.dumps(tidy()), SOURCE)
    assert verdict.diagnostics == []
    assert [rule.quote for rule in verdict.procedure.rules][-2:] == ["Names must be unique.", "Never invent a column."]
    assert verdict.notes == ['Unenforced: "Never invent a column." (it lives only in a prompt)']


@pytest.mark.parametrize(
    ("gate", "ir", "advice"),
    [
        ("schema", tidy(unique={"colour": "red"}), "step unique.colour: there is no such field"),
        ("quotes", tidy(rules=[{"id": "x", "level": "may", "quote": "Read the TSV file."}]), "read the csv file"),
        ("coverage", tidy(unique={"rules": ["r2"]}), 'r4 "Names must be unique." is not covered'),
        ("flow", tidy(unique={"message": "Bad names: {nmes}"}), "step unique: nmes is not defined on every path"),
        ("obligations", tidy(deliverables=[]), "has tidy.csv written. Add it to `deliverables`"),
        ("capabilities", tidy(capabilities={"read": ["*.csv"], "write": ["out/*"]}), "Add that to capabilities.write"),
        ("types", tidy(done={"outputs": {"rows": "path"}}), "step done: Object of type `str` is not assignable"),
        ("examples", tidy(done={"outputs": {"rows": "len(rows) + 1"}}), "is false: outputs is {'rows': 2}"),
    ],
)
def test_each_gate_alone_refuses_its_fault(gate, ir, advice):
    refused_by, said = refusal(ir)
    assert refused_by == gate
    assert advice in said


@pytest.mark.parametrize(
    ("ir", "advice"),
    [
        ("{not json", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ([], "The IR: Input should be"),
        (tidy(intent="\ud83d"), "not valid JSON"),
        (tidy(read={"code": "#" * 200_001}), "over 200,000 characters"),
        (tidy(read={"id": "name"}), "2 steps have the id name"),
        (tidy(read={"code": "x = ("}), "step read: code: '(' was never closed"),
        (tidy(read={"code": "return 1"}), "End the run with a return step"),
        (tidy(unique={"that": "1):\n    pass\nif (1"}), "step unique: that:"),
        (tidy(name={"prompt": "Name {header[0]}"}), "{header[0]} is not a plain name"),
        (tidy(name={"schema": {"type": "string", "pattern": "(a+)+$"}}), "step name.schema.pattern"),
        (tidy(name={"into": "class"}), "class is a Python keyword"),
        (tidy(inputs={"cwd": {"type": "string"}}), "inputs.cwd"),
        (tidy(read={"code": f"key = 'ghp_{'a1B2c3' * 6}'"}), "cannot hold a secret"),
    ],
    ids=range(14),
)
def test_malformed_ir_gets_advice(ir, advice):
    gate, said = refusal(ir)
    assert gate == "schema"
    assert advice in said
    assert "ghp_a1B2" not in said


def test_a_step_must_trace_to_a_rule_and_a_numbered_step_cannot_be_waived():
    waived = {"id": "r1", "level": "must", "quote": "Read the CSV file.", "waived": "too hard"}
    gate, said = refusal(tidy(read={"rules": []}, rules=[waived]))
    assert gate == "coverage"
    assert "step read traces to no rule" in said
    assert "is a numbered step that nothing carries out" in said


def test_a_prohibition_cannot_be_softened_but_can_be_waived_in_the_open():
    rule = {"id": "r5", "level": "may", "quote": "never  INVENT a column"}
    assert "Set the level of rule r5 to never" in refusal(tidy(rules=[rule]))[1]
    verdict = pass_gates(
        tidy(name={"rules": ["r2"]}, rules=[rule | {"level": "never", "waived": "cannot tell"}]), SOURCE
    )
    assert verdict.notes == ['Waived: "never  INVENT a column" (cannot tell)']


def test_a_listed_rule_is_waived_by_its_id_as_the_diagnostic_says():
    uncited = {"rules": ["r2"]}
    assert '{"id": "r5", "waived": "why"}' in refusal(tidy(name=uncited))[1]
    verdict = pass_gates(tidy(name=uncited, rules=[{"id": "r5", "waived": "why"}]), SOURCE)
    assert verdict.notes == ['Waived: "Never invent a column." (why)']
    assert refusal(tidy(rules=[{"id": "r77", "waived": "why"}]))[0] == "schema"


def test_the_brief_holds_as_much_of_the_source_as_fits_in_a_reply():
    assert brief.write_brief(SOURCE, None, None, []).endswith(SOURCE.strip())
    long = brief.write_brief(SOURCE + "More words. " * 5000, None, None, [])
    assert "The source, cut short" in long and len(long) < REPLY_CHARS


@pytest.mark.parametrize(
    ("steps", "advice"),
    [
        ([step("a", "code", code="if text:\n    x = 1"), step("b", "code", code="y = x")], "step b: x is not defined"),
        ([step("a", "code", code="count += 1")], "count is not defined"),
        (
            [
                step("a", "loop", over="text", max=3, steps=[step("b", "code", code="x = item")]),
                step("c", "code", code="y = x"),
            ],
            "step c: x is not defined",
        ),
        ([step("a", "code", code="while True:\n    pass")], "`while` has no bound"),
        ([step("a", "code", code="kw_approved_1 = True")], "Keptwell's own"),
        ([step("a", "slot", prompt="?", schema={"type": "integer"}, into="text")], "text is both str and int"),
        ([step("a", "return", summary="."), step("b", "code", code="x = 1")], "step b can never run"),
    ],
)
def test_flow_follows_every_path(steps, advice):
    gate, said = refusal(guarded("job", *steps), JOB)
    assert gate == "flow"
    assert advice in said


def test_every_path_must_return():
    ir = tidy()
    del ir["steps"][-1]
    assert "no return step" in pass_gates(ir, SOURCE).diagnostics[0].message


def test_a_deliverable_must_be_written_on_every_path():
    ir = tidy()
    ir["steps"][3] = step("maybe", "branch", when="rows", then=[ir["steps"][3]])
    gate, said = refusal(ir)
    assert gate == "obligations"
    assert "tidy.csv is not written on every path" in said


def test_a_path_that_always_raises_owes_no_deliverable():
    ir = tidy()
    stop = step("stop", "code", code="raise ValueError('no rows')")
    ir["steps"][3] = step("maybe", "branch", when="rows", then=[ir["steps"][3]], otherwise=[stop])
    assert pass_gates(ir, SOURCE).diagnostics == []


def test_an_approval_must_come_before_its_effect():
    source = "Ask for approval before you overwrite the log."
    ask = step("may", "ask", question="Overwrite?", into="agreed", approves=["write"])
    write = step("write", "code", code="write_text('log', '')")
    for steps, advice in [
        ([write, ask], "step write can run before may"),
        ([write], "Cite it in an ask step"),
        ([ask | {"approves": []}, write], "list in `approves`"),
    ]:
        gate, said = refusal(guarded("job", *steps, write=["log"]), source)
        assert (gate, advice in said) == ("obligations", True)
    assert pass_gates(guarded("job", ask, write, write=["log"]), source).procedure


@pytest.mark.parametrize(
    ("code", "capabilities", "advice"),
    [
        ("run(['git', 'push', text])", {"commands": ["git log *"]}, "it runs `git push *`"),
        ("run(text.split())", {}, "it runs a program"),
        ("x = 1", {"commands": ["* --help"]}, "must begin with a program's name"),
        ("x = 1", {"read": ["../*"]}, "must be relative"),
        ("x = 1", {"read": ["/etc/*"]}, "must be relative"),
        ("x = 1", {"write": [".git/hooks/*"]}, "No skill may write to .git"),
        ("read_text('.env')", {"read": ["**"]}, "it uses read_text on .env"),
        ("open('a')", {}, "cannot use open()"),
        ("import subprocess", {}, "no module subprocess"),
    ],
)
def test_effects_must_fit_the_capabilities(code, capabilities, advice):
    gate, said = refusal(coded("job", code, **capabilities), JOB)
    assert gate == "capabilities"
    assert advice in said


def test_the_modules_that_the_brief_promises_are_there():
    ir = coded("job", f"import {', '.join(MODULES)}")
    ir["examples"][0]["inputs"] = {}
    assert pass_gates(ir, JOB).diagnostics == []


def test_examples_must_test_something_and_say_what_they_lack():
    assert "No example tests a result" in refusal(tidy(examples=[EXAMPLE | {"assertions": ["1 == 1"]}]))[1]
    assert 'add {"step": "name", "value": ...}' in refusal(tidy(examples=[EXAMPLE | {"answers": []}]))[1]
    assert "but it succeeded" in refusal(tidy(examples=[EXAMPLE, EXAMPLE | {"fails": "Bad names"}]))[1]


def test_no_gate_runs_a_program_or_writes_outside_its_scratch_folder(tmp_path):
    mark = tmp_path / "mark"
    ir = coded("job", f"run(['touch', {str(mark)!r}])", commands=["touch *"])
    ir["examples"][0]["inputs"] = {}
    assert "and its output to the example's commands" in refusal(ir, JOB)[1]
    ir["examples"][0]["commands"] = [{"command": "touch *"}]
    assert pass_gates(ir, JOB).procedure
    ir["examples"][0]["files"] = {str(mark): "x"}
    assert "outside the working folder" in refusal(ir, JOB)[1]
    assert not mark.exists()


def test_lowering_is_deterministic_and_keeps_strings_as_they_are():
    ir = coded("job", 'import re\nresult = """a\n  b""" + f"""\n{text}"""')
    ir["examples"].append({"inputs": {"text": "'\"{c}"}, "assertions": ["outputs['result'] == 'a\\n  b\\n\\'\"{c}'"]})
    procedure = pass_gates(ir, JOB).procedure
    again = Procedure.model_validate_json(procedure.as_json())
    assert (lower(again), again.digest()) == (lower(procedure), procedure.digest())


def test_loops_end_when_told_and_fail_past_their_bound():
    guess = step("guess", "slot", prompt="?", schema={"type": "string"}, into="result")
    ir = guarded("job", step("retry", "loop", max=2, until="result == 'ok'", steps=[guess]))
    bad, good = ({"step": "guess", "value": value} for value in ("no", "ok"))
    ir["examples"] += [
        {"answers": [bad, good], "assertions": ["steps.count('guess') == 2"]},
        {"answers": [bad], "fails": "step retry: `result == 'ok'` is still false after 2 rounds"},
    ]
    assert pass_gates(ir, JOB).diagnostics == []


def test_the_example_in_the_brief_passes():
    assert pass_gates(brief.EXAMPLE, brief.EXAMPLE_SOURCE).diagnostics == []


@pytest.mark.parametrize("folder", sorted(EXAMPLES.glob("*/")), ids=lambda folder: folder.name)
def test_the_shipped_examples_pass_with_every_step_tested(folder):
    verdict = pass_gates((folder / "ir.json").read_text(), (folder / "SKILL.md").read_text())
    assert (verdict.diagnostics, verdict.notes) == ([], [])


def test_the_example_in_the_manual_passes():
    manual = (EXAMPLES.parent.parent / "docs/reference/skill-ir.md").read_text(encoding="utf-8")
    source, ir = (manual.split(f"```{language}\n")[1].split("```")[0] for language in ("markdown", "json"))
    assert pass_gates(ir, source).diagnostics == []
