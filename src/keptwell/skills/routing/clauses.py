"""Split a task into clauses, and tell an order from a question, a denial, a condition or mere talk."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from keptwell.skills.routing.vocabulary import DETERMINERS, PREPOSITIONS, TaskToken, is_verb, parts, tokens, word_set
from keptwell.text.terms import BASE_FORMS

Mood = Literal["order", "question", "denial", "statement", "condition"]

_WE = r"(?:i|we)"
# What leads up to the verb of an order. After "I need", a noun may stand in its place.
LEAD_IN = re.compile(
    rf"""(?: (?P<asks>(?:can|could|would|will)\ (?:you|u)(?:\ mind)? | (?:do\ you\ )?mind(?=\ \w+ing)
        | any\ chance\ you\ (?:can|could) | (?:can|could|may)\ {_WE}(?=\ (?:please\ )?(?:get|have)\b))
    | (?:{_WE}(?:'d|\ would)\ (?:like|love) | (?:{_WE}\ )?(?:really\ )?(?:need|want))(?:\ you)?\ to
    | {_WE}(?:'d|\ would)(?=\ (?:like|love)\b) | {_WE}(?=\ (?:need|want)\b)
    | it(?:'d|\ would)\ be\ (?:great|nice|good)\ if\ you\ could
    | (?:it'?s\ )?time(?:\ to|(?=\ for\b)) | let'?s | let\ us
    | go\ (?:ahead(?:\ and)?|for\ it) | go\ and | go(?=\ \w) | do\ (?:it|that)(?=$|\ (?:for|please|now))
    | help\ me | do\ me\ a\ favou?r(?:\ and)? | when\ you\ (?:get|have)\ a\ (?:chance|sec|second|moment|minute)
    | please | pls | plz | kindly | hey | hi | hello | yo | ok | okay | alright | all\ right | right | now | also
    | oops | ugh | hmm | quickly | yes | yeah | yep | great | cool | thanks | thank\ you | thx | cheers
    )(?![\w'-])\s*""",
    re.VERBOSE,
)
SIGN_OFF = re.compile(
    r"\b(?:please|pls|plz|thanks|thank you|thx|for (?:me|us)|(?:will|would|could|can) you|if you can)$"
)
REASON = re.compile(r"(?:i|we) (?:need|want) (?:it|them|that) for\b")
CONJUNCTIONS = word_set("and & + then plus but")
JOINT = re.compile(r"(?:[^\w ]|and|then|plus|but|so|because|(?:before|since|as)(?= (?:i|we|they|it)\b))(?![^ ])")
_FINITE = r"is|are|was|were|am|has|have|had|does|did|will|would|should|shall|could|can|may|might|must"
QUESTION = re.compile(
    rf"(?:(?:{_FINITE})(?:n't)?|do(?:n't)? (?:i|we|you|they)|what|why|how|when|where|who|whom|whose|anyone"
    r"|which(?! (?:i|we|is|was|means|calls|makes)\b)|any|explain|describe|remind|wonder(?:ing)?|curious)\b"
    r"|.*\b(?:whether|why|wonder\w*|(?:check|see|know|ask|me|show|out|find|confirm|verify) "
    r"(?:if|how|when|who|that (?:i|we)))\b"
)
# "See if a link is broken" orders a check. "Check if we ran the check" asks about one.
INSPECTION = re.compile(
    r"(?:(?:see|check|verify|show) (?:if|whether)|(?:see|check|show|find)(?: me)? how (?:much|many|big|large|close))\b"
    r"(?!.* (?:i|we|you|they|\w+(?:one|body)|was|were|been|ran|should|would|will|can|time)\b)"
)
DENIAL = re.compile(
    r"(?:don'?t|do not|never|no|not|nope|hold(?! out)|wait|forget|avoid|refrain|nevermind|skip|stop|quit|cancel|abort"
    r"|scrap|scratch|leave|hands|pass on|ignore|postpone|delay|defer|pause|undo)\b"
    r"|.*\b(?:never ?mind|not (?:yet|now|today)|no need|hold off|kidding|scratch that)\b"
)
CONDITION = re.compile(
    r"\b(?:if|unless|once|when|whenever|until|after|afterwards|as soon as|provided|assuming|suppose|maybe|perhaps)\b"
)
OTHER_TIME = re.compile(
    r"\b(?:later|tomorrow|tonight|eventually|someday|yesterday|earlier|ago|overnight|automatically|hourly|nightly"
    r"|(?:next|every) (?:day|night|week|month|time|sprint)|(?:on|by|next|every|last) \w+day|at (?:noon|midnight)"
    r"|this (?:morning|evening|weekend))\b"
)
SUBJECTS = DETERMINERS | word_set("i we you he she it they there here someone somebody nobody everyone everything")
SUBJECTS |= word_set("fyi btw already which")
FINITE = re.compile(
    rf"\b(?:(?:{_FINITE}|wo|ca)(?:n't)?|looks|seems|needs|keeps|keep \w+ing|wants|says|said|got|gets)\b"
)
RELATIVE = re.compile(r"\b(?:that|which|who|what|whatever|where|how|i|we|they|you|nobody|if|whether)\b")
# "Release cut.", "backup done".
HEADLINE = re.compile(r"(?:[\w-]+ ){1,4}(?:\w\w+[^e]ed|cut|done|run|made|built|taken|complete|time)")
PRONOUNS = word_set("it them one those")
OBJECT_OPENERS = DETERMINERS | word_set("it them me us up out everything")
# Talk with these words may make the order someone else's, take it back or add to it.
REPORTED = re.compile(r"\b(?:says?|wrote|reads|typed|example|asked|plan|to)$|\b(?:said|told)\b")
AFTERTHOUGHT = re.compile(
    r"\b(?:should|must|(?<!i )ha(?:s|ve) to|(?:needs?|wants?) (?:to|it|them)(?! anymore| for)|not|nothing|never"
    r"|don't (?:want|think)|only|instead|also|too(?! \w)|yourself)\b"
)


@dataclass(eq=False)
class TaskClause:
    tokens: list[TaskToken]
    """From the verb on, for an order."""
    mood: Mood
    joint: str
    """What stands before it: punctuation, a conjunction or a word such as "so"."""
    points_back: bool = False
    """Whether it had a pronoun for something in the talk before it."""

    @property
    def words(self) -> list[str]:
        return [token.word for token in self.tokens]

    @property
    def text(self) -> str:
        return " ".join(self.words)


def read_clauses(task: str, own: Collection[str] = ()) -> list[TaskClause]:
    """`own` has the words in a skill's wordings of its job. With those, "stop the server" may be no denial."""
    clauses: list[TaskClause] = []
    start, polite, wishes = 0, False, []
    for joint, piece, end in _pieces(tokens(task), own):
        said, asks = _without_courtesy(piece)
        polite |= asks or bool({"please", "pls"} & {token.word for token in piece})
        if said:
            clause = TaskClause(said, _mood(" ".join(token.word for token in said), own), joint)
            if REASON.match(" ".join(token.word for token in piece)):
                clause.mood = "statement"
            elif not (asks or (joint == "so" and _is_imperative(clause))):
                clause.mood = _mood_in_sentence(clause, clauses[start:])
            clauses.append(clause)
            wishes += [clause] if piece[0].word in ("i", "we", "need") else []
        if end == "?" and not polite:
            clauses.append(TaskClause([], "question", end))
        if end in ".!?\n":
            start, polite = len(clauses), False
    _set_talk_apart(clauses, wishes, own)
    return clauses


def _set_talk_apart(clauses: list[TaskClause], wishes: list[TaskClause], own: Collection[str]) -> None:
    """Find the talk that looks like an order, and let the first order's pronoun point into the talk before it."""
    for place, clause in enumerate(clauses):
        before, after = clauses[:place], clauses[place + 1 :]
        if clause.mood != "order":
            continue
        # A remark with no verb: "New laptop. Seed the database."
        is_remark = not (
            _is_imperative(clause) or clause.words[0] in PREPOSITIONS or {*clause.words} & {*own, "this", "only"}
        )
        leads_up = all(each.mood != "order" for each in before) and any(map(_is_imperative, after))
        # A wish from which the order follows: "I want to test paging, so seed it."
        is_reason = clause in wishes and any(each.joint == "so" and each.mood == "order" for each in after[:1])
        if (is_remark and leads_up) or is_reason:
            clause.mood = "statement"
        elif before and all(each.mood == "statement" for each in before):
            _resolve_pronoun(clause, before)


def mood_of(clauses: Sequence[TaskClause]) -> Mood:
    """`order` only if there is one, and nothing that questions, denies, defers or alters it."""
    moods: set[Mood] = set()
    for clause in clauses:
        if clause.mood == "statement":
            adds = "order" in moods and (clause.joint in CONJUNCTIONS or AFTERTHOUGHT.search(clause.text))
            moods.add("condition" if adds or REPORTED.search(clause.text) else "statement")
        else:
            moods.add(clause.mood)
    ranked: list[Mood] = ["question", "denial", "condition" if "order" in moods else "statement", "order"]
    return next((each for each in ranked if each in moods), "statement")


def has_object(clause: TaskClause) -> bool:
    """Whether its second word opens an object, which makes its first a verb."""
    return len(clause.tokens) > 1 and clause.tokens[1].text.lower() in OBJECT_OPENERS - {"up", "out"}


def _pieces(said: Sequence[TaskToken], own: Collection[str]) -> Iterator[tuple[str, list[TaskToken], str]]:
    """Each run of words, with the joints before and after it."""
    joint, piece = "", list[TaskToken]()
    for place, token in enumerate([*said, TaskToken(".", ".")]):
        ahead = " ".join(each.word for each in [token, *said[place + 1 : place + 2]])
        is_fronted = piece and piece[0].word in PREPOSITIONS and ahead in ("i need", "i want", "we need", "we want")
        pair = [each.word for each in said[max(0, place - 1) : place + 2 : 2]]  # "flash and RAM"
        joins_nouns = token.word == "and" and len(piece) > 1 and all(each in own and not is_verb(each) for each in pair)
        if joins_nouns or not (JOINT.match(ahead) or is_fronted):
            piece.append(token)
            continue
        yield joint, piece, token.word
        joint, piece = joint if joint == "so" and not _without_courtesy(piece)[0] else token.word, []


def _without_courtesy(said: list[TaskToken]) -> tuple[list[TaskToken], bool]:
    """A clause from its verb on, and whether it is put as a polite question."""
    text, start, asks = " ".join(token.word for token in said), 0, False
    while lead := LEAD_IN.match(text):
        asks, start, text = asks or bool(lead["asks"]), start + len(lead[0].split()), text[lead.end() :]
    while sign_off := SIGN_OFF.search(text):
        asks, text = asks or sign_off[0].endswith((" you", " me")), text[: sign_off.start()].rstrip()
    said = said[start : start + len(text.split())]
    if start and re.match(r"(?:like|love|for|have) (?:an?|the|some|another|any)\b", text):
        return [TaskToken("need", "need"), *said[1:]], asks
    if wanted := re.fullmatch(r"((?:\S+ ){1,4}?)(?:needs|(?<=s )need|could use) an? [\w-]+(?: [\w-]+){0,2}", text):
        subject, rest = said[: len(wanted[1].split())], said[len(wanted[1].split()) + 1 + ("could use" in text) :]
        return [TaskToken("need", "need"), *rest, TaskToken("of", "of"), *subject], asks  # "it needs a restart"
    if asks and (gerund := re.match(r"(\w+?)(\w)\2?ing\b", text)):  # "would you mind running it?"
        forms = (gerund[0][:-3], gerund[1] + gerund[2], f"{gerund[1]}{gerund[2]}e")
        verb = next(filter(is_verb, forms), forms[0])
        return [TaskToken(verb, verb), *said[1:]], asks
    return said, asks


def _mood(text: str, own: Collection[str]) -> Mood:
    first = text.split()[0]
    if INSPECTION.match(text) and not OTHER_TIME.search(text):
        return "order"
    if QUESTION.match(text):
        return "question"
    if DENIAL.match(text) and not (first in own and DENIAL.match(first) and not DENIAL.match(text[len(first) :])):
        return "denial"
    if CONDITION.search(text):
        return "condition"
    if _is_statement(text, own):
        return "statement"
    return "condition" if OTHER_TIME.search(text) else "order"


def _is_statement(text: str, own: Collection[str]) -> bool:
    first, *rest = text.split()
    main = RELATIVE.split(text)[0]
    if (is_verb(first) or first in PREPOSITIONS) and rest and rest[0] in OBJECT_OPENERS - {"this"}:
        return False
    if any(word == "just" and _is_past(then) for word, then in pairwise([first, *rest[:2]])):
        return True
    if first.split("'")[0] in SUBJECTS - {"this"} or first.endswith("'s") or FINITE.search(main):
        return True
    if _is_inflected(first):  # "pruned the branches", but not "merged branch cleanup"
        return first not in own or not rest or rest[0] in OBJECT_OPENERS
    if first in PREPOSITIONS:
        return False
    if is_verb(parts(first)[0]):  # "design optimized the images", "backup created"
        is_verb_too = rest and (_is_past(rest[0]) or rest == ["cut"] or rest[0].endswith("s"))
        return bool(is_verb_too) and [*rest, "the" * (not rest[0].endswith("s"))][1] in OBJECT_OPENERS - {"this"}
    if first.endswith("s") and rest and is_verb(rest[0]) and rest[1:]:
        return True  # "deploys apply the migrations"
    # A subject and its verb: "CI builds the client", "Tom ran it".
    for word, following in pairwise([*main.split()[1:4], ""]):
        if word in OBJECT_OPENERS - {"this"} or word in PREPOSITIONS or (first, following) == ("this", ""):
            break
        has_own_object = following in OBJECT_OPENERS - {"this"} and (_is_past(word) or word.endswith("s"))
        if has_own_object or (word not in own and (_is_past(word) or is_verb(word.removesuffix("s")) > is_verb(word))):
            return True
    return bool(HEADLINE.fullmatch(text)) and rest[-1] not in own


def _is_past(word: str) -> bool:
    return word in BASE_FORMS or bool(re.search(r"..[^e]ed$", word))


def _is_inflected(word: str) -> bool:
    return _is_past(word) or (len(word) > 5 and word.endswith("ing"))


def _is_imperative(clause: TaskClause) -> bool:
    return clause.mood == "order" and (is_verb(parts(clause.words[0])[0]) or has_object(clause))


def _mood_in_sentence(clause: TaskClause, before: Sequence[TaskClause]) -> Mood:
    """A reason is talk, and so is the rest of a list that talk began: "Sam will test, tag and release it"."""
    if clause.mood == "question" and clause.joint == "and" and before and FINITE.match(clause.text):
        return before[-1].mood  # "branches that are merged and have been idle"
    if clause.mood == "statement" and before and before[-1].mood == "order" and _is_inflected(clause.words[0]):
        return "order"  # "list them, sorted by age"
    if clause.mood != "order":
        return clause.mood
    if clause.joint in ("because", "before", "since", "as"):
        return "statement"
    if not before or before[-1].mood == "order":
        return "order"
    goes_on = clause.words[0] in PREPOSITIONS | {"this"} or re.search(r"(?:'|\bwi)ll (?:\w+ ?){1,2}$", before[-1].text)
    is_list = clause.joint in CONJUNCTIONS or (clause.joint == "," and goes_on)
    is_wish = clause.words[0] in ("need", "want")
    return "statement" if is_list and not is_wish and all(each.mood != "order" for each in before) else "order"


def _resolve_pronoun(order: TaskClause, talk: Sequence[TaskClause]) -> None:
    """In "the staging database is empty, so seed it", the order is about the staging database."""
    place = next((place for place, word in enumerate(order.words[:8]) if word in PRONOUNS), None)
    order.points_back = bool(place)
    said = talk[-1].tokens
    is_its_verb = (FINITE.match(each.word) or _is_inflected(each.word) for each in said[1:])
    end = next((place for place, found in enumerate(is_its_verb, 1) if found), 0)
    is_person = not said or said[0].word.split("'")[0] in SUBJECTS - DETERMINERS
    if place and end and not is_person and not re.match("want|need|ask|say|add", said[end].word):
        order.tokens[place : place + 1], said[:end] = said[:end], []
