"""All that a catalogue's words give without a model. The early bundle and the full one share it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from es_plugin.engine import Document
from indexer.analysing import AnalysisJob
from indexer.detection import language_use, with_languages, written_languages
from indexer.documents import zones
from indexer.languages import language_code
from indexer.main_languages import main_languages
from indexer.vocabulary import build_vocabulary
from indexer.word_forms import build_word_forms, stemming_languages
from search_core.analysis import words
from search_core.corpus import Corpus
from search_core.course import Course
from search_core.coverage import TermPlaces
from search_core.knowledge.entity import Entity
from search_core.language_use import LanguageUse
from search_core.vocabulary import VocabularyTables
from search_core.word_forms import WordForms


class Wording:
    """Each table is worked out when it is first asked for."""

    def __init__(self, courses: Sequence[Course], separate: tuple[str, ...], stemmer: str) -> None:
        self.language = language_code(stemmer)
        #: The name of the language that each course is written in.
        self.written = written_languages(courses, self.language)
        self.languages = main_languages(self.written, self.language)
        self.courses = with_languages(courses, self.written)
        self._job = AnalysisJob(self.courses, stemming_languages(self.written, stemmer), separate, stemmer)
        self._vocabularies: dict[frozenset[str], VocabularyTables] = {}

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(self.courses)

    @cached_property
    def documents(self) -> list[Document]:
        return self._job.run()

    def analyse_elsewhere(self) -> None:
        """Works out `documents` in another process, which leaves the interpreter to this one's other threads."""
        self.documents = self._job.run_elsewhere()

    def vocabulary(self, entities: Sequence[Entity], domain_stop_words: Collection[str] = ()) -> VocabularyTables:
        """It has the names of the entities with a description, which a knowledge base has spelt."""
        described = (entity for entity in entities if entity.description)
        named = frozenset(word for entity in described for word in words(" ".join((entity.name, *entity.aliases))))
        if named not in self._vocabularies:
            self._vocabularies[named] = build_vocabulary(self.corpus, self.languages, named)
        return replace(self._vocabularies[named], domain_stop_words=sorted(domain_stop_words))

    def write(self, bundle_folder: Path) -> None:
        """The tables that no model has a say in."""
        self._forms.write(bundle_folder)
        self._language_use.write(bundle_folder)

    @cached_property
    def term_places(self) -> TermPlaces:
        return TermPlaces.of(zones(one, self._job.separate) for one in self.documents)

    @cached_property
    def _forms(self) -> WordForms:
        return build_word_forms(self.courses, self._job.languages, self._job.separate, self._job.stemmer)

    @cached_property
    def _language_use(self) -> LanguageUse:
        return language_use(self.corpus, self.written, self.language)
