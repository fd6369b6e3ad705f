"""Secrets that their place gives away: a command's argument, a line of a credentials file, a table's column."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from keptwell.text.secrets import values
from keptwell.text.secrets.labels import Label
from keptwell.text.secrets.values import Span

_BARE = r"""([^\s"'`]++)"""
_ARGUMENT = rf"""(?:'([^'\n]++)|"([^"\n]++)|(?!-){_BARE})"""
_IS = r"""(?: \w{1,12}){0,4}?(?: is| are| es| ist| est| é| è|:| ?=)[\s"'`]{0,9}+"""
_PASSWORD = r"(?:\w{1,12} )?(?:password|pw)(?= ?(?:$|[\n.,;]|for |on ))"
_CODE = r"(?=[\w-]{0,64}\d)[\w-]{6,}+"
_LATER = r"(?!\w)(?:[^\n|]|(?<=\\)\n){0,300}?"
_ABOUT_A_SECRET = r"(?:IDS?|NAME|TYPE|FILE|PATH|UR[IL]|HOST|ADDRESS|HASH|SHA\d*|VERSION|PREFIX|CHARS)(?![A-Z])"
_LETTERS_AND_DIGITS = r"(?=[A-Za-z0-9]{8})(?=\d{0,64}+[A-Za-z])(?=[A-Za-z]{0,64}+\d)"
_PASSWORD_FLAGS = {
    "mysql mysqldump mysqladmin mariadb 7z unrar": "-p",
    "sshpass mongo mongosh mongodump mongorestore": "-p ?",
    "redis-cli": "-a ",
    "sqlcmd bcp zip mosquitto_pub mosquitto_sub ipmitool": "-P ",
    "ldapsearch ldapadd ldapmodify security": "-w ",
    "ssh-keygen": "-[NP] ",
}
# Whatever stands in a group is a secret. It is looked for only in a text that has one of the key's words.
SLOTS = {
    **{
        re.sub(r"[-_]\S*", "", names): rf"\b(?:{'|'.join(names.split())}){_LATER} {flag}{_ARGUMENT}"
        for names, flag in _PASSWORD_FLAGS.items()
    },
    "curl wget": rf"""\b(?:curl|wget){_LATER} (?:-u ?|--(?:proxy-)?user[ =])["']?[^\s:"']{{0,128}}+:{_BARE}""",
    "smbclient": rf"""\bsmbclient{_LATER} -U ["']?[^\s%]{{1,64}}+%{_BARE}""",
    "htpasswd": rf"\bhtpasswd -\w*b\w* (?:\S*[./]\S* )?\S++ {_ARGUMENT}",
    "sqlplus thin": r"\b(?:sqlplus (?:-\w+ )?|thin:)\w{1,64}+/([^\s@]{1,128}+)@",
    "tcp": r"\b\w{1,64}+:([^\s:]{1,128})@tcp\(",
    "chpasswd": rf"""\becho ["']?\w{{1,64}}+:{_BARE}["']? ?\| ?(?:sudo )?chpasswd""",
    "echo printf": (
        rf"""\b(?:echo|printf)(?: -n)? {_ARGUMENT}["']? ?\|{_LATER}"""
        r"(?:-stdin|sudo -S|--with-token|secrets? (?:set|put|create))"
    ),
    "secret secrets": rf"secrets? (?:set|put|create){_LATER} (?:--body|-b|--value)[ =]{_ARGUMENT}",
    "securestring": rf"(?i:ConvertTo-SecureString)(?: -String)? {_ARGUMENT}",
    "identified": r"""(?:(?i:\bidentified (?:with \w+ )?by) ["']|IDENTIFIED BY )([^\s"';]++)""",
    "getconnection": r"""getConnection\([^\n,]{1,300}+, ?"[^"\n]*+", ?"([^"\n]++)""",
    "authorization": (
        r"""(?i:authorization)\\?["']?\]? ?[:=,] ?\\?["']?"""
        r"(?i:bearer|basic|token|digest|bot|apikey) ([\w.~+/=:-]{4,}+)"
    ),
    "cookie": r"""(?i:\bcookie): ?([\w.-]{1,64}+=[^\n"']{8,}+)""",
    "pin otp 2fa cvv": rf"\b(?:PIN|OTP|CVV|(?i:pin (?:code|number)|(?:my|the) pin|2fa code)){_IS}(\d{{3,12}})\b",
    "recovery backup": rf"(?i:\b(?:recovery|backup) (?:code|key)s?){_IS}({_CODE}(?:[\s,]{{1,9}}+{_CODE})*+)",
    "phrase mnemonic": rf"(?i:(?:seed|recovery) phrase|mnemonic){_IS}((?:[a-z]{{3,8}} ){{11,23}}[a-z]{{3,8}})\b",
    "signature appid": r"[?&](?:[\w-]{1,20}-)?(?i:signature|appid)=([\w%+/=-]{16,}+)",
    "passin passout": rf" -pass(?:in|out) pass:{_BARE}",
    "net": rf"\bnet user \S++ (?!/){_ARGUMENT}",
    "nmcli machine": rf"\b(?:nmcli|machine \S++\s++login){_LATER}\s++password {_ARGUMENT}",
    "literal kv": rf"(?:--from-literal=[\w.-]++=(?=\S{{0,512}}?\d)|\bkv put \S++ [\w-]++=){_ARGUMENT}",
    "value": r'"value": ?"([^"\n]{4,}+)",\s*+"(?:name|key)": ?"\w*(?:PASSWORD|SECRET|TOKEN)"',
    # A label that is not the end of its name, as in DB_PASSWORD_READONLY, says less. So the value needs a digit.
    "password passwd secret token api": (
        rf"(?<![A-Z])(?:PASSWORD|PASSWD|SECRET|TOKEN|API_KEY)(?:_(?!{_ABOUT_A_SECRET})[A-Z0-9]{{1,20}}+){{1,3}}+"
        rf"""(?: ?= ?|: )["']?{_LETTERS_AND_DIGITS}(?!\w{{1,64}}+\(){_BARE}"""
    ),
    # The private members of a JSON Web Key.
    "kty crv jwk jwks": (
        r"""(?:\b|(?<=\\n))(?:[dpqkrt]|d[pq]|qi|priv)(?:\\*+["'])? ?[:=]\s{0,40}+(?:\\*+["']|(?=[\w-]{22}))"""
        r"(?![a-z_-]++\b(?!-))([\w+/-]{11,}+={0,2}+)(?!\(|\.\w)"
    ),
    # Four groups of four letters, as Google and Apple make them.
    "app": r"(?i:app[ -]?(?:specific )?password)[\s\S]{0,100}?\b((?:[a-z]{4}[ -]){3,5}[a-z]{4})\b",
    "password pw": rf"""\b(?:use|try|with) ["'`]?([A-Za-z]{{8,40}}+)["'`]? (?:as|for) (?:the|its) {_PASSWORD}""",
    "password passphrase": rf"(?<!\S)(?=\S{{0,40}}?\d)([\w-]{{8,40}}+) is (?:the|my|our) {_PASSWORD}",
}
_HINTS = {hint.encode() for hints in SLOTS for hint in hints.split()}
_WORD_BYTES = bytes(byte if chr(byte).isalnum() else ord(" ") for byte in range(256))
# These follow a label, and are tried there.
_USER = r"\w[\w.@\\-]{0,64}+"
_AFTER_LOGIN = re.compile(
    rf"""\w{{0,12}}(?: ?[=:] ?\w{{0,20}})?[(\[]\s{{0,20}}+["']{_USER}["'],\s{{0,20}}+["']([^"'\n]{{1,256}}+)["'][)\]]"""
    rf"|(?: (?:for|to|on)(?: [\w.-]{{1,40}}+){{1,4}}?)?(?: is| are|:| with| as)"
    rf" `?{_USER}(?::(?!//)|`? / `?)([^\s`]{{4,128}}+)"
    rf"|(?<=login){_LATER} -p ?{_ARGUMENT}"
)
# A line of .pgpass: host, port, database, user and password. It is found by its port, and an IPv6 address is none.
_PGPASS = re.compile(
    r""":(?<=[\w*]:)(?:\d{4,5}|\*):[a-z_*][\w-]{0,63}+:[a-z_*][\w.@-]{0,63}+:(?![\da-f:]++(?!\S))([^\s"'`]{3,256}+)"""
)
_SECRET_DATA = re.compile(r"^( *+)(?:data|stringData): *+\r?\n((?:\1 ++[^\n]*+\n?|\r?\n)++)", re.MULTILINE)
# A value starts after its key or a block scalar's header, and goes on through the lines that are indented further.
_DEEPER = r"(?: *+\r?\n)++\1 ++"
_DATUM = re.compile(
    rf"^( ++)[^\s:#]++:(?: ++[|>][-+\d]{{0,2}}+)?+(?: ++#[^\r\n]*+)?+(?:{_DEEPER}| ++)"
    rf"(\S[^\r\n]*+(?:{_DEEPER}[^\r\n]++)*+)",
    re.MULTILINE,
)
_PLACEHOLDER = re.compile(r"""["']?(?:\{\{|\$[{(]|\$[A-Z_]++\b|<[^<>]*+>(?!.*<)|(?i:your[-_ ])).*+|[\WxX]*+""")
_HTML_ROW = re.compile(r"<tr\b(?:(?!<tr\b|</table).)*+", re.DOTALL)
_HTML_CELL = re.compile(r"<t[dh]\b[^<>]*+>(?:\s|<(?!/?t[dhr]\b)[^<>]*+>)*+([^<]*+)")
_LINE = re.compile(r"\n([^\n]++)")
_RULE = re.compile(r"\n[ |:+├┼┤]*+[-─=]{2}")
_DELIMITERS = (r"\|", "│", "\t", ";", ",", " {2,}")
_HEADER_END = re.compile(r"""[*`"]{0,2}(?: \(\w{1,12}\))?(?:</\w{1,8}>| *+(?:[|│\t;,\n])|  )""")


def spans(text: str, lower: str, labels: Sequence[Label]) -> Iterator[Span]:
    """Where the secrets are. Spans may overlap."""
    words = lower.encode("ascii", "replace").translate(_WORD_BYTES).split()
    slots = {slot for hint in _HINTS.intersection(words) for slot in _slots_for(hint.decode())}
    found = [each for slot in slots for each in slot.finditer(text)]
    logins = (label for label in labels if label.kind == "login" or lower.startswith(("auth", "cred"), label.start))
    found += filter(None, (_AFTER_LOGIN.match(text, label.end) for label in logins))
    found += _PGPASS.finditer(text)
    for each in found:
        start, end = each.span(each.lastindex or 0)
        value = text[start : values.past_quotes(text, end)]
        if each.re is _AFTER_LOGIN and each.lastindex == 2:
            value = value.rstrip(".,)")
            is_account = re.search(r"(?i)cred\w*$", text[max(each.start() - 12, 0) : each.start()])
            if " / " in each[0] and not (is_account or re.search(r"[\d!@#$%]", value)):  # "sign in with Google / Apple"
                continue
        if not values.is_reference(value) and (not values.is_description(value) or values.is_lookalike(value)):
            yield start, start + len(value)
    if "kind: Secret" in text:
        yield from _secret_data(text)
    yield from _columns(text, lower, labels)


@cache
def _slots_for(hint: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern) for hints, pattern in SLOTS.items() if hint in hints.split()]


def _secret_data(text: str) -> Iterator[Span]:
    """The values of a Kubernetes Secret, whatever they look like, but for placeholders and everyday words."""
    for manifest in re.finditer(r"(?:(?!\n---).)+", text, re.DOTALL):
        for block in _SECRET_DATA.finditer(text, *manifest.span()) if "kind: Secret" in manifest[0] else ():
            for datum in _DATUM.finditer(text, *block.span(2)):
                value = datum[2].rstrip()
                value = value[1:-1] if value[0] == value[-1] and value[0] in "\"'" else value
                if len(value) >= 4 and value.lower() not in values.ORDINARY_WORDS and not _PLACEHOLDER.fullmatch(value):
                    yield (start := text.index(value, datum.start(2))), start + len(value)


def _columns(text: str, lower: str, labels: Sequence[Label]) -> Iterator[Span]:
    """The cells under a heading such as Password, in Markdown, HTML, CSV or a terminal's table."""
    read_to: dict[str, int] = {}
    headings = 0
    for label in labels:
        if label.kind == "login" or not _HEADER_END.match(lower, label.end):
            continue
        is_html = lower.startswith("</", label.end)
        start = lower.rfind("<tr" if is_html else "\n", max(label.start - 1000, 0), label.start)
        # A table is read once for each of a few headings, not again for every cell that says "password".
        headings = headings + 1 if label.start < read_to.get(label.kind, 0) else 0
        if headings > 3 or (start < 0 and (is_html or label.start > 1000)):
            continue
        cells = _html_column(lower, start, label) if is_html else _text_column(text, start + 1, label)
        for begin, end in cells:
            read_to[label.kind] = end
            if values.fits(value := text[begin:end].strip(' \t*`"\n'), label.kind):
                yield (begin := text.index(value, begin)), begin + len(value)


def _html_column(lower: str, start: int, label: Label) -> Iterator[Span]:
    header = _HTML_ROW.match(lower, start)
    column = len(_HTML_CELL.findall(lower, start, label.end)) - 1
    is_first = not lower[max(start - 40, 0) : start].rstrip().endswith("</tr>")
    row = header and is_first and column >= 0 and _HTML_ROW.match(lower, header.end())
    while row:
        yield from [cell.span(1) for cell in _HTML_CELL.finditer(lower, *row.span())][column : column + 1]
        row = _HTML_ROW.match(lower, row.end())


def _text_column(text: str, start: int, label: Label) -> Iterator[Span]:
    end = text.find("\n", label.end, label.end + 1000)
    delimiter = end > 0 and next((each for each in _DELIMITERS if re.search(each, text[start:end].strip())), None)
    if not delimiter:
        return
    cell = re.compile(rf'(?:^|{delimiter})("[^"\n]*+"|(?:(?!{delimiter}).)*+)')
    header = list(cell.finditer(text[start:end]))
    column = next((index for index, each in enumerate(header) if each.end() >= label.end - start), 0)
    names = [each[1].strip('*`" ') for each in header]
    if delimiter in _DELIMITERS[:2]:
        is_header = bool(_RULE.match(text, end))
    else:  # a list of arguments has spaces and indents, and a listing has line numbers
        above = text[max(start - 1000, 0) : start].rstrip("\n").rpartition("\n")[2]
        is_tidy = all(names) and not any(each[1][0] == " " for each in header)
        is_header = is_tidy and (not above.strip() or len(cell.findall(above)) != len(header))
    if not is_header or not all(re.fullmatch(r"(?:[^\W\d][\w/-]{0,30}+ ?|\(\w+\)|#){0,4}+", name) for name in names):
        return
    while line := _LINE.match(text, end):
        end, cells = line.end(), list(cell.finditer(line[1]))
        if len(cells) == len(header):
            yield line.start(1) + cells[column].start(1), line.start(1) + cells[column].end(1)
        elif any(map(str.isalnum, line[1])):
            return
