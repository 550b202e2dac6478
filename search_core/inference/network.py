"""An exported model on OpenVINO."""

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import openvino
from numpy.typing import NDArray
from tokenizers import Tokenizer

from search_core.inference.batching import Batcher, Feed, Shape
from search_core.inference.card import ModelCard, read_card
from search_core.inference.runner import Runner

GRAPH_FILE = "model.xml"
TOKENIZER_FILE = "tokenizer.json"

# OpenVINO fills its tables of NumPy types on first use, and two threads that do so at once deadlock on the GIL.
openvino.Tensor(np.zeros(1, np.int64), shared_memory=True).data.copy()


class Network(Runner):
    """`bulk` trades the latency of one call for the throughput of many.

    Each `usual` shape gets a compilation for that shape alone, which spares most searches the few
    milliseconds that a change of shape costs.
    """

    def __init__(
        self,
        graph: openvino.Model,
        tokenizer: Tokenizer,
        card: ModelCard,
        *,
        bulk: bool = False,
        usual: Sequence[Shape] = (),
    ) -> None:
        self.card = card
        self.batcher = Batcher(tokenizer, card, [port.any_name for port in graph.inputs])
        self.usual = usual
        self.width = graph.output().partial_shape[1].get_length()
        self._graph = graph
        self._options = {
            "INFERENCE_PRECISION_HINT": "bf16" if card.precision.endswith("bf16") and supports_bf16() else "f32",
            "PERFORMANCE_HINT": "THROUGHPUT" if bulk else "LATENCY",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
            # Pinned threads of two models, or of two processes, would queue for the same cores.
            "ENABLE_CPU_PINNING": False,
        }
        if bulk and card.kind == "embedder" and self._options["INFERENCE_PRECISION_HINT"] == "bf16":
            # Its own kernel for attention, in place of generated ones, saves a batch a twentieth of its time.
            self._options["SNIPPETS_MODE"] = "DISABLE"
        self._compiled: dict[Shape | None, openvino.CompiledModel] = {}
        self._compiling = {shape: threading.Lock() for shape in (None, *usual)}
        # A request serves one caller at a time. One owned by a thread would abort the process as it exits.
        self._idle: dict[Shape | None, list[openvino.InferRequest]] = {shape: [] for shape in (None, *usual)}

    @classmethod
    def load(
        cls, folder: Path, *, bulk: bool = False, usual: Sequence[Shape] = (), tokenizer: Tokenizer | None = None
    ) -> "Network":
        """With its own tokenizer, unless another is given."""
        graph = openvino.Core().read_model(folder / GRAPH_FILE)
        tokenizer = tokenizer or Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        return cls(graph, tokenizer, read_card(folder), bulk=bulk, usual=usual)

    def prepare(self, shape: Shape | None) -> None:
        """Compiles for a usual shape, or with None for all others, while the caller goes on."""
        threading.Thread(target=self._compile, args=[shape]).start()

    def infer(self, feed: Feed) -> NDArray[np.float32]:
        shape = next((one for one in self.usual if one == feed["input_ids"].shape), None)
        try:
            request = self._idle[shape].pop()
        except IndexError:
            request = self._compile(shape).create_infer_request()
        outputs = request.infer(feed, share_inputs=True)[0]
        self._idle[shape].append(request)
        return outputs

    def streams(self) -> int:
        return self._compile(None).get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")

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
