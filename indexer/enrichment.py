"""Works out what a catalogue is about: keyphrases, topics, clusters, entities, and the tables that queries use."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from concept_rl.concept_graph import ConceptGraph
from concept_rl.concepts import Concepts
from indexer.concepts import build_concepts
from indexer.keyphrases import choose_keyphrases
from indexer.keywords import KeywordModel, build_keywords
from indexer.knowledge.assembly import assemble, model_centre
from indexer.knowledge.supply import supplied_entities
from indexer.main_languages import course_positions
from indexer.phrases import Phrases, find_phrases
from indexer.progress import Progress
from indexer.subjects import Multilingual, place_courses, subject_graph, subject_tables, subject_vectors
from indexer.substance import placeholder
from indexer.suggestions import subject_suggestions, title_suggestions
from indexer.text_vectors import TextVectors, TextVectorTables
from indexer.topics.model import TopicModel
from indexer.topics.naming import built_in_topics
from indexer.wording import Wording
from learning_paths.curriculum import curriculum_of
from learning_paths.syllabus import Syllabus
from learning_paths.writing import build_syllabus
from search_core.analysis import fold, name_key
from search_core.bundle import Bundle
from search_core.corpus import Zone
from search_core.course import Course, course_zones
from search_core.dictionary import Dictionary
from search_core.home import Home
from search_core.inference.device import choose_device
from search_core.inference.embedder import Embedder
from search_core.knowledge.base import KnowledgeBase
from search_core.learned import Learned
from search_core.manifest import Fit
from search_core.settings import Settings
from search_core.subjects import Subjects
from search_core.suggestions import SuggestionIndex
from search_core.text_languages import TextLanguages
from search_core.threads import without_spinning
from search_core.topics import Topics
from search_core.vectors import Floats, Vectors, centred, unit
from search_core.vocabulary import Vocabulary, VocabularyTables

#: Models are trained again once this share of the courses has changed since they last were.
_REFIT_SHARE = 0.2
#: Fewer distinct courses would make topics of two or three courses each, which say no more than the courses do.
_MIN_TOPIC_COURSES = 20


@dataclass(frozen=True)
class Enrichment:
    #: With their topics, clusters, keyphrases and entities.
    courses: list[Course]
    fit: Fit
    learned: Learned
    topic_model: TopicModel
    topics: Topics
    keywords: KeywordModel
    knowledge: KnowledgeBase
    vocabulary: VocabularyTables
    suggestions: SuggestionIndex
    syllabus: Syllabus
    subjects: Subjects
    concepts: Concepts
    text_vectors: TextVectorTables

    def write(self, bundle_folder: Path) -> None:
        """All but the courses and the fit, which go into the bundle's records and its manifest."""
        for part in (
            self.learned,
            self.topic_model,
            self.topics,
            self.keywords,
            self.knowledge,
            self.vocabulary,
            self.suggestions,
            self.syllabus,
            self.subjects,
            self.concepts,
            self.text_vectors,
        ):
            part.write(bundle_folder)


@without_spinning()
def enrich(
    wording: Wording,
    course_vectors: Vectors,
    embedder: Embedder,
    multilingual: Multilingual,
    previous: Bundle | None,
    learned: Learned,
    settings: Settings,
    refit: bool,
    home: Home,
    progress: Progress,
) -> Enrichment:
    """Each step takes what it needs as arguments and returns its result. None touches the new bundle's folder.

    `previous` lends what it worked out, and so must have the same embedder. `home` caches Wikidata's answers.
    """
    courses, corpus, language, languages = wording.courses, wording.corpus, wording.language, wording.languages
    device = choose_device(settings.models.device)
    unchanged, fit = _unchanged(courses, previous)
    # The bundle whose trained models are kept, or None if they are trained again.
    kept = previous if fit and not refit and fit.changes <= _REFIT_SHARE * fit.courses else None
    if not kept:
        learned = learned.after_refit()

    progress.say("Finding keyphrases")
    texts = TextVectors(embedder, TextVectorTables.read(previous.folder) if previous else None)
    centre = model_centre(texts)
    vectors = course_vectors.whole(np.arange(len(courses)), centre)
    phrases = find_phrases(corpus, unit(vectors - vectors.mean(axis=0)), languages)
    phrase_vectors = centred(texts.of(phrases.texts, as_queries=True), centre)
    keyphrases = _keyphrases(phrases, unchanged if kept else {}, vectors, phrase_vectors)

    progress.say("Linking entities")
    terms = _heading_keyphrases(phrases, keyphrases)
    supplied = supplied_entities(settings, language, corpus, terms, home.path, progress)
    unlinked = assemble(supplied, courses, vectors, corpus, terms, texts, centre)
    knowledge, entities = unlinked.link_courses(corpus, vectors)

    vocabulary = wording.vocabulary(unlinked.entities, phrases.domain_stop_words)

    def languages_of(texts: Sequence[str]) -> TextLanguages:
        return TextLanguages(course_positions(languages), Vocabulary(vocabulary).languages_of(texts))

    topic_model = TopicModel.read(previous.folder) if previous else TopicModel.empty(len(centre), 0)
    if not kept:
        topic_model = _fit_themes(vectors, keyphrases, phrases, languages_of(phrases.texts), topic_model, progress)
    topics = topic_model.assign(vectors)

    if kept and fit:
        # As it was trained: the layer that a refresh learned stays in `learned`, and is applied when a bundle opens.
        matcher = kept.keywords.tables.matcher
    else:
        from indexer.matcher import train_matcher  # imports torch

        matcher, check = train_matcher(
            phrase_vectors, keyphrases, topics.course_themes, topics.centroids, device, progress
        )
        fit = Fit(len(courses), 0, check)
    lengths = (1 + np.bincount(corpus.rows[corpus.stream > 0], minlength=len(courses))).tolist()
    changed = np.setdiff1d(np.arange(len(courses)), list(unchanged)).astype(np.int64)
    kept_keywords = KeywordModel.of(kept) if kept else None
    keywords = build_keywords(
        phrases, phrase_vectors, keyphrases, lengths, matcher, kept_keywords, changed, device, progress
    )

    offered = subject_suggestions(keywords.tables.texts, terms, unlinked.entities, Vocabulary(vocabulary))
    suggestions = SuggestionIndex.of([*title_suggestions(courses), *offered])

    progress.say("Finding each course's subject and topic")
    graph, is_placeholder = subject_graph(supplied, courses), np.array([placeholder(fold(c.title)) for c in courses])
    described = subject_vectors(graph, texts, centre)
    placement = place_courses(graph, wording, vectors, described, multilingual)
    spoken = [languages[position].name for position in course_positions(languages).tolist()]
    labels = built_in_topics(graph, placement, spoken, languages[0].name, is_placeholder == 1)
    rest = np.flatnonzero((np.array(labels) == "") & (is_placeholder == 0))
    if len(topics.centroids) and (not kept or kept.topics.found_labels is None):
        from indexer.topics.discovery import discover_topics  # BERTopic takes many seconds to import

        found = discover_topics(rest, vectors, keyphrases, phrases, phrase_vectors, languages_of(phrases.texts))
        topic_model = topic_model.having_found(*found)
    labels = topic_model.with_found(labels, rest, vectors)
    topic_model = topic_model.having(labels)
    topics = topic_model.named(topics, labels, vectors)

    progress.say("Finding what each course explains and assumes")
    curriculum = curriculum_of(courses, graph, placement, is_placeholder < 1)
    dictionary, keyword_texts = Dictionary(vocabulary.dictionary), keywords.tables.texts
    syllabus = build_syllabus(courses, corpus, vectors, keyword_texts, knowledge, curriculum, dictionary, texts.of)

    own_phrases = [tuple(phrases.texts[number] for number in own) for own in keyphrases]
    enriched = _labelled(courses, topic_model, topics, labels, own_phrases, entities)
    subjects = subject_tables(curriculum, described, [one.name for one in languages])
    concept_graph = ConceptGraph(keywords.tables, knowledge, subjects, len(courses))
    concepts = build_concepts(
        enriched, vectors, concept_graph, syllabus, languages_of, learned, kept, unchanged, progress
    )
    return Enrichment(
        courses=enriched,
        fit=fit,
        learned=learned,
        topic_model=topic_model,
        topics=topics,
        keywords=keywords,
        knowledge=knowledge,
        vocabulary=vocabulary,
        suggestions=suggestions,
        syllabus=syllabus,
        subjects=subjects,
        concepts=concepts,
        text_vectors=texts.used(),
    )


def _labelled(
    courses: Sequence[Course],
    topic_model: TopicModel,
    topics: Topics,
    labels: Sequence[str],
    keyphrases: Sequence[tuple[str, ...]],
    entities: Sequence[tuple[str, ...]],
) -> list[Course]:
    ids = dict(zip(topic_model.labels, topic_model.ids, strict=True))
    return [
        replace(
            course,
            topic=labels[row],
            topic_id=ids.get(labels[row]),
            cluster=topic_model.cluster_labels[cluster] if (cluster := topics.course_clusters[row]) >= 0 else "",
            keyphrases=keyphrases[row],
            entities=entities[row],
        )
        for row, course in enumerate(courses)
    ]


def _unchanged(courses: Sequence[Course], previous: Bundle | None) -> tuple[dict[int, Course], Fit | None]:
    """By row, the previous bundle's record of each course whose text is the same, and its fit with the rest counted."""
    if previous is None:
        return {}, None
    by_text = {_subject_text(course): course for course in previous.courses}
    unchanged = {row: old for row, course in enumerate(courses) if (old := by_text.get(_subject_text(course)))}
    changes = max(len(courses) - len(unchanged), abs(len(courses) - len(previous.courses)))
    return unchanged, replace(previous.manifest.fit, changes=previous.manifest.fit.changes + changes)


def _subject_text(course: Course) -> tuple[str, ...]:
    """Its title, description and tags. The names of its teachers and provider do not change what it is about."""
    return course_zones(course)[: Zone.NAMES]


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


def _fit_themes(
    vectors: Floats,
    keyphrases: list[list[int]],
    phrases: Phrases,
    languages: TextLanguages,
    before: TopicModel,
    progress: Progress,
) -> TopicModel:
    if len({tuple(own) for own in keyphrases}) < _MIN_TOPIC_COURSES:
        return TopicModel.empty(vectors.shape[1], before.next_id)
    progress.say("Fitting themes and clusters")
    from indexer.topics.fitting import fit_themes  # BERTopic takes many seconds to import

    return fit_themes(vectors, keyphrases, phrases, languages, before, progress)


def _heading_keyphrases(phrases: Phrases, keyphrases: list[list[int]]) -> dict[str, list[int]]:
    """The keyphrases that stand in some title or tag, and so are terms, with the rows of the courses that have each."""
    rows = defaultdict(list)
    for row, own in enumerate(keyphrases):
        for number in own:
            if phrases.in_heading[number]:
                rows[phrases.texts[number]].append(row)
    return dict(rows)
