"""Splits the compounds of the languages that write them as one word, by how common their parts are."""

from collections.abc import Iterator
from functools import lru_cache
from math import sqrt

from indexer.word_lists import frequencies, stop_words

#: What may stand between two parts. "s/e" is an s in place of the first part's final e.
_LINKS = {
    "german": ("", "s", "es", "n", "en", "/e"),
    "dutch": ("", "s", "e", "en"),
    "swedish": ("", "s", "s/e", "/a", "/e"),
    "danish": ("", "s", "e"),
    "norwegian": ("", "s", "e"),
    "finnish": ("",),
}
#: Endings and prefixes that word lists hold as though they were words.
_AFFIXES = frozenset(
    """schaft schaften schafts keit heit lich isch ischen ische ung ungen haft bar sam tum chen lein ern end ende enden
    ion ionen tion innen nen ins ier ieren iert ren ten sten ter ers los ant anten ist isten schap schappen heid heden
    lijk lijke ing ingen baar isch skap skab het heten hed ning ningar else lig liga are ska era arna erna ene unter
    wider inter onder over under""".split()  # noqa: SIM905
)
_MIN_MODIFIER = 4
_MIN_HEAD = 3
#: Most strings of three letters are some abbreviation, so a part so short must be a common word.
_SHORT_HEAD_SHARE = 2e-5
#: Longer strings are no words, and the time to split one grows with its length.
_MAX_LETTERS = 64
COMPOUNDING = frozenset(_LINKS)


def compound_parts(word: str, language: str) -> tuple[str, ...]:
    """Softwareprojektmanagement has software, projektmanagement, projekt and management."""
    can_split = language in COMPOUNDING and len(word) <= _MAX_LETTERS and word.isalpha()
    return _best_split(word.casefold(), language)[1] if can_split else ()


@lru_cache(maxsize=1 << 16)
def _best_split(word: str, language: str) -> tuple[float, tuple[str, ...]]:
    """The geometric mean of the parts' frequencies, and the parts. The whole word competes with its own frequency."""
    whole: tuple[float, tuple[str, ...]] = (_share(word, language), ())
    return max((whole, *_splits(word, language)), key=lambda split: split[0])


def _splits(word: str, language: str) -> Iterator[tuple[float, tuple[str, ...]]]:
    for cut in range(_MIN_MODIFIER, len(word) - _MIN_HEAD + 1):
        front, head = word[:cut], word[cut:]
        links = (link.partition("/") for link in _LINKS[language])
        modifiers = (front.removesuffix(link) + ending for link, _, ending in links if front.endswith(link))
        share, modifier = max((_share(one, language), one) for one in modifiers if len(one) >= _MIN_MODIFIER)
        if share:
            head_share, parts = _best_split(head, language)
            if len(head) > _MIN_HEAD or head_share >= _SHORT_HEAD_SHARE:
                yield sqrt(share * head_share), (modifier, head, *parts)


def _share(word: str, language: str) -> float:
    return 0 if word in _AFFIXES or word in stop_words(language) else frequencies(language).get(word, 0)
