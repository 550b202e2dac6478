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

#: On a CPU, larger batches fall out of its cache and run slower for each token. A GPU idles on smaller ones.
BATCH_TOKENS = {"cpu": 768, "cuda": 65_536}
#: The inputs that a model may have.
INPUTS = ("input_ids", "attention_mask", "token_type_ids")


class Batcher:
    def __init__(self, tokenizer: Tokenizer, card: ModelCard, inputs: Sequence[str], device: str = "cpu") -> None:
        self.batch_tokens = BATCH_TOKENS[device]
        self._tokenizer = tokenizer
        self._tokenizer.no_padding()
        self._card = card
        self.inputs = inputs
        self._truncating = threading.Lock()  # the length limit is state of the tokenizer

    def batches(
        self, texts: Sequence[Text], max_tokens: int, usual: Sequence[Shape] = ()
    ) -> Iterator[tuple[list[int], Feed]]:
        """Batches of similar length, each with the positions in `texts` that it holds.

        Texts that fit a `usual` shape come as one batch of the first such shape, with spare rows at its end.
        """
        encodings = self.encode(texts, max_tokens)
        for rows, length in usual:
            if 0 < len(encodings) <= rows and max(map(len, encodings)) <= length:
                yield list(range(len(texts))), self.feed(encodings + encodings[:1] * (rows - len(texts)), length)
                return
        order = sorted(range(len(texts)), key=lambda position: -len(encodings[position]))
        start = 0
        while start < len(order):
            longest = encodings[order[start]]
            length = self.rounded_length(longest) if usual else len(longest)
            positions = order[start : start + max(1, self.batch_tokens // length)]
            yield positions, self.feed([encodings[position] for position in positions], length)
            start += len(positions)

    def encode(self, texts: Sequence[Text], max_tokens: int) -> list[Encoding]:
        with self._truncating:
            self._tokenizer.enable_truncation(min(max_tokens, self._card.max_tokens))
            if len(texts) == 1 and isinstance(texts[0], str):  # a batch would wake the tokenizer's threads
                return [self._tokenizer.encode(texts[0])]
            return self._tokenizer.encode_batch_fast(texts)

    def rounded_length(self, encoding: Encoding) -> int:
        """A runtime keeps kernels for every shape that it meets, so a server lets it meet few."""
        return min(-(-len(encoding) // 8) * 8, self._card.max_tokens)

    def feed(self, encodings: Sequence[Encoding], length: int) -> Feed:
        ids, mask, types = np.zeros((len(INPUTS), len(encodings), length), np.int64)
        ids += self._card.pad_id
        for row, encoding in enumerate(encodings):
            own = row, slice(len(encoding))
            ids[own], mask[own], types[own] = encoding.ids, 1, encoding.type_ids
        arrays = dict(zip(INPUTS, (ids, mask, types), strict=True))
        return {name: arrays[name] for name in self.inputs}

    def cut(self, text: str, tokens: int) -> str:
        offsets = self.token_offsets(text)
        return text[: offsets[tokens - 1][1]] if len(offsets) > tokens else text

    def token_offsets(self, text: str) -> list[tuple[int, int]]:
        with self._truncating:
            self._tokenizer.no_truncation()
            return self._tokenizer.encode(text, add_special_tokens=False).offsets
