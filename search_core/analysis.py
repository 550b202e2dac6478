"""Text to index terms. It runs in our process for courses and queries alike, so every engine matches alike."""

import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache, partial

import regex
import Stemmer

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
_IS_CYRILLIC = regex.compile(r"\p{Cyrillic}")
# In other scripts a mark makes another letter, so it stays.
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}е]\p{Mn}*)\p{Mn}")
_LIGATURES = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "’": "'", "♯": "#"})
_BRITISH_ISE = regex.compile(r"(?<=\w\w[^cv][iy])s(?=(?:e|es|ed|er|ers|ing|ation|ations|ational)$)")
#: What a singular and its plural come to, in the order tried. Cities and movies, or boxes and caches, look alike as
#: plurals, so the first two rules also shorten a singular.
_ENGLISH_PLURALS = (
    (regex.compile(r"ies?$"), "y"),
    (regex.compile(r"(?<=[osxz]|[cs]h)es?$"), ""),
    (regex.compile(r"s$"), ""),
)
_AMPERSAND = regex.compile("[&＆]")
#: A cluster's analyser splits a longer token, which a query would then never match.
_MAX_TERM = 60

STOP_WORDS = frozenset(
    """a about am an and any are as at be been by can could did do does for from had has have how i if in into
    is it its me my of on or our should so some such than that the their them there these they this those to
    was we were what when where which who why will with would you your""".split()  # noqa: SIM905
)
STEMMERS = (*Stemmer.algorithms(), "none")


def fold(word: str) -> str:
    """The word without case, accents or a possessive ending."""
    if word.isascii():
        return word.lower().removesuffix("'s")
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", word).casefold())
    return unicodedata.normalize("NFC", bare).translate(_LIGATURES).removesuffix("'s")


def words(text: str) -> list[str]:
    return WORD.findall(text)


def words_and_breaks(text: str) -> list[str]:
    """The words, with an empty string wherever punctuation ends a phrase."""
    return _WORD_OR_BREAK.findall(text)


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


class Analyzer:
    """Stems Cyrillic words as Russian and all others in `language`, so that a query needs no language."""

    def __init__(self, language: str = "english", *, exact_forms: bool = True) -> None:
        self.language = language
        self._exact_forms = exact_forms
        self._stemmer = None if language == "none" else Stemmer.Stemmer(language, 0)
        self._russian = Stemmer.Stemmer("russian", 0)
        self._stemming = threading.Lock()  # a Snowball stemmer keeps state between calls
        self.word_terms = lru_cache(maxsize=1 << 17)(self._word_terms)
        self._exact_word_terms = lru_cache(maxsize=1 << 17)(partial(self._word_terms, exact=True))

    def terms(self, text: str) -> list[str]:
        word_terms = self.word_terms
        return [term for word in words(text) for term in word_terms(word)]

    def exact_terms(self, text: str) -> tuple[str, ...]:
        """What quotes and exclusions match. There are none for an index that was written without them."""
        if not self._exact_forms:
            return ()
        return tuple(term for word in words(_AMPERSAND.sub(" and ", text)) for term in self._exact_word_terms(word))

    def exact_form(self, word: str) -> str:
        """One spelling for a folded word and its plural. In a language without rules for that, it is the stem.

        An ending is taken off only if the stem stays, which keeps "news" from "new".
        """
        stem = self._stem(word)
        if self.language not in ("english", "porter") or _IS_CYRILLIC.match(word):
            return stem
        word = self._respelt(word)
        shorter = (ending.sub(other, word) for ending, other in _ENGLISH_PLURALS if ending.search(word))
        return next((form for form in shorter if self._stem(form) == stem), word)

    def _word_terms(self, word: str, *, exact: bool = False) -> tuple[str, ...]:
        folded = fold(word)
        if is_unspaced(word):
            return tuple(_pairs(folded))
        form = self.exact_form if exact else self._stem
        return tuple(form(part)[:_MAX_TERM] for part in folded.split())

    def _respelt(self, word: str) -> str:
        return _BRITISH_ISE.sub("z", word) if self.language == "english" else word

    def _stem(self, word: str) -> str:
        if self._stemmer is None or not word.isalpha():
            return word
        word = self._respelt(word)
        with self._stemming:
            return (self._russian if _IS_CYRILLIC.match(word) else self._stemmer).stemWord(word)


def _pairs(run: str) -> Iterator[str]:
    return (run[start : start + 2] for start in range(max(1, len(run) - 1)))
