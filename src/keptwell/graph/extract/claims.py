"""The relations that a text states plainly. A missing one is better than a wrong one."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace

from keptwell.graph.extract import being, belonging, changes, states
from keptwell.graph.extract.clauses import Clause
from keptwell.graph.extract.found import Claim, Known
from keptwell.graph.extract.sentences import Sentence, sentences
from keptwell.graph.extract.shapes import TOKEN
from keptwell.graph.extract.subjects import clause_of
from keptwell.text.names import fold

MOST_CLAIMS = 500
REACH = 40
"""How many tokens before a verb are searched for its subject."""

MADE = """
    built written rewritten made implemented developed powered backed driven based stored kept held cached persisted
    saved managed tracked handled rendered drawn styled validated tested bundled compiled formatted linted checked sent
    delivered signed hashed encrypted generated logged monitored charged paid processed provisioned configured defined
    indexed queued scheduled served parsed authenticated orchestrated packaged published shipped exported uploaded
    paged notified routed proxied deployed installed done collected reported serialized serialised provided scraped
"""
"""Participles after which a technology is the means: "is validated with Zod"."""

DEGREE = r"(?:(?:heavily|entirely|directly|mostly|mainly|primarily|exclusively|only|fully|completely|solely) )?"
"""What may part a verb from its preposition. An adverb of manner may not: "runs slowly on Windows"."""

RULES: dict[str, Callable[[Clause], list[Claim]]] = {
    r"uses|use|using|utili[sz]es|leverages|makes? (?:heavy )?use of"
    r"|adopted|chose|picked|(?:went|go|going) with|(?:standardi[sz]ed|settled) on": states.uses,
    r"used (?:by|in|for|as)": states.used_by,
    rf"(?:depends?|dependent|rel(?:y|ies)|an? (?:hard |direct |runtime )?dependency) {DEGREE}(?:on|upon)"
    r"|needs?|requires?|imports": states.depends_on,
    rf"(?:runs?|running|(?:self-)?hosted|deployed|deploys?) {DEGREE}(?:on|in|at|to|inside|under)"
    r"|served from|hosted (?:by|with)": states.runs_on,
    rf"(?:{'|'.join(MADE.split())}) (?:with|using|via|through|in|on top of|on|by|to)": states.made_with,
    r"(?:go|goes) (?:out )?(?:\w+ )?(?:through|via|to)|(?:lives?) in|comes? from|sits? (?:behind|on top of|on)"
    r"|(?:runs?|deploy|build|test|lint|format) (?:with|via|through)"
    r"|(?:talks?|connects?|writes?|publish(?:es)?|subscribes?|logs) to|(?:reads?|consumes?|pulls?) from"
    r"|integrates with|authenticates (?:against|with|via)|calls|queries": states.goes_through,
    r"stores?|keeps?|caches|(?<=we )cache|persists?|saves|sends?|writes|publishes|rewrote|wrote"
    r"|consumes|reads|pulls|fetches|gets(?= its| \w+ from)": states.stores_in,
    r"(?:owned|maintained|led|looked after) by|belongs? to|(?:sits|lies|rests) with": belonging.owned_by,
    r"(?:the )?(?:new )?(?:owner|maintainer|dri)s? (?:of|for)": belonging.owner_of,
    r"(?:co-)?owns?|maintains?|leads|looks after|responsible for|in charge of": belonging.owns,
    r"(?:(?:an?|the) )?(?:(?:core|key|main) )?"
    r"(?:part|component|module|submodule|member|subsystem) of": belonging.part_of,
    r"works (?:on|in|for)": belonging.works_in,
    r"consists? of|made up of|comprises|includes|contains": belonging.consists_of,
    r"host|deploy|deployed|run": states.hosts_on,
    r"hosts|serves|powers|backs|builds|bundles|handles|manages|runs|does(?! ?n[o']t| no)": states.serves,
    r"moved|migrated|switched|ported|changed|upgraded|transitioned|cut over|switching|migrating": changes.moved,
    r"(?:the )?(?:migration|move|switch)(?= from)": changes.completed,
    r"replaced|replaces|swapped(?: out)?|superseded|supersedes|(?:took|taken) the place of": changes.replaced,
    r"dropped|removed|ditched|retired|abandoned|decommissioned|ripped out|got rid of": changes.dropped,
    r"(?:took|taken|takes) (?:over|ownership of)": changes.took_over,
    r"joined|left": changes.changed_team,
    r"handed|transferred|reassigned|passed(?= to| from)": changes.handed_over,
    r"renamed|rebranded": changes.renamed,
    r"known as|called|short for|(?:another name|an alias) for": changes.also_called,
    r"is|are|(?<=\w)'re": being.copula,
}
"""Each verb with the rule that reads its clause. Where two match at one place, the earlier wins."""

_CUE = re.compile(r"(?:(?<![\w./@-])|(?='re))(?:" + "|".join(f"({cue})" for cue in RULES) + r")(?![\w/'-]|\.\w)")
_RULES = list(RULES.values())


def claims(text: str, known: Known) -> list[Claim]:
    """Each claim carries the span of its sentence."""
    found: dict[tuple[str, str, str, bool], Claim] = {}
    for sentence in sentences(text):
        for claim in _in_sentence(sentence, known):
            subject, target = fold(claim.subject.text), fold(claim.object.text)
            if subject != target:
                placed = replace(claim, start=sentence.start, end=sentence.start + len(sentence.written))
                found.setdefault((subject, claim.predicate, target, claim.denied), placed)
            if len(found) == MOST_CLAIMS:
                return list(found.values())
    return list(found.values())


def _in_sentence(sentence: Sentence, known: Known) -> Iterator[Claim]:
    cues = list(_CUE.finditer(sentence.plain))
    if not cues:
        return
    asserted = sentence.asserted
    matches = list(TOKEN.finditer(sentence.text))
    tokens, starts = [token[0] for token in matches], [token.start() for token in matches]
    previous = None
    for cue in cues:
        if cue.start() >= asserted:
            return
        first, last = bisect_left(starts, cue.start()), bisect_left(starts, cue.end())
        clause = clause_of(tokens[max(0, first - REACH) : first], cue[0], tokens[last:], known, previous)
        if clause.subjects or clause.bare:
            yield from _RULES[(cue.lastindex or 0) - 1](clause)
            previous = clause
