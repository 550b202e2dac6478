"""The words and short phrases that could be keywords, and the words that are empty in this catalogue."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray
from scipy import sparse

from indexer.languages import dictionary, function_words
from indexer.main_languages import WrittenLanguage
from indexer.word_lists import stop_words
from search_core.analysis import is_unspaced, singular
from search_core.corpus import LARGE, Corpus, Zone
from search_core.dictionary import Dictionary
from search_core.ragged import Rows
from search_core.vectors import Floats

#: By `Zone`. A title says most about a course, and the names of its teachers and provider say nothing.
_ZONE_WEIGHTS = np.array([3, 1, 1, 0], np.float32)
_CYRILLIC = regex.compile(r"\p{Cyrillic}")
_CONTRACTIONS = ("ll", "re", "ve", "don", "doesn", "isn", "won")
_JOINERS = ("of", "and", "de", "des", "du", "del")
#: A word that these often follow is a verb, and seldom starts a term.
_AFTER_VERBS = ("the", "a", "an", "your", "you", "their", "them", "how")
_ARTICLES = ("le", "la", "les", "un", "une", "el", "los", "las", "una")
_CONTRACTED_ARTICLES = ("l", "du", "des", "au", "aux", "del", "al")
#: A noun follows an article in at least this share of its occurrences.
_NOUN_SHARE = 0.15
#: A Russian phrase in the nominative follows a break in at least this share of its occurrences.
_OPENING_SHARE = 0.1
#: A phrase belongs to the languages after the first if this share of its occurrences are in their courses.
_OTHERS_SHARE = 0.8
#: "Often" is this share of its occurrences. Nouns are followed by those words now and then too.
_VERB_SHARE = 0.12
#: A phrase's words must keep together far more than by chance: its normalised pointwise mutual information.
_MIN_ASSOCIATION = 0.3
#: "statistical" and "using python" seldom stand between two breaks or function words, and whole terms often do.
_MIN_WHOLENESS = 0.2
#: The courses that share a real subject word resemble each other: the mean cosine of two of them.
_MIN_FOCUS = 0.04
#: A word that fewer courses have is not common, however small the catalogue.
_MIN_COMMON = 8
#: In the languages after the first, a word is empty if this share of their courses has it, and few of those in a title.
_ORDINARY_SHARE, _TITLE_SHARE = 0.02, 0.02
#: So is one that this share has, such as "cours", unless a large share of those are named for it.
_UBIQUITOUS_SHARE, _SUBJECT_SHARE = 0.25, 0.25
#: Each phrase is embedded, so this bounds the time of an index run.
_MAX_PHRASES = 40_000


@dataclass(frozen=True)
class Phrases:
    texts: list[str]
    keys: list[str]
    #: A row for each course: how often it has each phrase, with the title counted thrice.
    weights: sparse.csr_array
    #: Whether some title or label has the phrase, which marks a term apart from a turn of speech.
    in_heading: NDArray[np.bool_]
    domain_stop_words: frozenset[str]


@dataclass(frozen=True)
class _NGrams:
    """Occurrences of runs of one length: where each starts, and which distinct run it is."""

    length: int
    at: Rows
    items: Rows
    size: int

    @classmethod
    def of(cls, stream: NDArray[np.int32], at: Rows, length: int) -> "_NGrams":
        keys = stream[at].astype(np.int64)
        for offset in range(1, length):
            # Three word numbers of 21 bits fit one integer.
            keys = keys << 21 | stream[at + offset]
        distinct, items = np.unique(keys, return_inverse=True)
        return cls(length, at, items, len(distinct))

    def only(self, kept: NDArray[np.bool_]) -> "_NGrams":
        inside = kept[self.items]
        return _NGrams(self.length, self.at[inside], (kept.cumsum() - 1)[self.items[inside]], int(kept.sum()))

    def sums(self, values: NDArray[Any] | None = None) -> NDArray[Any]:
        return np.bincount(self.items, values, self.size)

    def weights(self, corpus: Corpus) -> sparse.csr_array:
        cells = _ZONE_WEIGHTS[corpus.zones[self.at]], (corpus.rows[self.at], self.items)
        return sparse.csr_array(cells, shape=(corpus.size, self.size))


def find_phrases(corpus: Corpus, vectors: Floats, languages: Sequence[WrittenLanguage]) -> Phrases:
    """`vectors` are the courses', less their own mean."""
    spelled = [singular(spelling) for spelling in corpus.spellings]
    keys = sorted(set(spelled))
    numbers = {key: number for number, key in enumerate(keys)}
    stream = np.array([numbers[key] for key in spelled], np.int32)[corpus.stream]

    lowered = [spelling.lower() for spelling in corpus.spellings]
    function = function_words(lowered, Dictionary(dictionary(languages[0].code)).frequencies(lowered))
    content = np.array([_is_content(spelling, function) for spelling in corpus.spellings])[corpus.stream]
    content &= corpus.zones != Zone.NAMES
    in_others = [language.courses[corpus.rows] for language in languages[1:]]
    for language, own in zip(languages[1:], in_others, strict=True):
        content &= ~(own & _is_among(stop_words(language.name.lower()), lowered)[corpus.stream])
    singles = _NGrams.of(stream, np.flatnonzero(content), 1)
    empty = np.zeros(len(keys), np.bool_)
    empty[stream[singles.at[_is_empty(singles.weights(corpus), vectors)[singles.items]]]] = True

    informative = content & ~empty[stream]
    joining = np.isin(stream, [numbers[word] for word in _JOINERS if word in numbers])
    ends = content & (informative | np.isin(stream, stream[content & (corpus.zones == Zone.TITLE)]))
    grams = [
        _NGrams.of(stream, np.flatnonzero(informative), 1),
        _NGrams.of(stream, np.flatnonzero(informative[:-1] & ends[1:]), 2),
        _NGrams.of(stream, np.flatnonzero(informative[:-2] & (content | joining)[1:-1] & ends[2:]), 3),
    ]
    shares = np.bincount(stream[content], minlength=len(keys)) / max(content.sum(), 1)
    objects = np.isin(stream[1:], [numbers[word] for word in (*_AFTER_VERBS, *_ARTICLES) if word in numbers])
    verbs = np.bincount(stream[:-1], objects, len(keys)) > _VERB_SHARE * np.bincount(stream)
    grams = [gram.only(_is_term(gram, corpus, stream, informative, shares, verbs)) for gram in grams]
    if in_others:
        ordinary = np.zeros_like(content)
        for language, own in zip(languages[1:], in_others, strict=True):
            # Published lists end in words such as "valor" and "travail", which a term in a title may have.
            listed = _is_among(stop_words(language.name.lower(), min_share=0), lowered)[corpus.stream]
            ordinary |= (own & listed) | _is_ordinary(corpus, stream, content & own)
        articles = [numbers[word] for word in (*_ARTICLES, *_CONTRACTED_ARTICLES) if word in numbers]
        after_article, is_other = np.roll(np.isin(stream, articles), 1), np.any(in_others, axis=0)
        grams = [
            gram.only(
                (gram.sums(is_other[gram.at]) < _OTHERS_SHARE * gram.sums())
                | _reads_as_term(gram, corpus, content, ordinary, after_article)
            )
            for gram in grams
        ]

    weights = sparse.hstack([gram.weights(corpus) for gram in grams], format="csc")
    counts, focus = np.diff(weights.indptr), _focus(weights, vectors)
    worth = np.where((focus >= _MIN_FOCUS) | (counts < 5), counts * np.maximum(focus, _MIN_FOCUS), 0)
    kept = np.sort(np.argsort(-worth, kind="stable")[: min(_MAX_PHRASES, np.count_nonzero(worth))])
    places = [(at, gram.length) for gram in grams for at in _best_spelt(gram, corpus).tolist()]
    written = [corpus.words(at, at + length) for at, length in map(places.__getitem__, kept.tolist())]
    return Phrases(
        texts=[" ".join(words) for words in written],
        keys=[" ".join(map(singular, words)) for words in written],
        weights=weights[:, kept].tocsr(),
        in_heading=np.concatenate([gram.sums(corpus.zones[gram.at] != Zone.DESCRIPTION) > 0 for gram in grams])[kept],
        domain_stop_words=frozenset(keys[number] for number in np.flatnonzero(empty)),
    )


def _is_among(chosen: frozenset[str], words: list[str]) -> NDArray[np.bool_]:
    return np.array([word in chosen for word in words])


def _is_content(spelling: str, function: set[str]) -> bool:
    if len(spelling) == 1:
        return spelling in "CR"
    is_word = any(map(str.isalpha, spelling)) and len(spelling) <= 30 and not is_unspaced(spelling)
    is_word &= not spelling.endswith(("'s", "’s")) and spelling not in _CONTRACTIONS
    return is_word and (spelling.lower() not in function or spelling == "IT")


def _is_empty(weights: sparse.csr_array, vectors: Floats) -> NDArray[np.bool_]:
    """Domain stop words have a low mean TF-IDF, and, unlike a large subject's own words, no subject in common."""
    weights = weights.tocsc()
    counts = np.diff(weights.indptr)
    tf_idf = weights.sum(axis=0) / np.maximum(counts, 1) * np.log(weights.shape[0] / np.maximum(counts, 1))
    common = np.flatnonzero((counts >= max(_MIN_COMMON, 0.01 * weights.shape[0])) & (tf_idf < 10))
    empty = np.zeros(len(counts), np.bool_)
    empty[common] = _focus(weights[:, common], vectors) < 0.75 * _MIN_FOCUS
    return empty


def _is_ordinary(corpus: Corpus, stream: NDArray[np.int32], own: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which of the `own` positions, which are one language's, have one of its domain stop words.

    Vectors cannot find these, since to an English model all courses in another language resemble each other.
    """
    at, in_title = np.flatnonzero(own), np.flatnonzero(own & (corpus.zones == Zone.TITLE))
    counts, titles = (corpus.course_counts(places, stream[places], stream.max() + 1) for places in (at, in_title))
    shares = counts * (counts >= _MIN_COMMON) / max(len(np.unique(corpus.rows[at])), 1)
    is_ordinary = (shares >= _ORDINARY_SHARE) & (titles < _TITLE_SHARE * counts)
    is_ordinary |= (shares >= _UBIQUITOUS_SHARE) & (titles < _SUBJECT_SHARE * counts)
    return np.asarray(own & is_ordinary[stream])


def _reads_as_term(
    grams: _NGrams,
    corpus: Corpus,
    content: NDArray[np.bool_],
    ordinary: NDArray[np.bool_],
    after_article: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    """The further tests of a phrase in a language after the first, where the model cannot tell good from bad."""
    at, end = grams.at, grams.at + grams.length
    in_heading = ~content[at - 1] & (corpus.zones[at] != Zone.DESCRIPTION)
    is_whole_heading = grams.sums(in_heading & ~content[end]) > 0
    is_term = (grams.sums(ordinary[at] | ordinary[end - 1]) == 0) | (is_whole_heading & (grams.length > 1))
    if grams.length == 1:  # a noun, and not a verb or an adjective
        is_term &= (grams.sums(in_heading) > 0) | (grams.sums(after_article[at]) >= _NOUN_SHARE * grams.sums())
    # A Russian phrase that seldom opens a sentence or a title is in a case that cannot stand alone.
    is_cyrillic = np.array([_CYRILLIC.match(spelling) is not None for spelling in corpus.spellings])[corpus.stream[at]]
    opens = (corpus.stream[at - 1] == 0) & (~content[end] | (grams.length > 1))
    return np.asarray(is_term & ((grams.sums(is_cyrillic) == 0) | (grams.sums(opens) >= _OPENING_SHARE * grams.sums())))


def _focus(weights: sparse.csc_array, vectors: Floats) -> Floats:
    """For each column, the weighted mean cosine between two different courses in it."""
    total, own = weights.sum(axis=0), weights.power(2).sum(axis=0)
    return (np.square(weights.T @ vectors).sum(axis=1) - own) / np.maximum(total**2 - own, 1)


def _is_term(
    grams: _NGrams,
    corpus: Corpus,
    stream: NDArray[np.int32],
    informative: NDArray[np.bool_],
    shares: NDArray[np.float64],
    verbs: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    occurrences = grams.sums()
    whole = ~informative[grams.at - 1] & ~informative[grams.at + grams.length]
    whole_in_heading = grams.sums(whole & (corpus.zones[grams.at] != Zone.DESCRIPTION))
    is_term = (grams.sums(whole) >= _MIN_WHOLENESS * occurrences) | (whole_in_heading >= 2)
    in_heading = grams.sums(corpus.zones[grams.at] != Zone.DESCRIPTION) > 0
    # In a large catalogue, a phrase that only descriptions have needs more courses, the longer it is.
    in_descriptions = 2 + grams.length if corpus.size >= LARGE else 2
    min_courses = np.where(in_heading, 2, in_descriptions)
    is_term &= corpus.course_counts(grams.at, grams.items, grams.size) >= min_courses
    if grams.length > 1:
        at = np.zeros(grams.size, np.int64)
        at[grams.items] = grams.at
        share = occurrences / (1 + np.count_nonzero(stream))
        chance = shares[stream[at]] * shares[stream[at + grams.length - 1]]
        is_term &= (np.log(share / chance) / -np.log(share) >= _MIN_ASSOCIATION) | (whole_in_heading >= 3)
    is_term &= (grams.sums(verbs[stream[grams.at]]) == 0) | (whole_in_heading >= 3)
    if corpus.size < LARGE:
        is_term |= whole_in_heading > 0
    return is_term


def _best_spelt(grams: _NGrams, corpus: Corpus) -> Rows:
    """An occurrence of each run in its commonest spelling. Titles capitalise anything, so they count less."""
    written = _NGrams.of(corpus.stream, grams.at, grams.length)
    votes = written.sums(np.where(corpus.zones[grams.at] == Zone.DESCRIPTION, 1, 0.01))
    best = np.zeros(grams.size, np.int64)
    order = votes[written.items].argsort(kind="stable")
    best[grams.items[order]] = grams.at[order]
    return best
