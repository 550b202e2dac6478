import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

import moocsearch
from concept_rl.policy import ExpanRL
from indexer.revision import revise
from indexer.topics.clusters import find_clusters
from indexer.topics.model import jensen_shannon
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.learned import Learned
from search_core.sample import sample_rows
from search_core.settings import Settings
from tests.counting import Counting
from tests.homes import copy_home

CELLO = {
    "id": "cello",
    "title": "Cello and Viola",
    "description": "Bowing, scales and vibrato on the cello. Play chamber music with violin players.",
    "skills": ["cello", "vibrato"],
}


def bundle_of(home):
    return Bundle(Home(home).bundle_folder(Home(home).state().current))


def topics_of(bundle):
    return {course.id: (course.topic_id, course.topic) for course in bundle.courses}


def test_topics_follow_subjects_and_are_facets(sample_home, sample_search):
    courses = list(bundle_of(sample_home).courses)
    topics = Counter(course.topic for course in courses)
    pairs = Counter((course.topic, course.subjects) for course in courses)
    purity = sum(max(n for (topic, _), n in pairs.items() if topic == own) for own in topics) / len(courses)
    assert len(topics) >= 7
    assert purity > 0.5
    assert len({(course.topic_id, course.topic) for course in courses}) == len(topics)
    facets = sample_search.search("", facet_size=100).facets
    assert 0 < topics.pop("") < 0.15 * len(courses)
    assert {one.value: one.count for one in facets["topic"]} == topics
    assert (
        sample_search.search("", filters=[f"cluster:{facets['cluster'][0].value}"]).total == facets["cluster"][0].count
    )


def test_courses_get_keyphrases_and_entities(sample_search):
    course = sample_search.course("cs-201")
    assert "data structures" in [text.lower() for text in course.keyphrases]
    assert "Python (programming language)" in sample_search.course("cs-101").entities
    assert course.org[0] in course.entities


def test_a_new_course_is_placed_with_no_refit_and_ids_outlive_one(sample_home, index_rows, tmp_path):
    home = copy_home(sample_home, tmp_path / "home")
    before = bundle_of(sample_home)
    after = bundle_of(index_rows([*sample_rows(), CELLO], home))
    assert (after.manifest.fit.courses, after.manifest.fit.changes) == (201, 1)
    topics = topics_of(after)
    violin = next(row["id"] for row in sample_rows() if row["title"].startswith("Violin"))
    assert topics.pop("cello") == topics[violin]
    assert topics == topics_of(before)
    new = [number for key, number in after.keywords.numbers.items() if "cello" in key]
    assert not any("cello" in key for key in before.keywords.numbers)
    neighbours = after.keywords.neighbours[new].ravel()
    assert {"vibrato", "violin"} & {after.keywords.texts[n].lower() for n in neighbours if n >= 0}

    moocsearch.index(home=home, refit=True)
    refitted = bundle_of(home)
    assert (refitted.manifest.fit.courses, refitted.manifest.fit.changes) == (202, 0)
    again, labels = topics_of(refitted), dict(topics.values())
    assert np.mean([again[key] == topic for key, topic in topics.items()]) > 0.8
    assert all(labels.get(topic_id, label) == label for topic_id, label in again.values())


def test_a_refit_shows_its_progress_and_drops_what_was_learned_on_top_of_the_last(copy_of_sample):
    home = Home(copy_of_sample())
    bundle = Bundle.current(home)
    size = len(bundle.keywords.matcher)
    lasting = Learned(boosts={"violin": {"cs-101": 1.0}}, factors={"bm25": 2.0}, votes={"cs-101": {"python": 1.0}})
    layers = {"matcher": np.eye(size, dtype=np.float32), "policy": ExpanRL(size).weights()}
    revise(home, Settings(), bundle, replace(lasting, links={"violin": {"python": True}}, **layers), {})

    moocsearch.index(home=home.path, force=True)
    kept = Bundle.current(home).learned
    assert kept.links
    assert kept.policy
    assert kept.matcher is not None

    moocsearch.index(home=home.path, refit=True, progress=(progress := Counting()))
    assert Bundle.current(home).learned == lasting
    steps = ("Trying numbers of themes", "Training the keyword matcher", "Training GraphSAGE", "Expanding concepts")
    assert all(progress.counts[step] > 1 for step in steps)


@pytest.mark.parametrize(
    "titles", [["Knots"], ["???", "1", "the"], ["Bees", "Clay", "Knots", "Kites", "Soap"], ["Same"] * 60]
)
def test_small_and_odd_catalogues_index(index_rows, titles):
    search = moocsearch.Search(index_rows([{"id": str(n), "title": title} for n, title in enumerate(titles)]))
    reply = search.search(titles[-1])
    assert (reply.hits[0].title, reply.degraded) == (titles[-1], ())
    assert search.search("mispelt wrds OR ml").degraded == ()


def test_abbreviations_are_mined_and_a_knowledge_file_is_remembered(index_rows, tmp_path):
    entity = {
        "id": "Q1",
        "label": "apiculture",
        "aliases": ["hive craft"],
        "type": "trade",
        "description": "keeping bees",
    }
    (tmp_path / "kb.jsonl").write_text(json.dumps(entity))
    rows = [
        {"id": "a", "title": "Soil", "description": "We study Cation Exchange Capacity (CEC) in soils."},
        {"id": "b", "title": "Cation exchange capacity", "instructors": "Tutor Placeholder"},
        {"id": "c", "title": "Apiculture", "description": "Bees and honey."},
    ]
    home = index_rows(rows, kb=[tmp_path / "kb.jsonl"])
    moocsearch.index(home=home)
    search = moocsearch.Search(home)
    assert {hit.id for hit in search.search("cec").hits} == {"a", "b"}
    assert [one.kind for one in search.search("tutor placeholder").rewrite.preferences] == ["person"]
    reply = search.search("hive craft")
    assert ([(one.id, one.type) for one in reply.rewrite.entities], reply.hits[0].id) == ([("Q1", "trade")], "c")
    assert "apiculture" in reply.hits[0].entities


def test_clusters_are_found_under_jensen_shannon_distance():
    chance = np.random.default_rng(0)
    groups = np.repeat(np.arange(3), 200)
    points = np.array([chance.dirichlet(1 + 60 * np.eye(6)[group]) for group in groups], np.float32)
    assert jensen_shannon(points[:5], points[-5:]) == pytest.approx(
        jensenshannon(points[:5], points[-5:], axis=1), abs=1e-4
    )
    clusters, _, _ = find_clusters(points)
    inside = clusters >= 0
    assert inside.mean() > 0.7
    assert len(set(zip(groups[inside], clusters[inside], strict=True))) == len(set(clusters[inside])) == 3
