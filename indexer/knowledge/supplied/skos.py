"""SKOS vocabularies. This module imports rdflib, so it is imported only when such a file is read."""

import logging
from collections import defaultdict
from typing import Any, Self
from urllib.parse import quote

from rdflib import DCTERMS, RDF, SKOS, BNode, Graph, Literal, URIRef
from rdflib.term import Node

from indexer.knowledge.supplied.source import KnowledgeFile
from search_core.errors import SourceError
from search_core.knowledge.entity import Entity

_LABELS = (SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel)
_NOTES = (SKOS.definition, SKOS.scopeNote, DCTERMS.description)
_TEXTS = frozenset((*_LABELS, *_NOTES))
_LINKS = frozenset((SKOS.broader, SKOS.narrower, SKOS.related))
_GROUPINGS = frozenset((SKOS.ConceptScheme, SKOS.Collection, SKOS.OrderedCollection))
_TYPE, _CONCEPT, _PREFERRED = RDF.type, SKOS.Concept, SKOS.prefLabel


class _Concepts(Graph):
    """Keeps only the statements that make entities, and stops the parser as soon as there are too many."""

    def __init__(self, source: KnowledgeFile, language: str) -> None:
        super().__init__()
        self.source = source
        self.ranks = {language: 0, "": 2}
        self.texts: dict[Node, dict[Node, list[tuple[int, str]]]] = defaultdict(lambda: defaultdict(list))
        self.links: dict[Node, list[Node]] = defaultdict(list)
        self.needs: dict[Node, list[Node]] = defaultdict(list)
        self.concepts: dict[Node, None] = {}
        self.labelled: set[Node] = set()
        self.groupings: set[Node] = set()

    def add(self, triple: Any) -> Self:
        subject, predicate, value = triple
        if predicate in _TEXTS and isinstance(value, Literal):
            tag = (value.language or "").lower()
            rank = self.ranks.get(tag, 1 if tag.partition("-")[0] in self.ranks else None)
            if rank is not None and (text := " ".join(value.split())):
                self.texts[subject][predicate].append((rank, text))
                if predicate == _PREFERRED:
                    self.labelled.add(subject)
                    self.source.check_count(len(self.labelled) - len(self.groupings))
            if predicate == _PREFERRED:
                self.concepts[subject] = None
        elif predicate in _LINKS:
            self.links[subject].append(value)
        elif predicate == DCTERMS.requires:
            self.needs[subject].append(value)
        elif predicate == _TYPE and value == _CONCEPT:
            self.concepts[subject] = None
        elif predicate == _TYPE and value in _GROUPINGS:
            self.groupings.add(subject)
        return self

    def texts_of(self, concept: Node, predicates: tuple[URIRef, ...]) -> list[str]:
        """By predicate, and then the catalogue's language before its regional forms before untagged text."""
        own = self.texts[concept]
        return list(dict.fromkeys(text for predicate in predicates for _, text in sorted(own[predicate])))

    def id_of(self, concept: Node) -> str:
        # A blank node gets a new name at each parse.
        is_blank = isinstance(concept, BNode) and concept in self.labelled
        return self.texts_of(concept, _LABELS)[0] if is_blank else str(concept)


def skos_entities(source: KnowledgeFile, syntax: str, language: str) -> list[Entity]:
    graph = _parse(source, syntax, language)
    entities = []
    for concept in graph.concepts:
        if concept in graph.groupings:
            continue
        if concept not in graph.labelled:
            source.skip(" ".join(str(concept).split()), f"no prefLabel in {language}")
            continue
        label, *aliases = graph.texts_of(concept, _LABELS)
        description = next(iter(graph.texts_of(concept, _NOTES)), "")
        related, needs = (tuple(dict.fromkeys(map(graph.id_of, own[concept]))) for own in (graph.links, graph.needs))
        entities.append(Entity(graph.id_of(concept), label, tuple(aliases), "", description, related, needs))
    return entities


def _parse(source: KnowledgeFile, syntax: str, language: str) -> _Concepts:
    """These three syntaxes import nothing, unlike JSON-LD, and Python's SAX reader skips external entities."""
    # rdflib logs a traceback for each malformed date or number, none of which is used here.
    logging.getLogger("rdflib.term").setLevel(logging.ERROR)
    graph = _Concepts(source, language)
    # Relative ids must not depend on the folder that the file is in.
    base = f"file:///{quote(source.path.name)}"
    # The Turtle parser holds the whole file anyway. XML declares its own encoding.
    text = source.whole_text() if syntax == "turtle" else None
    with source.binary() if syntax == "xml" else source.text() as file:
        try:
            if text is None:
                graph.parse(file, format=syntax, publicID=base)  # type: ignore[arg-type]
            else:
                graph.parse(data=text, format=syntax, publicID=base)
        except (SourceError, OSError, EOFError, UnicodeError):
            raise
        except Exception as error:  # The parsers share no error class, and a cut-off file ends in an IndexError.
            cause = " ".join(str(error).split())[:160]
            raise SourceError(
                f"{source.path} is not valid RDF ({cause}). Mend it there, or check that its suffix fits its syntax."
            ) from error
    return graph
