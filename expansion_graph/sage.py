"""The link predictor: a three-layer GraphSAGE encoder and a two-layer MLP decoder.

Message passing cannot count the neighbours that two nodes share, so the decoder is given that, and their cosine.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from expansion_graph.graph import adamic_adar, adjacency
from search_core.ragged import Rows, Scores
from search_core.tables import Weights
from search_core.vectors import Floats


@contextmanager
def _jit_script_available() -> Iterator[None]:
    """torch 2.16 has no `torch.jit.script`, which torch-geometric 2.8 calls on two pooling classes as it is imported.

    We use neither, so they are left uncompiled. torch is as it was afterwards.
    """
    if hasattr(torch.jit, "script"):
        yield
        return
    torch.jit.script = lambda uncompiled: uncompiled
    try:
        yield
    finally:
        del torch.jit.script


with _jit_script_available():
    from torch_geometric.nn import MLP, GraphSAGE

#: Of the hidden layers. It and `_EPOCHS` are small so that full-batch training is quick on a CPU.
_WIDTH = 96
_EPOCHS = 100
#: Each epoch predicts these edges from the rest, as the model will have to for links that the graph lacks.
_HIDDEN_SHARE = 0.2
#: Bounds the time that an epoch takes on a large graph.
_MAX_HIDDEN = 12_000
#: Pairs decoded at once, which bounds memory.
_CHUNK = 50_000
#: Both features are mostly well below 1. Unscaled, the decoder would be slow to tell them from the `_WIDTH` others.
_COSINE_SCALE, _SHARED_NEIGHBOURS_SCALE = 8, 16
#: The graph is small, so the model is held back from learning its edges by heart.
_WEIGHT_DECAY, _FEATURE_DROPOUT = 0.3, 0.1
#: Of the one-cycle schedule. The peak is high because there are only `_EPOCHS` steps.
_PEAK_LEARNING_RATE, _WARM_UP_SHARE = 0.008, 0.15


class LinkPredictor(torch.nn.Module):  # type: ignore[misc]
    """It has no weights of any one node, so it serves keywords that training never saw."""

    def __init__(self, dimensions: int, weights: Weights | None = None) -> None:
        super().__init__()
        self.project = torch.nn.Linear(dimensions, _WIDTH)
        self.encoder = GraphSAGE(_WIDTH, _WIDTH, num_layers=3)
        self.decoder = MLP([_WIDTH + 2, _WIDTH // 2, 1], norm=None)
        if weights:
            self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    def weights(self) -> Weights:
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}

    def encode(self, features: torch.Tensor, matrix: sparse.csr_array) -> torch.Tensor:
        arrays = (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data)
        with warnings.catch_warnings(action="ignore"):  # torch calls its sparse tensors beta
            graph = torch.sparse_csr_tensor(*map(torch.as_tensor, arrays), matrix.shape)
            own = self.project(features * features.shape[1] ** 0.5)
            return own + self.encoder(own, graph)

    def decode(
        self, states: torch.Tensor, features: torch.Tensor, matrix: sparse.csr_array, pairs: Rows
    ) -> torch.Tensor:
        left, right = torch.as_tensor(pairs)
        cosine = (features[left] * features[right]).sum(dim=1, keepdim=True)
        product = states.index_select(0, left) * states.index_select(0, right)
        shared = torch.as_tensor(np.sqrt(adamic_adar(matrix, pairs)))[:, None]
        return self.decoder(torch.cat([product, _COSINE_SCALE * cosine, _SHARED_NEIGHBOURS_SCALE * shared], dim=1))[
            :, 0
        ]

    def probabilities(self, vectors: Floats, edges: Rows, pairs: Rows) -> Scores:
        """Of a link between each pair, with messages passed along `edges` only."""
        with torch.no_grad():
            features, matrix = torch.as_tensor(vectors), adjacency(edges, len(vectors))
            states = self.encode(features, matrix)
            chunks = np.array_split(pairs, 1 + pairs.shape[1] // _CHUNK, axis=1)
            return torch.cat([self.decode(states, features, matrix, chunk) for chunk in chunks]).sigmoid().numpy()


def train(
    vectors: Floats, edges: Rows, device: str = "cpu", track: Callable[[range], Iterable[int]] = iter
) -> LinkPredictor:
    """Full-batch, on the keywords that have an edge. The model comes back on the CPU. `track` counts the epochs."""
    with torch.device(device):
        return _train(vectors, edges, track(range(_EPOCHS))).cpu()


def _train(vectors: Floats, edges: Rows, epochs: Iterable[int]) -> LinkPredictor:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    nodes, edges = np.unique(edges, return_inverse=True)
    features, model = torch.as_tensor(vectors[nodes]), LinkPredictor(vectors.shape[1])
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _PEAK_LEARNING_RATE, total_steps=_EPOCHS, pct_start=_WARM_UP_SHARE
    )
    hidden = min(_MAX_HIDDEN, int(_HIDDEN_SHARE * edges.shape[1]))
    truth = torch.cat([torch.ones(hidden), torch.zeros(hidden)])
    for _ in epochs:
        edges = rng.permutation(edges, axis=1)
        # Some negatives join two well-linked keywords, or popularity alone would pass for a link.
        negatives = rng.integers(len(nodes), size=(2, hidden))
        negatives[:, : hidden // 4] = rng.choice(edges.ravel(), (2, hidden // 4))
        matrix = adjacency(edges[:, hidden:], len(nodes))
        states = model.encode(_dropped_out(features, rng), matrix)
        logits = model.decode(states, features, matrix, np.concatenate([edges[:, :hidden], negatives], axis=1))
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, truth).backward()
        optimizer.step()
        schedule.step()
    return model


def _dropped_out(features: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """torch's own draws a float for each number, which on a CPU takes a quarter of an epoch. A byte is enough."""
    least = round(256 * _FEATURE_DROPOUT)
    kept = np.frombuffer(rng.bytes(features.numel()), np.uint8).reshape(features.shape) >= least
    return (features * torch.as_tensor(kept)).mul_(256 / (256 - least))
