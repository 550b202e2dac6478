"""Counts the catalogue's words and word pairs, for spelling and completion."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from indexer.languages import common_words, dictionary, own_letters
from indexer.main_languages import WrittenLanguage
from search_core.analysis import fold, is_unspaced
from search_core.corpus import Corpus, Zone
from search_core.dictionary import Dictionary
from search_core.language_use import TRIGRAMS, trigram_codes
from search_core.ragged import Rows, distinct
from search_core.vocabulary import MainLanguage, VocabularyTables, letter_set

#: A misspelling is seldom repeated in this many courses.
_SOUND_COURSES = 5
#: The length stored for a word that is not all letters. It is within no edit distance of a typed word.
_NO_LENGTH = 999
#: Additive smoothing, so that a trigram which no word has is unlikely and not impossible.
_PSEUDOCOUNT = 0.5
#: Rarer words of a language's list are often English, and would not show how its own are spelt.
_COMMON = 1e-5
#: A word that is in lower case less often than this is a name, and does not just start sentences and titles.
_LOWER_CASE_SHARE = 0.1


def build_vocabulary(corpus: Corpus, languages: Sequence[WrittenLanguage], named: Iterable[str]) -> VocabularyTables:
    """`named` are the words of the knowledge base's names. It has no domain stop words, since a model finds those."""
    folded = ["" if is_unspaced(spelling) else fold(spelling) for spelling in corpus.spellings]
    in_dictionary = common_words(languages[0].code) | dict.fromkeys(map(fold, named), True)
    words = sorted((in_dictionary.keys() | folded) - {""})
    numbers = {word: number for number, word in enumerate(words)}
    stream = np.array([numbers.get(word, -1) for word in folded], np.int32)[corpus.stream]

    at = np.flatnonzero(stream >= 0)
    word_starts, course_words = _by_course(corpus, at, stream[at])
    counts = np.bincount(course_words, minlength=len(words)).astype(np.int32)
    sound = np.array([in_dictionary.get(word, False) for word in words]) | (counts >= _SOUND_COURSES)
    sound[stream[at[corpus.zones[at] != Zone.DESCRIPTION]]] = True
    places = [at[one.courses[corpus.rows[at]]] for one in languages]
    at = at[stream[at + 1] >= 0]
    pairs, items = np.unique(stream[at].astype(np.int64) << 32 | stream[at + 1], return_inverse=True)
    pair_starts, course_pairs = _by_course(corpus, at, items)

    usual = _usual_spellings(corpus, folded, corpus.stream)
    own_spellings = [_usual_spellings(corpus, folded, corpus.stream[own]).items() - usual.items() for own in places]
    entries = dictionary(languages[0].code, [one.code for one in languages])
    general = Dictionary(entries).frequencies(words, [one.listed for one in languages]).astype(np.float32)
    own_counts = [corpus.course_counts(own, stream[own], len(words)) for own in places]
    return VocabularyTables(
        words=words,
        counts=counts,
        general=general[0],
        sound=sound,
        trigrams=_trigrams(words),
        letters=np.array([letter_set(word) for word in words], np.uint32),
        lengths=np.array([min(len(word), _NO_LENGTH) if word.isalpha() else _NO_LENGTH for word in words], np.int16),
        spellings={word: spelling for word, spelling in usual.items() if word != spelling},
        capitals=_capitals(corpus),
        domain_stop_words=[],
        dictionary=entries,
        pairs=pairs,
        pair_counts=np.bincount(course_pairs, minlength=len(pairs)).astype(np.int32),
        word_starts=word_starts,
        course_words=course_words,
        pair_starts=pair_starts,
        course_pairs=course_pairs,
        languages=[
            MainLanguage(one.code, one.name, one.listed, own_letters(one.code), dict(sorted(spellings)))
            for one, spellings in zip(languages, own_spellings, strict=True)
        ],
        language_counts=np.array(own_counts),
        language_general=general,
        language_trigrams=np.array([_trigrams(_used(words, *own)) for own in zip(own_counts, general, strict=True)]),
    )


def _by_course(corpus: Corpus, positions: Rows, items: NDArray[np.integer]) -> tuple[Rows, NDArray[np.int32]]:
    """The starts and the values of a list for each course: its distinct items, given the item at each position."""
    owned = distinct(corpus.rows[positions].astype(np.int64) << 32 | items)
    return owned.searchsorted(np.arange(corpus.size + 1) << 32), (owned & 0xFFFFFFFF).astype(np.int32)


def _usual_spellings(corpus: Corpus, folded: list[str], stream: NDArray[np.int32]) -> dict[str, str]:
    """The commonest spelling of each folded word in this part of the corpus."""
    counts = np.bincount(stream)
    rarest_first = counts.argsort(kind="stable")[np.count_nonzero(counts == 0) :].tolist()
    usual = {folded[number]: corpus.spellings[number].lower() for number in rarest_first}
    return {word: spelling for word, spelling in usual.items() if word and spelling.isalpha()}


def _capitals(corpus: Corpus) -> dict[str, str]:
    spellings = defaultdict[str, Counter[str]](Counter)
    for spelling, count in zip(corpus.spellings, np.bincount(corpus.stream).tolist(), strict=True):
        spellings[spelling.lower()][spelling] = count
    return {
        word: counts.most_common(1)[0][0]
        for word, counts in sorted(spellings.items())
        if counts.total() > 1 and counts[word] < _LOWER_CASE_SHARE * counts.total()
    }


def _used(words: list[str], counts: NDArray[np.int32], general: NDArray[np.float32]) -> list[str]:
    return [words[number] for number in np.flatnonzero((counts > 0) | (general >= _COMMON)).tolist()]


def _trigrams(words: list[str]) -> NDArray[np.float64]:
    codes = trigram_codes("  " + "  ".join(filter(str.isalpha, words)) + " ")
    counts = np.bincount(codes, minlength=TRIGRAMS).reshape(32, 32, 32)
    smoothed = counts + _PSEUDOCOUNT
    return smoothed / smoothed.sum(axis=2, keepdims=True)
