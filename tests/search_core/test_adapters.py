import numpy as np
import pytest
import safetensors.torch
import torch

from search_core.adapters import shipped_adapter
from search_core.errors import ModelError
from search_core.inference.card import ADAPTED_KINDS
from search_core.inference.lora import Adapter, merge
from search_core.inference.network import Network
from search_core.inference.original import Original
from search_core.inference.store import exported_for
from search_core.settings import Models

pytestmark = pytest.mark.slow
INPUTS = torch.linspace(-1, 1, 24).reshape(3, 8)


def network(seed=0):
    torch.manual_seed(seed)
    return torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2)).requires_grad_(False)


@pytest.fixture
def trained(tmp_path):
    """An adapter's file, and what its model gave before it was merged."""
    adapter = Adapter(model := network(), rank=2)
    assert torch.equal(model(INPUTS), network()(INPUTS))
    for matrix in adapter.matrices.values():
        matrix.data += 0.3
    adapter.save(tmp_path / "adapter")
    return tmp_path / "adapter", model(INPUTS).detach()


def test_a_merged_or_resumed_adapter_gives_what_it_gave_in_training(trained):
    path, expected = trained
    assert merge(path, merged := network())
    Adapter(resumed := network(), rank=9, start=path)
    assert not torch.allclose(network()(INPUTS), expected, atol=0.1)
    assert torch.allclose(merged(INPUTS), expected, atol=0.01)
    assert torch.allclose(resumed(INPUTS), expected, atol=0.01)


def test_an_adapter_is_refused_by_another_model_of_the_same_shape(trained):
    with pytest.raises(ModelError, match="trained on other weights"):
        merge(trained[0], network(seed=1))


def test_the_whole_weights_that_an_earlier_refresh_stored_still_load(tmp_path):
    safetensors.torch.save_file({"2.weight": torch.zeros(2, 16), "2.bias": torch.ones(2)}, tmp_path / "tuned")
    assert not merge(tmp_path / "tuned", model := network())
    assert torch.equal(model(INPUTS), torch.ones(3, 2))


@pytest.mark.parametrize("kind", ADAPTED_KINDS)
def test_a_default_model_is_exported_with_its_adapter(kind):
    name, export = Models().name_of(kind), Network.load(exported_for(kind, Models()))
    texts = ["learn to paint", "how do banks work", "java"]
    texts = [(text, "Watercolour Basics") for text in texts] if kind == "cross-encoder" else texts
    plain, adapted = (Original(name, kind, tuned=one).run(texts, 32) for one in (None, shipped_adapter(name)))
    assert export.card.adapter == "shipped"
    assert np.linalg.norm(export.run(texts, 32) - adapted) < 0.5 * np.linalg.norm(export.run(texts, 32) - plain)


def test_there_is_no_query_encoder_without_an_adapter():
    assert exported_for("query-encoder", Models(adapters=False)) is None
    assert exported_for("query-encoder", Models(embedder="sentence-transformers/all-MiniLM-L6-v2")) is None


def test_a_folder_of_the_models_name_has_its_adapter_and_another_publishers_model_has_none(tmp_path):
    (folder := tmp_path / Models().embedder.partition("/")[2]).mkdir()
    assert shipped_adapter(str(folder)) == shipped_adapter(Models().embedder) is not None
    assert shipped_adapter(f"someone/{folder.name}") is shipped_adapter(str(tmp_path)) is None
