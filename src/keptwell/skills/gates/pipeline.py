"""The one pipeline behind `compile`, `solve`, `learn_skill` and `relearn`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from keptwell.skills.gates import examples
from keptwell.skills.gates.effects import check_effects
from keptwell.skills.gates.examples import idle_rules
from keptwell.skills.gates.flow import check_flow, check_obligations
from keptwell.skills.gates.form import check_form, read_procedure
from keptwell.skills.gates.tracing import (
    check_coverage,
    check_quotes,
    unenforced,
    with_cited_mandates,
)
from keptwell.skills.ir.procedure import Procedure, walk
from keptwell.skills.records import Diagnostic

MOST_PER_GATE = 25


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
    parsed = read_procedure(ir, source)
    if failed := _gate("schema", parsed if isinstance(parsed, list) else check_form(parsed)):
        return GateResult(diagnostics=failed)
    assert isinstance(parsed, Procedure)
    procedure = with_cited_mandates(parsed, source)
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
    reached: set[str] = set()
    if all(each.gate in ("quotes", "coverage") for each in failed):
        failed += _gate("examples", examples.check_examples(procedure, reached))
    if earlier and not failed:
        inherited = examples.inherited_examples(procedure, earlier)
        failed = _gate("regression", examples.check_inherited(procedure, inherited, reached))
        procedure = examples.with_examples(procedure, inherited)
    if failed:
        return GateResult(diagnostics=failed)
    return GateResult(procedure, notes=[*unenforced(procedure), *idle_rules(procedure), *_untested(procedure, reached)])


def _gate(name: str, problems: Iterable[str]) -> list[Diagnostic]:
    found = list(problems)
    if len(found) > MOST_PER_GATE:
        found[MOST_PER_GATE:] = [f"And {len(found) - MOST_PER_GATE} more."]
    return [Diagnostic(name, problem) for problem in found]


def _untested(procedure: Procedure, reached: set[str]) -> list[str]:
    missed = [step.id for step in walk(procedure.steps) if step.id not in reached]
    return [f"Untested: no example reaches {', '.join(missed)}"] if missed else []
