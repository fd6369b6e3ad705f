"""Rules for what has changed: moves, replacements, removals, handovers and new names."""

from keptwell.graph.extract import words
from keptwell.graph.extract.clauses import Clause, human, tool
from keptwell.graph.extract.found import OTHERS, SAME_AS, WE, Claim, Name
from keptwell.graph.extract.phrases import Phrase, word_at
from keptwell.graph.extract.shapes import is_region
from keptwell.graph.extract.technologies import is_host

_FROM = ("from", "off of", "off", "out of")
_DATING = words.CALENDAR | words.words("in on last this yesterday today")
_TO = ("to", "onto", "into", "and onto", "and on to")


def moved(clause: Clause) -> list[Claim]:
    """Billing moved from Postgres to CockroachDB. We migrated CI off Jenkins. Switched to pnpm."""
    if clause.negated or clause.future or (clause.verb.endswith("ing") and not (clause.bare or clause.passive)):
        return []
    movers, start = ([WE] if clause.bare else clause.actors), 0
    if moved_thing := clause.phrase():
        if not (clause.bare or clause.actors) or moved_thing.abstract:
            return []
        is_own_part = moved_thing.determiner == "its" and moved_thing.head in words.ROLE_NOUNS
        movers, start = (movers if is_own_part else [moved_thing.name]), moved_thing.end
    old, new, end = _route(clause, start)
    if clause.verb.endswith("ownership"):
        return handed_over(clause)
    if old and new and (handover := _handover(movers, old, new)):
        return handover
    movers = _narrowed(clause, movers, end)
    if any(name.human or name.type in ("file", "symbol") for name in movers):
        return []
    if old and not new and word_at(clause.after, end) == "," and clause.after[end + 1 : end + 3] == ["it", "'s"]:
        new = clause.following(end + 3, "on") or clause.phrase(end + 3)
    technical = clause.verb.startswith(("migrat", "port", "switch")) or any(n.type == "service" for n in movers)
    before, after = _tools(old, new, technical=technical)
    if clause.verb.endswith("ing"):  # under way: the old one is still in use
        return [Claim(name, _predicate(after), after) for name in movers if after]
    rehoused = after and not before and is_host(after.text) and clause.ends_at(_after_date(clause, end))
    return _switch(movers, before, after) + [Claim(name, "runs_on", OTHERS, True) for name in movers if rehoused]


def completed(clause: Clause) -> list[Claim]:
    """The migration from Jest to Vitest is complete."""
    old, new, end = _route(clause, 0)
    outcome = [word.lower() for word in clause.after[end : end + 3] if word.lower() not in words.ADVERBS][:2]
    if not clause.bare or not (outcome[:1] == ["is"] and outcome[-1] in ("complete", "completed", "done", "finished")):
        return []
    return _switch([WE], *_tools(old, new, technical=clause.verb.endswith("migration")))


def replaced(clause: Clause) -> list[Claim]:
    """We replaced Jest with Vitest. Vitest replaced Jest. Jest was replaced by Vitest."""
    if clause.negated or clause.future:
        return []
    first = clause.phrase()
    if clause.passive:
        new = clause.following(0, "by", "with", *(["for"] if clause.verb.startswith("swapped") else []))
        olds = clause.subjects
    elif first and (new := clause.following(first.end, "with", "by", "for", "out for")) and _has_agent(clause):
        olds = [first]
    else:
        new, olds = (clause.subjects[0] if len(clause.subjects) == 1 else None), clause.objects()
    if not new or not olds or new.name == WE or new.abstract:
        return []
    end = new.end if clause.passive or (olds == [first] and new not in clause.subjects) else olds[-1].end
    users = [name for name in clause.actors if name.type == "service" and new not in clause.subjects]
    users = _narrowed(clause, users if users and not clause.passive else [WE], end)
    return [claim for old in olds if not old.abstract for claim in _replacement(users, old, new)]


def dropped(clause: Clause) -> list[Claim]:
    """We dropped Redis. Dropped Jira in favour of Linear. Redis was removed from the api."""
    if clause.negated or clause.future:
        return []
    if clause.passive:
        olds, users, end = clause.subjects, [WE], 0
    else:
        olds = clause.objects()
        users, end = [WE] if clause.bare else clause.actors, olds[-1].end if olds else 0
    if (place := clause.following(end, "from", "in")) and not place.abstract and users == [WE]:
        users, end = [place.name], place.end
    new = clause.following(end, "in favour of", "in favor of", "for", "and replaced it with")
    after = new and (new.technology if word_at(clause.after, end) == "for" else tool(new))
    if not after and not clause.ends_at(end):
        return []
    gone = [item.name for item in olds if item.name.type in ("technology", "service")]
    users = [user for user in users if not user.human]
    return [claim for name in gone for claim in _switch(users, name, after or None)]


def took_over(clause: Clause) -> list[Claim]:
    """Marco took over billing from Priya. Unleash has taken over from LaunchDarkly."""
    if clause.negated or clause.future or len(clause.subjects) != 1:
        return []
    new = clause.subjects[0]
    thing = clause.following(0, "ownership of") or clause.phrase()
    old = clause.following(thing.end if thing else 0, "from")
    if new.name.type == "technology":
        return _replacement([WE], old, new) if old else []
    owner = human(new, surely=True)
    if not thing or not owner or thing.abstract:
        return []
    former = (old and human(old, surely=True)) or OTHERS
    return [Claim(owner, "owns", thing.name), Claim(former, "owns", thing.name, denied=True)]


def handed_over(clause: Clause) -> list[Claim]:
    """Priya handed billing over to Marco. Billing was transferred to the payments team."""
    start = 1 if word_at(clause.after, 0) in ("over", "off") else 0
    of_subject = clause.passive or clause.verb.endswith("ownership")
    thing = clause.subjects[0] if of_subject and clause.subjects else clause.phrase(start)
    if clause.negated or clause.future or not thing or thing.abstract:
        return []
    old, new, _ = _route(clause, start if of_subject else thing.end)
    old = old or (clause.subjects[0] if clause.subjects and not of_subject else None)
    owner, former = new and human(new, surely=False), old and human(old, surely=False)
    if not owner or not (thing.name.concrete or "over" in clause.after or clause.verb.endswith("ownership")):
        return []
    return [Claim(owner, "owns", thing.name), Claim(former or OTHERS, "owns", thing.name, denied=True)]


def changed_team(clause: Clause) -> list[Claim]:
    """Lucia joined the platform team. Lucia left the platform team."""
    team = clause.phrase()
    if not team or team.name.type != "team" or clause.negated or not clause.ends_at(_after_date(clause, team.end)):
        return []
    people = [name for item in clause.subjects if (name := human(item, surely=True))]
    return [Claim(name, "part_of", team.name, denied=clause.verb == "left") for name in people]


def renamed(clause: Clause) -> list[Claim]:
    """Billing-api was renamed to payments-api. We renamed the ledger service to books."""
    if clause.negated or clause.future:
        return []
    old = clause.phrase() if _has_agent(clause) and not clause.passive else None
    if old:
        new = clause.following(old.end, "to", "as")
    else:
        old = clause.following(0, "from") or (clause.subjects[0] if len(clause.subjects) == 1 else None)
        start = old.end if old and old not in clause.subjects else 0
        new = clause.following(start, "to", "as") or clause.phrase()
    return _same(old, new)


def also_called(clause: Clause) -> list[Claim]:
    """The ledger service is also known as books. The ledger service is now called books."""
    if clause.negated or clause.future or len(clause.subjects) != 1:
        return []
    if clause.verb == "called" and not (clause.passive and clause.helpers & {"now", "also"}):
        return []
    subject, other = clause.subjects[0], clause.phrase()
    if other is None or not clause.ends_at(other.end):
        return []
    keeps_name = clause.verb in ("called", "known as") and "now" not in clause.helpers
    return _same(other, subject) if keeps_name else _same(subject, other)


def _same(alias: Phrase | None, name: Phrase | None) -> list[Claim]:
    if not alias or not name or WE in (alias.name, name.name) or alias.abstract or name.abstract:
        return []
    if not alias.name.concrete and alias.name.text.lower() in words.CODE_NOUNS:
        return []
    kind = name.name.type if name.name.concrete else alias.name.type
    return [Claim(Name(alias.name.text, kind), SAME_AS, Name(name.name.text, kind))]


def _has_agent(clause: Clause) -> bool:
    """Whether the subject is who made the change, and not a party to it."""
    return clause.ours or any(item.name.type == "service" or human(item, surely=False) for item in clause.subjects)


def _route(clause: Clause, start: int) -> tuple[Phrase | None, Phrase | None, int]:
    """Where from and where to, in either order, and the end of both."""
    old = clause.following(start, *_FROM)
    new = clause.following(old.end if old else start, *_TO)
    if new and not old:
        old = clause.following(new.end, *_FROM)
    return old, new, max(old.end if old else start, new.end if new else start)


def _after_date(clause: Clause, at: int) -> int:
    """Step over "in March", "last week" and "on 2026-03-04"."""
    while (word := word_at(clause.after, at)) in _DATING or word[:1].isdigit():
        at += 1
    return at


def _narrowed(clause: Clause, users: list[Name], end: int) -> list[Name]:
    """ "For email" and "in the importer" confine our change to that part of the project."""
    part = clause.following(end, "for", "in", "on")
    return [part.name] if users == [WE] and part and not part.abstract else users


def _handover(things: list[Name], old: Phrase, new: Phrase) -> list[Claim]:
    if not (old.name.human or new.name.human):
        return []
    former, owner = human(old, surely=False), human(new, surely=False)
    if not former or not owner:
        return []
    found = []
    for thing in things:
        if thing.human or (former.type == "team" and thing.type == "concept" and thing.text.istitle()):
            person = Name(thing.text, "person")
            found += [Claim(person, "part_of", former, denied=True), Claim(person, "part_of", owner)]
        else:
            found += [Claim(former, "owns", thing, denied=True), Claim(owner, "owns", thing)]
    return found


def _tools(old: Phrase | None, new: Phrase | None, *, technical: bool) -> tuple[Name | None, Name | None]:
    """Both ends of a move as technologies. A known one at either end vouches for the other."""
    ends = [end for end in (old, new) if end]
    vouched = any(end.technology for end in ends)
    if not vouched and not (technical and all(tool(end) or end.head in words.HOST_NOUNS for end in ends)):
        return None, None

    def name(end: Phrase | None) -> Name | None:
        return None if end is None or end.abstract or end.name.type == "file" else tool(end) or end.name

    return name(old), name(new)


def _replacement(users: list[Name], old: Phrase, new: Phrase) -> list[Claim]:
    if old.name.human or new.name.human:
        return []
    kinds = {old.name.type, new.name.type}
    if kinds in ({"service"}, {"file"}, {"symbol"}) or (
        kinds == {"service", "concept"} and old.definite and new.definite
    ):
        return [Claim(new.name, "replaced", old.name)]
    return _switch(users, *_tools(old, new, technical=True))


def _switch(users: list[Name], old: Name | None, new: Name | None) -> list[Claim]:
    if old == new:  # a new version of the same thing
        old = None
    found = [Claim(user, "uses", old, denied=True) for user in users if old]
    found += [Claim(user, _predicate(new), new) for user in users if new]
    return [*found, Claim(new, "replaced", old)] if old and new else found


def _predicate(name: Name) -> str:
    hosted = is_host(name.text) or is_region(name.text) or name.text.split()[-1].lower() in words.HOST_NOUNS
    return "runs_on" if hosted else "uses"
