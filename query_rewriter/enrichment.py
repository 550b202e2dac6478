"""What a clause's vector adds to it: linked entities, the keywords that it names, and keywords beyond those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from query_rewriter.expansion import ExpandedCourses, expand, typed_keywords
from query_rewriter.linking import LinkedClause, link_entities
from search_core.analysis import fold, words
from search_core.ragged import Scores
from search_core.rewrite import Clause, LinkedEntity, Rewrite
from search_core.settings import Ranking
from search_core.stages import optional
from search_core.vectors import Floats, Vector, centred
from search_core.view import CatalogueView


@dataclass(frozen=True)
class EnrichedClause:
    """Without a vector, the clause is searched by its words alone."""

    clause: Clause
    #: False for a text that may be nonsense, since neither the catalogue nor the dictionary has any of its words.
    has_known_word: bool = False
    vector: Vector | None = None
    centred_vector: Floats | None = None
    #: By their numbers in the knowledge base.
    entities: dict[int, LinkedEntity] = field(default_factory=dict)
    #: The other senses of their names, which the query's other words rule out.
    other_senses: tuple[int, ...] = ()
    keywords: list[int] = field(default_factory=list)
    expanded: ExpandedCourses | None = None
    #: For every course, its deviations above chance by the multilingual model, if that was asked.
    multilingual: Scores | None = None
    #: Whether it has those because it is not English.
    is_foreign: bool = False


def enrich(
    clause: Clause, view: CatalogueView, embed: Callable[[str], Vector] | None, ranking: Ranking, degraded: list[str]
) -> EnrichedClause:
    if embed is None or not clause.slots:
        return EnrichedClause(clause)
    vector = optional("meaning", degraded, embed, view.vocabulary.with_capitals(clause.text))
    if vector is None:
        return EnrichedClause(clause)

    linked = LinkedClause(clause, vector)
    if ranking.entities:
        linked = optional("entities", degraded, link_entities, clause, vector, view) or linked
    clause, centred_vector = linked.clause, centred(linked.vector, view.bundle.knowledge.centre)

    keywords, has_known_word, expanded = typed_keywords(clause, view), _has_known_word(clause, view), None
    if ranking.expansion and has_known_word:  # nonsense has near keywords too
        expanded = optional("expansion", degraded, expand, clause, keywords, centred_vector, view, ranking)
    return EnrichedClause(
        clause, has_known_word, linked.vector, centred_vector, linked.entities, linked.other_senses, keywords, expanded
    )


def enriched_rewrite(rewrite: Rewrite, clauses: Sequence[EnrichedClause]) -> Rewrite:
    """The rewrite as a reply explains it, with each entity and expansion once."""
    entities = {number: entity for one in clauses for number, entity in one.entities.items()}
    expansions = {found.text: found for one in clauses if one.expanded for found in one.expanded.expansions}
    return replace(
        rewrite,
        clauses=tuple(one.clause for one in clauses),
        entities=tuple(entities.values()),
        expansions=tuple(expansions.values()),
        vectors=tuple(one.vector.tobytes() for one in clauses if one.vector is not None),
    )


def _has_known_word(clause: Clause, view: CatalogueView) -> bool:
    texts = (alternative.text for slot in clause.slots for alternative in slot.alternatives)
    return any(view.vocabulary.is_word(fold(word)) for text in texts for word in words(text))
