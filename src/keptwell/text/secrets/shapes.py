"""Secrets that their own shape gives away: provider keys, signed tokens, private keys."""

import base64
import re
from collections.abc import Iterator

from keptwell.text.secrets.values import INNER_QUOTE, Span, is_generated, is_public, is_reference, is_strong

# The prefix that each provider documents, and the shortest body that follows it.
PROVIDER_PREFIXES = {
    r"sk-(?:ant|proj|svcacct|admin|or|lf)-": 8,  # Anthropic, OpenAI, OpenRouter, Langfuse
    r"sk[-_]": 16,  # OpenAI and its imitators
    r"[sr]k_(?:live|test|prod)_": 8,  # Stripe
    r"whsec_": 12,  # Stripe and Svix webhooks
    r"gh[pousr]_|github_pat_": 16,  # GitHub
    r"gl(?:pat|ptt|rt|dt|ft|ffct|imt|cbt|oas|soat|agent)-|GR1348941": 16,  # GitLab
    r"xox[abceoprs]-|xapp-": 10,  # Slack
    r"AIza|GOCSPX-|ya29\.|1//0": 24,  # Google
    r"hf_|gsk_|r8_|xai-|pplx-|nvapi-|fw_|tvly-|pcsk_|lsv2_": 24,  # model hosts
    r"npm_|pypi-|rubygems_|dckr_pat_": 24,  # registries
    r"do[opr]_v1_|dapi|sbp_|sb_secret_|nfp_|fo1_|rnd_|pscale_(?:tkn|pw)_|napi_": 24,  # hosting
    r"shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-": 20,  # Shopify, Square
    r"hv[sbr]\.|dp\.(?:pt|st|sa)\.|ops_eyJ|AGE-SECRET-KEY-|tskey-": 20,  # secret stores, Tailscale
    r"lin_api_|ntn_|secret_|ATATT|ATBB|figd_|PMAK-|pul-": 32,  # trackers and tools
    r"sntry[su]_|glsa_|glc_|NRAK-|phx_|xkeysib-|bkua_|CCIPAT_": 24,  # monitoring, mail, CI
    r"sgp_|squ_|pnu_|rdme_|tfp_|dnkey-|CLOJARS_|NRII-|HRKU-|p8e-|dt0c01\.|sha256~|AQVN": 24,  # developer services
    r"shippo_live_|duffel_live_|FLWSECK|EZAK|EAA[ACM]|pat-(?:na|eu)1-|access-production-": 24,  # commerce, marketing
}
# Keys that are a fixed shape rather than a prefix and a body.
PROVIDER_SHAPES = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}",  # AWS
    r"LTAI[A-Za-z0-9]{12,20}|AKID[A-Za-z0-9]{32}",  # Alibaba, Tencent
    r"[\w~.]{3}\dQ~[\w~.-]{31,34}",  # Microsoft Entra
    r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}",  # Airtable
    r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}+",  # Terraform
    r"SG\.[\w-]{16,64}+\.[\w-]{16,}+",  # SendGrid
    r"SK[0-9a-f]{32}",  # Twilio
    r"key-[0-9a-f]{32}",  # Mailgun
    r"[0-9a-f]{32}-us\d{1,2}",  # Mailchimp
    r"\d{8,10}:AA[\w-]{30,}+",  # Telegram
    r"[MNO][\w-]{23,27}+\.[\w-]{6}\.[\w-]{27,}+",  # Discord
    r"eyJ[\w-]{6,}+(?:\.[\w-]*+){2}(?:\.[\w-]++\.[\w-]++)?",  # JWT and JWE
)

# A key may follow an escaped line break or a percent-encoded sign, as in logs and URLs, or Telegram's `/bot`.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=/bot))"
_PREFIXED = re.compile(
    _START
    + "(?:"
    + "|".join(rf"(?:{prefix})(?=[\w-]{{{n}}})" for prefix, n in PROVIDER_PREFIXES.items())
    + r")(?P<body>[\w-]++(?:[+/][\w-]{8,}+|\.[\w-]{9,}+)*+={0,2})",
    re.ASCII,
)
_SHAPED = re.compile(rf"{_START}(?:{'|'.join(PROVIDER_SHAPES)})(?![A-Za-z0-9])", re.ASCII)
# Long words are found in a copy of the text in which all their characters are alike, far faster than by a pattern.
_WORD_BYTES = bytes(ord("x" if re.match(r"[\w.:=/+~-]", chr(byte), re.ASCII) else " ") for byte in range(256))
_LONG_WORD = b"x" * 15
_MAY_BE_A_KEY = re.compile(r"\d|[a-z]{20}|[A-Z]{2}")
_UNKNOWN_KEY = re.compile(
    r"(?:(?<![\w+/.\\-])|(?<=\\[nrt]))(?!//)(?=[\w+/-]{0,200}?\d)[\w+/-]{32,200}+={0,2}(?![\w+/-]|\.\w)", re.ASCII
)
_SIGN = re.compile(r"[!#$%&@](?<=[A-Za-z0-9].)")
_BEFORE_SIGN = re.compile(r"(?<![\w!#$%&*+./?@\\^-])[A-Za-z0-9]++$", re.ASCII)
_AFTER_SIGN = re.compile(r"[\w!#$%&*@^]{1,32}+(?![\w=/(\[{-]|\.\w)", re.ASCII)
_NUMBERED = re.compile(
    r"[A-Za-z]++#\d++|[a-z]\w*+\$\d|.*%[0-9A-F]{2}.*|.*@(?:\dx|[0-9a-f]{6,})|\w++![A-Z$]{1,3}[\d$]++"
)
_PASSWORD_HASH = re.compile(r"\$(?:2[aby]|[156y]|apr1|argon2id?)\$[\w$=,./+]{20,}+")
_WORDS = re.compile(r"(?:(?:[a-z]{1,15}+|[A-Z]{1,15}+|\d{1,4}+)\d{0,2}+(?:[-_.]++|$))++")
_PLAIN_PREFIX = re.compile(r"sk[-_](?!ant-|proj-|live_|test_)|(?!gh|gl|xox|sk|rk|whsec)")

_KEY_BLOCK_START = re.compile(r"-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}")
_KEY_BLOCK_BODY = re.compile(
    r"(?:(?:\s|\\[nr]|[\"',>])*+"
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+|[A-Za-z0-9+/=]{16,}+))*+"
    r"(?:(?:(?!-{4})[\s\S]){0,400}+-{4,5} ?END [A-Z0-9 ]{0,30}KEY(?: BLOCK)? ?-{4,5})?"
)
# A private key without its PEM lines is known by its first bytes, which no certificate or public key has.
_BASE64_START = re.compile(r"[MbL](?<!(?<!\\)[A-Za-z0-9].)[\w+/-]{47}", re.ASCII)
_PRIVATE_BYTES = re.compile(
    rb"\x30(?:\x82..|\x81?.)\x02\x01[\x00\x01\x03][\x02\x04\x30]"  # DER: PKCS #1, #8 and #12, SEC 1 and DSA
    rb"|\x30.{1,3}\x30.{1,2}\x06.\x2a\x86\x48\x86\xf7\x0d\x01[\x05\x0c]"  # encrypted PKCS #8
    rb"|openssh-key-v1|-----BEGIN [A-Z ]*PRIVATE KEY",
    re.DOTALL,
)
_WRAP = r"""(?<!=)(?:\s|\\[nr]|["',>]|\+(?=\s))++"""
_LINE_END = r"""={0,2}+(?![\w-]|["']?:|\.\w)"""
# Its last line may be short, but is not a plain word.
_BASE64_REST = re.compile(
    rf"[\w+/-]*+={{0,2}}(?:(?:{_WRAP}[A-Za-z0-9+/]{{16,}}+{_LINE_END})++"
    rf"(?:{_WRAP}(?![A-Z]?[a-z]++(?![\w+/=]))[A-Za-z0-9+/]{{1,15}}+{_LINE_END})?)?",
    re.ASCII,
)
# The password runs to the last "@", since people do not escape the ones in it. A registry's token is far longer.
# The host may be left out, as for a socket.
_URL_PASSWORD = re.compile(
    r"://[^\s:/?#\"'<>]{0,128}+:(?!\d{1,5}[/?])"
    rf"((?:(?>{INNER_QUOTE}|[^\s\"'<>])){{1,256}}|[\w+/=%.-]++)@[\w\[${{/%:]"
)
_URL_TOKEN = re.compile(r"://([A-Za-z0-9_-]{24,}+)@")
_WEBHOOK = re.compile(
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
    r"|webhook\.office\.com/webhookb2)/([\w/@-]{16,}+)"
)


def spans(text: str) -> Iterator[Span]:
    """Where the secrets are. Spans may overlap."""
    mask, end = text.encode("ascii", "replace").translate(_WORD_BYTES) + b" ", 0
    while (start := mask.find(_LONG_WORD, end)) >= 0:
        end = mask.find(b" ", start)
        if _MAY_BE_A_KEY.search(text, start, end):
            yield from (key.span() for key in _PREFIXED.finditer(text, start, end) if not _is_name(key))
            yield from (key.span() for key in _SHAPED.finditer(text, start, end))
            if end - start >= 32:
                yield from (key.span() for key in _UNKNOWN_KEY.finditer(text, start, end) if _is_unknown_key(key))
    yield from _strong_passwords(text)
    yield from _base64_keys(text)
    if "$" in text:
        yield from (each.span() for each in _PASSWORD_HASH.finditer(text))
    if "PRIVATE KEY" in text:
        yield from _key_blocks(text)
    if "://" in text or "hooks" in text:
        for pattern in _URL_PASSWORD, _URL_TOKEN, _WEBHOOK:
            found = pattern.finditer(text)
            yield from (url.span(1) for url in found if not is_reference(url[1]) and url[1] != "password")


def _is_name(key: re.Match[str]) -> bool:
    """`npm_config_registry_url` starts like a key, but is made of words."""
    return bool(_PLAIN_PREFIX.match(key[0]) and _WORDS.fullmatch(key["body"]))


def _is_unknown_key(key: re.Match[str]) -> bool:
    """Long, random and in both cases, and neither said to be public nor one line of a certificate or an image."""
    text, value = key.string, key[0]
    cases = sum(map(str.isupper, value)), sum(map(str.islower, value))
    if min(cases) < len(value) / 6 or not is_generated(value) or is_public(text, key.start()):
        return False
    around = text[max(key.start() - 12, 0) : key.start()], text[key.end() : key.end() + 12]
    return not (re.fullmatch(r"[\w+/-]{11}\n", around[0]) or re.fullmatch(r"\n[\w+/]{11}", around[1]))


def _strong_passwords(text: str) -> Iterator[Span]:
    """A word with capitals, small letters, digits and signs is a password in any language, with or without a label."""
    end = 0
    for sign in _SIGN.finditer(text):
        if sign.start() >= end and (rest := _AFTER_SIGN.match(text, sign.start())):
            end = rest.end()
            if opening := _BEFORE_SIGN.search(text, max(sign.start() - 32, 0), sign.start()):
                value = opening[0] + rest[0]
                if is_strong(value) and not _NUMBERED.fullmatch(value):
                    yield opening.start(), end


def _base64_keys(text: str) -> Iterator[Span]:
    """Private keys as DER, in OpenSSH's format or as a PEM file that was encoded again, on one line or many."""
    position = 0
    while start := _BASE64_START.search(text, position):
        is_private = _PRIVATE_BYTES.match(base64.urlsafe_b64decode(start[0]))
        position = ((is_private and _BASE64_REST.match(text, start.end())) or start).end()
        if is_private:
            yield start.start(), position


def _key_blocks(text: str) -> Iterator[Span]:
    """PEM blocks, whole or cut short. A first line with nothing under it is no secret."""
    position = 0
    while start := _KEY_BLOCK_START.search(text, position):
        body = _KEY_BLOCK_BODY.match(text, start.end())
        position = body.end() if body else start.end()
        if position > start.end():
            yield start.start(), position
