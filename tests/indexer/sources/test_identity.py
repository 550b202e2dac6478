import re
from itertools import permutations

import pytest

from indexer.sources import read_sources
from search_core.course import shared_id

SECTIONS = "Subject,Number,Name,Section,Text\nCS,101,Intro,A,x\nCS,101,Intro,B,x\nCS,102,Intro,A,x\n"


def test_derived_ids_survive_reordering_and_edits(read):
    rows = [
        {"title": "Économie / 1", "org": "UCL"},
        {"title": "Économie / 1", "org": "ULB"},
        {"title": "数学", "url": "https://example.org/?c=1"},
        {"title": "Intro", "code": "CS 1", "section": "A"},
        {"title": "Intro", "code": "CS 1", "section": "B"},
    ]
    before = [course.id for course in read(rows).courses]
    edited = [row | {"description": "New", "price": 5} for row in reversed(rows)]
    assert [course.id for course in read(edited).courses] == before[::-1]
    assert len(set(before)) == 5
    assert before[0].startswith("economie-1-")
    assert all(re.fullmatch(r"[a-z0-9-]+", id) for id in before)


def test_duplicates_merge_and_rivals_for_an_id_are_kept(read):
    reading = read("id,title\n007,A\n007,A\n007,B\n")
    first, second = reading.courses
    assert (first.title, second.title, second.group) == ("A", "B", "")
    assert len({first.id, second.id, "007"}) == 3
    assert shared_id(first.id) == shared_id(second.id) == "007"
    assert [problem.where for problem in reading.reports[0].warnings] == ["line 2", "line 4"]
    assert "1 row(s) repeated" in reading.reports[0].notes[0]


def ids_by(field, reading):
    return {getattr(course, field): course.id for course in reading.courses}


@pytest.mark.parametrize("numbering", ["", "#", "Unnamed: 0", "S.No"])
@pytest.mark.parametrize("rows", [("7,A,x", "7,B,y", "7,A,z", "8,C,w"), (",A,x", ",A,y", ",B,z")])
def test_ids_do_not_depend_on_the_order_of_rows(read, numbering, rows):
    def ids(order):
        lines = (f"{number},{row}\n" for number, row in enumerate(order, 1))
        return ids_by("description", read(f"{numbering},id,title,text\n{''.join(lines)}"))

    assert len(set(ids(rows).values())) == len(rows)
    assert all(ids(order) == ids(rows) for order in permutations(rows))


def test_ids_do_not_depend_on_the_order_of_sources(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path in paths:
        path.write_text(f"id,title\n7,{path.stem}\n")
    assert ids_by("title", read_sources(paths)) == ids_by("title", read_sources(paths[::-1]))


def test_the_id_column_does_not_depend_on_which_record_is_first(read):
    rows = [{"id": 1, "course_id": 10, "title": "A"}, {"course_id": 20, "id": 2, "title": "B"}]
    assert ids_by("title", read(rows)) == ids_by("title", read(rows[::-1]))


def test_the_code_does_not_depend_on_where_an_odd_row_is(read):
    rows = [{"subject": "CS", "number": n, "title": f"T{n}"} for n in [*range(100, 350), "ask the office"]]
    assert ids_by("title", read(rows)) == ids_by("title", read(rows[::-1]))
    assert read(rows[::-1]).courses[-1].code == "CS 100"


def test_ids_that_homes_already_hold_are_kept(read):
    rows = [{"id": 7, "title": "A"}, {"title": "A"}, {"title": "Bees", "url": "https://example.org/bees"}]
    assert [course.id for course in read(rows).courses] == ["7", "a-341a4a69aa", "bees-66e0c87587"]


def test_a_suffixed_id_never_takes_another_row_s(read):
    taken = read("id,title\n7,A\n7,B\n").courses[0].id
    ids = ids_by("title", read(f"id,title\n7,A\n7,B\n{taken},C\n"))
    assert (ids["C"], shared_id(ids["A"]), len(set(ids.values()))) == (taken, "7", 3)


@pytest.mark.parametrize("course_id", ["7", "7-1", "cs-101", "-544e386e89", "7-544e386e8"])
def test_other_ids_have_no_suffix_to_lose(course_id):
    assert shared_id(course_id) == course_id


@pytest.mark.parametrize(("name", "count"), [("", 1), ("Unnamed: 0", 1), ("index", 1), ("section", 2)])
def test_row_numbers_do_not_hide_duplicates(read, name, count):
    assert len(read(f"{name},title,url\n0,Bees,https://example.org/b\n1,Bees,https://example.org/b\n").courses) == count


def test_ids_are_unique_across_sources(tmp_path):
    (tmp_path / "a.csv").write_text("id,title\n1,A\n")
    (tmp_path / "b.csv").write_text("id,heading\n1,B\n")
    reading = read_sources([tmp_path / "a.csv", tmp_path / "b.csv"], mapping={"title": "heading"})
    assert [course.title for course in reading.courses] == ["A", "B"]
    assert len({course.id for course in reading.courses}) == 2
    assert [report.count for report in reading.reports] == [1, 1]


def test_sections_are_grouped(read):
    reading = read(SECTIONS)
    a, b, other = reading.courses
    assert (a.code, other.code, other.group) == ("CS 101", "CS 102", "")
    assert a.group == b.group != ""
    assert "2 rows are sections of 1 course" in reading.reports[0].notes[0]
    assert not any(course.group for course in read(SECTIONS, mapping={"group": ""}).courses)


def test_a_cross_listed_course_is_grouped(read):
    a, b = read("id,code,title\n1,MCB 80,Neurons\n1,NEURO 80,Neurons\n").courses
    assert a.group == b.group != ""


def test_rows_with_their_own_ids_are_grouped_only_on_request(read):
    text = "id,course code,title\n1,CS 1,Intro\n2,CS 1,Intro\n3,,Art\n"
    reading = read(text)
    assert [course.group for course in reading.courses] == ["", "", ""]
    assert "--group-by" in reading.reports[0].notes[0]
    a, b, art = read(text, group_by=["code"]).courses
    assert a.group == b.group != art.group == ""
    assert read("id,title,group\n1,A,g\n").courses[0].group == "g"
