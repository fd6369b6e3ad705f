"""Compare two claims that differ in a number: a port, a limit, a version, a time of day."""

import re
from itertools import pairwise, permutations

from keptwell.english.claims import Claim
from keptwell.english.clauses import LABELS, Clause, Phrase, keys_of
from keptwell.english.words import Word, stems
from keptwell.facts.judge.evidence import ATTRIBUTES, Evidence, same_role
from keptwell.text.products import PRODUCTS

# A bare number after one of these is a setting. After any other noun it numbers an item: "plan 2".
_SETTINGS = stems("port version max min timeout size limit level ttl threshold length width depth about around only")
_NAMES_A_SETTING = _SETTINGS | ATTRIBUTES
_MANY_CODES = stems(
    "support accept expose return throw raise emit include contain offer cover test check work compile compatible"
)
# What is said with one of these is often true of several versions at once.
_ON_SEVERAL = stems("test suite ci matrix benchmark library package sdk cli plugin code customer user available serve")
# With these a number is one entry of a list: "blocks port 25", "retries on 502".
_FILTERING = stems("allow block open deny reject ignore skip forward")
_REACTING = stems("retry alert fail trigger fire abort")
_PRODUCTS = frozenset(product.name.lower() for product in PRODUCTS.values())
_TIMES = frozenset({"frequency", "clock", "date"})
# One wording names the quantity and another leaves it to the unit: "the pool size is 10", "the pool has 10 slots".
_QUANTITIES = stems("size length count total duration period threshold current only")
# Different words for one attribute of an amount. A clause has the first that fits.
_SYNONYMS = {
    "lower bound": "min",
    "lifetime": "expire expiry last valid ttl lifetime",
    "retention": "keep kept retain",
    "upper bound": "max limit cap allow",
    "start": "start kick",
    "interval": "interval frequency",
}
_ATTRIBUTES = {name: stems(words) for name, words in _SYNONYMS.items()}
_BOUNDS = stems("max min limit cap allow target threshold budget quota goal bar")
_INDEPENDENT = ({"lower bound", "upper bound"}, {"interval", "retention"})


def is_amount(word: Word) -> bool:
    return word.kind in ("number", "unit") or bool(word.sorts & _TIMES)


def measure(phrase: Phrase) -> str:
    """What the phrase's amount measures, or nothing if it has none."""
    words = [word for word in phrase.words if is_amount(word)]
    return min(max(words, key=lambda word: word.kind == "unit").sorts) if words else ""


def remeasured(new: Claim, old: Claim) -> Evidence:
    """How surely the later claim gives another amount for the same attribute of the same thing."""
    if new.negative or old.negative or not (new.clause.has_verb and old.clause.has_verb):
        return Evidence.NONE
    ours, theirs = _new_amounts(new.clause, old.clause), _new_amounts(old.clause, new.clause)
    if len(ours) != 1 or len(theirs) != 1:
        return Evidence.NONE
    evidence = _same_attribute(new, old.clause, ours[0], theirs[0])
    if evidence == Evidence.NONE:
        return evidence
    if numbers_an_item(theirs[0], old.clause) or old.clause.past:
        return Evidence.APART
    if not new.new and (numbers_an_item(ours[0], new.clause) or new.clause.past):
        return Evidence.APART
    if _is_reading(new, old.clause):
        return Evidence.WEAK
    return min(evidence, _comparable(new, old.clause, ours[0], theirs[0]))


def bound_differently(new: Clause, old: Clause) -> bool:
    """Whether the amounts are a least and a most, or how often and for how long."""
    amounts = [(clause, phrase) for clause in (new, old) for phrase in clause.complements if measure(phrase)]
    return len(amounts) == 2 and {_attribute(*amount) for amount in amounts} in _INDEPENDENT


def _is_reading(new: Claim, old: Clause) -> bool:
    """Whether it tells how much there is, and not how much there may be: "we are at 80" leaves a limit of 100."""
    return bool(old.mentions & _BOUNDS and new.clause.pronoun) and not (new.change or new.clause.mentions & _BOUNDS)


def _new_amounts(clause: Clause, other: Clause) -> list[Phrase]:
    return [phrase for phrase in clause.phrases if keys_of(filter(is_amount, phrase.words)) - other.keys]


def _same_attribute(new: Claim, old: Clause, our_amount: Phrase, their_amount: Phrase) -> Evidence:
    """Whether the words around the amounts agree."""
    attribute, theirs = _attribute(new.clause, our_amount), _attribute(old, their_amount)
    if attribute != theirs and (attribute or not new.news):
        return Evidence.NONE
    if not (attribute or new.new or (_same_verb(new.clause, old) and same_role(our_amount, their_amount))):
        return Evidence.NONE
    said = _ATTRIBUTES.get(theirs, frozenset()) | {"after", "per"}
    only_new, only_old = _frame(new.clause) - old.mentions - said, _frame(old) - new.clause.mentions - said
    if (only_new & LABELS and only_old & LABELS) or len({_label(our_amount), _label(their_amount)} - {""}) > 1:
        return Evidence.NONE
    only_new, only_old = only_new - new.clause.labels - _QUANTITIES, only_old - old.labels - _QUANTITIES
    return Evidence.NONE if only_new or only_old else Evidence.STRONG


def _frame(clause: Clause) -> frozenset[str]:
    """The words around the amounts."""
    return clause.keys - keys_of(filter(is_amount, clause.words))


def _attribute(clause: Clause, amount: Phrase) -> str:
    if amount.determiner in ("every", "each") or measure(amount) == "frequency":
        return "interval"
    return next((name for name, words in _ATTRIBUTES.items() if words & clause.mentions), "")


def _label(amount: Phrase) -> str:
    """The word that a number belongs to: "port 5432", "Postgres 16"."""
    labels = (word.key for word, number in pairwise(amount.words) if number.kind == "number")
    return next((key for key in labels if key in _PRODUCTS or key in LABELS - {"version"}), "")


def _same_verb(new: Clause, old: Clause) -> bool:
    if (new.grammar ^ old.grammar) & {"can", "may", "should"}:
        return False
    links = {new.link, old.link}
    if links & {"use", "read"} and len(links) > 1:  # what a thing uses or takes is not what it is set to
        return _frame(new) == _frame(old) and "be" in links
    return len(links) == 1 or links == {"store", "have"} or bool(links & {"", "be", "set"})


def _comparable(new: Claim, old: Clause, ours: Phrase, theirs: Phrase) -> Evidence:
    """Whether the amounts are of one kind, and the earlier one is a value rather than a name or a condition."""
    if not ours.after_verb or not theirs.after_verb:
        return Evidence.NONE if ours.after_verb or theirs.after_verb else Evidence.APART
    measures = {measure(ours), measure(theirs)}
    unit_understood = (_is_bare(ours) or _is_bare(theirs)) and (new.new or "length" in measures)
    if len(measures) > 1 and measures != {"frequency", "duration"} and not unit_understood:
        return Evidence.WEAK if "count" in measures else Evidence.APART
    if not _frame(old) & new.clause.mentions:
        return Evidence.WEAK
    if _is_bare(theirs) and _holds_for_many(old, theirs):
        return Evidence.WEAK if new.news else Evidence.APART
    if not new.news and _is_one_of_several(old, theirs):
        return Evidence.WEAK
    if _label(theirs) and any(one.startswith(f"{other}.") for one, other in permutations(ours.keys | theirs.keys, 2)):
        return Evidence.WEAK  # Node 18.17 is Node 18
    if _unpadded(ours) == _unpadded(theirs):
        return Evidence.WEAK  # 0.50 is 0.5, unless they are versions
    if new.old and not keys_of(filter(is_amount, new.old.words)) <= theirs.keys:  # it left another amount
        return Evidence.WEAK
    if new.clause.subject and old.subject and not new.clause.subject & old.subject:
        return Evidence.WEAK
    # In "200 ms at 100 users" the second amount is a condition.
    first = next(phrase for phrase in old.complements if measure(phrase))
    return Evidence.STRONG if first is theirs else Evidence.WEAK


def _unpadded(amount: Phrase) -> set[str]:
    return {word.key.rstrip("0").rstrip(".") if "." in word.key else word.key for word in amount.words}


def _holds_for_many(clause: Clause, amount: Phrase) -> bool:
    """A library can work with, or build on, any number of versions."""
    builds_on = clause.link == "build" and not clause.passive and amount.preposition == "on"
    filters = clause.predicate in _FILTERING and bool(_label(amount))
    reacts = clause.predicate in _REACTING and amount.preposition == "on"
    return builds_on or filters or reacts or bool({clause.predicate, clause.complements[0].words[0].key} & _MANY_CODES)


def _is_one_of_several(clause: Clause, amount: Phrase) -> bool:
    """A service runs on one version, but tests run on several, and wheels are built for several."""
    if measure(amount) == "clock":
        return clause.phrases[0].determiner in ("a", "an")
    is_version = _label(amount) in _PRODUCTS or any(re.match(r"v\d|\d+\.\d", word.text) for word in amount.words[-1:])
    has_one = clause.link in ("be", "use", "set", "need", "run", "build") and not clause.mentions & _ON_SEVERAL
    is_setting = clause.subject & _SETTINGS or (has_one and amount.preposition not in ("for", "against"))
    return is_version and not is_setting


def _is_bare(amount: Phrase) -> bool:
    return measure(amount) == "count" and amount.words[-1].kind == "number"


def numbers_an_item(phrase: Phrase, clause: Clause) -> bool:
    """Whether the number picks out an item, as in "note 17", instead of measuring something."""
    if measure(phrase) != "count":
        return phrase.words[0].text.endswith(("st", "nd", "rd", "th")) and phrase.words[-1].kind == "plain"
    at = next(i for i, word in enumerate(phrase.words) if word.kind == "number")
    if at == 0:
        if clause.link == "set" and phrase.preposition in ("to", "at"):
            return False
        is_labelled = ":" not in clause.grammar or clause.subject & _NAMES_A_SETTING
        return len(phrase.words) == 1 and not (clause.subject and is_labelled)
    before = phrase.words[at - 1].key
    return not (
        before in _PRODUCTS
        or before in _SETTINGS
        or phrase.words[at].text.startswith("v")
        or "." in phrase.words[at].text
    )
