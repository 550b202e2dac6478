"""An exported model with its tokenizer: texts or text pairs in, one row of numbers for each out."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import openvino
from numpy.typing import NDArray
from tokenizers import Tokenizer

from search_core.inference.batching import Batcher, Shape, Text
from search_core.inference.card import ModelCard, read_card

GRAPH_FILE = "model.xml"
TOKENIZER_FILE = "tokenizer.json"


class Model(Protocol):
    """A model on any runtime: the original on torch, its export, or a benchmark's peer."""

    def run(self, texts: Sequence[Text], max_tokens: int) -> NDArray[np.float32]: ...


class Network:
    """Safe to share between threads.

    `bulk` trades the latency of one call for the throughput of many. A `usual` shape gets a second
    compilation for that shape alone, which spares most searches the few milliseconds that a change of
    shape costs.
    """

    def __init__(
        self,
        graph: openvino.Model,
        tokenizer: Tokenizer,
        card: ModelCard,
        *,
        bulk: bool = False,
        usual: Shape | None = None,
    ) -> None:
        self.card = card
        self.batcher = Batcher(tokenizer, card, [port.any_name for port in graph.inputs])
        self._graph = graph
        self._usual = usual
        self._width = graph.output().partial_shape[1].get_length()
        self._options = {
            "INFERENCE_PRECISION_HINT": "bf16" if card.precision.endswith("bf16") and supports_bf16() else "f32",
            "PERFORMANCE_HINT": "THROUGHPUT" if bulk else "LATENCY",
            # Pinned threads of two models, or of two processes, would queue for the same cores.
            "ENABLE_CPU_PINNING": False,
        }
        self._compiled: dict[Shape | None, openvino.CompiledModel] = {}
        self._compiling = {None: threading.Lock(), usual: threading.Lock()}
        # A request serves one caller at a time. One owned by a thread would abort the process as it exits.
        self._idle: dict[Shape | None, list[openvino.InferRequest]] = {None: [], usual: []}

    @classmethod
    def load(cls, folder: Path, *, bulk: bool = False, usual: Shape | None = None) -> "Network":
        graph = openvino.Core().read_model(folder / GRAPH_FILE)
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        return cls(graph, tokenizer, read_card(folder), bulk=bulk, usual=usual)

    def warm(self) -> None:
        """Compiles for the usual shape now, and for all others while searches are already being answered."""
        self.run(["a"], 8)
        threading.Thread(target=self._compile, args=[None]).start()

    def run(self, texts: Sequence[Text], max_tokens: int) -> NDArray[np.float32]:
        outputs = np.empty((len(texts), self._width), np.float32)
        for positions, feed in self.batcher.batches(texts, max_tokens, self._usual):
            shape = self._usual if feed["input_ids"].shape == self._usual else None
            try:
                request = self._idle[shape].pop()
            except IndexError:
                request = self._compile(shape).create_infer_request()
            outputs[positions] = request.infer(feed, share_outputs=True)[0][: len(positions)]
            self._idle[shape].append(request)
        return outputs

    def run_bulk(
        self, texts: Sequence[Text], max_tokens: int, advance: Callable[[int], None] = lambda _: None
    ) -> NDArray[np.float32]:
        """As `run`, with a batch in flight on each stream. `advance` is told how many texts were taken."""
        outputs = np.empty((len(texts), self._width), np.float32)
        if not texts:
            return outputs

        def collect(request: openvino.InferRequest, positions: NDArray[np.intp]) -> None:
            outputs[positions] = request.get_output_tensor().data

        queue = openvino.AsyncInferQueue(self._compile(None))
        queue.set_callback(collect)
        by_length = np.argsort([len(text) for text in texts], kind="stable")
        step = 8192  # bounds the memory that encodings take
        try:
            for start in range(0, len(texts), step):
                part = by_length[start : start + step]
                for positions, feed in self.batcher.batches([texts[at] for at in part], max_tokens):
                    queue.start_async(feed, part[positions])
                    advance(len(positions))
        finally:
            queue.wait_all()
        return outputs

    def _compile(self, shape: Shape | None) -> openvino.CompiledModel:
        with self._compiling[shape]:
            if shape not in self._compiled:
                graph = self._graph.clone()
                if shape:
                    graph.reshape({port.any_name: list(shape) for port in graph.inputs})
                self._compiled[shape] = openvino.Core().compile_model(graph, "CPU", self._options)
            return self._compiled[shape]


def supports_bf16() -> bool:
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
