"""Text to index terms. It runs in our process for courses and queries alike, so every engine matches alike."""

from collections.abc import Iterator, Mapping
from functools import lru_cache, partial

import regex

from search_core.analysis import fold, is_unspaced, words
from search_core.morphology import PLURAL_ENDINGS, RUSSIAN_CASES, plain_letters, snowball_stem

_IS_CYRILLIC = regex.compile(r"\p{Cyrillic}")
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
CACHED_NAMES = 1 << 15


class Analyzer:
    """A word's term depends on the word alone: Cyrillic is stemmed as Russian, and all else in `language`.

    A query therefore finds its own words in a course in any language. `WordForms` adds their other forms.
    """

    def __init__(
        self, language: str = "english", simplified: Mapping[int, str] | None = None, *, exact_forms: bool = True
    ) -> None:
        """`simplified` maps traditional Chinese characters. Without it, terms are those of a bundle that has no
        `WordForms`: letters keep their variants, and outside English an exact form is a stem.
        """
        self.language = language
        self.simplified = simplified
        self._exact_forms = exact_forms
        self.word_terms = lru_cache(maxsize=1 << 17)(self._word_terms)
        self._exact_word_terms = lru_cache(maxsize=1 << 17)(partial(self._word_terms, exact=True))
        #: The distinct terms of a keyword or a name, in sorted order.
        self.name_terms = lru_cache(maxsize=CACHED_NAMES)(self._name_terms)

    def terms(self, text: str) -> list[str]:
        word_terms = self.word_terms
        return [term for word in words(text) for term in word_terms(word)]

    def exact_terms(self, text: str) -> tuple[str, ...]:
        """What quotes and exclusions match. There are none for an index that was written without them."""
        if not self._exact_forms:
            return ()
        return tuple(term for word in words(_AMPERSAND.sub(" and ", text)) for term in self._exact_word_terms(word))

    def fold(self, word: str) -> str:
        """Also without the variants of Arabic, Hebrew and Chinese writing."""
        if word.isascii() or self.simplified is None:
            return fold(word)
        return plain_letters(fold(word)).translate(self.simplified)

    def exact_form(self, word: str) -> str:
        """One spelling for a folded word and its English plural or Russian cases.

        An ending is taken off only if the stem stays, which keeps "news" from "new". A word of a language in
        PLURAL_ENDINGS stays whole, since the query brings its plural. In any other language this is the stem.
        """
        stem, has_forms = self._stem(word), self.simplified is not None
        if _IS_CYRILLIC.match(word):
            cuts = (cut for cut in range(len(stem), len(word)) if word[cut:] in RUSSIAN_CASES)
            return word[: next(cuts, None)] if has_forms else stem
        if self.language not in ("english", "porter"):
            return word if has_forms and self.language in PLURAL_ENDINGS else stem
        word = self._respelt(word)
        shorter = (ending.sub(other, word) for ending, other in _ENGLISH_PLURALS if ending.search(word))
        return next((form for form in shorter if self._stem(form) == stem), word)

    def _word_terms(self, word: str, *, exact: bool = False) -> tuple[str, ...]:
        folded = self.fold(word)
        if is_unspaced(word):
            return tuple(_pairs(folded))
        form = self.exact_form if exact else self._stem
        return tuple(form(part)[:_MAX_TERM] for part in folded.split())

    def _name_terms(self, name: str) -> tuple[str, ...]:
        return tuple(sorted(set(self.terms(name))))

    def _respelt(self, word: str) -> str:
        return _BRITISH_ISE.sub("z", word) if self.language == "english" and ("is" in word or "ys" in word) else word

    def _stem(self, word: str) -> str:
        if self.language == "none" or not word.isalpha():
            return word
        is_russian = not word.isascii() and _IS_CYRILLIC.match(word)
        return snowball_stem(self._respelt(word), "russian" if is_russian else self.language)


def _pairs(run: str) -> Iterator[str]:
    return (run[start : start + 2] for start in range(max(1, len(run) - 1)))
