"""Topics among the courses that fit no built-in one. BERTopic finds them, and KeyBERT chooses each label."""

from collections.abc import Sequence

import numpy as np
from keybert import KeyBERT
from keybert.backend import BaseEmbedder
from sklearn.cluster import HDBSCAN
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer

from indexer.phrases import Phrases
from indexer.substance import placeholder
from indexer.topics.fitting import fit_bertopic, top_phrases
from indexer.topics.naming import capitalised
from search_core.ragged import Rows
from search_core.text_languages import TextLanguages
from search_core.vectors import Floats, unit

#: HDBSCAN's time grows with the square of the courses, and its distances lose their meaning in many dimensions.
_SAMPLE, _DIMENSIONS = 4000, 16
#: A topic has at least so many courses, and this share of the catalogue.
_FEWEST, _LEAST_SHARE = 4, 0.0005
#: A label is a keyphrase of at least this share of its topic's courses.
_COMMON = 0.5
#: The cosine of a label to its topic's centre. A group with no such phrase gets no topic.
_TELLING = 0.55


def discover_topics(
    rows: Rows,
    vectors: Floats,
    keyphrases: Sequence[list[int]],
    phrases: Phrases,
    phrase_vectors: Floats,
    languages: TextLanguages,
) -> tuple[list[str], Floats]:
    """The label and the centre of each topic among these courses. HDBSCAN leaves out those that are in no group."""
    eligible = [row for row in rows.tolist() if keyphrases[row]]
    rows = np.sort(np.random.default_rng(0).permutation(eligible)[:_SAMPLE])
    found: dict[str, Floats] = {}
    if len(rows) > 2 * (fewest := max(_FEWEST, round(_LEAST_SHARE * len(vectors) * len(rows) / max(len(eligible), 1)))):
        reducer = PCA(min(_DIMENSIONS, len(rows) - 1), random_state=0)
        clusterer = HDBSCAN(fewest, min_samples=2, cluster_selection_method="leaf", copy=True)
        model = fit_bertopic([keyphrases[row] for row in rows.tolist()], vectors[rows], reducer, clusterer)
        for topic, leading in top_phrases(model).items():
            own = rows[np.array(model.topics_) == topic]
            common = [
                number
                for number in leading
                if phrases.in_heading[number]
                and not placeholder(phrases.keys[number])
                and np.mean([number in keyphrases[row] for row in own]) >= _COMMON
            ]
            if topic >= 0 and common:
                centre = unit(vectors[own].mean(axis=0))
                best, likeness = _nearest(languages.of_most(own, common), centre, phrase_vectors)
                if likeness >= _TELLING:
                    found.setdefault(capitalised(phrases.texts[best]), centre)
    return list(found), np.array(list(found.values()), np.float32).reshape(len(found), vectors.shape[1])


def _nearest(numbers: list[int], centre: Floats, phrase_vectors: Floats) -> tuple[int, float]:
    names = list(map(str, numbers))
    [(best, likeness)] = KeyBERT(BaseEmbedder()).extract_keywords(
        " ".join(names),
        top_n=1,
        vectorizer=CountVectorizer(analyzer=str.split, vocabulary=names),
        doc_embeddings=centre[None],
        word_embeddings=phrase_vectors[numbers],
    )
    return int(best), likeness
