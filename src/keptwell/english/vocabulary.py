"""The classes of English words that the reader tells apart, and the words that mean the same."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


DETERMINERS = word_set("a an the our my your their its this that these those all every each any both")
DEFINITE = word_set("the our my")
SPEAKERS = word_set("we i you they everyone everybody")
COPULAS = word_set("is are am be been being was were get gets got = :")
AUXILIARIES = COPULAS | word_set("has have had do does did must should shall will can may")
NEGATIONS = word_set("not no never none nothing nobody avoid")
FILLERS = word_set(
    """always just really simply currently now actually please pls also too still again already here there it them us
    everywhere officially finally basically generally then so ok okay fyi btw exactly completely entirely fully ever
    directly anymore instead back today nowadays recently successfully definitely lol tho tbh anyway honestly"""
)
PREPOSITIONS = word_set("in on at to into onto from for of by with via through as inside across under against about")
# These order or bound their neighbours, so they count as much as any noun.
RELATIONS = word_set(
    "before after over above below without within until than between behind per unless except when while"
)
CONJUNCTIONS = word_set("and or & , plus")

# Small words that the parser leaves inside phrases, and that are no part of a name.
SMALL_WORDS = word_set(
    """along alongside among around below beside besides beyond despite down during like near off out outside rather
    throughout toward towards unlike up upon versus vs but nor because if whenever where wherever whereas although
    though whether once he she me him her who whom whose which what why how whatever something anything everything
    someone anyone somebody anybody one ones itself themselves ourselves mine ours yours theirs own other others another
    such same either neither some many much more most less few several very lot lots his tomorrow yesterday tonight soon
    later earlier yet ago last next first anywhere somewhere elsewhere nowhere twice well fine going overnight away only
    could would might often sometimes since"""
)
FUNCTION_WORDS = (
    DETERMINERS | SPEAKERS | AUXILIARIES | NEGATIONS | FILLERS | PREPOSITIONS | RELATIONS | CONJUNCTIONS | SMALL_WORDS
)

# Verbs that only tie a subject to its value. Those of one group say the same.
LINK_VERBS = {
    "use": "use follow rely relies power handle manage do does done base based utilize leverage",
    "store": "store keep kept live locate retain save sit reside hold held define find found belong put stay persist",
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
OPEN_VERBS = word_set(
    """support accept emit expose export import include contain offer provide check cover test validate call invoke
    publish subscribe consume produce return throw raise integrate depend allow handle track log record monitor
    watch show display list send notify sync index scan block ignore exclude skip work talk connect speak know like
    love hate maintain own review add create generate trigger fire report collect parse recognize understand enforce
    install load read write need require have ship bundle translate sell strip redact mask mount forward"""
)
# In "errors are returned as JSON" the verb adds nothing to "errors are JSON".
NEUTRAL_VERBS = word_set("record return represent express format specify declare list name perform provide contain")
OTHER_VERBS = word_set(
    """listen expire last start begin end retry poll reset rotate refresh wait point cost weigh close open indent
    format prefer cache merge render sign hash encrypt lead log rebuild restart timeout spawn scale stand meet
    consist comprise authenticate"""
)
MOVED = word_set(
    """switched moved migrated changed ported converted upgraded downgraded updated bumped raised lowered increased
    decreased reduced extended shortened transitioned went cut swapped relocated rewrote rewritten reverted flipped
    shifted lifted doubled halved rescheduled relicensed upped cranked trimmed slashed tightened relaxed loosened
    widened jumped slipped postponed delayed"""
)
DROPPED = word_set(
    """dropped ditched removed retired abandoned scrapped deleted killed decommissioned discontinued sunset sunsetted
    axed binned dumped nuked yanked canned nixed junked trashed uninstalled disabled stopped quit cancelled canceled"""
)
PARTICIPLES = word_set(
    "kept held sent built written made done taken read run set put found known"
    " shown drawn hidden thrown paid given driven cut sold"
)
PAST_VERBS = word_set(
    """was were did had took went ran wrote made saw came became began broke fell gave met said spent left
    stuck tore threw brought"""
)

# Nouns for something of which a subject has just one. Any word can be the value of the first kind.
NAMED_BY_A_WORD = word_set(
    """name codename level branch owner lead maintainer manager officer contact format language region timezone zone
    prefix suffix editor shell theme color font algorithm strategy mode encoding locale currency day default style
    scheme policy tier namespace username"""
)
ATTRIBUTES = NAMED_BY_A_WORD | word_set(
    """port version url host hostname domain address endpoint path directory framework library provider vendor database
    orm runner linter formatter bundler license channel deadline date size limit timeout threshold target image engine
    backend broker tool protocol runtime tracker platform system server email bucket queue cache ci"""
)
ADJECTIVES = word_set(
    """fast slow big small large huge tiny old new good bad great fine ok wrong right broken down up busy away out long
    short high low hard easy simple complex stable unstable flaky noisy safe unsafe secure ready done stale empty full
    cheap important critical legacy weird ugly nice clean messy strict optional required public private green red"""
)
ADJECTIVE_ENDINGS = ("ed", "ing", "able", "ible", "ive", "ous", "ful", "less", "ant", "ent", "ly")
# The parts that a system is made of.
COMPONENTS = word_set(
    "service worker app api client server gateway portal dashboard panel page site pipeline job cli sdk"
)
# Nouns that say what sort of thing a neighbour is. Leaving one out changes nothing.
LABELS = word_set(
    """port version environment variable channel directory file branch region bucket library package tool framework
    service app project repository codebase code team system server job flag header module license number value"""
)
# Nouns that name the job a product does, as opposed to the component it does it for.
ROLES = word_set(
    """package manager library framework provider vendor tool tooling runner linter formatter bundler orm database
    engine tracker stack system platform hosting project repository codebase code team company everything thing whole
    entire default main primary"""
)
# Words that narrow a statement to one place or one part of the whole.
QUALIFIERS = word_set(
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
    "pr": "pull-request pull-requests",
    "e2e": "end-to-end",
    "login": "sign-in log-in",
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
# Verbs that speak of one side of a thing only. Broad ones, such as "generate" and "track", can reword too much.
FACETS = {
    "monitoring": "monitor watch observe instrument trace",
    "testing": "test cover",
    "documentation": "document describe",
    "protection": "hash encrypt sign verify authenticate protect secure",
    "naming": "name prefix title",
    "partitioning": "partition shard",
    "indexing": "index",
    "ordering": "sort order rank",
    "display": "show shown display",
    "compression": "compress minify",
    "licensing": "license",
    "translation": "translate localize",
    "ownership": "own maintain lead",
    "review": "review approve",
    "employment": "work join employ hire",
    "education": "study graduate",
    "speech": "speak",
    "taste": "like love enjoy prefer hate dislike",
    "connection": "depend call import emit expose subscribe integrate",
}
# Phrases that are rewritten before the text is split into words.
PHRASES = {
    r"can'?t|cannot": "can not",
    r"won'?t": "will not",
    r"(is|are|was|were|do|does|did|has|have|had|should|must|would|need)n'?t": r"\1 not",
    r"could(?:n'?t| not)": "did not",
    r"(we|you|they)'re": r"\1 are",
    r"theyre": "they are",
    r"thats": "that is",
    r"(?:^|(?<=[,.;] )|(?<=so ))its(?= (?:an?|the|all|on|in|at|now|just|been|\d\S*|(?-i:[A-Z])\w*|\S+ now)\b)": "it is",
    r"w/(?= )": "with",
    r"ppl": "people",
    r"(we|you|they|i)'ve": r"\1 have",
    r"(we|you|they|i|it)'ll": r"\1 will",
    r"(we|you|they|i)'d": r"\1 would",
    r"let'?s (?:do|say|go with)(?= \d)": "we use",
    r"let'?s": "we",
    r"([\w.-]+)'s(?= (?:been|got|moved|changed|switched|taken|left)\b)": r"\1 has",
    r"(it|that|there|everything|he|she)'s": r"\1 is",
    r"([\w.-]+)'s(?= (?:on|in|at|now|not|no|an?|the|our|all|gone|back|up|down|off|out|dead|just|actually|still|over"
    r"|history|\w+ed|done|\w+ing (?:to|on|with|over)|\d\S*|\S+ (?:now|these days))(?![\w-]))": r"\1 is",
    r"i'm": "I am",
    r"(?:has|have|needs?|ought|(?:is|are) (?:required|supposed|expected)) to": "must",
    r"(?:make|be) sure (?:to|that|you)|remember to": "must",
    r"times? out (?:after|at|in)": "timeout is",
    r"tim(?:es?|ing) out": "timeout",
    r"(for|after|within|to|is|are|lasts?|takes?) an? (second|minute|hour|day|week|month|year)": r"\1 1 \2",
    r"(go|goes|sent|send|sends) out": r"\1",
    r"(?:decided|agreed|voted) to (?:switch|move|migrate)": "switched",
    r"(?:decided|agreed|voted) to replace": "replaced",
    r"(?:decided|agreed|voted) to (?:drop|remove|ditch)": "dropped",
    r"ended up (?:going with|using|with|on|picking|choosing)|(?:is|are|am) going with": "now use",
    r"(?:(?<=we )|(?<=we've )|(?<=we'll )|(?<=let's )|^)(?:(?:went|gone|going|go) with|(?:settled|standardi[sz]ed"
    r"|landed) on|opted for|adopted|chose(?! to)|picked(?! up)|(?:decided|agreed|chose) to use)(?!.* over )": "now use",
    r"makes? (?:heavy )?use of": "uses",
    r"(?:has|have) an? (?:\w+ )?dependency on|(?:is|are) dependent on": "depends on",
    r"(?:is|are) made up of": "consists of",
    r"gets(?: its| their)?(?= (?!\w+ed )\w+ from )": "reads the",
    r"(depends?|rel(?:y|ies)) (?:\w+ly on|upon)": r"\1 on",
    r"had to (push|bump|raise|lower|cut|move|change|switch)": "moved",
    r"had to (drop|ditch|scrap|remove)": "dropped",
    r"(?<=[a-z] )all the way|all in(?= on )": "now",
    r"on top of": "on",
    r"self-hosted": "hosted",
    r"(?:co-|jointly )owns?": "also owns",
    r"(?<=\d )(?:or|and) (?:newer|later|higher|up|above)": "minimum",
    r"look(s|ed) after": r"maintain\1",
    r"(took|takes|taken) ownership of": r"\1 over",
    r"ownership of ([\w -]{1,60}) (?:sits|lies|rests) with": r"\1 is owned by",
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
    r"(?:is|are) (now )?(?:in charge of|responsible for|the (?:owner|maintainer|dri) (?:of|for))": r"\1owns",
    r"(?:(?<=is )|(?<=are )|(?<=now ))called(?= \S+$)"
    r"(?! (?:once|twice|first|last|again|often|async|late|\w+ly)\b)": "named",
    r"on by default": "enabled by default",
    r"off by default": "disabled by default",
    r"(?:logs?|signs?) in(?= (?:with|via|through|using|by)\b)": "login",
    r"(?:a|an|per) (second|minute|hour|day|week|month|year)(?<=\w)(?= *(?:$|[,.;]|per|for))": r"per \1",
    r"these days|from now on|going forward|from here on(?: out)?|(?:as of|from|starting) (?:now|today)"
    r"|at the moment|right now|after all|in the end": "now",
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
    "size": "byte b|kb kib kilobyte|mb mib megabyte meg|gb gib gigabyte gig|tb tib",
    "share": "percent %",
    "repeats": "time x|attempt try",
    "length": "character char|column col",
    "pixels": "px pixel",
    "distance": "km kilometre kilometer|mile",
    "weight": "kg kilogram kilo",
}
# Each unit, the next larger one, and how many make one of that.
LARGER_UNITS = {
    "ms": ("second", 1000),
    "second": ("minute", 60),
    "minute": ("hour", 60),
    "hour": ("day", 24),
    "day": ("week", 7),
    "month": ("year", 12),
    "byte": ("kb", 1024),
    "kb": ("mb", 1024),
    "mb": ("gb", 1024),
    "gb": ("tb", 1024),
}
# Closed sets of words, of which a statement picks one.
SERIES = {
    "weekday": "monday tuesday wednesday thursday friday saturday sunday",
    "month": "january february march april june july august september october november december",
    "frequency": "hourly daily nightly weekly fortnightly biweekly monthly quarterly yearly annually",
    "clock": "midnight noon",
}
