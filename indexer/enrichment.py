"""Works out what a catalogue is about: keyphrases, topics, clusters, entities, and the tables that queries use."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from indexer.concepts import write_concepts
from indexer.keyphrases import choose_keyphrases
from indexer.keywords import write_keywords
from indexer.knowledge.assembly import assemble, model_centre
from indexer.knowledge.supply import supplied_entities
from indexer.languages import language_code
from indexer.phrases import Phrases, find_phrases
from indexer.progress import Progress
from indexer.text_vectors import TextVectors
from indexer.topics.model import TopicModel
from indexer.vocabulary import write_vocabulary
from learning_paths.writing import write_syllabus
from search_core.analysis import STOP_WORDS, name_key, words
from search_core.bundle import Bundle
from search_core.corpus import Corpus
from search_core.course import Course, course_parts
from search_core.inference.device import choose_device
from search_core.inference.embedder import Embedder
from search_core.knowledge.entity import Entity
from search_core.learned import Learned
from search_core.manifest import Fit
from search_core.settings import Settings
from search_core.suggestions import Kind, suggestion_key, write_suggestions
from search_core.threads import without_spinning
from search_core.vectors import Floats, Vectors, centred, unit

#: Models are trained again once this share of the courses has changed since they last were.
_REFIT_SHARE = 0.2
_MIN_TOPIC_COURSES = 20


@without_spinning()
def enrich(
    courses: Sequence[Course],
    corpus: Corpus,
    embedder: Embedder,
    previous: Bundle | None,
    learned: Learned,
    settings: Settings,
    refit: bool,
    folder: Path,
    progress: Progress,
) -> tuple[list[Course], Fit]:
    """`previous` lends what it worked out, and so must have the same embedder."""
    progress.say("Finding keyphrases")
    language = language_code(settings.models.stemmer)
    device = choose_device(settings.models.device)
    texts = TextVectors(embedder, previous.folder if previous else None)
    centre = model_centre(texts)
    vectors = Vectors(folder).whole(np.arange(len(courses)), centre)
    phrases = find_phrases(corpus, unit(vectors - vectors.mean(axis=0)), language)
    phrase_vectors = centred(texts.of(phrases.texts, as_queries=True), centre)

    unchanged, fit = _unchanged(courses, previous)
    kept = previous if fit and not refit and fit.changes <= _REFIT_SHARE * fit.courses else None
    (learned if kept else learned.after_refit()).write(folder)
    keyphrases = _keyphrases(phrases, unchanged if kept else {}, vectors, phrase_vectors)

    model = TopicModel.read(previous.folder) if previous else TopicModel.empty(len(centre), 0)
    if not kept:
        model = _fit_topics(vectors, keyphrases, phrases, model, progress)
    topics, clusters = model.assign(vectors)
    model.write(topics, clusters, folder)

    if kept and fit:
        matcher = kept.keywords.matcher
    else:
        from indexer.matcher import train_matcher  # imports torch

        matcher, check = train_matcher(phrase_vectors, keyphrases, topics, model.centroids, device, progress)
        fit = Fit(len(courses), 0, check)
    lengths = (1 + np.bincount(corpus.rows[corpus.stream > 0], minlength=len(courses))).tolist()
    fresh = np.setdiff1d(np.arange(len(courses)), list(unchanged)).astype(np.int64)
    keywords = write_keywords(
        phrases,
        phrase_vectors,
        keyphrases,
        lengths,
        matcher,
        kept.folder if kept else None,
        fresh,
        device,
        folder,
        progress,
    )

    progress.say("Linking entities")
    having = defaultdict(list)
    for row, own in enumerate(keyphrases):
        for number in own:
            if phrases.headed[number]:
                having[phrases.texts[number]].append(row)
    supplied = supplied_entities(settings, language, corpus, having, folder.parent.parent, progress)
    knowledge = assemble(supplied, courses, vectors, corpus, having, texts, centre)
    entities = knowledge.link_courses(corpus, vectors, folder)

    named = {
        word for one in knowledge.entities if one.description for word in words(" ".join((one.name, *one.aliases)))
    }
    write_vocabulary(corpus, language, named, phrases.domain_stop_words, folder)
    write_suggestions(
        _suggestions(
            courses, [text if text in having or " " not in text else "" for text in keywords], knowledge.entities
        ),
        folder,
    )
    progress.say("Finding what each course explains and assumes")
    write_syllabus(courses, corpus, keywords, texts.of, folder)
    texts.write(folder)
    enriched = [
        replace(
            course,
            topic=model.labels[topic] if topic >= 0 else "",
            topic_id=model.ids[topic] if topic >= 0 else None,
            cluster=model.cluster_labels[cluster] if cluster >= 0 else "",
            keyphrases=tuple(phrases.texts[number] for number in own),
            entities=linked,
        )
        for course, topic, cluster, own, linked in zip(courses, topics, clusters, keyphrases, entities, strict=True)
    ]
    write_concepts(enriched, vectors, kept, unchanged, folder, progress)
    return enriched, fit


def _unchanged(courses: Sequence[Course], previous: Bundle | None) -> tuple[dict[int, Course], Fit | None]:
    """By row, the previous bundle's record of each course whose text is the same, and its fit with the rest counted."""
    if previous is None:
        return {}, None
    earlier = {course_parts(course)[:3]: course for course in previous.courses}
    unchanged = {row: old for row, course in enumerate(courses) if (old := earlier.get(course_parts(course)[:3]))}
    changes = max(len(courses) - len(unchanged), abs(len(courses) - len(previous.courses)))
    return unchanged, replace(previous.manifest.fit, changes=previous.manifest.fit.changes + changes)


def _keyphrases(
    phrases: Phrases, unchanged: dict[int, Course], vectors: Floats, phrase_vectors: Floats
) -> list[list[int]]:
    numbers = {key: number for number, key in enumerate(phrases.keys)}
    keys = {text: name_key(text) for text in {text for course in unchanged.values() for text in course.keyphrases}}
    found = {
        row: [numbers[keys[t]] for t in course.keyphrases if keys[t] in numbers] for row, course in unchanged.items()
    }
    fresh = np.setdiff1d(np.arange(len(vectors)), list(found)).astype(np.int64)
    found.update(zip(fresh.tolist(), choose_keyphrases(phrases, fresh, vectors, phrase_vectors), strict=True))
    return [found[row] for row in range(len(vectors))]


def _fit_topics(
    vectors: Floats, keyphrases: list[list[int]], phrases: Phrases, before: TopicModel, progress: Progress
) -> TopicModel:
    if len({tuple(own) for own in keyphrases}) < _MIN_TOPIC_COURSES:
        return TopicModel.empty(vectors.shape[1], before.next_id)
    progress.say("Fitting topics and clusters")
    from indexer.topics.fitting import fit_topics  # BERTopic takes many seconds to import

    return fit_topics(vectors, keyphrases, phrases, before, progress)


def _suggestions(
    courses: Sequence[Course], keywords: list[str], entities: list[Entity]
) -> Iterator[tuple[str, Kind, int, bool]]:
    for row, course in enumerate(courses):
        yield suggestion_key(course.title), Kind.COURSE, row, False
    for kind, texts in ((Kind.KEYWORD, keywords), (Kind.ENTITY, [entity.name for entity in entities])):
        for number, text in enumerate(texts):
            parts = suggestion_key(text).split()
            for start, part in enumerate(parts[:4]):
                if start == 0 or (part not in STOP_WORDS and not part.isdigit()):
                    yield " ".join(parts[start:]), kind, number, start > 0
