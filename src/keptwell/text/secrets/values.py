"""Tell a secret value from what often stands in its place: a reference, code or a plain word."""

import re

Span = tuple[int, int]

_QUOTES = r"""(?!'s\b)(?:\\?["'`]){1,5}+(?=[!@#$%^&*]{0,3}+[A-Za-z0-9])"""
INNER_QUOTE = rf"(?<=[A-Za-z0-9!@#$%^&*]){_QUOTES}"
"""A quotation mark in the middle of a value, as it is or as YAML, SQL or a shell escapes it."""
_APOSTROPHE = r"'[^\W\d]++\b"
# A value in any language's quotation marks, or bare. A bare one ends where a script without spaces goes on.
VALUE = (
    r"""(?:(?P<quote>"{3}|'{3}|\\?["'`])|(?P<curly>[“„‘«「『]) ?)?"""
    r"""(?:(?(quote)|(?(curly)|(?!)))(?P<quoted>(?:"""
    rf"{INNER_QUOTE}(?=\S{{1,64}}?(?P=quote))"
    r"""|(?!(?P=quote)|(?(curly) ?[”“’»」』]|(?!)))(?:\\.|[^\n])){1,4096}+)"""
    r"(?(quote)(?P=quote)| ?[”“’»」』])"
    rf"|(?P<bare>(?:(?!{_APOSTROPHE}){INNER_QUOTE}|[!#-&(-_a-~¡-ԯ€]){{1,256}}+))"
)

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
    bcryptjs passlib hashed salted encrypted required masked redacted changed expired
    overwritten incomplete inadequate therefore sometimes otherwise nevertheless straightforward
    everywhere underneath dummy placeholder same-origin
    github gitlab google slack postgres mysql redis docker kubernetes windows linux
    1password bitwarden lastpass keepass vault keychain doppler auth0 okta k8s s3 ec2 2fa mfa sso
"""
ORDINARY_WORDS = frozenset(_ORDINARY.split())

is_reference = re.compile(
    r"""\$[A-Z_][A-Z0-9_]*+$ | \$[a-z_]++$ | \$[a-z]++(?:[A-Z][a-z]++)++$ | \$\d$ | \$[{(] | \$env: | \+\w*+\)*+$
    | %\w++%$ | %[s(] | \{ | \#\{ | <[^>]*+>?$ | \[(?:redacted|private)
    | (?:process\.env|import\.meta|os\.environ|secrets|env|vars?|settings|config)[.\[]
    | (?:op|vault|ssm|secretsmanager|file|https?):// | [au]rn:
    | (?i:your|my)[-_ ][-_ A-Za-z]*+$ | [-_\w]{0,12}?(?:\.\.\.|…|\*{3,}|[xX]{3,})$
    | [\W_]*+$ | [xX]++$
    """,
    re.VERBOSE,
).match
"""Whether the value only points to a secret, or marks its place: `$API_KEY`, `<token>`."""
_VARIABLE = re.compile(r"[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)++")
is_code = re.compile(
    r"[&*@:!(]?[A-Za-z_][\w.:>?$-]*+[(\[<{]|![01]\b|/.*[\\(\[]"  # a call, an index, a struct, a regex
    r"|[a-z]++\d?\.[A-Z][A-Za-z]++$|\w+(?:Key|Token|Secret|Credentials?|Type)$"  # a type
    r"|\([a-z_]++\."
    r"|[&*@:]?_*+[A-Za-z]++(?:(?:[._]++|::|->|\?\.)[A-Za-z]++)++[!?]?$"  # a.b, a_b
    r"|[a-z]++(?:[A-Z][a-z]{2,}+)++$|(?:[A-Z][a-z]{2,}+){2,}+$"  # camelCase, PascalCase
).match
"""Whether an unquoted value reads as an expression: `get_token()`, `user.password`."""
_PATH = re.compile(r"(?:~|\.{1,2}|[A-Za-z]:)?[/\\][\w.@ /\\-]*+$|[\w./\\-]+\.[a-z]{2,5}$")
_REAL_PATH = re.compile(
    r"^(?:[~.]|[A-Za-z]:)|(?:^|[/\\])[a-z]{3,}+[/\\]| "
    r"|\.(?:txt|md|json|ya?ml|toml|ini|cfg|conf|env|xml|csv|html|pem|key|gpg|age|enc|kdbx|sh|py|[jt]sx?|go|rs)$"
)
_DATE = re.compile(r"\d{4}([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2\d{4}")
_MEASURE = re.compile(
    r"v?\d++(?:\.\d++)++[\w.+-]{0,12}$|\d{4}-\d\d-\d\d(?:T[\d:.+Z-]++)?$"  # versions, dates
    r"|\d{1,4}-?(?i:ms|s|m|h|d|k|[kmg]b|bits?|bytes?|chars?|characters?|digits?|days?|hours?)$"
    r"|\d++(?:[,_.]\d++)++[kKM]?$|(?i:sha|aes|hs|rs|es|rsa|hmac-sha|p)-?\d{1,4}(?:-\w{3,7})?$"  # algorithms
)
is_english = re.compile(
    r"(?i:[a-z]{2,}(?:ed|ing|ly|able|ible|ive|al|ous|less|ful|ent|ant|ary|ory|tion|ic))$"
    r"|[A-Za-z]++(?:-[A-Za-z]++){1,2}$"
).match
"""Whether the value has the form of an English word: `rotated`, `case-sensitive`."""
# What Western Europe's languages say of a password: participles and adjectives, by their ends or in full.
_PREDICATE = re.compile(
    r"(?:ab|an|aus|ein|zurück)?ge\w+|ver\w+|\w+(?:ig|lich|isch|iert|bar|los|end|legt|[ai]d[ao]s?|[aiu]t[aoe]|ori[ao]|ari[ao]|ária"
    r"|[aií]vel|ble|bile|[ae]nte?|rect[aoe]?|rett[ao]|é|ée|if|iv[aeo]|oire|aire|eux|ijk|al|[ae]le?|el|ur[ao]|ique|ic[ao])"
    r"|falsch|schwach|sicher|unsicher|bekannt|unbekannt|korrekt|dasselbe|secreta|mauvais|inconnu|verplicht|onjuist|rahasia"
)
_CAPITALISED_WORDS = re.compile(r"[A-Z][a-z0-9]{3,}+(?:[._-][A-Za-z0-9]{2,}+){1,3}")
_CLASS_RUN = re.compile(r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|\d++")
_PRONOUNCEABLE = re.compile(
    r"(?![a-z]*?(?:[^aeiouy]{5}|q[^ul]|[jvz][^aeiouyt]))(?=[a-z]*?[aeiouy])[a-z]{3,}$|(?:js|db|ssh|id|i[fnst]|o[fnr]|to|by)$"
)
# The numbers in names of technology, which make no password of a word.
_TECHNICAL = re.compile(
    r"(?i:sha-?(?:1|2|3|224|256|384|512)|base(?:32|58|62|64)|utf-?(?:8|16|32)|o?auth[012]|pbkdf2|argon2|md[45]"
    r"|[hre]s(?:256|384|512)"
    r"|(?:aes|rsa)-?\d{3,4}"
    r"|x\.?509|25519|ed448|pkcs#?\d\d?|(?:u?int|float|win|arm|amd|x)(?:8|16|32|64|86)|i18n|l10n|a11y|k8s|e2e|2fa"
    r"|https?[/-]?\d{1,3}|(?:rfc|iso|cve|pep)[\d-]++|ipv[46]|ec2|s3|log4j|psycopg[23]|(?:sqlite|python|boto|urllib)[23]|fido2|wpa[23]"
    r"|1password|(?<![a-z])v\d\d?(?!\d))|V\d(?!\d)"
)
is_slug = re.compile(
    r"(?:--|[$@])?(?:[a-z]++\d{0,3}+|[A-Z][a-z]++|\d{1,4}+[a-z]{0,3}+)(?:[-_./](?:[A-Z]?[a-z]++\d{0,3}+|\d{1,4}+[a-z]{0,3}+))++"
).fullmatch
"""Whether the value is words and small numbers, joined as in a name: `color-primary-500`, `base64-encoded`."""
is_style = re.compile(r"colou?r|spac(?:e|ing)|font|radius|shadow|size|border|surface|primary|brand|\W\d{2,3}$").search
"""Whether a slug is what designers call a token."""
is_digest = re.compile(r"(?i:(?:0x)?[0-9a-f]{20,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})").fullmatch
"""Whether the value is hexadecimal or a UUID, as many tokens are, and all hashes."""
_ADDRESS = re.compile(
    r"[\w.+-]++@[\w-]++(?:\.[\w-]++)*\.[a-z]{2,}+|[a-z@/.-]+@v?\d\d?(?:\.\d++)*+|.*\.[a-z]{1,5}#L\d.*|//.*"
)
_PUBLIC_BEFORE = re.compile(
    r"(?:(?<![a-z])(?:ids?|uid|uuid|commit|hash|sha\d*|md5|h1|checksum|digest|integrity|fingerprint|etag|nonce|revision"
    r"|base64|public.?key|pubkey|ssh-\w+|nistp\d+|address|cursor|trace|request|branch|user(?:name)?|host(?:name)?)"
    r"(?: is)?|(?-i:[a-z](?:I[dD]|Sum|Hash)))[\\\"'`*\s:=,(-]{1,6}$|://[^\s?#]*$",
    re.IGNORECASE,
)
_PUBLIC_START = re.compile(
    r"sha\d+-|(?:toolu|msg|req|call|resp|rs|fc|pk|price|prod|cus|sub|pi|ch|evt|acct|ses|user|org)_|AAAA|MII"
)
_REST_OF_VALUE = re.compile(r"""[^\s"'`&;,]*+""")
_AFTER_QUOTES = re.compile(rf"(?:{_QUOTES}[\w!@#$%^&*+=-]{{1,64}}+){{1,8}}+", re.ASCII)
_CLOSES_A_CALL = re.compile(r"[^()]*+(?=\)[.\]])")
_NEXT_FIELD = re.compile(r"[&;,](?=[\w ]{1,30}=)|\\n|</|\*\*$|(?<=\w)\*\*[.,]")


def span_of(found: re.Match[str]) -> Span:
    """The `VALUE` that was found, without its quotes or else the punctuation or the next field that follows it."""
    if found["quoted"]:
        return found.span("quoted")
    value = _NEXT_FIELD.split(found["bare"], maxsplit=1)[0]
    if closed := _CLOSES_A_CALL.match(value):
        value = closed[0]
    if not value.endswith("..."):
        value = value.rstrip(".,;:)]}\\،।")
    return found.start("bare"), found.start("bare") + len(value)


def end_of(text: str, start: int, end: int) -> int:
    """A value is judged by its opening, which keeps the time linear, and then removed to its end."""
    rest = _REST_OF_VALUE.match(text, end) if end - start >= 250 else None
    return past_quotes(text, rest.end() if rest else end)


def past_quotes(text: str, end: int) -> int:
    """Where a value ends that goes on after a quotation mark, as `o'brien` does."""
    return rest.end() if (rest := _AFTER_QUOTES.match(text, end)) else end


def is_description(value: str) -> bool:
    """Whether the value is a variable's name, a path, a date, a size or an everyday word."""
    if value.lower() in ORDINARY_WORDS or _VARIABLE.fullmatch(value) or _MEASURE.match(value):
        return True
    return bool(_PATH.match(value)) and not any(map(is_random, re.split(r"[/\\.]", value)))


def is_lookalike(value: str) -> bool:
    """Whether a value in a password's place is one, though it reads as a date or a path: `1990-04-12`, `/hunter2`."""
    if _PATH.match(value) and not _REAL_PATH.search(value):
        return bool(re.search(r"\d|^[A-Z][a-z]++\.", _without_technical(value, "")))
    return bool(_DATE.fullmatch(value))


def is_predicate(value: str) -> bool:
    """Whether a word may be what another language says about a password: `abgelaufen`, `obligatoria`."""
    return len(value) < 7 or bool(_PREDICATE.fullmatch(value.lower()))


def is_passphrase(words: str) -> bool:
    """Whether the words are strung together with none of the small ones that a sentence needs."""
    return sum(map(is_description, words.split())) <= words.count(" ") // 3 and not is_english(words.split()[0])


def is_public(text: str, start: int) -> bool:
    """Whether what starts here is given as an id, a hash, a public key or a part of an address."""
    return bool(_PUBLIC_START.match(text, start) or _PUBLIC_BEFORE.search(text[max(start - 100, 0) : start]))


def is_random(value: str) -> bool:
    """Whether the value is long, and too little of it can be pronounced for it to be a name."""
    runs = _CLASS_RUN.findall(_without_technical(value[:96], "_"))
    if (letters := sum(map(len, runs))) < 12:
        return False
    words = sum(len(run) for run in runs if _PRONOUNCEABLE.match(run.lower())) / letters
    return (words < 0.3 and not value.isdigit()) or (words < 0.7 and len(runs) >= 5 and letters / len(runs) < 3.6)


def is_generated(value: str) -> bool:
    """Whether the value is a machine's token, even with no more than a label nearby. A hash or a path is not."""
    if len(value) < 16 or not re.fullmatch(r"[\w+/=.~%-]+", value, re.ASCII) or is_slug(value):
        return False
    rest = re.sub(r"(?i)(?<![a-z0-9])[0-9a-f]{4,}+(?![a-z0-9])", "", value)
    if re.search(r"(?:^|/)[a-z]{3,}+/|^//", value):
        return False
    has_body = re.search(r"[A-Za-z0-9]{10}", rest) or re.fullmatch(r"(?:[A-Z0-9]{4,6}-){3,}[A-Z0-9]{4,6}", value)
    return bool(has_body) and is_random(rest) and not is_description(value) and not is_code(value)


def is_chosen(value: str, *, surely: bool = True) -> bool:
    """Whether the value is as people make up passwords: `Verano2024xq!`. If not `surely`, `verano24` will do."""
    rest = _without_technical(value[:96], "")
    if not 6 <= len(value) <= 64 or not re.search(r"[^\W\d_]", rest) or not re.search(r"\d|\w[!@$%^&*]+\w", rest):
        return False
    if is_reference(value) or is_description(value):
        return False
    if _ADDRESS.fullmatch(value) or re.search(r"[\s(\[{=·]|^--?[a-z]|![rs]$|\.\.|/[a-z]{3,}/", value):
        return False
    if re.fullmatch(r"(?:sha256:)?[0-9a-f-]{7,}|[A-Z]{2,}-\d+|#\w+|@[\w/.-]+|[\w/.-]*/[\w/.:-]*|.*\.\w+:\d+", value):
        return False
    if re.search(r"[!@#$%^&*]", value) or (value not in (value.lower(), value.upper()) and _is_jumbled(rest)):
        return True
    if is_slug(value) or "_" in value or "." in value:
        return bool(_CAPITALISED_WORDS.fullmatch(value) or (not surely and re.search(r"\d\d", rest)))
    has_capitals = value != value.lower() and value != value.upper()
    if len(value) > 24 or len(rest) < 6:
        return False
    return not surely or (len(value) >= 8 and (has_capitals or bool(re.search(r"[a-z]{3}\d\d|\d[a-z]+\d", rest))))


def is_strong(value: str) -> bool:
    """Whether the value has all that password rules ask for, which no name has."""
    sorts = ("[a-z]", "[A-Z]", r"\d", r"[!@#$%^&*]|[a-z]{3}\d{3,4}$|[a-z]\d[a-z]+\d")
    return len(value) >= 8 and all(re.search(sort, value) for sort in sorts) and is_chosen(value)


def fits(value: str, kind: str) -> bool:
    """Whether the value could be the secret, in a list or a column of passwords, tokens or keys."""
    if is_reference(value) or is_description(value) or " " in value:
        return False
    if kind == "password":
        return len(value) >= 4 and not is_english(value) and (is_chosen(value) or not is_code(value) or value.isalpha())
    if kind == "token" and (is_digest(value) or is_chosen(value)):
        return True
    return is_generated(value)


def _without_technical(value: str, mark: str) -> str:
    return _TECHNICAL.sub(mark, value) if re.search(r"\d", value) else value


def _is_jumbled(value: str) -> bool:
    """Whether it changes between capitals, small letters and digits every two or three characters."""
    runs = _CLASS_RUN.findall(value)
    return len(runs) >= 5 and sum(map(len, runs)) / len(runs) < 2.5
