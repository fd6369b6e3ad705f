"""Line up a remark in loose speech with an earlier claim, word by word.

Speech spreads one change over clauses, fragments and asides, so this leans on little grammar. Each word gets a tag for
what it is to the earlier claim. Against "analytics run on Mixpanel", the remark "mixpanel got binned, web analytics
are posthog now" becomes `OLD be GONE`, `PART TOPIC be NEW now`.

| Tag | The word is |
|---|---|
| `OLD`, `TOPIC` | the earlier claim's value, or another of its words |
| `NEW`, `SLOT` | a value of the same sort, or an unknown word in a value's place |
| `PART`, `NAME`, `NOUN` | unexplained: it may single out something that the earlier claim is not about |
| `GONE`, `MOVED`, `ALL`, ... | one of `CUES` |
| anything in lower case | a small word, which stands for itself |
"""

import re
from itertools import pairwise

from keptwell.english import Claim, Statement, Word, keys_of, stems
from keptwell.english import vocabulary as v
from keptwell.english.clauses import LINKS, VERBS
from keptwell.facts.judge.amounts import is_amount, measure
from keptwell.facts.judge.evidence import OPPOSITES, QUALIFIERS, VAGUE, job_in_words, root, roots
from keptwell.text.products import JOBS, TECHNOLOGIES, do_other_jobs

CUES = {
    "GONE": """ripped tore torn threw rid shut bailed gone dead died history obsolete toast bye goodbye scrap forget
        ditch stop left lapsed lapse ended closed archived emptied wiped unplugged pulled off out anymore expired""",
    "MOVED": """pushed replaced redid redone rebuilt renamed handed scaled made make transferred switch move bump
        change drop porting migrating took taken""",
    "ALL": "all every everything everyone everybody only fully entirely completely whole permanently everywhere",
    "INSTEAD": "instead rather old stale wrong outdated",
    "MORE": "again too also another second extra copy mirrored backup spare fallback added alongside option both usual",
    "STILL": "still stay stays remain remains unchanged untouched",
    "CAN": "can may could",
}
UNEXPLAINED = frozenset({"PART", "NAME", "NOUN"})
_PARTS = QUALIFIERS - stems("new only half one read write max")
_CUES = {word: tag for tag, words in CUES.items() for word in words.split()}
_CUES |= dict.fromkeys(v.MOVED, "MOVED") | dict.fromkeys(v.DROPPED, "GONE")
_SETTINGS = stems(
    "limit cap max bar threshold size count length window interval setting default expiry ttl time period"
)
_THE_THING_ITSELF = stems("account contract bill instance box stuff")
_BEFORE_A_NOUN = ("the", "a", "our", "ALL")
_ALSO_NOUNS = v.word_set("drop switch move bump change make stop")
_OWNING = stems("own maintain lead review handle manage")
_TIMES = frozenset({"frequency", "duration", "weekday"})
_AGENT = re.compile(r"^(?:NOUN )+(?=(?:MOVED |us )*MOVED TOPIC)")  # the "legal" of "legal made us cut the trial"
_SILENT = v.word_set("the a an our my its btw fyi lol just we i so and been has have finally actually")


class Alignment:
    """`tags` has a row for each fragment of the remark, and `main` is the row that says most about the claim."""

    def __init__(self, new: Statement, old: Claim) -> None:
        self.new, self.old, self.values = new, old.clause, _values(old)
        self.value_keys = keys_of(word for word in self.values if word.kind != "unit")
        self.sorts = frozenset().union(*(word.sorts for word in self.values))
        self.is_amount = any(map(is_amount, self.values))
        self.topic = roots((self.old.keys if self.old.link else self.old.mentions) - keys_of(self.values))
        self.keys = keys_of(word for fragment in new.fragments for word in fragment)
        self.said = roots(self.keys)
        self._initials = "".join(filter(str.isupper, "".join(word.written for word in self.values))).lower()
        self._value_roots = roots(self.value_keys)
        # "Git-sync" does not name go-git, though "the Zebras" names the Zebra TC52.
        self._is_named = self._value_roots <= self.said or any(
            word.kind == "number" or word.sorts - {"identifier"} for word in self.values
        )
        self.is_handover = self.old.predicate in _OWNING and any(claim.change == "handover" for claim in new.claims)
        switches = (each for each in new.claims if self.is_handover or (each.old and each.change != "contrast"))
        self._successors = {key for each in switches if each.new and not self.is_amount for key in each.new.keys}
        self._understood = job_in_words(self.values) | (_SETTINGS if self.is_amount else _THE_THING_ITSELF)
        rows = [self._tag_fragment(fragment) for fragment in new.fragments] or [[]]
        if not self.is_amount and not any("NEW" in row for row in rows):
            rows = [_with_slot(row) for row in rows]
        self.tags = [_AGENT.sub("", " ".join(tag for tag in row if tag not in _SILENT)).split() for row in rows]
        self.main = max(self.tags, key=lambda row: row.count("TOPIC") + 1.5 * ("NEW" in row or "SLOT" in row))
        self.found = frozenset(tag for row in self.tags for tag in row)
        offered = (word for fragment in new.fragments for word in fragment if self.tag(word) == "NEW")
        self.alike = self.sorts & {sort for word in offered for sort in word.sorts}

    def tag(self, word: Word) -> str:
        """What a word is to the earlier claim, whatever stands around it."""
        if word.kind == "grammar":
            return "be" if word.text in v.COPULAS else _CUES.get(word.text, word.text)
        if word.kind == "unit":
            return "UNIT" if word.sorts & self.sorts or (word.sorts & _TIMES and self.sorts & _TIMES) else "OTHER_UNIT"
        if root(word.key) in self._value_roots or (len(self._initials) > 1 and word.text == self._initials):
            return "OLD" if self._is_named else "TOPIC"
        if root(word.key) in self.topic or self._shortens_topic(word):
            return "TOPIC"
        if word.text in ("one", "ones") and not self.is_amount:
            return "VAGUE"
        if word.key in self._successors:
            return "NEW"
        if word.kind == "plain" and (word.text in _CUES or word.text in v.FUNCTION_WORDS):
            return _CUES.get(word.text, word.text)
        if is_amount(word):
            return "NEW" if self.is_amount or "weekday" in self.sorts else "AMOUNT"
        if "weekday" in word.sorts:
            return "NEW" if self.sorts & {"weekday", "frequency"} else "PART"
        if word.kind == "name" and not self.is_amount and not do_other_jobs(word.sorts, self.sorts):
            is_capitalised = word.written != word.written.lower()
            return "NEW" if is_capitalised or word.sorts & (self.sorts | JOBS | {"proper"}) else "NAME"
        if any(frozenset((word.key, key)) in OPPOSITES for key in self.value_keys):
            return "NEW"
        if word.key in self._understood:
            return "JOB"
        if word.key in _PARTS or word.kind == "name":
            return "PART" if word.key in _PARTS else "NAME"
        if word.key in LINKS or word.key in self.old.mentions:
            return "LINK"
        if word.text.endswith("ed") or word.text in v.PAST_VERBS:
            return "DID"
        if word.text in v.ADJECTIVES or word.text.endswith("ly"):
            return "QUALITY"
        return "VERB" if word.key in VERBS else "VAGUE" if word.key in VAGUE else "NOUN"

    def _shortens_topic(self, word: Word) -> bool:
        """ "Recs" for recommendations, "envs" for environments."""
        is_short = word.kind == "plain" and len(word.key) in (3, 4) and word.text not in _CUES
        return is_short and word.text not in v.FUNCTION_WORDS and any(key.startswith(word.key) for key in self.topic)

    def _tag_fragment(self, words: tuple[Word, ...]) -> list[str]:
        tags = [*map(self.tag, words), ""]
        other_units = ("OTHER_UNIT", "NOUN") if self.sorts & v.UNITS.keys() - {"repeats"} else ("OTHER_UNIT",)
        for at, word in enumerate(words):
            pair, before = (tags[at], tags[at + 1]), tags[at - 1]
            if pair == ("OLD", "NEW") and self.is_amount and word.kind == "name":
                tags[at] = "TOPIC"  # beside another number, "Node" does not name Node 18
            elif pair[0] in ("OLD", "NEW") and word.kind == "number" and pair[1] in other_units:
                tags[at] = "AMOUNT"  # "24 cores" is no successor to "64 GB"
            elif pair[0] in ("VERB", "LINK") and not word.text.endswith(("s", "ed", "ing")):
                is_noun = before in _BEFORE_A_NOUN or (pair[1] == "TOPIC" and before in ("", "TOPIC", "MOVED"))
                tags[at] = "NOUN" if is_noun and word.key not in self.old.mentions else pair[0]  # "refresh tokens"
            elif pair[0] == "GONE" and word.text in ("dropped", "gone") and self.is_amount and "to" in tags[at:]:
                tags[at] = "MOVED"
            elif pair[0] in ("MOVED", "GONE") and word.text in _ALSO_NOUNS and before in ("NOUN", "the"):
                tags[at] = "NOUN"  # "price drop alerts"
            elif pair[0] == "NOUN" and (before in v.SPEAKERS or (before == "be" and word.text.endswith("ing"))):
                tags[at] = "VERB"
        # A value of several words is one value.
        goes_on = ("NEW", "NAME") if self.is_amount else ("NEW", "NAME", "NOUN")
        return [
            tag
            for before, tag in pairwise(["", *tags[:-1]])
            if not (before == "NEW" and tag in goes_on) and not before == tag == "OLD"
        ]


def _with_slot(tags: list[str]) -> list[str]:
    """Where no word is known to be of the old value's sort, the last words about the topic may be the new value."""
    end = len(tags)
    while end and tags[end - 1] in ("now", "btw", "INSTEAD", "ALL"):
        end -= 1
    start = end
    while start and tags[start - 1] in ("NOUN", "NAME"):
        start -= 1
    is_slot = 0 < start < end <= start + 2 and tags[start - 1] not in ("for", "OLD", "TOPIC", "MORE")
    return [*tags[:start], "SLOT", *tags[end:]] if is_slot and ("TOPIC" in tags[:start] or tags[0] == "it") else tags


def _values(claim: Claim) -> list[Word]:
    """The words that a correction would change: its amounts and first name, or the Priya of "Priya owns billing"."""
    clause = claim.clause
    after = [claim.new] if claim.new else [phrase for phrase in clause.complements if not phrase.words[0].aside]
    after = [phrase for phrase in after if phrase.preposition != "for" or measure(phrase)] or after
    if clause.predicate in _OWNING and not clause.passive and clause.subject:
        return list(clause.phrases[0].words)
    amounts = [word for phrase in after for word in phrase.words if is_amount(word)]
    is_name = clause.subject and all(word.kind == "name" for word in clause.phrases[0].words)
    common = keys_of(word for word in clause.words if word.kind == "plain")  # the maps of "draws maps with Google Maps"
    after.sort(key=lambda phrase: not any(word.key in TECHNOLOGIES for word in phrase.words))
    for phrase in (*after, *clause.phrases[: bool(is_name and not amounts)]):
        names = [word for word in phrase.words if word.kind == "name" and not (is_amount(word) or word.key in common)]
        if names:
            return [word for word in names if word.sorts & JOBS] + amounts or names
    first = clause.phrases[0]
    is_person = not (first.determiner or first.after_verb or clause.passive or first.words[-1].text.endswith("s"))
    if not amounts and is_person and all(word.written.istitle() for word in first.words) and clause.link in ("", "be"):
        return list(first.words)
    means = [phrase for phrase in after if phrase.preposition in ("with", "by", "via", "through", "as", "in", "from")]
    return amounts or [word for phrase in (means or after)[:1] for word in phrase.words]
