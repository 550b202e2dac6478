"""KeyBERT keyphrases: those of a course's phrases that lie nearest to the course as a whole."""

import numpy as np

from indexer.phrases import Phrases
from search_core.ragged import Rows
from search_core.vectors import Floats

#: For each course. Twice as many are asked for, since some only repeat the words of better ones.
_KEPT = 8
#: Centred vectors of unrelated texts have a cosine near 0, so a phrase below this says little about its course.
_MIN_COSINE = 0.2


def choose_keyphrases(phrases: Phrases, rows: Rows, vectors: Floats, phrase_vectors: Floats) -> list[list[int]]:
    """The numbers of each row's keyphrases, best first. Both sets of vectors are centred."""
    if not len(rows) or not phrases.texts:
        return [[] for _ in rows]
    import sklearn
    from keybert import KeyBERT
    from keybert.backend import BaseEmbedder
    from sklearn.feature_extraction.text import CountVectorizer

    # The phrases are found and embedded already, so KeyBERT reads a course as the numbers of its phrases.
    own = np.split(phrases.weights.indices, phrases.weights.indptr[1:-1])
    documents = [" ".join(map(str, own[row].tolist())) for row in rows.tolist()]
    reader = CountVectorizer(analyzer=str.split, vocabulary=list(map(str, range(len(phrases.texts)))))
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        found = KeyBERT(BaseEmbedder()).extract_keywords(
            documents, top_n=2 * _KEPT, vectorizer=reader, doc_embeddings=vectors[rows], word_embeddings=phrase_vectors
        )
    ranked = [found] if len(documents) == 1 else found
    return [_distinct([int(n) for n, cosine in best if cosine >= _MIN_COSINE], phrases.keys) for best in ranked]


def _distinct(numbers: list[int], keys: list[str]) -> list[int]:
    """Leaves out a phrase that adds no word to the better ones."""
    kept, seen = [], set[str]()
    for number in numbers:
        if not seen.issuperset(words := keys[number].split()):
            kept.append(number)
            seen.update(words)
    return kept[:_KEPT]
