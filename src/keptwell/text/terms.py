"""The terms that the keyword index holds and that a query looks for. Both engines share them."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import chain

import Stemmer

# English forms that a stemmer cannot join: "bought" should be found by "buy".
# Forms that are also other common words (left, saw, found, lay, bit, rose) are left out.
_FORMS = """
    become became; begin began begun; bend bent; blow blew blown; break broke broken; bring brought; build built;
    burn burnt; buy bought; catch caught; child children; choose chose chosen; come came; deal dealt; dig dug;
    draw drew drawn; drink drank drunk; drive drove driven; eat ate eaten; fall fell fallen; feed fed; feel felt;
    fight fought; fly flew flown; foot feet; forget forgot forgotten; freeze froze frozen; get got gotten;
    give gave given; go went gone goes; grow grew grown; hang hung; hear heard; hide hid hidden; hold held;
    index indices; keep kept; know knew known; lead led; learn learnt; lend lent; lose lost; make made; man men;
    mean meant; meet met; mouse mice; override overrode overridden; pay paid; rebuild rebuilt;
    rewrite rewrote rewritten; ride rode ridden; run ran; say said; see seen; seek sought; sell sold; send sent;
    shoot shot; show shown; sing sang sung; sit sat; sleep slept; speak spoke spoken; spend spent;
    stand stood; steal stole stolen; stick stuck; swim swam swum; take took taken; teach taught; tell told;
    think thought; throw threw thrown; tooth teeth; understand understood; wake woke woken; wear wore worn; win won;
    woman women; write wrote written
"""
BASE_FORMS = {form: words[0] for words in map(str.split, _FORMS.split(";")) for form in words[1:]}

STOP_WORDS = frozenset(
    """a about above after again against all also am an and any are aren as at be because been before being below
    between both but by can could couldn d did didn do does doesn doing don down during each few for from further had
    hadn has hasn have haven having he her here hers herself him himself his how i if in into is isn it its itself just
    ll m me might more most must my myself no nor not of off on once only or other our ours ourselves out over own re s
    same shall she should shouldn so some such t than that the their theirs them themselves then there these they this
    those through to too under until up us ve very was wasn we were weren what when where which while who whom whose why
    will with would wouldn you your yours yourself yourselves""".split()  # noqa: SIM905
)

_CJK = "\u1100-\u11ff\u3005\u3040-\u30ff\u3130-\u318f\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
_UNSPACED = _CJK + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # and Thai, Lao, Burmese, Khmer
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"  # \w leaves out the vowel signs of Indic scripts
_TOKEN = re.compile(
    rf"(?P<unspaced>[{_UNSPACED}]+)"
    r"|(?P<flag>(?<![^\s`'\"(\[])--?[A-Za-z][A-Za-z0-9-]*)"
    rf"|(?P<word>{_LETTER}+(?:[.-]{_LETTER}+)*(?:(?:\+\+|#)(?![A-Za-z]))?)"
    r"|(?P<symbol>[\u2600-\u27bf\U0001f300-\U0001faff]|\?\?=?|\?\.|[=!]==|&&|\|\||=>|->|::|:=|<=>|\|>)"
)
_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\x00-\x7f]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_OTHER_SCRIPTS = re.compile(r"[^\W\x00-\u024f\u1e00-\u1eff]")
_LONGEST = 64
_stemmers = threading.local()


def index_terms(text: str) -> list[str]:
    """Every term of a stored text, in order and with repeats. A text of stop words alone keeps them."""
    # No term spans a space, and most of what stands between spaces has been seen before.
    pieces = (text if text.isascii() else unicodedata.normalize("NFKC", text)).split()
    found = [_piece_terms(each) if len(each) <= _LONGEST else _terms(each, single_characters=True) for each in pieces]
    return list(chain.from_iterable(found)) or _terms(text, keep_stop_words=True)


def query_terms(text: str) -> list[str]:
    """The distinct terms of a query. No character has a special meaning."""
    return list(dict.fromkeys(_terms(text) or _terms(text, keep_stop_words=True)))


def _terms(text: str, *, single_characters: bool = False, keep_stop_words: bool = False) -> list[str]:
    found: list[str] = []
    for unspaced, flag, word, symbol in _TOKEN.findall(text if text.isascii() else unicodedata.normalize("NFKC", text)):
        if word:
            found += _word_terms(word, keep_stop_words) if len(word) <= 4 * _LONGEST else [_fold(word)[:_LONGEST]]
        elif flag:
            found.append(flag.lower()[:_LONGEST])
            if flag.startswith("--"):
                found += _word_terms(flag[2 : 4 * _LONGEST], False)
        elif unspaced:
            found += [unspaced[i : i + 2] for i in range(len(unspaced) - 1)]
            if single_characters or len(unspaced) == 1:
                found += unspaced
        else:
            found.append(symbol)
    return found


@lru_cache(maxsize=20_000)
def _piece_terms(piece: str) -> tuple[str, ...]:
    return tuple(_terms(piece, single_characters=True))


@lru_cache(maxsize=20_000)
def _word_terms(word: str, keep_stop_words: bool) -> tuple[str, ...]:
    """A plain word gives its stem; `getUserById`, `ERR_CONN_RESET` and `date-fns` give themselves and their parts."""
    whole = _fold(word)
    if whole in STOP_WORDS and not keep_stop_words:
        return ()
    if word[-1] in "+#" or re.fullmatch(r"[\d.]+|[0-9a-f]{7,}", whole):
        return (_stem(whole),)
    pieces = [piece for piece in re.split(r"[._-]+", word) if piece]
    parts = [_fold(part) for piece in pieces for part in (_PARTS.findall(piece) if piece.isascii() else [piece])]
    if len(parts) == 1:
        return (_stem(parts[0]),)
    kept = [part for part in (*map(_fold, pieces), *parts) if part not in STOP_WORDS]
    return tuple(dict.fromkeys(term for term in map(_stem, ["".join(parts), *kept]) if term))


def _fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_UNACCENTED)


def _stem(word: str) -> str:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english", 0)  # a stemmer is not thread-safe
    return str(_stemmers.english.stemWord(BASE_FORMS.get(word, word)))[:_LONGEST]


def is_latin(text: str) -> bool:
    """Whether at least three quarters of it is in the Latin script."""
    return text.isascii() or len(_OTHER_SCRIPTS.findall(text[:400])) <= len(text[:400]) / 4
