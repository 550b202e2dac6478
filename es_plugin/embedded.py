"""The engine that needs no server: tantivy for words, and an exact scan for vectors."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tantivy
from tantivy import Occur, Query

from es_plugin.engine import DEPTH, NO_ROWS, Document, EngineQuery, Retrieval, sought
from search_core.bundle import Bundle
from search_core.ragged import Rows
from search_core.rewrite import Alternative, Slot

_FOLDER = "words"
_USUAL_COUNT = 4096
_SCANS = ThreadPoolExecutor()


def write_embedded(documents: Sequence[Document], folder: Path) -> None:
    schema = tantivy.SchemaBuilder().add_integer_field("row", fast=True)
    for field in documents[0]:
        schema.add_text_field(field, tokenizer_name="whitespace")
    (folder / _FOLDER).mkdir()
    # One thread keeps courses in order, so that equal scores are cut off alike in every build.
    writer = tantivy.Index(schema.build(), str(folder / _FOLDER)).writer(heap_size=512_000_000, num_threads=1)
    for row, document in enumerate(documents):
        writer.add_document(tantivy.Document(row=row, **document))
    writer.commit()
    writer.wait_merging_threads()


class EmbeddedEngine:
    def __init__(self, bundle: Bundle) -> None:
        index = tantivy.Index.open(str(bundle.folder / _FOLDER))
        index.config_reader("manual")
        self._schema = index.schema
        self._searcher = index.searcher()
        self._vectors = bundle.vectors

    def retrieve(self, queries: Sequence[EngineQuery]) -> list[Retrieval]:
        return list(map(self._retrieve, queries))

    def _retrieve(self, asked: EngineQuery) -> Retrieval:
        # Both halves leave the interpreter free, so the scan runs beside the search for words.
        scan = None if asked.vector is None else _SCANS.submit(self._vectors.within, asked.vector, asked.threshold)
        slots = [(slot, self._slot(slot, asked.weights)) for slot in asked.slots]
        any_slot = Query.boolean_query([(Occur.Must if slot.required else Occur.Should, q) for slot, q in slots])
        hits = self._searcher.search(any_slot, DEPTH, count=False).hits
        best, scores = self._rows(hits), np.array([score for score, _ in hits], np.float32)
        complete = self._all_of([query for slot, query in slots if not slot.optional] or [any_slot])
        near = scan.result() if scan else NO_ROWS
        if required := [query for slot, query in slots if slot.required]:
            near = np.intersect1d(near, self._all_of(required))
        return Retrieval(best, scores, complete, near)

    def _all_of(self, queries: list[Query]) -> Rows:
        query = Query.const_score_query(Query.boolean_query([(Occur.Must, query) for query in queries]), 1)
        found: Any = self._searcher.search(query, _USUAL_COUNT)
        if found.count > _USUAL_COUNT:
            found = self._searcher.search(query, found.count, count=False)
        return self._rows(found.hits)

    def _rows(self, hits: list[tuple[float, tantivy.DocAddress]]) -> Rows:
        return np.array(self._searcher.fast_field_values("row", [address for _, address in hits]), np.int64)

    def _slot(self, slot: Slot, weights: dict[str, float]) -> Query:
        choices = [self._alternative(alternative, weights) for alternative in slot.alternatives]
        return choices[0] if len(choices) == 1 else Query.disjunction_max_query(choices)

    def _alternative(self, alternative: Alternative, weights: dict[str, float]) -> Query:
        terms, boosts = sought(alternative, weights)

        def in_field(field: str) -> Query:
            if len(terms) == 1:
                return Query.term_query(self._schema, field, terms[0], "freq")
            return Query.phrase_query(self._schema, field, list(terms))

        return Query.boolean_query([(Occur.Should, Query.boost_query(in_field(f), b)) for f, b in boosts.items()])
