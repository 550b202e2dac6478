"""Fits the themes that rank results with BERTopic, with their number chosen by coherence, and their clusters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from bertopic import BERTopic
from bertopic.backend import BaseEmbedder
from bertopic.vectorizers import ClassTfidfTransformer
from scipy import sparse
from sklearn.base import ClusterMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer

from indexer.phrases import Phrases
from indexer.progress import Progress
from indexer.topics.clusters import find_clusters
from indexer.topics.model import TopicModel
from indexer.topics.naming import capitalised
from search_core.corpus import LARGE
from search_core.text_languages import TextLanguages
from search_core.topics import distributions
from search_core.vectors import Floats, unit

#: The most courses that themes are fitted on, which bounds the time. The rest are assigned afterwards.
_SAMPLE = 20_000
#: Theme counts to try, over the square root of the number of courses. Coherence alone would favour a useless few.
_SIZES = (0.5, 0.75, 1.0)
#: In a small catalogue k-means depends much on where it starts, and each try takes milliseconds.
_SMALL_STARTS = 10
#: Another number of themes must be this much more coherent before it replaces the present one.
_INERTIA = 0.02
#: A theme is judged by its leading phrases.
_COHERENCE_WORDS = 8
#: Characters, so that a label stays short enough for a facet list.
_LABEL_LENGTH = 42


def fit_themes(
    vectors: Floats,
    keyphrases: Sequence[list[int]],
    phrases: Phrases,
    languages: TextLanguages,
    before: TopicModel,
    progress: Progress,
) -> TopicModel:
    rows = np.sort(np.random.default_rng(0).permutation(len(vectors))[:_SAMPLE])
    mean = vectors.mean(axis=0)
    sample = unit(vectors[rows] - mean)
    documents = [keyphrases[row] for row in rows.tolist()]
    most = len(np.unique(sample, axis=0))
    counts = {min(most, round(size * len(rows) ** 0.5)) for size in _SIZES}
    earlier = len(before.centroids)
    counts |= {earlier} if min(counts) <= earlier <= max(counts) else set()
    reducer = PCA(min(64, len(sample) - 1, sample.shape[1]), random_state=0).fit(sample)
    present = (phrases.weights > 0).astype(np.float32).tocsc()

    def quality(model: BERTopic) -> float:
        return coherence(list(top_phrases(model).values()), present) + _INERTIA * (len(model.get_topics()) == earlier)

    tried = progress.over("Trying numbers of themes", sorted(counts))
    model = max((_fit(documents, sample, reducer, count, before.centroids) for count in tried), key=quality)

    centroids = unit(model.topic_embeddings_)
    progress.say("Finding clusters")
    mixtures = distributions(sample, centroids)
    clusters, cores, radius = find_clusters(mixtures)
    members = [np.flatnonzero(clusters == cluster) for cluster in range(clusters.max() + 1)]
    commonest = [Counter(n for row in rows[own].tolist() for n in keyphrases[row]).most_common(30) for own in members]
    cluster_phrases = [
        languages.of_most(rows[own], [number for number, _ in best])
        for own, best in zip(members, commonest, strict=True)
    ]
    profiles = np.array([np.sqrt(mixtures[own].mean(axis=0)) for own in members], np.float32)
    return replace(
        before,
        mean=mean,
        centroids=centroids,
        cores=mixtures[cores],
        core_clusters=clusters[cores],
        radius=radius,
        cluster_profiles=profiles.reshape(len(members), len(centroids)),
        cluster_labels=_labels(cluster_phrases, phrases),
    )


def coherence(topics: list[list[int]], present: sparse.csc_array) -> float:
    """The mean normalised pointwise mutual information of pairs of a topic's top phrases, over courses."""
    scores = []
    for numbers in topics:
        columns = present[:, numbers[:_COHERENCE_WORDS]]
        joint = ((columns.T @ columns).toarray() + 0.01) / (present.shape[0] + 1)
        npmi = np.log(joint / np.outer(joint.diagonal(), joint.diagonal())) / -np.log(joint)
        scores.append(npmi[np.triu_indices_from(npmi, 1)].mean() if len(npmi) > 1 else -1)
    return float(np.mean(scores))


def _fit(documents: list[list[int]], vectors: Floats, reducer: PCA, topics: int, earlier: Floats) -> BERTopic:
    """k-means gives every course a theme, so that the signal does not count against one that stands alone."""
    start: Floats | str = "k-means++"
    if len(earlier):
        # Starting from the earlier topics, the largest first, keeps most courses where they were.
        similarity = vectors @ earlier.T
        sizes = np.bincount(similarity.argmax(axis=1), minlength=len(earlier))
        kept = np.argsort(-sizes, kind="stable")[: min(topics, np.count_nonzero(sizes))]
        means = [vectors[similarity.argmax(axis=1) == topic].mean(axis=0) for topic in kept]
        outliers = np.random.default_rng(0).permutation(
            similarity.max(axis=1).argsort()[: max(topics, len(vectors) // 4)]
        )
        start = reducer.transform(np.array([*means, *vectors[outliers[: topics - len(kept)]]]))
    starts = _SMALL_STARTS if not len(earlier) and len(vectors) < LARGE else 1
    clusterer = KMeans(topics, init=start, n_init=starts, max_iter=40, random_state=0)
    return fit_bertopic(documents, vectors, reducer, clusterer)


def fit_bertopic(keyphrases: list[list[int]], vectors: Floats, reducer: PCA, clusterer: ClusterMixin) -> BERTopic:
    """The phrases are found already, so it reads a course as the numbers of its keyphrases."""
    return BERTopic(
        embedding_model=BaseEmbedder(),
        umap_model=reducer,
        hdbscan_model=clusterer,
        vectorizer_model=CountVectorizer(analyzer=str.split),
        ctfidf_model=ClassTfidfTransformer(),
        top_n_words=20,
        language=None,
    ).fit([" ".join(map(str, own)) for own in keyphrases], vectors)


def top_phrases(model: BERTopic) -> dict[int, list[int]]:
    """Of each topic, by class-based TF-IDF."""
    topics = sorted(model.get_topics().items())
    return {topic: [int(word) for word, score in best if word.isdigit() and score > 0] for topic, best in topics}


def _labels(groups: list[list[int]], phrases: Phrases) -> list[str]:
    """Up to three leading phrases that share no word, made distinct where two groups would agree."""
    labels: list[str] = []
    for position, numbers in enumerate(groups):
        chosen: list[str] = []
        seen: set[str] = set()
        for number in numbers:
            starts, text = {word[:4] for word in phrases.keys[number].split()}, phrases.texts[number]
            if len(chosen) < 3 and seen.isdisjoint(starts) and len(", ".join([*chosen, text])) <= _LABEL_LENGTH:
                chosen.append(capitalised(text))
                seen |= starts
        label = ", ".join(chosen) or "Other"
        labels.append(label if label.casefold() not in map(str.casefold, labels) else f"{label} ({position + 1})")
    return labels
