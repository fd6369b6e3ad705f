"""Tell a secret value from what often stands in its place: a reference, code or a plain word."""

import re

# What people write after "the password is" or "token:" when they are not giving it.
_ORDINARY = """
    a an the this that it its my our your their his her not no none null nil undefined true false
    yes on off in at to for from of by with as and or but if then so here there now still also just
    only always never same different new old empty blank unset set reset sent kept read given known
    unknown wrong right correct incorrect valid invalid bad good ok okay fine weak strong short long
    secret private public safe unsafe secure insecure sensitive optional mandatory necessary random
    unique present absent missing default temporary permanent stale fresh current active inactive
    plain plaintext cleartext text hidden shown written taken chosen broken lost forgotten stolen
    gone dead live simple complex easy hard visible below above elsewhere somewhere whatever what
    which where something nothing anything everything one two per via under inside outside out
    str string int integer number bool boolean bytes any object char varchar float optional list
    dict self value input env auto async await lambda function func def var let const see use ask
    todo tbd n/a na xxx bearer basic digest token key password opaque write include omit
    bcrypt scrypt argon2 argon2i argon2d argon2id pbkdf2 md5 base32 base58 base64 base64url hex
    utf8 utf-8 ascii jwt oauth oauth2 uuid uuid4 uuidv4 uuidv7 ed25519 x25519 secp256k1 rsa ecdsa
    1password bitwarden lastpass keepass vault keychain doppler auth0 okta k8s s3 ec2 2fa mfa sso
"""
ORDINARY_WORDS = frozenset(_ORDINARY.split())

_REFERENCE = re.compile(
    r"""\$[A-Z_][A-Z0-9_]*+$ | \$[a-z_]++$ | \$[a-z]++(?:[A-Z][a-z]++)++$ | \$\d$ | \$[{(] | \$env:
    | %\w++%$ | %[s(] | \{ | \#\{ | <[^>]*+>?$ | \[(?:redacted|private)
    | (?:process\.env|import\.meta|os\.environ|secrets|env|vars?|settings|config)[.\[]
    | (?:op|vault|ssm|secretsmanager|file|https?):// | arn:
    | (?i:your|my)[-_ ][-_ A-Za-z]*+$ | [-_\w]{0,12}?(?:\.\.\.|…|\*{3,}|[xX]{4,})$
    | [\W_]*+$
    """,
    re.VERBOSE,
)
_VARIABLE = re.compile(r"[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)++")
_CODE = re.compile(
    r"[&*@:!(]?[A-Za-z_][\w.:>?$-]*+[(\[<]|![01]\b|/.*[\\(\[]"  # a call, an index, a generic, a regex
    r"|[a-z]++\d?\.[A-Z][A-Za-z]++$|\w+(?:Key|Token|Secret|Credentials?)$"  # a type
    r"|\([a-z_]++\."
    r"|[&*@:]?_*+[A-Za-z]++(?:(?:[._]++|::|->|\?\.)[A-Za-z]++)++[!?]?$"  # a.b, a_b
    r"|[a-z]++(?:[A-Z][a-z]{2,}+)++$|(?:[A-Z][a-z]{2,}+){2,}+$"  # camelCase, PascalCase
)
_PATH = re.compile(r"(?:~|\.{1,2}|[A-Za-z]:)?[/\\][\w.@ /\\-]*+$|[\w./\\-]+\.[a-z]{2,5}$")
_MEASURE = re.compile(
    r"v?\d++(?:\.\d++)++[\w.+-]{0,12}$|\d{4}-\d\d-\d\d(?:T[\d:.+Z-]++)?$"  # versions, dates
    r"|\d{1,4}-?(?i:ms|s|m|h|d|k|[kmg]b|bits?|bytes?|chars?|characters?|digits?|days?|hours?)$"
    r"|(?i:sha|aes|hs|rs|es|rsa|hmac-sha|p)-?\d{1,4}(?:-\w{3,7})?$"  # algorithms
)
_ENGLISH = re.compile(
    r"(?i:[a-z]{2,}(?:ed|ing|ly|able|ible|ive|al|ous|less|ful|ent|ant|ary|ory|tion|ic))$"
    r"|[A-Za-z]++(?:-[A-Za-z]++){1,2}$"
)
_CLASS_RUN = re.compile(r"[A-Z]?[a-z]++|[A-Z]++|\d++")


def is_reference(value: str) -> bool:
    """Whether the value only points to a secret, or marks its place: `$API_KEY`, `<token>`."""
    return bool(_REFERENCE.match(value))


def is_description(value: str) -> bool:
    """Whether the value is a variable's name, a path, a date, a size or an everyday word."""
    if value.lower() in ORDINARY_WORDS or _VARIABLE.fullmatch(value) or _MEASURE.match(value):
        return True
    return bool(_PATH.match(value)) and not any(map(is_random, re.split(r"[/\\.]", value)))


def is_code(value: str) -> bool:
    """Whether an unquoted value reads as an expression: `get_token()`, `user.password`."""
    return bool(_CODE.match(value))


def is_english(value: str) -> bool:
    """Whether the value has the form of an English word: `rotated`, `case-sensitive`."""
    return bool(_ENGLISH.match(value))


def is_random(value: str) -> bool:
    """Whether the value is long, and jumps between letters, capitals and digits as no name does."""
    runs = _CLASS_RUN.findall(value)
    letters = sum(map(len, runs))
    return letters >= 12 and len(runs) >= 5 and letters / len(runs) < 3.6


def is_unreadable(value: str) -> bool:
    """Whether the value can only be a secret, even with no more than a label nearby. A hash or a name is not."""
    has_all_sorts = all(re.search(sort, value) for sort in ("[a-z]", "[A-Z]", r"\d"))
    if not has_all_sorts or re.search(r"[\s(\[:=]", value.rstrip("=")) or is_reference(value) or is_description(value):
        return False
    return is_random(value) or (len(value) >= 8 and bool(re.search(r"[!#$%&*]", value)))
