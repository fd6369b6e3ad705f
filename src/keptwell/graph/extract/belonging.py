"""Rules for what belongs to whom, and to what: owns, part of."""

from keptwell.graph.extract.clauses import Clause, human, is_thing
from keptwell.graph.extract.found import OTHERS, Claim, Name
from keptwell.graph.extract.kinds import is_agent_noun, names_software, proper_name
from keptwell.graph.extract.phrases import word_at


def owns(clause: Clause) -> list[Claim]:
    """Priya owns the billing service. Marco is responsible for search."""
    objects = clause.objects()
    if not objects or clause.past or clause.future:
        return []
    literal = clause.verb.startswith(("own", "co-own"))
    if clause.verb.startswith(("responsible", "in charge", "the ")) and not clause.passive:
        return []
    # "The pool maintains a list" is no ownership, but "marco maintains the gateway" is.
    surely = literal or word_at(clause.after, 0) not in ("a", "an", "its")
    owners = [human(item, surely=surely) or (item.name if literal else None) for item in clause.subjects]
    subjects = [name for name in owners if name and name.concrete]
    return _ownership(clause, subjects, [proper_name(item) for item in objects], objects[-1].end)


def owned_by(clause: Clause) -> list[Claim]:
    """Search is owned by the platform team. The owner of search is Marco."""
    objects = clause.objects()
    if not objects or clause.past or clause.future or (clause.verb.endswith(" by") and not clause.passive):
        return []
    if " with" in clause.verb and not clause.verb.endswith("ownership"):
        return []
    surely = clause.verb.startswith(("own", "maintain"))
    owners = [name for item in objects if (name := human(item, surely=surely))]
    if not owners and clause.verb.startswith("belong"):
        return part_of(clause) if names_software(objects[0]) or any(name.concrete for name in clause.actors) else []
    return _ownership(clause, owners, [name for name in clause.actors if not name.human], objects[-1].end)


def owner_of(clause: Clause) -> list[Claim]:
    """The owner of search is Marco."""
    owned = clause.phrase()
    owner = owned and clause.following(owned.end, "is now", "is")
    name = owner and clause.ends_at(owner.end) and human(owner, surely=False)
    return [Claim(name, "owns", owned.name)] if owned and name and clause.bare else owns(clause)


def part_of(clause: Clause) -> list[Claim]:
    """The ledger is part of the billing service. Ana is on the platform team."""
    whole = clause.objects()[:1]
    if not whole or clause.past or clause.future or not (clause.passive or clause.verb.startswith("belong")):
        return []
    in_team = whole[0].name.type == "team"
    parts = [(in_team and human(item, surely=True)) or item.name for item in clause.subjects if not item.abstract]
    return clause.claims(parts, "part_of", [proper_name(whole[0])], whole[0].end) if is_thing(whole[0]) else []


def works_in(clause: Clause) -> list[Claim]:
    """Amir works on the growth team."""
    team = clause.phrase()
    if not team or team.name.type != "team":
        return []
    people = [name for item in clause.subjects if (name := human(item, surely=True))]
    return clause.claims(people, "part_of", [team.name], team.end)


def consists_of(clause: Clause) -> list[Claim]:
    """The platform consists of the api and the worker."""
    parts = clause.objects()
    if clause.verb.startswith(("include", "contain")):
        in_service = [name.type for name in clause.actors] == ["service"]
        parts = [item for item in parts if item.name.type == "service" or (in_service and is_agent_noun(item))]
    if not parts or clause.past or clause.future:
        return []
    return clause.claims([item.name for item in parts], "part_of", clause.actors, parts[-1].end)


def _ownership(clause: Clause, owners: list[Name], things: list[Name], end: int) -> list[Claim]:
    found = clause.claims(owners, "owns", things, end)
    changed_hands = found and clause.says_now(end) and not clause.verb.startswith("co-")
    return found + [Claim(OTHERS, "owns", thing, denied=True) for thing in things if changed_hands]
