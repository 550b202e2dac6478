import pytest

from learning_paths.stated import statements
from learning_paths.terms import Terms


@pytest.mark.parametrize("name", ["prerequisites", "PRE_REQUISITES", "Prerequisite(s)", "prerequisiteIds"])
@pytest.mark.parametrize("cell", ['"101,102"', "101;102", "101|102", '"[101, 102]"', "101.0; 102.0"])
def test_prerequisites_name_courses_by_numeric_id(read, name, cell):
    courses = read(f"id,title,{name}\n101,Art,\n102,Maths,101\n103,Design,{cell}\n").courses
    terms = Terms(courses, [], [])
    needs = [need for one in statements(courses[2]) for need in terms.needs(one, 2)]
    assert [terms.courses[term] for (term,) in needs] == [[0], [1]]


@pytest.mark.parametrize("name", ["transcript", "Transcript", "captions"])
def test_what_is_spoken_is_kept_in_extra(read, name):
    assert read(f"title,{name}\nViolin,Now vibrato.\n").courses[0].extra == {name: "Now vibrato."}


@pytest.mark.parametrize("gap", [" ", "\xa0", "\u202f", "'"])
def test_thousands_may_be_grouped_by_any_gap(read_column, gap):
    assert [course.extra["hours"] for course in read_column("hours", "1,5", f"1{gap}200,5").courses] == [1.5, 1200.5]


def test_amended_values_do_not_rename_rows_that_share_an_id(read):
    text = 'id,title,transcript,prerequisites,hours\na,Art,One,"1,2",1\xa0200\na,Art,Two,"1,3",5\n'
    assert [course.id for course in read(text).courses] == ["a-7a4968b2f6", "a-544e386e89"]


def test_a_prerequisite_may_name_an_id_that_rows_share(read):
    courses = read("id,title,term,prerequisites\n7,Art,Fall,\n7,Art,Spring,\n8,Design,Fall,7\n").courses
    terms = Terms(courses, [], [])
    needs = [need for one in statements(courses[2]) for need in terms.needs(one, 2)]
    assert [terms.courses[term] for (term,) in needs] == [[0, 1]]
