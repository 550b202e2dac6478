"""The pipeline gives the scores that commit 62b93f7 gave without its reranker, from the same bundle and vectors."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from course_ranking.pipeline import Pipeline
from course_ranking.request import Request
from course_ranking.signals import all_features
from es_plugin.opening import open_engine
from search_core.bundle import Bundle
from search_core.rules import rules_in_force
from search_core.settings import load_settings

pytestmark = pytest.mark.fast

RECORDED = json.loads(Path(__file__).with_name("searches.json").read_text())
#: Parts were recorded to four places, and processors differ in the last bits of a cosine.
TOLERANCE = 1e-3
#: The defaults of that commit, less `title_meaning`, which the home sets.
WEIGHTS = {
    "words": 1.0,
    "title_words": 0.25,
    "meaning": 0.72,
    "neighbours": 0.4,
    "phrases": 0.05,
    "keywords": 0.4,
    "entities": 0.1,
    "topic": 0.1,
    "cluster": 0.05,
    "graph_expansion": 0.2,
    "word_expansion": 0.3,
    "preferences": 0.8,
    "feedback": 1.0,
    "popularity": 0.3,
    "rating": 0.2,
    "availability": 0.3,
}


class RecordedEmbedder:
    def query(self, text):
        return np.frombuffer(bytes.fromhex(RECORDED["vectors"][text]), np.int8)


@pytest.fixture(scope="module")
def pipeline(released_home):
    """Any signal that has been added since is switched off, and so are the trained factors."""
    home = released_home(models={})
    bundle, settings = Bundle.current(home), load_settings(home)
    weighted = {feature.weight for feature in all_features()} & set(settings.ranking.__struct_fields__)
    weights = dict.fromkeys(weighted - {"title_meaning"}, 0.0) | WEIGHTS
    settings = replace(settings, ranking=replace(settings.ranking, **weights))
    opened = Pipeline.open(
        bundle, rules_in_force(home), settings, open_engine(bundle, settings.engine), RecordedEmbedder()
    )
    return dataclasses.replace(opened, trained={"long_query_similarity": 0})


@pytest.mark.parametrize("text", RECORDED["searches"])
def test_a_search_has_the_released_total_order_and_score_parts(pipeline, text):
    expected = RECORDED["searches"][text]
    ranked = pipeline.rank(Request(text))
    assert ranked.degraded == ()
    assert len(ranked.results.rows) == expected["total"]

    top = ranked.results.take(np.arange(len(expected["hits"])))
    assert [pipeline.bundle.columns.ids[row] for row in top.rows] == list(expected["hits"])
    for at, parts in enumerate(expected["hits"].values()):
        found = {name: float(values[at]) for name, values in top.parts().items()}
        assert found == pytest.approx(parts, abs=TOLERANCE)
        assert top.scores[at] == pytest.approx(sum(parts.values()), abs=2 * TOLERANCE)
