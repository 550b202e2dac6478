"""What general word lists know. Working it out takes seconds, so it is kept in the user's cache."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from importlib.metadata import version
from itertools import islice

import numpy as np
import wordfreq
from babel import Locale
from numpy.typing import NDArray

from search_core.accents import Accents, accent_entries
from search_core.analysis import STOP_WORDS, fold
from search_core.dictionary import Entries, dictionary_entries, english_words, joined
from search_core.inference.store import derived
from search_core.language_use import TRIGRAMS, trigram_codes

#: The commonest words that a typo may be corrected to. Further down, a frequency list is mostly names and typos.
_COMMON_WORDS = 70_000
#: Of each other language: enough to tell a foreign word from a typo, at eight bytes a word in every bundle.
_FOREIGN_WORDS = 40_000
#: Of each language, those whose accents are restored. They take 3 MB in every bundle.
_ACCENTED_WORDS = 20_000
#: Of a main language: enough for the inflected forms that its courses happen to lack.
_MAIN_WORDS = 200_000
_FOREIGN = (
    *("en", "es", "fr", "de", "pt", "it", "nl", "pl", "ro", "tr", "id", "sv", "cs", "vi", "fil", "ru"),
    # Close relatives of large languages, whose words would otherwise pass for misspellings.
    *("uk", "bg", "ca"),
)
#: A language's letters are those that several of its commonest words have. Fewer may be borrowed words.
_ALPHABET_WORDS, _WORDS_WITH_LETTER = 40_000, 5
#: A word that makes up this share of a language's text only holds its sentences together.
_FUNCTION_SHARE = 9e-4
#: Additive smoothing, so that a trigram which a language lacks is unlikely and not impossible.
_PSEUDOCOUNT = 0.2


def language_code(stemmer: str) -> str:
    names = Locale("en").languages
    return next((code for code in wordfreq.available_languages() if stemmer in names.get(code, "").lower()), "en")


def dictionary_languages(code: str) -> list[str]:
    """The codes of the rows of `dictionary`."""
    return [code, *(other for other in _FOREIGN if other != code)]


def dictionary(code: str, main: Collection[str] = ()) -> Entries:
    """It has more words of the `main` languages than of the others."""

    def entries(own: str, limit: int | None) -> Entries:
        return derived(lambda: dictionary_entries([_frequencies(own, limit)]), "words", own, limit, version("wordfreq"))

    limits = dict.fromkeys(main, _MAIN_WORDS) | {code: None}
    return joined([entries(own, limits.get(own, _FOREIGN_WORDS)) for own in dictionary_languages(code)])


def own_letters(code: str) -> str:
    """Its lower-case letters beyond ASCII."""

    def make() -> NDArray[np.str_]:
        counts = Counter(letter for word in wordfreq.top_n_list(code, _ALPHABET_WORDS) for letter in set(word))
        usual = (letter for letter, count in counts.items() if count >= _WORDS_WITH_LETTER)
        return np.array(sorted(letter for letter in usual if letter.isalpha() and not letter.isascii()), np.str_)

    return "".join(derived(make, "alphabet", code, version("wordfreq")).tolist())


def accents() -> Accents:
    def spellings(code: str) -> Iterator[tuple[str, str, str]]:
        language, usual = Locale("en").languages[code], dict[str, str]()
        for word in wordfreq.top_n_list(code, _ACCENTED_WORDS):
            usual.setdefault(fold(word), word)
        return ((language, plain, word) for plain, word in usual.items() if plain != word and plain.isascii())

    def make() -> NDArray[np.bytes_]:
        return accent_entries(spelling for code in _FOREIGN if code != "en" for spelling in spellings(code))

    return Accents(derived(make, "accents", _FOREIGN, _ACCENTED_WORDS, version("wordfreq")))


def letter_models(codes: list[str]) -> NDArray[np.float16]:
    """See `LanguageUse.letters`."""

    def model(code: str) -> NDArray[np.float64]:
        text = "  " + "  ".join(_frequencies(code, _FOREIGN_WORDS)) + " "
        counts = np.bincount(trigram_codes(text), minlength=TRIGRAMS).reshape(-1, 32) + _PSEUDOCOUNT
        return np.log10(counts / counts.sum(axis=1, keepdims=True)).ravel()

    def make() -> NDArray[np.float16]:
        return np.stack(list(map(model, codes)), axis=1).astype(np.float16)

    return derived(make, "letters", codes, version("wordfreq"))


@cache
def common_words(code: str) -> dict[str, bool]:
    """Each word, and whether a spelling dictionary vouches for it. Lists of word use hold common misspellings too."""
    common = derived(lambda: np.array(list(_frequencies(code, _COMMON_WORDS))), "common", code, version("wordfreq"))
    if code != "en":
        return dict.fromkeys(common.tolist(), True)
    return dict.fromkeys(common.tolist(), False) | dict.fromkeys(english_words(), True)


def function_words(words: list[str], frequencies: np.ndarray) -> set[str]:
    """Those of the folded words that are function words, in the catalogue's language or one foreign to it."""
    own, foreign = frequencies[0], frequencies[1:].max(axis=0, initial=0)
    chosen = (own >= _FUNCTION_SHARE) | ((foreign >= _FUNCTION_SHARE / 2) & (foreign > 20 * own))
    return {word for word, is_chosen in zip(words, chosen, strict=True) if is_chosen} | STOP_WORDS


def _frequencies(code: str, limit: int | None) -> dict[str, float]:
    total = Counter[str]()
    for word, share in islice(wordfreq.get_frequency_dict(code).items(), limit):
        if word.isalpha():
            total[fold(word)] += share  # type: ignore[assignment]
    return dict(total)
