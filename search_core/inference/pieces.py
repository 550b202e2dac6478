"""A large Unigram vocabulary as arrays on the disk.

The tokenizer's own index of 250,000 pieces takes 280 MB, and stops every thread for half a second as it loads. A
query needs only the pieces that occur in it, so a tokenizer is made of just those, and gives the same tokens.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from search_core.tables import Tables


@dataclass(frozen=True, eq=False)
class Pieces(Tables):
    FOLDER = "pieces"

    #: In UTF-8 and sorted, with the id and the score of each.
    texts: NDArray[np.bytes_]
    ids: NDArray[np.int64]
    scores: NDArray[np.float64]
    #: In characters.
    longest: int
    #: The special pieces, which have the first ids and end with the unknown one.
    special: list[tuple[str, float]]
    #: The tokenizer's JSON, with the special pieces alone.
    frame_json: str

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self | None:
        """None for another kind of tokenizer."""
        whole = json.loads(tokenizer.to_str())
        model, unknown = whole["model"], whole["model"].get("unk_id")
        if model["type"] != "Unigram" or unknown is None or model.get("byte_fallback"):
            return None
        if max(tokenizer.encode("").ids, default=0) > unknown:
            return None
        vocabulary, special = model["vocab"], model["vocab"][: unknown + 1]
        texts = np.array([piece.encode() for piece, _ in vocabulary])
        order = texts.argsort()
        frame = whole | {"model": model | {"vocab": special}, "added_tokens": []}
        scores = np.array([score for _, score in vocabulary])
        longest = max(len(piece) for piece, _ in vocabulary)
        return cls(texts[order], order, scores[order], longest, special, json.dumps(frame))

    @cached_property
    def frame(self) -> Tokenizer:
        return Tokenizer.from_str(self.frame_json)

    def tokenizer_for(self, text: str) -> tuple[Tokenizer, NDArray[np.int64]]:
        """Also gives the model's id for each of that tokenizer's own."""
        frame = self.frame
        words = [word for word, _ in frame.pre_tokenizer.pre_tokenize_str(frame.normalizer.normalize_str(text))]
        parts = {word[at : at + n + 1] for word in words for at in range(len(word)) for n in range(self.longest)}
        encoded = [part.encode() for part in parts]
        wanted = np.array([part for part in encoded if len(part) <= self.texts.itemsize], self.texts.dtype)
        found = self.texts.searchsorted(wanted).clip(max=len(self.texts) - 1)
        # The least score sets the cost of an unknown character.
        found = np.union1d(found[self.texts[found] == wanted], [self._least_likely])
        found = found[self.ids[found] >= len(self.special)]
        own = zip((piece.decode() for piece in self.texts[found].tolist()), self.scores[found].tolist(), strict=True)
        tokenizer = Tokenizer(Unigram([*map(tuple, self.special), *own], len(self.special) - 1, False))
        tokenizer.normalizer, tokenizer.pre_tokenizer = frame.normalizer, frame.pre_tokenizer
        tokenizer.post_processor = frame.post_processor
        return tokenizer, np.concatenate([np.arange(len(self.special)), self.ids[found]])

    @cached_property
    def _least_likely(self) -> int:
        return int(self.scores.argmin())
