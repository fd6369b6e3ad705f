"""Read the ways of saying that one thing took the place of another, or that something ended."""

import re
from dataclasses import dataclass

from keptwell.facts.judge.clauses import Clause, Phrase, read_clause, read_phrases

_MOVED = (
    r"(?:switched|moved|migrated|changed|ported|converted|upgraded|downgraded|updated|bumped|raised|lowered|increased"
    r"|decreased|reduced|extended|shortened|transitioned|went|gone|cut|swapped|renamed|relocated|rewrote|rewritten"
    r"|reverted|flipped|shifted|dropped|doubled|halved|rescheduled|relicensed|handed"
    r"|switching|moving|migrating)"
)
_DROPPED = (
    r"(?:dropped|ditched|removed|ripped out|tore out|took out|retired|abandoned|scrapped|deleted|killed(?: off)?"
    r"|got rid of|gotten rid of|gave up on|did away with|phased out|decommissioned|discontinued|sunset(?:ted)?|axed"
    r"|uninstalled|shut down|turned off|switched off|disabled|stopped|quit|cancell?ed|lifted"
    r"|(?:moved|migrated|switched) (?:off(?: of)?|away from))"
)
_WAY = r"(?: (?:over|back|up|down|away))?"
_HEAD = r"(?:(?P<head>.*?) )??"
_FINISHED = r"(?:is |was |has been |has )?(?:now )?(?:done|completed?|finished|live|merged|shipped|landed)"
_MOVE = r"(?:migration|switch|move|upgrade|cutover|port|rewrite|transition)"

# Each names what came, and perhaps what went. Words in the other groups say where it happened.
SWITCHES = (
    rf"{_HEAD}{_MOVED}(?: (?P<object>.+?))??{_WAY} (?:from|off(?: of)?|out of) (?P<old>.+?){_WAY},?"
    r"(?: and)? (?:to|onto|into|on to|->) (?P<new>.+)",
    rf"{_HEAD}(?:{_MOVED}(?: (?P<object>.+?))??|is|are) (?:off(?: of)?|away from) (?P<old>[^,;]+?)"
    r"(?:[,;]| -| and) (?=.*\b(?:now|on)\b)(?:now )?(?:(?:it|they|we) (?:is|are|runs?|uses?)(?: now)?(?: on| in)?|on)"
    r" (?P<new>.+)",
    rf"{_HEAD}{_MOVED}(?: (?P<object>.+?))??{_WAY} to (?P<new>.+?),?{_WAY} (?:from|instead of) (?P<old>.+)",
    rf"(?P<old>.+?) (?:is|are|was|were|been|got) (?:now )?"
    rf"(?:replaced|superseded|swapped(?: out)?|{_DROPPED}(?= in fav)) (?:by|with|for|in favou?r of) (?P<new>.+)",
    rf"{_HEAD}{_DROPPED} (?:using )?(?P<old>.+?),? (?:in favou?r of|(?:and )?(?:replaced (?:it|them) with|went with"
    r"|(?:moved|switched|went) to|adopted|(?:now )?us(?:es?|ing)|put in)) (?P<new>.+)",
    rf"{_HEAD}(?:replaced|swapped(?: out)?|switched out|traded|ditched|left|abandoned) (?P<old>.+?)"
    r"(?: out)? (?:with|for|by) (?P<new>.+)",
    r"(?P<new>.+?) (?:has |have )?(?:replaced|replaces|supersedes|superseded|(?:took|taken) over from) (?P<old>.+)",
    r"(?P<new>.+?) (?:has |have )?(?:took|taken) over (?P<object>.+?) from (?P<old>.+)",
    rf"{_HEAD}(?:finished |completed )(?:the )?(?:{_MOVE}|migrating|moving|switching|porting)(?: (?P<object>.+?))??"
    r" from (?P<old>.+?) to (?P<new>.+)",
    rf"{_HEAD}{_MOVE}(?: (?P<object>.+?))?? from (?P<old>.+?) to (?P<new>.+?) {_FINISHED}",
    rf"{_HEAD}(?P<old>\S+) (?:->|to) (?P<new>\S+) {_MOVE} {_FINISHED}",
    rf"{_HEAD}{_MOVED}:?(?: (?P<object>.+?))?? (?P<old>\S+) -> (?P<new>.+)",
    rf"{_HEAD}{_MOVED}: (?P<old>\S+) to (?P<new>\S+)",
    r"(?P<head>.+?) used to (?:be|use|run on) (?:on |in )?(?P<old>[^,;]+?)(?:[,;]|,? but) now (?:it|they) \w+"
    r"(?: (?:\w+ed )?(?:on|in|with|by))? (?P<new>.+)",
    rf"{_HEAD}(?P<old>\S+) -> (?P<new>\S+)",
    rf"{_HEAD}(?:(?:went|gone|going) with|chose|chosen|picked) (?P<new>.+?) over (?P<old>.+)",
    r"(?:we )?renamed (?P<old>\S+) to (?P<new>\S+)",
    rf"{_HEAD}(?!renamed){_MOVED}(?: (?P<object>.+?))??{_WAY} (?:to|onto) (?P<new>.+)",
    rf"{_HEAD}(?:rewrote|rewritten)(?: (?P<object>.+?))?? in (?P<new>.+)",
)
# A statement, and then what it is said in place of.
CONTRAST = (
    r"(?P<statement>.+?)(?:,? (?:instead of|rather than|in place of|(?:up|down) from)|(?:,| and| -) not"
    r"|(?<! is)(?<! are)(?<! do)(?<! does)(?<! did)(?<! must)(?<! should)(?<! can)(?<! will)(?<! was)(?<! has)"
    r"(?<! have)(?<! were)(?<! would)(?<! could)(?<! to)(?<! or)(?<! need) not"
    r"|(?:,| \()\s?(?:(?:it )?(?:was|used to be)|previously|formerly|no longer|not)) (?P<old>.+)"
)
# What is left once these words are taken out is what has ended.
ENDINGS = (
    r"\b(?:took|taken|pulled|ripped)(?= .+ out\b)|\bno(?= .*\banymore\b)(?! longer)"
    r"|\bno longer\b|\bno more\b|\bnot\b(?=.*\banymore\b)"
    rf"|(?:^|(?<=\bwe )|(?<=\bi )|(?<=\bhave )|(?<=\bhas )|(?<=\bteam )|(?<=\bfinally )|(?<=\bjust )){_DROPPED}(?= \S)"
    rf"|\b(?:(?:was|were|been|got) (?:now )?{_DROPPED})\b"
    r"|\b(?:is|are) (?:now )?(?:gone|dead|retired|history|obsolete|over)\b|\b(?:has|have) ended\b|\bare off\b(?= \w)"
    r"|(?<=\bwe )stopped paying for\b"
    r"|\b(?:stopped|stop|quit)(?= \w+ing\b)|\b(?:moved|migrated) (?:off(?: of)?|away from)\b|\bdropped(?= support)"
)

_SWITCHES = [re.compile(pattern, re.IGNORECASE) for pattern in SWITCHES]
_SWITCH_HINT = re.compile(
    rf"\b(?:{_MOVED}|{_DROPPED}|{_MOVE}|replace|supersede|traded|finished|left|over|off|used to)|->", re.I
)
_CONTRAST = re.compile(CONTRAST, re.IGNORECASE)
_ENDING = re.compile(ENDINGS, re.IGNORECASE)
_DENIAL = re.compile(r"\b(?:not|never|no|nobody|nothing)\b", re.IGNORECASE)
# "Uploads are converted to WebP" describes a routine, not a change of plan.
_ROUTINE = re.compile(rf"\b(?:is|are|gets?|be|being)(?: \w+ly| always| then| first)? {_MOVED}(?<!ing) ", re.IGNORECASE)
_WHEN = re.compile(
    r",? ?\b(?:(?:(?:as of|since|on|in|back in|earlier|during) )?(?:(?:last|this) (?:week|month|year|sprint|quarter"
    r"|night|morning|\w+day)|yesterday|today|\w+ (?:days?|weeks?|months?|years?) ago|a while (?:ago|back)"
    r"|the week of \S+)|(?:as of|since|in|back in) (?:\d{4}(?:-\d\d){0,2}|q[1-4]|(?:jan|febr)uary|march|april|may|june"
    r"|july|august|(?:septem|octo|novem|decem)ber)(?: \d{4})?|on \d{4}-\d\d-\d\d|for good|overnight"
    r"|over the (?:weekend|holidays)|across the board)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Change:
    clause: Clause
    """What holds now or, for an ending, what held until now."""
    old: Phrase | None = None
    new: Phrase | None = None
    ended: bool = False
    happened: bool = True
    """False for "X, not Y", which need not be news."""


def read_change(text: str) -> Change | None:
    undated = _WHEN.sub("", text).strip() or text
    if _SWITCH_HINT.search(undated):
        for pattern in _SWITCHES:
            if (found := pattern.fullmatch(undated)) and (switch := _switch(found)):
                return switch
    if (found := _CONTRAST.fullmatch(undated)) and (contrast := _contrast(found["statement"], found["old"])):
        return contrast
    if (found := _ENDING.search(undated)) and not _DENIAL.search(undated[: found.start()]):
        return Change(read_clause(_ENDING.sub(" ", undated).replace(" out of ", " from ")), ended=True)
    return None


def _switch(found: re.Match[str]) -> Change | None:
    parts = found.groupdict("")
    head = parts.get("head", "")
    old, new = read_phrases(parts.get("old", "")), read_phrases(parts["new"])
    if not new or _DENIAL.search(f"{head} {parts.get('old', '')}") or _ROUTINE.search(found[0], 0, found.start("new")):
        return None
    # In "ditched Redis for sessions" the last word says where, and not what came instead.
    follows_for = found[0][: found.start("new")].endswith(" for ")
    if follows_for and old and _has_name(old[0]) and not _has_name(new[0]):
        return None
    scope = [*read_phrases(head, opens_sentence=True), *read_phrases(parts.get("object", "")), *old[1:], *new[1:]]
    value = Phrase(new[0].words, after_verb=True)
    return Change(Clause((*scope, value), has_verb=True), old[0] if old else None, value)


def _has_name(phrase: Phrase) -> bool:
    return any(word.kind != "plain" for word in phrase.words)


def _contrast(statement: str, rejected: str) -> Change | None:
    clause, old = read_clause(statement), read_phrases(rejected)
    values = clause.complements or clause.phrases[-1:]
    if not old or not values or clause.negated:
        return None
    named = [phrase for phrase in values if _has_name(phrase)]
    whole = Clause((*clause.phrases, *old[1:]), clause.verb, clause.grammar, clause.passive, clause.past, True)
    return Change(whole, old[0], (named or values)[-1], happened=False)
