import datetime

import openpyxl
import pytest

from indexer.sources import read_sources
from search_core.course import Course
from search_core.errors import SourceError

CLEAN = [
    Course("a", "Python", "Loops, lists", price=1299.5, extra={"starts": "2024-01-25"}),
    Course("b", "Café", "Beans", price=0, extra={"starts": "2024-03-04"}),
]
HEADER = "id,title,description,price,starts\n"
A, B = 'a,Python,"Loops, lists",1299.5,2024-01-25\n', "b,Café,Beans,0,2024-03-04\n"


def titles(reading):
    return [course.title for course in reading.courses]


def places(problems):
    return [problem.where for problem in problems]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + A + B,
        "\ufeff" + (HEADER + A + B).replace("\n", "\r\n"),
        "Course list\nExported by,Jo\n\n" + HEADER + A + ",,,,\n\n" + HEADER + B,
        "sep=,\n" + HEADER + A + B + "Total,,,1299.5,\n",
        "ID;Course Name;DESCRIPTION;Prix;starts\na;Python;Loops, lists;1.299,50;25.01.2024\n"
        "b;Cafe\u0301;Beans;Gratuit;04.03.2024\n",
        "id\ttitle\ttext\tfee\tstarts\na\tPython\tLoops, lists\t1,299.50\t1/25/2024\n"
        "b\tCafé\tBeans\tFree\tMarch 4, 2024",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text):
    assert read(text).courses == CLEAN


def test_a_very_long_cell_is_whole(read):
    assert len(read(f"title,text\nA,{'x' * 300_000}\n").courses[0].description) == 300_000


def test_bad_rows_are_reported_by_line(read):
    reading = read('title,text,price\nA,"two\nlines",1\n,,5\nB,one, two,3\nC,ok,dear\nPage 1\nD,short\n')
    (report,) = reading.reports
    assert titles(reading) == ["A", "C", "D"]
    assert places(report.skipped) == ["line 4", "line 5", "line 7"]
    assert places(report.warnings) == ["line 6", "line 8"]
    assert (reading.courses[1].price, reading.courses[1].extra) == (None, {"price": "dear"})


@pytest.mark.parametrize("later", ["C,z", 'C,"z, quoted"'])
def test_an_unclosed_quote_costs_one_row(read, later):
    reading = read(f'title,text\nA,"x\nB,y\n{later}\n')
    assert titles(reading) == ["B", "C"]
    assert places(reading.reports[0].skipped) == ["line 2"]


def test_a_row_between_two_stray_quotes_is_reported(read):
    (warning,) = read('title,text,price\nA,"x,1\nB,a 5",2\n').reports[0].warnings
    assert warning.where == "line 2"
    assert "another row" in warning.reason


@pytest.mark.parametrize("name", ["courses.tsv", "courses.txt"])
def test_quotes_are_text_in_an_unquoted_tsv(read, name):
    assert titles(read('title\ttext\n"Hello" world\tx\n', name)) == ['"Hello" world']


def test_a_file_with_no_header_is_mapped_by_number(read):
    text = "Python,https://example.org/p,20\nArt,https://example.org/a,0\n"
    with pytest.raises(SourceError, match="--map title=1"):
        read(text)
    courses = read(text, mapping={"title": "1", "price": "3"}).courses
    assert [(c.title, c.price) for c in courses] == [("Python", 20), ("Art", 0)]


def test_another_encoding_needs_the_option(tmp_path):
    path = tmp_path / "courses.csv"
    path.write_bytes("title\nCafé\n".encode("cp1252"))
    for encoding in "utf-8-sig", "klingon":
        with pytest.raises(SourceError, match="--encoding"):
            read_sources([path], encoding=encoding)
    assert titles(read_sources([path], encoding="cp1252")) == ["Café"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "", "no courses"),
        ("a.csv", "title,text\n", "no courses"),
        ("a.csv", "title,price\n,3\n", "no title"),
        ("a.json", '{"results": []}', "no courses"),
        ("a.json", '{"error": "rate limited"}', "no title"),
        ("a.json", '[{"title": "A"},\n{"tit', "line 2"),
        ("a.jsonl", "oops\n", "line 1: not valid JSON"),
        ("a.xlsx", "title\nA\n", "workbook"),
        ("a.md", "\n", "no text"),
        ("a.pdf", "x", "known kind"),
    ],
)
def test_an_unusable_source_is_an_error(read, name, text, cause):
    with pytest.raises(SourceError, match=cause):
        read(text, name)


def test_a_missing_file_or_an_empty_folder_is_an_error(tmp_path):
    with pytest.raises(SourceError, match="No such file"):
        read_sources([tmp_path / "gone.csv"])
    with pytest.raises(SourceError, match="nothing to index"):
        read_sources([tmp_path])


def test_a_workbook_is_read_from_the_sheet_that_has_courses(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "courses.XLSX"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Spring")
    for row in [], ["Catalogue"], ["id", "title", "starts"], [7, 1984, datetime.date(2024, 1, 25)], [8]:
        sheet.append(row)
    autumn = book.create_sheet("Autumn")
    autumn.append(["title"])
    autumn.append(["Art"])
    book.save(path)
    reading = read_sources([path])
    assert reading.courses == [Course("7", "1984", extra={"starts": "2024-01-25"})]
    assert places(reading.reports[0].skipped) == ["row 5"]
    assert titles(read_sources([path], sheet="autumn")) == ["Art"]
    with pytest.raises(SourceError, match="Spring, Autumn"):
        read_sources([path], sheet="Winter")


RECORD = {"title": "Python", "org": {"name": "MIT"}, "teachers": [{"name": "Ada"}], "price": {"amount": 5}}


@pytest.mark.parametrize(
    "document",
    [
        [{"id": "a"} | RECORD],
        {"id": "a"} | RECORD,
        {"count": 1, "results": [{"id": "a"} | RECORD]},
        {"name": "Spring", "offerings": [{"id": "a"} | RECORD]},
        {"data": {"courses": {"a": RECORD}}},
        {"a": RECORD},
        {"took": 1, "hits": {"total": {"value": 1}, "hits": [{"_id": "a", "_source": RECORD}]}},
    ],
)
def test_nested_json(read, document):
    assert read(document).courses == [Course("a", "Python", org=("MIT",), instructors=("Ada",), price=5)]


@pytest.mark.parametrize("name", ["courses.jsonl", "courses.json"])
def test_json_lines_survive_a_bad_line(read, name):
    reading = read('{"title": "A\u2028B"}\n\n{"title": \n[1]\n{"Title": "C"}\n', name)
    assert titles(reading) == ["A B", "C"]
    assert places(reading.reports[0].skipped) == ["line 3", "line 4"]


def test_text_with_no_title_gives_one(read):
    first, second = read({"x": "Plate tectonics. And more.", "y": "word " * 40}).courses
    assert (first.id, first.title, first.description) == (
        "x",
        "Plate tectonics",
        "Plate tectonics. And more.",
    )
    assert second.title == " ".join(["word"] * 16) + "…"


@pytest.mark.parametrize(
    "document",
    [
        {"id": {"0": "a", "1": "b"}, "title": {"0": "Art", "1": "Maths"}},
        {"id": ["a", "b"], "title": ["Art", "Maths"]},
        {"columns": ["id", "title"], "index": [0, 1], "data": [["a", "Art"], ["b", "Maths"]]},
    ],
)
def test_a_data_frame_as_json(read, document):
    assert read(document).courses == [Course("a", "Art"), Course("b", "Maths")]


def test_a_row_of_data_that_looks_like_names_does_not_replace_the_header(read):
    courses = read("Title,Unit,Stage\nWelcome,Start,Basic\nIntroduction,Module 1,Level 1\nLoops,Later,Basic").courses
    assert [course.title for course in courses] == ["Welcome", "Introduction", "Loops"]


def test_labels_and_values_above_a_header_of_two_columns_are_ignored(read):
    assert [one.title for one in read("Course,Python\nSaved,today\nTitle,Description\nLoops,For").courses] == ["Loops"]
