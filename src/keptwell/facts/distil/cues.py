"""The wording that marks a user's sentence as lasting, or as being only about the task in hand."""

import re
from functools import lru_cache

from keptwell.english import read
from keptwell.english.vocabulary import word_set
from keptwell.text.products import FAMILIES

# Verbs that ask for a piece of work.
TASK_VERBS = (
    "add fix make change update remove delete create write rename move refactor implement run rerun open show check "
    "look find try redo revert undo split bump explain tell give list print read get go let set put build test "
    "commit push merge rebase deploy install convert replace extract wrap clean review debug investigate figure see "
    "help ping generate draft sketch start finish continue retry swap switch drop port migrate upgrade wire hook "
    "pull search grep compare summarise summarize describe walk take send copy paste apply adjust tweak rewrite "
    "restore kill restart skip leave ignore hardcode comment disable enable sort center hold wait do carry bring "
    "turn handle return use keep mention ensure"
).replace(" ", "|")
_START = r"(?:^|[,;:] |[-–—] |\b(?:and|but|so|please|pls|just|also) )"
_RULE_MODAL = r"(?:must(?:n'?t)?|ha(?:s|ve) to|needs? to|should(?:n'?t)?|can'?t|cannot|may not|(?:is|are)n'?t allowed)"

# Each pattern that matches adds its weight, or takes it away. The sum is one input of the classifier in messages.py.
LASTING = {
    # Asked to remember.
    r"(?:^|[,;:] |\b(?:and|but|also|please|pls|just|always) )(?:remember|memori[sz]e|don'?t forget|do not forget)\b"
    r"(?! (?:when|how|what|me|the time)\b)|\b(?:keep|bear) in mind\b|\b(?:for|in) (?:the )?future\b"
    r"|\bnote (?:for|to self|that)\b|\bfor (?:the record|next time|reference|context)\b"
    r"|\bmake a note\b|^next time\b": 1.6,
    r"^\W*(?:\w+ )?(?:fyi|fwiw|heads[ -]up|psa|note|reminder|btw|by the way|gotcha|til)\b|\bso you know\b": 0.6,
    # Said to hold from now on, or everywhere.
    r"\b(?:from (?:now|here|today) on|going forward|moving forward|henceforth|as a rule|rule of thumb|for good"
    r"|in general|no exceptions?|ever again|permanently|non-negotiable|under (?:no|any) circumstances?)\b"
    r"|\b(?:rule|policy|convention|decision|standard|requirement)(?::| is\b| here\b)|, ever\b|\bnot ever\b": 1.5,
    r"\b(?:in|for|on|across|throughout) (?:this|our|the whole|the entire|all|any|every) (?:repos?|repository|projects?"
    r"|codebase|app|monorepo|team|org|company|services?)\b|\b(?:everywhere|anywhere|around here|by default"
    r"|across the board|(?:repo|project|company)-wide)\b": 0.8,
    rf"{_START}(?:(?:you|we|i) (?:should |must |can )?)?(?:always|never|(?:don'?t|do not) ever)\b"
    r"(?! (?:mind|seen|saw|heard|said|asked|got|had|thought|knew|forget|get|\w+ed)\b)": 1.4,
    r"\b(?:always|never|only ever|at all times)\b(?! mind)": 0.3,
    r"\b(?:whenever|every time|each time|any ?time you|(?:before|after|on|for|with) (?:\w+ing )?(?:every|each|any)"
    r"|(?:before|when|after) (?:you )?"
    r"(?:commit|push|merg|open|add|writ|creat|touch|chang|deploy|releas|edit)\w*)\b": 0.7,
    rf"{_START}(?:every|any|all|each|no|new|only|anything|everything|nothing|nobody)\b"
    r"(?! (?:good|done|right|set|of|the tests|idea|luck|worries|problem|need|rush|thanks"
    r"|that|it|i|you|wait|change)\b)": 0.6,
    # Taste.
    r"\b(?:i|we)(?:'d| would| really| much| strongly| generally| usually| just| do)* (?:prefer|hate|dislike|despise)\b"
    r"|\bnot a (?:big |huge )?fan\b|\bcan'?t stand\b|\bmy preference\b|^prefer\b|\bpet peeve\b": 1.4,
    r"\b(?:i|we)(?:'?d| really| don'?t| do not| usually| always| never)* (?:like|love|rather|favou?r|tend to)\b(?! to)"
    r"|\bi (?:want|like|need) (?:all|every|my|your)\b|\b(?:i'?m|i am) (?:an? |on |new to|colou?r)|\bcall me\b": 0.8,
    r"\b(?:your|my) (?:answers|replies|responses|explanations|summaries|messages|commits|prs)\b": 0.7,
    # Decisions.
    r"\b(?:decided|agreed|settled on|chose|picked|opted|voted|standardi[sz](?:ed|ing)|ruled out|off the table"
    r"|(?:going|went|sticking|staying|stick|stay|we'?ll go|let'?s go) (?:with|on)|signed off|final call|it is\W*$"
    r"|(?:we|team)(?:'?re| are|'?ve| have|'?ll| will)? (?:switch|mov|migrat|dropp?|adopt|replac|deprecat|upgrad)\w*"
    r"|(?:switched|moved|migrated) (?:\w+ ){0,3}(?:from|to|off)|no longer|any ?more|(?:is|are) deprecated)\b": 1.2,
    r"\b(?:been|was|got|we) renamed\b|(?:\b(?:is|are)|'s) (?:now|called)\b|\b(?:i|we) want to use\b"
    r"|\b(?:is|are) (?:on|at|set to) (?:port |version |v)?\d|^(?:the|our) (?:\w+ ){1,3}is \d|\bdefault \w+ is\b": 1.0,
    r"\b(?:let'?s|(?:i|we) want to) (?:switch|migrate) (?:\w+ ){0,3}from \S+ to\b": 2.0,
    # How things are done here.
    r"\bwe(?:'?re| are)?(?: only| always| never| don'?t| do not| not| all| still| now| also|'?ll| will)* (?:use|using"
    r"|run|deploy|keep|store|follow|support|target|ship|release|host|write|name|pin|squash|rebase|track|require|allow"
    r"|call|do|on|indent|test|log|version|put|treat|build|commit|merge)\b": 1.1,
    r"\b(?:we|i) (?:usually|normally|typically|generally)\b|\b(?:usually|normally|typically|generally) (?:we|i)\b"
    r"|\bi(?:'?m| am)? (?:use|using|work|develop)\b|\bwe(?:'re| are) (?:also )?(?:an?|the|\w+ers)\b"
    r"|\bwe (?:own|maintain)\b"
    r"|\bthis is an? (?:\w+ ){0,2}(?:project|repo|library|tool|app|service)\b": 1.0,
    r"\b(?:should|must|may)(?: not|n'?t| never)\b|\b(?!i )\w+ can(?:no|')?t\b|\bat all\b"
    r"|\bwe (?:don'?t|do not|won'?t|can'?t)\b": 0.6,
    r"\b(?:is|are|sits?|lives?) (?:in|at|under) \S*[/~]|\bis where\b|\bchecked out (?:at|in)\b": 1.0,
    r"\b(?:the|a|as) default\b|\bdefaults? (?:is|to|behaviou?r)\b|\bstick (?:to|with)\b|\bstays\b|\blimit\b": 0.6,
    r"\b(?:our|the team'?s)\b": 0.3,
    rf"\b{_RULE_MODAL}\b": 0.4,
    r"\b(?:lives? (?:in|under|at|on)|belongs? (?:in|to|under)|(?:go|goes) (?:in|into|under|through|via|to)"
    r"|(?:is|are) (?:\w+ )?(?:stored|kept|defined|hosted|generated|managed|owned|deployed|configured|located|pinned"
    r"|written|named|called|handled|built|served|tracked|required|banned|forbidden|read-only|off[ -]limits|capped)"
    r"|(?:runs?|listens?) (?:on|in|at|against|every|nightly)|owns|maintains|uses|requires|depends on|source of truth"
    r"|stands for|means|comes? from|expires?|only (?:works|supports|accepts|allows|runs))\b": 0.8,
    r"\b(?:legal|compliance|contracts?|gdpr|hipaa|pci|soc ?2|sla|auditors?|licen[cs]\w+|on purpose|by design"
    r"|deliberate(?:ly)?|intentional(?:ly)?|turns out|root cause)\b": 0.5,
    # Corrections.
    r"^\W*(?:no|nope|nah|wrong|actually|incorrect|not quite|that'?s (?:wrong|not|the old|outdated)|i told you|again)\b"
    r"|, not \w|\b(?:instead of|rather than)\b": 0.4,
    r"\b(?:stop|quit) \w+ing\b|\bavoid\b|^use .* (?:instead of|rather than|not) ": 0.9,
}
PASSING = {
    r"\b(?:for now|for the (?:moment|time being)|this (?:time|once|one|run|session)|just (?:this|for)|right now"
    r"|at the moment|temporar\w+|for (?:today|tonight|a (?:sec|second|minute|bit))|until (?:i|we|you)|asap"
    r"|in the next \w+|(?:in|for|on) this (?:pr|branch|case|commit|task|ticket|change|file|function|test|script)"
    r"|real quick|one-off|throwaway|brb|be back|never ?mind|nvm)\b": 2.0,
    r"\b(?:maybe|might|perhaps|not sure|wonder\w*|thinking (?:about|of)|what if|suppose|hypothetical\w*|pretend"
    r"|imagine|role-?play|act as|undecided|(?:haven'?t|have not|not|can'?t) decided?|i guess|lol|jk|kidding)\b": 1.6,
    r"\b(?:today|tonight|this (?:morning|afternoon)|currently|earlier|later|just now|so far|still|yet)\b": 0.4,
    # It only supposes, or gives an example.
    r"^(?:if|(?:kind of |sort of |just )?like|unless|assuming|ideally|in theory)\b|\b(?:for (?:example|instance)"
    r"|let'?s say|we could|would be|i (?:think|feel|thought|believe|suspect)|probably|question)\b": 0.8,
    # A complaint is no rule, and neither is a wish to hear no more of something.
    r"\byou(?:'re| are)? (?:always|never|keep|constantly)\b(?! (?:need|have to|has to|must|should))"
    r"|\b(?:stop|quit) (?:remind|tell|mention|bring|nagg|talk)\w*|\bi (?:can )?(?:always|never) (?:forget|remember)"
    r"|\balways (?:the same|an? |so |gets?|getting|sees?|hit|fail|crash|break|times? out|hang)": 2.5,
    # It gives the steps of one task, or sets its bounds.
    r"^(?:use|read|look|check|plan|think)\b.*, (?:and )?then (?:write|add|create|implement|build|make|fix)\b"
    r"|^(?:please )?(?:don'?t|do not|no)\b.*[,;] (?:just|only) (?:explain|look|tell|read|review|answer|plan|find"
    r"|show|list|check|describe|investigate|summari[sz]e|give|fix)\b": 2.0,
    # It asks about the code, or picks among what the agent offered.
    r"^\W*(?:check|find|see|look|show|tell|explain|list|figure|search|grep)\b.*\b(?:if|whether|where|why|what|how)\b"
    r"|\b(?:the (?:first|second|third|last|other|latter|former)(?: one| version| option| approach| file|\W*$)"
    r"|option \w\b|your (?:suggestion|plan|idea|version|approach|fix))": 1.6,
    # Something is wrong just now.
    r"\b(?:(?:is|are|'s|seems?|looks?) (?:\w+ )?(?:broken|failing|wrong|off|down|red|stuck|weird|missing|empty|blank)"
    r"|(?:not|isn'?t|aren'?t|doesn'?t|didn'?t|won'?t|stopped) (?:work|load|show|render|compil|build|start|pass)\w*"
    r"|keeps? \w+ing|i(?:'?m| am)? (?:get|getting|got|see|seeing)|when(?:ever)? i|every time i|crash(?:es|ed|ing)"
    r"|fail(?:s|ed|ing)|throw(?:s|ing)|hangs|broke|typo|fix (?:it|this|that))\b": 0.9,
    # What one try showed, or how something is behaving.
    r"\b(?:(?:worked|passed|ran|loaded|looked) (?:fine|ok|okay|well|before|locally|yesterday)|(?:was|were) (?:working"
    r"|passing|fine)|i (?:just )?(?:tried|ran|tested|checked|noticed)|start(?:s|ed) (?:returning|throwing|timing)"
    r"|(?:is|are) (?:taking|showing|returning|timing|coming|appearing|hanging|leaking))\b": 0.9,
    # It asks for other words on a screen, or only reacts to the agent's.
    r"\bshould(?: not|n'?t)? (?:say|show|display|read|appear as) x\b|^(?:no,? )?i meant?\b"
    r"|\b(?:sounds?|looks?) (?:good|fine|right)\W*$": 2.0,
    # It opens a piece of work.
    r"^\W*(?:(?:ok|okay|now|next|so|alright),? )*(?:let'?s|time to) (?:now )?(?:build|add|implement|create|write|work"
    r"|focus|start|begin|get (?:started|going)|set up|tackle|fix|finish|wire|look|move on|continue|pick)\b": 1.6,
    # It points at something that only this conversation can see.
    r"\b(?:this|these|those)\b(?! (?:repos?|repository|project|codebase|app|monorepo|team|org|company|service)\b)"
    r"|\b(?:above|below|line \d+|you (?:just|added|wrote|made|changed|did))\b": 0.6,
    r"\b(?:can|could|would|will) you\b|\bi (?:need|want|'?d like) (?:you to|to|an?|this|it)\b|\blet me\b"
    r"|\bi(?:'ll| will)\b|\bwe (?:need to|should (?:also|probably|look|try))\b"
    r"|\b(?:focus|next step|commit and)\b": 0.9,
    r"\b(?:thanks|thank you|thx|sorry|oops|lgtm|nice|great|perfect|awesome|hmm+|ugh)\b": 0.4,
    # It gives the go-ahead, or carries on from another sentence.
    r"^(?:yes|yeah|yep|sure)\b|\b(?:sounds|looks|seems|feels?) (?:good|fine|right|like)\b|\blet'?s (?:try|do)\b"
    r"|^(?:and|but|otherwise|so that)\b|,$": 0.7,
}

_CUES = [(re.compile(pattern), weight) for pattern, weight in LASTING.items()]
_CUES += [(re.compile(pattern), -weight) for pattern, weight in PASSING.items()]
# Words that address the listener, and add nothing to the fact.
_LEAD_IN = re.compile(
    r"^(?:(?:no|nope|nah|wrong|yes|yeah|ok|okay|oh|ah|hey|well|right|again|important|note|reminder|correction|sorry"
    r"|hmm+|wait|ugh|one more(?: thing)?|note (?:for later|to self)|remember this)(?:[,:!.]| [-–—])\s+"
    r"|\d[:.)] (?:yes|no)\W+"
    r"|(?:oh|ok|okay|yeah|also|and|but|so|actually|basically|please|pls|fyi|fwiw|btw|by the way|heads[ -]up|psa"
    r"|(?:just )?so you know|for (?:the record|future reference|reference|context)"
    r"|(?:remember|keep in mind|bear in mind|don'?t forget)(?! to\b)(?: that)?|note that)(?:[,:]| [-–—])?\s+)*",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""https?://\S+|"[^"]*"|“[^”]*”|`[^`]*`|(?<!\w)'[^']*'(?!\w)""")
_QUESTION = re.compile(
    r"\?\W*$|\bwhy (?:are|is|do|does|did)\b|^\W*(?:(?:so|and|but|ok|hey|also|wait|btw),? )?"
    r"(?:(?:why|how|what|which|who|where)(?:'?s)?\b"
    r"|(?:is|are|does|did|can|could|should|would|will|was|isn'?t|shouldn'?t) (?:it|we|you|i|this|that|there)\b"
    r"|(?:is|are|does|did|can|should|will) the\b"
    r"|(?:do|have) (?:we|you|i)\b|does\b|isn'?t\b|when (?:is|does|did|do|will|should)\b|any (?:idea|chance|reason))"
)
_ASKS = re.compile(r"\W*(?:\w+,? )?(?:can|could|should|would|will|is|are|does|did|do) (?:you|u|we|i|it|this|that)\b")
_SUGGESTION = re.compile(r"(?:(?:yeah|maybe|please|pls|now) )+(?:let'?s|just)\b|let me know|i wonder|(?:can|could) u\b")
_ORDER = re.compile(
    r"^\W*(?:(?:ok|okay|now|then|next|first|also|and|but|so|please|pls|just|yes|yeah|no|let'?s),? )*"
    rf"(?P<not>don'?t |do not )?(?P<verb>{TASK_VERBS})\b"
    r"(?! (?:\w+ )?(?:use|start|end|follow|is|are|must|should|has|have|needs?|go|goes|lives?|runs|uses)\b)"
    r"(?: (?P<object>\S+))?"
)
_GENERAL_ORDER = re.compile(
    r"(?:use|keep|put|write|ask|answer|reply|be|treat|prefix|sign|wrap|check with|make sure|don'?t|do not|we|we're)\b"
)
_DECLARED = re.compile(
    r"(?:(?:also|and|please|pls|no|ok),? )*(?:from now on|going forward|whenever you|always"
    r"|never(?! (?:mind|seen|heard|got|had|\w+ed)\b)"
    r"|(?:remember|keep in mind)(?! (?:to|when|how|what|me)\b)|we (?:always|never|decided|agreed)"
    r"|(?:i prefer|(?:don'?t|do not) use)"
    r"(?! (?:the|an?|any|this|that|these|those|it|your|to|option|x|\d+)\b))\b"
)
_PICKS = re.compile(r"(?:\w+,? )?use ([\w.-]+),? (?:instead of|not|rather than) ([\w-]+)")
MARKED = 1.3
"""The weight of a sentence that is plainly worded as a rule or a decision."""
_DOUBT, _DECISIVE = -0.5, -2.0
_TELLING = 0.4
_ONE_OFF = word_set("add fix update remove delete create implement show try find rename commit push")
_PARTICULAR = word_set("the this that these those it them a an me some up all whether if")
_SPECIFIC = re.compile(r"\d|\w[/_.]\w|`|[a-z] [A-Z]|[a-z][A-Z]|\w-\w|#\w")


def without_lead_in(sentence: str) -> str:
    return _LEAD_IN.sub("", sentence, count=1) or sentence


def masked(sentence: str) -> str:
    """Without addresses and whatever is in quotes, whose wording is not the writer's."""
    return _QUOTED.sub("X", sentence.replace("’", "'"))


@lru_cache(maxsize=256)
def plain(sentence: str) -> str:
    return " ".join(masked(sentence).lower().split())


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(plain(sentence)))


def opens_request(clause: str) -> bool:
    """Whether it starts as a question or a suggestion does, whatever it ends with."""
    text = plain(clause)
    return bool(_SUGGESTION.match(text) or (_QUESTION.match(text) and (text.endswith("?") or _ASKS.match(text))))


def is_order(clause: str) -> bool:
    text = plain(without_lead_in(clause))
    return (
        bool(_ORDER.match(text))
        or (bool(_GENERAL_ORDER.match(text)) and not text.startswith("we"))
        or "you" in text.split()
    )


def is_task(clause: str) -> bool:
    """Whether it orders one piece of work: "fix the header" and "add tests", but not "use tabs"."""
    order = _ORDER.match(plain(without_lead_in(clause)))
    return bool(
        order
        and (order["object"] in _PARTICULAR or not order["object"] or (order["verb"] in _ONE_OFF and not order["not"]))
    )


def is_declared(sentence: str) -> bool:
    """Whether the writer says in so many words that it is to last, and nothing in it says otherwise."""
    text = plain(sentence)
    picks_tool = (picked := _PICKS.match(text)) and not FAMILIES.keys().isdisjoint(picked.groups())
    return bool(picks_tool or _DECLARED.match(text)) and all(weight > _DOUBT for _, weight in matches(sentence))


def is_ruled_out(sentence: str) -> bool:
    """Whether it says that it holds only for now, or is a complaint."""
    return any(weight <= _DECISIVE for _, weight in matches(sentence))


def asserts(sentence: str) -> bool:
    """Whether anything in its wording could make it a rule or a fact. Fragments and most orders have nothing."""
    text = plain(without_lead_in(sentence))
    marked = any(weight >= _TELLING for _, weight in matches(sentence))
    return marked or bool(reading(sentence) & {"STATE", "CHANGE"} or _GENERAL_ORDER.match(text))


@lru_cache(maxsize=256)
def reading(sentence: str) -> frozenset[str]:
    """What the reader of English finds in it."""
    claims = read(sentence).claims
    certain = [claim for claim in claims if claim.certain]
    found = {
        "CHANGE": any(claim.change and (claim.old or claim.new or claim.ended) for claim in certain),
        "NEWS": any(claim.news for claim in certain),
        "STATE": any(each.clause.has_verb and each.clause.subject and not each.clause.past for each in certain[:1]),
        "NO VERB": not any(claim.clause.has_verb for claim in claims),
        "UNREAL": any(claim.unreal for claim in claims),
        "HEDGED": any(claim.hedged for claim in claims),
        "PAST": any(claim.clause.past and not claim.change for claim in claims),
        "PRODUCT": not FAMILIES.keys().isdisjoint(re.findall(r"[\w-]+", plain(sentence))),
    }
    return frozenset(name for name, holds in found.items() if holds)


@lru_cache(maxsize=256)
def matches(sentence: str) -> tuple[tuple[int, float], ...]:
    """The number and the weight of each cue in it."""
    text = plain(sentence)
    return tuple((n, weight) for n, (pattern, weight) in enumerate(_CUES) if pattern.search(text))


@lru_cache(maxsize=256)
def weigh(sentence: str) -> float:
    """How strongly the wording says that the sentence will still matter in another conversation."""
    text = plain(sentence)
    weight = sum(weight for _, weight in matches(sentence))
    if is_task(sentence):
        return weight - 0.7
    if _ORDER.match(text):
        return weight
    weight += "CHANGE" in reading(sentence)
    if "STATE" in reading(sentence):
        weight += 0.7 if _SPECIFIC.search(sentence) else 0.4
    return weight
