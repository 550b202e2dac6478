from types import SimpleNamespace

import pytest
import tantivy

from es_plugin.embedded import EmbeddedEngine, write_embedded
from es_plugin.engine import DEPTH, EngineQuery
from search_core.rewrite import Alternative, Slot


def retrieved(folder, *terms):
    slots = tuple(Slot((Alternative(term, (term,)),)) for term in terms)
    engine = EmbeddedEngine(SimpleNamespace(folder=folder, vectors=None))
    return engine.retrieve([EngineQuery(slots, {"body": 1.0}, None, 0)])[0]


@pytest.mark.parametrize("count", [DEPTH, DEPTH + 1, 5000])
@pytest.mark.parametrize("terms", [["clay"], ["clay", "pot"]])
def test_all_complete_courses_are_found_in_order(tmp_path, count, terms):
    write_embedded([{"body": "clay " * (1 + row % 3) + "pot"} for row in range(count)] + [{"body": "pot"}], tmp_path)
    assert retrieved(tmp_path, *terms).complete.tolist() == list(range(count))


def test_rows_hold_in_an_index_of_several_segments(tmp_path):
    write_embedded([{"body": "clay"}, {"body": "glass"}], tmp_path)
    writer = tantivy.Index.open(str(tmp_path / "words")).writer(num_threads=1)
    writer.add_document(tantivy.Document(row=2, body="glass"))
    writer.commit()
    writer.wait_merging_threads()
    assert retrieved(tmp_path, "glass").complete.tolist() == [1, 2]
