"""Find the subject, the verb and the phrases of one clause."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from keptwell.english import vocabulary as v
from keptwell.english.words import PROPER, Word, split_words, stem, stems

LINKS = {stem(verb): group for group, verbs in v.LINK_VERBS.items() for verb in verbs.split()}
LABELS = stems(v.LABELS)
COMPONENTS = stems(v.COMPONENTS)
OPEN_VERBS = stems(v.OPEN_VERBS)
VERBS = LINKS.keys() | OPEN_VERBS | stems(v.OTHER_VERBS)
# Participles that are the value of a setting, not its verb.
_STATES = ("enabled", "disabled", "closed")
_BREAKS = v.PREPOSITIONS | v.RELATIONS
_PRONOUNS = v.SPEAKERS | {"it", "there"}


@dataclass(frozen=True)
class Phrase:
    """A run of words with no preposition or verb inside."""

    words: tuple[Word, ...]
    preposition: str = ""
    determiner: str = ""
    after_verb: bool = False
    joint: str = ""
    """The "and", "or" or comma that ties it to the phrase before."""

    @cached_property
    def keys(self) -> frozenset[str]:
        return keys_of(self.words)

    @property
    def is_named(self) -> bool:
        """Whether it holds a name or an amount."""
        return any(word.kind != "plain" for word in self.words)


@dataclass(frozen=True)
class Clause:
    phrases: tuple[Phrase, ...]
    verb: Word | None = None
    """The main verb, unless that is just `be`."""
    grammar: frozenset[str] = frozenset()
    """The small words: auxiliaries, negations, conjunctions."""
    passive: bool = False
    past: bool = False
    has_verb: bool = False
    pronoun: str = ""
    """The "we" or "it" before the verb. Such a subject has no phrase."""

    @cached_property
    def link(self) -> str:
        """The group of a verb that only ties the subject to a value; empty for a verb with more to say."""
        return LINKS.get(self.verb.key, "") if self.verb else "be"

    @cached_property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for phrase in self.phrases for word in phrase.words)

    @cached_property
    def keys(self) -> frozenset[str]:
        """Everything that carries meaning, the verb included unless it is a link."""
        verb = [self.verb] if self.verb and not self.link else []
        return keys_of([*self.words, *verb]) | (self.grammar & v.RELATIONS)

    @cached_property
    def mentions(self) -> frozenset[str]:
        """The keys and any verb, which may be a noun elsewhere: "we deploy on Fridays", "deploys are on Fridays"."""
        return self.keys | {self.verb.key} if self.verb else self.keys

    @cached_property
    def traits(self) -> frozenset[str]:
        """Its words and their sorts. Two clauses that share none have no bearing on each other."""
        return self.mentions.union(*(word.sorts for word in self.words))

    @property
    def predicate(self) -> str:
        return self.link or (self.verb.key if self.verb else "")

    @cached_property
    def subject(self) -> frozenset[str]:
        return keys_of(word for phrase in self.phrases if not phrase.after_verb for word in phrase.words)

    @cached_property
    def parts_named(self) -> frozenset[str]:
        """The components that single something out, as `server` does in "the server config"."""
        pairs = (pair for phrase in self.phrases for pair in pairwise(phrase.words))
        return keys_of(word for word, noun in pairs if noun.key not in LABELS) & COMPONENTS

    @cached_property
    def labels(self) -> frozenset[str]:
        """The words that could be left out with no change of meaning."""
        in_names = keys_of(word for word in self.words if "proper" in word.sorts)  # as in "GitHub Projects"
        return (self.keys & LABELS) - self.parts_named - in_names

    @cached_property
    def complements(self) -> tuple[Phrase, ...]:
        return tuple(phrase for phrase in self.phrases if phrase.after_verb)

    @cached_property
    def negated(self) -> bool:
        return bool(self.grammar & v.NEGATIONS)

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The keys as they come, with the verb and any word that orders its neighbours."""
        keys: list[str] = []
        verb = [self.predicate] if self.verb else []
        for phrase in self.phrases:
            if phrase.after_verb:
                keys, verb = keys + verb, []
            keys += [phrase.preposition] if phrase.preposition in v.RELATIONS else []
            keys += [word.key for word in phrase.words]
        return tuple(dict.fromkeys(keys + verb))


def keys_of(words: Iterable[Word]) -> frozenset[str]:
    return frozenset(word.key for word in words)


@lru_cache(maxsize=64)  # a short fact is read as a claim, and again as a whole
def read_clause(text: str) -> Clause:
    words = _letters_as_names(split_words(text))
    if len(words) > 2 and _is_past(words[0]) and (words[1].text in v.DETERMINERS or words[1].text in ("it", "them")):
        words.insert(0, Word("we", "we", "grammar"))  # "bumped the limit" leaves out who did
    places = [at for at, word in enumerate(words) if not word.aside]
    first, last = _verb_group([words[at] for at in places])
    start, main = (0, None) if last is None else (places[first], places[last])
    verb = words[main] if main is not None and words[main].text not in v.COPULAS else None
    group = {word.text for word in words[start : main + 1]} if main is not None else set()
    passive = bool(verb and group & v.COPULAS and _is_participle(verb))
    before, after = (words, []) if main is None else (words[:main], words[main + 1 :])
    return Clause(
        phrases=(*_phrases(before, after_verb=False), *_phrases(after, after_verb=True)),
        verb=verb._replace(key=stem(verb.text)) if verb else None,
        grammar=frozenset(word.text for word in words if word.kind == "grammar" or word.text in v.RELATIONS),
        passive=passive,
        past=bool(group & v.PAST_VERBS or (verb and not passive and _ends_in_ed(verb))),
        has_verb=main is not None,
        pronoun=next((word.text for word in reversed(before) if word.text in _PRONOUNS), ""),
    )


def read_phrases(text: str, *, opens_sentence: bool = False, is_value: bool = False) -> list[Phrase]:
    """The phrases of a fragment that has no verb. As a value, "render" is the host and not the verb."""
    words = split_words(text, opens_sentence=opens_sentence, is_value=is_value)
    return _phrases(_letters_as_names(words), after_verb=False)


def is_inflected_verb(text: str) -> bool:
    """Whether it is a known verb in a form that cannot open an order: "runs", "deployed"."""
    return stem(text) in VERBS and (text.endswith(("s", "ed")) or text in v.PARTICIPLES - {"run", "read", "set", "put"})


def _letters_as_names(words: list[Word]) -> list[Word]:
    """The `a` of "plan a" and "A calls B" is no article."""
    for i, word in enumerate(words):
        after = words[i + 1] if i + 1 < len(words) else None
        if word.text == "a" and (not after or after.kind == "grammar" or _is_third_person(after)):
            words[i] = Word("a", "a", "name", PROPER)
    return words


def _phrases(words: Sequence[Word], *, after_verb: bool) -> list[Phrase]:
    phrases: list[Phrase] = []
    run: list[Word] = []
    preposition = determiner = joint = ""
    for i, word in enumerate(words):
        if word.text == "on" and i + 1 == len(words):
            word = Word("on", "on", "plain")
        belongs = word.kind == "name" or (word.kind != "grammar" and word.text not in _BREAKS)
        if run and (word.aside != run[-1].aside or not (belongs or word.text in v.FILLERS)):
            phrases.append(Phrase(tuple(run), preposition, determiner, after_verb, joint))
            # "In A and B" governs both, but not "in staging, the api".
            governs = word.text in v.CONJUNCTIONS and (after_verb or word.text != ",")
            run, preposition, determiner, joint = [], preposition if governs else "", "", ""
        if belongs:
            run.append(word)
        elif word.text in _BREAKS:
            preposition = word.text
        elif word.text in v.DETERMINERS:
            determiner = word.text
        elif word.text in v.CONJUNCTIONS:
            joint = word.text
    return [*phrases, Phrase(tuple(run), preposition, determiner, after_verb, joint)] if run else phrases


def _verb_group(words: Sequence[Word]) -> tuple[int, int | None]:
    """Where the verbs start, and which is the main one."""
    start = next((i for i in range(len(words)) if _starts_verbs(words, i)), None)
    if start is None:
        start = next((i for i in range(1, len(words)) if _may_be_verb(words, i)), None)
    if start is None:
        return 0, None
    if words[start].text == ":":  # it stands for "is", unless a whole clause follows it
        first, verb = _verb_group(words[start + 1 :])
        if verb is not None:
            return start + 1 + first, start + 1 + verb
    main = start
    for i in range(start + 1, len(words)):
        word, auxiliary = words[i], words[main].text
        if auxiliary not in v.AUXILIARIES:
            break
        if word.text in v.FILLERS or word.text in v.NEGATIONS or word.text == "all" or _is_adverb(word):
            continue
        if auxiliary == "does" and word.text.endswith("ing"):  # "Biome does linting"
            break
        takes_any_verb = auxiliary not in v.COPULAS and auxiliary not in ("has", "have", "had")
        is_continuous = word.text.endswith("ing") and word.key in VERBS
        fits = word.kind == "plain" and (takes_any_verb or _is_participle(word) or is_continuous)
        if word.text not in v.AUXILIARIES and (not fits or word.text in _STATES):
            break
        main = i
    return start, main


def _starts_verbs(words: Sequence[Word], i: int) -> bool:
    word = words[i]
    if word.text in v.AUXILIARIES and word.kind == "grammar":
        return True
    if word.kind != "plain" or word.text in v.RELATIONS:
        return False
    earlier = [other.text for other in words[:i] if other.text not in v.FILLERS and other.text not in ("not", "never")]
    if earlier and earlier[-1] in v.SPEAKERS:
        return not _is_adverb(word)
    if word.text == "using" and not any(other.text in v.AUXILIARIES for other in words[i + 1 :]):
        return True  # "a dashboard using Next.js"
    if not earlier and (word.text == "use" or (i and words[i - 1].text in ("always", "never", "please"))):
        return True
    if word.key not in VERBS or (earlier and (earlier[-1] in v.DETERMINERS or earlier[-1] in _BREAKS)):
        return False
    # Most verbs are nouns too: "builds run on", "the log level is".
    if not earlier and word.text.endswith(("s", "ing")):
        return False
    if word.key != "use" and _better_verb_follows(words, i):
        return False
    is_plural = bool(earlier) and (earlier[-1].endswith("s") or "and" in earlier[1:-1])
    return not earlier or is_plural or word.text.endswith(("s", "ed")) or word.text in v.PAST_VERBS


def _better_verb_follows(words: Sequence[Word], i: int) -> bool:
    words = [*words[: i + 1], *(word for word in words[i + 1 :] if word.text not in v.FILLERS)]
    for j in range(i + 1, min(i + 5, len(words) - 1)):
        later = words[j]
        if later.text in v.AUXILIARIES or (_is_third_person(later) and not words[i].text.endswith("s")):
            return True
        if later.kind == "plain" and later.key in LINKS and (j == i + 1 or (not i and words[j - 1].text.endswith("s"))):
            return True
        if later.text in v.RELATIONS or (later.kind == "grammar" and i):
            break
    return False


def _may_be_verb(words: Sequence[Word], i: int) -> bool:
    """An unknown word in a verb's place, as in "the importer chokes on"."""
    before, word = words[i - 1 : i + 1]
    if i + 1 == len(words):
        return before.kind != "grammar" and _is_past(word) and word.text not in _STATES
    inflected = word.text.endswith(("s", "ed")) or before.text.endswith("s") or word.text in v.PAST_VERBS
    fits = before.kind != "grammar" or before.text in v.FILLERS or before.text in v.NEGATIONS
    return word.kind == "plain" and word.text not in v.RELATIONS and inflected and fits and words[i + 1].text != "of"


def _is_third_person(word: Word) -> bool:
    return word.kind == "plain" and word.text.endswith("s") and word.key in VERBS


def _is_past(word: Word) -> bool:
    return word.kind == "plain" and (_ends_in_ed(word) or word.text in v.PAST_VERBS)


def _is_participle(word: Word) -> bool:
    return word.text in v.PARTICIPLES or _ends_in_ed(word)


def _ends_in_ed(word: Word) -> bool:
    return word.text.endswith("ed") and not word.text.endswith("eed") and len(word.text) > 3


def _is_adverb(word: Word) -> bool:
    return word.kind == "plain" and (word.text == "only" or word.text.endswith(("ally", "ely", "tly", "rly", "nly")))
