"""Which language a query is in, by its script, its words and its letters. No model is loaded for it."""

import copy
from collections.abc import Callable, Sequence
from itertools import accumulate, compress

import msgspec
import numpy as np
import regex
from numpy.typing import NDArray

from search_core.analysis import fold, words
from search_core.dictionary import Dictionary
from search_core.language_use import LanguageUse, trigram_codes

ENGLISH = "English"
#: A row for each language, with each word's share of its text.
Shares = NDArray[np.float64]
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
#: The share of a language's typed words that its list lacks, and how common one of those can be.
_UNLISTED = 0.02
_COMMONEST_UNLISTED = 1e-6
#: Any word of so few letters may be a name or initials in English, at this share of its use elsewhere.
_SHORT_NAME = 4
_SHORT_INTO_ENGLISH = 0.02
#: A word that is rarer than this in English is a term or a name, which other languages have too.
_RARE_TERM = 2e-7
#: Every language borrows English terms, and English borrows names, at these shares of their use at home.
_FROM_ENGLISH = 0.02
_INTO_ENGLISH = 1e-4
#: How often English is typed with an accent, and how often a slip makes one given other word.
_ACCENTED = 0.01
_SLIP = 0.01
#: A language that no course is written in counts as this share of the catalogue.
_UNSEEN_SHARE = 0.03
#: In powers of ten, by how much another language must explain a text better for it to be foreign.
_CONFIDENT = 1.3
_CONFIDENT_WITH_HINT = 0.5
#: In powers of ten, by how much a language may explain a text worse and still be what the hint settles on.
_EITHER = 1.0
#: So many words are weighed at once, which bounds the memory that it takes.
_BATCH = 2000


class QueryLanguage(msgspec.Struct, frozen=True):
    #: As in the language column. Empty is unknown.
    name: str = ""
    #: Confidently not English.
    is_foreign: bool = False


class LanguageDetector:
    """Naive Bayes over the words. Without `use`, which earlier bundles lack, it goes by the script alone."""

    def __init__(self, use: LanguageUse | None, general: Dictionary, near: Callable[[str], list[str]]) -> None:
        """`near` gives the words of which a word may be a slip."""
        self._use, self._general, self._near = use, general, near
        #: The `_word_leads` of some common words, a row each.
        self._leads: Shares = np.empty((0, 0))
        self._rows: dict[str, int] = {}
        if use:
            self._catalogue = Dictionary(use.words)
            self._english = use.listed.index(ENGLISH)
            self._other_scripts = np.isin(use.listed, [name for own in _SCRIPTS.values() for name in own])
            self._prior = np.log10([use.shares.get(name, 0) + _UNSEEN_SHARE for name in use.listed])

    def with_near(self, near: Callable[[str], list[str]]) -> "LanguageDetector":
        other = copy.copy(self)
        other._near = near
        return other

    def warm(self, common: Sequence[str]) -> None:
        """Weighs these folded words ahead, so that an English text made of them needs only a sum."""
        plain = [word for word in common if word.isascii() and word.isalpha() and len(word) <= _MAX_LETTERS]
        if not self._use or not plain:
            return
        weighed, leads = list[str](), []
        for start in range(0, len(plain), _BATCH):
            batch = plain[start : start + _BATCH]
            _, known, spelt = self._shares(batch, batch, self._use)
            is_no_slip = known[self._english] >= _COMMONEST_UNLISTED
            weighed += compress(batch, is_no_slip)
            leads.append(self._word_leads(batch, np.maximum(known, spelt)).T[is_no_slip])
        self._leads = np.concatenate(leads)
        self._rows = {word: row for row, word in enumerate(weighed)}

    def detect(self, text: str, hint: str = "") -> QueryLanguage:
        """`hint` is an ISO 639 code. It only settles a text that could be in several languages."""
        use = self._use
        hinted = use.names.get(hint, "") if use else ""
        for pattern, names in () if text.isascii() else _SCRIPT_PATTERNS:
            if pattern.search(text):
                shares = use.shares if use else {}
                return QueryLanguage(
                    hinted if hinted in names else max(names, key=lambda one: shares.get(one, 0)), True
                )
        typed = [word for word in words(text)[:_MAX_WORDS] if word.isalpha()]
        if not use or not typed:
            return QueryLanguage(hinted)

        if hinted in ("", ENGLISH) and text.isascii() and (likeliest := self._by_common_words(typed, use)):
            return QueryLanguage(hinted or likeliest)

        folded = [fold(word)[:_MAX_LETTERS] for word in typed]
        general, known, spelt = self._shares(typed, folded, use)
        lead = self._word_leads(typed, np.maximum(known, spelt)).sum(axis=1)
        slips = np.zeros_like(known)
        if lead.max() > 0 or hinted not in ("", ENGLISH):  # which spares most English queries the search for slips
            slips = self._as_slips(folded, known)
            known = known + slips
            lead = self._word_leads(typed, np.maximum(known, spelt)).sum(axis=1)

        own = use.listed.index(hinted) if hinted in use.listed else None
        is_foreign = bool(lead.max() > _CONFIDENT)
        if own is not None and lead[own] > max(_CONFIDENT_WITH_HINT, lead.max() - _EITHER):
            return QueryLanguage(hinted, True)
        if hinted and not is_foreign and self._is_shared(general, slips, own):
            return QueryLanguage(hinted)
        likelihoods = lead + self._prior
        if is_foreign:
            likelihoods[self._english] = -np.inf
        best = int(likelihoods.argmax())
        if is_foreign and (known[best] > spelt[best]).mean() < 0.5:  # letters alone name no language
            return QueryLanguage(hinted if own is None else "", True)
        return QueryLanguage(use.listed[best], is_foreign)

    def _by_common_words(self, typed: list[str], use: LanguageUse) -> str:
        """Empty unless every word was weighed ahead, and the text is not foreign."""
        rows = [row for word in typed if (row := self._rows.get(word.lower())) is not None]
        if len(rows) < len(typed):
            return ""
        lead = self._leads[rows[0]]
        for row in rows[1:]:
            lead = lead + self._leads[row]
        return "" if max(lead.tolist()) > _CONFIDENT else use.listed[(lead + self._prior).argmax()]

    def _shares(self, typed: list[str], folded: list[str], use: LanguageUse) -> tuple[Shares, Shares, Shares]:
        """By general use, by that and the catalogue's, and by spelling alone."""
        general = self._general.frequencies(folded)
        known, spelt = self._with_catalogue(general, folded), _by_spelling(folded, use)
        if short := [at for at, word in enumerate(typed) if len(word) <= _SHORT_NAME and word.isascii()]:
            names = np.maximum(_SHORT_INTO_ENGLISH * general.max(axis=0), _COMMONEST_UNLISTED)
            spelt[self._english, short] = names[short]
        return general, known, spelt

    def _with_catalogue(self, general: Shares, folded: list[str]) -> Shares:
        """A word that English courses use much is a subject, and as much likelier in every language that has it."""
        used = self._catalogue.frequencies(folded)
        shared = np.minimum(general / np.maximum(general[self._english], _COMMONEST_UNLISTED), 1)
        known: Shares = general + np.maximum(used, shared * used[self._english])
        return known

    def _word_leads(self, typed: list[str], shares: Shares) -> Shares:
        """By how many powers of ten each language explains each word better than English."""
        english = shares[self._english] * [1 if word.isascii() else _ACCENTED for word in typed]
        ratios = np.maximum(shares, _FROM_ENGLISH * english) / (english + _INTO_ENGLISH * shares.max(axis=0))
        leads: Shares = np.log10(ratios)
        leads[self._english], leads[self._other_scripts] = 0, -np.inf
        return leads

    def _as_slips(self, folded: list[str], known: Shares) -> Shares:
        shares = np.zeros_like(known)
        for at, word in enumerate(folded):
            if known[self._english, at] < _COMMONEST_UNLISTED and (near := self._near(word)):
                shares[:, at] = _SLIP * (self._general.frequencies(near) + self._catalogue.frequencies(near)).max(1)
        return shares

    def _is_shared(self, general: Shares, slips: Shares, language: int | None) -> bool:
        """Whether the language uses the words about as often as English. One with no list does as most others do."""
        own, own_slips = (np.median(one, axis=0) if language is None else one[language] for one in (general, slips))
        english = general[self._english]
        if (slips[self._english] > english + own + own_slips).any():  # misspelt English
            return False
        ratios = np.maximum(own, _RARE_TERM) / np.maximum(english, _RARE_TERM)
        return bool(np.log10(np.minimum(ratios, 1)).sum() > -_EITHER)


def _by_spelling(folded: list[str], use: LanguageUse) -> Shares:
    """What each word's share would be if a language's list only happened to lack it."""
    starts = list(accumulate([len(word) + 2 for word in folded[:-1]], initial=0))
    letters = use.letters[trigram_codes("  " + "  ".join(folded) + " ")]
    spelt: Shares = 10.0 ** np.add.reduceat(letters, starts, dtype=np.float64).T
    return np.minimum(_UNLISTED * spelt, _COMMONEST_UNLISTED)
