"""The words that label a secret, in the world's main languages."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal, NamedTuple

Kind = Literal["password", "token", "key", "login"]
"""People choose a `password`, so any word can be one. Machines choose a `token`, which never reads well.

A `key` is secret only when its value is plainly random. A `login` only says that a password may be near.
"""

# Patterns for lower-case text. Each starts with a plain letter, by which the scan finds it quickly.
ENGLISH: dict[Kind, str] = {
    "password": r"pass[_-]?(?:word|wd|phrase|code) pass pwd? psk pswd",
    "token": r"secret(?:[_-]?key(?:[_-]?base)?)? token credential cred auth bearer",
    "key": r"key(?:-data)? pat sig signature salt pepper session[_-]?id sessid cookie hmac",
    "login": r"log(?:ged|ging)?.?(?:in|on)(?:to)? sign.?in user.?name wi-?fi unlock decrypt",
}
# Stems, since most of these languages inflect. A `.` stands for a space or a hyphen.
OTHER_LANGUAGES: dict[Kind, str] = {
    "password": """
        passwort passwört kennwort wachtwoord lösenord passord adgangskode kodeord salasan contraseñ
        contrasen pasahitz wagwoord clave senha palavra.passe mot.de.passe mdp(?![a-z]) parola parolă parole hasł
        haslo hesl jelsz slaptažod parool lykilorð fjalëkalim lozink geslo şifre sifre sandi kata.laluan
        mật.khẩu mat.khau nenosiri nywila iphasiwedi парол лозинк κωδικ סיסמ كلمة.(?:ال)?مرور كلمة.(?:ال)?سر
        باسورد رمز پسورد گذرواژه پاس.?ورڈ पासवर्ड পাসওয கடவுச்சொல் పాస్ પાસવર્ડ ಪಾಸ್ പാസ് ਪਾਸਵਰਡ የይለፍ
        รหัสผ่าน 密码 密碼 口令 パスワード パスフレーズ 暗証番号 合言葉 비밀번호 비번 암호(?!화) 패스워드
    """,
    "token": """
        jeton segredo secreto segreto geheim sekret токен секрет توكن توکن टोकन টোকেন โทเค 令牌 密钥 秘钥 密鑰 金鑰
        トークン シークレット 토큰 시크릿
    """,
    "key": """
        schlüssel sleutel nyckel nøgle nøkkel avain clé clef llave chave chiave cheia klucz klíč kulcs
        anahtar kunci khóa khoá ключ κλειδ מפתח مفتاح کلید कुंजी คีย์ キー 鍵 키
    """,
    "login": """
        zugang anmeld einlogg inlog identifiant connexion credenci credenzial usuario usuário acceso acesso
        accesso giriş логин доступ 登录 登入 账号 帳號 ログイン パス 로그인 계정 đăng.nhập
    """,
}
# With one of these before it, a key is as secret as a token.
_KEY_QUALIFIER = re.compile(
    r"(?:api|access|priv|private|signing|encryption|master|licen[cs]e|account|auth|app|application|client|admin"
    r"|service|role|shared|session|subscription|deploy|consumer|webhook|storage|write|stream)[ _.-]?$"
)
# These are also the ends of other words: bypass, compat, monkey.
_SHORT = {"pass", "pwd", "psk", "cred", "auth", "pat", "sig", "mdp", "sandi", "clave", "clé", "avain"}
_GLUED = re.compile(r"(?:db|ssh|key|store|require|user|admin|root|smtp|ftp|master|mail|proxy)$")
_ENGLISH_END = re.compile(r"s?(?:_?\d{1,2}|_(?:prod|production|dev|staging|test|live|old|new|value|b64))?(?![a-z0-9_])")
_LETTER = re.compile(r"[^\W\x00-\x7f]")
_INFLECTION = re.compile(r"[a-zà-ɏа-яіїєά-ώ]{0,6}+")


class Label(NamedTuple):
    start: int
    end: int
    kind: Kind
    english: bool


@cache
def _scanner(*, ascii_only: bool) -> re.Pattern[str]:
    """Words are grouped by their first letter, which is several times faster than one list of them."""
    by_initial: dict[str, list[str]] = {}
    for table, end in (OTHER_LANGUAGES, ""), (ENGLISH, f"(?={_ENGLISH_END.pattern})"):
        for word in " ".join(table.values()).split():
            if word.isascii() or not ascii_only:
                by_initial.setdefault(word[0], []).append(word[1:] + end)
    return re.compile("|".join(f"{initial}(?:{'|'.join(rests)})" for initial, rests in by_initial.items()))


@lru_cache(maxsize=1024)
def _kind_of(word: str) -> tuple[Kind, bool]:
    tables = ((kind, table) for table in (ENGLISH, OTHER_LANGUAGES) for kind in table)
    return next((kind, table is ENGLISH) for kind, table in tables if re.fullmatch("|".join(table[kind].split()), word))


def find(text: str, lower: str) -> Iterator[Label]:
    """Each label in `text`, of which `lower` is the lower case, letter for letter."""
    for word in _scanner(ascii_only=text.isascii() or not _LETTER.search(lower)).finditer(lower):
        start, (kind, english) = word.start(), _kind_of(word[0])
        end = (_ENGLISH_END if english else _INFLECTION).match(lower, word.end())
        before = lower[max(start - 16, 0) : start]
        starts_a_hump = text[start].isupper() and text[start - 1].islower()
        is_part = before[-1:].isascii() and before[-1:].isalpha() and not starts_a_hump
        if end is None or (is_part and word[0] in _SHORT and not _GLUED.search(before)):
            continue
        if kind == "key" and word[0] not in ("pat", "sig") and _KEY_QUALIFIER.search(before):
            kind = "token"
        yield Label(start, end.end(), kind, english)
