"""A sentence-transformers model as torch runs it: what a GPU serves, and the source and standard of every export."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
import transformers
from huggingface_hub import try_to_load_from_cache
from numpy.typing import NDArray
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling
from tokenizers import Tokenizer

from search_core.adapters import shipped_adapter
from search_core.errors import ModelError
from search_core.inference.batching import INPUTS, Batcher, Feed
from search_core.inference.card import Kind, ModelCard
from search_core.inference.lora import merge
from search_core.inference.runner import Runner


class Original(Runner):
    """`tuned` is the file of an adapter to merge. `half` is for a GPU that does not train."""

    def __init__(
        self,
        name: str,
        kind: Kind,
        device: str = "cpu",
        *,
        revision: str = "",
        half: bool = False,
        tuned: Path | None = None,
    ) -> None:
        self._model = _load(name, revision or None, kind, device, half).requires_grad_(False)
        is_adapted = tuned is not None and merge(tuned, self._model)
        self._device = device
        tokenizer = self._model.tokenizer
        prompts = self._model.prompts
        self.card = ModelCard(
            name=name,
            kind=kind,
            max_tokens=min(self._model.max_seq_length or 512, 512),
            pad_id=tokenizer.pad_token_id or 0,
            revision=revision or _cached_revision(self._model[0].auto_model.name_or_path),
            adapter="" if not is_adapted else "shipped" if tuned == shipped_adapter(name) else "site",
            query_prompt=prompts.get("query") or "",
            document_prompt=prompts.get("document") or prompts.get("passage") or "",
        )
        self.inputs = [key for key in INPUTS if key in tokenizer("a")]
        self.tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self.batcher = Batcher(self.tokenizer, self.card, self.inputs, device)
        self._module = _Positional(
            self._model, self.inputs, "scores" if kind == "cross-encoder" else "sentence_embedding"
        ).eval()
        self.width = self.infer(next(self.batcher.batches(["a"], 8))[1]).shape[1]

    def infer(self, feed: Feed) -> NDArray[np.float32]:
        remedy = 'Set models.device to "cpu"' if self._device != "cpu" else "Choose another model"
        try:
            with torch.no_grad():
                outputs = self.forward(feed).float().numpy(force=True)
        except torch.OutOfMemoryError:
            raise ModelError(f"{self.card.name} ran out of memory. Free some, or: {remedy}.") from None
        if not np.isfinite(outputs).all():  # some models overflow in half precision
            raise ModelError(f"{self.card.name} gives no finite numbers on {self._device}. {remedy}.")
        return outputs

    def forward(self, feed: Feed) -> torch.Tensor:
        return self._module(*(torch.as_tensor(array, device=self._device) for array in feed.values()))

    def streams(self) -> int:
        return 2  # one batch is padded and copied while the other runs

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

    def trimmed(self) -> Self:
        """Without work that leaves its outputs as they are. It can then no longer be trained."""
        encoder = self._model[0].auto_model.base_model
        family = encoder.config.model_type
        # A model that reads only its first token has no need of the others after the last attention.
        if self.card.kind == "cross-encoder" and family in ("bert", "roberta", "xlm-roberta"):
            encoder.encoder.layer[-1].attention.output.register_forward_pre_hook(_first_tokens)
        if self.card.kind == "embedder" and family == "modernbert":
            for layer in encoder.layers:
                layer.mlp = _SplitGate(layer.mlp)
            if [one.pooling_mode for one in self._model if isinstance(one, Pooling)] == ["cls"]:
                for module in (encoder.layers[-1].attn.Wo, encoder.layers[-1].mlp_norm):
                    module.register_forward_pre_hook(_first_tokens)
        return self

    @property
    def word_table_size(self) -> int:
        return self._model[0].auto_model.get_input_embeddings().weight.numel()

    def pack_word_table(self) -> None:
        """OpenVINO would widen a quantized table to floats as it loads, at four times the memory."""
        transformer = self._model[0].auto_model
        transformer.set_input_embeddings(_PackedTable(transformer.get_input_embeddings().weight.detach()))


def _first_tokens(_: torch.nn.Module, states: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
    return tuple(state[:, 0].unsqueeze(1) for state in states)


class _SplitGate(torch.nn.Module):  # type: ignore[misc]
    """ModernBERT's gated layer as two products. To halve the result of one takes a fifth of the whole model's time."""

    def __init__(self, whole: torch.nn.Module) -> None:
        super().__init__()
        self.act, self.out = whole.act, whole.Wo
        self.value, self.gate = halves = copy.deepcopy(whole.Wi), copy.deepcopy(whole.Wi)
        for name, parameter in whole.Wi.named_parameters():
            for half, part in zip(halves, parameter.chunk(2), strict=True):
                setattr(half, name, torch.nn.Parameter(part.clone(), requires_grad=False))

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.out(self.act(self.value(states)) * self.gate(states))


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


def _cached_revision(name: str) -> str:
    config = None if Path(name).is_dir() else try_to_load_from_cache(name, "config.json")
    return Path(config).parent.name if isinstance(config, str) else ""


def _local_first(
    name: str, revision: str | None, kind: Kind, device: str, options: dict[str, object]
) -> torch.nn.Module:
    """By its name alone, even a cached model is looked up on the hub."""
    is_paired = kind == "cross-encoder"
    load = partial(CrossEncoder if is_paired else SentenceTransformer, name, revision=revision, device=device)
    with suppress(Exception):  # a copy that is missing or partial fails in many ways, and the hub mends each
        # Weights that another library cached lack the list of modules, and would be pooled wrongly without a word.
        if is_paired or Path(name).is_dir() or try_to_load_from_cache(name, "modules.json", revision=revision):
            return load(model_kwargs=dict(options), local_files_only=True)
    return load(model_kwargs=options)


def _load(name: str, revision: str | None, kind: Kind, device: str, half: bool) -> torch.nn.Module:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Once exported, fused attention gives NaN for padding that lies outside a sliding window.
    options = {"dtype": torch.float16} if half else {"attn_implementation": "eager", "dtype": torch.float32}
    try:
        model = _local_first(name, revision, kind, device, options).eval()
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
