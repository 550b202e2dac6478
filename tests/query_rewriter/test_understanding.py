"""Entities, expansion, preferences and suggestions, through whole searches."""

import pytest
from msgspec.structs import replace

import query_rewriter.enrichment
from course_ranking.request import Request
from search_core.analyzer import Analyzer
from search_core.course import course_zones
from search_core.sample import sample_rows


@pytest.mark.parametrize(
    ("text", "entities"),
    [
        ("java programming", [("Java (programming language)", "programming language")]),
        ("volcanoes of java island", [("Java (island)", "place")]),
        ("python snake habitat", [("python (snake)", "animal")]),
        ("ml", [("machine learning", "field of study")]),
        ("spring gardening", []),
        ("how to go vegan", []),
        ("xqzvw", []),
    ],
)
def test_the_sense_follows_the_context(sample_search, text, entities):
    rewrite = sample_search._live.current().pipeline.rank(Request(text)).rewrite
    assert [(one.label, one.type) for one in rewrite.entities] == entities


def test_an_abbreviation_finds_the_long_form(sample_search):
    assert "Machine Learning" in sample_search.search("ml").hits[0].title


def test_a_preference_lifts_courses_and_removes_none(sample_search):
    plain, preferring = (sample_search.search(text, size=100) for text in ("programming ", "free programming "))
    assert {hit.id for hit in plain.hits} == {hit.id for hit in preferring.hits}

    def free_ranks(reply):
        return sum(rank for rank, hit in enumerate(reply.hits) if hit.price == 0)

    assert free_ranks(preferring) < free_ranks(plain)
    assert sample_search.search("free courses").hits[0].price == 0


def test_expansion_never_moves_a_course_past_an_exact_match(sample_search):
    pipeline, analyzer = sample_search._live.current().pipeline, Analyzer()
    expanding = pipeline.with_ranking(replace(pipeline.ranking, graph_expansion=50, word_expansion=50))
    plain = pipeline.with_ranking(replace(pipeline.ranking, graph_expansion=0, word_expansion=0))
    terms = [set(analyzer.terms(" ".join(course_zones(course)))) for course in pipeline.bundle.courses]
    origins = set()
    for text in (row["skills"][0] + " " for row in sample_rows()[::4]):
        before, after = (one.rank(Request(text, spell=False)) for one in (plain, expanding))
        origins |= {one.origin for one in after.rewrite.expansions}
        (clause,) = after.rewrite.clauses
        if any(len(slot.alternatives) > 1 for slot in clause.slots):
            continue
        needed = {slot.alternatives[0].terms[0] for slot in clause.slots if not slot.optional}
        before, after = before.results.rows.tolist(), after.results.rows.tolist()
        for row in (row for row in before if needed <= terms[row]):
            passed_by = set(after[: after.index(row)]) - set(before[: before.index(row)])
            assert all(needed <= terms[other] for other in passed_by)
    assert origins == {"graph", "words"}


def test_the_explanation_has_every_stage_and_adds_up(sample_search):
    reply = sample_search.search("free machine lerning", explain=True)
    hit = reply.hits[0]
    assert hit.explanation.keys() >= {"entities", "topic", "cluster", "expansion", "preferences"}
    assert sum(hit.explanation.values()) == pytest.approx(hit.score, abs=0.01)
    assert reply.rewrite.corrected == "free machine learning"
    assert reply.rewrite.clauses[0].text == "machine learning"


@pytest.mark.parametrize(("stage", "step"), [("entities", "link_entities"), ("expansion", "expand")])
def test_a_failing_stage_is_skipped_and_named(sample_search, monkeypatch, stage, step):
    monkeypatch.setattr(query_rewriter.enrichment, step, lambda *_: 1 / 0)
    reply = sample_search.search("violin", size=3)
    assert (reply.degraded, "Violin" in reply.hits[0].title) == ((stage,), True)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("viol", "violin"),
        ("machine le", "machine learning"),
        ("machne le", "machine learning"),
        ("pyhto", "python"),
        ("algebr", "linear algebra"),
        ("ELECTROMAGNETISM", "électromagnétisme"),
        ("cs 30", "cs 301"),
    ],
)
def test_suggestions_finish_the_text_despite_slips(sample_search, text, wanted):
    assert any(wanted in one.text.lower() for one in sample_search.suggest(text))


@pytest.mark.parametrize("text", ["", "   ", "???", "xqzvw"])
def test_nothing_is_suggested_for_nothing(sample_search, text):
    assert sample_search.suggest(text) == []
