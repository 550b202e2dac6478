"""A model with its tokenizer, on any runtime and device: texts or text pairs in, one row of numbers for each out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from search_core.inference.batching import Batcher, Feed, Shape, Text
from search_core.inference.card import ModelCard

#: Bounds the memory that encodings take.
_TEXTS_AT_ONCE = 8192


class Model(Protocol):
    """One of our runners, or a benchmark's peer."""

    def run(self, texts: Sequence[Text], max_tokens: int) -> NDArray[np.float32]: ...


class Runner(ABC):
    """Safe to share between threads."""

    card: ModelCard
    batcher: Batcher
    #: The numbers in a row of output.
    width: int
    usual: Sequence[Shape] = ()
    #: The streams that `run_bulk` leaves idle, so that other work has their cores.
    spared = 0

    @abstractmethod
    def infer(self, feed: Feed) -> NDArray[np.float32]: ...

    @abstractmethod
    def streams(self) -> int:
        """How many batches in flight keep the device busy."""

    def run(self, texts: Sequence[Text], max_tokens: int) -> NDArray[np.float32]:
        outputs = np.empty((len(texts), self.width), np.float32)
        for positions, feed in self.batcher.batches(texts, max_tokens, self.usual):
            outputs[positions] = self.infer(feed)[: len(positions)]
        return outputs

    def run_bulk(
        self, texts: Sequence[Text], max_tokens: int, advance: Callable[[int], None] = lambda _: None
    ) -> NDArray[np.float32]:
        """As `run`, with a batch in flight on each stream. `advance` is told how many texts were done."""
        outputs = np.empty((len(texts), self.width), np.float32)
        by_length = np.argsort([len(text) for text in texts], kind="stable")
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = by_length[start : start + _TEXTS_AT_ONCE]
            with ThreadPoolExecutor(max(1, self.streams() - self.spared)) as pool:
                batches = self.batcher.batches([texts[at] for at in part], max_tokens)
                for positions, rows in pool.map(lambda batch: (batch[0], self.infer(batch[1])), batches):
                    outputs[part[positions]] = rows
                    advance(len(positions))
        return outputs
