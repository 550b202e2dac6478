"""The LSTM sequence-to-sequence expander: it reads a keyword, and writes out related ones."""

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from search_core.vectors import Floats

WIDTH = 192
LENGTH = 8


class Expander(torch.nn.Module):
    def __init__(self, texts: list[str], vectors: Floats) -> None:
        super().__init__()
        numbers: dict[str, int] = {}
        spelt = [[numbers.setdefault(word, len(numbers) + 1) for word in text.lower().split()[:3]] for text in texts]
        self.spelt = torch.tensor([[0] * (3 - len(own)) + own for own in spelt])
        self.vectors = torch.from_numpy(vectors) * vectors.shape[1] ** 0.5
        self.words = torch.nn.Embedding(len(numbers) + 1, WIDTH, padding_idx=0)
        self.project = torch.nn.Linear(vectors.shape[1], WIDTH)
        self.encoder = torch.nn.LSTM(WIDTH, WIDTH, batch_first=True)
        self.decoder = torch.nn.LSTM(WIDTH, WIDTH, batch_first=True)
        self.output = torch.nn.Linear(WIDTH, len(texts))

    def forward(self, sources: torch.Tensor, written: torch.Tensor) -> torch.Tensor:
        """The scores of each keyword to come first, and after each of those written."""
        own = self.project(
            functional.dropout(self.vectors[torch.cat([sources[:, None], written], 1)], 0.2, self.training)
        )
        _, state = self.encoder(torch.cat([self.words(self.spelt[sources]), own[:, :1]], dim=1))
        return self.output(functional.dropout(self.decoder(own + own[:, :1], state)[0], 0.2, self.training))


def seq2seq_scores(texts: list[str], vectors: Floats, graph: sparse.csr_array, epochs: int = 12) -> Floats:
    """For each keyword, the log probability that its expansion starts with each other one."""
    torch.manual_seed(0)
    chance, model = np.random.default_rng(0), Expander(texts, vectors)
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    degrees = np.diff(graph.indptr)
    for _ in range(epochs):
        for sources in np.array_split(chance.permutation(np.flatnonzero(degrees)), 1 + len(texts) // 128):
            picks = graph.indptr[sources, None] + chance.integers(degrees[sources, None], size=(len(sources), LENGTH))
            targets = torch.from_numpy(graph.indices[picks].astype(np.int64))
            optimizer.zero_grad()
            functional.cross_entropy(
                model(torch.from_numpy(sources), targets[:, :-1]).flatten(0, 1), targets.flatten()
            ).backward()
            optimizer.step()
    with torch.no_grad():
        everything = torch.arange(len(texts))
        return model.eval()(everything, everything[:, None][:, :0])[:, 0].log_softmax(dim=1).numpy()
