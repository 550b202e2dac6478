"""Every signal of the ranking. To add one, write a function here; docs/adding-a-signal.md has an example."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from course_ranking.candidates import Candidates, rows_with_codes
from course_ranking.coverage import Coverage, coverage_of
from course_ranking.features import Feature, Signals
from course_ranking.preference_fit import fit
from course_ranking.quality import Quality
from query_rewriter.enrichment import EnrichedClause
from query_rewriter.language import ENGLISH
from search_core.analysis import fold, words
from search_core.bundle import Bundle
from search_core.events import query_key
from search_core.ragged import Rows, Scores, among
from search_core.rewrite import Preference
from search_core.topics import distributions
from search_core.vectors import Floats, cosines, quantize, unit
from search_core.visibility import Mask

#: A course's opening says what it is about, where its closest passage may be an aside.
OPENING_SHARE = 0.4
#: The English model half understands a foreign query, and the multilingual one then has its say.
_FOREIGN_TRUST = 0.5
#: More than all that words and meaning can add up to, so the course whose code was typed comes first.
_CODE_WEIGHT = 20.0
#: A query with more words than this says enough by itself, and gains less from what is inferred.
_SHORT_QUERY = 3
#: Sharing an entity is weak evidence, since the words match anyway. Having its other sense is strong evidence.
_OTHER_SENSE = np.float32(-10)
#: A word in so few courses is rare. A course that has it, and the other words, gains so many times `coverage`.
_FEW_COURSES, _RARE_NAME = 3, 4
#: The same for a query of words that general text lacks, whose vector says nothing at all.
_COINED_NAME = 16
#: Enough courses to average out one odd result, and few enough that all are on the subject.
_NEIGHBOURS = 6
#: Against 1 for the very code or title. It is still more than words and meaning add up to between two good matches.
_LESS_SURE = 0.4
#: Above a code's, since in "Physics 2" the title is meant.
_TITLE_WEIGHT = 25.0


@dataclass(frozen=True)
class CourseContext:
    rows: Rows
    quality: Quality


@dataclass(frozen=True)
class ClauseContext:
    clause: EnrichedClause
    candidates: Candidates
    bundle: Bundle
    #: None where no course is hidden.
    visible: Mask | None = field(default=None, kw_only=True)

    @cached_property
    def coverage(self) -> Coverage | None:
        if (table := self.bundle.term_places) is None:
            return None
        return coverage_of(self.clause.clause, self.candidates.rows, table, len(self.bundle.courses), self.visible)

    @cached_property
    def topic_shares(self) -> Floats | None:
        topics, vector = self.bundle.topics, self.clause.centred_vector
        return distributions(vector, topics.centroids) if vector is not None and len(topics.centroids) else None

    @cached_property
    def meaning(self) -> Scores | None:
        opening, best = self.candidates.opening_similarity, self.candidates.best_similarity
        if opening is None or best is None:
            return None
        return _above_chance(best + OPENING_SHARE * (opening - best), self.bundle)


@dataclass(frozen=True)
class SecondPassContext(ClauseContext):
    #: By the course and clause signals.
    scores: Scores


@dataclass(frozen=True)
class QueryContext:
    rows: Rows
    #: As it was typed, or as it was corrected.
    text: str
    #: Each preference. One that avoids some words comes with the courses that have them.
    preferences: Mapping[Preference, Rows]
    bundle: Bundle
    has_all_words: Mask
    #: Gives `estimated_levels`, which few queries need.
    levels: Callable[[], Scores]
    #: As in a `Rewrite`.
    titled: tuple[int, ...] = ()
    likely_titled: tuple[int, ...] = ()
    language: str = ""
    is_foreign: bool = False


#: Of a course, whatever the query.
COURSE_SIGNALS = Signals[CourseContext]()
#: Of a course and one clause. A query with OR has several clauses.
CLAUSE_SIGNALS = Signals[ClauseContext]()
#: The same, once it is known which courses lead.
SECOND_PASS_SIGNALS = Signals[SecondPassContext]()
#: Of a course and the whole query, once its clauses are joined.
QUERY_SIGNALS = Signals[QueryContext]()


def all_features() -> list[Feature]:
    every = (COURSE_SIGNALS, CLAUSE_SIGNALS, SECOND_PASS_SIGNALS, QUERY_SIGNALS)
    return [feature for signals in every for feature in signals.functions]


def learnable_features() -> list[Feature]:
    return [feature for feature in all_features() if feature.learnable]


@COURSE_SIGNALS.add("popularity", part="prior")
def log_popularity(context: CourseContext) -> Scores:
    return context.quality.popularity[context.rows]


@COURSE_SIGNALS.add("rating", part="prior")
def scaled_rating(context: CourseContext) -> Scores:
    return context.quality.rating[context.rows]


@COURSE_SIGNALS.add("availability", part="prior")
def openness(context: CourseContext) -> Scores:
    return context.quality.availability[context.rows]


@CLAUSE_SIGNALS.add("words")
def bm25(context: ClauseContext) -> Scores:
    return context.candidates.bm25


@CLAUSE_SIGNALS.add("coverage")
def title_coverage(context: ClauseContext) -> Scores | None:
    return context.coverage.title if context.coverage else None


@CLAUSE_SIGNALS.add("coverage")
def opening_coverage(context: ClauseContext) -> Scores | None:
    return context.coverage.opening if context.coverage else None


@CLAUSE_SIGNALS.add("coverage")
def word_coverage(context: ClauseContext) -> Scores | None:
    return context.coverage.anywhere if context.coverage else None


@CLAUSE_SIGNALS.add("coverage")
def rarest_word(context: ClauseContext) -> Scores | None:
    return context.coverage.rarest if context.coverage else None


@CLAUSE_SIGNALS.add("coverage", learnable=False)
def rare_name(context: ClauseContext) -> Scores | None:
    """A word that hardly any course has is often a name, which the model can only guess at from its letters."""
    if not context.coverage or not 0 < context.coverage.rarest_count <= _FEW_COURSES:
        return None
    is_coined = not any(map(context.bundle.vocabulary.is_general, words(fold(context.clause.clause.text))))
    return np.float32(_COINED_NAME if is_coined else _RARE_NAME) * context.candidates.has_all_words


@CLAUSE_SIGNALS.add("substance")
def placeholder(context: ClauseContext) -> Scores | None:
    substance = context.bundle.substance
    return -substance.placeholder[context.candidates.rows] if substance else None


@CLAUSE_SIGNALS.add("substance")
def repeated_title(context: ClauseContext) -> Scores | None:
    substance = context.bundle.substance
    return -substance.visible_repeats(context.candidates.rows, context.visible) if substance else None


@CLAUSE_SIGNALS.add("substance")
def detail(context: ClauseContext) -> Scores | None:
    substance = context.bundle.substance
    return substance.detail[context.candidates.rows] if substance else None


@CLAUSE_SIGNALS.add("substance")
def genericness(context: ClauseContext) -> Scores | None:
    substance = context.bundle.substance
    return -substance.genericness[context.candidates.rows] if substance and context.meaning is not None else None


@CLAUSE_SIGNALS.add(_CODE_WEIGHT, part="code", learnable=False)
def code_match(context: ClauseContext) -> Scores | None:
    clause, bundle = context.clause.clause, context.bundle
    return _named(
        context.candidates.rows, rows_with_codes(clause.codes, bundle), rows_with_codes(clause.longer_codes, bundle)
    )


@CLAUSE_SIGNALS.add("meaning")
def passage_similarity(context: ClauseContext) -> Scores | None:
    return None if context.meaning is None else _trust(context.clause) * context.meaning


@CLAUSE_SIGNALS.add("meaning")
def long_query_similarity(context: ClauseContext) -> Scores | None:
    """The longer a query is, the more its own vector says."""
    length = 1 - _brevity(context.clause)
    return None if context.meaning is None or not length else length * _trust(context.clause) * context.meaning


@CLAUSE_SIGNALS.add("title_meaning")
def title_similarity(context: ClauseContext) -> Scores | None:
    if (vector := context.clause.vector) is None:
        return None
    similarity = context.bundle.vectors.title_similarity(vector, context.candidates.rows)
    return _trust(context.clause) * _above_chance(similarity, context.bundle)


@CLAUSE_SIGNALS.add("multilingual")
def multilingual_similarity(context: ClauseContext) -> Scores | None:
    deviations = context.clause.multilingual
    return None if deviations is None else deviations[context.candidates.rows]


@CLAUSE_SIGNALS.add("keywords")
def keyword_credit(context: ClauseContext) -> Scores | None:
    if not (keywords := context.clause.keywords):
        return None
    having, credits, _ = context.bundle.keywords.courses(np.array(keywords))
    total = np.bincount(having, credits, len(context.bundle.courses))[context.candidates.rows]
    return _brevity(context.clause) / len(keywords) * total.astype(np.float32)


@CLAUSE_SIGNALS.add("entities")
def entity_overlap(context: ClauseContext) -> Scores | None:
    clause, rows, courses_of = context.clause, context.candidates.rows, context.bundle.knowledge.courses
    if not clause.entities:
        return None
    overlap = np.array([among(rows, courses_of(entity)) for entity in clause.entities], np.float32).mean(axis=0)
    for entity in clause.other_senses:
        overlap += _OTHER_SENSE * among(rows, courses_of(entity))
    return _brevity(clause) * overlap


@CLAUSE_SIGNALS.add("topic")
def topic_affinity(context: ClauseContext) -> Scores | None:
    if (shares := context.topic_shares) is None:
        return None
    return _brevity(context.clause) * context.bundle.topics.theme_affinity(shares, context.candidates.rows)


@CLAUSE_SIGNALS.add("cluster")
def cluster_affinity(context: ClauseContext) -> Scores | None:
    if (shares := context.topic_shares) is None:
        return None
    return _brevity(context.clause) * context.bundle.topics.cluster_affinity(shares, context.candidates.rows)


@SECOND_PASS_SIGNALS.add("neighbours")
def similarity_to_best(context: SecondPassContext) -> Scores | None:
    """Pseudo-relevance feedback: the best few courses say more about the subject than a short query does.

    They are weighted by a softmax of their scores, so that runners-up cannot push each other past a clear winner.
    """
    candidates = context.candidates
    if context.clause.vector is None and context.clause.multilingual is None:
        return None
    eligible = np.flatnonzero(~candidates.only_expanded)
    if not len(eligible):
        eligible = np.arange(len(candidates.rows))
    best = eligible[np.argsort(-context.scores[eligible], kind="stable")[:_NEIGHBOURS]]
    weights = np.exp(context.scores[best] - context.scores[best[0]])
    openings = context.bundle.vectors.openings(candidates.rows)
    centroid = quantize((weights[:, None] * unit(openings[best])).sum(axis=0))
    return _above_chance(cosines(centroid, openings), context.bundle)


@SECOND_PASS_SIGNALS.add("expansion", learnable=False)
def expansion_credit(context: SecondPassContext) -> Scores | None:
    """A course with all the typed words starts with the most that any other can get, so none is passed for it.

    It is in the second pass so that it has no say in which courses lead.
    """
    if (expanded := context.clause.expanded) is None:
        return None
    rows = context.candidates.rows
    credit = np.zeros(len(rows), np.float32)
    credit[among(rows, expanded.rows)] = expanded.credits[among(expanded.rows, rows)]
    return _brevity(context.clause) * (credit + context.candidates.has_all_words)


@QUERY_SIGNALS.add("preferences")
def preference_fit(context: QueryContext) -> Scores | None:
    if not context.preferences:
        return None
    fits = [
        fit(preference, context.rows, context.has_all_words, avoided, context.bundle, context.levels)
        for preference, avoided in context.preferences.items()
    ]
    return np.sum(fits, axis=0)


@QUERY_SIGNALS.add("language")
def own_language(context: QueryContext) -> Scores | None:
    """A course in another language than the query's loses, unless the query asks for a language.

    One that has none, as in an earlier bundle, does not. Nor does any if the catalogue lacks the query's language.
    """
    columns = context.bundle.columns
    if len(columns.labels["language"]) < 2 or any(one.kind == "language" for one in context.preferences):
        return None
    if (own := columns.label_number("language", context.language)) is None:
        return None
    # A text such as "python" reads as English, and the English model then favours English courses by about as much.
    loss = 1 if context.is_foreign or context.language == ENGLISH else 4
    return np.float32(-loss) * columns.with_only_others("language", own).take(context.rows)


@QUERY_SIGNALS.add(_TITLE_WEIGHT, part="title", learnable=False)
def title_match(context: QueryContext) -> Scores | None:
    return _named(context.rows, context.titled, context.likely_titled)


@QUERY_SIGNALS.add("feedback", learnable=False)
def learned_boost(context: QueryContext) -> Scores | None:
    if not (boosts := context.bundle.learned.boosts.get(query_key(context.text))):
        return None
    ids = context.bundle.columns.ids
    return np.array([boosts.get(ids[row], 0) for row in context.rows.tolist()], np.float32)


def _above_chance(similarity: Scores, bundle: Bundle) -> Scores:
    """In standard deviations of the cosine between a query and a random course, so that one weight suits any model."""
    calibration = bundle.manifest.calibration
    return (similarity - calibration.cosine_mean) / calibration.cosine_spread


def _trust(clause: EnrichedClause) -> float:
    return _FOREIGN_TRUST if clause.is_foreign else 1


def _brevity(clause: EnrichedClause) -> float:
    """1 for a short query, and less for a longer one."""
    length = sum(not slot.optional for slot in clause.clause.slots)
    return _SHORT_QUERY / max(length, _SHORT_QUERY)


def _named(rows: Rows, surely: Rows | Sequence[int], less_surely: Rows | Sequence[int]) -> Scores | None:
    if not len(surely) and not len(less_surely):
        return None
    return np.maximum(np.isin(rows, surely), _LESS_SURE * np.isin(rows, less_surely)).astype(np.float32)
