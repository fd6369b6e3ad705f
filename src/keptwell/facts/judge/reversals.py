"""Compare a claim that rejects something, by a switch or a negation, with an earlier claim."""

from keptwell.english import vocabulary as v
from keptwell.english.claims import Claim
from keptwell.english.clauses import COMPONENTS, LABELS, Clause, Phrase, keys_of
from keptwell.english.words import stems
from keptwell.facts.judge.evidence import ATTRIBUTES, QUALIFIERS, VAGUE, Evidence, job_in_words
from keptwell.facts.judge.repeats import roles_differ

_ROLES = stems(v.ROLES)
# Ways to say that something is there at all. "Removed X" denies any of them.
_PRESENCE = stems("support offer provide include allow accept available enabled required exist expose step feature")
_NAMING = stems("name call")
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
    gives_a_name = old.clause.predicate in _NAMING if old.clause.passive else old.clause.link == "be"
    if new.change == "renaming" and not gives_a_name:
        return Evidence.APART
    gone = _heart(new.old) - new.new.keys or new.old.keys - new.new.keys
    if not gone - VAGUE or not gone | _heart(new.old) <= old.clause.keys:
        return Evidence.NONE
    values = new.old.keys | new.new.keys
    job = job_in_words(new.old.words)
    scope = (new.clause.keys | new.old.keys) - gone - new.new.keys - (job - old.clause.mentions) - _verb_of(new)
    evidence = _same_scope(scope, new.clause, old.clause, values)
    knows_both = _heart(new.new) - new.old.keys <= old.clause.keys
    only_a_contrast = evidence == Evidence.LIKELY and not new.news and old.clause.subject - _ROLES - values
    only_a_number = all(word.kind in ("number", "unit") for word in new.old.words) and not scope & old.clause.keys
    if knows_both or only_a_contrast or only_a_number or not is_choice(gone, values | scope, old.clause):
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
        return Evidence.LIKELY if is_choice(shared - _PRESENCE, shared, old.clause) else Evidence.WEAK
    if shared <= old.clause.subject or only_old & _HOLDOUTS or len(only_old) > len(shared) + 1:
        return Evidence.WEAK
    return Evidence.STRONG


def _verbs_agree(new: Clause, old: Clause) -> bool:
    links = {new.link, old.link}
    return len(links) == 1 or links == {"store", "send"} or bool(links & {"", "be", "use", "have", "need"})


def _verb_of(claim: Claim) -> frozenset[str]:
    return frozenset({claim.clause.verb.key} if claim.clause.verb and claim.clause.subject else ())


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


def is_choice(value: frozenset[str], known: frozenset[str], clause: Clause) -> bool:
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
    return not others and not phrase.preposition and _gives_subject_a_job(clause)


def _gives_subject_a_job(clause: Clause) -> bool:
    """As in "Jest is our test runner" and "Poetry manages the dependencies"."""
    if not clause.complements:
        return False
    first = clause.complements[0]
    if clause.link == "be":
        return first.determiner in v.DEFINITE
    return clause.link in ("use", "run") and (clause.passive or not first.preposition)
