"""Secrets that a label gives away: in assignments, headers, flags and prose."""

import re
from collections.abc import Iterator

from keptwell.text.secrets import values

# People choose passwords, so any word can be one. Machines choose tokens, which never read well.
IN_OTHER_LANGUAGES = ("passwort", "contraseña", "senha", "mot de passe", "пароль", "密码", "パスワード", "비밀번호")
PASSWORD_LABELS = "|".join([r"pass(?:word|wd|phrase|code)", *IN_OTHER_LANGUAGES, r"(?<![a-z])(?:pass|pwd?)"])
TOKEN_LABELS = (
    r"secret(?:[_-]?key(?:[_-]?base)?)?|token|credentials?|(?<![a-z])(?:creds|auth)"
    r"|(?:api|access|private|signing|encryption|master|licen[cs]e|account|auth|app|client|admin"
    r"|service|role|shared|session|subscription|deploy)[ _-]?key(?:-data)?"
)
# These label a secret only when the value is plainly random.
WEAK_LABELS = r"key|(?<![a-z])pat|sig|signature|salt|session[_-]?id"

# Looking at one letter first makes the scan several times faster.
_INITIALS = "acdeklmprst" + "".join(label[0] for label in IN_OTHER_LANGUAGES)
_LABEL = re.compile(
    rf"(?=[{_INITIALS}])(?:(?P<password>{PASSWORD_LABELS})|(?P<token>{TOKEN_LABELS})|{WEAK_LABELS})"
    r"(?:_?\d{1,2}|_(?:prod|production|dev|staging|test|live|old|new|value))?(?![a-z0-9_])",
    re.IGNORECASE,
)
_HINTS = ("pass", "pw", "secret", "token", "cred", "pat", "auth", "key", "sig", "salt", "session", *IN_OTHER_LANGUAGES)
_VALUE = (
    r"""(?:(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n])){1,4096}+)(?P=quote)"""
    r"""|["'`]?(?P<bare>[^\s"'`]{1,256}+))"""
)
# A value is judged by its opening, which keeps the time linear, and then removed to its end.
_REST_OF_VALUE = re.compile(r"""[^\s"'`&;,]*+""")
_TYPE = r"(?:: ?(?:str|string|String|&str|SecretStr) ?)?"
_ASSIGNED = re.compile(
    rf"""(?:\\?["'`]\]?|\*\*)?[ \t]{{0,40}}+{_TYPE}(?P<sign>:=|=>|=(?!=)|:(?!:)|：)"""
    rf"(?:\*\*(?= ))?[ \t]{{0,40}}+{_VALUE}"
)
_FLAGGED = re.compile(rf"[ \t]{{1,8}}+(?!-){_VALUE}")
_TAGGED = re.compile(r">(?P<quoted>[^<\n]{1,4096}+)</")
_STATED = re.compile(
    r"(?: (?:for|of|on|to|in|at)(?: [\w@./'-]{1,40}+){1,5}?)?"
    r"(?:(?:'s| is| was| are| will be| should be)(?: now| still| just| currently)?(?: set to)?:?"
    rf"| (?:has been |was |is )?(?:changed|set|reset|rotated|updated) to| to|:) {_VALUE}",
    re.IGNORECASE,
)
# A table's next cell, a call's next argument, the next line, or the `value` under a manifest's `name`.
_BESIDE = re.compile(
    r"""(?:["'], ?| ?\|(?= )|(?: is)?:?["']?\r?\n[ \t]{0,40}+(?:value:)?| \([\w ]{1,30}\)(?: is|:)| -+>?(?= )| →)"""
    rf"[ \t]{{0,40}}+{_VALUE}"
)
_NAMED_AFTER = re.compile(
    r"""(?<![^\s"'`])([^\s"'`]{8,256}+)["'`]? is (?:the|my|our) (?:[\w-]{1,30} ){0,3}"""
    r"(?i:password|passphrase|secret|token|(?:api|access)[ _-]?key)(?= ?(?:$|[\n.,;]|for |of |to ))"
)
_CLAUSE_END = re.compile(r"[ \t]{0,40}+(?:$|[\r\n#(]|(?:and|but|for|on|if|so|now|btw)\b)")
_FLAG_START = re.compile(r"(?<![\w-])--?[\w-]{0,40}$")
_TYPE_ENDINGS = ("Str", "String", "Bytes", "Type", "Field", "Hash", "Input", "Policy", "Callback", "Value")
_CLOSES_A_CALL = re.compile(r"[^()]*+(?=\)[.\]])")
_NEXT_FIELD = re.compile(r"[&;,](?=[\w ]{1,30}=)|\\n")

# Places where whatever stands is a secret. The key is a word that must be in the text; the group is the value.
_ARGUMENT = r"""["']?([^\s"']{1,512}+)"""
_USER_AND_PASSWORD = r"(?: is| are|:) [\w.@-]{1,64}+(?::| / )(\S{4,128}+)"
SLOTS = {
    "authorization": (
        r"""(?i:authorization)\\?["']?\]? ?[:=] ?\\?["']?(?i:bearer|basic|token|digest|bot|apikey) ([\w.~+/=:-]{4,}+)"""
    ),
    "bearer": r"(?i:\bbearer) ((?=[A-Za-z._~+/-]{0,64}+\d)[\w.~+/=-]{12,}+)",
    "cookie:": r"""(?i:\bcookie): ?([\w.-]{1,64}+=[^\n"']{8,}+)""",
    "curl ": r"""\bcurl\b[^\n|]{0,300}? (?:-u ?|--user[ =])["']?[^\s:"']{0,128}+:([^\s"']{1,512}+)""",
    " -p": (
        r"\b(?:(?:mysql|mysqldump|mysqladmin|mariadb)\b[^\n|]{0,200}? -p"
        rf"|(?:sshpass|(?:docker|podman|az|oc) login\b[^\n|]{{0,200}}?) -p ?){_ARGUMENT}"
    ),
    "redis-cli": rf"\bredis-cli\b[^\n|]{{0,200}}? -a {_ARGUMENT}",
    "identified by": r"(?i:\bidentified by) '([^'\n]{1,512}+)'",
    "pin": r"\b(?:PIN|(?i:pin (?:code|number)))(?: is|:| =|=) ?(\d{4,12})\b",
    "cred": rf"(?i:\b(?:creds|credentials)){_USER_AND_PASSWORD}",
    "login": rf"(?i:\blogin){_USER_AND_PASSWORD}",
    " / ": r"(?i:\b(?:log|sign) ?in (?:with|as)) [\w.@-]{1,64}+ / ((?=\S{0,64}\d)\S{4,128}+)",
    "vault login": r"\bvault login ((?=[\w.]{0,64}\d)[\w.]{16,}+)",
    "signature=": r"[?&](?:[\w-]{1,20}-)?(?i:signature)=([\w%+/=-]{16,}+)",
}
_SLOTS = [(hint, re.compile(pattern)) for hint, pattern in SLOTS.items()]


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where the secrets are. Spans may overlap."""
    lower = text.lower()
    done = 0
    for label in _LABEL.finditer(text) if any(hint in lower for hint in _HINTS) else ():
        if label.start() >= done and (span := _value_after(label)):
            done = span[1]
            yield span
    for hint, slot in _SLOTS:
        for found in slot.finditer(text) if hint in lower else ():
            if not values.is_reference(found[1]) and not values.is_description(found[1]):
                yield found.span(1)
    if any(phrase in text for phrase in (" is the ", " is my ", " is our ")):
        yield from (found.span(1) for found in _NAMED_AFTER.finditer(text) if values.is_unreadable(found[1]))


def _value_after(label: re.Match[str]) -> tuple[int, int] | None:
    text, position = label.string, label.end()
    found = next(filter(None, (form.match(text, position) for form in (_ASSIGNED, _TAGGED, _STATED, _FLAGGED))), None)
    if found:
        start, end = _value_span(found)
        if _is_secret(text[start:end], label, found):
            return start, _end_of_value(text, start, end)
    if label.lastgroup and (beside := _BESIDE.match(text, position)):
        start, end = _value_span(beside)
        if values.is_unreadable(text[start:end]):
            return start, _end_of_value(text, start, end)
    return None


def _end_of_value(text: str, start: int, end: int) -> int:
    rest = _REST_OF_VALUE.match(text, end) if end - start >= 250 else None
    return rest.end() if rest else end


def _value_span(found: re.Match[str]) -> tuple[int, int]:
    """The value, without its quotes or else the punctuation or the next field that follows it."""
    if found["quoted"]:
        return found.span("quoted")
    value = _NEXT_FIELD.split(found["bare"], maxsplit=1)[0]
    if closed := _CLOSES_A_CALL.match(value):
        value = closed[0]
    if not value.endswith("..."):
        value = value.rstrip(".,;:)]}\\")
    return found.start("bare"), found.start("bare") + len(value)


def _is_secret(value: str, label: re.Match[str], found: re.Match[str]) -> bool:
    quoted = bool(found["quoted"])
    if values.is_reference(value) or values.is_description(value) or _names_a_secret(value):
        return False
    if not label.lastgroup:
        return _is_random_key(value, label, found)
    if _is_literal(label, found):
        return True
    if not quoted and values.is_code(value) and not _is_chosen(value, label, found):
        return False
    if values.is_random(value) and " " not in value:
        return True
    if label["token"]:
        return _is_token(value, quoted=quoted, assigned=found.re is _ASSIGNED)
    return _is_password(value, label, found)


def _names_a_secret(value: str) -> bool:
    """`password=password` and `{"token": "access_token"}` pass on a name, not a value."""
    return bool(
        _LABEL.fullmatch(value) or re.fullmatch(r"(?i)(?:[a-z]+[-_]+){1,4}(?:token|key|auth)|[a-z]+_password", value)
    )


def _is_chosen(value: str, label: re.Match[str], found: re.Match[str]) -> bool:
    """People run words together for a password, and the result looks like a name in code."""
    if not label["password"] or not re.fullmatch(r"\w+!?", value):
        return False
    return found.re is _STATED or (value[0].isupper() and not value.endswith(_TYPE_ENDINGS))


def _is_literal(label: re.Match[str], found: re.Match[str]) -> bool:
    """`DB_PASSWORD=x` and `--password x`: the shell takes these values as they are."""
    before = label.string[max(label.start() - 40, 0) : label.start()]
    if found.re is _ASSIGNED and found.start("sign") == label.end() and found["sign"] == "=":
        return label[0].isupper() or bool(_FLAG_START.search(before))
    is_flag = found.re is _FLAGGED and "--" in before and _FLAG_START.search(before)
    return bool(is_flag and label["password"] and not values.is_english(found[0].strip()))


def _is_random_key(value: str, label: re.Match[str], found: re.Match[str]) -> bool:
    """A cache key or a primary key may be a hash or a UUID; `STRIPE_KEY` is not."""
    if not values.is_random(value) or not re.fullmatch(r"[\w+/=%-]{16,}", value):
        return False
    if re.fullmatch(r"[0-9a-f-]+", value):
        return found.re is _ASSIGNED and label[0].isupper()
    return found.re is not _FLAGGED


def _is_token(value: str, *, quoted: bool, assigned: bool) -> bool:
    if " " in value or len(value) < (6 if assigned else 8):
        return False
    if value.isdigit():
        return len(value) >= 10
    if any(map(str.isdigit, value)):
        return assigned or len(value) >= 12 or value.isalnum()
    return assigned and len(value) >= (8 if quoted else 16)


def _is_password(value: str, label: re.Match[str], found: re.Match[str]) -> bool:
    stated, assigned = found.re is _STATED, found.re in (_ASSIGNED, _TAGGED)
    short_label = len(label["password"]) <= len("pass")
    if len(value) < 4 or (label[0].lower() == "pass" and (value.isdigit() or not assigned)):
        return False
    if found["quoted"]:
        return value.count(" ") < 6 and not re.search(r"(?i)password\b.* | password", value)
    if re.search(r"[\d!@#$%^&*]", value):
        return assigned or stated or (len(value) >= 6 and not value.isdigit())
    if short_label or values.is_english(value) or not (assigned or stated):
        return False
    if stated and not re.search(r"(?i)(?:\bis|\bwas|'s|\bnow|:|(?:set|changed) to) \S+$", found[0]):
        return False
    return found["bare"] != value or bool(_CLAUSE_END.match(found.string, found.end()))
