"""Values that are assigned to a label such as "password": in code, headers, flags, lists and prose."""

import re
from collections.abc import Iterator, Sequence

from keptwell.text.secrets import values
from keptwell.text.secrets.labels import Kind, Label
from keptwell.text.secrets.values import VALUE, Span

NEARBY_CHARS = 90

_TYPE = r"(?:: ?(?:str|string|String|&str|SecretStr) ?|\[\d*\] ?| string )?"
_ASSIGNED = re.compile(
    rf"""(?:\\?["'`]\]?|\*\*)?[ \t]{{0,40}}+{_TYPE}(?P<sign>:=|=>|[?]?=(?!=)|:-(?=\w)|<-|:(?!:)|：|＝)"""
    rf"(?:\*\*(?= ))?[ \t]{{0,40}}+(?:[bru@](?=[\"']))?{VALUE}"
)
_FLAGGED = re.compile(rf"[ \t]{{1,8}}+(?!-){VALUE}")
_TAGGED = re.compile(r"""(?:["'][^<>\n]{0,60})?>(?:<!\[CDATA\[)?(?P<quoted>[^<\n]{1,4096}?)(?:\]\]>)?</""")
# The label is the name in a pair of name and value: in a manifest, an XML attribute, a command or Terraform.
_PAIRED = re.compile(
    r"""(?:</\w{1,20}>)?[\\"'`\s,;|{<-]{1,80}+(?:(?:type|description|sensitive)\W[^\n]{0,120}+[\s"]{1,40}+){0,3}"""
    r"""(?i:(?:parameter|secret[_-]?|string)?(?:value|default)|body|secret-string|(?<=-)b)(?:\\?["'])?"""
    rf"(?:>| ?[:=] ?| )[ \t]{{0,40}}+{VALUE}"
)
# A call's argument, a default, or what the secret is compared with.
_ARGUMENT = re.compile(rf"""(?:["'][)\]]?)?(?:, ?(?:default=)?|\(| (?:\|\||\?\?|or|[=!]==?) )(?=["']){VALUE}""")
_STATED = re.compile(
    r"(?: (?:for|of|on|to|in|at|from|i|we|you|that)(?: [\w@./'-]{1,40}+){1,6}?)?(?: \([\w ,-]{1,50}\))?"
    r"(?:(?:['’]s|(?: \w{1,12}){0,2}?(?:[,;:]| -| and)? (?:it|that|which|mine)(?:['’]s| is| was)"
    r"| is| was| are| will be| should be)(?: now| still| just| currently| literally)?(?: set to)?:?"
    rf"| (?:has been |was |is )?(?:changed|set|reset|rotated|updated) to| to|:| ->| =>| →) \**{VALUE}",
    re.IGNORECASE,
)
_IS = "ist|lautet|war|es|era|est|é|è|e|is|är|er|on|to|jest|je|este|adalah|là|ni|это|теперь|هي|هو|היא|είναι|[—–-]"
_STATED_ABROAD = re.compile(
    rf"(?:[^\n.,;:。，]{{0,50}}?(?: (?:{_IS}):? | ?[:：] ?|[是为為はが는은]|คือ)[、:： ]{{0,2}}| (?=[!-~])){VALUE}"
)
_ONLY_IS = re.compile(rf"(?: (?:{_IS}):? | ?[是为為はが는은] ?)\S++")
# A table's next cell, the next line, or what an arrow points to.
_BESIDE = re.compile(
    r"""(?:[*`]{0,2} {0,40}+\|(?= )|</t[dh]>\s{0,40}+<td>| -+>?(?= )| [→—–]"""
    r"""|(?: is)?:?(?: [|>]-?)?["' ]?\r?\n\n?(?:```\w*\n)?)"""
    rf"[ \t]{{0,40}}+{VALUE}"
)
_LISTED = re.compile(
    r"""\\?["']? ?[:=] ?(?:[\[({](?P<inline>[^\[\](){}]{1,4000}+)|\n(?P<lines>(?:[ \t]*+[-*] [^\n]++\n?){1,100}+))"""
)
_ITEM = re.compile(r"""(?<=["'])[^\s"',]++(?=\\?["'](?!\s*:))|(?<=[-*] )[^\s"']++$""", re.MULTILINE)
_PHRASE = re.compile(r"[a-z]{3,12}+(?: [a-z]{3,12}+){2,11}+(?= ?(?:$|[\n.,;(]))")
_WORD = re.compile(r"""[-!#$%&*+./0-9?@A-Z\\^_a-z~À-ɏ]{6,}+={0,2}""")
_PLAIN = re.compile(r"[./*]*+(?:(?:[A-Z]?[a-z]{1,15}+|[A-Z]{1,15}+)(?:[_./*-]++|$))++|[\W\d_]++")
_JOINED_WORDS = re.compile(r"(?![a-z-]*(?:pass|login|auth|user))[a-z]{3,10}+(?:-[a-z]{3,10}+){3,}+(?![\w/-]|\.\w)")
_LEADS_TO_IT = re.compile(rf"""(?: (?!on |to )(?:/|with|use|using|->|{_IS})|'s|[:：]) ["'`«„“]?$""")
_NAMES_A_PLACE = re.compile(
    r" (?:for|on|of|at|in|(?:log)?in ?to|from|für|auf|de|del|du|do|di|para|pour|per)(?: the)? [\"'`]?$"
)
# A line goes on in the next if it ends in a colon, or if that is one word.
_LINE_END = re.compile(r"\n(?<![:：]\n)(?!\n?[^\s:=]{6,64}+(?:\n|$))(?<!\n\n)")
_SPACE = re.compile(r"\s")
_CLAUSE_END = re.compile(r"[ \t]{0,40}+(?:$|[\r\n#(|]|[-–—] |(?:and|but|for|on|if|so|now|btw|lol|though|until)\b)")
_FLAG_START = re.compile(r"(?<![\w-])--?[\w-]{0,40}$")
_PUBLIC = re.compile(r"(?i)(?:public|pub|publishable|primary|foreign|cache|idempotency|sort|partition|design)[ _-]?$")
_LEAST_WORDS = {"passphrase": 3, "password": 4}
_COMMIT_CHARS = 40
_API_KEY = re.compile(r"(?i)api[ _-]?(?:key|token|secret)|(?:access|auth|bot|my|new) (?:token|key)|client.secret")
_HEADER = re.compile(r"[^\n]{0,500}+\n[ |:]*+--")
_ALONE = re.compile(r" *+(?:\||</td>|\n|$)")
_ENDS_A_SENTENCE = re.compile(r"\s?(?:$|[.,!\n。，、]|です|だ|입니다|이에요|예요|이야|야|है|است)")
_GIVES_IT = re.compile(r"(?i)(?:\bis|\bwas|['’]s|\bnow|\bjust|\bstill|ly|[:>→]|(?:set|changed) to) \S+$")
_TYPE_ENDINGS = ("Str", "String", "Bytes", "Type", "Field", "Hash", "Input", "Policy", "Callback", "Value")
_NAME_OF_A_SECRET = re.compile(
    r"(?i)(?:[a-z]+[-_]+){0,4}(?:tokens?|key|auth)|(?:[a-z]+_)?(?:password|passwd|pass|pwd|secret|credentials?|apikey)"
)


def spans(text: str, labels: Sequence[Label]) -> Iterator[Span]:
    """Where the secrets are. Spans may overlap."""
    done = 0
    searched: dict[tuple[str, bool], int] = {}
    for label in labels:
        if label.start < done or (label.kind != "password" and _PUBLIC.search(text, label.start - 12, label.start)):
            continue
        is_verb = _is_verb(text, label)
        kind = "token" if is_verb else label.kind
        if label.kind != "login" and (span := _value_after(text, label)):
            done = span[1]
            yield span
        elif kind != "login" and not is_verb and (listed := _LISTED.match(text, label.end)):
            # `password: [required, trimmed]` lists rules, and `passwords: [...]` lists passwords.
            listing = kind if kind != "password" or text[label.end - 1] in "sS" else "token"
            items = _ITEM.finditer(text, *listed.span(listed.lastgroup or 0))
            yield from (item.span() for item in items if values.fits(item[0], listing))
        start, end = _around(text, label)
        start, searched[kind, label.english] = max(start, searched.get((kind, label.english), 0)), end
        yield from _nearby(text, start, end, kind, english=label.english)


def _is_verb(text: str, label: Label) -> bool:
    """`pass` is mostly what tests do, unless it ends a name such as `db_pass` or is "the pass"."""
    before = text[max(label.start - 12, 0) : label.start]
    is_noun = re.search(r"(?i)(?:[\w.]|\b(?:the|my|wi-?fi|root|admin|db) )\Z", before)
    return text[label.start : label.end].lower() == "pass" and not is_noun


def _value_after(text: str, label: Label) -> Span | None:
    forms = (_PAIRED, _ASSIGNED, _TAGGED, _ARGUMENT, _STATED, _FLAGGED) if label.english else (_ASSIGNED, _TAGGED)
    for form in (*forms, _STATED_ABROAD, _BESIDE):
        if found := form.match(text, label.end):
            start, end = values.span_of(found)
            word = text[label.start : label.end].lower()
            phrase = form in (_STATED, _ASSIGNED) and word in _LEAST_WORDS and _PHRASE.match(text, start)
            if phrase and len(phrase[0].split()) >= _LEAST_WORDS[word] and values.is_passphrase(phrase[0]):
                return phrase.span()
            if _is_secret(text[start:end], label, found):
                return start, values.end_of(text, start, end)
    return None


def _around(text: str, label: Label) -> Span:
    """Whole words on both sides of the label, within its line or the one that its colon leads to."""
    start, end = max(label.start - NEARBY_CHARS, 0), label.end + NEARBY_CHARS
    earliest = max(start - 256, 0)
    start = text.rfind("\n", start, label.start) + 1 or text.rfind(" ", earliest, start) + 1 or earliest
    stops = _LINE_END.search(text, label.end, end + 256), _SPACE.search(text, end, end + 256)
    return start, min((stop.start() for stop in stops if stop), default=end + 256)


def _nearby(text: str, start: int, end: int, kind: Kind, *, english: bool) -> Iterator[Span]:
    """Whatever the grammar: a word that only a password or a token looks like."""
    for word in _WORD.finditer(text, start, end):
        if _PLAIN.fullmatch(word[0]):
            is_given = kind in ("password", "login") and _LEADS_TO_IT.search(text, start, word.start())
            words = _JOINED_WORDS.match(word[0]) if is_given else None
            if words and values.is_passphrase(words[0].replace("-", " ")):
                yield word.start(), word.start() + words.end()
            continue
        value = word[0].strip("*").rstrip(".?\\")
        if value.islower() and value.isalnum() and len(value) < 16 and _NAMES_A_PLACE.search(text, start, word.start()):
            continue  # "the password for staging01"
        follows_login = kind == "login" and (not english or _LEADS_TO_IT.search(text, start, word.start()))
        if values.is_digest(value):
            is_key = kind != "login" and (not english or _API_KEY.search(text, start, end))
            is_secret = bool(is_key) and len(value) != _COMMIT_CHARS
        elif kind == "password" or follows_login:
            is_secret = values.is_generated(value) or values.is_chosen(value, surely=english or kind == "login")
        else:
            is_secret = values.is_generated(value) or (kind != "key" and values.is_strong(value))
        if is_secret and not values.is_public(text, begin := text.index(value, word.start())):
            yield begin, values.end_of(text, begin, begin + len(value))


def _is_secret(value: str, label: Label, found: re.Match[str]) -> bool:
    quoted, form = bool(found["quoted"]), found.re
    word = found.string[label.start : label.end]
    if values.is_reference(value) or _NAME_OF_A_SECRET.fullmatch(value):
        return False
    if values.is_description(value) and not (values.is_lookalike(value) and _gives_a_password(value, label, found)):
        return False
    if label.kind == "key":
        return _is_random_key(value, label, found)
    if _is_literal(label, found):
        return True
    if _is_verb(found.string, label):
        is_set = quoted and len(value) >= 4 and form is _ASSIGNED and found["quote"] != "`"
        return is_set or (len(value) <= 20 and values.is_chosen(value) and not value.startswith("Test"))
    if form is _ARGUMENT and (word.isupper() or "," not in found[0]):
        is_password = label.kind == "password" and len(value) >= 6 and re.search(r"\d", value) and " " not in value
        return bool(is_password) or values.fits(value, label.kind)
    if form in (_BESIDE, _ARGUMENT):
        is_given = bool(re.match(r"\W*?[:|<>→]| is", found[0]))
        fills_its_place = is_given and _ALONE.match(found.string, found.end()) and value == found["bare"]
        if fills_its_place and label.kind == "password" and value.islower() and value.isalpha():
            return values.fits(value, "password") and len(value) >= 6 and not _HEADER.match(found.string, found.end())
        return values.is_generated(value) or values.is_strong(value) or (is_given and values.fits(value, "token"))
    if not quoted and values.is_code(value) and not _is_run_together(value, label, found):
        return False
    if form is _STATED_ABROAD:
        return _is_stated_abroad(value, label, found)
    if values.is_random(value) and " " not in value:
        return True
    if label.kind == "token":
        return _is_token(value, quoted=quoted, assigned=form in (_ASSIGNED, _PAIRED, _TAGGED))
    return _is_password(value, word, found)


def _gives_a_password(value: str, label: Label, found: re.Match[str]) -> bool:
    """Whether the value stands for the password itself, unlike that of `password changed:` or the shell's `PWD`."""
    is_folder = value[0] == "/" and found.string[label.start : label.end].lower() == "pwd"
    if label.kind != "password" or is_folder:
        return False
    if found.re in (_STATED, _STATED_ABROAD):
        return bool(_ONLY_IS.fullmatch(found[0])) or (found.re is _STATED and ":" not in found[0])
    return found.re in (_ASSIGNED, _TAGGED, _PAIRED, _ARGUMENT) or _is_literal(label, found)


def _is_stated_abroad(value: str, label: Label, found: re.Match[str]) -> bool:
    """Which plain words are everyday ones is known only for English, so the value has to stand out."""
    if label.english and found[0].isascii() and not re.search(r"(?: ist| es| est| er|\w:) ", found[0]):
        return False
    if label.kind == "token":
        return values.fits(value, "token") and not values.is_public(found.string, values.span_of(found)[0])
    if label.english or len(value) < 4:
        return values.is_chosen(value, surely=False)
    is_last = found["bare"] != value or bool(_ENDS_A_SENTENCE.match(found.string, found.end()))
    if found["quoted"] or values.is_chosen(value, surely=False) or re.search(r"\w[@#$%&*]", value):
        return True
    if value.isdigit():
        return len(value) >= 6 or is_last
    if found.string[label.start] > "ɏ":  # among the letters of another script, a Latin word stands out
        return value.isascii() and len(value) >= 6 and (is_last or value.islower())
    follows_a_verb = re.search(r"(?: ist| lautet| est?| [éè]| is| adalah|:) \S+$", found[0])
    return is_last and bool(follows_a_verb) and "_" not in value and not values.is_predicate(value)


def _is_run_together(value: str, label: Label, found: re.Match[str]) -> bool:
    """People run words together for a password, and the result looks like a name in code."""
    if label.kind != "password" or not re.fullmatch(r"\w+!?", value):
        return False
    is_prose = found.re is _STATED and ":" not in found[0][:2]
    is_capitalised = value[0].isupper() and not value.endswith(_TYPE_ENDINGS)
    return is_prose or is_capitalised or found.re in (_STATED_ABROAD, _PAIRED)


def _is_literal(label: Label, found: re.Match[str]) -> bool:
    """`DB_PASSWORD=x` and `--password x`: the shell takes these values as they are."""
    before, word = found.string[max(label.start - 40, 0) : label.start], found.string[label.start : label.end]
    if word.lower().endswith(("tokens", "auth")):
        return False
    if found.re is _ASSIGNED and found.start("sign") == label.end and found["sign"] == "=":
        is_property = label.kind == "password" and re.search(r"(?:^|\n)[a-z.]+\.$", before)
        return word.isupper() or bool(is_property or _FLAG_START.search(before))
    if found.re is _ASSIGNED and found["sign"] == ":" and word.isupper() and before.endswith("_"):  # Compose's way
        value = found["bare"] or ""
        return value.isalpha() and value.islower() and bool(_ALONE.match(found.string, found.end()))
    is_flag = found.re is _FLAGGED and _FLAG_START.search(before)
    return bool(is_flag and label.kind == "password" and not values.is_english(found[0].strip()))


def _is_random_key(value: str, label: Label, found: re.Match[str]) -> bool:
    """A plain `key` may be a hash or a UUID; `STRIPE_KEY` and "the Datadog key" are not."""
    if not values.is_digest(value):
        return values.is_generated(value)
    text = found.string
    is_named = not label.english or re.search(r"(?:\w[ _.-]?|[?&])$", text[max(label.start - 2, 0) : label.start])
    is_commit = len(value) == _COMMIT_CHARS and found.re is not _ASSIGNED
    return bool(is_named) and not is_commit and not values.is_public(text, values.span_of(found)[0])


def _is_token(value: str, *, quoted: bool, assigned: bool) -> bool:
    if " " in value or len(value) < (6 if assigned else 8):
        return False
    if value.isdigit():
        return len(value) >= 10
    if values.is_slug(value):
        return assigned and len(value) >= (8 if quoted else 16) and not values.is_style(value)
    if not value.isascii() or (not quoted and not assigned and "=" in value.rstrip("=")):
        return False
    if any(map(str.isdigit, value)):
        return assigned or len(value) >= 12 or value.isalnum()
    return assigned and len(value) >= (8 if quoted else 16)


def _is_password(value: str, word: str, found: re.Match[str]) -> bool:
    stated, assigned = found.re is _STATED, found.re in (_ASSIGNED, _TAGGED, _PAIRED)
    if len(value) < 4:
        return False
    if found["quoted"]:
        return value.count(" ") < 6 and not re.search(r"(?i)password\b.* | password", value)
    if re.search(r"[\d!@#$%^&*]", value):
        return assigned or stated or (len(value) >= 6 and not value.isdigit())
    if word.lower().endswith("ds") or values.is_english(value):
        return False
    if not (_GIVES_IT.search(found[0]) if stated else assigned and len(word) > 4):
        return False
    is_run_together = stated and len(value) >= 10
    return is_run_together or found["bare"] != value or bool(_CLAUSE_END.match(found.string, found.end()))
