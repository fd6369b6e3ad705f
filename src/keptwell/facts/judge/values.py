"""Compare two claims that give the same subject different values: names, paths, products, opposites."""

from dataclasses import dataclass

from keptwell.english import vocabulary as v
from keptwell.english.claims import Claim
from keptwell.english.clauses import LABELS, OPEN_VERBS, Clause, Phrase, keys_of
from keptwell.english.words import Word, stems
from keptwell.facts.judge.amounts import is_amount
from keptwell.facts.judge.evidence import ATTRIBUTES, OPPOSITES, QUALIFIERS, Evidence, job_in_words
from keptwell.facts.judge.repeats import ROLES, roles_differ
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
    if not _same_predicate(new, old) or not _same_role(ours, theirs):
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


def _same_role(ours: _Value, theirs: _Value) -> bool:
    phrases = ours.phrase, theirs.phrase
    roles = {ROLES.get(phrase.preposition, phrase.preposition) for phrase in phrases} - {""}
    return len(roles) <= 1 or roles in ({"place", "target"}, {"place", "under"})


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
    if theirs.phrase.determiner in v.DEFINITE and _is_a_role(theirs) and _is_a_role(ours):
        return False
    heads = {phrase.words[-1].key for phrase in clause.phrases if not phrase.preposition}
    if heads & _NAMED_BY_A_WORD or clause.link == "set":
        is_parallel = news or ours.phrase.preposition == theirs.phrase.preposition
        return is_parallel and not any(map(_describes, (*ours.words, *theirs.words)))
    return bool(heads & ATTRIBUTES) and not (ours.phrase.preposition and not news) and _may_be_alike(ours, theirs)


def _is_a_role(value: _Value) -> bool:
    """ "Ana is the release manager" leaves her free to be the security contact."""
    clause, phrase = value.clause, value.phrase
    return phrase.after_verb and phrase.words[-1].key in _NAMED_BY_A_WORD and not clause.subject & ATTRIBUTES


def _may_be_alike(ours: _Value, theirs: _Value) -> bool:
    """Both are names, and nothing says that they name different sorts of thing."""
    if not ours.sorts or not theirs.sorts:
        return False
    return bool(ours.sorts & theirs.sorts) or any(value.sorts <= _UNKNOWN for value in (ours, theirs))


def _describes(word: Word) -> bool:
    """ "The default branch is protected" names no branch."""
    return word.text in v.ADJECTIVES or ("proper" not in word.sorts and word.text.endswith(v.ADJECTIVE_ENDINGS))
