"""One test for each signal, named after it. The four courses are those of conftest.py."""

from types import SimpleNamespace

import numpy as np
import pytest

from course_ranking import signals
from course_ranking.features import Signals
from course_ranking.quality import Quality
from course_ranking.signals import CourseContext, QueryContext
from query_rewriter.enrichment import EnrichedClause
from query_rewriter.expansion import ExpandedCourses
from search_core.analysis import code_key
from search_core.columns import Columns, write_columns
from search_core.course import Course
from search_core.coverage import TermPlaces
from search_core.events import query_key
from search_core.learned import Learned
from search_core.rewrite import Alternative, Clause, Preference, Slot
from search_core.substance import Substance
from search_core.topics import Topics

ROWS = np.arange(4)
LONG_QUERY = "one two three four five six"


def about(*values):
    return pytest.approx(values, abs=0.02)


@pytest.fixture
def courses(bundle):
    return CourseContext(ROWS, Quality.of(bundle.columns))


@pytest.fixture
def with_topics(bundle):
    """Two topics, along the first two axes. One cluster lies evenly across them, and holds the second course."""
    bundle.topics = object.__new__(Topics)
    vars(bundle.topics).update(
        centroids=np.eye(2, 3, dtype=np.float32),
        labels=["Strings", "Theory"],
        cluster_profiles=np.sqrt(np.float32([[0.5, 0.5]])),
        course_themes=np.array([0, 0, 1, -1]),
        course_clusters=np.array([-1, 0, -1, -1]),
    )


def test_every_signal_has_a_test():
    lists = [one for one in vars(signals).values() if isinstance(one, Signals)]
    names = [feature.name for one in lists for feature in one.functions]
    assert len(names) == len(set(names)) > 0
    assert [name for name in names if f"test_{name}" not in globals()] == []


def test_log_popularity(courses):
    assert signals.log_popularity(courses) == about(0.5, 0, -0.5, 0)


def test_scaled_rating(courses):
    assert signals.scaled_rating(courses) == about(0.5, 0, -0.5, 0)


def test_openness(courses):
    assert signals.openness(courses) == about(0.43, 0.13, -0.57, 0)


def test_bm25(context, clause):
    assert signals.bm25(context(clause(), bm25=[1, 0, 0.5, 0])) == about(1, 0, 0.5, 0)


@pytest.fixture
def with_places(bundle):
    """Of the four courses, three have "violin" and one has "baroque", so the second word counts for more."""
    filler = ["word"] * 40
    bundle.term_places = TermPlaces.of(
        [
            (["violin"], ["violin", *filler], []),
            (["cello"], ["cello", "violin", *filler, "baroque"], []),
            (["viola"], ["viola", *filler], ["violin"]),
            (["algebra"], ["algebra"], []),
        ]
    )


def test_title_coverage(with_places, context, clause):
    assert signals.title_coverage(context(clause())) == about(1, 0, 0, 0)
    assert signals.title_coverage(context(clause("baroque violin"))) == about(0.07, 0, 0, 0)


def test_opening_coverage(with_places, context, clause):
    assert signals.opening_coverage(context(clause())) == about(1, 1, 0, 0)


def test_word_coverage(with_places, context, clause):
    assert signals.word_coverage(context(clause("baroque violin"))) == about(0.07, 1, 0.07, 0)
    assert signals.word_coverage(context(clause("zither"))) == about(0, 0, 0, 0)


def test_rarest_word(with_places, context, clause):
    assert signals.rarest_word(context(clause("violin baroque"))) == about(0, 1, 0, 0)


def test_rare_name(with_places, bundle, context, clause, monkeypatch):
    monkeypatch.setattr(signals, "_FEW_COURSES", 2)
    bundle.vocabulary = SimpleNamespace(is_general={"violin"}.__contains__)
    assert signals.rare_name(context(clause("baroque"), has_all_words=[1])) == about(0, 16, 0, 0)
    assert signals.rare_name(context(clause("baroque violin"), has_all_words=[1])) == about(0, 4, 0, 0)
    assert signals.rare_name(context(clause("violin"), has_all_words=[0, 1, 2])) is None
    assert signals.rare_name(context(clause("zither"))) is None


def test_a_word_of_a_hidden_course_is_as_rare_as_one_that_no_course_has(with_places, bundle, candidates, clause):
    hidden, absent = (
        signals.word_coverage(signals.ClauseContext(clause(text), candidates(), bundle, visible=ROWS != 3))[:3]
        for text in ("violin algebra", "violin zither")
    )
    assert hidden.tolist() == absent.tolist()


def test_an_alternative_covers_its_word_only_with_all_its_terms(with_places, context):
    slot = Slot((Alternative("vla", ("vla",)), Alternative("viola violin", ("viola", "violin"), "synonym")))
    assert signals.word_coverage(context(EnrichedClause(Clause("vla", (slot,))))) == about(0, 0, 1, 0)


@pytest.fixture
def with_substance(bundle):
    bundle.substance = Substance(*np.float32([[1, 0.5, 0, 0], [0, 0, 2, 0], [0, 1, 1, 0.5], [2, 0, 0, -1]]))


def test_placeholder(with_substance, context, clause):
    assert signals.placeholder(context(clause())) == about(-1, -0.5, 0, 0)


def test_repeated_title(with_substance, context, clause):
    assert signals.repeated_title(context(clause())) == about(0, 0, -2, 0)


def test_detail(with_substance, context, clause):
    assert signals.detail(context(clause())) == about(0, 1, 1, 0.5)


def test_genericness(with_substance, context, clause):
    alike = np.float32([1, 1, 1, 1])
    assert signals.genericness(context(clause(), opening_similarity=alike, best_similarity=alike)) == about(-2, 0, 0, 1)
    assert signals.genericness(context(clause(vector=None))) is None


def test_an_earlier_bundle_has_no_signal_of_coverage_or_substance(bundle, context, clause):
    bundle.term_places = bundle.substance = None
    own = [
        one for feature, one in signals.CLAUSE_SIGNALS.functions.items() if feature.part in ("coverage", "substance")
    ]
    assert [signal(context(clause())) for signal in own] == [None] * 9


def test_long_query_similarity(context, clause):
    similarity = dict.fromkeys(["opening_similarity", "best_similarity"], np.float32([1, 0.6, 0.2, 0]))
    assert signals.long_query_similarity(context(clause(LONG_QUERY), **similarity)) == about(4, 2, 0, -1)
    assert signals.long_query_similarity(context(clause(), **similarity)) is None


def test_code_match(context, clause):
    assert signals.code_match(context(clause(codes=(code_key("MUS 101"),)))) == about(0, 1, 0, 0)
    assert signals.code_match(context(clause())) is None


def test_passage_similarity(context, clause):
    opening, best = np.float32([1, 0.6, 0, 0]), np.float32([1, 0.6, 0.8, 0])
    given = context(clause(), opening_similarity=opening, best_similarity=best)
    assert signals.passage_similarity(given) == about(8, 4, 2.8, -2)
    assert signals.passage_similarity(context(clause(vector=None))) is None


def test_title_similarity(context, clause):
    assert signals.title_similarity(context(clause())) == about(6, 8, -2, -2)
    assert signals.title_similarity(context(clause(vector=None))) is None


def test_multilingual_similarity(context, clause):
    foreign = context(clause(multilingual=np.float32([3, 2, 1, 0]), is_foreign=True))
    assert signals.multilingual_similarity(foreign) == about(3, 2, 1, 0)
    assert signals.title_similarity(foreign) == about(3, 4, -1, -1)
    assert signals.multilingual_similarity(context(clause())) is None


def test_keyword_credit(bundle, context, clause):
    postings = np.array([0, 2, 0]), np.float32([1, 0.5, 0.6]), np.array([2, 1])
    bundle.keywords = SimpleNamespace(courses=lambda _: postings)
    assert signals.keyword_credit(context(clause(keywords=[0, 1]))) == about(0.8, 0, 0.25, 0)
    assert signals.keyword_credit(context(clause(LONG_QUERY, keywords=[0, 1]))) == about(0.4, 0, 0.125, 0)
    assert signals.keyword_credit(context(clause())) is None


def test_entity_overlap(bundle, context, clause):
    bundle.knowledge = SimpleNamespace(courses={0: np.array([0, 1]), 1: np.array([0]), 2: np.array([3])}.get)
    linked = clause(entities=dict.fromkeys([0, 1]), other_senses=(2,))
    assert signals.entity_overlap(context(linked)) == about(1, 0.5, 0, -10)
    assert signals.entity_overlap(context(clause())) is None


def test_topic_affinity(with_topics, context, clause):
    assert signals.topic_affinity(context(clause(centred_vector=np.float32([1, 0, 0])))) == about(1, 1, 0, 0)
    assert signals.topic_affinity(context(clause())) is None


def test_cluster_affinity(with_topics, context, clause):
    assert signals.cluster_affinity(context(clause(centred_vector=np.float32([1, 0, 0])))) == about(1, 0.71, 0, 0)
    assert signals.cluster_affinity(context(clause())) is None


def test_similarity_to_best(context, clause):
    scores = [20, 0, 0, 40]
    assert signals.similarity_to_best(context(clause(), scores)) == about(-2, -2, 8, 8)
    assert signals.similarity_to_best(context(clause(), scores, only_expanded=[3])) == about(8, 4, -2, -2)
    assert signals.similarity_to_best(context(clause(vector=None), scores)) is None


def test_expansion_credit(context, clause):
    expanded = ExpandedCourses((), np.array([1, 3, 9]), np.float32([0.9, 0.2, 1]))
    given = context(clause(expanded=expanded), [0, 0, 0, 0], has_all_words=[0])
    assert signals.expansion_credit(given) == about(1, 0.9, 0, 0.2)
    assert signals.expansion_credit(context(clause(), [0, 0, 0, 0])) is None


def query(bundle, text="violin", preferences=None, **named):
    levels = np.float32([0, 1, 0, 1])
    return QueryContext(ROWS, text, preferences or {}, bundle, ROWS == 0, lambda: levels, **named)


def test_preference_fit(bundle):
    def fit(kind, label, filters=(), avoid=None, having=()):
        preference = Preference(label, None, avoid, "violin", kind, label, filters)
        return signals.preference_fit(query(bundle, preferences={preference: np.array(having, int)}))

    assert fit("level", "Beginner", ("level:Beginner",)) == about(1.5, 0, 1.35, 0.15)
    assert fit("price", "Free", ("price:Free",)) == about(1.5, 0, 0, 0.75)
    assert fit("provider", "Any", ("price:..10",)) == about(11.25, 0, 4.5, 0)
    assert fit("exclusion", "cello", avoid="cello", having=[1, 3]) == about(0, -6, 0, -3)
    assert signals.preference_fit(query(bundle)) is None


def test_own_language(bundle, tmp_path):
    languages = ["French", "English, French", "English", ""]
    write_columns([Course(str(row), "Violin", language=one) for row, one in enumerate(languages)], tmp_path)
    bundle.columns = Columns(tmp_path)
    assert signals.own_language(query(bundle, language="French", is_foreign=True)) == about(0, 0, -1, 0)
    assert signals.own_language(query(bundle, language="French")) == about(0, 0, -4, 0)
    assert signals.own_language(query(bundle, language="English")) == about(-1, 0, 0, 0)
    asked = {Preference("in English", None, None, "violin", "language", "English"): ROWS[:0]}
    assert signals.own_language(query(bundle, preferences=asked, language="French")) is None
    assert signals.own_language(query(bundle, language="Thai")) is None
    assert signals.own_language(query(bundle)) is None


def test_title_match(bundle):
    assert signals.title_match(query(bundle, titled=(0, 2), likely_titled=(1, 2))) == about(1, 0.4, 1, 0)
    assert signals.title_match(query(bundle)) is None


def test_learned_boost(bundle):
    bundle.learned = Learned(boosts={query_key("violin"): {"a": -0.5, "c": 1.5, "removed": 9}})
    assert signals.learned_boost(query(bundle, "Violin")) == about(-0.5, 0, 1.5, 0)
    assert signals.learned_boost(query(bundle, "cello")) is None
