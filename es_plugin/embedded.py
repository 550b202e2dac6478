"""The engine that needs no server: tantivy for words, and the bundle's own vectors for meaning."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tantivy
from tantivy import Occur, Query

from es_plugin.engine import DEPTH, Document, EngineQuery, Retrieval, sought
from es_plugin.scanning import NO_NEIGHBOURS, scan
from es_plugin.scope import Scope
from search_core.bundle import Bundle
from search_core.ragged import Rows, among
from search_core.rewrite import Alternative, Slot
from search_core.vectors import Vector
from search_core.visibility import Mask

_FOLDER = "words"
_USUAL_COUNT = 4096
#: A second look for visible courses asks for this many times what the share of them in the first calls for.
_DEEPER = 2

_Hit = tuple[float, tantivy.DocAddress]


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
        # A course's number in the index is its row, unless the catalogue was too large for one segment.
        count = self._searcher.num_docs
        self._is_in_order = self._searcher.num_segments == 1 and self._searcher.fast_field_values(
            "row", [tantivy.DocAddress(0, number) for number in range(count)]
        ) == list(range(count))

    def retrieve(self, queries: Sequence[EngineQuery]) -> list[Retrieval]:
        return list(map(self._retrieve, queries))

    def nearest(self, vector: Vector, threshold: float, visible: Mask | None) -> Rows:
        return scan(self._vectors, vector, threshold, Scope(visible)).near

    def _retrieve(self, asked: EngineQuery) -> Retrieval:
        # One flat union is a fifth quicker than a union of unions.
        scored: list[tuple[Occur, Query]] = []
        needed, required = list[Query](), list[Query]()
        for slot in asked.slots:
            parts = self._parts(slot, asked.weights)
            if slot.required:
                required.append(Query.boolean_query(parts))
                parts = [(Occur.Must, required[-1])]
            if not slot.optional:
                needed.append(Query.boolean_query(parts))
            scored += parts
        any_slot, scope = Query.boolean_query(scored), Scope(asked.visible)
        ranked, hits, count = self._ranked(any_slot, scope)
        if len(asked.slots) > 1:
            complete = self._all_of(needed or [any_slot])
        else:
            complete = np.sort(ranked) if len(ranked) == count else self._all_of([any_slot], count)
        found = NO_NEIGHBOURS if asked.vector is None else scan(self._vectors, asked.vector, asked.threshold, scope)
        near = found.near
        if required and len(near):
            near = near[among(near, self._all_of(required))]
        places = scope.best(ranked)
        scores = np.array([hits[place][0] for place in places.tolist()], np.float32)
        return Retrieval(ranked[places], scores, scope.keep(complete), near, found.nearby)

    def _ranked(self, query: Query, scope: Scope) -> tuple[Rows, list[_Hit], int]:
        """So many of the best of all courses as hold the best visible ones, their hits, and how many match.

        Dropping hits is quicker than tantivy's filter on a set of rows, however few of them are visible.
        """
        found: Any = self._searcher.search(query, min(scope.depth, self._searcher.num_docs))
        hits, count = found.hits, found.count
        rows = self._rows(hits)
        while len(rows) < count and (kept := len(scope.keep(rows))) < DEPTH:
            more = min(count - len(rows), len(rows) * (_DEEPER * DEPTH - kept) // (kept + 1))
            # Without its count, tantivy adds up scores in another order, and near ties could change places.
            found = self._searcher.search(query, more, offset=len(rows))
            hits += (deeper := found.hits)
            rows = np.concatenate([rows, self._rows(deeper)])
        return rows, hits, count

    def _all_of(self, queries: list[Query], expected: int = _USUAL_COUNT) -> Rows:
        query = Query.const_score_query(Query.boolean_query([(Occur.Must, query) for query in queries]), 1)
        found: Any = self._searcher.search(query, expected)
        if found.count > expected:
            found = self._searcher.search(query, found.count, count=False)
        return np.sort(self._rows(found.hits))

    def _rows(self, hits: list[_Hit]) -> Rows:
        if self._is_in_order:
            return np.array([address.doc for _, address in hits], np.int64)
        return np.array(self._searcher.fast_field_values("row", [address for _, address in hits]), np.int64)

    def _parts(self, slot: Slot, weights: dict[str, float]) -> list[tuple[Occur, Query]]:
        """A course fills the slot if it matches any of them, and their scores add up to the slot's."""
        choices = [self._in_fields(alternative, weights) for alternative in slot.alternatives]
        if len(choices) == 1:
            return choices[0]
        return [(Occur.Should, Query.disjunction_max_query(list(map(Query.boolean_query, choices))))]

    def _in_fields(self, alternative: Alternative, weights: dict[str, float]) -> list[tuple[Occur, Query]]:
        terms, boosts = sought(alternative, weights)

        def in_field(field: str) -> Query:
            if len(terms) == 1:
                return Query.term_query(self._schema, field, terms[0], "freq")
            return Query.phrase_query(self._schema, field, list(terms))

        return [(Occur.Should, Query.boost_query(in_field(field), boost)) for field, boost in boosts.items()]
