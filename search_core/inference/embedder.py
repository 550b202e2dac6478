"""Queries and courses to vectors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from search_core.course import Course, course_text
from search_core.inference.runner import Runner
from search_core.vectors import Vector, quantize

#: About a paragraph. A longer passage blurs several subjects into one vector, and costs more for each token.
PASSAGE_TOKENS = 128
#: Nine queries in ten fit the first shape, and nearly all others the second.
USUAL_QUERIES = ((1, 8), (1, 16))
#: Far more than a typed query has. It bounds the time that a pasted text takes.
QUERY_TOKENS = 64
#: A remainder shorter than this says too little to earn a vector, and stays findable by its words.
_MIN_TAIL_TOKENS = 24
#: Of the title that leads each passage, so that a long title leaves room for the text.
_TITLE_TOKENS = 24


class Passages(NamedTuple):
    #: A course's whole text in pieces that the model reads in full, each led by the title.
    texts: list[str]
    #: As in an `Outline`.
    places: tuple[int, ...]


class Embedder:
    def __init__(self, network: Runner) -> None:
        self.network = network
        self.card = network.card
        self._room = PASSAGE_TOKENS - 2 - len(network.batcher.token_offsets(self.card.document_prompt))

    def query(self, text: str) -> Vector:
        return quantize(self.network.run([self.card.query_prompt + text], QUERY_TOKENS))[0]

    def queries(self, texts: Sequence[str]) -> Vector:
        return quantize(self.network.run_bulk([self.card.query_prompt + text for text in texts], QUERY_TOKENS))

    def documents(
        self, texts: Sequence[str], advance: Callable[[int], None] = lambda _: None, tokens: int = PASSAGE_TOKENS
    ) -> Vector:
        prompted = [self.card.document_prompt + text for text in texts]
        return quantize(self.network.run_bulk(prompted, tokens, advance))

    def passages(self, course: Course) -> Passages:
        text = course_text(course)
        lead, cuts = self._cuts(text, course.title)
        pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        before = len(text) - len(course.description)
        places = tuple(max(0, cut - before) for cut in cuts)
        return Passages([pieces[0], *(lead + piece.lstrip() for piece in pieces[1:])], places)

    def _cuts(self, text: str, title: str) -> tuple[str, list[int]]:
        """What leads each later passage, and where each starts."""
        if len(text.encode()) <= self._room:
            return "", []
        offsets = self.network.batcher.token_offsets(text)
        starts = [start for start, _ in offsets]
        title_tokens = min(_TITLE_TOKENS, int(np.searchsorted(starts, len(title))))
        lead = text[: offsets[title_tokens - 1][1]] + ". " if title_tokens else ""
        return lead, starts[self._room : -_MIN_TAIL_TOKENS : self._room - title_tokens - 1]
