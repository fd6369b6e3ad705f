"""Read the inputs that a task states. A value is taken only where there is no doubt which input it is for."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from keptwell.skills.ir.procedure import Shape
from keptwell.skills.routing.clauses import Mood, TaskClause, mood_of, read_clauses
from keptwell.skills.routing.profile import SkillProfile, description
from keptwell.skills.routing.vocabulary import (
    DETERMINERS,
    NEUTRAL,
    PREPOSITIONS,
    TaskToken,
    among,
    content,
    file_type,
    is_verb,
    parts,
    senses,
    stem,
    stems,
    word_set,
    words,
)
from keptwell.skills.standalone.shapes import from_text, misfits
from keptwell.text.terms import STOP_WORDS

MAX_READ = 2000
"""A longer task is never a HIT, and its inputs are asked for."""
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
# In milliseconds. Months and years have no one length.
DURATIONS = {"millisecond": 1, "second": 1000, "minut": 60_000, "hour": 3_600_000, "day": 86_400_000}
DURATIONS["week"] = 7 * DURATIONS["day"]
UNITS = {*DURATIONS, *stems("fortnight month quarter year percent byte kb mb gb pixel line row")}
SHORT_UNITS = {"ms": "millisecond", "s": "second", "h": "hour", "d": "day", "px": "pixel", "%": "percent"}
# Other names for the usual choices.
ALIASES = {
    "patch": "bugfix hotfix",
    "production": "prod",
    "prod": "production",
    "development": "dev",
    "dev": "development",
    "markdown": "md",
    "yaml": "yml",
    "jpeg": "jpg",
    "jpg": "jpeg",
    "go": "golang",
    "python": "py",
    "typescript": "ts",
    "javascript": "js",
}
# Words that hint at a choice without naming it.
HINTS = {"major": stems("breaking big"), "minor": stems("feature"), "patch": stems("fix")}
NEGATIONS = word_set(
    """no not non never don't dont without skip skipping except exclude excluding excluded omit omitting leave ignore
    ignoring minus instead rather off false disable disabled"""
)
KEEPING = word_set("keep keeping spare preserve preserving retain hide drop remove")
SWITCHING = word_set("true false enable enabled disable disabled off")
INCLUDING = word_set("from with include including")
# They only say how a number bounds the job: "capped at 512", "going back 10 days", "with a 2 cent limit".
MEASURING = word_set(
    """past last latest back going the a at it for cap capped limit limited max maximum most about around of just allow
    allowing make good valid"""
)
# What may stand with a value in a clause that says nothing else: "and cover drafts too", "55 is fine".
FILLER = NEUTRAL | word_set(
    "add cover covers covering fine enough ok okay will should first be true turned switched whether"
)
SOURCE_CUES, TARGET_CUES = word_set("from since"), word_set("to into as until")
NAME_CUES = word_set("called named titled name call")
SOURCE_NAMES = stems("source src input start old previous last") | SOURCE_CUES
TARGET_NAMES = stems("output dest destination target end") | {"out", "new", *TARGET_CUES}
FILE_TYPES = senses(*word_set("csv tsv json yaml toml xml html md pdf png jpg svg xlsx py js ts mp4"))
FOLDER = re.compile(r"(?<![a-z])(?:folder|dir|directory)(?![a-z])", re.IGNORECASE)
PATH_NAME = re.compile(r"(?:^|_)(?:path|file|filename|folder|dir|directory)s?$")
ADDRESS_NAME = re.compile(r"host|domain|url|address|email|site")
ADDRESS = re.compile(r"://|@|\.(?:com|org|net|io|dev|app|co|edu|gov|internal|local)$")
ASSIGNED = re.compile(r"""(?<!\S)(?:--)?(\w+)=("[^"]*"|'[^']*'|[^\s,;]*[^\s,;.])""")
PAIR = re.compile(r"(?<!\S)([a-z]+)/([a-z]+)(?![^\s,])")
AFTER_COLON = re.compile(r": +([^\s\"'`“](?:(?![.!?]\s).)*? (?:(?![.!?]\s).)*?)(?=[.!]?$|[.!]\s)")
# They describe a thing, a time or a place, and are not what it is called.
NO_NAMES = senses(
    *word_set(
        """broken failing slow stuck old last first second main big bad hung unhealthy crashing running missing
        remaining affected usual local remote staging production dev test twice soon whichever something everywhere
        back right wrong safety security testing review good real sure now today yesterday everyone fun"""
    )
)


def takes_path(name: str, shape: Shape) -> bool:
    return (shape.items or shape).format == "path" or bool(PATH_NAME.search(name))


def _is_text(name: str, shape: Shape) -> bool:
    return (shape.items or shape).type == "string" and not shape.enum and not takes_path(name, shape)


def _about(name: str, shape: Shape) -> str:
    return f"{name.replace('_', ' ')} {shape.description or ''}"


@dataclass(frozen=True)
class _Place:
    """A token in its clause."""

    clause: TaskClause
    index: int

    @property
    def token(self) -> TaskToken:
        return self.clause.tokens[self.index]

    @property
    def before(self) -> list[str]:
        """Nearest first, without articles."""
        nearest = self.clause.tokens[max(0, self.index - 8) : self.index][::-1]
        return [each.word for each in nearest if each.word == "this" or each.word not in DETERMINERS | {"it"}]

    @property
    def previous(self) -> str:
        return self.clause.tokens[self.index - 1].word if self.index else ""

    @property
    def cue(self) -> str:
        return [*self.before, ""][0]

    @property
    def next(self) -> str:
        return "".join(each.word for each in self.clause.tokens[self.index + 1 : self.index + 2])

    @property
    def is_negated(self) -> bool:
        return any(word in NEGATIONS for word in [each for each in self.before if each not in FILLER][:1])

    def replace(self, text: str = "") -> None:
        """Put the words of a text in the token's place, or else the "this" that marks a value."""
        self.clause.tokens[self.index] = TaskToken("-".join(re.findall(r"[^\W\d_]+", text.lower())) or "this", "")


class TaskReading:
    """A task as one skill would take it: the inputs that it states, and the clauses that are left."""

    def __init__(self, task: str, skill: SkillProfile) -> None:
        self.skill, self.shapes = skill, skill.procedure.inputs
        self.values: dict[str, Any] = {}
        self.unread: list[str] = []
        """Literals that are neither an input's one value nor part of the skill."""
        self.doubtful: set[str] = set()
        """Inputs that the task speaks of without giving one clear value."""
        self.clauses = read_clauses(self._read_spelt_out(task[:MAX_READ]), skill.job_words)
        self.points_back = any(each.points_back or "ones" in each.words for each in self.orders[:1])
        for clause in self.clauses:
            self._read_aside(clause)
        for name, shape in self.unset().items():
            if shape.type == "boolean":
                self._read_switch(name, shape)
        self._read_choices()
        for place in self._places():
            self._read_literal(place)
        for name, shape in self.unset().items():
            if _is_text(name, shape):
                self._read_word(name, shape)
        self.clauses = [each for each in self.clauses if each.tokens or each.mood == "question"]
        self.doubtful |= {name for name, shape in self.unset().items() if self._is_hinted_at(name, shape)}
        self.values = {name: value for name, value in self.values.items() if name not in self.doubtful}

    @property
    def mood(self) -> Mood:
        return mood_of(self.clauses)

    @property
    def orders(self) -> list[TaskClause]:
        return [each for each in self.clauses if each.mood == "order"]

    def unset(self) -> dict[str, Shape]:
        return {name: shape for name, shape in self.shapes.items() if name not in self.values}

    def unknown_words(self) -> list[str]:
        """Those of the order, after its verb, that the skill's own texts lack."""
        said = " ".join(each.text for each in self.orders or self.clauses)
        return [word for word in words(said)[1:] if self._is_unknown(word)]

    def may_set(self, unset: Iterable[Shape]) -> bool:
        """Whether a word that the skill lacks could be a value: of a choice anywhere, else after a preposition."""
        unknown = [each for each in self._places() if each.index and self._is_unknown(each.token.word)]
        unknown = [each for each in unknown if not self._is_talk(each.clause)]
        is_placed = any(each.cue in PREPOSITIONS for each in unknown) and not self.skill.reads_task
        # A second clause may be the step that a switch turns on.
        may_switch = len(self.orders) > 1
        return any(unknown if shape.enum else is_placed or (may_switch and shape.type == "boolean") for shape in unset)

    def _is_unknown(self, word: str) -> bool:
        return any(each not in NEUTRAL and not senses(each) & self.skill.vocabulary for each in parts(word))

    def _places(self) -> Iterator[_Place]:
        return (_Place(clause, index) for clause in self.clauses for index in range(len(clause.tokens)))

    def _is_talk(self, clause: TaskClause) -> bool:
        """Not if the order points back to it: "they want it as SPDX, so make one"."""
        if clause.mood == "order" or not self.orders:
            return False
        is_pointed_at = self.points_back and clause is self.clauses[self.clauses.index(self.orders[0]) - 1]
        return not is_pointed_at or clause.mood != "statement" or bool(NEGATIONS & {*clause.words})

    def _take(self, name: str, text: str) -> None:
        shape, schema = self.shapes[name], self.shapes[name].json_schema()
        value = [*self.values.get(name, ()), text] if shape.type == "array" else from_text(text, schema)
        is_second = shape.type != "array" and self.values.get(name, value) != value
        if is_second or any(misfits(value, schema)):
            self.doubtful.add(name)
        self.unread += [text] * is_second
        self.values[name] = value

    def _read_spelt_out(self, task: str) -> str:
        """Take `name=value`, and the words after a colon where one text is needed. Returns the rest."""
        for found in ASSIGNED.finditer(task):
            names = [name for name in self.shapes if name.startswith(found[1])]
            if found[1] in names or len(names) == 1:
                self._take(min(names, key=len), found[2].strip("\"'"))
                task = task.replace(found[0], "")
        needed = [name for name, shape in self.unset().items() if _is_text(name, shape) and shape.default is None]
        text = AFTER_COLON.search(task) if len(needed) == 1 else None
        if text and not re.search(r"\b(?:and|then|but)\b|_", text[1]) and not is_verb(text[1].split()[0]):
            self._take(needed[0], text[1])
            task = task.replace(text[0], "")
        for found in PAIR.finditer(task):  # "train/test" is no folder
            if {*found.groups()} <= {*self.skill.job_words} and not any(
                map(FOLDER.search, map(_about, self.shapes, self.shapes.values()))
            ):
                task = task.replace(found[0], found[0].replace("/", " "))
        task = re.sub(r"\b3rd(?=[ -]party)", "third", re.sub(r"(?<!\S)w/(?= )", "with", task))
        task = re.sub(r"(?<![\w./-])(\d+)-(?=(?:second|minute|hour|day|week)\b)", r"\1 ", task)
        task = re.sub(r"(?<![\w./-])(\d+)(ms|[shd]|[kmg]b|px|%)(?![\w/]|\.\w)", r"\1 \2", task)
        return re.sub(r"\bthan an? (?=hour|day|week)", "than 1 ", task.replace(" %", " percent"))

    def _read_aside(self, clause: TaskClause) -> None:
        """A clause of nothing but a value and its input's words goes on with the order: "quality 55 is fine"."""
        if clause.mood != "statement" or not self.orders or not {"fine", "enough", "ok", "okay"} & {*clause.words}:
            return
        clause.tokens = [each for each in clause.tokens if each.literal or each.word not in FILLER - PREPOSITIONS]
        clause.mood = "order"

    def _read_switch(self, name: str, shape: Shape) -> None:
        """`dry_run` is on in "as a dry run", and `push` is off in "but don't push"."""
        named, about = words(name.replace("_", " ")), words(_about(name, shape))
        job, own = senses(*self.skill.job_words), senses(*about)
        keys = [[word for word in named if word not in NEGATIONS | FILLER]]
        if not (NEGATIONS | {"only"}) & {*about}:  # else its description says what is not done
            described = takewhile(lambda word: word not in ("before", "after"), about[len(named) :])
            usual = job - self.skill.verbs | {*map(stem, self.skill.job_words)}
            keys.append([word for word in described if word not in FILLER and not senses(word) & usual])
        keys = [key for key in keys if {*map(stem, key)} - {*map(stem, self.skill.name)}]
        for clause in self.clauses:
            said = words(clause.text)
            heard = senses(*(word for word in said if not is_verb(word))) | {*map(stem, said)}
            key = next((key for key in keys if among(key, heard) == key), [])
            places = [index for index, word in enumerate(clause.words) if among(parts(word), senses(*key) & heard)]
            if not places:
                continue
            start, end = places[0], places[-1] + 1
            others = [word for word in said if word not in FILLER | NEGATIONS and not senses(word) & own]
            is_added = clause not in (self.clauses[0], *self.orders[:1]) and clause.mood != "question"
            if is_added and not {"was", "were"} & {*said} and among(others, job - self.skill.verbs) == others:
                start, end = 0, len(clause.tokens)  # the clause says nothing else
            elif self._is_talk(clause) and key is not keys[0]:
                continue
            elif (clause.mood != "order" and self.orders) or end - start > len(key) + 1 or not start:
                self.doubtful.add(name)
                continue
            while start > 1 and clause.words[start - 1] in (FILLER | NEGATIONS) - {"this"}:
                start -= 1
            while end < len(clause.tokens) and among(clause.words[end : end + 1], own | senses("on", "off", "out")):
                end += 1
            span = {*clause.words[start:end]}
            self._take(name, str(bool(NEGATIONS & span) == bool(NEGATIONS & {*named})).lower())
            clause.tokens[start:end] = [each for each in clause.tokens[start:end] if each.literal]
            if (NEGATIONS | KEEPING) & {*clause.words} or ("leave" in span) != ("out" in span):
                self.doubtful.add(name)

    def _read_choices(self) -> None:
        shapes = {name: shape for name, shape in self.unset().items() if shape.enum}
        overheard: list[tuple[str, str]] = []
        for place in self._places():
            found = {name: each for name, shape in shapes.items() for each in shape.enum or () if _names(each, place)}
            takers = self._takers(place, [*found]) if len(found) > 1 else [*found]
            if takers and takers[0] in self.values and place.before[:2] in (["than", "rather"], ["of", "instead"]):
                for index in range(place.index - 2, place.index + 1):  # "test rather than dev"
                    _Place(place.clause, index).replace()
                continue
            if len(takers) != 1 or place.is_negated:
                self.doubtful |= found.keys()
                continue
            name, choice = takers[0], str(found[takers[0]])
            # In "seed it with test data", `test` may be the skill's own word and no choice.
            in_intent = [each for each in shapes[name].enum or () if str(each) in words(self.skill.procedure.intent)]
            if self._is_talk(place.clause) or in_intent == [found[name]] != [shapes[name].default]:
                overheard.append((name, choice))
            else:
                self._take(name, choice)
            place.replace("" if place.token.literal else choice)
        stray = (name for name, choice in overheard if choice != shapes[name].default)
        self.doubtful |= {*stray} - self.values.keys()

    def _read_literal(self, place: _Place) -> None:
        token = place.token
        is_name = re.fullmatch(r"[A-Za-z][a-z]+(?:[A-Z][a-z]+)+", token.text) and self._is_unknown(token.word)
        is_one = token.word == "one" and _unit(place.next) in {*UNITS, *map(stem, "_".join(self.shapes).split("_"))}
        if not (token.literal or token.word in NUMBERS[2:] or is_one or is_name):
            return
        own = " ".join([*description(self.skill.procedure), *self.skill.procedure.deliverables]).lower()
        is_own = bool(re.search(rf"(?<![\w.-]){re.escape(token.text.lower().rstrip('/'))}(?![\w-]|\.\w)", own))
        texts = {name: text for name in self.shapes if (text := self._as_value(place, name))}
        takers = [*texts] if place.clause.mood != "order" and len(texts) == 1 else self._takers(place, [*texts])
        is_needed = len(takers) == 1 and self.shapes[takers[0]].default is None and not token.text.isdigit()
        if token.text in self.skill.procedure.deliverables:
            place.replace(" ".join(self.skill.name[1:]))
        elif self._is_talk(place.clause) and not is_needed:
            is_stray = token.text.isdigit() and not place.next and place.cue in ("at", "by")  # a time of day
            self.doubtful |= {name for name in takers if str(self.shapes[name].default) != texts[name] and not is_stray}
        elif len(takers) == 1 and not (is_own and _is_text(takers[0], self.shapes[takers[0]])):
            self._take(takers[0], texts[takers[0]])
            start, end, said = place.index, place.index + 1 + (_unit(place.next) in UNITS), place.clause.words
            is_number, first = self.shapes[takers[0]].type in ("integer", "number"), place.clause in self.orders[:1]
            while is_number and start > first and said[start - 1] in MEASURING:
                start -= 1
            end += is_number and said[end : end + 1] in (["limit"], ["max"], ["cap"])
            for index in range(start, end):
                _Place(place.clause, index).replace()
        elif self._is_talk(place.clause) and not takers:
            return
        elif texts and not token.literal:  # a number in words
            self.doubtful |= texts.keys()
        elif token.literal and is_own:
            place.replace(token.text)
        elif token.literal and not (place.cue == "from" and token.text.isdigit() and place.next == "to"):
            self.unread.append(token.text)

    def _as_value(self, place: _Place, name: str) -> str | None:
        """The text of a literal as this input's value, if it could be one."""
        shape, token = self.shapes[name], place.token
        text = str(NUMBERS.index(token.word)) if token.word in NUMBERS else token.text
        if shape.enum or place.is_negated:
            return None
        if shape.type in ("integer", "number"):
            is_number = re.fullmatch(r"\d+(,\d{3})*(\.\d{1,2})?", text) and (place.cue, place.next) != ("from", "to")
            # "Three screens" counts something else.
            counted = _counted(place)
            unit = next((_unit(word) for word in counted[:1]), "")
            is_foreign = counted and unit not in UNITS and all(map(self._is_unknown, counted))
            is_foreign = is_foreign and stem(place.cue) not in stems(f"{_about(name, shape)} past last")
            return _in_unit(text.replace(",", ""), unit, _about(name, shape)) if is_number and not is_foreign else None
        if (shape.items or shape).type != "string" or token.word in NUMBERS or text.startswith("-"):
            return None
        kind = file_type(text)
        if text.isdigit() and (self._is_talk(place.clause) or _unit(place.next) in UNITS):
            return None
        if not takes_path(name, shape):
            return text if token.quoted or not kind or ADDRESS.search(text) or ADDRESS_NAME.search(name) else None
        if "://" in text or not (kind or re.search(r"[/\\]", text)) or (kind and FOLDER.search(name)):
            return None
        source = re.split(r"\b(?:to|into|in|as|and)\b", self.skill.procedure.intent)[0]
        kinds = senses(*among(words(f"{source} {shape.description}"), FILE_TYPES))
        is_other = kinds and senses(kind) & FILE_TYPES - kinds and not stems(_about(name, shape)) & TARGET_NAMES
        return None if is_other else text

    def _takers(self, place: _Place, names: list[str]) -> list[str]:
        """Those of the inputs that the words around a value point to most strongly."""
        scores = {name: _fit(place, name, self.shapes[name]) for name in names}
        return [name for name, score in scores.items() if score == max(scores.values()) > 0]

    def _read_word(self, name: str, shape: Shape) -> None:
        """A text that looks like any word: "restart gateway", "the billing service", "merged into develop"."""
        found = [place for place in self._places() if self._could_be_word(place, name, shape)]
        if len(texts := {place.token.text.removesuffix("'s") for place in found}) == 1 and not found[0].is_negated:
            self._take(name, texts.pop())
            for place in found:
                place.replace()

    def _could_be_word(self, place: _Place, name: str, shape: Shape) -> bool:
        text, word, is_needed = place.token.text, place.token.word.removesuffix("'s"), shape.default is None
        examples = re.findall(r"[\w-]+", "".join(re.split(r"such as|e\.g\.", shape.description or "")[1:]))
        codes = {_form(each) for each in examples if each not in NEUTRAL}
        is_new = self._is_unknown(word) or (is_verb(word) and word not in self.skill.job_words + self.skill.step_words)
        is_announced = _leads_in(place, shape) or place.cue in NAME_CUES
        if not _is_name(word, is_announced) or not (is_announced or text in examples or is_new):
            return False
        if codes and max(map(len, codes)) <= len("pt-BR"):
            return _form(text) in codes
        if self._is_talk(place.clause) or not place.index or senses(word) & self.skill.verbs:
            return False
        is_for = place.previous == "for" and place.next in PREPOSITIONS | {""}
        if is_needed and ("-" in word or is_for or place.token.word.endswith("'s")):
            return True
        labels = {*map(stem, name.split("_"))} - {"name"} or {*map(stem, self.skill.name[-1:])}
        if is_needed and stem(place.next) in labels and place.previous in DETERMINERS:
            return True
        is_object = is_needed and labels & stems(" ".join(self.skill.jobs[0] + self.skill.jobs[1]))
        is_acted_on = is_object and senses(place.previous) & self.skill.verbs and place.index <= 2
        return bool(is_announced or stem(place.cue) in labels or is_acted_on) and place.next in PREPOSITIONS | {""}

    def _is_hinted_at(self, name: str, shape: Shape) -> bool:
        """Whether the task has words that may be meant for an input to which it gave no value."""
        ordered = " ".join(each.text for each in self.orders or self.clauses)
        job = senses(*self.skill.job_words, *self.skill.step_words * (shape.type != "boolean"))
        own = [word for word in content(_about(name, shape)) if not senses(word) & job]
        is_pointed_at = re.search(rf"\b(?:that|same|those|other) {name.split('_')[-1]}\b", ordered)
        if is_pointed_at or among(content(ordered), senses(*own)):
            return True
        if shape.type in ("integer", "number"):
            return bool(stems(ordered) & UNITS - {*map(stem, self.skill.job_words)})
        unknown = [each for each in self._places() if each.clause.mood == "order" and self._is_unknown(each.token.word)]
        if shape.type == "boolean":  # "from scratch"
            ends = [word for each in self.orders for word in each.words[-1:] + each.words[:1] * (each.joint == ",")]
            is_set = "on" in ends or {*words(ordered)} & SWITCHING
            added = [each for each in self.orders[1:] if not is_verb(each.words[0])]  # "outside links as well"
            return bool(is_set) or any({*each.before[:2]} & INCLUDING or each.clause in added for each in unknown)
        if shape.enum:  # "a tiny release"
            said = stems(" ".join(each.text for each in self.clauses))
            is_hinted = any(HINTS.get(str(each), set()) & said for each in shape.enum if each != shape.default)
            # What is said of the object after the order may be a choice in other words: "it's in euros".
            after = self.clauses[self.clauses.index(self.orders[0]) + 1 :] if self.orders else []
            of_object = (each for each in after if self._is_talk(each) and words(each.text)[:1] in (["it"], ["they"]))
            is_hinted |= any(self._is_unknown(word) for each in of_object for word in each.words)
            return is_hinted or any(each.index and each.next in self.skill.name[-1:] for each in unknown)
        cues = senses(*PREPOSITIONS) | self.skill.verbs
        is_last = (each.index and not each.next and senses(each.previous) & cues for each in unknown)
        return shape.default is not None and not self.skill.reads_task and any(is_last)


def _names(choice: str | int, place: _Place) -> bool:
    spelt, said = re.sub(r"[ _]", "-", str(choice).lower()), place.token.text.lower().replace("_", "-")
    endings = ("", "s", "ed", "ing") if len(spelt) > 3 else ("",)
    if spelt == "go" and not place.index:
        return False
    forms = [*(spelt + each for each in endings), *ALIASES.get(spelt, "").split()]
    return said in forms or spelt == f"{said}-{place.next}"


def _unit(word: str) -> str:
    return SHORT_UNITS.get(word) or stem(word)


def _in_unit(number: str, unit: str, about: str) -> str | None:
    """A number in the unit of the input that `about` describes, if it can be put so."""
    own = {_unit(word) for word in words(about)} & UNITS
    if unit not in UNITS or unit in own or (unit == "percent" and not own):
        return number
    if unit in DURATIONS and len(own) == 1 and own <= DURATIONS.keys():
        return f"{float(number) * DURATIONS[unit] / DURATIONS[own.pop()]:.12g}"
    return None


def _counted(place: _Place) -> list[str]:
    """The words for what a number counts."""
    following = takewhile(
        lambda word: word not in PREPOSITIONS, (each.word for each in place.clause.tokens[place.index + 1 :][:3])
    )
    return [word for word in following if word not in FILLER | {"more"}]


def _fit(place: _Place, name: str, shape: Shape) -> int:
    said, cue = name.split("_"), place.cue
    named, described = {*said, *map(stem, said)}, {*words(shape.description or ""), *stems(shape.description or "")}
    near = {stem(word) for word in (cue, place.next) if word and word not in NEUTRAL}
    is_source = shape.type == "string" and bool(named & SOURCE_NAMES or described & SOURCE_CUES)
    is_target = bool(named & TARGET_NAMES)
    if (cue in SOURCE_CUES and is_target) or (cue in TARGET_CUES and is_source and not is_target):
        return 0
    if near & named or (cue in SOURCE_CUES and is_source) or (cue in TARGET_CUES and is_target):
        return 4
    if cue in NAME_CUES:
        return 3 if named & {"name", "title", "slug", "label"} else int(shape.default is None)
    if takes_path(name, shape):
        return 0 if is_target or cue in TARGET_CUES else 1 + (shape.default is None)
    if shape.type in ("integer", "number"):
        # A number that counts something, and not one that is a label as in "PR 42".
        counts = (
            cue in NEUTRAL | MEASURING | {""}
            or place.previous in DETERMINERS
            or bool(place.next and place.next not in NEUTRAL)
        )
        counted = {*map(stem, _counted(place))} & described
        return (
            3
            if near & described or _unit(place.next) in named
            else 2
            if counted and counts
            else int(shape.default is None or counts)
        )
    if _leads_in(place, shape):
        return 3
    if cue in SOURCE_CUES | {"like", "after", "before", "with", "using"} and not place.token.quoted:
        return 0
    return 2 if shape.default is None else int(not is_source and cue in ("for", "on"))


def _leads_in(place: _Place, shape: Shape) -> bool:
    """As "merged into" does, for "the branch that they were merged into"."""
    *_, verb, preposition = ["", "", *words(shape.description or "")]
    is_alike = place.cue == preposition or {place.cue, preposition} <= {"in", "into", "to"}
    return preposition in PREPOSITIONS and is_alike and bool(among(place.before[1:2], senses(verb)))


def _is_name(word: str, is_announced: bool) -> bool:
    if "-" in word:
        return not any(part in NEUTRAL or re.search("...(?:ed|ly|ing)$", part) for part in word.split("-")[1:])
    is_common = word in NEUTRAL | STOP_WORDS | NEGATIONS or (senses(word) & NO_NAMES and not is_announced)
    return not is_common and not re.search(r"..(?:ed|ly|est)$|'", word)


def _form(text: str) -> str:
    """The pattern of a code: "pt-BR" is "aa-AA"."""
    return re.sub("[a-z]", "a", re.sub("[A-Z]", "A", text))
