"""Texts to the padded arrays of token numbers that a model takes."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from search_core.inference.card import ModelCard

Text = str | tuple[str, str]
Feed = dict[str, NDArray[np.int64]]
#: Texts, and tokens in each.
Shape = tuple[int, int]

#: Larger batches fall out of the processor's cache and run slower for each token.
BATCH_TOKENS = 768
#: The inputs that a model may have, and where an encoding keeps each.
INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


class Batcher:
    def __init__(
        self, tokenizer: Tokenizer, card: ModelCard, inputs: Sequence[str], batch_tokens: int = BATCH_TOKENS
    ) -> None:
        self._tokenizer = tokenizer
        self._tokenizer.no_padding()
        self._card = card
        self._inputs = inputs
        self._batch_tokens = batch_tokens
        self._truncating = threading.Lock()  # the length limit is state of the tokenizer

    def batches(
        self, texts: Sequence[Text], max_tokens: int, usual: Shape | None = None
    ) -> Iterator[tuple[list[int], Feed]]:
        """Batches of similar length, each with the positions in `texts` that it holds.

        Texts that fit the `usual` shape come as one batch of just that shape, with spare rows at its end.
        """
        with self._truncating:
            self._tokenizer.enable_truncation(min(max_tokens, self._card.max_tokens))
            encodings = self._tokenizer.encode_batch_fast(texts)
        if usual and 0 < len(encodings) <= usual[0] and max(map(len, encodings)) <= usual[1]:
            yield (
                list(range(len(texts))),
                self._pad(encodings + encodings[:1] * (usual[0] - len(texts)), usual[1]),
            )
            return
        order = sorted(range(len(texts)), key=lambda position: -len(encodings[position]))
        start = 0
        while start < len(order):
            length = len(encodings[order[start]])
            if usual:  # the runtime keeps kernels for every shape that it meets, so a server meets few
                length = min(-(-length // 8) * 8, self._card.max_tokens)
            positions = order[start : start + max(1, self._batch_tokens // length)]
            yield positions, self._pad([encodings[position] for position in positions], length)
            start += len(positions)

    def token_offsets(self, text: str) -> list[tuple[int, int]]:
        with self._truncating:
            self._tokenizer.no_truncation()
            return self._tokenizer.encode(text, add_special_tokens=False).offsets

    def _pad(self, encodings: list[Encoding], length: int) -> Feed:
        for encoding in encodings:
            encoding.pad(length, pad_id=self._card.pad_id)
        return {
            name: np.array([getattr(encoding, INPUTS[name]) for encoding in encodings], np.int64)
            for name in self._inputs
        }
