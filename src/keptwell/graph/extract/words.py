"""The classes of English words that the rules tell apart."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = words("the a an our all every each both its their my your plain just only")
BE = words("is are am be being been get gets got 's 're 'm")
PAST = words("was were had did")
NEGATIONS = words("not n't never longer stopped stop avoid")
ADVERBS = words("""
    now also still currently always only mostly mainly primarily all both just already actually really directly heavily
    entirely fully finally recently officially successfully eventually then since usually generally therefore
    automatically internally exclusively completely often sometimes typically normally solely
""")
AUXILIARIES = BE | PAST | NEGATIONS | ADVERBS | words("has have 've do does must will 'll no")
"""What may stand between a subject and its verb."""

PREPOSITIONS = words("""
    about above across after against along alongside among around as at before behind below beside besides between
    beyond by despite down during except for from in inside instead into like near of off on onto out outside over per
    plus rather than through throughout to toward towards under unlike until up upon versus via vs with within without
""")
CONJUNCTIONS = words("""
    and or but nor so because if unless when whenever where wherever whereas while although though whether once
""")
PRONOUNS = words("""
    i we you he she it they me us him her them this that these those there here who whom whose which what why how
    whatever whoever whichever something anything nothing everything someone anyone everyone somebody anybody nobody
    everybody none one ones itself themselves ourselves mine ours yours theirs own other others another such same
    either neither any some many much more most less few several too very lot lots his
""")
TIME_WORDS = words("""
    today tomorrow yesterday tonight again anymore soon later earlier yet ago last next first everywhere anywhere
    somewhere elsewhere nowhere nowadays twice well fine anyway btw please going overnight back away
""")
VERBS = words("""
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
COMMANDS = words("install run build start keep prefer begin continue test check deploy create add configure call set")
"""Verbs that open an order, and can be nouns too."""
NOUN_TOO = words("returns leads claims")
"""Those of them that may begin a name: the returns service."""
FUNCTION_WORDS = DETERMINERS | AUXILIARIES | PREPOSITIONS | CONJUNCTIONS | PRONOUNS | TIME_WORDS
FILLERS = words("new old existing current legacy main whole entire latest separate single dedicated good great")
"""Adjectives that describe a thing and do not name it."""

SPEAKERS = frozenset(
    {"we", "i", "you", "everyone", "everything", "the team", "our team", "team"}
    | {f"{article} {noun}" for article in ("the", "this", "our") for noun in ("project", "repo", "codebase", "stack")}
    | {"project", "repo", "this service", "this repository", "the repository", "this app"}
)

SERVICE_NOUNS = words("""
    service svc microservice api worker app application gateway server daemon bot portal dashboard frontend backend
    module package library sdk cli pipeline job site website plugin adapter proxy engine system platform monolith ui
    subsystem scheduler consumer cluster database db repo monorepo
""")
PRODUCT_NOUNS = words("""
    database databases db cluster instance instances server cache queue queues bucket buckets library framework
    package container containers orm
""")
"""Nouns that add nothing to a technology's name: the Redis cache is Redis."""
HOST_NOUNS = words("""
    cluster clusters server servers host hosts box boxes machine machines vm vms instance instances node nodes runner
    runners container containers hardware cloud platform runtime vps prem premises gpu gpus pool metal mainframe
""")
ROLE_NOUNS = words("""
    manager orm database db datastore store storage framework runner linter formatter bundler compiler queue broker
    cache search ci cd backend frontend stack language runtime provider vendor processor styling infra infrastructure
    hosting logging logger monitoring auth tests testing linting formatting cdn proxy router tracker tool tooling
    library engine warehouse layer system editor replica
""")
"""What a technology can be to a project: the ORM is Prisma."""
TEAM_NOUNS = words("team squad group guild crew tribe department")
DEPARTMENTS = words("platform infra ops devops sre security finance legal marketing sales support design data qa")
CALENDAR = words("""
    monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays fridays saturdays
    sundays weekdays weekends january february march april may june july august september october november december
    morning afternoon evening night midnight noon day days week weeks month months year years quarter sprint hour hours
    minute minutes second seconds utc q1 q2 q3 q4
""")
ABSTRACT = CALENDAR | words("""
    time timing size length number amount count order value values input inputs context case cases situation load
    weather luck answer result outcome choice decision reason problem issue idea plan approach way thing things stuff
    memory cpu ram disk space bandwidth port ports default defaults example option alternative mistake sense care
    caution judgement judgment effort work review approval attention help fix fixes cost price speed latency timeout
    behaviour behavior status state name word term phrase type kind version scope rest part point goal question
    favour favor ease hand love
""")
"""Nouns that name no entity when they stand alone."""
OCCASIONS = words("""
    push pushes merge merges commit commits pr prs request requests startup boot save demand schedule deploy deploys
    release releases change changes failure success error exit shutdown login load install build builds tag tags timer
    branch branches main master file files port ports cron
""")
"""When a thing runs, as opposed to where."""
CODE_NOUNS = words("""
    column field variable table file folder directory function method class flag parameter argument property key branch
    endpoint route test option setting constant
""")
"""Alone, each of these is a different thing in every sentence: "the column"."""
ROLES = words("user users customer customers admin admins people caller callers developers tenant tenants staff root")
"""Kinds of people, as opposed to a person."""
FAULTS = words("bug bugs error leak bottleneck regression crash fault culprit cause vulnerability")
TONGUES = words("""
    english french german spanish italian portuguese dutch polish russian ukrainian swedish danish norwegian finnish
    greek turkish arabic hebrew hindi chinese japanese korean
""")
