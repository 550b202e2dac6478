"""BM25 as sites and tutorials set it up, with the engine's own analysis. It serves only as a baseline."""

from collections.abc import Iterable, Sequence

import tantivy
from tantivy import Filter, Occur, Query, TextAnalyzerBuilder, Tokenizer


class PlainIndex:
    """A record scores by the best of its weighted fields."""

    def __init__(self, records: Iterable[Sequence[str]], weights: Sequence[float], *, stemmed: bool) -> None:
        analysis = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
        if stemmed:
            analysis = analysis.filter(Filter.stopword("english")).filter(Filter.stemmer("english"))
        self._analyzer = analysis.build()
        self._weights = {f"field{number}": weight for number, weight in enumerate(weights)}
        schema = tantivy.SchemaBuilder().add_integer_field("row", fast=True)
        for field in self._weights:
            schema.add_text_field(field, tokenizer_name="plain", index_option="freq")
        self._schema = schema.build()
        index = tantivy.Index(self._schema)
        index.register_tokenizer("plain", self._analyzer)
        writer = index.writer(num_threads=1)
        for row, record in enumerate(records):
            writer.add_document(tantivy.Document(row=row, **dict(zip(self._weights, record, strict=True))))
        writer.commit()
        index.reload()
        self._searcher = index.searcher()

    def search(self, text: str, limit: int) -> list[int]:
        terms = self._analyzer.analyze(text)

        def in_field(field: str) -> Query:
            return Query.boolean_query(
                [(Occur.Should, Query.term_query(self._schema, field, t, "freq")) for t in terms]
            )

        query = Query.disjunction_max_query([Query.boost_query(in_field(f), w) for f, w in self._weights.items()])
        addresses = [address for _, address in self._searcher.search(query, limit, count=False).hits]
        return [int(row or 0) for row in self._searcher.fast_field_values("row", addresses)]
