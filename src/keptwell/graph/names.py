"""What a phrase names: a technology, a service, a person, a file, or nothing at all. Pure: no store and no model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from keptwell.english import Phrase
from keptwell.english.vocabulary import FUNCTION_WORDS, SERIES, word_set
from keptwell.english.words import SHAPES
from keptwell.text.keys import fold
from keptwell.text.products import LONGEST, TECHNOLOGIES, Product, is_host

Known = Mapping[str, str]
"""The type of each entity that the store already holds, by folded name."""

DEPENDENCIES = ("uses", "depends_on", "runs_on")
"""People use these loosely for each other, so denying one denies all three."""
SAME_AS = "same_as"
PREDICATES = (*DEPENDENCIES, "owns", "replaced", "part_of", SAME_AS)


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    type: str = "concept"

    @property
    def concrete(self) -> bool:
        return self.type != "concept"

    @property
    def human(self) -> bool:
        return self.type in ("person", "team")


WE = Name("we", "project")
"""The speaker's project, whatever it is called."""
OTHERS = Name("*")
"""In a denial, whichever owner or host there was: "Marco took over billing" does not say from whom."""
OTHERS_KEY = 0


@dataclass(frozen=True, slots=True)
class Triple:
    subject: Name
    predicate: str
    object: Name
    denied: bool = False
    """It says that the relation no longer holds."""
    start: int = 0
    end: int = 0


# The words that show what sort of thing a name stands for, or that it names nothing.

VERBS = word_set("""
    can cannot could should would may might shall won ca wo uses use using runs ran owns depends relies needs requires
    says said thinks thought told tells knows knew wants likes prefers hates means meant seems looks looked keeps kept
    makes made takes took gives gave goes went comes came becomes became lets let handles contains includes provides
    sends sent fails failed breaks broke works worked stays stayed remains lives sits talks writes wrote creates gets
    allows causes caused happens expects assumes mentioned noticed found saw confirmed confirms reported claims claimed
    asked asks agreed decided suggested suggests believes heard hope hopes ensure ensures verify make sure maintains
    manages serves exposes listens expires returns leads left joined shows explains explained wondered doubt doubts
    don doesn didn isn aren wasn weren hasn haven couldn shouldn wouldn
""")
"""Common verbs that are seldom part of a name."""
ADJECTIVES = word_set("new old existing current legacy main whole entire latest separate single dedicated good great")
"""Adjectives that describe a thing and do not name it."""

THE_PROJECT = word_set("project repo repository codebase stack team")
SERVICE_NOUNS = word_set("""
    service svc microservice api worker app application gateway server daemon bot portal dashboard frontend backend
    module package library sdk cli pipeline job site website plugin adapter proxy engine system platform monolith ui
    subsystem scheduler consumer cluster database db repo monorepo
""")
PRODUCT_NOUNS = word_set("""
    database databases db cluster instance instances server cache queue queues bucket buckets library framework
    package container containers orm
""")
"""Nouns that add nothing to a technology's name: the Redis cache is Redis."""
HOST_NOUNS = word_set("""
    cluster clusters server servers host hosts box boxes machine machines vm vms instance instances node nodes runner
    runners container containers hardware cloud platform runtime vps prem premises gpu gpus pool metal mainframe
""")
ROLE_NOUNS = word_set("""
    manager orm database db datastore store storage framework runner linter formatter bundler compiler queue broker
    cache search ci cd backend frontend stack language runtime provider vendor processor styling infra infrastructure
    hosting logging logger monitoring auth tests testing linting formatting cdn proxy router tracker tool tooling
    library engine warehouse layer system editor replica
""")
"""What a technology can be to a project: the ORM is Prisma."""
TEAM_NOUNS = word_set("team squad group guild crew tribe department")
DEPARTMENTS = word_set("platform infra ops devops sre security finance legal marketing sales support design data qa")
CALENDAR = word_set(f"""
    {SERIES["weekday"]} {SERIES["weekday"].replace("day", "days")} {SERIES["month"]} may weekdays weekends
    morning afternoon evening night midnight noon day days week weeks month months year years quarter sprint hour hours
    minute minutes second seconds utc q1 q2 q3 q4
""")
ABSTRACT = CALENDAR | word_set("""
    time timing size length number amount count order value values input inputs context case cases situation load
    weather luck answer result outcome choice decision reason problem issue idea plan approach way thing things stuff
    memory cpu ram disk space bandwidth port ports default defaults example option alternative mistake sense care
    caution judgement judgment effort work review approval attention help fix fixes cost price speed latency timeout
    behaviour behavior status state name word term phrase type kind version scope rest part point goal question
    favour favor ease hand love
""")
"""Nouns that name no entity when they stand alone."""
OCCASIONS = word_set("""
    push pushes merge merges commit commits pr prs request requests startup boot save demand schedule deploy deploys
    release releases change changes failure success error exit shutdown login load install build builds tag tags timer
    branch branches main master file files port ports cron
""")
"""When a thing runs, as opposed to where."""
CODE_NOUNS = word_set("""
    column field variable table file folder directory function method class flag parameter argument property key branch
    endpoint route test option setting constant
""")
"""Alone, each of these is a different thing in every sentence: "the column"."""
ROLES = word_set(
    "user users customer customers admin admins people caller callers developers tenant tenants staff root"
)
"""Kinds of people, as opposed to a person."""
FAULTS = word_set("bug bugs error leak bottleneck regression crash fault culprit cause vulnerability")
TONGUES = word_set("""
    english french german spanish italian portuguese dutch polish russian ukrainian swedish danish norwegian finnish
    greek turkish arabic hebrew hindi chinese japanese korean
""")
EXTENSIONS = word_set("""
    py pyi ipynb js jsx mjs cjs ts tsx mts vue svelte astro go rs java kt kts scala swift c h cc cpp cxx hpp cs fs rb
    php pl ex exs erl hs ml clj lua dart zig sh bash zsh ps1 bat sql prisma graphql proto html css scss sass less md mdx
    rst txt json jsonc jsonl ndjson yaml yml toml ini cfg conf env xml csv tsv lock tf tfvars hcl gradle mod nix j2 svg
""")
FILE_NAMES = word_set("Makefile Dockerfile Containerfile Justfile Procfile Gemfile Rakefile Jenkinsfile CODEOWNERS")
CLASS_ENDINGS = ("er", "Service", "Store", "Context", "Config", "State", "Model", "Client", "Map", "List", "Error")
"""A name in camel case that ends so is a class, and not a product."""

MOST_WORDS = 4
_WORD = re.compile(r"`[\w@./][^\s`<>=]*(?: [\w.-]+){0,2}`|[@#./_]*[^\W\d_].*|\d+[^\W\d]{3,}.*|\d+-[^\W\d].*")
_VERSION = re.compile(r"v?\d+(?:\.[\dx]+)*\+?")
_ENDS_A_NAME = re.compile(r"[a-z]{3,}(?:(?<![pb])(?<!fami)(?<!anoma)ly|(?<!e)ed)")
_BEFORE_A_NAME = word_set("only plain single mostly mainly primarily heavily exclusively often")
_PATH = re.compile(r"(?:\./)?\.?[\w@][\w.@\[\]()-]*(?:/[\w.@\[\]()-]+)*/?")
_DOTFILE = re.compile(r"\.[a-z][\w.-]+")
_FOLDER = re.compile(r"(?:\./)?(?:src|lib|apps?|packages|services|tests?|docs|scripts|cmd|internal|pkg|crates)/.*|.*/")
_IDENTIFIER = re.compile(r"[^\W\d]\w*(?:(?:\.|::|#)[^\W\d]\w*)*(?:\(\))?")
_CODE_LIKE = re.compile(
    r"[^\W_]_+[^\W_]|^_+[^\W_]|[a-z]{2}[A-Z]|^(?!Mc|De|Di|La|Le)[A-Z][a-z][A-Z][a-z]|^[A-Z]{2,}[a-z]{2}|\(\)$|::"
)
_PACKAGE = re.compile(r"@[\w-]+/[\w.-]+|[a-zA-Z][\w-]*\.(?:js|io)")
_PACKAGE_LIKE = re.compile(r"`?[a-z\d@][a-z\d_/]*[-.][a-z\d_./-]*`?")
_REGION = re.compile(SHAPES["region"])
_SERVICE_SUFFIX = re.compile(r".+[-_]([a-z]+)")


@dataclass(frozen=True, slots=True)
class Noun:
    """A phrase that could name an entity. Each property is its name if it is of that sort, and otherwise None."""

    name: Name
    words: tuple[str, ...]
    """As written, without determiners and versions."""
    determiner: str = ""
    possessor: Name | None = None

    @property
    def head(self) -> str:
        return self.words[-1].lower()

    @property
    def capitalised(self) -> bool:
        return all(word[0].isupper() for word in self.words)

    @property
    def is_bare_word(self) -> bool:
        is_plural = self.head.endswith("s") and not self.head.endswith(("ss", "us", "is", "os"))
        return len(self.words) == 1 and not self.determiner and not is_plural

    def of_type(self, *types: str) -> Name | None:
        return self.name if self.name.type in types else None

    service = property(lambda self: self.of_type("service"))
    team = property(lambda self: self.of_type("team"))
    human = property(lambda self: self.of_type("person", "team"))
    file = property(lambda self: self.of_type("file"))
    code = property(lambda self: self.of_type("symbol"))

    @property
    def entity(self) -> Name | None:
        """Anything but a lone abstract noun, such as "the timeout"."""
        return self.name if self.thing or len(self.words) > 1 else None

    @property
    def part(self) -> Name | None:
        """Something that can be made of software or run on it: no person, and no bug."""
        return None if self.name.human or self.head in FAULTS else self.entity

    @property
    def owned(self) -> Name | None:
        """ "The pool maintains a list" is no ownership."""
        return None if self.determiner in ("a", "an", "its") or self.name.human else self.thing or self.entity

    @property
    def role(self) -> Name | None:
        """What a technology can do for a project: "Vite builds the dashboard"."""
        return self.name if self.head in ROLE_NOUNS else self.of_type("service")

    @property
    def dependency(self) -> Name | None:
        """ "Success depends on good communication" relates no entities."""
        return self.thing if len(self.words) == 1 else self.software

    @property
    def requirement(self) -> Name | None:
        return self.of_type("technology", "service") or (self.component if len(self.words) > 1 else None)

    @property
    def thing(self) -> Name | None:
        """Priya owns "the Stripe integration" and not Stripe, so only a whole phrase is taken for a technology here."""
        if not self.name.concrete and self.head in ABSTRACT:
            return None
        return (self.tool if self.capitalised and not self.technology else None) or self.name

    @property
    def technology(self) -> Name | None:
        """The listed technology that it is or begins with: Stripe, in "stripe payment intents"."""
        for size in range(min(LONGEST, len(self.words) - 1), 0, -1) if not self.name.concrete else ():
            found = TECHNOLOGIES.get(fold(" ".join(self.words[:size])))
            if found and (not found.everyday or self.words[0][0].isupper()):
                return Name(found.name, "technology")
        return self.of_type("technology")

    @property
    def brand(self) -> Name | None:
        """A technology, or a word such as ProseMirror that is spelled as no person or place is."""
        is_brand = self.code and self.words[0].isalpha() and not self.words[0].endswith(CLASS_ENDINGS)
        return self.tool if is_brand else self.technology

    @property
    def tool(self) -> Name | None:
        """Something that software is made with, if it is plainly the name of one."""
        name, first = self.name, self.words[0]
        if self.technology or name.human or self.head in CALENDAR or self.head in TONGUES:
            return self.technology
        if len(self.words) == 1 and name.type == "symbol" and first[0].isupper():
            return name if "_" in name.text else Name(name.text, "technology")
        is_package = len(self.words) == 1 and _PACKAGE_LIKE.fullmatch(first)
        is_named = not name.concrete and not self.determiner and (self.capitalised or is_package)
        return Name(name.text, "technology") if is_named else None

    @property
    def means(self) -> Name | None:
        """A tool, or a bare word that is not shaped like an ordinary noun: konva, in "drawn with konva"."""
        is_ordinary = self.head.endswith(("ing", "tion", "sion", "nce", "ity", "ment", "ness")) or self.head in TONGUES
        is_coined = self.is_bare_word and self.words[0].islower() and not (is_ordinary or self.name.concrete)
        return self.tool or (self.thing if is_coined else None)

    @property
    def package(self) -> Name | None:
        """What "use X" can recommend for a whole project: a technology, and not a function or a flag."""
        if self.code and self.words[0][0] == "`":
            return Name(self.name.text, "technology") if self.name.text.isalpha() and self.name.text.islower() else None
        return self.tool if self.tool and self.tool.type == "technology" else None

    @property
    def component(self) -> Name | None:
        """A service, or a part that is named by what it does: the rate limiter."""
        is_agent = self.determiner == "the" and self.head.endswith(("er", "tor"))
        return self.thing if is_agent else self.of_type("service")

    @property
    def software(self) -> Name | None:
        is_software = self.name.concrete or self.component or self.head in ROLE_NOUNS
        return self.tool or (self.name if is_software else None)

    @property
    def usable(self) -> Name | None:
        """Anything can be said to use anything: "the button uses the wrong colour" relates no entities."""
        is_any = self.determiner in ("a", "an") and not self.name.concrete and not self.technology
        return None if is_any or not self.thing else self.software if self.determiner else self.tool or self.name

    @property
    def host(self) -> Name | None:
        return (self.tool or self.name) if self.of_type("technology") or self.head in HOST_NOUNS else None

    @property
    def place(self) -> Name | None:
        """What a thing runs on, as opposed to when it runs."""
        if self.determiner in ("every", "each", "all"):
            return None
        is_occasion = self.head in OCCASIONS or self.words[0].lower() in ABSTRACT | OCCASIONS
        return self.host or (None if is_occasion else self.tool or (self.name if self.is_bare_word else None))

    @property
    def person(self) -> Name | None:
        """A person or a team."""
        if len(self.words) == 1 and self.head in DEPARTMENTS:
            return Name(self.name.text, "team")
        if self.name.concrete or self.determiner or not self.thing or len(self.words) > 3:
            return self.of_type("person", "team")
        return Name(self.name.text, "person") if self.capitalised else None

    @property
    def owner(self) -> Name | None:
        """The same, after a verb that takes no other kind of subject, so that "julia" is no language."""
        technology = TECHNOLOGIES.get(fold(" ".join(self.words)))
        if technology and technology.everyday:
            return Name(" ".join(self.words), "person")
        if len(self.words) == 1 and self.head in ROLES:
            return None
        is_short = self.thing and not (self.name.concrete or self.determiner) and len(self.words) < 3
        return self.person or (Name(self.name.text, "person") if is_short else None)


def noun_of(phrase: Phrase, known: Known, *, whole: bool = False) -> Noun | None:
    """The name that the phrase opens with or, with `whole`, consists of."""
    tokens = [word.written for word in phrase.words if word.written]
    possessor = None
    if at := next((at for at, token in enumerate(tokens, 1) if token.endswith("'s")), 0):
        possessor, tokens = _name([*tokens[: at - 1], tokens[at - 1][:-2]], bool(phrase.determiner), known), tokens[at:]
    while tokens and tokens[0].lower() in _BEFORE_A_NAME:
        del tokens[0]
    while whole and len(tokens) > 1 and (tokens[-1] in _BEFORE_A_NAME or tokens[-1].endswith("ally")):
        del tokens[-1]
    size = next((at for at in range(len(tokens)) if not _continues(tokens, at)), len(tokens))
    found, rest = " ".join(tokens[:size]).split() if "`" not in "".join(tokens[:size]) else tokens[:size], tokens[size:]
    if len(found) > 1 and found[0].lower() in ADJECTIVES and _technology(found[1:]):
        del found[0]
    is_cut = len(rest) > 1 or (rest and not _VERSION.fullmatch(rest[0]))
    if (whole and is_cut) or not 0 < len(found) <= MOST_WORDS or all(word.lower() in ADJECTIVES for word in found):
        return None
    is_ours = len(found) == 1 and not possessor and found[0].lower() in THE_PROJECT
    is_ours = is_ours or (phrase.determiner == "this" and found in (["service"], ["app"]))
    name = WE if is_ours else _name(found, bool(phrase.determiner), known)
    return Noun(name, tuple(found), phrase.determiner, possessor)


def name_of(text: str, known: Known) -> Name:
    """A name that was given outright, with its type and, for a technology, its usual spelling."""
    found = text.split()
    definite = len(found) > 1 and found[0].lower() in ("the", "our")
    return WE if fold(text) == WE.text else _name(found[definite:], definite, known)


def hosts_software(name: Name) -> bool:
    return is_host(name.text) or bool(_REGION.fullmatch(name.text)) or name.text.split()[-1].lower() in HOST_NOUNS


@lru_cache(maxsize=8192)
def type_by_shape(token: str) -> str | None:
    """The entity type that the spelling alone shows, if it shows one."""
    if token.isalpha() and token.islower():
        return None
    word = token.strip("`")
    if _is_path(word):
        return "file"
    if _PACKAGE.fullmatch(word) or _REGION.fullmatch(word):
        return "technology"
    if word.startswith("@") and word[1:].replace("-", "").isalnum():
        return "person"
    suffix = _SERVICE_SUFFIX.fullmatch(word)
    if suffix and suffix[1] in SERVICE_NOUNS and "_" not in word:
        return "service"
    return "symbol" if _IDENTIFIER.fullmatch(word) and (word != token or _CODE_LIKE.search(word)) else None


def _is_path(word: str) -> bool:
    if not _PATH.fullmatch(word) or word.startswith("@") or fold(word) in TECHNOLOGIES:
        return False
    name = word.rpartition("/")[2]
    stem, _, extension = name.rpartition(".")
    if stem and extension in EXTENSIONS:
        return not (extension == "js" and name == word and stem.istitle() and stem not in ("App", "Index"))
    return name in FILE_NAMES or bool(_DOTFILE.fullmatch(name) or _FOLDER.fullmatch(word))


def _continues(tokens: Sequence[str], at: int) -> bool:
    token, word = tokens[at], tokens[at].lower()
    if not _WORD.fullmatch(token) or (at and _VERSION.fullmatch(token)):
        return False
    if word in FUNCTION_WORDS or word in VERBS:  # but for "the returns service"
        return at == 0 and word.endswith("s") and len(tokens) > 1 and tokens[1].lower() in SERVICE_NOUNS
    return word in TECHNOLOGIES or not _ENDS_A_NAME.fullmatch(token) or (at == 0 and len(tokens) > 1)


def _technology(found: list[str]) -> Product | None:
    """Redis, for "redis" and for "Redis cache"."""
    technology = TECHNOLOGIES.get(fold(" ".join(word.strip("`") for word in found)))
    if technology is None and len(found) > 1 and found[-1].lower() in PRODUCT_NOUNS:
        return TECHNOLOGIES.get(fold(" ".join(found[:-1])))
    return technology


def _name(found: list[str], definite: bool, known: Known) -> Name:
    text = " ".join(word.strip("`") for word in found)
    folded, head = fold(text), found[-1].lower()
    if known.get(folded) in ("person", "team", "project", "service") and folded not in TECHNOLOGIES:
        return Name(text, known[folded])
    technology = _technology(found)
    if technology and not (technology.everyday and ((definite and text.islower()) or text.endswith("()"))):
        return Name(technology.name, "technology")
    if len(found) == 1 and (shape := type_by_shape(found[0])):
        return Name(text.removesuffix("()"), shape)
    if len(found) > 1 and (head in TEAM_NOUNS or found[0].lower() == "team"):
        return Name(text, "team")
    if head in SERVICE_NOUNS:
        return Name(text, "service")
    return Name(text, known.get(folded, "concept"))
