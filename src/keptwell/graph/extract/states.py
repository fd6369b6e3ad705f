"""Rules for what is so: uses, depends on, runs on, owns, part of."""

from keptwell.graph.extract import words
from keptwell.graph.extract.clauses import Clause, human, is_thing, tool
from keptwell.graph.extract.found import OTHERS, WE, Claim, Name
from keptwell.graph.extract.phrases import Phrase, word_at
from keptwell.graph.extract.technologies import is_host

CLASS_ENDINGS = ("er", "Service", "Store", "Context", "Config", "State", "Model", "Client", "Map", "List", "Error")
"""A name in camel case that ends so is a class, and not a product."""


def uses(clause: Clause) -> list[Claim]:
    """The api uses Redis. Use pnpm. We use Kafka in the billing service."""
    objects = clause.objects() if clause.negated else clause.with_companions(clause.objects())
    if not objects or clause.past or (clause.future and not clause.ours):
        return []
    end = objects[-1].end
    subjects = [WE] if clause.bare else clause.actors
    if clause.bare:
        targets = [name for item in objects if (name := _package(item))]
    elif clause.verb == "using" and not clause.passive and not clause.negated:
        ordered = any(item.words[0].lower() in words.COMMANDS or item.head.endswith("ed") for item in clause.subjects)
        targets = [] if ordered else [name for item in objects if (name := tool(item) or _code(item))]
    else:
        targets = [tool(item) or item.name for item in objects if _is_usable(item)]
    place = clause.following(end, "in", "for")
    if clause.ours and place and place.name.type == "service" and len(objects) == 1:
        subjects, end = [place.name], place.end
    found = clause.claims(subjects, "uses", targets, end)
    old = clause.following(end, "instead of")
    if found and not clause.negated and old and (name := tool(old)) and len(targets) == 1:
        found += [Claim(subject, "uses", name, denied=True) for subject in subjects]
        if "now" in clause.helpers or word_at(clause.after, end) == "now":
            found.append(Claim(targets[0], "replaced", name))
    return found


def used_by(clause: Clause) -> list[Claim]:
    """Redis is used by the api. Redis is used for rate limiting."""
    tools = [item.name for item in clause.subjects if item.name.type in ("technology", "service")]
    if not clause.passive or clause.past or clause.future or clause.negated:
        return []
    by = clause.verb.endswith(" by")
    users = [
        item.name
        for item in clause.objects()
        if item.name.type in ("service", "team", "project") or (by and _is_agent_noun(item))
    ]
    if not users and clause.verb.endswith((" for", " as")):
        users, tools = [WE], [name for name in tools if name.type == "technology"]
    return clause.claims(users, "uses", tools, 0)


def made_with(clause: Clause) -> list[Claim]:
    """The site is built with Astro. Sessions are stored in Redis."""
    if not clause.passive or clause.future or (clause.past and not clause.verb.startswith(("built", "written", "re"))):
        return []
    if clause.verb.endswith(" by") and clause.verb.startswith(("managed", "handled")):
        objects = clause.objects()
        if objects and objects[0].name.human:
            return owned_by(clause)
    if clause.verb == "defined in" and (file := clause.phrase()) and file.name.type == "file":
        return clause.claims([n for n in clause.actors if n.type == "symbol"], "part_of", [file.name], file.end)
    means = clause.verb.endswith((" with", " using", " via")) or clause.verb in ("written in", "powered by", "built on")
    return _uses_tools(clause, listed=not means)


def goes_through(clause: Clause) -> list[Claim]:
    """Payments go through Stripe. The worker reads from Kafka. Checkout calls the ledger service."""
    if clause.past or clause.future or clause.passive:
        return []
    services = [item for item in clause.objects() if item.name.type == "service"]
    callers = [name for name in clause.actors if not name.human]
    if services and clause.verb.startswith("live") and services[0].technology is None:
        return clause.claims(callers, "part_of", [services[0].name], services[0].end)
    if services and not clause.verb.startswith(("live", "come", "go")):
        return clause.claims(callers, "depends_on", [item.name for item in services], services[-1].end)
    return _uses_tools(clause, listed=not clause.verb.endswith((" with", " through", " via")))


def stores_in(clause: Clause) -> list[Claim]:
    """The api keeps its sessions in Redis. We rewrote the importer in Rust."""
    what = clause.phrase()
    place = what and clause.following(what.end, "in", "to", "into", "from", "via", "through", "with", "using")
    if not what or not place or clause.past or clause.future or clause.negated:
        return []
    if place.name.type == "service" and word_at(clause.after, what.end) == "from":
        callers = [name for name in clause.actors if name.type == "service"]
        return clause.claims(callers, "depends_on", [place.name], place.end)
    means = place.technology or _brand(place)
    if not means:
        return []
    users = [what.name] if clause.verb.endswith("wrote") and not what.abstract else clause.actors
    return clause.claims([name for name in users if not name.human], "uses", [means], place.end)


def hosts_on(clause: Clause) -> list[Claim]:
    """We host the docs on GitHub Pages."""
    what = clause.phrase()
    place = what and clause.following(what.end, "on", "to", "in")
    if not what or what.abstract or not place or clause.actors != [WE] or clause.past or clause.future:
        return []
    return clause.claims([what.name], "runs_on", [place.name], place.end) if _is_place(place, strict=True) else []


def depends_on(clause: Clause) -> list[Claim]:
    """Checkout depends on inventory. The importer needs Redis."""
    objects = [item for item in clause.objects() if is_thing(item)]
    if not clause.verb.endswith(("on", "upon")):
        objects = [item for item in objects if _is_component(item) and not clause.ours]
    if not any(name.concrete for name in clause.actors):  # "success depends on good communication"
        objects = [item for item in objects if len(item.words) == 1 or _names_software(item)]
    if not objects or clause.past or clause.future:
        return []
    if clause.verb.startswith("a") and not clause.helpers & {"has", "have"}:  # "has a dependency on"
        return []
    subjects = [item.name for item in clause.subjects if is_thing(item)]
    return clause.claims(subjects, "depends_on", [_proper(item) for item in objects], objects[-1].end)


def runs_on(clause: Clause) -> list[Claim]:
    """The api runs on Fargate. The site is hosted on Netlify."""
    finite = clause.verb.split()[0] in ("run", "runs", "deploys", "deploy")
    if clause.past or clause.future or not (finite or clause.passive):
        return []
    strict = not clause.verb.endswith(" on")
    objects = [item for item in clause.objects() if _is_place(item, strict=strict)]
    if not objects or word_at(clause.after, 0) in ("every", "each", "all"):
        return []
    beneath = clause.following(objects[-1].end, "on")
    if beneath and is_host(beneath.name.text):  # in a container on Fly.io
        objects = [*(item for item in objects if item.technology), beneath]
    subjects = [name for name in clause.actors if not name.human]
    found = clause.claims(subjects, "runs_on", [tool(item) or item.name for item in objects], objects[-1].end)
    moved = found and clause.says_now(objects[-1].end) and is_host(found[0].object.text)
    return found + [Claim(subject, "runs_on", OTHERS, denied=True) for subject in subjects if moved]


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
    return _ownership(clause, subjects, [_proper(item) for item in objects], objects[-1].end)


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
        return part_of(clause) if _names_software(objects[0]) or any(name.concrete for name in clause.actors) else []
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
    return clause.claims(parts, "part_of", [_proper(whole[0])], whole[0].end) if is_thing(whole[0]) else []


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
        parts = [item for item in parts if item.name.type == "service" or (in_service and _is_agent_noun(item))]
    if not parts or clause.past or clause.future:
        return []
    return clause.claims([item.name for item in parts], "part_of", clause.actors, parts[-1].end)


def serves(clause: Clause) -> list[Claim]:
    """Vercel hosts the site. Vite builds the dashboard."""
    tools = [item.name for item in clause.subjects if item.name.type == "technology"]
    objects = clause.objects()
    if clause.verb in ("handles", "runs", "manages") and not tools:
        return owns(clause) if any(name.human for name in clause.actors) else []
    served = [item.name for item in objects if item.name.type == "service" or item.head in words.ROLE_NOUNS]
    if not served or clause.past or clause.future:
        return []
    hosting = clause.verb == "hosts" or all(is_host(name.text) for name in tools)
    return clause.claims(served, "runs_on" if hosting else "uses", tools, objects[-1].end)


def _ownership(clause: Clause, owners: list[Name], things: list[Name], end: int) -> list[Claim]:
    found = clause.claims(owners, "owns", things, end)
    changed_hands = found and clause.says_now(end) and not clause.verb.startswith("co-")
    return found + [Claim(OTHERS, "owns", thing, denied=True) for thing in things if changed_hands]


def _uses_tools(clause: Clause, *, listed: bool) -> list[Claim]:
    """`listed` admits only known technologies, for verbs whose object could as well be a person or a place."""
    objects = clause.objects() if clause.negated else clause.with_companions(clause.objects())
    tools = [
        name for item in objects if (name := item.technology or _brand(item) if listed else tool(item) or _coined(item))
    ]
    subjects = [name for name in clause.actors if not name.human]
    return clause.claims(subjects, "uses", tools, objects[-1].end) if tools else []


def _code(phrase: Phrase) -> Name | None:
    return phrase.name if phrase.name.type in ("symbol", "service") and len(phrase.words) == 1 else None


def _package(phrase: Phrase) -> Name | None:
    """What "use X" can recommend for a whole project: a technology, and not a function or a flag."""
    if phrase.name.type == "symbol" and phrase.words[0][0] == "`":
        return (
            Name(phrase.name.text, "technology") if phrase.name.text.isalpha() and phrase.name.text.islower() else None
        )
    name = tool(phrase)
    return name if name and name.type == "technology" else None


def _brand(phrase: Phrase) -> Name | None:
    """ProseMirror is spelled as no person or place is."""
    name = phrase.name
    is_brand = name.type == "symbol" and phrase.words[0].isalpha() and not name.text.endswith(CLASS_ENDINGS)
    return tool(phrase) if is_brand else None


def _coined(phrase: Phrase) -> Name | None:
    """A bare word that is not shaped like an ordinary noun: konva, in "drawn with konva"."""
    ordinary = phrase.plural or phrase.head.endswith(("ing", "tion", "sion", "nce", "ity", "ment", "ness"))
    if ordinary or phrase.definite or phrase.name.concrete or len(phrase.words) > 1 or not phrase.words[0].islower():
        return None
    return None if phrase.head in words.TONGUES else phrase.name


def _is_agent_noun(phrase: Phrase) -> bool:
    """The rate limiter, the tokenizer."""
    return phrase.determiner == "the" and phrase.head.endswith(("er", "tor"))


def _is_component(phrase: Phrase) -> bool:
    return phrase.name.type in ("service", "technology") or (_is_agent_noun(phrase) and len(phrase.words) > 1)


def _names_software(phrase: Phrase) -> bool:
    return phrase.name.concrete or bool(tool(phrase)) or _is_agent_noun(phrase) or phrase.head in words.ROLE_NOUNS


def _is_usable(phrase: Phrase) -> bool:
    """Anything can be said to use anything: "the button uses the wrong colour" relates no entities."""
    return is_thing(phrase) and not _is_any(phrase) and (not phrase.definite or _names_software(phrase))


def _is_any(phrase: Phrase) -> bool:
    """ "A lock" is a kind of thing and not one thing."""
    return phrase.determiner in ("a", "an") and not phrase.name.concrete and not phrase.technology


def _proper(phrase: Phrase) -> Name:
    """Only a whole phrase is taken for a technology here: Priya owns "the Stripe integration", not Stripe."""
    return (tool(phrase) if phrase.technology is None and phrase.capitalised else None) or phrase.name


def _is_place(phrase: Phrase, *, strict: bool) -> bool:
    if phrase.name.type == "technology" or phrase.head in words.HOST_NOUNS:
        return True
    if strict or phrase.head in words.OCCASIONS or phrase.words[0].lower() in words.ABSTRACT | words.OCCASIONS:
        return False
    return bool(tool(phrase)) or (len(phrase.words) == 1 and not phrase.definite and not phrase.plural)
