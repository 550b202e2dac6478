"""Providers, people and codes in a text, with no catalogue behind them."""

import pytest

from query_rewriter.codes import Codes
from query_rewriter.filler import without_filler
from query_rewriter.language import QueryLanguage
from query_rewriter.people import People
from query_rewriter.providers import Providers
from search_core.analysis import code_key

TECH, TECH_TOO = "Norland Institute of Technology", "The Norland Institute of Technology"
HALDEN, STATE, BAY = "University of Halden", "Halden State University", "University of Corvia, East Bay"
PARTNERS = "Wren Foundation & University of Halden"
PROVIDERS = Providers({("org", name): 10 for name in (TECH, TECH_TOO, HALDEN, STATE, BAY, PARTNERS)})
NAMES = ["Ada B. Quill", "Quill, Tom", "Dr. Mae O'Rourke, PhD", "Ivo Lind-Berg", "Sato, K", "K. J. Sato"]
PEOPLE = People([("instructors", name) for name in NAMES])
CODES = ["ART 21A", "ART 21B", "ART 210", "ART 2100 001", "BIO 7 / CHEM 70", "LAW/ECON 340", "9.015J", "GEOSCI C044"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((typed, {TECH, TECH_TOO}) for typed in ("NIT", "nitx", "norland tech", "TU Norland", TECH.upper())),
        *((typed, {HALDEN, PARTNERS}) for typed in ("halden", "Halden University", "u of halden", "uhald")),
        ("halden state", {STATE}),
        *((typed, {BAY}) for typed in ("UC East Bay", "uceb", "university of corvia", "east bay")),
        ("wren foundation", {PARTNERS}),
    ],
)
def test_a_provider_has_many_names(typed, meant):
    start, end, name = next(PROVIDERS.find(text := f"{typed} pottery"))
    assert (text[start:end], {label for _, label in name.labels}) == (typed, meant)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((typed, ("Ada B. Quill",)) for typed in ("ada quill", "Quill, Ada", "A. B. Quill", "AB Quill")),
        ("tom quill", ("Quill, Tom",)),
        ("quill", ("Ada B. Quill", "Quill, Tom")),
        ("mae orourke", ("Dr. Mae O'Rourke, PhD",)),
        *((typed, ("Ivo Lind-Berg",)) for typed in ("ivo lind-berg", "Ivo Lind Berg")),
        ("K J Sato", ("K. J. Sato",)),
        ("Ken Sato", ("Sato, K", "K. J. Sato")),
    ],
)
def test_a_person_has_many_names(typed, meant):
    start, end, name = next(PEOPLE.find(typed))
    assert (typed[start:end], name.labels) == (typed, meant)


@pytest.mark.parametrize("text", ["B. A. Quill", "sharpen a quill", "karate sato"])
def test_other_words_beside_a_surname_make_no_full_name(text):
    assert not any(name.is_full and (start == 0 or text.islower()) for start, _, name in PEOPLE.find(text))


@pytest.mark.parametrize(
    ("typed", "exact", "longer"),
    [
        ("art21a", ["ART 21A"], []),
        ("ART 21", [], ["ART 21A", "ART 21B"]),
        ("notes for art 2100", [], ["ART 2100 001"]),
        ("ART 2XX", [], ["ART 210"]),
        ("art 200 level", [], ["ART 210"]),
        ("art 210*", ["ART 210"], []),
        ("chem 70", ["BIO 7 / CHEM 70"], []),
        ("law340", ["LAW/ECON 340"], []),
        ("economics 340", ["LAW/ECON 340"], []),
        ("340", ["LAW/ECON 340"], []),
        ("9.015", [], ["9.015J"]),
        ("gs44", [], ["GEOSCI C044"]),
        ("ar 2xx", [], ["ART 210"]),
        *((typed, [], []) for typed in ("art of 210 days", "economics of 340")),
        *((typed, [], []) for typed in ("70", "biology 7", "the art of 340 days", "python 3")),
    ],
)
def test_a_code_has_many_spellings(typed, exact, longer):
    found = Codes(CODES).find(typed, lambda key: True)
    assert (list(found.exact), sorted(found.longer)) == ([*map(code_key, exact)], [*map(code_key, longer)])


@pytest.mark.parametrize(
    ("typed", "searched"),
    [
        *((typed, "chess") for typed in ("chess course", "online classes on chess", "chess lessons online")),
        *((typed, "chess") for typed in ("chess course.", "chess courses?", "courses chess")),
        *((f"{subject} course", subject) for subject in ("machine learning", "design", "team building", "teaching")),
        *((typed, typed) for typed in ("the course", "design a course", "how to make online courses", "class in peru")),
        ("chess courses for kids", "chess for kids"),
        ("short course on chess", "short chess"),
        *((typed, typed) for typed in ("courses", "lesson planning", "social class", "golf course", '"a b course"')),
        *((typed, typed) for typed in ("online marketing", "teaching online", "race and class")),
    ],
)
def test_filler_goes_unless_it_is_the_subject(typed, searched):
    assert without_filler(typed, QueryLanguage("English")).strip() == searched


def test_one_digit_starts_a_code_only_after_an_abbreviation():
    codes = Codes(["CS 410", "PHYSICS 151"])
    assert [codes.find(text, lambda key: True).longer for text in ("cs 4", "physics 1")] == [("cs410",), ()]
