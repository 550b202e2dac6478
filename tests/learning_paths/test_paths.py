import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from msgspec.structs import replace

import moocsearch
from learning_paths import classifier
from learning_paths.classifier import shipped_classifier
from learning_paths.mentions import find_mentions
from search_core.bundle import Bundle
from search_core.corpus import Corpus
from search_core.course import Course
from search_core.errors import BundleError
from search_core.home import Home
from search_core.manifest import seal
from search_service.paths import first_and_next
from tests.homes import copy_home

ROWS = [
    ("arith", "Arithmetic", "You will learn fractions and percentages.", {}),
    ("alg", "Algebra", "Prerequisite: fractions. You will learn equations.", {}),
    ("calc", "Calculus", "Prerequisite: equations. You will learn derivatives and integrals.", {"price": 50}),
    ("deriv", "Rates of Change", "Prerequisite: equations. You will learn derivatives.", {}),
    ("integ", "Areas Under Curves", "Prerequisite: equations. You will learn integrals.", {}),
    ("mech", "Mechanics", "Prerequisites: derivatives, integrals and tensor gymnastics. You will learn momentum.", {}),
    ("lab", "Physics Laboratory", "Measure things that fall and roll.", {"prerequisites": ["mech"]}),
    ("hen", "Hens", "Prerequisite: incubation. You will learn laying.", {}),
    ("egg", "Eggs", "Prerequisite: laying. You will learn incubation.", {}),
]


def neighbours(search, course_id):
    searcher = search._live.current()
    row = searcher.view.row(course_id)
    return first_and_next(searcher, row)


@pytest.fixture(scope="module")
def home(index_rows):
    return index_rows([{"id": a, "title": b, "description": c, "price": 0, **d} for a, b, c, d in ROWS])


@pytest.fixture(scope="module")
def search(home):
    return moocsearch.Search(home)


def ids(path):
    return [step.id for step in path.steps]


def test_the_path_is_the_shortest_and_lists_what_nothing_explains(search):
    path = search.path("lab")
    assert (ids(path), path.unexplained, path.optimal) == (
        ["arith", "alg", "calc", "mech", "lab"],
        ("tensor gymnastics",),
        True,
    )
    assert [(one.term, one.step) for one in path.steps[2].reasons] == [("derivatives", "mech"), ("integrals", "mech")]


def test_what_is_known_or_completed_is_dropped(search):
    assert ids(search.path("mech", known=["Equation"])) == ["calc", "mech"]
    assert ids(search.path("mech", completed=["calc", "gone"])) == ["mech"]
    assert search.path("mech", known=["tensor gymnastics"]).unexplained == ()


def test_filters_choose_other_steps(search):
    assert sorted(ids(search.path("mech", filters=["price:free"]))) == ["alg", "arith", "deriv", "integ", "mech"]


def test_a_cycle_ends_in_an_unexplained_term(search):
    path = search.path("hen")
    assert (ids(path), path.unexplained) == (["egg", "hen"], ("laying",))


def test_a_hidden_course_is_no_step_and_no_target(home, search):
    (home / "rules.toml").write_text('hidden = ["alg"]')
    try:
        path = search.path("calc")
        around = neighbours(search, "calc")[0] + neighbours(search, "arith")[1]
        with pytest.raises(moocsearch.MoocsearchError, match="no course"):
            search.path("alg")
    finally:
        (home / "rules.toml").unlink()
    assert (ids(path), path.unexplained) == (["calc"], ("equations",))
    assert "alg" not in [course.id for course in around]


def test_take_first_and_take_next(search):
    first, then = neighbours(search, "alg")
    assert ([one.id for one in first], {one.id for one in then}) == (["arith"], {"calc", "deriv", "integ"})


def test_the_command_and_the_api_agree_and_take_a_goal(home, app_of):
    command = [sys.executable, "-m", "moocsearch", "path", "momentum", "--known", "fractions", "--json", "--home", home]
    client = app_of(home)[0].test_client()
    reply = client.get("/api/path?target=mech&known=fractions").json
    assert json.loads(subprocess.check_output(command)) == reply
    assert [step["id"] for step in reply["steps"]] == ["alg", "calc", "mech"]
    statuses = [
        client.get(f"/api/path?{query}").status_code
        for query in ("", "target=none", "goal=xqzvwk", "target=alg&filter=x:y")
    ]
    assert statuses == [400, 404, 404, 400]


def test_every_path_of_the_sample_is_self_contained(sample_search, sample_home):
    paths = [sample_search.path(course_id) for course_id in Bundle.current(Home(sample_home)).columns.ids]
    for path in paths:
        have = set(path.unexplained)
        for step in path.steps:
            assert have.issuperset(step.assumes)
            have.update(step.explains)
        assert len(set(ids(path))) == len(path.steps) <= 10
        assert all(step.reasons for step in path.steps[:-1])
    assert sum(len(path.steps) > 1 for path in paths) > 40
    assert sum(bool(path.unexplained) for path in paths) < 20


def test_the_classifier_tells_a_definition_from_a_use():
    defining = "A body that moves keeps moving. This tendency is called inertia. Inertia is the resistance to change."
    using = (
        "The satellite drifts for many years after launch, and engineers allow for its inertia when they plan a burn."
    )
    corpus = Corpus([Course("", "Motion", defining), Course("", "Orbits", using)])
    alone, among = shipped_classifier().log_odds(corpus, find_mentions(corpus, {"inertia": 0}))
    assert np.diff(alone) < 0
    assert among[0] > 0 > among[1]


@pytest.mark.parametrize("pairs", [1, 2, 5])
def test_the_classifier_gives_the_same_odds_in_blocks_of_any_size(monkeypatch, pairs):
    corpus = Corpus([Course(*row[:3]) for row in ROWS])
    mentions = find_mentions(corpus, {"fraction": 0, "equation": 1, "derivative": 2, "integral": 3})
    whole = shipped_classifier().log_odds(corpus, mentions)
    monkeypatch.setattr(classifier, "_PAIRS_AT_ONCE", pairs)
    assert len(list(mentions.blocks(pairs))) > 1
    np.testing.assert_allclose(shipped_classifier().log_odds(corpus, mentions), whole)


def test_a_bundle_from_before_paths_still_searches_and_names_the_remedy(home, tmp_path):
    bundle = Bundle.current(old := Home(copy_home(home, tmp_path / "old")))
    for newer in ("syllabus", "concepts", "learned"):
        shutil.rmtree(bundle.folder / newer)
    seal(replace(bundle.manifest, inputs=""), bundle.folder)
    search = moocsearch.Search(old.path)
    assert search.search("algebra").hits[0].id == "alg"
    with pytest.raises(BundleError, match="moocsearch index"):
        search.path("alg")
    with pytest.raises(BundleError, match="moocsearch index"):
        search.concepts("alg")
    moocsearch.index(home=old.path)
    assert ids(search.path("alg")) == ["arith", "alg"]


def test_paths_and_concepts_outlive_their_folder_when_the_rules_change(home, tmp_path):
    search = moocsearch.Search(copy := copy_home(home, tmp_path / "copy"))
    concepts = search.concepts("alg")
    shutil.rmtree(copy / "bundles")
    (copy / "rules.toml").write_text('protected = ["algebra"]')
    assert ids(search.path("alg")) == ["arith", "alg"]
    assert search.concepts("alg") == concepts
