"""Exports a model in the precision that is fastest on this processor while still ranking as the original does."""

import contextlib
import hashlib
import io
import logging
import shutil
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import msgspec
import nncf
import numpy as np
import openvino
from msgspec.structs import asdict, replace
from nncf.quantization.advanced_parameters import (
    AdvancedQuantizationParameters,
    AdvancedSmoothQuantParameters,
    OverflowFix,
)
from numpy.typing import NDArray
from scipy.stats import spearmanr

from search_core.disk import sync
from search_core.errors import ModelError
from search_core.inference.batching import Feed, Text
from search_core.inference.card import CARD_FILE, TUNED_FILE, Kind
from search_core.inference.convolutions import as_convolutions
from search_core.inference.network import GRAPH_FILE, TOKENIZER_FILE, Network, supports_bf16
from search_core.inference.original import Original
from search_core.inference.pieces import Pieces
from search_core.inference.runner import Model
from search_core.sample import sample_rows

#: The least rank correlation with the original model. A faster precision may swap near ties and no more.
MIN_AGREEMENT = 0.97
#: Texts are cut short, so that checking each precision adds little to the first run.
_CHECK_TOKENS = 64
#: In numbers. A multilingual model's table would take 400 MB as floats, so it is kept in bytes in every precision.
_LARGE_WORD_TABLE = 50_000_000
#: In pieces. Past it, a server does well to keep them on the disk.
_LARGE_VOCABULARY = 100_000
_PRODUCTS = ("MatMul", "ScaledDotProductAttention")


def export(name: str, kind: Kind, precision: str, folder: Path, tuned: Path | None = None, revision: str = "") -> None:
    original = Original(name, kind, revision=revision, tuned=tuned)
    calibration, check = _SampleTexts(kind, 0), _SampleTexts(kind, 1)
    expected = check.scores(original)

    trials = []
    for label, graph in _variants(original, precision, calibration):
        network = Network(graph, original.tokenizer, replace(original.card, precision=label))
        scores = check.scores(network)
        agreement = float(np.mean([spearmanr(a, b)[0] for a, b in zip(expected, scores, strict=True)]))
        if agreement >= MIN_AGREEMENT:
            trials.append((check.seconds(network), replace(network.card, agreement=round(agreement, 4)), graph))
    if not trials:
        remedy = "Choose another model" if precision == "auto" else 'Set models.precision to "auto"'
        raise ModelError(f"No export of {name} in {precision} precision ranks as the original does. {remedy}.")
    _, card, graph = min(trials, key=lambda trial: trial[0])

    folder.mkdir(parents=True)
    if tuned:
        shutil.copy(tuned, folder / TUNED_FILE)
    openvino.save_model(graph, folder / GRAPH_FILE, compress_to_fp16=False)
    original.tokenizer.save(str(folder / TOKENIZER_FILE))
    if original.tokenizer.get_vocab_size() > _LARGE_VOCABULARY and (pieces := Pieces.of(original.tokenizer)):
        pieces.write(folder)
    with (folder / GRAPH_FILE).with_suffix(".bin").open("rb") as weights:
        digest = hashlib.file_digest(weights, "sha256")
    facts = asdict(replace(card, name="", revision="", agreement=0))
    del facts["adapter"]  # the weights tell that
    digest.update(msgspec.json.encode(facts))
    # The card comes last and whole: its presence marks the folder as complete.
    draft = folder / "card.draft"
    draft.write_bytes(msgspec.json.encode(replace(card, identity=digest.hexdigest()[:20])))
    for path in folder.rglob("*"):
        sync(path)
    draft.replace(folder / CARD_FILE)


def _variants(original: Original, precision: str, calibration: "_SampleTexts") -> Iterator[tuple[str, openvino.Model]]:
    original = original.trimmed()
    if is_packed := original.word_table_size > _LARGE_WORD_TABLE:
        original.pack_word_table()
    graph = _converted(original) if precision != "int8" else None
    if precision in ("auto", "f32"):
        yield "f32", graph
    if precision == "bf16" or (precision == "auto" and supports_bf16()):
        yield "bf16", graph
    if precision in ("auto", "int8"):
        if not is_packed:
            original.pack_word_table()
        graph = _converted(original)
        if original.card.kind == "query-encoder":
            yield "int8", _with_byte_weights(graph)
        else:
            feeds = [feed for text in calibration.texts[::2] for _, feed in original.batcher.batches([text], 128)]
            yield "int8+bf16" if supports_bf16() else "int8", _quantized(graph, feeds)
            if original.card.kind == "embedder" and not supports_bf16():  # every processor with bf16 has VNNI
                yield "int8", as_convolutions(_quantized(graph, feeds, OverflowFix.ENABLE))


def _with_byte_weights(graph: openvino.Model) -> openvino.Model:
    """The runtime then rounds each token's numbers on their own scale.

    For a few tokens that is as quick as scales that are fixed beforehand, and has a third of their error.
    """
    with _silenced():
        return nncf.compress_weights(graph, ignored_scope=nncf.IgnoredScope(types=["Gather"]))


def _quantized(graph: openvino.Model, feeds: list[Feed], overflow_fix: OverflowFix | None = None) -> openvino.Model:
    """The fix rounds weights to seven bits, since without VNNI a sum of two products of bytes can overflow."""
    with _silenced():
        return nncf.quantize(
            graph,
            nncf.Dataset(feeds),
            model_type=nncf.ModelType.TRANSFORMER,
            subset_size=len(feeds),
            ignored_scope=nncf.IgnoredScope(types=["Gather"], names=_float_products(graph)),
            advanced_parameters=AdvancedQuantizationParameters(
                smooth_quant_alphas=AdvancedSmoothQuantParameters(matmul=0.8), overflow_fix=overflow_fix
            ),
        )


def _float_products(graph: openvino.Model) -> list[str]:
    """Attention, which runs faster in floats, and products for one token, whose rounding goes straight to a score."""
    products = (node for node in graph.get_ordered_ops() if node.get_type_name() in _PRODUCTS)
    sizes = {node.friendly_name: list(node.get_output_partial_shape(0))[1:] for node in products}
    return [name for name, own in sizes.items() if len(own) == 3 or all(size.is_static for size in own)]


def _converted(original: Original) -> openvino.Model:
    try:
        with _silenced():
            graph = openvino.convert_model(original.program())
    except Exception as error:
        raise ModelError(
            f"{original.card.name} cannot be exported ({type(error).__name__}). Choose a BERT-like model."
        ) from error
    for port, name in zip(graph.inputs, original.inputs, strict=True):
        port.get_tensor().set_names({name})
    return graph


class _SampleTexts:
    """Queries and courses from one half of the sample, so that a precision is checked on texts it never saw."""

    def __init__(self, kind: Kind, half: int) -> None:
        rows = sample_rows()[half::2]
        self._queries = [" ".join(row["skills"][: 1 + number % 2]) for number, row in enumerate(rows[::8])]
        courses = [f"{row['title']}. {row['description']}" for row in rows]
        if kind == "query-encoder":  # it reads only short texts, and one at a time
            courses = [row["title"].lower() for row in rows]
        self._paired = kind == "cross-encoder"
        self._timed = 1 if kind == "query-encoder" else 12
        self.texts: list[Text] = [*self._queries, *courses]
        if self._paired:
            # The sample is in subject order, so each query meets its own course and that course's neighbours.
            self.texts = [
                (query, courses[(8 * number + step) % len(courses)])
                for number, query in enumerate(self._queries)
                for step in range(-6, 6)
            ]

    def scores(self, model: Model) -> NDArray[np.float32]:
        """A row for each query."""
        outputs = model.run(self.texts, _CHECK_TOKENS)
        count = len(self._queries)
        if self._paired:
            return outputs.reshape(count, -1)
        outputs /= np.linalg.norm(outputs, axis=1, keepdims=True)
        return outputs[:count] @ outputs[count:].T

    def seconds(self, model: Model) -> float:
        """Of processor time, so that other work on the machine does not decide which export is kept for good."""
        times = []
        for _ in range(7):
            start = time.process_time()
            model.run(self.texts[-self._timed :], _CHECK_TOKENS)
            times.append(time.process_time() - start)
        return min(times)


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """The converters print progress bars and warnings that no user can act on."""
    nncf.set_log_level(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        yield
