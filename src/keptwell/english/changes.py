"""Read the ways of saying that one thing took the place of another, or that something ended."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from keptwell.english.clauses import Clause, Phrase, read_clause, read_phrases
from keptwell.english.vocabulary import DROPPED, MOVED
from keptwell.english.words import compiled

Kind = Literal["move", "replacement", "handover", "renaming", "contrast", "ending"]

_MOVED = (
    rf"(?:jumped ship|{'|'.join(sorted(MOVED))}|gone|dropped|brought(?= .*(?:up|down|forward) to)|switching|moving"
    r"|migrating|took(?= .*(?:up|down) to)|(?<=been )pushed|(?<=got )pushed|pushed(?=.* to \d))"
)
_DROPPED = (
    rf"(?:killed off|{'|'.join(sorted(DROPPED))}|(?:ripped|tore|torn|took|threw|thrown|phased) out|got(?:ten)? rid of"
    r"|g[ai]ven? up on|did away with|shut down|(?:turned|switched) off|lifted(?! to )|bailed on|pulled the plug on"
    r"|walked away from|(?:moved|migrated|switched|got|came) (?:off(?: of)?|away from))"
)
_WAY = r"(?: (?:over|back|up|down|away|out|forward))?"
_HEAD = r"(?:(?P<head>.*?) )??"
_OBJECT = r"(?: (?P<object>.+?))??"
_FINISHED = r"(?:is |was |has been |has )?(?:now )?(?:done|completed?|finished|live|merged|shipped|landed)"
_MOVE = r"(?:migration|switch|move|upgrade|cutover|port|rewrite|transition)"
_HANDED = r"(?:handed|transferred|reassigned)(?: over| off)?"

# Each names what came, and perhaps what went. Words in the other groups say where it happened.
SWITCHES: dict[Kind, tuple[str, ...]] = {
    "handover": (
        rf"ownership of (?P<object>.+?) (?:{_MOVED}|{_HANDED}|passed)(?: from (?P<old>.+?))? to (?P<new>.+)",
        rf"(?P<object>.+?) (?:was|were|been|got) {_HANDED}(?: from (?P<old>.+?))? to (?P<new>.+)",
        rf"(?:(?P<old>.+?) )?{_HANDED} (?P<object>.+?)(?: over| off)? to (?P<new>.+)",
        r"(?P<new>.+?) (?:took|taken) over(?: \w+ly| (?!from )(?P<object>.+?)(?: from (?P<old>.+))?)?",
    ),
    "renaming": (
        rf"{_HEAD}(?:renamed|rebranded){_OBJECT} from (?P<old>.+?) to (?P<new>.+)",
        r"(?P<old>.+?) (?:was|were|been|got) (?:renamed|rebranded)(?: to| as)? (?P<new>.+)",
        r"(?P<old>.+?) (?:is|are) (?:now (?:called|named|known as)|(?:short|another name|an alias) for) (?P<new>.+)",
        r"(?P<new>.+?) (?:is|are) (?:also (?:called|named)|(?:also )?known as) (?P<old>.+)",
        rf"{_HEAD}(?:renamed|rebranded) (?P<old>.+?) (?:to|as|->) (?P<new>.+)",
    ),
    "replacement": (
        rf"(?P<old>.+?) (?:is|are|was|were|been|got) (?:now )?(?:replaced|superseded|swapped(?: out)?"
        rf"|{_DROPPED}(?= in fav)) (?:by|with|for|in favou?r of) (?P<new>.+)",
        rf"{_HEAD}{_DROPPED} (?:using )?(?P<old>.+?),? (?:in favou?r of|(?:and )?(?:replaced (?:it|them) with|went with"
        r"|(?:moved|switched|went)(?: back)? to|adopted|(?:now )?us(?:es?|ing)|put in)) (?P<new>.+)",
        rf"{_HEAD}(?:replaced|swapped(?: out)?|switched out|traded|ditched|dumped|dropped|scrapped|left|abandoned)"
        r" (?P<old>(?:(?! to )[^,;])+?)(?: out)? (?:with|for|by) (?P<new>.+)",
        r"(?P<new>.+?) (?:replace[ds]|supersede[ds]|(?:took|taken) (?:over from|the place of)) (?P<old>.+)",
        rf"{_HEAD}(?:(?:went|gone|going) with|chose|chosen|picked) (?P<new>.+?) over (?P<old>.+)",
    ),
    "move": (
        rf"{_HEAD}(?:{_MOVED}|got){_OBJECT}{_WAY} (?:from|off(?: of)?|out of) (?P<old>.+?){_WAY},?(?: and)?"
        r" (?:to|onto|into|on to|->) (?P<new>.+)",
        rf"{_HEAD}(?:{_MOVED}{_OBJECT}|is|are) (?:off(?: of)?|away from) (?P<old>[^,;]+?)(?:[,;]| -| and)"
        r" (?=.*\b(?:now|on)\b)(?:now )?(?:(?:it|they|we) (?:is|are|runs?|uses?)(?: now)?(?: on| in)?|on) (?P<new>.+)",
        rf"{_HEAD}{_MOVED}{_OBJECT}{_WAY} to (?P<new>.+?),?{_WAY} (?:from|instead of) (?P<old>.+)",
        rf"{_HEAD}(?:finished |completed )(?:the )?(?:{_MOVE}|migrating|moving|switching|porting){_OBJECT}"
        r" from (?P<old>.+?) to (?P<new>.+)",
        rf"{_HEAD}{_MOVE}{_OBJECT} from (?P<old>.+?) to (?P<new>.+?) {_FINISHED}",
        rf"{_HEAD}(?P<old>\S+) (?:->|to) (?P<new>\S+) {_MOVE} {_FINISHED}",
        rf"{_HEAD}{_MOVED}:?{_OBJECT} (?P<old>\S+) -> (?P<new>.+)",
        rf"{_HEAD}{_MOVED}: (?P<old>\S+) to (?P<new>\S+)",
        r"(?P<head>.+?) (?:used to (?:be|use|run on)|(?:was|were)(?= (?:on|in|at) | (?-i:[A-Z\d])))"
        r" (?:on |in |at )?(?P<old>[^,;]+?)(?:[,;]|,? but)"
        r" (?=.*\bnow\b)(?:now )?(?:(?:it|they) \w+(?: now)?(?: (?:\w+ed )?(?:on|in|with|by|at))? )?(?P<new>[^,;]+)",
        rf"{_HEAD}(?P<old>[^\s`]+) -> (?P<new>[^\s`]+)(?: (?:happened|{_FINISHED}))?",
        rf"{_HEAD}{_MOVED}{_OBJECT}{_WAY} (?:to|onto) (?P<new>.+)",
        rf"{_HEAD}(?:rewrote|rewritten){_OBJECT} in (?P<new>.+)",
        r"(?:(?P<head>.+?) (?:is|are|am) (?:now )?)?(?:back (?:on|to|at)|down to) (?P<new>.+)",
    ),
}
# A statement, and then what it is said in place of. The lookaheads only make it fail fast.
_CONTRAST = re.compile(
    r"(?P<statement>.+?)(?=[, ])(?:,? (?:instead of|rather than|in place of|(?:up|down) from)|(?:,| and| -) not"
    r"|(?= not)(?<! is)(?<! are)(?<! do)(?<! does)(?<! did)(?<! must)(?<! should)(?<! can)(?<! will)(?<! was)"
    r"(?<! has)(?<! have)(?<! were)(?<! would)(?<! could)(?<! to)(?<! or)(?<! need)(?<! am) not"
    r"|(?:,| \()\s?(?:(?:it )?(?:was|used to be)|previously|formerly|no longer|not)) (?P<old>.+)",
    re.IGNORECASE,
)
# Each names what is gone.
DROPS = (
    rf"(?P<old>.+?) (?:(?:was|were|been|got) (?:now |finally )?{_DROPPED}|(?:has|have) ended|got the (?:axe|boot|chop)"
    r"|did not work out|(?:is|are) (?:now |officially |long |all )?(?:gone|dead|retired|history|obsolete|toast"
    r"|no more|off the table|out the window|a no-go|scrapped|cancell?ed|(?:over|out)(?! (?!now"
    r"|for good)\S))|out$)(?: (?P<rest>.+))?",
    rf"{_HEAD}(?:took|taken|pulled|ripped|tore|threw) (?P<old>.+?) out(?: of (?P<place>.+))?",
    rf"{_HEAD}(?<!is )(?<!are )(?<!be )(?:{_DROPPED}(?! \w+ing\b)|stopped paying for|(?:is|are|am) (?:now |fully )?"
    r"off(?: of)?(?! (?:by|for|in|on|at|until|now|this)\b)) (?P<old>.+)",
    r"(?:(?:we are|i am) )?(?:done|through) with (?!the |this |that )(?P<old>.+)",
    r"(?P<head>.+?) (?:has )?left (?P<old>.+ (?:team|squad|group))",
    r"(?:no more|(?:good)?bye(?: bye)?|rip|so long) (?P<old>.+)",
    r"(?:we )?(?:just )?(?:scrap|forget(?: about)?|ditch|nix|axe|scratch|never ?mind) (?!to |\w+ing )(?P<old>.+)",
)
# What is left once these words are taken out is what has ended.
_ENDING = re.compile(
    r"\bno longer\b|\b(?:no one|nobody|no|not)\b(?=.*\banymore\b)|\bno more\b(?! than)"
    r"|\b(?:stopped|stop|quit)(?= \w+ing\b)",
    re.IGNORECASE,
)

_HINT = re.compile(
    rf"\b(?=\w)(?:{_MOVED}|{_DROPPED}|{_MOVE}|{_HANDED}|replace|supersede|traded|finished|left|over|off|out|used to"
    r"|was|were|back|down|renamed|rebranded|called|named|known|short|alias|another|ownership|took|taken|ended|dead"
    r"|history|obsolete|toast|no more|done|through|bye|good|rip|so long|boot|chop|no-go|scra|forget|ditch|nix|axe"
    r"|never ?mind)|->"
)
"""Most clauses have none of these. It reads lower case, since a search that ignores case is several times slower."""
_COPULA = re.compile(r" (?:is|are) ")
_DENIAL = re.compile(r"\b(?:not|never|no|nobody|nothing)\b", re.IGNORECASE)
# "Uploads are converted to WebP" describes a routine, not a change of plan.
_ROUTINE = re.compile(
    rf"\b(?:is|are|gets?|be|being)(?: \w+ly| always| then| first)? (?:{_MOVED}|{_DROPPED}|renamed)(?<!ing) ", re.I
)


@dataclass(frozen=True)
class Change:
    kind: Kind
    clause: Clause
    """What holds now or, for an ending, what held until now."""
    old: Phrase | None = None
    new: Phrase | None = None


@lru_cache(maxsize=64)  # a clause is tried alone, and again with each that may continue it
def read_change(text: str) -> Change | None:
    is_likely = _HINT.search(text.lower())
    for kind, patterns in SWITCHES.items() if is_likely else ():
        for pattern in patterns:
            if (found := compiled(pattern).fullmatch(text)) and (switch := _switch(kind, found)):
                return switch
    if (found := _CONTRAST.fullmatch(text)) and (contrast := _contrast(found["statement"], found["old"])):
        return contrast
    if (found := _ENDING.search(text)) and not _DENIAL.search(text, 0, found.start()):
        speaker = "we" if found.start() == 0 and found[0][0] in "sSqQ" else ""  # "stopped using Redis"
        return Change("ending", read_clause(speaker + _ENDING.sub(" ", text)))
    for pattern in DROPS if is_likely else ():
        if (found := compiled(pattern).fullmatch(text)) and (drop := _drop(found.groupdict(""))):
            return drop
    return None


def _switch(kind: Kind, found: re.Match[str]) -> Change | None:
    parts = found.groupdict("")
    head, before = parts.get("head", ""), found[0][: found.start("new")]
    old, new = read_phrases(parts.get("old", ""), is_value=True), read_phrases(parts["new"], is_value=True)
    if not new or _DENIAL.search(before or found[0]) or _ROUTINE.search(before):
        return None
    # In "ditched Redis for sessions" and "dropped support for IE" the last word is not what came instead.
    if before.endswith(" for ") and old and old[0].is_named != new[0].is_named and "swap" not in before:
        return None
    scope = [*read_phrases(head, opens_sentence=True), *read_phrases(parts.get("object", "")), *old[1:], *new[1:]]
    value = Phrase(new[0].words, determiner=new[0].determiner, after_verb=True)
    is_ours = kind == "move" and bool(parts.get("object")) and not read_phrases(head)
    return Change(kind, Clause((*scope, value), has_verb=True, pronoun="we" * is_ours), old[0] if old else None, value)


def _contrast(statement: str, rejected: str) -> Change | None:
    clause, old = read_clause(statement), read_phrases(rejected, is_value=True)
    values = clause.complements or clause.phrases[-1:]
    if not old or not values or clause.negated:
        return None
    alike = [each for each in values if any(a.sorts & b.sorts for a in each.words for b in old[0].words)]
    new = (alike or [each for each in values if each.is_named] or values)[-1]
    return Change("contrast", replace(clause, phrases=(*clause.phrases, *old[1:]), has_verb=True), old[0], new)


def _drop(parts: dict[str, str]) -> Change | None:
    head = parts.get("head", "")
    place = f"from {parts['place']}" if parts.get("place") else ""
    gone = read_phrases(f"{parts['old']} {parts.get('rest', '')} {place}", is_value=True)
    if (
        not (gone or parts["old"].lower() in ("it", "them"))
        or _DENIAL.search(f"{head} {parts['old']}")
        or read_clause(head).predicate not in ("be", "have")
        or (not head and _COPULA.search(parts["old"]))  # "abandoned carts are deleted"
    ):
        return None
    gone = [replace(phrase, after_verb=True) for phrase in gone]
    clause = Clause((*read_phrases(head, opens_sentence=True), *gone), has_verb=True)
    return Change("ending", clause, next(iter(gone), None))
