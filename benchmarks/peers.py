"""The reference stack's two models on each runtime that a team might choose."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from search_core.errors import ModelError
from search_core.inference.batching import Text
from search_core.inference.card import Kind
from search_core.inference.network import Network, supports_bf16
from search_core.inference.original import Original
from search_core.inference.runner import Model
from search_core.inference.store import exported


class Plain:
    """sentence-transformers as its own examples call it."""

    def __init__(self, name: str, kind: Kind, max_tokens: int) -> None:
        from sentence_transformers import CrossEncoder, SentenceTransformer

        if kind == "embedder":
            self._call = SentenceTransformer(name, device="cpu").encode
        else:
            self._call = CrossEncoder(name, device="cpu", max_length=max_tokens).predict

    def run(self, texts: Sequence[Text], max_tokens: int) -> NDArray[np.float32]:
        return self._call(list(texts), show_progress_bar=False).reshape(len(texts), -1)


class Onnx:
    def __init__(self, original: Original, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # or it would slow what is timed next
        self._session = onnxruntime.InferenceSession(path, options)
        self._inputs = [port.name for port in self._session.get_inputs()]
        self._batcher = original.batcher

    def run(self, texts: Sequence[Text], max_tokens: int) -> NDArray[np.float32]:
        rows: dict[int, Any] = {}
        for positions, feed in self._batcher.batches(texts, max_tokens):
            output = self._session.run(None, dict(zip(self._inputs, feed.values(), strict=True)))[0]
            rows.update(zip(positions, output, strict=True))
        return np.array([rows[position] for position in range(len(texts))])


def fastest(name: str, kind: Kind, calls: Sequence[Sequence[Text]], max_tokens: int, cache: Path) -> tuple[str, Model]:
    """Tries every runtime and precision on `calls`, in turns, all with batches sorted by length."""
    models = dict(_runtimes(name, kind, cache))
    seconds = dict.fromkeys(models, 0.0)
    for model in models.values():
        model.run(calls[0], max_tokens)
    for texts in calls:
        for label, model in models.items():
            started = time.perf_counter()
            model.run(texts, max_tokens)
            seconds[label] += time.perf_counter() - started
    for label, taken in seconds.items():
        print(f"  {kind}, {label}: {taken / len(calls) * 1000:.1f} ms")
    best = min(seconds, key=seconds.__getitem__)
    return best, models[best]


def _runtimes(name: str, kind: Kind, cache: Path) -> Iterator[tuple[str, Model]]:
    for precision in ("f32", "bf16", "int8") if supports_bf16() else ("f32", "int8"):
        try:
            yield f"OpenVINO {precision}", Network.load(exported(name, kind, precision))
        except ModelError as error:
            print(f"  {error}")

    import torch
    from onnxruntime.quantization import quantize_dynamic

    original = Original(name, kind)
    full, quantized = cache / f"{kind}.onnx", cache / f"{kind}-int8.onnx"
    if not quantized.exists():
        program = torch.onnx.export(original.program(), verbose=False)
        del program.model_proto.graph.value_info[:]
        program.save(full)
        quantize_dynamic(full, quantized)
    yield "ONNX Runtime f32", Onnx(original, full)
    yield "ONNX Runtime int8", Onnx(original, quantized)
