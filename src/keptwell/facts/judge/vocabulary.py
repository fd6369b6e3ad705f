"""The English that the judge knows: what carries no meaning, and what means the same."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


DETERMINERS = _set("a an the our my your their its this that these those all every each any both")
DEFINITE = _set("the our my")
SPEAKERS = _set("we i you they everyone everybody")
COPULAS = _set("is are am be been being was were get gets got = :")
AUXILIARIES = COPULAS | _set("has have had do does did must should shall will can may")
NEGATIONS = _set("not no never none nothing nobody avoid")
FILLERS = _set(
    """always just really simply currently now actually please pls also too still again already here there it them us
    everywhere officially finally basically generally then so ok okay fyi btw exactly completely entirely fully ever
    directly anymore instead back today nowadays recently successfully definitely"""
)
PREPOSITIONS = _set("in on at to into onto from for of by with via through as inside across under against about")
# These order or bound their neighbours, so they count as much as any noun.
RELATIONS = _set("before after over above below without within until than between behind per unless except when while")
CONJUNCTIONS = _set("and or & , plus")

# Verbs that only tie a subject to its value. Those of one group say the same.
LINK_VERBS = {
    "use": "use follow rely relies power handle manage do done base based",
    "store": "store keep kept live locate retain save sit reside hold held define find found belong put stay",
    "run": "run ran host serve deploy execute happen occur",
    "send": "send sent go goes post route ship forward deliver land",
    "read": "read come load pull take taken source fetch",
    "build": "build built write written implement make made",
    "set": "set default equal configure fix pin cap limit",
    "move": "switch move migrate change",
    "need": "need require",
    "have": "have has",
}
# A subject can do these to many things at once, so a second object does not displace the first.
OPEN_VERBS = _set(
    """support accept emit expose export import include contain offer provide check cover test validate call invoke
    publish subscribe consume produce return throw raise integrate depend allow handle track log record monitor
    watch show display list send notify sync index scan block ignore exclude skip work talk connect speak know like
    love hate maintain own review add create generate trigger fire report collect parse recognize understand enforce
    install load read write need require have ship bundle translate sell strip redact mask mount forward"""
)
# In "errors are returned as JSON" the verb adds nothing to "errors are JSON".
NEUTRAL_VERBS = _set("record return represent express format specify declare list name perform provide contain")
OTHER_VERBS = _set(
    """listen expire last start begin end retry poll reset rotate refresh wait point cost weigh close open indent
    format prefer cache merge render sign hash encrypt lead log rebuild restart timeout spawn scale stand meet"""
)
PARTICIPLES = _set(
    "kept held sent built written made done taken read run set put found known"
    " shown drawn hidden thrown paid given driven cut sold"
)
PAST_VERBS = _set("was were did had took went ran wrote made saw came became began broke fell gave met said spent")

# Nouns for something of which a subject has just one. Any word can be the value of the first kind.
NAMED_BY_A_WORD = _set(
    """name codename level branch owner lead maintainer manager officer contact format language region timezone zone
    prefix suffix editor shell theme color font algorithm strategy mode encoding locale currency day default style
    scheme policy tier namespace username"""
)
ATTRIBUTES = NAMED_BY_A_WORD | _set(
    """port version url host hostname domain address endpoint path directory framework library provider vendor database
    orm runner linter formatter bundler license channel deadline date size limit timeout threshold target image engine
    backend broker tool protocol runtime tracker platform system server email bucket queue cache ci"""
)
ADJECTIVES = _set(
    """fast slow big small large huge tiny old new good bad great fine ok wrong right broken down up busy away out long
    short high low hard easy simple complex stable unstable flaky noisy safe unsafe secure ready done stale empty full
    cheap important critical legacy weird ugly nice clean messy strict optional required public private green red"""
)
ADJECTIVE_ENDINGS = ("ed", "ing", "able", "ible", "ive", "ous", "ful", "less", "ant", "ent", "ly")
# The parts that a system is made of.
COMPONENTS = _set("service worker app api client server gateway portal dashboard panel page site pipeline job cli sdk")
# Nouns that say what sort of thing a neighbour is. Leaving one out changes nothing.
LABELS = _set(
    """port version environment variable channel directory file branch region bucket library package tool framework
    service app project repository codebase code team system server job flag header module license number value"""
)
# Nouns that name the job a product does, as opposed to the component it does it for.
ROLES = _set(
    """package manager library framework provider vendor tool tooling runner linter formatter bundler orm database
    engine tracker stack system platform hosting project repository codebase code team company everything thing whole
    entire default main primary"""
)
# Words that narrow a statement to one place or one part of the whole.
QUALIFIERS = _set(
    """production staging development local locally test ci preview sandbox qa canary demo unit integration e2e mobile
    desktop web ios android windows macos linux frontend backend admin internal external public private legacy new
    free paid enterprise premium trial some half most few several one part partly partially other only eu weekend
    read write upload download inbound outbound min max"""
)
OPPOSITES = (
    "enabled disabled|on off|true false|required optional|allowed forbidden|allowed banned|public private"
    "|manual automatic|manually automatically|sync async|synchronous asynchronous|open closed|mutable immutable"
    "|ascending descending|blocking nonblocking|uppercase lowercase|singular plural|light dark"
)

SYNONYMS = {
    "database": "db dbs",
    "repository": "repo repos",
    "production": "prod",
    "development": "dev",
    "environment": "env envs",
    "variable": "var vars",
    "config": "configuration configs",
    "doc": "documentation",
    "directory": "dir folder folders",
    "dependency": "dep deps",
    "library": "lib libs",
    "app": "application applications",
    "auth": "authentication",
    "license": "licence licensed licenced",
    "color": "colour colours",
    "max": "maximum",
    "min": "minimum",
    "required": "mandatory compulsory",
    "allowed": "permitted",
    "forbidden": "prohibited disallowed",
    "postgres": "postgresql",
    "kubernetes": "k8s",
    "mongodb": "mongo",
    "javascript": "js",
    "typescript": "ts",
    "node": "nodejs node.js",
    "nextjs": "next.js",
    "golang": "go-lang",
    "start": "begin begins",
    "delete": "erase erased erases",
    "use": "using used uses",
    "retain": "retention",
    "expire": "expiry expiration",
    "indent": "indentation",
    "deploy": "deployment deployments",
    "show": "shown",
    "give": "given",
    "draw": "drawn",
    "hide": "hidden",
    "throw": "thrown",
    "pay": "paid",
    "percent": "% pct",
}
# Phrases that are rewritten before the text is split into words.
PHRASES = {
    r"(we|i)(?:'re|'m| are| am) (?:done|through) with": r"\1 finished with",
    r"can'?t|cannot": "can not",
    r"won'?t": "will not",
    r"(is|are|was|were|do|does|did|has|have|had|should|must|would|could|need)n'?t": r"\1 not",
    r"(we|you|they)'re": r"\1 are",
    r"(we|you|they|i)'ve": r"\1 have",
    r"(we|you|they|i|it)'ll": r"\1 will",
    r"(we|you|they|i)'d": r"\1 would",
    r"(it|that|there)'s": r"\1 is",
    r"i'm": "I am",
    r"(?:has|have|needs?|ought|(?:is|are) (?:required|supposed|expected)) to": "must",
    r"(?:make|be) sure (?:to|that|you)|remember to": "must",
    r"pull[ -]requests?": "PR",
    r"end[ -]to[ -]end": "e2e",
    r"times? out (?:after|at|in)": "timeout is",
    r"tim(?:es?|ing) out": "timeout",
    r"(for|after|within|lasts?|takes?) an? (second|minute|hour|day|week|month|year)": r"\1 1 \2",
    r"(go|goes|sent|send|sends) out": r"\1",
    r"(?:decided|agreed|voted) to (?:switch|move|migrate)": "switched",
    r"(?:decided|agreed|voted) to replace": "replaced",
    r"(?:decided|agreed|voted) to (?:drop|remove|ditch)": "dropped",
    r"fires(?= (?:at \d\d?(?::|[ap]m)|every \d))": "runs",
    r"(seconds|minutes|hours|days|weeks|months|characters|chars|digits) long": r"\1",
    r"kicks? off": "starts",
    r"(?:runs?|goe?s? on) for(?= \d)": "lasts",
    r"backed up": "backup",
    r"by hand": "manually",
    r"prior to": "before",
    r"any more|any longer": "anymore",
    r"at most|no more than|(?<!ed )(?<!went )(?<!gone )up to(?= \D?\d)": "max",
    r"at least|no (?:less|fewer) than": "min",
    r"(?:every|each|once a|once per) day|every 24 hours": "daily",
    r"(?:every|each|once a|once per) night": "nightly",
    r"(?:every|each|once a|once per) week|every (?:7|seven) days": "weekly",
    r"(?:every|each|once a|once per) month": "monthly",
    r"(?:every|each|once an|once per) hour|every 60 minutes": "hourly",
    r"(\d\d?(?::\d\d)?) ([ap]m)": r"\1\2",
    r"(?:is|are) (?:now )?(?:in charge of|responsible for)": "owns",
    r"(?:(?<=is )|(?<=are )|(?<=now ))called(?= \S+$)"
    r"(?! (?:once|twice|first|last|again|often|async|late|\w+ly)\b)": "named",
    r"on by default": "enabled by default",
    r"off by default": "disabled by default",
    r"(?:logs?|signs?) in(?= (?:with|via|through|using|by)\b)|sign-in|log-in": "login",
    r"(?:a|an|per) (second|minute|hour|day|week|month|year)(?<=\w)(?= *(?:$|[,.;]|per|for))": r"per \1",
    r"these days|from now on|going forward|as of (?:now|today)|at the moment|right now": "now",
    r"(?:turned|switched) off(?= *(?:$|[,.;]|in |for |on ))": "disabled",
    r"(?:turned|switched) on(?= *(?:$|[,.;]|in |for |on ))": "enabled",
}

NUMBER_WORDS = {
    word: str(value)
    for value, word in enumerate("zero one two three four five six seven eight nine ten eleven twelve".split())  # noqa: SIM905
} | {"fifteen": "15", "twenty": "20", "thirty": "30", "sixty": "60", "ninety": "90", "single": "1"}
# What each unit measures, and its spellings. The first spelling is the usual one.
UNITS = {
    "duration": "ms millisecond|second s sec|minute min m|hour h hr|day d|week wk|month|year yr",
    "size": "byte b|kb kib kilobyte|mb mib megabyte|gb gib gigabyte|tb tib",
    "share": "percent %",
    "repeats": "time x|attempt try",
    "length": "character char|column col",
    "pixels": "px pixel",
}
# Closed sets of words, of which a statement picks one.
SERIES = {
    "weekday": "monday tuesday wednesday thursday friday saturday sunday",
    "month": "january february march april june july august september october november december",
    "frequency": "hourly daily nightly weekly fortnightly biweekly monthly quarterly yearly annually",
    "clock": "midnight noon",
}
