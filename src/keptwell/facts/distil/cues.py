"""The wording that marks a user's sentence as lasting, or as being only about the task in hand."""

import re

# Verbs that ask for a piece of work.
TASK_VERBS = (
    "add fix make change update remove delete create write rename move refactor implement run rerun open show check "
    "look find try redo revert undo split bump explain tell give list print read get go let set put build test "
    "commit push merge rebase deploy install convert replace extract wrap clean review debug investigate figure see "
    "help ping generate draft sketch start finish continue retry swap switch drop port migrate upgrade wire hook "
    "pull search grep compare summarise summarize describe walk take send copy paste apply adjust tweak rewrite "
    "restore kill restart skip leave ignore hardcode comment disable enable sort center hold wait do carry bring "
    "turn handle return use keep"
).replace(" ", "|")
_START = r"(?:^|[,;:] |[-–—] |\b(?:and|but|so|please|pls|just|also) )"
_RULE_MODAL = r"(?:must(?:n'?t)?|ha(?:s|ve) to|needs? to|should(?:n'?t)?|can'?t|cannot|may not|(?:is|are)n'?t allowed)"

# Each pattern that matches adds its weight, or takes it away. The sum is one input of the classifier in lasting.py.
LASTING = {
    # Asked to remember.
    r"(?:^|[,;:] |\b(?:and|but|also|please|pls|just|always) )(?:remember|memori[sz]e|don'?t forget|do not forget)\b"
    r"(?! (?:when|how|what|me|the time)\b)|\b(?:keep|bear) in mind\b|\b(?:for|in) (?:the )?future\b"
    r"|\bnote (?:for|to self|that)\b|\bfor (?:the record|next time|reference|context)\b|\bmake a note\b": 1.6,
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
    r"\b(?:whenever|every time|each time|any ?time you|(?:before|after|on|for|with) (?:every|each|any)"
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
    r"\b(?:let'?s|(?:i|we) want to) (?:switch|migrate) (?:\w+ ){0,3}from \S+ to\b": 2.0,
    # How things are done here.
    r"\bwe(?:'?re| are)?(?: only| always| never| don'?t| do not| not| all| still| now| also|'?ll| will)* (?:use|using"
    r"|run|deploy|keep|store|follow|support|target|ship|release|host|write|name|pin|squash|rebase|track|require|allow"
    r"|call|do|on|indent|test|log|version|put|treat|build|commit|merge)\b": 1.1,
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
    r"^\W*(?:no|nope|wrong|actually|incorrect|not quite|that'?s (?:wrong|not|the old|outdated)|i told you|again)\b"
    r"|, not \w|\b(?:instead of|rather than)\b": 0.4,
    r"\bstop \w+ing\b|\bavoid\b": 0.6,
}
PASSING = {
    r"\b(?:for now|for the (?:moment|time being)|this (?:time|once|one|run|session)|just (?:this|for)|right now"
    r"|at the moment|temporar\w+|for (?:today|tonight|a (?:sec|second|minute|bit))|until (?:i|we|you)|yet|asap"
    r"|in the next \w+|(?:in|for|on) this (?:pr|branch|case|commit|task|ticket|change|file|function|test|script)"
    r"|real quick|one-off|throwaway|brb|be back|never ?mind|nvm)\b": 2.0,
    r"\b(?:maybe|might|perhaps|not sure|wonder\w*|thinking (?:about|of)|what if|suppose|hypothetical\w*|pretend"
    r"|imagine|role-?play|act as|undecided|(?:haven'?t|have not|not|can'?t) decided?|i guess|lol|jk|kidding)\b": 1.6,
    r"\b(?:today|tonight|this (?:morning|afternoon)|currently|earlier|later|just now|so far|still)\b": 0.4,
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
    # It opens a piece of work.
    r"^\W*(?:(?:ok|okay|now|next|so|alright),? )*(?:let'?s|time to) (?:now )?(?:build|add|implement|create|write|work"
    r"|focus|start|begin|get (?:started|going)|set up|tackle|fix|finish|wire|look|move on|continue|pick)\b": 1.6,
    # It points at something that only this conversation can see.
    r"\b(?:this|these|those)\b(?! (?:repos?|repository|project|codebase|app|monorepo|team|org|company|service)\b)"
    r"|\b(?:above|below|line \d+|you (?:just|added|wrote|made|changed|did))\b": 0.6,
    r"\b(?:can|could|would|will) you\b|\bi (?:need|want|'?d like) (?:you to|to|an?|this|it)\b|\blet me\b": 0.9,
    r"\b(?:thanks|thank you|thx|sorry|oops|looks good|lgtm|nice|great|perfect|awesome|hmm+|ugh)\b": 0.4,
}

_LASTING = [(re.compile(pattern), weight) for pattern, weight in LASTING.items()]
_PASSING = [(re.compile(pattern), -weight) for pattern, weight in PASSING.items()]
_QUOTED = re.compile(r""""[^"]*"|“[^”]*”|`[^`]*`|(?<!\w)'[^']*'(?!\w)""")
_QUESTION = re.compile(
    r"\?\W*$|^\W*(?:(?:so|and|but|ok|hey|also|wait|btw),? )?(?:(?:why|how|what|which|who|where)(?:'?s)?\b"
    r"|(?:.*, )?(?:is|are|does|did|can|could|should|would|will|was|isn'?t|shouldn'?t) (?:it|we|you|i|this|that|there)\b"
    r"|(?:is|are|does|did|can|should|will) the\b"
    r"|(?:do|have) (?:we|you|i)\b|when (?:is|does|did|do|will|should)\b|any (?:idea|chance|reason))"
)
_ORDER = re.compile(
    rf"^\W*(?:(?:ok|okay|now|then|next|first|also|and|please|pls|just|yes|yeah|no|let'?s),? )*(?:don'?t |do not )?"
    rf"(?:{TASK_VERBS})\b(?! (?:\w+ )?(?:is|are|must|should|has|have|needs?|go|goes|lives?|runs|uses)\b)"
    r"(?P<object> \S+)?"
)
_PARTICULAR = frozenset(
    {" the", " this", " that", " these", " those", " it", " them", " a", " an", " me", " some", " up"}
)
_PRESENT_STATE = re.compile(
    r"^(?!(?:i|you|it|that|this|they|there|here|its|thats|these|those|looks|seems|sounds)\b)\S.{0,80}? "
    r"(?:is|are|has|have|needs?|gets?|stays?|only|always"
    r"|\w{3,}[^s]s (?:on|in|at|to|from|with|its|the|a|an|every|via))\b"
    r"(?! (?:\w+ing|too|so|a bit|kinda|really|done|fine|good|ok|ready|green|back)\b)"
)
_SPECIFIC = re.compile(r"\d|\w[/_.]\w|`|[a-z] [A-Z]|[a-z][A-Z]|\w-\w|#\w")


def masked(sentence: str) -> str:
    """Without whatever is in quotes, whose wording is not the writer's."""
    return _QUOTED.sub("X", sentence.replace("’", "'"))


def plain(sentence: str) -> str:
    return " ".join(masked(sentence).lower().split())


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(plain(sentence)))


def is_task(clause: str) -> bool:
    """Whether it orders work on one particular thing: "fix the header", but not "use tabs"."""
    order = _ORDER.match(plain(clause))
    return bool(order and (order["object"] in _PARTICULAR or not order["object"]))


def weigh(sentence: str) -> float:
    """How strongly the wording says that the sentence will still matter in another conversation."""
    text = plain(sentence)
    weight = sum(weight for pattern, weight in _LASTING + _PASSING if pattern.search(text))
    if is_task(sentence):
        return weight - 0.7
    if _ORDER.match(text):
        return weight
    if _PRESENT_STATE.match(text):
        weight += 0.7 if _SPECIFIC.search(sentence) else 0.4
    return weight
