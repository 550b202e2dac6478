import numpy as np
import openvino
import pytest
from msgspec.structs import replace

from search_core.inference.convolutions import as_convolutions
from search_core.inference.network import GRAPH_FILE, Network
from search_core.inference.store import exported
from search_core.sample import sample_rows
from search_core.settings import Models
from search_core.vectors import unit

pytestmark = pytest.mark.slow


def test_convolutions_give_what_the_products_did_whatever_the_padding():
    folder = exported(Models().embedder, "embedder")
    network, texts = Network.load(folder, bulk=True), ["art", "word " * 200, sample_rows()[0]["description"]]
    if not network.card.precision.startswith("int8"):
        pytest.skip("floats are quicker on this processor")
    graph = as_convolutions(openvino.Core().read_model(folder / GRAPH_FILE))
    assert sum(node.get_type_name() == "Convolution" for node in graph.get_ops()) > 50
    other = Network(graph, network.batcher._tokenizer, replace(network.card, precision="int8"), bulk=True)
    assert np.vecdot(unit(other.run(texts, 128)), unit(network.run(texts, 128))).min() > 0.99
