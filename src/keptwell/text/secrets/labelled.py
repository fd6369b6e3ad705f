"""Secrets that a label gives away: in assignments, headers, flags and prose."""

import re
from collections.abc import Iterator

from keptwell.text.secrets import values

# People choose passwords, so any word can be one. Machines choose tokens, which never read well.
PASSWORD_LABELS = r"pass(?:word|wd|phrase|code)|(?<![a-z])(?:pass|pwd?)"
TOKEN_LABELS = (
    r"secret(?:[_-]?key(?:[_-]?base)?)?|token|credentials?|(?<![a-z])(?:creds|pat|auth)"
    r"|(?:api|access|private|signing|encryption|master|licen[cs]e|account|auth|app|client|admin"
    r"|service|role|shared|session|subscription|deploy)[ _-]?key"
)
# These label a secret only when the value is plainly random.
WEAK_LABELS = r"key|sig|signature|salt|session[_-]?id"

_LABEL = re.compile(
    rf"(?:(?P<password>{PASSWORD_LABELS})|(?P<token>{TOKEN_LABELS})|{WEAK_LABELS})"
    r"(?:_?\d{1,2}|_(?:prod|production|dev|staging|test|live|old|new|value))?(?![a-z0-9_])",
    re.IGNORECASE,
)
_HINT = re.compile(
    r"pass|pw|secret|token|cred|pat|auth|key|sig|salt|session|bearer|cookie|curl|mysql|mariadb"
    r"|login|redis-cli|identified|pin"
)
_VALUE = (
    r"""(?:(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n])){1,4096}+)(?P=quote)"""
    r"""|["'`]?(?P<bare>[^\s"'`]{1,256}+))"""
)
# A value is judged by its opening, which keeps the time linear, and then removed to its end.
_REST_OF_VALUE = re.compile(r"""[^\s"'`&;,]*+""")
_TYPE = r"(?:: ?(?:str|string|String|&str|SecretStr) ?)?"
_ASSIGNED = re.compile(
    rf"""(?:\\?["'`]\]?|\*\*)?[ \t]{{0,40}}+{_TYPE}(?P<sign>:=|=>|=(?!=)|:(?!:))"""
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
_CLAUSE_END = re.compile(r"[ \t]{0,40}+(?:$|[\r\n#(]|(?:and|but|for|on|if|so|now|btw)\b)")
_FLAG_START = re.compile(r"(?<![\w-])--?[\w-]{0,40}$")
_NEXT_FIELD = re.compile(r"[&;,](?=[\w ]{1,30}=)|\\n")

# Places where whatever stands is a secret. Each pattern's last group is the value.
_ARGUMENT = r"""["']?([^\s"']{1,512}+)"""
_SLOTS = tuple(
    re.compile(pattern)
    for pattern in (
        r"""(?i:authorization)\\?["']?\]? ?[:=] ?\\?["']?(?i:bearer|basic|token|digest|bot|apikey)"""
        r" ([\w.~+/=:-]{4,}+)",
        r"(?i:\bbearer) ((?=[A-Za-z._~+/-]{0,64}+\d)[\w.~+/=-]{12,}+)",
        r"""(?i:\bcookie): ?([\w.-]{1,64}+=[^\n"']{8,}+)""",
        r"""\bcurl\b[^\n|]{0,300}? (?:-u ?|--user[ =])["']?[^\s:"']{0,128}+:([^\s"']{1,512}+)""",
        rf"\b(?:mysql|mysqldump|mysqladmin|mariadb)\b[^\n|]{{0,200}}? -p{_ARGUMENT}",
        rf"\b(?:sshpass|(?:docker|podman|az|oc) login\b[^\n|]{{0,200}}?) -p ?{_ARGUMENT}",
        rf"\bredis-cli\b[^\n|]{{0,200}}? -a {_ARGUMENT}",
        r"(?i:\bidentified by) '([^'\n]{1,512}+)'",
        r"\b(?:PIN|(?i:pin (?:code|number)))(?: is|:| =|=) ?(\d{4,12})\b",
        r"(?i:\b(?:creds|credentials|login))(?: is| are|:) [\w.@-]{1,64}+(?::| / )(\S{4,128}+)",
    )
)


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where the secrets are. Spans may overlap."""
    if not _HINT.search(text.lower()):
        return
    done = 0
    for label in _LABEL.finditer(text):
        if label.start() >= done and (span := _value_after(label)):
            done = span[1]
            yield span
    for slot in _SLOTS:
        for found in slot.finditer(text):
            if not values.is_reference(found[1]) and not values.is_description(found[1]):
                yield found.span(1)


def _value_after(label: re.Match[str]) -> tuple[int, int] | None:
    text, position = label.string, label.end()
    for form in _ASSIGNED, _TAGGED, _STATED, _FLAGGED:
        if found := form.match(text, position):
            start, end = found.span("quoted") if found["quoted"] else _bare_span(found)
            if _is_secret(text[start:end], label, found):
                rest = _REST_OF_VALUE.match(text, end) if end - start >= 250 else None
                return start, rest.end() if rest else end
    return None


def _bare_span(found: re.Match[str]) -> tuple[int, int]:
    """An unquoted value, without the punctuation or the next field that follows it."""
    value = _NEXT_FIELD.split(found["bare"], maxsplit=1)[0]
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
    if not quoted and values.is_code(value):
        return False
    if values.is_random(value) and " " not in value:
        return True
    if label["token"]:
        return _is_token(value, quoted=quoted, assigned=found.re is _ASSIGNED)
    return _is_password(value, label, found)


def _names_a_secret(value: str) -> bool:
    """`password=password` and `{"token": "access_token"}` pass on a name, not a value."""
    return bool(_LABEL.fullmatch(value) or re.fullmatch(r"[a-z]+_(?:token|key|password)", value))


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
