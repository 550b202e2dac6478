"""A sentence-transformers model as torch runs it: the source of every export and the standard it must meet."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Tokenizer

from search_core.errors import ModelError
from search_core.inference.batching import INPUTS, Batcher, Text
from search_core.inference.card import Kind, ModelCard

_OUTPUTS = {"embedder": "sentence_embedding", "cross-encoder": "scores"}


class Original:
    def __init__(self, name: str, kind: Kind) -> None:
        self._model = _load(name, kind)
        tokenizer = self._model.tokenizer
        prompts = self._model.prompts
        self.card = ModelCard(
            name=name,
            kind=kind,
            max_tokens=min(self._model.max_seq_length or 512, 512),
            pad_id=tokenizer.pad_token_id or 0,
            query_prompt=prompts.get("query") or "",
            document_prompt=prompts.get("document") or prompts.get("passage") or "",
        )
        self.inputs = [key for key in INPUTS if key in tokenizer("a")]
        self.tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self.batcher = Batcher(self.tokenizer, self.card, self.inputs)
        self._module = _Positional(self._model, self.inputs, _OUTPUTS[kind]).eval()

    def run(self, texts: Sequence[Text], max_tokens: int) -> NDArray[np.float32]:
        rows: dict[int, NDArray[np.float32]] = {}
        with torch.no_grad():
            for positions, feed in self.batcher.batches(texts, max_tokens):
                output = self._module(*map(torch.from_numpy, feed.values())).numpy()
                rows.update(zip(positions, output, strict=True))
        return np.array([rows[position] for position in range(len(texts))])

    def program(self) -> "torch.export.ExportedProgram":
        """The model as a graph that takes any batch size and length."""
        _, feed = next(self.batcher.batches(["an example of some length", "a short one"], 32))
        any_size = dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
        with torch.no_grad():
            return torch.export.export(
                self._module,
                tuple(map(torch.from_numpy, feed.values())),
                dynamic_shapes=((any_size,) * len(feed),),
            )

    def trim_last_layer(self) -> None:
        """A BERT classifier reads only its first token, so the last layer need not finish the others."""
        encoder = self._model[0].auto_model.base_model
        if self.card.kind == "cross-encoder" and encoder.config.model_type in (
            "bert",
            "roberta",
            "xlm-roberta",
        ):
            encoder.encoder.layer[-1].attention.output.register_forward_pre_hook(
                lambda _, states: tuple(state[:, :1] for state in states)
            )

    def pack_word_table(self) -> None:
        """OpenVINO would widen a quantized table to floats as it loads, at four times the memory."""
        transformer = self._model[0].auto_model
        transformer.set_input_embeddings(_PackedTable(transformer.get_input_embeddings().weight.detach()))


class _PackedTable(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, table: torch.Tensor) -> None:
        super().__init__()
        self.scales = torch.nn.Buffer(table.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127)
        self.bytes = torch.nn.Buffer((table / self.scales).round().to(torch.int8))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        look_up = torch.nn.functional.embedding
        return look_up(ids, self.bytes).float() * look_up(ids, self.scales)


class _Positional(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: torch.nn.Module, inputs: Sequence[str], output: str) -> None:
        super().__init__()
        self.model, self.inputs, self.output = model, inputs, output

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        output = self.model(dict(zip(self.inputs, tensors, strict=True)))[self.output]
        return output.reshape(tensors[0].shape[0], output.shape[-1] if output.dim() == 2 else 1)


def _load(name: str, kind: Kind) -> torch.nn.Module:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Fused attention gives NaN for padding that lies outside a sliding window.
    options = {"attn_implementation": "eager", "dtype": torch.float32}
    try:
        loader = SentenceTransformer if kind == "embedder" else CrossEncoder
        model = loader(name, device="cpu", model_kwargs=options).eval()
    except Exception as error:  # the hub, the file system and transformers each raise their own
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise ModelError(
            f"Cannot load the {kind} {name}: {reason}. "
            "Check the name and the connection to huggingface.co, or give a folder that holds the model."
        ) from error
    if kind == "cross-encoder":
        config = model[0].auto_model.config
        if config.num_labels != 1 or not any("SequenceClassification" in a for a in config.architectures or ()):
            raise ModelError(f"{name} does not give one relevance score for a pair. Choose a reranking cross-encoder.")
    return model
