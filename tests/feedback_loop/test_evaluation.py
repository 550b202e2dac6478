import math

import pytest

from feedback_loop.evaluation import compare
from feedback_loop.judgements import Judgements, read_judgements
from indexer.progress import Progress
from search_core.errors import SourceError


def test_measures_match_a_calculation_by_their_definitions():
    judgements = Judgements({"1": "first", "2": "second"}, {"1": {"a": 3, "b": 1, "c": 0}, "2": {"a": 1}})
    system = {"first": [3, 1, 0], "second": []}.get
    (result,) = compare({"ours": system}, judgements, "abcd", Progress())
    gain, ideal = 1 / math.log2(3) + 3 / math.log2(4), 3 + 1 / math.log2(3)
    assert result.ndcg == pytest.approx(gain / ideal / 2)
    assert (result.mrr, result.recall, result.judged, result.p) == (0.25, 0.5, pytest.approx(2 / 3), None)


def test_the_significance_test_tells_a_real_difference_from_none():
    keys = [str(number) for number in range(20)]
    judgements = Judgements(dict(zip(keys, keys, strict=True)), {key: {"a": 1} for key in keys})
    systems = {
        "ours": lambda text: [0],
        "same": lambda text: [0, 1],
        "once worse": lambda text: [1, 0] if text == "0" else [0],
        "worse": lambda text: [1, 0] if int(text) % 2 else [1],
    }
    _, same, once, worse = compare(systems, judgements, "ab", Progress())
    assert same.p == 1
    assert once.p > 0.3
    assert worse.p < 0.001


@pytest.mark.parametrize(
    ("name", "queries", "qrels"),
    [
        ("q.jsonl", '{"_id": 1, "text": "art, old"}\n\n', "query-id\tcorpus-id\tscore\n1\ta\t2\n"),
        ("q.tsv", "1\tart, old\r\n", "1 0 a  2\r\n"),
        ("q.csv", '\ufeffID,Query\n1,"art, old"\n,\n', "query;course;grade\n1;a;2.0\n"),
    ],
)
def test_the_usual_files_read_alike(tmp_path, name, queries, qrels):
    (tmp_path / name).write_text(queries)
    (tmp_path / "qrels").write_text(qrels)
    assert read_judgements(tmp_path / name, tmp_path / "qrels") == Judgements({"1": "art, old"}, {"1": {"a": 2}})


@pytest.mark.parametrize(("qrels", "message"), [("1\ta\t2\n1\tb\thigh", "line 2"), ("9\ta\t2", "No query")])
def test_unusable_grades_are_refused(tmp_path, qrels, message):
    (tmp_path / "q.tsv").write_text("1\tart")
    (tmp_path / "qrels").write_text(qrels)
    with pytest.raises(SourceError, match=message):
        read_judgements(tmp_path / "q.tsv", tmp_path / "qrels")


def test_grades_for_another_catalogue_are_refused():
    with pytest.raises(SourceError, match="No judged course"):
        Judgements({"1": "art"}, {"1": {"a": 1}}).check_against({"b"})
