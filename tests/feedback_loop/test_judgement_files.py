import pytest

from feedback_loop.judgements import Judgements, read_judgements
from search_core.errors import SourceError

CLEAN = Judgements({"1": "art, old", "2": "café"}, {"1": {"7": 2}, "2": {"8": 0}})


@pytest.fixture
def read(tmp_path):
    def read(queries="1\tart, old\n2\tcafé\n", grades="1 0 7 2\n2 0 8 0\n", name="q.csv"):
        (tmp_path / name).write_text(queries)
        (tmp_path / "grades").write_text(grades)
        return read_judgements(tmp_path / name, tmp_path / "grades")

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.csv", 'Our queries\nBy;Jo\n\nText,Query ID\n"art, old",1\n,\ncafé,2\n'),
        ("q.csv", "sep=;\n1.0;art, old\n2.0;cafe\u0301\n"),
        ("q.csv", 'id,query,note\n1,"art,\nold"\n2,café,x\n'),
        ("q.json", '[\n{"ID": 1, "Query": " art,\xa0old "},\n{"ID": 2, "Query": "café"}\n]'),
    ],
)
def test_queries_as_people_save_them(read, name, text):
    assert read(queries=text, name=name) == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "score\tcorpus-id\tquery-id\n2\t7\t1\n0\t8\t2\n",
        "Grades, May\n\nQuery;Course ID;Grade;Minutes\n1;7;2,0;5\n;;;\n2;8;0;1\n",
        "Anfrage,Kurs,Note\n1.0,7,2\n2.0,8,-1\n",
    ],
)
def test_grades_as_people_save_them(read, text):
    assert read(grades=text) == CLEAN


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"queries": "1,art, old\n"}, "line 1: write an id and a query"),
        ({"queries": "id,text\n1,art, old\n"}, "line 2: more cells"),
        ({"queries": 'id,text\n1,"art\n'}, "line 2: a quote is not closed"),
        ({"queries": "1,art\n1,maths\n"}, "line 2: an earlier query"),
        ({"queries": '{"text": "art"}', "name": "q.jsonl"}, "has no id"),
        ({"grades": "1,7,high\n2,8,0\n"}, "line 1"),
        ({"grades": "1,7,2\nTotal,,2\n"}, "line 2"),
        ({"grades": "score,a,b\n2,7,1\n"}, "name the columns"),
    ],
)
def test_a_doubtful_file_is_refused_by_line(read, files, message):
    with pytest.raises(SourceError, match=message):
        read(**files)
