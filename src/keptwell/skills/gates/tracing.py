"""Gates 2 and 3: rules are the source's own words, and steps and mandates account for each other."""

import difflib
from collections.abc import Iterator

from keptwell.skills.ir.procedure import AgentStep, Procedure, ReturnStep, Rule, SlotStep, walk
from keptwell.skills.source import Mandate, mandates, plain

# A quote of part of a mandate stands for it if it is at least this share of it.
LEAST_SHARE = 0.5


def with_cited_mandates(procedure: Procedure, source: str) -> Procedure:
    """Copy in the draft's rules that the author cites by id alone."""
    missing = _cited(procedure) - {rule.id for rule in procedure.rules}
    copied = [each.rule for each in mandates(source) if each.rule.id in missing]
    return procedure.model_copy(update={"rules": [*copied, *procedure.rules]})


def check_quotes(procedure: Procedure, source: str) -> Iterator[str]:
    text = plain(source)
    for rule in procedure.rules:
        quote = plain(rule.quote)
        if not quote or quote not in text:
            lines = [plain(line) for line in source.splitlines()]
            close = difflib.get_close_matches(quote, lines, n=1, cutoff=0.5)
            hint = f' The nearest line is "{close[0][:200]}".' if close else ""
            yield f"rule {rule.id}: its quote is not in the source. Copy the exact words.{hint}"


def check_coverage(procedure: Procedure, source: str) -> Iterator[str]:
    rules = {rule.id: rule for rule in procedure.rules}
    cited = _cited(procedure)
    for name in sorted(cited - set(rules)):
        yield f"There is no rule {name}. Cite one from the draft, or add it to `rules`."
    for step in walk(procedure.steps):
        if not step.rules and not isinstance(step, ReturnStep):
            yield f"step {step.id} traces to no rule. Put the id of one in its `rules`."
    for name in procedure.capabilities.rules:
        if name in rules and rules[name].level != "never":
            yield f"capabilities.rules: limits can only enforce a never rule. Cite {name} in a step."
    quotes = [(rule, plain(rule.quote)) for rule in procedure.rules]
    for mandate in mandates(source):
        demanded = plain(mandate.rule.quote)
        standing = [rule for rule, quote in quotes if _stands_for(quote, demanded)]
        if problem := _uncovered(mandate, standing, cited):
            yield f'{mandate.rule.id} "{mandate.rule.quote[:160]}" {problem}'


def unenforced(procedure: Procedure) -> list[str]:
    """The rules that no code holds a run to. Gates prove structure, not meaning."""
    coded = (s for s in walk(procedure.steps) if not isinstance(s, SlotStep | AgentStep))
    enforced = {name for step in coded for name in step.rules} | set(procedure.capabilities.rules)
    cited, notes = _cited(procedure), []
    for rule in procedure.rules:
        if rule.waived:
            notes.append(f'Waived: "{rule.quote[:160]}" ({rule.waived})')
        elif rule.level == "never" and rule.id not in enforced:
            where = "it lives only in a prompt" if rule.id in cited else "nothing cites it"
            notes.append(f'Unenforced: "{rule.quote[:160]}" ({where})')
    return notes


def _cited(procedure: Procedure) -> set[str]:
    by_steps = {name for step in walk(procedure.steps) for name in step.rules}
    return by_steps | set(procedure.capabilities.rules)


def _uncovered(mandate: Mandate, standing: list[Rule], cited: set[str]) -> str | None:
    level = mandate.rule.level
    binding = [r for r in standing if r.level == level or (mandate.numbered and r.level != "may")]
    if standing and not binding:
        return f"is a {level} rule. Set the level of rule {standing[0].id} to {level}."
    if any(rule.id in cited or (rule.waived and not mandate.numbered) for rule in binding):
        return None
    if mandate.numbered:
        return "is a numbered step that nothing carries out. Cite it in a step's `rules`."
    waiver = f'{{"id": "{mandate.rule.id}", "waived": "why"}}'
    return f"is not covered. Cite it in a step's `rules`, or put {waiver} in the top-level `rules`."


def _stands_for(quote: str, demanded: str) -> bool:
    return demanded in quote or (quote in demanded and len(quote) >= len(demanded) * LEAST_SHARE)
