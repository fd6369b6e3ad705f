"""Compare two claims that give one subject different values, or of which one rejects what the other chose."""

from dataclasses import dataclass

from keptwell.english import vocabulary as v
from keptwell.english.claims import Claim
from keptwell.english.clauses import COMPONENTS, LABELS, OPEN_VERBS, Clause, Phrase, keys_of
from keptwell.english.words import Word, stems
from keptwell.facts.judge.amounts import is_amount
from keptwell.facts.judge.evidence import ATTRIBUTES, OPPOSITES, QUALIFIERS, VAGUE, Evidence, job_in_words, same_role
from keptwell.facts.judge.repeats import roles_differ
from keptwell.text.products import JOBS, RIVALS, do_other_jobs

_NAMED_BY_A_WORD = stems(v.NAMED_BY_A_WORD)
# A thing is kept in one place, and has one name and one owner.
_PLACING = ("be", "store", "run", "send", "read", "set")
_HAVING_A_JOB = ("be", "run", "build", "store", "send")
_OWNING = stems("own lead maintain")
_PLACES = frozenset({"url", "email", "channel", "path", "variable"})
_CONTAINERS = stems("bucket directory")
_NAMING = stems("name call own lead maintain title")
# There is always more than one of these, though each is called "the".
_INCIDENTS = stems("bug fix error problem issue typo crash leak failure change cause example")
_DONE_MANY_WAYS = stems("translate localize sold link import call mirror replicate duplicate")
_USED_TOGETHER = frozenset({"language", "platform", "browser", "data format"})
_UNKNOWN = frozenset({"proper", "identifier"})


@dataclass(frozen=True)
class _Value:
    """The one phrase in which a clause differs from the other."""

    clause: Clause
    phrase: Phrase
    words: tuple[Word, ...]

    @property
    def sorts(self) -> frozenset[str]:
        return frozenset(sort for word in self.words if word.kind == "name" for sort in word.sorts)

    @property
    def is_first(self) -> bool:
        """Later phrases tend to say where or when the claim holds."""
        return not self.phrase.after_verb or self.phrase is self.clause.complements[0]

    @property
    def is_in_place(self) -> bool:
        """A value follows the verb, except in "Ana is the owner"."""
        if self.phrase.after_verb or self.clause.link != "be" or not self.clause.complements:
            return self.phrase.after_verb
        role = self.clause.complements[0]
        return not role.preposition and role.determiner in v.DEFINITE and bool(role.keys & ATTRIBUTES)


def changed(new: Claim, old: Claim) -> Evidence:
    """How surely the later claim gives a new value to something that has only one."""
    if new.negative or old.negative or not (new.clause.has_verb and old.clause.has_verb):
        return Evidence.NONE
    ours, theirs = _value(new.clause, old.clause), _value(old.clause, new.clause)
    if not ours or not theirs or ours.is_in_place != theirs.is_in_place:
        return Evidence.NONE
    if not ours.is_in_place and new.clause.predicate == old.clause.predicate in _NAMING:
        return Evidence.LIKELY if "now" in new.clause.grammar and new.clause.predicate in _OWNING else Evidence.WEAK
    if not ours.is_in_place:
        return Evidence.APART if _same_predicate(new, old) and ours.clause.complements else Evidence.NONE
    if not _same_predicate(new, old) or not same_role(ours.phrase, theirs.phrase):
        return Evidence.NONE
    if not new.new and ours.phrase.after_verb == theirs.phrase.after_verb and roles_differ(new.clause, old.clause):
        return Evidence.NONE
    if old.old and keys_of(ours.words) <= old.old.keys:
        return Evidence.STRONG
    if any(map(is_amount, theirs.words)) and any(map(is_amount, ours.words)):
        return Evidence.NONE
    if new.old:  # it names what it left, and that is something else
        return Evidence.NONE
    return _choices(new, ours, theirs)


def displaced(new: Claim, old: Claim) -> Evidence:
    """How surely the later claim gives a job to a rival product, whichever way round the two are worded."""
    ours, theirs = new.clause, old.clause
    came, went = _rival_products(ours, theirs), _rival_products(theirs, ours)
    if len(came) != 1 or [word.sorts for word in went] != [came[0].sorts] or new.negative or old.negative or new.old:
        return Evidence.NONE
    thing = keys_of(theirs.words) - keys_of(went) - job_in_words(went) - LABELS
    # The new product's own phrase may say more of it, as in "are Vitest specs". Any other word may narrow the claim.
    others = keys_of(word for phrase in ours.phrases if came[0] not in phrase.words for word in phrase.words)
    is_same_thing = thing and others - LABELS == thing and not (ours.keys - thing) & QUALIFIERS
    is_in_use = not (ours.past or theirs.past or (ours.grammar | theirs.grammar) & {"can", "may", "and", "or"})
    has_the_job = ours.has_verb and ours.link in _HAVING_A_JOB and (theirs.link in _HAVING_A_JOB or theirs.passive)
    # What "runs" a thing may only start it, and a thing that goes "to" a product may stay where it is.
    is_vague = ours.verb and ours.verb.key == "run" and came[0].key in ours.subject
    is_vague = is_vague or any(phrase.preposition in ("to", "from", "for") for phrase in ours.complements)
    return Evidence.LIKELY if is_same_thing and is_in_use and has_the_job and not is_vague else Evidence.NONE


def handed_over(new: Claim, old: Claim) -> Evidence:
    """How surely "Marco took over billing" ends the claim that someone else owns it."""
    theirs = old.clause
    if new.change != "handover" or not new.new or old.negative or theirs.passive or theirs.predicate not in _OWNING:
        return Evidence.NONE
    is_same_thing = new.clause.keys - new.new.keys == theirs.keys - theirs.subject - {theirs.predicate}
    is_from_them = not new.new.keys & theirs.subject and (not new.old or new.old.keys <= theirs.subject)
    return Evidence.STRONG if is_same_thing and is_from_them else Evidence.NONE


def _rival_products(clause: Clause, other: Clause) -> list[Word]:
    return [word for word in clause.words if word.sorts & RIVALS.keys() and word.key not in other.keys]


def _value(clause: Clause, other: Clause) -> _Value | None:
    has_own_label = (other.keys - clause.keys) & LABELS
    known = other.mentions | {"only"} | (frozenset() if has_own_label else clause.labels)
    phrases = [phrase for phrase in clause.phrases if not phrase.keys <= known]
    if len(phrases) != 1:
        return None
    return _Value(clause, phrases[0], tuple(word for word in phrases[0].words if word.key not in known))


def _same_predicate(new: Claim, old: Claim) -> bool:
    ours, theirs = new.clause, old.clause
    if (ours.grammar ^ theirs.grammar) & ({"can", "may", "should"} | v.RELATIONS - {"after"}) and not new.new:
        return False
    if ours.link and theirs.link:
        return ours.link == theirs.link or bool({ours.link, theirs.link} & {"be", "use", "set"})
    if ours.keys - theirs.mentions <= keys_of(ours.words) and theirs.keys - ours.mentions <= keys_of(theirs.words):
        return True
    return new.news and bool(ours.link)


def _choices(new: Claim, ours: _Value, theirs: _Value) -> Evidence:
    clause, phrase = theirs.clause, theirs.phrase
    keys, sorts = keys_of([*ours.words, *theirs.words]), ours.sorts & theirs.sorts
    is_head = phrase.words[-1] in theirs.words or phrase.words[-1].key in LABELS or phrase.words[-1].kind != "plain"
    if _is_what_is_set(ours) and _is_what_is_set(theirs) and not new.new:
        return Evidence.APART
    if keys in OPPOSITES:
        return Evidence.STRONG if is_head and not phrase.preposition else Evidence.WEAK
    if not (new.new and clause.link) and _admits_many(theirs):
        return (
            Evidence.WEAK
            if new.news or sorts & RIVALS.keys() or (sorts & _PLACES and phrase.preposition)
            else Evidence.APART
        )
    if clause.subject - LABELS and not ours.clause.mentions & clause.keys:
        return Evidence.NONE
    if clause.past or (clause.subject and clause.subject <= _INCIDENTS):
        return Evidence.APART
    if phrase.preposition and keys <= QUALIFIERS and not new.news:
        return Evidence.APART
    if not (ours.clause.keys & clause.keys) - LABELS and not clause.subject - LABELS:
        # "We use X" says nothing of what for, so only the products themselves can tell.
        if sorts & RIVALS.keys():
            return Evidence.STRONG if new.news else Evidence.WEAK
        return Evidence.APART if sorts & _USED_TOGETHER and not new.news else Evidence.NONE
    if is_head and phrase.preposition != "for" and _admits_one(ours, theirs, news=new.news):
        return Evidence.STRONG
    # A component uses many things, so there only two of one job are in doubt.
    are_products = ours.sorts & JOBS and theirs.sorts & JOBS
    uses_another_sort = clause.link == "use" and are_products and not sorts and not new.news
    return Evidence.APART if uses_another_sort or do_other_jobs(ours.sorts, theirs.sorts) else Evidence.WEAK


def _is_what_is_set(value: _Value) -> bool:
    """In "pin Jinja to 3.1" the object is the thing, and its value comes after it."""
    clause, phrase = value.clause, value.phrase
    is_object = phrase.after_verb and value.is_first and not phrase.preposition and not clause.passive
    return clause.link == "set" and is_object and len(clause.complements) > 1


def _admits_many(value: _Value) -> bool:
    clause, phrase = value.clause, value.phrase
    if clause.grammar & {"can", "may"} or any(other.determiner in ("a", "an") for other in clause.complements):
        return True
    if not clause.verb or clause.passive:
        return clause.predicate in _DONE_MANY_WAYS
    takes_object = not phrase.preposition and clause.link not in ("use", "set")
    return (takes_object and bool(clause.link)) or (clause.verb.key in OPEN_VERBS and (takes_object or not clause.link))


def _admits_one(ours: _Value, theirs: _Value, *, news: bool) -> bool:
    clause, sorts = theirs.clause, ours.sorts & theirs.sorts
    if sorts & RIVALS.keys():
        return news or clause.passive or clause.link != "use"
    if not theirs.is_first:
        return False
    if "weekday" in sorts:
        return clause.link in _PLACING
    if (
        "identifier" in sorts
        and clause.link == "store"
        and theirs.phrase.words[-1].key in _CONTAINERS & ours.phrase.keys
    ):
        return True
    if sorts & _PLACES and clause.link in _PLACING:
        # A setting is read from one place, but may be read in many.
        return clause.link != "read" or theirs.phrase.preposition != "in"
    if clause.passive and clause.verb and clause.verb.key in _NAMING:
        is_name = clause.verb.key in stems("name") and not theirs.phrase.preposition
        return clause.predicate in ours.clause.mentions and (is_name or _may_be_alike(ours, theirs))
    if clause.link not in ("be", "set") or (clause.link == "be" and theirs.phrase.preposition and not sorts & JOBS):
        return False
    are_roles = all(each.after_verb and each.words[-1].key in _NAMED_BY_A_WORD for each in (ours.phrase, theirs.phrase))
    if are_roles and theirs.phrase.determiner in v.DEFINITE and not clause.subject & ATTRIBUTES:
        return False  # "Ana is the release manager" leaves her free to be the security contact
    heads = {phrase.words[-1].key for phrase in clause.phrases if not phrase.preposition}
    if heads & _NAMED_BY_A_WORD or clause.link == "set":
        is_parallel = news or ours.phrase.preposition == theirs.phrase.preposition
        return is_parallel and not any(map(_describes, (*ours.words, *theirs.words)))
    return bool(heads & ATTRIBUTES) and not (ours.phrase.preposition and not news) and _may_be_alike(ours, theirs)


def _may_be_alike(ours: _Value, theirs: _Value) -> bool:
    """Both are names, and nothing says that they name different sorts of thing."""
    if not ours.sorts or not theirs.sorts:
        return False
    return bool(ours.sorts & theirs.sorts) or any(value.sorts <= _UNKNOWN for value in (ours, theirs))


def _describes(word: Word) -> bool:
    """ "The default branch is protected" names no branch."""
    return word.text in v.ADJECTIVES or ("proper" not in word.sorts and word.text.endswith(v.ADJECTIVE_ENDINGS))


# Compare a claim that rejects something, by a switch or a negation, with an earlier claim.

_ROLES = stems(v.ROLES)
# Ways to say that something is there at all. "Removed X" denies any of them.
_PRESENCE = stems("support offer provide include allow accept available enabled required exist expose step feature")
_CALLING = stems("name call")
_CODE = frozenset({"path", "variable", "flag", "url"})
# What is marked like this may well have been left behind on purpose.
_HOLDOUTS = stems("legacy old archived remaining")
# After these verbs a product is something that the project deals with, not something it chose.
_DEALINGS = stems("support accept export import publish integrate know like hate love test break fail crash conflict")


def switched(new: Claim, old: Claim) -> Evidence:
    """How surely "moved from X to Y" ends the earlier claim."""
    if not new.old or not new.new or old.negative:
        return Evidence.NONE
    # A thing that is renamed is still there, so only a fact that gives its name is outdated.
    gives_a_name = old.clause.predicate in _CALLING if old.clause.passive else old.clause.link == "be"
    if new.change == "renaming" and not gives_a_name:
        return Evidence.APART
    gone = _heart(new.old) - new.new.keys or new.old.keys - new.new.keys
    if not gone - VAGUE or not gone | _heart(new.old) <= old.clause.keys:
        return Evidence.NONE
    values = new.old.keys | new.new.keys
    job = job_in_words(new.old.words)
    scope = (new.clause.keys | new.old.keys) - gone - new.new.keys - (job - old.clause.mentions)
    scope -= {new.clause.verb.key} if new.clause.verb and new.clause.subject else set()
    evidence = _same_scope(scope, new.clause, old.clause, values)
    knows_both = _heart(new.new) - new.old.keys <= old.clause.keys
    only_a_contrast = evidence == Evidence.LIKELY and not new.news and old.clause.subject - _ROLES - values
    only_a_number = all(word.kind in ("number", "unit") for word in new.old.words) and not scope & old.clause.keys
    if knows_both or only_a_contrast or only_a_number or not _is_choice(gone, values | scope, old.clause):
        return min(evidence, Evidence.WEAK)
    return evidence


def negated(new: Claim, old: Claim) -> Evidence:
    """How surely one claim denies what the other affirms."""
    if new.negative == old.negative:
        return Evidence.NONE
    ours, theirs = new.clause, old.clause
    only_new, only_old = ours.keys - theirs.mentions, theirs.keys - ours.mentions
    shared = (ours.keys | theirs.keys) - only_new - only_old
    if new.ended and new.old and new.old.words[-1].key in only_new - VAGUE - _PRESENCE:
        return Evidence.NONE  # "scrapped the Redis upgrade" leaves Redis
    if not shared - LABELS or (only_new & LABELS and only_old & LABELS):
        return Evidence.NONE
    if ours.verb and ((ours.subject and roles_differ(ours, theirs)) or (ours.past and not new.ended)):
        return Evidence.WEAK if new.ended else Evidence.APART
    # "The Redis service" is Redis, but "the staging branch" is not staging.
    is_named = len(shared) > 1 or any(word.kind == "name" for word in ours.words)
    only_new -= _PRESENCE | (ours.labels if is_named else frozenset())
    only_old -= _PRESENCE | theirs.labels
    if not only_new and not only_old:
        return Evidence.STRONG if _verbs_agree(ours, theirs) else Evidence.WEAK
    if new.ended and not only_new:
        return _ends(ours, old, shared, only_old)
    if new.ended or new.news:
        return Evidence.WEAK if 2 * len(shared) >= len(only_new) else Evidence.NONE
    denies_it_all = (
        bool(ours.subject) and ours.subject == theirs.subject and not (only_new if new.negative else only_old)
    )
    return Evidence.WEAK if denies_it_all or len(only_new | only_old) < len(shared) else Evidence.NONE


def _ends(ending: Clause, old: Claim, shared: frozenset[str], only_old: frozenset[str]) -> Evidence:
    """The ending is the wider claim: "no longer runs the tests" ends "runs the full tests on push"."""
    if not _verbs_agree(ending, old.clause) or old.clause.past:
        return Evidence.WEAK
    names_one_thing = len(shared) == 1 or (len(ending.phrases) == 1 and not ending.verb)
    is_its_subject = old.clause.subject - LABELS - ATTRIBUTES == shared
    if is_its_subject and not ending.subject and not ending.verb and ending.words[0].sorts & _CODE:
        return Evidence.LIKELY  # a file, route or setting that is gone takes what was said of it along
    if names_one_thing:
        return Evidence.LIKELY if _is_choice(shared - _PRESENCE, shared, old.clause) else Evidence.WEAK
    if shared <= old.clause.subject or only_old & _HOLDOUTS or len(only_old) > len(shared) + 1:
        return Evidence.WEAK
    return Evidence.STRONG


def _verbs_agree(new: Clause, old: Clause) -> bool:
    links = {new.link, old.link}
    return len(links) == 1 or links == {"store", "send"} or bool(links & {"", "be", "use", "have", "need"})


def _heart(phrase: Phrase) -> frozenset[str]:
    """The names and numbers of a phrase if it has any: `Redis` in "the old Redis cache"."""
    named = keys_of(word for word in phrase.words if word.kind in ("name", "number"))
    return named or phrase.keys - LABELS or phrase.keys


def _same_scope(scope: frozenset[str], new: Clause, old: Clause, values: frozenset[str]) -> Evidence:
    """Whether the switch happened in the place that the earlier claim is about."""
    shared, missing = (scope & old.mentions) - VAGUE, scope - old.mentions - (VAGUE - new.parts_named)
    topic = (old.subject - values or old.keys - values) - VAGUE
    if not missing:
        if (scope - old.mentions) & COMPONENTS and (old.subject - scope) & COMPONENTS:
            return Evidence.WEAK
        if shared or (not topic and scope <= _ROLES | old.mentions):
            return Evidence.STRONG
        return Evidence.LIKELY if scope <= _ROLES | old.mentions else Evidence.WEAK
    if not shared:
        names_a_part = scope & COMPONENTS or any(phrase.determiner == "the" for phrase in new.phrases)
        return Evidence.APART if topic and names_a_part else Evidence.WEAK
    only_more_exact = topic <= scope and len(missing) <= len(shared) and not missing & (QUALIFIERS | COMPONENTS)
    return Evidence.LIKELY if only_more_exact else Evidence.WEAK


def _is_choice(value: frozenset[str], known: frozenset[str], clause: Clause) -> bool:
    """Whether the clause says that the value is in use, rather than saying something about it."""
    if clause.past or "still" in clause.grammar or (clause.keys - known) & _HOLDOUTS:
        return False
    if clause.verb and clause.verb.key in _DEALINGS - known and clause.subject and not clause.passive:
        return False
    phrase = next((phrase for phrase in reversed(clause.phrases) if value <= phrase.keys), None)
    if not phrase:
        return False
    others = keys_of(word for word in phrase.words if word.kind in ("plain", "name")) - known - VAGUE
    if phrase.after_verb:
        is_amount = any(word.kind == "number" for word in phrase.words if word.key in value)
        if not is_amount and (phrase.words[0].kind == "number" or (value <= QUALIFIERS and phrase.preposition)):
            return False
        is_head = phrase.words[-1].key not in others or is_amount
        is_aside = phrase.preposition in ("to", "about", "of") and not (clause.link or clause.mentions & known - value)
        return is_head and not is_aside
    return not others and not phrase.preposition and bool(clause.complements) and _gives_subject_a_job(clause)


def _gives_subject_a_job(clause: Clause) -> bool:
    """As in "Jest is our test runner" and "Poetry manages the dependencies"."""
    first = clause.complements[0]
    if clause.link == "be":
        return first.determiner in v.DEFINITE
    return clause.link in ("use", "run") and (clause.passive or not first.preposition)
