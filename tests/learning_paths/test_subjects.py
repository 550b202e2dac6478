"""The built-in subjects, and the paths of a catalogue whose courses state little."""

import json
from collections import Counter
from random import Random

import pytest

import moocsearch
from learning_paths.subjects.graph import LANGUAGES, builtin_graph
from learning_paths.titles import find_series
from search_core.analysis import name_key
from search_core.course import Course
from search_service.paths import first_and_next

NORTH, SOUTH = "North College", "South Institute"
ROWS = [
    ("py", "Introduction to Python", "Variables, loops and functions in Python.", NORTH, {}),
    ("py-south", "Python Basics", "Variables, loops and functions in Python.", SOUTH, {}),
    ("py-adv", "Advanced Python", "Decorators, generators and metaclasses.", SOUTH, {"level": "Advanced"}),
    ("la", "Linear Algebra", "Vectors, matrices and eigenvalues.", NORTH, {}),
    ("stat", "Statistics", "Sampling, confidence intervals and tests.", NORTH, {}),
    ("ml", "Machine Learning", "Regression, classification and overfitting.", NORTH, {}),
    ("ml-study", "Independent Study", "Supervised reading in machine learning.", NORTH, {}),
    ("dl", "Deep Learning", "Neural networks and backpropagation.", NORTH, {"price": 90}),
    ("dl-free", "Deep Learning for Images", "Convolutional neural networks.", SOUTH, {}),
    ("calc", "Calculus", "Limits, derivatives and integrals.", NORTH, {"code": "MATH 221"}),
    ("knots", "Knot Theory", "Invariants of knots and links.", SOUTH, {"code": "MATH 221"}),
    ("mech", "Classical Mechanics", "Newton's laws. Prerequisite: MATH 221.", NORTH, {}),
    ("ib1", "International Business I", "Trade and firms. International Business II follows.", SOUTH, {}),
    ("ib2", "International Business II", "Entering foreign markets.", SOUTH, {}),
    ("odd", "The Quillhaven Files", "Eleven evenings, and a lantern.", SOUTH, {}),
]


def records(rows=ROWS):
    return [{"id": a, "title": b, "description": c, "org": d, "price": 0, **e} for a, b, c, d, e in rows]


@pytest.fixture(scope="module")
def search(index_rows):
    return moocsearch.Search(index_rows(records()))


def ids(path):
    return [step.id for step in path.steps]


def test_the_graph_is_whole_and_has_no_cycle():
    graph = builtin_graph()
    assert len(graph.numbers) == len(graph.subjects) > 1000
    names = Counter(key for one in graph.subjects for key in set(map(name_key, (one.label, *one.aliases))))
    assert [name for name, count in names.items() if count > 1] == []
    for number, subject in enumerate(graph.subjects):
        assert len(subject.topic) == len(subject.area) == len(LANGUAGES), subject.label
        assert list(map(len, graph.needs[number])) == list(map(len, subject.needs)), subject.label
        assert len(graph.further[number]) == len(subject.further), subject.label
        assert not any(number in graph.foundations[before] for before in graph.foundations[number]), subject.label


@pytest.mark.parametrize(
    "titles",
    [
        ["Pottery I", "Pottery II", "Pottery III: Glazes"],
        ["Pottery (Part 1)", "Pottery, part two", "Pottery - Part 10"],
        ["Pottery", "Pottery 2"],
        ["Poterie, 1re partie", "Poterie, deuxième partie"],
        ["Elementary Welsh I", "Elementary Welsh II", "Intermediate Welsh I", "Advanced Welsh"],
        ["First-Year Welsh I", "First-Year Welsh II", "Second-Year Welsh I"],
        ["Welsh (Cymraeg) I", "Welsh (Cymraeg) II"],
        ["Welsh Level 1: Part A", "Welsh Level 1: Part B", "Welsh Level 2: Part A"],
        ["Clay (Ceramics I)", "Kilns (Ceramics II)"],
    ],
)
def test_the_parts_of_a_series_are_put_in_order(titles):
    courses = [Course(title, title) for title in reversed(titles)]
    (series,) = find_series(courses, [True] * len(courses))
    assert [courses[row].title for (row,) in series] == titles


def test_other_numbers_and_other_providers_make_no_series():
    titles = ["World War I", "World War II", "Python 2", "Python 3", "Web 1.0", "Web 2.0", "Pottery I"]
    courses = [*(Course(title, title) for title in titles), Course("other", "Pottery II", org=(SOUTH,))]
    assert list(find_series(courses, [True] * len(courses))) == []


def test_a_goal_gets_its_foundations_from_one_provider(search):
    path = search.path(goal="I want to learn deep learning")
    assert (sorted(ids(path)[:3]), ids(path)[3:]) == (["la", "py", "stat"], ["ml", "dl"])
    assert {step.basis for step in path.steps} == {"subject"}


def test_a_later_course_needs_a_first_one(search):
    assert ids(search.path("py-adv")) == ["py-south", "py-adv"]
    assert ids(search.path(goal="python"))[-1] in ("py", "py-south")
    assert ids(search.path(goal="advanced python"))[-1] == "py-adv"
    assert (ids(search.path("ib2")), search.path("ib2").steps[-1].basis) == (["ib1", "ib2"], "series")
    assert "ib2" not in ids(search.path("ib1"))


def test_a_code_is_its_providers_and_stands_for_what_its_course_teaches(search):
    path = search.path("mech")
    assert (ids(path), path.steps[-1].assumes) == (["calc", "mech"], ("Calculus (MATH 221)",))
    for known in ("calculus", "MATH 221", "Calculus (MATH 221)", "basic calculus", "calcul différentiel"):
        assert ids(search.path("mech", known=[known])) == ["mech"], known


def test_a_known_term_is_matched_by_meaning_or_reported(search):
    path = search.path("ml", known=["matrices and vector spaces", "xqzvwk"])
    assert "la" not in ids(path)
    assert (path.matched, path.unmatched) == ({"matrices and vector spaces": "linear algebra"}, ("xqzvwk",))


def test_a_course_whose_needs_we_do_not_know_says_so(search):
    assert [step.basis for step in search.path("odd").steps] == ["unknown"]


def test_a_need_goes_by_a_run_that_the_learner_may_see(index_rows):
    titles = {"secret": "Pottery I: Crown Glazes", "open": "Pottery I: Bowls", "next": "Pottery II"}
    home = index_rows([{"id": key, "title": title} for key, title in titles.items()])
    (home / "rules.toml").write_text('hidden = ["secret"]')
    path = moocsearch.Search(home, warm=False).path("next", known=["secret"])
    assert (path.steps[-1].assumes, path.unmatched) == (("Pottery I: Bowls",), ("secret",))


def test_a_goal_that_no_course_is_about_says_so(search):
    assert [search.path(goal=goal).approximate for goal in ("number theory", "statistics")] == [True, False]


def test_a_filter_that_changes_the_target_says_so(search):
    free = search.path(goal="deep learning", filters=["price:free"])
    assert (ids(free)[-1], free.target_changed) == ("dl-free", True)
    assert not search.path(goal="machine learning", filters=["price:free"]).target_changed


def test_a_knowledge_file_gives_prerequisites(index_rows, tmp_path):
    entities = [
        {"id": "1", "label": "mead making", "description": "Fermenting honey", "prerequisites": ["2"]},
        {"id": "2", "label": "apiculture", "description": "Keeping bees", "prerequisites": "statistics"},
    ]
    (tmp_path / "kb.jsonl").write_text("\n".join(map(json.dumps, entities)))
    rows = [("mead", "Mead Making", "Ferment honey.", NORTH, {}), ("bees", "Apiculture", "Keep bees.", NORTH, {})]
    search = moocsearch.Search(index_rows(records([*rows, ROWS[4]]), kb=[tmp_path / "kb.jsonl"]), warm=False)
    assert ids(search.path("mead")) == ["stat", "bees", "mead"]


@pytest.fixture(scope="module")
def sample_ids(sample_search):
    return sample_search._live.current().bundle.columns.ids


def test_a_tick_never_lengthens_a_path(sample_search, sample_ids):
    chance, shortened = Random(22), 0
    for target in chance.sample(sample_ids, 80):
        known, completed, path = [], [], sample_search.path(target)
        while len(path.steps) > 1 and len(known + completed) < 4:
            if chance.random() < 0.6:
                known.append(chance.choice([term for step in path.steps for term in step.assumes]))
            else:
                completed.append(chance.choice(ids(path)[:-1]))
            before, path = path, sample_search.path(target, known=known, completed=completed)
            assert len(path.steps) <= len(before.steps)
            assert not path.unmatched
            shortened += len(path.steps) < len(before.steps)
    assert shortened > 20


def test_take_first_and_take_next_agree_with_the_path(sample_search, sample_ids):
    searcher, followed = sample_search._live.current(), 0
    for row, course_id in enumerate(sample_ids):
        (first, then), path = first_and_next(searcher, row), sample_search.path(course_id)
        assert {one.id for one in first} <= set(ids(path)[:-1])
        assert bool(first) == (len(path.steps) > 1)
        for later in then:
            whole, after = (sample_search.path(later.id, completed=done).steps[-1] for done in ([], [course_id]))
            assert len(after.assumes) < len(whole.assumes)
            followed += 1
    assert followed > 50
