import re

from indexer.sources import read_sources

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
    assert (first.id, first.title, second.title, second.group) == ("007", "A", "B", "")
    assert second.id.startswith("007-")
    assert [problem.where for problem in reading.reports[0].warnings] == ["line 4"]
    assert "1 row(s) repeated" in reading.reports[0].notes[0]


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
