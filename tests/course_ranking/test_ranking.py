import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import moocsearch
from course_ranking.request import Request
from rerank_server.relevance import RelevanceModel
from search_core.inference.embedder import Embedder
from search_core.sample import sample_rows
from tests.homes import copy_home


def test_every_course_comes_first_for_its_title(sample_search):
    missed = [row["title"] for row in sample_rows() if sample_search.search(row["title"]).hits[0].id != row["id"]]
    assert missed == []


@pytest.fixture(scope="module")
def reranking_search(reranking_home):
    return moocsearch.Search(reranking_home)


def test_by_default_a_search_does_not_rerank_and_only_its_adapted_query_encoder_is_loaded(sample_search):
    reply = sample_search.search("learn to program", explain=True)
    assert "rerank" not in reply.hits[0].explanation and reply.degraded == ()
    assert [network.card.adapter for network in sample_search._live._loaded.networks.values()] == ["shipped"]


@pytest.mark.parametrize("part", ["words", "coverage", "substance"])
def test_an_operators_weight_scales_a_trained_part_or_switches_it_off(sample_search, part):
    pipeline = sample_search._live.current().pipeline

    def parts(times):
        ranking = replace(pipeline.ranking, **{part: times * getattr(pipeline.ranking, part)})
        results = pipeline.with_ranking(ranking).rank(Request("music theory", group=False)).results
        return results.take(results.rows.argsort()).parts()

    assert parts(1)[part].any() and parts(2)[part] == pytest.approx(2 * parts(1)[part])
    assert part not in parts(0)


def test_a_field_with_a_weight_of_its_own_still_counts_toward_coverage(index_rows, new_folder):
    rows = [{"title": "Violin Basics", "description": "Bowing and scales."}, {"title": "Tax Law"}]
    (weighted := new_folder()).joinpath("moocsearch.toml").write_text("[search.fields]\ntitle = 2\ndescription = 0.5")
    homes = index_rows(rows), index_rows(rows, weighted)
    usual, own = (moocsearch.Search(home).search("violin bowing", explain=True).hits[0] for home in homes)
    assert own.explanation["coverage"] == usual.explanation["coverage"] > 0


def test_a_placeholder_ranks_below_a_course_on_the_subject(index_rows):
    about = "Marine biology: life in the oceans."
    titles = ["Thesis Research in Marine Biology", "Marine Biology of the Reefs", "Tax Law"]
    rows = [{"id": str(n), "title": title, "description": about * (n < 2)} for n, title in enumerate(titles)]
    first, second = moocsearch.Search(index_rows(rows)).search("marine biology", explain=True).hits[:2]
    assert (first.id, second.id) == ("1", "0")
    assert first.explanation["substance"] > second.explanation["substance"]


def test_reranking_does_not_undo_a_preference(index_rows):
    rows = [
        {"id": "en", "title": "Excel Basics", "description": "Learn Excel: formulas and charts.", "language": "en"},
        {"id": "es", "title": "Hojas de cálculo", "description": "Fórmulas y gráficos en Excel.", "language": "es"},
        {"id": "other", "title": "Tax Law", "language": "en"},
    ]
    home = index_rows(rows)
    (home / "moocsearch.toml").write_text("[rerank]\nin_process = true")
    search = moocsearch.Search(home)
    plain, wishful = (search.search(text, explain=True).hits for text in ("excel", "excel in spanish"))
    assert [hit.id for hit in plain[:2]] == ["en", "es"] == [hit.id for hit in wishful[1::-1]]
    assert plain[0].explanation["rerank"] > plain[1].explanation["rerank"]


def test_the_explanation_adds_up_and_scores_fall_down_the_list(reranking_search):
    reply = reranking_search.search("learn to program", size=40, explain=True)
    assert [hit.score for hit in reply.hits] == sorted((hit.score for hit in reply.hits), reverse=True)
    for hit in reply.hits:
        assert sum(hit.explanation.values()) == pytest.approx(hit.score, abs=1e-3)
    assert reply.hits[0].explanation.keys() >= {"words", "meaning", "title_meaning", "neighbours", "prior", "rerank"}
    assert [slot.alternatives[0].text for slot in reply.rewrite.clauses[0].slots] == ["learn", "program"]


def test_the_prior_settles_ties_and_is_adjustable(index_rows):
    twin = {"title": "Watercolour Painting", "description": "Washes and brushes.", "rating": 4, "enrolled": 100}
    home = index_rows(
        [
            twin | {"id": "archived", "availability": "Archived"},
            twin | {"id": "plain", "availability": "Available"},
            twin | {"id": "loved", "availability": "Available", "rating": 4.9, "enrolled": 90000},
            {"id": "famous", "title": "Oil Painting", "rating": 5, "enrolled": 9000000, "availability": "Available"},
        ]
    )

    def order():
        return [hit.id for hit in moocsearch.Search(home).search("watercolour painting").hits]

    assert order() == ["loved", "plain", "archived", "famous"]
    (home / "moocsearch.toml").write_text("[ranking]\npopularity = 0\nrating = 0\navailability = 0")
    assert order() == ["archived", "plain", "loved", "famous"]


def test_strictness_narrows_the_matches_by_meaning(sample_home, sample_search, tmp_path):
    home = copy_home(sample_home, tmp_path / "home")
    (home / "moocsearch.toml").write_text("[ranking]\nstrictness = 3")
    assert 0 < moocsearch.Search(home).search("coding").total < sample_search.search("coding").total


@pytest.mark.parametrize(
    ("stage", "model", "method"), [("rerank", RelevanceModel, "scores"), ("meaning", Embedder, "query")]
)
def test_a_failed_stage_is_skipped_reported_and_not_cached(reranking_search, monkeypatch, stage, model, method):
    def ask():
        return reranking_search.search("python", filters=["price:free"], size=len(stage))

    with monkeypatch.context() as patch:
        patch.setattr(model, method, lambda *_: 1 / 0)
        reply = ask()
    assert reply.degraded == (stage,)
    assert {hit.price for hit in reply.hits} == {0}
    assert ask().degraded == ()


def test_a_repeat_comes_from_the_cache_with_a_new_query_id(sample_search, monkeypatch):
    first = sample_search.search("bridges")
    monkeypatch.setattr(Embedder, "query", lambda *_: 1 / 0)
    second = sample_search.search("bridges")
    assert second.query_id != first.query_id
    assert replace(second, query_id=first.query_id) == first


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.text(max_size=40) | st.text(' "*()-+#.cAND機\u0301\ud800ﷺ½', max_size=12))
def test_any_text_is_answered(sample_search, text):
    assert sample_search.search(text).degraded == ()
