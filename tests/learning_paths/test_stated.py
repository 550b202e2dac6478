import pytest

from learning_paths.stated import Form, statements
from learning_paths.terms import Terms
from search_core.course import Course
from search_core.knowledge.entity import Entity

OTHERS = [Course("a1", "Calculus I", code="MATH 220"), Course("a2", "Honours Calculus", code="MATH 221")]
KEYWORDS = ["Python", "R", "C", "pointers", "linear algebra", "functions", "mechanics", "SQL", "knowledge of SQL"]
ENTITIES = [Entity("ml", "machine learning", ("ML",)), Entity("sd", "supply and demand")]


def needs(description="", **extra):
    course = Course("x", "Target", description, extra=extra)
    terms = Terms([course, *OTHERS], KEYWORDS, ENTITIES)
    found = [need for one in statements(course) for need in terms.needs(one, 0)]
    return [" or ".join(terms.labels[term] for term in need) for need in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Prerequisites: Python, basic linear algebra and ML. You will learn SQL.",
            ["Python", "linear algebra", "machine learning"],
        ),
        ("PREREQUISITE: MATH 220 or math221; CHEM 102, or consent of instructor.", ["MATH 220 or math221", "CHEM 102"]),
        ("Prerequisites\n- Python\n- SQL\nWe then cover C.", ["Python", "SQL"]),
        ("Prerequisite: quantum mechanics.", ["quantum mechanics"]),
        ("Prerequisites: Python (not C), R without packages, SQL.", ["Python", "R", "SQL"]),
        ("This course is a prerequisite for machine learning.", []),
        ("Prerequisite: Junior standing.", []),
        ("Prérequis : Python.", ["Python"]),
        ("You should already be comfortable writing functions in R or Python.", ["functions", "R or Python"]),
        ("Prior experience with C, especially pointers, is expected, though SQL helps.", ["C", "pointers"]),
        ("Bring a working knowledge of SQL.", ["SQL"]),
        ("This course builds on Calculus I.", ["Calculus I"]),
        ("No prior knowledge of Python is required.", []),
        ("There are no prerequisites: Python is taught from scratch.", []),
        ("By the end you should know Python.", []),
        ("You will gain a working knowledge of SQL.", []),
        ("Assume that the mechanics hold. We assume that Python is a snake.", []),
    ],
)
def test_what_a_description_states(text, expected):
    assert needs(text) == expected


@pytest.mark.parametrize("value", [["a1", "Python"], "a1; Python", "a1, Python"])
def test_a_column_names_courses_and_terms(value):
    assert needs(Prerequisites=value) == ["a1", "Python"]


def test_a_column_may_hold_objects():
    assert needs(prerequisites=[{"id": "a1", "title": "Calculus I"}, {"name": "Python"}]) == ["a1", "Python"]


def test_words_within_an_id_neither_deny_nor_split():
    course = Course("x", "Target", extra={"prerequisites": "no-code-apps, supply-and-demand"})
    terms = Terms([course, Course("no-code-apps", "Apps"), Course("supply-and-demand", "Markets")], [], [])
    assert [terms.courses[term] for one in statements(course) for (term,) in terms.needs(one, 0)] == [[1], [2]]


def test_among_requirements_only_a_prerequisite_counts():
    assert needs(course_requirements="Pre-requisite: MATH 220. Anti-Req: MATH 221") == ["MATH 220"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One of MATH 220, MATH 221, BIO 100; SQL", ["MATH 220 or MATH 221 or BIO 100", "SQL"]),
        ("SQL and one of the following: BIO 100, BIO 101", ["SQL", "BIO 100 or BIO 101"]),
        ("one of the following: Python; R; or C", ["Python or R or C"]),
        ("Python, R, or C", ["Python or R or C"]),
        ("SQL, Python or R, and pointers", ["SQL", "Python or R", "pointers"]),
        ("BIO 100, BIO 101, or equivalent", ["BIO 100 or BIO 101"]),
        ("BIO 100, BIO 101, or consent of instructor", ["BIO 100", "BIO 101"]),
        ("BIO 100 and BIO 101; or BIO 150", ["BIO 100 or BIO 150", "BIO 101 or BIO 150"]),
        ("MATH 220 or 221", ["MATH 220 or MATH 221"]),
        ("Math 21a and 21b", ["Math 21a", "Math 21b"]),
        ("BIO 100 (A and B)", ["BIO 100A", "BIO 100B"]),
        ("BIO 100 and 12 hours of linear algebra", ["BIO 100", "linear algebra"]),
        ("BIO 100 and credit or concurrent registration in MATH 220", ["BIO 100", "MATH 220"]),
        ("BIO 100 with a grade of C or better", ["BIO 100"]),
        ("BIO 100. MATH 220 or MATH 221. BIO 300 is the sequel", ["BIO 100", "MATH 220 or MATH 221"]),
        ("BIO 100; credit is not given for both MATH 220, MATH 221 and this course", ["BIO 100"]),
        ("BIO 100; may not be taken with MATH 220", ["BIO 100"]),
        ("completing the first, second, and third courses", []),
        ("standing in Art and Mechanics; consent of instructor, dean, or chair", []),
        ("Restricted to Mechanics; Python; or SQL programs", []),
        ("Python and SQL, respectively", ["Python", "SQL"]),
    ],
)
def test_how_a_list_is_grouped(text, expected):
    assert needs(f"Prerequisite: {text}.") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Prerequisites for this course include Python and SQL.", ["Python", "SQL"]),
        ("Continuation of MATH 220, with more mechanics.", ["MATH 220"]),
        ("Les prérequis de ce cours sont Python ou R, et SQL.", ["Python or R", "SQL"]),
        ("MATH 220 est un prérequis.", ["MATH 220"]),
        ("Have fun! Prior experience with SQL is recommended.", ["SQL"]),
        ("We recommend that you have some knowledge of SQL to study mechanics.", ["SQL"]),
        ("Here is everything you need to know about Python.", []),
        ("Skills in SQL are needed to run a shop.", []),
        ("You should be at home with pointers.", ["pointers"]),
        ("Attendance at the SQL clinic is required.", []),
        ("Prerequisite: supply and demand, and SQL.", ["supply and demand", "SQL"]),
        ("We assume that you are new to Python.", []),
        ("Prerequisite: SQL; Mechanics and Design minor.", ["SQL"]),
        ("By the end you should have: Python and SQL.", []),
    ],
)
def test_other_forms_of_statement(text, expected):
    assert needs(text) == expected


@pytest.mark.parametrize(
    ("text", "forms"),
    [
        ("Prerequisite: None.", [Form.DENIAL]),
        ("No prerequisites.", [Form.DENIAL]),
        ("Aucun prérequis.", [Form.DENIAL]),
        ("No prior experience is necessary.", [Form.DENIAL]),
        ("Prerequisite: Consent of instructor.", [Form.LIST]),
        ("Prerequisite: Not open to seniors; consent of instructor.", [Form.LIST]),
    ],
)
def test_a_denial_differs_from_rules_of_enrolment(text, forms):
    said = list(statements(Course("x", "Target", text)))
    assert [one.form for one in said] == forms
    assert [not one.text for one in said] == [form is Form.DENIAL for form in forms]


NORTH, SOUTH = ("North College",), ("South College",)
OFFERED = [
    Course("n1", "Calculus", code="MATH 221", org=NORTH),
    Course("n2", "Prices and Markets", code="ECON 10A 002", org=NORTH),
    Course("s1", "Topology", code="MATH 221", org=SOUTH),
    Course("s2", "Rocks of the World", code="GEOL 100", org=SOUTH),
    Course("p1", "Sketching", code="ART 100", extra={"platform": "open_school"}),
    Course("u1", "Weaving", code="ART 100"),
]


@pytest.mark.parametrize(
    ("text", "facts", "rows"),
    [
        ("MATH 221", {"org": NORTH}, [[0]]),
        ("MATH 221", {"org": SOUTH}, [[2]]),
        ("ART 100", {"extra": {"platform": "open_school"}}, [[4]]),
        ("ART 100", {}, [[5]]),
        ("s2", {"org": NORTH}, [[3]]),
        ("ECON 10A", {"org": NORTH}, [[1]]),
        ("Economics 10a", {"org": NORTH}, [[1]]),
        ("completion of 10a", {"org": NORTH, "code": "ECON 20"}, [[1]]),
        ("Prices and Markets and MATH 221", {"org": NORTH}, [[1], [0]]),
        ("Rocks of the World", {"org": NORTH}, []),
        ("our Advanced Prices and Markets", {"org": NORTH}, []),
    ],
)
def test_a_course_is_named_within_its_provider(text, facts, rows):
    course = Course("x", "Target", f"Prerequisite: {text}.", **facts)
    terms = Terms([*OFFERED, course], [], [])
    found = [term for one in statements(course) for need in terms.needs(one, len(OFFERED)) for term in need]
    assert [terms.courses[term] for term in found if term in terms.courses] == rows


def test_a_code_that_the_provider_lacks_is_a_term_that_nothing_can_teach():
    orgs = [NORTH, NORTH, ("West College",)]
    askers = [Course(f"x{at}", "Target", "Prerequisite: GEOL 100.", org=org) for at, org in enumerate(orgs)]
    terms = Terms([*askers, *OFFERED], [], [Entity("geol", "GEOL 100", type="course code")])
    first, second, third = (terms.needs(next(statements(one)), row)[0][0] for row, one in enumerate(askers))
    assert first == second != third
    assert terms.labels[first] == "GEOL 100"
    assert not {first, third} & {*terms.courses, *terms.names.values()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Prerequisite: coding (Python, R, etc.).", ["coding", "Python or R"]),
        ("Prerequisite: Quantum Field Theory (QFT).", ["Quantum Field Theory"]),
        ("Prerequisites: *Python or equivalent experience *SQL", ["Python", "SQL"]),
        ("You should know the SQL functions of a warehouse.", ["SQL"]),
        ("You should know the following topics: Python; SQL; pointers.", ["Python", "SQL", "pointers"]),
        ("You should have completed the earlier courses in the Python for Sailors Specialization.", []),
        ("It builds on Python and mainly emphasises SQL.", ["Python"]),
        ("Upon course completion you should be able to use SQL.", []),
        ("Weekly reports on mechanics are required.", []),
    ],
)
def test_words_beside_a_need_are_no_needs(text, expected):
    assert needs(text) == expected


@pytest.mark.parametrize(
    ("text", "is_asked_for"),
    [
        ("Basic SQL query skills are recommended.", True),
        ("Prior coursework in SQL for shops is expected.", True),
        ("It is assumed that you have written SQL at work.", True),
        ("You will need a beginner-level understanding of SQL.", True),
        ("You should have basic to advanced knowledge of SQL.", True),
        ("We assume only basic SQL.", True),
        ("We show why SQL is needed.", False),
    ],
)
def test_a_hint_does_not_ask_for_its_terms(text, is_asked_for):
    course = Course("x", "Target", text)
    terms = Terms([course], KEYWORDS, [])
    [(term,)] = [need for one in statements(course) for need in terms.needs(one, 0)]
    assert terms.labels[term] == "SQL"
    assert ((0, term) in terms.asked_for) == is_asked_for


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("completion of Introduction to Knots and Sails", [[0]]),
        ("the Reading Charts course", [[1]]),
        ("Course 2: Reading Charts", [[1]]),
        ("completion of Python for Harbour Pilots", ["Python for Harbour Pilots"]),
        ("completion of Python and Linear Algebra", ["Python", "linear algebra"]),
    ],
)
def test_a_title_may_be_given_loosely_or_be_missing(text, expected):
    course = Course("x", "Target", f"Prerequisite: {text}.")
    terms = Terms([Course("a", "Intro to Knots & Sails"), Course("b", "Sailing: Reading Charts"), course], KEYWORDS, [])
    found = [term for one in statements(course) for (term,) in terms.needs(one, 2)]
    assert [terms.courses.get(term, terms.labels[term]) for term in found] == expected
