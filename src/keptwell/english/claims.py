"""Read a text as the claims that it makes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from keptwell.english.changes import Kind, read_change
from keptwell.english.clauses import Clause, Phrase, is_inflected_verb, read_clause
from keptwell.english.vocabulary import COMPONENTS, QUALIFIERS
from keptwell.english.words import LITERAL, plain_english, stems
from keptwell.text.language import is_english
from keptwell.text.sentences import Sentence, sentences

# The cues read lower case, since a search that ignores case is several times slower.
# Anywhere in a sentence, these make all of it a question, an idea or an example of what not to do.
_UNDECIDED = re.compile(
    r"\?\W*$|^❌|^(?:does|did|is|are|was|were|why|how|what|which|who|whether|can we|should we|do (?:we|you"
    r"|they))\b(?! not)|\b(?:maybe|perhaps|possibly|someday|eventually|roadmap|next (?:week|month|quarter|year|sprint)"
    r"|not yet|undecided|rfc|pending|backlog|at some point|one day|no decision|nothing (?:is )?decided|not decided|tbd"
    r"|hypothetical\w*|in (?:the )?future|in theory|not true|a myth|just kidding|jk|not sure|ideally|hopefully|idea)\b"
)
# These make a wish, a plan or a failed try of their own clause and of what follows it.
_UNREAL = re.compile(
    r"\b(?:would|might|could|consider(?:s|ed|ing)?|propos\w+|suggest(?:ed|ion|s(?= we| that| \w+ing))|evaluating"
    r"|exploring|thinking|thought|wonder\w*|plan(?:s|ned|ning)? (?:is )?(?:to|on)|wants?|wanted|hop(?:e|es|ing)"
    r"|intends?|spike|prototyp\w+|experiment\w*|trial(?:l?ing)|(?<!stop )(?<!quit )looking (?:at|into)|discuss\w+"
    r"|debating|tried|trying|todo|suppose|imagine|pretend|assum(?:e|ing)|rejected|decided against|almost(?! all"
    r"| every)|nearly (?=\w+ed)|rumou?r\w*|wish|talk(?:ed|ing)? (?:of|about)|keen (?:to|on)|tempted|about to|(?:ticket"
    r"|issue) (?:open )?to|may (?:go|move|switch|drop|replace|try)|aim(?:s|ing)|goal is|whether)\b"
)
# Real, but not the whole story or not yet: enough to raise a doubt, and too little to retire a fact.
_HEDGED = re.compile(
    r"^(?!.*(?:ed|done|complete|now)\b).* -> "
    r"|\b(?:(?<!\bwe )(?<!\bi )will(?! not)|will(?! use| not)|(?<!been )going to|gonna|if|unless|temporar\w+"
    r"|for now|until|probably|think|guess|believe|apparently|supposedly|seems?|says?|(?<!\bi )said|according to"
    r"|claims?(?= (?:that|we|it|they|the|to|our)\b)|for example|e\.g|tomorrow|used to (?!be\b)|originally"
    r"|(?:previously|formerly)(?= \w+ed)|in progress|sometimes|partly|partially|mostly|just (?:for|this)|this \w+'s"
    r"|(?:rolled|switched|moved|went) (?:it )?back(?! (?:to|from))|reverted(?! (?:.+ )?(?:to|from))"
    r"|(?:for|during) (?:today|tonight|this \w+)|on (?:this|my|a) (?:\w+ )?(?:branch|machine|laptop|fork))\b"
)
_UNDER_WAY = re.compile(r"\b(?<!finished )(?<!completed )(?:migrating|moving|switching)\b")
# Worded as one more, or as an exception.
_ADDITION = re.compile(
    r"\b(?:also|not (?:just|only)|too(?= *$|[,;]| now| btw)|as well|in addition|additionally|alongside|another"
    r"|(?<!\d )(?<!per )second|(?<!is )(?<!are )added|cop(?:y|ies)|mirror\w*|extra|fallback|besides|except"
    r"|exceptions?|exempt\w*|apart from|other than|aside from)\b"
)
# How a person opens a correction. The other openers only pass the time.
CORRECTING = (
    r"no(?=[,:]| (?:it|we|i|that|the|this|they) )|nope|nah|actually|(?:no )?wait(?=,| no| actually| that)|sorry|oops"
    r"|whoops|my (?:bad|mistake)|correction|update(?=[,:])|(?:it )?turns out(?: that)?|(?:scratch|scrap|ignore|forget"
    r"|strike) (?:that|this|it|what i said(?: earlier| before)?)(?=[,:;.]|$| -)|never ?mind(?=[,:;.]|$)|nvm"
    r"|change of plans?|i (?:was wrong|misspoke|lied)(?=[,:;.]|$)|(?:that|this) (?:is|was) (?:wrong|outdated|stale|old"
    r"|out of date|old news)(?: now)?(?=[,:;.]|$| -)|(?:that|this)(?: has)? changed(?=[,:;.]|$)|plot twist|new (?:rule"
    r"|policy|plan)(?=[,:])"
)
OPENERS = (
    r"(?:note|decision|reminder|important|psa|well|right|also)(?=[,:])|fyi|btw|fwiw|heads[ -]up|oh|ok|okay|ah|ugh|eh"
    r"|meh|hm+|hey|got it|careful|yeah|yep|yes|so(?! long)|and|lol|by the way|for the record|just so you know|(?:quick"
    r"|small|tiny|one) (?:one|thing|note|(?=correction|update))|(?:remember|note) that"
)
_NEWS = re.compile(
    r"\b(?:now|actually|again|instead|nowadays|anymore|correction|new \w+ is|as of|since(?! it| we| they)|finally)\b"
)
WHEN = (
    r"(?:(?:as of|since|on|in|back in|earlier|during) )?(?:(?:last|this) (?:week|month|year|sprint|quarter|night"
    r"|morning|\w+day)|yesterday|today|(?:a (?:couple|few)(?: of)?|\w+) (?:days?|weeks?|months?|years?) ago"
    r"|a while (?:ago|back)|for (?:ages|days|weeks|months|years|a while)|ages ago|the other day|the week of \S+)"
    r"|(?:as of|since|in|back in) (?:\d{4}(?:-\d\d){0,2}|q[1-4]|(?:jan|febr)uary|march|april|may|june|july|august"
    r"|(?:septem|octo|novem|decem)ber)(?: \d{4})?|on \d{4}-\d\d-\d\d|for good|overnight"
    r"|over the (?:weekend|holidays|summer|winter)|across the board|(?:as of|since) \w+day"
)

_WHEN = re.compile(rf",? ?\b(?:{WHEN})\b(?!'s)", re.IGNORECASE)
_OPENER = re.compile(
    rf"(?:[-*+•✅]|\[[ x]\]|#{{1,6}}|\d{{1,3}}[.)]) |(?:({CORRECTING})|{OPENERS})(?![\w'/-])[,:;.!]*(?: [-–—]+)? ?",
    re.I,
)
_NOT_PROSE = re.compile(r"(```|~~~).*?(?:\1|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_REASON = re.compile(
    r",? (?:because|cause|cuz|since (?=it|we|the|they)|so that|due to|as it|to (?:avoid|save|cut)\b).*"
    r"|, so (?!.*\b(?:now|instead|switched|moved|went|back)\b|(?:we|i) (?:\w+ed|made|cut)\b).*",
    re.IGNORECASE,
)
_JOINT = re.compile(
    r"(; |,? but |, (?:and |so |which |who )?| and | so (?!that |far |much |many |long |on\b|\w+ that )| [-–—]+ |—|: "
    r"| \(|\.\.\. ?)"
)
_PAUSE = re.compile(r"[,;:.!?]+(?: |$)| [-–—]+ |[—()]| (?=(?:so|but|and|because|since|after(?! \d)|when|if|which) )")
# "The api, owned by Priya, uses Redis" makes two claims. "The api, our oldest service, uses Redis" makes one.
_INSERTION = re.compile(
    r"([^,]{1,60}), (?:(?:(?:which|who) is )?((?:\w+ed|written|built) [^,]+)|(?:which|who) ([a-z]+s [^,]+)|((?:which"
    r"|whose?|an?|our) [^,]+)), (?=\w+s )"
)
# "The site is a blog hosted on Netlify" says of the site that it is hosted there.
_RELATIVE = re.compile(
    r"(\b(?:is|are) (?:an? [\w .-]{1,40}?|[\w.-]+ \w+[^su]s)) (?:that (?=\w+s )|(?=(?:\w+ed|built|written|sent) (?:on"
    r"|in|with|by) ))"
)
_PLACES = stems(QUALIFIERS | COMPONENTS)
_MAKE_THAT = re.compile(r"make (?:it \d|that )", re.IGNORECASE)
_HURRIED = re.compile(r"(?:[a-z-]+|\d+)[ ',?.](?:\S* ){4}")
_SPOKEN = re.compile(r"\b(?:we|our|i|now|anymore|got)\b", re.IGNORECASE)
_PURPOSE = re.compile(r"\S+ for ")  # "Redis for caching and Kafka for load events"
_DONE = re.compile(r"^(?:we |i )?\w+ed (?:the|our|it)\b|\bnow$")
_LABEL = re.compile(r"((?:\S+ ){0,4}?\S+?)(?::| [-–—]+| ->) ")
_NOT_SIMPLE = re.compile(r"\b(?:if|when|unless|while)\b|`.*`.*`|\(.*\)", re.IGNORECASE)
_MOST_SIMPLE_WORDS = 10
_LONGEST_SENTENCE = 400
_MOST_JOINTS = 8
_MOST_BRIEF_WORDS = 25
_MOST_SENTENCES = 250


@dataclass(frozen=True)
class Claim:
    """One thing that a text says: `clause` holds its subject, its attribute (the verb) and its value."""

    clause: Clause
    sentence: Sentence
    change: Kind | None = None
    """How it says that something has changed, if it does."""
    old: Phrase | None = None
    """What it says is no longer, or is not, the value."""
    new: Phrase | None = None
    """What it says has become the value."""
    news: bool = False
    """Worded as a change or a correction, with "now", "moved to" or "nah"."""
    unreal: bool = False
    """A question, a wish or a plan."""
    hedged: bool = False
    """Reported, conditional, temporary or still to come."""
    under_way: bool = False
    additive: bool = False
    """Worded as one more, or as an exception."""

    @property
    def ended(self) -> bool:
        """It says that what its clause states has stopped."""
        return self.change == "ending"

    @cached_property
    def negative(self) -> bool:
        """It denies its clause, by a negation or an ending."""
        return self.ended != self.clause.negated

    @property
    def certain(self) -> bool:
        return not (self.unreal or self.hedged or self.under_way)


@dataclass(frozen=True)
class Statement:
    claims: tuple[Claim, ...] = ()
    complete: bool = True
    """False if some of it was not read: too long, not prose, or not English."""
    prose: str = field(default="", repr=False)

    @cached_property
    def whole(self) -> Clause:
        """Every word of it, read as one clause."""
        return read_clause(self.prose)

    @cached_property
    def label(self) -> str:
        """What a line of a list opens with: "Type checking: run mypy", "`app.py` - the routes"."""
        found = _LABEL.match(self.prose)
        return found[1] if found and not read_clause(found[1]).pronoun else ""

    @cached_property
    def simple(self) -> bool:
        """Whether it is a short remark with no label, condition or run of code: the kind that is read most surely."""
        is_short = len(self.whole.mentions) <= _MOST_SIMPLE_WORDS and len(self.claims) <= 3
        return self.complete and is_short and not self.label and not _NOT_SIMPLE.search(self.prose)

    @cached_property
    def tells_news(self) -> bool:
        """Whether it reads as a person telling of a change: by its words, by a deed done, or as a hurried run-on."""
        said = [claim for claim in self.claims if not claim.unreal and (self.simple or not claim.hedged)]
        personal = (each for each in said if each.clause.pronoun in ("we", "i") or each.sentence.text[0].islower())
        if any(claim.news for claim in said) or any(claim.clause.past for claim in personal):
            return True
        return len(self.claims) > 1 and "`" not in self.prose and bool(_HURRIED.match(self.claims[0].sentence.text))

    @property
    def is_brief(self) -> bool:
        return self.prose.count(" ") < _MOST_BRIEF_WORDS

    @cached_property
    def is_documentation(self) -> bool:
        """Whether it is written as a manual is: at length, with markup, and with no speaker."""
        has_markup = any(mark in claim.sentence.text for claim in self.claims for mark in ("`", "**", "()"))
        return has_markup and not self.simple and not _SPOKEN.search(self.prose)

    @cached_property
    def is_remark(self) -> bool:
        """Whether it reads as a person's remark: news, or fragments that are hurried, personal or in the past."""
        if self.is_documentation or self.tells_news or not self.claims:
            return self.tells_news and not self.is_documentation
        is_informal = self.claims[0].sentence.text[0].islower() or _SPOKEN.search(self.prose)
        is_past = any(claim.clause.past for claim in self.claims)
        return self.is_brief and bool(_PAUSE.search(self.prose) and (is_informal or is_past))

    @cached_property
    def single(self) -> bool:
        """Whether it claims one thing only, so that contradicting that leaves nothing true."""
        return self.complete and len(self.claims) == 1 and not self.claims[0].clause.grammar & {"and", "or", ",", "&"}


def prose(text: str) -> str:
    """The text with its code blocks and quoted lines blanked. Offsets hold."""
    return _NOT_PROSE.sub(lambda block: "\n" * len(block[0]), text)


@lru_cache(maxsize=1024)
def read(text: str) -> Statement:
    """The claims of a text, in order. A sentence in another language makes none."""
    own = prose(text)
    found = list(sentences(own))
    short = (each for each in found[:_MOST_SENTENCES] if len(each.text) <= _LONGEST_SENTENCE)
    readable = [each for each in short if is_english(each.text)] if len(found) == 1 or is_english(own) else []
    claims: list[Claim] = []
    bodies, correcting = [], False
    for sentence in readable:
        body = plain_english(sentence.text)
        while opener := _OPENER.match(body):
            body, correcting = body[opener.end() :], correcting or bool(opener[1])
        correcting = correcting or bool(_MAKE_THAT.match(body))
        bodies.append(body.rstrip(".!"))
        claims += _claims(body, sentence, claims[-1] if claims else None, correcting)
    return Statement(tuple(claims), own == text and readable == found, " , ".join(bodies))


def _claims(body: str, sentence: Sentence, before: Claim | None, correcting: bool) -> Iterator[Claim]:
    cues = LITERAL.sub("x", body).lower()
    news, undecided = correcting or bool(_NEWS.search(cues)), bool(_UNDECIDED.search(cues))
    body = _RELATIVE.sub(r"\1; ", _REASON.sub("", body).rstrip(".!:"))
    if inserted := _INSERTION.match(body):
        subject, passive, active, aside = inserted.groups()
        told = f"is {passive}" if passive else active
        body = (f"{subject} {told}; {subject} " if told else f"{subject} ({aside}) ") + body[inserted.end() :]
    cues, wished = LITERAL.sub("x", body), False
    for joint, part in _split(body):
        own = LITERAL.sub("x", part)
        if joint.strip(", ") == "so":  # what led up to a decision casts no doubt on it
            cues = cues[cues.find(own) :]
        is_done = joint.strip(", ") in ("but", "so") or (joint == ", " and _DONE.search(own))
        wished = bool(_UNREAL.search(own.lower())) or (wished and not is_done)
        when = found[0].strip(", ").lower() if (found := _WHEN.search(part)) else ""
        antecedent = before.clause.complements[-1:] if before and joint.endswith(("which ", "who ")) else ()
        part = " ".join([*(word.written for each in antecedent for word in each.words if word.written), part])
        change = read_change(_undated(part))
        clause = change.clause if change else _with_subject(part, joint, before)
        is_passing = not (change or clause.past) and when.startswith(("this", "today"))  # "is out this week"
        claim = Claim(
            clause,
            sentence,
            change=change.kind if change else None,
            old=change.old if change else None,
            new=change.new if change else None,
            news=news or (change is not None and change.kind != "contrast"),
            unreal=undecided or wished,
            hedged=is_passing or bool(_HEDGED.search(cues.lower())),
            under_way=bool(change and _UNDER_WAY.search(own.lower())),
            additive=bool(_ADDITION.search(cues.lower())),
        )
        if clause.keys or claim.ended:
            yield (before := claim)


@lru_cache(maxsize=64)
def _undated(part: str) -> str:
    return _WHEN.sub("", part).strip() or part


def _with_subject(part: str, joint: str, before: Claim | None) -> Clause:
    """In "the api is in Go and runs on port 80" the second clause is about the api too."""
    if before and joint and _opens_with_verb(part):
        is_passive = (before.clause.passive or not before.clause.verb) and part.split()[0].endswith(("ed", "en", "t"))
        part = f"it is {part}" if is_passive else f"it {part}"
    clause = read_clause(part)
    if not before or before.clause.past or clause.subject or clause.pronoun not in ("it", "they"):
        return clause
    if subject := [phrase for phrase in before.clause.phrases if not phrase.after_verb]:
        return replace(clause, phrases=(*subject, *clause.phrases))
    return replace(clause, pronoun=before.clause.pronoun) if joint and before.clause.pronoun else clause


def _opens_with_verb(part: str) -> bool:
    """Most verbs are nouns too: in "and builds run nightly" the first word is the subject."""
    first, _, rest = part.partition(" ")
    if first in ("is", "are", "has", "must"):
        return True
    if not rest or not is_inflected_verb(first):
        return False
    alone = read_clause(part)
    return not alone.has_verb or (alone.verb is not None and alone.verb.text == first)


def _split(sentence: str) -> list[tuple[str, str]]:
    """Cut where a new clause or an afterthought starts, but not inside a list or a switch. Each has its joint."""
    first, *rest = _JOINT.split(sentence, maxsplit=_MOST_JOINTS)
    parts = [("", first)]
    for joint, piece in zip(rest[::2], rest[1::2], strict=True):
        if _continues(parts[-1][1], joint, piece):
            parts[-1] = parts[-1][0], parts[-1][1] + joint.replace("—", " - ") + piece
        else:
            parts.append((joint, piece))
    return parts


def _continues(left: str, joint: str, piece: str) -> bool:
    if left.count("(") > left.count(")") or (joint == " and " and " for " in left and _PURPOSE.match(piece)):
        return True
    if joint.endswith(("which ", "who ")):
        return False
    before, after, joined = (read_change(_undated(each)) for each in (left, piece, left + joint + piece))
    if joined and joined.old and joined.new and not (before and before.old and before.new):
        return not after or bool(before and before.kind == "ending") or piece.startswith("no longer")
    if not before and not (opening := read_clause(left)).has_verb and not _opens_with_verb(left):
        # "In staging, the port is 80" sets a scene. "Too much drift, we retrain weekly" is an aside and a clause.
        is_aside = joint.strip() in (",", "so") and len(opening.words) > 1 and not opening.phrases[0].preposition
        is_aside = is_aside and (joint == " so " or not opening.keys & _PLACES)
        return not (is_aside and (after or read_clause(piece).has_verb))
    is_short = joint == ", " and not before and len(piece.split()) <= 3
    is_item = joint in (" and ", ", and ") or (is_short and not _NEWS.search(f"{left}, {piece}".lower()))
    return is_item and not after and not read_clause(piece).has_verb and not _opens_with_verb(piece)
