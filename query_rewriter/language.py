"""Which language a query is in, by its script, its words and its letters. No model is loaded for it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from search_core.analysis import fold, words
from search_core.dictionary import Dictionary
from search_core.language_use import LanguageUse, trigram_codes

ENGLISH = "English"
#: Letters, and the languages that write with them, the likeliest first. The first entry that a text has counts.
#: A lone Greek letter is a symbol.
_SCRIPTS = {
    r"[\p{Hiragana}\p{Katakana}]": ("Japanese",),
    r"\p{Hangul}": ("Korean",),
    r"\p{Han}": ("Chinese", "Japanese"),
    r"[іїєґ]": ("Ukrainian", "Belarusian", "Kazakh"),
    r"\p{Cyrillic}{2}": ("Russian", "Ukrainian", "Bulgarian", "Serbian", "Macedonian", "Belarusian", "Kazakh"),
    r"[ٹڈڑںے]": ("Urdu",),
    r"[پچژگکی]": ("Persian", "Urdu"),
    r"\p{Arabic}": ("Arabic", "Persian", "Urdu"),
    r"\p{Hebrew}": ("Hebrew", "Yiddish"),
    r"\p{Greek}{3}": ("Greek",),
    r"\p{Devanagari}": ("Hindi", "Marathi", "Nepali"),
    r"\p{Bengali}": ("Bangla",),
    r"\p{Tamil}": ("Tamil",),
    r"\p{Thai}": ("Thai",),
    r"[\p{L}--[\p{Latin}\p{Greek}\p{Common}]]{2}": ("",),
}
_SCRIPT_PATTERNS = [(regex.compile(letters, regex.V1 | regex.I), own) for letters, own in _SCRIPTS.items()]
#: Later words and letters are not read, which bounds what a pasted text can cost.
_MAX_WORDS = 24
_MAX_LETTERS = 30
#: How much a word's use in the catalogue counts beside its general use.
_CATALOGUE_WEIGHT = 0.3
#: The share of a language's typed words that its list lacks, and how common one of those can be.
_UNLISTED = 0.02
_COMMONEST_UNLISTED = 3e-7
#: Every language borrows English terms, and English borrows names, at these shares of their use at home.
_FROM_ENGLISH = 0.02
_INTO_ENGLISH = 1e-4
#: How often English is typed with an accent, and with a slip that makes one given other word.
_ACCENTED = 0.01
_SLIP = 1e-3
#: A language that no course is written in counts as this share of the catalogue.
_UNSEEN_SHARE = 0.03
#: In powers of ten. By so much another language must explain a text better for it to be foreign, and by so much a
#: language may explain it worse and still be what the hint settles on.
_CONFIDENT = 1.2
_CONFIDENT_WITH_HINT = 0.3
_EITHER = 1.0


@dataclass(frozen=True)
class QueryLanguage:
    #: As in the language column. Empty is unknown.
    name: str = ""
    #: Confidently not English.
    is_foreign: bool = False


class LanguageDetector:
    """Naive Bayes over the words. Without `use`, which earlier bundles lack, it goes by the script alone."""

    def __init__(self, use: LanguageUse | None, general: Dictionary, near: Callable[[str], list[str]]) -> None:
        """`near` gives the words of which a word may be a slip."""
        self._use, self._general, self._near = use, general, near
        if use:
            self._catalogue = Dictionary(use.words)
            self._english = use.listed.index(ENGLISH)
            self._prior = np.log10([use.shares.get(name, 0) + _UNSEEN_SHARE for name in use.listed])

    def detect(self, text: str, hint: str = "") -> QueryLanguage:
        """`hint` is an ISO 639 code. It only settles a text that could be in several languages."""
        use = self._use
        hinted = use.names.get(hint, "") if use else ""
        for pattern, own in () if text.isascii() else _SCRIPT_PATTERNS:
            if pattern.search(text):
                shares = use.shares if use else {}
                return QueryLanguage(hinted if hinted in own else max(own, key=lambda one: shares.get(one, 0)), True)
        typed = [word for word in words(text)[:_MAX_WORDS] if word.isalpha()]
        if not use or not typed:
            return QueryLanguage(hinted)

        folded = [fold(word)[:_MAX_LETTERS] for word in typed]
        general = self._general_use(folded, use)
        shares = general + _CATALOGUE_WEIGHT * self._catalogue.frequencies(folded)
        if not text.isascii():
            shares[self._english] *= [1 if word.isascii() else _ACCENTED for word in typed]
        scores = self._scores(shares)
        if scores.argmax() != self._english:  # which keeps the search for slips from most English queries
            self._allow_for_slips(typed, folded, shares)
            scores = self._scores(shares)
        lead = scores - scores[self._english]

        if hinted and self._could_be(hinted, scores, general, use):
            return QueryLanguage(
                hinted, hinted in use.listed and bool(lead[use.listed.index(hinted)] > _CONFIDENT_WITH_HINT)
            )
        likelihoods = scores + self._prior
        if is_foreign := bool(lead.max() > _CONFIDENT):
            likelihoods[self._english] = -np.inf
        return QueryLanguage(use.listed[likelihoods.argmax()], is_foreign)

    def _general_use(self, folded: list[str], use: LanguageUse) -> NDArray[np.float64]:
        """Each word's share of each language's text. One that is not listed gets a share by how it is spelt."""
        starts = np.cumsum([0, *(len(word) + 2 for word in folded[:-1])])
        letters = use.letters[trigram_codes("  " + "  ".join(folded) + " ")]
        spelt = 10.0 ** np.add.reduceat(letters, starts, dtype=np.float64).T
        return np.maximum(self._general.frequencies(folded), np.minimum(_UNLISTED * spelt, _COMMONEST_UNLISTED))

    def _scores(self, shares: NDArray[np.float64]) -> NDArray[np.float64]:
        borrowing = np.maximum(shares, _FROM_ENGLISH * shares[self._english])
        borrowing[self._english] += _INTO_ENGLISH * shares.max(axis=0)
        scores: NDArray[np.float64] = np.log10(borrowing).sum(axis=1)
        return scores

    def _allow_for_slips(self, typed: list[str], folded: list[str], shares: NDArray[np.float64]) -> None:
        english = shares[self._english]
        for at, word in enumerate(folded):
            if typed[at].isascii() and english[at] < _COMMONEST_UNLISTED and (near := self._near(word)):
                meant = self._general.frequencies(near) + _CATALOGUE_WEIGHT * self._catalogue.frequencies(near)
                shares[:, at] += _SLIP * meant.max(axis=1)

    def _could_be(
        self, language: str, scores: NDArray[np.float64], general: NDArray[np.float64], use: LanguageUse
    ) -> bool:
        """General use counts by itself too, since a catalogue has "python" only in the languages of its courses."""
        for own in scores, self._scores(general):
            # With no list of the language's words, it could be a text that most languages share.
            score = own[use.listed.index(language)] if language in use.listed else np.median(own)
            if own.max() - score < _EITHER:
                return True
        return False
