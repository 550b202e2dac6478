import pytest


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "id,title,description\n1,Art,Paint\n"),
        ("a.txt", "Course list\n\ntitle\tprice\nArt\t5\n"),
        ("a.md", "| Title | Level |\n|---|---|\n| Art | Beginner |\n"),
        ("a.html", "<table><tr><th>Title<th>Level<tr><td>Art<td>Beginner</table>"),
    ],
)
def test_a_table_in_a_document_is_reported(read, name, text):
    assert ".csv" in read(text, name).reports[0].notes[0]


def test_prose_is_no_table(read):
    assert not read("Choose a title, a level and a price.\n", "a.txt").reports[0].notes


def test_ids_written_as_fractions_are_kept_and_reported(read):
    reading = read("id,title\n1.0,Art\n2.0,Maths\n")
    assert [course.id for course in reading.courses] == ["1.0", "2.0"]
    assert "whole numbers" in reading.reports[0].notes[0]
