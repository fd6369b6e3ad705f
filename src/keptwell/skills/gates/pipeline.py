"""The one pipeline behind `compile`, `solve`, `learn_skill` and `relearn`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from keptwell.skills.gates import examples
from keptwell.skills.gates.flow import check_effects, check_flow, check_obligations, idle_rules
from keptwell.skills.gates.form import check_coverage, check_quotes, read_procedure, unenforced
from keptwell.skills.procedure import MAX_EXAMPLES, Procedure, walk
from keptwell.skills.records import Diagnostic

MOST_PER_GATE = 25
KEEP_PASSING = "A new version must pass it too: keep the step ids, inputs and outputs, and give new inputs a default."


@dataclass(frozen=True)
class GateResult:
    """`procedure` is set only if every gate passed; `notes` say what the gates cannot vouch for."""

    procedure: Procedure | None = None
    diagnostics: list[Diagnostic] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def pass_gates(ir: Any, source: str, earlier: Procedure | None = None, *, traced: bool = True) -> GateResult:
    """Report together all that can be known together, so that one repair can fix it all.

    With `earlier`, the procedure must also pass that version's examples, and takes them over. Without `traced`, it
    is not held to its source.
    """
    procedure = read_procedure(ir, source)
    if isinstance(procedure, list):
        return GateResult(diagnostics=_gate("schema", procedure))
    flow = _gate("flow", check_flow(procedure))
    effects = _gate("capabilities", check_effects(procedure))
    failed = [
        *_gate("quotes", check_quotes(procedure, source) if traced else []),
        *_gate("coverage", check_coverage(procedure, source) if traced else []),
        *flow,
        *_gate("obligations", check_obligations(procedure)),
        *effects,
        *_gate("types", [] if flow or effects else examples.check_types(procedure)),
    ]
    runs: examples.ExampleRuns = []
    if all(each.gate in ("quotes", "coverage") for each in failed):
        failed += _gate("examples", examples.check_examples(procedure, runs))
    if earlier and not failed:
        inherited = examples.inherited_examples(procedure, earlier)
        problems = examples.failures(procedure, inherited, runs)
        failed = _gate("regression", (f"the active version's {problem}. {KEEP_PASSING}" for problem in problems))
        procedure = procedure.model_copy(update={"examples": [*procedure.examples, *inherited][:MAX_EXAMPLES]})
    if failed:
        return GateResult(diagnostics=failed)
    notes = [*unenforced(procedure), *idle_rules(procedure)]
    reached = {name for _, outcome in runs for name in outcome.steps}
    if missed := [step.id for step in walk(procedure.steps) if step.id not in reached]:
        notes.append(f"Untested: no example reaches {', '.join(missed)}")
    return GateResult(procedure, notes=notes)


def _gate(name: str, problems: Iterable[str]) -> list[Diagnostic]:
    found = list(problems)
    if len(found) > MOST_PER_GATE:
        found[MOST_PER_GATE:] = [f"And {len(found) - MOST_PER_GATE} more."]
    return [Diagnostic(name, problem) for problem in found]
