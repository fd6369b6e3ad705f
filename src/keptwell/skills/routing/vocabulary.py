"""The words of a task as routing compares them: by stem and by synonym, with the literal values set apart."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from keptwell.text.terms import query_terms

Senses = frozenset[str]

# A quoted value; or a file name, a number, a flag or an identifier, but not a word such as i18n.
LITERAL = re.compile(
    r"""(?<!\w)(?:`([^`\n]{1,400})`|["“]([^"”\n]{1,400})["”]|['‘]([^'’\n]{1,400})['’](?!\w))"""
    r"|(?<![^\s(=,])(?![a-z]\d{1,2}[a-z]\b)((?=--?\w|\.\w|[^\s,;()]{0,200}(?:\w[._]\w|[/\\@]|\d))(?:[^\s,;()'’]|,(?=\d{3}\b)){0,400}[^\s,;().:!?'’])"
)
FILE_TYPE = re.compile(r"\.([A-Za-z][A-Za-z0-9]{0,6})$")
# While idioms are rewritten, a character for private use stands in for each literal.
_STAND_IN = 0xE000
_TOKEN = re.compile(r"[\ue000-\uf8ff]|\w+(?:['-]\w+)*|[.,;:!?()&+\n]|(?<= )[-–](?= )|—")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


PREPOSITIONS = word_set(
    """about across against as at by for from in inside into of off on over per since than through throughout to under
    using via with within onto"""
)
DETERMINERS = word_set("a all an any each every its my our some that the their these this those your")
PRONOUNS = word_set("it them one ones those these this that everything")
# Words that neither add to a job nor narrow it.
NEUTRAL = (PREPOSITIONS - {"off"} | DETERMINERS | PRONOUNS) | word_set(
    """and or i we me us you they ours mine up out away along is are was were be been has have got do does can there
    here which what where whatever how anything please now today again already still currently actually really too
    also most new another fresh whole entire full complete usual standard regular normal
    routine proper properly nice neat quick quickly good little simple basic various file files folder
    directory project repo repository codebase code tree skill job thing things stuff called named titled number use
    top include including included mode both"""
)
# Verbs that take their meaning from their object: "do a release", "give me a backup".
LIGHT_VERBS = word_set(
    "do run rerun execute perform start trigger launch make get give take grab need want handle put bring"
)
# A verb and its particle, with or without an object between them.
PHRASAL_VERBS = {
    "backup": "back up",
    "rollback": "roll back",
    "create": "put together, pull together, throw together, knock together, spin up, set up, whip up, draw up, "
    "stub out, work up, cook up, spit out, crank out, churn out, knock out, bang out",
    "start": "kick off, fire off, fire up",
    "release": "put out, push out",
    "deploy": "roll out",
    "write": "write up, write out, write down, note down, jot down",
    "remove": "clear out, clear away, sweep out, throw away, throw out, weed out, blow away, rip out, take out",
    "find": "track down, hunt down, dig up, dig out, round up, point out, figure out, work out, pull out, pick out, "
    "sniff out, root out, flush out, pull up",
    "summarize": "sum up, boil down",
    "shrink": "scale down, size down, slim down, bring down, cut down",
    "split": "break up, chop up, carve up",
    "breakdown": "break down",
    "teardown": "tear down",
    "bump": "tick up, move up, step up",
    "replace": "swap out, switch out",
    "update": "catch up, bring fresh, bring line",
    "reset": "start over",
    "postpone": "put off",
}
IDIOMS = {
    "remove": "get rid of|do away with",
    "check": "go through|go over|look over|look through|look at|comb through|dig through"
    "|make sure|double.check|sanity.check",
    "find": "look for|look out for|hunt for|search for|look up",
    "show": "tell me|let me (?:know|see)",
    "give": "gimme",
    "deidentify": r"de-identif\w+",
    "pull request": "prs?",
    "called": "(?:and )?(?:call|name) it",
    "to": "(?:back )?(?:down|back) to",
    "do": "go ahead with|proceed with",
    "from": r"(?:based |going )?(?<!kick )(?<!fire )off(?: of)?(?= (?:the|this|our|my)\b| [\ue000-\uf8ff])|based on",
    "dev dependencies": "devdependencies",
    "fresh": "up.to.date",
    "new": "brand.new",
    "max": "no (?:more|bigger|larger|longer|higher) than|at most",
    "over": "more than",
    "changelog": "change log|release notes?",
    "outdated": "out.of.date",
    "": "real quick|right (?:now|away)|straight away|asap|a (?:set|batch|round|bunch|couple) of|as well|this time"
    "|(?:lying|sitting|hanging) around|once more|one more time|third.party",
}
# A word may stand in several groups. Word vectors cannot replace these: they put "remote" next to "local".
VERB_SYNONYMS = """
    make create generate gen produce write draft prepare prep compose build assemble compile
    make generate render emit output craft bake
    create add scaffold bootstrap generate stub initialize init register define introduce provision
    create start begin open launch
    regenerate regen redo retake rebuild refresh update sync synchronize synchronise recreate
    set change adjust scale resize
    reset wipe recreate rebuild reinitialize
    update upgrade bump refresh freshen
    bump increase increment raise advance rev
    release cut ship
    deploy ship push promote rollout
    publish upload push ship distribute
    check checker verify validate scan audit inspect review examine test vet analyze analyse confirm evaluate assess
    find search detect locate identify spot hunt scan check flag discover surface
    list collect gather extract find inventory enumerate catalog report show see print display rank pull
    summarize summarise summary report recap digest overview rundown breakdown
    measure calculate compute count tally determine
    compare diff
    remove delete drop prune purge clear wipe discard nuke trim strip scrub zap ditch trash erase flush destroy retire
    delete kill teardown
    invalidate purge flush evict bust clear
    close shut
    clean cleanup tidy normalize normalise sanitize sanitise standardize standardise scrub neaten fix
    anonymize anonymise deidentify mask redact scrub obfuscate pseudonymize
    fix repair correct
    format formatter prettify
    lint linter
    sort order arrange alphabetize alphabetise rank
    convert transform turn translate export
    replace swap substitute change
    split divide partition separate chop breakdown
    merge combine join concatenate pack
    dedupe deduplicate
    compress zip gzip archive pack bundle
    shrink resize downscale downsize scale
    optimize optimise compress shrink minify reduce squeeze squash crunch
    backup dump snapshot
    restore recover
    rollback revert undo
    rotate cycle renew roll replace reissue
    seed populate fill load
    apply migrate
    restart reboot bounce cycle recycle
    record document write log capture save add
    save store write put output
    send post
    fetch download pull retrieve
    translate localize localise
"""
SYNONYMS = """
    release version
    changelog note
    translation locale localization localisation i18n l10n
    database db
    issue ticket
    secret credential password
    vulnerability vuln cve advisory
    flag toggle
    error exception
    fake dummy sample mock
    query sql
    missing absent lack gap
    flaky flake flakiness intermittent unstable unreliable
    expire expiry expiration lapse
    tls ssl https
    cost costly costliest expensive pricey priciest spend
    interface ui
    dependency dep package library lib requirement
    documentation doc markdown md
    configuration config setting
    environment env
    variable var
    production prod
    development dev
    application app
    image picture photo pic img
    thumbnail thumb
    licence license licensing
    test spec
    failure failing failed
    broken dead dangling bad invalid
    temporary temp tmp
    old stale outdated obsolete older idle inactive dormant abandoned untouched neglected
    messy dirty untidy raw
    blank empty
    header heading
    row line record entry
    spreadsheet csv table sheet
    data dataset information info detail
    yaml yml
    jpeg jpg
    directory dir
    duplicate dupe dup
    last previous
    big biggest large largest huge heavy heaviest
    slow slowest worst expensive sluggish
    threshold cutoff limit
    time round iteration repetition attempt
    merged landed
    unused dead orphaned
    day daily
    week weekly
    month monthly
    alphabetical alphabetically
    template example sample
    skeleton boilerplate starter
    source src
    certificate cert
"""
# With those above, the verbs that are known to order something of their own.
OTHER_VERBS = word_set(
    """abort accept activate alert allow amend annotate announce answer append approve ask assign attach attend
    authorize backport ban benchmark block bring browse call cancel certify checkout cherry-pick choose cite clone
    close comment commit compare configure connect consider consult continue copy debate debug declare decode
    decompress decrypt demo demote deny deprecate describe design destroy detach determine diff disable discuss
    dismiss divert double downgrade drain duplicate edit eject email embed enable encode encrypt end enforce enlarge
    escalate estimate evaluate expand expire explain explore expose extend fake filter finish follow force fork
    forward freeze grant group guess halt hash hide highlight hold host implement import improve index inform inject
    insert install invert investigate invite isolate justify keep label learn leave lengthen license limit link
    lock loosen lower mail maintain manage map mark mention mirror mock modify monitor mount move mute negotiate
    notify obtain offboard open outline overwrite paste patch pause pick pin ping plan plot predict present pretend
    prevent preview prioritize profile proofread protect prove provision quarantine question queue quote read
    reassign rebase recommend reconcile redeploy redirect refactor register rehearse reject relax relocate remind
    rename reopen reorder repeat reply reproduce request require research resend reserve resign resolve restrict
    resume retain retire retrieve retry reverse revise revoke reword rewrite schedule secure select sell serve share
    shorten shut sign silence simplify simulate skip specify speed squash stage stash stop stream study submit
    subscribe suggest supply suppress suspend switch tag teach terminate think throttle tighten time toggle trace
    track train transfer triage try tune tweak undo uninstall unlock view wait warm warn watch work wrap yank"""
)
_PHRASAL = [
    (
        re.compile(rf"(?i)\b{verb}((?: (?!(?:and|but|then|to|for|in|requests?)\b)[^\s,;.]+){{0,4}}?) {particle}\b"),
        rf"{meaning}\1",
    )
    for meaning, phrases in PHRASAL_VERBS.items()
    for verb, particle in map(str.split, phrases.split(", "))
]
_IDIOMS = [(re.compile(rf"(?i)\b(?:{pattern})(?!\w)"), meaning) for meaning, pattern in IDIOMS.items()]
_REPEATABLE = word_set(VERB_SYNONYMS) | LIGHT_VERBS
_VERBS = _REPEATABLE | OTHER_VERBS


class TaskToken(NamedTuple):
    word: str
    """In lower case. For a literal, "this"."""
    text: str
    """As it was written, without quotes."""
    literal: bool = False
    quoted: bool = False


@lru_cache(maxsize=4096)
def tokens(text: str) -> tuple[TaskToken, ...]:
    """Words, literals and punctuation, with a phrasal verb or an idiom as its one plain word."""
    literals: dict[str, TaskToken] = {}

    def stand_in(found: re.Match[str]) -> str:
        mark = chr(_STAND_IN + len(literals))
        literals[mark] = TaskToken("this", found[found.lastindex or 0], literal=True, quoted=not found[4])
        return mark

    text = LITERAL.sub(stand_in, re.sub(r"[\ue000-\uf8ff]", " ", text)).replace("’", "'")
    for pattern, meaning in (*_IDIOMS, *_PHRASAL):
        text = pattern.sub(meaning, text)
    return tuple(literals.get(each) or TaskToken(each.lower(), each) for each in _TOKEN.findall(text))


def words(text: str) -> list[str]:
    return [word for token in tokens(text) for word in parts(token.word)]


def parts(word: str) -> list[str]:
    """A compound's words, without "'s", and "resync" as "sync"."""
    found = re.findall(r"[\w']+", re.sub(r"^re-|'(s|ve|re|d|m)$", "", word))
    return [each[2:] if each[:2] == "re" and each[2:] in _REPEATABLE and each not in _VERBS else each for each in found]


def content(text: str) -> list[str]:
    """The words that say something."""
    return [word for word in words(text) if word not in NEUTRAL]


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    word = word[:-1] if re.fullmatch(r"[^aeiouy]{2,}[^s]?s(?<!ss)", word) else word  # "pngs", "prs"
    return next(iter(query_terms(word)), word)


def stems(text: str) -> set[str]:
    return set(map(stem, content(text)))


def senses(*given: str) -> Senses:
    """Two words mean the same if their senses meet."""
    return frozenset(sense for word in given for sense in (stem(word), *_groups().get(stem(word), ())))


def among(given: Iterable[str], known: Senses) -> list[str]:
    return [word for word in given if senses(word) & known]


def is_verb(word: str) -> bool:
    """Whether it is one of the verbs that are known here, in its plain form."""
    return word in _VERBS or re.sub("^(un|dis|re)", "", word) in _VERBS


@lru_cache(maxsize=1)
def _groups() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for group in (VERB_SYNONYMS + SYNONYMS).splitlines():
        for word in group.split():
            groups.setdefault(stem(word), []).append(group)
    return groups


def file_type(name: str) -> str:
    return found[1].lower() if (found := FILE_TYPE.search(name)) else ""
