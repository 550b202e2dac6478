"""The requests of Text Embeddings Inference and of Cohere. Unknown fields are ignored, since callers add their own."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from search_core.errors import BadRequestError

#: The seconds that a caller will wait.
DEADLINE_HEADER = "X-Deadline"
#: The scale of the raw scores of the model that answered.
SPREAD_HEADER = "X-Score-Spread"

Count = Annotated[int, Meta(ge=1)]


class TeiRequest(msgspec.Struct, frozen=True, omit_defaults=True):
    query: str
    texts: list[str]
    raw_scores: bool = False
    return_text: bool = False
    #: Elasticsearch adds this.
    top_n: Count | None = None
    #: Ours: read each pair as a search does.
    pair_tokens: Annotated[int, Meta(ge=8, le=512)] | None = None


class TeiRank(msgspec.Struct, frozen=True, omit_defaults=True):
    index: int
    score: float
    text: str | None = None


class CohereRequest(msgspec.Struct, frozen=True):
    query: str
    documents: list[str | dict[str, Any]]
    top_n: Count | None = None
    return_documents: bool | None = None
    rank_fields: list[str] | None = None
    max_tokens_per_doc: Count | None = None

    def texts(self) -> list[str]:
        return [one if isinstance(one, str) else self._text(one) for one in self.documents]

    def _text(self, document: dict[str, Any]) -> str:
        fields = self.rank_fields or ["text"]
        if not (parts := [str(document[field]) for field in fields if document.get(field) is not None]):
            raise BadRequestError("A document has no field to rank. Give it `text`, or name its fields in rank_fields.")
        return ". ".join(parts)


class CohereResult(msgspec.Struct, frozen=True, omit_defaults=True):
    index: int
    relevance_score: float
    document: dict[str, Any] | None = None
