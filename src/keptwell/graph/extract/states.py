"""Rules for what is so of software: uses, depends on, runs on."""

from keptwell.graph.extract import words
from keptwell.graph.extract.belonging import owned_by, owns
from keptwell.graph.extract.clauses import Clause, is_thing, tool
from keptwell.graph.extract.found import OTHERS, WE, Claim
from keptwell.graph.extract.kinds import (
    as_brand,
    as_code,
    as_coined,
    as_package,
    is_agent_noun,
    is_component,
    is_place,
    is_usable,
    names_software,
    proper_name,
)
from keptwell.graph.extract.phrases import word_at
from keptwell.graph.extract.technologies import is_host


def uses(clause: Clause) -> list[Claim]:
    """The api uses Redis. Use pnpm. We use Kafka in the billing service."""
    objects = clause.objects() if clause.negated else clause.with_companions(clause.objects())
    if not objects or clause.past or (clause.future and not clause.ours):
        return []
    end = objects[-1].end
    subjects = [WE] if clause.bare else clause.actors
    if clause.bare:
        targets = [name for item in objects if (name := as_package(item))]
    elif clause.verb == "using" and not clause.passive and not clause.negated:
        ordered = any(item.words[0].lower() in words.COMMANDS or item.head.endswith("ed") for item in clause.subjects)
        targets = [] if ordered else [name for item in objects if (name := tool(item) or as_code(item))]
    else:
        targets = [tool(item) or item.name for item in objects if is_usable(item)]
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
        if item.name.type in ("service", "team", "project") or (by and is_agent_noun(item))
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
    means = place.technology or as_brand(place)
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
    return clause.claims([what.name], "runs_on", [place.name], place.end) if is_place(place, strict=True) else []


def depends_on(clause: Clause) -> list[Claim]:
    """Checkout depends on inventory. The importer needs Redis."""
    objects = [item for item in clause.objects() if is_thing(item)]
    if not clause.verb.endswith(("on", "upon")):
        objects = [item for item in objects if is_component(item) and not clause.ours]
    if not any(name.concrete for name in clause.actors):  # "success depends on good communication"
        objects = [item for item in objects if len(item.words) == 1 or names_software(item)]
    if not objects or clause.past or clause.future:
        return []
    if clause.verb.startswith("a") and not clause.helpers & {"has", "have"}:  # "has a dependency on"
        return []
    subjects = [item.name for item in clause.subjects if is_thing(item)]
    return clause.claims(subjects, "depends_on", [proper_name(item) for item in objects], objects[-1].end)


def runs_on(clause: Clause) -> list[Claim]:
    """The api runs on Fargate. The site is hosted on Netlify."""
    finite = clause.verb.split()[0] in ("run", "runs", "deploys", "deploy")
    if clause.past or clause.future or not (finite or clause.passive):
        return []
    strict = not clause.verb.endswith(" on")
    objects = [item for item in clause.objects() if is_place(item, strict=strict)]
    if not objects or word_at(clause.after, 0) in ("every", "each", "all"):
        return []
    beneath = clause.following(objects[-1].end, "on")
    if beneath and is_host(beneath.name.text):  # in a container on Fly.io
        objects = [*(item for item in objects if item.technology), beneath]
    subjects = [name for name in clause.actors if not name.human]
    found = clause.claims(subjects, "runs_on", [tool(item) or item.name for item in objects], objects[-1].end)
    moved = found and clause.says_now(objects[-1].end) and is_host(found[0].object.text)
    return found + [Claim(subject, "runs_on", OTHERS, denied=True) for subject in subjects if moved]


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


def _uses_tools(clause: Clause, *, listed: bool) -> list[Claim]:
    """`listed` admits only known technologies, for verbs whose object could as well be a person or a place."""
    objects = clause.objects() if clause.negated else clause.with_companions(clause.objects())
    if listed:
        tools = [name for item in objects if (name := item.technology or as_brand(item))]
    else:
        tools = [name for item in objects if (name := tool(item) or as_coined(item))]
    subjects = [name for name in clause.actors if not name.human]
    return clause.claims(subjects, "uses", tools, objects[-1].end) if tools else []
