"""Fits BERTopic, with the number of topics chosen by coherence and the previous fit's ids and labels kept."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from bertopic import BERTopic
from bertopic.backend import BaseEmbedder
from bertopic.vectorizers import ClassTfidfTransformer
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer

from indexer.phrases import Phrases
from indexer.progress import Progress
from indexer.topics.clusters import find_clusters
from indexer.topics.model import TopicModel
from search_core.analysis import name_key
from search_core.corpus import LARGE
from search_core.ragged import Rows
from search_core.text_languages import TextLanguages
from search_core.topics import distributions
from search_core.vectors import Floats, unit

#: The most courses that topics are fitted on, which bounds the time. The rest are assigned afterwards.
_SAMPLE = 20_000
#: Topic counts to try, over the square root of the number of courses. Coherence alone would favour a useless few.
_SIZES = (0.5, 0.75, 1.0)
#: In a small catalogue k-means depends much on where it starts, and each try takes milliseconds.
_SMALL_STARTS = 10
#: Another number of topics must be this much more coherent before it replaces the present one.
_INERTIA = 0.02
#: A topic is judged by its leading phrases, which are those that its label is made from.
_COHERENCE_WORDS = 8
#: The cosine of centroids at which a new topic keeps an earlier one's id and label.
_SAME_SUBJECT = 0.8
#: Characters, so that a label stays short enough for a facet list.
_LABEL_LENGTH = 42


def fit_topics(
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
    documents = [" ".join(map(str, keyphrases[row])) for row in rows.tolist()]
    most = len(np.unique(sample, axis=0))
    counts = {min(most, round(size * len(rows) ** 0.5)) for size in _SIZES}
    counts |= {len(before.ids)} if min(counts) <= len(before.ids) <= max(counts) else set()
    reducer = PCA(min(64, len(sample) - 1, sample.shape[1]), random_state=0).fit(sample)
    present = (phrases.weights > 0).astype(np.float32).tocsc()

    def quality(model: BERTopic) -> float:
        return coherence(_top_phrases(model), present) + _INERTIA * (len(model.get_topics()) == len(before.ids))

    tried = progress.over("Trying numbers of topics", sorted(counts))
    model = max((_fit(documents, sample, reducer, count, before.centroids) for count in tried), key=quality)

    centroids = unit(model.topic_embeddings_)
    continued = _continued_topics(centroids, before.centroids)
    fresh = iter(range(before.next_id, before.next_id + len(centroids)))
    ids = [before.ids[continued[topic]] if topic in continued else next(fresh) for topic in range(len(centroids))]
    labels = _topic_labels(
        model, rows, {topic: before.labels[old] for topic, old in continued.items()}, phrases, languages
    )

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
    return TopicModel(
        mean=mean,
        centroids=centroids,
        ids=ids,
        labels=labels,
        next_id=max(before.next_id, max(ids) + 1),
        cores=mixtures[cores],
        core_clusters=clusters[cores],
        radius=radius,
        cluster_profiles=profiles.reshape(len(members), len(centroids)),
        cluster_labels=_labels(cluster_phrases, phrases, {}),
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


def _fit(documents: list[str], vectors: Floats, reducer: PCA, topics: int, earlier: Floats) -> BERTopic:
    """k-means gives every course a topic, where the usual UMAP and HDBSCAN are slow and leave many without."""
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
    return BERTopic(
        embedding_model=BaseEmbedder(),
        umap_model=reducer,
        hdbscan_model=KMeans(topics, init=start, n_init=starts, max_iter=40, random_state=0),
        vectorizer_model=CountVectorizer(analyzer=str.split),
        ctfidf_model=ClassTfidfTransformer(),
        top_n_words=20,
        language=None,
    ).fit(documents, vectors)


def _top_phrases(model: BERTopic) -> list[list[int]]:
    topics = sorted(model.get_topics().items())
    return [[int(word) for word, score in best if word.isdigit() and score > 0] for _, best in topics]


def _continued_topics(centroids: Floats, earlier: Floats) -> dict[int, int]:
    """Pairs each new topic with the earlier one that it continues, if any."""
    if not len(earlier):
        return {}
    similarity = centroids @ earlier.T
    pairs = zip(*linear_sum_assignment(similarity * (similarity >= _SAME_SUBJECT), maximize=True), strict=True)
    return {int(new): int(old) for new, old in pairs if similarity[new, old] >= _SAME_SUBJECT}


def _topic_labels(
    model: BERTopic, rows: Rows, earlier: dict[int, str], phrases: Phrases, languages: TextLanguages
) -> list[str]:
    """Each is in the language of most of its topic's courses. An `earlier` one stays while its phrases are too."""
    topics, numbers = np.array(model.topics_), {key: number for number, key in enumerate(phrases.keys)}
    leading, kept = [], {}
    for topic, best in enumerate(_top_phrases(model)):
        leading.append(languages.of_most(rows[topics == topic], best))
        if topic in earlier:
            parts = [numbers.get(name_key(part), -1) for part in earlier[topic].partition(" (")[0].split(", ")]
            if -1 not in parts and languages.of_most(rows[topics == topic], parts) == parts:
                kept[topic] = earlier[topic]
    return _labels(leading, phrases, kept)


def _labels(groups: list[list[int]], phrases: Phrases, kept: dict[int, str]) -> list[str]:
    """Up to three leading phrases that share no word, made distinct where two groups would agree."""
    labels = dict(kept)
    for position, numbers in enumerate(groups):
        if position in labels:
            continue
        chosen: list[str] = []
        seen: set[str] = set()
        for number in numbers:
            starts, text = {word[:4] for word in phrases.keys[number].split()}, phrases.texts[number]
            if len(chosen) < 3 and seen.isdisjoint(starts) and len(", ".join([*chosen, text])) <= _LABEL_LENGTH:
                chosen.append(text[0].upper() + text[1:] if text.split()[0].islower() else text)
                seen |= starts
        label = ", ".join(chosen) or "Other"
        taken = {other.casefold() for other in labels.values()}
        labels[position] = label if label.casefold() not in taken else f"{label} ({position + 1})"
    return [labels[position] for position in range(len(groups))]
