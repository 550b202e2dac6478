"""Text to words, and one spelling for each. `search_core.analyzer` makes index terms of them."""

import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache

import regex

# Scripts written without spaces between words, or with endings glued on. They are indexed as character pairs.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}ーｰﾞﾟ\u3099\u309a"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]"
_ALPHANUMERIC = rf"[[\p{{L}}\p{{M}}\p{{Nd}}]--[{_UNSPACED}]]"

WORD = regex.compile(
    rf"""
      {_LETTER}{{2}} (?: {_LETTER}++ (?=\d) | (?=\d\d) )                  # CS229 and HTML5 split; 3D and CO2 do not
    | {_ALPHANUMERIC}+ (?: ['’][sS]\b | \+\+ | (?<=\b[A-Za-z])[\#♯] )?    # women's, C++, C#
    | (?i: (?<=^|\W|asp|vb|ado) \.net (?!\p{{L}}) )
    | [{_UNSPACED}]+
    """,
    regex.VERBOSE | regex.V1,
)
_WORD_OR_BREAK = regex.compile(rf"({WORD.pattern}) | [^\w\s'’&-] | (?<!\S)[-&]", WORD.flags)
_IS_UNSPACED = regex.compile(f"[{_UNSPACED}]")
# In other scripts a mark makes another letter, so it stays.
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}е]\p{Mn}*)\p{Mn}")
_LIGATURES = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "’": "'", "♯": "#"})

STOP_WORDS = frozenset(
    """a about am an and any are as at be been by can could did do does for from had has have how i if in into
    is it its me my of on or our should so some such than that the their them there these they this those to
    was we were what when where which who why will with would you your""".split()  # noqa: SIM905
)


def fold(word: str) -> str:
    """The word without case, accents or a possessive ending."""
    if word.isascii():
        return word.lower().removesuffix("'s")
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", word).casefold())
    return unicodedata.normalize("NFC", bare).translate(_LIGATURES).removesuffix("'s")


def words(text: str) -> list[str]:
    return text.split() if _is_plain(text) else WORD.findall(text)


def words_and_breaks(text: str) -> list[str]:
    """The words, with an empty string wherever punctuation ends a phrase."""
    return text.split() if _is_plain(text) else _WORD_OR_BREAK.findall(text)


def with_each_word(text: str, change: Callable[[str], str]) -> str:
    """What lies between the words stays as it is."""
    if _is_plain(text):
        return " ".join([word and change(word) for word in text.split(" ")])
    return WORD.sub(lambda word: change(word[0]), text)


def words_with_starts(text: str) -> Iterator[tuple[str, int]]:
    if not _is_plain(text):
        yield from ((word[0], word.start()) for word in WORD.finditer(text))
        return
    start = 0
    for word in text.split(" "):
        if word:
            yield word, start
        start += len(word) + 1


def _is_plain(text: str) -> bool:
    """Most queries are ASCII letters and spaces, which need no pattern to tell their words."""
    return text.isascii() and text.replace(" ", "").isalpha()


@lru_cache(maxsize=1 << 17)
def singular(word: str) -> str:
    """The folded word without an English plural ending. A stem would make "marketing" and "market" one name."""
    word = fold(word)
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is", "ics")):
        return word
    return word[:-3] + "y" if word.endswith("ies") else word[: -2 if word.endswith(("sses", "xes", "shes")) else -1]


def name_key(text: str) -> str:
    """One spelling for a keyword or a name."""
    return " ".join(map(singular, words(text)))


def is_unspaced(word: str) -> bool:
    return not word.isascii() and _IS_UNSPACED.match(word) is not None


def code_key(text: str) -> str:
    """One spelling for a course code: `CS-229`, `cs 229` and `CS229` agree."""
    return "".join(map(fold, words(text)))
