import numpy as np
from scipy import sparse

from expansion_graph.graph import keyword_edges
from expansion_graph.neighbours import predict_neighbours
from expansion_graph.sage import LinkPredictor, train
from search_core.vectors import unit


def test_keywords_of_one_course_are_joined_once():
    courses = sparse.csr_array(np.array([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1]], np.float32))
    assert sorted(keyword_edges(courses).T.tolist()) == [[0, 1], [0, 2], [1, 2]]


def test_hidden_links_are_predicted_and_an_unseen_keyword_gets_neighbours():
    chance = np.random.default_rng(0)
    subjects = np.arange(401) % 20
    vectors = unit(np.eye(20)[subjects] + chance.normal(size=(401, 20)) * 0.15)
    pairs = np.unique(np.sort(chance.integers(400, size=(2, 30_000)), axis=0), axis=1)
    pairs = chance.permutation(pairs[:, pairs[0] != pairs[1]], axis=1)
    related = subjects[pairs[0]] == subjects[pairs[1]]
    hidden, shown = np.split(pairs[:, related], [100], axis=1)

    model = LinkPredictor(20, train(vectors, shown).weights())
    assert np.mean(model.probabilities(vectors, shown, hidden) > 0.5) > 0.9
    assert np.mean(model.probabilities(vectors, shown, pairs[:, ~related]) < 0.5) > 0.9
    edges = np.concatenate([shown, [[0, 20, 40], [400] * 3]], axis=1)
    neighbours = predict_neighbours(model, vectors, edges, np.arange(len(vectors)))
    assert not (neighbours == np.arange(401)[:, None]).any()
    unseen = neighbours[400][neighbours[400] >= 0]
    assert len(unseen) > 3
    assert np.mean(subjects[unseen] == subjects[400]) > 0.8
