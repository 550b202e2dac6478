"""Suggestions, and the sense that a reply reports, on one small catalogue."""

import pytest

import moocsearch
from search_service.completions import phrase_from

TITLES = [
    "A Short History of Rock: The Early Years",
    "Robust Control",
    "Robust Statistics",
    "Robust and Adaptive Systems",
    "Robotics",
    "Python for Trading and Finance",
    "Finance for Managers",
]
ROWS = [
    *({"id": title, "title": title, "description": f"{title}: robust methods, with history."} for title in TITLES),
    *(
        {"id": f"{code} {term} {section}", "title": "Linear Algebra", "org": org, "code": code, "term": term}
        for org, code, term in [
            ("North College", "MATH 212", "Fall 2030"),
            ("North College", "MATH 212", "Spring 2031"),
            ("North College", "MATH 21A", "Fall 2030"),
            ("South Institute", "LA 1", "Fall 2030"),
        ]
        for section in "ab"
    ),
    {"id": "drama", "title": "Stagecraft", "code": "THEA 101", "instructor": "Stage Tutor", "platform": "open_stage"},
    {
        "id": "rust",
        "title": "Rust Programming",
        "description": "Write memory-safe systems software in the Rust programming language, with its compiler.",
    },
    {"id": "python", "title": "Python Programming", "description": "Write scripts and programs in Python."},
]


@pytest.fixture(scope="module")
def search(index_rows):
    return moocsearch.Search(index_rows(ROWS))


def offered(search, text, *kinds):
    return [one.text for one in search.suggest(text) if not kinds or one.kind in kinds]


@pytest.mark.parametrize(
    ("text", "kind", "wanted"),
    [
        ("nor", "provider", ["North College"]),
        ("instit", "provider", ["South Institute"]),
        ("open s", "provider", ["Open Stage"]),
        ("tut", "person", ["Stage Tutor"]),
        ("stage tuotr", "person", ["Stage Tutor"]),
        ("math21", "code", ["MATH 21A", "MATH 212"]),
        ("Math-21a", "code", ["MATH 21A"]),
        ("thea", "code", ["THEA 101"]),
        ("the a", "code", []),
    ],
)
def test_providers_people_and_codes_are_offered(search, text, kind, wanted):
    assert offered(search, text, kind) == wanted


def test_courses_of_one_title_differ_and_take_few_places_until_it_is_typed(search):
    assert sorted(one.details for one in search.suggest("linear algebra") if one.id) == [
        ("North College", "MATH 212", "Fall 2030"),
        ("North College", "MATH 212", "Spring 2031"),
        ("North College", "MATH 21A", "Fall 2030"),
        ("South Institute", "LA 1", "Fall 2030"),
    ]
    assert offered(search, "lin", "course") == ["Linear Algebra"] * 2


def test_no_fragment_is_offered(search):
    assert "robust" in map(str.lower, search._live.current().bundle.keywords.texts)
    assert "Robotics" in offered(search, "rob") and "robust" not in map(str.lower, offered(search, "rob"))
    assert offered(search, "history of ro") == ["History of Rock"]
    assert list(map(str.lower, offered(search, "python for fin"))) == ["python for finance"]


@pytest.mark.parametrize(
    ("title", "phrase"),
    [
        ("The History of Modern and Contemporary Art (Online)", "History of Modern and Contemporary Art"),
        ("History of Music, Part One", "History of Music"),
        ("Prehistory of Man", None),
        ("History: of Mice", None),
    ],
)
def test_a_phrase_runs_to_the_end_of_its_part_of_a_title(title, phrase):
    assert phrase_from(title, "history of m") == phrase


@pytest.mark.parametrize("options", [{}, {"sort": "title"}, {"size": 0}])
def test_the_reported_sense_is_that_of_the_best_results(search, options):
    assert [one.label for one in search.search("rust", **options).rewrite.entities] == ["Rust (programming language)"]


def test_a_sense_that_the_results_lack_is_not_reported(search):
    reply = search.search("python snake habitat")
    assert "Python" in reply.hits[0].title and reply.rewrite.entities == ()
