"""What sort of statement a text is, by its wording: its type, and whether it is personal."""

import re

# What may come before an order: "please", "from now on,", "in this repo".
_LEAD_IN = r"(?:^|[.!;:] |, )(?:(?:please|pls|also|and|but|so|you|we|just)\b,? )*(?:(?:should|must) )?"

# The first type whose pattern matches wins, so the more specific come first.
TYPE_CUES = {
    "failure": (
        r"\b(?:tried|attempted)\b.{0,120}\b(?:but|failed|didn'?t|did not|no luck)\b"
        r"|\b(?:didn'?t|did not) (?:work|help)\b|\bdead end\b|\bfailed (?:because|with|due)\b"
        r"|\b(?:had to|we) (?:revert|roll(?:ed)? back)"
    ),
    "preference": (
        r"\bprefer(?:s|red|ence)?\b|\b(?:i|we|user)(?: really| do not| don'?t)? "
        r"(?:likes?|loves?|hates?|dislikes?)\b|\b(?:i'?d|i would|we'?d) rather\b"
        r"|\bnot a (?:big )?fan\b|\bcan'?t stand\b|\bfavou?rite\b"
    ),
    "instruction": (
        rf"{_LEAD_IN}(?:always|never(?! mind| have| has| been)|don'?t|do not|avoid|make sure"
        r"|be sure|remember to|under no circumstances)\b"
        r"|\b(?:from now on|going forward|from here on)\b"
        r"|\b(?:must|should) (?:always|never|not)\b|\b(?:mustn'?t|you must)\b"
        r"|^(?:use|run|keep|write|put|ask)\b.{0,120}\b(?:before|after|whenever|instead|not|for)\b"
        # A bare order, as opposed to "Keep-alive is off" or "Use of the cache has doubled".
        r"|^(?:please )?(?:keep|use|answer|reply|respond|explain|speak|be|call me) (?!of |cases? |alive )"
        r"(?!.*\b(?:is|are|was|were|has|have)\b)"
        r"|^no \w.{0,60}\b(?:ever|allowed)\b"
    ),
    "decision": (
        r"\b(?:decided|decision|chose|chosen|agreed|opted|settled on|standardi[sz](?:ed|ing) on"
        r"|(?:went|going|go|sticking) with|in favou?r of|adopted|ruled out|we(?:'ll| will) use"
        r"|(?:switch|migrat|mov)(?:ed|ing)\b.{0,80}\b(?:from|to|off)|replaced\b.{1,80}\bwith)\b"
    ),
    "bug": (
        r"\b(?:bug|regression(?! test)|crash(?:es|ed)?|race condition|deadlocks?|memory leak"
        r"|segfaults?|flaky|root cause|is broken|fixed by|the fix (?:is|was)|workaround)\b"
    ),
    "milestone": (
        r"\b(?:shipped|launched|went live|released v?\d|(?:was|were) released|milestone"
        r"|(?:is|are) (?:now )?(?:done|complete|finished))\b"
    ),
    "finding": (
        r"\b(?:turn(?:s|ed) out|found (?:out|that)|discovered|learn(?:ed|t) that|noticed|measured"
        r"|realised|realized|(?:profil|benchmark)\w* show|gotcha)"
    ),
    "context": (
        r"\b(?:(?:currently|am|i'm|we're) working on|in progress|for now|right now|at the moment"
        r"|this (?:week|sprint)|today|tomorrow|blocked (?:on|by)|next step)\b|^(?:todo|wip)\b"
    ),
    "dependency": (
        r"\b(?:depends on|dependenc(?:y|ies)|pinned (?:to|at)|(?:upgraded|downgraded) to"
        r"|requires \S+ (?:>=? ?|v)?\d)|\w(?:@\^?|==|>=)\d+\.\d"
    ),
    "pattern": (r"\b(?:convention|pattern|idiom|naming|are named|(?:snake|kebab|camel|pascal)[ _-]?case)"),
    "architecture": (
        r"\b(?:architecture|monorepo|monolith|microservices?|layers?|talks to|consumes from"
        r"|publishes to|communicates?|sits behind|consists of|is split into|event[- ]driven)\b"
    ),
}
_CUES = {name: re.compile(pattern) for name, pattern in TYPE_CUES.items()}
_QUOTED = re.compile(r'"[^"\n]*"|`[^`\n]*`')
_OPENING = 600  # A long text says what it is at the start.


def infer_type(text: str) -> str:
    """The type that the wording points to, or `fact`."""
    opening = " ".join(text[:_OPENING].lower().replace("\u2019", "'").split())
    opening = _QUOTED.sub("it", opening)
    return next((name for name, cue in _CUES.items() if cue.search(opening)), "fact")


_ME = re.compile(r"\b(?:I|i|[Mm]e|[Mm]y)\b(?![./-]\w)")
_US = re.compile(r"\b(?:we|us|our|team)\b", re.I)
# What someone did to the project ("I fixed", "I have moved") is the project's news. How they are or work is not.
_SELF_PORTRAIT = re.compile(
    r"(?:my |call me |i['’]m |i (?:am|use|work|live|want|need|always|never|usually|don['’]?t|do not|can(?:not|['’]t))\b"
    r"|(?:the )?user (?:wants|uses|works|lives)\b)",
    re.I,
)


def is_personal(text: str, kind: str) -> bool:
    """Whether a statement of the type `kind` is about the person who made it, and so is not for their team."""
    if kind == "preference":
        return bool(_ME.search(text) or not _US.search(text))
    if kind == "instruction":
        return bool(_ME.search(text))
    return kind == "fact" and bool(_SELF_PORTRAIT.match(text))
